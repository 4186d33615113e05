"""`nearwise.dask` on a local cluster: two workers against one and against a single index, and what pruning saves."""

from __future__ import annotations

import argparse
import fnmatch
import sys
import warnings
from typing import Any

import dask
import nearwise as nw
import nearwise.dask as nd
import numpy as np
from distributed import Client, LocalCluster, wait
from task import best
from workloads import WORKLOADS

RACES = ("cube3-knn", "embeddings-knn", "words-knn", "hashes64-knn", "molecules-knn", "names-pairs")
MOST_QUERIES = 500_000


def cut(rows: Any, parts: int) -> list[Any]:
    """Partitions, already on the workers."""
    spans = [slice(len(rows) * part // parts, len(rows) * (part + 1) // parts) for part in range(parts)]
    kept = list(dask.persist(*(dask.delayed(rows[span], traverse=False, pure=False) for span in spans)))
    wait(kept)
    return kept


def on_cluster(workers: int, task: Any, queries: Any, shards: int, expected: Any) -> tuple[float, ...]:
    """The seconds to build, to answer, and for k-NN to answer without pruning. Answers stay on the workers."""
    private = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}, "host": "127.0.0.1"}
    with LocalCluster(n_workers=workers, threads_per_worker=1, **private) as cluster, Client(cluster):
        data, asked = cut(task.data, shards), cut(queries, shards)
        build, index = best(lambda: nd.Index(data, task.metric))

        def answer(**options: Any) -> Any:
            found = (index.knn(asked, task.size, **options) if task.job == "knn" else index.pairs(task.size)).persist()
            wait(found)
            return found

        seconds, found = best(answer)
        if not all(map(np.array_equal, found.compute(), expected)):
            sys.exit("WRONG: the answer is not the single index's")
        return build, seconds, best(lambda: answer(prune=False))[0] if task.job == "knn" else np.nan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="race names; wildcards allowed")
    parser.add_argument("--shards", type=int, default=4)
    parser.add_argument("--seconds", type=float, default=1, help="queries are repeated to take a single index so long")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Sending large graph")
    for race in WORKLOADS:
        if race.name not in RACES or not any(fnmatch.fnmatch(race.name, pattern) for pattern in options.patterns):
            continue
        task, queries = race.task(1)
        single = nw.Index(task.data, task.metric, threads=1)
        if task.job == "knn":
            count = int(len(queries) * options.seconds / best(lambda: single.knn(queries, task.size))[0])  # noqa: B023
            count = min(count, MOST_QUERIES)
            repeats = -(-count // len(queries))
            queries = (queries * repeats if isinstance(queries, list) else np.tile(queries, (repeats, 1)))[:count]
        ask = (lambda: single.knn(queries, task.size)) if task.job == "knn" else lambda: single.pairs(task.size)  # noqa: B023
        seconds, expected = best(ask)
        asked = f"{len(queries):,} queries" if task.job == "knn" else "all pairs"
        print(f"{race.name}: {len(task.data):,} rows, {asked}; a single index on one thread takes {seconds:.2f} s")
        one, two = (on_cluster(workers, task, queries, options.shards, expected) for workers in (1, 2))
        for name, alone, both in zip(("build", "answer", "not pruned"), one, two, strict=True):
            if not np.isnan(alone):
                print(f"  {name:11} one worker {alone:6.2f} s, two {both:6.2f} s: {alone / both:.2f}x", flush=True)


if __name__ == "__main__":
    main()
