//! Float32 distances to sixteen points or boxes at a time. They only ever filter.

use fearless_simd::{Level, f32x16, prelude::*};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{dispatch, is_wide};

/// One coordinate of sixteen points. A block of points is one of these for each coordinate.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C, align(64))]
pub struct Lanes(pub [f32; 16]);

impl Lanes {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }
}

/// The kernels give a norm's *measure*: under `Two` the square of the distance, and otherwise the distance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Norm {
    One,
    Two,
    Max,
}

/// Evaluates `$op` with `$constant` as a constant, so that inlined kernels are compiled for each norm.
macro_rules! with_norm {
    ($norm:expr, $constant:ident => $op:expr) => {
        $crate::kernel::floats::with_norm!(@arms $norm, $constant, $op; One Two Max)
    };
    (@arms $norm:expr, $constant:ident, $op:expr; $($name:ident)*) => {
        match $norm {$(
            $crate::kernel::floats::Norm::$name => {
                const $constant: $crate::kernel::floats::Norm = $crate::kernel::floats::Norm::$name;
                $op
            }
        )*}
    };
}
pub(crate) use with_norm;

/// More than the relative error of a float32 sum of `width` terms, each of which was rounded up to three times.
#[inline(always)]
pub fn rounding(width: usize) -> f64 {
    (width + 8) as f64 * f64::from(f32::EPSILON)
}

impl Norm {
    #[inline(always)]
    pub fn add<S: Simd>(self, sum: f32x16<S>, gap: f32x16<S>) -> f32x16<S> {
        match self {
            Self::One => sum + gap.abs(),
            Self::Two => gap.mul_add(gap, sum),
            Self::Max => sum.max(gap.abs()),
        }
    }

    /// The distance that the sums of all lanes make together.
    #[inline(always)]
    pub fn total<S: Simd>(self, sums: f32x16<S>) -> f64 {
        match self {
            Self::One => sums.reduce_sum().into(),
            Self::Two => f64::from(sums.reduce_sum()).sqrt(),
            Self::Max => sums.reduce_max().into(),
        }
    }

    #[inline(always)]
    pub fn measure(self, distance: f64) -> f64 {
        if self == Self::Two { distance * distance.abs() } else { distance }
    }

    /// No point or box within `radius` gets a greater measure from a kernel. It is finite, so padding never passes.
    #[inline(always)]
    pub fn ceiling(self, radius: f64, width: usize) -> f32 {
        // The last term covers squares that underflow.
        ((self.measure(radius) * (1.0 + rounding(width))) as f32 + f32::MIN_POSITIVE).min(f32::MAX)
    }

    #[inline(always)]
    pub fn to_points<S: Simd>(self, simd: S, point: &[f32], block: &[Lanes]) -> f32x16<S> {
        let mut sum = f32x16::splat(simd, 0.0);
        for at in 0..block.len().min(point.len()) {
            sum = self.add(sum, block[at].load(simd) - point[at]);
        }
        sum
    }

    /// To the nearest point of each box, given by its low and high sides. An empty box is infinitely far.
    #[inline(always)]
    pub fn to_boxes<S: Simd>(self, simd: S, point: &[f32], sides: &[[Lanes; 2]]) -> f32x16<S> {
        let mut sum = f32x16::splat(simd, 0.0);
        for at in 0..sides.len().min(point.len()) {
            let ([low, high], x) = (&sides[at], point[at]);
            sum = self.add(sum, high.load(simd).min(x).max(low.load(simd)) - x);
        }
        sum
    }

    /// To the farthest corner of each box.
    #[inline(always)]
    pub fn across_boxes<S: Simd>(self, simd: S, point: &[f32], sides: &[[Lanes; 2]]) -> f32x16<S> {
        let mut sum = f32x16::splat(simd, 0.0);
        for at in 0..sides.len().min(point.len()) {
            let ([low, high], x) = (&sides[at], point[at]);
            sum = self.add(sum, (high.load(simd) - x).abs().max((low.load(simd) - x).abs()));
        }
        sum
    }
}

/// Points, one after another. Coordinates from `width` up to `stride` are zero.
#[derive(Clone, Default)]
pub struct Points {
    pub values: Vec<f32>,
    pub count: usize,
    pub width: usize,
    pub stride: usize,
}

impl Points {
    /// No points yet, with a stride of whole vectors.
    pub fn padded(width: usize) -> Self {
        Self { width, stride: width.next_multiple_of(16), ..Self::default() }
    }

    /// No points yet, and no padding.
    pub fn packed(width: usize) -> Self {
        Self { width, stride: width, ..Self::default() }
    }

    /// Makes room for `count` points, and for a vector stored across the end of the last.
    #[inline]
    pub fn resize(&mut self, count: usize) {
        self.count = count;
        self.values.resize(count * self.stride + 16, 0.0);
    }

    /// With its padding.
    #[inline(always)]
    pub fn get(&self, point: usize) -> &[f32] {
        &self.values[point * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn get_mut(&mut self, point: usize) -> &mut [f32] {
        &mut self.values[point * self.stride..][..self.stride]
    }

    /// These points in blocks, the last filled up with zeros.
    pub fn blocks(&self, points: impl ExactSizeIterator<Item = usize>) -> Vec<Lanes> {
        let mut blocks = vec![Lanes([0.0; 16]); points.len().div_ceil(16) * self.width];
        self.write_blocks(points, &mut blocks);
        blocks
    }

    pub fn write_blocks(&self, points: impl Iterator<Item = usize>, blocks: &mut [Lanes]) {
        for (place, point) in points.enumerate() {
            let (block, point) = (&mut blocks[place / 16 * self.width..][..self.width], &self.get(point)[..self.width]);
            (0..self.width).for_each(|axis| block[axis].0[place % 16] = point[axis]);
        }
    }

    /// Takes the output of [`cross`] for `count` points: the lanes of all blocks become each point's coordinates.
    pub fn set_crossed(&mut self, crossed: &[Lanes], count: usize) {
        self.resize(count);
        for point in 0..count {
            for (block, part) in self.get_mut(point).as_chunks_mut().0.iter_mut().enumerate() {
                *part = crossed[block * count + point].0;
            }
        }
    }
}

/// Every block against every point: `out[block * points.count + point]` gets the measures of a norm, or without one
/// the inner products.
pub fn cross(level: Level, norm: Option<Norm>, blocks: &[Lanes], points: &Points, out: &mut Vec<Lanes>) {
    out.resize(blocks.len() / points.width * points.count, Lanes([0.0; 16]));
    match norm {
        _ if out.is_empty() => {}
        None => dispatch!(level, simd => cross_all(simd, None, blocks, points, out)),
        Some(norm) => with_norm!(norm, N => dispatch!(level, simd => cross_all(simd, Some(N), blocks, points, out))),
    }
}

/// Takes as many blocks and points at a time as keep their sums in registers.
#[inline(always)]
fn cross_all<S: Simd>(simd: S, norm: Option<Norm>, mut blocks: &[Lanes], points: &Points, mut out: &mut [Lanes]) {
    while !blocks.is_empty() {
        let taken = if is_wide(simd) && blocks.len() >= 4 * points.width {
            cross_some::<S, 4, 6>(simd, norm, blocks, points, out)
        } else {
            cross_some::<S, 1, 5>(simd, norm, blocks, points, out)
        };
        (blocks, out) = (&blocks[taken * points.width..], &mut out[taken * points.count..]);
    }
}

#[inline(always)]
fn cross_some<S: Simd, const BLOCKS: usize, const POINTS: usize>(
    simd: S,
    norm: Option<Norm>,
    blocks: &[Lanes],
    points: &Points,
    out: &mut [Lanes],
) -> usize {
    let (width, last) = (points.width, points.count - 1);
    let mut columns = [&blocks[..width]; BLOCKS];
    for block in 0..BLOCKS {
        columns[block] = &blocks[block * width..][..width];
    }
    for first in (0..points.count).step_by(POINTS) {
        let mut rows = [&points.values[..width]; POINTS];
        for point in 0..POINTS {
            rows[point] = &points.get(last.min(first + point))[..width];
        }
        let mut sums = [[f32x16::splat(simd, 0.0); BLOCKS]; POINTS];
        for at in 0..width {
            for point in 0..POINTS {
                for block in 0..BLOCKS {
                    let (column, x, sum) = (columns[block][at].load(simd), rows[point][at], sums[point][block]);
                    sums[point][block] = match norm {
                        Some(norm) => norm.add(sum, column - x),
                        None => column.mul_add(x, sum),
                    };
                }
            }
        }
        for point in 0..POINTS {
            for block in 0..BLOCKS {
                sums[point][block].store_array(&mut out[block * points.count + last.min(first + point)].0);
            }
        }
    }
    BLOCKS
}
