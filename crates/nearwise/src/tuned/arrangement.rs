//! Ordering points so that runs of them are compact, and putting boxes round the runs.

use crate::error::Result;
use crate::kernel::floats::{Lanes, Points};
use crate::search::Context;
use crate::store::{Row, zeroed};

/// A part of no more points is finished by one task.
const TASK: usize = 1 << 15;

/// The low and high sides of sixteen empty boxes along one coordinate.
pub const NO_SIDES: [Lanes; 2] = [Lanes([f32::INFINITY; 16]), Lanes([f32::NEG_INFINITY; 16])];

/// The points of all rows, which `place` gives for a run at a time.
pub fn collect(rows: usize, width: usize, cx: &Context, place: impl Fn(&[Row], &mut [f32]) + Sync) -> Result<Points> {
    let (mut values, run) = (zeroed(rows * width), ((1 << 16) / width).clamp(16, 1 << 12));
    cx.for_each(values.chunks_mut(run * width).enumerate().collect(), |(at, out)| {
        place(&Vec::from_iter(((at * run) as Row..).take(out.len() / width)), out);
        Ok(())
    })?;
    Ok(Points { values, count: rows, ..Points::packed(width) })
}

/// An order of the points in which every aligned run of `leaf * 16^j` is compact.
pub fn arrange(points: &Points, leaf: usize, cx: &Context) -> Result<Vec<Row>> {
    // A coordinate in the high half, ordered as an integer, and the row in the low half.
    let mut keys: Vec<u64> = zeroed(points.count);
    keys.iter_mut().zip(0..).for_each(|(key, row)| *key = row);
    let mut parts = vec![&mut keys[..]];
    while !parts.is_empty() {
        let halves = cx.map(parts, |part| {
            let mut moments = vec![0.0; 2 * points.width];
            if part.len() > TASK {
                return Ok(split(points, part, leaf, &mut moments).into());
            }
            cx.advance(part.len());
            let mut waiting = vec![part];
            while let Some(part) = waiting.pop() {
                if part.len() > leaf {
                    waiting.extend(split(points, part, leaf, &mut moments));
                }
            }
            Ok(Vec::new())
        })?;
        parts = halves.into_iter().flatten().collect();
    }
    Ok(keys.iter().map(|&key| key as Row).collect())
}

/// Cuts the coordinate of greatest variance, at the whole number of children that is nearest to its mean.
fn split<'k>(points: &Points, keys: &'k mut [u64], leaf: usize, moments: &mut [f32]) -> [&'k mut [u64]; 2] {
    let point = |key: u64| points.get(key as Row as usize);
    let (origin, step) = (point(keys[0]), keys.len().div_ceil((keys.len() / 8).clamp(16, 128)));
    moments.fill(0.0);
    let (sums, squares) = moments.split_at_mut(points.width);
    for &key in keys.iter().step_by(step) {
        for ((sum, square), (x, origin)) in sums.iter_mut().zip(&mut *squares).zip(point(key).iter().zip(origin)) {
            (*sum, *square) = (*sum + (x - origin), *square + (x - origin) * (x - origin));
        }
    }
    let count = keys.len().div_ceil(step) as f32;
    let spread = |axis: usize| squares[axis] - sums[axis] / count * sums[axis];
    let axis = (0..points.width).max_by(|&a, &b| spread(a).total_cmp(&spread(b))).unwrap_or(0);

    let (mean, column, mut below) = (origin[axis] + sums[axis] / count, &points.values[axis..], 0);
    for key in keys.iter_mut() {
        let x = column[*key as Row as usize * points.stride];
        let ordered = x.to_bits() ^ ((x.to_bits().cast_signed() >> 31).cast_unsigned() | 1 << 31);
        (*key, below) = (u64::from(ordered) << 32 | u64::from(*key as Row), below + usize::from(x < mean));
    }
    let child = leaf << (((keys.len() - 1) / leaf).ilog2() / 4 * 4);
    let cut = ((below + child / 2) / child).clamp(1, (keys.len() - 1) / child) * child;
    keys.select_nth_unstable(cut);
    keys.split_at_mut(cut).into()
}

/// Widens one of sixteen boxes to hold a point.
#[inline(always)]
pub fn enclose(sides: &mut [[Lanes; 2]], lane: usize, point: &[f32]) {
    for ([low, high], &x) in sides.iter_mut().zip(point) {
        let (low, high) = (&mut low.0[lane % 16], &mut high.0[lane % 16]);
        (*low, *high) = (if x < *low { x } else { *low }, if x > *high { x } else { *high });
    }
}
