"""How time and memory grow with the rows: points in three dimensions, and embeddings."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import datasets
import nearwise as nw
import numpy as np
from race import timed
from task import Array

random = np.random.default_rng(0)


def points(rows: int) -> Array:
    return random.random((rows, 3), np.float32)


def embeddings(rows: int) -> Array:
    """Blends of two real embeddings each, as no package has a million."""
    real = datasets.embeddings().data
    blends = real[random.integers(0, len(real), rows)]
    for part in np.array_split(blends, 20):
        part += 0.7 * real[random.integers(0, len(real), len(part))]
    return np.asarray(blends)


def report(draw: Callable[[int], Array], metric: str, rows: int, queries: int) -> None:
    data, asked = draw(rows), draw(queries)
    build, index = timed(partial(nw.Index, data, metric, threads=1))
    build += timed(index.prepare)[0]
    query = min(timed(partial(index.knn, asked, 10))[0] for _ in range(2)) / queries
    extra = (index.stats()["bytes"] - data.nbytes) / rows
    print(f"{draw.__name__:12}{rows:12,} rows  build {build:6.2f} s {query * 1e6:8.2f} us/query {extra:6.1f} bytes/row")


if __name__ == "__main__":
    for rows in (100_000, 1_000_000, 10_000_000):
        report(points, "euclidean", rows, 100_000)
    for rows in (100_000, 1_000_000):
        report(embeddings, "cosine", rows, 1000)
