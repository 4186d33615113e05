"""The progress bar of a long call."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
Report = Callable[[int, int], None]


def with_bar(call: Callable[[Report | None], T], shown: bool, unit: str) -> T:
    if not shown:
        return call(None)
    from tqdm import tqdm

    with tqdm(unit=f" {unit}", desc="nearwise") as bar:

        def report(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        result = call(report)
        total = int(bar.total or 1)
        report(total, total)
        return result
