"""Pairs, groups and blocks."""

import itertools
import pickle

import nearwise as nw
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

WORDS = ["cat", "cot", "dot", "emu", "cat"]


def listed(pairs):
    return list(zip(*(column.tolist() for column in pairs), strict=True))


@given(
    st.lists(st.tuples(st.none() | st.text("abé\u0461", max_size=5), st.sampled_from([None, 1, "x"])), max_size=50),
    st.integers(0, 2),
    st.booleans(),
)
def test_pairs_and_groups_follow_their_definitions(rows, radius, blocked):
    words, keys = [row[0] for row in rows], [row[1] if blocked else 0 for row in rows]
    index = nw.Index(words, "levenshtein", invalid="skip", block=keys if blocked else None)
    valid = [at for at, word in enumerate(words) if word is not None and keys[at] is not None]
    every = [(i, j, Levenshtein.distance(words[i], words[j])) for i, j in itertools.combinations(valid, 2)]
    expected = [(i, j, distance) for i, j, distance in every if distance <= radius and keys[i] == keys[j]]
    assert listed(index.pairs(radius)) == expected
    assert [pair for chunk in index.iter_pairs(radius, chunk_size=7) for pair in listed(chunk)] == expected
    leaders = list(range(len(words)))
    for i, j, _ in expected:
        if leaders[i] == i and leaders[j] == j:
            leaders[j] = i
    assert index.groups(radius).tolist() == leaders


def test_rules_and_orders():
    index = nw.Index(WORDS, "levenshtein")
    assert index.groups(1).tolist() == [0, 0, 2, 3, 0]
    assert index.groups(1, rule="connected").tolist() == [0, 0, 0, 3, 0]
    assert index.groups(1, order=np.argsort([3, 0, 2, 1, 4])).tolist() == [1, 1, 1, 3, 1]
    assert index.groups(1, where=np.array(WORDS) != "cot", rule="connected").tolist() == [0, 1, 2, 3, 0]
    assert index.groups(0, strict=True).tolist() == [0, 1, 2, 3, 4]


def test_conversions():
    pairs = nw.Index(pd.Series(["plant", "x", "plans", "plant"], list("abcd")), "normalized_levenshtein").pairs(
        min_similarity=0.8
    )
    assert len(pairs) == 3 and pairs.similarities.tolist() == [0.8, 1, 0.8]
    assert pairs.to_pandas().iloc[1].tolist() == [0, 3, 0.0, "a", "d"]
    matrix = pairs.to_scipy()
    assert matrix.shape == (4, 4) and matrix.nnz == 6 and (matrix != matrix.T).nnz == 0
    assert listed(pickle.loads(pickle.dumps(pairs))) == listed(pairs)


def test_a_dense_set_takes_no_memory_for_its_pairs():
    index = nw.Index(np.random.default_rng(0).random((200_000, 2)), "euclidean")
    assert not index.groups(2).any() and not index.groups(2, rule="connected").any()
    assert index.count(radius=2).sum() == 200_000 * 199_999
    with pytest.raises(MemoryError, match="count, iter_pairs"):
        index.pairs(2)
    first = next(index.iter_pairs(2, chunk_size=300_000))
    assert np.array_equal(first.j, np.r_[1:200_000, 2:100_003])


def test_a_pile_costs_no_more_than_one():
    size = 300_000
    index = nw.Index(["same"] * size + ["sane", "other"], "levenshtein", block=np.arange(size + 2) % 2)
    assert index.groups(1).tolist() == [0, 1] * (size // 2) + [0, size + 1]
    assert index.count(radius=1)[[0, 1, -2, -1]].tolist() == [size // 2, size // 2 - 1, size // 2, 0]
    with pytest.raises(MemoryError):
        index.pairs(0)


def test_the_limit_counts_three_columns():
    index = nw.Index(WORDS, "levenshtein")
    assert len(index.pairs(1, max_result_bytes=4 * 24)) == 4
    with pytest.raises(MemoryError):
        index.pairs(1, max_result_bytes=4 * 24 - 1)


def test_a_function_is_called_once_for_each_pair_of_a_block():
    calls = []
    index = nw.Index(range(40), lambda a, b: calls.append((a, b)) or b - a, method="scan", block=np.arange(40) // 10)
    assert len(index.pairs(1)) == 36
    assert sorted(calls) == [(a, b) for a, b in itertools.combinations(range(40), 2) if a // 10 == b // 10]


def test_an_asymmetric_distance_needs_a_rule():
    index = nw.Index([0, 1, 3], lambda a, b: max(3 * (b - a), a - b), assume="quasimetric")
    with pytest.raises(ValueError, match="symmetric"):
        index.pairs(6)
    assert listed(index.pairs(6, symmetric="max")) == [(0, 1, 3), (1, 2, 6)]
    assert listed(index.pairs(6, symmetric="sum")) == [(0, 1, 4)]
    assert index.groups(6, symmetric="max", order=[1, 0, 2]).tolist() == [1, 1, 1]


def test_queries_keep_to_their_block():
    keys = pd.DataFrame({"land": ["FR", "DE", "DE", None, "FR"], "kind": [1, 1, 1, 1, 2]})
    index = nw.Index(WORDS, "levenshtein", block=keys)
    assert index.knn("cat", 5, query_block=("DE", 1)).indices.tolist() == [1, 2]
    assert list(index.nearest("cat", query_block=("DE", 1))) == [(1, 1), (2, 2)]
    hits = index.within(WORDS, limit=1, query_block=keys)
    assert [hit.indices.tolist() for hit in hits] == [[0], [1], [2], [], [4]]
    assert index.count(["cat", "cat"], 9, query_block=[("FR", 2), ("IT", 1)]).tolist() == [1, 0]
    with pytest.raises(ValueError, match=r"within\(limit=k\)"):
        index.knn(k=1)
    for call in (lambda: index.knn("cat"), lambda: index.nearest("cat")):
        with pytest.raises(ValueError, match="query_block"):
            call()


@pytest.mark.parametrize(("width", "method"), [(2, "box-tree"), (40, "byte-sketch"), (3, "vp-tree")])
def test_nearest_in_large_and_small_blocks(width, method):
    random = np.random.default_rng(width)
    points, queries = random.random((3000, width)), random.random((60, width))
    keys, asked = np.r_[np.arange(2000) % 2, 2 + np.arange(1000) // 5], np.arange(60) % 4
    found = nw.Index(points, "euclidean", method=method, block=keys).knn(queries, 3, query_block=asked)
    distances = np.where(keys == asked[:, None], np.linalg.norm(queries[:, None] - points, axis=2), np.inf)
    assert np.array_equal(found.indices, np.argsort(distances)[:, :3])


def test_bad_queries_are_skipped_on_request():
    index = nw.Index(WORDS, "levenshtein", invalid="skip")
    hits = index.within([None, "emu"], 0)
    assert hits.skipped == [0] and hits.indptr.tolist() == [0, 0, 1]
    assert hits[1].to_pandas()["query"].tolist() == [1]
    with pytest.raises(ValueError, match="query 1: the value is missing"):
        index.knn(["dot", None, "emu"])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda index: index.pairs(), TypeError, "radius"),
        (lambda index: index.pairs([1, 2]), ValueError, "one threshold"),
        (lambda index: index.pairs(1, symmetric="max"), ValueError, "does not apply"),
        (lambda index: index.pairs(1, strict="no"), TypeError, "strict must be True or False"),
        (lambda index: index.iter_pairs(-1), ValueError, "0 or more"),
        (lambda index: index.groups(1, rule="single"), ValueError, "'leader' or 'connected'"),
        (lambda index: index.groups(1, order=[0.5] * 5), TypeError, "argsort"),
        (lambda index: index.groups(1, order=[0, 1]), ValueError, "5 positions"),
        (lambda index: index.groups(1, order=[0, 1, 1, 2, 3]), ValueError, "1 twice"),
        (lambda index: index.knn("cat", query_block=1), ValueError, "block="),
        (lambda index: index.knn(3), TypeError, r"knn\(k=3\)"),
        (lambda index: index.within(WORDS, 1)[0:1], TypeError, "one query"),
        (lambda index: index.knn("cat", where=np.ma.array([True] * 5, mask=[1, 0, 0, 0, 0])), TypeError, "filled"),
        (lambda index: nw.Index(WORDS, "levenshtein", block=[1]), ValueError, "1 block keys were given for 5 rows"),
        (lambda index: nw.Index(WORDS, "levenshtein", block=[[1]] * 5), TypeError, "block: .*unhashable"),
    ],
)
def test_bad_options(call, error, words):
    with pytest.raises(error, match=words):
        call(nw.Index(WORDS, "levenshtein"))


def test_folding_accents_keeps_a_negation():
    assert nw.Index(["a=b"], "levenshtein", fold="accents").knn("á≠b").distances.tolist() == [1]
