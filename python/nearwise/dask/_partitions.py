"""Dask collections as lists of partitions, and the rows in a partition."""

from __future__ import annotations

import sys
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import dask.array
import dask.bag
import numpy as np
from dask.base import is_dask_collection
from dask.delayed import Delayed
from dask.sizeof import sizeof
from dask.task_spec import TaskRef

import nearwise as nw

from ._graph import Graph, Lazy


class Rows:
    """Anything that `nearwise.Index` takes as a batch. In a bare list, Dask would look for keys and tasks."""

    def __init__(self, items: Any) -> None:
        self.items = items

    def __len__(self) -> int:
        return int(self.items.shape[0]) if hasattr(self.items, "shape") else len(self.items)

    def __sizeof__(self) -> int:
        if isinstance(self.items, nw.Places):
            return 16 * len(self)
        return int(sizeof(self.items.strings if isinstance(self.items, nw.Hex) else self.items))

    def __getitem__(self, chosen: Any) -> Rows:
        """By a slice, or by ascending positions."""
        items, is_slice = self.items, isinstance(chosen, slice)
        if len(range(len(self))[chosen] if is_slice else chosen) == len(self):
            return self
        if isinstance(items, nw.Hex):
            return Rows(nw.from_hex(Rows(items.strings)[chosen].items, items.bits))
        if isinstance(items, list) and not is_slice:
            return Rows(list(map(items.__getitem__, chosen.tolist())))
        if hasattr(items, "to_pylist"):
            # A slice of Arrow's would be pickled with all the rows that it was cut from.
            return Rows(items.take(np.arange(*chosen.indices(len(self))) if is_slice else chosen))
        return Rows(getattr(items, "iloc", items)[chosen])


class Partitions:
    """Items in partitions, as `nearwise.dask.places` and `nearwise.dask.from_hex` make them."""

    def __init__(self, rows: Lazy, lengths: Sequence[float] | None = None) -> None:
        self._rows = rows
        self._lengths = None if lengths is None or np.isnan(lengths).any() else list(map(int, lengths))

    def _bounds(self) -> list[int]:
        """Where each partition starts, and the total. Unknown lengths take a pass over the data."""
        if self._lengths is None:
            self._lengths = self._rows._each(len).compute()
        return [0, *accumulate(self._lengths)]

    def _persisted(self) -> Partitions:
        return Partitions(self._rows.persist(), self._lengths)


def places(*, lat: Any, lon: Any) -> Partitions:
    """`nearwise.places`, of two Dask arrays, series or bags in the same partitions."""
    north, east, graph = partitions(lat), partitions(lon), Graph()
    columns = graph.take(north._rows), graph.take(east._rows)
    if len(columns[0]) != len(columns[1]):
        raise ValueError(f"lat and lon must have the same partitions, not {len(columns[0])} and {len(columns[1])}")
    return Partitions(graph.lazy([graph.task(_places, *both) for both in zip(*columns, strict=True)]), north._lengths)


def from_hex(strings: Any, bits: int | None = None) -> Partitions:
    """`nearwise.from_hex`, of a Dask array, series or bag."""
    given = partitions(strings)
    return Partitions(given._rows._each(_hex, nw.from_hex([], bits).bits), given._lengths)


def is_partitioned(given: Any) -> bool:
    is_listed = isinstance(given, list) and bool(given) and isinstance(given[0], Delayed)
    return is_listed or isinstance(given, Partitions) or is_dask_collection(given)


def partitions(given: Any) -> Partitions:
    if isinstance(given, Partitions):
        return given
    if not is_partitioned(given) or isinstance(given, Delayed | Lazy | dask.bag.Item):
        raise TypeError(f"expected a Dask array, series, data frame or bag, not {type(given).__name__}")
    graph = Graph()
    if not isinstance(given, dask.array.Array):
        blocks = graph.take(given if isinstance(given, list) else given.to_delayed())
        return Partitions(graph.lazy([graph.task(read, block) for block in blocks]))
    if not given.ndim:
        raise ValueError("expected an array with a row for each item, not one of shape ()")
    given = given.rechunk(dict.fromkeys(range(2, given.ndim), -1))  # type: ignore[no-untyped-call]
    grid = given.to_delayed().reshape(given.numblocks[0], -1)
    return Partitions(graph.lazy([graph.task(read, *graph.take(list(row))) for row in grid]), given.chunks[0])


def read(*side_by_side: Any) -> Rows:
    """A partition in a form that can be cut, and without the labels that an index would keep as ids."""
    given, pandas = side_by_side[0], sys.modules.get("pandas")
    if len(side_by_side) > 1:
        return Rows((np.ma if np.ma.isMaskedArray(given) else np).concatenate(side_by_side, axis=1))
    if isinstance(given, nw.Fragments):
        raise TypeError("an index on Dask takes no nearwise.fragments; give the peptides as strings")
    if pandas and isinstance(given, pandas.DataFrame):
        return Rows(given.reset_index(drop=True))
    if pandas and isinstance(given, pandas.Series | pandas.Index):
        # With a null, a column of integers would become one of floats, which cannot hold every code.
        if given.dtype.kind in "iu" and given.hasnans:
            return Rows(np.ma.array(given.to_numpy(given.dtype.numpy_dtype, na_value=0), mask=np.asarray(given.isna())))
        is_numeric = given.dtype.kind in "biuf" and (isinstance(given.dtype, np.dtype) or not given.hasnans)
        return Rows(np.asarray(given) if is_numeric else given.to_numpy(object, na_value=None).tolist())
    if hasattr(given, "tocsr"):
        return Rows(given.tocsr())
    return Rows(given if hasattr(given, "__array__") or isinstance(given, nw.Places | nw.Hex) else list(given))


def aligned(graph: Graph, values: Any, bounds: list[int], mismatch: Callable[[int], str]) -> list[Any]:
    """A column, in memory or on Dask, as an argument for each range of rows. A single value serves them all."""
    if not is_partitioned(values):
        if np.ndim(values) == 0:
            return [values] * (len(bounds) - 1)
        if len(column := np.asanyarray(values)) != bounds[-1]:
            raise ValueError(mismatch(len(column)))
        return [graph.value(column[start:end]) for start, end in pairwise(bounds)]
    given = partitions(values)
    if (own := given._bounds())[-1] != bounds[-1]:
        raise ValueError(mismatch(own[-1]))
    parts = graph.take(given._rows)

    def between(start: int, end: int) -> TaskRef:
        first = bisect_right(own, start) - 1
        return graph.task(_stretch, slice(start - own[first], end - own[first]), *parts[first : bisect_left(own, end)])

    return [between(start, end) for start, end in pairwise(bounds)]


def _stretch(span: slice, *parts: Rows) -> Any:
    return np.concatenate([part.items for part in parts if len(part)] or [[]])[span]


def _places(lat: Rows, lon: Rows) -> Rows:
    return Rows(nw.places(lat=lat.items, lon=lon.items))


def _hex(strings: Rows, bits: int | None) -> Rows:
    return Rows(nw.from_hex(strings.items, bits))
