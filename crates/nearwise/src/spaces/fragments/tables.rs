//! Tables of the peptides of one length, and their search.
//!
//! Each table's bins are opened in order of their bound. A row not yet met costs at least the level reached in every
//! table, and so at least their sum: levels rise until that is out of reach.

use std::ops::Range;

use fearless_simd::Simd;

use super::Peptides;
use super::profile::{Bounds, Profile};
use super::walk::{Digit, Walk, bin_of};
use crate::error::Result;
use crate::kernel::{SetBits, classes, dispatch, low_bits, prefetch};
use crate::search::{Collector, Context};
use crate::store::{Array, Row};
use crate::tuned::pigeonhole::{Pigeonhole, Shape};

/// The most positions whose classes a payload holds.
const PAYLOAD_POSITIONS: usize = 32;
/// The chunks that are on their way into the cache.
const AHEAD: usize = 32;
/// Roughly the cycles that listing a bin takes, and scoring a chunk.
const BIN_WORK: u64 = 20;
const CHUNK_WORK: u64 = 80;

pub struct Tables {
    pub(super) keys: Vec<Vec<Digit>>,
    /// The payload is the classes of the residues, two to a byte. Each chunk of up to 64 entries lies in columns.
    pub(super) tables: Pigeonhole<u8>,
    pub(super) width: usize,
    pub(super) first: Row,
    /// Where every 64th peptide begins. Most of the others follow from these, without a miss of the cache.
    pub(super) marks: Array<u32>,
}

#[derive(Default)]
pub struct Scratch {
    walks: Vec<Walk>,
    /// The first entry of each, and their number.
    chunks: Vec<(usize, usize)>,
    /// Survivors, on their way through three misses of the cache: as entries, as rows, and with their starts.
    entries: Vec<usize>,
    rows: Vec<Row>,
    starts: Vec<(Row, u32)>,
}

/// One query.
#[derive(Clone, Copy)]
pub struct Seeker<'a> {
    pub items: &'a Peptides,
    pub profile: &'a Profile,
    pub bounds: &'a Bounds,
}

impl Tables {
    pub fn build(items: &Peptides, rows: Range<Row>, keys: Vec<Vec<Digit>>, cx: &Context) -> Result<Self> {
        let width = items.get(rows.start).len().min(PAYLOAD_POSITIONS).div_ceil(2);
        let bins = |digits: &Vec<Digit>| digits.iter().map(|digit| usize::from(digit.partition.groups)).product();
        let shapes: Vec<_> = keys.iter().map(|digits| Shape { rows: rows.clone(), bins: bins(digits) }).collect();
        let text = |row: Row| &items.text[items.starts[row as usize] as usize..];
        let tables = Pigeonhole::build(&shapes, width, cx, |table, out| {
            let pack = |row, payload: &mut [u8]| {
                let pairs = &text(row).as_chunks::<2>().0[..payload.len()];
                (0..payload.len()).for_each(|at| payload[at] = pairs[at][0] & 15 | pairs[at][1] << 4);
            };
            out.fill(|row| bin_of(&keys[table], text(row)), pack)?;
            let mut copy = [0; 32 * PAYLOAD_POSITIONS];
            out.rearrange(|bin| {
                for chunk in bin.chunks_mut(64 * width).filter(|chunk| chunk.len() > width) {
                    copy[..chunk.len()].copy_from_slice(chunk);
                    for (at, column) in chunk.chunks_exact_mut(chunk.len() / width).enumerate() {
                        (0..column.len()).for_each(|entry| column[entry] = copy[entry * width + at]);
                    }
                }
            })
        })?;
        let marks = items.starts[rows.start as usize..rows.end as usize].iter().step_by(64).copied().collect();
        Ok(Self { keys, tables, width, first: rows.start, marks })
    }

    pub fn bytes(&self) -> usize {
        self.tables.bytes() + self.marks.bytes()
    }

    /// Starts ascend, so 64 rows that span 64 residues begin one after another.
    #[inline(always)]
    fn start<'a>(&'a self, items: &'a Peptides, row: Row) -> (&'a u32, u32) {
        let (block, rest) = ((row - self.first) as usize / 64, (row - self.first) % 64);
        let is_dense = self.marks.get(block + 1) == Some(&(self.marks[block] + 64));
        std::hint::select_unpredictable(is_dense, (&self.marks[block], rest), (&items.starts[row as usize], 0))
    }

    /// Answers a query, unless `has_room(work so far, limit)` says no first. Then no hit stays offered.
    pub fn search(
        &self,
        seeker: Seeker,
        has_room: impl Fn(u64, i32) -> bool,
        scratch: &mut Scratch,
        out: &mut Collector,
        cx: &Context,
    ) -> Result<bool> {
        scratch.walks.resize_with(self.keys.len(), Walk::default);
        scratch.walks.iter_mut().zip(&self.keys).for_each(|(walk, digits)| walk.start(digits, seeker.bounds));
        let (mut works, mut polled) = (vec![0; self.keys.len()], 0);
        loop {
            let (limit, spent) = (seeker.bounds.limit(out.reach()), works.iter().sum());
            let levels: usize = scratch.walks.iter().map(|walk| walk.level).sum();
            if levels as i32 > limit || scratch.walks.iter().any(Walk::has_listed_all) {
                return Ok(true);
            }
            if !has_room(spent, limit) {
                out.restart();
                return Ok(false);
            }
            let table = (0..works.len()).min_by_key(|&table| works[table]).unwrap_or(0);
            works[table] += dispatch!(cx.level, simd => self.advance(simd, table, seeker, scratch, out));
            if spent > polled + (1 << 22) {
                polled = spent;
                cx.poll()?;
            }
        }
    }

    /// Opens the next levels of a table, and gives the work of that.
    #[inline(always)]
    fn advance<S: Simd>(
        &self,
        simd: S,
        table: usize,
        seeker: Seeker,
        scratch: &mut Scratch,
        out: &mut Collector,
    ) -> u64 {
        // Each turn waits for five misses of the cache, one after another, so small levels share one.
        let passed: usize = scratch.walks.iter().map(|walk| walk.level).sum();
        let levels = (seeker.bounds.limit(out.reach()) as usize + 1).saturating_sub(passed);
        let bins = scratch.walks[table].advance(simd, levels, (out.cost.bins as usize / 2).clamp(1, 48));
        let mut count = 0;
        for at in 0..bins.len() + AHEAD {
            if let Some(&bin) = bins.get(at) {
                self.tables.locate(simd, table, bin);
            }
            if at >= AHEAD {
                let mut entries = self.tables.entries(self.tables.bin(table, bins[at - AHEAD]));
                // Most bins have one chunk or none, which takes no branch.
                if scratch.chunks.len() < count + 1 + entries.len() / 64 {
                    scratch.chunks.resize(2 * (count + 1 + entries.len() / 64), (0, 0));
                }
                while entries.len() > 64 {
                    (scratch.chunks[count], count, entries.start) =
                        ((entries.start, 64), count + 1, entries.start + 64);
                }
                scratch.chunks[count] = (entries.start, entries.len());
                count += usize::from(!entries.is_empty());
            }
        }
        out.cost.bins += bins.len() as u64;
        let work = BIN_WORK * bins.len() as u64 + CHUNK_WORK * count as u64;

        let (payloads, costs) = (self.tables.payloads(), &seeker.bounds.classes.as_chunks().0[..self.width]);
        let (mut limit, mut scored) = (seeker.bounds.limit(out.reach()).clamp(0, 255) as u8, 0);
        for at in 0..count + AHEAD {
            if at < count {
                let (first, rows) = scratch.chunks[at];
                for column in 0..self.width {
                    prefetch(simd, payloads, first * self.width + column * rows);
                }
                prefetch(simd, payloads, first * self.width + (self.width - 1) * rows + 63);
            }
            if at < AHEAD {
                continue;
            }
            let (first, rows) = scratch.chunks[at - AHEAD];
            scored += rows as u64;
            let near = classes::in_columns(simd, costs, &payloads[first * self.width..], rows, limit) & low_bits(rows);
            for lane in SetBits(near) {
                prefetch(simd, self.tables.rows(), first + lane);
                scratch.entries.push(first + lane);
            }
            if scratch.entries.len() >= 16 {
                self.pass_on(simd, table, seeker, scratch, out);
                limit = seeker.bounds.limit(out.reach()).clamp(0, 255) as u8;
            }
        }
        for _ in 0..3 {
            self.pass_on(simd, table, seeker, scratch, out);
        }
        out.cost.evaluations += scored;
        work
    }

    /// Takes every survivor one step on. A row counts only in the first table that meets it.
    #[inline(always)]
    fn pass_on<S: Simd>(&self, simd: S, table: usize, seeker: Seeker, scratch: &mut Scratch, out: &mut Collector) {
        let (Scratch { walks, entries, rows, starts, .. }, Seeker { items, profile, .. }) = (scratch, seeker);
        for (row, start) in starts.drain(..) {
            let peptide = &items.text[start as usize..];
            let distance = profile.distance(peptide);
            if distance <= out.farthest()
                && (0..walks.len()).all(|other| other == table || !walks[other].has_listed(peptide))
            {
                out.offer(row, distance);
            }
        }
        for row in rows.drain(..) {
            let (mark, rest) = self.start(items, row);
            let start = mark + rest;
            prefetch(simd, &items.text, start as usize);
            prefetch(simd, &items.text, start as usize + profile.costs.len() - 1);
            prefetch(simd, out.positions().entries(), row as usize);
            starts.push((row, start));
        }
        for entry in entries.drain(..) {
            let row = self.tables.rows()[entry];
            prefetch(simd, std::slice::from_ref(self.start(items, row).0), 0);
            rows.push(row);
        }
    }
}
