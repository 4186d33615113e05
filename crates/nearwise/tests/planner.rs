//! What `auto` chooses, and the evidence that it gives.

use nearwise::analysis::datasets::{cube, hamming_cube};
use nearwise::{
    Bits, Codes, Custom, EachItem, Fragments, Index, Matrix, Method, Peptides, Plan, Request, Sets, Space, Text,
    Vectors,
};

fn measured(plan: &Plan, name: &str) -> Option<f64> {
    plan.measurements.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
}

/// The method, which must be the cheapest of those that the plan lists.
#[track_caller]
fn cheapest(plan: &Plan) -> &'static str {
    let costs = plan.measurements.iter().filter(|entry| entry.0.ends_with("_cycles"));
    assert_eq!(costs.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0, plan.method.replace('-', "_") + "_cycles");
    plan.method
}

fn codes(count: usize, seed: u64) -> Vec<u128> {
    let bits = hamming_cube(count, 128, seed).unwrap();
    bits.chunks(128).map(|code| code.iter().fold(0, |all, &bit| all << 1 | u128::from(bit))).collect()
}

#[test]
fn a_trial_tells_flat_vectors_from_full_ones() {
    let plan =
        |values| Index::build(Vectors::euclidean(Matrix::new(values, 24).unwrap()).unwrap()).unwrap().plan().clone();
    let full = plan(cube(20_000, 24, 0).unwrap());
    let flat = plan(cube(20_000, 3, 0).unwrap().chunks(3).flat_map(|point| point.repeat(8)).collect());
    assert_eq!((cheapest(&full), cheapest(&flat)), ("byte-sketch", "box-tree"));
    assert!(measured(&full, "share_opened").unwrap() > 0.9 && measured(&flat, "share_opened").unwrap() < 0.2);
    // Among few rows the tree wins even if it prunes nothing, so no trial is needed.
    let few = plan(cube(500, 24, 0).unwrap());
    assert_eq!((cheapest(&few), measured(&few, "share_opened")), ("box-tree", None));
}

#[test]
fn the_scan_stays_until_rows_and_queries_repay_an_index() {
    let of_bits = |rows, queries| {
        let codes = Codes::from_bits(&hamming_cube(rows, 256, 0).unwrap(), 256).unwrap();
        Index::builder().expected_queries(queries).build(Bits::hamming(codes).unwrap()).unwrap().plan().clone()
    };
    let plans = [of_bits(100, 9999), of_bits(5000, 2), of_bits(5000, 9999)];
    assert_eq!(plans.each_ref().map(cheapest), ["scan", "scan", "bit-slices"]);
    assert!(plans[0].reason.contains("rows are too few") && plans[1].reason.contains("few queries"));
    let of_text = |rows| {
        Index::build(Text::levenshtein(Vec::from_iter((0..rows).map(|at: u32| at.to_string())).as_slice()).unwrap())
            .unwrap()
    };
    assert_eq!([10, 1000].map(|rows| cheapest(of_text(rows).plan())), ["scan", "bit-slices"]);
}

#[test]
fn a_metric_that_nothing_prunes_is_scanned_until_near_queries_come() {
    let (items, space) = (codes(2000, 0), |rows| Custom::metric(codes(rows, 0), |a, b| (a ^ b).count_ones()));
    assert_eq!(Index::build(space(100)).unwrap().plan().method, "scan");
    let index = Index::build(space(2000)).unwrap();
    assert!(index.plan().method == "scan" && measured(index.plan(), "share_ruled_out") == Some(0.0));
    index.knn(codes(300, 1), 1).unwrap();
    assert_eq!(index.stats().structures, []);

    let near = Vec::from_iter(items.iter().take(400).map(|code| code ^ 0b101));
    let scan = Index::builder().method(Method::scan()).build(space(2000)).unwrap();
    let found = index.within(&near[..], 4).unwrap();
    assert!(found.iter().eq(scan.within(&near[..], 4).unwrap().iter()));
    assert!(found.costs.iter().filter(|cost| cost.evaluations < 100).count() > 350);

    let prepared = Index::build(space(2000)).unwrap();
    prepared.prepare(&Request::within(4.0)).unwrap();
    assert_eq!(prepared.stats().structures[0].name, "pivots-and-neighbours");
}

fn strings(count: usize, mut make: impl FnMut(&mut fastrand::Rng) -> Vec<u8>) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(0);
    (0..count).map(|_| String::from_utf8(make(&mut random)).unwrap()).collect()
}

fn drawn(count: usize, letters: &str, length: usize) -> Vec<String> {
    strings(count, |random| (0..length).map(|_| random.choice(letters.bytes()).unwrap()).collect())
}

fn peptides(count: usize, length: usize) -> Fragments {
    let peptides = Peptides::whole(drawn(count, "ACDEFGHIKLMNPQRSTVWY", length)).unwrap();
    Fragments::new(peptides, "blosum62".parse().unwrap())
}

/// The method, and the share of a sample that its trial measured.
fn tried(space: impl Space) -> (&'static str, Option<f64>) {
    let plan = Index::build(space).unwrap().plan().clone();
    (cheapest(&plan), measured(&plan, "share_measured"))
}

#[test]
fn every_space_is_tried_once_its_build_can_pay_for_that() {
    let trials = |rows| {
        let words = drawn(rows, "abcdefghijklmnopqrstuvwxyz", 8);
        [
            tried(Text::levenshtein(&words).unwrap()),
            tried(Bits::hamming(Codes::from_bits(&hamming_cube(rows, 64, 0).unwrap(), 64).unwrap()).unwrap()),
            tried(Sets::jaccard(words.iter().map(|word| [0, 2, 4, 6].map(|at| &word[at..at + 2]))).unwrap()),
            tried(peptides(2 * rows, 6)),
        ]
    };
    let (small, large) = (trials(3000), trials(100_000));
    assert_eq!(small, ["bit-slices", "bit-slices", "bit-slices", "pigeonhole"].map(|method| (method, None)));
    assert!(small.iter().zip(large).all(|(small, large)| small.0 == large.0 && large.1.unwrap() < 0.5), "{large:?}");
}

/// It is scanned, until queries for its own items have paid for a structure.
#[track_caller]
fn check_scanned(space: impl Space) {
    let index = Index::build(space).unwrap();
    assert!(
        cheapest(index.plan()) == "scan" && measured(index.plan(), "share_measured") > Some(0.9),
        "{:?}",
        index.plan()
    );
    assert_eq!(index.stats().structures, []);
    let copies = index.search(EachItem::among(0..600), &Request::within(0).include_self(true)).unwrap();
    assert!(copies.positions().iter().copied().eq(0..600));
    assert!(copies.costs.iter().filter(|cost| cost.evaluations < 1000).count() > 500);
}

#[test]
fn built_in_metrics_that_nothing_prunes_are_scanned_too() {
    let anagrams = strings(60_000, |random| {
        let mut letters = Vec::from_iter(b'a'..=b'z');
        random.shuffle(&mut letters);
        letters
    });
    check_scanned(Text::levenshtein(&anagrams).unwrap());
    check_scanned(peptides(520_000, 30));
    check_scanned(Sets::jaccard((0..30_000).map(|own| [-3, -2, -1, own].map(|token| token.to_string()))).unwrap());
}
