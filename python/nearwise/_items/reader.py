"""What the reader of each kind of item does."""

from __future__ import annotations

import sys
from collections.abc import Iterable, KeysView, Mapping, Set
from typing import Any, TypeAlias

import numpy as np

# A row, a column, and a cause, which is None for a missing value.
Flaws: TypeAlias = list[tuple[int, int | None, str | None]]


class Reader:
    """An index has a reader of its own, which sees the data first and may remember its form."""

    def data(self, given: Any) -> object:
        raise NotImplementedError

    def queries(self, given: Any) -> tuple[object, bool]:
        """The batch, and whether it was a lone query."""
        raise NotImplementedError

    def query(self, given: Any) -> object:
        """The batch of a call that takes one query."""
        return self.queries(given)[0]

    def radius(self, given: Any) -> Any:
        """The radius without units."""
        return given


def check_ordered(given: Any, items: str) -> None:
    unordered = isinstance(given, Mapping | Set) and not isinstance(given, KeysView)
    if unordered or isinstance(given, str | bytes) or not (isinstance(given, Iterable) or hasattr(given, "__array__")):
        raise TypeError(f"expected {items} in an order, such as a list or an array, not {type(given).__name__}")


def as_list(given: Any, items: str) -> list[Any]:
    """One column of objects."""
    if type(given) is list:
        return given
    check_ordered(given, items)
    if len(shape := getattr(given, "shape", (0,))) != 1:
        raise ValueError(f"expected one column of {items}, not shape {tuple(shape)}")
    if (array := pandas_array(given)) is not None:
        # These would go through their rows in Python.
        if is_pandas_array(array, "Categorical"):
            given = np.fromiter([*array.categories.tolist(), None], object)[array.codes]
        elif is_pandas_array(array, "NumpyExtensionArray"):
            given = np.asarray(array)
    # Arrow, Polars, and NumPy or pandas: each turns its own nulls into Python's.
    for convert in ("to_pylist", "to_list", "tolist"):
        if hasattr(given, convert):
            objects: list[Any] = getattr(given, convert)()
            return objects
    return list(given)


def is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or (isinstance(value, float) and value != value)


def is_pandas(given: Any, name: str) -> bool:
    return isinstance(given, getattr(sys.modules.get("pandas"), name, ()))


def is_pandas_array(array: Any, *names: str) -> bool:
    return any(isinstance(array, getattr(sys.modules["pandas"].arrays, name, ())) for name in names)


def pandas_index(given: Any) -> Any:
    """The index of a pandas object, and otherwise None."""
    return given.index if is_pandas(given, "Series") or is_pandas(given, "DataFrame") else None


def pandas_array(given: Any) -> Any:
    """The array behind one column of pandas, and otherwise None."""
    if is_pandas(given, "Series") or (is_pandas(given, "Index") and not is_pandas(given, "MultiIndex")):
        return given.array
    extensions = sys.modules.get("pandas.api.extensions")
    return given if isinstance(given, getattr(extensions, "ExtensionArray", ())) else None
