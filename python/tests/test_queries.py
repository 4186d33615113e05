"""The shapes, options and conversions that every space shares."""

import pickle

import nearwise as nw
import numpy as np
import pandas as pd
import pytest

WORDS = ["cat", "cot", "coat", "dog", "cat"]


@pytest.fixture
def index():
    return nw.Index(WORDS, "levenshtein")


def test_a_lone_query_has_no_batch_axis(index):
    distances, indices = found = index.knn("cat", 3)
    assert (distances.tolist(), indices.tolist()) == ([0, 0, 1], [0, 4, 1])
    assert (distances.dtype, indices.dtype, np.shape(found.cost.evaluations)) == (np.int64, np.int64, ())
    assert index.within("dog", 0).indices.tolist() == [3]
    assert index.count("cat", 1) == 4
    assert index.knn(["cat"], 3).indices.shape == (1, 3)


def test_k_beyond_the_items_gives_no_sentinels(index):
    assert index.knn(["cat", "dog"], 10**30).indices.shape == (2, 5)
    assert index.knn(k=9).indices.shape == (5, 4)
    assert index.knn(k=9, include_self=True).indices.shape == (5, 5)
    assert index.knn([], 9).indices.shape == (0, 5)
    assert index.knn([], 9, where=np.arange(5) < 2).indices.shape == (0, 2)


@pytest.mark.parametrize("queries", [0, 1, 19, 20, 5000])
def test_an_empty_index_gives_empty_arrays(queries):
    index, batch = nw.Index([], "levenshtein"), ["a"] * queries
    assert index.knn(batch, 3).distances.shape == (queries, 0)
    assert index.within(batch, 1).indptr.tolist() == [0] * (queries + 1)
    assert index.count(batch, 1).tolist() == [0] * queries
    assert index.within(batch, 1).to_scipy().shape == (queries, 0)


def test_within_takes_a_radius_for_each_query_a_limit_and_a_mask(index):
    hits = index.within(["cat", "dog", "cat"], [0, 2, 1])
    assert [one.indices.tolist() for one in hits] == [[0, 4], [3, 1], [0, 4, 1, 2]]
    assert (len(hits), hits[-1].distances.tolist(), hits[1].cost.evaluations > 0) == (3, [0, 0, 1, 1], True)
    assert index.within("dog", 2, limit=3).indices.tolist() == [3, 1]
    assert index.within("cat", 1, limit=3).indices.tolist() == [0, 4, 1]
    assert index.within("cat", 1, where=np.arange(10)[::2] > 2).indices.tolist() == [4, 2]
    assert [at for _, at in index.nearest("cat", where=[False, False, True, True, False])] == [2, 3]


def test_without_queries_each_item_leaves_out_itself_and_not_its_twin(index):
    found = index.knn(k=1)
    assert (found.indices.ravel().tolist(), found.queries.tolist()) == ([4, 0, 0, 1, 0], [0, 1, 2, 3, 4])
    assert index.count(radius=0).tolist() == [1, 0, 0, 0, 1]


def test_to_pandas_shows_ids():
    series = pd.Series(WORDS, index=[50, 40, 30, 20, 10])
    frame = nw.Index(series, "levenshtein").knn(["dog", "coat"], 1).to_pandas()
    assert frame.to_dict("list") == {"query": [0, 1], "position": [3, 2], "distance": [0, 0], "id": [20, 30]}
    mixed = nw.Index(["a", "b"], "levenshtein", ids=["007", 7])
    assert mixed.within("a", 1).to_pandas()["id"].tolist() == ["007", 7]
    assert "id" not in nw.Index(WORDS, "levenshtein").knn("a").to_pandas()


def test_to_scipy_keeps_zero_distances(index):
    matrix = index.knn(["cat"], 3).to_scipy()
    assert (matrix.shape, matrix.indices.tolist(), matrix.data.tolist()) == ((1, 5), [0, 4, 1], [0, 0, 1])


def test_answers_can_be_sent_between_processes(index):
    for found in (index.knn(["cat"], 2), index.within(["cat"], 1)):
        assert pickle.loads(pickle.dumps(found)).to_pandas().equals(found.to_pandas())


def test_a_result_too_large_points_to_count(index):
    with pytest.raises(MemoryError, match="count"):
        index.within(radius=9, max_result_bytes=100)
    with pytest.raises(MemoryError, match="count"):
        nw.Index(WORDS, "levenshtein", max_result_bytes=100).knn(k=4)


def test_the_plan_the_stats_and_prepare():
    words = [f"{number * 7919:012x}" for number in range(3000)]
    index = nw.Index(words, "levenshtein")
    assert (index.method, index.plan.measurements["rows"]) == ("bit-slices", 3000)
    before = index.stats()["bytes"]
    index.prepare(radius=2)
    assert index.stats()["bytes"] == before + index.stats()["structures"]["pigeonhole (radius 2)"]
    tree = nw.Index(words, "levenshtein", method="vp-tree", arity=4).stats()
    assert tree["height"] == 6 and tree["build_evaluations"] > len(words)
    assert nw.Index(words, "levenshtein", method="scan").knn(["a", "b"]).cost.evaluations.tolist() == [3000, 3000]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: nw.Index(WORDS, "levenstein"), "choose from: .*levenshtein"),
        (lambda _: nw.Index(WORDS, "osa", method="tree"), "choose from: auto"),
        (lambda _: nw.Index(WORDS, "osa", fold=["cases"]), "choose from: case"),
        (lambda _: nw.Index(WORDS, "osa", arity=3), "arity does not apply"),
        (lambda _: nw.Index(WORDS, "osa", threads=0), "threads"),
        (lambda _: nw.Index(WORDS, "osa", ids=[1]), "1 ids were given for 5 rows"),
        (lambda _: nw.Index(WORDS, "osa", invalid="drop"), "invalid"),
        (lambda index: index.knn("a", 0), "k must be at least 1"),
        (lambda index: index.knn("a", 1.5), "k must be an integer"),
        (lambda index: index.knn("a", where=[0, 1, 0, 1, 0]), "boolean"),
        (lambda index: index.knn("a", where=[True]), "1 entries for 5 positions"),
        (lambda index: index.knn("a", include_self=True), "only without queries"),
        (lambda index: index.within("a"), "give a radius"),
        (lambda index: index.within("a", np.nan), "NaN"),
        (lambda index: index.within(["a", "b"], [1, -1]), "query 1: a radius"),
        (lambda index: index.within(["a", "b"], [1]), "for 2 queries"),
        (lambda index: index.within("a", min_similarity=0.5), "no similarity"),
        (lambda index: index.within("a", 1, min_similarity=0.5), "not both"),
        (lambda index: index.nearest(["a", "b"]), "one query"),
    ],
)
def test_a_bad_option_is_an_error(index, call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(index)
