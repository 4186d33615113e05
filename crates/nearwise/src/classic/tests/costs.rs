//! Evaluations are few, counted honestly, and traded for accuracy only as promised.

use std::collections::HashSet;

use super::*;
use crate::conformance::custom::{euclidean, manhattan, uphill};
use crate::{Fold, Request, Text, TextMetric};

#[test]
fn every_call_is_counted_none_is_repeated_and_most_are_saved() {
    let (items, queries) = distinct(1500);
    for method in classic_methods() {
        for directed in [false, true] {
            let (space, calls) = recorded(&items, if directed { uphill } else { euclidean });
            let index = build(if directed { space.assume_quasimetric() } else { space }, &method);
            let take = || std::mem::take(&mut *calls.lock().unwrap());
            assert_eq!(index.stats().structures[0].build_evaluations, take().len() as u64, "{method:?}");
            for request in [Request::knn(3), Request::within(60)] {
                let found = index.search(&queries[..], &request).unwrap();
                let calls = take();
                assert_eq!(found.costs.iter().map(|cost| cost.evaluations).sum::<u64>(), calls.len() as u64);
                assert_eq!(HashSet::<_>::from_iter(&calls).len(), calls.len(), "{method:?}");
                assert!(calls.len() < queries.len() * items.len() * (1 + usize::from(directed)) / 3, "{method:?}");
            }
        }
    }
}

#[test]
fn knn_evaluates_no_more_than_the_range_query_at_its_final_distance() {
    let (items, queries) = distinct(800);
    // The bounds of these depend on the order of visits.
    let adaptive = ["laesa", "aesa", "pivots-and-neighbours", "gnat"];
    for method in classic_methods().iter().filter(|method| !adaptive.contains(&method.name())) {
        for distance in [euclidean, manhattan] {
            let index = build(Custom::metric(items.clone(), distance), method);
            for k in [1, 7] {
                let knn = index.knn(&queries[..], k).unwrap();
                let radii: Vec<_> = knn.distances.chunks(k).map(|row| row[k - 1]).collect();
                let range = index.within(&queries[..], radii).unwrap();
                assert!(knn.costs.iter().zip(&range.costs).all(|(a, b)| a.evaluations <= b.evaluations), "{method:?}");
            }
        }
    }
}

#[test]
fn nearest_is_lazy_and_repeats_no_call() {
    let (items, queries) = distinct(1500);
    let (space, calls) = recorded(&items, euclidean);
    let index = Index::build(space).unwrap();
    calls.lock().unwrap().clear();
    index.nearest([queries[0]]).unwrap().next().unwrap().unwrap();
    let first = calls.lock().unwrap().len() as u64;
    assert_eq!(first, index.knn([queries[0]], 1).unwrap().costs[0].evaluations);
    calls.lock().unwrap().clear();
    assert_eq!(index.nearest([queries[0]]).unwrap().take(20).flatten().count(), 20);
    let calls = calls.lock().unwrap();
    assert!(calls.len() < 300 && HashSet::<_>::from_iter(calls.iter()).len() == calls.len());
}

#[test]
fn a_count_takes_sure_hits_unevaluated() {
    let (items, queries) = distinct(1500);
    for method in classic_methods() {
        let (space, calls) = recorded(&items, manhattan);
        let (index, request) = (build(space, &method), Request::within(2500));
        let found = index.search(&queries[..], &request).unwrap();
        calls.lock().unwrap().clear();
        assert_eq!(index.count(&queries[..], &request).unwrap().iter().sum::<usize>(), found.positions.len());
        assert!(calls.lock().unwrap().len() < found.positions.len() / 2, "{method:?}");
    }
}

#[test]
fn so_does_a_count_under_a_quasi_metric() {
    let (items, queries) = distinct(600);
    for method in [Method::laesa(), Method::aesa(), Method::pivots_and_neighbours(), Method::mvp_tree()] {
        let (space, calls) = recorded(&items, crate::conformance::custom::uphill);
        let (index, request) = (build(space.assume_quasimetric(), &method), Request::within(3000));
        let found = index.search(&queries[..], &request).unwrap();
        calls.lock().unwrap().clear();
        assert_eq!(index.count(&queries[..], &request).unwrap().iter().sum::<usize>(), found.positions.len());
        assert!(calls.lock().unwrap().len() < found.positions.len(), "{method:?}");
    }
}

#[test]
fn threads_change_no_structure() {
    let (items, queries) = distinct(600);
    for method in classic_methods() {
        let [one, three] = [1, 3].map(|threads| {
            let builder = Builder::new().method(method.clone()).threads(threads);
            builder.build(Custom::metric(items.clone(), euclidean)).unwrap().knn(&queries[..], 4).unwrap()
        });
        assert_eq!(one, three, "{method:?}");
    }
}

#[test]
fn eps_and_budget_keep_their_promises() {
    let (items, queries) = distinct(800);
    for method in classic_methods().into_iter().chain([Method::scan()]) {
        let index = build(Custom::metric(items.clone(), euclidean), &method);
        let ask = |request: Request| index.search(&queries[..], &request).unwrap();
        let work = |found: &crate::Found| found.costs.iter().map(|cost| cost.evaluations).sum::<u64>();
        let hits = |found: &crate::Found| HashSet::<_>::from_iter(found.iter().map(|hit| (hit.query, hit.position)));

        let (exact, loose) = (ask(Request::knn(20)), ask(Request::knn(20).eps(1.0)));
        assert!(exact.is_exact() && !loose.is_exact() && ask(Request::knn(20).eps(0.0)) == exact);
        assert_eq!(loose.offsets, exact.offsets);
        assert!(loose.distances.iter().zip(&exact.distances).all(|(loose, exact)| *loose <= 2.0 * exact));
        assert!(work(&loose) < work(&exact) || method == Method::scan(), "{method:?}");
        let stretched = hits(&ask(Request::within(300).eps(0.5)));
        assert!(hits(&ask(Request::within(200))).is_subset(&stretched));
        assert!(stretched.is_subset(&hits(&ask(Request::within(300)))));

        for request in [Request::knn(5), Request::within(250)] {
            let (all, mut recalled) = (hits(&ask(request.clone())), 0);
            for budget in [5, 20, 60, 200, 800] {
                let found = ask(request.clone().budget(budget));
                assert!(found.costs.iter().all(|cost| cost.evaluations <= budget), "{method:?}");
                let now = hits(&found).intersection(&all).count();
                assert!(now >= recalled && (now == all.len() || !found.is_exact()), "{method:?}");
                assert!(found.is_exact() || budget < 800);
                recalled = now;
            }
        }
        assert_eq!(ask(Request::knn(9).budget(2)).positions.len(), 9 * queries.len());
    }
}

#[test]
fn the_forest_keeps_its_worst_case() {
    let (items, queries) = distinct(3000);
    let index = build(Custom::metric(items.clone(), manhattan), &Method::vp_forest().tau(8.0));
    let worst_case = index.stats().structures[0].worst_case.unwrap();
    let found = index.within([queries, items].concat(), 8).unwrap();
    assert!(worst_case < 300 && found.costs.iter().all(|cost| cost.evaluations <= worst_case));
}

#[test]
fn the_forests_worst_case_allows_for_long_queries_under_a_normalised_distance() {
    let words = Vec::from_iter((0..900_u64).map(|at| at.pow(1 + at as u32 % 5).to_string()));
    let text = Text::new(&words, TextMetric::NormalizedLevenshtein, Fold::NONE).unwrap();
    let index = Builder::new().method(Method::vp_forest().tau(0.2)).build(text).unwrap();
    let worst_case = index.stats().structures[0].worst_case.unwrap();
    assert!(index.within(&words, 0.2).unwrap().costs.iter().all(|cost| cost.evaluations <= worst_case));
}

#[test]
fn auto_spends_on_the_build_what_the_queries_repay() {
    let (items, _) = distinct(1000);
    for (queries, method, most) in [
        (3, "scan", 0),
        (20, "pivots-and-neighbours", 7),
        (200, "pivots-and-neighbours", 21),
        (9999, "pivots-and-neighbours", 79),
    ] {
        let (space, calls) = recorded(&items, euclidean);
        let index = Builder::new().expected_queries(queries).build(space).unwrap();
        assert!(index.plan().method == method && calls.lock().unwrap().len() <= most * items.len());
    }
}
