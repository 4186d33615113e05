//! Searching the box tree.
//!
//! A k-NN query first lists the k nearest points and their near ties, without measuring any row. Once those rows are
//! offered, the collector's reach proves whether the list was complete. If not, a range query at that reach is.

use fearless_simd::{mask32x16, prelude::*, u32x16};

use super::{BoxTree, LEAF, LEAF_BLOCKS, LEVELS, Shape};
use crate::error::Result;
use crate::kernel::floats::{Norm, rounding, with_norm};
use crate::kernel::ranking::{Least, Shortlist};
use crate::kernel::{SetBits, dispatch};
use crate::search::{Collector, Context};
use crate::store::Row;
use crate::tuned::points::Judge;

/// The leaves opened between two polls.
const POLL_EVERY: u64 = 1 << 12;

/// Evaluates `$op` for one level and shape, as constants.
macro_rules! specialised {
    ($level:expr, $given:expr, |$simd:ident, $shape:ident| $op:expr) => {
        match $given {
            Shape { norm: Norm::Two, width: 3 } => dispatch!($level, $simd => {
                let $shape = Shape { norm: Norm::Two, width: 3 };
                $op
            }),
            Shape { norm, width } => with_norm!(norm, NORM => dispatch!($level, $simd => {
                let $shape = Shape { norm: NORM, width };
                $op
            })),
        }
    };
}

impl BoxTree {
    pub fn search(&self, judge: &dyn Judge, out: &mut [Collector], cx: &Context) -> Result<()> {
        let (Shape { norm, width }, points, list) = (self.shape, judge.points(), &mut Shortlist::default());
        let mut opened = 0;
        for (slot, out) in out.iter_mut().enumerate() {
            let ceiling = |out: &Collector| norm.ceiling(judge.radius(slot, out.reach()), width);
            let (point, mut most) = (points.get(slot), ceiling(out));
            if let Some(k) = out.rows_wanted().filter(|_| most >= 0.0) {
                // Under a square, `(a + b)² <= (1 + 2^-10) a² + 1025 b²`.
                let blur = 2.0 * judge.blur(slot);
                let slack = (norm.measure(blur) * if norm == Norm::Two { 1025.0 } else { 1.0 }) as f32;
                let listed = specialised!(cx.level, self.shape, |simd, shape| {
                    self.list_nearest(simd, shape, point, (k, slack), most, out, list)
                });
                judge.offer(slot, list.rows(), out);
                most = ceiling(out);
                if most <= listed {
                    most = -1.0
                } else {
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
                for rows in list.rows().chunks(1 << 12) {
                    judge.offer(slot, rows, out);
                    opened += rows.len() as u64 / 16;
                    if rows.len() == 1 << 12 {
                        cx.poll()?;
                    }
                }
            }
            opened += out.cost.bins;
            if opened >= POLL_EVERY {
                opened = 0;
                cx.poll()?;
            }
        }
        Ok(())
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
        // A guess that makes a second search rare. No answer depends on it.
        let loosened = |kth: u32| (f32::from_bits(kth) * (1.0 + 1.0 / 512.0) + slack).to_bits();
        let (mut nodes, mut leaves, mut crowded) = (1, 0, k);
        let (mut depth, mut node, mut waiting) = (0, 0, [none; LEVELS]);
        let mut keys = self.children(simd, shape, point, 0, 0);
        list.len = 0;
        'search: loop {
            while !keys.simd_le(bound | 15).any_true() {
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
                if out.is_masked() {
                    near = out.unmasked(first, near);
                    measures = mask32x16::from_bitmask(simd, near).select(measures, none);
                }
                if k == 1 && near != 0 {
                    bound = bound.min(loosened(measures.reduce_min()));
                } else if k <= 16 {
                    least.take(measures, near);
                    bound = bound.min(loosened(least.0[(k - 1) % 16]));
                }
                list.push(first, measures, measures.simd_le(bound));
            }
            if k > 16 && list.len >= crowded {
                bound = bound.min(loosened(list.near_kth(simd, k)));
                list.retain(simd, bound);
                crowded = list.len + (list.len / 4).max(16);
            }
        }
        if k > 16 && list.len > k + k / 16 {
            bound = bound.min(loosened(list.near_kth(simd, k)));
        }
        list.retain(simd, bound);
        list.order(simd);
        (out.cost.nodes, out.cost.bins) = (nodes, leaves);
        f32::from_bits(bound)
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
        if !out.is_counting() {
            list.order(simd);
        }
    }
}
