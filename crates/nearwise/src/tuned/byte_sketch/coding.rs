//! Rounding points to bytes, and the least score that an item within a radius can have.
//!
//! **Under `Norm::Two`** each point has a scale of its own, so outliers and far queries lose nothing to clamping. A point
//! `x` becomes `x' = c / r`, with `|x - x'| <= e / r` and `|c| = n`. For an item within `R` of the query `q`, the
//! triangle inequality gives `|q' - x'| <= R + e_q / r_q + e / r`. It also gives `|q - x'| <= R + e / r`, where
//! `q . x' <= q' . x' + (e_q / r_q) |x'|`, which is tighter for a far query. Squared, both read
//!
//! ```text
//! 2 q' . x' >= (n² - e²) / r² + (P - rho²) - 2 rho e / r - 2 lambda n / r
//! ```
//!
//! with `(P, rho, lambda)` as `(|q'|², R + e_q / r_q, 0)` or `(|q|², R, e_q / r_q)`. Times `r r_q / 2`, and with the
//! greatest `e` and `n` in the last two terms, that bounds the score `c_q . c`.
//!
//! **Under the other norms** all points share a grid, in whose steps everything is counted. A point is clamped to it
//! and rounded, with an error of norm `e`; what clamping takes off has norm `o`. Clamping and what it takes off both
//! rise with a coordinate, so their gaps add up to its gap. Hence `R >= |c_q - c| - e_q - e`, and under `Norm::One`
//! one may add `|o_q - o|` on the right.

use fearless_simd::{Level, f32x4, f32x16, i32x16, mask32x16, prelude::*};
use zerocopy::IntoBytes;

use crate::kernel::bytes::{Codes, greatest_signed};
use crate::kernel::dispatch;
use crate::kernel::floats::{Lanes, Norm, Points, rounding, with_norm};
use crate::store::Array;
use crate::tuned::points::quantile;

/// Four times the relative error of computing a floor in float32, by which each of its terms is lowered.
const SLIP: f64 = 1.0 / (1 << 19) as f64;
/// The most steps in a unit, so that no term overflows.
const FINEST: f32 = (1 << 30) as f32;

pub struct Coding {
    pub norm: Norm,
    pub(super) width: usize,
    /// The grid's low corner, padded, and its steps in a unit. Not used under `Norm::Two`.
    pub(super) low: Array<f32>,
    pub(super) resolution: f32,
    pub(super) extremes: Extremes,
    /// The share of the rounding errors that is five standard deviations of their effect on a distance.
    pub(super) chance: f32,
}

/// The greatest `e` and `n` of any item.
#[derive(Clone, Copy, Default)]
pub struct Extremes {
    pub(super) error: f64,
    pub(super) length: f64,
}

/// What is known of a point beside its code.
#[derive(Clone, Copy, Default)]
pub struct Summary {
    /// `r`, `e` and `n`.
    resolution: f64,
    error: f64,
    length: f64,
    /// Under `Norm::Two`, no more than the length before rounding; otherwise `o`.
    other: f64,
    /// The sum of the code.
    sum: i32,
}

/// What a query asks of a score. See [`Cut::passes`].
#[derive(Clone, Copy, Default)]
pub struct Cut {
    /// What storing items unsigned adds to a score.
    pub bias: i32,
    first: f32,
    second: f32,
    constant: f32,
}

impl Cut {
    /// The items that are beyond the radius, from their scores less the bias.
    #[inline(always)]
    pub fn fails<S: Simd>(&self, norm: Norm, scores: i32x16<S>, [first, second]: &[Lanes; 2]) -> mask32x16<S> {
        let simd = scores.simd;
        scores.to_float::<f32x16<S>>().simd_lt(self.floor(simd, norm, first.load(simd), second.load(simd)))
    }

    #[inline(always)]
    pub fn passes<S: Simd>(&self, simd: S, norm: Norm, score: i32, [first, second]: [f32; 2]) -> bool {
        (score - self.bias) as f32 >= self.floor(simd, norm, f32x4::splat(simd, first), f32x4::splat(simd, second))[0]
    }

    #[inline(always)]
    fn floor<S: Simd, V: SimdFloat<S, Element = f32>>(&self, simd: S, norm: Norm, first: V, second: V) -> V {
        let constant = V::splat(simd, self.constant);
        match norm {
            Norm::Two => {
                first.mul_add(V::splat(simd, self.first), second.mul_add(V::splat(simd, self.second), constant))
            }
            Norm::One => first + (second - V::splat(simd, self.second)).abs() + constant,
            Norm::Max => first + constant,
        }
    }
}

impl Coding {
    /// A grid covers the middle 99.8% of every coordinate of the sample.
    pub fn fit(norm: Norm, sample: &Points) -> Self {
        let range = |axis: usize| {
            let mut column: Vec<f64> = (0..sample.count).map(|point| sample.get(point)[axis].into()).collect();
            (quantile(&mut column, 0.001), quantile(&mut column, 0.999))
        };
        let ranges: Vec<_> = (0..if norm == Norm::Two { 0 } else { sample.width }).map(range).collect();
        let steps = ranges.iter().map(|(low, high)| 255.0 / (high - low)).fold(FINEST.into(), f64::min);
        // Whole steps from the least value, so that data on a grid of its own is not rounded.
        let corner = |&(low, high): &(f64, f64)| (low - ((255.0 - (high - low) * steps) / 2.0).round() / steps) as f32;
        let low = ranges.iter().map(corner).chain(std::iter::repeat(0.0)).take(sample.stride).collect();
        let chance = (4.0 / (sample.width as f32).sqrt()).min(1.0);
        Self { norm, width: sample.width, low, resolution: steps as f32, extremes: Extremes::default(), chance }
    }

    pub fn runs(&self) -> usize {
        self.width.div_ceil(4)
    }

    /// The cache lines of one code.
    pub fn lines(&self) -> usize {
        self.width.div_ceil(64)
    }

    pub fn allow_for(&mut self, Extremes { error, length }: Extremes) {
        self.extremes = Extremes { error: error.max(self.extremes.error), length: length.max(self.extremes.length) };
    }

    /// Each item's note holds the terms of the floor that are its own.
    pub fn encode_items(
        &self,
        level: Level,
        points: &Points,
        codes: &mut [Codes],
        notes: &mut [[f32; 2]],
        all: &mut Extremes,
    ) {
        self.encode_all(level, points, true, codes, &mut |point, item| {
            let Summary { resolution, error, length, other, sum } = item;
            *all = Extremes { error: error.max(all.error), length: length.max(all.length) };
            notes[point] = match self.norm {
                Norm::Two => [lowered((length * length - error * error) / resolution), resolution as f32],
                Norm::One => [lowered((f64::from(sum) - error) / 2.0), other as f32 / 2.0],
                Norm::Max => [lowered(-error), 0.0],
            };
        });
    }

    pub fn encode_queries(&self, level: Level, points: &Points) -> (Vec<Codes>, Vec<Summary>) {
        let (mut codes, mut summaries) = (vec![Codes([0; 64]); points.count * self.lines()], Vec::new());
        self.encode_all(level, points, false, &mut codes, &mut |_, summary| summaries.push(summary));
        (codes, summaries)
    }

    fn encode_all(
        &self,
        level: Level,
        points: &Points,
        items: bool,
        codes: &mut [Codes],
        each: &mut dyn FnMut(usize, Summary),
    ) {
        with_norm!(self.norm, N => dispatch!(level, simd => {
            for (point, code) in codes.chunks_mut(self.lines()).enumerate().take(points.count) {
                let (values, code) = (points.get(point).as_chunks().0, code.as_mut_bytes().as_chunks_mut().0);
                each(point, self.encode(simd, N, values, items, code));
            }
        }));
    }

    #[inline(always)]
    fn encode<S: Simd>(
        &self,
        simd: S,
        norm: Norm,
        point: &[[f32; 16]],
        is_item: bool,
        code: &mut [[u8; 16]],
    ) -> Summary {
        let zero = f32x16::splat(simd, 0.0);
        let (mut resolution, mut bottom, mut top, mut offset) = (self.resolution, 0.0, 255.0, 0);
        if norm == Norm::Two {
            let mut greatest = zero;
            for part in point {
                greatest = Norm::Max.add(greatest, f32x16::load_array_ref(simd, part));
            }
            (top, offset) = if is_item { (127.0, 128) } else { (greatest_signed(simd), 0) };
            (resolution, bottom) = ((top / greatest.reduce_max()).min(FINEST), -top);
        }
        let (mut errors, mut others) = (zero, zero);
        let (mut sums, mut squares) = (i32x16::splat(simd, 0), i32x16::splat(simd, 0));
        for ((part, low), code) in point.iter().zip(self.low.as_chunks().0).zip(code) {
            let steps = (f32x16::load_array_ref(simd, part) - f32x16::load_array_ref(simd, low)) * resolution;
            let clamped = steps.max(bottom).min(top);
            let whole = clamped.round_ties_even();
            errors = norm.add(errors, clamped - whole);
            others = norm.add(others, if norm == Norm::Two { steps } else { steps - clamped });
            let whole: i32x16<S> = whole.to_int();
            (sums, squares) = (sums + whole, squares + whole * whole);
            for (byte, &value) in code.iter_mut().zip((whole + offset).as_array()) {
                *byte = value as u8;
            }
        }
        let (sum, length) = (sums.reduce_sum(), f64::from(squares.reduce_sum()).sqrt());
        let (error, other, slack) = (norm.total(errors), norm.total(others), rounding(self.width));
        // `steps` is off by two roundings, which is less than `SLIP` of its norm; the sums, by `slack` of theirs.
        let (error, other) = match norm {
            Norm::Two => (error * (1.0 + slack) + SLIP * other, other * (1.0 - slack)),
            Norm::One => ((error + other) * (slack + SLIP) + error + SLIP * f64::from(sum), other),
            Norm::Max => (error + SLIP * 256.0, other),
        };
        // The last term covers what underflows.
        Summary { resolution: resolution.into(), error: error + SLIP, length, other, sum }
    }

    /// A distance that an item very probably does not exceed, as rounding errors point in all directions. No proof
    /// rests on it.
    #[inline]
    pub fn likely(&self, query: &Summary, score: i32, [first, second]: [f32; 2]) -> f32 {
        let (resolution, errors) = (query.resolution as f32, (query.error + self.extremes.error) as f32);
        let steps = match self.norm {
            Norm::Two => {
                let (ratio, length) = (resolution / second, query.length as f32);
                let square = length * length + ratio * (first * resolution - 2.0 * (score - 128 * query.sum) as f32);
                square.max(0.0).sqrt() + self.chance * (query.error as f32 + ratio * self.extremes.error as f32)
            }
            Norm::One => {
                let gaps = (query.sum - 2 * score) as f32 + 2.0 * (first + second) + query.other as f32;
                gaps + self.extremes.error as f32 + self.chance * errors
            }
            Norm::Max => errors - score as f32 + query.other as f32,
        };
        // Data on the grid leaves nothing to chance, but a guess must still cover the margins of notes and radii. It is
        // never negative, as guesses are ordered by their bits.
        let slips = match self.norm {
            Norm::Two => 0,
            Norm::One => 512 * self.width,
            Norm::Max => 32 * self.width,
        };
        (steps + SLIP as f32 * slips as f32).abs() / resolution
    }

    pub fn cut(&self, query: &Summary, radius: f64) -> Cut {
        let Summary { resolution, error, length, other, sum } = *query;
        // In the query's steps. The cap keeps infinities from meeting, and is beyond any two points.
        let radius = (radius * resolution).min(1e100);
        match self.norm {
            Norm::Two => {
                let far = radius > 0.9 * other;
                let (square, rho, lambda) =
                    if far { (other * other, radius, error) } else { (length * length, radius + error, 0.0) };
                // `SLIP * length` covers turning the score into a float.
                let constant = -rho * self.extremes.error - (lambda + SLIP * length) * self.extremes.length;
                let second = lowered((square * (1.0 - 1e-12) - rho * rho) / (2.0 * resolution));
                Cut { bias: 128 * sum, first: resolution as f32 / 2.0, second, constant: lowered(constant) }
            }
            Norm::One => {
                let constant = lowered((f64::from(sum) - error - radius) / 2.0);
                Cut { second: other as f32 / 2.0, constant, ..Cut::default() }
            }
            Norm::Max => Cut { constant: lowered(-radius - error), ..Cut::default() },
        }
    }
}

#[inline(always)]
fn lowered(term: f64) -> f32 {
    (term - SLIP * term.abs()) as f32
}
