"""Rows of numbers."""

from __future__ import annotations

from typing import Any

from .._native import float_axes
from .columns import by_name, column_names, opened
from .numbers import floats
from .places import Places
from .reader import Reader


class VectorReader(Reader):
    scalars = False
    width: int | None = None
    columns: list[str] | None = None

    def data(self, given: Any) -> object:
        if isinstance(given, Places):
            raise TypeError('places are measured by "haversine"')
        values, flaws = floats(given := opened(given))
        if values.ndim not in (1, 2) or (len(values) and not values.size):
            raise ValueError(f"expected a row of numbers for each item, not shape {values.shape}")
        self.scalars, self.columns = values.ndim == 1 and len(values) > 0, column_names(given)
        self.width = values.shape[1] if values.ndim == 2 else None
        return values.reshape(len(values), int(self.scalars)) if values.ndim == 1 else values, flaws

    def queries(self, given: Any) -> tuple[object, bool]:
        if (axes := float_axes(given)) == 2:
            return given, False
        if axes == 1 and not self.scalars:
            return given[None], True
        if isinstance(given, Places):
            raise TypeError('places are measured by "haversine"')
        values, flaws = floats(by_name(given, self.columns), self.width)
        if values.ndim > 2 or (values.ndim == 2 and len(values) and not values.size):
            raise ValueError(f"expected a row of numbers for each query, not shape {values.shape}")
        if values.ndim == 2:
            return (values, flaws), False
        if values.ndim == 1 and (self.scalars or not values.size):
            return (values[:, None], flaws), False
        return (values.reshape(1, -1), [(0, column, cause) for column, _, cause in flaws]), True
