//! Searching for a wave of queries at once, level by level.
//!
//! In few dimensions a query opens only a few nodes, and alone it would wait for each result and guess each branch. In
//! a wave, every step is one loop over independent work. A k-NN query takes its bound from the leaf that it falls in,
//! and is then a range query. A query that opens too much is left to the depth-first search.

use fearless_simd::{mask32x16, prelude::*, u32x16};

use super::{BoxTree, LEAF, LEAF_BLOCKS, Shape, loosened};
use crate::kernel::prefetch;
use crate::kernel::ranking::{LANES, Least, Shortlist};
use crate::search::{Collector, Cost};
use crate::store::Row;

/// The queries of a wave. A node's number and a query's share 32 bits.
pub const WAVE: usize = 32;
/// The most boxes that a query may open.
const OPENED: u32 = 48;
/// The low bits of a key say which point it is: one of the first leaf, or one of the list.
const PLACE: u32 = 0x7ff;

pub struct Wave {
    /// For each query. At first the greatest measure that matters, and then the one up to which its rows are listed.
    pub bounds: [u32; WAVE],
    pub slacks: [f32; WAVE],
    /// Earlier rows do not matter. Only without `k`.
    pub firsts: [Row; WAVE],
    /// Its rows, nearly in order, end here.
    pub ends: [usize; WAVE],
    pub rows: Vec<Row>,
    opened: [u32; WAVE],
    leaves: [u32; WAVE],
    frontiers: [Vec<u32>; 2],
    list: Shortlist,
}

impl Wave {
    pub fn new() -> Self {
        let frontier = || vec![0; WAVE * OPENED as usize + 16];
        let (rows, list, frontiers) = (Vec::new(), Shortlist::default(), [frontier(), frontier()]);
        Self {
            bounds: [0; WAVE],
            slacks: [0.0; WAVE],
            firsts: [0; WAVE],
            ends: [0; WAVE],
            opened: [0; WAVE],
            leaves: [0; WAVE],
            rows,
            frontiers,
            list,
        }
    }

    /// What a query took, unless it was left.
    #[inline(always)]
    pub fn cost(&self, query: usize) -> Option<Cost> {
        let (opened, leaves) = (self.opened[query], self.leaves[query]);
        (opened <= OPENED).then(|| Cost {
            nodes: u64::from(1 + opened - leaves),
            bins: leaves.into(),
            ..Cost::default()
        })
    }
}

impl BoxTree {
    /// Lists the rows for the queries whose points these are: their `k` nearest, below 16, or without one all.
    /// Masked rows are none of the nearest.
    #[inline(always)]
    pub(super) fn list_wave<S: Simd>(
        &self,
        simd: S,
        shape: Shape,
        points: &[f32],
        k: Option<usize>,
        out: &[Collector],
        wave: &mut Wave,
    ) {
        let (count, lanes) = ((points.len() / shape.width).min(WAVE), u32x16::load_array(simd, LANES));
        let (mut homes, mut least) = ([u32::MAX; WAVE], [Least(lanes); WAVE]);
        let keeps_least = k.is_some_and(|k| k > 1);
        let is_masked = k.is_some() && out[0].is_masked();
        let asks_positions = is_masked && out[0].asks_positions();
        if let Some(k) = k {
            self.descend(simd, shape, points, self.levels.len(), &mut homes[..count]);
            (0..count).for_each(
                #[inline(always)]
                |query| self.warm(simd, shape, homes[query]),
            );
            if asks_positions {
                warm_positions(simd, &out[0], homes[..count].iter().copied());
            }
            for query in 0..count {
                let (point, first) =
                    (&points[query * shape.width..][..shape.width], homes[query] as usize * LEAF_BLOCKS);
                let mut measures = [self.block(simd, shape, point, first), self.block(simd, shape, point, first + 1)];
                if is_masked {
                    let near = measures[0].simd_le(wave.bounds[query]).to_bitmask()
                        | measures[1].simd_le(wave.bounds[query]).to_bitmask() << 16;
                    let (open, far) =
                        (out[query].unmasked(16 * first as Row, near), u32x16::splat(simd, f32::INFINITY.to_bits()));
                    measures[0] = mask32x16::from_bitmask(simd, open & 0xffff).select(measures[0], far);
                    measures[1] = mask32x16::from_bitmask(simd, open >> 16).select(measures[1], far);
                }
                let kth = if keeps_least {
                    least[query] = Least::of((measures[0] & !PLACE) | lanes);
                    least[query].merge((measures[1] & !PLACE) | (lanes + 16));
                    least[query].get(k - 1) | PLACE
                } else {
                    homes[query] = u32::MAX;
                    measures[0].min(measures[1]).reduce_min()
                };
                wave.bounds[query] = wave.bounds[query].min(loosened(kth, wave.slacks[query]));
            }
        }

        let [mut frontier, mut next] = wave.frontiers.each_mut().map(|frontier| &mut frontier[..]);
        (0..count).for_each(|query| frontier[query] = query as u32);
        let mut len = count;
        wave.opened = [0; WAVE];
        for depth in 0..self.levels.len() {
            wave.leaves = wave.opened;
            let (is_last, entries) = (depth + 1 == self.levels.len(), std::mem::take(&mut len));
            for &entry in &frontier[..entries] {
                let (node, query) = (entry / WAVE as u32, entry as usize % WAVE);
                let point = &points[query * shape.width..][..shape.width];
                let measures: u32x16<S> =
                    shape.norm.to_boxes(simd, point, self.node(shape, depth, node as usize)).bitcast();
                let children = lanes + 16 * node;
                let near = measures.simd_le(wave.bounds[query])
                    & match k {
                        Some(_) => children.simd_ne(if is_last { homes[query] } else { u32::MAX }),
                        None => children.simd_ge(self.holder(depth, wave.firsts[query])),
                    };
                ((children << WAVE.ilog2()) | query as u32).compress(near).store_slice(&mut next[len..][..16]);
                let found = near.to_bitmask().count_ones();
                wave.opened[query] += found;
                len += std::hint::select_unpredictable(wave.opened[query] <= OPENED, found as usize, 0);
            }
            std::mem::swap(&mut frontier, &mut next);
        }
        let mut frontier = &frontier[..len];
        for entry in frontier {
            self.warm(simd, shape, entry / WAVE as u32);
        }
        if asks_positions {
            warm_positions(simd, &out[0], frontier.iter().map(|entry| entry / WAVE as u32));
        }

        wave.rows.clear();
        for query in 0..count {
            let (point, list, mut bound) =
                (&points[query * shape.width..][..shape.width], &mut wave.list, wave.bounds[query]);
            (list.len, wave.leaves[query]) = (0, wave.opened[query] - wave.leaves[query]);
            while let Some(entry) = frontier.first().filter(|&&entry| entry as usize % WAVE == query) {
                let first = *entry as usize / WAVE * LEAF_BLOCKS;
                for block in first..first + LEAF_BLOCKS {
                    let measures = self.block(simd, shape, point, block);
                    let mut near = measures.simd_le(bound) & (lanes + 16 * block as Row).simd_ge(wave.firsts[query]);
                    if is_masked {
                        near = mask32x16::from_bitmask(simd, out[query].unmasked(16 * block as Row, near.to_bitmask()));
                    }
                    list.push(16 * block as Row, measures, near);
                }
                frontier = &frontier[1..];
            }
            if let Some(k) = k.filter(|_| keeps_least) {
                let mut least = least[query];
                for at in (0..list.len).step_by(16) {
                    least.merge((list.load(simd, at, list.len) & !PLACE) | (lanes + (LEAF + at) as u32));
                }
                bound = bound.min(loosened(least.get(k - 1) | PLACE, wave.slacks[query]));
                let kept = least.0.simd_le(bound | PLACE).to_bitmask().count_ones() as usize;
                // The register is full of ties, and may have lost some.
                wave.opened[query] += if kept == 16 { OPENED } else { 0 } + 1;
                (wave.bounds[query], wave.leaves[query]) = (bound, wave.leaves[query] + 1);
                let (places, listed) = (least.0 & PLACE, list.padded_rows());
                let mut rows = [0; 16];
                for lane in 0..k.max(kept).min(16) {
                    rows[lane] = listed.get((places[lane] as usize).saturating_sub(LEAF)).copied().unwrap_or(0);
                }
                let at_home: mask32x16<S> = places.simd_lt(LEAF as u32);
                let rows = at_home.select(places + homes[query] * LEAF as u32, u32x16::load_array(simd, rows));
                let len = wave.rows.len();
                wave.rows.extend_from_slice(rows.as_array());
                wave.rows.truncate(len + kept);
            } else {
                // A join puts its pairs in another order anyway.
                if k.is_none() && wave.firsts[query] == 0 {
                    list.order(simd);
                }
                list.append_to(&mut wave.rows);
            }
            if wave.opened[query] > OPENED {
                wave.rows.truncate(query.checked_sub(1).map_or(0, |last| wave.ends[last]));
            }
            wave.ends[query] = wave.rows.len();
        }
    }

    #[inline(always)]
    fn warm<S: Simd>(&self, simd: S, shape: Shape, leaf: u32) {
        for line in 0..LEAF_BLOCKS * shape.width {
            prefetch(simd, &self.blocks, leaf as usize * LEAF_BLOCKS * shape.width + line);
        }
    }
}

/// Starts loading what says whether the rows of these leaves are masked.
#[inline(always)]
fn warm_positions<S: Simd>(simd: S, out: &Collector, leaves: impl Iterator<Item = u32>) {
    for leaf in leaves {
        for row in [0, LEAF / 2, LEAF - 1] {
            prefetch(simd, out.positions().entries(), leaf as usize * LEAF + row);
        }
    }
}
