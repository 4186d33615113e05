"""Time each metric and job on data that no race uses, and list the cells from the worst ratio up.

Goal: no cell is slower than its peer or than the scan, build included, beyond noise and 5 microseconds a call.
"""

from __future__ import annotations

import argparse
import fnmatch
import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from .cells import Cell, Subject
from .chart import draw
from .rivals import limit_threads
from .samples import SAMPLES


def matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatch.fnmatch(name, pattern) for pattern in patterns)


def cells(options: argparse.Namespace) -> Iterator[Cell]:
    for sample in (sample for sample in SAMPLES if matches(f"{sample.name}-{sample.metric}", options.patterns)):
        for rows in options.rows:
            data, queries = sample.split(rows)
            for threads in options.threads:
                limit_threads(threads)
                subject = Subject(sample, data, queries, threads)
                yield from (run(job) for job, run in subject.jobs().items() if matches(job, options.jobs))
                yield from subject.upkeep() if matches("upkeep", options.jobs) else ()


def line(cell: Cell) -> str:
    rivals = "".join(f"  {name} {seconds / cell.seconds:.2f}x" for name, seconds in cell.rivals.items())
    where = f"{cell.sample + '-' + cell.metric:32}{cell.rows:>8} rows, {cell.threads} threads"
    return f"{where}  {cell.job:20}{cell.seconds * 1e3:10.3f} ms{rivals}{'  LOST' * cell.is_lost}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="sample-metric; wildcards allowed")
    parser.add_argument("--jobs", nargs="+", default=["*"], help="upkeep is build, save, load, add and analyze")
    parser.add_argument("--rows", nargs="+", type=int, default=[100, 10_000, 1_000_000])
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--json", type=Path, help="also write the cells here")
    parser.add_argument("--chart", type=Path, help="also draw their ratios here, as SVG")
    options, done = parser.parse_args(), []
    for cell in cells(options):
        print(line(cell), flush=True)
        done.append(cell)
    if options.json:
        options.json.write_text(json.dumps([asdict(cell) for cell in done]))
    if options.chart:
        draw(done, options.chart)
    lost = sorted((cell for cell in done if cell.is_lost), key=lambda cell: cell.ratio)
    print(f"\n{len(lost)} of {len(done)} cells are lost:", *map(line, lost), sep="\n")
    sys.exit(bool(lost))


main()
