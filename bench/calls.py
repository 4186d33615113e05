"""Count distance calls per query when the metric is a black box: the cost that the literature measures."""

from __future__ import annotations

import argparse
import heapq
import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import datasets
import numpy as np
from datasets import Dataset
from rapidfuzz.distance import Levenshtein
from task import Job

ROWS, QUERIES = 10_000, 100
GOAL, GOAL_OVER_LAESA = 4, 1.25  # times fewer calls than the best packaged peer, and than `laesa`
BUILD_CALLS_PER_ROW = 80

Distance = Callable[[Any, Any], float]
Ask = Callable[[Any], list[float]]  # the sorted distances of one query's answer


@dataclass(frozen=True)
class Case:
    name: str
    dataset: Callable[[], Dataset[Any]]
    distance: Distance
    job: Job
    size: Any


class Counted:
    def __init__(self, distance: Distance) -> None:
        self.distance, self.calls = distance, 0

    def __call__(self, a: Any, b: Any) -> float:
        self.calls += 1
        return self.distance(a, b)


def vptree(items: list[Any], distance: Distance, case: Case) -> Ask:
    from vptree import VPTree

    # Positions stand in for the items, which it compares on ties; the last one is the query.
    held = [*items, None]
    tree = VPTree(list(range(len(items))), lambda a, b: distance(held[a], held[b]))

    def ask(query: Any) -> list[float]:
        held[-1] = query
        if case.job == "knn":
            return [d for d, _ in tree.get_n_nearest_neighbors(-1, case.size)]
        return sorted(d for d, _ in tree.get_all_in_range(-1, case.size + 1e-9))

    return ask


def pybktree(items: list[Any], distance: Distance, case: Case) -> Ask:
    from pybktree import BKTree

    tree = BKTree(distance, items)
    return lambda q: [d for d, _ in tree.find(q, case.size)]


def sklearn_ball_tree(items: list[Any], distance: Distance, case: Case) -> Ask:
    from sklearn.neighbors import BallTree

    tree = BallTree(items, leaf_size=4, metric=distance)
    return lambda q: list(tree.query([q], case.size)[0][0])


def laesa(items: list[Any], distance: Distance, case: Case) -> Ask:
    """A stated baseline: 32 farthest-first pivots, then the items by rising bound."""
    pivots, rows = [0], [[distance(items[0], item) for item in items]]
    while len(pivots) < 32:
        pivots.append(int(np.min(rows, axis=0).argmax()))
        rows.append([distance(items[pivots[-1]], item) for item in items])
    table = np.array(rows, float)

    def ask(query: Any) -> list[float]:
        known = {pivot: distance(query, items[pivot]) for pivot in pivots}
        bounds = np.abs(table - np.array([*known.values()])[:, None]).max(axis=0)
        best: list[tuple[float, int]] = []  # a max-heap on (distance, position)
        for i in np.argsort(bounds, kind="stable").tolist():
            full = case.job == "knn" and len(best) == case.size
            if (full and (-bounds[i], -i) < best[0]) or (case.job == "within" and bounds[i] > case.size):
                break
            found = known[i] if i in known else distance(query, items[i])
            (heapq.heappushpop if full else heapq.heappush)(best, (-found, -i))
        return sorted(-d for d, _ in best if case.job == "knn" or -d <= case.size)

    return ask


def nearwise(items: list[Any], distance: Distance, case: Case) -> Ask:
    import nearwise as nw

    index = nw.Index(items, distance, assume="metric")
    search = index.knn if case.job == "knn" else index.within
    return lambda q: np.ravel(search([q], case.size).distances).tolist()


def manhattan(a: Any, b: Any) -> float:
    return float(np.abs(a - b).sum())


def hamming(a: Any, b: Any) -> int:
    return int(np.bitwise_count(a ^ b).sum())


CASES = (
    Case("words-r1", datasets.words, Levenshtein.distance, "within", 1),
    Case("words-r2", datasets.words, Levenshtein.distance, "within", 2),
    Case("words-nn", datasets.words, Levenshtein.distance, "knn", 1),
    Case("hashes64-r4", datasets.hashes64, hamming, "within", 4),
    Case("letters-knn", datasets.letters, math.dist, "knn", 10),
    Case("images-nn", datasets.images, manhattan, "knn", 1),
)


def count(case: Case, peers_only: bool) -> tuple[bool, str]:
    dataset = case.dataset()
    items, queries = list(dataset.data[:ROWS]), list(dataset.queries[:QUERIES])
    rows = [sorted(case.distance(query, item) for item in items) for query in queries]
    expected = [row[: case.size] if case.job == "knn" else [d for d in row if d <= case.size] for row in rows]
    packaged = [vptree]
    if case.job == "within":
        packaged.append(pybktree)
    elif not isinstance(items[0], str):
        packaged.append(sklearn_ball_tree)

    print(f"\n{case.name}: {len(items):,} rows")
    calls, sound = {}, True
    for contender in (*packaged, laesa, *([] if peers_only else [nearwise])):
        counted = Counted(case.distance)
        ask = contender(items, counted, case)
        build, counted.calls = counted.calls / len(items), 0
        answers = [ask(query) for query in queries]
        right = all(len(a) == len(e) and np.allclose(a, e) for a, e in zip(answers, expected, strict=True))
        calls[contender] = counted.calls / len(queries)
        sound = right and build <= BUILD_CALLS_PER_ROW
        verdict = "" if right else "  WRONG"
        print(f"  {contender.__name__:18}{calls[contender]:9.1f} a query, {build:5.1f} a row to build{verdict}")
    if peers_only:
        return True, case.name
    ratio = min(calls[peer] for peer in packaged) / calls[nearwise]
    met = sound and ratio >= GOAL and calls[laesa] / calls[nearwise] >= GOAL_OVER_LAESA
    return met, f"{case.name} {ratio:.1f}x{'' if met else ' SHORT'}"


def main(cases: Sequence[Case]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--peers-only", action="store_true")
    options = parser.parse_args()
    results = [count(case, options.peers_only) for case in cases if case.name in (options.names or [case.name])]
    print("\n" + ", ".join(line for _, line in results))
    sys.exit(not all(met for met, _ in results))


if __name__ == "__main__":
    main(CASES)
