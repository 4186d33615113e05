"""What all the estimators share: fitting, and the two kinds of query."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, csr_matrix
from sklearn import get_config
from sklearn.base import BaseEstimator, MultiOutputMixin
from sklearn.metrics import DistanceMetric
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

import nearwise as nw

from . import _metrics
from ._searches import Array, Delegated, Direct, Ragged

Metric: TypeAlias = str | nw.Matrix | Callable[..., Any]
Mode: TypeAlias = Literal["connectivity", "distance"]


class Base(MultiOutputMixin, BaseEstimator):  # type: ignore[misc]
    algorithm: str
    leaf_size: int
    metric: Metric
    metric_params: dict[str, Any] | None
    n_jobs: int | None
    p: float | None

    _search: Direct | Delegated

    @property
    def index_(self) -> nw.Index | None:
        """The fitted index, or None where scikit-learn's own search answers."""
        check_is_fitted(self)
        return self._search.index

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_search")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric == "nan_euclidean"
        if _metrics.takes_only_items(self.metric) and self.metric != "tanimoto":
            tags.input_tags.string = tags.input_tags.one_d_array = True
        else:
            tags.input_tags.sparse = True
        return tags

    def _fit(self, X: Any) -> None:
        self._forget("_search")
        self._check_parameters()
        metric, parameters = _metrics.effective(self.metric, self.p, self.metric_params)
        self.effective_metric_, self.effective_metric_params_ = metric, parameters
        self._of_table = _metrics.is_table(metric, X)
        X = self._read(X, reset=True)
        choose = _metrics.search_of_table if self._of_table else _metrics.search_of_items
        search = choose(X, metric, parameters, self.algorithm, self.n_jobs) or self._delegated(X)
        self.n_samples_fit_: int = X.shape[0] if search.index is None else len(search.index)
        if not self.n_samples_fit_:
            raise ValueError("X has no samples, and at least 1 is required")
        self._search = search

    def _delegated(self, X: Any) -> Delegated:
        if self.algorithm not in _metrics.ALGORITHMS:
            raise ValueError(f"algorithm={self.algorithm!r} does not apply, as scikit-learn searches this X and metric")
        shared = {name: getattr(self, name) for name in ("algorithm", "leaf_size", "metric", "n_jobs")}
        parameters = dict(self.metric_params or {})
        return Delegated(X, p=parameters.pop("p", self.p), metric_params=parameters or None, **shared)

    def _check_parameters(self) -> None:
        if isinstance(self.metric, str) and self.metric not in (known := {*nw.METRICS, *_metrics.THEIR_METRICS}):
            raise ValueError(f"unknown metric {self.metric!r}; choose from: {', '.join(sorted(known))}")
        if not callable(self.metric) and not isinstance(self.metric, str | nw.Matrix | DistanceMetric):
            raise TypeError(f"metric must be a name or a function, not {self.metric!r}")
        check_choice("algorithm", self.algorithm, *dict.fromkeys((*_metrics.ALGORITHMS, *nw.METHODS)))
        check_scalar(self.leaf_size, "leaf_size", Integral, min_val=1)
        if self.p is not None:
            check_scalar(self.p, "p", Real, min_val=0, include_boundaries="neither")
        if self.n_jobs is not None:
            check_scalar(self.n_jobs, "n_jobs", Integral)
        if not isinstance(self.metric_params, dict | None):
            raise TypeError(f"metric_params must be a dict or None, not {self.metric_params!r}")
        if self.p is not None and "p" in (self.metric_params or ()):
            warnings.warn("p is in metric_params, so the parameter p is ignored", SyntaxWarning, stacklevel=4)

    def _read(self, X: Any, reset: bool) -> Any:
        if self._of_table:
            # An index finds the values that are not finite itself, and names their row.
            checks_values = self.metric == "precomputed"
            return validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=checks_values)
        if len(getattr(X, "shape", ())) == 2:
            validate_data(self, X, reset=reset, skip_check_array=True)
            return np.asarray(X)[:, 0] if X.shape[1] == 1 and np.asarray(X).dtype.kind in "OUT" else X
        if reset:
            self._forget("n_features_in_", "feature_names_in_")
        return X

    def _forget(self, *names: str) -> None:
        for name in vars(self).keys() & names:
            delattr(self, name)

    def _queries(self, X: Any) -> Any:
        """scikit-learn's checks take far longer than one query, so they run only where they might object."""
        if not hasattr(self, "_search"):
            check_is_fitted(self)
        is_plain = type(X) is np.ndarray and X.dtype.kind == "f" and X.size and not hasattr(self, "feature_names_in_")
        if X is None or (is_plain and X.shape[1:] == (getattr(self, "n_features_in_", None),)):
            return X
        return self._read(X, reset=False)

    def _graph(self, found: Ragged, mode: Mode) -> Any:
        values = found.distances if mode == "distance" else np.ones(len(found.indices))
        kind = csr_array if get_config().get("sparse_interface") == "sparray" else csr_matrix
        return kind((values, found.indices, found.indptr), shape=(len(found.indptr) - 1, self.n_samples_fit_))


class KNeighbors(Base):
    n_neighbors: int

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """The distances and indices of the nearest samples to each row of X, by distance and then by index.

        Without X each sample asks, and leaves itself out.
        """
        queries, k = self._queries(X), self.n_neighbors if n_neighbors is None else n_neighbors
        if type(k) is not int or k < 1:
            check_scalar(k, "n_neighbors", Integral, min_val=1)
        if k + (X is None) > self.n_samples_fit_:
            raise ValueError(
                f"Expected n_neighbors {'<' if X is None else '<='} n_samples_fit, "
                f"but n_neighbors = {k}, n_samples_fit = {self.n_samples_fit_}"
                + (" (1 sample)" if self.n_samples_fit_ == 1 else "")
            )
        found = self._search.nearest(queries, int(k))
        return found if return_distance else found[1]

    def kneighbors_graph(self, X: Any = None, n_neighbors: int | None = None, mode: Mode = "connectivity") -> Any:
        """What `kneighbors` finds, as a CSR matrix of ones or of distances, with a row for each query."""
        check_mode(mode)
        distances, indices = self.kneighbors(X, n_neighbors)
        indptr = np.arange(len(indices) + 1) * indices.shape[1]
        return self._graph(Ragged(distances.ravel(), indices.ravel(), indptr), mode)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.n_neighbors is not None:
            check_scalar(self.n_neighbors, "n_neighbors", Integral, min_val=1)


class RadiusNeighbors(Base):
    radius: float | str

    def radius_neighbors(
        self, X: Any = None, radius: ArrayLike | None = None, return_distance: bool = True, sort_results: bool = False
    ) -> Any:
        """For each row of X, an array of the distances and one of the indices of the samples at or within the radius.

        They are nearest first, whatever `sort_results` says. Without X each sample asks, and leaves itself out.
        """
        if sort_results and not return_distance:
            raise ValueError("return_distance must be True if sort_results is True.")
        distances, indices, indptr = self._within(X, radius)
        ends = indptr.tolist()
        spans = list(map(slice, ends, ends[1:]))
        return (_cut(distances, spans), _cut(indices, spans)) if return_distance else _cut(indices, spans)

    def radius_neighbors_graph(
        self, X: Any = None, radius: ArrayLike | None = None, mode: Mode = "connectivity", sort_results: bool = False
    ) -> Any:
        """What `radius_neighbors` finds, as a CSR matrix of ones or of distances, with a row for each query."""
        check_mode(mode)
        return self._graph(self._within(X, radius), mode)

    def _within(self, X: Any, radius: ArrayLike | None) -> Ragged:
        queries, reach = self._queries(X), self.radius if radius is None else radius
        if self._of_table and np.asarray(reach).dtype.kind not in "iuf":
            raise TypeError(f"radius must be a number, or one for each query, not {reach!r}")
        return self._search.within(queries, reach)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.radius is not None and not (isinstance(self.radius, str) and self.metric == "haversine"):
            check_scalar(self.radius, "radius", Real, min_val=0 if self.metric != "inner_product" else None)


def _cut(values: Array, spans: list[slice]) -> Array:
    return np.fromiter(map(values.__getitem__, spans), object, len(spans))


def check_choice(name: str, value: Any, *known: str) -> None:
    if not isinstance(value, str) or value not in known:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, known))}, not {value!r}")


def check_mode(mode: Any) -> None:
    check_choice("mode", mode, "connectivity", "distance")
