"""Right answers by definition, in float64 or integers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from task import EARTH_KM, PEPTIDE, Array, Task, blosum62_costs, lengths, residue_codes


def distances(data: Any, metric: str, query: Any) -> Array:
    """The distance from `query` to every item."""
    if metric.endswith("levenshtein"):
        from rapidfuzz.distance import Levenshtein
        from rapidfuzz.process import cdist

        edits = np.asarray(cdist([query], data, scorer=Levenshtein.distance)[0])
        return edits if metric == "levenshtein" else edits / np.maximum(lengths(data), max(len(query), 1))
    if metric == "blosum62":
        residues = residue_codes("*".join(data))
        costs = np.pad(blosum62_costs(), ((0, 0), (0, 1)), constant_values=1000).astype(np.int16)
        windows = len(residues) - PEPTIDE + 1
        total = np.sum([costs[a][residues[i : i + windows]] for i, a in enumerate(residue_codes(query))], axis=0)
        return np.asarray(total[total < 1000])
    if metric in ("hamming", "tanimoto"):
        words, word = data.view(np.uint64), query.view(np.uint64)
        differing = np.bitwise_count(words ^ word).sum(axis=1)
        either = np.bitwise_count(words | word).sum(axis=1)
        return np.asarray(differing if metric == "hamming" else differing / np.maximum(either, 1))
    if metric == "haversine":
        (lat, lon), (lat0, lon0) = np.radians(data).T, np.radians(query)
        half = np.sin((lat - lat0) / 2) ** 2 + np.cos(lat) * np.cos(lat0) * np.sin((lon - lon0) / 2) ** 2
        return np.asarray(2 * EARTH_KM * np.arcsin(np.sqrt(half.clip(0, 1))))
    from scipy.spatial.distance import cdist

    return np.asarray(cdist([query], data, "cityblock" if metric == "manhattan" else metric)[0])


def _rows(task: Task, queries: Any) -> Iterator[Array]:
    data = task.data.astype(np.float64) if getattr(task.data, "dtype", None) == np.float32 else task.data
    return (distances(data, task.metric, query) for query in queries)


def _answer(task: Task, row: Array) -> Array:
    """Positions, by distance and then by position."""
    reach = np.partition(row, task.size - 1)[task.size - 1] if task.job == "knn" else task.size
    near = np.flatnonzero(row <= reach)
    return near[np.argsort(row[near], kind="stable")][: task.size if task.job == "knn" else None]


def digest(task: Task, queries: Any) -> Array:
    """What `Search.digest` must give for these queries."""
    answers = (row[_answer(task, row)] for row in _rows(task, queries))
    return np.array([answer if task.job == "knn" else len(answer) for answer in answers])


def cosine_pairs(task: Task) -> Array:
    """The number of pairs, where the peer selects none. Float32 products find candidates, and float64 decides."""
    units = task.data.astype(np.float64)
    units /= np.linalg.norm(units, axis=1, keepdims=True)
    narrow, total = units.astype(np.float32), 0
    for first in range(0, len(units), 1024):
        i, j = np.nonzero(narrow[first : first + 1024] @ narrow[first:].T >= 1 - task.size - 1e-3)
        total += np.count_nonzero((i < j) & (1 - (units[first + i] * units[first + j]).sum(axis=1) <= task.size))
    return np.array([total])


def confirms(task: Task, queries: Any, found: Any, checked: int = 48) -> bool:
    """Whether this project's answer has the right positions and distances, on a sample spread over it."""
    asked = task.data if task.job == "pairs" else queries
    sample = np.unique(np.linspace(0, len(asked) - 1, checked).astype(int))
    for at, row in zip(sample, _rows(task, [asked[at] for at in sample]), strict=True):
        expected = _answer(task, row)
        if task.job == "knn":
            positions, reported = found.indices[at], found.distances[at]
        elif task.job == "within":
            hits = slice(found.indptr[at], found.indptr[at + 1])
            positions, reported = found.indices[hits], found.distances[hits]
        else:
            expected = np.sort(expected[expected > at])
            positions, reported = found.j[found.i == at], found.distances[found.i == at]
        if len(set(positions.tolist())) != len(expected) or len(positions) != len(expected):
            return False
        # Floating-point sums may differ in the last bits, and near ties may then change places.
        if not np.allclose([reported, row[positions]], row[expected], rtol=1e-9, atol=1e-11):
            return False
        if row.dtype.kind in "iu" and not np.array_equal(positions, expected):
            return False
    return True
