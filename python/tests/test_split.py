"""split=, under the built-in metrics and with a function for each child."""

import gc
import math
import pickle
import weakref
from functools import partial

import nearwise as nw
import numpy as np
import pytest

RANDOM = np.random.default_rng(0)
POINTS = RANDOM.random((640, 3)) + 0.01
WORDS = ["".join(RANDOM.choice(list("abcdé"), size)) for size in RANDOM.integers(1, 14, 640)]
PEPTIDES = ["".join(RANDOM.choice(list("WCGPD"), 5)) for _ in range(640)]
BITS = RANDOM.random((640, 70)) < RANDOM.random((640, 1))
SETS = [set(RANDOM.integers(0, 90, size).tolist()) for size in RANDOM.integers(1, 9, 640)]


def halves(features, items):
    """By the feature that varies most."""
    values = np.array([features(item) for item in items], float)
    at = values.std(axis=0).argmax()
    middle = values[:, at].mean()
    return lambda item: features(item)[at] - middle


def coordinates(row):
    return row


def letters(word):
    return [len(word), *map(word.count, "abcdéWCGP")]


def jaccard_to_corners(tokens):
    return [1 - len(tokens & corner) / len(tokens | corner) for corner in SETS[:40]]


BY_AXIS = partial(halves, coordinates)
VECTORS = "euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "cosine", "angular", "inner_product"
TEXT = "levenshtein", "indel", "damerau", "osa", "mismatches", "normalized_levenshtein", "normalized_indel"
CASES = {
    **dict.fromkeys(VECTORS, (POINTS, coordinates)),
    **dict.fromkeys(TEXT, (WORDS, letters)),
    "jensen_shannon": (POINTS, lambda row: row / 2),
    "haversine": (POINTS, lambda place: [111.19 * place[0]]),
    "hamming": (BITS, lambda bits: [bits.sum(), bits[:35].sum(), bits[35:].sum()]),
    "tanimoto": (BITS, lambda bits: [bits.mean()]),
    "jaccard": (SETS, jaccard_to_corners),
    "blosum62": (PEPTIDES, lambda peptide: [4 * count for count in letters(peptide)]),
    "pam30": (PEPTIDES, lambda peptide: [4 * count for count in letters(peptide)]),
}


def tree(data, metric, split, **options):
    return nw.Index(data, metric, method="decision-tree", split=split, **options)


@pytest.mark.parametrize("metric", CASES)
def test_every_metric_answers_as_a_scan_for_less(metric):
    rows, features = CASES[metric]
    data, queries = rows[:600], rows[600:]
    if metric == "haversine":
        data, queries = (nw.places(lat=80 * part[:, 0], lon=90 * part[:, 1]) for part in (data, queries))
    index, scan = tree(data, metric, partial(halves, features)), nw.Index(data, metric, method="scan")
    found, expected = index.within(queries, limit=2), scan.within(queries, limit=2)
    assert found.indices.tolist() == expected.indices.tolist()
    assert found.cost.evaluations.sum() < 600 * 40
    radius = np.median(expected.distances)
    assert index.within(queries, radius).indices.tolist() == scan.within(queries, radius).indices.tolist()


def test_the_functions_see_the_items_as_they_are_compared():
    def seen(data, metric, **options):
        shown = []
        tree(data, metric, lambda items: shown.extend(items) or (lambda _: 0), leaf_size=1, **options)
        return shown

    assert sorted(seen(["Łódź", "AB"], "levenshtein", fold="case")) == ["ab", "łódź"]
    assert sorted(row.tolist() for row in seen([[0, 2], [4, 0]], "cosine")) == [[0, 1], [1, 0]]
    assert np.allclose(sorted(seen(nw.places(lat=[10, -20], lon=[200, 5]), "haversine")), [(-20, 5), (10, -160)])
    assert sorted(row.tolist() for row in seen(BITS[:2], "hamming")) == sorted(BITS[:2].tolist())
    sets = [frozenset({"a", "\0n1;", 7, -2.5, 2**200}), frozenset({b"\\x\xff:", ("é;", (1, b""), ())})]
    assert set(seen(sets, "jaccard")) == set(sets)


def test_each_child_may_have_a_function_that_only_falls_slowly():
    def uphill(a, b):
        return max(5 * (b - a), a - b)

    def by_centres(items):
        return [partial(lambda centre, item: uphill(item, centre), centre) for centre in items[:3]]

    heights, queries = RANDOM.permutation(3000)[:600].tolist(), [-7, 4, 1500, 2222, 4000]
    found = tree(heights, uphill, by_centres, assume="quasimetric").knn(queries, 4)
    assert found.indices.tolist() == nw.Index(heights, uphill, method="scan").knn(queries, 4).indices.tolist()
    assert found.cost.evaluations.max() < 30
    for wrong in (lambda items: by_centres(items)[0], lambda items: [partial(uphill, one) for one in items[:3]]):
        with pytest.raises(nw.NotAMetricError, match="1-Lipschitz"):
            tree(heights, uphill, wrong, assume="quasimetric")
    balls = tree(POINTS, "euclidean", lambda rows: [partial(math.dist, centre) for centre in rows[:4]]).knn(k=2)
    assert balls.indices.tolist() == nw.Index(POINTS, "euclidean").knn(k=2).indices.tolist()
    assert balls.cost.evaluations.mean() < 30


def test_a_position_specific_query_is_its_best_peptide():
    query = nw.pssm(RANDOM.integers(-5, 9, (5, 20)))
    index = tree(PEPTIDES, "blosum62", partial(halves, letters))
    assert index.knn(query, 9).indices.tolist() == nw.Index(PEPTIDES, "blosum62").knn(query, 9).indices.tolist()


@pytest.mark.parametrize("threads", [None, 2])
def test_the_functions_outlast_updates_files_and_pickles(tmp_path, threads):
    index, scan = tree(POINTS[:300], "euclidean", BY_AXIS, threads=threads), nw.Index(POINTS, "euclidean")
    index.add(POINTS[300:630])
    index.add(POINTS[630:])
    assert sum(map(len, index.iter_pairs(0.1))) == len(scan.pairs(0.1))
    index.save(tmp_path / "tree.nwi")
    kept = [index, pickle.loads(pickle.dumps(index)), nw.load(tmp_path / "tree.nwi", split=BY_AXIS)]
    plain = nw.load(tmp_path / "tree.nwi")
    assert all(one.knn(k=3).indices.tolist() == scan.knn(k=3).indices.tolist() for one in [*kept, plain])
    # Differences of distances take two evaluations for each item of a node, and the functions only their tests.
    assert all(4 * one.stats()["build_evaluations"] < plain.stats()["build_evaluations"] for one in kept)
    scan.save(tmp_path / "scan.nwi")
    with pytest.raises(ValueError, match="split does not apply"):
        nw.load(tmp_path / "scan.nwi", split=BY_AXIS)


def test_a_cycle_through_split_is_collected():
    class Owner:
        def split(self, rows):
            return lambda row: self and BY_AXIS(rows)(row)

    owner = Owner()
    owner.index = tree(POINTS[:20], "euclidean", owner.split)
    alive = weakref.ref(owner)
    del owner
    gc.collect()
    assert alive() is None


def test_bad_functions():
    with pytest.raises(nw.NotAMetricError, match="1-Lipschitz") as caught:
        tree([np.nan] * 50 + list(range(20)), "euclidean", lambda _: lambda row: 2 * row[0] - 19, invalid="skip")
    assert min(caught.value.positions) >= 50
    with pytest.raises(ZeroDivisionError):
        tree(POINTS, "euclidean", lambda _: lambda _: 1 / 0)
    with pytest.raises(ValueError, match="NaN at"):
        tree(POINTS, "euclidean", lambda _: lambda _: np.nan)
    with pytest.raises(TypeError, match="split must be a function"):
        tree(POINTS, "euclidean", 3)
    with pytest.raises(ValueError, match="split does not apply to method auto"):
        nw.Index(POINTS, "euclidean", split=BY_AXIS)
