"""The index."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import starmap
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._blocks import MISSING, Blocks
from ._changes import Changing, Recipe
from ._items import READERS, Fragments, Matrix, matrix, read_ids
from ._items.functions import ObjectReader, Split, read_function, read_split
from ._items.peptides import Locations
from ._progress import with_bar
from ._requests import (
    Approximation,
    MethodOptions,
    Request,
    approximation,
    choice,
    flag,
    mask,
    method_options,
    optional_number,
    optional_whole,
    positions,
    read_metric,
    refuse,
    threshold,
    whole,
)
from ._results import Hits, Neighbors, Pairs, Source


@dataclass(frozen=True)
class Plan:
    """The method that an index uses, and why."""

    method: str
    reason: str
    measurements: dict[str, float]

    def __str__(self) -> str:
        return f"{self.method}: {self.reason}"


class Index(Changing):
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
        self._updating = threading.Lock()
        native_metric: Any
        if callable(metric):
            refuse("a function", fold=fold or None, p=p, period=period)
            tolerance = optional_number("tolerance", tolerance)
            native_metric, self._reader = read_function(metric, data, method, assume, tolerance, split)
            metric = f"function {getattr(metric, '__name__', type(metric).__name__)}"
        else:
            if isinstance(metric, Matrix | os.PathLike):
                refuse("a matrix", fold=fold or None, p=p, period=period)
                native_metric = (metric if isinstance(metric, Matrix) else matrix(metric))._metric
            else:
                native_metric = read_metric(metric, fold, p, period)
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

    def knn(
        self,
        queries: Any = None,
        k: int = 1,
        *,
        where: ArrayLike | None = None,
        query_block: Any = None,
        include_self: bool = False,
        eps: float | None = None,
        delta: float | None = None,
        budget: int | None = None,
        max_result_bytes: int | None = None,
        progress: bool = False,
    ) -> Neighbors:
        """The k nearest items to each query, in min(k, eligible items) columns.

        Args:
            where: A boolean mask over all positions; only those items can be found.
            query_block: On an index with `block=`, the key of each query.
            include_self: Without queries, lets an item find itself.
            eps: Lets each distance be up to 1 + eps times the true one of its rank, for less work.
            delta: Stops once the k-th is probably that near; wrong for about this share of queries at most.
            budget: Stops a query after so many evaluations, once it holds k hits. For scan and the classic methods.
        """
        request: Request | int = k  # one query can take less time than checking all options
        is_plain = where is eps is delta is budget is query_block is max_result_bytes is self._max_result_bytes is None
        if not (is_plain and include_self is False and type(k) is int and 0 < k < 2**29):
            allowed, loosely = self._allowed(max_result_bytes), approximation(eps, delta, budget)
            request = Request(whole("k", k), mask(where), flag("include_self", include_self), allowed, loosely)
        try:
            batch, lone = (None, False) if queries is None else self._reader.queries(queries)
            if query_block is not None and isinstance(request, Request):
                request = self._in_blocks(request, query_block, lone)
            if progress:
                found = with_bar(partial(self._engine.search, batch, request, not lone), True, "queries")
            else:
                found = self._engine.search(batch, request, not lone, None)
        except (TypeError, ValueError) as error:
            if type(queries) is int and k == 1:
                error.args = (f"{error}; the first argument is the queries, so for each item's write knn(k={queries})",)
            raise
        distances, indices, _, costs, asked, notes = found
        if not lone and not len(indices):
            shape = 0, min(k, self._eligible(where))
            distances, indices = distances.reshape(shape), indices.reshape(shape)
        source = self._source.noting(*notes) if notes else self._source
        return _native.untracked(Neighbors(distances, indices, asked, costs, source))

    def within(
        self,
        queries: Any = None,
        radius: ArrayLike | None = None,
        *,
        min_similarity: ArrayLike | None = None,
        min_score: ArrayLike | None = None,
        limit: int | None = None,
        strict: bool = False,
        where: ArrayLike | None = None,
        query_block: Any = None,
        include_self: bool = False,
        eps: float | None = None,
        delta: float | None = None,
        budget: int | None = None,
        max_result_bytes: int | None = None,
        progress: bool = False,
    ) -> Hits | Neighbors:
        """The items at or within a radius: `Hits` for a batch, and `Neighbors` for a lone query.

        Args:
            radius: A number, or one for each query. For places, kilometres or a length such as "500m".
            min_similarity: In place of the radius, under a metric that has a similarity.
            min_score: In place of the radius, under a substitution matrix.
            limit: Keeps only the nearest so many. With a limit, the radius may be left out.
            strict: Leaves out the items exactly on the threshold.
            eps: Finds all within radius / (1 + eps), and nothing beyond the radius, for less work.
            where, query_block, include_self, budget: As for `knn`. So is `delta`, which needs a limit.
        """
        loosely = approximation(eps, delta, budget)
        request = self._range(
            (radius, min_similarity, min_score), limit, strict, where, include_self, max_result_bytes, loosely
        )
        batch, lone = (None, False) if queries is None else self._reader.queries(queries)
        search = partial(self._engine.search, batch, self._in_blocks(request, query_block, lone), False)
        distances, indices, indptr, costs, asked, notes = with_bar(search, progress, "queries")
        source = self._source.noting(*notes) if notes else self._source
        if lone or indptr is None:
            return Neighbors(distances, indices, asked, costs, source)
        return Hits(indptr, distances, indices, asked, costs, source)

    def count(
        self,
        queries: Any = None,
        radius: ArrayLike | None = None,
        *,
        min_similarity: ArrayLike | None = None,
        min_score: ArrayLike | None = None,
        strict: bool = False,
        where: ArrayLike | None = None,
        query_block: Any = None,
        include_self: bool = False,
        progress: bool = False,
    ) -> NDArray[np.int64] | int:
        """How many items `within` would find for each query, in memory that does not grow with them."""
        request = self._range((radius, min_similarity, min_score), None, strict, where, include_self, None)
        batch, lone = (None, False) if queries is None else self._reader.queries(queries)
        count = partial(self._engine.count, batch, self._in_blocks(request, query_block, lone))
        counts = with_bar(count, progress, "queries")
        return int(counts[0]) if lone else counts

    def nearest(
        self, query: Any, *, where: ArrayLike | None = None, query_block: Any = None
    ) -> Iterator[tuple[float, int]]:
        """Every item as (distance, position), nearest first, found as the iterator advances."""
        entries, keys = mask(where), self._in_blocks(Request(), query_block, True).query_blocks
        engine = self._engine
        if self._blocks is not None:
            if keys is None or len(keys) != 1:
                raise ValueError("the items have blocks, so the query needs its key: give query_block")
            if entries is None or len(entries) == engine.issued:
                own = (self._blocks.items[: engine.issued] == keys[0]) & (keys[0] != MISSING)
                entries = mask(own if entries is None else own & (entries != 0))
        return engine.nearest(self._reader.query(query), entries)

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

    def stats(self) -> dict[str, Any]:
        """Sizes and costs: `bytes`, the `structures` built so far, `build_seconds`, a tree's `height` and `fill`."""
        return self._engine.stats()

    @property
    def metric(self) -> str:
        """The metric's name."""
        return self._source.metric

    @property
    def method(self) -> str:
        """The method in use, never "auto"."""
        return self.plan.method

    @property
    def plan(self) -> Plan:
        """The method in use, the reason for it, and the measurements behind that."""
        method, reason, measurements = self._engine.plan()
        return Plan(method, reason, dict(measurements))

    @property
    def ids(self) -> NDArray[Any] | None:
        """The label of each position."""
        return self._source.ids

    @property
    def skipped(self) -> list[int]:
        """The positions that `invalid="skip"` left out."""
        return self._engine.skipped()

    def __len__(self) -> int:
        return len(self._engine)

    def __repr__(self) -> str:
        return f"<nearwise.Index of {len(self):,} items, {self.metric}, {self.method}>"

    def _allowed(self, max_result_bytes: int | None) -> int | None:
        return self._max_result_bytes if max_result_bytes is None else whole("max_result_bytes", max_result_bytes, 0)

    def _eligible(self, where: ArrayLike | None) -> int:
        return len(self) if where is None else int(np.count_nonzero(np.compress(self.live, where)))

    def _range(
        self,
        thresholds: tuple[Any, Any, Any],
        limit: int | None,
        strict: bool,
        where: ArrayLike | None,
        include_self: bool,
        max_result_bytes: int | None,
        loosely: Approximation = None,
    ) -> Request:
        given, measure = threshold(self._reader.radius(thresholds[0]), *thresholds[1:])
        if given is None and limit is None:
            raise TypeError("give a radius or min_similarity, by name if there are no queries")
        limit, allowed = optional_whole("limit", limit), self._allowed(max_result_bytes)
        include_self, strict = flag("include_self", include_self), flag("strict", strict)
        return Request(limit, mask(where), include_self, allowed, loosely, given, measure, strict)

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

    def _in_blocks(self, request: Request, query_block: Any, lone: bool) -> Request:
        if query_block is None:
            return request
        if self._blocks is None:
            raise ValueError("query_block applies only to an index that was built with block=")
        return request._replace(query_blocks=self._blocks.of_queries(query_block, lone))
