"""Sets of tokens."""

from __future__ import annotations

from collections.abc import Set
from typing import Any

import numpy as np

from .._native import Column
from .bits import is_fingerprint
from .columns import is_column, opened
from .reader import Reader, as_list, is_missing

BITS = 'rows of bits are measured by "tanimoto"'


class SetsReader(Reader):
    def data(self, given: Any) -> object:
        rows = _column(given)
        if len(rows) > 1 and _are_rows_of_bits(rows):
            raise TypeError(f"every row holds only the tokens 0 and 1; {BITS}")
        return rows

    def queries(self, given: Any) -> tuple[object, bool]:
        if isinstance(given, str):
            raise TypeError("a query is a set of tokens, not a str; split it into tokens")
        if isinstance(given, Set):
            return [given], True
        if isinstance(rows := _column(given), Column):
            return rows, False
        first = next((row for row in rows if not is_missing(row)), ())
        is_token = isinstance(first, str | bytes) or not hasattr(first, "__iter__")
        return ([rows], True) if is_token else (rows, False)


def _column(given: Any) -> list[Any] | Column:
    if len(getattr(given, "shape", ())) == 2:
        raise TypeError(f"expected one column of sets, not a table; {BITS}")
    column = opened(given)
    return column if is_column(column, "tokens", "vectors") and column.is_plain else as_list(given, "sets of tokens")


def _are_rows_of_bits(rows: list[Any] | Column) -> bool:
    if isinstance(rows, list):
        return all(_is_row_of_bits(row) and len(row) == len(rows[0]) for row in rows)
    if rows.kind != "vectors" or not _is_row_of_bits(rows.slice(0, 1).numbers(None)[0][0]):
        return False
    table, flaws = rows.numbers(None)
    return not flaws and bool(((table == 0) | (table == 1)).all())


def _is_row_of_bits(row: Any) -> bool:
    """With more than two cells it repeats a token, as no set does."""
    cells = row.tolist() if isinstance(row, np.ndarray) else row
    is_row = isinstance(cells, list | tuple) or is_fingerprint(cells)
    return is_row and len(cells) > 2 and all(isinstance(cell, int | float) and cell in (0, 1) for cell in cells)
