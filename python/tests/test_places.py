"""Places, against the haversine formula."""

from decimal import Decimal

import nearwise as nw
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

RADIUS = 6371.0088


def haversine(queries, places):
    north, south = np.radians(queries.lat)[:, None], np.radians(places.lat)
    across = np.radians(queries.lon[:, None] - places.lon)
    share = np.sin((north - south) / 2) ** 2 + np.cos(north) * np.cos(south) * np.sin(across / 2) ** 2
    return 2 * RADIUS * np.arcsin(np.sqrt(share))


def atlas(lat, lon, **options):
    return nw.Index(nw.places(lat=lat, lon=lon), "haversine", **options)


@pytest.mark.parametrize("method", ["auto", "scan", "byte-sketch", "vp-tree"])
@pytest.mark.parametrize(
    ("lat", "lon"),
    [((-90, 90), (-360, 360)), ((89.9, 90), (-180, 180)), ((-1, 1), (179, 181)), ((51, 51.001), (0, 0.001))],
    ids=["the world", "a pole", "the date line", "a yard"],
)
def test_every_query_gives_the_formulas_answer(method, lat, lon):
    random = np.random.default_rng(0)
    everywhere = nw.places(lat=random.uniform(*lat, 1550), lon=random.uniform(*lon, 1550))
    queries, places = everywhere[:50], everywhere[50:]
    index, table = nw.Index(places, "haversine", method=method), haversine(queries, places)
    order = np.argsort(table)
    for k in [1, 10, 100, 1500]:
        distances, indices = index.knn(queries, k)
        assert_array_equal(indices, order[:, :k])
        assert_allclose(distances, np.sort(table)[:, :k], rtol=1e-10, atol=1e-10)
        assert_array_equal(index.within(queries, distances[:, -1]).indices, indices.ravel())
        assert_array_equal(index.count(queries, distances[:, -1]), k)
        assert_array_equal(index.count(queries, distances[:, -1], strict=True), k - 1)
    assert_array_equal(index.knn(k=3).indices[:20], np.argsort(haversine(places[:20], places))[:, 1:4])


def test_latitude_and_longitude_are_degrees_and_not_swapped():
    distances, indices = atlas([60, 67], [10, 0]).knn(nw.places(lat=60, lon=0), 2)
    assert indices.tolist() == [0, 1] and distances.round(1).tolist() == [555.4, 778.4]
    assert atlas([0], [1]).knn(nw.places(lat=0, lon=0)).distances.round(3).tolist() == [111.195]


def test_all_names_of_a_place_are_at_zero_and_its_antipode_at_half_a_turn():
    index = atlas([10, 10, 90, 90, 5, 5], [180, -180, 0, 77, -45, 315])
    assert index.within(radius=0).indices.tolist() == [1, 0, 3, 2, 5, 4]
    assert index.knn(nw.places(lat=-10, lon=0), 6).distances[-1] == RADIUS * np.pi


@pytest.mark.parametrize(
    ("radius", "kilometres"),
    [("2km", 2), ("2", 2), (" 500 M ", 0.5), ("3mi", 4.828032), ("1nmi", 1.852), ("1e4ft", 3.048)],
)
def test_a_radius_may_carry_a_unit(radius, kilometres):
    index = atlas([0, 0], np.degrees(kilometres / RADIUS) * np.array([1 - 1e-9, 1 + 1e-9]))
    assert index.count(nw.places(lat=0, lon=0), radius) == 1
    assert index.count(nw.places(lat=[0, 0], lon=[0, 0]), [radius, 9]).tolist() == [1, 2]


@pytest.mark.parametrize("column", [list, np.float32, pd.Series, pl.Series, lambda values: map(Decimal, values)])
def test_any_column_of_numbers(column):
    assert atlas(column([60, 67]), column([10, 0])).knn(nw.places(lat=Decimal(67), lon=0)).indices.tolist() == [1]


def test_places_and_their_parts_keep_a_pandas_index_as_ids():
    towns = pd.DataFrame({"lat": [1, 2, 3], "lon": [4, 5, 6]}, index=["a", "b", "c"])
    places = nw.places(lat=towns.lat, lon=towns.lon)
    assert nw.Index(places, "haversine").ids.tolist() == ["a", "b", "c"]
    assert nw.Index(places[towns.lat > 1], "haversine").knn(places[0], 2).to_pandas()["id"].tolist() == ["b", "c"]


@pytest.mark.parametrize(
    ("lat", "lon", "message"),
    [
        (105, 40, "column 0: a latitude must be from -90 to 90, not 105; are latitude and longitude swapped"),
        (0, 361, "column 1: a longitude must be from -360 to 360, not 361"),
        (np.nan, 0, "column 0: a latitude must be from -90 to 90, not NaN"),
        (0, None, "column 1: the value is missing"),
        ("60N", 0, "column 0: '60N' is not a number"),
    ],
)
def test_a_bad_place_is_named_or_skipped(lat, lon, message):
    places = nw.places(lat=[0, lat, 0], lon=[0, lon, 1])
    with pytest.raises(ValueError, match=f"^row 1, {message}"):
        nw.Index(places, "haversine")
    index = nw.Index(places, "haversine", invalid="skip")
    assert index.skipped == [1] and index.knn(k=1).indices.tolist() == [[2], [0]]
    assert index.within(places, limit=1).skipped == [1]
    index = nw.Index(places[:1], "haversine")
    with pytest.raises(ValueError, match=f"^query 1, {message}"):
        index.knn(places)
    with pytest.raises(ValueError, match=f"^query 0, {message[:9]}"):
        index.knn(places[1:])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nw.Index([[60, 10]], "haversine"), TypeError, "bare rows get swapped"),
        (lambda: atlas([60], [10]).knn([60, 10]), TypeError, "bare rows get swapped"),
        (lambda: nw.places([60], [10]), TypeError, "positional"),
        (lambda: nw.places(lat=[1, 2], lon=[3]), ValueError, "columns of one length"),
        (lambda: nw.Index(nw.places(lat=[1], lon=[2]), "euclidean"), TypeError, "haversine"),
        (lambda: atlas([60], [10], period=360), ValueError, "period does not apply"),
        (lambda: atlas([60], [10]).count(radius="5 furlongs"), ValueError, "is no length"),
        (lambda: atlas([60], [10]).count(radius="-5km"), ValueError, "0 or more"),
    ],
)
def test_a_bad_call(call, error, message):
    with pytest.raises(error, match=message):
        call()
