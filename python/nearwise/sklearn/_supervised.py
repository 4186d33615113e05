"""Predicting from the nearest samples."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets

from ._base import KNeighbors, Metric, check_choice
from ._searches import Array


class _Predictor(KNeighbors):
    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Literal["uniform", "distance"] | Callable[[Array], Array] | None = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Metric = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors, self.weights, self.algorithm, self.leaf_size = n_neighbors, weights, algorithm, leaf_size
        self.metric, self.p, self.metric_params, self.n_jobs = metric, p, metric_params, n_jobs

    def _read_targets(self, y: Any) -> Array:
        if self.weights is not None and not callable(self.weights):
            check_choice("weights", self.weights, "uniform", "distance")
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        if issparse(y):
            raise TypeError("sparse targets are not supported; convert y with toarray()")
        targets: Array = check_array(y, ensure_2d=False, dtype=None, ensure_min_samples=0, input_name="y")
        return targets

    def _fit_for(self, X: Any, targets: int) -> None:
        self._fit(X)
        if targets != self.n_samples_fit_:
            del self._search
            raise ValueError(f"X and y have inconsistent numbers of samples: {self.n_samples_fit_} and {targets}")

    def _weighted_neighbours(self, X: Any) -> tuple[Array, Array | None]:
        distances, indices = self.kneighbors(X)
        if callable(self.weights):
            return indices, np.asarray(self.weights(distances), np.float64)
        if self.weights != "distance":
            return indices, None
        if (distances < 0).any():
            raise ValueError('weights="distance" needs distances of 0 or more; give a function as weights')
        with np.errstate(divide="ignore", over="ignore"):
            weights = 1 / distances
        # Samples at distance 0 share all the weight.
        is_same = np.isinf(weights)
        return indices, np.where(is_same.any(axis=1, keepdims=True), is_same, weights)


class KNeighborsClassifier(ClassifierMixin, _Predictor):  # type: ignore[misc]
    """Gives a sample the commonest class among its nearest neighbours, and of several such the first.

    Args:
        weights: Of the votes: equal, inverse to the distance, or a function from an array of distances to theirs.
        n_neighbors, algorithm, leaf_size, metric, p, metric_params, n_jobs: As for `NearestNeighbors`.

    Attributes:
        classes_: The labels in order, or where `outputs_2d_` a list with those of each output.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Indexes the samples. `y` has a label for each, or a row of them."""
        y = self._read_targets(y)
        if y.shape[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected. Give y.ravel()."
            warnings.warn(message, DataConversionWarning, stacklevel=2)
            y = y.ravel()
        check_classification_targets(y)
        self._fit_for(X, len(y))
        self.outputs_2d_: bool = y.ndim == 2
        self._outputs = [np.unique(column, return_inverse=True) for column in y.reshape(len(y), -1).T]
        self.classes_ = [classes for classes, _ in self._outputs] if self.outputs_2d_ else self._outputs[0][0]
        return self

    def predict(self, X: Any) -> Array:
        """The class of each row of X. Without X, that of each fitted sample by the others."""
        tallies = self._tallies(X)
        columns = [classes[_winners(votes)] for (classes, _), votes in zip(self._outputs, tallies, strict=True)]
        return np.column_stack(columns) if self.outputs_2d_ else columns[0]

    def predict_proba(self, X: Any) -> Any:
        """The share of the votes for each class, or a list with those of each output."""
        tallies = [votes.toarray() for votes in self._tallies(X)]
        shares = [votes / votes.sum(axis=1, keepdims=True) for votes in tallies]
        return shares if self.outputs_2d_ else shares[0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _tallies(self, X: Any) -> list[Any]:
        """The votes by query and class. They are sparse, as there may be as many classes as samples."""
        indices, weights = self._weighted_neighbours(X)
        if weights is not None and not weights.any(axis=1).all():
            raise ValueError("All neighbors of some sample have zero weights; change the function given as weights")
        votes = np.ones(indices.size) if weights is None else weights.ravel()
        indptr, tallies = np.arange(len(indices) + 1) * indices.shape[1], []
        for classes, labels in self._outputs:
            tallies.append(csr_array((votes, labels[indices].ravel(), indptr), (len(indices), len(classes)), copy=True))
            tallies[-1].sum_duplicates()
        return tallies


def _winners(votes: Any) -> Any:
    starts = votes.indptr[:-1]
    most = np.repeat(np.maximum.reduceat(votes.data, starts), np.diff(votes.indptr))
    return np.minimum.reduceat(np.where(votes.data < most, votes.shape[1], votes.indices), starts)


class KNeighborsRegressor(RegressorMixin, _Predictor):  # type: ignore[misc]
    """Gives a sample the mean target of its nearest neighbours.

    Args:
        weights: Of the mean: equal, inverse to the distance, or a function from an array of distances to theirs.
        n_neighbors, algorithm, leaf_size, metric, p, metric_params, n_jobs: As for `NearestNeighbors`.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Indexes the samples. `y` has a number for each, or a row of them."""
        y = self._read_targets(y)
        y = y if y.dtype.kind in "biuf" else check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        self._fit_for(X, len(y))
        self._targets = y
        return self

    def predict(self, X: Any) -> Array:
        """The target of each row of X. Without X, that of each fitted sample by the others."""
        indices, weights = self._weighted_neighbours(X)
        targets = self._targets.reshape(len(self._targets), -1)[indices]
        if weights is None:
            means: Array = targets.mean(axis=1)
        else:
            means = np.einsum("qk,qko->qo", weights, targets) / weights.sum(axis=1, keepdims=True)
        return means.ravel() if self._targets.ndim == 1 else means
