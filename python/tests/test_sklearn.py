"""The estimators give scikit-learn's results, and keep its conventions."""

import doctest
import inspect
import pickle
import subprocess
import sys
from pathlib import Path

import nearwise as nw
import nearwise.sklearn as ours
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn
import sklearn.neighbors as theirs
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import DBSCAN
from sklearn.exceptions import NotFittedError
from sklearn.manifold import TSNE, Isomap
from sklearn.metrics import DistanceMetric
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from threadpoolctl import threadpool_limits

RANDOM = np.random.default_rng(0)
X, Q = RANDOM.normal(size=(150, 4)), RANDOM.normal(size=(30, 4))
W = np.array([1, 2, 0.5, 3])
WORDS = ["cat", "cot", "coat", "house", "mouse", "louse", "zebra"]


def both(name, **parameters):
    return getattr(ours, name)(**parameters), getattr(theirs, name)(**parameters)


def scaled(a, b, by=1):
    return by * np.abs(a - b).sum()


def letters_apart(a, b):
    return len(set(a) ^ set(b))


def assert_same_graph(graph, expected):
    assert (type(graph), graph.shape, graph.dtype) == (type(expected), expected.shape, expected.dtype)
    assert_array_equal(graph.indptr, expected.indptr)
    assert_array_equal(graph.indices, expected.indices)
    assert_allclose(graph.data, expected.data, atol=1e-7)


def assert_same_answers(model, expected, queries):
    for asked in (queries, None):
        (distances, indices), right = model.kneighbors(asked), expected.kneighbors(asked)
        assert_allclose(distances, right[0], atol=1e-7)
        assert_array_equal(indices, right[1])
        assert (distances.dtype, indices.dtype) == (right[0].dtype, right[1].dtype)
        arguments = asked, np.median(distances) * 1.001, "distance", True
        assert_same_graph(model.radius_neighbors_graph(*arguments), expected.radius_neighbors_graph(*arguments))


def assert_agrees_with_table(model, queries, table, radii):
    """Where distances tie, scikit-learn's order is not defined. Ours is by index."""
    if queries is None:
        table = table + np.diag(np.full(len(table), np.inf))
    distances, indices = model.kneighbors(queries, 6)
    assert_allclose(distances, np.sort(table)[:, :6], atol=1e-12)
    assert_array_equal(indices, np.argsort(table, kind="stable")[:, :6])
    for radius in radii:
        found = model.radius_neighbors_graph(queries, radius).toarray()
        assert_array_equal(found, table <= np.reshape(radius, (-1, 1)))


@pytest.mark.parametrize("name", ours.__all__)
def test_check_estimator(name):
    estimator, original = both(name)
    outcomes = estimator_checks.check_estimator(estimator, on_skip=None)
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 35
    estimator_checks.check_dataframe_column_names_consistency(name, estimator)
    assert estimator.get_params() == original.get_params()
    assert estimator.__sklearn_tags__() == original.__sklearn_tags__()
    for method in (method for method in dir(type(original)) if not method.startswith(("_", "set_"))):
        parameters = (inspect.signature(getattr(model, method)).parameters for model in (estimator, original))
        assert list(next(parameters))[: len(theirs_ := list(next(parameters)))] == theirs_


@pytest.mark.filterwarnings("ignore:Precomputed sparse input was not sorted")
@pytest.mark.parametrize("metric", ["precomputed", "hamming"])
def test_check_estimator_under_other_metrics(metric):
    outcomes = estimator_checks.check_estimator(ours.KNeighborsTransformer(metric=metric), on_skip=None)
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 35


@pytest.mark.filterwarnings("ignore:Mind that")
@pytest.mark.parametrize(
    ("parameters", "is_indexed"),
    [
        *(({"metric": name}, True) for name in ["l1", "l2", "cityblock", "infinity", "p", "sqeuclidean"]),
        *(({"metric": name}, True) for name in ["euclidean", "manhattan", "chebyshev", "cosine", "correlation"]),
        *(({"p": p}, True) for p in [1, 2, 3.5, np.inf]),
        *(({"algorithm": name, "n_jobs": -1}, True) for name in ["brute", "kd_tree", "ball_tree"]),
        ({"p": None, "metric_params": {"p": 3}}, True),
        ({"p": 3, "metric_params": {"w": W}}, True),
        ({"metric": "seuclidean", "metric_params": {"V": W}}, True),
        ({"metric": "mahalanobis", "metric_params": {"V": np.cov(X.T)}}, True),
        ({"metric": "mahalanobis", "metric_params": {"VI": np.cov(X.T)}}, True),
        ({"metric": scaled, "metric_params": {"by": 2}}, True),
        ({"metric": scaled, "algorithm": "ball_tree"}, True),
        ({"metric": "mahalanobis", "metric_params": {"VI": np.diag([1.0, 1, 1, 0])}}, False),
        ({"metric": "canberra"}, False),
        ({"metric": "nan_euclidean"}, False),
        ({"p": 0.5}, False),
    ],
)
def test_metrics(parameters, is_indexed):
    model, expected = (one.fit(X[:60]) for one in both("NearestNeighbors", **parameters))
    assert_same_answers(pickle.loads(pickle.dumps(model)), expected, Q)
    assert isinstance(model.index_, nw.Index) == is_indexed
    assert model.effective_metric_ == expected.effective_metric_
    assert model.effective_metric_params_.keys() == expected.effective_metric_params_.keys()
    assert not is_indexed or model.kneighbors(X[7:8], 1)[0] == 0


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64])
@pytest.mark.parametrize("algorithm", ["auto", "ball_tree"])
def test_a_function_gets_floats(dtype, algorithm):
    rows = np.random.default_rng(1).integers(0, 4, (30, 6)).astype(dtype)
    model = ours.NearestNeighbors(metric=scaled, algorithm=algorithm).fit(rows)
    assert_agrees_with_table(model, rows[:9], cdist(rows[:9], rows, "cityblock"), [2])


def test_a_function_may_round_below_zero():
    def cosine(a, b):
        return 1 - a @ b / np.linalg.norm(a) / np.linalg.norm(b)

    assert min(map(cosine, Q, Q)) < 0
    assert_same_answers(*(one.fit(Q) for one in both("NearestNeighbors", metric=cosine)), Q)
    with pytest.raises(ValueError, match="must be 0 or more"):
        ours.NearestNeighbors(metric=lambda a, b: -1).fit(Q).kneighbors()


@pytest.mark.parametrize("dtype", [int, float])
def test_weights_keep_whole_numbers_on_the_radius(dtype):
    rows = np.random.default_rng(1).integers(0, 9, (99, 3)).astype(dtype)
    model = ours.NearestNeighbors(radius=2, metric_params={"w": np.full(3, 2.0)}).fit(rows)
    assert_array_equal(model.radius_neighbors_graph(rows).toarray(), cdist(rows, rows, "sqeuclidean") <= 2)


def test_large_values():
    models = both("NearestNeighbors", metric="seuclidean", metric_params={"V": W}, algorithm="ball_tree")
    assert_same_answers(*(one.fit(X + 1e12) for one in models), Q + 1e12)
    nanoseconds = (X * 1e15).astype(np.int64) + 1_700_000_000_000_000_001
    assert_same_answers(*(one.fit(nanoseconds) for one in both("NearestNeighbors")), nanoseconds[:9])


def test_a_constant_row_has_no_correlation():
    rows = np.vstack([np.full(4, 0.1), X])
    found, right = (one.fit(rows).kneighbors(Q) for one in both("NearestNeighbors", metric="correlation"))
    assert_allclose(found, right)
    with pytest.raises(ValueError, match="query 0: a constant row"):
        ours.NearestNeighbors(metric="correlation").fit(X).kneighbors(rows)


def test_very_sparse_rows_stay_small_under_jaccard():
    narrow = np.random.default_rng(1).random((60, 11)) < 0.3
    narrow[:2] = False
    wide = scipy.sparse.hstack([scipy.sparse.csr_array((60, 10**6)), narrow], "csr")
    model, measure = ours.NearestNeighbors(metric="jaccard").fit(wide), DistanceMetric.get_metric("jaccard").pairwise
    assert model.index_.stats()["bytes"] < 10**5
    assert_agrees_with_table(model, wide[:9], measure(narrow[:9], narrow), [0, 0.5])
    assert_agrees_with_table(model, wide[:1].toarray(), measure(narrow[:1], narrow), [0])


def test_targets_of_objects_are_numbers():
    found, right = (ours.KNeighborsRegressor().fit(X, y).predict(Q) for y in (X[:, 0].astype(object), X[:, 0]))
    assert_array_equal(found, right, strict=True)


def test_haversine_is_in_radians():
    places = np.radians(np.random.default_rng(1).uniform([-90, -180], [90, 180], (200, 2)))
    model, expected = (one.fit(places[20:]) for one in both("NearestNeighbors", metric="haversine"))
    assert_same_answers(model, expected, places[:20])
    assert (model.radius_neighbors_graph(radius=model.kneighbors()[0][:, -1]).sum(axis=1) == 5).all()
    assert model.kneighbors(np.float32([[np.pi / 2, 0]]))[0].shape == (1, 5)
    with pytest.raises(ValueError, match=r"row 1, column 0: 48\.9 is no latitude in radians"):
        model.kneighbors([[0, 0], [48.9, 2.4]])


@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
@pytest.mark.parametrize(("values", "dtype"), [(2, bool), (2, np.uint8), (2, float), (5, np.uint8), (40, float)])
def test_hamming_and_jaccard_on_tables(metric, values, dtype):
    random = np.random.default_rng(values)
    items, queries = (random.integers(0, most, (60, 11)).astype(dtype) for most in (values, values + 1))
    items[:2] = queries[0] = 0
    model, measure = ours.NearestNeighbors(metric=metric).fit(items), DistanceMetric.get_metric(metric).pairwise
    assert model.index_ is not None
    assert_agrees_with_table(model, queries, measure(queries, items), [0, 3 / 11, 0.5, np.arange(60) % 12 / 11])
    assert_agrees_with_table(model, None, measure(items), [0, 7 / 11])
    sparse = ours.NearestNeighbors(metric=metric).fit(scipy.sparse.csr_array(items))
    assert_array_equal(sparse.kneighbors(queries), model.kneighbors(scipy.sparse.csr_array(queries)))
    with pytest.raises(ValueError, match="NaN"):
        model.kneighbors(np.full((1, 11), np.nan))


@pytest.mark.parametrize("zero_items", [[], [0, 3, 4]])
def test_a_zero_row_is_at_one_from_all_under_cosine(zero_items):
    items, queries = X[:12].copy(), Q.copy()
    items[zero_items] = queries[[1, 5]] = 0
    model, measure = ours.NearestNeighbors(metric="cosine").fit(items), sklearn.metrics.pairwise.cosine_distances
    assert_agrees_with_table(model, queries, measure(queries, items), [0.5, 1, np.linspace(0.9, 1.5, 30)])
    assert_agrees_with_table(model, None, measure(items), [0.5, 1])


@pytest.mark.parametrize(("density", "is_indexed"), [(0.5, True), (0.05, False)])
def test_sparse_rows(density, is_indexed):
    rows = scipy.sparse.random_array((90, 200), density=density, rng=np.random.default_rng(1)).tocsr()
    model, expected = (one.fit(rows[:70]) for one in both("NearestNeighbors"))
    assert_same_answers(model, expected, rows[70:])
    assert (model.index_ is not None) == is_indexed


def test_precomputed():
    model, expected = (one.fit(cdist(X, X)) for one in both("NearestNeighbors", metric="precomputed"))
    assert_same_answers(model, expected, cdist(Q, X))
    scores = [cross_val_score(one, cdist(X, X), X[:, 0]) for one in both("KNeighborsRegressor", metric="precomputed")]
    assert_allclose(*scores)
    graph = ours.KNeighborsTransformer(n_neighbors=9).fit_transform(X)
    assert_same_answers(model.fit(graph), expected.fit(graph), graph[:9])


def test_radius_neighbors_gives_an_array_for_each_query():
    model, expected = (one.fit(X) for one in both("NearestNeighbors"))
    for queries, radius in [(Q, None), (None, 0.5), (Q, 0), (Q[:1], 99), (Q, np.linspace(0, 2, 30))]:
        found, right = (one.radius_neighbors(queries, radius, sort_results=True) for one in (model, expected))
        for part, right_part in zip(found, right, strict=True):
            assert (part.dtype, part.shape) == (object, right_part.shape)
            assert list(map(len, part)) == list(map(len, right_part))
            assert_allclose(np.concatenate(part), np.concatenate(right_part))
    assert_array_equal(model.radius_neighbors(Q, return_distance=False)[3], model.radius_neighbors(Q)[1][3])


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
def test_transformers(mode):
    model, expected = (one.fit(X) for one in both("KNeighborsTransformer", mode=mode))
    assert_same_graph(model.transform(Q), expected.transform(Q))
    assert_same_graph(model.fit_transform(X), expected.fit_transform(X))
    assert_array_equal(model.get_feature_names_out(), expected.get_feature_names_out())
    graphs = [one.fit_transform(X).sorted_indices() for one in both("RadiusNeighborsTransformer", mode=mode)]
    assert_same_graph(*graphs)
    if "sparse_interface" in sklearn.get_config():
        with sklearn.config_context(sparse_interface="sparray"):
            assert_same_graph(model.transform(Q), expected.transform(Q))


@pytest.mark.parametrize(
    ("name", "parameters", "last"),
    [
        ("RadiusNeighborsTransformer", {"radius": 0.8}, DBSCAN(eps=0.8, min_samples=3, metric="precomputed")),
        (
            "KNeighborsTransformer",
            {"n_neighbors": 9},
            Isomap(n_neighbors=9, metric="precomputed", eigen_solver="dense"),
        ),
        (
            "KNeighborsTransformer",
            {"n_neighbors": 16},
            TSNE(perplexity=5, metric="precomputed", init="random", max_iter=250, random_state=0),
        ),
    ],
)
def test_pipelines(name, parameters, last):
    pipelines = [make_pipeline(one, clone(last)) for one in both(name, **parameters)]
    with threadpool_limits(1):
        found, right = (one.fit_predict(X) if hasattr(last, "eps") else one.fit_transform(X) for one in pipelines)
    assert len(np.unique(right)) > 2
    assert_allclose(found, right, atol=1e-7)


@pytest.mark.parametrize("weights", ["uniform", "distance", None, lambda distances: np.exp(-distances)])
@pytest.mark.parametrize("outputs", [(), (3,)])
def test_predictions(weights, outputs):
    random = np.random.default_rng(1)
    labels, targets = random.choice(list("abcd"), (150, *outputs)), random.normal(size=(150, *outputs))
    for queries in (np.vstack([Q, X[:5]]), None):
        model, expected = (one.fit(X, labels) for one in both("KNeighborsClassifier", weights=weights, n_neighbors=4))
        assert_array_equal(model.predict(queries), expected.predict(queries))
        assert_allclose(model.predict_proba(queries), expected.predict_proba(queries))
        assert_array_equal(model.classes_, expected.classes_)
        model, expected = (one.fit(X, targets) for one in both("KNeighborsRegressor", weights=weights))
        assert_allclose(model.predict(queries), expected.predict(queries))
        assert model.score(queries, expected.predict(queries)) == pytest.approx(1)


@pytest.mark.parametrize("form", [list, np.array, pd.Series, lambda words: pd.DataFrame({"word": words})])
def test_strings(form):
    model = ours.KNeighborsClassifier(1, metric="levenshtein", metric_params={"fold": "case"})
    assert model.fit(form(WORDS), [0, 0, 0, 1, 1, 1, 2]).predict(form(["CUT", "horse"])).tolist() == [0, 1]
    graph = ours.RadiusNeighborsTransformer(metric="levenshtein")
    labels = make_pipeline(graph, DBSCAN(eps=1, min_samples=2, metric="precomputed")).fit_predict(form(WORDS))
    assert labels.tolist() == [0, 0, 0, 1, 1, 1, -1]
    search = GridSearchCV(model, {"n_neighbors": [1, 6]}, cv=2).fit(form(WORDS * 2), [0, 0, 0, 1, 1, 1, 2] * 2)
    assert search.best_params_ == {"n_neighbors": 1}


@pytest.mark.parametrize(
    ("metric", "items"),
    [
        ("hamming", RANDOM.integers(0, 2**63, 20)),
        ("hamming", [RANDOM.bytes(16) for _ in range(20)]),
        ("hamming", nw.from_hex([RANDOM.bytes(8).hex() for _ in range(20)])),
        ("tanimoto", RANDOM.integers(0, 256, (20, 8), np.uint8)),
        ("tanimoto", scipy.sparse.csr_array(RANDOM.random((20, 30)) < 0.3)),
        ("jaccard", [set(word) for word in WORDS]),
        ("jaccard", [list(word) for word in WORDS]),
        ("haversine", nw.places(lat=X[:, 0], lon=X[:, 1])),
        ("blosum62", ["ACD", "ACE", "WCD", "AYY"]),
        ("angular", X),
        (letters_apart, WORDS),
    ],
)
def test_other_items_have_the_distances_of_an_index(metric, items):
    model = ours.NearestNeighbors(n_neighbors=2, metric=metric).fit(items)
    index = nw.Index(items, metric, method="scan")
    for queries in (items[:3], None):
        assert_array_equal(model.kneighbors(queries), tuple(index.knn(queries, 2)))
    assert hasattr(model, "n_features_in_") == (len(getattr(items, "shape", ())) == 2)


def test_algorithm_and_threads():
    assert ours.NearestNeighbors(algorithm="vp-tree").fit(X).index_.method == "vp-tree"
    assert ours.NearestNeighbors(metric=scaled).fit(X).index_.method == "scan"
    assert ours.NearestNeighbors(n_jobs=3).fit(X).index_.stats()["threads"] == 3
    with threadpool_limits(1):
        assert ours.NearestNeighbors().fit(X).index_.stats()["threads"] == 1
    with pytest.raises(nw.NotAMetricError):
        ours.NearestNeighbors(metric=lambda a, b: ((a - b) ** 2).sum(), algorithm="ball_tree").fit(X)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ours.NearestNeighbors(metric="nearest").fit(X), "unknown metric 'nearest'"),
        (lambda: ours.NearestNeighbors(algorithm="fast").fit(X), "algorithm must be one of"),
        (lambda: ours.NearestNeighbors(algorithm="vp-tree", metric="canberra").fit(X), "does not apply"),
        (lambda: ours.NearestNeighbors(n_neighbors=0).fit(X), "n_neighbors == 0"),
        (lambda: ours.NearestNeighbors(radius=-1).fit(X), "radius == -1"),
        (lambda: ours.NearestNeighbors(metric_params={"q": 1}).fit(X), "'q', which does not apply"),
        (lambda: ours.NearestNeighbors(metric_params={"w": [1]}).fit(X), "each of the 4 features"),
        (lambda: ours.NearestNeighbors().fit([[0, 1], [2, np.nan]]), "row 1, column 1: NaN"),
        (lambda: ours.NearestNeighbors().fit(X[:5]).kneighbors(), "n_neighbors < n_samples_fit"),
        (lambda: ours.NearestNeighbors().fit(X).kneighbors_graph(mode="ones"), "mode must be"),
        (lambda: ours.NearestNeighbors(metric="indel").fit([]), "no samples"),
        (lambda: ours.NearestNeighbors(metric="indel").fit(["a", None]), "row 1"),
        (lambda: ours.NearestNeighbors(metric="indel").fit(WORDS).kneighbors("cat"), "in a list"),
        (lambda: ours.NearestNeighbors(metric="mismatches").fit(WORDS).kneighbors(["cat"]), "only 2 samples"),
        (lambda: ours.KNeighborsClassifier(weights="rank").fit(X, X[:, 0] > 0), "weights must be"),
        (lambda: ours.KNeighborsClassifier(weights=np.zeros_like).fit(X, X[:, 0] > 0).predict(Q), "zero weights"),
        (
            lambda: ours.KNeighborsRegressor(weights="distance", metric="inner_product").fit(X, X).predict(Q),
            "0 or more",
        ),
        (lambda: ours.KNeighborsRegressor().fit(X[:7], WORDS), "could not convert"),
        (lambda: ours.KNeighborsRegressor().fit(X, Q[:, 0]), "150 and 30"),
    ],
)
def test_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_failed_fit_leaves_no_model():
    model = ours.NearestNeighbors().fit(X)
    with pytest.raises(ValueError, match="NaN"):
        model.fit([[np.nan]])
    with pytest.raises(NotFittedError):
        model.kneighbors([[0.0]])


@pytest.mark.parametrize("extra", ["sklearn", "dask"])
def test_an_extra_stays_optional(extra):
    script = f"import sys, nearwise; assert {extra!r} not in sys.modules; sys.modules[{extra!r}] = None\n"
    done = subprocess.run([sys.executable, "-c", f"{script}import nearwise.{extra}"], capture_output=True, text=True)
    assert f'pip install "nearwise[{extra}]"' in done.stderr.splitlines()[-1]


def test_the_page():
    text = (Path(__file__).parents[2] / "docs/scikit-learn.md").read_text("utf-8")
    outcome = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, "scikit-learn", "", 0))
    assert outcome.attempted and not outcome.failed
