//! Text search through the public API: inputs that trip other tools, limits, and proof that the indexes prune.

use std::ops::ControlFlow;

use nearwise::{EachItem, Error, Flaw, Fold, Index, Invalid, Method, Request, Strings, Text, TextMetric};

fn methods() -> [Method; 5] {
    [Method::auto(), Method::scan(), Method::bit_slices(), Method::pigeonhole(), Method::vp_tree()]
}

fn build(strings: impl Into<Strings>, metric: TextMetric, method: Method) -> Index<Text> {
    Index::builder().method(method).build(Text::new(strings, metric, Fold::NONE).unwrap()).unwrap()
}

fn distance(a: &str, b: &str, metric: TextMetric, fold: Fold) -> f64 {
    Index::build(Text::new([b], metric, fold).unwrap()).unwrap().knn(a, 1).unwrap().distances[0]
}

fn random_words(count: usize, length: usize, seed: u64) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| (0..length).map(|_| random.lowercase()).collect()).collect()
}

#[test]
fn duplicates_build_on_a_small_stack_and_cost_one_evaluation() {
    let work = || {
        for method in methods() {
            let index = build(std::iter::repeat_n("same", 100_000).chain(["other"]), TextMetric::Levenshtein, method);
            let found = index.knn("others", 2).unwrap();
            assert_eq!(found.positions, [100_000, 0]);
            assert!(found.costs[0].evaluations <= 4);
        }
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap();
}

#[test]
fn an_item_is_left_out_by_position_and_not_by_distance() {
    for method in methods() {
        let found = build(["four", "four", "nine"], TextMetric::Levenshtein, method).knn(EachItem::ALL, 1).unwrap();
        assert_eq!((found.positions, found.distances), (vec![1, 0, 0], vec![0.0, 0.0, 4.0]));
    }
}

#[test]
fn of_items_all_at_one_distance_the_first_wins() {
    let items: Vec<_> = ('\u{4e00}'..).take(1000).map(String::from).collect();
    for method in methods() {
        assert_eq!(build(&items, TextMetric::Levenshtein, method).knn("x", 1).unwrap().positions, [0]);
    }
}

#[test]
fn nothing_is_pruned_before_k_is_full() {
    let items = [0, 10, 25].map(|length| "a".repeat(length));
    for method in methods() {
        let found = build(&items, TextMetric::Levenshtein, method).knn(&items, 3).unwrap();
        assert_eq!(found.positions, [0, 1, 2, 1, 0, 2, 2, 1, 0]);
    }
}

#[test]
fn an_edit_anywhere_is_found() {
    let queries: Vec<_> = (0..10).map(|at| format!("{}#{}", &"warehouses"[..at], &"warehouses"[at + 1..])).collect();
    for method in methods() {
        let found = build(["warehouses"], TextMetric::Levenshtein, method.clone()).within(&queries, 1).unwrap();
        assert_eq!(found.distances, [1.0; 10]);
        let found = build(["ACDEFGHIK"], TextMetric::Mismatches, method).within("ACWEFGYIK", 2).unwrap();
        assert_eq!(found.distances, [2.0]);
    }
}

#[test]
fn damerau_is_not_osa() {
    let of = |metric| [("no", "on"), ("on", "own"), ("no", "own")].map(|(a, b)| distance(a, b, metric, Fold::NONE));
    assert_eq!(of(TextMetric::Osa), [1.0, 1.0, 3.0]);
    assert_eq!(of(TextMetric::Damerau), [1.0, 1.0, 2.0]);
}

#[test]
fn text_is_compared_by_code_point_after_folding() {
    for (a, b, fold, expected) in [
        ("Łódź", "Lodz", Fold::NONE, 3.0),
        ("\u{f1}u", "n\u{303}u", Fold::NONE, 0.0),
        ("한", "\u{1112}\u{1161}\u{11ab}", Fold::ACCENTS, 0.0),
        ("😀", "😁", Fold::NONE, 1.0),
        ("Acme", "ACME", Fold::CASE, 0.0),
        ("Straße", "STRASSE", Fold::CASE, 0.0),
        ("ΟΔΟΣ", "οδος", Fold::CASE, 0.0),
        ("É", "e", Fold::CASE, 1.0),
        ("Łódź", "Lodz", Fold::ACCENTS, 0.0),
        ("が", "か", Fold::ACCENTS, 1.0),
        (" New\u{a0} York\t", "NewYork", Fold::SPACE, 0.0),
        ("SÃO PAULO", "saopaulo", Fold::CASE | Fold::ACCENTS | Fold::SPACE, 0.0),
    ] {
        assert_eq!(distance(a, b, TextMetric::Levenshtein, fold), expected, "{a} and {b}");
    }
}

#[test]
fn more_symbols_than_sixteen_bits_hold_stay_apart() {
    let items: Vec<_> = ('\u{30000}'..).take(70_000).map(|c| format!("a{c}")).collect();
    let index = build(&items, TextMetric::Levenshtein, Method::auto());
    assert_eq!(index.within(&items[69_000], 0).unwrap().positions, [69_000]);
}

#[test]
fn a_similarity_includes_its_boundary() {
    let index = build(["plans"], TextMetric::NormalizedLevenshtein, Method::auto());
    let found = index.search("plant", &Request::min_similarity(0.8)).unwrap();
    assert_eq!(index.similarity(found.distances[0]), Some(0.8));
    assert_eq!(index.count("plant", &Request::min_similarity(0.8).strict(true)).unwrap(), [0]);
}

#[test]
fn long_strings_work_and_longer_ones_are_refused() {
    let mut items = random_words(3, 100_000, 1);
    let mut query = items[1].clone();
    query.replace_range(99_000..99_001, "é");
    query.replace_range(10..12, "");
    for (metric, expected) in [(TextMetric::Levenshtein, 3.0), (TextMetric::Damerau, 3.0), (TextMetric::Indel, 4.0)] {
        let found = build(&items, metric, Method::auto()).knn(&query, 1).unwrap();
        assert_eq!((found.positions, found.distances), (vec![1], vec![expected]));
    }
    items[1] = "é".repeat(Text::MAX_LENGTH);
    items[2] = "a".repeat(Text::MAX_LENGTH + 1);
    assert!(matches!(Index::build(Text::levenshtein(&items).unwrap()), Err(Error::Item(Flaw { row: 2, .. }))));
    let index = build(["a"], TextMetric::Levenshtein, Method::auto());
    assert!(matches!(index.knn(&items, 1), Err(Error::Query(Flaw { row: 2, .. }))));
}

#[test]
fn skipped_rows_and_queries_keep_their_places() {
    let mut strings = Strings::from([""]);
    strings.push_invalid(Flaw::MISSING);
    strings.push("a");
    let text = || Text::levenshtein(strings.clone()).unwrap();
    assert_eq!(Index::build(text()).err().unwrap().to_string(), "row 1: the value is missing");
    let index = Index::builder().invalid(Invalid::Skip).build(text()).unwrap();
    let found = index.within(EachItem::ALL, 1).unwrap();
    assert_eq!((found.queries, found.positions), (Some(vec![0, 2]), vec![2, 0]));
    let found = index.search(strings, &Request::within(0).invalid(Invalid::SkipMissing)).unwrap();
    assert_eq!((found.offsets, found.positions, found.skipped[0].row), (vec![0, 1, 1, 2], vec![0, 2], 1));
}

#[test]
fn a_result_too_large_is_refused_and_can_still_be_counted() {
    let index = build(vec!["x"; 50_000], TextMetric::Levenshtein, Method::auto());
    let request = Request::within(2).max_result_bytes(1 << 20);
    assert_eq!(index.search(EachItem::ALL, &request), Err(Error::TooLarge { limit: 1 << 20 }));
    assert_eq!(index.count(EachItem::ALL, &request).unwrap().iter().sum::<usize>(), 2 * 1_249_975_000);
}

#[test]
fn the_indexes_prune_and_tables_come_on_demand() {
    let words = random_words(80_000, 8, 2);
    let mean_evaluations = |index: &Index<Text>| {
        let found = index.within(&words[..300], 1).unwrap();
        found.costs.iter().map(|cost| cost.evaluations).sum::<u64>() / 300
    };
    let expected = [0..10, 80_000..80_001, 0..100, 0..10, 0..70_000];
    for (method, expected) in methods().into_iter().zip(expected) {
        let evaluations = mean_evaluations(&build(&words, TextMetric::Levenshtein, method.clone()));
        assert!(expected.contains(&evaluations), "{method:?} took {evaluations}");
    }

    let index = build(&words, TextMetric::Levenshtein, Method::auto());
    let structures = || index.stats().structures.into_iter().map(|part| part.name).collect::<Vec<_>>();
    let before = index.within(&words[..20], 1).unwrap();
    assert_eq!(structures(), ["bit-slices"]);
    assert_eq!(index.within(&words[..20_000], 1).unwrap().positions[..20], before.positions[..20]);
    assert_eq!(structures(), ["bit-slices", "pigeonhole (radius 1)"]);
}

#[test]
fn a_large_batch_has_one_answer_on_any_number_of_threads() {
    let (words, queries) = (random_words(70_000, 5, 3), random_words(300, 5, 4));
    let answer = |method, threads| {
        let index = Index::builder().method(method).threads(threads).build(Text::levenshtein(&words).unwrap()).unwrap();
        let found = index.knn(&queries, 3).unwrap();
        (found.positions, found.distances)
    };
    let expected = answer(Method::scan(), 2);
    [1, 2, 5].into_iter().for_each(|threads| assert!(answer(Method::auto(), threads) == expected));
}

#[test]
fn a_watcher_cancels_even_one_long_alignment() {
    let strings = random_words(3, 900_000, 5);
    let index = build(&strings[..1], TextMetric::Damerau, Method::auto());
    let found = index.search(&strings[1..], &Request::knn(1).watch(&|_| ControlFlow::Break(())));
    assert_eq!(found, Err(Error::Cancelled));
}

#[test]
fn an_option_that_does_not_apply_is_an_error() {
    let text = || Text::levenshtein(["a", "b"]).unwrap();
    let index = Index::build(text()).unwrap();
    let refused = [
        Index::builder().method(Method::scan().arity(3)).build(text()).err(),
        Index::builder().method(Method::vp_tree().arity(1)).build(text()).err(),
        Index::builder().threads(0).build(text()).err(),
        index.search("a", &Request::min_similarity(0.5)).err(),
        index.search("a", &Request::knn(1).strict(true)).err(),
        index.search("a", &Request::knn(1).include_self(true)).err(),
        index.search("a", &Request::knn(1).only(&[true])).err(),
        index.within("a", f64::NAN).err(),
        index.within("a", -1.0).err(),
        index.within("a", vec![1.0, 2.0]).err(),
        index.count("a", &Request::knn(1)).err(),
    ];
    for (case, error) in refused.into_iter().enumerate() {
        assert!(matches!(error, Some(Error::Usage(_))), "case {case}");
    }
}
