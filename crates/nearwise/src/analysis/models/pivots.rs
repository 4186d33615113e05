//! Pivot tables: how many pivots pay, and what a cap on memory costs.

use super::{Distribution, check_radius};
use crate::error::Result;

/// A table of independent random pivots, asked at one radius.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PivotTable {
    discarded: f64,
}

/// How the cost of a pivot table grows with the items, by the memory that it is given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Regime {
    /// With a fixed number of pivots.
    Linear,
    /// With `b ln n` pivots, where `b` is too small: the cost is `n` to this power.
    Power(f64),
    /// With enough pivots.
    Logarithmic,
}

impl PivotTable {
    /// The model for these distances and this query radius.
    pub fn new(distances: &Distribution, radius: f64) -> Result<Self> {
        check_radius(radius)?;
        Ok(Self { discarded: distances.apart(radius) })
    }

    /// `e`: the chance that one pivot fails to discard an item.
    pub fn survival(&self) -> f64 {
        1.0 - self.discarded
    }

    /// `L = ln(1 / e)`.
    fn strength(&self) -> f64 {
        (-self.discarded).ln_1p().abs()
    }

    /// `T(k) = k + n e^k`.
    pub fn cost(&self, items: f64, pivots: f64) -> f64 {
        pivots + items * self.survival().powf(pivots)
    }

    /// `k* = ln(n L) / L`, or 0 where no pivot pays.
    pub fn best_pivots(&self, items: f64) -> f64 {
        match self.strength() {
            // One pivot discards everything.
            f64::INFINITY => 1.0,
            strength if items * strength <= 1.0 => 0.0,
            strength => (items * strength).ln() / strength,
        }
    }

    /// The growth with `per_log * ln n` pivots, or with `None` a fixed number.
    pub fn regime(&self, per_log: Option<f64>) -> Regime {
        match per_log.filter(|&per_log| per_log > 0.0).map_or(1.0, |per_log| 1.0 - per_log * self.strength()) {
            1.0.. => Regime::Linear,
            ..=0.0 => Regime::Logarithmic,
            exponent => Regime::Power(exponent),
        }
    }
}

impl Regime {
    /// The exponent of `n` in the cost.
    pub fn exponent(self) -> f64 {
        match self {
            Self::Linear => 1.0,
            Self::Power(exponent) => exponent,
            Self::Logarithmic => 0.0,
        }
    }

    /// `linear`, `power` or `logarithmic`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Linear => "linear",
            Self::Power(_) => "power",
            Self::Logarithmic => "logarithmic",
        }
    }
}
