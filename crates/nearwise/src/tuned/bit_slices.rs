//! Bit slices: rows are sets of features, stored as one bitmap for each feature.
//!
//! A query reads only the bitmaps of its own features and counts, for 512 rows at a time, how many each row lacks.
//! A space turns that count into a lower bound on its distance.

use std::ops::{Range, RangeInclusive};

use fearless_simd::prelude::*;
use zerocopy::FromZeros;

use crate::error::Result;
use crate::kernel::tally::{Line, Window};
use crate::kernel::{SetBits, low_bits};
use crate::search::Context;
use crate::store::{Array, Row};

const LINE: usize = 512;
/// The lines of one column that lie together.
const PAGE_LINES: usize = 8;
const PAGE: usize = LINE * PAGE_LINES;

pub struct BitSlices {
    columns: usize,
    /// Page after page, and within a page column after column. A set bit says that the row lacks the feature.
    lines: Array<Line>,
}

/// The part of the slices that one task fills.
pub struct Page<'a>(&'a mut [Line]);

impl Page<'_> {
    #[inline(always)]
    pub fn set(&mut self, row: Row, column: usize) {
        let row = row as usize % PAGE;
        self.0[column * PAGE_LINES + row / LINE].0[row / 64 % 8] &= !(1 << (row % 64));
    }
}

/// The buffers of a search. The rows that pass come out in `rows`, in no particular order.
#[derive(Default)]
pub struct Survivors {
    /// The words with a passing row, each with its first row.
    words: Vec<(u64, Row)>,
    pub rows: Vec<Row>,
}

impl BitSlices {
    /// `fill` sets the features of a run of rows.
    pub fn build(
        rows: usize,
        columns: usize,
        cx: &Context,
        fill: impl Fn(Range<Row>, &mut Page) + Sync,
    ) -> Result<Self> {
        let mut lines = vec![Line::new_zeroed(); rows.div_ceil(PAGE) * columns * PAGE_LINES];
        cx.for_each(lines.chunks_mut(columns * PAGE_LINES).enumerate().collect(), |(page, lines)| {
            lines.fill(Line([u64::MAX; 8]));
            fill((page * PAGE) as Row..rows.min((page + 1) * PAGE) as Row, &mut Page(lines));
            Ok(())
        })?;
        Ok(Self { columns, lines: lines.into() })
    }

    pub fn bytes(&self) -> usize {
        self.lines.bytes()
    }

    /// How a query names a column. Listing rare columns first ends the counting soonest.
    #[inline(always)]
    pub fn handle(column: usize) -> u32 {
        (column * PAGE_LINES) as u32
    }

    /// Roughly the cycles that reading this many columns of this many rows takes.
    #[inline(always)]
    pub fn work(rows: usize, columns: usize) -> u64 {
        (rows.div_ceil(LINE) * (3 * columns + 8)) as u64
    }

    /// Finds those of `rows` that lack a number in `lacking` of the query's columns. A column may be listed twice,
    /// and then counts twice.
    #[inline(always)]
    pub fn select<S: Simd>(
        &self,
        simd: S,
        handles: &[u32],
        rows: Range<Row>,
        lacking: RangeInclusive<usize>,
        out: &mut Survivors,
    ) {
        let (least, most) = lacking.into_inner();
        let found = match most {
            ..4 => self.count(simd, Window::<S, 2>::new(simd, least, most), handles, &rows, &mut out.words),
            4..8 => self.count(simd, Window::<S, 3>::new(simd, least, most), handles, &rows, &mut out.words),
            8..16 => self.count(simd, Window::<S, 4>::new(simd, least, most), handles, &rows, &mut out.words),
            _ => self.count(simd, Window::<S, 8>::new(simd, least, most), handles, &rows, &mut out.words),
        };
        out.unpack(found, rows);
    }

    /// Lists the words that have a passing row, and says how many there are.
    #[inline(always)]
    fn count<S: Simd, const DIGITS: usize>(
        &self,
        simd: S,
        window: Window<S, DIGITS>,
        handles: &[u32],
        rows: &Range<Row>,
        words: &mut Vec<(u64, Row)>,
    ) -> usize {
        let lines = rows.start as usize / LINE..(rows.end as usize).div_ceil(LINE);
        if words.len() < 8 * lines.len() {
            words.resize(8 * lines.len(), (0, 0));
        }
        let (mut found, mut passing) = (0, [[0; 8]; PAGE_LINES]);
        for page in lines.start / PAGE_LINES..lines.end.div_ceil(PAGE_LINES) {
            let columns = &self.lines[page * PAGE_LINES * self.columns..][..PAGE_LINES * self.columns];
            let mut occupied = 0;
            for line in lines.start.max(page * PAGE_LINES)..lines.end.min((page + 1) * PAGE_LINES) {
                let line = line % PAGE_LINES;
                let bits = window.passing(simd, &columns[line..], handles, columns.len());
                bits.store_array(&mut passing[line]);
                occupied |= (!bits.simd_eq(0).to_bitmask() & 0xff) << (8 * line);
            }
            for word in SetBits(occupied) {
                words[found] = (passing.as_flattened()[word], (page * PAGE + 64 * word) as Row);
                found += 1;
            }
        }
        found
    }
}

impl Survivors {
    /// Takes one bit from every word in each round, so that no branch depends on how many a word holds.
    #[inline(always)]
    fn unpack(&mut self, count: usize, rows: Range<Row>) {
        let mut words = &mut self.words[..count];
        // Only the first and the last line can hold rows outside the range.
        for edge in [0..count.min(8), count.saturating_sub(8)..count] {
            for (bits, first) in &mut words[edge] {
                *bits &= low_bits(rows.end.saturating_sub(*first) as usize);
                *bits &= !low_bits(rows.start.saturating_sub(*first) as usize);
            }
        }
        self.rows.clear();
        while !words.is_empty() {
            let start = self.rows.len();
            self.rows.resize(start + words.len(), 0);
            let (out, mut kept, mut pending) = (&mut self.rows[start..], 0, 0);
            for at in 0..words.len() {
                let (bits, first) = words[at];
                out[kept] = first.wrapping_add(bits.trailing_zeros());
                kept += usize::from(bits != 0);
                words[pending] = (bits & bits.wrapping_sub(1), first);
                pending += usize::from(words[pending].0 != 0);
            }
            self.rows.truncate(start + kept);
            words = &mut words[..pending];
        }
    }
}
