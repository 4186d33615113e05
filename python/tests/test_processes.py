"""Threads, signals, forks and progress."""

import multiprocessing
import random
import signal
import string
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import nearwise as nw
import numpy as np
import pytest

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and POSIX signals")


def words(count, length, seed):
    choose = random.Random(seed).choices
    return ["".join(choose(string.ascii_lowercase, k=length)) for _ in range(count)]


def test_threads_may_share_an_index_while_it_builds_tables():
    data = words(20_000, 8, 0)
    index = nw.Index(data, "levenshtein")
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: index.within(data, 1).indices, range(8)))
    expected = nw.Index(data, "levenshtein", method="bit-slices", threads=1).within(data, 1).indices
    assert all(np.array_equal(answer, expected) for answer in answers)


@posix_only
def test_a_forked_child_builds_and_searches():
    data = words(20_000, 8, 1)
    index = nw.Index(data, "levenshtein", threads=2)
    expected = index.knn(data[:500], 2).indices

    def child():
        assert np.array_equal(index.knn(data[:500], 2).indices, expected)
        assert np.array_equal(nw.Index(data, "levenshtein", threads=2).knn(data[:500], 2).indices, expected)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0


@posix_only
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_ends_a_call_that_would_take_hours(threads):
    data = words(2, 500_000, 2)
    index = nw.Index(data[:1], "damerau", threads=threads)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        index.knn(data[1:] * 8)
    assert index.within(data[0], 0).indices.tolist() == [0]


def test_a_bar_shows_only_when_asked_for(capsys):
    index = nw.Index(["a", "b"], "levenshtein")
    index.knn(["a"])
    assert capsys.readouterr().err == ""
    index.knn(["a"], progress=True)
    assert "100%" in capsys.readouterr().err


@posix_only
def test_a_child_forked_during_an_update_can_update():
    index, inside, forked = nw.Index(["cat"], "levenshtein"), threading.Event(), threading.Event()

    def slowly():
        inside.set()
        forked.wait()
        yield "cot"

    with ThreadPoolExecutor(1) as pool:
        adding = pool.submit(index.add, slowly())
        assert inside.wait(30)
        child = multiprocessing.get_context("fork").Process(target=index.add, args=("dog",), daemon=True)
        child.start()
        forked.set()
    child.join(30)
    assert (child.exitcode, adding.result().tolist()) == (0, [1])
