"""How near `auto` comes to the best forced method, over real sets, sizes, k and radii; and what planning costs.

Name some sets to run only those. A time is that of a batch on one thread, once every index has been prepared.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import datasets
import nearwise as nw
import numpy as np
from task import PEPTIDE

SETS = {
    "words": "levenshtein",
    "names": "levenshtein",
    "geo": "haversine",
    "cloud": "euclidean",
    "table": "euclidean",
    "letters": "euclidean",
    "images": "euclidean",
    "embeddings": "cosine",
    "hashes64": "hamming",
    "hashes256": "hamming",
    "molecules": "tanimoto",
    "proteins": "blosum62",
}
SIZES = (100, 1000, 10_000, 50_000)
KS = (1, 10, 100)
RANKS = (1, 30)  # the radii are the median distances to these neighbours, and a third of the first
QUERIES = 256
# The quickest of each classic family. They are far behind already at 1,000 rows, and slow to build on more.
CLASSIC, CLASSIC_ROWS = ("pivots-and-neighbours", "vp-tree", "list-of-clusters", "gnat"), 1000
RIVALS = tuple(
    m for m in nw.METHODS if m in ("scan", "bit-slices", "pigeonhole", "box-tree", "byte-sketch", "fs-index")
)
NEAR, FAR, MOST_NEAR, PLANNING = 1.25, 2.0, 0.9, 0.2


def seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def race(calls: dict[str, Callable[[], object]], patience: float = 0.03) -> dict[str, float]:
    """The best time of each, taking turns so that noise falls on all alike. One that is far behind drops out."""
    best = {name: seconds(call) for name, call in calls.items()}
    for _ in range(int(np.clip(patience / min(best.values()), 3, 15))):
        for name in [name for name in best if name == "auto" or best[name] < 2 * min(best.values())]:
            best[name] = min(best[name], seconds(calls[name]))
    return best


def sample(name: str, size: int) -> tuple[Any, Any] | None:
    whole = getattr(datasets, name)()
    data, queries = whole.data[:size], whole.queries[:QUERIES]
    if name == "proteins":
        ends = np.cumsum([len(chain) - PEPTIDE + 1 for chain in data])
        last = int(np.searchsorted(ends, size))
        return nw.fragments(
            [*data[:last], data[last][: len(data[last]) - (ends[last] - size)]], length=PEPTIDE
        ), queries
    if name == "geo":
        return tuple(nw.places(lat=rows[:, 0], lon=rows[:, 1]) for rows in (data, queries))
    return (data, queries) if len(data) == size else None


def cells(data: Any, queries: Any, metric: str) -> tuple[nw.Index, list[tuple[str, float, str]]]:
    """For each question, auto's time against the best, and whose that is."""
    indexes = {"auto": nw.Index(data, metric, threads=1)}
    for method in RIVALS + CLASSIC * (len(indexes["auto"]) <= CLASSIC_ROWS):
        try:
            indexes[method] = nw.Index(data, metric, method=method, threads=1)
        except ValueError:  # it does not apply to this metric
            continue
    nearest = indexes["auto"].knn(queries, max(RANKS)).distances
    radii = [float(np.quantile(nearest[:, rank - 1], 0.5, method="lower")) for rank in RANKS]
    radii.insert(0, radii[0] // 3 if nearest.dtype.kind == "i" else radii[0] / 3)
    ratios = []
    for k, radius in [*((k, None) for k in KS), *((None, radius) for radius in radii)]:
        for index in indexes.values():
            index.prepare(radius)
        ask = {
            name: partial(i.knn, queries, k) if k else partial(i.within, queries, radius) for name, i in indexes.items()
        }
        times = race(ask)
        auto, best = times.pop("auto"), min(times, key=times.__getitem__)
        ratios.append((f"k={k}" if k else f"r={radius:.3g}", auto / times[best], best))
    return indexes["auto"], ratios


def planning(data: Any, metric: str, method: str) -> float:
    """What `auto` adds to the time of building its choice."""

    def build(asked: str) -> None:
        index = nw.Index(data, metric, method=asked, threads=1)
        if method == "byte-sketch":  # which auto leaves until queries come
            index.prepare()

    times = race({asked: partial(build, asked) for asked in ("auto", method)}, patience=0.1)
    return times["auto"] / times[method] - 1


def main(names: list[str]) -> None:
    ratios, overheads = [], []
    for name in names or SETS:
        for size in SIZES:
            if (rows := sample(name, size)) is None:
                continue
            index, found = cells(*rows, SETS[name])
            ratios += [ratio for _, ratio, _ in found]
            overheads.append(planning(rows[0], SETS[name], index.method))
            shown = [f"{cell} {ratio:.2f}{f' ({best})' if ratio > NEAR else ''}" for cell, ratio, best in found]
            print(
                f"{name:11}{size:7,} {index.method:12} planning {overheads[-1]:+4.0%}  {'  '.join(shown)}", flush=True
            )
    near = sum(ratio <= NEAR for ratio in ratios)
    print(f"{near} of {len(ratios)} cells are within {NEAR}x, and the worst is {max(ratios):.2f}x")
    print(f"planning adds up to {max(overheads):.0%}")
    sys.exit(near < MOST_NEAR * len(ratios) or max(ratios) > FAR or max(overheads) > PLANNING)


if __name__ == "__main__":
    main(sys.argv[1:])
