"""Text metrics against RapidFuzz, and the containers that strings come in."""

import math

import nearwise as nw
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA, DamerauLevenshtein, Hamming, Indel, Levenshtein

ORACLES = {
    "levenshtein": Levenshtein.distance,
    "indel": Indel.distance,
    "damerau": DamerauLevenshtein.distance,
    "osa": OSA.distance,
    "mismatches": lambda a, b: Hamming.distance(a, b) if len(a) == len(b) else math.inf,
    "normalized_levenshtein": lambda a, b: Levenshtein.distance(a, b) / max(len(a), len(b), 1),
    "normalized_indel": lambda a, b: Indel.distance(a, b) / max(len(a) + len(b), 1),
}
METHODS = ["auto", "scan", "bit-slices", "pigeonhole", "vp-tree"]
strings = st.text("ab\0éő😀", max_size=9)


@pytest.mark.parametrize("metric", ORACLES)
@given(st.lists(strings, max_size=80), strings, st.sampled_from(METHODS), st.integers(1, 9))
def test_answers_equal_a_scan(metric, data, query, method, k):
    index = nw.Index(data, metric, method=method)
    scan = [hit for hit in sorted((ORACLES[metric](query, x), at) for at, x in enumerate(data)) if hit[0] < math.inf]
    assert list(zip(*index.knn(query, k), strict=True)) == scan[:k]
    assert list(index.nearest(query)) == scan
    for radius, _ in scan[:k][-1:]:
        assert list(zip(*index.within(query, radius), strict=True)) == [hit for hit in scan if hit[0] <= radius]
        assert index.count(query, radius, strict=True) == sum(hit[0] < radius for hit in scan)


@pytest.mark.parametrize("metric", ["normalized_levenshtein", "normalized_indel"])
@given(st.lists(strings, min_size=1, max_size=40), strings)
def test_a_returned_similarity_returns_its_item(metric, data, query):
    index = nw.Index(data, metric)
    similarities = index.knn(query, len(data)).similarities
    counts = index.count([query] * len(data), min_similarity=similarities)
    assert counts.tolist() == [(similarities >= least).sum() for least in similarities]


def test_four_of_five_meets_eighty_percent():
    found = nw.Index(["plans"], "normalized_levenshtein").within("plant", min_similarity=0.8)
    assert (found.distances.tolist(), found.similarities.tolist()) == ([0.2], [0.8])


@pytest.mark.parametrize(
    "container",
    [
        tuple,
        iter,
        np.array,
        lambda words: np.array(words[::-1], object)[::-1],
        lambda words: np.array(words, ">U9"),
        pd.Series,
        lambda words: pd.Series(words, dtype="category"),
        pl.Series,
    ],
)
def test_any_container_serves(container):
    found = nw.Index(container(["Łódź", "Lodz"]), "levenshtein").knn(container(["Lodz"]), 2)
    assert (found.distances.tolist(), found.indices.tolist()) == ([[0, 3]], [[1, 0]])


def test_folded_items_are_both_kept():
    index = nw.Index(["Acme", "ACME", "Ac mé"], "levenshtein", fold=("case", "accents", "space"))
    assert index.within("acme", 0).indices.tolist() == [0, 1, 2]
    assert nw.Index(["Acme", "Acmé"], "levenshtein", fold="case").count("ACME", 0) == 1


@pytest.mark.parametrize(
    "data",
    [["", None, "a", math.nan], pd.Series(["", None, "a", None], dtype="string"), pl.Series(["", None, "a", None])],
)
def test_a_null_is_not_an_empty_string(data):
    with pytest.raises(ValueError, match="row 1: the value is missing"):
        nw.Index(data, "levenshtein")
    index = nw.Index(data, "levenshtein", invalid="skip")
    hits = index.within(radius=1)
    assert (len(index), index.skipped, hits.queries.tolist(), hits.indices.tolist()) == (2, [1, 3], [0, 2], [2, 0])
    assert hits.to_pandas()[["query", "position"]].to_numpy().tolist() == [[0, 2], [2, 0]]
    assert np.transpose(hits.to_scipy().nonzero()).tolist() == [[0, 2], [2, 0]]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [(b"a", "not bytes"), (7, "not int"), ("\ud800", "surrogate"), ("a" * 1_000_001, "limit")],
    ids=range(4),
)
def test_a_bad_string_is_named(bad, cause):
    with pytest.raises(ValueError, match=f"row 1: .*{cause}"):
        nw.Index(["a", bad], "levenshtein")
    with pytest.raises(ValueError, match=f"query 1: .*{cause}"):
        nw.Index(["a"], "levenshtein").knn(["a", bad])


@pytest.mark.parametrize("data", ["word", {"a", "b"}, {"a": 1}, 3, np.array([["a"]]), pd.DataFrame({"a": ["b"]})])
def test_what_is_no_column_is_refused(data):
    with pytest.raises((TypeError, ValueError), match="expected"):
        nw.Index(data, "levenshtein")


def test_rows_of_unequal_length_make_no_table():
    index = nw.Index(["ab", "ac", "abc"], "mismatches")
    with pytest.raises(ValueError, match=r"within\(limit=k\)"):
        index.knn(["aa", "aaa"], 2)
    assert index.within(["aa", "aaa"], limit=2).indptr.tolist() == [0, 2, 3]


def test_a_sparse_answer_stays_sparse_and_keeps_its_zeros():
    codes = ["".join(2 * digit for digit in f"{number:05}") for number in range(100_000)]
    matrix = nw.Index([*codes, codes[0]], "levenshtein").within(radius=0).to_scipy().tocoo()
    assert matrix.shape == (100_001, 100_001)
    assert (matrix.row.tolist(), matrix.col.tolist(), matrix.data.tolist()) == ([0, 100_000], [100_000, 0], [0, 0])
