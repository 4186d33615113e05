"""Vectors that defeat filters: the default method beside the float scan, and every metric beside SciPy."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial

import nearwise as nw
import numpy as np
from race import timed
from scipy.spatial.distance import cdist
from task import Array

ROWS, QUERIES, K = 50_000, 1000, 10
ALLOWANCE = 1.25  # for noise, and for the queries that find out that a filter is useless
random = np.random.default_rng(0)


def outlier(rows: Array) -> Array:
    rows[5] *= 1e30
    return rows


def far(rows: Array) -> Array:
    rows[-QUERIES:] += 300 * random.standard_normal((QUERIES, rows.shape[1]))
    return rows


SHAPES: dict[str, Callable[[Array], Array]] = {
    "plain": lambda rows: rows,
    "offset": lambda rows: rows + 1e9,
    "tiny": lambda rows: rows * 1e-100,
    "outlier": outlier,
    "heavy tails": lambda rows: random.standard_cauchy(rows.shape),
    "far queries": far,
    "duplicates": lambda rows: rows[random.integers(0, 50, len(rows))],
    "line": lambda rows: rows[:, :1] * rows[0],
    "far clusters": lambda rows: rows + 1e4 * rows[random.integers(0, 5, len(rows))],
}
SCIPY = {"manhattan": "cityblock", "jensen_shannon": "jensenshannon", "angular": "cosine", "inner_product": "cosine"}
OTHERS = ("sqeuclidean", "chebyshev", "minkowski", "cosine", "angular", "inner_product", "jensen_shannon")


def seconds(rows: Array, metric: str, method: str, queries: int = QUERIES) -> float:
    index = nw.Index(rows[:ROWS], metric, method=method, threads=1, p=2.5 if metric == "minkowski" else None)
    index.prepare()
    return min(timed(partial(index.knn, rows[-queries:], K))[0] for _ in range(2)) / queries


def main() -> None:
    worst = 0.0
    for width in (3, 96):
        print(f"\n{width} columns, us a query: auto / scan")
        for name, shape in SHAPES.items():
            rows = shape(random.standard_normal((ROWS + QUERIES, width)))
            laps = {
                metric: [seconds(rows, metric, way) for way in ("auto", "scan")]
                for metric in ("euclidean", "manhattan")
            }
            print(
                f"  {name:14}",
                *(f"{metric} {own * 1e6:7.1f} /{scan * 1e6:7.1f} " for metric, (own, scan) in laps.items()),
            )
            worst = max(worst, *(own / scan for own, scan in laps.values()))
        print(f"{width} columns, us a query: auto / SciPy's cdist")
        rows = random.random((ROWS + QUERIES, width))
        for metric in OTHERS:
            options = {"p": 2.5} if metric == "minkowski" else {}
            peer = timed(partial(cdist, rows[-4:], rows[:ROWS], SCIPY.get(metric, metric), **options))[0] / 4
            print(f"  {metric:14} {seconds(rows, metric, 'auto', 64) * 1e6:9.1f} /{peer * 1e6:9.1f}")
    sys.exit(worst > ALLOWANCE)


if __name__ == "__main__":
    main()
