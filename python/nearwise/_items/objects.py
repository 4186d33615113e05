"""The items of a user's function."""

from __future__ import annotations

import reprlib
from typing import Any

import numpy as np

from .._native import NotAMetricError
from .reader import Reader, check_ordered


class ObjectReader(Reader):
    """Any objects, for a Python function. The rows of an array or a table are its items."""

    def data(self, given: Any) -> Any:
        check_ordered(given, "items")
        if isinstance(given, np.ndarray) or len(getattr(given, "shape", ())) > 1:
            return list(given.copy() if isinstance(given, np.ndarray) else np.array(given))
        return given.to_pylist() if hasattr(given, "to_pylist") else list(given)

    def queries(self, given: Any) -> tuple[object, bool]:
        return self.data(given), False

    def query(self, given: Any) -> object:
        return self.queries([given])[0]

    def explain(self, error: NotAMetricError, items: Any) -> None:
        """Adds the items to the error's message."""
        shown = ", ".join(f"row {at} is {reprlib.repr(self.plain(items, at))}" for at in error.positions)
        error.args = (f"{error}; {shown}",)

    def plain(self, items: Any, at: int) -> Any:
        return items[at].tolist() if isinstance(items[at], np.ndarray | np.generic) else items[at]
