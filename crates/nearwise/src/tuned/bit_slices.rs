//! Bit slices: rows are sets of features, stored as one bitmap for each feature.
//!
//! A query reads only the bitmaps of its own features and counts, for 512 rows at a time, how many each row lacks.
//! A space turns that count into a lower bound on its distance.

use std::ops::{Range, RangeInclusive};

use fearless_simd::{Level, prelude::*};

use crate::error::Result;
use crate::kernel::tally::{Chosen, Line, Strip};
use crate::kernel::{SetBits, dispatch, low_bits};
use crate::search::Context;
use crate::store::{Array, Row, zeroed};

const LINE: usize = 512;
/// A query names its columns by `u16`.
pub const MAX_COLUMNS: usize = 1 << 16;
/// The most lacking columns that [`BitSlices::select`] counts.
pub const MAX_LACKING: usize = (1 << 12) - 1;

/// `LINES` lines of one column lie together, at most 8. Few keep a page of many columns in cache; more suit streaming.
pub struct BitSlices<const LINES: usize> {
    pub(super) columns: usize,
    /// Page after page, and within a page column after column. A set bit says that the row lacks the feature.
    pub(super) lines: Array<[Line; LINES]>,
}

/// The part of the slices that one task fills.
pub struct Page<'a, const LINES: usize>(&'a mut [[Line; LINES]]);

impl<const LINES: usize> Page<'_, LINES> {
    #[inline(always)]
    pub fn set(&mut self, row: Row, column: usize) {
        self.set_word(row, column, 1 << (row % 64));
    }

    /// Sets a feature for some of the 64 rows that `row` is among.
    #[inline(always)]
    pub fn set_word(&mut self, row: Row, column: usize, rows: u64) {
        self.0[column][row as usize / LINE % LINES].0[row as usize / 64 % 8] &= !rows;
    }
}

/// Roughly the cycles that reading this many columns of this many rows takes.
#[inline(always)]
pub fn slicing_work(rows: usize, columns: usize) -> u64 {
    (rows.div_ceil(LINE) * (3 * columns + 8)) as u64
}

/// What a query asks of some rows: to lack a number in `lacking` of its columns.
pub struct Demand<'a, const LINES: usize> {
    /// Rare ones first end the counting soonest. A column may be listed twice, and then counts twice.
    pub columns: Chosen<'a, LINES>,
    pub lacking: RangeInclusive<usize>,
    /// Whether the next page will be read soon, and is not in cache.
    pub streaming: bool,
}

/// The buffers of a search. The rows that pass come out in `rows`, in no particular order.
#[derive(Default)]
pub struct Survivors {
    /// The words with a passing row, each with its first row.
    words: Vec<(u64, Row)>,
    pub rows: Vec<Row>,
}

impl<const LINES: usize> BitSlices<LINES> {
    pub const PAGE: usize = LINE * LINES;

    /// `fill` sets the features of a run of rows.
    pub fn build(
        rows: usize,
        columns: usize,
        cx: &Context,
        fill: impl Fn(Range<Row>, &mut Page<LINES>) + Sync,
    ) -> Result<Self> {
        let mut lines = zeroed(rows.div_ceil(Self::PAGE) * columns);
        cx.for_each(lines.chunks_mut(columns).enumerate().collect(), |(page, lines)| {
            lines.fill([Line([u64::MAX; 8]); LINES]);
            fill((page * Self::PAGE) as Row..rows.min((page + 1) * Self::PAGE) as Row, &mut Page(lines));
            Ok(())
        })?;
        Ok(Self { columns, lines: lines.into() })
    }

    pub fn bytes(&self) -> usize {
        self.lines.bytes()
    }

    /// Finds those of `rows` that meet the demand.
    pub fn select(&self, level: Level, demand: &Demand<LINES>, rows: Range<Row>, out: &mut Survivors) {
        let words = &mut out.words;
        let found = match *demand.lacking.end() {
            ..4 => dispatch!(level, simd => self.count::<_, 2>(simd, demand, &rows, words)),
            4..8 => dispatch!(level, simd => self.count::<_, 3>(simd, demand, &rows, words)),
            8..16 => dispatch!(level, simd => self.count::<_, 4>(simd, demand, &rows, words)),
            16..64 => dispatch!(level, simd => self.count::<_, 6>(simd, demand, &rows, words)),
            64..256 => dispatch!(level, simd => self.count::<_, 8>(simd, demand, &rows, words)),
            _ => dispatch!(level, simd => self.count::<_, 12>(simd, demand, &rows, words)),
        };
        out.rows.clear();
        if found > 0 {
            dispatch!(level, _simd => out.unpack(found, rows));
        }
    }

    /// Lists the words that have a passing row, and says how many there are.
    #[inline(always)]
    fn count<S: Simd, const DIGITS: usize>(
        &self,
        simd: S,
        demand: &Demand<LINES>,
        rows: &Range<Row>,
        words: &mut Vec<(u64, Row)>,
    ) -> usize {
        // Two lines at a time halve the work of finding the columns, where the registers hold their digits.
        if const { LINES == 2 && S::u8s::LEN == 64 } {
            self.count_by::<S, DIGITS, 2>(simd, demand, rows, words)
        } else {
            self.count_by::<S, DIGITS, 1>(simd, demand, rows, words)
        }
    }

    #[inline(always)]
    fn count_by<S: Simd, const DIGITS: usize, const WIDE: usize>(
        &self,
        simd: S,
        demand: &Demand<LINES>,
        rows: &Range<Row>,
        words: &mut Vec<(u64, Row)>,
    ) -> usize {
        let (least, most) = (*demand.lacking.start(), *demand.lacking.end());
        let (strips, across) =
            (rows.start as usize / (LINE * WIDE)..(rows.end as usize).div_ceil(LINE * WIDE), LINES / WIDE);
        if words.len() < 8 * WIDE * strips.len() {
            words.resize(8 * WIDE * strips.len(), (0, 0));
        }
        let (mut found, mut passing) = (0, [[0; 8]; LINES]);
        for page in strips.start / across..strips.end.div_ceil(across) {
            let (columns, mut occupied) = (&self.lines[page * self.columns..][..self.columns], 0);
            for strip in strips.start.max(page * across)..strips.end.min((page + 1) * across) {
                let line = strip % across * WIDE;
                let strip = Strip::<LINES, WIDE> { columns, line, streaming: demand.streaming };
                let Some(bits) = strip.passing::<S, DIGITS>(simd, demand.columns, least, most) else { continue };
                for at in 0..WIDE {
                    bits[at].store_array(&mut passing[line + at]);
                    occupied |= (!bits[at].simd_eq(0).to_bitmask() & 0xff) << (8 * (line + at));
                }
            }
            for word in SetBits(occupied) {
                words[found] = (passing.as_flattened()[word], (page * Self::PAGE + 64 * word) as Row);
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
        // Only the first two and the last two lines can hold rows outside the range.
        for edge in [0..count.min(16), count.saturating_sub(16)..count] {
            for (bits, first) in &mut words[edge] {
                *bits &= low_bits(rows.end.saturating_sub(*first) as usize);
                *bits &= !low_bits(rows.start.saturating_sub(*first) as usize);
            }
        }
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
