"""The peer of each cell that has one."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import peers
from task import Contender, Search, Task
from threadpoolctl import threadpool_limits

MINKOWSKI_P = 3
NORMS = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf, "minkowski": MINKOWSKI_P}


def rapidfuzz(task: Task) -> Search:
    from rapidfuzz import distance, process

    names = {"levenshtein": "Levenshtein", "indel": "Indel", "damerau": "DamerauLevenshtein", "osa": "OSA"}
    module = getattr(distance, names[task.metric.removeprefix("normalized_")])
    scorer = module.normalized_distance if task.metric.startswith("normalized") else module.distance
    matcher = process.Matcher(task.data, scorer=scorer)
    if task.job == "knn":
        return Search(lambda q: matcher.topk(q, k=task.size, workers=task.threads))
    return Search(lambda q: matcher.within(q, score_cutoff=task.size, workers=task.threads))


def scipy(task: Task) -> Search:
    from scipy.spatial import cKDTree

    tree, p = cKDTree(task.data, balanced_tree=False), NORMS[task.metric]
    if task.job == "knn":
        return Search(lambda q: tree.query(q, task.size, p=p, workers=task.threads)[0])
    return Search(lambda q: tree.query_ball_point(q, task.size, p=p, workers=task.threads))


def faiss(task: Task) -> Search:
    import faiss

    if task.metric == "hamming":
        return peers.faiss_binary_flat(task)
    kinds = {
        "sqeuclidean": "L2",
        "manhattan": "L1",
        "chebyshev": "Linf",
        "minkowski": "Lp",
        "jensen_shannon": "JensenShannon",
    }
    index = faiss.IndexFlat(task.data.shape[1], getattr(faiss, "METRIC_" + kinds.get(task.metric, "INNER_PRODUCT")))
    index.metric_arg = MINKOWSKI_P
    order = {"cosine": 2, "angular": 2, "jensen_shannon": 1}.get(task.metric)

    def scaled(rows: Any) -> Any:
        return rows if order is None else rows / np.linalg.norm(rows, order, axis=1, keepdims=True)

    index.add(scaled(task.data))
    if task.job == "knn":
        return Search(lambda q: index.search(scaled(q), task.size))
    r = task.size
    radii = {
        "cosine": 1 - r,
        "angular": np.cos(r),
        "inner_product": -r,
        "jensen_shannon": r * r,
        "minkowski": r**MINKOWSKI_P,
    }
    return Search(lambda q: index.range_search(scaled(q), float(radii.get(task.metric, r))))


def fpsim2(task: Task) -> Search:
    def words(rows: Any) -> Any:
        return np.pad(rows, [(0, 0), (0, -rows.shape[1] % 8)])

    search = peers.fpsim2(replace(task, data=words(task.data)))
    return Search(lambda q: search.run(words(q)))


def limit_threads(threads: int) -> None:
    import faiss  # noqa: F401  only a loaded library's pool is found

    threadpool_limits(threads)


def peer_of(metric: str, data: Any) -> Contender | None:
    if metric == "haversine":
        return peers.on_sphere(scipy)
    if metric == "tanimoto":
        return fpsim2
    if isinstance(data, np.ndarray):
        return scipy if metric in NORMS and data.shape[1] < 16 else faiss
    return rapidfuzz if metric.endswith(("levenshtein", "indel", "damerau", "osa")) else None
