"""Batches of queries against every shard."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from dask.task_spec import TaskRef

import nearwise as nw

from .._items.reader import is_missing
from ._answers import Array, Form, Found, Hits, Neighbors, joined
from ._graph import Graph, slots
from ._merging import kth_distances, merge, total_of
from ._partitions import Rows, aligned, is_partitioned, partitions, read
from ._shards import Items, Layout, Shard, numbered

# A batch of fewer queries takes less time in a shard than a round of tasks does.
LEAST_TO_PRUNE = 256
# Queries in memory are cut into batches of no fewer than this, to give every worker one.
LEAST_BATCH = 2048
# Each wave of shards is this many times the one before.
GROWTH = 4


@dataclass(frozen=True)
class Ask:
    """What is the same for all tasks of a call."""

    measure: str | None
    limit: int | None = None
    strict: bool = False
    include_self: bool = False
    is_lone: bool = False
    is_table: bool = False
    skipped: Found | None = None
    """The answer to no queries, if bad ones are skipped."""


def masks(graph: Graph, layout: Layout, where: Any) -> list[Any]:
    """The part of `where` for each shard."""
    if where is not None and not is_partitioned(where) and np.ndim(where) != 1:
        raise ValueError(f"where must have one entry for each position, not shape {np.shape(where)}")
    total = layout.bounds[-1]
    return aligned(graph, where, layout.bounds, lambda entries: f"the mask has {entries} entries for {total} positions")


class Search:
    """The graph of one call. A batch is some rows with the number of the first, or a shard's own items."""

    def __init__(self, layout: Layout, queries: Any, ask: Ask, threshold: Any, where: Any) -> None:
        self.layout, self.graph, self.has_queries = layout, Graph(), queries is not None
        self.is_lazy = queries is None or is_partitioned(queries)
        queries = list(queries) if isinstance(queries, Iterator) else queries
        checked = self._check(None if self.is_lazy else queries, ask, threshold)
        skipped = Found.of(checked).all_skipped(0) if layout.skips_invalid and not ask.is_table else None
        self.ask = replace(ask, is_lone=isinstance(checked, nw.Neighbors), skipped=skipped)
        self.form = Form.of(checked, layout.bounds[-1])
        # A task must run where its shard is, so it takes more tasks than there are workers to keep several busy.
        self.slots = 2 * running if (running := slots()) > 1 else 1

        shards, all_masks = self.graph.take(layout.shards), masks(self.graph, layout, where)
        self.shards = [(shards[at], all_masks[at]) for at in layout.filled]
        self.has_mask = where is not None
        self.batches, bounds = self._batches(queries)
        self.lengths = np.diff(bounds).tolist()
        self.firsts = bounds[:-1]
        self.thresholds = aligned(
            self.graph, threshold, bounds, lambda given: f"{given} thresholds were given for {bounds[-1]} queries"
        )

    def _check(self, queries: Any, ask: Ask, threshold: Any) -> nw.Hits | nw.Neighbors:
        """Puts the call to the sample, with nothing to find."""
        sample, is_single = self.layout.sample, not is_partitioned(threshold) and np.ndim(threshold) == 0
        if ask.include_self and self.has_queries:
            raise ValueError("include_self applies only without queries")
        if not is_single and (queries is None or is_partitioned(threshold)):
            threshold = 1
        options = _options(ask, threshold, np.zeros(len(sample), bool))
        checked = sample.within(queries, limit=ask.limit, include_self=ask.include_self, **options)
        if ask.is_table and checked.skipped:
            sample.knn(queries, where=options["where"])
        return checked

    def _batches(self, queries: Any) -> tuple[list[TaskRef], list[int]]:
        graph, layout = self.graph, self.layout
        if queries is None:
            items = graph.take(layout.items)
            return [items[at] for at in layout.filled], [0, *accumulate(layout.counts[at] for at in layout.filled)]
        if self.is_lazy:
            given = partitions(queries)
            parts, bounds = graph.take(given._rows), given._bounds()
            kept = [at for at in range(len(parts)) if bounds[at + 1] > bounds[at]] or [0]
            return [parts[at] for at in kept], [*(bounds[at] for at in kept), bounds[-1]]
        if self.ask.is_lone:
            return [graph.value(Rows(queries))], [0, 1]
        rows = read(queries)
        pieces = max(1, min(self.slots, len(rows) // LEAST_BATCH))
        bounds = [len(rows) * piece // pieces for piece in range(pieces + 1)]
        return [graph.value(rows[start:end]) for start, end in pairwise(bounds)], bounds

    def count(self) -> Any:
        totals = []
        for batch in range(len(self.batches)):
            counts = [self._task(_count, batch, shard) for shard in range(len(self.shards))]
            totals.append(self.graph.task(total_of, *counts))
        if self.is_lazy:
            return self.graph.lazy(totals)._array([(length,) for length in self.lengths], np.int64)
        found = self.graph.lazy(totals, joined).compute()
        return int(found[0]) if self.ask.is_lone else found

    def hits(self, prune: bool | None) -> Any:
        ask, graph = self.ask, self.graph
        columns = self._columns() if ask.is_table and (self.is_lazy or not sum(self.lengths)) else None
        parts = [
            graph.task(_finish, self._merged(batch, prune), self.batches[batch], first, columns)
            for batch, first in enumerate(self.firsts)
        ]
        if self.is_lazy:
            kind = Neighbors if ask.is_table else Hits
            return kind(graph.lazy(parts), self.form, self.lengths, columns, self.has_queries)
        found: list[Found] = graph.lazy(parts).compute()
        if ask.is_table and not ask.is_lone and columns is None:
            found = [part.table(found[0].counts[0]) for part in found]
        return self.form.answer(True, ask.is_lone, found)

    def _columns(self) -> int:
        eligible = sum(self.layout.counts)
        if self.has_mask:
            eligible = self.graph.lazy([self.graph.task(_eligible, *shard) for shard in self.shards], sum).compute()
        return max(0, min(self.ask.limit or 0, eligible - (not self.has_queries and not self.ask.include_self)))

    def _merged(self, batch: int, prune: bool | None) -> TaskRef:
        """Asks a stretch of shards, and then ever wider ones around it with the k-th distance so far as the radius.

        The first is as wide as keeps all workers busy. Batches start apart, and items at home, where the nearest are.
        """
        total, batches = len(self.shards), len(self.batches)
        if prune is None:
            prune = self.lengths[batch] >= LEAST_TO_PRUNE or self.layout.sample.metric not in nw.METRICS
        width = -(-self.slots // batches) if prune else total
        width = total if self.ask.measure else min(width, total)
        start = min(batch * total // batches, total - width)
        end, limit = start + width, self.ask.limit
        held = self.graph.task(merge, limit, *(self._task(_ask, batch, shard) for shard in range(start, end)))
        while end - start < total:
            bound, width = self.graph.task(kth_distances, held, limit), min(GROWTH * (end - start), total)
            wider = max(0, min(start - (width - end + start) // 2, total - width))
            # A later item loses a tie, so only a nearer one counts.
            before = [self._task(_ask, batch, shard, bound, False) for shard in range(wider, start)]
            after = [self._task(_ask, batch, shard, bound, True) for shard in range(end, wider + width)]
            held, start, end = self.graph.task(merge, limit, *before, held, *after), wider, wider + width
        return held

    def _task(self, run: Any, batch: int, shard: int, bound: TaskRef | None = None, strict: bool = False) -> TaskRef:
        ask = self.ask if bound is None else replace(self.ask, measure="radius", strict=strict)
        threshold = self.thresholds[batch] if bound is None else bound
        return self.graph.task(run, *self.shards[shard], self.batches[batch], self.firsts[batch], ask, threshold)


def _options(ask: Ask, threshold: Any, where: Array | None) -> dict[str, Any]:
    return {"strict": ask.strict, "where": where} | ({ask.measure: threshold} if ask.measure else {})


def _queries(shard: Shard, batch: Rows | Items, first: int, ask: Ask) -> tuple[dict[str, Any], Any]:
    """The arguments that give the queries, and their numbers."""
    if isinstance(batch, Rows):
        return {"queries": batch.items}, first
    is_own = batch.first == shard.first
    return {"include_self": ask.include_self} if is_own else {"queries": batch.rows.items}, batch.positions()


def _ask(shard: Shard, where: Array | None, batch: Rows | Items, first: int, ask: Ask, threshold: Any) -> Found:
    queries, numbers = _queries(shard, batch, first, ask)
    try:
        with numbered(shard.first, numbers):
            found = shard.index.within(**queries, limit=ask.limit, **_options(ask, threshold, where))
            if ask.is_table and found.skipped and not ask.is_lone:
                shard.index.knn(**queries)
        _check_batch(isinstance(found, nw.Neighbors), first, ask)
    except ValueError:
        if blank := _if_blank(shard, batch, first, ask):
            return blank
        raise
    return Found.of(found, shard.first)


def _count(shard: Shard, where: Array | None, batch: Rows | Items, first: int, ask: Ask, threshold: Any) -> Array:
    queries, numbers = _queries(shard, batch, first, ask)
    try:
        with numbered(shard.first, numbers):
            counts = shard.index.count(**queries, **_options(ask, threshold, where))
        _check_batch(isinstance(counts, int), first, ask)
    except ValueError:
        if blank := _if_blank(shard, batch, first, ask):
            return blank.counts
        raise
    return np.atleast_1d(counts)


def _check_batch(is_lone: bool, first: int, ask: Ask) -> None:
    if is_lone and not ask.is_lone:
        raise ValueError(f"the partition from query {first} on reads as a single query; give a row for each")


def _if_blank(shard: Shard, batch: Rows | Items, first: int, ask: Ask) -> Found | None:
    """A partition of nothing but missing values has no width, so an index of vectors or bits cannot read it."""
    rows = batch.items if isinstance(batch, Rows) and shard.index.metric in nw.METRICS else None
    if not (isinstance(rows, list) and rows and all(map(is_missing, rows))):
        return None
    if ask.skipped is None:
        raise ValueError(f"query {first}: the value is missing") from None
    return ask.skipped.all_skipped(len(rows))


def _eligible(shard: Shard, where: Array) -> int:
    return int(np.count_nonzero(np.compress(shard.index.live, where)))


def _finish(found: Found, batch: Rows | Items, first: int, columns: int | None) -> Found:
    numbers = batch.positions() if isinstance(batch, Items) else np.arange(len(found.counts)) + first
    found = replace(found, queries=numbers)
    return found if columns is None else found.table(columns)
