"""The experiment of Stojmirović and Pestov (2007) at its full size: 100 neighbours among 23.8 million 10-mers."""

from __future__ import annotations

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import datasets
import nearwise as nw
import numpy as np
from race import timed

ROWS, MEGABYTES, SHARE = 23_817_598, 1000, 0.01
CHECKED = 100  # queries that are compared with the scan


def peak_megabytes() -> float:
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def run(method: str, count: int) -> tuple[bool, list[list[int]]]:
    proteins = datasets.swissprot()
    build, index = timed(lambda: nw.Index(nw.fragments(proteins.data, 10), "blosum62", method=method, threads=1))
    seconds, found = timed(partial(index.knn, proteins.queries[:count], 100))
    share, near = found.cost.evaluations.mean() / len(index), np.mean(found.distances[:, 0] <= 25)
    print(
        f"{method:11}{len(index):,} rows  build {build:5.2f} s  peak {peak_megabytes():4.0f} MB"
        f"{seconds / count * 1e6:8.0f} us/query  scored {share:7.2%}  a neighbour within 25: {near:.2%} of {count}"
    )
    is_met = len(index) >= ROWS and peak_megabytes() < MEGABYTES and (share < SHARE or method == "scan")
    return is_met, found.indices[:CHECKED].tolist()


if __name__ == "__main__":
    datasets.swissprot()  # built here, so that it counts in no method's memory
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        met, answers = zip(*pool.map(run, ["scan", "pigeonhole", "fs-index"], [CHECKED, 10_000, 1000]), strict=True)
    sys.exit(not all(met) or any(answer != answers[0] for answer in answers))
