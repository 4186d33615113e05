"""A distance in machine code, and its rows of numbers."""

from __future__ import annotations

import ctypes
import importlib
from _ctypes import CFuncPtr
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .objects import ObjectReader
from .reader import check_ordered

SIGNATURE = "double f(const T *query, const T *item, length), with an integer length and one type of number T"


@dataclass(frozen=True)
class Code:
    """A function of that signature."""

    owner: object
    address: int
    takes_int: bool
    """Whether its length is a C int, rather than as wide as a pointer."""
    replay: Callable[[bytes, bytes], object] | None = None
    """Repeats in Python a call that gave NaN, so that an exception which could not leave the code is raised."""


@dataclass(frozen=True)
class Rows:
    """Rows of numbers, as bytes."""

    table: NDArray[np.uint8]
    columns: int
    codes: tuple[Code, Code | None] | None = None
    """If their dtype is not that of the items, the code that leads from one of them to an item, and back."""


class RowReader(ObjectReader):
    """Rows for code that reads one type of number."""

    def __init__(self, code: Code, dtype: np.dtype[Any], columns: int) -> None:
        self.code, self.dtype, self.columns = code, dtype, columns

    def data(self, given: Any) -> Rows:
        return self.rows(_table(given), self.dtype)

    def rows(self, table: NDArray[Any], dtype: np.dtype[Any]) -> Rows:
        if len(table) and table.shape[1] != self.columns:
            raise ValueError(f"the items have {self.columns} columns, and the queries {table.shape[1]}")
        with np.errstate(invalid="ignore"):
            rows = np.ascontiguousarray(table, dtype)
        if dtype.kind != "f" and len(lost := np.argwhere(rows != table)):
            row, column = lost[0]
            raise ValueError(f"row {row}, column {column}: {table[row, column]} does not fit the function's {dtype}")
        return Rows(rows.view(np.uint8), self.columns)

    def plain(self, items: Rows, at: int) -> Any:
        return items.table[at].view(self.dtype).tolist()


class NumbaReader(RowReader):
    """Rows for a Numba function of two arrays. Queries keep their own dtype, as they would in a call by hand."""

    def __init__(self, function: Any, table: NDArray[Any], directed: bool) -> None:
        dtype = _native_dtype(table)
        super().__init__(_compile(function, dtype, dtype, table.shape[1]), dtype, table.shape[1])
        self.function, self.directed = function, directed
        self.codes: dict[np.dtype[Any], tuple[Code, Code | None] | None] = {dtype: None}

    def queries(self, given: Any) -> tuple[object, bool]:
        table = _table(given)
        dtype = _native_dtype(table) if len(table) else self.dtype
        if dtype not in self.codes:
            self.codes[dtype] = self._codes_for(dtype)
        return replace(self.rows(table, dtype if self.codes[dtype] else self.dtype), codes=self.codes[dtype]), False

    def _codes_for(self, dtype: np.dtype[Any]) -> tuple[Code, Code | None] | None:
        """None if the function does not take that dtype, so that the queries must be converted."""
        try:
            back = _compile(self.function, self.dtype, dtype, self.columns) if self.directed else None
            return _compile(self.function, dtype, self.dtype, self.columns), back
        except (importlib.import_module("numba.core.errors").NumbaError, NotImplementedError):
            return None


def compiled_reader(function: Any, data: Any, directed: bool, has_split: bool) -> RowReader | None:
    """None for a function that must be called through Python."""
    if hasattr(function, "nopython_signatures"):
        # Numba's functions may take any objects.
        is_table = not has_split and len(getattr(data, "shape", ())) == 2 and _is_table(np.asarray(data))
        return NumbaReader(function, _table(data), directed) if is_table else None
    pointer = getattr(function, "ctypes", function)
    if not isinstance(pointer, CFuncPtr):
        return None
    if has_split:
        raise ValueError("split does not apply to a compiled function")
    table = _table(data)
    dtype, takes_int = _signature(pointer, _native_dtype(table))
    if not (address := ctypes.cast(pointer, ctypes.c_void_p).value):
        raise ValueError("the compiled function is a null pointer")
    return RowReader(Code(function, address, takes_int), dtype, table.shape[1])


def _native_dtype(table: NDArray[Any]) -> np.dtype[Any]:
    return table.dtype.newbyteorder("=")


def _is_table(table: NDArray[Any]) -> bool:
    return table.ndim == 2 and table.dtype.kind in "biuf"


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
        dtype: np.dtype[Any] = np.dtype(code)
        return dtype

    arguments = tuple(pointer.argtypes or ())
    query, item, length = arguments if len(arguments) == 3 and arguments[0] is arguments[1] else (None, None, None)
    number(pointer.restype, "d")
    takes_int = number(length, "iIlLqQ").itemsize == ctypes.sizeof(ctypes.c_int)
    return own if query is ctypes.c_void_p else number(getattr(item, "_type_", None), "?bBhHiIlLqQfd"), takes_int


def _compile(function: Any, first: np.dtype[Any], second: np.dtype[Any], columns: int) -> Code:
    """A Numba function of two rows, behind the C signature."""
    numba = importlib.import_module("numba")

    def callback(query: Any, item: Any, length: int) -> Any:
        # No exception can cross a C call. Numba would print it and return 0.
        try:
            return function(numba.carray(query, length), numba.carray(item, length))
        except Exception:
            return np.nan

    def replay(query: bytes, item: bytes) -> object:
        return function(np.frombuffer(query, first, columns).copy(), np.frombuffer(item, second, columns).copy())

    rows = (numba.types.CPointer(numba.from_dtype(dtype)) for dtype in (first, second))
    compiled = numba.cfunc(numba.float64(*rows, numba.intp))(callback)
    return Code(compiled, compiled.address, False, replay)
