"""The index."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

import nearwise as nw

from .._requests import choice, flag, refuse, whole
from . import _files
from ._answers import Hits, Neighbors, Pairs
from ._joins import Join
from ._partitions import partitions
from ._search import Ask, Search
from ._shards import Shard, build


class Index:
    """A `nearwise.Index` for each partition, kept on the workers. Together they give the answers of a single one.

    Positions count through all partitions. Queries in memory get their answer at once, as from `nearwise.Index`.
    Queries in a Dask collection, and calls without queries, get a lazy answer in partitions.

    Args:
        data: A Dask array, series, data frame or bag, `nearwise.dask.places` or `from_hex` of such, or a list with a
            delayed object for each partition. It is computed now, by the scheduler in force.
        metric: As for `nearwise.Index`.
        threads: For each task. By default one, as Dask runs a task on each of its threads.
        **options: Those of `nearwise.Index`, but for `ids`, `block` and `progress`.
    """

    def __init__(
        self,
        data: Any,
        metric: str | nw.Matrix | os.PathLike[str] | Callable[..., Any],
        *,
        threads: int | None = 1,
        **options: Any,
    ) -> None:
        refuse("an index on Dask", **{name: options.pop(name, None) for name in ("ids", "block", "progress")})
        metric = nw.matrix(metric) if isinstance(metric, os.PathLike) else metric
        self._layout = build(partitions(data), metric, options | {"threads": threads})

    def knn(
        self,
        queries: Any = None,
        k: int = 1,
        *,
        where: Any = None,
        include_self: bool = False,
        prune: bool | None = None,
    ) -> nw.Neighbors | Neighbors:
        """The k nearest items to each query, in min(k, eligible items) columns.

        Args:
            where: A boolean mask over all positions, in memory or on Dask; only those items can be found.
            include_self: Without queries, lets an item find itself.
            prune: Whether some shards are asked first, and the others only for what is nearer. By default, where the
                batch is large or the metric a function. It changes no answer.
        """
        ask = Ask(None, whole("k", k), include_self=include_self, is_table=True)
        found: nw.Neighbors | Neighbors = Search(self._layout, queries, ask, None, where).hits(_optional_flag(prune))
        return found

    def within(
        self,
        queries: Any = None,
        radius: Any = None,
        *,
        min_similarity: Any = None,
        min_score: Any = None,
        limit: int | None = None,
        strict: bool = False,
        where: Any = None,
        include_self: bool = False,
        prune: bool | None = None,
    ) -> nw.Hits | nw.Neighbors | Hits:
        """The items at or within a radius.

        Args:
            radius, min_similarity, min_score: One of them. A number, or one for each query, in memory or on Dask.
            limit: Keeps only the nearest so many. With a limit, the radius may be left out.
            strict: Leaves out the items exactly on the threshold.
            where, include_self, prune: As for `knn`. Only a limit without a radius prunes.
        """
        measure, threshold = _threshold(radius=radius, min_similarity=min_similarity, min_score=min_score)
        search = Search(self._layout, queries, Ask(measure, limit, strict, include_self), threshold, where)
        found: nw.Hits | nw.Neighbors | Hits = search.hits(_optional_flag(prune))
        return found

    def count(
        self,
        queries: Any = None,
        radius: Any = None,
        *,
        min_similarity: Any = None,
        min_score: Any = None,
        strict: bool = False,
        where: Any = None,
        include_self: bool = False,
    ) -> Any:
        """How many items `within` would find for each query. A lazy answer is a Dask array."""
        measure, threshold = _threshold(radius=radius, min_similarity=min_similarity, min_score=min_score)
        return Search(self._layout, queries, Ask(measure, None, strict, include_self), threshold, where).count()

    def pairs(
        self,
        radius: float | str | None = None,
        *,
        min_similarity: float | None = None,
        strict: bool = False,
        where: Any = None,
        symmetric: Literal["max", "sum"] | None = None,
    ) -> Pairs:
        """Every pair of items at or within a radius of each other, lazily. The options are `nearwise.Index`'s."""
        terms = {"radius": radius, "min_similarity": min_similarity, "strict": strict, "symmetric": symmetric}
        return Join(self._layout, terms, where).pairs()

    def groups(
        self,
        radius: float | str | None = None,
        *,
        min_similarity: float | None = None,
        rule: Literal["leader", "connected"] = "leader",
        strict: bool = False,
        where: Any = None,
        symmetric: Literal["max", "sum"] | None = None,
    ) -> Any:
        """A Dask array with the representative of each position. The options are `nearwise.Index`'s.

        Under "leader" a shard must wait for all earlier ones, so "connected" makes better use of many workers.
        """
        terms = {"radius": radius, "min_similarity": min_similarity, "strict": strict, "symmetric": symmetric}
        join = Join(self._layout, terms, where)
        return join.leader() if choice("rule", rule, "leader", "connected") == "leader" else join.connected()

    def prepare(self, radius: float | str | None = None, *, min_similarity: float | None = None) -> None:
        """Builds now what queries at this threshold, or without one k-NN queries, would build on demand."""
        self._layout.shards._each(_prepare, radius, min_similarity).compute()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Saves the shards for `nearwise.dask.load`, to a new folder that the client and all workers can reach.

        The folder appears whole or not at all.
        """
        _files.save(self._layout, _files.folder_at(path))

    @property
    def metric(self) -> str:
        """The metric's name."""
        return self._layout.sample.metric

    @property
    def bounds(self) -> list[int]:
        """The first position of each shard, and then the number of all. An empty partition has no shard."""
        return self._layout.bounds

    @property
    def skipped(self) -> list[int]:
        """The positions that `invalid="skip"` left out."""
        positions: list[int] = np.concatenate(self._layout.shards._each(_skipped).compute()).tolist()
        return positions

    def __len__(self) -> int:
        return sum(self._layout.counts)

    def __repr__(self) -> str:
        return f"<nearwise.dask.Index of {len(self):,} items in {len(self._layout.lengths):,} shards, {self.metric}>"


def load(
    path: str | os.PathLike[str],
    metric: str | Callable[..., Any] | None = None,
    *,
    split: Callable[..., Any] | None = None,
    threads: int | None = 1,
) -> Index:
    """Has the workers map a saved index. Its folder must stay in place. The options are `nearwise.load`'s."""
    index = Index.__new__(Index)
    index._layout = _files.load(_files.folder_at(path), metric, {"split": split, "threads": threads})
    return index


def _threshold(**thresholds: Any) -> tuple[str | None, Any]:
    given = [(name, value) for name, value in thresholds.items() if value is not None]
    if len(given) > 1:
        raise ValueError(f"give {given[0][0]} or {given[1][0]}, not both")
    return given[0] if given else (None, None)


def _optional_flag(prune: Any) -> bool | None:
    return None if prune is None else flag("prune", prune)


def _prepare(shard: Shard, radius: float | str | None, min_similarity: float | None) -> None:
    shard.index.prepare(radius, min_similarity=min_similarity)


def _skipped(shard: Shard) -> Any:
    return np.array(shard.index.skipped, np.int64) + shard.first
