"""Answers in partitions on the workers, and as those of a single index on the client."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import nearwise as nw

from ._graph import Lazy

Array: TypeAlias = NDArray[Any]


@dataclass(eq=False)
class Found:
    """The hits of a batch, one query after another, at global positions."""

    counts: Array
    distances: Array
    indices: Array
    cost: dict[str, Array]
    skipped: list[int]
    top_scores: Array | None
    queries: Array = field(default_factory=lambda: np.zeros(0, np.int64))

    @classmethod
    def of(cls, answer: nw.Hits | nw.Neighbors, first: int = 0) -> Found:
        cost = {name: np.atleast_1d(column) for name, column in vars(answer.cost).items()}
        counts, tops = np.diff(answer.indptr), answer._source.top_scores
        return cls(counts, answer.distances, answer.indices + first, cost, answer.skipped, tops)

    def all_skipped(self, queries: int) -> Found:
        """An answer of the same types, for a batch with no sound query."""
        cost = {name: np.full(queries, name == "exact", column.dtype) for name, column in self.cost.items()}
        counts, distances, indices = np.zeros(queries, np.int64), self.distances[:0], self.indices[:0]
        return Found(counts, distances, indices, cost, list(range(queries)), None)

    def __sizeof__(self) -> int:
        return 16 * len(self.indices) + 8 * (2 + len(self.cost)) * len(self.counts)

    def table(self, columns: int) -> Found:
        if len(odd := np.flatnonzero(self.counts != columns)):
            found = f"query {self.queries[odd[0]]} has {self.counts[odd[0]]} neighbours and not {columns}"
            raise ValueError(f"{found}, which makes no table; use within(limit=k)")
        shape = len(self.counts), columns
        return replace(self, distances=self.distances.reshape(shape), indices=self.indices.reshape(shape))


def joined(arrays: Sequence[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


@dataclass(frozen=True)
class Form:
    """What answers must know of their index, taken from one that its sample gave."""

    source: Any
    dtype: Any

    @classmethod
    def of(cls, answer: nw.Hits | nw.Neighbors | nw.Pairs, positions: int) -> Form:
        return cls(replace(answer._source, positions=positions, ids=None), answer.distances.dtype)

    def answer(self, has_queries: bool, is_lone: bool, parts: Sequence[Found]) -> nw.Hits | nw.Neighbors:
        names = "counts", "distances", "indices", "queries"
        counts, distances, indices, queries = (joined([getattr(part, name) for part in parts]) for name in names)
        costs: dict[str, Any] = {name: joined([part.cost[name] for part in parts]) for name in parts[0].cost}
        cost = nw.Cost(**{name: column[0] if is_lone else column for name, column in costs.items()})
        tops = [part.top_scores for part in parts if part.top_scores is not None]
        skipped = tuple(query for part in parts for query in part.queries[part.skipped].tolist())
        source = replace(self.source, skipped_queries=skipped, top_scores=joined(tops) if tops else None)
        asked = None if has_queries else queries
        if is_lone or indices.ndim == 2:
            return nw.Neighbors(distances, indices, asked, cost, source)
        return nw.Hits(np.append(0, counts.cumsum()), distances, indices, asked, cost, source)

    def pairs(self, parts: Sequence[Sequence[Array]]) -> nw.Pairs:
        i, j, distances = map(joined, zip(*parts, strict=True))
        return nw.Pairs(i, j, distances, self.source)


class _Answer(Lazy):
    def __init__(self, parts: Lazy, form: Form, shapes: Sequence[tuple[float, ...]], finish: Any) -> None:
        super().__init__(parts._graph, parts._layer, parts._keys, finish)
        self._form, self._shapes = form, shapes

    def __repr__(self) -> str:
        return f"<nearwise.dask.{type(self).__name__} in {len(self._keys):,} partitions>"

    def _column(self, name: str | int, dtype: Any = np.int64) -> Any:
        return self._each(_pick, name)._array(self._shapes, dtype)

    def _frame(self, names: tuple[str, str]) -> Any:
        import dask.dataframe

        columns = dict.fromkeys(names, np.int64) | {"distance": self._form.dtype}
        return dask.dataframe.from_delayed(self._each(_to_pandas, list(columns))._delayed(), meta=columns)


def _pick(part: Any, name: str | int) -> Any:
    return getattr(part, name) if isinstance(name, str) else part[name]


def _to_pandas(part: Found | Sequence[Array], names: list[str]) -> Any:
    import pandas

    if isinstance(part, Found):
        part = np.repeat(part.queries, part.counts), part.indices.ravel(), part.distances.ravel()
    return pandas.DataFrame(dict(zip(names, part, strict=True)))


class _Searched(_Answer):
    def __init__(self, parts: Lazy, form: Form, lengths: list[int], columns: int | None, has_queries: bool) -> None:
        shapes = [(np.nan,) if columns is None else (length, columns) for length in lengths]
        super().__init__(parts, form, shapes, partial(form.answer, has_queries, False))
        self._batches = [(length,) for length in lengths]

    @property
    def distances(self) -> Any:
        """A Dask array."""
        return self._column("distances", self._form.dtype)

    @property
    def indices(self) -> Any:
        """A Dask array with the global position of each hit."""
        return self._column("indices")

    @property
    def queries(self) -> Any:
        """A Dask array with the number of each query, or for a call without queries its position."""
        return self._each(_pick, "queries")._array(self._batches, np.int64)

    def to_dataframe(self) -> Any:
        """A Dask data frame with a row for each hit: `query`, `position` and `distance`."""
        return self._frame(("query", "position"))


class Neighbors(_Searched):
    """A lazy table with a row of k for each query. It unpacks as `distances, indices`.

    `compute()` gives the `nearwise.Neighbors`, and `persist()` keeps the partitions on the workers.
    """

    def __iter__(self) -> Iterator[Any]:
        return iter((self.distances, self.indices))


class Hits(_Searched):
    """The lazy hits of a batch, one query after another.

    `compute()` gives the `nearwise.Hits`, and `persist()` keeps the partitions on the workers.
    """

    @property
    def counts(self) -> Any:
        """A Dask array with the number of hits of each query."""
        return self._each(_pick, "counts")._array(self._batches, np.int64)


class Pairs(_Answer):
    """Lazy pairs, ordered by `i` and then by `j`, with `i < j`. It unpacks as `i, j, distances`.

    `compute()` gives the `nearwise.Pairs`, and `persist()` keeps the partitions on the workers.
    """

    def __init__(self, parts: Lazy, form: Form) -> None:
        super().__init__(parts, form, [(np.nan,)] * len(parts._keys), form.pairs)

    @property
    def i(self) -> Any:
        """A Dask array with the earlier position of each pair."""
        return self._column(0)

    @property
    def j(self) -> Any:
        """A Dask array with the later position of each pair."""
        return self._column(1)

    @property
    def distances(self) -> Any:
        """A Dask array."""
        return self._column(2, self._form.dtype)

    def to_dataframe(self) -> Any:
        """A Dask data frame with a row for each pair: `i`, `j` and `distance`."""
        return self._frame(("i", "j"))

    def __iter__(self) -> Iterator[Any]:
        return iter((self.i, self.j, self.distances))
