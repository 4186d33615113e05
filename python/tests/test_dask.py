"""Shards give exactly the answers of a single index, on Dask's local schedulers."""

import doctest
import json
import pickle
from itertools import pairwise
from pathlib import Path

import dask
import dask.array as da
import dask.bag as db
import dask.dataframe as dd
import nearwise as nw
import nearwise.dask as nd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from nearwise.dask import _joins, _merging
from nearwise.dask._partitions import Rows
from numpy.testing import assert_array_equal

RANDOM = np.random.default_rng(0)
CUTS = [0, 0, 7, 8, 8, 40, 43, 60, 60]
GRID = RANDOM.integers(1, 6, (60, 3)).astype(np.float32)
REALS = RANDOM.random((60, 20))
BITS = RANDOM.random((60, 12)) < 0.3
WORDS = ["".join(RANDOM.choice(list("abc"), RANDOM.integers(2, 6))) for _ in range(60)]
PEPTIDES = ["".join(RANDOM.choice(list("AILVW"), 3)) for _ in range(60)]
CODES = RANDOM.integers(0, 2**9, 60).astype(np.uint64) << np.uint64(55)
HEX = [f"{code:x}" for code in RANDOM.integers(0, 2**9, 60)]


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous", num_workers=1):
        yield


def array(rows, cuts=CUTS):
    return da.from_array(rows, chunks=(tuple(np.diff(cuts)), *[2] * (np.ndim(rows) - 1)))


def delayed(rows, cuts=CUTS):
    return [dask.delayed(lambda part=rows[start:end]: part)() for start, end in pairwise(cuts)]


def bag(rows, cuts=CUTS):
    return db.from_delayed(delayed(rows, cuts))


def series(rows, dtype=None):
    column = pd.Series(rows, dtype=dtype)
    return dd.from_delayed(delayed(column), meta=column[:0])


def apart(a, b):
    return abs(len(a) - len(b)) + len(set(a) ^ set(b))


def uphill(a, b):
    return 2 * (b - a) if b > a else a - b


def assert_same(found, expected):
    found = found.compute() if dask.is_dask_collection(found) else found
    assert type(found) is type(expected)
    if isinstance(expected, np.ndarray | int):
        return assert_array_equal(found, expected, strict=True)
    for name in ("distances", "indices", "indptr", "queries", "skipped", "i", "j", "similarities", "scores", "exact"):
        assert_array_equal(getattr(found, name, None), getattr(expected, name, None), strict=True, err_msg=name)
    assert found.to_scipy().shape == expected.to_scipy().shape


def assert_same_calls(shards, single, queries, on_dask, joining=(), **threshold):
    """`on_dask` has the same queries."""
    joining = dict(joining) | threshold
    for ours, theirs in [(queries, queries), (on_dask, queries), (None, None)]:
        assert_same(shards.knn(ours, 4, prune=True), single.knn(theirs, 4))
        assert_same(shards.within(ours, **threshold), single.within(theirs, **threshold))
        assert_same(shards.count(ours, **threshold), single.count(theirs, **threshold))
    assert len(single.pairs(**joining)) > 3
    assert_same(shards.pairs(**joining), single.pairs(**joining))
    for rule in ("leader", "connected"):
        assert_same(shards.groups(rule=rule, **joining), single.groups(rule=rule, **joining))


KINDS = {
    "ties": (GRID, array, "euclidean", {}, {"radius": 1}),
    "scalars": (GRID[:, 0] * GRID[:, 1], series, "manhattan", {"period": 7.3}, {"radius": 0.5}),
    "lists": (GRID.tolist(), bag, "minkowski", {"p": 3}, {"radius": 1}),
    "frame": (
        pd.DataFrame(GRID, columns=list("xyz")),
        lambda rows: dd.from_pandas(rows, 4),
        "chebyshev",
        {},
        {"radius": 0},
    ),
    "cosine": (REALS, array, "cosine", {}, {"min_similarity": 0.88}),
    "signed": (GRID, array, "inner_product", {}, {"radius": -55}),
    "shares": (REALS, array, "jensen_shannon", {"method": "vp-tree"}, {"radius": 0.22}),
    "text": (WORDS, bag, "levenshtein", {}, {"radius": 1, "strict": True}),
    "series": (WORDS, series, "normalized_levenshtein", {"fold": "case"}, {"min_similarity": 0.75}),
    "strings": (np.array(WORDS), array, "osa", {}, {"radius": 1}),
    "places": (
        nw.places(lat=GRID[:, 0], lon=GRID[:, 1]),
        lambda rows: nd.places(lat=array(rows.lat), lon=series(rows.lon)),
        "haversine",
        {},
        {"radius": "60mi"},
    ),
    "bits": (BITS, array, "tanimoto", {}, {"min_similarity": 0.6}),
    "packed": (np.packbits(BITS, axis=1), array, "hamming", {}, {"radius": 1}),
    "sparse": (scipy.sparse.csr_array(BITS), delayed, "hamming", {}, {"radius": 1}),
    "codes": (CODES, series, "hamming", {}, {"radius": 1}),
    "bytes": ([code.tobytes() for code in CODES], bag, "hamming", {}, {"radius": 1}),
    "hex": (nw.from_hex(HEX, 16), lambda rows: nd.from_hex(bag(rows.strings), 16), "hamming", {}, {"radius": 1}),
    "sets": (list(map(set, WORDS)), bag, "jaccard", {}, {"min_similarity": 2 / 3}),
    "function": (WORDS, bag, apart, {"assume": "metric"}, {"radius": 0}),
    "one way": (list(range(0, 120, 4)) * 2, bag, uphill, {"method": "scan"}, {"radius": 5}),
    "both ways": (
        list(range(60)),
        bag,
        uphill,
        {"assume": "quasimetric"},
        {"radius": 3, "joining": {"symmetric": "sum"}},
    ),
    "peptides": (PEPTIDES, bag, "blosum62", {}, {"radius": 3, "joining": {"symmetric": "max"}}),
    "matrix": (
        PEPTIDES,
        bag,
        nw.matrix(np.eye(20) + np.eye(20, k=7)),
        {},
        {"radius": 0, "joining": {"symmetric": "max"}},
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_item(kind, tmp_path):
    rows, spread, metric, options, threshold = KINDS[kind]
    shards, single = nd.Index(spread(rows), metric, **options), nw.Index(rows, metric, **options)
    assert (len(shards), shards.metric) == (60, single.metric)
    assert_same_calls(shards, single, rows, spread(rows), **threshold)
    shards.save(tmp_path / "saved")
    loaded = nd.load(tmp_path / "saved", metric if callable(metric) else None)
    assert_same(loaded.knn(k=3), single.knn(k=3))
    assert_same(loaded.knn(rows[:5], 3), single.knn(rows[:5], 3))


@pytest.mark.parametrize("slots", [1, 3])
@pytest.mark.parametrize("k", [1, 9, 100])
def test_pruning_keeps_ties(slots, k, monkeypatch):
    monkeypatch.setattr(_merging, "HITS_AT_ONCE", 150)
    shards, single = nd.Index(db.from_sequence(WORDS, 3), "indel"), nw.Index(WORDS, "indel")
    with dask.config.set(num_workers=slots):
        assert_same(shards.knn(bag(WORDS), k, prune=True), single.knn(WORDS, k))
        assert_same(shards.knn("abc", k, prune=True), single.knn("abc", k))
        assert_same(shards.within(WORDS, limit=k, prune=True), single.within(WORDS, limit=k))


def test_a_bound_saves_work():
    random = np.random.default_rng(1)
    items, queries = random.random(800).tolist(), random.random(10).tolist()
    shards = nd.Index(db.from_sequence(items, 50), lambda a, b: abs(a - b), assume="metric", method="vp-tree")
    pruned, plain = (shards.knn(queries, 5, prune=prune) for prune in (None, False))
    assert_same(pruned, plain)
    assert pruned.cost.evaluations.sum() < 0.7 * plain.cost.evaluations.sum()


def test_options_of_queries():
    shards, single = nd.Index(array(GRID), "manhattan"), nw.Index(GRID, "manhattan")
    radii, where = np.arange(60) % 4, np.arange(60) % 3 > 0
    for ours, theirs in [(GRID, GRID), (array(GRID, [0, 25, 25, 60]), GRID), (None, None)]:
        for given in (np.asarray, lambda column: da.from_array(column, 11), series):
            assert_same(shards.within(ours, given(radii), limit=5), single.within(theirs, radii, limit=5))
            assert_same(shards.count(ours, 2, where=given(where)), single.count(theirs, 2, where=where))
        assert_same(shards.knn(ours, 3, where=where, prune=True), single.knn(theirs, 3, where=where))
    assert_same(shards.knn(k=99, where=where, include_self=True), single.knn(k=99, where=where, include_self=True))
    assert_same(shards.pairs(1, where=where), single.pairs(1, where=where))
    for rule in ("leader", "connected"):
        assert_same(shards.groups(1, rule=rule, where=array(where)), single.groups(1, rule=rule, where=where))
    for queries in (GRID[0], GRID[:0], np.tile(GRID, (70, 1))):
        with dask.config.set(num_workers=2):
            assert_same(shards.knn(queries, 2), single.knn(queries, 2))
            assert_same(shards.within(queries, 1), single.within(queries, 1))
            assert_same(shards.count(queries, 1), single.count(queries, 1))
    assert_same(shards.knn(iter(GRID.tolist()), 2), single.knn(GRID, 2))


def test_scores_and_named_columns():
    shards, single = nd.Index(bag(PEPTIDES), "blosum62"), nw.Index(PEPTIDES, "blosum62")
    assert_same(shards.within(bag(PEPTIDES), min_score=9), single.within(PEPTIDES, min_score=9))
    frame = pd.DataFrame(GRID, columns=list("xyz"))
    shards, single = nd.Index(dd.from_pandas(frame, 3), "euclidean"), nw.Index(GRID, "euclidean")
    assert_same(shards.knn(dd.from_pandas(frame[list("zxy")], 2), 2), single.knn(GRID, 2))
    assert_same(shards.knn(frame[list("zxy")], 2), single.knn(GRID, 2))


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        list,
        np.ndarray.tolist,
        pd.DataFrame,
        lambda rows: rows.view("S32").ravel(),
        lambda rows: rows.view(">u8"),
        lambda rows: list(map(bytes, rows)),
        lambda rows: [None, None, *map(bytes, rows[2:])],
        lambda rows: scipy.sparse.csr_array(np.unpackbits(rows, axis=1)),
    ],
)
def test_a_partition_of_zeros_and_ones_stays_packed(form):
    random = np.random.default_rng(1)
    rows = form(np.concatenate([random.integers(0, 2, (600, 32), np.uint8), np.eye(32, dtype=np.uint8) * 3]))
    shards = nd.Index(delayed(rows, [0, 600, 632]), "hamming", invalid="skip")
    single = nw.Index(rows, "hamming", invalid="skip")
    assert_same(shards.count(radius=12), single.count(radius=12))
    assert_same(shards.knn(bytes(range(32)), 9), single.knn(bytes(range(32)), 9))


@pytest.mark.parametrize("last", [5, None])
def test_negative_integers_have_one_width(last):
    column = pd.Series([-1, 1, 3, -2, last], dtype="Int32")
    shards = nd.Index(delayed(column, [0, 2, 5]), "hamming", invalid="skip")
    assert_same(shards.knn(k=3), nw.Index(column, "hamming", invalid="skip").knn(k=3))
    parts = np.int16([-1, 3]), np.int64([-1, 2**40])
    shards = nd.Index(list(map(dask.delayed, parts)), "hamming")
    assert_same(shards.knn(k=3), nw.Index(np.concatenate(parts), "hamming").knn(k=3))


def test_arrow_rows_are_sent_alone():
    words = pa.array(WORDS * 100)
    assert len(pickle.dumps(Rows(words)[:1])) < words.nbytes / 20
    assert_same(nd.Index(delayed(words), "indel").knn(words, 2), nw.Index(WORDS, "indel").knn(words, 2))


def test_unknown_chunk_sizes():
    chosen = GRID[GRID[:, 0] > 2]
    unknown = array(GRID)[array(GRID)[:, 0] > 2]
    assert np.isnan(unknown.shape[0])
    assert_same_calls(nd.Index(unknown, "euclidean"), nw.Index(chosen, "euclidean"), chosen, unknown, radius=1)


@pytest.mark.parametrize(
    ("rows", "metric", "spread"),
    [
        (WORDS, "levenshtein", series),
        (list(np.packbits(BITS, axis=1)), "hamming", bag),
        (GRID.tolist(), "euclidean", bag),
        (list(map(set, WORDS)), "jaccard", bag),
    ],
)
def test_skipped_rows_keep_their_positions(rows, metric, spread, tmp_path):
    rows = [None if at in (0, 7, 20, 40, 41, 42) else row for at, row in enumerate(rows)]
    nd.Index(spread(rows), metric, invalid="skip").save(tmp_path / "saved")
    shards, single = nd.load(tmp_path / "saved"), nw.Index(rows, metric, invalid="skip")
    assert (shards.skipped, len(shards), shards.bounds) == (single.skipped, 54, [0, 7, 8, 40, 43, 60])
    assert_same_calls(shards, single, rows[1:6], bag(rows[1:6], [0, 2, 5]), radius=0.4 if metric == "jaccard" else 1)
    assert_same(shards.within(spread(rows), 1), single.within(rows, 1))
    assert_same(shards.count(spread(rows), 1), single.count(rows, 1))
    with pytest.raises(ValueError, match=r"^query 6: the value is missing"):
        shards.knn(bag(rows[1:9], [0, 4, 8])).compute()


@pytest.mark.parametrize(
    ("rows", "metric", "queries"), [([], "indel", WORDS), ([None] * 3, "indel", WORDS), (GRID[:0], "cosine", GRID)]
)
def test_an_empty_index(rows, metric, queries):
    shards = nd.Index(delayed(rows, [0, 0, len(rows)]), metric, invalid="skip")
    single = nw.Index(rows, metric, invalid="skip")
    for ours, theirs in [(queries, queries), (delayed(queries), queries), (None, None)]:
        assert_same(shards.knn(ours, 2), single.knn(theirs, 2))
        assert_same(shards.count(ours, 1), single.count(theirs, 1))
    assert_same(shards.pairs(1), single.pairs(1))
    assert_same(shards.groups(1), single.groups(1))


def test_lazy_answers_are_dask_collections():
    shards, single = nd.Index(array(GRID), "euclidean"), nw.Index(GRID, "euclidean")
    distances, indices = found = shards.knn(array(GRID, [0, 25, 60]), 3)
    assert (indices.chunks, distances.dtype) == (((25, 35), (3,)), np.float64)
    assert_array_equal(dask.compute(distances, indices), tuple(single.knn(GRID, 3)))
    hits, pairs = shards.within(radius=1).persist(), shards.pairs(1)
    for lazy, expected in [(found, single.knn(GRID, 3)), (hits, single.within(radius=1)), (pairs, single.pairs(1))]:
        pd.testing.assert_frame_equal(lazy.to_dataframe().compute().reset_index(drop=True), expected.to_pandas())
        assert_same(lazy.distances, expected.distances)
        assert_same(dask.compute(lazy)[0], expected)
    assert_same(hits.counts, single.count(radius=1))
    assert_same(hits.queries, np.arange(60))
    assert_array_equal(dask.compute(*pairs), tuple(single.pairs(1)))


@pytest.mark.parametrize("radius", [0.02, 0.035, 0.05, 2])
def test_groups_hold_few_hits_at_a_time(radius, monkeypatch):
    monkeypatch.setattr(_joins, "HIT_BYTES", 0)
    points = np.random.default_rng(2).random((1200, 2))
    shards, single = nd.Index(da.from_array(points, 200), "euclidean"), nw.Index(points, "euclidean")
    for rule in ("leader", "connected"):
        assert_same(shards.groups(radius, rule=rule), single.groups(radius, rule=rule))
    assert_same(shards.pairs(radius / 4), single.pairs(radius / 4))


def test_errors_name_global_positions():
    bad = GRID.copy()
    bad[[41, 50], 2] = np.nan
    with pytest.raises(ValueError, match=r"^row 41, column 2: NaN"):
        nd.Index(array(bad), "euclidean")
    shards = nd.Index(array(GRID), "euclidean")
    for queries in (bad, array(bad, [0, 30, 60])):
        with pytest.raises(ValueError, match=r"^query 41, column 2: NaN"):
            shards.knn(queries).compute()
    with pytest.raises(ValueError, match=r"^query 59: a radius must be 0 or more"):
        shards.count(array(GRID), [1] * 59 + [-1]).compute()
    with pytest.raises(nw.NotAMetricError, match=r"rows 2, 3 and 4: d\(2, 4\) = 36 .* row 3 is 3") as caught:
        nd.Index(bag([7, 7, 0, 3, 6], [0, 2, 5]), lambda a, b: (a - b) ** 2, assume="metric")
    assert caught.value.positions == [2, 3, 4]
    with pytest.warns(UserWarning, match="called on every item"):
        shards = nd.Index(bag(list(range(60))), lambda a, b: np.nan if (a, b) == (9, 44) else 1)
    with pytest.raises(ValueError, match="from query 9 to row 44 is NaN"):
        shards.knn().compute()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: nd.Index(WORDS, "indel"), "expected a Dask array"),
        (lambda _: nd.Index(bag(WORDS), "nearest"), "unknown metric"),
        (lambda _: nd.Index(bag(WORDS), "indel", block=WORDS), "block does not apply"),
        (lambda _: nd.Index(bag([[1, 2], [1, 2, 3]], [0, 1, 2]), "euclidean"), "from row 1 on"),
        (lambda _: nd.Index(bag(WORDS), "mismatches").knn(k=30).compute(), "makes no table"),
        (lambda _: nd.Index(bag(WORDS), "mismatches").knn(["ab", "abababab"]), "query 1 has 0 .* makes no table"),
        (lambda _: nd.Index(bag(PEPTIDES), "blosum62").pairs(1), "need symmetric"),
        (lambda _: nd.places(lat=array(GRID[:, 0]), lon=da.ones(60)), "same partitions"),
        (
            lambda _: nd.Index(
                [dask.delayed(pd.DataFrame(GRID, columns=list(names))) for names in ("xyz", "zyx")], "cosine"
            ),
            "from row 60 on have the columns",
        ),
        (lambda index: index.save("file://saved"), "is a URL"),
        (lambda index: index.knn(k=0), "k must be at least 1"),
        (lambda index: index.knn(da.ones(6, chunks=3)).compute(), "reads as a single query"),
        (lambda index: index.within(array(GRID)), "give a radius"),
        (lambda index: index.within(array(GRID), 1, include_self=True), "only without queries"),
        (lambda index: index.within(array(GRID), [1, 2]), "2 thresholds were given for 60"),
        (lambda index: index.within(GRID, 1, min_similarity=1), "not both"),
        (lambda index: index.count(min_similarity=0.5), "has no similarity"),
        (lambda index: index.count(radius=1, where=da.ones(5, dtype=bool)), "5 entries for 60"),
        (lambda index: index.groups(1, where=np.arange(60)).compute(), "boolean mask"),
        (lambda index: index.groups(1, rule="all"), "rule must be"),
    ],
)
def test_bad_calls(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(nd.Index(array(GRID), "euclidean"))


def test_a_folder_is_whole_or_refused(tmp_path):
    shards, folder = nd.Index(array(GRID), "euclidean"), tmp_path / "saved"
    shards.prepare()
    shards.save(folder)
    with pytest.raises(FileExistsError):
        shards.save(folder)
    with pytest.raises(FileNotFoundError, match="no such folder to save in"):
        shards.save(tmp_path / "absent" / "saved")
    with pytest.raises(TypeError, match=r"only plain data, and no object$"):
        nd.Index(bag([1, 2, object()], [0, 2, 3]), lambda a, b: 1, method="scan").save(tmp_path / "objects")
    assert list(tmp_path.iterdir()) == [folder]

    content = (folder / "shard-2.npz").read_bytes()
    (folder / "shard-2.npz").write_bytes(content.replace(GRID[8:12].tobytes(), bytes(48)))
    with pytest.raises(ValueError, match=r"shard-2\.npz is damaged"):
        nd.load(folder).pairs(1).compute()
    (folder / "shard-1.nwi").replace(folder / "shard-0.nwi")
    with pytest.raises((ValueError, FileNotFoundError), match=r"shard-[01]\.nwi"):
        nd.load(folder)
    for text, message in [(json.dumps({"format": 2}), "newer release"), ("[", "is damaged"), ("{}", "is damaged")]:
        (folder / "shards.json").write_text(text)
        with pytest.raises(ValueError, match=message):
            nd.load(folder)


@pytest.mark.parametrize("scheduler", ["threads", "processes"])
def test_other_local_schedulers(scheduler):
    with dask.config.set(scheduler="threads", num_workers=2):
        shards = nd.Index(db.from_sequence(WORDS, npartitions=3), "levenshtein")
    found = shards.knn(k=3, prune=True).compute(scheduler=scheduler, num_workers=2)
    assert_same(found, nw.Index(WORDS, "levenshtein").knn(k=3))


def test_the_page(tmp_path):
    text = (Path(__file__).parents[2] / "docs/dask.md").read_text("utf-8")
    outcome = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(text, {"folder": tmp_path}, "dask", "", 0)
    )
    assert outcome.attempted and not outcome.failed
