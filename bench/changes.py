"""What updates and files cost. Run `python bench/changes.py [adds|loads] [rows]`."""

import sys
import tempfile
import time
from pathlib import Path

import nearwise as nw
import numpy as np

RANDOM = np.random.default_rng(0)


def spaces(rows):
    """Each metric, with so many items and 300 more as the queries."""
    rows += 300
    yield "euclidean", RANDOM.random((rows, 3))
    yield "hamming", RANDOM.integers(0, 2**63, rows)
    letters = RANDOM.choice(list("eeeaaiioonnrrttsslcdupmhgb"), (rows, 9)).view("U9").ravel().tolist()
    yield "levenshtein", [word[: 5 + at % 5] for at, word in enumerate(letters)]


def seconds(call, *arguments):
    began = time.process_time()
    call(*arguments)
    return time.process_time() - began


def against_fresh(index, fresh, queries):
    """The time of 5-NN queries over that in a fresh index, one by one and as a batch: the best of alternate runs."""
    ways = (lambda one: [one.knn(query, 5) for query in queries], lambda one: one.knn(queries, 5))
    best = [np.min([[seconds(way, one) for one in (index, fresh)] for _ in range(9)], axis=0) for way in ways]
    return " and ".join(f"{ours / theirs:.2f}x" for ours, theirs in best)


def adds(rows=1_000_000):
    """Items added one at a time, with a query after every hundred; then a fifth removed. One thread."""
    for metric, items in spaces(rows):
        items, queries = items[:rows], items[rows:]
        index, spent, means = nw.Index([], metric, threads=1), 0.0, []
        for first in range(0, rows, 100):
            spent += seconds(list, map(index.add, (items[at : at + 1] for at in range(first, first + 100))))
            index.knn(queries[0])
            if np.log10(len(index)).is_integer():
                means.append(f"{1e6 * spent / len(index):.0f} us up to {len(index):,}")
        print(f"{metric}: an add takes {', '.join(means[-3:])}; {index.stats()['segments']} segments")
        fresh = nw.Index(items, metric, threads=1)
        print(f"  queries take {against_fresh(index, fresh, queries)} of a fresh build's time")
        index.remove(np.arange(0, rows, 5))
        fresh = nw.Index([item for at, item in enumerate(items) if at % 5], metric, threads=1)
        print(f"  with a fifth removed, {against_fresh(index, fresh, queries)}", flush=True)


def loads(rows=25_000_000):
    """Files of about 1 GB, in the system's cache: loading and one query, against the build. All cores."""
    for metric, make in [
        ("euclidean", lambda: RANDOM.random((rows, 3))),
        ("euclidean", lambda: RANDOM.random((rows // 16, 16), np.float32) @ RANDOM.random((16, 128), np.float32)),
        ("hamming", lambda: RANDOM.integers(0, 2**63, rows * 3 // 4)),
    ]:
        items, began = make(), time.perf_counter()
        (index := nw.Index(items, metric)).prepare()
        built = time.perf_counter() - began
        with tempfile.TemporaryDirectory() as folder:
            index.save(path := Path(folder) / "large.nwi")
            began = time.perf_counter()
            nw.load(path).knn(items[:1], 10)
            loaded, size = time.perf_counter() - began, path.stat().st_size / 1e9
        print(f"{metric} {items.shape}, {size:.2f} GB: built in {built:.2f} s, loaded and asked in {loaded:.3f} s")


if __name__ == "__main__":
    for name in sys.argv[1:2] or ["adds", "loads"]:
        {"adds": adds, "loads": loads}[name](*map(int, sys.argv[2:]))
