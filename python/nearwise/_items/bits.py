"""Bit strings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sized
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._native import Column
from .._requests import optional_whole
from .columns import as_strings, by_name, column_names, is_column, opened, typed_numbers
from .numbers import floats
from .reader import Flaws, Reader, as_list, check_ordered, is_missing, pandas_index

# Hex strings and their bits; or an array, whether it has a bit in each cell, and its flaws.
Codes: TypeAlias = tuple[Any, int | None, Flaws]
BYTES = bytes, bytearray, memoryview
# Fewer cells than this may be all 1 and -1 by chance.
SURELY_SIGNS = 32
TEXT = 'a str holds no bits; read hex digits with nearwise.from_hex, or compare letters by "mismatches"'
FLOAT = "a float cannot hold every 64-bit code; read the column as integers, or as text for nearwise.from_hex"


class Hex:
    """Bit strings in hex digits, as `nearwise.from_hex` makes them. A position or a slice picks some."""

    __slots__ = ("_digits", "_lone", "bits", "index")

    def __init__(self, strings: Any, bits: int | None) -> None:
        self._lone, self.bits, self.index = isinstance(strings, str), bits, pandas_index(strings)
        rows = [strings] if self._lone else as_strings(strings, "hex strings")
        self._digits: list[Any] | Column = list(rows) if isinstance(rows, list) else rows

    @property
    def strings(self) -> list[Any]:
        """The rows, as they were given."""
        return self._digits if isinstance(self._digits, list) else self._digits.cells(np.arange(len(self)))

    def __len__(self) -> int:
        return len(self._digits)

    def __getitem__(self, rows: int | slice) -> Hex:
        part = Hex(self._picked(rows), self.bits)
        part.index = self.index[rows] if self.index is not None and isinstance(rows, slice) else None
        return part

    def __repr__(self) -> str:
        return f"<nearwise.Hex of {len(self):,} rows>"

    def _picked(self, rows: int | slice) -> Any:
        if isinstance(self._digits, list):
            return self._digits[rows]
        chosen = range(len(self))[rows]
        if isinstance(chosen, int):
            return self._digits.cells(np.array([chosen], np.int64))[0]
        if chosen.step == 1:
            return self._digits.slice(chosen.start, chosen.stop)
        return self._digits.cells(np.array(chosen, np.int64))

    def _width(self) -> int:
        """In bytes, by the first row."""
        rows = map(self._picked, range(len(self)))
        first = next((row for row in rows if isinstance(row, str) and row.strip()), "")
        return -(-(self.bits or 4 * len(first.strip().lower().removeprefix("0x"))) // 8)


def from_hex(strings: Any, bits: int | None = None) -> Hex:
    """Bit strings for "hamming" and "tanimoto", from one string of hex digits or a column of them.

    Args:
        strings: In either case, with or without "0x".
        bits: The width, if leading zeros may have been dropped. Without it, all strings must be of one length.
    """
    return Hex(strings, optional_whole("bits", bits))


class BitsReader(Reader):
    # The type of the items, if each is one integer.
    integers: np.dtype[Any] | None = None
    # If they came as a table: its width, and the type of its cells if they are words.
    columns: int | None = None
    words: np.dtype[Any] | None = None
    names: list[str] | None = None
    # Otherwise, whether they are known not to have 64 bits.
    refuses_integers = False

    def data(self, given: Any) -> Codes:
        if isinstance(given, Hex):
            self.refuses_integers = given._width() not in (0, 8)
            return given._digits, given.bits, []
        self.names = column_names(given := opened(given))
        given, flaws = typed_numbers(given) or (given, [])
        if isinstance(rows := _rows(given), tuple):
            cells, is_unpacked, _ = rows
            self.integers = cells.dtype if cells.ndim == 1 else None
            self.refuses_integers = cells.ndim == 2 and cells.shape[1] != (64 if is_unpacked else 8)
            return rows
        if rows.ndim == 1:
            self.integers = rows.dtype if rows.dtype.kind in "iu" else np.dtype(np.uint64)
            return _flawed(_integers(rows, self.integers), flaws)
        if rows.dtype == np.int8 and rows.size >= SURELY_SIGNS and _are_signs(rows, flaws):
            raise ValueError("the rows hold 1 and -1, which are no packed bytes; give rows > 0")
        self.columns, self.words = rows.shape[1], rows.dtype if _are_words(rows) else None
        return _table(rows, flaws)

    def queries(self, given: Any) -> tuple[Codes, bool]:
        if isinstance(given, Hex):
            return (given._digits, given.bits, []), given._lone
        if isinstance(given, (*BYTES, Integral, float, np.floating)) or is_fingerprint(given):
            return self._batch(_rows([given])), True
        if hasattr(given, "toarray") and given.ndim == 1:
            return _sparse(given.reshape(1, -1).tocsr()), True
        given = by_name(given, self.names)
        given, flaws = typed_numbers(given, self.columns) or (given, [])
        rows = _rows(given)
        if isinstance(rows, tuple) and rows[0].ndim == 1 and self._is_row(np.asarray(given), rows[0]):
            return self._batch(_rows([given])), True
        if isinstance(rows, np.ndarray) and self._is_row(rows, rows):
            return _flawed(self._batch(rows[None]), [(0, column, cause) for column, _, cause in flaws]), True
        return _flawed(self._batch(rows), flaws), False

    def _is_row(self, given: NDArray[Any], values: NDArray[Any]) -> bool:
        """Whether one column is a lone query, and not a batch of integers."""
        if given.ndim != 1 or not len(given):
            return False
        if self.integers is not None:
            return given.dtype.kind == "b"
        if given.itemsize == 1 or len(given) == self.columns:
            return True
        if self.columns is None:
            return self.refuses_integers and given.dtype.kind in "iuf"
        return given.dtype.kind != "u" and bool(((values >= 0) & (values <= 255)).all())

    def _batch(self, rows: NDArray[Any] | Codes) -> Codes:
        if not isinstance(rows, tuple) and rows.ndim == 2:
            return _table(self._typed_as_items(rows), [])
        codes = rows if isinstance(rows, tuple) else _integers(rows, rows.dtype)
        if codes[0].ndim == 1 and self.integers is not None and self.integers.kind == "i":
            # As among the items, -1 has only the bits of their type.
            signed = codes[0].view(np.int64)
            is_narrow = (np.iinfo(self.integers).min <= signed) & (signed < 0)
            return np.where(is_narrow, _integers(signed, self.integers)[0], codes[0]), None, codes[2]
        return codes

    def _typed_as_items(self, table: NDArray[Any]) -> NDArray[Any]:
        """In a table as wide as the items', a cell means what theirs do, if its value allows."""
        if table.shape[1] != self.columns or table.dtype.kind == "f" or (self.words is None and not _are_words(table)):
            return table
        cell = self.words or np.dtype(np.uint8)
        return table.astype(cell) if np.array_equal(table.astype(cell), table) else table


def _are_words(table: NDArray[Any]) -> bool:
    return table.dtype.kind == "u" and table.itemsize > 1


def _are_signs(table: NDArray[Any], flaws: Flaws) -> bool:
    sound = np.delete(table, [row for row, _, _ in flaws], 0) if flaws else table
    return len(sound) > 0 and bool((np.abs(sound[0]) == 1).all() and (np.abs(sound) == 1).all())


def _flawed(codes: Codes, flaws: Flaws) -> Codes:
    return codes[0], codes[1], flaws + codes[2]


def is_fingerprint(value: Any) -> bool:
    """Whether it is a bit vector of RDKit."""
    return type(value).__name__ == "ExplicitBitVect"


def _rows(given: Any) -> NDArray[Any] | Codes:
    """A numeric array of one or two dimensions, or the codes of what had to be read row by row."""
    if is_column(given, "bytes"):
        table, flaws = given.numbers(None)
        return (table, False, flaws) if len(table) else _objects([])
    if isinstance(given, Column):
        raise TypeError(TEXT if given.kind == "text" else f"expected bit strings, not a column of {given.kind}")
    if isinstance(given, str):
        raise TypeError(TEXT)
    if hasattr(given, "toarray"):
        return _sparse(given.tocsr())
    check_ordered(given, "bit strings")
    if np.ma.is_masked(given):
        return _objects(given.tolist())
    if len(getattr(given, "shape", ())) == 2 or isinstance(given, np.ndarray):
        array = np.asarray(given)
        if array.dtype.kind == "S":
            array = np.ascontiguousarray(array).view(np.uint8).reshape(len(array), array.itemsize)
        if array.ndim not in (1, 2):
            raise ValueError(f"expected a row of bits or one integer for each item, not shape {array.shape}")
        return array if array.dtype.kind in "biuf" else _objects(array.tolist())
    if hasattr(given, "__array__") and (array := np.asarray(given)).dtype.kind in "biu":
        return array
    return _objects(as_list(given, "bit strings"))


def _objects(rows: list[Any]) -> NDArray[Any] | Codes:
    first = next((row for row in rows if not is_missing(row)), 0)
    if isinstance(first, str):
        raise TypeError(TEXT)
    if isinstance(first, BYTES):
        return _bytes(rows)
    if is_fingerprint(first):
        return _fingerprints(rows)
    if not isinstance(first, Sized):
        return _python_integers(rows)
    try:
        table = np.array(rows)
    except ValueError:
        table = np.array(None)
    if table.ndim == 2 and table.dtype.kind == "f" and all(type(n) is int and n >= 0 for row in rows for n in row):
        return np.array(rows, np.uint64)  # NumPy makes floats of 1 beside 2**63
    if table.ndim == 2 and table.dtype.kind in "biuf":
        return table
    cells, flaws = floats([row if is_missing(row) or not hasattr(row, "tolist") else row.tolist() for row in rows])
    return _table(cells.astype(np.int64) if np.all(cells == np.trunc(cells)) else cells, flaws)


def _fingerprints(rows: list[Any]) -> NDArray[Any] | Codes:
    """NumPy would ask for their bits one by one."""
    width = Counter(len(row) for row in rows if is_fingerprint(row)).most_common(1)[0][0]
    table = np.zeros((len(rows), width), bool)
    flaws: Flaws = []
    for at, row in enumerate(rows):
        if is_fingerprint(row) and len(row) == width:
            table[at] = np.frombuffer(row.ToBitString().encode(), np.uint8) == ord("1")
        else:
            found = f"{len(row)} bits" if is_fingerprint(row) else type(row).__name__
            flaws.append((at, None, None if is_missing(row) else f"{found}, where rows are vectors of {width} bits"))
    return _table(table, flaws) if flaws else table


def _bytes(rows: list[Any]) -> Codes:
    rows = [row.tobytes() if type(row) is memoryview else row for row in rows]
    width = Counter(len(row) for row in rows if isinstance(row, BYTES)).most_common(1)[0][0]
    flaws: Flaws = []
    for at, row in enumerate(rows):
        if not isinstance(row, BYTES) or len(row) != width:
            found = f"{len(row)} bytes" if isinstance(row, BYTES) else type(row).__name__
            flaws.append((at, None, None if is_missing(row) else f"{found}, where rows have {width} bytes"))
            rows[at] = bytes(width)
    return np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), width), False, flaws


def _python_integers(rows: list[Any]) -> Codes:
    """NumPy would make floats of a list that holds both -1 and 2**63."""
    flaws: Flaws = []
    for at, row in enumerate(rows):
        if (type(row) is not int and not isinstance(row, Integral)) or not -(2**63) <= int(row) < 2**64:
            cause = f"{row!r:.40} is no 64-bit integer; give wider codes as bytes or by nearwise.from_hex"
            flaws.append((at, None, None if is_missing(row) else FLOAT if isinstance(row, float) else cause))
    flawed = {at for at, _, _ in flaws}
    codes = (0 if at in flawed else int(row) % 2**64 for at, row in enumerate(rows))
    return np.fromiter(codes, np.uint64, len(rows)), None, flaws


def _integers(column: NDArray[Any], like: np.dtype[Any]) -> Codes:
    if column.dtype.kind == "f" and len(column):
        raise ValueError(f"row 0: {FLOAT}")
    return np.ascontiguousarray(column.astype(f"u{like.itemsize}", copy=False), np.uint64), None, []


def _table(table: NDArray[Any], flaws: Flaws) -> Codes:
    kind, size = table.dtype.kind, table.itemsize
    if _are_words(table):
        table = np.ascontiguousarray(table, f">u{size}").view(np.uint8)
    elif kind in "if" and size > 1 and table.size:
        is_bad = (table != 0) & (table != 1) if kind == "f" else (table < 0) | (table > 255)
        cause = "{} is not 0 or 1" if kind == "f" else "{} is neither a bit nor a byte; view words as unsigned"
        for row in np.flatnonzero(is_bad.any(axis=1)).tolist():
            column = int(is_bad[row].argmax())
            flaws.append((row, column, cause.format(table[row, column])))
        table = np.where(is_bad, 0, table) if flaws else table
    return np.ascontiguousarray(table.view(np.uint8) if kind == "b" else table, np.uint8), kind in "bf", flaws


def _sparse(matrix: Any) -> Codes:
    (rows, columns), values = matrix.nonzero(), matrix.data
    if np.any((values != 0) & (values != 1)):
        raise ValueError("a sparse array of bits must hold only 0 and 1")
    packed = np.zeros((matrix.shape[0], (matrix.shape[1] + 7) // 8), np.uint8)
    np.bitwise_or.at(packed, (rows, columns // 8), (128 >> columns % 8).astype(np.uint8))
    return packed, False, []
