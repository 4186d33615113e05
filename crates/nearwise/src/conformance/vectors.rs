//! Vector cases, chosen to break the filters' margins.
//!
//! The distances come from the formulas on the scalar level, with no filter. `tests/vectors.rs` checks the formulas.

use std::sync::LazyLock;

use fastrand::Rng;
use fearless_simd::Level;

use super::{Case, conforms};
use crate::any::{Items, Metric};
use crate::search::{Batch, Context, Space};
use crate::{Matrix, Method, Place, Places, VectorMetric, Vectors};

conforms! {
    CASES;
    auto: Method::auto(),
    scan: Method::scan(),
    box_tree: Method::box_tree(),
    byte_sketch: Method::byte_sketch(),
    vp_tree: Method::vp_tree(),
}

const QUERIES: usize = 9;

/// Gives the value of a row and a column. The last `QUERIES` rows are the queries, and count down to 0.
type Draw = fn(&mut Rng, usize, usize) -> f64;

fn gaussian(random: &mut Rng) -> f64 {
    (0..4).map(|_| random.f64() - 0.5).sum::<f64>() * 1.7
}

/// A few smooth waves with a little noise: data that projections and boxes prune.
fn waves(random: &mut Rng, row: usize, column: usize) -> f64 {
    let mut own = Rng::with_seed(row as u64);
    (1..4).map(|wave| gaussian(&mut own) * (column as f64 * 0.1 * f64::from(wave)).cos()).sum::<f64>()
        + 0.02 * gaussian(random)
}

const SHAPES: [(&str, Draw); 13] = [
    ("uniform", |random, _, _| random.f64()),
    ("waves", waves),
    ("a grid with ties", |random, _, _| f64::from(random.u8(1..4))),
    ("a large offset", |random, _, _| 1e9 + random.f64()),
    ("a tiny scale", |random, row, column| 1e-170 * waves(random, row, column)),
    ("a huge scale", |random, _, _| 1e148 * gaussian(random)),
    ("a huge outlier", |random, row, column| waves(random, row, column) * if row == 20 { 1e40 } else { 1.0 }),
    ("heavy tails", |random, _, _| (3.0 * (random.f64() - 0.5)).tan().powi(3)),
    ("far queries", |random, row, column| {
        waves(random, row, column) * if row < QUERIES { 30f64.powi(row as i32) } else { 1.0 }
    }),
    ("distant clusters", |random, row, _| (row % 3) as f64 * 1e7 + 1.0 + random.f64()),
    ("masses of duplicates", |_, row, column| 1.0 + (row % 5 * column % 7) as f64),
    ("a line", |_, row, column| (row * 37 % 101 + 1) as f64 * (column + 1) as f64 / 10.0),
    ("gaps of one digit", |random, row, _| (row % 2 + 1) as f64 + f64::from(random.u8(..4)) * 4.0 * f64::EPSILON),
];

fn case(name: String, metric: Metric, all: Items, space: Vectors) -> Case {
    let (count, cx) = (all.len() - QUERIES, Context::new(Level::fallback(), 1, None, 0));
    let table = |rows: std::ops::Range<usize>| {
        let queries = space.as_queries(&Vec::from_iter(rows.map(|row| row as u32)));
        let distances = |query| {
            let mut probe = space.probe(&queries, query, &cx);
            (0..count as u32).map(|row| probe.evaluate(row).unwrap().reported + 0.0).collect()
        };
        (0..queries.count()).map(distances).collect()
    };
    Case {
        name,
        metric,
        items: all.slice(0..count),
        queries: all.slice(count..all.len()),
        singles: (count..all.len()).map(|row| all.slice(row..row + 1)).collect(),
        from_queries: table(count..all.len()),
        from_items: table(0..count.min(4)),
    }
}

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    use VectorMetric::*;
    let plain = [Euclidean, SquaredEuclidean, Manhattan, Chebyshev, Minkowski(1.5), Minkowski(3.0), Minkowski(40.5)];
    let metrics = plain.into_iter().chain([Cosine, Angular, InnerProduct, JensenShannon]).map(|metric| (metric, false));
    let metrics = metrics.chain([Euclidean, Manhattan, Chebyshev, Minkowski(2.5)].map(|metric| (metric, true)));
    let mut cases = Vec::new();
    for (turn, (metric, wraps)) in metrics.enumerate() {
        for (shift, (name, draw)) in SHAPES.into_iter().enumerate() {
            // Every metric meets every shape, and the sizes take turns.
            let sizes = [(560, 3), (70, 1), (270, 17), (100, 2), (150, 70), (120, 8), (0, 5), (1, 2)];
            let (rows, width) = match (metric, shift) {
                (Euclidean | Manhattan | Chebyshev | InnerProduct, 1 | 8) if !wraps => (600, 64),
                (Euclidean, 0) => (4200, 3),
                _ => sizes[(turn + shift) % if shift == 0 { 8 } else { 6 }],
            };
            let random = &mut Rng::with_seed(cases.len() as u64);
            let cells = (0..rows + QUERIES).rev().flat_map(|row| (0..width).map(move |column| (row, column)));
            let values = cells.map(|(row, column)| draw(random, row, column));
            let values: Vec<_> = values.map(|x| if metric == JensenShannon { x.abs() } else { x }).collect();
            let is_single = turn % 2 == 0 && values.iter().all(|&x| (x as f32).is_normal()) && shift != 12;
            let matrix = match is_single {
                true => Matrix::new(values.iter().map(|&x| x as f32).collect(), width).unwrap(),
                false => Matrix::new(values, width).unwrap(),
            };
            let period: Option<Vec<_>> =
                wraps.then(|| [0.7, f64::INFINITY, 3.0].into_iter().cycle().take(width).collect());
            let space = Vectors::of_matrix(matrix.clone(), metric, period.as_deref()).unwrap();
            cases.push(case(
                format!("{name}, {rows} by {width}"),
                Metric::Vectors(metric, period),
                Items::Vectors(matrix),
                space,
            ));
        }
    }
    for (name, lat, lon, span) in
        [("the world", 0.0, 0.0, 90.0), ("a pole", 89.9, 0.0, 0.1), ("a yard", 51.0, 180.0, 1e-5)]
    {
        let random = &mut Rng::with_seed(cases.len() as u64);
        let mut offset = || span * f64::from(random.i8(-20..=20)) / 20.0;
        let places =
            Places::from(Vec::from_iter((0..600).map(|_| Place { lat: lat + offset(), lon: lon + 2.0 * offset() })));
        let space = Vectors::haversine(places.clone()).unwrap();
        cases.push(case(name.into(), Metric::Vectors(Haversine, None), Items::Places(places), space));
    }
    cases
});
