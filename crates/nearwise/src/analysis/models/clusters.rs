//! Trees of covering balls: overlap sets the exponent, and excess height multiplies the size of the answer.

use super::recurrence::check_arity;
use super::{Distribution, check_radius, snapped};
use crate::error::{Result, require};

const MAX_HEIGHT: usize = 1 << 20;

/// A tree of covering balls, asked at one radius.
#[derive(Clone, Debug, PartialEq)]
pub struct ClusterTree<'a> {
    distances: &'a Distribution,
    radius: f64,
    items: f64,
    arity: f64,
    mass: f64,
    height: usize,
}

impl<'a> ClusterTree<'a> {
    /// A balanced tree in which each ball has `arity` children, and each child covers `mass` of its parent.
    pub fn new(distances: &'a Distribution, radius: f64, items: f64, arity: usize, mass: f64) -> Result<Self> {
        check_radius(radius)?;
        check_arity(arity)?;
        require!((1.0..f64::INFINITY).contains(&items), "n must be at least 1, not {items}");
        let arity = arity as f64;
        require!(snapped(mass * arity) >= 1.0 && mass < 1.0, "mass must be at least 1/arity and under 1, not {mass}");
        Ok(Self { distances, radius, items, arity, mass, height: snapped(items.log(arity)).ceil().max(1.0) as usize })
    }

    /// The same tree, unbalanced to this height.
    pub fn with_height(self, height: usize) -> Result<Self> {
        let least = self.height;
        require!((least..=MAX_HEIGHT).contains(&height), "height must be from {least} to {MAX_HEIGHT}, not {height}");
        Ok(Self { height, ..self })
    }

    /// The levels.
    pub fn height(&self) -> usize {
        self.height
    }

    /// `log_k(k p)`, which is 0 without overlap.
    pub fn exponent(&self) -> f64 {
        snapped(self.arity * self.mass).log(self.arity)
    }

    /// The distances that a query computes.
    pub fn cost(&self) -> f64 {
        self.sum(|reach| self.distances.share_within(reach))
    }

    /// The cost if `x^D` may pass 1, as it does in the published closed forms. `None` for a histogram.
    pub fn unclamped_cost(&self) -> Option<f64> {
        self.distances.power().map(|dimension| self.sum(|reach| reach.powf(dimension)))
    }

    /// A bound on the cost in closed form, for one dimension and balls that overlap.
    pub fn upper_bound(&self) -> Option<f64> {
        let Self { radius, items, arity, mass, .. } = *self;
        (self.distances.power() == Some(1.0) && self.exponent() > 0.0).then(|| {
            let overlap = (arity - 1.0) * items.powf(self.exponent()) / ((arity * mass - 1.0) * (1.0 - mass));
            overlap + (arity / (arity - 1.0) + self.height as f64 - items.log(arity)) * radius * items
        })
    }

    /// The nodes of each level, times the chance that a query reaches their parent.
    fn sum(&self, chance: impl Fn(f64) -> f64) -> f64 {
        let level = |depth: i32| {
            let parent = self.distances.quantile(self.mass.powi(depth));
            self.items.min(self.arity.powi(depth + 1)) * chance(parent + self.radius)
        };
        (0..self.height as i32).map(level).sum()
    }
}
