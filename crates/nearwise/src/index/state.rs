//! What an index holds at one moment. An update makes a new state, which shares all that it can with the old.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fearless_simd::Level;

use super::batch::Spacing;
use super::file::{FirstUse, IndexFile};
use super::segment::{Inverse, Segment};
use super::skipped::Skipped;
use crate::error::{Flaw, Result};
use crate::search::{Context, Lazy, Space, Watcher, Wish};
use crate::store::{Guard, Row};

/// What an index keeps through all updates.
#[derive(Clone)]
pub struct Settings {
    pub wish: Wish,
    pub level: Level,
    pub threads: usize,
    /// Of an index that may be larger than memory, the most items in a segment. It builds nothing on demand.
    pub largest: Option<usize>,
    /// Whatever reads the items of an index from a file runs under it, as they outlast every update.
    pub guard: Guard,
    /// That file, if it has attachments.
    pub source: Option<IndexFile>,
}

pub struct State<S: Space> {
    /// In order of position. There is one, and none is empty unless it is alone.
    segments: Vec<Segment<S>>,
    /// The first segment, and all others as one.
    pub settled: Lazy<[Segment<S>; 2]>,
    /// One more than the last position.
    pub issued: usize,
    pub len: usize,
    pub skipped: Arc<Skipped>,
    pub settings: Arc<Settings>,
    /// What lies in a file, until it is first used.
    pub first_use: Option<FirstUse>,
    /// The nanoseconds that a query of the last batch took, to tell whether the next is worth waking threads for.
    pub pace: AtomicU64,
    pub spacing: Spacing,
    rows: Lazy<Vec<Row>>,
}

impl<S: Space> State<S> {
    pub fn new(segments: Vec<Segment<S>>, issued: usize, skipped: Arc<Vec<Flaw>>, settings: Arc<Settings>) -> Self {
        Self::of(segments, issued, Skipped::default().followed_by(Arc::unwrap_or_clone(skipped)).into(), settings)
    }

    fn of(segments: Vec<Segment<S>>, issued: usize, skipped: Arc<Skipped>, settings: Arc<Settings>) -> Self {
        let (len, pace) = (segments.iter().map(Segment::len).sum(), u64::MAX.into());
        let ((settled, rows), spacing) = (Default::default(), Spacing::new(issued, len));
        Self { segments, settled, issued, len, skipped, settings, first_use: None, pace, spacing, rows }
    }

    /// With other segments. It must have been checked.
    pub fn with(&self, segments: Vec<Segment<S>>) -> Self {
        let next = Self::of(segments, self.issued, self.skipped.clone(), self.settings.clone());
        Self { pace: self.pace.load(Relaxed).into(), spacing: self.spacing.carried(self.issued, next.len), ..next }
    }

    #[inline]
    pub fn segments(&self) -> &[Segment<S>] {
        self.settled.get().map_or(&self.segments, |settled| settled)
    }

    /// Queries are checked against its space.
    #[inline]
    pub fn first(&self) -> &Segment<S> {
        &self.segments[0]
    }

    pub fn context<'a>(&self, watcher: Option<Watcher<'a>>, total: usize) -> Context<'a> {
        Context::new(self.settings.level, self.settings.threads, watcher, total)
    }

    /// Whatever reads an array of a segment must call this first.
    #[inline]
    pub fn checked(&self, watcher: Option<Watcher>) -> Result<&Self> {
        match &self.first_use {
            Some(arrays) if !arrays.is_done() => arrays.check(&self.context(watcher, 1)).map(|()| self),
            _ => Ok(self),
        }
    }

    /// The position of each live item among these, and its row in its segment.
    pub fn locate(segments: &[Segment<S>], among: Range<usize>) -> Vec<(u32, Row)> {
        let mut items = Vec::with_capacity(among.len().min(segments.iter().map(Segment::len).sum()));
        for segment in segments {
            segment.each_item(among.clone(), |position, row| items.push((position, row)));
        }
        items
    }

    /// The only one of the segments that may hold a position.
    #[inline]
    pub fn home(segments: &[Segment<S>], position: usize) -> usize {
        segments[1..].partition_point(|segment| segment.span.start as usize <= position)
    }

    pub fn is_in_one_piece(&self) -> bool {
        self.segments.len() == 1 && self.first().removed.len() == 0
    }

    /// Of an index in one piece, the row of each position; `Row::MAX` where it holds no item.
    pub fn rows(&self) -> &[Row] {
        match self.first().inverse() {
            Inverse::Dense(rows) if rows.len() == self.issued => rows,
            _ => self.rows.get_or_build(|| {
                let mut rows = vec![Row::MAX; self.issued];
                self.first().each_item(0..self.issued, |position, row| rows[position as usize] = row);
                rows
            }),
        }
    }
}
