//! Index files: what they record, opening them, and checking their arrays when those are first used.

mod attachments;
mod loading;
mod writer;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use attachments::Attachment;
use fearless_simd::Level;
pub use writer::IndexWriter;

use crate::error::{Flaw, Result};
use crate::search::{Context, Keeper, Plan, Structure, Watcher, Wish, all_cores};
use crate::spaces::MAX_ROWS;
use crate::store::{Container, FORMAT, MAGIC, Unchecked, decode, stored};

/// The layout of the structures that this release writes. Those of an older one are built again from the items, so raise
/// it with any change to what a structure stores, or to what that means. Unit tests need an older one.
const LAYOUT: u32 = 1 + cfg!(test) as u32;

/// An open index file. Opening maps it, and reads only its header and its table.
#[derive(Clone)]
pub struct IndexFile {
    container: Arc<Container>,
    contents: Arc<Contents>,
}

/// What a file says of its index.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Info {
    /// The version of nearwise that wrote it.
    pub release: String,
    /// `text`, `vectors`, `bits`, `sets`, `fragments` or `function`.
    pub space: String,
    /// The metric's name.
    pub metric: String,
    /// The method of the first segment, and why.
    pub plan: Plan,
    /// The items that can be found.
    pub items: usize,
    /// The positions so far.
    pub issued: usize,
    /// The rows that were left out.
    pub skipped: Vec<Flaw>,
    /// The removed items that are still stored.
    pub tombstones: usize,
    /// The structures of all segments.
    pub structures: Vec<Structure>,
}

/// The record in a file's table. Those of segments and attachments are read only when they are needed.
struct Contents {
    info: Info,
    wish: Wish,
    largest: Option<usize>,
    segments: Vec<SavedSegment>,
    attachments: Vec<(String, Vec<u8>)>,
}

#[derive(Clone)]
struct SavedSegment {
    items: Vec<u8>,
    layout: u32,
    keeper: Keeper,
    structure: Vec<u8>,
}

stored!(Contents { info, wish, largest, segments, attachments });
stored!(Info { release, space, metric, plan, items, issued, skipped, tombstones, structures } if |it, _| {
    let skips_fit = it.skipped.is_sorted_by(|a, b| a.row < b.row) && it.skipped.iter().all(|flaw| flaw.row < it.issued);
    it.issued <= MAX_ROWS && skips_fit && it.items <= it.issued - it.skipped.len()
});
stored!(SavedSegment { items, layout, keeper, structure });

impl IndexFile {
    /// The format that this release writes. It reads all earlier ones.
    pub const FORMAT: u32 = FORMAT;
    /// The bytes with which every index file begins.
    pub const MAGIC: [u8; 8] = MAGIC;

    /// The file may be replaced or deleted while it is open, but no program may write into it.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::new(Container::open(path.as_ref())?)
    }

    /// From a copy of a file's bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::new(Container::from_bytes("the index", bytes)?)
    }

    fn new(container: Container) -> Result<Self> {
        let contents = decode(container.record()).map_err(|_| container.damaged())?;
        Ok(Self { container: container.into(), contents })
    }

    /// What it holds.
    pub fn info(&self) -> &Info {
        &self.contents.info
    }

    /// The format that it has.
    pub fn format(&self) -> u32 {
        self.container.format()
    }

    /// Its bytes.
    pub fn size(&self) -> usize {
        self.container.size()
    }

    /// The number of its segments.
    pub fn segments(&self) -> usize {
        self.contents.segments.len()
    }

    /// Reads all of it, and fails if a byte has changed.
    pub fn verify(&self, watcher: Option<Watcher>) -> Result<()> {
        self.check_now(Unchecked::all_of(&self.container), watcher)
    }

    fn check_now(&self, arrays: Unchecked, watcher: Option<Watcher>) -> Result<()> {
        let steps = arrays.steps(&self.container).len();
        self.first_use(arrays).check(&Context::new(Level::baseline(), all_cores(), watcher, steps))
    }

    fn first_use(&self, arrays: Unchecked) -> FirstUse {
        FirstUse { container: self.container.clone(), arrays, is_done: false.into() }
    }

    fn ensure(&self, holds: bool) -> Result<()> {
        if holds { Ok(()) } else { Err(self.container.damaged()) }
    }
}

/// Arrays in a file, which are checked once.
pub struct FirstUse {
    container: Arc<Container>,
    arrays: Unchecked,
    is_done: AtomicBool,
}

impl FirstUse {
    #[inline]
    pub fn is_done(&self) -> bool {
        self.is_done.load(Relaxed)
    }

    #[cold]
    pub fn check(&self, cx: &Context) -> Result<()> {
        // Threads that fault on neighbouring pages would wait for each other.
        cx.for_each(self.arrays.steps(&self.container).chunk_by(|a, b| a.0 / 8 == b.0 / 8).collect(), |steps| {
            cx.advance(steps.len());
            steps.iter().try_for_each(|&step| self.arrays.take(step, &self.container))
        })?;
        self.is_done.store(true, Relaxed);
        Ok(())
    }
}
