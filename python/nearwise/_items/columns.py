"""The columns and tables of pandas, Polars and Arrow, read whole. None of those libraries is imported here."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._native import Column
from .reader import Flaws, as_list, is_pandas, is_pandas_array, pandas_array

PLAIN = np.ndarray, list, tuple, float, int
WHOLE = 2**53
INEXACT = "float64 cannot hold {}; subtract an offset, or convert to float yourself"
# Arrow and Parquet keep the index of a filtered pandas frame in such columns.
STORED_INDEX = re.compile(r"__index_level_\d+__")


def opened(given: Any) -> Any:
    """A `Column` if it is Arrow data that the native module can read, and otherwise `given`.

    A stream can be opened only once. pandas is asked only for what it holds as Arrow data already.
    """
    if isinstance(given, (PLAIN, Column, type)) or is_pandas(given, "DataFrame"):
        return given
    if (array := pandas_array(given)) is None:
        column = _exported(given)
        if column is None or column.kind == "table":
            table = given if column is None else column
            return table if (own := without_index(table)) is table else opened(own)
    else:
        column = Column.open(array.__arrow_array__()) if is_pandas_array(array, "ArrowExtensionArray") else None
    return given if column is None else column


def without_index(given: Any) -> Any:
    """A table of Arrow or Polars, less the columns that only hold pandas' row labels."""
    is_table = isinstance(given, Column) or (hasattr(given, "shape") and hasattr(type(given), "select"))
    names = column_names(given) if is_table else []
    own = [name for name in names if not STORED_INDEX.fullmatch(name)]
    return given.select(own) if 0 < len(own) < len(names) else given


def _exported(given: Any) -> Column | None:
    if type(getattr(given, "dtype", None)).__name__ == "Object":
        return None  # Polars would export their addresses.
    try:
        return Column.open(given)
    except ValueError:
        # Polars 1.20 fails to export a Series of categories, arrays or dates, but can still list it.
        if hasattr(given, "to_list"):
            return None
        raise


def is_column(given: Any, *kinds: str) -> bool:
    return isinstance(given, Column) and given.kind in kinds


def as_strings(given: Any, items: str) -> list[Any] | Column:
    """One column that should hold strings."""
    if type(given) is list:
        return given
    column = opened(given)
    return column if is_column(column, "text") else as_list(given, items)


def typed_numbers(given: Any, width: int | None = None) -> tuple[NDArray[Any], Flaws] | None:
    """The numbers of an opened column or table, in their own type, and its nulls and ragged rows, which hold zeros.

    None for all else, which NumPy reads as well by itself.
    """
    if isinstance(given, np.ma.MaskedArray) and given.ndim == 1 and given.dtype.kind in "iu":
        return given.filled(0), [(row, None, None) for row in np.flatnonzero(np.ma.getmaskarray(given)).tolist()]
    if isinstance(given, PLAIN):
        return None
    if is_column(given, "numbers", "vectors"):
        values, flaws = given.numbers(width)
        return np.require(values, requirements="A"), flaws
    if is_column(given, "table"):
        return _side_by_side(given.columns(), width)
    if is_pandas(given, "DataFrame"):
        is_one_array = len(kinds := set(given.dtypes)) < 2 and all(isinstance(kind, np.dtype) for kind in kinds)
        return None if is_one_array else _side_by_side([opened(column) for _, column in given.items()], width)
    if (array := pandas_array(given)) is None:
        _refuse_times(given)
        return None
    if is_pandas_array(array, "IntegerArray", "FloatingArray", "BooleanArray"):
        values = array.to_numpy(array.dtype.numpy_dtype, na_value=0)
    elif is_pandas_array(array, "Categorical") and array.categories.dtype.kind in "biuf":
        known = np.asarray(array.categories)
        values = np.append(known, np.zeros(1, known.dtype))[array.codes]
    elif is_pandas_array(array, "NumpyExtensionArray") and array.dtype.kind in "biuf":
        return array.to_numpy(), []
    else:
        return None
    return values, [(row, None, None) for row in np.flatnonzero(array.isna()).tolist()]


def _refuse_times(given: Any) -> None:
    """Beside numbers, Polars would give NumPy their counts of days or of microseconds."""
    for name in column_names(given) if hasattr(given, "__arrow_c_stream__") and hasattr(given, "shape") else []:
        if is_column(opened(given[name]), "times"):
            raise TypeError(f"the column {name!r} holds times, and not numbers")


def _side_by_side(columns: list[Any], width: int | None) -> tuple[NDArray[Any], Flaws] | None:
    parts = [part for column in columns if (part := typed_numbers(column, width)) is not None]
    if len(columns) == 1 and is_column(columns[0], "vectors"):
        return parts[0]
    if len(parts) < len(columns) or any(values.ndim != 1 for values, _ in parts):
        return None
    table = np.empty((len(parts[0][0]), len(parts)), np.result_type(*{values.dtype for values, _ in parts}), "F")
    flaws: Flaws = []
    for column, (values, own) in enumerate(parts):
        table[:, column] = values
        flaws += [(row, column, cause) for row, _, cause in own + rounded(values, table[:, column])]
    return table, flaws


def rounded(given: NDArray[Any], floats: NDArray[Any]) -> Flaws:
    """The rows with an integer that changed on its way to `floats`."""
    if given.dtype.kind not in "iu" or floats.dtype.kind != "f" or given.itemsize < 8 or not is_large(floats):
        return []
    is_beyond = floats >= float(np.iinfo(given.dtype).max)
    changed = is_beyond | (np.where(is_beyond, 0, floats).astype(given.dtype) != given)
    return [(row, column, INEXACT.format(value)) for row, column, value in first_of_rows(changed, given)]


def is_large(values: NDArray[Any]) -> bool:
    return bool(((values >= WHOLE) | (values <= -WHOLE)).any())


def first_of_rows(chosen: NDArray[np.bool_], array: NDArray[Any]) -> list[tuple[int, int, Any]]:
    chosen, array = (np.reshape(part, (len(np.atleast_1d(part)), -1)) for part in (chosen, array))
    rows = np.flatnonzero(chosen.any(axis=1))
    columns = chosen[rows].argmax(axis=1)
    return list(zip(rows.tolist(), columns.tolist(), array[rows, columns].tolist(), strict=True))


def column_names(given: Any) -> list[str]:
    """A data frame's column names, if they are different strings."""
    attribute = next((name for name in ("column_names", "columns") if hasattr(type(given), name)), None)
    names = list(getattr(given, attribute)) if attribute else []
    return names if all(isinstance(name, str) for name in names) and len(set(names)) == len(names) else []


def by_name(given: Any, columns: list[str] | None) -> Any:
    """The opened queries. A data frame, or a row of one, has its columns in the order of the items'."""
    if columns and is_pandas(given, "Series") and len(given) == len(columns) and set(given.index) == set(columns):
        return opened(given[columns])
    given = opened(given)
    if columns and (names := column_names(given)) and names != columns:
        if set(names) != set(columns):
            raise ValueError(f"the queries have the columns {names}, and the items {columns}")
        return given.select(columns) if hasattr(type(given), "select") else given[columns]
    return given
