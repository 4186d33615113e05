"""Tests the claims of the theory on the real indexes, and draws the plots of docs/theory.md.

Everything is a seeded count of evaluations, so every machine draws the same plots. Name some plots to draw only those.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from inspect import signature
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import nearwise as nw
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator, PercentFormatter

FOLDER = Path(__file__).parents[1] / "docs" / "plots"
QUERIES = 100
SIZES = (1000, 4000, 16_000, 64_000)
ITEMS = 16_000
RETRIEVED = 0.0001
COLOURS = ("#2f62c9", "#d97400", "#0b9373", "#b8459b", "#6b7280", "#b91c1c", "#0891b2")
TREES = ("vp-tree", "mvp-tree", "bk-tree", "fq-tree", "bisector-tree", "m-tree", "antipole-tree", "list-of-clusters")
TREES += ("gh-tree", "voronoi-tree", "gnat", "sa-tree", "dynamic-sa-tree", "decision-tree", "fhq-tree")


class Space:
    """Uniform points of the unit cube or of the Hamming cube, and other such points as the queries."""

    def __init__(self, dimension: int, *, bits: bool = False, items: int = ITEMS) -> None:
        draw, self.metric = (nw.datasets.hamming_cube, "hamming") if bits else (nw.datasets.cube, "euclidean")
        self.data, self.queries = draw(items, dimension), draw(QUERIES, dimension, seed=1)

    def radius(self, share: float = RETRIEVED) -> float:
        """The radius that retrieves this share."""
        return float(
            np.quantile(
                nw.Index(self.data, self.metric).knn(self.queries, 1000).distances, share * len(self.data) / 1000
            )
        )

    def distances(self) -> Any:
        return nw.Index(self.data[:2000], self.metric).knn(self.queries, 2000).distances

    def index(self, method: str, items: int | None = None, **options: Any) -> nw.Index:
        return nw.Index(self.data[:items], self.metric, method=method, **options)

    def ask(self, index: nw.Index, radius: float | None) -> float:
        """The mean evaluations at this radius, or for the nearest item."""
        found = index.knn(self.queries, 1) if radius is None else index.within(self.queries, radius)
        return float(np.mean(found.cost.evaluations))

    def cost(
        self, method: str, radius: float | None, items: int | None = None, seeds: int = 1, **options: Any
    ) -> float:
        costs = [self.ask(self.index(method, items, seed=seed, **options), radius) for seed in range(seeds)]
        return float(np.mean(costs))


def slope(costs: list[float]) -> float:
    return float(np.polyfit(np.log(SIZES), np.log(costs), 1)[0])


def against_size(axes: Axes, title: str) -> None:
    axes.set(title=title, xscale="log", yscale="log", xlabel="items", ylabel="evaluations for a query")


def with_ticks(axes: Axes, ticks: Any) -> None:
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())


def pivots(left: Axes, right: Axes) -> None:
    cube, bits = Space(8, items=SIZES[-1]), Space(64, bits=True, items=SIZES[-1])
    for axes, space, radius, title in (
        (left, bits, 4, "Hamming cube of 64 bits, radius 4"),
        (right, cube, cube.radius(), "Cube of 8 dimensions, 0.01% retrieved"),
    ):
        search = {"distances": space.distances(), "radius": radius}
        regimes: dict[str, Callable[[int], float]] = {
            "6 pivots": lambda _: 6,
            "ln n pivots": math.log,
            "k* pivots": lambda n, search=search: nw.models.pivots(n=n, **search).best_pivots,
        }
        for colour, (name, count) in zip(COLOURS, regimes.items(), strict=False):
            tables = [(n, round(count(n))) for n in SIZES]
            costs = [space.cost("pivot-table", radius, n, pivots=k, pivot_selection="random") for n, k in tables]
            axes.plot(SIZES, costs, "o-", color=colour, label=f"{name}: slope {slope(costs):.2f}")
            axes.plot(SIZES, [nw.models.pivots(n=n, pivots=k, **search).cost for n, k in tables], ":", color=colour)
        axes.plot([], [], ":", color="black", label="model")
        against_size(axes, title)


def trees(left: Axes, right: Axes) -> None:
    for axes, dimension in ((left, 4), (right, 12)):
        space = Space(dimension, items=SIZES[-1])
        methods = ["vp-tree", "gh-tree", "bisector-tree", "gnat"]
        runs = nw.compare(
            space.data, space.metric, radius=space.radius(), queries=space.queries, methods=methods, sizes=SIZES
        )
        for method in methods:
            own = [run for run in runs if run.method == method]
            label = f"{method}: slope {own[0].exponent:.2f}, model {own[0].model_exponent:.2f}"
            axes.plot(SIZES, [run.evaluations for run in own], "o-", label=label)
        against_size(axes, f"Cube of {dimension} dimensions, 0.01% retrieved")


def sweep(axes: Axes, method: str, option: str, values: tuple[float, ...], usual: float) -> None:
    """The cost beside that at the usual value, with a star on the best."""
    for dimension in (2, 4, 8, 16):
        space = Space(dimension, items=ITEMS // 2)
        radius = space.radius()
        costs = np.array([space.cost(method, radius, seeds=3, **{option: value}) for value in values])
        costs /= costs[values.index(usual)]
        (line,) = axes.plot(values, costs, "o-", label=f"{dimension} dimensions")
        axes.plot(values[costs.argmin()], costs.min(), "*", color=line.get_color(), markersize=13)
    axes.set(title=f"{method}, 0.01% retrieved", xlabel=option, ylabel=f"evaluations, against those at {usual}")
    axes.set_yscale("log", base=2)
    axes.yaxis.set_major_locator(LogLocator(2, (1, 1.5)))
    axes.yaxis.set_major_formatter("{x:g}")
    with_ticks(axes, values)


def arity(left: Axes, middle: Axes, right: Axes) -> None:
    sweep(left, "vp-tree", "arity", (2, 4, 8, 16, 32), 2)
    sweep(middle, "gh-tree", "arity", (2, 4, 8, 16, 32), 2)
    sweep(right, "gnat", "arity", (2, 4, 8, 16, 32), 2)


def balance(left: Axes, right: Axes) -> None:
    sweep(left, "vp-tree", "inner_share", (0.02, 0.05, 0.1, 0.25, 0.5), 0.5)
    sweep(right, "bisector-tree", "inner_share", (0.1, 0.2, 0.3, 0.4, 0.5), 0.5)


def clusters(left: Axes, right: Axes) -> None:
    dimensions = (2, 4, 8, 12, 16, 24)
    spaces = [(space, space.radius()) for space in (Space(dimension, items=ITEMS // 2) for dimension in dimensions)]
    costs = {"list-of-clusters": [space.cost("list-of-clusters", radius, cluster_size=16) for space, radius in spaces]}
    for method in ("vp-tree", "m-tree", "gh-tree", "sa-tree", "gnat", "pivot-table"):
        costs[method] = [space.cost(method, radius) for space, radius in spaces]
    for method, own in costs.items():
        left.plot(dimensions, own, "o-", label=method)
        right.plot(dimensions, np.divide(own, costs["list-of-clusters"]), "o-")
    left.set(title="Cubes, 0.01% retrieved", xlabel="dimensions", ylabel="evaluations for a query", yscale="log")
    right.set(title="The same, against the List of Clusters", xlabel="dimensions", ylabel="ratio of evaluations")


def hamming(left: Axes, right: Axes) -> None:
    lengths, items = (12, 16, 24, 32, 48, 64, 96, 128), ITEMS // 4
    spaces = [Space(bits, bits=True, items=items) for bits in lengths]
    for method in TREES:
        shares = [space.cost(method, None) / items for space in spaces]
        left.plot(
            lengths, shares, color=COLOURS[0], alpha=0.5, label=f"{len(TREES)} trees" if method == TREES[0] else None
        )
    left.plot(lengths, [space.cost("aesa", None) / items for space in spaces], "o-", color=COLOURS[1], label="aesa")
    left.set(title="The nearest item in the Hamming cube", xlabel="bits", ylabel="share of the items evaluated")
    left.yaxis.set_major_formatter(PercentFormatter(1))
    with_ticks(left, lengths)

    space, flips = Space(101, bits=True), range(26)
    exact = [nw.models.concentration(101, flip / 101) for flip in flips]
    right.plot(flips, [mass.chernoff for mass in exact], label="Chernoff bound")
    right.plot(flips, [mass.open for mass in exact], label="Harper's theorem")
    right.plot(*nw.analyze(space.data, space.metric, budget=500_000).concentration, "o", label="analyze")
    right.set(title="Concentration at 101 bits", xlabel="ε, in bits", ylabel="α(ε)", yscale="log")


def main(names: list[str]) -> None:
    style = {"font.size": 9, "axes.titlesize": 10, "lines.markersize": 3.5, "axes.grid": True, "grid.color": "#e5e7eb"}
    style |= {"axes.spines.top": False, "axes.spines.right": False, "svg.fonttype": "none", "svg.hashsalt": ""}
    plt.rcParams.update(style | {"axes.prop_cycle": plt.cycler(color=COLOURS), "legend.edgecolor": "none"})
    FOLDER.mkdir(exist_ok=True)
    plots = {plot.__name__: plot for plot in (pivots, trees, arity, balance, clusters, hamming)}
    for name in names or plots:
        figure, row = plt.subplots(1, len(signature(plots[name]).parameters), figsize=(9, 3.5), layout="constrained")
        plots[name](*row)
        for axes in row:
            if axes.get_legend_handles_labels()[0]:
                axes.legend(fontsize=8)
        figure.savefig(FOLDER / f"{name}.svg", metadata={"Date": None, "Creator": None})
        print(f"drew {name}.svg", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
