"""Profiles, matrices and windows can be sent to other processes, and cloned with an estimator."""

import pickle

import nearwise as nw
import numpy as np
import pytest
from nearwise.sklearn import NearestNeighbors
from numpy.testing import assert_array_equal
from sklearn.base import clone

LETTERS = "ACDEFGHIKLMNPQRSTVWY"
RANDOM = np.random.default_rng(0)
PEPTIDES = ["".join(RANDOM.choice(list(LETTERS), 3)) for _ in range(30)]


def sent(value):
    return pickle.loads(pickle.dumps(value))


def test_a_profile():
    profile, index = (
        nw.pssm(scores := RANDOM.integers(-3, 4, (3, 20)) * 1.0, LETTERS[::-1]),
        nw.Index(PEPTIDES, "pam30"),
    )
    scores[:] = 0
    assert_array_equal(tuple(index.knn(sent(profile), 9)), tuple(index.knn(profile, 9)))
    assert_array_equal(tuple(index.knn(sent([profile]), 9)), tuple(index.knn([profile], 9)))


def test_a_matrix(tmp_path):
    scores, path = RANDOM.integers(-3, 4, (20, 20)) + 9 * np.eye(20, dtype=int), tmp_path / "matrix"
    rows = (" ".join([letter, *map(str, row)]) for letter, row in zip(LETTERS, scores, strict=True))
    path.write_text("\n".join([" ".join(LETTERS), *rows]))
    matrices, expected = [nw.matrix(scores), nw.matrix(path)], tuple(nw.Index(PEPTIDES, nw.matrix(scores)).knn(k=5))
    path.unlink()
    for matrix in matrices:
        assert_array_equal(sent(clone(NearestNeighbors(metric=matrix)).fit(PEPTIDES)).kneighbors(), expected)


@pytest.mark.parametrize("source", [">a\nACDXEFGHI\n>b\nKLMNP\n", {7: "ACDXEFGHI", (1, 2): "KLMNP"}, ["ACDEF"], ["A"]])
def test_fragments(source):
    copy = sent(windows := nw.fragments(source, [3, 4]))
    assert (copy[:], copy.skipped, list(copy.sequence_ids)) == (windows[:], windows.skipped, list(windows.sequence_ids))
    assert_array_equal(copy.locate(range(len(copy))), windows.locate(range(len(windows))))
