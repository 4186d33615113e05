//! A pivot table in one byte for each distance, by pivot, so that one pivot tests many rows to an instruction.

use fearless_simd::Level;

use super::selection::Selection;
use crate::classic::bounds::{CAP, Known, Pair, Pairs};
use crate::kernel::dispatch;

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
    dispatch!(level, _simd => {
        gaps.iter_mut().zip(to.iter().zip(from)).for_each(|(widest, (&to, &from))| *widest = gap(known, to, from).max(*widest));
        // Sums in bytes take the fewest instructions.
        gaps.chunks(192).map(|gaps| usize::from(gaps.iter().fold(0_u8, |sum, &gap| sum.wrapping_add(u8::from(gap <= limit))))).sum()
    })
}

/// Adds to each row's score its squared gap to one pivot.
pub fn add_scores(level: Level, known: [u8; 2], [to, from]: [&[u8]; 2], scores: &mut [u16]) {
    dispatch!(level, _simd => {
        for (score, (&to, &from)) in scores.iter_mut().zip(to.iter().zip(from)) {
            let gap = u16::from(gap(known, to, from));
            *score = score.saturating_add(gap.wrapping_mul(gap) >> 2);
        }
    })
}

/// Leaves in `best` the `count` least of itself and the admitted places, as (score, name), in order.
pub fn keep_least(scores: &[u16], count: usize, best: &mut Vec<(u16, u32)>, admit: impl Fn(usize) -> Option<u32>) {
    const BLOCK: usize = 32;
    let worst = |best: &Vec<(u16, u32)>| best.get(count - 1).map_or(u32::MAX, |last| last.0.into());
    let mut limit = worst(best);
    for (start, block) in (0..).step_by(BLOCK).zip(scores.chunks(BLOCK)) {
        if u32::from(block.iter().fold(u16::MAX, |least, &score| least.min(score))) >= limit {
            continue;
        }
        for (at, &score) in (start..).zip(block) {
            if u32::from(score) < limit
                && let Some(name) = admit(at)
                && let Err(place) = best.binary_search(&(score, name))
            {
                best.truncate(count - 1);
                best.insert(place, (score, name));
                limit = worst(best);
            }
        }
    }
}
