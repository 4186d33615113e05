"""Saving, loading and pickling."""

import ctypes
import datetime
import pickle
import signal
import subprocess
import sys
import time
import zlib
from dataclasses import dataclass
from pathlib import Path

import nearwise as nw
import numpy as np
import pandas as pd
import pytest

RANDOM = np.random.default_rng(0)
POINTS = RANDOM.normal(size=(300, 4))
WORDS = ["".join(RANDOM.choice(list("abcé"), size)) for size in RANDOM.integers(1, 8, 300)]
FROZEN = Path(__file__).parents[2] / "crates/nearwise/tests/files/format-1"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's limits on a process")


def gap(a, b):
    return abs(a - b)


@dataclass
class Thing:
    size: int


def size_gap(a, b):
    return abs(a.size - b.size)


def python(code, *arguments):
    return subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, check=False
    )


@pytest.fixture(params=["file", "pickle"])
def again(request, tmp_path):
    def through(index, **function):
        if request.param == "pickle":
            return pickle.loads(pickle.dumps(index))
        index.save(tmp_path / "index.nwi")
        return nw.load(tmp_path / "index.nwi", **function)

    return through


@pytest.mark.parametrize(
    ("data", "metric", "options", "query"),
    [
        ([*WORDS, None], "osa", {"fold": "accents", "invalid": "skip", "ids": [*WORDS, "none"]}, "abé"),
        (
            pd.DataFrame(POINTS, columns=list("wxyz")),
            "minkowski",
            {"p": 3, "period": 2},
            pd.Series(range(4), list("zyxw")),
        ),
        (POINTS[:, 0], "euclidean", {"ids": [(at, str(at)) for at in range(300)]}, [0.1, 0.2]),
        (nw.places(lat=POINTS[:, 0], lon=POINTS[:, 1]), "haversine", {}, nw.places(lat=1, lon=2)),
        (np.arange(-100, 100, dtype=np.int8), "hamming", {"method": "vp-tree", "arity": 3}, -1),
        (POINTS > 0, "tanimoto", {"ids": pd.date_range("2020-01-01", periods=300)}, [1, 0, 0, 1]),
        ([set(word) for word in WORDS], "jaccard", {}, {"a", "z"}),
        (nw.fragments({"one": "MKTAYIAKQR", 2: "GGSAYLAKXG"}, 5), "blosum62", {}, "AYIAK"),
        (["ACD", "WWY"], nw.matrix(np.eye(20) * 3), {}, "ACY"),
        ([], "levenshtein", {}, "a"),
    ],
)
def test_an_index_comes_back_as_it_was(again, data, metric, options, query):
    index = nw.Index(data, metric, **options)
    index.prepare()
    loaded = again(index)
    assert (repr(loaded), loaded.plan, loaded.stats(), loaded.skipped) == (
        repr(index),
        index.plan,
        index.stats(),
        index.skipped,
    )
    for queries in (query, None):
        assert loaded.knn(queries, 3).indices.shape == index.knn(queries, 3).indices.shape
        pd.testing.assert_frame_equal(loaded.knn(queries, 3).to_pandas(), index.knn(queries, 3).to_pandas())


@pytest.mark.parametrize("ids", [WORDS, np.arange(300) + 7])
def test_ids_are_read_when_first_needed_and_travel_with_an_answer(tmp_path, ids):
    nw.Index(POINTS, "euclidean", ids=ids).save(path := tmp_path / "points.nwi")
    index = nw.load(path)
    found = index.knn(POINTS[9])
    assert "ids" not in vars(index._source)
    assert pickle.loads(pickle.dumps(found)).to_pandas()["id"].tolist() == [ids[9]]
    index.add(POINTS[0], ids=ids[1])
    index.save(path)
    assert nw.load(path).ids.tolist() == [*ids, ids[1]]


def test_blocks_and_limits_come_back(again):
    day = datetime.date(2020, 1, 2)
    loaded = again(nw.Index(["a", "b", "c"], "indel", block=[("x", day), None, ("x", day)], max_result_bytes=40))
    assert loaded.knn("b", 3, query_block=("x", day), max_result_bytes=99).indices.tolist() == [0, 2]
    with pytest.raises(MemoryError):
        loaded.knn(["a"] * 9, query_block=[("x", day)] * 9)


def test_a_function_comes_back_without_a_build(again):
    index = nw.Index([at * at for at in range(1, 400)], gap, assume="metric")
    index.remove(range(100, 300))
    index.add([7])
    loaded = again(index, metric=gap)
    found = loaded.knn([5], 2)
    assert (found.indices.tolist(), loaded.stats()) == ([[1, 399]], index.stats())
    assert found.cost.evaluations == index.knn([5], 2).cost.evaluations


def test_a_function_is_checked_and_no_code_is_saved(tmp_path):
    path = tmp_path / "things.nwi"
    nw.Index([1, 4, 9], lambda a, b: abs(a - b), assume="metric").save(path)
    with pytest.raises(ValueError, match="give that function"):
        nw.load(path)
    with pytest.raises(ValueError, match="give the same function"):
        nw.load(path, lambda a, b: (a - b) ** 2)
    with pytest.raises((pickle.PicklingError, AttributeError)):
        pickle.dumps(nw.load(path, lambda a, b: abs(b - a)))

    index = nw.Index(things := [Thing(1), Thing(4)], size_gap, assume="metric")
    with pytest.raises(TypeError, match=r"no Thing.*items=False"):
        index.save(path)
    assert (len(nw.load(path, gap)), list(tmp_path.iterdir())) == (3, [path])
    index.save(path, items=False)
    with pytest.raises(ValueError, match="data="):
        nw.load(path, size_gap)
    for loaded in (nw.load(path, size_gap, data=things), pickle.loads(pickle.dumps(index))):
        assert loaded.knn([Thing(5)]).indices.tolist() == [[1]]


def test_plain_items_keep_their_types(tmp_path):
    items = [(1, "a"), [2.5, None], {3}, b"\xff", {"k": (1,)}, 10**30, np.float32(2), np.eye(2, dtype=">i2"), "\ud800"]

    def unlike(a, b):
        return int(repr(a) != repr(b))

    nw.Index(items, unlike, method="scan").save(tmp_path / "plain.nwi")
    found = nw.load(tmp_path / "plain.nwi", unlike).within(items, 0)
    assert found.indices.tolist() == list(range(len(items)))


def test_a_compiled_function_gets_its_rows_back(tmp_path):
    row = ctypes.POINTER(ctypes.c_float)
    compiled = ctypes.CFUNCTYPE(ctypes.c_double, row, row, ctypes.c_int)(lambda a, b, n: abs(a[n - 1] - b[n - 1]))
    index = nw.Index(POINTS[:50, :3], compiled, assume="metric", threads=1)
    index.add([[0, 0, 9]])
    index.save(tmp_path / "rows.nwi")
    assert nw.load(tmp_path / "rows.nwi", compiled, threads=1).knn([[0, 0, 8]]).indices.tolist() == [[50]]


def test_bad_files_say_what_is_wrong(tmp_path):
    nw.Index(POINTS, "euclidean").save(path := tmp_path / "points.nwi")
    good = path.read_bytes()
    nw.verify(path)
    with pytest.raises(ValueError, match="under euclidean"):
        nw.load(path, "cosine")
    for content, words in [
        (good[:-1], "truncated"),
        (good[:999] + bytes([good[999] ^ 1]) + good[1000:], "damaged"),
        (pickle.dumps(1), "not a nearwise index"),
        (good[:8] + b"\x02" + good[9:], "newer release"),
    ]:
        path.write_bytes(content)
        for read in (nw.verify, lambda path: nw.load(path).knn(POINTS[0])):
            with pytest.raises(ValueError, match=f"points.nwi .*{words}"):
                read(path)
    for missing in (nw.load, nw.Index([], "indel").save):
        with pytest.raises(FileNotFoundError, match="nowhere"):
            missing(tmp_path / "nowhere" / "a.nwi")


@pytest.mark.parametrize("ids", [[*WORDS[1:], "secret"], [*range(299), ("secret",)], np.array([*WORDS[1:], "secret"])])
def test_nothing_of_a_removed_item_is_saved(tmp_path, ids):
    index = nw.Index([*WORDS[1:], "secret"], "indel", ids=ids, block=[*WORDS[1:], "secret"])
    index.remove(299)
    index.save(path := tmp_path / "words.nwi")
    assert b"secret" not in path.read_bytes() + pickle.dumps(index)
    pd.testing.assert_frame_equal(nw.load(path).pairs(1).to_pandas(), index.pairs(1).to_pandas())
    assert "secret" in index.ids[299]


def test_a_removed_protein_is_not_saved(tmp_path):
    index = nw.Index(nw.fragments({"kept": "ACDEFGHIKL" * 9, "secret": "W" * 12}, 5), "blosum62")
    index.save(path := tmp_path / "proteins.nwi")
    before = path.read_bytes()
    index.remove(np.flatnonzero(index.locate(np.arange(len(index))).sequence == 1))
    index.remove(3)
    index.save(path)
    residues = next(run for code in range(1, 20) if code != 5 and (run := bytes([code]) * 12) in before)
    assert residues not in path.read_bytes()
    assert b"secret" not in path.read_bytes()
    pd.testing.assert_frame_equal(nw.load(path).knn(k=2).to_pandas(), index.knn(k=2).to_pandas())


def with_sums_put_right(content):
    table = 64 + int.from_bytes(content[16:24], "little")
    for place, start, end in [(table, 64, table), (12, table, len(content)), (60, 0, 60)]:
        content[place : place + 4] = zlib.crc32(content[start:end]).to_bytes(4, "little")
    return content


@pytest.mark.parametrize(
    ("data", "metric"),
    [(WORDS[:60], "indel"), (POINTS[:60] > 0, "hamming"), (nw.fragments(["ACDEFGHI" * 8], 5), "pam30")],
)
def test_a_forged_file_raises_no_panic(tmp_path, capfd, data, metric):
    nw.Index(data, metric, method="pigeonhole", ids=np.arange(60), block=np.arange(60) % 2).save(path := tmp_path / "a")
    good, random, refused = path.read_bytes(), np.random.default_rng(0), 0
    notes = good.index(b'{"dict"')
    for turn in range(300):
        content = bytearray(good)
        at = random.integers(notes, good.rindex(b"]}")) if turn % 2 else random.integers(64, len(good))
        content[at] = random.choice(list(b'019[]{}",e-\xff'))
        (forged := tmp_path / f"{turn}.nwi").write_bytes(with_sums_put_right(content))
        try:
            index = nw.load(forged)
            index.knn(k=2).to_pandas()
            index.pairs(1, symmetric="max" if metric == "pam30" else None).to_pandas()
            index.compact()
        except ValueError:
            refused += 1
    assert 30 < refused < 290
    assert not capfd.readouterr().err


def test_frozen_files_open():
    assert len(nw.load(FROZEN / "levenshtein-pigeonhole.nwi").knn("abc", 99).indices) == 81
    index = nw.load(Path(__file__).with_name("format-1.nwi"), gap)
    assert index.knn([5], 9, query_block=[("b", 1)]).to_pandas()["id"].tolist() == [datetime.date(2000, 1, 2), b"9"]


@linux_only
def test_a_full_disk_or_a_kill_leaves_the_old_file(tmp_path):
    nw.Index(POINTS, "euclidean").save(path := tmp_path / "points.nwi")
    start = "import sys, resource, numpy as np, nearwise as nw\n"
    start += "index = nw.load(sys.argv[1])\nindex.add(np.eye(4).repeat(9999, 0).cumsum(0))\n"
    full = python(start + "resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))\nindex.save(sys.argv[1])", path)
    assert "OSError" in full.stderr
    assert (len(nw.load(path)), list(tmp_path.iterdir())) == (300, [path])
    for delay in (0, 0.003, 0.02):
        before, code = len(nw.load(path)), start + "print(flush=True)\nwhile True: index.save(sys.argv[1])"
        with subprocess.Popen([sys.executable, "-c", code, path], stdout=subprocess.PIPE) as saving:
            saving.stdout.readline()
            time.sleep(delay)
            saving.kill()
        nw.verify(path)
        assert saving.returncode == -signal.SIGKILL
        assert len(nw.load(path)) in (before, before + 4 * 9999)


LARGER_THAN_MEMORY = """
import re, resource, sys, numpy as np, nearwise as nw
batches = lambda: (np.random.default_rng(seed).random((40_000, 3)) for seed in range(64))
queries = np.random.default_rng(99).random((3, 3))
used = int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
resource.setrlimit(resource.RLIMIT_DATA, (used + (24 << 20),) * 2)
index = nw.build(batches(), "chebyshev", sys.argv[1], segment_bytes=0, threads=1)
assert index.stats()["bytes"] > 4 * (24 << 20) and index.method == "box-tree"
for query, distances, indices in zip(queries, *index.knn(queries, 5)):
    best = []
    for at, batch in enumerate(batches()):
        gaps = np.maximum.reduce([abs(batch[:, column] - query[column]) for column in range(3)])
        best += [(gaps[row], at * len(batch) + row) for row in np.argpartition(gaps, 5)[:5]]
    assert sorted(best)[:5] == list(zip(distances, indices))
"""


@linux_only
def test_an_index_four_times_the_memory_is_built_from_a_stream(tmp_path):
    done = python(LARGER_THAN_MEMORY, tmp_path / "large.nwi")
    assert done.returncode == 0, done.stderr


def test_a_stream_keeps_its_ids_and_fails_whole(tmp_path):
    names = pd.Series(WORDS, range(1000, 1300))
    index = nw.build((names[at : at + 100] for at in (0, 100, 200)), "indel", tmp_path / "a.nwi", segment_bytes=0)
    pd.testing.assert_frame_equal(index.knn(k=2).to_pandas(), nw.Index(names, "indel").knn(k=2).to_pandas())
    with pytest.raises(ValueError, match="from row 2: row 1"):
        nw.build([["a", "b"], ["c", None]], "indel", tmp_path / "b.nwi", segment_bytes=0)
    assert (index.stats()["segments"], len(list(tmp_path.iterdir()))) == (3, 1)
    assert len(nw.build([], "indel", tmp_path / "c.nwi")) == 0
