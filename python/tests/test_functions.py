"""A user's function as the distance: in Python, through ctypes, or compiled by Numba."""

import ctypes
import gc
import itertools
import math
import operator
import signal
import threading
import weakref

import nearwise as nw
import numba
import numpy as np
import pandas as pd
import pytest

CLASSIC = nw.METHODS[nw.METHODS.index("pivot-table") : nw.METHODS.index("decision-tree") + 1]
RANDOM = np.random.default_rng(0)
POINTS, QUERIES = RANDOM.random((400, 3)), RANDOM.random((6, 3))
DOUBLES = ctypes.POINTER(ctypes.c_double)


def gap(a, b):
    return abs(a - b)


def uphill(a, b):
    return 2 * (b - a) if b > a else a - b


def nearest_five(distance, items, queries):
    return np.argsort([[distance(query, item) for item in items] for query in queries], kind="stable")[:, :5].tolist()


@pytest.mark.parametrize("method", ["auto", *CLASSIC])
def test_every_method_answers_as_a_scan_and_counts_its_calls(method):
    options = {"tau": 1} if method == "vp-forest" else {}
    numbers = RANDOM.integers(0, 900, 400).tolist()
    for distance, assume, items, queries in [
        (math.dist, "metric", POINTS, QUERIES),
        (uphill, "quasimetric", numbers, [3, 450, 700.1, 2000]),
    ]:
        calls = itertools.count()

        def counted(a, b, distance=distance, calls=calls):
            next(calls)
            return distance(a, b)

        index = nw.Index(items, counted, assume=assume, method=method, **options)
        assert next(calls) == index.stats()["build_evaluations"]
        found = index.knn(queries, 5)
        assert found.indices.tolist() == nearest_five(distance, items, queries) and found.exact
        assert next(calls) - 1 - index.stats()["build_evaluations"] == found.cost.evaluations.sum() < 400 * len(queries)


def test_without_an_assumption_a_function_is_scanned():
    def squared(a, b):
        return (a - b) ** 2

    with pytest.warns(UserWarning, match="assume="):
        index = nw.Index([0, 3, 6], squared)
    assert index.method == "scan" and index.within([3], 9).indices.tolist() == [1, 0, 2]
    assert nw.Index([0, 3, 6], squared, method="scan").knn(k=1).indices.tolist() == [[1], [0], [1]]
    with pytest.raises(ValueError, match="must assume"):
        nw.Index([0, 3, 6], squared, method="vp-tree")


def test_a_false_claim_shows_its_items():
    with pytest.raises(nw.NotAMetricError, match=r"350 > .* row 0 is 0, row 2 is 360, row 1 is 350") as caught:
        nw.Index([0, 350, 360], lambda a, b: abs(a - b) % 360, assume="metric")
    assert caught.value.positions == [0, 2, 1] and isinstance(caught.value, ValueError)
    with pytest.raises(nw.NotAMetricError, match="not symmetric"):
        nw.Index(range(500), uphill, assume="metric")


@pytest.mark.parametrize("method", ["auto", "aesa", "vp-tree"])
def test_a_claim_that_fails_only_between_near_items_is_caught(method):
    def distance(a, b):
        return 0 if abs(a - b) == 1 else abs(a - b)

    with pytest.raises(nw.NotAMetricError, match="triangle"):
        nw.Index(range(900), distance, assume="metric", method=method)


def test_tolerance_forgives_rounding_and_loses_no_hit():
    def noisy(a, b):
        return abs(a - b) * (1 + 1e-3 * math.sin(a + b))

    with pytest.raises(nw.NotAMetricError):
        nw.Index(range(500), noisy, assume="metric")
    index = nw.Index(range(500), noisy, assume="metric", tolerance=1e-3)
    assert index.knn([7.5, 9000], 5).indices.tolist() == nearest_five(noisy, range(500), [7.5, 9000])


@pytest.mark.parametrize("method", ["auto", "laesa", "vp-tree"])
def test_tolerance_holds_for_integers_too(method):
    def rounded(a, b):
        return round(abs(a - b))

    items, queries = (1000 * np.arange(300) + POINTS[:300, 0]).tolist(), (3000 * np.arange(99) + 500.5).tolist()
    table = np.array([[rounded(query, item) for item in items] for query in queries])
    index = nw.Index(items, rounded, assume="metric", tolerance=0.01, method=method)
    assert index.count(queries, table.min(1)).tolist() == (table.min(1) == table.T).sum(0).tolist()


@pytest.mark.parametrize("bad", [math.nan, -1])
def test_a_bad_distance_names_its_pair(bad):
    def distance(a, b):
        return bad if {a, b} == {"x", "b"} else int(a != b)

    with pytest.raises(ValueError, match="from query 1 to row 1"):
        nw.Index(["a", "b"], distance, method="scan").knn(["a", "x"])
    with pytest.raises(ValueError, match="from row 2 to row 1"):
        nw.Index(["a", "b", "x"], distance, assume="metric")
    with pytest.raises(TypeError, match="must return a number, not NoneType"):
        nw.Index([1, 2], lambda a, b: None, assume="metric")
    with pytest.raises(ValueError, match="too large"):
        nw.Index([1, 2**2000], gap, assume="metric")


@pytest.mark.parametrize("threads", [None, 2])
def test_the_functions_own_exception_arrives_intact(threads):
    failure = KeyError("purple")

    def distance(a, b):
        if 777 in (a, b):
            raise failure
        return abs(a - b)

    index = nw.Index(range(400), distance, assume="metric", threads=threads)
    for call in (lambda: nw.Index(range(800), distance, assume="metric", threads=threads), lambda: index.knn([1, 777])):
        with pytest.raises(KeyError) as caught:
            call()
        assert caught.value is failure and caught.traceback[-1].name == "distance"
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(nw.Index([1], lambda a, b: next(iter(())), method="scan").nearest(2))


def test_a_function_sees_only_the_objects_themselves_on_the_callers_thread():
    items, query, seen = [{"at": at} for at in range(300)], {"at": 41.2}, set()

    def distance(a, b):
        seen.update([id(a), id(b), threading.get_ident()])
        return abs(a["at"] - b["at"])

    index = nw.Index(items, distance, assume="metric")
    assert [position for _, position in itertools.islice(index.nearest(query), 3)] == [41, 42, 40]
    assert seen == {*map(id, items), id(query), threading.get_ident()}
    assert not hasattr(index.knn([query]), "similarities")


def test_an_object_that_owns_its_index_is_collected_once_no_iterator_needs_it():
    class Owner:
        def __init__(self):
            self.index = nw.Index([(at, self) for at in range(99)], self.distance, assume="metric")

        def distance(self, a, b):
            return abs(a[0] - b[0])

    owner = Owner()
    owner, nearest = weakref.ref(owner), owner.index.nearest((7, None))
    gc.collect()
    assert owner() and next(nearest) == (0, 7)
    del nearest
    gc.collect()
    assert owner() is None


def test_a_table_gives_its_rows_and_a_string_is_no_batch():
    index = nw.Index(pd.DataFrame(POINTS, index=range(1000, 1400)), math.dist, assume="metric")
    assert index.knn(POINTS[7:8]).to_pandas()["id"].tolist() == [1007]
    with pytest.raises(TypeError, match="in an order"):
        index.knn("word")


def test_a_masked_item_is_not_called():
    found = nw.Index([1, None, 3], gap, method="scan").knn([0], 2, where=[True, False, True])
    assert found.indices.tolist() == [[0, 2]] and found.cost.evaluations.tolist() == [2]


@pytest.mark.skipif(not hasattr(signal, "SIGALRM"), reason="needs POSIX signals")
def test_a_signal_stops_a_function_that_is_not_written_in_python():
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            nw.Index(range(10**6), operator.ne, method="scan").knn(range(10**6))
    finally:
        signal.signal(signal.SIGALRM, previous)


def test_ones_own_decision_functions_make_a_kd_tree():
    def split(rows):
        axis = np.ptp(rows, axis=0).argmax()
        median = np.median(rows, axis=0)[axis]
        return lambda row: row[axis] - median

    found = nw.Index(POINTS, math.dist, assume="metric", method="decision-tree", split=split).knn(QUERIES, 5)
    assert found.indices.tolist() == nearest_five(math.dist, POINTS, QUERIES) and found.cost.evaluations.max() < 60
    with pytest.raises(nw.NotAMetricError, match="1-Lipschitz"):
        nw.Index(range(99), gap, assume="metric", method="decision-tree", split=lambda _: lambda x: 2 * x - 99)


@pytest.mark.parametrize("length", [ctypes.c_int, ctypes.c_size_t])
def test_a_ctypes_function(length):
    callback = ctypes.CFUNCTYPE(ctypes.c_double, DOUBLES, DOUBLES, length)(lambda a, b, n: math.dist(a[:n], b[:n]))
    index = nw.Index(np.asfortranarray(POINTS), callback, assume="metric", method="vp-tree", threads=2)
    assert index.knn(QUERIES.tolist(), 5).indices.tolist() == nearest_five(math.dist, POINTS, QUERIES)
    assert next(index.nearest(POINTS[9])) == (0, 9) and index.knn([]).indices.shape == (0, 1)
    with pytest.raises(ValueError, match="3 columns, and the queries 2"):
        index.knn([[1, 2]])


def test_a_compiled_function_must_be_declared_and_its_rows_must_fit():
    byte_row = ctypes.POINTER(ctypes.c_uint8)
    with pytest.raises(TypeError, match="must be declared"):
        nw.Index(POINTS, ctypes.CFUNCTYPE(ctypes.c_double, DOUBLES, DOUBLES)(gap), assume="metric")
    with pytest.raises(ValueError, match="row 1, column 0: 300 does not fit"):
        nw.Index([[1], [300]], ctypes.CFUNCTYPE(ctypes.c_double, byte_row, byte_row, ctypes.c_int)(gap), method="scan")


def test_a_numba_function_runs_as_machine_code():
    @numba.njit
    def distance(a, b):
        if a[0] < 0:
            raise KeyError("negative")
        return math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)

    index = nw.Index(POINTS, distance, assume="metric", threads=2)
    assert index.knn(QUERIES, 5).indices.tolist() == nearest_five(math.dist, POINTS, QUERIES)
    with pytest.raises(KeyError, match="negative"):
        index.knn(-QUERIES)
    with pytest.raises(ValueError, match=r"from query 0 to row \d+ is NaN"):
        index.knn([[math.nan, 0, 0]])


@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_a_numba_function_gets_queries_in_their_own_dtype(dtype):
    distance = numba.njit(lambda a, b: max(2.0 * (b[0] - a[0]), a[0] - b[0]))
    items, queries = (900 * POINTS).astype(dtype), 900 * QUERIES
    found = nw.Index(items, distance, assume="quasimetric").knn(queries, 5)
    assert found.distances.tolist() == np.sort([[distance(a, b) for b in items] for a in queries])[:, :5].tolist()


def test_queries_are_converted_for_a_numba_function_of_one_signature():
    distance = numba.njit("float64(int32[:], int32[:])")(lambda a, b: abs(a[0] - b[0]))
    assert nw.Index(np.int32([[1], [4], [9]]), distance, assume="metric").knn([[5]]).indices.tolist() == [[1]]


@pytest.mark.parametrize(
    ("metric", "options", "error", "message"),
    [
        (gap, {"assume": "norm"}, ValueError, "assume must be"),
        (gap, {"assume": True}, TypeError, "assume must be"),
        (gap, {"assume": "metric", "method": "decision-tree", "leaf_size": 1, "split": len}, TypeError, "must return"),
        (gap, {"assume": "metric", "tolerance": 1}, ValueError, "tolerance must be"),
        (gap, {"method": "scan", "tolerance": 0}, ValueError, "tolerance applies only"),
        (gap, {"assume": "metric", "p": 3}, ValueError, "p does not apply"),
        (gap, {"assume": "metric", "method": "box-tree"}, ValueError, "does not apply to a function"),
        (gap, {"assume": "metric", "split": print}, ValueError, "split does not apply"),
        ("euclidean", {"assume": "metric"}, ValueError, "assume does not apply"),
        ("euclidean", {"method": "vp-forest"}, ValueError, "needs tau"),
        ("euclidean", {"method": "aesa", "max_items": 2}, ValueError, "over max_items"),
        ("euclidean", {"method": "gnat", "pivots": 2}, ValueError, "pivots does not apply"),
        ("euclidean", {"method": "laesa", "pivot_selection": "best"}, ValueError, "farthest-first"),
        ("euclidean", {"method": "laesa", "pivots": 2.5}, TypeError, "pivots must be an integer"),
        ("euclidean", {"pivot": 2}, TypeError, "unexpected keyword"),
    ],
)
def test_bad_options(metric, options, error, message):
    with pytest.raises(error, match=message):
        nw.Index([1, 2, 3], metric, **options)


@pytest.mark.parametrize(
    ("method", "option"), [("list-of-clusters", "cluster_radius"), ("antipole-tree", "cluster_diameter")]
)
def test_clusters_may_have_a_set_width_which_a_file_keeps(method, option, tmp_path):
    nw.Index(POINTS[:2], "euclidean", method=method, **{option: 0.2}).save(tmp_path / "clusters.nwi")
    grown, usual = nw.load(tmp_path / "clusters.nwi"), nw.Index(POINTS, "euclidean", method=method)
    grown.add(POINTS[2:])
    assert grown.knn(QUERIES, 5).indices.tolist() == nearest_five(math.dist, POINTS, QUERIES)
    built = nw.Index(POINTS, "euclidean", method=method, **{option: 0.2})
    assert grown.stats()["height"] == built.stats()["height"] != usual.stats()["height"]
