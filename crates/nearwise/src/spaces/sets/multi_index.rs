//! Small Hamming radii by pigeonhole: multi-index hashing (Norouzi, Punjani and Fleet, 2012).
//!
//! Three pieces of a code each key a table. Step `s` opens, in table `s % 3`, the bins whose key differs from the
//! query's in `s / 3` bits. A row that steps 0 to `s` have not met differs in more than `s` bits.

use std::ops::Range;

use fearless_simd::Simd;

use super::words::Words;
use crate::error::Result;
use crate::kernel::{SetBits, dispatch, low_bits, prefetch};
use crate::search::{Batch, Collector, Context};
use crate::store::Row;
use crate::tuned::pigeonhole::{Bin, Pigeonhole, Shape};

const TABLES: usize = 3;
/// Roughly the cycles that opening a bin takes, with its cache misses, and that an entry takes.
const BIN_WORK: u64 = 120;
const ENTRY_WORK: u64 = 1;

/// Where the keys lie in a code.
#[derive(Clone, Copy)]
pub struct Keys {
    pub(super) bits: usize,
    pub(super) stride: usize,
    pub(super) rows: usize,
}

impl Keys {
    pub fn of(words: &Words) -> Self {
        // The bits of a last, partial byte may lie at either end of it.
        let stride = words.bits.next_multiple_of(8) / TABLES;
        Self { bits: (words.count().max(1).ilog2() as usize).clamp(1, stride.min(26)), stride, rows: words.count() }
    }

    #[inline(always)]
    fn get(self, code: &[u64], table: usize) -> u32 {
        let (word, skipped) = (table * self.stride / 64, table * self.stride % 64);
        let both = u128::from(code[word]) << 64 | u128::from(code.get(word + 1).copied().unwrap_or(0));
        (both << skipped >> (128 - self.bits)) as u32
    }

    /// By then every bin of the first table has been opened.
    fn last_step(self) -> usize {
        TABLES * self.bits
    }

    /// Roughly the cycles of these steps, if codes are spread evenly.
    pub fn work(self, steps: Range<usize>) -> u64 {
        let (end, mut ways, mut bins) = (steps.end.min(self.last_step() + 1), 1, 0);
        for flips in 0..end.div_ceil(TABLES) {
            bins += ways * end.min(TABLES * (flips + 1)).saturating_sub(steps.start.max(TABLES * flips)) as u64;
            ways = ways * (self.bits - flips) as u64 / (flips as u64 + 1);
        }
        bins * (BIN_WORK + ENTRY_WORK * (self.rows >> self.bits) as u64)
    }

    /// Roughly the cycles of a build.
    pub fn price(self) -> u64 {
        50 * (TABLES * self.rows) as u64 + 100_000
    }
}

pub struct MultiIndex {
    pub(super) keys: Keys,
    /// The payload is the exclusive or of a code's words. Two of them differ in no more bits than their codes.
    pub(super) tables: Pigeonhole<u64>,
}

#[derive(Default)]
pub struct Scratch {
    /// Each with its step.
    bins: Vec<(Bin, usize)>,
    entries: Vec<Range<usize>>,
    candidates: Vec<(usize, usize)>,
}

impl MultiIndex {
    pub fn build(words: &Words, cx: &Context) -> Result<Self> {
        let keys = Keys::of(words);
        let shapes = [(); TABLES].map(|()| Shape { rows: 0..keys.rows as Row, bins: 1 << keys.bits });
        let tables = Pigeonhole::build(&shapes, 1, cx, |table, out| {
            out.fill(|row| keys.get(words.get(row), table), |row, payload| payload[0] = folded(words.get(row)))
        })?;
        Ok(Self { keys, tables })
    }

    pub fn bytes(&self) -> usize {
        self.tables.bytes()
    }

    /// Answers a query, unless that would take more than `budget` cycles. Then no hit stays offered.
    pub fn search(
        &self,
        (words, query): (&Words, &[u64]),
        budget: u64,
        scratch: &mut Scratch,
        out: &mut Collector,
        cx: &Context,
    ) -> Result<bool> {
        let (mut step, mut spent) = (0, 0);
        loop {
            let end = if out.reach() < 0.0 { 0 } else { (out.reach() as usize).min(self.keys.last_step()) + 1 };
            if step >= end {
                return Ok(true);
            }
            // A k-NN query that cannot afford its present reach gambles a little on finding a shorter one.
            let steps = step..if out.limit().is_some() { end.min((step + 1).max(TABLES)) } else { end };
            let can_finish = self.keys.work(step..end) <= budget;
            let room = (if can_finish { budget } else { budget / 8 }).saturating_sub(spent);
            let is_affordable = self.keys.work(steps.clone()) <= room && {
                let work = dispatch!(cx.level, simd => self.open(simd, query, steps.clone(), scratch));
                spent += work;
                work <= room
            };
            if !is_affordable {
                out.restart();
                return Ok(false);
            }
            dispatch!(cx.level, simd => self.scan(simd, words, query, scratch, out));
            if spent > 1 << 16 {
                cx.poll()?;
            }
            step = steps.end;
        }
    }

    /// Lists the entries of these steps' bins, and gives their work.
    #[inline(always)]
    fn open<S: Simd>(
        &self,
        simd: S,
        query: &[u64],
        steps: Range<usize>,
        Scratch { bins, entries, .. }: &mut Scratch,
    ) -> u64 {
        bins.clear();
        for step in steps {
            let (key, mut flips) = (self.keys.get(query, step % TABLES), (1u32 << (step / TABLES)) - 1);
            while flips < 1 << self.keys.bits {
                bins.push((self.tables.locate(simd, step % TABLES, key ^ flips), step));
                if flips == 0 {
                    break;
                }
                // The next greater number with as many bits set.
                let carried = flips + (flips & flips.wrapping_neg());
                flips = carried | (carried ^ flips) >> 2 >> flips.trailing_zeros();
            }
        }
        entries.clear();
        let mut work = 0;
        for &(bin, _) in bins.iter() {
            entries.push(self.tables.open(simd, bin));
            work += BIN_WORK + ENTRY_WORK * entries[entries.len() - 1].len() as u64;
        }
        work
    }

    #[inline(always)]
    fn scan<S: Simd>(&self, simd: S, words: &Words, query: &[u64], scratch: &mut Scratch, out: &mut Collector) {
        let (payloads, own) = (self.tables.payloads(), folded(query));
        for bin in 0..scratch.bins.len() {
            let (entries, step) = (scratch.entries[bin].clone(), scratch.bins[bin].1);
            out.cost.evaluations += entries.len() as u64;
            for first in entries.clone().step_by(8) {
                prefetch(simd, payloads, first + 64);
                let (eight, reach, mut near) = (&payloads[first..][..8], out.reach() as u64, 0);
                for lane in 0..8 {
                    near |= u8::from(u64::from((eight[lane] ^ own).count_ones()) <= reach) << lane;
                }
                for lane in SetBits(u64::from(near) & low_bits(entries.end - first)) {
                    prefetch(simd, self.tables.rows(), first + lane);
                    scratch.candidates.push((first + lane, step));
                }
                if scratch.candidates.len() >= 64 {
                    self.offer(simd, words, query, &mut scratch.candidates, out);
                }
            }
        }
        out.cost.bins += scratch.bins.len() as u64;
        self.offer(simd, words, query, &mut scratch.candidates, out);
    }

    /// A row counts only at the first step that meets it.
    #[inline(always)]
    fn offer<S: Simd>(
        &self,
        simd: S,
        words: &Words,
        query: &[u64],
        candidates: &mut Vec<(usize, usize)>,
        out: &mut Collector,
    ) {
        let (rows, payloads) = (self.tables.rows(), self.tables.payloads());
        for &(entry, _) in candidates.iter() {
            prefetch(simd, out.positions().entries(), rows[entry] as usize);
            if words.width > 1 {
                prefetch(simd, words.get(rows[entry]), 0);
            }
        }
        for &(entry, step) in candidates.iter() {
            let code = if words.width == 1 { &payloads[entry..=entry] } else { words.get(rows[entry]) };
            let (mut first_step, mut distance) = (usize::MAX, 0);
            for table in 0..TABLES {
                let flips = (self.keys.get(code, table) ^ self.keys.get(query, table)).count_ones() as usize;
                first_step = first_step.min(TABLES * flips + table);
            }
            if first_step == step {
                (0..code.len()).for_each(|at| distance += (code[at] ^ query[at]).count_ones());
                out.offer(rows[entry], distance.into());
            }
        }
        candidates.clear();
    }
}

#[inline(always)]
fn folded(code: &[u64]) -> u64 {
    code.iter().fold(0, |all, word| all ^ word)
}
