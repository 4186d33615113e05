//! Analyses and comparisons of data whose answers are known.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::datasets::{cube, hamming_cube, sphere};
use super::*;
use crate::{Custom, EachItem, Error, Index, Matrix, Method, Space, Text, TextMetric, VectorMetric, Vectors};

fn scanned<S: Space>(space: S) -> Index<S> {
    Index::builder().method(Method::scan()).build(space).unwrap()
}

fn in_cube(points: usize, dimension: usize) -> Index<Vectors> {
    scanned(Vectors::euclidean(Matrix::new(cube(points, dimension, 0).unwrap(), dimension).unwrap()).unwrap())
}

fn analyzed<S: Space<Queries: 'static>>(index: &Index<S>, study: Study) -> Report {
    study.analyze(index, EachItem::ALL).unwrap()
}

#[track_caller]
fn assert_near(value: f64, expected: f64, tolerance: f64) {
    assert!((value - expected).abs() <= tolerance, "{value} is not within {tolerance} of {expected}");
}

#[test]
fn cubes_have_their_known_distances() {
    for (dimension, mean) in [(1, 0.333333), (2, 0.521405), (3, 0.661707), (10, 1.26747)] {
        let report = analyzed(&in_cube(1000, dimension), Study::knn(1).budget(2_000_000));
        assert_near(report.mean_distance, mean, 0.03);
        assert_near(report.local_dimension.unwrap(), 0.9 * dimension as f64, 0.15 * dimension as f64);
        assert_eq!((report.duplicates, report.workload, &report.violations[..]), (0, Workload::Outer, &[][..]));
        assert_eq!(report.histogram.counts.iter().sum::<u64>(), report.sampled_pairs as u64);
        match dimension {
            // On a line the distance has mean 1/3 and variance 1/18, and a radius r retrieves about 2r.
            1 => {
                assert_near(report.intrinsic_dimension.unwrap(), 1.0, 0.1);
                report.radii[1..].iter().for_each(|row| assert_near(row.radius, row.share / 2.0, row.share / 8.0));
            }
            10 => assert_near(report.median_nn, 0.508, 0.02),
            _ => {}
        }
    }
}

#[test]
fn neighbours_in_a_sample_are_scaled_to_all_items() {
    let report = analyzed(&in_cube(20_000, 2), Study::knn(1).budget(400_000));
    assert!(report.searched_items <= 2000);
    let expected = (2_f64.ln() / std::f64::consts::PI / 20_000.0).sqrt();
    assert_near(report.median_nn, expected, expected / 4.0);
}

#[test]
fn twins_outside_the_sample_are_estimated() {
    for (distinct, workload) in [(20_000, Workload::Outer), (10_000, Workload::Inner), (100, Workload::Inner)] {
        let line = scanned(Custom::metric((0..20_000_u32).map(|at| at % distinct), |a, b| a.abs_diff(*b)));
        let report = analyzed(&line, Study::knn(1).budget(600_000));
        assert!(report.searched_items < 10_000);
        assert_eq!((report.workload, report.median_nn == 0.0), (workload, workload == Workload::Inner));
        assert_near(report.duplicates as f64, f64::from(20_000 - distinct), 3000.0);
    }
}

#[test]
fn near_copies_make_random_codes_easy() {
    let mut random = fastrand::Rng::with_seed(0);
    let codes = Vec::from_iter((0..10_000).map(|_| random.u128(..)));
    let space = || Custom::metric(codes.clone(), |a, b| (a ^ b).count_ones());
    let copies = Vec::from_iter(codes[..50].iter().map(|code| code ^ 0b111));
    let report = Study::knn(1).budget(1_000_000).analyze(&scanned(space()), copies.clone()).unwrap();
    assert_eq!((report.median_nn, report.difficulty), (3.0, Difficulty::Easy), "{report}");

    let tree = Index::builder().method(Method::vp_tree()).build(space()).unwrap();
    let real = lab::mean_evaluations(&tree.search(copies, &crate::Request::knn(1)).unwrap());
    assert_near((report.families[1].trials[0].projected_evaluations / real).log2(), 0.0, 1.5);
}

#[test]
fn a_timing_of_few_items_does_not_speak_for_all() {
    let report = analyzed(&in_cube(5000, 4), Study::knn(1).budget(200));
    assert!(report.method == "auto" && report.verdict.starts_with("The budget is too small"), "{report}");
}

#[test]
fn the_verdict_follows_the_dimension() {
    let of_bits = |bits: usize| {
        let codes = hamming_cube(1000, bits, 0).unwrap();
        let codes = codes.chunks(bits).map(|code| code.iter().fold(0_u128, |all, &bit| all << 1 | u128::from(bit)));
        analyzed(&scanned(Custom::metric(codes, |a, b| (a ^ b).count_ones())), Study::knn(1).budget(1_000_000))
    };
    let (easy, hard) = (of_bits(8), of_bits(127));
    assert_eq!((easy.difficulty, easy.workload), (Difficulty::Easy, Workload::Inner));
    assert!(easy.verdict.starts_with("An index helps") && easy.method != "scan", "{easy}");
    assert_near(easy.duplicates as f64, 1000.0 - 251.0, 30.0);
    assert_eq!((hard.difficulty, hard.method, hard.branching_share), (Difficulty::Hard, "scan", 1.0));
    assert!(hard.verdict.starts_with("No index will help: scan, or use eps."), "{hard}");
    assert!(hard.families.iter().flat_map(|family| &family.trials).all(|trial| trial.break_even.is_none()));
    assert_near(hard.intrinsic_dimension.unwrap(), 127.0 / 2.0, 3.0);
    for (&eps, &alpha) in hard.concentration.eps.iter().zip(&hard.concentration.alpha) {
        assert_near(alpha, models::hamming_concentration(127, eps / 127.0).unwrap().open, 0.08);
    }
}

#[test]
fn no_budget_is_overrun() {
    for (items, budget) in [(2, 200), (17, 200), (40, 1000), (3000, 200), (3000, 5000), (3000, 60_000), (300, 400_000)]
    {
        for given in [None, Some(vec![7]), Some(Vec::from_iter(0..500))] {
            let calls = Arc::new(AtomicU64::new(0));
            let counter = calls.clone();
            let uphill = move |a: &u32, b: &u32| {
                counter.fetch_add(1, Relaxed);
                a.abs_diff(*b) * if a < b && items % 2 == 0 { 2 } else { 1 }
            };
            let (index, study) = (scanned(Custom::new(0..items, uphill)), Study::knn(5).budget(budget));
            let report =
                given.map_or_else(|| study.analyze(&index, EachItem::ALL), |given| study.analyze(&index, given));
            let report = report.unwrap();
            assert_eq!(calls.load(Relaxed), report.evaluations);
            assert!(report.evaluations <= budget, "{report}");
        }
        assert!(analyzed(&in_cube(items as usize, 40), Study::within(2.0).budget(budget)).evaluations <= budget);
    }
}

#[test]
fn violations_come_with_their_items() {
    let report = analyzed(&scanned(Custom::new([0_i32, 350, 360], |a, b| (a - b).abs() % 360)), Study::knn(1));
    let [broken] = &report.violations[..] else { panic!("{report}") };
    assert_eq!((broken.axiom, &broken.positions[..]), (Axiom::Triangle, &[0, 2, 1][..]));
    assert_eq!(broken.description, "d(0, 1) = 350, but d(0, 2) = 0 and d(2, 1) = 10");
    assert!(report.method == "scan" && report.verdict.starts_with("No index is safe") && report.families.is_empty());

    let axioms = |distance: fn(&f64, &f64) -> f64| {
        let line = scanned(Custom::new((0..400).map(f64::from), distance));
        let report = analyzed(&line, Study::knn(1).budget(300_000));
        (Vec::from_iter(report.violations.iter().map(|violation| violation.axiom)), report.method == "scan")
    };
    assert_eq!(axioms(|a, b| (a - b).abs().sqrt()), (vec![], false));
    assert_eq!(axioms(|a, b| (a - b).max(2.0 * (b - a))), (vec![Axiom::Symmetry], false));
    assert_eq!(axioms(|a, b| (a - b).abs() + 1.0), (vec![Axiom::Identity], true));
    assert_eq!(axioms(|a, b| (a - b).powi(2)), (vec![Axiom::Triangle], true));
}

#[test]
fn a_built_in_non_metric_is_studied_through_its_true_metric() {
    let points = Matrix::new(sphere(500, 3, 0).unwrap(), 3).unwrap();
    let under =
        |metric| analyzed(&scanned(Vectors::new(points.clone(), metric).unwrap()), Study::knn(3).budget(600_000));
    let (chord, cosine, product) =
        (under(VectorMetric::Euclidean), under(VectorMetric::Cosine), under(VectorMetric::InnerProduct));
    assert_near(chord.mean_distance, 4.0 / 3.0, 0.02);
    assert_eq!((chord.pruning_radius, cosine.violations[0].axiom), (None, Axiom::Triangle));
    for other in [cosine, product] {
        assert_near(other.pruning_radius.unwrap(), chord.radius, 1e-6);
        assert_near(other.intrinsic_dimension.unwrap(), chord.intrinsic_dimension.unwrap(), 1e-6);
        assert_eq!(other.difficulty, chord.difficulty);
    }
}

#[test]
fn degenerate_data_gets_a_report() {
    let piles = Vec::from_iter((0..300).map(|at| ["ab", "cd", "abc"][at % 3]));
    let report =
        analyzed(&scanned(Text::new(&piles, TextMetric::Mismatches, crate::Fold::NONE).unwrap()), Study::knn(2));
    assert_eq!((report.duplicates, report.workload, report.median_nn), (297, Workload::Inner, 0.0));
    assert_near(report.unreachable_share, 4.0 / 9.0, 0.01);
    let same = analyzed(&scanned(Text::levenshtein(["a"; 99]).unwrap()), Study::knn(1000));
    let apart = analyzed(&scanned(Custom::metric(0..200, |a, b| u8::from(a != b))), Study::knn(1));
    assert_eq!((same.intrinsic_dimension, apart.intrinsic_dimension, apart.method), (None, None, "scan"));
    for report in [report, same, apart] {
        assert!(!report.to_string().contains("NaN"), "{report}");
        #[cfg(feature = "report")]
        assert!(!report.to_html().contains("NaN"));
    }
    let error = |words: &[&str], study: Study| {
        study.analyze(&scanned(Text::levenshtein(words).unwrap()), EachItem::ALL).unwrap_err()
    };
    assert!(matches!(error(&["a"], Study::knn(1)), Error::Input(_)));
    for study in [Study::knn(0), Study::within(-1.0), Study::min_similarity(0.5), Study::knn(1).budget(5)] {
        assert!(matches!(error(&["a", "b"], study), Error::Usage(_)));
    }
}

#[test]
fn threads_change_no_count_and_a_watcher_cancels() {
    let with = |threads| {
        let line = Custom::metric(cube(900, 1, 3).unwrap(), |a, b| (a - b).abs());
        let index = Index::builder().method(Method::scan()).threads(threads).build(line).unwrap();
        analyzed(&index, Study::within(0.01).budget(300_000))
    };
    assert_eq!(with(1), with(3));
    let slow = Custom::metric(0..500_u32, |a, b| {
        std::thread::sleep(std::time::Duration::from_millis(1));
        a.abs_diff(*b)
    });
    let study = Study::knn(1).budget(50_000).watch(&|_| ControlFlow::Break(()));
    assert_eq!(study.analyze(&scanned(slow), EachItem::ALL), Err(Error::Cancelled));
}

#[test]
fn a_comparison_checks_every_method_and_fits_its_growth() {
    let lineup = Lineup { sizes: vec![100, 5000], queries: Some(30), ..Lineup::default() };
    let standings = Study::knn(2).compare(&in_cube(1000, 2), EachItem::ALL, &lineup).unwrap();
    assert!(standings.len() >= 2 * 22 && standings.iter().all(|standing| standing.exact));
    let last = |method| standings.iter().rfind(|standing| standing.method == method).unwrap();
    assert_eq!((last("scan").items, last("scan").evaluations, &*last("auto").options), (970, 970.0, "box-tree"));
    assert_near(last("scan").exponent.unwrap(), 1.0, 1e-9);
    assert!(last("vp-tree").exponent.unwrap() < 0.5 && last("vp-tree").model_exponent.unwrap() < 0.5);
}

#[test]
fn a_sweep_runs_each_combination() {
    let sweep = |name: &str, values: &[&str]| (name.into(), values.iter().map(|&value| value.into()).collect());
    let run = |methods, sweeps| {
        Study::within(0.1).compare(&in_cube(200, 2), EachItem::ALL, &Lineup { methods, sweeps, ..Lineup::default() })
    };
    let standings = run(
        vec![Method::vp_tree(), Method::m_tree()],
        vec![sweep("arity", &["3", "4"]), sweep("leaf_size", &["1", "9"])],
    );
    let standings = standings.unwrap();
    let options = Vec::from_iter(standings.iter().map(|standing| &standing.options));
    let expected = ["arity=3 leaf_size=1", "arity=3 leaf_size=9", "arity=4 leaf_size=1", "arity=4 leaf_size=9"];
    assert_eq!(options, [&[""], &expected[..], &["arity=3", "arity=4"]].concat());
    assert_ne!(standings[1].evaluations, standings[4].evaluations);
    for (methods, sweeps) in [
        (vec![], vec![sweep("arity", &["2", "1"])]),
        (vec![], vec![sweep("width", &["2"])]),
        (vec![], vec![sweep("arity", &["3"]), sweep("arity", &["4"])]),
        (vec![Method::sa_tree()], vec![sweep("arity", &["2"])]),
        (vec![Method::bit_slices()], vec![]),
    ] {
        assert!(matches!(run(methods, sweeps), Err(Error::Usage(_))));
    }
}

#[test]
fn an_unbalanced_cluster_tree_is_exact_and_costs_more() {
    let lineup = Lineup {
        methods: [0.5, 0.05].map(|share| Method::bisector_tree().inner_share(share)).into(),
        ..Lineup::default()
    };
    let standings = Study::knn(1).compare(&in_cube(1500, 3), EachItem::ALL, &lineup).unwrap();
    assert!(
        standings.iter().all(|standing| standing.exact) && standings[2].evaluations > 1.5 * standings[1].evaluations
    );
}

#[test]
fn a_comparison_shows_a_wrong_answer() {
    // A metric between the items, so no build can object, but none for the query.
    let distance = |a: &i32, b: &i32| if *a < 0 { (b * 7919) % 1009 } else { (a - b).abs() };
    let lineup = Lineup { methods: vec![Method::vp_tree()], ..Lineup::default() };
    let standings = Study::knn(5).compare(&scanned(Custom::metric(0..500, distance)), [-1], &lineup).unwrap();
    assert_eq!(Vec::from_iter(standings.iter().map(|standing| standing.exact)), [true, false]);
}
