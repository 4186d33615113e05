"""The index."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import starmap
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._blocks import Blocks
from ._changes import Changing, Recipe, Turns
from ._items import READERS, Fragments, Matrix, read_ids
from ._items.functions import ObjectReader, Split, read_function, read_split
from ._items.peptides import Locations
from ._progress import with_bar
from ._querying import Querying, built_in
from ._requests import (
    MethodOptions,
    Request,
    choice,
    method_options,
    optional_number,
    optional_whole,
    positions,
    refuse,
    threshold,
    whole,
)
from ._results import Pairs, Source


class Index(Changing, Querying):
    """Items, and a structure that finds the near ones.

    Every answer is that of a linear scan, ordered by distance and then by position: the item's row in `data`.
    A lone query gets an answer with no batch axis. Without queries, each item is one, and leaves itself out.

    Args:
        data: A list, a NumPy array, or a pandas, Polars or Arrow column. It is copied.
        metric: One of `nearwise.METRICS`, a `nearwise.matrix`, a function `f(query, item)`, or one compiled by Numba
            or loaded by ctypes.
        method: One of `nearwise.METHODS`. No choice changes an answer.
        threads: For the build and for batches. By default one for each core, and one for a Python function.
        seed: For the random choices of the build.
        ids: A label for each row, shown by `to_pandas`. By default, a pandas object's own index.
        block: A key for each row, or a table of them. Only equal keys match, and a missing key matches nothing.
        invalid: "skip" leaves out bad rows, keeps all positions and lists them in `skipped`. A bad query then finds
            nothing, and is listed in its answer's `skipped`; but a table of `knn` refuses it.
        fold: For text, what to ignore: any of "case", "accents" and "space".
        p: For "minkowski", the exponent: at least 1, and by default 2.
        period: For vectors in a box that wraps round: its length, or one for each column, infinite where it does not.
        expected_queries: About how many will come, so that "auto" builds nothing that they would not repay.
        max_result_bytes: A larger answer raises MemoryError. By default, half the memory.
        progress: Shows a bar during the build.
        assume: For a function: "metric", or "quasimetric" if it is not symmetric. Without this, it is called on
            every item. The build tests the claim, and may raise `NotAMetricError`.
        tolerance: For a function: its relative rounding error. By default 1e-6.
        split: For "decision-tree": takes a node's items, and returns a function of one item that
            changes no faster than the distance and is negative on about half of them; or one for each child.
        **options: The method's own: `arity`, `pivots`, `pivot_selection`, `inner_share`, `leaf_size`,
            `cluster_size`, `cluster_radius`, `cluster_diameter`, `tau` and `max_items`. See docs/methods.md.
    """

    def __init__(
        self,
        data: Any,
        metric: str | Matrix | os.PathLike[str] | Callable[..., Any],
        *,
        method: str = "auto",
        threads: int | None = None,
        seed: int = 0,
        ids: Any = None,
        block: Any = None,
        invalid: Literal["raise", "skip"] = "raise",
        fold: str | Iterable[str] = (),
        p: float | None = None,
        period: ArrayLike | None = None,
        expected_queries: int | None = None,
        max_result_bytes: int | None = None,
        progress: bool = False,
        assume: Literal["metric", "quasimetric"] | None = None,
        tolerance: float | None = None,
        split: Split | None = None,
        **options: Unpack[MethodOptions],
    ) -> None:
        if invalid not in ("raise", "skip"):
            raise ValueError(f'invalid must be "raise" or "skip", not {invalid!r}')
        self._recipe = Recipe(metric if callable(metric) else None, assume, split, threads, invalid == "skip")
        self._updating = Turns()
        native_metric: Any
        if callable(metric):
            refuse("a function", fold=fold or None, p=p, period=period)
            tolerance = optional_number("tolerance", tolerance)
            native_metric, self._reader = read_function(metric, data, method, assume, tolerance, split)
            metric = f"function {getattr(metric, '__name__', type(metric).__name__)}"
        else:
            native_metric = built_in(metric, fold, p, period)
            metric = native_metric.name
            refuse(metric, assume=assume, tolerance=tolerance)
            self._reader = READERS[native_metric.kind]()
        self._max_result_bytes = optional_whole("max_result_bytes", max_result_bytes, 0)
        ids, items = read_ids(ids, data), self._reader.data(data)
        self._blocks = None if block is None else Blocks(block)
        build = partial(
            _native.Engine,
            items,
            native_metric,
            method=method,
            threads=optional_whole("threads", threads),
            seed=whole("seed", seed, 0),
            skip_invalid=invalid == "skip",
            blocks=None if self._blocks is None else self._blocks.items,
            expected_queries=optional_whole("expected_queries", expected_queries, 0),
            options=method_options(options),
            split=read_split(split) if self._recipe.function is None else None,
        )
        try:
            self._engine = with_bar(lambda report: build(progress=report), progress, "rows")
        except _native.NotAMetricError as error:
            if isinstance(self._reader, ObjectReader):
                self._reader.explain(error, items)
            raise
        windows = data if isinstance(data, Fragments) else None
        self._source = Source(self._engine.issued, ids, str(metric), windows)
        if ids is not None and len(ids) != self._source.positions:
            raise ValueError(f"{len(ids)} ids were given for {self._source.positions} rows")
        if self._blocks is not None and len(self._blocks.items) != self._source.positions:
            raise ValueError(f"{len(self._blocks.items)} block keys were given for {self._source.positions} rows")

    def pairs(
        self,
        radius: float | str | None = None,
        *,
        min_similarity: float | None = None,
        strict: bool = False,
        where: ArrayLike | None = None,
        symmetric: Literal["max", "sum"] | None = None,
        max_result_bytes: int | None = None,
        progress: bool = False,
    ) -> Pairs:
        """Every pair of items at or within a radius of each other.

        Args:
            radius, min_similarity, strict: As for `within`, with one threshold for all.
            where: A boolean mask over all positions; only those items take part.
            symmetric: Under an asymmetric distance, whether a pair's is the longer way or the sum of both.
        """
        request = self._join(radius, min_similarity, strict, where, symmetric, max_result_bytes)
        return Pairs(*with_bar(partial(self._engine.pairs, request), progress, "items"), self._source)

    def iter_pairs(
        self,
        radius: float | str | None = None,
        *,
        min_similarity: float | None = None,
        strict: bool = False,
        where: ArrayLike | None = None,
        symmetric: Literal["max", "sum"] | None = None,
        chunk_size: int = 2**18,
    ) -> Iterator[Pairs]:
        """What `pairs` gives, in the same order, `chunk_size` at a time and in memory linear in the items."""
        request = self._join(radius, min_similarity, strict, where, symmetric, None)
        chunks = self._engine.iter_pairs(request, whole("chunk_size", chunk_size))
        return starmap(partial(Pairs, source=self._source), chunks)

    def groups(
        self,
        radius: float | str | None = None,
        *,
        min_similarity: float | None = None,
        rule: Literal["leader", "connected"] = "leader",
        order: ArrayLike | None = None,
        strict: bool = False,
        where: ArrayLike | None = None,
        symmetric: Literal["max", "sum"] | None = None,
        progress: bool = False,
    ) -> NDArray[np.int64]:
        """For each position, that of its group's representative, in memory linear in the items.

        Args:
            rule: Under "leader", each item not yet grouped takes, in its turn, all ungrouped items within the radius.
                "connected" joins whatever a chain of near pairs connects, under the first of them.
            order: Every position once, the best representative first, as `np.argsort` gives them.
            radius, min_similarity, strict, where, symmetric: As for `pairs`.
        """
        request = self._join(radius, min_similarity, strict, where, symmetric, None)
        turns = None if order is None else positions("order", order)
        group = partial(self._engine.groups, request, choice("rule", rule, "leader", "connected"), turns)
        return with_bar(group, progress, "items")

    def prepare(
        self, radius: float | str | None = None, *, min_similarity: float | None = None, progress: bool = False
    ) -> None:
        """Builds now what queries at this threshold, or without one k-NN queries, would build on demand."""
        given, measure = threshold(self._reader.radius(radius), min_similarity)
        request = Request(threshold=given, measure=measure)
        with_bar(partial(self._engine.prepare, request), progress, "rows")

    def locate(self, indices: ArrayLike) -> Locations:
        """The sequence and the offset of the `nearwise.fragments` at these positions."""
        if self._source.windows is None:
            raise ValueError("locate applies only to an index of nearwise.fragments")
        return self._source.windows.locate(indices)

    @property
    def ids(self) -> NDArray[Any] | None:
        """The label of each position."""
        return self._source.ids

    def _join(
        self,
        radius: float | str | None,
        min_similarity: float | None,
        strict: bool,
        where: ArrayLike | None,
        symmetric: str | None,
        max_result_bytes: int | None,
    ) -> Request:
        request = self._range((radius, min_similarity, None), None, strict, where, False, max_result_bytes)
        return request._replace(symmetric=None if symmetric is None else choice("symmetric", symmetric, "max", "sum"))
