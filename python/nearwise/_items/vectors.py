"""Rows of numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from .numbers import floats
from .places import Places
from .reader import Reader

NATIVE = np.dtype(np.float32), np.dtype(np.float64)


class VectorReader(Reader):
    scalars = False
    columns: list[Any] | None = None

    def data(self, given: Any) -> object:
        if isinstance(given, Places):
            raise TypeError('places are measured by "haversine"')
        values, flaws = floats(given)
        if values.ndim not in (1, 2) or (len(values) and not values.size):
            raise ValueError(f"expected a row of numbers for each item, not shape {values.shape}")
        self.scalars, self.columns = values.ndim == 1 and len(values) > 0, _names(given)
        return values.reshape(len(values), int(self.scalars)) if values.ndim == 1 else values, flaws

    def queries(self, given: Any) -> tuple[object, bool]:
        if type(given) is np.ndarray and given.dtype in NATIVE and given.flags.aligned:
            if given.ndim == 2 and given.size:
                return given, False
            if given.ndim == 1 and given.size and not self.scalars:
                return given[None], True
        if isinstance(given, Places):
            raise TypeError('places are measured by "haversine"')
        names = _names(given)
        if names is not None and self.columns is not None and names != self.columns:
            if set(names) != set(self.columns):
                raise ValueError(f"the queries have the columns {names}, and the items {self.columns}")
            given = given[self.columns]
        values, flaws = floats(given)
        if values.ndim > 2 or (values.ndim == 2 and len(values) and not values.size):
            raise ValueError(f"expected a row of numbers for each query, not shape {values.shape}")
        if values.ndim == 2:
            return (values, flaws), False
        if values.ndim == 1 and (self.scalars or not values.size):
            return (values[:, None], flaws), False
        return (values.reshape(1, -1), [(0, column, cause) for column, _, cause in flaws]), True


def _names(given: Any) -> list[Any] | None:
    """A data frame's column names, unless they are only numbers."""
    names = list(getattr(given, "column_names", None) or getattr(given, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None
