"""The questions that an index answers, in memory or on disk."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._blocks import MISSING, Blocks
from ._items import Matrix, matrix
from ._items.reader import Reader
from ._labels import Labelled
from ._progress import with_bar
from ._requests import (
    Approximation,
    Request,
    approximation,
    flag,
    mask,
    optional_whole,
    read_metric,
    refuse,
    threshold,
    whole,
)
from ._results import Hits, Neighbors, Source


@dataclass(frozen=True)
class Plan:
    """The method that an index uses, and why."""

    method: str
    reason: str
    measurements: dict[str, float]

    def __str__(self) -> str:
        return f"{self.method}: {self.reason}"


class Querying:
    """A lone query gets an answer with no batch axis. Without queries, each item is one, and leaves itself out."""

    _blocks: Blocks | None
    _max_result_bytes: int | None

    if TYPE_CHECKING:

        @property
        def _engine(self) -> _native.Engine | Labelled: ...
        @property
        def _reader(self) -> Reader: ...
        @property
        def _source(self) -> Source: ...
        @property
        def live(self) -> NDArray[np.bool_]: ...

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
    def skipped(self) -> list[int]:
        """The positions that `invalid="skip"` left out."""
        return self._engine.skipped()

    def __len__(self) -> int:
        return len(self._engine)

    def __repr__(self) -> str:
        return f"<nearwise.{type(self).__name__} of {len(self):,} items, {self.metric}, {self.method}>"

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

    def _in_blocks(self, request: Request, query_block: Any, lone: bool) -> Request:
        if query_block is None:
            return request
        if self._blocks is None:
            raise ValueError("query_block applies only to an index that was built with block=")
        return request._replace(query_blocks=self._blocks.of_queries(query_block, lone))


def built_in(metric: Any, fold: Any, p: Any, period: ArrayLike | None) -> _native.Metric:
    """From a name and its options, or a substitution matrix."""
    if not isinstance(metric, Matrix | os.PathLike):
        return read_metric(metric, fold, p, period)
    refuse("a matrix", fold=fold or None, p=p, period=period)
    return (metric if isinstance(metric, Matrix) else matrix(metric))._metric
