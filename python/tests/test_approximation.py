"""eps= and budget=."""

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
