//! Users' own functions through the public API: their errors, cancellation, and the calls that `delta` takes.

use std::num::ParseIntError;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use nearwise::{Custom, Error, Found, Index, Method, Place, Request, Vectors};

#[test]
fn a_functions_error_comes_back_as_it_was() {
    let gap = |a: &&str, b: &&str| Ok::<_, ParseIntError>(a.parse::<i32>()?.abs_diff(b.parse()?));
    let index = Index::build(Custom::metric(["1", "4", "9"], gap)).unwrap();
    assert_eq!(index.knn(["5"], 1).unwrap().positions(), [1]);
    let Err(Error::Function(cause)) = index.knn(["five"], 1) else { panic!("the function should have failed") };
    assert_eq!(cause.get().downcast_ref(), "five".parse::<i32>().err().as_ref());
}

#[test]
fn an_error_ends_the_nearest() {
    let index = Index::build(Custom::new([1.0, 4.0], |a: &f64, b| (a - b).abs())).unwrap();
    assert_eq!(index.nearest([f64::NAN]).unwrap().take(9).map(|hit| hit.is_err()).collect::<Vec<_>>(), [true]);
}

#[test]
fn squares_are_scanned_unless_claimed_to_be_a_metric_and_then_refused() {
    let squares = || Custom::new([0_i32, 3, 6], |a, b| (a - b).pow(2));
    assert_eq!(Index::build(squares()).unwrap().within([3], 9).unwrap().positions(), [1, 0, 2]);
    let refusal = Index::build(squares().assume_metric()).err();
    assert!(matches!(refusal, Some(Error::NotAMetric { positions, .. }) if positions == [0, 1, 2]));
}

#[test]
fn every_build_can_be_cancelled() {
    let slow = |a: &u32, b: &u32| {
        std::thread::sleep(Duration::from_micros(100));
        a.abs_diff(*b)
    };
    for method in [Method::auto(), Method::aesa(), Method::vp_tree(), Method::m_tree()] {
        let builder = Index::builder().method(method).watch(&|_| ControlFlow::Break(()));
        assert_eq!(builder.build(Custom::metric(0..5000, slow)).err(), Some(Error::Cancelled));
    }
}

#[test]
fn delta_measures_the_items_once_and_again_when_many_change() {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    let line = Custom::new((0..600).map(|at| 10 * at), |a: &u32, b| {
        CALLS.fetch_add(1, Relaxed);
        a.abs_diff(*b)
    });
    let mut index = Index::build(line).unwrap();
    let ask = |index: &Index<_>, delta| {
        let found: Found = index.search([39], &Request::knn(1).delta(delta)).unwrap();
        (found.positions()[0], found.is_exact(), CALLS.swap(0, Relaxed) - found.costs[0].evaluations)
    };
    // Every item is 10 from its neighbour, so the scan ends at 30.
    assert_eq!(ask(&index, 0.001), (4, true, 0));
    assert_eq!(ask(&index, 0.1), (3, false, 500 * 600));
    assert_eq!(ask(&index, 0.2), (3, false, 0));
    index.remove([599]).unwrap();
    assert_eq!(ask(&index, 0.1), (3, false, 0));
    index.add(Vec::from_iter((0..30).map(|at| 9000 + at))).unwrap();
    assert_eq!(ask(&index, 0.02), (4, false, 500 * 629));
}

#[test]
fn a_methods_split_takes_the_items_of_a_built_in_metric() {
    let by_latitude = Method::decision_tree().split(|places: &[Place]| {
        let mean = places.iter().map(|place| place.lat).sum::<f64>() / places.len() as f64;
        move |place: &Place| 111.19 * (place.lat - mean)
    });
    let builder = Index::builder().method(by_latitude);
    let places = (0..800).map(|at| Place { lat: f64::from(at) / 10.0, lon: 5.0 });
    let index = builder.build(Vectors::haversine(places).unwrap()).unwrap();
    let found = index.within(Place { lat: 40.0, lon: 5.0 }, 12).unwrap();
    assert!(found.positions().len() == 3 && found.costs[0].evaluations == 3);

    let refusal = builder.build(Vectors::euclidean(&Vec::from_iter((0..20).map(|at| [f64::from(at)]))).unwrap()).err();
    assert!(matches!(refusal, Some(Error::Usage(cause)) if cause.contains("Vec<f64>")));
    let refusal = builder.build(Custom::metric(0..20_u32, |a, b| a.abs_diff(*b))).err();
    assert!(matches!(refusal, Some(Error::Usage(cause)) if cause.contains("to the space")));
}
