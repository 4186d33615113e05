//! The float scan: every point for every query, in register tiles, with nothing built.
//!
//! It subtracts before it squares, so unlike a matrix product it loses nothing to cancellation.

use fearless_simd::prelude::*;

use super::points::{Judge, Source};
use crate::error::Result;
use crate::kernel::floats::{Lanes, Points, cross};
use crate::kernel::{SetBits, dispatch};
use crate::search::{Collector, Context};
use crate::store::Row;

/// Fewer queries than this do not repay turning the rows into points.
pub const FEWEST: usize = 4;
/// The rows that stay in cache while the queries pass over them.
const RUN: usize = 120;
/// The blocks of queries that pass together.
const BLOCKS: usize = 4;

/// Roughly the cycles of measuring one row exactly.
pub fn exact_work(width: usize) -> u64 {
    20 + width as u64 / 2
}

/// Roughly the cycles for one row and one query of many.
pub fn pair_work(width: usize) -> f64 {
    (width + 4) as f64 / 28.0
}

/// Roughly the cycles of a scan for so many queries at once.
pub fn work(rows: usize, width: usize, queries: usize) -> u64 {
    let exact = exact_work(width);
    let filtered = (exact as f64 + (queries as f64 + 8.0) * pair_work(width)) as u64;
    filtered.min(exact.saturating_mul(queries as u64)).saturating_mul(rows as u64)
}

/// Answers the queries in these slots.
pub fn scan(
    source: &dyn Source,
    judge: &dyn Judge,
    slots: &[usize],
    out: &mut [Collector],
    cx: &Context,
) -> Result<()> {
    let (norm, width) = (source.norm(), source.width());
    let ceiling = |slot: usize, out: &Collector| norm.ceiling(judge.radius(slot, out.reach()), width);
    let filtered = if slots.len() < FEWEST { &[] } else { slots };
    let queries = judge.points().blocks(filtered.iter().copied());
    let mut ceilings = vec![Lanes([-1.0; 16]); filtered.len().div_ceil(16)];
    for (at, &slot) in filtered.iter().enumerate() {
        ceilings[at / 16].0[at % 16] = ceiling(slot, &out[slot]);
    }

    let (mut rows, mut points, mut measures) = (Vec::new(), Points::packed(width), Vec::new());
    let start = slots.iter().map(|&slot| out[slot].first_row() as usize).min().unwrap_or(0);
    for first in (start..source.rows()).step_by(RUN) {
        if slots.iter().all(|&slot| out[slot].has_stopped()) {
            break;
        }
        rows.clear();
        rows.extend(first as Row..source.rows().min(first + RUN) as Row);
        if filtered.is_empty() {
            slots.iter().for_each(|&slot| _ = judge.offer(slot, &rows, &mut out[slot]));
            cx.poll()?;
            continue;
        }
        source.place(&rows, &mut points);
        let groups = queries.chunks(BLOCKS * width).zip(ceilings.chunks_mut(BLOCKS)).zip(slots.chunks(16 * BLOCKS));
        for ((queries, ceilings), slots) in groups {
            cross(cx.level, Some(norm), queries, &points, &mut measures);
            for ((measures, ceilings), slots) in measures.chunks_mut(rows.len()).zip(ceilings).zip(slots.chunks(16)) {
                for (lane, &slot) in slots.iter().enumerate().filter(|_| first == start) {
                    if let Some(k) = out[slot].rows_wanted().filter(|_| out[slot].reach() == f64::MAX) {
                        judge.offer(slot, take_nearest(measures, lane, first as Row, k, &mut [0; RUN]), &mut out[slot]);
                        ceilings.0[lane] = ceiling(slot, &out[slot]);
                    }
                }
                dispatch!(cx.level, simd => for (measures, &row) in measures.iter().zip(&rows) {
                    for lane in SetBits(measures.load(simd).simd_le(ceilings.load(simd)).to_bitmask()) {
                        let (slot, out) = (slots[lane], &mut out[slots[lane]]);
                        if judge.offer(slot, &[row], out) == 0 && out.limit().is_some() {
                            ceilings.0[lane] = ceiling(slot, out);
                        }
                    }
                });
            }
            if width > 1 << 12 {
                cx.poll()?;
            }
        }
        cx.poll()?;
    }
    Ok(())
}

/// The `k` rows from `first` on whose measures in one lane are least, in order. Offered first, they spare a query the
/// rows that it would only replace. Their measures become infinite, so that no ceiling lets them pass again.
fn take_nearest<'a>(measures: &mut [Lanes], lane: usize, first: Row, k: usize, rows: &'a mut [Row; RUN]) -> &'a [Row] {
    const PLACE: u32 = RUN.next_power_of_two() as u32 - 1;
    let (keys, k) = (&mut rows[..measures.len()], k.min(measures.len()));
    for (at, key) in keys.iter_mut().enumerate() {
        *key = measures[at].0[lane].to_bits() & !PLACE | at as u32;
    }
    keys.select_nth_unstable(k - 1);
    keys[..k].sort_unstable();
    for key in &mut keys[..k] {
        measures[(*key & PLACE) as usize].0[lane] = f32::INFINITY;
        *key = first + (*key & PLACE);
    }
    &keys[..k]
}
