"""Latitudes and longitudes."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .numbers import floats
from .reader import Flaws, Reader, pandas_index


class Places:
    """Places on the Earth, as `nearwise.places` makes them. A position or a slice picks some."""

    __slots__ = ("_flaws", "_lone", "index", "lat", "lon")

    def __init__(self, lat: ArrayLike, lon: ArrayLike) -> None:
        (north, north_flaws), (east, east_flaws) = floats(lat), floats(lon)
        if north.shape != east.shape or north.ndim > 1:
            raise ValueError(f"lat and lon must be columns of one length, not shapes {north.shape} and {east.shape}")
        self.lat, self.lon = (np.array(column, np.float64, ndmin=1) for column in (north, east))
        self.index = pandas_index(lat)
        self._lone = north.ndim == 0
        self._flaws: Flaws = [(row, 0, cause) for row, _, cause in north_flaws]
        self._flaws += [(row, 1, cause) for row, _, cause in east_flaws]
        for row, column, _ in self._flaws:
            (self.lon if column else self.lat)[row] = np.nan  # so that any part of these places is refused too

    def __len__(self) -> int:
        return len(self.lat)

    def __getitem__(self, rows: Any) -> Places:
        part = Places(self.lat[rows], self.lon[rows])
        part.index = None if self.index is None or part._lone else self.index[rows]
        return part

    def __repr__(self) -> str:
        return f"places(lat={self.lat!r}, lon={self.lon!r})"


def places(*, lat: ArrayLike, lon: ArrayLike) -> Places:
    """Items or queries for "haversine", from degrees: two columns, or two numbers for one place."""
    return Places(lat, lon)


class PlaceReader(Reader):
    def data(self, given: Any) -> object:
        if not isinstance(given, Places):
            raise TypeError("haversine takes nearwise.places(lat=..., lon=...), as bare rows get swapped")
        return given.lat, given.lon, given._flaws

    def queries(self, given: Any) -> tuple[object, bool]:
        return self.data(given), given._lone

    def radius(self, given: Any) -> Any:
        if isinstance(given, str):
            return _native.kilometres(given)
        if np.ndim(given) == 1 and np.asarray(given).dtype.kind in "OU":
            return [self.radius(one) for one in given]
        return given
