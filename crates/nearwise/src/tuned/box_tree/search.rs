//! Searching the box tree.
//!
//! A k-NN query first lists the k nearest points and their near ties, without measuring any row. Once those rows are
//! offered, the collector's reach proves whether the list was complete. If not, a range query at that reach is.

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

impl BoxTree {
    pub fn search(&self, judge: &dyn Judge, out: &mut [Collector], cx: &Context) -> Result<()> {
        let (list, first) = (&mut Shortlist::default(), &out[0]);
        let k = first.rows_wanted();
        if self.shape.width > WAVE_WIDTH || out.len() < 8 || k > Some(15) || first.is_masked() || first.is_counting() {
            return out
                .iter_mut()
                .enumerate()
                .try_for_each(|(slot, out)| self.search_one(judge, slot, k, out, list, cx));
        }
        let (Shape { norm, width }, wave) = (self.shape, &mut Wave::new());
        let (mut radii, mut blurs) = ([0.0; WAVE], [0.0; WAVE]);
        for (first, out) in (0..).step_by(WAVE).zip(out.chunks_mut(WAVE)) {
            judge.radii(first, out, &mut radii, &mut blurs);
            for query in 0..WAVE {
                wave.bounds[query] = norm.ceiling(radii[query], width).max(0.0).to_bits();
                wave.slacks[query] = slack(norm, blurs[query]);
            }
            wave.firsts.iter_mut().zip(&*out).for_each(|(first, out)| *first = out.first_row());
            let points = &judge.points().values[first * width..][..out.len() * width];
            specialised!(cx.level, self.shape, |simd, shape| self.list_wave(simd, shape, points, k, wave));
            judge.offer_lists(first, &wave.rows, &wave.ends, out);
            if k.is_some() {
                judge.radii(first, out, &mut radii, &mut blurs);
            }
            for (query, out) in out.iter_mut().enumerate() {
                let Some(cost) = wave.cost(query) else {
                    self.search_one(judge, first + query, k, out, list, cx)?;
                    continue;
                };
                (out.cost.nodes, out.cost.bins) = (cost.nodes, cost.bins);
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
            let slack = slack(norm, judge.blur(slot));
            let listed = specialised!(cx.level, self.shape, |simd, shape| {
                self.list_nearest(simd, shape, point, (k, slack), most, out, list)
            });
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

    /// Lists, nearest first, every point up to the measure returned: a little more than the k-th least, or `most`.
    #[expect(clippy::too_many_arguments, reason = "inlined, so that all stay in registers")]
    #[inline(always)]
    fn list_nearest<S: Simd>(
        &self,
        simd: S,
        shape: Shape,
        point: &[f32],
        (k, slack): (usize, f32),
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
        let (mut depth, mut node, mut waiting) = (0, 0, [none; LEVELS]);
        let mut keys = self.children(simd, shape, point, 0, 0);
        list.len = 0;
        'search: loop {
            while !keys.simd_le(open | 15).any_true() {
                if depth == 0 {
                    break 'search;
                }
                (depth, node) = (depth - 1, node / 16);
                keys = waiting[depth % LEVELS];
            }
            let nearest = keys.reduce_min();
            keys = keys.simd_eq(nearest).select(none, keys);
            let child = 16 * node + nearest as usize % 16;
            if depth + 1 < self.levels.len() {
                waiting[depth % LEVELS] = keys;
                (depth, node, nodes) = (depth + 1, child, nodes + 1);
                keys = self.children(simd, shape, point, depth, node);
                continue;
            }
            leaves += 1;
            for block in child * LEAF_BLOCKS..(child + 1) * LEAF_BLOCKS {
                let (first, mut measures) = (16 * block as Row, self.block(simd, shape, point, block));
                let mut near = measures.simd_le(bound).to_bitmask();
                if near == 0 {
                    continue;
                }
                if is_masked {
                    near = out.unmasked(first, near);
                    measures = mask32x16::from_bitmask(simd, near).select(measures, none);
                }
                if k == 1 && near != 0 {
                    bound = bound.min(loosened(measures.reduce_min()));
                } else if k <= 16 {
                    least.take(measures, near);
                    bound = bound.min(loosened(least.get(k - 1)));
                }
                list.push(first, measures, measures.simd_le(bound));
            }
            if k > 16 && list.len >= crowded {
                bound = bound.min(loosened(list.near_kth(simd, k)));
                list.retain(simd, bound);
                crowded = list.len + (list.len / 4).max(16);
            }
            open = if shrink < 1.0 && bound < most.to_bits() { shrunk(bound) } else { bound };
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
