//! Vectors and places through the public API: the formulas, their axioms, and inputs that trip other tools.

use fastrand::Rng;
use nearwise::VectorMetric::{self, *};
use nearwise::{EachItem, Error, Flaw, Index, Invalid, Matrix, Method, Place, Request, Vectors};

fn methods() -> [Method; 5] {
    [Method::auto(), Method::scan(), Method::box_tree(), Method::byte_sketch(), Method::vp_tree()]
}

fn indexes(rows: impl Into<Matrix>, metric: VectorMetric) -> impl Iterator<Item = Index<Vectors>> {
    let rows = rows.into();
    methods()
        .into_iter()
        .map(move |method| Index::builder().method(method).build(Vectors::new(rows.clone(), metric).unwrap()).unwrap())
}

fn distance(metric: VectorMetric, period: Option<f64>, a: &[f64], b: &[f64]) -> f64 {
    let item = Matrix::from_rows([b]);
    let space = period.map_or(Vectors::new(item.clone(), metric), |period| Vectors::periodic(item, metric, &[period]));
    Index::build(space.unwrap()).unwrap().knn(a, 1).unwrap().distances[0]
}

fn textbook(metric: VectorMetric, period: Option<f64>, a: &[f64], b: &[f64]) -> f64 {
    let wrap =
        |gap: f64| period.map_or(gap.abs(), |period| gap.rem_euclid(period).min(period - gap.rem_euclid(period)));
    let gaps = || a.iter().zip(b).map(|(a, b)| wrap(a - b));
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let cosine = (dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()).clamp(-1.0, 1.0);
    let shares = |row: &[f64]| Vec::from_iter(row.iter().map(|x| x / row.iter().sum::<f64>()));
    let entropy = |p: f64, q: f64| if p > 0.0 { p * (2.0 * p / (p + q)).ln() / 2.0 } else { 0.0 };
    match metric {
        Euclidean => gaps().map(|gap| gap * gap).sum::<f64>().sqrt(),
        SquaredEuclidean => gaps().map(|gap| gap * gap).sum(),
        Manhattan => gaps().sum(),
        Chebyshev => gaps().fold(0.0, f64::max),
        Minkowski(p) => gaps().map(|gap| gap.powf(p)).sum::<f64>().powf(p.recip()),
        Cosine => 1.0 - cosine,
        Angular => cosine.acos(),
        InnerProduct => -dot(a, b),
        _ => shares(a).into_iter().zip(shares(b)).map(|(p, q)| entropy(p, q) + entropy(q, p)).sum::<f64>().sqrt(),
    }
}

fn random_rows(rows: usize, width: usize, seed: u64) -> Vec<Vec<f64>> {
    let mut random = Rng::with_seed(seed);
    (0..rows).map(|_| (0..width).map(|_| random.f64()).collect()).collect()
}

#[test]
fn the_formulas_are_the_textbooks_and_keep_their_axioms() {
    let by_gaps = [Euclidean, SquaredEuclidean, Manhattan, Chebyshev, Minkowski(1.3), Minkowski(3.0), Minkowski(20.5)];
    let others = [Cosine, Angular, InnerProduct, JensenShannon].map(|metric| (metric, None));
    for (metric, period) in by_gaps.into_iter().flat_map(|metric| [(metric, None), (metric, Some(0.3))]).chain(others) {
        for width in 3..40 {
            let mut rows = random_rows(3, width, width as u64);
            // One row lies near the middle of the others, where the triangle is tightest.
            rows[1] = (0..width).map(|at| (rows[0][at] + rows[2][at]) / 2.0 + rows[1][at] * 1e-3).collect();
            rows[2][0] = if metric == JensenShannon { 0.0 } else { -rows[2][0] };
            let d = |a: usize, b: usize| distance(metric, period, &rows[a], &rows[b]);
            for (a, b) in [(0, 1), (0, 2)] {
                let expected = textbook(metric, period, &rows[a], &rows[b]);
                assert!((d(a, b) - expected).abs() <= 1e-11 * expected.abs(), "{metric:?}: {} for {expected}", d(a, b));
                assert_eq!(d(a, b), d(b, a));
            }
            assert!(metric == InnerProduct || d(1, 1) == 0.0);
            assert!(
                matches!(metric, SquaredEuclidean | Cosine | InnerProduct)
                    || d(0, 2) <= (d(0, 1) + d(1, 2)) * (1.0 + 1e-14)
            );
        }
    }
}

#[test]
fn extreme_scales_neither_overflow_nor_vanish() {
    for scale in [1e-250, 1e-100, 1e149] {
        let (a, b) = ([3.0 * scale, 0.0], [0.0, 4.0 * scale]);
        for (metric, expected) in [
            (Euclidean, 5.0 * scale),
            (Minkowski(3.0), 91f64.cbrt() * scale),
            (Minkowski(1e6), 4.0 * scale),
            (Cosine, 1.0),
        ] {
            assert!((distance(metric, None, &a, &b) / expected - 1.0).abs() < 1e-14, "{metric:?} at {scale}");
        }
    }
    assert!((distance(Angular, None, &[1.0, 0.0], &[1.0, 1e-12]) / 1e-12 - 1.0).abs() < 1e-14);
    assert_eq!(distance(Angular, None, &[2.0, 0.0], &[0.0, 4.0]), std::f64::consts::FRAC_PI_2);
}

#[test]
fn piles_of_duplicates_build_on_a_small_stack() {
    let check = || {
        let values: Vec<_> = std::iter::repeat_n(0.25, 100_000).chain([0.75]).collect();
        for index in indexes(Matrix::new(values, 1).unwrap(), Euclidean) {
            assert_eq!(index.knn(&[0.7], 2).unwrap().positions, [100_000, 0]);
        }
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(check).unwrap().join().unwrap();
}

#[test]
fn shared_coordinates_ties_and_boundaries() {
    let line: Vec<_> = (0..100).chain([0; 100]).map(|x| [f64::from(x), 7.0]).collect();
    indexes(&line, Euclidean)
        .for_each(|index| assert_eq!(index.count(&[0.0, 7.0], &Request::within(1)).unwrap(), [102]));
    for index in indexes(&[[4.0], [4.0], [9.0]], Euclidean) {
        let found = index.knn(EachItem::ALL, 1).unwrap();
        assert_eq!((found.positions, found.distances), (vec![1, 0, 0], vec![0.0, 0.0, 5.0]));
        assert_eq!(index.knn(&[0.0], 4).unwrap().positions, [0, 1, 2]);
    }
    for index in indexes(&[[0.0, 2.0], [2.0, 0.0], [0.0, -2.0], [-2.0, 0.0]], Euclidean) {
        assert_eq!(index.knn(&[0.0, 0.0], 2).unwrap().positions, [0, 1]);
    }
    for index in indexes(&[[0.4], [0.5], [0.6]], Euclidean) {
        assert_eq!(index.within(&[0.0], 0.5).unwrap().positions, [0, 1]);
        assert_eq!(index.search(&[0.0], &Request::within(0.5).strict(true)).unwrap().positions, [0]);
    }
    for index in indexes(&[[0.0], [3.0], [6.0]], SquaredEuclidean) {
        assert_eq!(index.within(&[3.0], 9).unwrap().positions, [1, 0, 2]);
    }
    for index in [Euclidean, Cosine].into_iter().flat_map(|metric| indexes(&[[0.1, 0.2, 0.7]], metric)) {
        assert_eq!(index.within(&vec![[0.1, 0.2, 0.7]; 10_000], 0).unwrap().distances, [0.0; 10_000]);
    }
}

#[test]
fn an_unbounded_query_finds_every_row_of_a_tile_that_is_not_full() {
    for rows in [1, 17, 70, 300] {
        for index in indexes(&random_rows(rows, 20, 0), Euclidean) {
            assert_eq!(index.knn(&[0.5; 20], rows).unwrap().positions.len(), rows);
            assert_eq!(index.count(&[0.5; 20], &Request::within(f64::INFINITY)).unwrap(), [rows]);
        }
    }
}

#[test]
fn a_value_on_the_period_is_the_same_in_any_batch() {
    let index = Index::build(Vectors::periodic(&[[0.1]], Euclidean, &[360.0]).unwrap()).unwrap();
    assert_eq!(index.knn(&[360.0], 1).unwrap().distances, [0.1]);
    assert_eq!(index.knn(&[[360.0], [400.0]], 1).unwrap().distances[0], 0.1);
}

#[test]
fn flaws_name_their_row_and_column() {
    let refusal = |space: nearwise::Result<Vectors>| space.and_then(Index::build).err().unwrap().to_string();
    let rows = [[0.0, 0.0], [f64::NAN, 1.0], [0.0, 0.5]];
    assert_eq!(refusal(Vectors::euclidean(&rows)), "row 1, column 0: NaN is not a finite number");
    assert_eq!(refusal(Vectors::euclidean(&[[1.0, 1e151]])), "row 0, column 1: 1e151 is beyond the limit of 1e150");
    assert_eq!(refusal(Vectors::euclidean(&vec![vec![1.0, 2.0], vec![3.0]])), "row 1: 1 values, where rows have 2");
    assert!(refusal(Vectors::new(&rows, Cosine)).starts_with("row 0: a zero vector"));
    assert_eq!(refusal(Vectors::new(&[[1e-310]], Cosine)), "row 0: all values are below the limit of 1e-300");
    assert!(refusal(Vectors::haversine([Place { lat: 1e300, lon: 0.0 }])).ends_with("not 1e300"));
    assert!(refusal(Vectors::new(&[[1.0, -1.0]], JensenShannon)).starts_with("row 0, column 1:"));
    assert!(refusal(Vectors::haversine([Place { lat: 105.0, lon: 40.0 }])).ends_with("swapped?"));
    assert!(refusal(Vectors::new(&[[1.0, 2.0]], Haversine)).contains("bare rows"));
    assert!(refusal(Vectors::new(&[[1.0]], Minkowski(0.5))).contains("at least 1"));

    let index = Index::builder().invalid(Invalid::Skip).build(Vectors::euclidean(&rows).unwrap()).unwrap();
    assert_eq!(index.within(EachItem::ALL, 1).unwrap().positions, [2, 0]);
    assert!(matches!(index.knn(&[0.0, f64::INFINITY], 1), Err(Error::Query(Flaw { row: 0, column: Some(1), .. }))));
    assert_eq!(index.knn(&[0.0], 1).unwrap_err().to_string(), "the queries have 1 columns, and the items 2");
}

#[test]
fn places_are_kilometres_apart() {
    let place = |lat, lon| Place { lat, lon };
    let towns = [place(60.0, 10.0), place(67.0, 0.0), place(0.0, 1.0), place(10.0, -180.0), place(90.0, 33.0)];
    let index = Index::build(Vectors::haversine(towns).unwrap()).unwrap();
    let rounded = |query, k| {
        Vec::from_iter(index.knn(query, k).unwrap().iter().map(|hit| (hit.position, format!("{:.1}", hit.distance))))
    };
    assert_eq!(rounded(place(60.0, 0.0), 2), [(0, "555.4".into()), (1, "778.4".into())]);
    assert!((index.knn(place(0.0, 0.0), 1).unwrap().distances[0] - 6371.0088f64.to_radians()).abs() < 1e-12);
    assert_eq!(index.within(&vec![place(10.0, 180.0), place(90.0, -120.0)], 0).unwrap().positions, [3, 4]);
    assert_eq!(index.knn(place(0.0, -179.0), 5).unwrap().distances[4], 6371.0088 * std::f64::consts::PI);
}

#[test]
fn a_huge_radius_is_counted_without_measuring() {
    let index = Index::build(Vectors::euclidean(&random_rows(50_000, 2, 0)).unwrap()).unwrap();
    assert_eq!(index.count(EachItem::ALL, &Request::within(2)).unwrap().iter().sum::<usize>(), 2 * 1_249_975_000);
    assert!(matches!(
        index.search(EachItem::ALL, &Request::within(2).max_result_bytes(1 << 20)),
        Err(Error::TooLarge { .. })
    ));
}

#[test]
fn a_distant_minority_does_not_blur_the_other_rows() {
    let mut rows = random_rows(5000, 3, 0);
    rows[4000..].iter_mut().for_each(|row| row[0] = -1e9);
    let found = Index::build(Vectors::euclidean(&rows).unwrap()).unwrap().knn(&rows[..50], 5).unwrap();
    assert!(found.costs.iter().all(|cost| cost.evaluations < 10));
}

#[test]
fn the_plan_follows_the_data_and_the_sketch_waits_for_queries() {
    let build = |rows: &Vec<Vec<f64>>| Index::build(Vectors::euclidean(rows).unwrap()).unwrap();
    let evaluations = |index: &Index<Vectors>, queries: &[Vec<f64>]| {
        index.knn(queries, 5).unwrap().costs.iter().map(|cost| cost.evaluations).sum::<u64>() / queries.len() as u64
    };
    let (noise, plane) = (random_rows(30_000, 24, 1), random_rows(30_000, 2, 2));
    let plane: Vec<Vec<f64>> = plane.iter().map(|row| row.iter().copied().cycle().take(24).collect()).collect();
    assert_eq!(build(&plane).plan().method, "box-tree");
    assert!(evaluations(&build(&plane), &plane[..50]) < 10);

    let index = build(&noise);
    assert_eq!(index.plan().method, "byte-sketch");
    assert_eq!((evaluations(&index, &noise[..2]), index.stats().structures.len()), (30_000, 0));
    assert!(evaluations(&index, &noise[..3000]) < 100);
    assert_eq!(index.stats().structures.len(), 1);
    let few = Index::builder().expected_queries(3).build(Vectors::euclidean(&plane).unwrap()).unwrap();
    assert_eq!(few.plan().method, "scan");
}
