"""Searches that take scikit-learn's rows and give its distances. Queries of None are the items, each without itself."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import assert_all_finite

import nearwise as nw

Array: TypeAlias = NDArray[Any]
Build: TypeAlias = Callable[[Any], nw.Index]
# A radius in another unit is widened by more than its rounding, and the hits are then cut to the one given.
WIDER = 1 + 1e-12
LONE = "X must hold a query in each row, so put a single one in a list"


class Ragged(NamedTuple):
    """The hits of each query, nearest first, as in a CSR matrix."""

    distances: Array
    indices: Array
    indptr: Array

    def spread(self, for_each_query: Any) -> Array:
        counts = np.diff(self.indptr)
        return np.repeat(np.broadcast_to(for_each_query, counts.shape), counts)

    def up_to(self, radius: Any) -> Ragged:
        kept = self.distances <= (self.spread(radius) if np.ndim(radius) else radius)
        if kept.all():
            return self
        return Ragged(self.distances[kept], self.indices[kept], np.append(0, kept.cumsum())[self.indptr])


def dense(rows: Any) -> Any:
    return rows.toarray() if issparse(rows) else rows


class Direct:
    """Items and distances as `nearwise.Index` has them. Subclasses translate both."""

    unit: float = 1
    """The index's distance for 1 of scikit-learn's."""

    def __init__(self, items: Any, build: Build) -> None:
        self.index = build(self.translated(items))

    def translated(self, rows: Any) -> Any:
        return rows

    def nearest(self, queries: Any, k: int) -> tuple[Array, Array]:
        distances, indices = self.index.knn(None if queries is None else self.translated(queries), k)
        if indices.ndim == 1:
            raise ValueError(LONE)
        if indices.shape[1] < k:
            raise ValueError(f"n_neighbors = {k}, but only {indices.shape[1]} samples can match")
        return self._converted(distances), indices

    def within(self, queries: Any, radius: Any) -> Ragged:
        reach = radius if self.unit == 1 else np.multiply(radius, self.unit * WIDER, dtype=np.float64)
        hits = self.index.within(None if queries is None else self.translated(queries), reach)
        if not isinstance(hits, nw.Hits):
            raise ValueError(LONE)
        found = Ragged(self._converted(hits.distances), hits.indices, hits.indptr)
        return found if self.unit == 1 else found.up_to(radius)

    def _converted(self, distances: Array) -> Array:
        return distances.astype(np.float64, copy=False) if self.unit == 1 else distances / self.unit


class Vectors(Direct):
    """Rows of floats, as in scikit-learn. On unsigned integers, a function's `a - b` would wrap round."""

    def translated(self, rows: Any) -> Any:
        rows = dense(rows)
        return rows if rows.dtype.kind == "f" else rows.astype(np.float64)


class Stretched(Direct):
    """Rows times a factor for each column, or times a matrix. They start from an item, so an offset costs no digits."""

    def __init__(self, items: Any, build: Build, factors: Array) -> None:
        self.factors, self.origin = factors, dense(items[:1]).astype(np.float64)
        assert_all_finite(self.origin, input_name="X")
        super().__init__(items, build)

    def translated(self, rows: Any) -> Any:
        rows = np.subtract(dense(rows), self.origin, dtype=np.float64, order="C")
        if self.factors.ndim == 1:
            return np.multiply(rows, self.factors, out=rows)
        # A BLAS product rounds a row differently from batch to batch, which would move an item from itself.
        return np.einsum("ij,jk->ik", rows, self.factors)


class Centred(Direct):
    """The correlation of two rows is their cosine, once each has lost its mean."""

    def translated(self, rows: Any) -> Any:
        assert_all_finite(rows := np.ascontiguousarray(dense(rows), np.float64), input_name="X")
        if (is_constant := are_constant(rows)).any():
            raise ValueError(f"query {is_constant.argmax()}: a constant row has no correlation")
        return rows - rows.mean(axis=1, keepdims=True)


def are_constant(rows: Array) -> Array:
    constant: Array = (rows == rows[:, :1]).all(axis=1)
    return constant


class Cosine(Direct):
    """scikit-learn puts a row of zeros at 1 from all. Such items point along an axis of their own."""

    def __init__(self, items: Any, build: Build) -> None:
        items = dense(items)
        self.zero_items = _are_zero(items)
        self.has_axis = bool(self.zero_items.any())
        self.index = build(np.column_stack([items, self.zero_items]) if self.has_axis else items)

    def nearest(self, queries: Any, k: int) -> tuple[Array, Array]:
        rows, zero = self._stand_ins(queries)
        distances, indices = super().nearest(rows, k)
        distances[zero], indices[zero] = 1, np.arange(k)
        if self.has_axis:
            distances[self.zero_items[indices]] = 1
        if queries is None:
            indices[zero] += np.arange(k) >= np.flatnonzero(zero)[:, None]
        return distances, indices

    def within(self, queries: Any, radius: Any) -> Ragged:
        rows, zero = self._stand_ins(queries)
        if not self.has_axis and not zero.any():
            return super().within(rows, radius)
        reach = np.multiply(radius, WIDER, dtype=np.float64)
        found = super().within(rows, np.where(zero & (reach >= 1), np.inf, reach))
        found.distances[found.spread(zero) | self.zero_items[found.indices]] = 1
        return found.up_to(radius)

    def _stand_ins(self, queries: Any) -> tuple[Any, Array]:
        if queries is None:
            return None, self.zero_items
        zero = _are_zero(rows := dense(queries))
        rows = rows + zero[:, None] if zero.any() else rows
        return np.pad(rows, ((0, 0), (0, 1))) if self.has_axis else rows, zero


def _are_zero(rows: Array) -> Array:
    zero: Array = rows[:, 0] == 0
    zero[zero] = ~rows[zero].any(axis=1)
    return zero


class Haversine(Direct):
    """Latitudes, longitudes and distances in radians."""

    unit = 6371.0088
    LIMITS = np.array([90.0, 360.0])

    def translated(self, rows: Any) -> Any:
        if rows.shape[1] != 2:
            raise ValueError(f"haversine takes two columns, latitude and longitude, not {rows.shape[1]}")
        degrees = np.degrees(dense(rows), dtype=np.float64)
        # The float32 nearest to a right angle is a little more.
        if (is_far := np.abs(degrees) > self.LIMITS * (1 + 1e-7)).any():
            row, column = np.argwhere(is_far)[0]
            name = ("latitude", "longitude")[column]
            raise ValueError(f"row {row}, column {column}: {rows[row, column]} is no {name} in radians")
        return nw.places(lat=degrees[:, 0].clip(-90, 90), lon=degrees[:, 1].clip(-360, 360))


class Jaccard(Direct):
    """A row is the set of its columns that are not 0."""

    def translated(self, rows: Any) -> Any:
        assert_all_finite(rows, input_name="X")
        return rows != 0


class SparseJaccard(Jaccard):
    """The sets list their columns, where a bit for each would take more room."""

    def translated(self, rows: Any) -> Any:
        return csr_array(super().translated(rows)).tolil().rows


class Hamming(Direct):
    """The share of columns that differ. A cell has a bit for each of the items' values, and one for all others."""

    def __init__(self, items: Any, build: Build, values: Array) -> None:
        self.values, self.unit = values, 2 * items.shape[1]
        super().__init__(items, build)

    def translated(self, rows: Any) -> Any:
        assert_all_finite(rows := dense(rows), input_name="X")
        planes = [np.packbits(rows == value, axis=1) for value in self.values]
        others = np.packbits(np.ones(rows.shape[1], bool)) ^ np.bitwise_or.reduce(planes)
        return np.hstack([*planes, others])


class Delegated:
    """scikit-learn's own search, where no metric of nearwise gives its numbers."""

    index = None

    def __init__(self, items: Any, **parameters: Any) -> None:
        self.model = NearestNeighbors(**parameters).fit(items)

    def nearest(self, queries: Any, k: int) -> tuple[Array, Array]:
        distances, indices = self.model.kneighbors(queries, k)
        return distances, indices

    def within(self, queries: Any, radius: Any) -> Ragged:
        graph = self.model.radius_neighbors_graph(queries, np.max(radius), "distance", sort_results=True)
        return Ragged(graph.data, graph.indices.astype(np.intp), graph.indptr).up_to(radius)
