"""Any container of real numbers as float32 or float64, without changing a value that a float64 can hold."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Set, Sized
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .reader import Flaws, check_ordered, is_missing, pandas_index

WHOLE = 2**53
INEXACT = "float64 cannot hold {}; subtract an offset, or convert to float yourself"


def floats(given: Any, width: int | None = None) -> tuple[NDArray[Any], Flaws]:
    """An aligned array in native byte order, and the flaws by its first axis.

    Of ragged rows, those of `width` are the sound ones, or without it those of the commonest width.
    """
    if hasattr(given, "toarray"):
        raise TypeError("sparse arrays are not supported; convert with toarray()")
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
    flaws = []
    if np.ma.is_masked(given):
        flaws += [(row, column, None) for row, column, _ in _first_of_rows(np.ma.getmaskarray(given), array)]
    if array.dtype.kind in "iu" and _is_large(values):
        changed = values.astype(object) != array.astype(object)
        flaws += [(row, column, INEXACT.format(value)) for row, column, value in _first_of_rows(changed, array)]
    elif array.dtype == np.float64 and (is_listed or column_names(given)) and _is_large(values):
        # Beside floats, NumPy has already rounded the integers.
        if is_listed:
            return _by_rows(list(given), width)
        for column, name in enumerate(column_names(given)):
            flaws += [(row, column, cause) for row, _, cause in floats(given[name])[1]]
    return values, flaws


def column_names(given: Any) -> list[str]:
    """A data frame's column names, if they are different strings."""
    attribute = next((name for name in ("column_names", "columns") if hasattr(type(given), name)), None)
    names = list(getattr(given, attribute)) if attribute else []
    return names if all(isinstance(name, str) for name in names) and len(set(names)) == len(names) else []


def by_name(given: Any, columns: list[str] | None) -> Any:
    """A data frame, or a row of one, with its columns in the order of the items'."""
    if not columns:
        return given
    if (names := column_names(given)) and names != columns:
        if set(names) != set(columns):
            raise ValueError(f"the queries have the columns {names}, and the items {columns}")
        return given.select(columns) if hasattr(type(given), "select") else given[columns]
    labels = pandas_index(given)
    is_row = labels is not None and given.ndim == 1 and set(labels) == set(columns)
    return given[columns] if is_row else given


def _is_large(values: NDArray[Any]) -> bool:
    return bool(((values >= WHOLE) | (values <= -WHOLE)).any())


def _first_of_rows(chosen: NDArray[np.bool_], array: NDArray[Any]) -> list[tuple[int, int, Any]]:
    chosen, array = (np.reshape(part, (len(np.atleast_1d(part)), -1)) for part in (chosen, array))
    rows = np.flatnonzero(chosen.any(axis=1))
    columns = chosen[rows].argmax(axis=1)
    return list(zip(rows.tolist(), columns.tolist(), array[rows, columns].tolist(), strict=True))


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
