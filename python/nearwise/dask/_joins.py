"""Pairs and groups. Each shard joins itself, and its items ask every later one."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from ._answers import Array, Form, Pairs, joined
from ._graph import Graph
from ._search import masks
from ._shards import Items, Layout, Shard, numbered

Terms: TypeAlias = dict[str, Any]
"""The threshold, `strict` and `symmetric`, as `nearwise.Index.pairs` takes them."""
Forest: TypeAlias = tuple[Array, Array]
"""Positions in order, and the least that each is connected with."""

# The hits that a task holds at a time, while it reduces them to groups.
HIT_BYTES = 2**26
# A shard's group with more than this share of its items is asked for one hit, not for all.
LARGE_SHARE = 1 / 8
FORESTS_AT_ONCE = 8


class Join:
    """The graph of one call."""

    def __init__(self, layout: Layout, terms: Terms, where: Any) -> None:
        self.form = Form.of(layout.sample.pairs(**terms), layout.bounds[-1])
        self.layout, self.terms, self.graph = layout, terms, Graph()
        self.shards, self.items = self.graph.take(layout.shards), self.graph.take(layout.items)
        self.masks = masks(self.graph, layout, where)
        self.filled = layout.filled

    def pairs(self) -> Pairs:
        task, parts = self.graph.task, []
        for turn, a in enumerate(self.filled):
            own = task(_own_pairs, self.shards[a], self.masks[a], self.terms)
            others = (task(_pairs_across, *self._sides(a, b), self.terms) for b in self.filled[turn + 1 :])
            parts.append(task(_in_order, own, *others))
        return Pairs(self.graph.lazy(parts), self.form)

    def connected(self) -> Any:
        """Each shard's own groups are the nodes. The links between them shrink to one forest, which renames them."""
        task, shards = self.graph.task, zip(self.shards, self.masks, strict=True)
        groups = [task(_own_groups, shard, mask, self.terms, "connected") for shard, mask in shards]
        forests = [
            task(_forest_across, *self._sides(a, b), self.terms, groups[a], groups[b])
            for turn, a in enumerate(self.filled)
            for b in self.filled[turn + 1 :]
        ]
        while len(forests) > 1:
            starts = range(0, len(forests), FORESTS_AT_ONCE)
            forests = [task(_united, *forests[start : start + FORESTS_AT_ONCE]) for start in starts]
        return self._array([task(_renamed, own, forests[0]) for own in groups] if forests else groups)

    def leader(self) -> Any:
        """Earlier shards' leaders take their items from a shard, which then groups the rest."""
        task, groups = self.graph.task, []
        leaders: dict[int, Any] = {}
        for b, (shard, mask) in enumerate(zip(self.shards, self.masks, strict=True)):
            earlier = [a for a in self.filled if a < b and b in self.filled]
            taken = [task(_taken, self.items[a], leaders[a], shard, mask, self.terms) for a in earlier]
            groups.append(task(_led, shard, mask, self.terms, *taken))
            leaders[b] = task(_leaders, groups[b], self.layout.bounds[b], self.masks[b])
        return self._array(groups)

    def _sides(self, a: int, b: int) -> tuple[Any, ...]:
        return self.items[a], self.masks[a], self.shards[b], self.masks[b]

    def _array(self, groups: list[Any]) -> Any:
        return self.graph.lazy(groups)._array([(length,) for length in self.layout.lengths], np.int64)


def _links(
    items: Items, asking: Array | None, shard: Shard, where: Array | None, terms: Terms, limit: int | None = None
) -> Iterator[tuple[Array, Array, Array]]:
    """The pairs from earlier items to a shard, a bounded number at a time, by positions within each side."""
    rows, own = items.rows, np.flatnonzero(items.live)
    if asking is not None:
        rows, own = rows[np.flatnonzero(asking[own])], own[asking[own]]
    if not len(rows):
        return
    if terms["symmetric"]:
        # Only a join measures both ways, and it takes one index.
        both, count = copy.copy(shard.index), len(shard.index.live)
        both.add(rows.items)
        allowed = None if where is None else np.append(where, np.ones(len(rows), bool))
        for j, i, distances in both.iter_pairs(**terms, where=allowed):
            crosses = (j < count) & (i >= count)
            yield own[i[crosses] - count], j[crosses], distances[crosses]
        return
    options = {name: value for name, value in terms.items() if name != "symmetric"}
    start, size, room = 0, len(rows), max(HIT_BYTES, 32 * len(shard.index))
    while start < len(rows):
        span = slice(start, start + size)
        try:
            with numbered(shard.first, own[span] + items.first):
                hits = shard.index.within(rows[span].items, **options, where=where, limit=limit, max_result_bytes=room)
        except MemoryError:
            if size == 1:
                raise
            size = -(-size // 4)
            continue
        yield np.repeat(own[span], np.diff(hits.indptr)), hits.indices, hits.distances
        start += size


def _own_pairs(shard: Shard, where: Array | None, terms: Terms) -> tuple[Array, Array, Array]:
    with numbered(shard.first):
        i, j, distances = shard.index.pairs(**terms, where=where)
    return i + shard.first, j + shard.first, distances


def _pairs_across(items: Items, asking: Array | None, shard: Shard, where: Array | None, terms: Terms) -> Any:
    chunks = list(_links(items, asking, shard, where, terms))
    if not chunks:
        return None
    i, j, distances = map(joined, zip(*chunks, strict=True))
    order = np.argsort(i * len(shard.index.live) + j, kind="stable")
    return i[order] + items.first, j[order] + shard.first, distances[order]


def _in_order(*parts: tuple[Array, Array, Array] | None) -> tuple[Array, Array, Array]:
    i, j, distances = map(joined, zip(*filter(None, parts), strict=True))
    order = np.argsort(i, kind="stable")
    return i[order], j[order], distances[order]


def _own_groups(shard: Shard, where: Array | None, terms: Terms, rule: Any) -> Array:
    with numbered(shard.first):
        return shard.index.groups(**terms, rule=rule, where=where) + shard.first


def _forest_across(
    items: Items, asking: Array | None, shard: Shard, where: Array | None, terms: Terms, ours: Array, theirs: Array
) -> Forest:
    sizes = np.bincount(theirs - shard.first)
    large = np.flatnonzero((sizes > max(1, LARGE_SHARE * len(theirs))) & (not terms["symmetric"])) + shard.first
    searches = [_links(items, asking, shard, theirs == group, terms, 1) for group in large]
    if searches:
        where = ~np.isin(theirs, large) & (True if where is None else where)
    forest = np.zeros(0, np.int64), np.zeros(0, np.int64)
    for i, j, _ in chain(*searches, _links(items, asking, shard, where, terms)):
        forest = _united(forest, (ours[i], theirs[j]))
    return forest


def _united(*edges: tuple[Array, Array]) -> Forest:
    """Connected components, by hooking each root under its least neighbour. Two rounds at least halve the roots."""
    nodes, ends = np.unique(np.concatenate([*(a for a, _ in edges), *(b for _, b in edges)]), return_inverse=True)
    (a, b), roots = ends.reshape(2, -1), np.arange(len(nodes))
    while len(a):
        np.minimum.at(roots, np.maximum(a, b), np.minimum(a, b))
        while not np.array_equal(roots, above := roots[roots]):
            roots = above
        apart = roots[a] != roots[b]
        a, b = roots[a[apart]], roots[b[apart]]
    is_hooked = roots != np.arange(len(nodes))
    return nodes[is_hooked], nodes[roots[is_hooked]]


def _renamed(groups: Array, forest: Forest) -> Array:
    nodes, roots = forest
    if not len(nodes):
        return groups
    at = np.searchsorted(nodes, groups).clip(max=len(nodes) - 1)
    return np.where(nodes[at] == groups, roots[at], groups)


def _leaders(groups: Array, first: int, where: Array | None) -> Any:
    return (groups == np.arange(first, first + len(groups))) & (True if where is None else where)


def _taken(items: Items, leaders: Array, shard: Shard, where: Array | None, terms: Terms) -> tuple[Array, Array]:
    """The shard's items that have one of these leaders within the radius, and the first such."""
    firsts = np.full(len(shard.index.live), len(leaders))
    for i, j, _ in _links(items, leaders, shard, where, terms):
        np.minimum.at(firsts, j, i)
    taken = np.flatnonzero(firsts < len(leaders))
    return taken, firsts[taken] + items.first


def _led(shard: Shard, where: Array | None, terms: Terms, *taken: tuple[Array, Array]) -> Array:
    if any(len(own) for own, _ in taken):
        where = np.ones(len(shard.index.live), bool) if where is None else where.copy()
        where[joined([own for own, _ in taken])] = False
    groups = _own_groups(shard, where, terms, "leader")
    for own, leaders in reversed(taken):
        groups[own] = leaders
    return groups
