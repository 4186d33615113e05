"""One answer from those of several shards."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from ._answers import Array, Found, joined

# So many hits are sorted at a time, within the processor's cache.
HITS_AT_ONCE = 2**16


def total_of(*counts: Array) -> Any:
    return sum(counts)


def kth_distances(found: Found, k: int) -> Array:
    """Infinite for a query with fewer hits."""
    bounds, is_full = np.full(len(found.counts), np.inf), found.counts == k
    bounds[is_full] = found.distances[found.counts.cumsum()[is_full] - 1]
    return bounds


def merge(limit: int | None, *parts: Found) -> Found:
    """The parts come in the order of their shards, so a stable sort leaves ties in that of their positions."""
    if len(parts) == 1:
        return parts[0]
    offered = total_of(*(part.counts for part in parts))
    counts = offered if limit is None else np.minimum(offered, min(limit, offered.sum()))
    distances, indices = np.empty(counts.sum(), parts[0].distances.dtype), np.empty(counts.sum(), np.int64)
    cuts = np.unique([0, *offered.cumsum().searchsorted(np.arange(0, offered.sum(), HITS_AT_ONCE)), len(counts)])
    starts = [np.append(0, own.cumsum())[cuts] for own in (counts, *(part.counts for part in parts))]
    for turn, (first, end) in enumerate(pairwise(cuts)):
        into, *spans = (slice(*own[turn : turn + 2]) for own in starts)
        near = joined([part.distances[span] for part, span in zip(parts, spans, strict=True)])
        at = joined([part.indices[span] for part, span in zip(parts, spans, strict=True)])
        # Complex numbers sort by one part and then the other, and a stable sort only merges runs that are in order.
        keys, queries = np.empty(len(near), np.complex128), np.arange(end - first)
        keys.real, keys.imag = joined([queries.repeat(part.counts[first:end]) for part in parts]), near
        kept, dropped = counts[first:end], offered[first:end] - counts[first:end]
        order = keys.argsort(kind="stable")[np.arange(kept.sum()) + (dropped.cumsum() - dropped).repeat(kept)]
        distances[into], indices[into] = near[order], at[order]
    cost = {name: total_of(*(part.cost[name] for part in parts)) for name in parts[0].cost}
    cost["exact"] = cost["exact"] == len(parts)
    return replace(parts[0], counts=counts, distances=distances, indices=indices, cost=cost)
