"""Ids and the keys of blocks, without an object for each row of a column."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._native import Column
from .columns import is_column, opened, typed_numbers, without_index
from .reader import as_list, is_pandas, pandas_array
from .times import with_plain_times

# Earlier releases have no strings of varying length, or mishandle them in `ids[positions]`.
HAS_STRINGS = np.lib.NumpyVersion(np.__version__) >= "2.3.0"

# Keys, and for each row which of them it has.
Distinct = tuple[list[Any], NDArray[np.int64]]


def labels(given: Any) -> NDArray[Any]:
    """A private array, with None for a null."""
    column = opened(given)
    if is_column(column, "text") and HAS_STRINGS and len(column) and (padded := column.padded()) is not None:
        table = padded[0].view(f"S{len(padded[0]) // len(column)}")
        strings: NDArray[Any] = table.astype(np.dtypes.StringDType(na_object=None))
        strings[padded[1]] = None
        return strings
    if is_column(column, "text", "bytes") and column.is_plain:
        return np.fromiter(column.cells(np.arange(len(column))), object)
    is_numeric = is_column(column, "numbers") and column.is_plain
    is_numeric |= pandas_array(column) is not None or np.ma.is_masked(column)
    if is_numeric and (numbers := typed_numbers(column)) is not None:
        # NumPy would turn integers with a gap into floats, and lose digits.
        array = np.array(numbers[0], object if numbers[1] else None)
        if numbers[1]:
            array[[row for row, _, _ in numbers[1]]] = None
        return array
    if isinstance(given, str | bytes | Mapping | Set) or not isinstance(given, Iterable):
        raise TypeError(f"ids must be a list or a column, not {type(given).__name__}")
    is_listable = (hasattr(given, "to_pylist") or hasattr(given, "to_list")) and pandas_array(given) is None
    if is_listable and not is_column(column, "times"):
        given = as_list(given, "ids")  # NumPy would lose their nulls and UUIDs, or fail on 128 bits
    # NumPy would turn a list of mixed ids into strings, and one of tuples into a table.
    array = np.array(given) if hasattr(given, "__array__") else np.fromiter(given, object)
    if array.dtype == object and (own := pandas_array(given)) is not None:
        array[own.isna()] = None
    return array


def distinct(given: Any) -> Distinct:
    """The keys of a column, each about once. The key of a table's row is the tuple of its cells."""
    if len(getattr(given, "shape", ())) != 2:
        return _of_column(given)
    given = without_index(given)
    # A data frame as one array would round its long integers to the floats beside them.
    if is_pandas(given, "DataFrame"):
        columns = [column for _, column in given.items()]
    elif hasattr(given, "get_columns"):
        columns = given.get_columns()
    else:
        columns = given.columns if hasattr(given, "column_names") else list(np.asarray(given).T)
    parts = [_of_column(column) for column in columns]
    firsts, places = np.arange(min(len(given), 1)), np.zeros(len(given), np.int64)
    for keys, own in parts:
        both = places.astype(np.uint64) * np.uint64(len(keys)) + own.astype(np.uint64)
        _, firsts, places = np.unique(both, return_index=True, return_inverse=True)
    cells = [np.fromiter(keys, object)[own[firsts]] for keys, own in parts]
    return list(zip(*cells, strict=True)) if parts else [()], places


def _of_column(given: Any) -> Distinct:
    keys, places = _as_given(given)
    return with_plain_times(keys), places


def _as_given(given: Any) -> Distinct:
    column, array = opened(given), pandas_array(given)
    if isinstance(column, Column) and column.kind in ("text", "bytes", "numbers", "times"):
        firsts, places = column.distinct()
        if column.is_plain:
            return column.cells(firsts), places
        return as_list(given.take(firsts) if hasattr(given, "take") else given[firsts], "keys"), places
    if array is not None and (array.dtype.kind != "O" or array.dtype.name == "category"):
        places, keys = sys.modules["pandas"].factorize(array)
        return [*as_list(keys, "keys"), None], np.where(places < 0, len(keys), places)
    if type(given) is np.ndarray and given.ndim == 1 and given.dtype.kind in "biufmMSU":
        keys, places = np.unique(given, return_inverse=True)
        return list(keys) if keys.dtype.kind in "mM" else keys.tolist(), places
    rows = as_list(given, "keys")
    keys = list(dict.fromkeys(rows))
    place = dict(zip(keys, range(len(keys)), strict=True))
    return keys, np.fromiter(map(place.__getitem__, rows), np.int64, len(rows))
