"""Adding and removing."""

import copy
import gc
import pickle
import threading
import tracemalloc
import weakref

import nearwise as nw
import numpy as np
import pandas as pd
import pytest
from rapidfuzz.distance import Levenshtein


class Thing:
    def __init__(self, size):
        self.size = size


def gap(a, b):
    return abs(a.size - b.size)


def test_a_history_keeps_up_with_a_list(tmp_path):
    random, index, words = np.random.default_rng(0), nw.Index([], "levenshtein"), {}
    for step in range(300):
        word, issued = "".join(random.choice(list("abcж"), random.integers(7))), len(index.live)
        if step % 50 == 49:
            index.save(tmp_path / "words.nwi")
            index = nw.load(tmp_path / "words.nwi")
        elif step % 4 == 3:
            index.remove(gone := random.choice(list(words)))
            del words[gone]
        else:
            assert index.add(word).tolist() == [issued]
            words[issued] = word
        right = sorted((Levenshtein.distance(word + "a", other), at) for at, other in words.items())
        assert (list(zip(*index.knn(word + "a", 4), strict=True)), len(index)) == (right[:4], len(words))
    assert list(index.nearest(word + "a")) == right
    assert index.knn(k=1).queries.tolist() == np.flatnonzero(index.live).tolist() == list(words)
    assert index.knn([], 999, where=np.ones(len(index.live), bool)).indices.shape == (0, len(words))
    assert index.knn(k=1).to_scipy().shape == (len(index.live),) * 2
    assert nw.analyze(index, k=1).to_dict()["items"] == len(words)


@pytest.mark.parametrize(
    ("metric", "first", "one"),
    [
        ("cosine", np.eye(3), [1.0, 1.0, 0.0]),
        ("euclidean", [1.0, 5.0], 7.0),
        ("hamming", np.eye(3, dtype=bool), [True, True, False]),
        ("hamming", np.array([1, 2], np.int8), -1),
        ("jaccard", [{"a"}, {"b"}], {"c", "a"}),
        ("haversine", nw.places(lat=[0, 1], lon=[0, 1]), nw.places(lat=5, lon=5)),
        ("blosum62", ["ACD", "WW"], "WYD"),
    ],
)
def test_an_empty_index_takes_the_form_of_its_first_items(metric, first, one):
    index = nw.Index(first[:0] if metric == "haversine" else [], metric)
    assert index.add(first).tolist() == list(range(len(first)))
    assert index.add(one).tolist() == index.knn(one).indices.tolist() == [len(first)]


@pytest.mark.parametrize("method", ["auto", "box-tree", "byte-sketch", "gnat"])
def test_an_empty_index_keeps_its_periods(method):
    index = nw.Index([], "manhattan", period=[10, np.inf, 4], method=method)
    assert not len(index.knn([0, 0, 0]).indices)
    index.add([[9, 9, 3]])
    assert index.knn([0, 0, 0]).distances.tolist() == [11]


def test_ids_and_blocks_grow_with_the_items():
    index = nw.Index(pd.Series(["ab", "cd"], [10, 20]), "indel", block=["x", None])
    earlier = index.knn("ab", query_block="x")
    index.add(pd.Series(["ab", "ac"], [30, 40]), block=["y", "x"])
    index.add("ab", ids="last", block="y")
    for options, words in [({"block": "x"}, "give ids"), ({"ids": 1}, "give block"), ({"ids": [1, 2]}, "2 ids")]:
        with pytest.raises(ValueError, match=words):
            index.add("zz", **options)
    assert (index.ids.tolist(), earlier.to_pandas()["id"].tolist()) == ([10, 20, 30, 40, "last"], [10])
    assert index.pairs(2).to_pandas()[["id_i", "id_j"]].to_numpy().tolist() == [[10, 40], [30, "last"]]
    assert [position for _, position in index.nearest("ab", query_block="y")] == [2, 4]


def test_bad_updates_change_nothing():
    index = nw.Index(["a", "b"], "indel")
    with pytest.raises(ValueError, match="row 1: the value is missing"):
        index.add(["c", None])
    with pytest.raises(ValueError, match="built with ids"):
        index.add("c", ids=1)
    for positions, error in [([0, 2], ValueError), (-1, ValueError), ([True, False], TypeError), (0.0, TypeError)]:
        with pytest.raises(error):
            index.remove(positions)
    assert index.live.tolist() == [True, True]
    skipping = nw.Index(["a"], "indel", invalid="skip")
    assert (skipping.add([None, "b"]).tolist(), skipping.skipped, len(skipping)) == ([1, 2], [1], 2)


def test_added_windows_are_located():
    index = nw.Index(nw.fragments({"one": "MKTAYIAKQR"}, 5), "blosum62")
    index.add(nw.fragments({"two": "GGXSAYLAK"}, 5))
    assert index.knn("AYLAK").to_pandas()[["sequence_id", "offset"]].to_numpy().tolist() == [["two", 4]]
    with pytest.raises(TypeError, match="fragments"):
        index.add("AYLAK")


def test_a_broken_claim_names_the_added_item():
    index = nw.Index(range(10), lambda a, b: 999 if {a, b} == {3, 10} else abs(a - b), assume="metric", method="aesa")
    index.remove(0)
    with pytest.raises(nw.NotAMetricError) as refusal:
        index.add(range(10, 15))
    assert {3, 10} < set(refusal.value.positions)
    assert len(index) == 9


def test_a_functions_items_are_let_go():
    index = nw.Index([Thing(at) for at in range(40)], gap, assume="metric")
    things = [Thing(50), Thing(60)]
    things[1].index = index
    index.add(things)
    removed, cyclic = map(weakref.ref, things)
    lazily = index.nearest(Thing(51))
    index.remove(40)
    index.compact()
    del things
    gc.collect()
    assert next(lazily) == (1, 40)
    del lazily
    index.compact()
    assert (removed(), index.knn([Thing(51)]).indices.tolist()) == (None, [[41]])
    del index
    gc.collect()
    assert cyclic() is None


def test_queries_see_whole_updates():
    index = nw.Index(np.arange(1000.0) + 9, "euclidean", ids=range(1000))
    done, counts = threading.Event(), set()

    def ask():
        while not done.is_set():
            try:
                counts.add(len(index.within(0.0, 1).to_pandas()))
            except Exception:
                counts.add(-1)

    def change():
        for _ in range(100):
            index.remove(index.add(np.zeros(7), ids=range(7)))

    threads = [threading.Thread(target=task) for task in (ask, ask, change, change)]
    for thread in threads:
        thread.start()
    for thread in threads[2:]:
        thread.join()
    done.set()
    for thread in threads:
        thread.join()
    assert counts and counts <= {0, 7, 14}
    assert (len(index), len(index.ids)) == (1000, 2400)


@pytest.mark.parametrize("kind", ["ids", "blocks", "fragments"])
def test_an_add_does_not_copy_what_came_before(kind):
    rows, protein = 200_000, "ACDEFGHIKL"
    data, metric, options, more = {
        "ids": (np.arange(rows), "hamming", {"ids": np.arange(rows)}, lambda at: {"items": at, "ids": at}),
        "blocks": (np.arange(rows), "hamming", {"block": range(rows)}, lambda at: {"items": at, "block": -at}),
        "fragments": (
            nw.fragments([protein] * (rows // 4), 9),
            "pam30",
            {},
            lambda _: {"items": nw.fragments([protein], 9)},
        ),
    }[kind]
    index = nw.Index(data, metric, method="scan", **options)
    index.add(**more(1))
    tracemalloc.start()
    for at in range(2, 40):
        index.add(**more(at))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows


def test_what_grows_by_ones_answers_as_what_was_built_at_once():
    random = np.random.default_rng(0)
    proteins = ["".join(random.choice(list("ACDX"), size)) for size in random.integers(1, 14, 120)]
    index, keys = nw.Index(nw.fragments(proteins[:50], 3), "pam30"), []
    for protein in proteins[50:]:
        index.add(nw.fragments([protein], 3))
    whole = nw.Index(nw.fragments(proteins, 3), "pam30")
    for grown in (index, pickle.loads(pickle.dumps(index))):
        pd.testing.assert_frame_equal(grown.knn("ACD", 999).to_pandas(), whole.knn("ACD", 999).to_pandas())
    assert index.locate(len(index) - 1) == whole.locate(len(index) - 1)
    with pytest.raises(IndexError):
        index.locate([len(index)])

    index = nw.Index([], "indel")
    for at, protein in enumerate(proteins):
        keys.append(None if at % 7 == 0 else int(random.integers(at)))
        index.add([protein], block=keys[-1:])
        index = copy.copy(index) if at == 60 else index
    whole = nw.Index(proteins, "indel", block=keys)
    pd.testing.assert_frame_equal(index.pairs(30).to_pandas(), whole.pairs(30).to_pandas())
    ours, right = (one.within(proteins, 30, query_block=range(120)).to_pandas() for one in (index, whole))
    pd.testing.assert_frame_equal(ours, right)


def test_ids_that_are_times_stay_times():
    times = np.array(["2020-01-01", "2020-01-02"], "datetime64[ns]")
    index = nw.Index(["a", "b"], "indel", ids=times)
    index.add("c", ids="later")
    numbered = nw.Index(["a"], "indel", ids=np.array([1]))
    numbered.add(["b", "c"], ids=times)
    assert [type(one) for one in (index.ids[0], numbered.ids[2])] == [np.datetime64] * 2
    assert (list(index.ids[:2]), list(numbered.ids[1:])) == (list(times), list(times))
