"""Data that no race uses, for every metric."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import datasets
import numpy as np
from datasets import Dataset
from task import Array

QUERIES = 1000
Draw = Callable[[int], Any]


@datasets.cached
def polish() -> Dataset[list[str]]:
    """Polish words, from sjp.pl (Debian's wpolish; GPL, LGPL, MPL or CC BY)."""
    words = (datasets.debian("wpolish") / "usr/share/dict/polish").read_text().split()
    return datasets.split(datasets.distinct(words))


@datasets.cached
def source_lines() -> Dataset[list[str]]:
    """Lines of SymPy, pandas and SciPy (BSD), with their repeats."""
    wheels = datasets.pypi("sympy", "1.13.3"), datasets.pypi("pandas", "2.2.3"), datasets.pypi("scipy", "1.14.1")
    files = sorted(path for wheel in wheels for path in wheel.rglob("*.py"))
    lines = (line.strip() for path in files for line in path.read_text().splitlines())
    return datasets.split([line for line in lines if line])


def leading(whole: Callable[[], Dataset[list[str]]]) -> Draw:
    return lambda count: whole().data[:count]


def token_sets(count: int) -> list[frozenset[str]]:
    return [frozenset(re.findall(r"\w+|\S", line)) for line in source_lines().data[:count]]


def mixture(width: int, count: int) -> Array:
    """Clusters of unequal size and spread, whose variance falls along rotated axes."""
    random = np.random.default_rng(width)
    axes = (np.linalg.qr(random.normal(size=(width, width)))[0] / np.arange(1, width + 1)[:, None] ** 0.7).astype("f4")
    centres, spreads = random.standard_normal((300, width), "f4"), random.lognormal(-1, 0.5, 300).astype("f4")
    cluster = random.zipf(1.3, count) % 300
    return (centres[cluster] + spreads[cluster, None] * random.standard_normal((count, width), "f4")) @ axes


def histograms(width: int, count: int) -> Array:
    return np.exp(2 * mixture(width, count))


def places(count: int) -> Array:
    return np.clip(mixture(2, count) * [25.0, 70.0], [-90, -360], [90, 360])


def signs(width: int, threshold: float, count: int) -> Array:
    """Packed bits: on which side of random planes the points of a mixture lie."""
    points, planes = mixture(24, count), np.random.default_rng(width).standard_normal((24, width), "f4")
    parts = np.array_split(points / np.linalg.norm(points, axis=1, keepdims=True), count // 10_000 + 1)
    return np.vstack([np.packbits(part @ planes > threshold, axis=1) for part in parts])


def peptides(length: int, count: int) -> list[str]:
    windows = (
        chain[at : at + length] for chain in datasets.swissprot().data for at in range(0, len(chain) - length, length)
    )
    chosen = [next(window for window in windows if datasets.AMINO_ACIDS.issuperset(window)) for _ in range(count)]
    return datasets.shuffled(chosen)


@dataclass(frozen=True)
class Sample:
    name: str
    metric: str
    draw: Draw

    def split(self, rows: int) -> tuple[Any, Any]:
        drawn = self.draw(rows + QUERIES)
        return drawn[QUERIES:], drawn[:QUERIES]


def vectors(width: int, *metrics: str) -> list[Sample]:
    return [Sample(f"mixture{width}", metric, functools.partial(mixture, width)) for metric in metrics]


TEXT = "levenshtein", "indel", "damerau", "osa", "mismatches", "normalized_levenshtein", "normalized_indel"
SAMPLES = (
    *(Sample("polish", metric, leading(polish)) for metric in TEXT),
    Sample("lines", "levenshtein", leading(source_lines)),
    Sample("lines", "normalized_indel", leading(source_lines)),
    *vectors(2, "euclidean"),
    *vectors(6, "euclidean", "chebyshev", "minkowski"),
    *vectors(48, "sqeuclidean", "manhattan", "chebyshev", "minkowski", "angular", "inner_product"),
    *vectors(200, "cosine"),
    Sample("histograms20", "jensen_shannon", functools.partial(histograms, 20)),
    Sample("places", "haversine", places),
    Sample("signs128", "hamming", functools.partial(signs, 128, 0)),
    Sample("signs888", "tanimoto", functools.partial(signs, 888, 1.2)),
    Sample("tokens", "jaccard", token_sets),
    Sample("peptides7", "pam70", functools.partial(peptides, 7)),
    Sample("peptides14", "blosum80", functools.partial(peptides, 14)),
)
