//! A pivot table in one byte for each distance, by pivot, so that one pivot tests many rows to an instruction.

use fearless_simd::prelude::*;
use fearless_simd::{Level, u8x64, u16x32};

use super::selection::Selection;
use crate::classic::bounds::{CAP, Known, Pair, Pairs};
use crate::kernel::{SetBits, dispatch};
use crate::store::Row;

pub struct Codes {
    pub(super) rows: usize,
    /// A code is a distance times this, rounded down and capped. A power of two, so the product is exact.
    pub(super) scale: f64,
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
        let unit = self.scale.recip();
        let proved = |gap: u8| ((f64::from(gap - 1) * unit) as f32).next_down();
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
        let (to, from, whole, mut within) = (&to[..gaps.len()], &from[..gaps.len()], gaps.len() / 64 * 64, 0);
        let (least, most) = (u8x64::splat(simd, known[0]), u8x64::splat(simd, known[1]));
        let (runs, to_runs, from_runs) = (gaps.as_chunks_mut::<64>().0, to.as_chunks::<64>().0, from.as_chunks::<64>().0);
        for at in 0..runs.len() {
            let (to, from) = (u8x64::from_slice(simd, &to_runs[at]), u8x64::from_slice(simd, &from_runs[at]));
            let widest = (least.max(to) - to).max(from.max(most) - most).max(u8x64::from_slice(simd, &runs[at]));
            within += widest.simd_le(limit).to_bitmask().count_ones() as usize;
            runs[at] = widest.into();
        }
        for row in whole..gaps.len() {
            gaps[row] = gap(known, to[row], from[row]).max(gaps[row]);
            within += usize::from(gaps[row] <= limit);
        }
        within
    })
}

/// Adds to `rows` those whose gap is within `limit`.
pub fn rows_within(level: Level, gaps: &[u8], limit: u8, rows: &mut Vec<Row>) {
    let (runs, rest) = gaps.as_chunks::<64>();
    dispatch!(level, simd => for run in 0..runs.len() {
        for at in SetBits(u8x64::from_slice(simd, &runs[run]).simd_le(limit).to_bitmask()) {
            rows.push((64 * run + at) as Row);
        }
    });
    rows.extend((gaps.len() - rest.len()..gaps.len()).filter(|&row| gaps[row] <= limit).map(|row| row as Row));
}

/// Adds to each row's score a quarter of its squared gap to one pivot.
pub fn add_scores(level: Level, known: [u8; 2], [to, from]: [&[u8]; 2], scores: &mut [u16]) {
    dispatch!(level, _simd => {
        let (to, from) = (&to[..scores.len()], &from[..scores.len()]);
        for row in 0..scores.len() {
            scores[row] = scored(scores[row], gap(known, to[row], from[row]).into());
        }
    })
}

/// A gap that has wrapped below 0 has the same square.
#[inline(always)]
fn scored(score: u16, gap: u16) -> u16 {
    score.saturating_add(gap.wrapping_mul(gap) >> 2)
}

/// The rows whose scores stay in registers while all pivots pass.
pub const TILE: usize = 128;

/// The scores of all rows against one of them. `tiles` holds, for each tile of rows, their codes for each pivot.
pub fn score_tiles(level: Level, tiles: &[[u8; TILE]], row: usize, scores: &mut [[u16; TILE]]) {
    let pivots = tiles.len() / scores.len();
    let own = &tiles[row / TILE * pivots..][..pivots];
    dispatch!(level, _simd => for tile in 0..scores.len() {
        let (codes, mut sums) = (&tiles[tile * pivots..][..pivots], [0; TILE]);
        for slot in 0..pivots {
            let own = u16::from(own[slot][row % TILE]);
            for at in 0..TILE {
                sums[at] = scored(sums[at], own.wrapping_sub(codes[slot][at].into()));
            }
        }
        scores[tile] = sums;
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
        let near = Vec::from_iter((0..rows).filter(|&row| to[row] >= 70 && from[row] <= 130).map(|row| row as Row));
        let mut listed = Vec::new();
        rows_within(level, &gaps, 20, &mut listed);
        assert_eq!((within, listed), (near.len(), near));
        add_scores(level, [90, 110], [&to, &from], &mut scores);
        let mut all = Vec::from_iter((0..rows).map(|row| ranked(scores[row], row)));
        all.sort_unstable();
        for count in [0, 1, 48, 300, usize::MAX] {
            assert_eq!(least(level, &scores, count), all[..count.min(rows)]);
        }
    }
}
