"""The memory and the time of `nearwise dedup` on a CSV of two million names."""

from __future__ import annotations

import csv
import multiprocessing
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import datasets

ROWS = 2_000_000
MOST_BYTES, MOST_SHARE = 1.5e9, 0.2


def write_table(path: Path) -> None:
    """Real names, each about five times, with up to two typos."""
    names, draw = datasets.names().data, random.Random(0)
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["code", "name", "amount"])
        for row in range(ROWS):
            name = draw.choice(names)
            for _ in range(draw.randrange(3)):
                at = draw.randrange(len(name))
                name = name[:at] + draw.choice(["", draw.choice(name)]) + name[at + draw.randrange(2) :]
            table.writerow([f"{row:08}", name, draw.randrange(10**6) / 100])


def main(program: str = "nearwise") -> None:
    with tempfile.TemporaryDirectory() as folder:
        # Elsewhere, as a child's peak memory starts from its parent's.
        writer = multiprocessing.Process(target=write_table, args=[Path(folder, "names.csv")])
        writer.start()
        writer.join()
        options = ["--column", "name", "--min-similarity", "0.85", "--stats", "-o", f"{folder}/groups.csv"]
        child = subprocess.Popen([program, "dedup", f"{folder}/names.csv", *options], stderr=subprocess.PIPE, text=True)
        assert child.stderr is not None
        print(report := child.stderr.read())
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("the command failed")
    seconds = {step: float(time) for step, time in re.findall(r"(\w+ing) ([\d.]+) s", report.splitlines()[-1])}
    peak, share = 1024 * usage.ru_maxrss, (seconds["reading"] + seconds["writing"]) / sum(seconds.values())
    print(f"{peak / 1e9:.2f} GB (goal {MOST_BYTES / 1e9}); reading and writing {share:.1%} (goal {MOST_SHARE:.0%})")
    sys.exit(peak > MOST_BYTES or share > MOST_SHARE)


if __name__ == "__main__":
    main(*sys.argv[1:])
