"""The same large jobs through Rust, Python and the command, build included.

Rust and Python begin with the items in memory. The command also reads its files and writes its rows.
Goals: Python and the command add under 20% to Rust, and the command starts in about the time of grep.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import nearwise as nw
import numpy as np
from table.samples import SAMPLES
from task import best

ROOT = Path(__file__).parents[1]
ROWS = 1_000_000
# A sample, its number of queries, and a small radius.
CASES = (
    ("polish-levenshtein", 20_000, 1),
    ("mixture6-euclidean", 200_000, 0.01),
    ("mixture200-cosine", 3_000, 0.01),
    ("signs128-hamming", 20_000, 1),
    ("tokens-jaccard", 5_000, 0.1),
    ("peptides7-pam70", 20_000, 10),
)


def programs() -> dict[str, str]:
    build = ["cargo", "build", "-q", "--release", "--workspace", "--bins", "--message-format", "json"]
    messages = map(json.loads, subprocess.check_output(build, cwd=ROOT).splitlines())
    return {message["target"]["name"]: message["executable"] for message in messages if message.get("executable")}


def write(rows: Any, stem: Path) -> tuple[Path, Path]:
    """A file for the command, and one for Rust."""
    if isinstance(rows, np.ndarray):
        np.save(stem, rows)
        rows.tofile(stem)
        return stem.with_suffix(".npy"), stem
    stem.write_text("".join((row if isinstance(row, str) else " ".join(row)) + "\n" for row in rows))
    return stem, stem


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--runs", type=int, default=2)
    options, built, worst = parser.parse_args(), programs(), 0.0
    words = ROOT / "examples/words.txt"
    for command in [built["nearwise"], "search", words, "recieve"], ["grep", "receive", words]:
        seconds = best(lambda command=command: subprocess.run(command, capture_output=True, check=True), 50)[0]
        print(f"{Path(command[0]).name} starts, answers and ends in {seconds * 1e3:.2f} ms")

    for name, count, radius in CASES:
        (sample,) = (sample for sample in SAMPLES if f"{sample.name}-{sample.metric}" == name)
        drawn, metric, threads = sample.draw(ROWS + count), sample.metric, str(options.threads)
        data, queries = drawn[count:], drawn[:count]
        width = data[0].nbytes if isinstance(data, np.ndarray) else 0
        with tempfile.TemporaryDirectory() as folder:
            files = write(data, Path(folder, "data")), write(queries, Path(folder, "queries"))
            for job, size, flag in ("knn", 10, "-k"), ("within", radius, "--radius"):
                native = [
                    built["nearwise-bench"],
                    metric,
                    str(width),
                    files[0][1],
                    files[1][1],
                    threads,
                    job,
                    str(size),
                ]
                rust, hits = min(
                    tuple(map(float, subprocess.check_output(native).split())) for _ in range(options.runs)
                )

                def in_python(case: tuple[Any, ...] = (data, metric, job, queries, size)) -> Any:
                    return getattr(nw.Index(*case[:2], threads=options.threads), case[2])(*case[3:])

                python, found = best(in_python, options.runs)
                command = [built["nearwise"], "search", files[0][0], "--queries", files[1][0], "--metric", metric]
                command += ["--threads", threads, flag, str(size), "-o", Path(folder, "hits.tsv")]
                command += ["--as", "tokens"] if metric == "jaccard" else []
                shell = best(lambda c=command: subprocess.run(c, capture_output=True, check=True), options.runs)[0]
                assert hits == found.indices.size == Path(folder, "hits.tsv").read_bytes().count(b"\n") - 1
                worst = max(worst, python / rust, shell / rust)
                print(f"{name:20} {job:7} Rust {rust:6.2f} s  Python {python / rust:.2f}x  command {shell / rust:.2f}x")
    sys.exit(worst > 1.2)


if __name__ == "__main__":
    main()
