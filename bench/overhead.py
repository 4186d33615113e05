"""The library's own share of the time, under a Python function that takes 10 microseconds a call."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any

import nearwise as nw
from calls import CASES, QUERIES, ROWS, Distance

CALL, GOAL = 10e-6, 0.1


class Clock:
    """Adds up the calls of a distance, and the time spent inside it."""

    def __init__(self, distance: Distance) -> None:
        self.distance, self.calls, self.inside = distance, 0, 0.0

    def call(self, a: Any, b: Any) -> float:
        began = perf_counter()
        self.calls += 1
        found = self.distance(a, b)
        self.inside += perf_counter() - began
        return found

    def share(self, task: Callable[[], Any]) -> tuple[float, Any]:
        """All time outside the function is the library's, the cost of entering and leaving it too."""
        self.calls, self.inside, began = 0, 0.0, perf_counter()
        result = task()
        own = perf_counter() - began - self.inside
        return own / (own + self.calls * CALL), result


def main() -> None:
    shares = []
    for case in CASES:
        dataset, clock = case.dataset(), Clock(case.distance)
        items, queries = list(dataset.data[:ROWS]), list(dataset.queries[:QUERIES])
        build, index = clock.share(partial(nw.Index, items, clock.call, assume="metric"))
        search = min(clock.share(partial(getattr(index, case.job), queries, case.size))[0] for _ in range(5))
        print(f"{case.name:12} build {build:6.1%}   queries {search:6.1%}")
        shares += build, search
    sys.exit(max(shares) >= GOAL)


if __name__ == "__main__":
    main()
