"""AESA's evaluations on the cases of calls.py: what storing every pair would buy.

Its build takes 50 million distances, so each case runs under the built-in metric that equals its function.
"""

from __future__ import annotations

import math

import nearwise as nw
import numpy as np
from calls import CASES, QUERIES, ROWS, hamming, manhattan

BUILT_IN = {math.dist: "euclidean", manhattan: "manhattan", hamming: "manhattan"}


def main() -> None:
    for case in CASES:
        dataset = case.dataset()
        items, queries = dataset.data[:ROWS], dataset.queries[:QUERIES]
        if case.distance is hamming:
            items, queries = (np.unpackbits(codes, axis=1) for codes in (items, queries))
        index = nw.Index(items, BUILT_IN.get(case.distance, "levenshtein"), method="aesa")
        print(f"{case.name:12}{np.mean(getattr(index, case.job)(queries, case.size).cost.evaluations):8.1f}")


if __name__ == "__main__":
    main()
