//! The one float64 formula of each vector metric.

use fearless_simd::{f64x8, prelude::*};

use super::VectorMetric::{self, *};
use super::places::EARTH_RADIUS;
use super::rows::Rows;
use crate::kernel::reals::{Floats, Vector, exp, fold, ln, polynomial};
use crate::kernel::{dispatch, low_bits};
use crate::store::{Array, Row};

/// A sum of powers outside this range may have lost terms to underflow, or be near overflow.
const SAFE: std::ops::Range<f64> = 1e-280..1e305;

/// The square of a chord below which a series gives the angle.
const SMALL_CHORD: f64 = 1.0 / 256.0;

/// A metric over rows of one width.
#[derive(Clone)]
pub struct Formula {
    pub metric: VectorMetric,
    pub width: usize,
    /// Of each column, infinite where it does not wrap, and filled up to whole vectors. Empty if none wraps.
    pub period: Array<f64>,
}

/// The gaps between values less than two periods apart.
#[inline(always)]
pub fn wrapped<S: Simd>(difference: f64x8<S>, period: f64x8<S>) -> f64x8<S> {
    let gap = difference.abs();
    gap.min((gap - period).abs()).min((gap - (period + period)).abs())
}

/// The series of `2 asin(chord / 2)`, whose next term is below the last digit.
#[inline(always)]
fn small_angles<S: Simd>(squares: f64x8<S>) -> f64x8<S> {
    squares.sqrt() * polynomial(squares, [1.0, 1.0 / 24.0, 3.0 / 640.0, 5.0 / 7168.0, 35.0 / 294_912.0])
}

/// Queries, each with a list of rows.
pub struct Lists<'a> {
    pub all: &'a Rows,
    pub queries: &'a [Row],
    /// Where each query's rows end.
    pub ends: &'a [usize],
    pub rows: &'a [Row],
}

impl Lists<'_> {
    #[inline(always)]
    pub fn span(&self, query: usize) -> std::ops::Range<usize> {
        (if query == 0 { 0 } else { self.ends[query - 1] })..self.ends[query]
    }

    /// The squared distances between rows of two or three columns, added in the order of `reduce_sum`.
    #[inline(always)]
    fn narrow_squares<T: Copy + Into<f64>>(&self, width: usize, values: &[T], out: &mut [f64]) {
        for query in 0..self.queries.len() {
            let (own, span) = (self.queries[query] as usize, self.span(query));
            let point = [self.all.matrix.get(own, 0), self.all.matrix.get(own, 1), self.all.matrix.get(own, width - 1)];
            let square =
                |row: &[T], column: usize| (point[column] - row[column].into()) * (point[column] - row[column].into());
            let (rows, out) = (&self.rows[span.clone()], &mut out[span]);
            for at in 0..rows.len() {
                let row = &values[rows[at] as usize * width..][..width];
                out[at] = if width == 3 { square(row, 2) + square(row, 0) } else { square(row, 0) } + square(row, 1);
            }
        }
    }
}

impl Formula {
    /// The same bits as [`Self::distance`] gives, for all the lists. `out` has room for eight more.
    #[inline(always)]
    pub fn distances<S: Simd>(&self, simd: S, lists: &Lists, items: &Rows, out: &mut [f64]) {
        // In few dimensions a row would fill little of a vector, so eight rows share one.
        let is_narrow = matches!((self.metric, self.width), (Euclidean | Haversine, 2 | 3)) && self.period.is_empty();
        if is_narrow {
            match (items.matrix.onwards(0), self.width) {
                (Floats::Single(values), 3) => lists.narrow_squares(3, values, out),
                (Floats::Double(values), 3) => lists.narrow_squares(3, values, out),
                (Floats::Single(values), _) => lists.narrow_squares(2, values, out),
                (Floats::Double(values), _) => lists.narrow_squares(2, values, out),
            }
            let mut unknown = 0;
            for at in (0..lists.rows.len()).step_by(8) {
                let squares = f64x8::from_slice(simd, &out[at..][..8]);
                let (known, distances) = match self.metric {
                    Euclidean => (squares.simd_ge(SAFE.start), squares.sqrt()),
                    _ => (squares.simd_lt(SMALL_CHORD), small_angles(squares) * EARTH_RADIUS),
                };
                known.select(distances, f64x8::splat(simd, f64::NAN)).store_slice(&mut out[at..][..8]);
                unknown |= !known.to_bitmask() & low_bits((lists.rows.len() - at).min(8));
            }
            if unknown == 0 {
                return;
            }
        }
        for query in 0..lists.queries.len() {
            let vector = lists.all.vector(lists.queries[query]);
            for at in lists.span(query) {
                if !is_narrow || out[at].is_nan() {
                    out[at] = self.distance(simd, self.metric, vector, items.vector(lists.rows[at]));
                }
            }
        }
    }

    /// More than the relative and the absolute error of a distance.
    pub fn errors(&self) -> (f64, f64) {
        let periods: f64 = self.period.iter().filter(|period| period.is_finite()).sum();
        let terms = if matches!(self.metric, Minkowski(_) | JensenShannon) { 1000.0 } else { 32.0 };
        // A divergence can underflow before its root is taken.
        let underflow = if self.metric == JensenShannon { 1e-150 } else { 1e-320 };
        ((self.width as f64 + terms) * f64::EPSILON, 4.0 * f64::EPSILON * periods + underflow)
    }

    /// `metric` is the formula's own, or the true metric that stands in for it in pruning.
    #[inline(always)]
    pub fn distance<S: Simd>(&self, simd: S, metric: VectorMetric, a: Vector, b: Vector) -> f64 {
        let width = self.width;
        match metric {
            Euclidean | SquaredEuclidean | Cosine | Angular | Haversine => {
                let squares = fold!(simd, width, |sum, at, x = a, y = b| {
                    let gap = self.gaps(x, y, at);
                    sum + gap * gap
                });
                let square = squares.reduce_sum();
                match metric {
                    Euclidean if square >= SAFE.start => square.sqrt(),
                    Euclidean => self.rescaled(simd.level(), 2.0, a, b),
                    Cosine => (square / 2.0).min(2.0),
                    Angular => self.angle(simd, square, a, b),
                    Haversine => EARTH_RADIUS * self.angle(simd, square, a, b),
                    _ => square,
                }
            }
            Manhattan => fold!(simd, width, |sum, at, x = a, y = b| sum + self.gaps(x, y, at).abs()).reduce_sum(),
            Chebyshev => self.greatest_gap(simd, a, b),
            InnerProduct => -fold!(simd, width, |sum, at, x = a, y = b| sum + x * y).reduce_sum(),
            Minkowski(p) => self.minkowski(simd.level(), p, a, b),
            JensenShannon => self.jensen_shannon(simd.level(), a, b),
        }
    }

    /// Their sign means nothing.
    #[inline(always)]
    fn gaps<S: Simd>(&self, x: f64x8<S>, y: f64x8<S>, at: usize) -> f64x8<S> {
        match self.period.get(at..at + 8) {
            Some(period) => wrapped(x - y, f64x8::from_slice(x.simd, period)),
            None => x - y,
        }
    }

    #[inline(always)]
    fn greatest_gap<S: Simd>(&self, simd: S, a: Vector, b: Vector) -> f64 {
        fold!(simd, self.width, |most, at, x = a, y = b| most.max(self.gaps(x, y, at).abs())).reduce_max()
    }

    /// Between unit vectors, from the square of their chord. The arc cosine would lose half the digits at both ends.
    #[inline(always)]
    fn angle<S: Simd>(&self, simd: S, square: f64, a: Vector, b: Vector) -> f64 {
        if square < SMALL_CHORD {
            return small_angles(f64x8::splat(simd, square))[0];
        }
        let opposite = fold!(simd, self.width, |sum, at, x = a, y = b| sum + (x + y) * (x + y)).reduce_sum();
        2.0 * libm::atan2(square.sqrt(), opposite.sqrt())
    }

    fn minkowski(&self, level: fearless_simd::Level, p: f64, a: Vector, b: Vector) -> f64 {
        if p <= 16.0 && p == f64::from(p as u32) {
            let sum = dispatch!(level, simd => fold!(simd, self.width, |sum, at, x = a, y = b| {
                let gap = self.gaps(x, y, at).abs();
                let mut power = gap;
                for _ in 1..p as u32 {
                    power *= gap;
                }
                sum + power
            })
            .reduce_sum());
            if SAFE.contains(&sum) {
                return if p == 3.0 { libm::cbrt(sum) } else { libm::pow(sum, p.recip()) };
            }
        }
        self.rescaled(level, p, a, b)
    }

    /// Any Minkowski distance, in units of the greatest gap, so that no power overflows or vanishes.
    #[inline(never)]
    pub fn rescaled(&self, level: fearless_simd::Level, p: f64, a: Vector, b: Vector) -> f64 {
        dispatch!(level, simd => {
            let unit = self.greatest_gap(simd, a, b);
            if unit == 0.0 {
                return 0.0;
            }
            let powers = fold!(simd, self.width, |sum, at, x = a, y = b| {
                sum + exp(ln((self.gaps(x, y, at).abs() / unit).max(f64::MIN_POSITIVE)) * p)
            });
            unit * libm::pow(powers.reduce_sum(), p.recip())
        })
    }

    /// With `t = |x - y| / (x + y)`, a column adds `(x + y) / 4` times `(1 + t) ln(1 + t) + (1 - t) ln(1 - t)`.
    #[inline(never)]
    fn jensen_shannon(&self, level: fearless_simd::Level, a: Vector, b: Vector) -> f64 {
        const SERIES: [f64; 8] =
            [1.0, 1.0 / 6.0, 1.0 / 15.0, 1.0 / 28.0, 1.0 / 45.0, 1.0 / 66.0, 1.0 / 91.0, 1.0 / 120.0];
        let sum = dispatch!(level, simd => fold!(simd, self.width, |sum, at, x = a, y = b| {
            let (t, one) = ((x - y).abs() / (x + y).max(f64::MIN_POSITIVE), f64x8::splat(simd, 1.0));
            let direct = (one + t) * ln(one + t) + (one - t) * ln((one - t).max(f64::MIN_POSITIVE));
            // For a small `t` the two logarithms cancel.
            sum + (x + y) * t.simd_lt(0.125).select(t * t * polynomial(t * t, SERIES), direct)
        })
        .reduce_sum());
        (sum / 4.0).sqrt()
    }
}
