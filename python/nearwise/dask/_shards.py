"""The index of one partition, and building those of all."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import nearwise as nw

from .._items.columns import column_names
from ._bits import BitForm
from ._graph import Graph, Lazy
from ._partitions import Partitions, Rows


class Shard:
    """An index, and the global position of its first row. Its size tells Dask to bring the tasks to it."""

    def __init__(self, index: nw.Index, first: int) -> None:
        self.index, self.first = index, first

    def __sizeof__(self) -> int:
        return int(self.index.stats()["bytes"])


class Items:
    """A shard's sound rows, which ask the other shards in calls without queries, and where they lie in it."""

    def __init__(self, rows: Rows, first: int, live: NDArray[np.bool_]) -> None:
        self.rows, self.first, self.live = rows, first, live

    def positions(self) -> NDArray[np.int64]:
        return np.flatnonzero(self.live) + self.first

    def __sizeof__(self) -> int:
        return self.rows.__sizeof__() + self.live.nbytes


@dataclass(frozen=True)
class Layout:
    """All that the client holds of an index."""

    shards: Lazy
    items: Lazy
    lengths: list[int]
    counts: list[int]
    """Of each shard's rows, those that were not skipped."""
    sample: nw.Index
    """An index of the first item. It checks a call, and reads its queries, as a single index would."""
    skips_invalid: bool

    @property
    def bounds(self) -> list[int]:
        return [0, *accumulate(self.lengths)]

    @property
    def filled(self) -> list[int]:
        """The shards that have items. An empty index answers with its first."""
        return [at for at, count in enumerate(self.counts) if count] or [0]


@contextmanager
def numbered(row: int = 0, query: int | NDArray[np.int64] = 0) -> Iterator[None]:
    """Makes an error name global rows and queries, given the first of each here, or every query."""

    def shifted(match: re.Match[str]) -> str:
        def one(number: re.Match[str]) -> str:
            if not match[0].startswith("query"):
                return str(row + int(number[0]))
            return str(query + int(number[0]) if isinstance(query, int) else query[int(number[0])])

        return re.sub(r"\d+", one, match[0])

    try:
        yield
    except (TypeError, ValueError) as error:
        if isinstance(error, nw.NotAMetricError):
            error.positions = [position + row for position in error.positions]
            error.args = (re.sub(r"\brows? \d+(, \d+)*( and \d+)?|\bd\(\d+, \d+\)", shifted, str(error)),)
        elif re.match(r"(row|query) \d+[:,]|the distance from (row|query) \d", str(error)):
            where, colon, cause = str(error).partition(":")
            error.args = (re.sub(r"\b(row|query) \d+", shifted, where) + colon + cause,)
        raise


class Summary(NamedTuple):
    items: int
    first_item: Rows


def build(data: Partitions, metric: Any, options: dict[str, Any]) -> Layout:
    data, graph, bits = data._persisted(), Graph(), None
    if metric in ("hamming", "tanimoto"):
        bits = BitForm.common(data._rows._each(BitForm.of).compute())
        data = Partitions(data._rows._each(bits.widened), data._lengths)
    bounds, parts = data._bounds(), graph.take(data._rows)
    kept = [at for at in range(len(parts)) if bounds[at + 1] > bounds[at]] or [0]
    # The sample warns of a function that is scanned, so the shards need not.
    is_scanned = callable(metric) and options.get("assume") is None and options.get("method", "auto") == "auto"
    quiet = options | {"method": "scan"} if is_scanned else options
    shards = graph.lazy([graph.task(_shard, parts[at], bounds[at], metric, quiet, bits) for at in kept]).persist()

    graph = Graph()
    parts, built = graph.take(data._rows), graph.take(shards)
    items = graph.lazy([graph.task(_items, parts[at], shard) for at, shard in zip(kept, built, strict=True)]).persist()
    summaries = items._each(_summary).compute()
    for summary in summaries:
        if isinstance(summary, Exception):
            raise summary
    first = next((summary for summary in summaries if summary.items), summaries[0]).first_item
    lengths, counts = [bounds[at + 1] - bounds[at] for at in kept], [summary.items for summary in summaries]
    sample = nw.Index(first.items, metric, **options)
    layout = Layout(shards, items, lengths, counts, sample, options.get("invalid") == "skip")
    for at in layout.filled[1:]:
        _check_form(sample, column_names(first.items), summaries[at].first_item, layout.bounds[at])
    return layout


def _shard(rows: Rows, first: int, metric: Any, options: dict[str, Any], bits: BitForm | None) -> Shard | Exception:
    """An error is a result, so that the first bad row is named whichever task ends first."""
    try:
        with numbered(row=first):
            index = nw.Index(rows.items, metric, **options) if bits is None else bits.build(rows, metric, options)
    except (TypeError, ValueError) as error:
        return error
    return Shard(index, first)


def _items(rows: Rows, shard: Shard | Exception) -> Items | Exception:
    if isinstance(shard, Exception):
        return shard
    return Items(rows[np.flatnonzero(live := shard.index.live)], shard.first, live)


def _summary(items: Items | Exception) -> Summary | Exception:
    return items if isinstance(items, Exception) else Summary(len(items.rows), items.rows[:1])


def _check_form(sample: nw.Index, columns: list[str], item: Rows, first: int) -> None:
    """Each partition has been read on its own, and may agree with itself but not with the others."""
    if (own := column_names(item.items)) != columns:
        raise ValueError(f"the rows from row {first} on have the columns {own}, and the earlier ones {columns}")
    try:
        if sample.within(item.items, limit=1, where=[False]).skipped:
            raise ValueError("they have another width")
    except (TypeError, ValueError) as error:
        raise ValueError(f"the rows from row {first} on cannot query the earlier ones: {error}") from None
