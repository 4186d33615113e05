//! Small radii by pigeonhole: cut an item into `r + 1` pieces, and `r` edits leave one of them whole.
//!
//! That piece stands in the query too, shifted by the insertions and deletions before it. Some whole piece `i` has at
//! most `i` edits to its left and `r - i` to its right, which leaves few shifts to try (Li, Deng, Wang and Feng, 2011).

use std::ops::Range;

use fearless_simd::{prelude::*, u32x16};

use super::Text;
use super::lengths::Lengths;
use super::sweep::Seeker;
use super::verifier::Verifier;
use crate::error::Result;
use crate::kernel::edits::Edits;
use crate::kernel::{SetBits, dispatch, low_bits, prefetch};
use crate::search::{Collector, Context};
use crate::store::Row;
use crate::tuned::bit_slices::slicing_work;
use crate::tuned::pigeonhole::{Bin, Pigeonhole, Shape};

/// The queries that take each step together, so that their cache misses overlap.
const GROUP: usize = 32;
/// Roughly the cycles that an entry which passes the filter takes, with its cache misses.
const CANDIDATE_WORK: u64 = 80;
const ROWS_PER_BIN: usize = 2;

/// The tables for one radius: one for each length and piece. They also serve every smaller radius.
pub struct Pieces {
    pub(super) cutting: Cutting,
    /// The payload is the set of the symbols outside the piece.
    pub(super) tables: Pigeonhole<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Cutting {
    pub(super) pieces: usize,
    /// The symbols left out between pieces, so that no swap can damage two.
    pub(super) gap: usize,
}

impl Cutting {
    #[inline(always)]
    fn piece(self, length: usize, piece: usize) -> Range<usize> {
        let edge = |piece: usize| (length * piece) as u32 / self.pieces as u32;
        let (start, end) = (edge(piece) as usize, edge(piece + 1) as usize);
        start..if piece + 1 < self.pieces { end.saturating_sub(self.gap).max(start) } else { end }
    }
}

/// One bin to read for one query.
struct Lookup {
    bin: Bin,
    entries: Range<usize>,
    bucket: u32,
    /// The query's symbols outside the piece, and how many of them an item may add and drop.
    rest: u32,
    gained: u8,
    lost: u8,
}

#[derive(Default)]
struct Scratch {
    lookups: Vec<Lookup>,
    /// For each query: where its lookups end, then its candidates; and what the bit slices would cost it.
    ends: Vec<(usize, u64)>,
    /// The bucket, and the entry or later the row.
    candidates: Vec<(u32, usize)>,
    rows: Vec<Row>,
    /// The sets of the query's symbols before and after each place.
    sets: Vec<(u32, u32)>,
}

impl Pieces {
    /// Roughly the cycles of a build.
    pub fn price(text: &Text, radius: usize) -> u64 {
        ((radius + 1) * (30 * text.symbols.len() + text.symbols.total_length())) as u64 + 100_000
    }

    /// Roughly the cycles of a query: its bins, with the candidates that only they let through.
    pub fn work(radius: usize) -> u64 {
        CANDIDATE_WORK * ((radius + 1).pow(2) * (2 * radius + 1)) as u64 / 2
    }

    /// Roughly the memory of the tables.
    pub fn size(text: &Text, radius: usize) -> usize {
        (radius + 1) * text.symbols.len() * (8 + 4 / ROWS_PER_BIN)
    }

    pub fn build(text: &Text, lengths: &Lengths, radius: usize, cx: &Context) -> Result<Self> {
        let swaps = matches!(text.metric.edits(), Edits::Osa | Edits::Damerau);
        let cutting = Cutting { pieces: radius + 1, gap: usize::from(swaps) };
        let shapes = lengths.0.iter().flat_map(|bucket| {
            let bins = bucket.rows().len().div_ceil(ROWS_PER_BIN);
            (0..cutting.pieces).map(move |_| Shape { rows: bucket.rows(), bins })
        });
        let shapes: Vec<_> = shapes.collect();
        let tables = Pigeonhole::build(&shapes, 1, cx, |table, out| {
            let items = lengths.0[table / cutting.pieces].items(&text.symbols);
            let piece = cutting.piece(items.length, table % cutting.pieces);
            let bin = |row| bin_of(&items.bytes[items.start(row) + piece.start..], piece.len(), shapes[table].bins);
            out.fill(bin, |row, payload| {
                let item = &items.bytes[items.start(row)..];
                payload[0] = set_of(&item[..piece.start]) | set_of(&item[piece.end..items.length]);
            })
        })?;
        Ok(Self { cutting, tables })
    }

    pub fn bytes(&self) -> usize {
        self.tables.bytes()
    }

    pub fn radius(&self) -> usize {
        self.cutting.pieces - 1
    }

    /// Offers every item within the tables' radius, and marks the queries as settled that far. Unless `insist`, a
    /// query whose bins hold more work than the bit slices is left as it is.
    pub fn search(
        &self,
        lengths: &Lengths,
        verifier: &mut Verifier,
        seekers: &mut [&mut Seeker],
        insist: bool,
        out: &mut [Collector],
    ) -> Result<()> {
        let scratch = &mut Scratch::default();
        for group in seekers.chunks_mut(GROUP) {
            dispatch!(verifier.cx.level, simd => {
                self.locate(simd, lengths, verifier, group, out, scratch);
                self.filter(simd, group, insist, out, scratch);
                self.fetch(simd, lengths, verifier, out, scratch);
            });
            let mut start = 0;
            for (seeker, &(end, saving)) in group.iter_mut().zip(&scratch.ends) {
                let (candidates, out) = (&scratch.candidates[start..end], &mut out[seeker.slot]);
                for alike in candidates.chunk_by(|a, b| a.0 == b.0) {
                    scratch.rows.clear();
                    scratch
                        .rows
                        .extend(alike.iter().map(|candidate| candidate.1 as Row).filter(|&row| row >= out.first_row()));
                    scratch.rows.sort_unstable();
                    scratch.rows.dedup();
                    let items = lengths.0[alike[0].0 as usize].items(verifier.items);
                    let reach = verifier.metric.distance(self.radius(), seeker.query.bytes.len(), items.length);
                    out.cost.evaluations += scratch.rows.len() as u64;
                    verifier.offer(&seeker.query, items, &scratch.rows, reach, out)?;
                }
                if saving > 0 {
                    seeker.query.settled = self.radius() + 1;
                }
                start = end;
            }
            verifier.cx.poll()?;
        }
        Ok(())
    }

    /// Lists the bins of every query.
    #[inline(always)]
    fn locate<S: Simd>(
        &self,
        simd: S,
        lengths: &Lengths,
        verifier: &Verifier,
        group: &[&mut Seeker],
        out: &[Collector],
        Scratch { lookups, ends, sets, .. }: &mut Scratch,
    ) {
        lookups.clear();
        ends.clear();
        let shifts = verifier.metric.edits() != Edits::Mismatches;
        for seeker in group {
            let (query, padded) = (seeker.query.bytes, verifier.padded(&seeker.query));
            let (m, mut sweep_work) = (query.len(), 1);
            sets.clear();
            sets.resize(m + 1, (0, 0));
            let (mut before, mut after) = (0, 0);
            for i in 0..m {
                (before, after) = (before | bit_of(query[i]), after | bit_of(query[m - 1 - i]));
                (sets[i + 1].0, sets[m - 1 - i].1) = (before, after);
            }
            for at in lengths.near(m, self.radius(), out[seeker.slot].first_row()) {
                let (n, rows) = (lengths.0[at].length(), lengths.0[at].rows());
                let Some(cutoff) = verifier.metric.cutoff(out[seeker.slot].reach(), m, n) else { continue };
                let edits = cutoff.min(self.radius());
                let (gained, lost) = ((edits - m.saturating_sub(n)) as u8, (edits - n.saturating_sub(m)) as u8);
                sweep_work += 300 + slicing_work((rows.end - rows.start.max(out[seeker.slot].first_row())) as usize, m);
                for i in 0..=edits {
                    let (piece, table) = (self.cutting.piece(n, i), at * self.cutting.pieces + i);
                    let (left, right) = if shifts { (i, edits - i) } else { (0, 0) };
                    let Some(last) = m.checked_sub(piece.len()) else { continue };
                    let Some(from_right) = (piece.start + m + right).checked_sub(n) else { continue };
                    let first = piece.start.saturating_sub(left).max(from_right.saturating_sub(2 * right));
                    for start in first..(piece.start + left).min(from_right).min(last) + 1 {
                        let bin = bin_of(&padded[start..], piece.len(), self.tables.bins(table));
                        let (bin, rest) =
                            (self.tables.locate(simd, table, bin), sets[start].0 | sets[start + piece.len()].1);
                        lookups.push(Lookup { bin, entries: 0..0, bucket: at as u32, rest, gained, lost });
                    }
                }
            }
            ends.push((lookups.len(), sweep_work));
        }
    }

    /// Lists each query's candidates, or gives the query up.
    #[inline(always)]
    fn filter<S: Simd>(
        &self,
        simd: S,
        group: &[&mut Seeker],
        insist: bool,
        out: &mut [Collector],
        Scratch { lookups, ends, candidates, .. }: &mut Scratch,
    ) {
        for lookup in lookups.iter_mut() {
            lookup.entries = self.tables.open(simd, lookup.bin);
        }
        candidates.clear();
        let mut start = 0;
        for (seeker, (end, saving)) in group.iter().zip(ends) {
            let (own, first) = (&lookups[std::mem::replace(&mut start, *end)..*end], candidates.len());
            let entries: u64 = own.iter().map(|lookup| lookup.entries.len() as u64).sum();
            let room =
                if insist { usize::MAX } else { first + (saving.saturating_sub(entries) / CANDIDATE_WORK) as usize };
            let mut fits = insist || entries < *saving;
            for lookup in own {
                fits = fits && self.filter_bin(simd, lookup, room, candidates);
            }
            if !fits {
                candidates.truncate(first);
                *saving = 0;
            }
            out[seeker.slot].cost.bins += own.len() as u64;
            *end = candidates.len();
        }
    }

    /// Keeps the entries whose other symbols are nearly the query's: an edit adds at most one and drops at most one.
    /// Says whether the candidates still fit their room.
    #[inline(always)]
    fn filter_bin<S: Simd>(&self, simd: S, lookup: &Lookup, room: usize, candidates: &mut Vec<(u32, usize)>) -> bool {
        for at in lookup.entries.clone().step_by(16) {
            let theirs = u32x16::from_slice(simd, &self.tables.payloads()[at..][..16]);
            let (mut gained, mut lost) = (theirs & !lookup.rest, !theirs & lookup.rest);
            for _ in 0..lookup.gained {
                gained &= gained - 1;
            }
            for _ in 0..lookup.lost {
                lost &= lost - 1;
            }
            for lane in SetBits((gained | lost).simd_eq(0).to_bitmask() & low_bits(lookup.entries.end - at)) {
                prefetch(simd, self.tables.rows(), at + lane);
                candidates.push((lookup.bucket, at + lane));
            }
        }
        candidates.len() <= room
    }

    /// Turns entries into rows, and starts loading their strings.
    #[inline(always)]
    fn fetch<S: Simd>(
        &self,
        simd: S,
        lengths: &Lengths,
        verifier: &Verifier,
        out: &[Collector],
        scratch: &mut Scratch,
    ) {
        for (bucket, entry) in &mut scratch.candidates {
            let (row, items) = (self.tables.rows()[*entry], lengths.0[*bucket as usize].items(verifier.items));
            prefetch(simd, items.bytes, items.start(row));
            prefetch(simd, out[0].positions().entries(), row as usize);
            *entry = row as usize;
        }
    }
}

#[inline(always)]
fn bit_of(symbol: u8) -> u32 {
    1 << (symbol % 32)
}

#[inline(always)]
fn set_of(symbols: &[u8]) -> u32 {
    symbols.iter().fold(0, |set, &symbol| set | bit_of(symbol))
}

/// The bin of the first `length` bytes of `padded`. The hash is fixed, so that tables can be saved.
#[inline(always)]
pub fn bin_of(padded: &[u8], length: usize, bins: usize) -> u32 {
    let word = |at: usize| u64::from_le_bytes(*padded[at..].first_chunk().expect("strings are padded"));
    let mix = |hash: u64, word: u64| (hash.rotate_left(29) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let whole = (0..length / 8).fold(0, |hash, at| mix(hash, word(8 * at)));
    let hash = mix(whole, word(length / 8 * 8) & low_bits(length % 8 * 8));
    (((hash >> 32) * bins as u64) >> 32) as u32
}
