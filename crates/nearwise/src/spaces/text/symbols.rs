//! Strings as the kernels read them: one byte for each code point.
//!
//! ASCII stands for itself; any other code point keeps its low seven bits and sets the eighth. Merging symbols never
//! lengthens an edit distance, so the distance between the bytes is a lower bound, and it is the distance itself
//! unless a byte stands for one code point in one string and for another in the other. The other bits of the code
//! points lie in a second array, for those cases.

use std::ops::Range;

use zerocopy::IntoBytes;

use super::{Fold, Strings, Text};
use crate::error::{Flaw, Result};
use crate::kernel::edits::{Items, PADDING};
use crate::search::Batch;
use crate::spaces::check_rows;
use crate::store::{Array, Row};

/// The strings that are copied at once if all are ASCII.
const RUN: usize = 32;

#[derive(Clone)]
pub struct Symbols {
    /// Where each string begins, and one more.
    pub(super) starts: Array<u64>,
    /// Padded.
    pub(super) low: Array<u8>,
    /// Each code point, shifted right by 7. Empty when all are Latin-1, whose bytes are the code points.
    pub(super) high: Array<u16>,
}

impl Symbols {
    /// A flawed string becomes an empty one.
    pub fn encode(mut strings: Strings, fold: Fold) -> Result<(Self, Vec<Flaw>)> {
        check_rows(strings.len())?;
        let mut flaws = std::mem::take(&mut strings.flaws);
        let mut starts = Vec::with_capacity(strings.starts.len());
        let (mut low, mut high, mut folded) = (Vec::with_capacity(strings.text.len() + PADDING), vec![], vec![]);
        for first in (0..strings.len()).step_by(RUN) {
            let rows = first..strings.len().min(first + RUN);
            let (from, to) = (strings.starts[rows.start], strings.starts[rows.end]);
            let run = &strings.text[from as usize..to as usize];
            if run.len() <= Text::MAX_LENGTH && fold.keeps_ascii_length() && run.is_ascii() {
                starts.extend(strings.starts[rows].iter().map(|start| start - from + low.len() as u64));
                fold.append_ascii(run, &mut low);
                continue;
            }
            for row in rows {
                let (string, start) = (strings.get(row), low.len());
                starts.push(start as u64);
                // Checked before folding too, so that a huge string is refused at once.
                let mut length = if string.len() > Text::MAX_LENGTH { string.chars().count() } else { 0 };
                if length <= Text::MAX_LENGTH {
                    if string.is_ascii() {
                        fold.append_ascii(string, &mut low);
                    } else {
                        folded.clear();
                        fold.apply(string, &mut folded);
                        append(&folded, &mut low, &mut high);
                    }
                    length = low.len() - start;
                }
                if length > Text::MAX_LENGTH {
                    low.truncate(start);
                    high.truncate(start);
                    flaws.push(Flaw::new(
                        row,
                        format!("{length} characters are over the limit of {}", Text::MAX_LENGTH),
                    ));
                }
            }
        }
        starts.push(low.len() as u64);
        if !high.is_empty() {
            catch_up(&low, &mut high);
        }
        flaws.sort_by_key(|flaw| flaw.row);
        Ok((Self::new(starts, low, high), flaws))
    }

    pub(super) fn new(starts: Vec<u64>, mut low: Vec<u8>, high: Vec<u16>) -> Self {
        low.reserve_exact(PADDING);
        low.extend([0; PADDING]);
        Self { starts: starts.into(), low: low.into(), high: high.into() }
    }

    pub fn gather(&self, rows: &[Row]) -> Self {
        let mut starts = Vec::with_capacity(rows.len() + 1);
        let mut total = 0;
        starts.push(0);
        starts.extend(rows.iter().map(|&row| {
            total += self.length(row);
            total as u64
        }));
        let mut low = vec![0; total + PADDING];
        for (&row, &start) in rows.iter().zip(&starts) {
            let (from, to) = (self.span(row), &mut low[start as usize..]);
            // A copy of fixed size needs no call, and the next string overwrites what it takes too much.
            if from.len() <= PADDING {
                to[..PADDING].copy_from_slice(&self.low[from.start..][..PADDING]);
            } else {
                to[..from.len()].copy_from_slice(&self.low[from]);
            }
        }
        low.truncate(total);
        let mut high = Vec::new();
        if !self.high.is_empty() {
            high.reserve_exact(total);
            rows.iter().for_each(|&row| high.extend(&self.high[self.span(row)]));
        }
        Self::new(starts, low, high)
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn total_length(&self) -> usize {
        self.low.len() - PADDING
    }

    pub fn bytes(&self) -> usize {
        self.starts.bytes() + self.low.bytes() + self.high.bytes()
    }

    #[inline(always)]
    pub fn span(&self, row: Row) -> Range<usize> {
        self.starts[row as usize] as usize..self.starts[row as usize + 1] as usize
    }

    #[inline(always)]
    pub fn length(&self, row: Row) -> usize {
        (self.starts[row as usize + 1] - self.starts[row as usize]) as usize
    }

    #[inline(always)]
    pub fn get(&self, row: Row) -> &[u8] {
        &self.low[self.span(row)]
    }

    /// All the bytes from `start` on, with the padding.
    #[inline(always)]
    pub fn tail(&self, start: usize) -> &[u8] {
        &self.low[start..]
    }

    pub fn identity(&self, row: Row) -> [&[u8]; 2] {
        [self.get(row), self.high.get(self.span(row)).unwrap_or_default().as_bytes()]
    }

    /// Whether a byte of this row equals a byte of `other` only when their code points do.
    #[inline(always)]
    pub fn bytes_decide(&self, row: Row, other: &Self) -> bool {
        (self.high.is_empty() && other.high.is_empty()) || self.get(row).is_ascii()
    }

    #[inline(always)]
    pub fn uneven(&self) -> Items<'_> {
        Items::Uneven(&self.low, &self.starts)
    }

    /// Calls `each` with every byte of a row, and the high bits of its code point.
    #[inline(always)]
    fn each_symbol(&self, row: Row, mut each: impl FnMut(u8, u16)) {
        match self.high.get(self.span(row)) {
            Some(high) => self.get(row).iter().zip(high).for_each(|(&low, &high)| each(low, high)),
            None => self.get(row).iter().for_each(|&low| each(low, u16::from(low >> 7))),
        }
    }

    pub fn code_points(&self, row: Row, out: &mut Vec<u32>) {
        out.clear();
        self.each_symbol(row, |low, high| out.push(u32::from(low & 127) | u32::from(high) << 7));
    }
}

/// What the bytes of one string stand for: the high bits of each, 0 if it has no such byte, and all ones if it has several.
pub struct Alphabet([u16; 256]);

impl Alphabet {
    pub fn of(symbols: &Symbols, row: Row) -> Self {
        let mut highs = [0; 256];
        symbols.each_symbol(row, |low, high| {
            let known = &mut highs[usize::from(low)];
            *known = if *known == 0 || *known == high { high } else { u16::MAX };
        });
        Self(highs)
    }

    /// Whether every byte that a row shares with the string stands for the same code point in both.
    #[inline]
    pub fn agrees(&self, symbols: &Symbols, row: Row) -> bool {
        let mut clashes = false;
        symbols.each_symbol(row, |low, high| {
            clashes |= (self.0[usize::from(low)] != 0) & (self.0[usize::from(low)] != high)
        });
        !clashes
    }
}

impl Batch for Symbols {
    fn pick(&self, queries: &[Row]) -> Self {
        self.gather(queries)
    }

    fn count(&self) -> usize {
        self.len()
    }
}

/// `high` lags behind `low` for as long as the code points are Latin-1.
pub(super) fn append(string: &[char], low: &mut Vec<u8>, high: &mut Vec<u16>) {
    if string.iter().any(|&c| c > 'ÿ') {
        catch_up(low, high);
        high.extend(string.iter().map(|&c| (u32::from(c) >> 7) as u16));
    }
    low.extend(string.iter().map(|&c| c as u8 | u8::from(!c.is_ascii()) << 7));
}

pub(super) fn catch_up(low: &[u8], high: &mut Vec<u16>) {
    high.extend(low[high.len()..].iter().map(|&byte| u16::from(byte >> 7)));
}
