"""A function as the distance, and the items that it is called on."""

from __future__ import annotations

import ctypes
import reprlib
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._native import NotAMetricError
from .reader import Reader, check_ordered

SIGNATURE = "double f(const T *query, const T *item, length), with an integer length and one type of number T"


@dataclass(frozen=True)
class Function:
    """What the native module needs to know of a function."""

    call: object
    compiled: tuple[int, bool, int] | None
    """Its address, whether its length is a C int, and the bytes of one value."""
    assume: str | None
    tolerance: float | None
    split: Callable[..., Any] | None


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
        return self.data([given])

    def explain(self, error: NotAMetricError, items: Any) -> None:
        """Adds the items to the error's message."""
        shown = ", ".join(f"row {at} is {reprlib.repr(self.plain(items[at]))}" for at in error.positions)
        error.args = (f"{error}; {shown}",)

    def plain(self, item: Any) -> Any:
        return item.tolist() if isinstance(item, np.ndarray | np.generic) else item


class RowReader(ObjectReader):
    """Rows of numbers, as bytes, for a compiled function."""

    def __init__(self, dtype: np.dtype[Any], columns: int) -> None:
        self.dtype, self.columns = dtype, columns

    def data(self, given: Any) -> NDArray[np.uint8]:
        table = _table(given)
        if len(table) and table.shape[1] != self.columns:
            raise ValueError(f"the items have {self.columns} columns, and the queries {table.shape[1]}")
        with np.errstate(invalid="ignore"):
            rows = np.ascontiguousarray(table, self.dtype)
        if self.dtype.kind != "f" and len(lost := np.argwhere(rows != table)):
            row, column = lost[0]
            raise ValueError(
                f"row {row}, column {column}: {table[row, column]} does not fit the function's {self.dtype}"
            )
        return rows.view(np.uint8)

    def plain(self, item: Any) -> Any:
        return item.view(self.dtype).tolist()


def read_function(
    function: Any, data: Any, method: str, assume: str | None, tolerance: float | None, split: Callable[..., Any] | None
) -> tuple[Function, ObjectReader]:
    if assume is None and method == "auto":
        message = 'a function is called on every item unless assume="metric" or "quasimetric" allows an index'
        warnings.warn(f'{message}; method="scan" silences this', stacklevel=3)
    if split is not None and not callable(split):
        raise TypeError(f"split must be a function, not {split!r}")
    # A Numba function that is no callback may take any objects, and is then called through Python.
    if hasattr(function, "nopython_signatures") and split is None and _is_table(data):
        function = _as_callback(function, _table(data).dtype.newbyteorder("="))
    pointer = getattr(function, "ctypes", function)
    if not isinstance(pointer, ctypes._CFuncPtr):
        return Function(function, None, assume, tolerance, split), ObjectReader()
    if split is not None:
        raise ValueError("split does not apply to a compiled function")
    table = _table(data)
    dtype, takes_int = _signature(pointer, table.dtype.newbyteorder("="))
    compiled = ctypes.cast(pointer, ctypes.c_void_p).value or 0, takes_int, dtype.itemsize
    return Function(function, compiled, assume, tolerance, None), RowReader(dtype, table.shape[1])


def _is_table(data: Any) -> bool:
    return isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype.kind in "biuf"


def _table(given: Any) -> NDArray[Any]:
    check_ordered(given, "rows of numbers")
    table = np.asarray(given)
    table = table[:, None] if table.ndim == 1 else table
    if not _is_table(table) or not table.shape[1] or table.dtype.itemsize > 8:
        raise TypeError(f"a compiled function takes rows of numbers, not {table.dtype} of shape {table.shape}")
    return table


def _signature(pointer: Any, own: np.dtype[Any]) -> tuple[np.dtype[Any], bool]:
    """The type that the function reads, which behind `void *` is the data's own, and whether its length is an int."""

    def number(kind: Any, kinds: str) -> np.dtype[Any]:
        code = getattr(kind, "_type_", None)
        if not isinstance(code, str) or code not in kinds:
            raise TypeError(f"a compiled function must be declared as {SIGNATURE}")
        return np.dtype(kind)

    arguments = tuple(pointer.argtypes or ())
    query, item, length = arguments if len(arguments) == 3 and arguments[0] is arguments[1] else (None, None, None)
    number(pointer.restype, "d")
    takes_int = number(length, "iIlLqQ").itemsize == ctypes.sizeof(ctypes.c_int)
    return own if query is ctypes.c_void_p else number(getattr(item, "_type_", None), "?bBhHiIlLqQfd"), takes_int


def _as_callback(function: Any, dtype: np.dtype[Any]) -> Any:
    """A Numba function of two rows, behind the C signature."""
    import numba

    def callback(query: Any, item: Any, length: int) -> Any:
        # No exception can cross a C call. Numba would print it and return 0, while NaN is reported with its pair.
        try:
            return function(numba.carray(query, length), numba.carray(item, length))
        except Exception:
            return np.nan

    row = numba.types.CPointer(numba.from_dtype(dtype))
    return numba.cfunc(numba.float64(row, row, numba.intp))(callback)
