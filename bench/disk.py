"""What a paged index costs, and what packing gains. Run `python bench/disk.py [packing|costs] [rows]`."""

import math
import sys
import tempfile
import time
from pathlib import Path

import datasets
import nearwise as nw
import numpy as np
from rapidfuzz.distance import Levenshtein

METHODS = ["m-tree", "dynamic-sa-tree"]
PAGE_SIZE = 4096
K = 5


def spaces(rows):
    """Each with its metric, so many items in a random order, and 100 queries."""
    random = np.random.default_rng(0)
    words = datasets.words()
    yield "Words", "levenshtein", words.data[:rows], words.queries[:100]
    for dimension in (3, 8):
        points = random.random((rows + 100, dimension), np.float32)
        yield f"Cube, {dimension} dimensions", "euclidean", points[:rows], points[rows:]


def packing(folder, rows=100_000):
    """The pages that a query reads, against those that hold the same evaluated items when items lie as they arrived.

    Only a function can tell which items were evaluated. So each is its position, as text of the item's own length, and
    the tree is that of the built-in metric. The pages of the other layout are full, and hold nothing but items.
    """
    for name, metric, items, queries in spaces(rows):
        everything, rows = [*items, *queries], len(items)
        sizes = [len(item.encode()) if isinstance(item, str) else item.nbytes for item in everything]
        homes, evaluated = np.cumsum(sizes[:rows]) // PAGE_SIZE, set()
        if metric == "euclidean":
            everything = [tuple(item.tolist()) for item in everything]

        def distance(a, b, everything=everything, evaluated=evaluated, metric=metric):
            a, b = int(a, 16), int(b, 16)
            evaluated.add(b)
            return (math.dist if metric == "euclidean" else Levenshtein.distance)(everything[a], everything[b])

        # The file puts two quotes round a string.
        names = [f"{position:x}".rjust(size - 2, "0") for position, size in enumerate(sizes)]
        for method in METHODS:
            with nw.open(folder / f"{name} {method}", distance, assume="metric", method=method) as live:
                live.add(names[:rows])
                packed, arrived = [], []
                for query in names[rows:][:30]:
                    evaluated.clear()
                    packed.append(live.knn([query], K).cost.pages[0])
                    arrived.append(len(set(homes[list(evaluated)])))
                print(
                    f"{name}, {method}: {np.mean(packed):.0f} of {live.stats()['pages']} pages packed, "
                    f"{np.mean(arrived):.0f} of {homes[-1] + 1} as they arrived: {sum(arrived) / sum(packed):.1f}x"
                )


def seconds(call, *arguments):
    began = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - began


def costs(folder, rows=100_000):
    """Batches of 100,000, then single updates, then queries on one thread, and then half of the items removed."""
    for name, metric, items, queries in spaces(rows):
        for method in METHODS:
            path, rows = folder / f"{name} {method}.nwdb", len(items)
            with nw.open(path, metric, method=method) as live:
                build = sum(seconds(live.add, items[first : first + 100_000]) for first in range(0, rows, 100_000))
                add = np.median([seconds(live.add, query) for query in queries])
                remove = np.median([seconds(live.remove, position) for position in range(rows, rows + len(queries))])
                query = np.mean([seconds(live.knn, query, K) for query in queries])
                cost, before, size = live.knn(queries, K).cost, live.stats(), path.stat().st_size
                live.remove(np.arange(0, rows, 2))
                print(
                    f"{name}, {method}: {rows} items in {build:.1f} s and {size / 1e6:.0f} MB; add {1e3 * add:.2f} ms, "
                    f"remove {1e3 * remove:.2f} ms; a query {1e3 * query:.2f} ms, {cost.evaluations.mean():.0f} "
                    f"evaluations, {cost.pages.mean():.0f} of {before['pages']} pages; height {before['height']}; "
                    f"fill {before['fill']:.2f}, and {live.stats()['fill']:.2f} with half removed"
                )
            path.unlink()


if __name__ == "__main__":
    for measure in [packing, costs] if len(sys.argv) == 1 else [{"packing": packing, "costs": costs}[sys.argv[1]]]:
        with tempfile.TemporaryDirectory() as temporary:
            measure(Path(temporary), *map(int, sys.argv[2:]))
