//! The trees and the file, on a disk in memory that counts its work and can fail.

use std::io;
use std::ops::Bound;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use fastrand::Rng;
use foldhash::HashSet;
use redb::{BackendError, StorageBackend};

use super::layout::{NO_PAGE, NOBODY, Page};
use super::store::{Access, Store};
use super::{Change, PagedFile, PagedIndex, PagedInfo, Paging};
use crate::search::Kind;
use crate::{Builder, Error, Fault, Matrix, Method, Result, VectorMetric, Vectors};

#[derive(Clone, Debug, Default)]
struct Disk(Arc<Mutex<Platter>>);

#[derive(Debug, Default)]
struct Platter {
    bytes: Vec<u8>,
    /// What a power cut would leave, if one may come.
    synced: Vec<u8>,
    /// The changes that succeed before it fails for good.
    life: Option<usize>,
    /// The blocks read and written.
    blocks: usize,
}

type Outcome<T> = std::result::Result<T, BackendError>;

impl Disk {
    fn of(bytes: &[u8], life: Option<usize>) -> Self {
        Self(Arc::new(Platter { bytes: bytes.into(), synced: bytes.into(), life, blocks: 0 }.into()))
    }

    fn platter(&self) -> MutexGuard<'_, Platter> {
        self.0.lock().unwrap()
    }

    fn alive(&self) -> Outcome<MutexGuard<'_, Platter>> {
        let mut platter = self.platter();
        if let Some(life) = &mut platter.life {
            *life = life.checked_sub(1).ok_or(io::Error::from(io::ErrorKind::StorageFull))?;
        }
        Ok(platter)
    }

    fn store(&self, access: Access) -> Result<Store> {
        Store::on(
            Box::new(self.clone()),
            Path::new("disk"),
            access,
            if access == Access::Create { 1 << 20 } else { 1 << 16 },
        )
    }

    fn create(&self, method: &Method, points: &[Point]) -> PagedIndex<Vectors> {
        let paging = Paging::new().builder(Builder::new().method(method.clone())).page_size(1024);
        let space = Vectors::new(Matrix::from_rows(points), VectorMetric::Manhattan).unwrap();
        paging.fill(self.store(Access::Create).unwrap(), space.into()).unwrap()
    }

    fn open(&self, access: Access) -> Result<PagedIndex<Vectors>> {
        PagedFile { store: self.store(access)?.into(), settings: Paging::new().settings()? }.index()
    }
}

macro_rules! granted {
    ($($name:ident -> $type:ty = $value:expr,)*) => {$(
        fn $name(&self, _: Bound<u64>, _: Bound<u64>) -> Outcome<$type> {
            Ok($value)
        }
    )*};
}

impl StorageBackend for Disk {
    fn len(&self) -> Outcome<u64> {
        Ok(self.platter().bytes.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Outcome<()> {
        let mut platter = self.platter();
        platter.blocks += out.len() / 4096;
        let bytes = platter.bytes.get(offset as usize..offset as usize + out.len());
        out.copy_from_slice(bytes.ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?);
        Ok(())
    }

    fn set_len(&self, length: u64) -> Outcome<()> {
        self.alive().map(|mut platter| platter.bytes.resize(length as usize, 0))
    }

    fn sync_data(&self) -> Outcome<()> {
        let mut platter = self.alive()?;
        if platter.life.is_some() {
            platter.synced = platter.bytes.clone();
        }
        Ok(())
    }

    /// A write that fails leaves half of its sectors.
    fn write(&self, offset: u64, bytes: &[u8]) -> Outcome<()> {
        let outcome = self.alive().map(drop);
        let (written, mut platter) =
            (if outcome.is_ok() { bytes.len() } else { bytes.len() / 1024 * 512 }, self.platter());
        platter.blocks += bytes.len() / 4096;
        platter.bytes[offset as usize..][..written].copy_from_slice(&bytes[..written]);
        outcome
    }

    granted! {
        try_lock_range -> bool = true,
        try_lock_shared_range -> bool = true,
        lock_range -> () = (),
        lock_shared_range -> () = (),
        unlock_range -> () = (),
        query_lock_range -> bool = false,
    }
}

type Point = [f32; 2];

fn methods() -> [Method; 2] {
    [Method::m_tree(), Method::dynamic_sa_tree()]
}

/// Scattered, in order along a line, or all alike.
fn point(shape: usize, position: usize) -> Point {
    let mut random = Rng::with_seed(position as u64);
    [[random.u16(..) as f32, random.u16(..) as f32], [position as f32, 0.0], [7.0, 7.0]][shape]
}

fn points(shape: usize, positions: std::ops::Range<usize>) -> Vec<Point> {
    positions.map(|position| point(shape, position)).collect()
}

/// Checks every bound and link below a list, and gives the positions there.
fn walk(info: &PagedInfo, shape: usize, (page, owner): (u32, u32), above: Option<u32>, depth: usize) -> Vec<u32> {
    let distance = |a: u32, b: u32| {
        let [a, b] = [a, b].map(|position| point(shape, position as usize));
        (a[0] - b[0]).abs() + (a[1] - b[1]).abs()
    };
    let (is_m_tree, mut all) = (info.header.kind == Kind::MTree, Vec::new());
    let read = Page::read(info.page(page).unwrap().value(), page).unwrap();
    assert!(info.page(page).unwrap().value().len() < info.page_size() && depth <= info.header.height);
    let entries = &read.lists.iter().find(|list| list.owner == owner).unwrap().entries;
    for (at, entry) in entries.iter().enumerate() {
        assert!(above.is_none_or(|above| entry.to_parent == distance(entry.position, above)));
        if entry.below.is_none() || !is_m_tree {
            assert_eq!(info.find(entry.position).unwrap().unwrap().0, page);
            assert!(!is_m_tree || depth == info.header.height);
            all.push(entry.position);
        }
        let Some(below) = entry.below else { continue };
        let list = (below.page, if is_m_tree { NOBODY } else { entry.position });
        let items = walk(info, shape, list, Some(entry.position), depth + 1);
        assert!(is_m_tree || below.count as usize == items.len());
        for &item in &items {
            let own = distance(item, entry.position);
            assert!(own <= below.radius);
            assert!(
                is_m_tree || entries[..at].iter().all(|earlier| own - distance(item, earlier.position) <= below.lead)
            );
        }
        all.extend(items);
    }
    all
}

#[track_caller]
fn check(index: &PagedIndex<Vectors>, shape: usize, live: &[usize]) {
    let now = index.snapshot().unwrap();
    let mut found = walk(&now, shape, (now.header.root, NOBODY), None, 1);
    found.sort_unstable();
    assert!(found.iter().map(|&position| position as usize).eq(live.iter().copied()));
    assert_eq!((now.len(), now.positions(0..usize::MAX).unwrap()), (live.len(), found));
    let pages = Vec::from_iter((NO_PAGE..=now.header.last_page).filter_map(|page| now.page(page).ok()));
    let bytes = pages.iter().map(|page| now.header.extent(page.value().len()).1).sum();
    assert_eq!((now.pages(), now.header.bytes), (pages.len(), bytes));
}

#[test]
fn the_trees_stay_sound_low_and_half_full_in_any_order() {
    for (method, shape) in methods().iter().flat_map(|method| (0..3).map(move |shape| (method, shape))) {
        let (index, mut random) = (Disk::default().create(method, &points(shape, 0..1000)), Rng::with_seed(1));
        assert!(index.snapshot().unwrap().stats().unwrap().structures[0].fill >= Some(0.5));
        for first in (1000..5000).step_by(10) {
            index.add(&points(shape, first..first + 10)).unwrap();
        }
        let mut live = Vec::from_iter(0..5000);
        for kept in [5000, 4000, 2600, 2000, 1000, 300, 0] {
            random.shuffle(&mut live);
            if kept == 2000 {
                live.sort_unstable_by_key(|&position| usize::MAX - position);
            }
            index.remove(live.split_off(kept)).unwrap();
            live.sort_unstable();
            check(&index, shape, &live);
            let now = index.snapshot().unwrap();
            let (tree, name) = (&now.stats().unwrap().structures[0], method.name());
            assert!(
                if kept == 0 { now.pages() == 1 } else { tree.fill >= Some(0.5) },
                "{name}, {shape}, {kept}: {tree:?}"
            );
            assert!(tree.height <= Some(if method.kind == Kind::MTree { 3 } else { 30 }), "{name}, {shape}: {tree:?}");
        }
        index.add(&points(shape, 5000..5100)).unwrap();
        check(&index, shape, &Vec::from_iter(5000..5100));
    }
}

#[test]
fn a_query_or_an_update_touches_a_logarithmic_number_of_blocks() {
    for (method, shape) in methods().iter().flat_map(|method| (0..3).map(move |shape| (method, shape))) {
        for size in [1 << 10, 1 << 15] {
            let disk = Disk::default();
            drop(disk.create(method, &points(shape, 0..size)));
            let index = disk.open(Access::Write).unwrap();
            if shape < 2 {
                assert!(index.knn(&point(shape, 9), 3).unwrap().costs[0].pages <= 2 * u64::from(size.ilog2()));
            }
            let blocks = |update: &dyn Fn(usize)| {
                disk.platter().blocks = 0;
                (0..100).for_each(update);
                disk.platter().blocks / 100
            };
            let added = blocks(&|turn| _ = index.add(&point(shape, size + turn)).unwrap());
            let removed = blocks(&|turn| index.remove([turn * (size / 100)]).unwrap());
            assert!(added.max(removed) <= 8 * size.ilog2() as usize, "{}, {shape}: {added}, {removed}", method.name());
        }
    }
}

#[test]
fn removed_items_give_their_space_back() {
    for method in &methods() {
        let disk = Disk::default();
        let (index, mut sizes) = (disk.create(method, &points(0, 0..3000)), Vec::new());
        for first in (0..60_000).step_by(1500) {
            index.remove(first..first + 1500).unwrap();
            index.add(&points(0, first + 3000..first + 4500)).unwrap();
            sizes.push(disk.platter().bytes.len());
        }
        assert!(sizes[5..].iter().max() <= sizes[..5].iter().max().map(|size| size * 3 / 2).as_ref(), "{sizes:?}");
        index.remove(60_000..62_990).unwrap();
        index.compact().unwrap();
        assert!(disk.platter().bytes.len() < sizes[0] / 2);
        check(&index, 0, &Vec::from_iter(62_990..63_000));
    }
}

#[test]
fn compacting_leaves_no_byte_of_a_removed_item_or_its_label() {
    let label = |position: usize| format!("#{position:07}");
    for (method, size) in methods().iter().flat_map(|method| [9, 300, 6000].map(|size| (method, size))) {
        let (disk, mut random) = (Disk::default(), Rng::with_seed(size as u64));
        let (index, mut live) = (disk.create(method, &[]), Vec::from_iter(0..size));
        for part in live.chunks(size / 3) {
            let labels = vec![("ids".into(), part.iter().map(|&position| Some(label(position))).collect())];
            index.add_with(&points(0, part[0]..part[0] + part.len()), &Change { labels, ..Change::default() }).unwrap();
        }
        for kept in [size - 1, size * 2 / 3, size / 4, 0] {
            random.shuffle(&mut live);
            index.remove(live.split_off(kept)).unwrap();
            live.sort_unstable();
            index.compact().unwrap();
            check(&index, 0, &live);
            let bytes = disk.platter().bytes.clone();
            // The sums come out, as they may lie within an item.
            let bytes = Vec::from_iter(bytes[512..].chunks(4100).flat_map(|block| &block[..4096]).copied());
            let traces = HashSet::<&[u8]>::from_iter(bytes.windows(8));
            for position in 0..size {
                let own = [point(0, position).map(f32::to_le_bytes).concat(), label(position).into()];
                let is_live = live.binary_search(&position).is_ok();
                let found = own.map(|own| traces.contains(&*own));
                assert_eq!(found, [is_live; 2], "{}: {position}, with {kept} of {size}", method.name());
            }
        }
    }
}

#[test]
fn a_failure_at_any_write_leaves_the_acknowledged_updates_or_also_the_one_in_flight() {
    for method in &methods() {
        let first = Disk::default();
        drop(first.create(method, &points(0, 0..150)));
        let states = [0..150, 0..151, 0..400, 200..400, 201..400, 201..400].map(Vec::from_iter);
        let run = |disk: &Disk, acknowledged: &mut usize| {
            let index = disk.open(Access::Write)?;
            for step in 1..states.len() {
                match step {
                    1 => index.add(&point(0, 150)).map(drop),
                    2 => index.add(&points(0, 151..400)).map(drop),
                    3 => index.remove(0..200),
                    4 => index.remove([200]),
                    _ => index.compact(),
                }?;
                *acknowledged = step;
            }
            index.file().close()
        };
        let mut lives = 0..;
        for life in &mut lives {
            let (disk, mut acknowledged) = (Disk::of(&first.platter().bytes, Some(life)), 0);
            let Err(error) = run(&disk, &mut acknowledged) else { break };
            assert!(matches!(&error, Error::Io { name, .. } if name == "disk"), "{error}");
            let platter = disk.platter();
            for left in [&platter.bytes, &platter.synced] {
                let index = Disk::of(left, None).open(Access::Write).unwrap();
                let len = index.snapshot().unwrap().len();
                check(&index, 0, states[acknowledged..].iter().take(2).find(|live| live.len() == len).unwrap());
                index.add(&point(0, 0)).unwrap();
            }
        }
        assert!(lives.start > 50);
    }
}

#[test]
fn a_changed_or_missing_byte_gives_an_error_or_the_right_answer() {
    let disk = Disk::default();
    let index = disk.create(&Method::dynamic_sa_tree(), &points(0, 0..300));
    index.remove(0..50).unwrap();
    let right = index.knn(&point(0, 0), 300).unwrap();
    drop(index);
    let (bytes, mut refused) = (disk.platter().bytes.clone(), 0);
    let fault = |bytes: &[u8], access| match Disk::of(bytes, None)
        .open(access)
        .and_then(|index| index.knn(&point(0, 0), 300))
    {
        Ok(found) => {
            assert_eq!(found, right);
            None
        }
        Err(Error::File { name, fault }) if name == "disk" => Some(fault),
        Err(other) => panic!("{other}"),
    };
    for at in (0..512).chain((512..bytes.len()).step_by(997)) {
        let mut changed = bytes.clone();
        changed[at] ^= 1 << (at % 8);
        let [read, _, verified] = [Access::Read, Access::Write, Access::Verify].map(|access| fault(&changed, access));
        assert!(
            read.is_none_or(|read| read == if at < 8 { Fault::Foreign } else { Fault::Damaged })
                && (at >= 512 || read.is_some())
        );
        assert!(read.is_none() || verified == read);
        refused += usize::from(read.is_some());
    }
    assert!(refused > 520);
    for length in (0..600).chain((512..bytes.len()).step_by(2050)) {
        // Beside a writer the length changes, so a reader misses no whole block until it needs one.
        let is_noticed =
            |read: Option<Fault>| read == Some(Fault::Truncated) || (read.is_none() && length % 4100 == 512);
        assert!([Access::Read, Access::Verify].into_iter().all(|access| is_noticed(fault(&bytes[..length], access))));
        assert_eq!(fault(&bytes[..length], Access::Write), Some(Fault::Truncated));
    }
    let mut newer = bytes.clone();
    newer[8] = 2;
    let sum = crc32fast::hash(&newer[..12]);
    newer[12..16].copy_from_slice(&sum.to_le_bytes());
    assert_eq!(fault(&newer, Access::Write), Some(Fault::Newer(2)));
}
