//! Text cases, with the `rapidfuzz` crate as the oracle.

use std::sync::LazyLock;

use fastrand::Rng;
use rapidfuzz::distance::{damerau_levenshtein, indel, levenshtein, osa};

use super::{Case, conforms};
use crate::any::{AnyIndex, Items, Metric};
use crate::kernel::edits::Edits;
use crate::{Builder, Fold, Method, Request, TextMetric};

conforms! {
    CASES;
    auto: Method::auto(),
    scan: Method::scan(),
    bit_slices: Method::bit_slices(),
    pigeonhole: Method::pigeonhole(),
    vp_tree: Method::vp_tree(),
    unbalanced_vp_tree: Method::vp_tree().arity(5).inner_share(0.1).leaf_size(1),
}

#[test]
fn the_join_by_halves_finds_what_queries_do() {
    for case in CASES.iter() {
        let [halves, queries] = [Method::pigeonhole(), Method::bit_slices()].map(|method| {
            let index = AnyIndex::build(case.items.clone(), &case.metric, &Builder::new().method(method)).unwrap();
            index.is_integer().then(|| index.pairs(&Request::within(1)).unwrap())
        });
        assert!(halves == queries, "{}, {:?}", case.name, case.metric);
    }
}

pub fn reference_edits<T: Copy + Into<u32>>(edits: Edits, a: &[T], b: &[T]) -> usize {
    let (left, right) = (a.iter().map(|&c| c.into()), b.iter().map(|&c| c.into()));
    match edits {
        Edits::Levenshtein => levenshtein::distance(left, right),
        Edits::Indel => indel::distance(left, right),
        Edits::Osa => osa::distance(left, right),
        Edits::Damerau => damerau_levenshtein::distance(left, right),
        Edits::Mismatches => left.zip(right).filter(|(a, b)| a != b).count() + a.len().abs_diff(b.len()),
    }
}

fn reference(metric: TextMetric, a: &[char], b: &[char]) -> f64 {
    let edits = reference_edits(metric.edits(), a, b) as f64;
    match metric {
        TextMetric::Mismatches if a.len() != b.len() => f64::INFINITY,
        TextMetric::NormalizedLevenshtein => edits / a.len().max(b.len()).max(1) as f64,
        TextMetric::NormalizedIndel => edits / (a.len() + b.len()).max(1) as f64,
        _ => edits,
    }
}

/// `string` after `count` random edits of every kind.
pub fn edited<T: Copy>(string: &[T], alphabet: &[T], count: usize, random: &mut Rng) -> Vec<T> {
    let mut string = string.to_vec();
    for _ in 0..count {
        let (at, symbol) = (random.usize(..=string.len()), *random.choice(alphabet).unwrap());
        match random.u8(..6) {
            0 | 1 if at < string.len() => string[at] = symbol,
            2 if at < string.len() => drop(string.remove(at)),
            3 if at + 1 < string.len() => string.swap(at, at + 1),
            // A swap across a deleted symbol, which only Damerau's distance counts as two edits.
            4 if at + 2 < string.len() => drop(string.splice(at..at + 3, [string[at + 2], string[at]])),
            _ => string.insert(at, symbol),
        }
    }
    string
}

/// Families of strings a few edits apart.
fn families(count: usize, alphabet: &str, lengths: &[usize], family: usize, random: &mut Rng) -> Vec<Vec<char>> {
    let alphabet: Vec<char> = alphabet.chars().collect();
    let mut root =
        || -> Vec<char> { (0..*random.choice(lengths).unwrap()).map(|_| *random.choice(&alphabet).unwrap()).collect() };
    let roots: Vec<_> = (0..count.div_ceil(family)).map(|_| root()).collect();
    (0..count).map(|_| edited(random.choice(&roots).unwrap(), &alphabet, random.usize(..4), random)).collect()
}

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    // The scripts are chosen so that different code points share their low byte.
    let shapes: [(&str, usize, &str, &[usize], usize); 9] = [
        ("empty", 0, "ab", &[3], 1),
        ("one item", 1, "ab", &[3], 1),
        ("duplicates and ties", 400, "ab", &[0, 1, 2, 4], 30),
        ("words", 1100, "abcdefghijklmnopqrstuvwxyz", &[7, 8, 9], 8),
        ("few symbols", 400, "acgt", &[12, 13, 30], 20),
        ("Latin-1", 200, "aeiéèü", &[6, 10], 10),
        ("scripts", 400, "ai\u{e1}\u{161}\u{461}\u{4e61}\u{1f661}\u{4e69}", &[5, 9, 18], 10),
        ("past a word", 90, "abcdefg", &[64, 66], 15),
        ("past a lane", 14, "abc\u{461}", &[3, 254, 300], 4),
    ];
    let mut cases = Vec::new();
    for (name, count, alphabet, lengths, family) in shapes {
        for metric in TextMetric::names() {
            let random = &mut Rng::with_seed(cases.len() as u64);
            let mut items = families(count + 9, alphabet, lengths, family, random);
            let mut queries = items.split_off(count);
            queries.extend([vec![], vec!['\u{4e61}', 'a', '#', '\u{261}'], vec!['a'; 20]]);
            let metric: TextMetric = metric.parse().unwrap();
            let table = |from: &[Vec<char>]| {
                from.iter().map(|query| items.iter().map(|item| reference(metric, query, item)).collect()).collect()
            };
            let strings = |strings: &[Vec<char>]| Items::Text(strings.iter().map(String::from_iter).into());
            cases.push(Case {
                name: name.into(),
                metric: Metric::Text(metric, Fold::NONE),
                items: strings(&items),
                queries: strings(&queries),
                singles: queries.chunks(1).map(strings).collect(),
                from_queries: table(&queries),
                from_items: table(&items[..count.min(4)]),
            });
        }
    }
    cases
});
