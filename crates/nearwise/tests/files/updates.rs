//! What updates cost, and what they refuse.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use nearwise::analysis::Study;
use nearwise::{
    Attachment, Bits, Blocks, Builder, Codes, Custom, EachItem, Error, Fragments, Index, IndexFile, IndexWriter,
    Invalid, Method, Peptides, Request, Sequences, Strings, Text, Vectors,
};

fn scattered(at: u32) -> u32 {
    at.wrapping_mul(2_654_435_761) >> 12
}

#[test]
fn the_work_of_an_add_grows_with_the_logarithm() {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    let space = Custom::metric([], move |a: &u32, b| {
        counter.fetch_add(1, Relaxed);
        a.abs_diff(*b)
    });
    let mut index = Index::builder().method(Method::vp_tree()).threads(1).build(space).unwrap();
    let mut each = Vec::new();
    for end in [1 << 8, 1 << 14] {
        (index.len() as u32..end).for_each(|at| _ = index.add([scattered(at)]).unwrap());
        each.push(calls.load(Relaxed) as f64 / f64::from(end));
    }
    // 64 times the items. A tree's build takes a logarithm of its own.
    assert!(each[1] < 4.0 * each[0] && index.stats().segments <= 9, "{each:?}");
}

#[test]
fn removed_items_are_let_go() {
    let item = Arc::new(());
    let mut index =
        Index::build(Custom::new((0..100).map(|at| (at, item.clone())), |a: &(u32, _), b| a.0.abs_diff(b.0))).unwrap();
    for at in 0..3000 {
        index.add([(at, item.clone())]).unwrap();
        index.remove([if at == 0 { 99 } else { at as usize + 99 }]).unwrap();
        assert!(Arc::strong_count(&item) <= 140);
    }
    assert_eq!(index.knn([(2998, item.clone())], 2).unwrap().positions(), [3099, 98]);
    index.compact().unwrap();
    assert_eq!(index.knn(EachItem::among(98..4000), 1).unwrap().positions(), [97, 98]);
    index.remove((0..99).chain([3099])).unwrap();
    assert_eq!(Arc::strong_count(&item), 1);
}

#[test]
fn a_refused_update_changes_nothing_and_a_clone_stays_as_it_was() {
    let mut index = Index::build(Vectors::euclidean(&[[0.0], [1.0], [2.0]]).unwrap()).unwrap();
    let before = index.clone();
    assert_eq!(index.add(&[[5.0], [f64::NAN]]).unwrap_err().to_string(), "row 1, column 0: NaN is not a finite number");
    assert_eq!(index.add(&[[5.0, 6.0]]).unwrap_err().to_string(), "the new rows have 2 columns, and the items 1");
    assert_eq!(Builder::new().invalid(Invalid::Skip).add(&mut index, &[[f64::NAN], [5.0]]).unwrap(), 3..5);
    index.remove([1, 1]).unwrap();
    for (position, cause) in [(1, "removed already"), (3, "skipped"), (5, "only 5 positions"), (usize::MAX, "only 5")] {
        assert!(index.remove([0, position]).unwrap_err().to_string().contains(cause));
    }
    assert_eq!((index.knn(&[0.0], 9).unwrap().positions(), index.skipped()[0].row), (&[0, 2, 4][..], 3));
    assert_eq!(before.knn(&[0.0], 9).unwrap().positions(), [0, 1, 2]);
}

#[test]
fn new_codes_take_the_form_of_the_first() {
    let bits = Vec::from_iter((0..16 * 2000).map(|at| (scattered(at) >> 9) as u8 & 1));
    let mut index = Index::build(Bits::hamming(Codes::from_bytes(&bits, 16).unwrap()).unwrap()).unwrap();
    index.add(&[1u8; 16][..]).unwrap();
    assert_eq!(index.within(&[true; 16][..], 0).unwrap().positions().last(), Some(&2000));
    assert!(matches!(index.add(7u64), Err(Error::Input(_))));
}

#[test]
fn overlapping_windows_stay_as_small_when_they_merge() {
    let protein = |seed: u32| {
        String::from_iter(
            (0..400).map(|at| b"ACDEFGHIKX"[scattered(at * at + seed) as usize % 9 + usize::from(at == 50)] as char),
        )
    };
    let windows = |seeds: &[u32]| {
        Peptides::windows(Sequences::new(seeds.iter().map(|&seed| protein(seed))).unwrap(), [8, 9]).unwrap()
    };
    let build = |windows| Index::build(Fragments::new(windows, "blosum62".parse().unwrap())).unwrap();
    let (mut index, whole, both) =
        (build(windows(&[1])), build(windows(&[1, 2])), windows(&[1]).followed_by(&windows(&[2])).unwrap());
    index.add(windows(&[2])).unwrap();
    let [ours, theirs] = [&index, &whole].map(|index| index.knn(EachItem::ALL, 3).unwrap());
    assert_eq!((ours.positions, ours.distances), (theirs.positions, theirs.distances));
    assert!(index.stats().bytes <= whole.stats().bytes);
    assert_eq!((both.locate(1000), both.string(1000)), (windows(&[1, 2]).locate(1000), windows(&[1, 2]).string(1000)));
}

#[test]
fn nearest_and_a_budget_go_through_all_segments() {
    let mut index = Index::build(Custom::metric((0..400).map(|at| 2 * at), |a: &u32, b| a.abs_diff(*b))).unwrap();
    index.add([301, 299]).unwrap();
    index.remove([150]).unwrap();
    let nearest = index.nearest([300]).unwrap().map(|hit| hit.unwrap().position);
    assert_eq!(Vec::from_iter(nearest.take(5)), [400, 401, 149, 151, 148]);
    let found = index.search([300], &Request::knn(2).budget(3)).unwrap();
    assert!(found.costs[0].evaluations <= 4 && found.positions.len() == 2 && !found.is_exact());
}

#[test]
fn a_study_sees_the_live_items_alone() {
    let words = Vec::from_iter((0..300).map(|at| scattered(at).to_string()));
    let mut index = Index::build(Text::levenshtein(&words[..290]).unwrap()).unwrap();
    index.add(&words[290..]).unwrap();
    index.remove(0..20).unwrap();
    assert_eq!(Study::knn(1).analyze(&index, EachItem::ALL).unwrap().items, 280);
}

#[test]
fn a_function_must_come_back_the_same() {
    let space = |scale: f64| Custom::metric((0..200).map(f64::from), move |a, b| scale * (a - b).abs());
    let split = |space: Custom<f64>| {
        space.split(|items| {
            let middle = *items[items.len() / 2];
            move |x: &f64| x - middle
        })
    };
    let index = Index::builder().method(Method::decision_tree()).build(split(space(1.0))).unwrap();
    let file = IndexFile::from_bytes(&IndexWriter::in_memory().finish(&index, None).unwrap().unwrap()).unwrap();
    let loaded = split(space(1.0)).load(&file, &Builder::new()).unwrap();
    assert_eq!(loaded.knn([41.7], 2), index.knn([41.7], 2));
    let refusal = space(1.1).load(&file, &Builder::new()).err().unwrap().to_string();
    assert!(refusal.contains("give the same function"), "{refusal}");
    assert!(Builder::new().load::<Custom<f64>>(&file).is_err() && Builder::new().load::<Text>(&file).is_err());
}

#[test]
fn blocks_that_grow_answer_as_those_made_at_once() {
    let (key, item) = (
        |at: u32| (!at.is_multiple_of(11)).then_some(scattered(at) % [3, 400][at as usize % 2]),
        |at: u32| [f64::from(scattered(at) % 20)],
    );
    let (mut index, mut blocks) =
        (Index::build(Vectors::euclidean(&[item(0)]).unwrap()).unwrap(), Blocks::new([key(0)]));
    let first = (index.clone(), blocks.clone());
    for at in 1..3000 {
        index.add(&item(at)).unwrap();
        blocks.extend([key(at)]);
        if at % 331 == 0 {
            let whole = Blocks::new((0..=at).map(key));
            let answers = [&blocks, &whole].map(|blocks| {
                let (queries, keys) = (Vec::from_iter((0..40).map(item)), (0..40).map(|query| key(at - query)));
                let given = index.search(&queries, &Request::knn(7).query_blocks(blocks, keys)).unwrap();
                assert!(
                    (0..40)
                        .all(|query| given.hits(query as usize).all(|hit| key(hit.position as u32) == key(at - query)))
                );
                let each = index.search(EachItem::ALL, &Request::knn(2).blocks(blocks)).unwrap();
                (given.positions, each.positions, index.pairs(&Request::within(0).blocks(blocks)).unwrap())
            });
            assert!(answers[0] == answers[1] && !answers[0].2.is_empty(), "{at}");
        }
    }
    assert!(first.0.pairs(&Request::within(0).blocks(&first.1)).unwrap().is_empty());
}

#[test]
fn batches_of_points_see_through_masks_and_tombstones() {
    let mut random = fastrand::Rng::with_seed(0);
    let mut points = |count| Vec::from_iter((0..count).map(|_| [(); 3].map(|()| f64::from(random.u8(..60)))));
    let (items, queries) = (points(5000), points(100));
    let build = |method| Builder::new().method(method).build(Vectors::euclidean(&items).unwrap()).unwrap();
    let mut both = [Method::box_tree(), Method::scan()].map(build);
    both.iter_mut().for_each(|index| index.remove((0..5000).step_by(5)).unwrap());
    for share in [1, 2, 8, 100] {
        let mask = Vec::from_iter((0..5000).map(|at| (scattered(at) >> 4).is_multiple_of(share)));
        for request in
            [Request::knn(1), Request::knn(5), Request::knn(14), Request::within(4), Request::within(4).limit(3)]
        {
            let request = if share > 1 { request.only(&mask) } else { request };
            let [ours, right] = both.each_ref().map(|index| index.search(&queries, &request).unwrap());
            assert_eq!((ours.offsets, ours.positions), (right.offsets, right.positions));
            let [ours, right] = both.each_ref().map(|index| index.search(EachItem::among(0..99), &request).unwrap());
            assert_eq!(ours.positions, right.positions);
        }
    }
    let evaluations: u64 = both[0].knn(&queries, 5).unwrap().costs.iter().map(|cost| cost.evaluations).sum();
    assert!(evaluations < 100 * 8, "{evaluations}");
}

#[test]
fn a_file_keeps_its_attachments_and_nothing_of_removed_items() {
    let folder = tempfile::tempdir().unwrap();
    let (path, labels) =
        (folder.path().join("words.nwi"), |all: [&str; 9]| Attachment::Labels(Strings::from(all).into()));
    let words = ["a", "secret", "c", "d", "e", "f", "g", "h", "i"];
    let mut file = IndexWriter::create(&path).unwrap();
    for name in ["items", "ids", "column:note"] {
        file.attach(name, &labels(words)).unwrap();
    }
    file.attach("own", &Attachment::Bytes(vec![7].into())).unwrap();
    file.finish(&Index::build(Text::levenshtein(words).unwrap()).unwrap(), None).unwrap();
    let mut index = Index::<Text>::load(&path).unwrap();
    index.add("new").unwrap();
    index.remove([1]).unwrap();
    index.save(&path).unwrap();
    assert!(!std::fs::read(&path).unwrap().windows(6).any(|bytes| bytes == b"secret"));
    let file = IndexFile::open(&path).unwrap();
    for (name, last) in [("items", "new"), ("ids", "9"), ("column:note", "")] {
        let [Attachment::Labels(old), Attachment::Labels(new)] = &file.attached(name).unwrap()[..] else {
            panic!("{name}")
        };
        assert_eq!((old.get(1), old.get(2), new.get(0)), (Some(""), Some("c"), Some(last)));
    }
    assert_eq!((file.attached("own").unwrap().len(), index.stats().tombstones), (1, 1));
}
