"""Timing every job on one sample, through Python, beside the scan and a peer."""

from __future__ import annotations

import contextlib
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import nearwise as nw
import numpy as np
from task import Job, Task

from .rivals import MINKOWSKI_P, peer_of
from .samples import QUERIES, Sample

SCAN_SECONDS = 4.0  # a job has as many queries as the scan answers in this time, up to a thousand
RIVAL_SECONDS = 0.05  # a rival is timed on as many of them as fill this
JOIN_SECONDS = 0.25  # a join that takes longer is not tried on ten times the rows
FIXED_SECONDS = 5e-6  # allowed for each call
NOISE = 0.1  # the share by which the same work can differ between two timings


@dataclass(frozen=True)
class Cell:
    sample: str
    metric: str
    job: str
    size: int
    rows: int  # fewer for a long join
    threads: int
    calls: int
    seconds: float
    rivals: dict[str, float]

    @property
    def ratio(self) -> float:
        return min(self.rivals.values(), default=np.inf) / self.seconds

    @property
    def is_lost(self) -> bool:
        return (1 - NOISE - self.ratio) * self.seconds > FIXED_SECONDS * self.calls


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    """The best time of up to five runs, as far as they fit in 20 ms."""
    laps: list[float] = []
    while len(laps) < 5 and sum(laps) < 0.02:
        start = time.perf_counter()
        result = call()
        laps.append(time.perf_counter() - start)
    return min(laps), result


def extrapolated(ask: Callable[[Any], Any], queries: Any, close: float = 0) -> float:
    """Rivals build nothing on demand, so a part of the queries tells their time. Below `close`, all are asked."""
    count = min(24, len(queries))
    while (seconds := timed(partial(ask, queries[:count]))[0]) < RIVAL_SECONDS and count < len(queries):
        count = min(len(queries), max(2 * count, int(count * 1.5 * RIVAL_SECONDS / seconds)))
    whole = seconds * len(queries) / count
    return timed(partial(ask, queries))[0] if count < len(queries) and whole < close else whole


def one_by_one(ask: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda queries: [ask(queries[at : at + 1]) for at in range(len(queries))]


class Subject:
    def __init__(self, sample: Sample, data: Any, queries: Any, threads: int) -> None:
        self.sample, self.data, self.threads = sample, data, threads
        self.options: dict[str, Any] = {"p": MINKOWSKI_P} if sample.metric == "minkowski" else {}
        self.scan_seconds, self.scan = timed(partial(self.index, method="scan"))
        self.peer, self.is_scan = peer_of(sample.metric, data), self.index().method == "scan"
        each = extrapolated(lambda batch: self.scan.within(self.given(batch), 1e30, limit=10), queries) / QUERIES
        self.queries = queries[: max(24, int(SCAN_SECONDS / each))]
        # Radii at which the median query has about two hits, and a thousand or a tenth of the items.
        nearest = self.scan.within(self.given(queries[:9]), 1e30, limit=min(1000, len(data) // 10))
        lists = [distances for distances in np.split(nearest.distances, nearest.indptr[1:-1]) if len(distances) > 1]
        self.small, self.large = (sorted(own[rank].item() for own in lists)[len(lists) // 2] for rank in (1, -1))

    def given(self, rows: Any) -> Any:
        return nw.places(lat=rows[:, 0], lon=rows[:, 1]) if self.sample.metric == "haversine" else rows

    def index(self, rows: int | None = None, method: str = "auto") -> nw.Index:
        data = self.given(self.data if rows is None else self.data[:rows])
        return nw.Index(data, self.sample.metric, method=method, threads=self.threads, **self.options)

    def cell(self, job: str, seconds: float, rivals: dict[str, float], calls: int = 2, rows: int = 0) -> Cell:
        return Cell(
            self.sample.name,
            self.sample.metric,
            job,
            len(self.data),
            rows or len(self.data),
            self.threads,
            calls,
            seconds,
            rivals,
        )

    def search(self, job: str, ask: Callable[[nw.Index, Any], Any], as_peer: tuple[Job, Any] | None) -> Cell:
        """A build and all the queries."""
        asking = one_by_one if job.endswith("singly") else lambda call: call

        def on(index: nw.Index) -> Any:
            return asking(lambda batch: ask(index, self.given(batch)))

        seconds, rivals = timed(lambda: on(self.index())(self.queries))[0], {}
        if not self.is_scan:
            rivals["scan"] = self.scan_seconds + extrapolated(on(self.scan), self.queries, seconds)
        if self.peer and as_peer:
            build, search = timed(partial(self.peer, Task(self.data, self.sample.metric, *as_peer, self.threads)))
            rivals[self.peer.__name__] = build + extrapolated(asking(search.run), self.queries, seconds - build)
        calls = 2 if asking is not one_by_one else 1 + len(self.queries)
        return self.cell(job, seconds, rivals, calls)

    def nearest(self, job: str, k: int, **options: Any) -> Cell:
        def ask(index: nw.Index, queries: Any) -> Any:
            ragged = self.sample.metric == "mismatches"
            return index.within(queries, 1e30, limit=k, **options) if ragged else index.knn(queries, k, **options)

        return self.search(job, ask, None if options else ("knn", min(k, len(self.data))))

    def join(self, job: str) -> Cell:
        """On as many of the rows as are quick. Beyond 10,000, the scan's time is taken to be quadratic."""
        symmetric = {"symmetric": "max"} if self.sample.name.startswith("peptides") else {}
        rows = first = min(len(self.data), 10_000)

        def run(rows: int, method: str) -> float:
            return timed(lambda: getattr(self.index(rows, method), job)(self.small, **symmetric))[0]

        seconds = run(rows, "auto")
        with contextlib.suppress(MemoryError):
            while seconds < JOIN_SECONDS and rows < len(self.data):
                seconds, rows = run(10 * rows, "auto"), 10 * rows
        rivals = {} if self.is_scan else {"scan": run(first, "scan") * (rows / first) ** 2}
        return self.cell(job, seconds, rivals, rows=rows)

    def upkeep(self) -> Iterator[Cell]:
        """These have no rival but a new build, which adding and loading should beat."""
        build, index = timed(self.index)
        yield self.cell("build", build, {})
        with tempfile.TemporaryDirectory() as folder:
            path, query = Path(folder, "index.nwi"), self.given(self.queries[:1])
            yield self.cell("save", timed(partial(index.save, path))[0], {})
            yield self.cell("load", timed(lambda: nw.load(path).count(query, self.small))[0], {})
        yield self.cell(
            "add", timed(partial(one_by_one(lambda item: index.add(self.given(item))), self.queries))[0], {}
        )
        study = partial(nw.analyze, self.given(self.data), self.sample.metric, threads=self.threads, **self.options)
        yield self.cell("analyze", timed(study)[0], {})

    def jobs(self) -> dict[str, Callable[[str], Cell]]:
        draws = np.random.default_rng(0).random(len(self.data))

        def ranging(call: str, radius: float) -> Callable[[str], Cell]:
            return lambda job: self.search(job, lambda index, q: getattr(index, call)(q, radius), ("within", radius))

        return {
            "k=1": partial(self.nearest, k=1),
            "k=10": partial(self.nearest, k=10),
            "k=1000": partial(self.nearest, k=1000),
            "k=10 singly": partial(self.nearest, k=10),
            "mask 50%": partial(self.nearest, k=10, where=draws < 0.5),
            "mask 2%": partial(self.nearest, k=10, where=draws < 0.02),
            "small radius": ranging("within", self.small),
            "small radius singly": ranging("within", self.small),
            "large radius": ranging("within", self.large),
            "count": ranging("count", self.large),
            "pairs": self.join,
            "groups": self.join,
        }
