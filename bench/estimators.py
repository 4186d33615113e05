"""`nearwise.sklearn.NearestNeighbors` beside scikit-learn's `auto`, on every vector race: fit and query together."""

from __future__ import annotations

import argparse
import fnmatch
import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import oracle
from task import EARTH_KM, Task
from workloads import WORKLOADS

GOAL = 2
RACES = {one.name: one for one in WORKLOADS if one.metric in ("euclidean", "manhattan", "cosine", "haversine")}
ENOUGH_SECONDS = 1  # scikit-learn is timed on as many queries as fill this; it builds nothing lazily
FIRST_BATCH = 512  # two of its chunks


def lap(name: str, is_ours: bool, threads: int, is_whole: bool) -> tuple[float, float, float, bool]:
    """The seconds to fit and to answer all queries, the share of those that was timed, and whether it was right."""
    if is_ours:
        from nearwise.sklearn import NearestNeighbors
    else:
        from sklearn.neighbors import NearestNeighbors

    race = RACES[name]
    task, queries = race.task(threads)
    # The estimators have no join: its race asks for the graph of all items.
    task, queries = (replace(task, job="within"), task.data) if task.job == "pairs" else (task, queries)
    given, unit = (np.radians, EARTH_KM) if task.metric == "haversine" else (np.asarray, 1)
    data, asked = given(task.data), given(queries)
    size = {"n_neighbors": task.size} if task.job == "knn" else {"radius": task.size / unit}
    model = NearestNeighbors(metric=task.metric, n_jobs=threads, **size)
    search = model.kneighbors if task.job == "knn" else model.radius_neighbors

    def ask(batch: Any) -> tuple[Any, Any]:
        if not race.one_by_one:
            return search(batch)
        distances, indices = zip(*(search(batch[at : at + 1]) for at in range(len(batch))), strict=True)
        return np.vstack(distances), np.vstack(indices)

    model.fit(data[:1000]), ask(asked[:4])  # imports and thread pools are no part of the job
    laps: list[tuple[float, float]] = []
    count = len(asked) if is_ours or is_whole else 8 if race.one_by_one else FIRST_BATCH
    while len(laps) < 3 and sum(map(sum, laps)) < 3 * ENOUGH_SECONDS:
        start = time.perf_counter()
        model.fit(data)
        fit = time.perf_counter() - start
        while True:
            start, count = time.perf_counter(), min(count, len(asked))
            answer = ask(asked[:count])
            seconds = time.perf_counter() - start
            if count == len(asked) or seconds >= ENOUGH_SECONDS / 2:
                break
            count = int(count * ENOUGH_SECONDS / seconds)
        laps.append((fit, seconds * len(asked) / count))
    return *min(laps, key=sum), count / len(asked), not is_ours or confirms(task, queries, answer, unit)


def confirms(task: Task, queries: Any, answer: tuple[Any, Any], unit: float) -> bool:
    distances, indices = answer
    found = SimpleNamespace(distances=distances * unit, indices=indices)
    if task.job == "within":
        found.indptr = np.cumsum([0, *map(len, indices)])
        found.distances, found.indices = np.concatenate(found.distances), np.concatenate(indices)
    return oracle.confirms(task, queries, found, checked=12)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="race names; wildcards allowed")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--whole", action="store_true", help="time scikit-learn on all queries, however long it takes")
    options = parser.parse_args()
    chosen = [name for name in RACES if any(fnmatch.fnmatch(name, pattern) for pattern in options.patterns)]
    if not chosen:
        parser.error(f"no such race; choose from: {', '.join(RACES)}")
    for pinned in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # they would slow scikit-learn's matrix products
        os.environ.pop(pinned, None)
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(options.threads)))

    print(
        f"{'seconds':18}{'scikit-learn: fit':>18}{'queries':>9}{'timed':>7}{'ours: fit':>12}{'queries':>9}{'ratio':>8}"
    )
    are_met = True
    for name in chosen:
        laps = []
        for is_ours in (False, True):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                laps.append(pool.submit(lap, name, is_ours, options.threads, options.whole).result())
        (their_fit, their_queries, share, _), (fit, queries, _, is_right) = laps
        ratio = (their_fit + their_queries) / (fit + queries)
        verdict = " WRONG" if not is_right else " short" if ratio < GOAL else ""
        theirs = f"{their_fit:18.3f}{their_queries:9.3f}{share:7.1%}"
        print(f"{name:18}{theirs}{fit:12.3f}{queries:9.3f}{ratio:7.1f}x{verdict}", flush=True)
        are_met &= not verdict
    sys.exit(not are_met)


if __name__ == "__main__":
    main()
