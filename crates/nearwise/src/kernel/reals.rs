//! Float64 sums over two vectors, with the same bits on every processor: eight fixed lanes and nothing fused.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::{f32x8, f64x8, prelude::*, u64x8};

#[derive(Clone, Copy)]
pub enum Floats<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
}

/// A vector that begins at the first of `values`, each multiplied by `factor`. Values past its end are read and
/// ignored, so that a short vector takes one load.
#[derive(Clone, Copy)]
pub struct Vector<'a> {
    pub values: Floats<'a>,
    pub factor: f64,
}

impl Vector<'_> {
    /// Eight values from `at`, and zeros from `width` on.
    #[inline(always)]
    pub fn load<S: Simd>(self, simd: S, at: usize, width: usize) -> f64x8<S> {
        let mut values = match self.values {
            Floats::Single(values) => {
                let (low, high) = f32x8::load_array(simd, eight(&values[at..])).widen();
                low.combine(high)
            }
            Floats::Double(values) => f64x8::load_array(simd, eight(&values[at..])),
        };
        if at + 8 > width {
            let lanes = f64x8::load_array(simd, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
            values = lanes.simd_lt((width - at) as u32 as f64).select(values, f64x8::splat(simd, 0.0));
        }
        values * self.factor
    }
}

#[inline(always)]
fn eight<T: Copy + Default>(values: &[T]) -> [T; 8] {
    #[cold]
    fn filled_up<T: Copy + Default>(values: &[T]) -> [T; 8] {
        std::array::from_fn(|at| values.get(at).copied().unwrap_or_default())
    }
    match values.first_chunk() {
        Some(chunk) => *chunk,
        None => filled_up(values),
    }
}

/// `fold!(simd, width, |sum, at, x = a, y = b| ...)` folds the lanes of vectors into eight sums, from zero.
macro_rules! fold {
    ($simd:expr, $width:expr, |$sum:ident, $at:ident, $($lanes:ident = $vector:ident),+| $next:expr) => {{
        let (mut $sum, mut $at) = (fearless_simd::f64x8::splat($simd, 0.0), 0);
        while $at < $width {
            $(let $lanes = $vector.load($simd, $at, $width);)+
            $sum = $next;
            $at += 8;
        }
        $sum
    }};
}
pub(crate) use fold;

/// `sum(coefficients[i] * x^i)`.
#[inline(always)]
pub fn polynomial<S: Simd, const N: usize>(x: f64x8<S>, coefficients: [f64; N]) -> f64x8<S> {
    let mut sum = f64x8::splat(x.simd, coefficients[N - 1]);
    for &coefficient in coefficients[..N - 1].iter().rev() {
        sum = sum * x + coefficient;
    }
    sum
}

/// The trait's own method is not always inlined.
#[inline(always)]
fn from_bits<S: Simd>(bits: u64x8<S>) -> f64x8<S> {
    bits.bitcast()
}

/// Adding it to a small number leaves the nearest integer in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// The natural logarithm of positive normal numbers, to a few units in the last place.
#[inline(always)]
pub fn ln<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    // x = m 2^e with m within a factor of sqrt 2 of 1, and ln m = 2 artanh((m - 1) / (m + 1)).
    let shifted: u64x8<S> = x.bitcast::<u64x8<S>>() + (1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let exponent = from_bits((shifted >> 52) + ROUNDER.to_bits()) - (ROUNDER + 1023.0);
    let m = from_bits((shifted & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits());
    let z = (m - 1.0) / (m + 1.0);
    let series = const {
        let (mut series, mut at) = ([0.0; 10], 0);
        while at < series.len() {
            (series[at], at) = (2.0 / (2 * at + 1) as f64, at + 1);
        }
        series
    };
    exponent * LN_2 + z * polynomial(z * z, series)
}

/// The exponential of numbers up to 0, with a relative error of a few times `(1 + |x|) 2^-53`, and at least `e^-700`.
#[inline(always)]
pub fn exp<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    let x = x.max(-700.0);
    let halvings = x * LOG2_E + ROUNDER;
    let series = const {
        let (mut series, mut at) = ([1.0; 14], 1);
        while at < series.len() {
            (series[at], at) = (series[at - 1] / at as f64, at + 1);
        }
        series
    };
    polynomial(x - (halvings - ROUNDER) * LN_2, series) * from_bits((halvings.bitcast::<u64x8<S>>() + 1023) << 52)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::{dispatch, levels};

    #[test]
    fn logarithms_and_exponentials_agree_with_the_standard_library() {
        let mut random = fastrand::Rng::with_seed(0);
        for (_, level) in levels() {
            for turn in 0..3000 {
                let y = -random.f64().powi(turn % 9) * 700.0;
                let x = [y.exp(), 1.0 + random.f64(), 1.0][turn as usize % 3];
                let (logarithm, power) = dispatch!(level, s => (ln(f64x8::splat(s, x))[7], exp(f64x8::splat(s, y))[0]));
                assert!((logarithm - x.ln()).abs() <= 4.0 * f64::EPSILON * x.ln().abs(), "ln {x}");
                assert!((power / y.exp() - 1.0).abs() <= 2.0 * f64::EPSILON * (1.0 - y), "exp {y}");
            }
        }
    }
}
