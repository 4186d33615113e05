"""The cost models of Navarro (2009) and the concentration bounds of Pestov (2013), corrected.

A cost is the number of distances that one query computes. The models explain trends, and cannot rank one family of
indexes against another: `nearwise.analyze` measures that. docs/theory.md has the formulas.

>>> import nearwise as nw
>>> round(nw.models.unbalance(dimension=6, retrieved=0.0001).exponent, 3)
0.522
"""

from __future__ import annotations

from typing import Any, NamedTuple, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _native

__all__ = [
    "arity",
    "bin_dimension",
    "bins",
    "cluster",
    "concentration",
    "hyperplane",
    "pivots",
    "ring",
    "sample_size",
    "unbalance",
]


class Search(TypedDict, total=False):
    """A distribution of distances, given in one of four ways, and a query's `radius` or the share `retrieved`."""

    dimension: float
    """The D of F(x) = x^D."""
    bits: int
    """Of a Hamming cube."""
    distances: ArrayLike
    """Measured ones, or the values of a histogram, with their `counts`."""
    counts: ArrayLike
    histogram: tuple[ArrayLike, ArrayLike]
    """Counts and edges, from a report or from `numpy.histogram`. A bin counts at its middle."""
    radius: float
    retrieved: float


class Pivots(NamedTuple):
    """`survival` is e, the chance that one pivot leaves an item; `best_pivots` is k*."""

    radius: float
    survival: float
    best_pivots: float
    best_cost: float
    pivots: float
    cost: float
    regime: str
    exponent: float


class Ring(NamedTuple):
    """The last three need a distribution. The best share and exponent are those of `unbalance`."""

    exponent: float
    cost: float
    mvp_cost: float
    fq_cost: float
    height: float
    radius: float | None = None
    best_inner_share: float | None = None
    best_exponent: float | None = None


class Arity(NamedTuple):
    arity: int
    exponent: float


class Unbalance(NamedTuple):
    """The feasible share is the best of those that leave the inner child at least one of the n items."""

    radius: float
    cut: float
    inner_share: float
    exponent: float
    path_length: float
    balanced_exponent: float
    feasible_inner_share: float
    feasible_exponent: float


class Cluster(NamedTuple):
    """The unclamped cost needs a dimension, and the upper bound one of 1 and balls that overlap."""

    radius: float
    height: int
    exponent: float
    cost: float
    unclamped_cost: float | None = None
    upper_bound: float | None = None


class Hyperplane(NamedTuple):
    exponent: float
    cost: float


class Concentration(NamedTuple):
    open: float
    closed: float
    chernoff: float


class Bins(NamedTuple):
    """`exceptions` is the share of the queries that may open fewer bins."""

    bins: int
    exceptions: float


def pivots(
    *, n: float = 1e6, pivots: int | None = None, pivots_per_log: float | None = None, **search: Unpack[Search]
) -> Pivots:
    """How many pivots pay, and the cost and its growth with a fixed number, or with `pivots_per_log` times ln n."""
    return Pivots(**_evaluate("pivots", n=n, pivots=pivots, pivots_per_log=pivots_per_log, **search))


def ring(
    *,
    n: float = 1e6,
    arity: int | None = None,
    inner_share: float | None = None,
    pivots: int = 2,
    shares: ArrayLike | None = None,
    entered: ArrayLike | None = None,
    **search: Unpack[Search],
) -> Ring:
    """The cost of a ring tree, of an MVP tree with `pivots` to a node, and of an FQ tree.

    A node is given by a distribution and its arity, or by its children's `shares` and the chances that they are
    `entered`.
    """
    node = {"arity": arity, "inner_share": inner_share, "shares": shares, "entered": entered}
    return Ring(**_evaluate("ring", n=n, pivots=pivots, **node, **search))


def arity(delta: float) -> Arity:
    """The best arity where each of k equal children is entered with the chance 1/k + delta."""
    return Arity(**_evaluate("arity", delta=delta))


def unbalance(*, n: float = 1e6, **search: Unpack[Search]) -> Unbalance:
    """Where to cut a binary ring tree."""
    return Unbalance(**_evaluate("unbalance", n=n, **search))


def cluster(*, arity: int, mass: float, n: float = 1e6, height: int | None = None, **search: Unpack[Search]) -> Cluster:
    """The cost of a tree in which each ball covers `mass` of its parent. By default it is balanced."""
    return Cluster(**_evaluate("cluster", n=n, arity=arity, mass=mass, height=height, **search))


def hyperplane(
    *,
    n: float = 1e6,
    arity: int | None = None,
    delta: float | None = None,
    shares: ArrayLike | None = None,
    entered: ArrayLike | None = None,
) -> Hyperplane:
    """The cost of a hyperplane tree: of equal cells entered with the chance 1/arity + delta, or of those listed."""
    return Hyperplane(**_evaluate("hyperplane", n=n, arity=arity, delta=delta, shares=shares, entered=entered))


def concentration(bits: int, eps: float) -> Concentration:
    """The concentration function of the Hamming cube of an odd number of bits, at this share of them."""
    return Concentration(**_evaluate("concentration", bits=bits, eps=eps))


def sample_size(vc_dimension: float, eps: float, delta: float) -> int:
    """So many points put every set of a family within eps of its true mass, with confidence 1 - delta."""
    return int(_evaluate("sample-size", vc_dimension=vc_dimension, eps=eps, delta=delta)["sample_size"])


def bin_dimension(depth: int, vc_dimension: float) -> float:
    """A bound on the VC dimension of a tree's bins, from that of its decision functions."""
    return float(_evaluate("bin-dimension", depth=depth, vc_dimension=vc_dimension)["bin_dimension"])


def bins(mass: float) -> Bins:
    """The fewest bins that a query opens, if neither a bin nor the concentration at half its radius is over `mass`."""
    return Bins(**_evaluate("bins", mass=mass))


def _evaluate(model: str, **inputs: Any) -> dict[str, Any]:
    if (histogram := inputs.pop("histogram", None)) is not None:
        if "distances" in inputs or "counts" in inputs:
            raise ValueError("give a histogram or distances, not both")
        counts, edges = histogram
        inputs |= {"counts": counts, "distances": np.convolve(edges, [0.5, 0.5], "valid")}
    arrays = {name: np.ravel(value) for name, value in inputs.items() if value is not None}
    for name, values in arrays.items():
        if values.dtype.kind not in "iuf":
            raise TypeError(f"{name} must be numeric, not {inputs[name]!r}")
    return _native.model(model, [(name, values.astype(np.float64)) for name, values in arrays.items()])
