"""Analyses, comparisons, models and synthetic spaces."""

import json
import pickle
from html.parser import HTMLParser

import nearwise as nw
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= dict(attrs).keys()

    def handle_data(self, data):
        self.text += data


def test_a_small_set_is_measured_whole():
    points = nw.datasets.cube(300, 5)
    report, pairs = nw.analyze(points, "euclidean", k=3), np.sort(pdist(points))
    neighbours = np.sort(cdist(points, points))
    assert report.mean_distance == pytest.approx(pairs.mean())
    assert report.intrinsic_dimension == pytest.approx(pairs.mean() ** 2 / (2 * pairs.var()))
    assert [report.median_nn, report.radius] == pytest.approx(
        np.quantile(neighbours[:, [1, 3]], 0.5, 0, method="lower")
    )
    assert [row.radius for row in report.radii] == pytest.approx(pairs[[4, 44, 448]])
    assert np.abs(report.histogram.counts - 2 * np.histogram(pairs, report.histogram.edges)[0]).sum() <= 4
    medians = np.median(distances := cdist(points, points), 0)
    assert report.branching_share == pytest.approx(np.mean(abs(distances - medians) <= report.radius), abs=0.05)


def test_queries_and_duplicates():
    words = ["red", "Red", None, "green", "blue", "red"]
    report = nw.analyze(words, "levenshtein", queries=["rod", None, "glue"], fold="case", invalid="skip")
    assert (report.items, report.duplicates, report.median_nn, report.workload) == (5, 2, 1, "outer")
    assert nw.analyze(nw.Index(["a", "b"], "indel"), radius=1, queries="a").workload == "inner"
    towns = nw.places(lat=[0, 1, 2], lon=[0, 0, 0])
    assert nw.analyze(towns, "haversine", radius="500m").radius == 0.5
    assert nw.analyze(np.eye(3), "cosine", min_similarity=0.75).radius == pytest.approx(0.25)


def test_a_function_is_called_within_the_budget_and_its_errors_come_back():
    calls = []
    report = nw.analyze(range(5000), lambda a, b: calls.append(a) or abs(a - b), k=1, budget=100_000)
    assert len(calls) == report.evaluations <= 100_000
    assert report.difficulty == "easy"
    assert "you must assume it" in report.verdict
    with pytest.raises(ZeroDivisionError):
        nw.analyze(range(50), lambda a, b: abs(a - b) / a)


def test_names_and_items_stay_text(tmp_path):
    places = {"<script>a</script>": 0, '"><img src=x>': 3, "\x1b[2J&amp;": 6}
    items = pd.Series(list(places), index=[2, 1, 0])
    report = nw.analyze(items, lambda a, b: (places[a] - places[b]) ** 2, name="</title><b>\x1b")
    (violation,) = report.violations
    assert (violation.axiom, violation.positions, violation.items) == ("triangle", [0, 1, 2], list(map(repr, places)))
    assert "\x1b" not in str(report)
    report.save(tmp_path / "report.html")
    for page in map(Page, [(tmp_path / "report.html").read_text("utf-8"), report._repr_html_()]):
        assert all(text in page.text for text in [*violation.items, "</title><b>"])
        assert not {"script", "img", "b", "link"} & set(page.tags)
        assert not {"src", "href"} & page.attributes


def test_the_forms_of_a_report(tmp_path):
    report = nw.analyze(nw.datasets.sphere(1000, 4), "angular", budget=1_000_000)
    report.save(tmp_path / "report.json")
    assert json.loads((tmp_path / "report.json").read_text()) == report.to_dict()
    assert report.to_dict().keys() <= vars(report).keys()
    assert pickle.loads(pickle.dumps(report)).to_html() == report.to_html()
    assert Page(report.to_html()).tags.count("svg") == 4
    assert 0 < nw.models.ring(histogram=report.histogram, radius=report.radius).exponent < 1
    with pytest.raises(ValueError, match="saved as"):
        report.save(tmp_path / "report.pdf")
    assert [path.name for path in tmp_path.iterdir()] == ["report.json"]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"k": 1, "radius": 1}, ValueError),
        ({"radius": -1}, ValueError),
        ({"radius": [1, 2]}, TypeError),
        ({"budget": 10}, ValueError),
        ({"queries": []}, ValueError),
        ({"queries": [None]}, ValueError),
        ({"arity": 2}, TypeError),
    ],
)
def test_bad_options(options, error):
    with pytest.raises(error):
        nw.analyze(["a", "b"], "levenshtein", **options)


def test_a_comparison():
    points, asked = nw.datasets.cube(800, 3), nw.datasets.cube(20, 3, seed=1)
    standings = nw.compare(
        points, "manhattan", 2, queries=asked, methods="gh-tree", sweep={"arity": [2, 5]}, sizes=[99, 800]
    )
    assert [(run.options, run.items, run.exact) for run in standings[2:4]] == [
        ("arity=2", 99, True),
        ("arity=2", 800, True),
    ]
    first, last = standings[4:]
    assert last.exponent == pytest.approx(np.log(last.evaluations / first.evaluations) / np.log(800 / 99))
    assert list(standings.to_pandas()) == list(nw.Standing._fields)
    assert str(standings).split("\n")[0].split() == list(nw.Standing._fields[:-3])
    lone = nw.compare(points, "manhattan", methods="laesa", sweep={"pivot_selection": "random"}, sizes=50)
    assert (lone[1].options, lone[1].items) == ("pivot_selection=random", 50)
    with pytest.warns(UserWarning, match="assume"):
        nw.compare(range(30), lambda a, b: abs(a - b))
    with pytest.raises(nw.NotAMetricError) as caught:
        nw.compare(range(0, 300, 3), lambda a, b: (a - b) ** 2, assume="metric")
    assert all(f"{position}" in str(caught.value) for position in caught.value.positions)


def test_every_model():
    models, near = nw.models, lambda *values: pytest.approx(values, rel=1e-5)
    assert models.pivots(dimension=2, radius=0.1)[1:4] == near(0.2467, 10.1114, 10.8259)
    assert models.pivots(bits=64, radius=4, pivots_per_log=0.5).regime == "power"
    assert models.ring(shares=[0.2, 0.8], entered=[0.3, 0.9])[:5] == near(0.356933, 826.288, 763.766, 200.461, 61.9131)
    assert models.arity(0.5) == near(7, 0.772943)
    assert models.unbalance(dimension=10, retrieved=0.01).exponent == pytest.approx(0.869864, rel=1e-5)
    assert models.cluster(dimension=1, radius=0.001, n=2**20, arity=4, mass=0.5)[1:] == near(
        10, 0.5, 5490.1, 5490.1, 7542.1
    )
    assert models.hyperplane(arity=8, delta=0.1) == near(0.282666, 536.244)
    assert models.concentration(101, 10 / 101) == near(0.0363785, 0.0230220, 0.138042)
    assert (models.sample_size(11, 0.01, 0.05), models.bin_dimension(10, 11)) == (
        135167709,
        pytest.approx(1079.52, 1e-5),
    )
    assert models.bins(0.0001) == near(50, 0.005)
    with pytest.raises(ValueError, match="one of dimension"):
        models.ring(radius=1)
    with pytest.raises(TypeError, match="numeric"):
        models.arity("0.5")


def test_the_peptide_quasi_metric():
    letters = list("ACDEFGHIKLMNPQRSTVWY")
    found = nw.Index(letters, "blosum62").knn(letters, 20)
    d = np.take_along_axis(found.distances, found.indices.argsort(), 1)
    slack = d[:, :, None] + d[None] - d[:, None, :]
    assert [(slack < 0).sum(), (slack == 0).sum(), (d != d.T).sum(), d.sum(), d.max()] == [0, 800, 316, 2746, 15]
    assert (d[18, 0], d[0, 18]) == (14, 7)
    assert nw.analyze(["ACDEFGHIKL", "MNPQRSTVWY"], "blosum62").violations[0].distances == [68, 66]
    shares = np.polynomial.polynomial.polypow(np.bincount(d.ravel()) / 400, 10)
    assert shares[:26].sum() == pytest.approx(2.96832e-06, rel=1e-5)
    uniform = ["".join(row) for row in np.random.default_rng(0).choice(letters, (2000, 10))]
    assert nw.analyze(uniform, "blosum62", budget=1_000_000).mean_distance == pytest.approx(68.65, abs=1)


def test_every_kind_of_item():
    bits = nw.datasets.hamming_cube(150, 40)
    for data, metric, duplicates in [
        (np.vstack([bits, bits[:3]]), "hamming", 3),
        (bits, "tanimoto", 0),
        ([{f"t{at}" for at in np.flatnonzero(row)} for row in bits], "jaccard", 0),
        (nw.fragments(["ACDEFGHIKLMNPQRSTVWY" * 5], length=range(5, 7)), "pam30", 96 + 95 - 40),
    ]:
        report = nw.analyze(data, metric, k=2, budget=500_000)
        assert (report.duplicates, report.complete, report.race.items) == (duplicates, True, report.items)
        assert all(run.exact for run in nw.compare(data, metric, k=2, sample=5))


def test_the_synthetic_spaces():
    cube, sphere, bits = (
        draw(4000, 9, seed=2) for draw in (nw.datasets.cube, nw.datasets.sphere, nw.datasets.hamming_cube)
    )
    assert np.array_equal(cube[:7], nw.datasets.cube(7, 9, seed=2))
    assert not np.array_equal(cube[:7], nw.datasets.cube(7, 9))
    assert np.cov(cube.T) == pytest.approx(np.eye(9) / 12, abs=0.01)
    assert np.linalg.norm(sphere, axis=1) == pytest.approx(1)
    assert np.cov(sphere.T) == pytest.approx(np.eye(9) / 9, abs=0.01)
    assert (bits.dtype, bits.mean()) == (bool, pytest.approx(0.5, abs=0.01))
    assert nw.datasets.cube(0, 3).shape == (0, 3)


def test_a_least_score_is_studied_at_the_median_querys_radius():
    peptides = ["".join(letters) for letters in np.random.default_rng(0).choice(list("ACDEFGW"), (300, 4))]
    queries = ["AAAA", "CCCC", "WWWW"]  # which score 16, 36 and 44 at best
    assert nw.analyze(peptides, "blosum62", min_score=20, queries=queries, budget=20_000).radius == 16
    by_score, by_radius = (
        nw.compare(peptides, "blosum62", queries=queries, methods="vp-tree", **question)[-1]
        for question in ({"min_score": 20}, {"radius": 16})
    )
    assert by_score.exact and by_score.evaluations == by_radius.evaluations
    for metric, message in [("blosum62", "at best"), ("levenshtein", "only under a substitution matrix")]:
        with pytest.raises(ValueError, match=message):
            nw.analyze(peptides, metric, min_score=99)
