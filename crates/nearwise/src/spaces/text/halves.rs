//! The join at one edit, which needs no queries.
//!
//! Two strings one edit apart agree on the half that the edit is not in. So the strings of one length and the next are
//! sorted into bins by either half, and compared within a bin. A large bin is halved again. A pair belongs to the part
//! that holds its first difference, and is therefore met once.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fearless_simd::{prelude::*, u64x8};

use super::lengths::Lengths;
use super::pieces::bin_of;
use super::{Text, TextMetric};
use crate::error::Result;
use crate::kernel::edits::Rows;
use crate::kernel::{SetBits, dispatch, low_bits};
use crate::search::{Context, Link, Sink};
use crate::store::Row;

/// A larger bin is halved again.
const LARGE: usize = if cfg!(test) { 12 } else { 384 };
/// The candidates that are checked together.
const BATCH: usize = 1 << 12;

/// The bits of a word that tell apart the strings which share a bin by chance, and the bit that marks a long one.
const TAG: u64 = 0x7fff << 48;
const LONG: u64 = 1 << 63;

pub fn suits(metric: TextMetric, radius: f64) -> bool {
    matches!(metric, TextMetric::Levenshtein | TextMetric::Indel | TextMetric::Mismatches) && radius.floor() == 1.0
}

/// Says whether the sink took all the links.
pub fn join(text: &Text, lengths: &Lengths, sink: Sink, cx: &Context) -> Result<bool> {
    let wanted = AtomicBool::new(true);
    let tasks = (0..lengths.0.len()).flat_map(|bucket| [(bucket, 0), (bucket, 1)]).collect();
    cx.for_each_with(tasks, Bins::default, |bins, (at, side)| {
        let bucket = lengths.0[at];
        let longer = lengths.0.get(at + 1).filter(|next| next.length() == bucket.length() + 1);
        let longer = longer.filter(|_| text.metric != TextMetric::Mismatches);
        let (short, shorter_end) = (bucket.items(&text.symbols), bucket.rows().end);
        let (candidates, links) = (Vec::new(), Vec::new());
        let mut join = Join { text, short, shorter_end, sink, wanted: &wanted, cx, candidates, listed: 0, links };
        let rows = Vec::from_iter(bucket.rows().start..longer.unwrap_or(&bucket).rows().end);
        join.half(&rows, 0..short.length + 1, side, bins)?;
        wanted.fetch_and(sink(&[], (bucket.rows().len() + side) / 2)?, Relaxed);
        Ok(())
    })?;
    Ok(wanted.into_inner())
}

/// The strings of one length with each other, and with those one longer.
struct Join<'a> {
    text: &'a Text,
    short: Rows<'a>,
    /// The rows from here on are the long ones, whose bytes follow.
    shorter_end: Row,
    sink: Sink<'a>,
    wanted: &'a AtomicBool,
    cx: &'a Context<'a>,
    /// A row, a place in the bins, and which of the eight rows from there. The first `listed` count.
    candidates: Vec<(Row, u32, u8)>,
    listed: usize,
    links: Vec<Link>,
}

/// Rows by bin, and ascending within one.
#[derive(Default)]
struct Bins {
    of: Vec<u32>,
    starts: Vec<u32>,
    rows: Vec<Row>,
    /// Six of each row's bytes from where the edit may begin, then [`TAG`] and [`LONG`]. Padded.
    words: Vec<u64>,
    /// The bins in which some string has another to meet.
    busy: Vec<u32>,
}

impl<'a> Join<'a> {
    /// A row's bytes and what follows them, and by how much it is longer.
    #[inline(always)]
    fn string(&self, row: Row) -> (&'a [u8], usize) {
        let before =
            (row - self.short.first) as usize * self.short.length + row.saturating_sub(self.shorter_end) as usize;
        (&self.short.bytes[before..], (row >= self.shorter_end).into())
    }

    /// Finds the pairs whose first difference lies in one half of `places`. The rows agree outside those.
    fn half(&mut self, rows: &[Row], places: Range<usize>, side: usize, bins: &mut Bins) -> Result<()> {
        let (middle, end) = (places.start.midpoint(places.end), places.end.min(self.short.length));
        let (places, shared) =
            if side == 0 { (places.start..middle, middle..end) } else { (middle..places.end, places.start..middle) };
        if places.is_empty() || !self.wanted.load(Relaxed) {
            return Ok(());
        }
        self.sort(rows, shared, side == 0, places.start, bins);
        let Bins { starts, rows, words, busy, .. } = bins;
        let mask = low_bits(8 * (places.end.min(self.short.length) - places.start).min(5));
        let span = |bin: u32| starts[bin as usize] as usize..starts[bin as usize + 1] as usize;
        let is_large = |bin: &mut u32| span(*bin).len() > LARGE && places.len() > 1;
        let large = Vec::from_iter(busy.extract_if(.., is_large));
        self.candidates.resize(self.candidates.len().max(BATCH + rows.len().div_ceil(8)), (0, 0, 0));
        dispatch!(self.cx.level, simd => {
            for &bin in &*busy {
                let bin = span(bin);
                for at in bin.start..bin.end - 1 {
                    if rows[at] >= self.shorter_end {
                        break;
                    }
                    self.compare(simd, (rows, words), at..bin.end, mask);
                    if self.listed >= BATCH && !self.check(rows, &places)? {
                        return Ok(());
                    }
                }
            }
            self.check(rows, &places).map(drop)
        })?;
        let inner = &mut Bins::default();
        large
            .into_iter()
            .try_for_each(|bin| (0..2).try_for_each(|side| self.half(&rows[span(bin)], places.clone(), side, inner)))
    }

    /// Bins the rows by the `shared` places, which in a long string come one later if they are `behind` the edit.
    fn sort(&self, given: &[Row], shared: Range<usize>, behind: bool, first: usize, bins: &mut Bins) {
        let (Bins { of, starts, rows, words, busy }, count) = (bins, given.len());
        starts.clear();
        starts.resize(count + 1, 0);
        [&mut *of, &mut *rows, &mut *busy].into_iter().for_each(|values| values.resize(count, 0));
        words.resize(count + 8, 0);
        for at in 0..count {
            let (string, shift) = self.string(given[at]);
            of[at] = bin_of(&string[shared.start + shift * usize::from(behind)..], shared.len(), count);
            starts[of[at] as usize] += 1;
        }
        let (mut total, mut crowded) = (0, 0);
        for (bin, start) in starts[..count].iter_mut().enumerate() {
            busy[crowded] = bin as u32;
            crowded += usize::from(*start > 1);
            total += *start;
            *start = total;
        }
        starts[count] = total;
        busy.truncate(crowded);
        for at in (0..count).rev() {
            let slot = &mut starts[of[at] as usize];
            *slot -= 1;
            let (string, shift) = self.string(given[at]);
            let tag = word(string, shared.start + shift * usize::from(behind)) & low_bits(8 * shared.len().min(8));
            rows[*slot as usize] = given[at];
            words[*slot as usize] = word(string, first) & low_bits(48)
                | tag.wrapping_mul(0xd6e8_feb8_6659_fd93) >> 1 & TAG
                | (shift as u64 * LONG);
        }
    }

    /// Lists the first row with those others whose word equals its own behind the first difference: in place, or for
    /// a long one shifted.
    #[inline(always)]
    fn compare<S: Simd>(&mut self, simd: S, (rows, words): (&[Row], &[u64]), bin: Range<usize>, mask: u64) {
        let (own, zero) = (words[bin.start], u64x8::splat(simd, 0));
        let mut at = bin.start + 1;
        while at < bin.end {
            let theirs = u64x8::from_slice(simd, &words[at..][..8]);
            let (level, shifted) = ((theirs ^ own) & mask, ((theirs >> 8) ^ own) & mask);
            let behind = level | (zero - level);
            let left = theirs.simd_ge(LONG).select(shifted & behind, level & (behind << 8));
            let near = (left | ((theirs ^ own) & TAG)).simd_eq(0).to_bitmask() & low_bits((bin.end - at).min(8));
            // Written in any case, as a branch would be a guess.
            self.candidates[self.listed] = (rows[bin.start], at as u32, near as u8);
            self.listed += usize::from(near != 0);
            at += 8;
        }
    }

    /// Gives the sink the candidates that are one edit apart, there. Says whether more are wanted.
    fn check(&mut self, rows: &[Row], places: &Range<usize>) -> Result<bool> {
        let (length, symbols) = (self.short.length, &self.text.symbols);
        let mut code_points = <[Vec<u32>; 2]>::default();
        self.links.clear();
        for &(from, at, lanes) in &self.candidates[..std::mem::take(&mut self.listed)] {
            let (ours, bytes_decide) = (self.string(from).0, symbols.bytes_decide(from, symbols));
            for lane in SetBits(lanes.into()) {
                let to = rows[at as usize + lane];
                let (theirs, shift) = self.string(to);
                let first = agreeing(ours, theirs, length);
                let rest = (first + 1 - shift).min(length);
                let rest_agrees = agreeing(&ours[rest..], &theirs[rest + shift..], length - rest) == length - rest;
                let mut edits = usize::from(first < length) | shift;
                if !bytes_decide && rest_agrees {
                    symbols.code_points(from, &mut code_points[0]);
                    symbols.code_points(to, &mut code_points[1]);
                    edits = few_edits(&code_points[0], &code_points[1]);
                }
                let most = if self.text.metric == TextMetric::Indel { shift } else { 1 };
                if rest_agrees & (places.start <= first) & (first < places.end) & (edits <= most) {
                    self.links.push(Link { from, to, distance: edits as f64 });
                }
            }
        }
        self.cx.poll()?;
        let wanted = (self.sink)(&self.links, 0)?;
        Ok(self.wanted.fetch_and(wanted, Relaxed) && wanted)
    }
}

#[inline(always)]
fn word(padded: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(*padded[at..].first_chunk().expect("strings are padded"))
}

/// How many of the first `length` bytes come before a difference.
#[inline(always)]
fn agreeing(ours: &[u8], theirs: &[u8], length: usize) -> usize {
    let mut at = 0;
    while at + 16 < length && ours[at..][..16] == theirs[at..][..16] {
        at += 16;
    }
    let words = |padded: &[u8]| u128::from_le_bytes(*padded[at..].first_chunk().expect("strings are padded"));
    length.min(at + (words(ours) ^ words(theirs)).trailing_zeros() as usize / 8)
}

/// The edits to a string as long or one longer: 0, 1, or if there are more, some greater number.
fn few_edits(short: &[u32], long: &[u32]) -> usize {
    let before = short.iter().zip(long).take_while(|(a, b)| a == b).count();
    let after = short[before..].iter().rev().zip(long.iter().rev()).take_while(|(a, b)| a == b).count();
    long.len() - before - after
}
