//! Linear maps to fewer coordinates that lengthen no distance, learnt from a sample.
//!
//! How well one is learnt decides only the speed. That it lengthens nothing is checked or holds by its form.

use fearless_simd::{Level, f32x16, prelude::*};

use crate::error::Result;
use crate::kernel::dispatch;
use crate::kernel::floats::{Lanes, Norm, Points, cross, rounding};
use crate::kernel::reals::{Floats, Vector, fold};
use crate::search::Context;
use crate::store::Array;
use crate::tuned::points::quantile;

pub const ROUNDS: usize = 3;

pub struct Projection {
    /// The axes, in blocks.
    pub(super) blocks: Array<Lanes>,
    pub width: usize,
    /// No distance grows by a greater factor.
    pub(super) stretch: f64,
    /// A computed image is off by no more than this times the point's length.
    pub(super) drift: f64,
}

impl Projection {
    /// The first `count` of `axes`.
    pub fn new(level: Level, norm: Norm, axes: &Points, count: usize) -> Self {
        let stretch = if norm == Norm::Two { greatest_stretch(level, axes, count) } else { 1.0 };
        // Each sum is off by `rounding` times that of its terms' magnitudes. Under `Two` that is at most the product of
        // the lengths; the other norms' axes share no coordinate.
        let sums = if norm == Norm::Two { (count as f64).sqrt() } else { 1.0 };
        let drift = stretch * sums * rounding(axes.width) / 2.0;
        Self { blocks: axes.blocks(0..count).into(), width: count, stretch, drift }
    }

    pub fn apply(&self, level: Level, points: &Points) -> Points {
        let (mut crossed, mut images) = (Vec::new(), Points::padded(self.width));
        cross(level, None, &self.blocks, points, &mut crossed);
        images.set_crossed(&crossed, points.count);
        images
    }

    /// How far apart the computed images can be, of a point of this length and one within `radius` of it.
    #[inline(always)]
    pub fn radius(&self, radius: f64, length: f64) -> f64 {
        radius * self.stretch + self.drift * (2.0 * length + radius) + 1e-30
    }

    pub fn bytes(&self) -> usize {
        self.blocks.bytes()
    }
}

/// Learns axes from a sample.
pub struct Learner {
    norm: Norm,
    sample: Points,
    /// A point for each coordinate, with its values in the sample.
    columns: Points,
}

impl Learner {
    pub fn new(norm: Norm, mut sample: Points) -> Self {
        // Outliers are pulled in, or each would take an axis.
        let length = |point: &[f32]| point.iter().map(|&x| f64::from(x.abs())).sum::<f64>();
        let lengths: Vec<_> = (0..sample.count).map(|point| length(sample.get(point))).collect();
        let longest = (2.0 * quantile(&mut lengths.clone(), 0.8)).max(1.0);
        let mut columns = Points::packed(sample.count);
        columns.resize(sample.width);
        for (point, length) in lengths.into_iter().enumerate() {
            let shrink = (longest / length).min(1.0) as f32;
            for (axis, x) in sample.get_mut(point)[..columns.count].iter_mut().enumerate() {
                *x *= shrink;
                columns.values[axis * columns.stride + point] = *x;
            }
        }
        Self { norm, sample, columns }
    }

    /// Principal axes under `Norm::Two`, the leading ones first, by orthogonal iteration. Under `Norm::One`, signed sums
    /// of coordinates that move together. Under `Norm::Max`, the coordinates that vary most.
    pub fn axes(&self, count: usize, seed: u64, cx: &Context) -> Result<Points> {
        let (width, mut random) = (self.sample.width, fastrand::Rng::with_seed(seed));
        let mut axes = Points::padded(width);
        axes.resize(count);
        let variance = |axis: usize| self.columns.get(axis).iter().map(|x| x * x).sum::<f32>();
        let mut varied: Vec<_> = (0..width).map(|axis| (variance(axis), axis)).collect();
        varied.sort_by(|a, b| b.0.total_cmp(&a.0));
        match self.norm {
            Norm::Two => (0..count).for_each(|axis| axes.get_mut(axis)[..width].fill_with(|| random.f32() - 0.5)),
            Norm::One => (0..count.min(width))
                .for_each(|axis| axes.get_mut(axis)[varied[axis * width / count.min(width)].1] = 1.0),
            Norm::Max => (0..count.min(width)).for_each(|axis| axes.get_mut(axis)[varied[axis].1] = 1.0),
        }
        for _ in 0..if self.norm == Norm::Max { 0 } else { ROUNDS } {
            self.correlate(&mut axes, cx)?;
            if self.norm == Norm::Two { orthonormalise(&mut axes, cx)? } else { pool(&mut axes, &varied) }
        }
        Ok(axes)
    }

    /// Replaces each axis with the covariances of the coordinates and the sample's standardised images on it.
    fn correlate(&self, axes: &mut Points, cx: &Context) -> Result<()> {
        let (count, width) = (axes.count, axes.width);
        let crossed = cx.map((0..count).step_by(64), |first| {
            let (mut images, mut covariances) = (Vec::new(), Vec::new());
            cross(cx.level, None, &axes.blocks(first..count.min(first + 64)), &self.sample, &mut images);
            for block in images.chunks_mut(self.sample.count) {
                let length = |lane: usize| block.iter().map(|image| image.0[lane].powi(2)).sum::<f32>().sqrt();
                let scales: [f32; 16] = std::array::from_fn(|lane| length(lane).max(1e-15).recip());
                block.iter_mut().for_each(|image| image.0 = std::array::from_fn(|lane| image.0[lane] * scales[lane]));
            }
            cross(cx.level, None, &images, &self.columns, &mut covariances);
            Ok(covariances)
        })?;
        for axis in 0..count {
            let block = &crossed[axis / 64][axis % 64 / 16 * width..][..width];
            axes.get_mut(axis).iter_mut().zip(block).for_each(|(x, covariances)| *x = covariances.0[axis % 16]);
        }
        Ok(())
    }
}

/// Gives each coordinate, most varied first, to the axis that it follows best and that is not yet full.
fn pool(axes: &mut Points, varied: &[(f32, usize)]) {
    let mut room = vec![(3 * axes.width).div_ceil(2 * axes.count); axes.count];
    for &(_, coordinate) in varied {
        let likeness = |axis: &usize| axes.get(*axis)[coordinate].abs();
        let open = (0..axes.count).filter(|&axis| room[axis] > 0);
        let best = open.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).expect("there is room for all");
        room[best] -= 1;
        for axis in 0..axes.count {
            let weight = &mut axes.get_mut(axis)[coordinate];
            *weight = if axis == best { 1f32.copysign(*weight) } else { 0.0 };
        }
    }
}

/// Gram-Schmidt, repeated where it cancels. An axis that depends on the earlier ones becomes zero.
fn orthonormalise(axes: &mut Points, cx: &Context) -> Result<()> {
    for axis in 0..axes.count {
        let (earlier, own) = axes.values.split_at_mut(axis * axes.stride);
        let own = own[..axes.stride].as_chunks_mut::<16>().0;
        dispatch!(cx.level, simd => {
            let (mut length, mut scale) = (dot(simd, own, own).sqrt(), 0.0);
            for _ in 0..3 {
                for other in earlier.as_chunks().0.chunks(own.len()) {
                    let along = dot(simd, own, other);
                    for (own, other) in own.iter_mut().zip(other) {
                        (f32x16::load_array_ref(simd, own) - f32x16::load_array_ref(simd, other) * along).store_array(own);
                    }
                }
                let before = std::mem::replace(&mut length, dot(simd, own, own).sqrt());
                if length > before / 4.0 && length > 1e-15 {
                    scale = length.recip();
                    break;
                }
            }
            own.as_flattened_mut().iter_mut().for_each(|x| *x *= scale);
        });
        cx.poll()?;
    }
    Ok(())
}

#[inline(always)]
fn dot<S: Simd>(simd: S, a: &[[f32; 16]], b: &[[f32; 16]]) -> f32 {
    let mut sums = [f32x16::splat(simd, 0.0); 2];
    for at in 0..a.len().min(b.len()) {
        sums = [sums[1], f32x16::load_array_ref(simd, &a[at]).mul_add(f32x16::load_array_ref(simd, &b[at]), sums[0])];
    }
    (sums[0] + sums[1]).reduce_sum()
}

/// By Gershgorin's theorem, no eigenvalue of the axes' inner products exceeds the greatest sum of a row of them.
fn greatest_stretch(level: Level, axes: &Points, count: usize) -> f64 {
    let (mut sums, width) = (vec![0.0; count], axes.stride);
    let axis = |axis: usize| Vector { values: Floats::Single(axes.get(axis)), factor: 1.0 };
    dispatch!(level, simd => for i in 0..count {
        for j in 0..=i {
            let (a, b) = (axis(i), axis(j));
            let product = fold!(simd, width, |sum, at, x = a, y = b| sum + x * y).reduce_sum().abs();
            sums[i] += product;
            sums[j] += if i == j { 0.0 } else { product };
        }
    });
    sums.into_iter().fold(1.0, f64::max).sqrt() + 1e-7
}
