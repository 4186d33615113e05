"""How much a second thread gains on a large batch."""

from __future__ import annotations

import argparse
import fnmatch
import sys
from functools import partial

import numpy as np
import product
from race import timed
from workloads import WORKLOADS, Workload

GOAL = 1.7
BATCH_SECONDS = 0.5
ROUNDS = 7


def speed_up(workload: Workload) -> float:
    """The two indexes take turns, so that a noisy moment hits both."""
    tasks = [workload.task(threads) for threads in (1, 2)]
    searches, queries = [product.nearwise(task) for task, _ in tasks], tasks[0][1]
    seconds = min(timed(partial(searches[0].run, queries))[0] for _ in range(3))
    copies = max(1, round(BATCH_SECONDS / seconds))
    batch = queries * copies if isinstance(queries, list) else np.concatenate([queries] * copies)
    laps = [[timed(partial(search.run, batch))[0] for search in searches] for _ in range(ROUNDS)]
    one, two = np.min(laps, axis=0)
    print(
        f"{workload.name:20}{len(batch):9,} queries {one:7.3f} s on one thread, {two:7.3f} s on two: {one / two:.2f}x"
    )
    return float(one / two)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="+", help="workload names; wildcards allowed")
    patterns = parser.parse_args().patterns
    batches = [one for one in WORKLOADS if one.job != "pairs" and not one.one_by_one]
    ratios = [speed_up(one) for one in batches if any(fnmatch.fnmatch(one.name, pattern) for pattern in patterns)]
    sys.exit(not ratios or min(ratios) < GOAL)


if __name__ == "__main__":
    main()
