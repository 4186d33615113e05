"""The cells' ratios as a grid: a panel for each size and number of threads."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from .cells import Cell


def draw(cells: list[Cell], path: Path) -> None:
    import matplotlib.pyplot as plt

    cells = [cell for cell in cells if cell.rivals]
    panels = sorted({(cell.size, cell.threads) for cell in cells})
    jobs = list(dict.fromkeys(cell.job for cell in cells))
    names = list(dict.fromkeys(f"{cell.sample} {cell.metric}" for cell in cells))
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 8})
    figure, grid = plt.subplots(len(panels), squeeze=False, figsize=(9, 6.4 * len(panels)), layout="constrained")
    for axes, (size, threads) in zip(grid.flat, panels, strict=True):
        ratios = np.full((len(names), len(jobs)), np.nan)
        for cell in (cell for cell in cells if (cell.size, cell.threads) == (size, threads)):
            row, column = names.index(f"{cell.sample} {cell.metric}"), jobs.index(cell.job)
            ratios[row, column] = cell.ratio
            axes.text(column, row, f"{cell.ratio:.{int(cell.ratio < 10)}f}", ha="center", va="center")
        axes.imshow(np.log2(ratios), cmap="RdBu", vmin=-5, vmax=5, aspect="auto", interpolation="none", alpha=0.7)
        axes.set_xticks(range(len(jobs)), [job.replace(" ", "\n") for job in jobs])
        axes.set_yticks(range(len(names)), names)
        axes.set_title(f"{size:,} rows, {threads} thread{'s' * (threads > 1)}: times as fast as the peer and the scan")
    figure.savefig(path, metadata={"Date": None})
