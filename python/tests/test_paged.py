"""Indexes on disk."""

import ctypes
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import nearwise as nw
import numpy as np
import pandas as pd
import pytest

RANDOM = np.random.default_rng(0)
POINTS = RANDOM.normal(size=(400, 4))
WORDS = ["".join(RANDOM.choice(list("abcé"), size)) for size in RANDOM.integers(1, 8, 400)]
CODES = RANDOM.integers(0, 2**63, 400)
METHODS = ["m-tree", "dynamic-sa-tree"]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it needs fork, and Linux's limits on a process")
forks = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "live.nwdb"


def gap(a, b):
    return abs(a["size"] - b["size"])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("data", "metric", "radius", "options"),
    [
        (WORDS, "osa", 1, {"fold": "accents"}),
        (POINTS, "minkowski", 1, {"p": 3, "period": 5}),
        (POINTS[:, 0], "euclidean", 0.1, {}),
        (CODES, "hamming", 24, {}),
        (POINTS > 0, "tanimoto", 0.3, {}),
        (list(map(set, WORDS)), "jaccard", 0.3, {}),
        ([{"size": size * size % 401} for size in range(400)], gap, 3, {"assume": "metric"}),
    ],
)
def test_it_answers_as_an_index_does(path, method, data, metric, radius, options):
    ids, mask = [(row, "a") if row % 2 else str(row) for row in range(400)], np.arange(400) % 3 > 0
    with nw.open(path, metric, method=method, page_size=512, **options) as live:
        assert (len(live), live.knn(data[:2], 3).indices.size) == (0, 0)
        assert live.add(data[:300], ids=ids[:300]).tolist() == list(range(300))
    with nw.open(path, metric, **options) as live:
        live.add(data[300:], ids=ids[300:])
        live.remove(range(0, 400, 5))
    right = nw.Index(data, metric, ids=ids, **options)
    right.remove(range(0, 400, 5))
    with nw.open(path, metric if callable(metric) else None, read_only=True) as live:
        asks = [
            lambda index: index.knn(data[:9], 4, where=mask),
            lambda index: index.within(data[:9], radius),
            lambda index: index.within(data[:9], radius, limit=2)[3],
        ]
        found = [ask(live) for ask in asks]
        assert live.count(radius=radius).tolist() == right.count(radius=radius).tolist()
        assert list(live.nearest(data[5])) == list(right.nearest(data[5]))
        assert live.to_index().pairs(radius).to_pandas().equals(right.pairs(radius).to_pandas())
        assert (live.method, live.metric, len(live)) == (method, right.metric, 320)
        assert (live.live.tolist(), live.ids[:3].tolist()) == (right.live.tolist(), [None, (1, "a"), "2"])
        assert live.stats().keys() > right.stats().keys()
        assert 0 < found[0].cost.pages.max() <= live.stats()["pages"]
        assert live.stats()["fill"] >= 0.5
    for answer, ask in zip(found, asks, strict=True):
        pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(answer)).to_pandas(), ask(right).to_pandas())
        assert answer.to_scipy().shape == ask(right).to_scipy().shape


def test_the_form_of_the_items_is_kept(path, tmp_path):
    table = pd.DataFrame(POINTS, columns=list("abcd"), index=range(1000, 1400))
    with nw.open(path, "cosine", invalid="skip") as live, nw.open(path, read_only=True) as reader:
        assert len(reader.knn(POINTS[0]).indices) == 0
        live.add(table)
        live.add([0, 0, 0, 0], ids=7)
        assert reader.knn(table[list("dcba")][5:6]).to_pandas()["id"].tolist() == [1005]
        assert (reader.skipped, reader.ids_of([[1, 400]]).tolist()) == ([400], [[1001, 7]])
    with nw.open(tmp_path / "proteins", "blosum62") as live:
        for protein in ("MKTAYIAKQR", "GGSAYLAKXG"):
            live.add(nw.fragments([protein], 5))
        hits = live.within("AYIAK", min_score=20).to_pandas()
        assert hits[["sequence_id", "offset", "score"]].to_numpy().tolist() == [[0, 3, 24], [1, 3, 22]]


def test_what_is_refused(path, tmp_path):
    with pytest.raises(FileNotFoundError):
        nw.open(path)
    for options, words in [({"method": "vp-tree"}, "m-tree or"), ({"page_size": 1000}, "power"), ({"p": 2}, "p does")]:
        with pytest.raises(ValueError, match=words):
            nw.open(path, "hamming", **options)
    with nw.open(path, "levenshtein") as live:
        live.add(["cat", "dog"], ids=["c", "d"])
        with pytest.raises(BlockingIOError, match="another writer"):
            nw.open(path)
        for items, ids, words in [(["a", None], "ab", "row 1"), (["a"], None, "give ids"), (["a"], "ab", "2 ids")]:
            with pytest.raises(ValueError, match=words):
                live.add(items, ids=ids and list(ids))
        with pytest.raises(ValueError, match="only 2 positions"):
            live.remove([0, 2])
        assert live.ids.tolist() == ["c", "d"]
    with pytest.raises(ValueError, match="closed"):
        live.knn("cat")
    for metric, options in [("osa", {}), ("levenshtein", {"fold": "case"}), (gap, {}), (None, {"page_size": 512})]:
        with pytest.raises(ValueError, match=r"live\.nwdb (is an index under levenshtein|has pages of 4096)"):
            nw.open(path, metric, **options)
    with pytest.raises(ValueError, match="only for reading"):
        nw.open(path, read_only=True).add("emu", ids="e")
    with pytest.raises(ValueError, match="is a paged index"):
        nw.load(path)
    nw.verify(path)
    nw.Index(["a"], "osa").save(other := tmp_path / "other")
    for content, words in [
        (other.read_bytes(), "saved"),
        (b"cat", "not a nearwise"),
        (path.read_bytes()[:-9], "trunc"),
    ]:
        other.write_bytes(content)
        with pytest.raises(ValueError, match=words):
            nw.open(other, "levenshtein")
        assert other.read_bytes() == content


def test_a_function_is_checked(path):
    with pytest.raises(ValueError, match="must assume"):
        nw.open(path, gap)
    code = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int)(lambda *_: 0.0)
    with pytest.raises(TypeError, match="no C function"):
        nw.open(path, code, assume="metric")
    with nw.open(path, lambda a, b: gap(a, b) ** 2, assume="metric") as live, pytest.raises(nw.NotAMetricError):
        live.add([{"size": size} for size in range(50)])
    with nw.open(path, gap) as live:
        live.add([{"size": size} for size in range(500)])
        with pytest.raises(TypeError, match="plain data"):
            live.add([{"size": 1, "file": sys.stdin}])
        with pytest.raises(KeyError):
            live.add([{}])
        assert live.live.tolist() == [True] * 500
    for function, assume, words in [(None, None, "given again"), (gap, "quasimetric", "assumes a metric")]:
        with pytest.raises(ValueError, match=words):
            nw.open(path, function, assume=assume)
    with pytest.raises(ValueError, match="give the same function"):
        nw.open(path, lambda a, b: 2 * gap(a, b))


def test_threads_see_whole_updates(path):
    with nw.open(path, "hamming", page_size=512) as live, ThreadPoolExecutor(2) as pool:
        live.add(CODES[:40])
        early = live.nearest(0)
        updates = [pool.submit(live.add, CODES[first : first + 40]) for first in range(40, 400, 40)]
        while not all(update.done() for update in updates):
            assert live.count(0, 64) % 40 == 0
        assert (len(list(early)), len(live)) == (40, 400)
        del early
        live.compact()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("metric", "item"),
    [
        ("levenshtein", str),
        ("blosum62", str),
        ("jaccard", lambda word: {word, word[0]}),
        ("hamming", lambda word: np.frombuffer(word.encode(), "<u8")[0]),
        (gap, lambda word: {"size": sum(word.encode()), "name": word}),
    ],
)
def test_compacting_leaves_no_trace_of_removed_items(path, method, metric, item):
    words = ["".join(row) for row in np.random.default_rng(0).choice(list("ARNDCQEGHILKMFPSTWYV"), (300, 16))]
    options = {"assume": "metric"} if callable(metric) else {}
    with nw.open(path, metric, method=method, page_size=512, **options) as live:
        live.add(list(map(item, words)), ids=[word.lower() for word in words])
        live.remove([position for position in range(300) if position % 3])
        with nw.open(path, metric, read_only=True) as reader:
            before = reader.knn(k=3).to_pandas()
            live.compact()
            assert reader.knn(k=3).to_pandas().equals(before)
        content = path.read_bytes()
    codes = bytes.maketrans(b"EFILACDGHKNPRSTWQYVM", bytes(range(20))) if metric == "blosum62" else None
    for position, word in enumerate(map(str.encode, words)):
        assert (word[:8].translate(codes) in content, word.lower() in content) == (position % 3 == 0,) * 2
    nw.verify(path)


@linux_only
@pytest.mark.parametrize("mishap", [os.unlink, lambda path: nw.Index(["a"], "osa").save(path)])
def test_no_update_is_acknowledged_to_a_file_that_is_gone(path, mishap):
    for _ in "new", "opened":
        with nw.open(path, "osa") as live:
            live.add("cat")
            os.link(path, kept := path.with_suffix(".kept"))
            mishap(path)
            with pytest.raises(OSError, match="deleted or replaced"):
                live.add("dog")
        kept.replace(path)
    assert len(nw.open(path, read_only=True)) == 2


def test_a_comparison_shows_the_pages():
    standings = nw.compare(POINTS, "euclidean", 1, sweep={"page_size": [512, 2048]})
    assert [run.method for run in standings] == ["scan", *sorted(METHODS * 2, reverse=True)]
    assert standings[0].pages is None
    assert standings[1].pages > standings[2].pages
    for run in standings[1:]:
        assert run.exact
        assert run.pages_per_evaluation == pytest.approx(run.pages / run.evaluations)


def history(step):
    """The codes that the step adds, and the positions that it removes, of those that the steps before added."""
    first = 40 * (step // 2)
    added = np.random.default_rng(step).integers(0, 2**63, 40)
    return (added, []) if step % 2 == 0 else ([], range(max(0, first - 400), first + 40)[step % 11 :: 11])


@linux_only
@forks
@pytest.mark.parametrize("method", METHODS)
def test_a_kill_leaves_the_acknowledged_updates_or_also_the_one_in_flight(path, method):
    def state_after(step, codes, live):
        added, removed = history(step)
        return [*codes, *added], (live | set(range(len(codes), len(codes) + len(added)))) - set(removed)

    step, state = 0, ([], set())
    for delay in np.random.default_rng(0).random(100) * 0.02:
        acknowledgements, out = os.pipe()
        if (child := os.fork()) == 0:
            try:
                live = nw.open(path, "hamming", method=method, page_size=512)
                while True:
                    added, removed = history(step)
                    live.add(added) if len(added) else live.remove(state[1] & set(removed))
                    os.write(out, b".")
                    step, state = step + 1, state_after(step, *state)
            finally:
                os._exit(1)
        os.close(out)
        with os.fdopen(acknowledgements, "rb", 0) as pipe:
            # Every fourth may be killed while it opens the file.
            heard = pipe.read(1) if delay > 0.005 or not step else b""
            time.sleep(delay if delay < 0.005 else delay / 2)
            os.kill(child, signal.SIGKILL)
            assert os.waitpid(child, 0)[1] == signal.SIGKILL
            for _ in heard + pipe.read():
                step, state = step + 1, state_after(step, *state)
        with nw.open(path, read_only=step % 2 == 0) as live:
            if set(np.flatnonzero(live.live)) != state[1]:
                step, state = step + 1, state_after(step, *state)
            hits = live.within(0, 64)
            assert dict(zip(hits.indices, hits.distances, strict=True)) == {
                position: int(state[0][position]).bit_count() for position in state[1]
            }
    nw.verify(path)


@linux_only
@forks
def test_a_forked_child_may_ask_but_leaves_the_file_alone(path):
    with nw.open(path, "hamming") as live:
        live.add(CODES)
        if (child := os.fork()) == 0:
            status = 1
            try:
                assert live.knn(CODES[:50]).indices.ravel().tolist() == list(range(50))
                with pytest.raises(ValueError, match="another process"):
                    live.add(1)
                live.close()
                status = 0
            finally:
                os._exit(status)
        assert os.waitpid(child, 0)[1] == 0
        with pytest.raises(BlockingIOError):
            nw.open(path)
        assert live.add(1).tolist() == [400]


@linux_only
@forks
def test_a_child_forked_during_an_update_does_not_wait_for_it(path):
    begun, forked = threading.Event(), threading.Event()

    def held_gap(a, b):
        begun.set()
        forked.wait()
        return gap(a, b)

    with nw.open(path, held_gap, assume="metric") as live, ThreadPoolExecutor(1) as pool:
        update = pool.submit(live.add, [{"size": size} for size in range(9)])
        begun.wait()
        if (child := os.fork()) == 0:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(20)
            try:
                live.close()
                os._exit(0)
            finally:
                os._exit(1)
        forked.set()
        assert (os.waitpid(child, 0)[1], len(update.result())) == (0, 9)


LARGER_THAN_MEMORY = """
import re, resource, sys, numpy as np, nearwise as nw
batches = lambda: (np.random.default_rng(seed).random((250, 1)) + np.arange(384) + seed for seed in range(100))
queries = next(batches())[:3] + 0.25
used = int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
resource.setrlimit(resource.RLIMIT_DATA, (used + (16 << 20),) * 2)
with nw.open(sys.argv[1], "chebyshev", method=sys.argv[2], page_size=32768, cache_bytes=2 << 20, threads=1) as live:
    for batch in batches():
        live.add(batch)
    assert live.stats()["bytes"] * live.stats()["fill"] > 4 * (16 << 20)
    assert live.count(queries[0], 1000) == 25_000
    found = live.knn(queries, 5)
for query, distances, indices in zip(queries, *found):
    gaps = np.concatenate([abs(batch - query).max(1) for batch in batches()])
    best = np.argsort(gaps, kind="stable")[:5]
    assert (gaps[best].tolist(), best.tolist()) == (distances.tolist(), indices.tolist())
"""


@linux_only
@pytest.mark.parametrize("method", METHODS)
def test_an_index_four_times_the_memory_is_built_from_a_stream(path, method):
    done = subprocess.run([sys.executable, "-c", LARGER_THAN_MEMORY, path, method], capture_output=True, check=False)
    path.unlink(missing_ok=True)
    assert done.returncode == 0, done.stderr
