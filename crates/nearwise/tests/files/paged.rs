//! Paged indexes of every space, against a scan of a plain list.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastrand::Rng;
use nearwise::any::{AnyPaged, AnySnapshot, Object, Queries};
use nearwise::paged::{Change, PagedFile, PagedIndex, Paging};
use nearwise::{Blocks, Builder, Custom, EachItem, Error, Found, Index, Invalid, Method, Request, Strings, Text};

use super::{WORLDS, World};

fn pagings() -> [Paging<'static>; 2] {
    [Method::m_tree(), Method::dynamic_sa_tree()]
        .map(|method| Paging::new().builder(Builder::new().method(method)).page_size(512))
}

impl World {
    fn open(self, path: &Path, paging: &Paging) -> AnyPaged {
        let write = |item: &Object| std::io::Result::Ok(item.downcast_ref::<u64>().unwrap().to_le_bytes().into());
        let read = |bytes: &[u8]| bytes.try_into().map(|bytes| Arc::new(u64::from_le_bytes(bytes)) as Object);
        match self.metric() {
            Some(metric) => AnyPaged::open(path, Some(&metric), paging).unwrap(),
            None => AnyPaged::open_function(path, self.function(&[]).paged(write, read), paging).unwrap(),
        }
    }

    #[track_caller]
    fn check_pages(self, now: &AnySnapshot, seeds: &[u64], live: &[bool], turn: usize) {
        let name = format!("{}, {}, turn {turn}", self.metric, now.plan().method);
        let mut scan = self.build(seeds, &Method::scan()).unwrap();
        scan.remove(&Vec::from_iter((0..live.len()).filter(|&at| !live[at])), &Builder::new()).unwrap();
        assert_eq!((now.len(), now.issued(), &*now.live().unwrap()), (scan.len(), seeds.len(), live), "{name}");

        let mut random = Rng::with_seed(turn as u64);
        let (asked, given) = (Vec::from_iter((0..9).map(|_| random.u64(..2000))), !turn.is_multiple_of(3));
        let queries = || if given { self.items(&asked) } else { Queries::Each(EachItem::among(5..40)) };
        let (mask, key) = (Vec::from_iter(seeds.iter().map(|_| random.bool())), |at: usize| Some(at % 3));
        let (blocks, within) = (Blocks::new((0..seeds.len()).map(key)), Request::within(self.radius));
        let narrowed = |request: Request<'static>| match turn % 5 {
            0 => request.only(&mask),
            1 if given => request.query_blocks(&blocks, (0..asked.len()).map(key)),
            1 => request.blocks(&blocks),
            _ => request,
        };
        let plain = |found: Found| {
            (found.offsets, found.positions, found.distances, found.queries, found.top_scores.unwrap_or_default())
        };
        for request in
            [Request::knn(1), Request::knn([4, 40][turn % 2]), within.clone(), within.clone().limit(3)].map(narrowed)
        {
            let (found, right) = (now.search(queries(), &request).unwrap(), scan.search(queries(), &request).unwrap());
            assert_eq!(plain(found), plain(right), "{name}");
        }
        let request = narrowed(within);
        assert_eq!(now.count(queries(), &request).unwrap(), scan.count(queries(), &request).unwrap(), "{name}");
        if turn.is_multiple_of(7) {
            self.check(&now.to_index(&Builder::new()).unwrap(), seeds, live, turn);
        }
    }
}

#[test]
fn random_histories_answer_as_a_plain_list_does() {
    let folder = tempfile::tempdir().unwrap();
    for (number, (world, paging)) in WORLDS.iter().flat_map(|world| pagings().map(|paging| (world, paging))).enumerate()
    {
        let (path, paging) = (folder.path().join(number.to_string()), paging.cache_bytes(1 << 16));
        let (mut index, mut random) = (world.open(&path, &paging), Rng::with_seed(number as u64));
        let (mut seeds, mut live) = (Vec::new(), Vec::new());
        for turn in 1..=24 {
            if turn == 1 || random.u8(..5) < 3 {
                let (count, kinds) = ([1, 3, 8, 60, 333][random.usize(..5)], [3, 2000, 2000][random.usize(..3)]);
                let more = Vec::from_iter((0..count).map(|_| random.u64(..kinds)));
                assert_eq!(
                    index.add(world.items(&more), &Change::default()).unwrap(),
                    seeds.len()..seeds.len() + count
                );
                seeds.extend(more);
                live.resize(seeds.len(), true);
            } else {
                let share = [0.01, 0.2, 0.5, 0.97][random.usize(..4)];
                let gone = Vec::from_iter((0..live.len()).filter(|&at| live[at] && random.f64() < share));
                gone.iter().for_each(|&at| live[at] = false);
                index.remove(gone, None).unwrap();
                if turn % 9 == 0 {
                    index.compact(None).unwrap();
                }
            }
            if turn % 8 == 0 {
                drop(index);
                index = world.open(&path, &paging);
            }
            world.check_pages(&index.snapshot().unwrap(), &seeds, &live, turn);
        }
    }
}

#[test]
fn a_quasimetric_is_pruned_and_exact() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), Rng::with_seed(0));
    let uphill = |items: &[u32]| Custom::new(items.to_vec(), |&a, &b| if b > a { 5 * (b - a) } else { a - b });
    let items = Vec::from_iter((0..3000).map(|_| random.u32(..100_000)));
    let mut scan = Index::build(uphill(&items)).unwrap();
    scan.remove(0..1000).unwrap();
    for (number, paging) in pagings().iter().enumerate() {
        let write = |item: &u32| std::io::Result::Ok(item.to_le_bytes().into());
        let space = uphill(&items).assume_quasimetric().paged(write, |bytes| bytes.try_into().map(u32::from_le_bytes));
        let index = paging.create(folder.path().join(number.to_string()), space).unwrap();
        index.remove(0..1000).unwrap();
        let (found, right) = (index.knn(&items[900..1100], 5).unwrap(), scan.knn(&items[900..1100], 5).unwrap());
        assert!(found.iter().eq(right.iter()));
        assert!(found.costs.iter().map(|cost| cost.evaluations).sum::<u64>() < 200 * 1500);
    }
}

#[test]
fn items_may_be_larger_than_a_page() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), Rng::with_seed(0));
    let mut word = |length| String::from_iter((0..length).map(|_| random.lowercase()));
    let words = Vec::from_iter((0..1500).map(|at| word(if at % 100 == 0 { 1200 + at } else { 1 + at % 40 })));
    let mut scan = Index::build(Text::levenshtein(&words).unwrap()).unwrap();
    scan.remove(150..450).unwrap();
    for (number, paging) in pagings().iter().enumerate() {
        let index = paging.create(folder.path().join(number.to_string()), Text::levenshtein(&words).unwrap()).unwrap();
        index.remove(150..450).unwrap();
        assert!(index.knn(&words[95..205], 3).unwrap().iter().eq(scan.knn(&words[95..205], 3).unwrap().iter()));
        let now = index.snapshot().unwrap();
        let pages = |k| now.search(&words[1], &Request::knn(k)).unwrap().costs[0].pages as usize;
        assert_eq!(pages(1500), now.pages());
        assert!(pages(1) < now.pages());
        assert!(now.stats().unwrap().structures[0].fill >= Some(0.5));

        let mask = Vec::from_iter((0..1500).map(|at| at == 700));
        let found = now.search("a", &Request::knn(2).only(&mask)).unwrap();
        assert_eq!((found.positions(), found.costs[0].evaluations), (&[700][..], 1));
        let hits = |hits: nearwise::Nearest<Text>| Vec::from_iter(hits.take(30).map(Result::unwrap));
        assert_eq!(hits(now.nearest("abc").unwrap()), hits(scan.nearest("abc").unwrap()));
        let found = now.search("abcdefgh", &Request::knn(3).budget(20)).unwrap();
        assert!(found.positions.len() == 3 && !found.is_exact());
    }
}

#[test]
fn a_failed_update_changes_nothing_and_a_snapshot_stays_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("words.nwdb");
    let index = PagedIndex::create(&path, Text::levenshtein(["cat", "dog"]).unwrap()).unwrap();
    let (before, mut flawed) = (index.snapshot().unwrap(), Strings::from(["emu"]));
    flawed.push_invalid("it is bad");
    assert!(matches!(index.add(flawed.clone()), Err(Error::Item(_))));
    let labels = vec![("ids".into(), vec![Some("e".into()), None])];
    let change = Change { invalid: Invalid::Skip, labels, ..Change::default() };
    assert_eq!(index.add_with("one", &change).unwrap_err().to_string(), "2 ids were given for 1 rows");
    assert_eq!(index.add_with(flawed, &change).unwrap(), 2..4);
    assert_eq!(index.snapshot().unwrap().labels("ids", [1, 2]).unwrap(), [None, Some("e".into())]);
    index.remove([2, 2]).unwrap();
    for (position, cause) in [(2, "removed already"), (3, "was skipped"), (4, "only 4 positions")] {
        assert!(index.remove([0, position]).unwrap_err().to_string().contains(cause));
    }
    let now = index.snapshot().unwrap();
    assert_eq!((now.live().unwrap(), now.skipped(0).unwrap()[0].row), (vec![true, true, false, false], 3));
    assert_eq!((now.labels("ids", [2]).unwrap(), before.issued()), (vec![None], 2));

    assert!(PagedIndex::<Text>::open(&path).err().unwrap().to_string().ends_with("another writer has it open"));
    let draft = Paging::new().draft(&path, Text::levenshtein(["x"]).unwrap()).unwrap();
    assert!(draft.file().publish().is_err() && PagedIndex::create(&path, Text::levenshtein(["x"]).unwrap()).is_err());
    let reader = Paging::new().read_only(true).open(&path).unwrap().index::<Text>().unwrap();
    index.add("fox").unwrap();
    assert_eq!(reader.knn("fix", 1).unwrap().positions(), [4]);
    assert!(reader.add("owl").is_err() && PagedFile::verify(&path).is_ok());
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

/// Never write these again: every later release must open them. `NEARWISE_FREEZE=1` makes one that is missing.
#[test]
fn the_frozen_files_of_format_1_open_and_change() {
    let (folder, frozen) =
        (tempfile::tempdir().unwrap(), PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/files/paged-1"));
    let metrics = ["levenshtein", "cosine", "hamming", "jaccard", "pam30", "function"];
    for (number, world) in WORLDS.iter().filter(|world| metrics.contains(&world.metric)).enumerate() {
        let (name, mut seeds) = (format!("{}.nwdb", world.metric), Vec::from_iter(0..60));
        let (path, mut live) = (folder.path().join(&name), Vec::from_iter((0..60).map(|at| at % 7 != 0)));
        if std::env::var_os("NEARWISE_FREEZE").is_some() && !frozen.join(&name).exists() {
            let index = world.open(&frozen.join(&name), &pagings()[number % 2]);
            let labels = vec![("ids".into(), seeds.iter().map(|seed| Some(format!("#{seed}"))).collect())];
            index.add(world.items(&seeds), &Change { labels, ..Change::default() }).unwrap();
            index.remove((0..60).step_by(7).collect(), None).unwrap();
            index.compact(None).unwrap();
        }
        std::fs::copy(frozen.join(&name), &path).unwrap();
        PagedFile::verify(&path).unwrap();
        let index = world.open(&path, &pagings()[number % 2]);
        world.check_pages(&index.snapshot().unwrap(), &seeds, &live, 2);
        assert_eq!(index.snapshot().unwrap().labels("ids", [7, 8]).unwrap(), [None, Some("#8".into())]);
        index.add(world.items(&[70, 71]), &Change::default()).unwrap();
        index.remove(vec![1], None).unwrap();
        seeds.extend([70, 71]);
        live.extend([true; 2]);
        live[1] = false;
        world.check_pages(&index.snapshot().unwrap(), &seeds, &live, 3);
    }
}
