"""Shards on a real cluster: two worker processes on the loopback interface."""

import os
import pickle

import dask.array as da
import dask.bag as db
import nearwise as nw
import nearwise.dask as nd
import numpy as np
import pytest
from distributed import Client, LocalCluster, futures_of, wait
from numpy.testing import assert_array_equal

# Sockets to a killed worker are closed by the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
PATIENCE = 300


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path_factory.mktemp("workers")),
        memory_limit=0,
    ) as started:
        yield started


@pytest.fixture
def client(cluster):
    with Client(cluster, timeout=PATIENCE) as connected:
        connected.wait_for_workers(2, PATIENCE)
        yield connected


def assert_same(found, expected):
    assert_array_equal(tuple(found), tuple(expected))


def test_shards_and_answers_stay_on_the_workers(client, tmp_path):
    points = da.random.default_rng(0).integers(0, 60, (12_000, 3), chunks=(3000, 3))
    rows, shards = points.compute(), nd.Index(points, "euclidean")
    single = nw.Index(rows, "euclidean")
    found = shards.knn(k=5).persist()
    wait(found, PATIENCE)
    assert len(futures_of(found)) == 4
    assert len(pickle.dumps(shards)) + len(pickle.dumps(found)) < rows.nbytes / 20
    assert_same(found.compute(), single.knn(k=5))
    assert found.indices.sum().compute() == single.knn(k=5).indices.sum()

    shards.save(tmp_path / "saved")
    loaded = nd.load(tmp_path / "saved")
    assert_same(loaded.knn(rows[:5000], 3), single.knn(rows[:5000], 3))
    assert_array_equal(loaded.count(points, 2).compute(), single.count(rows, 2))
    assert_same(loaded.pairs(1).compute(), single.pairs(1))
    for rule in ("leader", "connected"):
        assert_array_equal(loaded.groups(1, rule=rule).compute(), single.groups(1, rule=rule))


def test_errors_and_matrices_cross_processes(client):
    with pytest.raises(ValueError, match=r"^row 3: "):
        nd.Index(db.from_sequence(["a", "b", "c", None, "d", None], 2), "levenshtein")
    peptides, matrix = ["ACD", "ACE", "WCD", "AYY"], nw.matrix(np.eye(20))
    found = nd.Index(db.from_sequence(peptides, 2), matrix).knn(k=2).compute()
    assert_same(found, nw.Index(peptides, matrix).knn(k=2))


@pytest.mark.parametrize("is_loaded", [False, True])
def test_a_worker_dies_in_the_middle_of_a_query(client, tmp_path, is_loaded):
    fuse = tmp_path / "fuse"

    def gap(query, item):
        if query == 250.5:
            try:
                fuse.unlink()
            except FileNotFoundError:
                pass
            else:
                os._exit(1)
        return abs(query - item)

    items, queries = np.random.default_rng(1).integers(0, 500, 600).tolist(), (np.arange(0, 500, 10) + 0.5).tolist()
    expected = nw.Index(items, gap, method="scan").knn(queries, 5)
    shards = nd.Index(db.from_sequence(items, 100), gap, assume="metric")
    if is_loaded:
        shards.save(tmp_path / "saved")
        shards = nd.load(tmp_path / "saved", gap)
    before = set(client.nthreads())
    fuse.touch()
    assert_same(shards.knn(db.from_sequence(queries, 10), 5).compute(), expected)
    assert not fuse.exists()
    assert len(before - set(client.nthreads())) == 1
    assert_same(shards.pairs(0).compute(), nw.Index(items, gap, method="scan").pairs(0))
