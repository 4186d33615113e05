//! Searching the box tree.
//!
//! A k-NN query first lists the k nearest points and their near ties, without measuring any row. Once those rows are
//! offered, the collector's reach proves whether the list was complete. If not, a range query at that reach is.

use std::cell::Cell;

use fearless_simd::{mask32x16, prelude::*, u32x16};

use super::wave::{WAVE, Wave};
use super::{BoxTree, LEAF, LEAF_BLOCKS, LEVELS, Shape, loosened};
use crate::error::Result;
use crate::kernel::floats::{Norm, rounding, with_norm};
use crate::kernel::ranking::{Least, Shortlist};
use crate::kernel::{SetBits, dispatch, low_bits};
use crate::search::{Collector, Context};
use crate::store::Row;
use crate::tuned::points::Judge;

/// A query that opened more leaves polls.
const LONG: u64 = 1 << 9;

/// Beyond this width, the first leaf says too little about a query's reach for a wave to pay.
const WAVE_WIDTH: usize = 4;

/// For a smaller k, the rows of many queries are measured together, so that their misses of the cache overlap.
const SHORT: usize = 64;

thread_local! {
    /// Its allocations would be a tenth of a lone query.
    static LIST: Cell<Shortlist> = Cell::default();
}

impl BoxTree {
    pub fn search(&self, judge: &dyn Judge, out: &mut [Collector], cx: &Context) -> Result<()> {
        let (mut list, first) = (LIST.take(), &out[0]);
        let k = first.rows_wanted();
        let in_waves = self.shape.width <= WAVE_WIDTH && k <= Some(15) && !first.is_counting();
        if out.len() >= 8 && first.enough().is_none() && (in_waves || k.is_some_and(|k| k < SHORT)) {
            self.search_together(judge, k, in_waves, out, &mut list, cx)?;
        } else {
            for (slot, out) in out.iter_mut().enumerate() {
                self.search_one(judge, slot, k, out, &mut list, cx)?;
            }
        }
        if list.padded_rows().len() <= 1 << 12 {
            LIST.set(list);
        }
        Ok(())
    }

    /// Lists the rows of many queries before it measures any.
    fn search_together(
        &self,
        judge: &dyn Judge,
        k: Option<usize>,
        in_waves: bool,
        out: &mut [Collector],
        list: &mut Shortlist,
        cx: &Context,
    ) -> Result<()> {
        let (Shape { norm, width }, wave) = (self.shape, &mut Wave::new());
        let (mut radii, mut blurs) = ([0.0; WAVE], [0.0; WAVE]);
        for (first, out) in (0..).step_by(WAVE).zip(out.chunks_mut(WAVE)) {
            judge.radii(first, out, &mut radii, &mut blurs);
            for query in 0..WAVE {
                wave.bounds[query] = norm.ceiling(radii[query], width).max(0.0).to_bits();
                wave.slacks[query] = slack(norm, blurs[query]);
            }
            if let (Some(k), false) = (k, in_waves) {
                wave.rows.clear();
                for (query, out) in out.iter_mut().enumerate() {
                    let (point, most) = (judge.points().get(first + query), f32::from_bits(wave.bounds[query]));
                    wave.bounds[query] =
                        self.nearest(point, (k, wave.slacks[query], -1.0), most, out, list, cx)?.to_bits();
                    if list.len > 2 * SHORT {
                        offer(judge, first + query, list, out, cx)?;
                    } else {
                        list.append_to(&mut wave.rows);
                    }
                    wave.ends[query] = wave.rows.len();
                }
            } else {
                wave.firsts.iter_mut().zip(&*out).for_each(|(first, out)| *first = out.first_row());
                let points = &judge.points().values[first * width..][..out.len() * width];
                specialised!(cx.level, self.shape, |simd, shape| self.list_wave(simd, shape, points, k, out, wave));
            }
            judge.offer_lists(first, &wave.rows, &wave.ends, out);
            if k.is_some() {
                judge.radii(first, out, &mut radii, &mut blurs);
            }
            for (query, out) in out.iter_mut().enumerate() {
                if in_waves {
                    let Some(cost) = wave.cost(query) else {
                        self.search_one(judge, first + query, k, out, list, cx)?;
                        continue;
                    };
                    (out.cost.nodes, out.cost.bins) = (cost.nodes, cost.bins);
                }
                if norm.ceiling(radii[query], width) > f32::from_bits(wave.bounds[query]) {
                    out.restart();
                    self.search_one(judge, first + query, None, out, list, cx)?;
                }
            }
        }
        Ok(())
    }

    /// Without `k`, it takes the query's reach as it is.
    fn search_one(
        &self,
        judge: &dyn Judge,
        slot: usize,
        k: Option<usize>,
        out: &mut Collector,
        list: &mut Shortlist,
        cx: &Context,
    ) -> Result<()> {
        let (Shape { norm, width }, point) = (self.shape, judge.points().get(slot));
        let ceiling = |out: &Collector| norm.ceiling(judge.radius(slot, out.reach()), width);
        let mut most = ceiling(out);
        if let Some(k) = k.filter(|_| most >= 0.0) {
            let enough = out.enough().map_or(-1.0, |enough| norm.measure(judge.sure_radius(slot, enough)) as f32);
            let listed = self.nearest(point, (k, slack(norm, judge.blur(slot)), enough), most, out, list, cx)?;
            offer(judge, slot, list, out, cx)?;
            most = -1.0;
            if ceiling(out) > listed {
                out.restart();
                most = ceiling(out);
            }
        }
        if most >= 0.0 {
            let sure = if out.counts_all_rows() { judge.sure_radius(slot, out.reach()) } else { -1.0 };
            let sure = (norm.measure(sure) * (1.0 - rounding(width))) as f32 - f32::MIN_POSITIVE;
            specialised!(cx.level, self.shape, |simd, shape| {
                self.list_within(simd, shape, point, (sure, most.to_bits()), out, list)
            });
            offer(judge, slot, list, out, cx)?;
        }
        if out.cost.bins > LONG { cx.poll() } else { Ok(()) }
    }

    /// See [`Self::list_nearest`].
    fn nearest(
        &self,
        point: &[f32],
        wanted: (usize, f32, f32),
        most: f32,
        out: &mut Collector,
        list: &mut Shortlist,
        cx: &Context,
    ) -> Result<f32> {
        let listed = specialised!(cx.level, self.shape, |simd, shape| {
            self.list_nearest(simd, shape, point, wanted, most, out, list)
        });
        if out.cost.bins > LONG { cx.poll().map(|()| listed) } else { Ok(listed) }
    }

    /// Lists, nearest first, every point up to the measure returned: a little more than the k-th least, or `most`.
    #[expect(clippy::too_many_arguments, reason = "inlined, so that all stay in registers")]
    #[inline(always)]
    fn list_nearest<S: Simd>(
        &self,
        simd: S,
        shape: Shape,
        point: &[f32],
        (k, slack, enough): (usize, f32, f32),
        most: f32,
        out: &mut Collector,
        list: &mut Shortlist,
    ) -> f32 {
        let (point, none) = (&point[..shape.width], u32x16::splat(simd, u32::MAX));
        let (mut bound, mut least) = (most.to_bits(), Least(u32x16::splat(simd, f32::MAX.to_bits())));
        let loosened = |kth: u32| loosened(kth, slack);
        // Boxes are opened up to `open`, which `eps` keeps below the bound.
        let (mut open, shrink) = (bound, shape.norm.measure(1.0 / (1.0 + out.eps())) as f32);
        let shrunk = |bound: u32| bound.min(loosened((f32::from_bits(bound) * shrink).to_bits()));
        let (mut nodes, mut leaves, mut crowded, is_masked) = (1, 0, k, out.is_masked());
        let (mut depth, mut node, mut waiting) = (0, 0, [(none, 0); LEVELS]);
        let mut keys = self.children(simd, shape, point, 0, 0);
        // Found a step ahead, so that it is ready after a missed branch.
        let mut nearest = keys.reduce_min();
        list.len = 0;
        'search: loop {
            while nearest > open | 15 {
                if depth == 0 {
                    break 'search;
                }
                (depth, node) = (depth - 1, node / 16);
                (keys, nearest) = waiting[depth % LEVELS];
            }
            keys = keys.simd_eq(nearest).select(none, keys);
            let child = 16 * node + nearest as usize % 16;
            nearest = keys.reduce_min();
            if depth + 1 < self.levels.len() {
                waiting[depth % LEVELS] = (keys, nearest);
                (depth, node, nodes) = (depth + 1, child, nodes + 1);
                keys = self.children(simd, shape, point, depth, node);
                nearest = keys.reduce_min();
                continue;
            }
            leaves += 1;
            let (first, mut measures) = ((child * LEAF) as Row, self.leaf(simd, shape, point, child));
            let mut near = measures[0].simd_le(bound).to_bitmask() | measures[1].simd_le(bound).to_bitmask() << 16;
            if near == 0 {
                continue;
            }
            if is_masked {
                near = out.unmasked(first, near);
                measures[0] = mask32x16::from_bitmask(simd, near & 0xffff).select(measures[0], none);
                measures[1] = mask32x16::from_bitmask(simd, near >> 16).select(measures[1], none);
            }
            if k == 1 && near != 0 {
                bound = bound.min(loosened(measures[0].min(measures[1]).reduce_min()));
            } else if k <= 16 {
                least.take(measures, near);
                bound = bound.min(loosened(least.get(k - 1)));
            }
            list.push(first, measures[0], measures[0].simd_le(bound));
            list.push(first + 16, measures[1], measures[1].simd_le(bound));
            if k > 16 && list.len >= crowded {
                bound = bound.min(loosened(list.near_kth(simd, k)));
                list.retain(simd, bound);
                crowded = list.len + (list.len / 4).max(16);
            }
            open = if shrink < 1.0 && bound < most.to_bits() { shrunk(bound) } else { bound };
            if f32::from_bits(bound) <= enough && bound < most.to_bits() {
                open = 0;
                break;
            }
        }
        if k > 16 && list.len > k + k / 16 {
            bound = bound.min(loosened(list.near_kth(simd, k)));
        }
        list.retain(simd, bound);
        list.order(simd);
        (out.cost.nodes, out.cost.bins) = (nodes, leaves);
        f32::from_bits(bound.min(open))
    }

    /// Lists every point up to the measure `most`, but counts those up to `sure`, whole boxes at a time.
    #[inline(always)]
    fn list_within<S: Simd>(
        &self,
        simd: S,
        shape: Shape,
        point: &[f32],
        (sure, most): (f32, u32),
        out: &mut Collector,
        list: &mut Shortlist,
    ) {
        let point = &point[..shape.width];
        let (mut depth, mut node, mut waiting) = (0, 0, [0; LEVELS]);
        list.len = 0;
        'search: loop {
            out.cost.nodes += 1;
            let mut near = self.children(simd, shape, point, depth, node).simd_le(most | 15).to_bitmask();
            near &= !low_bits((self.holder(depth, out.first_row()) as usize).saturating_sub(16 * node));
            if sure >= 0.0 {
                let across = shape.norm.across_boxes(simd, point, self.node(shape, depth, node));
                let size = LEAF << (4 * (self.levels.len() - 1 - depth));
                for lane in SetBits(across.simd_le(sure).to_bitmask()) {
                    let first = (16 * node + lane) * size;
                    out.count_rows(first as Row..self.rows.min(first + size) as Row);
                    near &= !(1 << lane);
                }
            }
            if depth + 1 == self.levels.len() {
                out.cost.bins += u64::from(near.count_ones());
                for lane in SetBits(std::mem::take(&mut near)) {
                    for block in (16 * node + lane) * LEAF_BLOCKS..(16 * node + lane + 1) * LEAF_BLOCKS {
                        let (first, measures) = (16 * block as Row, self.block(simd, shape, point, block));
                        let mut listed = measures.simd_le(most);
                        if sure >= 0.0 {
                            out.count_chosen(first, measures.simd_le(sure.to_bits()).to_bitmask());
                            listed &= measures.simd_gt(sure.to_bits());
                        }
                        list.push(first, measures, listed);
                    }
                }
            }
            while near == 0 {
                if depth == 0 {
                    break 'search;
                }
                (depth, node) = (depth - 1, node / 16);
                near = waiting[depth % LEVELS];
            }
            waiting[depth % LEVELS] = near & (near - 1);
            (depth, node) = (depth + 1, 16 * node + near.trailing_zeros() as usize);
        }
        if !out.is_counting() && out.first_row() == 0 {
            list.order(simd);
        }
    }
}

#[inline(always)]
fn offer(judge: &dyn Judge, slot: usize, list: &Shortlist, out: &mut Collector, cx: &Context) -> Result<()> {
    for (turn, rows) in list.rows().chunks(1 << 12).enumerate() {
        judge.offer(slot, rows, out);
        if turn > 0 {
            cx.poll()?;
        }
    }
    Ok(())
}

/// Twice what a radius allows for rounding. Under a square, `(a + b)² <= (1 + 2^-10) a² + 1025 b²`.
#[inline(always)]
fn slack(norm: Norm, blur: f64) -> f32 {
    (norm.measure(2.0 * blur) * if norm == Norm::Two { 1025.0 } else { 1.0 }) as f32
}
