"""Neighbours, and their graphs."""

from __future__ import annotations

from typing import Any, Self

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from ._base import Base, KNeighbors, Metric, Mode, RadiusNeighbors, check_mode


class NearestNeighbors(KNeighbors, RadiusNeighbors):
    """`sklearn.neighbors.NearestNeighbors`, on a `nearwise.Index`. It also takes strings, bits and sets.

    Args:
        n_neighbors: The default of `kneighbors`.
        radius: The default of `radius_neighbors`. It is inclusive.
        algorithm: One of `nearwise.METHODS`, or of scikit-learn's, which all mean "auto". A callable metric is scanned
            unless a tree or another index is named, which claims that it is a true metric.
        leaf_size: Used only where scikit-learn's own search answers.
        metric: One of scikit-learn's, one of `nearwise.METRICS`, or a function. On a table of numbers, a name that both
            have means what it does in scikit-learn.
        p: The exponent of "minkowski".
        metric_params: scikit-learn's, such as `w`, `V` and `VI`; `fold` or `period`; or a function's keywords.
        n_jobs: Threads, fixed by `fit`. By default as many as OpenMP may use, as in scikit-learn's own scans.

    Attributes:
        index_: The `nearwise.Index`, or None where scikit-learn's own search answers.
        effective_metric_, effective_metric_params_, n_samples_fit_, n_features_in_, feature_names_in_: As in
            scikit-learn. Only a table has the last two.
    """

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float | str = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Metric = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors, self.radius, self.algorithm, self.leaf_size = n_neighbors, radius, algorithm, leaf_size
        self.metric, self.p, self.metric_params, self.n_jobs = metric, p, metric_params, n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Indexes the samples. `y` is ignored."""
        self._fit(X)
        return self


class _Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Base):  # type: ignore[misc]
    mode: Mode

    def fit(self, X: Any, y: Any = None) -> Self:
        """Indexes the samples. `y` is ignored."""
        check_mode(self.mode)
        self._fit(X)
        self._n_features_out = self.n_samples_fit_
        return self


class KNeighborsTransformer(_Transformer, KNeighbors):
    """Turns samples into a graph of their nearest neighbours, for estimators with `metric="precomputed"`.

    Args:
        mode: Whether the graph holds distances or ones. With distances a row has one neighbour more, as in
            scikit-learn, since each fitted sample is its own.
        n_neighbors, algorithm, leaf_size, metric, p, metric_params, n_jobs: As for `NearestNeighbors`.
    """

    def __init__(
        self,
        *,
        mode: Mode = "distance",
        n_neighbors: int = 5,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Metric = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.mode, self.n_neighbors, self.algorithm, self.leaf_size = mode, n_neighbors, algorithm, leaf_size
        self.metric, self.p, self.metric_params, self.n_jobs = metric, p, metric_params, n_jobs

    def transform(self, X: Any) -> Any:
        """A CSR matrix with a row for each row of X, nearest first, and a column for each fitted sample."""
        return self.kneighbors_graph(X, self.n_neighbors + (self.mode == "distance"), self.mode)


class RadiusNeighborsTransformer(_Transformer, RadiusNeighbors):
    """Turns samples into a graph of those within a radius, for estimators with `metric="precomputed"`.

    Args:
        mode: Whether the graph holds distances or ones.
        radius, algorithm, leaf_size, metric, p, metric_params, n_jobs: As for `NearestNeighbors`.
    """

    def __init__(
        self,
        *,
        mode: Mode = "distance",
        radius: float | str = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Metric = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.mode, self.radius, self.algorithm, self.leaf_size = mode, radius, algorithm, leaf_size
        self.metric, self.p, self.metric_params, self.n_jobs = metric, p, metric_params, n_jobs

    def transform(self, X: Any) -> Any:
        """A CSR matrix with a row for each row of X, nearest first, and a column for each fitted sample."""
        return self.radius_neighbors_graph(X, mode=self.mode)
