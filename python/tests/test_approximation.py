"""eps=, delta= and budget=."""

import pickle

import nearwise as nw
import numpy as np
import pytest

POINTS, QUERIES = np.split(np.random.default_rng(0).random((3020, 6)), [3000])


def test_eps_bounds_each_distance_and_saves_work():
    index = nw.Index(POINTS, "euclidean", method="gnat")
    exact, loose = index.knn(QUERIES, 5), index.knn(QUERIES, 5, eps=0.5)
    assert exact.exact and not loose.exact and not pickle.loads(pickle.dumps(loose)).exact
    assert (loose.distances <= 1.5 * exact.distances).all()
    assert loose.cost.evaluations.sum() < exact.cost.evaluations.sum()


def test_eps_lets_the_box_tree_open_fewer_leaves():
    index = nw.Index(POINTS, "euclidean", method="box-tree")
    exact, loose = index.knn(QUERIES, 5), index.knn(QUERIES, 5, eps=1)
    assert (loose.distances <= 2 * exact.distances).all() and loose.cost.bins.sum() < 0.7 * exact.cost.bins.sum()


@pytest.mark.parametrize("method", ["scan", "vp-tree", "laesa"])
def test_a_budget_stops_a_query_and_says_so(method):
    index = nw.Index(POINTS, "euclidean", method=method)
    short, ample = (index.within(QUERIES, 0.4, budget=budget) for budget in (10, 3000))
    assert short.cost.evaluations.max() == 10 and not short.exact and not short[0].exact
    assert ample.exact and ample.indices.tolist() == index.within(QUERIES, 0.4).indices.tolist()
    assert index.knn(QUERIES, 4, budget=1).indices.shape == (20, 4)


def test_bad_requests():
    index = nw.Index(POINTS, "euclidean", method="box-tree")
    for options, message in [({"eps": -1}, "eps must"), ({"budget": 0}, "at least 1"), ({"budget": 9}, "not apply")]:
        with pytest.raises(ValueError, match=message):
            index.knn(QUERIES, **options)


WIDE, ASKED = np.split(np.random.default_rng(1).random((2400, 24)), [2000])


@pytest.mark.parametrize("k", [1, 5])
@pytest.mark.parametrize("method", ["scan", "box-tree", "vp-tree", "pivots-and-neighbours"])
def test_delta_keeps_its_probability_and_saves_work_beyond_eps(method, k):
    index = nw.Index(WIDE, "euclidean", method=method)
    exact = index.knn(ASKED, k)
    for eps, delta in [(0, 0.3), (0.05, 0.1), (0.3, 0.1)]:
        found = index.knn(ASKED, k, eps=eps, delta=delta)
        assert np.mean(found.distances[:, -1] > (1 + eps) * exact.distances[:, -1]) <= delta and not found.exact
    loose, probable = (
        sum(int(cost.evaluations + 32 * cost.bins) for cost in (index.knn(one, k, **how).cost for one in ASKED[:50]))
        for how in ({"eps": 0.3}, {"eps": 0.3, "delta": 0.1})
    )
    assert probable < 0.6 * loose


def test_an_answer_that_delta_did_not_stop_is_exact():
    index = nw.Index(POINTS, "euclidean", method="gnat")
    far = index.within(QUERIES + 1, limit=3, delta=0.2)
    assert far.exact and far.indices.tolist() == index.knn(QUERIES + 1, 3).indices.ravel().tolist()
    with pytest.raises(ValueError, match="only to the k nearest"):
        index.within(QUERIES, 0.3, delta=0.1)
    for delta in (-0.1, 1, float("nan")):
        with pytest.raises(ValueError, match="delta must"):
            index.knn(QUERIES, delta=delta)
