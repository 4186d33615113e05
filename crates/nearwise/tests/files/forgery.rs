//! Files whose bytes are changed, and whose sums are then put right. They may give errors or wrong answers, but no
//! panic, no endless search and no huge allocation. Set NEARWISE_FUZZ to a number of rounds for more.
#![allow(unsafe_code, reason = "an allocator that notes its largest request")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use fastrand::Rng;
use nearwise::analysis::Study;
use nearwise::any::{AnyIndex, Kind, Queries};
use nearwise::{
    Attachment, Builder, Custom, EachItem, Error, Grouping, Index, IndexFile, IndexWriter, Method, Peptides, Request,
    Sequences, Symmetric,
};

use super::{WORLDS, World, bytes_of};

thread_local! {
    static LARGEST: Cell<usize> = const { Cell::new(0) };
}

struct Noting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Noting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.set(LARGEST.get().max(layout.size()));
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Noting = Noting;

/// Of a file whose body is one block.
fn forged(bytes: &[u8], random: &mut Rng) -> Vec<u8> {
    let (mut bytes, table) = (bytes.to_vec(), 64 + u64::from_le_bytes(bytes[16..24].try_into().unwrap()) as usize);
    let number = |random: &mut Rng| match random.u32(..5) {
        0 => u64::MAX >> random.u32(..64),
        1 => 1 << random.u32(..64),
        2 => [f32::NAN, f32::INFINITY, -f32::INFINITY, -1.0, 0.0][random.usize(..5)].to_bits().into(),
        3 => [f64::NAN, f64::INFINITY, 1e300, -1.0, 0.0][random.usize(..5)].to_bits(),
        _ => random.u64(..300),
    };
    for _ in 0..[1, 1, 2, 5][random.usize(..4)] {
        let at = if random.bool() { random.usize(64..bytes.len()) } else { random.usize(table..bytes.len()) };
        let (value, size) = (number(random), [4, 8][random.usize(..2)]);
        match random.u32(..5) {
            0 => bytes[at] ^= 1 << random.u32(..8),
            1 => bytes[at] = random.u8(..),
            // A count grows, and the bytes that make room for it may come from a float or a string.
            2 if at >= table + 4 => {
                let (length, end) = (random.usize(1..6), bytes.len());
                let digits =
                    Vec::from_iter((0..=length).map(|digit| random.u8(1..128) | u8::from(digit < length) << 7));
                bytes.splice(at..=at, digits);
                let from = random.usize(at + 1..=(at + 100).min(end));
                bytes.drain(from..from + length);
            }
            _ => {
                let (start, times) = (if at < table { at / size * size } else { at }, [1, 1, 1, 40][random.usize(..4)]);
                let values = value.to_le_bytes().into_iter().take(size).cycle().take(size * times);
                bytes[start..].iter_mut().zip(values).for_each(|(byte, value)| *byte = value);
            }
        }
    }
    for (place, span) in [(table, 64..table), (12, table..bytes.len()), (60, 0..60)] {
        if !span.is_empty() {
            let sum = crc32fast::hash(&bytes[span]);
            bytes[place..][..4].copy_from_slice(&sum.to_le_bytes());
        }
    }
    bytes
}

/// Makes every kind of call, and counts those that find the file damaged.
fn exercise(world: World, mut index: AnyIndex, turn: usize) -> usize {
    let (builder, queries, within) =
        (Builder::new(), || world.items(&[1, 2, 3, 4, 5, 6, 7, 900, 901]), Request::within(world.radius));
    let is_directed = world.metric().is_some_and(|metric| metric.kind() == Kind::Peptides);
    let join = if is_directed { within.clone().symmetric(Symmetric::Max) } else { within.clone() };
    let (issued, _, _) = (index.issued(), index.stats(), index.metric());
    let positions_exist = |found: nearwise::Found| assert!(found.positions.iter().all(|&position| position < issued));
    let mut outcomes = vec![
        index.search(queries(), &Request::knn([1, 3, 40][turn % 3])).map(positions_exist),
        index.search(world.items(&[8]), &within).map(positions_exist),
        index.count(queries(), &within).map(drop),
        index.nearest(world.items(&[9]), None).and_then(|mut hits| hits.next_watched(None)).map(drop),
    ];
    // An index may truly have issued billions of positions, and these calls take memory for each.
    if issued < 1 << 16 {
        outcomes.push(match turn % 7 {
            0 => index.search(Queries::Each(EachItem::ALL), &Request::knn(2)).map(positions_exist),
            1 => index.pairs(&join).map(drop),
            2 => index.groups(&join, &Grouping::connected()).map(drop),
            3 => index.iter_pairs(&join, 1000).and_then(|mut chunks| chunks.next_watched(None)).map(drop),
            4 => index.live().and_then(|mask| index.search(queries(), &Request::knn(2).only(&mask))).map(drop),
            5 if turn % 20 == 5 => index.analyze(queries(), &Study::knn(1)).map(drop),
            _ => index.strings().and_then(|_| index.prepare(&within)),
        });
    }
    outcomes.push(match turn % 4 {
        0 => index.add(world.items(&[10; 9]), &builder).map(drop),
        1 => index.remove(&Vec::from_iter(10..50), &builder),
        2 => index.compact(&builder),
        _ => index.remove(&[9], &builder).and_then(|()| index.save(IndexWriter::in_memory(), None)).map(drop),
    });
    outcomes.push(index.search(queries(), &Request::knn(2)).map(drop));
    outcomes.iter().filter(|outcome| matches!(outcome, Err(Error::File { .. }))).count()
}

#[test]
fn a_forged_file_gives_an_error_or_an_answer() {
    let rounds = std::env::var("NEARWISE_FUZZ").map_or(12, |rounds| rounds.parse().unwrap());
    let (seeds, mut outcomes) = (Vec::from_iter(0..82), [0; 3]);
    for (at, world) in WORLDS.iter().enumerate() {
        for (turn, method) in world.methods().iter().enumerate() {
            let mut index = world.build(&seeds[..80], method).unwrap();
            index.prepare(&Request::within(world.radius)).unwrap();
            if turn % 2 == at % 2 {
                index.add(world.items(&seeds[80..]), &Builder::new()).unwrap();
                index.remove(&[81], &Builder::new()).unwrap();
            }
            let (bytes, seeds) = (bytes_of(&index), &seeds[..index.issued()]);
            // The classic methods are the same code in every space.
            let is_tuned =
                ["auto", "bit-slices", "pigeonhole", "box-tree", "byte-sketch", "fs-index"].contains(&method.name());
            for round in 0..if is_tuned { 4 * rounds } else { rounds / 4 } {
                let changed = forged(&bytes, &mut Rng::with_seed((round << 16 | at << 8 | turn) as u64));
                let builder = Builder::new().threads(if round % 8 == 7 { 2 } else { 1 });
                LARGEST.set(0);
                let loaded = IndexFile::from_bytes(&changed).and_then(|file| world.load_with(&file, seeds, &builder));
                outcomes[loaded.map_or(0, |index| 1 + exercise(*world, index, round).min(1))] += 1;
                assert!(LARGEST.get() < 64 << 20, "{} {}, round {round}", world.metric, method.name());
            }
        }
    }
    assert!(outcomes.iter().all(|&count| count > rounds), "refused, answered, found damaged later: {outcomes:?}");
}

#[test]
fn forged_attachments_are_refused_or_can_be_read() {
    let windows = Peptides::windows(Sequences::new(["MKTAYIAKQRGGSAYLAK"; 12]).unwrap(), [5]).unwrap();
    let index = Index::build(nearwise::Fragments::new(windows.clone(), "pam30".parse().unwrap())).unwrap();
    let mut file = IndexWriter::in_memory();
    file.attach("windows", &Attachment::Windows(windows)).unwrap();
    let (bytes, mut read) = (file.finish(&index, None).unwrap().unwrap(), 0);
    for seed in 0..2000 {
        let attached =
            IndexFile::from_bytes(&forged(&bytes, &mut Rng::with_seed(seed))).and_then(|file| file.attached("windows"));
        if let Ok([Attachment::Windows(windows)]) = attached.as_deref() {
            let sequences = windows.sequences().unwrap();
            for at in 0..windows.len() {
                let place = windows.locate(at);
                assert_eq!(sequences.get(place.sequence)[place.offset..][..place.length], windows.string(at));
            }
            read += 1;
        }
    }
    assert!((100..1900).contains(&read), "{read}");
}

#[test]
fn the_panic_of_a_function_is_not_blamed_on_the_file() {
    let space = || Custom::metric(0..200, |a: &u32, b| if *a == 999 { panic!("its own") } else { a.abs_diff(*b) });
    let builder = Builder::new().method(Method::vp_tree()).threads(2);
    let bytes = IndexWriter::in_memory().finish(&builder.build(space()).unwrap(), None).unwrap().unwrap();
    let index = space().load(&IndexFile::from_bytes(&bytes).unwrap(), &builder).unwrap();
    let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| index.knn([999; 64], 1))).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&"its own"));
}
