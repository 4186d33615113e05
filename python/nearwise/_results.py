"""Answers, and their conversions."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from ._native import METRICS, Costs, Metric

if TYPE_CHECKING:
    import pandas
    import scipy.sparse

Integers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Cost:
    """The work of each query: arrays for a batch, and numbers for a lone query."""

    evaluations: Integers
    """Distances computed, including those abandoned once they were too great."""
    nodes: Integers
    """Inner nodes expanded."""
    bins: Integers
    """Leaves, table bins and blocks of rows opened."""
    exact: NDArray[np.bool_]
    """Whether the query's answer is proved."""


@dataclass(frozen=True, eq=False)
class Source:
    """What an answer must know of its index. It holds no items, so keeping an answer keeps no index alive."""

    positions: int
    ids: NDArray[Any] | None
    metric: str


class _Answer:
    __slots__ = ("_cost", "_source", "distances", "indices", "queries")

    distances: NDArray[Any]
    """Integers under an integer metric, and otherwise float64."""
    indices: Integers
    """The position of each hit: its row in the data."""
    queries: Integers | None
    """For a call without queries, the position behind each row of the answer."""

    def __init__(
        self, distances: NDArray[Any], indices: Integers, queries: Integers | None, cost: Costs | Cost, source: Source
    ) -> None:
        self.distances = distances
        self.indices = indices
        self.queries = queries
        self._cost = cost
        self._source = source

    @property
    def indptr(self) -> Integers:
        """Where each query's hits begin in the flattened arrays, and one more."""
        rows = len(self.indices) if self.indices.ndim == 2 else 1
        return np.arange(rows + 1, dtype=np.int64) * int(self.indices.shape[-1])

    @property
    def cost(self) -> Cost:
        """The work of each query."""
        if not isinstance(self._cost, Cost):
            lone = isinstance(self, Neighbors) and self.indices.ndim == 1
            columns: list[Any] = [*self._cost.arrays(), self._cost.exact()]
            self._cost = Cost(*(column[0] if lone else column for column in columns))
        return self._cost

    @property
    def exact(self) -> bool:
        """Whether the answer is proved to be a linear scan's, as it is without `eps` or a spent `budget`."""
        return bool(np.all(self.cost.exact))

    @property
    def similarities(self) -> NDArray[np.float64]:
        """The similarity of each hit, under a metric that has one."""
        distances, metric = np.ravel(self.distances).astype(np.float64), self._source.metric
        found = Metric(metric).similarities(distances) if metric in METRICS else None
        if found is None:
            raise AttributeError(f"{self._source.metric} has no similarities")
        return found.reshape(self.distances.shape)

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each hit: `query`, `position`, `distance`, and `id` if the index has ids."""
        import pandas

        counts, positions = np.diff(self.indptr), self.indices.ravel()
        queries = np.arange(len(counts)) if self.queries is None else self.queries
        columns = {"query": np.repeat(queries, counts), "position": positions, "distance": self.distances.ravel()}
        if self._source.ids is not None:
            columns["id"] = self._source.ids[positions]
        return pandas.DataFrame(columns).infer_objects()

    def to_scipy(self) -> scipy.sparse.csr_array:
        """Distances by query and position. A distance of zero is stored.

        Without queries the array is square, and the rows of skipped items are empty.
        """
        from scipy.sparse import csr_array

        indptr, columns = self.indptr, self._source.positions
        if self.queries is not None:
            counts = np.zeros(columns + 1, np.int64)
            counts[self.queries + 1] = np.diff(indptr)
            indptr = counts.cumsum()
        parts = self.distances.ravel(), self.indices.ravel(), indptr
        return csr_array(parts, shape=(len(indptr) - 1, columns), copy=True)


class Neighbors(_Answer):
    """The hits of one query, or a table with a row of k for each query. It unpacks as `distances, indices`."""

    __slots__ = ()

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter((self.distances, self.indices))

    def __getitem__(self, part: int) -> NDArray[Any]:
        return (self.distances, self.indices)[part]

    def __reduce__(self) -> tuple[Any, ...]:
        return Neighbors, (self.distances, self.indices, self.queries, self.cost, self._source)

    def __repr__(self) -> str:
        return f"Neighbors(distances={self.distances!r}, indices={self.indices!r})"


class Hits(_Answer):
    """The hits of a batch, one query after another. `hits[i]` gives those of query i."""

    __slots__ = ("_indptr",)

    def __init__(
        self,
        indptr: Integers,
        distances: NDArray[Any],
        indices: Integers,
        queries: Integers | None,
        cost: Costs | Cost,
        source: Source,
    ) -> None:
        super().__init__(distances, indices, queries, cost, source)
        self._indptr = indptr

    @property
    def indptr(self) -> Integers:
        """Where each query's hits begin, and one more."""
        return self._indptr

    def __len__(self) -> int:
        return len(self._indptr) - 1

    def __getitem__(self, query: SupportsIndex) -> Neighbors:
        at = range(len(self))[operator.index(query)]
        span, cost = slice(self._indptr[at], self._indptr[at + 1]), self.cost
        own = Cost(cost.evaluations[at], cost.nodes[at], cost.bins[at], cost.exact[at])
        queries = None if self.queries is None else self.queries[at : at + 1]
        return Neighbors(self.distances[span], self.indices[span], queries, own, self._source)

    def __iter__(self) -> Iterator[Neighbors]:
        return map(self.__getitem__, range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Hits, (self._indptr, self.distances, self.indices, self.queries, self.cost, self._source)

    def __repr__(self) -> str:
        return f"Hits(indptr={self._indptr!r}, distances={self.distances!r}, indices={self.indices!r})"
