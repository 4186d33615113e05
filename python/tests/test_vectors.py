"""Vectors, against SciPy's distances and against a scan that has no filter."""

import signal
import sys
import threading
from decimal import Decimal
from fractions import Fraction

import nearwise as nw
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

METHODS = ["auto", "scan", "box-tree", "byte-sketch", "vp-tree"]


def wrapped(queries, data, period):
    gaps = np.abs(queries[:, None] - data) % period
    return np.minimum(gaps, period - gaps)


# A metric, its options, and every distance from queries to data.
METRICS = [
    ("euclidean", {}, cdist),
    ("sqeuclidean", {}, lambda q, x: cdist(q, x, "sqeuclidean")),
    ("manhattan", {}, lambda q, x: cdist(q, x, "cityblock")),
    ("chebyshev", {}, lambda q, x: cdist(q, x, "chebyshev")),
    ("minkowski", {"p": 1.5}, lambda q, x: cdist(q, x, "minkowski", p=1.5)),
    ("minkowski", {"p": 7}, lambda q, x: cdist(q, x, "minkowski", p=7)),
    ("cosine", {}, lambda q, x: cdist(q, x, "cosine")),
    ("angular", {}, lambda q, x: np.arccos(1 - cdist(q, x, "cosine"))),
    ("inner_product", {}, lambda q, x: -q @ x.T),
    ("jensen_shannon", {}, lambda q, x: cdist(q, x, "jensenshannon")),
    ("euclidean", {"period": 0.7}, lambda q, x: np.linalg.norm(wrapped(q, x, 0.7), axis=2)),
    ("manhattan", {"period": 3}, lambda q, x: wrapped(q, x, 3).sum(axis=2)),
]
each_metric = pytest.mark.parametrize(
    ("metric", "options", "oracle"), METRICS, ids=[" ".join([name, *options]) for name, options, _ in METRICS]
)


def smooth(random, rows, width):
    """Near a space of four dimensions, so that boxes and projections prune."""
    return np.abs(random.normal(size=(rows, 4)) @ random.normal(size=(4, width)) + random.random((rows, width)) / 9)


def check_every_query(index, queries, distances, indices, random):
    """`distances` and `indices` hold all items for each query, in order. Radii lie exactly on a distance."""
    mask = random.random(len(index)) < 0.2
    for k, where in [(1, None), (7, None), (16, None), (90, None), (5, mask)]:
        kept = np.ones(indices.shape, bool) if where is None else where[indices]
        near, positions = (table[kept].reshape(len(queries), -1) for table in (distances, indices))
        found = index.knn(queries, k, where=where)
        assert_array_equal(found.indices, positions[:, :k])
        assert_array_equal(found.distances, near[:, :k])
        assert_array_equal(index.knn(queries[0], k, where=where).indices, positions[0, :k])

        radii = near[:, k - 1]
        assert_array_equal(index.within(queries, radii, where=where).indices, positions[near <= radii[:, None]])
        assert_array_equal(index.count(queries, radii, where=where), (near <= radii[:, None]).sum(axis=1))
        assert_array_equal(index.count(queries, radii, where=where, strict=True), (near < radii[:, None]).sum(axis=1))
        loose = index.knn(queries, k, where=where, eps=0.5).distances
        assert (loose <= np.maximum(near[:, :k] * 1.5, near[:, :k] / 1.5)).all()
    assert_array_equal(index.within(queries[:5], np.inf).indices, indices[:5].ravel())


def unfiltered(data, queries, metric, **options):
    """With a budget, the scan measures every row in float64."""
    found = nw.Index(data, metric, method="scan", **options).knn(queries, len(data), budget=len(data))
    assert found.exact
    return found


@each_metric
@pytest.mark.parametrize(("rows", "width", "dtype"), [(1100, 3, np.float64), (530, 70, np.float32)])
def test_every_method_gives_the_scans_answer(metric, options, oracle, rows, width, dtype):
    random = np.random.default_rng(width)
    queries, data = np.split(smooth(random, rows + 40, width), [40])
    data = data.astype(dtype)
    distances, indices = unfiltered(data, queries, metric, **options)
    expected = oracle(queries, data.astype(np.float64))
    assert_allclose(distances, np.take_along_axis(expected, indices, axis=1), rtol=1e-9, atol=1e-11)
    for method in METHODS:
        check_every_query(nw.Index(data, metric, method=method, **options), queries, distances, indices, random)


AWKWARD = {
    "a large offset": lambda rows: rows + 1e12,
    "a tiny scale": lambda rows: rows * 1e-200,
    "a huge scale": lambda rows: rows * 1e148,
    "one huge outlier": lambda rows: np.vstack([rows, rows[:1] * 1e100]),
    "heavy tails": lambda rows: np.tan(rows * 9) ** 3,
    "far queries": lambda rows: np.vstack([rows[:20] * 50.0 ** np.arange(20)[:, None], rows[20:]]),
    "masses of duplicates": lambda rows: rows[np.arange(len(rows)) % 23],
    "a grid": lambda rows: rows.round() + 1,
    "a line": lambda rows: np.outer(np.arange(len(rows)) * 37 % 301 + 1, rows[0]),
}


@pytest.mark.parametrize("shape", AWKWARD)
@pytest.mark.parametrize(("width", "method"), [(2, "box-tree"), (65, "byte-sketch")])
def test_awkward_data(shape, width, method):
    random = np.random.default_rng(width)
    queries, data = np.split(AWKWARD[shape](smooth(random, 620, width)), [20])
    for metric in ["euclidean", "manhattan", "chebyshev", "cosine", "inner_product"]:
        check_every_query(nw.Index(data, metric, method=method), queries, *unfiltered(data, queries, metric), random)


@pytest.mark.parametrize(("rows", "width", "method"), [(45_000, 3, "box-tree"), (9001, 96, "byte-sketch")])
def test_a_large_batch_is_pruned_and_exact(rows, width, method):
    data = smooth(np.random.default_rng(0), rows, width).astype(np.float32)
    index = nw.Index(data, "euclidean")
    found = index.knn(data[:6000], 10)
    assert index.method == method and len(index.stats()["structures"]) == 1
    assert found.cost.evaluations.mean() < 50
    assert_array_equal(found.indices[::200], np.argsort(cdist(data[:6000:200], data), kind="stable")[:, :10])


def unaligned(rows):
    return np.frombuffer(b"\0" + rows.tobytes(), rows.dtype, offset=1).reshape(rows.shape)


FORMS = {
    **{code: lambda rows, code=code: rows.astype(code) for code in ["f2", "f4", ">f4", ">f8", "g", "u1", "i2", ">i4"]},
    **{code: lambda rows, code=code: rows.astype(code) for code in ["i8", "u8", "O"]},
    "fortran": np.asfortranarray,
    "strided": lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
    "reversed": lambda rows: rows[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": unaligned,
    "lists": np.ndarray.tolist,
    "a generator": lambda rows: (tuple(row) for row in rows),
    "decimals": lambda rows: [[Decimal(value) for value in row] for row in rows.tolist()],
    "a pandas frame": pd.DataFrame,
    "nullable columns": lambda rows: pd.DataFrame(rows).astype("Int64"),
    "a pandas column": lambda rows: pd.Series(list(rows)),
    "a polars frame": pl.DataFrame,
    "a polars column": lambda rows: pl.Series(rows.tolist()),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_the_same_numbers_gives_the_same_answer(form):
    queries, data = np.split(np.random.default_rng(0).integers(0, 200, (60, 5)).astype(np.float64), [9])
    distances, indices = nw.Index(FORMS[form](data), "manhattan").knn(FORMS[form](queries), 4)
    assert_array_equal(indices, np.argsort(cdist(queries, data, "cityblock"), kind="stable")[:, :4])
    assert_array_equal(distances, np.sort(cdist(queries, data, "cityblock"))[:, :4])


def test_float32_rows_stay_float32_and_a_float64_query_is_not_narrowed():
    data = np.random.default_rng(0).random((500, 64), np.float32) * 3

    def size(rows, **options):
        return nw.Index(rows, "euclidean", method="scan", **options).stats()["bytes"]

    assert max(size(data), size(data, period=1)) < 1.1 * data.nbytes < size(data.astype(np.float64))
    assert nw.Index(np.float32([0.1]), "euclidean").knn(0.1).distances[0] == float(np.float32(0.1)) - 0.1


def test_the_data_is_copied():
    data = np.array([[0.0], [5.0]])
    index = nw.Index(data, "euclidean")
    data[0] = 9
    assert index.knn([1]).distances.tolist() == [1]


def test_columns_are_matched_by_name():
    frame = pd.DataFrame({"x": [0.0, 7.0], "y": [7.0, 0.0]}, index=["a", "b"])
    index, swapped = nw.Index(frame, "euclidean"), frame[["y", "x"]]
    assert index.knn(swapped).to_pandas()["id"].tolist() == ["a", "b"]
    assert index.knn(pl.DataFrame({"y": [7.0], "x": [0.0]})).indices.tolist() == [[0]]
    assert index.knn(swapped.loc["a"]).indices.tolist() == [0]
    with pytest.raises(ValueError, match="the queries have the columns"):
        index.knn(frame.rename(columns={"y": "z"}))


def test_one_axis_of_data_is_scalars():
    index = nw.Index([1, 5], "euclidean")
    assert index.knn([0, 6]).indices.tolist() == [[0], [1]]
    for lone in [0, 0.5, np.float32(0), np.array(0), Decimal(0), Fraction(1, 2)]:
        assert index.knn(lone, k=4).indices.tolist() == [0, 1]


def test_a_period_for_each_column():
    index = nw.Index([[359, 359], [-718, 0]], "chebyshev", period=[360, np.inf])
    assert index.knn([1, 1], 2).distances.tolist() == [1, 358]
    clock = nw.Index([0.1], "euclidean", period=360)
    assert clock.knn(360).distances[0] == clock.knn([360, 400]).distances[0, 0] == 0.1


def test_a_returned_similarity_returns_its_item():
    queries, data = np.split(np.random.default_rng(0).normal(size=(330, 20)), [30])
    index = nw.Index(data, "cosine", method="byte-sketch")
    least = index.knn(queries, 9).similarities[:, -1]
    assert_array_equal(index.count(queries, min_similarity=least), 9)
    assert_array_equal(index.count(queries, min_similarity=least, strict=True), 8)


@pytest.mark.parametrize("method", METHODS)
def test_duplicates_ties_and_boundaries(method):
    def build(data, metric="euclidean"):
        return nw.Index(data, metric, method=method)

    assert build([0.25] * 100_000 + [0.75]).knn(0.7, 2).indices.tolist() == [100_000, 0]
    assert build([(x, 7) for x in [*range(100), *[0] * 100]]).count([0, 7], 1) == 102
    assert build([4, 4, 9]).knn(k=1).indices.tolist() == [[1], [0], [0]]
    assert build([(0, 2), (2, 0), (0, -2), (-2, 0)]).knn([0, 0], 2).indices.tolist() == [0, 1]
    assert build([0, 10, 25]).knn([0, 10, 25], 3).indices.tolist() == [[0, 1, 2], [1, 0, 2], [2, 1, 0]]
    assert build([0.4, 0.5, 0.6]).within(0, 0.5).indices.tolist() == [0, 1]
    assert build([1, 2, 50]).within(0, 2, limit=3).indices.tolist() == [0, 1]
    assert build([0, 3, 6], "sqeuclidean").within(3, 9).indices.tolist() == [1, 0, 2]
    assert build(np.eye(300)).knn(np.zeros(300)).indices.tolist() == [0]
    for metric in ["euclidean", "cosine", "angular", "jensen_shannon"]:
        assert build([(0.1, 0.2, 0.7)], metric).within([(0.1, 0.2, 0.7)] * 1000, 0).distances.tolist() == [0] * 1000


@pytest.mark.parametrize("method", METHODS)
def test_an_empty_index_or_batch(method):
    empty = nw.Index(np.empty((0, 3)), "euclidean", method=method)
    for count in [0, 1, 19, 20, 5000]:
        assert empty.knn(np.ones((count, 3)), 2).indices.shape == (count, 0)
        assert empty.within(np.ones((count, 3)), 9).indptr.tolist() == [0] * (count + 1)
    assert nw.Index(np.eye(3), "euclidean", method=method).knn([], 2).indices.shape == (0, 2)


def test_a_huge_answer_is_counted_or_refused():
    index = nw.Index(np.random.default_rng(0).random((50_000, 2)), "euclidean")
    assert index.count(radius=2).sum() == 2 * 1_249_975_000
    with pytest.raises(MemoryError, match="count"):
        index.within(radius=2, max_result_bytes=1 << 20)


@pytest.mark.parametrize(
    ("metric", "row", "message"),
    [
        ("euclidean", [np.nan, 1], "1, column 0: NaN is not a finite number"),
        ("euclidean", [1, -np.inf], "1, column 1: -inf is not a finite number"),
        ("euclidean", [1, 1e151], "1, column 1: 1e151 is beyond the limit"),
        ("euclidean", [1, None], "1, column 1: the value is missing"),
        ("euclidean", None, "1: the value is missing"),
        ("euclidean", [1, "2"], "1, column 1: '2' is not a number"),
        ("euclidean", [0.5, 2**53 + 1], "1, column 1: float64 cannot hold 9007199254740993"),
        ("euclidean", [1, 2, 3], "1: 3 values, where rows have 2"),
        ("euclidean", {1, 2}, "1: {1, 2}, where rows have 2"),
        ("cosine", [0, 0], "1: a zero vector has no direction"),
        ("jensen_shannon", [2, -1], "1, column 1: jensen_shannon takes no negative value"),
    ],
)
def test_a_bad_row_is_named_or_skipped(metric, row, message):
    rows = ([1, 1], row, [1, 1.5])
    with pytest.raises(ValueError, match=f"^row {message}"):
        nw.Index(rows, metric)
    index = nw.Index(rows, metric, invalid="skip")
    assert index.skipped == [1] and index.within(radius=1).indices.tolist() == [2, 0]
    assert index.within(rows, limit=1).skipped == [1]
    with pytest.raises(ValueError, match=f"^query {message}"):
        nw.Index(rows[::2], metric).knn(rows)


@pytest.mark.parametrize(
    "data",
    [
        np.ma.masked_equal([[0, 1], [2, 3]], 3),
        np.array([[0, 1], [2, 2**53 + 1]]),
        pd.DataFrame({"x": [0.5, 1.5], "t": [0, 2**53 + 1]}),
        pd.DataFrame({"x": [0, 1], "y": [0, None]}, dtype="Int64"),
        pl.DataFrame({"x": [0, 1], "y": [0, None]}),
    ],
)
def test_no_container_hides_a_bad_cell(data):
    with pytest.raises(ValueError, match=r"^row 1, column 1: "):
        nw.Index(data, "euclidean")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda index: index.knn([1, 2]), ValueError, "the queries have 2 columns, and the items 3"),
        (lambda index: index.knn([[1, 2], [1, 2, 3]]), ValueError, "query 0: 2 values, where rows have 3"),
        (lambda index: index.knn([1, None, 2]), ValueError, "query 0, column 1: the value is missing"),
        (lambda index: index.within([1, 2, 3], "5km"), TypeError, "radius must be a number"),
        (lambda index: index.within([1, 2, 3], min_similarity=0.5), ValueError, "has no similarity"),
        (lambda _: nw.Index(np.ones((2, 2, 2)), "euclidean"), ValueError, "not shape"),
        (lambda _: nw.Index([[1j]], "euclidean"), TypeError, "expected real numbers"),
        (lambda _: nw.Index([[1]], "minkowski", p=0.5), ValueError, "p must be at least 1"),
        (lambda _: nw.Index([[1]], "euclidean", p=3), ValueError, "p does not apply"),
        (lambda _: nw.Index([[1]], "cosine", period=1), ValueError, "period does not apply"),
        (lambda _: nw.Index([[1]], "euclidean", period=0), ValueError, "a period must be above 0"),
        (lambda _: nw.Index([[1]], "euclidean", period=[1, 2]), ValueError, "2 periods were given for 1"),
    ],
)
def test_a_bad_call(call, error, message):
    with pytest.raises(error, match=message):
        call(nw.Index(np.eye(3), "euclidean"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("method", ["scan", "box-tree", "byte-sketch"])
def test_ctrl_c_ends_a_batch_that_would_take_many_minutes(method):
    data = np.random.default_rng(0).random((100_000, 24), np.float32)
    index = nw.Index(data, "minkowski", p=40.5, method=method)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
        index.count(radius=9)
    assert index.knn(data[7]).indices.tolist() == [7]
