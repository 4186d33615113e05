"""scikit-learn's metrics, and the search that answers each."""

from __future__ import annotations

from _ctypes import CFuncPtr
from collections.abc import Callable
from functools import cache, partial
from numbers import Number, Real
from typing import Any

import numpy as np
from joblib import cpu_count, effective_n_jobs
from scipy.sparse import issparse
from sklearn.neighbors import VALID_METRICS
from threadpoolctl import ThreadpoolController

import nearwise as nw

from ._searches import (
    Build,
    Centred,
    Cosine,
    Direct,
    Hamming,
    Haversine,
    Jaccard,
    SparseJaccard,
    Stretched,
    Vectors,
    are_constant,
    dense,
)

ALGORITHMS = ("auto", "ball_tree", "kd_tree", "brute")
THEIR_METRICS = frozenset().union(*VALID_METRICS.values())
ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan", "infinity": "chebyshev", "p": "minkowski"}
POWERS = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}
# Under these, X may be items as well as a table of numbers.
OF_EITHER = ("hamming", "jaccard", "haversine")
OF_VECTORS = ("angular", "inner_product", "jensen_shannon")
# With no more values than this, a cell's bits take no more room than a float64.
MOST_VALUES = 63
# Sparse rows are made dense only if that takes at most so many cells for each stored one.
MOST_CELLS = 10
# The same for bits.
MOST_BITS = 256
# A function's distance that is less than this below 0 has only been rounded there.
ROUNDING = 1e-6

PLAIN: dict[str, tuple[Callable[[Any, Build], Direct], str]] = {
    "cosine": (Cosine, "cosine"),
    "correlation": (Centred, "cosine"),
    "haversine": (Haversine, "haversine"),
    "jaccard": (Jaccard, "tanimoto"),
}


def effective(metric: Any, p: Any, given: dict[str, Any] | None) -> tuple[Any, dict[str, Any]]:
    """scikit-learn's `effective_metric_` and `effective_metric_params_`."""
    parameters = dict(given or {})
    if metric != "minkowski":
        return metric, parameters
    p, w = parameters.pop("p", p), parameters.pop("w", None)
    if not isinstance(p, Real) or not float(p) > 0:
        raise ValueError(f"p must be a number over 0, not {p!r}")
    return (POWERS[float(p)], parameters) if p in POWERS and w is None else (metric, parameters | {"p": p, "w": w})


def takes_only_items(metric: Any) -> bool:
    return isinstance(metric, nw.Matrix) or (metric in nw.METRICS and metric not in (*THEIR_METRICS, *OF_VECTORS))


def is_table(metric: Any, X: Any) -> bool:
    """Whether X is rows of numbers, to be read as scikit-learn would, and not items for `nearwise.Index`."""
    if not callable(metric) and metric not in OF_EITHER:
        return not takes_only_items(metric)
    if isinstance(X, list | tuple):
        if X and not isinstance(X[0], list | tuple | np.ndarray):
            return False
        try:
            X = np.asarray(X)
        except ValueError:
            return False
        return bool(X.dtype.kind in "biuf")
    if len(getattr(X, "shape", ())) == 2:
        return X.shape[1] != 1 or not X.shape[0] or issparse(X) or isinstance(np.asarray(X)[0, 0], Number | np.bool_)
    return hasattr(X, "__array__") and ((array := np.asarray(X)).ndim == 2 or array.dtype.kind == "f")


def search_of_items(items: Any, metric: Any, parameters: dict[str, Any], algorithm: str, n_jobs: int | None) -> Direct:
    return Direct(items, _builder(metric, parameters, algorithm, n_jobs))


def search_of_table(X: Any, metric: Any, given: dict[str, Any], algorithm: str, n_jobs: int | None) -> Direct | None:
    """None if nearwise cannot give scikit-learn's numbers, or only in far more memory."""

    def under(name: Any, **parameters: Any) -> Build:
        return _builder(name, parameters, algorithm, n_jobs)

    if callable(metric):
        if issparse(X):
            return None
        if isinstance(getattr(metric, "ctypes", metric), CFuncPtr):
            return Direct(X, under(metric, **given))
        is_compiled = hasattr(metric, "nopython_signatures")
        return Vectors(X, under(metric if is_compiled else partial(_never_negative, metric), **given))
    if issparse(X) and metric == "jaccard" and not given and X.shape[0] * X.shape[1] > MOST_BITS * X.nnz:
        return SparseJaccard(X, under(metric))
    if issparse(X) and metric in THEIR_METRICS - {"jaccard"} and X.shape[0] * X.shape[1] > MOST_CELLS * X.nnz:
        return None
    name = ALIASES.get(metric, metric)
    if name == "correlation" and are_constant(dense(X)).any():
        return None
    if name in PLAIN and not given:
        search, ours = PLAIN[name]
        return search(X, under(ours))
    if name == "hamming" and not given:
        values = _values(X := dense(X))
        return Hamming(X, under(name), values) if len(values) <= MOST_VALUES else None
    if name == "minkowski":
        rest = {"p": 2} | {key: value for key, value in given.items() if key != "w"}
        if rest["p"] < 1:
            return None
        if given.get("w") is None:
            return Vectors(X, under(name, **rest))
        # Whole numbers often lie exactly on a radius, and the root of a weight would round some of them beyond it.
        if rest["p"] == np.inf or "period" in rest or _are_whole(dense(X)):
            return None
        return Stretched(X, under(name, **rest), _for_each_column("w", given["w"], X) ** (1 / rest["p"]))
    if name == "seuclidean" and given.keys() == {"V"} and (variances := _for_each_column("V", given["V"], X)).all():
        return Stretched(X, under("euclidean"), variances**-0.5)
    if name == "mahalanobis" and (root := _root(given, X.shape[1])) is not None:
        return Stretched(X, under("euclidean"), root)
    if name in (*POWERS.values(), "sqeuclidean", *OF_VECTORS) and "w" not in given:
        return Vectors(X, under(name, **given))
    return None


def _never_negative(function: Callable[..., Any], a: Any, b: Any, /, **parameters: Any) -> Any:
    distance = function(a, b, **parameters)
    return 0.0 if -ROUNDING < distance < 0 else distance


def _are_whole(X: Any) -> bool:
    return X.dtype.kind != "f" or np.array_equal(X, np.trunc(X))


def _values(X: Any) -> Any:
    return np.array([0, 1], X.dtype) if ((X == 0) | (X == 1)).all() else np.unique(X)


def _for_each_column(name: str, given: Any, X: Any) -> Any:
    values = np.asarray(given, np.float64)
    if values.shape != X.shape[1:] or not (np.isfinite(values) & (values >= 0)).all():
        raise ValueError(f"{name} must have a number of 0 or more for each of the {X.shape[1]} features")
    return values


def _root(given: dict[str, Any], width: int) -> Any:
    """The matrix under which Mahalanobis distances are Euclidean, if there is one."""
    if list(given) not in (["V"], ["VI"]):
        return None
    try:
        inverse = np.asarray(given["VI"], np.float64) if "VI" in given else np.linalg.inv(given["V"])
        return np.linalg.cholesky((inverse + inverse.T) / 2) if inverse.shape == (width, width) else None
    except np.linalg.LinAlgError:
        return None


def _builder(metric: Any, parameters: dict[str, Any], algorithm: str, n_jobs: int | None) -> Build:
    method = "auto" if algorithm in ALGORITHMS else algorithm
    if not callable(metric):
        if unknown := sorted(parameters.keys() - {"fold", "period", "p"}):
            raise ValueError(f"metric_params has {unknown[0]!r}, which does not apply to {metric}")
        return partial(nw.Index, metric=metric, method=method, threads=_threads(n_jobs), **parameters)
    function = partial(metric, **parameters) if parameters else metric
    if algorithm in ("auto", "brute", "scan"):
        return partial(nw.Index, metric=function, method="scan")
    return partial(nw.Index, metric=function, method=method, assume="metric")


def _threads(n_jobs: int | None) -> int | None:
    """Without `n_jobs`, scikit-learn's own scans take all that OpenMP allows, which joblib lowers in its workers."""
    if n_jobs is not None:
        return int(effective_n_jobs(n_jobs))
    allowed = min((int(pool["num_threads"]) for pool in _openmp().info()), default=cpu_count())
    return allowed if allowed < cpu_count() else None


@cache
def _openmp() -> Any:
    return ThreadpoolController().select(user_api="openmp")
