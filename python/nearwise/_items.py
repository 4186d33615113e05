"""Bringing data and queries, in any container, to the one form that the native module takes for each kind."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Set
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray


class Reader(Protocol):
    def data(self, given: Any) -> object: ...

    def queries(self, given: Any) -> tuple[object, bool]:
        """The batch, and whether it was a lone query."""


class TextReader:
    def data(self, given: Any) -> list[Any]:
        if type(given) is list:
            return given
        if isinstance(given, str | bytes | Mapping | Set) or not isinstance(given, Iterable):
            raise TypeError(f"expected strings in an order, such as a list or a column, not {type(given).__name__}")
        if len(shape := getattr(given, "shape", (0,))) != 1:
            raise ValueError(f"expected one column of strings, not shape {tuple(shape)}")
        # Arrow, Polars, and NumPy or pandas: each turns its own nulls into Python's.
        for convert in ("to_pylist", "to_list", "tolist"):
            if hasattr(given, convert):
                strings: list[Any] = getattr(given, convert)()
                return strings
        return list(given)

    def queries(self, given: Any) -> tuple[list[Any], bool]:
        return ([given], True) if isinstance(given, str) else (self.data(given), False)


READERS: dict[str, type[Reader]] = {"text": TextReader}


def read_ids(ids: Any, data: Any) -> NDArray[Any] | None:
    """A private copy of the ids, which for a pandas object default to its own index."""
    pandas = sys.modules.get("pandas")
    if ids is None:
        if pandas is None or not isinstance(data, pandas.Series | pandas.DataFrame):
            return None
        ids = data.index
    if isinstance(ids, str | bytes | Mapping | Set) or not isinstance(ids, Iterable):
        raise TypeError(f"ids must be a list or a column, not {type(ids).__name__}")
    # NumPy would turn a list of mixed ids into strings, and one of tuples into a table.
    array = np.array(ids) if hasattr(ids, "__array__") else np.fromiter(ids, object)
    if array.ndim != 1:
        raise ValueError(f"ids must be one column, not shape {array.shape}")
    return array
