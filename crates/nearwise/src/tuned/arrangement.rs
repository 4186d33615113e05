//! Ordering points so that runs of them are compact, and putting boxes round the runs.

use fearless_simd::{f32x16, mask32x16, prelude::*, u32x16};

use crate::error::Result;
use crate::kernel::floats::{Lanes, Points};
use crate::kernel::{dispatch, low_bits};
use crate::search::Context;
use crate::store::{Array, Row, zeroed};

/// A part of no more points is finished by one task.
const TASK: usize = 1 << 15;

/// The low and high sides of sixteen empty boxes along one coordinate.
pub const NO_SIDES: [Lanes; 2] = [Lanes([f32::INFINITY; 16]), Lanes([f32::NEG_INFINITY; 16])];

/// Points in blocks, in an order in which every aligned run of `leaf * 16^j` is compact.
pub struct Arrangement {
    /// The last leaf is filled up with infinities.
    pub blocks: Array<Lanes>,
    pub rows: Vec<Row>,
    width: usize,
}

/// Some whole blocks, of which `count` points are real. Those that fill up the last leaf are last, and stay so.
struct Part<'a> {
    blocks: &'a mut [Lanes],
    rows: &'a mut [[Row; 16]],
    count: usize,
}

/// The buffers of a split.
#[derive(Default)]
struct Scratch {
    values: Vec<u32>,
    going_left: Vec<u16>,
}

impl Arrangement {
    /// `place` gives the points of a run of rows. `leaf` is a multiple of sixteen.
    pub fn new(
        count: usize,
        width: usize,
        leaf: usize,
        cx: &Context,
        place: impl Fn(&[Row]) -> Points + Sync,
    ) -> Result<Self> {
        let room = count.next_multiple_of(leaf).max(leaf);
        let (mut blocks, mut rows) = (zeroed::<Lanes>(room / 16 * width), zeroed::<Row>(room));
        let run = ((1 << 12) / width).clamp(1, 128);
        cx.for_each(
            blocks.chunks_mut(run * width).zip(rows.chunks_mut(16 * run)).enumerate().collect(),
            |(at, (blocks, rows))| {
                let first = 16 * run * at;
                (0..rows.len()).for_each(|at| rows[at] = (first + at) as Row);
                let points = place(&rows[..rows.len().min(count.saturating_sub(first))]);
                blocks[points.count / 16 * width..].fill(Lanes([f32::INFINITY; 16]));
                points.write_blocks(0..points.count, blocks);
                Ok(())
            },
        )?;

        let mut parts = vec![Part { blocks: &mut blocks, rows: rows.as_chunks_mut().0, count }];
        while !parts.is_empty() {
            let halves = cx.map(parts, |part| {
                let (is_large, scratch) = (part.count > TASK, &mut Scratch::default());
                cx.advance(if is_large { 0 } else { part.count });
                let mut waiting = vec![part];
                while let Some(part) = waiting.pop() {
                    if part.count > leaf {
                        waiting.extend(dispatch!(cx.level, simd => part.split(simd, leaf, scratch)));
                    }
                    if is_large {
                        break;
                    }
                }
                Ok(waiting)
            })?;
            parts = halves.into_iter().flatten().collect();
        }
        rows.truncate(count);
        Ok(Self { blocks: blocks.into(), rows, width })
    }

    /// The boxes of the runs of `leaf` points: for each sixteen runs, by coordinate.
    pub fn sides(&self, leaf: usize, cx: &Context) -> Vec<[Lanes; 2]> {
        let (width, runs) = (self.width, self.blocks.chunks(leaf / 16 * self.width));
        let mut sides = vec![NO_SIDES; runs.len().div_ceil(16) * width];
        dispatch!(cx.level, simd => for (run, blocks) in runs.enumerate() {
            for axis in 0..width {
                let (mut low, mut high) = (NO_SIDES[0].load(simd), NO_SIDES[1].load(simd));
                for block in 0..leaf / 16 {
                    let values = blocks[block * width + axis].load(simd);
                    (low, high) = (low.min(values), values.simd_lt(f32::INFINITY).select(high.max(values), high));
                }
                let own = &mut sides[run / 16 * width + axis];
                (own[0].0[run % 16], own[1].0[run % 16]) = (low.reduce_min(), high.reduce_max());
            }
        });
        sides
    }
}

impl Part<'_> {
    /// Cuts the coordinate of greatest variance, at the whole number of children that is nearest to its mean.
    #[inline(always)]
    fn split<S: Simd>(self, simd: S, leaf: usize, scratch: &mut Scratch) -> [Self; 2] {
        let (blocks, width) = (self.rows.len(), self.blocks.len() / self.rows.len());
        let (axis, mean) = self.widest(simd, width);
        let Scratch { values, going_left } = scratch;
        values.resize(values.len().max(16 * blocks + 32), 0);
        going_left.resize(going_left.len().max(blocks), 0);
        let mut below = 0;
        for block in 0..blocks {
            let column = self.blocks[block * width + axis].load(simd);
            below += column.simd_lt(mean).to_bitmask().count_ones() as usize;
            column.bitcast::<u32x16<S>>().store_slice(&mut values[16 * block..][..16]);
        }
        let child = leaf << (((self.count - 1) / leaf).ilog2() / 4 * 4);
        let cut = ((below + child / 2) / child).clamp(1, (self.count - 1) / child) * child;

        let (edge, mut ties) = select(simd, values, 16 * blocks, cut, mean);
        for block in 0..blocks {
            let column = self.blocks[block * width + axis].load(simd);
            let (mut left, mut tied) = (column.simd_lt(edge).to_bitmask(), column.simd_eq(edge).to_bitmask());
            while ties > 0 && tied != 0 {
                (left, tied, ties) = (left | (tied & tied.wrapping_neg()), tied & (tied - 1), ties - 1);
            }
            going_left[block] = left as u16;
        }
        let columns: &mut [[u32; 16]] = zerocopy::transmute_mut!(&mut *self.blocks);
        for axis in 0..width {
            partition(simd, &mut columns[axis..], width, &going_left[..blocks], cut, values);
        }
        partition(simd, self.rows, 1, &going_left[..blocks], cut, values);

        let (blocks, rows) = (self.blocks.split_at_mut(cut / 16 * width), self.rows.split_at_mut(cut / 16));
        [
            Part { blocks: blocks.1, rows: rows.1, count: self.count - cut },
            Part { blocks: blocks.0, rows: rows.0, count: cut },
        ]
    }

    /// The coordinate of greatest variance and its mean, from a few full blocks.
    #[inline(always)]
    fn widest<S: Simd>(&self, simd: S, width: usize) -> (usize, f32) {
        let (full, mut widest, mut greatest) = (self.count / 16, (0, 0.0), f32::MIN);
        let taken = full.min(if self.count > TASK { 128 } else { 8 });
        let (step, share) = (full / taken * width, (16.0 * taken as f32).recip());
        for axis in 0..width {
            let (origin, mut sums, mut squares) =
                (self.blocks[axis].0[0], f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0));
            for turn in 0..taken {
                let gaps = self.blocks[turn * step + axis].load(simd) - origin;
                (sums, squares) = (sums + gaps, gaps.mul_add(gaps, squares));
            }
            let mean = sums.reduce_sum() * share;
            let variance = squares.reduce_sum() * share - mean * mean;
            (widest, greatest) = std::hint::select_unpredictable(
                variance > greatest,
                ((axis, origin + mean), variance),
                (widest, greatest),
            );
        }
        widest
    }
}

/// Quickselect on the first `len` floats, which it destroys. Gives the value of this rank, and how many values equal
/// to it have a lower rank.
#[inline(always)]
fn select<S: Simd>(simd: S, values: &mut [u32], mut len: usize, mut rank: usize, mut pivot: f32) -> (f32, usize) {
    let mut random = fastrand::Rng::with_seed(len as u64);
    loop {
        // No comparison holds for the filling.
        values[len..len + 16].fill(f32::NAN.to_bits());
        let (mut less, mut equal) = (0, 0);
        for at in (0..len).step_by(16) {
            let some: f32x16<S> = u32x16::from_slice(simd, &values[at..][..16]).bitcast();
            less += some.simd_lt(pivot).to_bitmask().count_ones() as usize;
            equal += some.simd_eq(pivot).to_bitmask().count_ones() as usize;
        }
        if (less..less + equal).contains(&rank) {
            return (pivot, rank - less);
        }
        let (sign, passed) = std::hint::select_unpredictable(rank < less, (1.0, 0), (-1.0, less + equal));
        let all = std::mem::take(&mut len);
        for at in (0..all).step_by(16) {
            let some = u32x16::from_slice(simd, &values[at..][..16]);
            let kept = (some.bitcast::<f32x16<S>>() * sign).simd_lt(pivot * sign);
            some.compress(kept).store_slice(&mut values[len..][..16]);
            len += kept.to_bitmask().count_ones() as usize;
        }
        rank -= passed;
        // The rank is mostly near one end, so the pivot is taken from that end of a sample.
        let sample: f32x16<S> = u32x16::from_slice(
            simd,
            &values[random.usize(..len.div_ceil(16)).min(len.saturating_sub(16) / 16) * 16..][..16],
        )
        .bitcast();
        let real = mask32x16::from_bitmask(simd, low_bits(len.min((len / (rank.min(len - 1 - rank) + 1)).div_ceil(2))));
        let sign = if 2 * rank < len { 1.0 } else { -1.0 };
        pivot = real.select(sample * sign, f32x16::splat(simd, f32::INFINITY)).reduce_min() * sign;
    }
}

/// Moves the `cut` chosen values of one column to its front, keeping their order and that of the others.
#[inline(always)]
fn partition<S: Simd>(
    simd: S,
    column: &mut [[u32; 16]],
    stride: usize,
    chosen: &[u16],
    cut: usize,
    buffer: &mut [u32],
) {
    let (mut left, mut right) = (0, cut + 16);
    for block in 0..chosen.len() {
        let (values, mask) = (
            u32x16::load_array_ref(simd, &column[block * stride]),
            mask32x16::from_bitmask(simd, chosen[block].into()),
        );
        values.compress(mask).store_slice(&mut buffer[left..][..16]);
        values.compress(!mask).store_slice(&mut buffer[right..][..16]);
        (left, right) = (left + chosen[block].count_ones() as usize, right + chosen[block].count_zeros() as usize);
    }
    for block in 0..chosen.len() {
        let from = 16 * (block + usize::from(16 * block >= cut));
        u32x16::from_slice(simd, &buffer[from..][..16]).store_array(&mut column[block * stride]);
    }
}
