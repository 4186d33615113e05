"""Answers, and their conversions."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from ._native import METRICS, Costs, Metric

if TYPE_CHECKING:
    import pandas
    import scipy.sparse

    from ._items import Fragments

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
    pages: Integers
    """Of a paged index, the different pages read, from its cache or from the disk."""
    exact: NDArray[np.bool_]
    """Whether the query's answer is proved."""


@dataclass(frozen=True, eq=False)
class Source:
    """What an answer must know of its index. Keeping an answer keeps no index alive."""

    positions: int
    ids: NDArray[Any] | None
    metric: str
    windows: Fragments | None = None
    skipped_queries: tuple[int, ...] = ()
    first_query: int = 0
    top_scores: Integers | None = None
    labels: tuple[Integers, dict[str, NDArray[Any]]] | None = None
    """From a paged index: the positions of the hits, ascending, and columns with a value for each."""

    def __getstate__(self) -> dict[str, Any]:
        """A pickled answer does not carry the proteins along."""
        return vars(self) | {"windows": None}

    def noting(self, skipped: list[int], top_scores: Integers | None, more: dict[str, Any] | None = None) -> Source:
        return replace(self, skipped_queries=tuple(skipped), top_scores=top_scores, **(more or {}))

    def similarities(self, distances: NDArray[Any]) -> NDArray[np.float64]:
        flat = np.ravel(distances).astype(np.float64)
        found = Metric(self.metric).similarities(flat) if self.metric in METRICS else None
        if found is None:
            raise AttributeError(f"{self.metric} has no similarities")
        return found.reshape(distances.shape)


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
        return self._source.similarities(self.distances)

    @property
    def scores(self) -> Integers:
        """The score of each hit, under a substitution matrix."""
        if self._source.top_scores is None:
            raise AttributeError(f"{self._source.metric} has no scores")
        counts = np.diff(self.indptr)
        tops = self._source.top_scores[self._source.first_query :][: len(counts)]
        scores: Integers = np.repeat(tops, counts).reshape(self.distances.shape) - self.distances
        return scores

    @property
    def skipped(self) -> list[int]:
        """The bad queries that `invalid="skip"` let pass. They have no hits."""
        return list(self._source.skipped_queries)

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each hit: `query`, `position`, `distance`, and `id` if the index has ids.

        A substitution matrix adds `score`, and fragments `sequence_id` and `offset`.
        """
        import pandas

        counts, positions = np.diff(self.indptr), self.indices.ravel()
        queries = np.arange(len(counts)) + self._source.first_query if self.queries is None else self.queries
        columns = {"query": np.repeat(queries, counts), "position": positions, "distance": self.distances.ravel()}
        if self._source.ids is not None:
            columns["id"] = self._source.ids[positions]
        if (windows := self._source.windows) is not None:
            sequences, offsets = windows.locate(positions)
            columns |= {"sequence_id": windows.sequence_ids[sequences], "offset": offsets}
        if self._source.labels is not None:
            hits, labels = self._source.labels
            columns |= {name: column[np.searchsorted(hits, positions)] for name, column in labels.items()}
        if self._source.top_scores is not None:
            columns["score"] = self.scores.ravel()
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
        if not hasattr(query, "__index__"):
            raise TypeError(f"hits[i] takes the number of one query, not {query!r}; slice list(hits), or the queries")
        at = range(len(self))[operator.index(query)]
        span, cost = slice(self._indptr[at], self._indptr[at + 1]), self.cost
        own = Cost(cost.evaluations[at], cost.nodes[at], cost.bins[at], cost.pages[at], cost.exact[at])
        queries = None if self.queries is None else self.queries[at : at + 1]
        source = replace(self._source, first_query=at)
        return Neighbors(self.distances[span], self.indices[span], queries, own, source)

    def __iter__(self) -> Iterator[Neighbors]:
        return map(self.__getitem__, range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Hits, (self._indptr, self.distances, self.indices, self.queries, self.cost, self._source)

    def __repr__(self) -> str:
        return f"Hits(indptr={self._indptr!r}, distances={self.distances!r}, indices={self.indices!r})"


class Pairs:
    """Pairs of items, ordered by `i` and then by `j`, with `i < j`. It unpacks as `i, j, distances`."""

    __slots__ = ("_source", "distances", "i", "j")

    def __init__(self, i: Integers, j: Integers, distances: NDArray[Any], source: Source) -> None:
        self.i, self.j, self.distances, self._source = i, j, distances, source

    @property
    def similarities(self) -> NDArray[np.float64]:
        """The similarity of each pair, under a metric that has one."""
        return self._source.similarities(self.distances)

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each pair: `i`, `j`, `distance`, and `id_i` and `id_j` if the index has ids."""
        import pandas

        columns = {"i": self.i, "j": self.j, "distance": self.distances}
        if (ids := self._source.ids) is not None:
            columns |= {"id_i": ids[self.i], "id_j": ids[self.j]}
        return pandas.DataFrame(columns).infer_objects()

    def to_scipy(self) -> scipy.sparse.csr_array:
        """A symmetric array of distances, with a row and a column for each position. A distance of zero is stored."""
        from scipy.sparse import csr_array

        places = np.concatenate([self.j, self.i]), np.concatenate([self.i, self.j])
        return csr_array((np.tile(self.distances, 2), places), shape=(self._source.positions,) * 2)

    def __len__(self) -> int:
        return len(self.distances)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter((self.i, self.j, self.distances))

    def __repr__(self) -> str:
        return f"Pairs(i={self.i!r}, j={self.j!r}, distances={self.distances!r})"
