//! Cases of bits and of tokens, with the standard library's sets as the oracle.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use fastrand::Rng;

use super::{Case, check, conforms};
use crate::any::{Items, Metric};
use crate::{Codes, Method, SetMetric};

conforms! {
    CASES;
    auto: Method::auto(),
    scan: Method::scan(),
    bit_slices: Method::bit_slices(),
}

#[test]
fn pigeonhole() {
    let hamming = CASES.iter().filter(|case| case.metric == Metric::Sets(SetMetric::Hamming));
    hamming.for_each(|case| check(case, &Method::pigeonhole()));
}

type Set = BTreeSet<usize>;

fn reference(metric: SetMetric, a: &Set, b: &Set) -> f64 {
    let differing = a.symmetric_difference(b).count() as f64;
    if metric == SetMetric::Hamming { differing } else { differing / a.union(b).count().max(1) as f64 }
}

/// Families of sets a few members apart.
fn families(count: usize, width: usize, densities: &[f64], family: usize, random: &mut Rng) -> Vec<Set> {
    let mut root = |density: f64| Set::from_iter((0..width).filter(|_| random.f64() < density));
    let roots: Vec<_> = (0..count.div_ceil(family)).map(|at| root(densities[at % densities.len()])).collect();
    let member = |_| {
        let flips = Set::from_iter((0..random.usize(..5)).map(|_| random.usize(..width)));
        random.choice(&roots).unwrap() ^ &flips
    };
    (0..count).map(member).collect()
}

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let shapes: [(&str, usize, usize, &[f64], usize); 8] = [
        ("empty", 0, 8, &[0.5], 1),
        ("one item", 1, 1, &[0.5], 1),
        ("duplicates and ties", 300, 5, &[0.0, 0.5], 30),
        ("hashes", 2300, 64, &[0.5], 12),
        ("keys", 300, 166, &[0.0, 0.1, 0.4], 8),
        ("sparse", 200, 881, &[0.002, 0.03], 8),
        ("dense", 90, 1100, &[0.5, 0.9], 6),
        ("past the counters", 5, 9000, &[0.95], 2),
    ];
    let mut cases = Vec::new();
    for (name, count, width, densities, family) in shapes {
        for metric in [SetMetric::Hamming, SetMetric::Tanimoto, SetMetric::Jaccard] {
            let random = &mut Rng::with_seed(cases.len() as u64);
            let mut items = families(count + 7, width, densities, family, random);
            let mut queries = items.split_off(count);
            queries.extend([Set::new(), (0..width).collect()]);
            let table = |from: &[Set]| {
                from.iter().map(|query| items.iter().map(|item| reference(metric, query, item)).collect()).collect()
            };
            let given = |sets: &[Set]| match metric {
                SetMetric::Jaccard => Items::Sets(sets.iter().map(|set| set.iter().map(usize::to_string)).into()),
                _ => {
                    let bits = Vec::from_iter(sets.iter().flat_map(|set| (0..width).map(|bit| set.contains(&bit))));
                    Items::Bits(Codes::from_bits(&bits, width).unwrap())
                }
            };
            cases.push(Case {
                name: name.into(),
                metric: Metric::Sets(metric),
                items: given(&items),
                queries: given(&queries),
                singles: queries.chunks(1).map(given).collect(),
                from_queries: table(&queries),
                from_items: table(&items[..count.min(4)]),
            });
        }
    }
    cases
});
