"""Checking the types of a query's options. The native module checks their values."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._native import Metric

Threshold: TypeAlias = float | NDArray[np.float64] | None
Approximation: TypeAlias = tuple[float, float, int | None] | None


class Request(NamedTuple):
    """The native module reads the fields in this order."""

    limit: int | None = None
    mask: NDArray[np.uint8] | None = None
    include_self: bool = False
    max_result_bytes: int | None = None
    approximation: Approximation = None
    threshold: Threshold = None
    measure: int = 0
    """Whether the threshold is a radius (0), a least similarity (1) or a least score (2)."""
    strict: bool = False
    query_blocks: NDArray[np.int64] | None = None
    symmetric: str | None = None


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def choice(name: str, value: Any, *known: str) -> str:
    if not isinstance(value, str) or value not in known:
        raise ValueError(f"{name} must be {' or '.join(map(repr, known))}, not {value!r}")
    return value


def positions(name: str, given: ArrayLike) -> NDArray[np.uintp]:
    values = np.asarray(given)
    if values.ndim != 1 or (values.size and values.dtype.kind not in "iu"):
        raise TypeError(f"{name} must list positions, as np.argsort does, not {values.dtype} of shape {values.shape}")
    if values.size and values.min() < 0:
        raise ValueError(f"{name} must list positions, not {values.min()}")
    return values.astype(np.uintp)


def whole(name: str, value: Any, least: int = 1) -> int:
    if type(value) is not int:
        if isinstance(value, bool | np.bool_) or not hasattr(value, "__index__"):
            raise TypeError(f"{name} must be an integer, not {value!r}")
        value = operator.index(value)
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return value if value < sys.maxsize else sys.maxsize


def optional_whole(name: str, value: Any, least: int = 1) -> int | None:
    return None if value is None else whole(name, value, least)


def optional_number(name: str, value: Any) -> float | None:
    if value is not None and (isinstance(value, bool) or not isinstance(value, Real)):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return None if value is None else float(value)


def approximation(eps: Any, delta: Any, budget: Any) -> Approximation:
    if eps is None and delta is None and budget is None:
        return None
    return optional_number("eps", eps) or 0.0, optional_number("delta", delta) or 0.0, optional_whole("budget", budget)


class MethodOptions(TypedDict, total=False):
    arity: int | None
    pivots: int | None
    pivot_selection: Literal["random", "farthest-first", "incremental", "sparse"] | None
    inner_share: float | None
    leaf_size: int | None
    cluster_size: int | None
    cluster_radius: float | None
    cluster_diameter: float | None
    tau: float | None
    max_items: int | None


def method_options(options: MethodOptions) -> list[tuple[str, str]]:
    """The options that were given, as text."""
    for name in options.keys() - MethodOptions.__optional_keys__:
        raise TypeError(f"Index() got an unexpected keyword argument {name!r}")
    readers: dict[str, Callable[[str, Any], object]] = {
        "pivot_selection": lambda _, value: value,
        "inner_share": optional_number,
        "cluster_radius": optional_number,
        "cluster_diameter": optional_number,
        "tau": optional_number,
    }
    return [(name, str(readers.get(name, whole)(name, value))) for name, value in options.items() if value is not None]


def refuse(metric: str, **options: Any) -> None:
    for name, value in options.items():
        if value is not None:
            raise ValueError(f"{name} does not apply to {metric}")


def read_metric(name: Any, fold: Any, p: Any, period: ArrayLike | None) -> Metric:
    if not isinstance(name, str):
        raise TypeError(f"metric must be a function or one of nearwise.METRICS, not {name!r}")
    if fold is not None and not isinstance(fold, Iterable):
        raise TypeError(f'fold must name any of "case", "accents" and "space", not {fold!r}')
    if p is not None and not isinstance(p, Real):
        raise TypeError(f"p must be a number, not {p!r}")
    if period is not None and (np.asarray(period).dtype.kind not in "iuf" or np.ndim(period) > 1):
        raise TypeError(f"period must be a number, or one for each column, not {period!r}")
    folds = fold if isinstance(fold, str) else ",".join(fold or ())
    periods = None if period is None else np.ravel(period).tolist()
    return Metric(name, fold=folds or None, p=None if p is None else float(p), period=periods)


def threshold(radius: Any, min_similarity: Any, min_score: Any = None) -> tuple[Threshold, int]:
    """The one that was given, and its `Request.measure`."""
    measure = 2 if min_score is not None else int(min_similarity is not None)
    name, given = ("radius", "min_similarity", "min_score")[measure], (radius, min_similarity, min_score)[measure]
    if measure and (radius is not None or (measure == 2 and min_similarity is not None)):
        raise ValueError(f"give {'min_similarity' if radius is None else 'radius'} or {name}, not both")
    return None if given is None else _numbers(name, given), measure


def _numbers(name: str, given: Any) -> Threshold:
    if type(given) is int or type(given) is float:
        return float(given)
    values = np.asarray(given)
    if values.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be a number, or one for each query, not {given!r}")
    if values.ndim > 1:
        raise ValueError(f"{name} must be a number, or one for each query, not shape {values.shape}")
    return values.astype(np.float64) if values.ndim else float(values)


def mask(where: ArrayLike | None) -> NDArray[np.uint8] | None:
    if where is None:
        return None
    if hasattr(where, "filled") and np.any(getattr(where, "mask", False)):
        raise TypeError("where must be a boolean mask with no missing entries; fill them, as with where.filled(False)")
    entries = np.asarray(where)
    if entries.dtype != np.bool_ and entries.size:
        raise TypeError(f"where must be a boolean mask with no missing entries, not {entries.dtype}")
    if entries.ndim != 1:
        raise ValueError(f"where must have one entry for each position, not shape {entries.shape}")
    return np.ascontiguousarray(entries, np.bool_).view(np.uint8)
