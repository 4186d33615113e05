//! Piles of identical items and dense groups, at sizes where work for each pair would take hours.

use nearwise::{Blocks, Grouping, Index, Method, Request, Text, Vectors};

const PILE: usize = 1_000_000;
const QUERIES: usize = 60_000;

/// A pile at 0, and then the numbers from 1 to 40.
fn piled(method: Method) -> Index<Vectors> {
    let rows = Vec::from_iter((0..PILE + 40).map(|at| [(at + 1).saturating_sub(PILE) as f32]));
    Index::builder().method(method).build(Vectors::euclidean(&rows).unwrap()).unwrap()
}

#[track_caller]
fn check(index: &Index<Vectors>, narrowed: Request, count: usize, first: usize) {
    let queries = vec![[0.25_f32]; QUERIES];
    assert_eq!(index.count(&queries, &narrowed).unwrap(), vec![count; QUERIES]);
    assert_eq!(index.search(&queries, &narrowed.limit(1)).unwrap().positions(), vec![first; QUERIES]);
}

#[test]
fn a_masked_pile_costs_a_query_no_more_than_one_item() {
    for method in [Method::auto(), Method::vp_tree()] {
        let (index, mask) = (piled(method), Vec::from_iter((0..PILE + 40).map(|at| at >= PILE / 2)));
        check(&index, Request::within(1).only(&mask), PILE / 2 + 1, PILE / 2);
    }
}

#[test]
fn nor_does_one_that_blocks_divide() {
    // The pile lies between the members of the queries' block, but for its end.
    let rows = Vec::from_iter((0..PILE).map(|at| [if at % 2 == 0 { 0.0 } else { 9.0_f32 }]));
    let blocks = Blocks::new((0..PILE).map(|at| Some(at % 2 == 1 || at >= PILE - 10)));
    let index = Index::build(Vectors::euclidean(&rows).unwrap()).unwrap();
    check(&index, Request::within(1).query_blocks(&blocks, vec![Some(true); QUERIES]), 5, PILE - 10);
    check(&index, Request::within(1).query_blocks(&blocks, vec![Some(false); QUERIES]), PILE / 2 - 5, 0);
}

#[test]
fn nor_one_with_removed_items() {
    let mut index = piled(Method::auto());
    index.remove(0..PILE / 5).unwrap();
    check(&index, Request::within(1), PILE - PILE / 5 + 1, PILE / 5);
}

#[test]
fn nor_one_that_loses_a_tie() {
    let numbers = Vec::from_iter((0..PILE).map(|at| at.min(20).to_string()));
    let index = Index::builder().method(Method::aesa()).build(Text::levenshtein(&numbers).unwrap()).unwrap();
    assert_eq!(index.knn(&vec!["2x"; QUERIES], 1).unwrap().positions(), vec![2; QUERIES]);
}

#[test]
fn dense_groups_are_connected_without_visiting_their_pairs() {
    // Rows of twelve clouds, in turn. Every third lies near enough to the next for a few of their points to touch.
    let (clouds, mut random) = (12, fastrand::Rng::with_seed(0));
    let start = |cloud: usize| 3.0 * cloud as f64 - if cloud % 3 == 1 { 1.001 } else { 0.0 };
    let rows = Vec::from_iter((0..600_000).map(|at| [start(at % clouds) + random.f64(), random.f64() / 1e3]));
    let index = Index::build(Vectors::euclidean(&rows).unwrap()).unwrap();
    let groups = index.groups(&Request::within(1), &Grouping::connected()).unwrap();
    let first = |cloud: usize| cloud - usize::from(cloud % 3 == 1);
    assert!(groups.representatives.into_iter().eq((0..rows.len()).map(|at| first(at % clouds))));
}
