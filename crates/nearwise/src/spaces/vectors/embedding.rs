//! Placing vectors at float32 points, so that under every metric a near item has a near point.
//!
//! First a map in float64 turns the metric into a norm, or into something that a norm bounds:
//!
//! - Directions and places are unit vectors, whose chord grows with the angle.
//! - A Minkowski distance is bounded by a neighbouring norm, times the constant of Hölder's inequality.
//! - Distributions become their roots: column by column, the divergence is at least `ln 2 / 2` times the squared gap.
//! - A column that wraps becomes two: its gaps from 0 and from a quarter period. Neither changes faster than it does.
//! - For inner products, items are lifted onto a sphere of radius `M`: `(x / M, sqrt(1 - |x|² / M²))` lies at a squared
//!   distance of `2 - 2 q . x / (M |q|)` from `(q / |q|, 0)`.
//!
//! Then the images are centred, scaled by a power of two, and only then narrowed, so offsets and units cost no digits.

use std::f64::consts::{LN_2, PI};

use fearless_simd::{Level, f64x8, prelude::*};

use super::VectorMetric::*;
use super::formula::{Formula, wrapped};
use super::places::EARTH_RADIUS;
use super::rows::{LEAST_SIZE, Rows, length};
use crate::kernel::dispatch;
use crate::kernel::floats::{Norm, Points};
use crate::kernel::reals::Vector;
use crate::search::Batch;
use crate::store::{Array, Row};
use crate::tuned::points::{FARTHEST, quantile, sample};

/// The rows from which the centre and the scale are taken.
const SAMPLE: usize = 256;

#[derive(Clone)]
pub struct Embedding {
    pub formula: Formula,
    pub norm: Norm,
    /// Of a point.
    pub width: usize,
    /// Filled up to whole vectors.
    pub(super) centre: Array<f64>,
    pub(super) scale: f64,
    /// The norm between two images is at most this times the metric's own norm or chord.
    pub(super) stretch: f64,
    /// The absolute error of an image, and the relative error of a distance.
    pub(super) fuzz: f64,
    pub(super) error: f64,
    /// `M`, which leaves out the very few items that are far longer than the rest.
    pub(super) longest: f64,
}

/// What the bounds of one query need.
#[derive(Clone, Copy, Default)]
pub struct Anchor {
    /// No less than its point's length under any norm.
    size: f64,
    /// Its own length, under the inner product.
    length: f64,
}

impl Embedding {
    pub fn width_of(formula: &Formula) -> usize {
        if formula.period.is_empty() {
            formula.width + usize::from(formula.metric == InnerProduct)
        } else {
            2 * formula.width
        }
    }

    pub fn fit(formula: &Formula, items: &Rows, level: Level, seed: u64) -> Self {
        let (columns, wraps) = (formula.width as f64, !formula.period.is_empty());
        let (norm, mut stretch) = match formula.metric {
            Manhattan => (Norm::One, 1.0),
            Minkowski(p @ ..2.0) => (Norm::One, columns.powf(1.0 - p.recip())),
            Minkowski(p @ ..=4.0) => (Norm::Two, columns.powf(0.5 - p.recip())),
            Minkowski(_) | Chebyshev => (Norm::Max, 1.0),
            JensenShannon => (Norm::Two, (2.0 / LN_2).sqrt()),
            _ => (Norm::Two, 1.0),
        };
        if wraps && norm != Norm::Max {
            stretch *= if norm == Norm::One { 2.0 } else { 2f64.sqrt() };
        }
        let mut longest = 1.0;
        if formula.metric == InnerProduct {
            let mut lengths = items.sizes(formula, false);
            let (usual, most) = (quantile(&mut lengths, 0.999), quantile(&mut lengths, 1.0));
            longest = if usual > 0.0 { most.min(2.0 * usual) } else { most }.max(LEAST_SIZE);
        }
        let width = Self::width_of(formula);
        let (error, absolute) = formula.errors();
        let fuzz = if formula.metric == JensenShannon { 1e-15 } else { 0.0 } + 4.0 * absolute;
        let centre = Array::default();
        let mut embedding =
            Self { formula: formula.clone(), norm, width, centre, scale: 1.0, stretch, fuzz, error, longest };
        embedding.frame(items, level, seed);
        embedding
    }

    /// Takes a trimmed mean as the centre and the median spread as the unit, so that outliers move neither.
    fn frame(&mut self, items: &Rows, level: Level, seed: u64) {
        let (rows, width) = (sample(items.count(), SAMPLE, seed), self.width);
        let mut images = vec![0.0; rows.len() * width + 16];
        dispatch!(level, simd => for (at, &row) in rows.iter().enumerate() {
            self.map(simd, items.vector(row), false, &mut images[at * width..]);
        });
        let images = || images.chunks(width).take(rows.len());
        let column = |axis: usize| Vec::from_iter(images().map(|image| image[axis]));
        let spread_about = |centre: &[f64]| {
            let spread = |image: &[f64]| image.iter().zip(centre).map(|(x, c)| (x - c).abs()).fold(0.0, f64::max);
            quantile(&mut Vec::from_iter(images().map(spread).filter(|&spread| spread > 0.0)), 0.5)
        };
        // Trimming alone would follow a large minority, such as the rows that hold -9999 for "no data".
        let medians = Vec::from_iter((0..width).map(|axis| quantile(&mut column(axis), 0.5)));
        let leash = 4.0 * spread_about(&medians);
        let middle = |axis: usize| {
            let mut column = column(axis);
            let low = quantile(&mut column, 0.1).max(medians[axis] - leash);
            let high = quantile(&mut column, 0.9).min(medians[axis] + leash);
            low + column.iter().map(|x| x.clamp(low, high) - low).sum::<f64>() / rows.len().max(1) as f64
        };
        self.centre = (0..width).map(middle).chain([0.0; 8]).collect();
        let unit = spread_about(&self.centre);
        self.scale = if unit > 0.0 { (-unit.log2().round().clamp(-1000.0, 1000.0)).exp2() } else { 1.0 };
    }

    /// Writes the image, and then up to eight zeros. Gives the length under the inner product.
    #[inline(always)]
    fn map<S: Simd>(&self, simd: S, mut vector: Vector, is_query: bool, image: &mut [f64]) -> f64 {
        let Formula { metric, width, period } = &self.formula;
        let length = if *metric == InnerProduct { length(simd, &self.formula, vector) } else { 0.0 };
        if *metric == InnerProduct {
            vector.factor = if is_query { length.max(LEAST_SIZE) } else { self.longest }.recip();
        }
        for half in 0..1 + usize::from(!period.is_empty()) {
            for at in (0..*width).step_by(8) {
                let mut x = vector.load(simd, at, *width);
                if let Some(period) = period.get(at..at + 8) {
                    let period = f64x8::from_slice(simd, period);
                    x = period.is_finite().select(wrapped(x - period * (half as f64 / 4.0), period), x);
                } else if *metric == JensenShannon {
                    x = x.sqrt();
                }
                x.store_slice(&mut image[half * width + at..][..8]);
            }
        }
        if *metric == InnerProduct && !is_query {
            // A stray is put out of the way.
            image[*width] = if length > self.longest { 8.0 } else { (1.0 - (length / self.longest).powi(2)).sqrt() };
        }
        length
    }

    /// The items that have no point, and that every query must measure. In order.
    pub fn strays(&self, items: &Rows) -> Array<Row> {
        let lengths = if self.formula.metric == InnerProduct { items.sizes(&self.formula, false) } else { Vec::new() };
        (0..).zip(lengths).filter(|item| item.1 > self.longest).map(|item| item.0).collect()
    }

    /// Replaces `out` with the points of these rows. They are queries if `anchors` is given.
    pub fn place(
        &self,
        level: Level,
        all: &Rows,
        rows: &[Row],
        out: &mut Points,
        mut anchors: Option<&mut Vec<Anchor>>,
    ) {
        // A short image stays on the stack, as a lone query in few dimensions would feel an allocation.
        let (mut short, mut long) = ([0.0; 48], Vec::new());
        long.resize(if self.width > 32 { self.width + 16 } else { 0 }, 0.0);
        let image = if long.is_empty() { &mut short[..] } else { &mut long };
        out.resize(rows.len());
        let is_plain = self.width == self.formula.width && self.formula.metric != JensenShannon;
        dispatch!(level, simd => for point in 0..rows.len() {
            let (vector, coordinates) = (all.vector(rows[point]), &mut out.values[point * out.stride..]);
            let (mut length, mut sizes) = (0.0, f64x8::splat(simd, 0.0));
            if is_plain && self.width <= 8 {
                sizes = self.narrow(vector.load(simd, 0, self.width), 0, coordinates);
            } else {
                length = self.map(simd, vector, anchors.is_some(), image);
                for at in (0..self.width).step_by(8) {
                    sizes += self.narrow(f64x8::from_slice(simd, &image[at..][..8]), at, coordinates);
                }
            }
            if let Some(anchors) = &mut anchors {
                anchors.push(Anchor { size: sizes.reduce_sum(), length });
            }
        });
    }

    /// Writes eight coordinates of a point, and gives their magnitudes.
    #[inline(always)]
    fn narrow<S: Simd>(&self, image: f64x8<S>, at: usize, point: &mut [f32]) -> f64x8<S> {
        let gaps = image - f64x8::from_slice(image.simd, &self.centre[at..][..8]);
        // Clamping lengthens no distance under any of the norms.
        let coordinates = (gaps * self.scale).max(-FARTHEST).min(FARTHEST);
        let (low, high) = coordinates.split();
        low.narrow(high).store_slice(&mut point[at..][..8]);
        coordinates.abs()
    }

    /// No less than the norm between the exact images of a query and any item within `reach`.
    #[inline]
    fn image_radius(&self, anchor: Anchor, reach: f64) -> f64 {
        let chord = |angle: f64| if angle < 0.01 { angle } else { 2.0 * libm::sin(angle.min(PI) / 2.0) };
        // A square below this may have underflowed.
        let tiny = 1e-300;
        match self.formula.metric {
            InnerProduct if anchor.length < LEAST_SIZE => f64::INFINITY,
            InnerProduct => {
                let square = 2.0 + 2.0 * ((reach + 1e-315) / self.longest / anchor.length) + 16.0 * self.error;
                if square < 0.0 { f64::NEG_INFINITY } else { square.sqrt() }
            }
            _ if reach < 0.0 => f64::NEG_INFINITY,
            SquaredEuclidean => (reach + tiny).sqrt() * self.stretch,
            Cosine => (2.0 * reach + tiny).sqrt(),
            Angular => chord(reach) + tiny.sqrt(),
            Haversine => chord(reach / EARTH_RADIUS) + tiny.sqrt(),
            _ => reach * self.stretch,
        }
    }

    /// Narrowing moves a point by at most `2^-24` of its length, and an item's point is no longer than the query's and
    /// their distance together. So the two move by `2^-24 (2 size + radius)`; the last term is for denormals.
    #[inline]
    pub fn blur(&self, anchor: Anchor) -> f64 {
        anchor.size * (1.01 * f64::from(f32::EPSILON)) + self.fuzz * self.scale + 1e-36
    }

    /// No item within `reach` has its point farther from the query's. The `1e-7` is the `2^-24 radius` of narrowing.
    #[inline]
    pub fn radius(&self, anchor: Anchor, reach: f64) -> f64 {
        self.image_radius(anchor, reach) * self.scale * (1.0 + 1e-7 + self.error) + self.blur(anchor)
    }

    /// Whether the order of distances is that of the images', so that near points are near items too.
    pub fn is_faithful(&self) -> bool {
        self.formula.period.is_empty() && !matches!(self.formula.metric, Minkowski(_) | JensenShannon)
    }

    /// Every item whose point is this near is within `reach`; negative if nothing can be said. Where the map is exact,
    /// [`Self::image_radius`] is too great by less than one part in 100,000, unless tiny.
    pub fn sure_radius(&self, anchor: Anchor, reach: f64) -> f64 {
        let is_exact = self.is_faithful() && self.formula.metric != InnerProduct;
        // Capped, so that no point within it was clamped.
        let radius = (self.image_radius(anchor, reach) - 1e-140) * self.scale * (1.0 - 2e-5);
        if is_exact { radius.min(FARTHEST / 2.0 - anchor.size) - self.blur(anchor) } else { -1.0 }
    }
}
