"""Any container of real numbers as float32 or float64, without changing a value that a float64 can hold."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Set, Sized
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._native import Column
from .columns import INEXACT, column_names, first_of_rows, is_large, opened, rounded, typed_numbers
from .reader import Flaws, check_ordered, is_missing


def floats(given: Any, width: int | None = None) -> tuple[NDArray[Any], Flaws]:
    """An aligned array in native byte order, and the flaws by its first axis.

    Of ragged rows, those of `width` are the sound ones, or without it those of the commonest width.
    """
    if hasattr(given, "toarray"):
        raise TypeError("sparse arrays are not supported; convert with toarray()")
    given = opened(given)
    given, flaws = typed_numbers(given, width) or (given, [])
    if isinstance(given, Column):
        raise TypeError(f"expected real numbers, not a column of {given.kind}")
    if not isinstance(given, Real | Decimal):
        check_ordered(given, "numbers")
        given = given if isinstance(given, Sized) or hasattr(given, "__array__") else list(given)
    try:
        array = np.asarray(given)
    except ValueError:
        return _by_rows(list(given), width)
    is_listed = isinstance(given, list | tuple)
    if array.dtype.kind in "OUS":
        table, flaws = _by_rows(list(given) if is_listed else np.atleast_1d(array).tolist(), width)
        return table if array.ndim else table.reshape(()), flaws
    if array.dtype.kind not in "biuf":
        raise TypeError(f"expected real numbers, not {array.dtype}")

    fits_single = array.dtype.itemsize <= (4 if array.dtype.kind == "f" else 2)
    with np.errstate(over="ignore"):  # a long double becomes infinite, and is refused as that
        values = np.require(array, np.float32 if fits_single else np.float64, "A")
    if np.ma.is_masked(given):
        flaws += [(row, column, None) for row, column, _ in first_of_rows(np.ma.getmaskarray(given), array)]
    flaws += rounded(array, values)
    if array.dtype == np.float64 and (is_listed or column_names(given)) and is_large(values):
        # Beside floats, NumPy has already rounded the integers.
        if is_listed:
            return _by_rows(list(given), width)
        for column, name in enumerate(column_names(given)):
            flaws += [(row, column, cause) for row, _, cause in floats(given[name])[1]]
    return values, flaws


def _by_rows(rows: list[Any], width: int | None) -> tuple[NDArray[Any], Flaws]:
    """For columns of arrays, and to find the rows that keep the rest from being a table."""
    widths = Counter(_width(row) for row in rows if not is_missing(row))
    if width is None or width not in widths:
        width = widths.most_common(1)[0][0] if widths else None
    arrays = [row for row in rows if not is_missing(row)]
    is_single = bool(arrays) and all(getattr(row, "dtype", None) == np.float32 for row in arrays)
    table = np.zeros((len(rows), 1 if width is None else width), np.float32 if is_single else np.float64)
    flaws: Flaws = []
    for at, row in enumerate(rows):
        if is_missing(row):
            flaws.append((at, None, None))
        elif _width(row) != width:
            found = f"{len(row)} values" if _width(row) is not None else repr(row)[:40]
            flaws.append((at, None, f"{found}, where rows have {width or 1}"))
        elif isinstance(row, np.ndarray) and row.dtype.kind == "f" and row.ndim == 1:
            table[at] = row
        else:
            cells = [row] if width is None else list(row)
            bad = next(((column, cell) for column, cell in enumerate(cells) if not _is_exact(cell)), None)
            if bad is None:
                table[at] = cells
            elif is_missing(bad[1]):
                flaws.append((at, bad[0], None))
            else:
                cause = INEXACT if isinstance(bad[1], Integral) else "{} is not a number"
                flaws.append((at, bad[0], cause.format(repr(bad[1])[:40])))
    return table[:, 0] if width is None else table, flaws


def _width(row: Any) -> int | None:
    is_row = isinstance(row, Sized) and not isinstance(row, str | bytes | Set | Mapping) and np.iterable(row)
    return len(row) if is_row else None


def _is_exact(cell: Any) -> bool:
    if type(cell) is float:
        return True
    if isinstance(cell, Integral):
        return int(cell).bit_length() < 1000 and float(int(cell)) == int(cell)
    return isinstance(cell, Real | Decimal | np.bool_)
