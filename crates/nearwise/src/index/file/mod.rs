//! Index files: what they record, opening them, and checking their arrays when those are first used.

mod loading;
mod writer;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fearless_simd::Level;
pub use writer::IndexWriter;

use crate::error::{Flaw, Result};
use crate::search::{Context, Keeper, Plan, Structure, Watcher, Wish, all_cores};
use crate::spaces::fragments::Peptides;
use crate::spaces::text::Labels;
use crate::store::{Array, Container, FORMAT, MAGIC, Reader, Stored, Writer, decode, stored};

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

/// Something of the user's that is saved beside an index.
#[derive(Clone)]
pub enum Attachment {
    /// Anything.
    Bytes(Array<u8>),
    /// Strings, such as one for each position.
    Labels(Labels),
    /// Windows on sequences, which locate the positions of an index of them.
    Windows(Peptides),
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
stored!(Info { release, space, metric, plan, items, issued, skipped, tombstones, structures });
stored!(SavedSegment { items, layout, keeper, structure });

impl Stored for Attachment {
    fn write(&self, out: &mut Writer) {
        match self {
            Self::Bytes(bytes) => out.put(&(0u8, bytes.clone())),
            Self::Labels(labels) => out.put(&(1u8, labels.clone())),
            Self::Windows(windows) => out.put(&(2u8, windows.clone())),
        }
    }

    fn read(from: &mut Reader) -> Result<Self> {
        match from.get::<u8>()? {
            0 => from.get().map(Self::Bytes),
            1 => from.get().map(Self::Labels),
            2 => from.get().map(Self::Windows),
            _ => Err(from.damaged()),
        }
    }
}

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
        let contents = decode(container.record()).map_err(|_| Reader::new(&[], &container).damaged())?;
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
        let all = 0..self.container.body().len();
        self.check_now(vec![all], watcher)
    }

    /// The name of each attachment, in the order in which they were attached. A name may come several times.
    pub fn attachment_names(&self) -> impl Iterator<Item = &str> {
        self.contents.attachments.iter().map(|attachment| &*attachment.0)
    }

    /// All that was attached under a name, in order and checked.
    pub fn attached(&self, name: &str) -> Result<Vec<Attachment>> {
        let read = |(_, record): &(String, Vec<u8>)| {
            let mut from = Reader::new(record, &self.container);
            let attachment = from.get()?;
            self.check_now(from.unchecked, None).map(|()| attachment)
        };
        self.contents.attachments.iter().filter(|attachment| attachment.0 == name).map(read).collect()
    }

    fn check_now(&self, spans: Vec<Range<usize>>, watcher: Option<Watcher>) -> Result<()> {
        let blocks = self.container.unchecked_blocks(&spans).len();
        self.unchecked(spans).check(&Context::new(Level::baseline(), all_cores(), watcher, blocks))
    }

    fn unchecked(&self, spans: Vec<Range<usize>>) -> Unchecked {
        Unchecked { container: self.container.clone(), spans, is_done: false.into() }
    }
}

/// Arrays in a file, whose checksums are tested once.
pub struct Unchecked {
    container: Arc<Container>,
    spans: Vec<Range<usize>>,
    is_done: AtomicBool,
}

impl Unchecked {
    #[inline]
    pub fn is_done(&self) -> bool {
        self.is_done.load(Relaxed)
    }

    #[cold]
    pub fn check(&self, cx: &Context) -> Result<()> {
        // Threads that fault on neighbouring pages would wait for each other.
        cx.for_each(self.container.unchecked_blocks(&self.spans).chunks(8).collect(), |blocks| {
            cx.advance(blocks.len());
            blocks.iter().try_for_each(|&block| self.container.check(block))
        })?;
        self.is_done.store(true, Relaxed);
        Ok(())
    }
}
