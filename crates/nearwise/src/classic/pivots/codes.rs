//! A pivot table in one byte for each distance, by pivot, so that one pivot tests many rows to an instruction.

use fearless_simd::prelude::*;
use fearless_simd::{Level, u8x64, u16x32};

use super::selection::Selection;
use crate::classic::bounds::{CAP, Known, Pair, Pairs};
use crate::kernel::{SetBits, dispatch};
use crate::store::Row;

pub struct Codes {
    rows: usize,
    /// A code is a distance times this, rounded down and capped. A power of two, so the product is exact.
    scale: f64,
    pub codes: Pairs<u8>,
}

impl Codes {
    pub fn of(selection: &Selection, directed: bool) -> Self {
        let all = || selection.columns.iter().flatten();
        // A few outliers must not take the resolution from the rest.
        let mut sample: Vec<_> = all().step_by(7).take(1 << 16).map(|pair| pair.apart()).collect();
        sample.retain(|&distance| 0.0 < distance && distance < CAP);
        sample.sort_by(f32::total_cmp);
        let top = sample.get(sample.len() * 99 / 100).map_or(1.0, |&top| f64::from(top));
        let scale = 2.0_f64.powi((255.0 / top).log2().floor() as i32);
        let encode =
            |direction: fn(&Pair) -> f32| all().map(|pair| (f64::from(direction(pair)) * scale) as u8).collect();
        let from = if directed { encode(|pair| pair.from) } else { Vec::new() };
        Self { rows: selection.clearances.len(), scale, codes: Pairs::new(encode(|pair| pair.to), from) }
    }

    pub fn column(&self, slot: usize) -> [&[u8]; 2] {
        [&self.codes.to, &self.codes.from].map(|codes| &codes[slot * self.rows..][..self.rows])
    }

    pub fn encode(&self, known: Known) -> [u8; 2] {
        [known.least, known.most].map(|distance| (f64::from(distance) * self.scale) as u8)
    }

    /// The sum of squared gaps that a score of [`add_scores`] stands for.
    pub fn squares(&self, score: u16) -> f32 {
        (4.0 * f64::from(score) / (self.scale * self.scale)) as f32
    }

    /// The greatest gap in codes of a row whose true gap `reaches`. Rounding both ends down adds less than one.
    pub fn limit(&self, reaches: impl Fn(f32) -> bool) -> u8 {
        let proved = |gap: u8| ((f64::from(gap - 1) / self.scale) as f32).next_down();
        (0..8).rev().fold(0, |limit, bit| limit | u8::from(reaches(proved(limit | 1 << bit))) << bit)
    }
}

#[inline(always)]
fn gap([least, most]: [u8; 2], to: u8, from: u8) -> u8 {
    least.saturating_sub(to).max(from.saturating_sub(most))
}

/// Widens each row's gap by one pivot, and counts the rows within `limit`.
pub fn widen_gaps(level: Level, known: [u8; 2], [to, from]: [&[u8]; 2], gaps: &mut [u8], limit: u8) -> usize {
    dispatch!(level, simd => {
        let (to, from, mut within) = (&to[..gaps.len()], &from[..gaps.len()], 0);
        for row in 0..gaps.len() {
            gaps[row] = gap(known, to[row], from[row]).max(gaps[row]);
        }
        each_word(simd, gaps, limit, #[inline(always)] |_, word| within += word.count_ones() as usize);
        within
    })
}

/// Gives `take` each run of 64 rows: the first, and a bit for each that is within `limit`.
#[inline(always)]
pub fn each_word<S: Simd>(simd: S, gaps: &[u8], limit: u8, mut take: impl FnMut(Row, u64)) {
    let (runs, rest) = gaps.as_chunks::<64>();
    for at in 0..runs.len() {
        take(64 * at as Row, u8x64::from_slice(simd, &runs[at]).simd_le(limit).to_bitmask());
    }
    take(64 * runs.len() as Row, (0..rest.len()).fold(0, |word, at| word | u64::from(rest[at] <= limit) << at));
}

/// Adds to each row's score a quarter of its squared gap to one pivot.
pub fn add_scores(level: Level, known: [u8; 2], [to, from]: [&[u8]; 2], scores: &mut [u16]) {
    dispatch!(level, _simd => {
        let (to, from) = (&to[..scores.len()], &from[..scores.len()]);
        for row in 0..scores.len() {
            let gap = u16::from(gap(known, to[row], from[row]));
            scores[row] = scores[row].saturating_add(gap.wrapping_mul(gap) >> 2);
        }
    })
}

/// A score above a row, so that one comparison orders by both.
pub fn ranked(score: u16, row: usize) -> u64 {
    u64::from(score) << 32 | row as u64
}

/// The `count` rows of least score, each [`ranked`], in order.
pub fn least(level: Level, scores: &[u16], count: usize) -> Vec<u64> {
    let Some(last) = count.min(scores.len()).checked_sub(1) else { return Vec::new() };
    let (mut minima, mut best) =
        (vec![u16::MAX; (2 * last + 1).next_multiple_of(128)], Vec::with_capacity(2 * last + 2));
    dispatch!(level, simd => {
        // Each minimum is another row's, so enough rows lie within the limit, and seldom many more.
        for run in scores.chunks(minima.len()) {
            let minima = &mut minima[..run.len()];
            for at in 0..run.len() {
                minima[at] = minima[at].min(run[at]);
            }
        }
        let (limit, (runs, rest)) = (*minima.select_nth_unstable(last).1, scores.as_chunks::<32>());
        for run in 0..runs.len() {
            for at in SetBits(u16x32::from_slice(simd, &runs[run]).simd_le(limit).to_bitmask()) {
                best.push(ranked(runs[run][at], 32 * run + at));
            }
        }
        best.extend((0..rest.len()).filter(|&at| rest[at] <= limit).map(|at| ranked(rest[at], 32 * runs.len() + at)));
    });
    if best.len() > 2 * (last + 1) {
        best.select_nth_unstable(last);
        best.truncate(last + 1);
    }
    best.sort_unstable();
    best.truncate(last + 1);
    best
}

#[test]
fn the_kernels_agree_with_plain_loops() {
    let mut random = fastrand::Rng::with_seed(0);
    for (rows, (_, level)) in (0..700).step_by(13).zip(crate::kernel::levels().into_iter().cycle()) {
        let [to, from] = [(); 2].map(|()| Vec::from_iter((0..rows).map(|_| random.u8(..))));
        let (mut gaps, mut scores) = (vec![3; rows], vec![0; rows]);
        let within = widen_gaps(level, [90, 110], [&to, &from], &mut gaps, 20);
        assert_eq!(within, (0..rows).filter(|&row| to[row] >= 70 && from[row] <= 130).count());
        add_scores(level, [90, 110], [&to, &from], &mut scores);
        let mut all = Vec::from_iter((0..rows).map(|row| ranked(scores[row], row)));
        all.sort_unstable();
        for count in [0, 1, 48, 300, usize::MAX] {
            assert_eq!(least(level, &scores, count), all[..count.min(rows)]);
        }
    }
}
