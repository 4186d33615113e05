//! The cost models of Navarro (2009) and the concentration bounds of Pestov (2013), corrected where the published form
//! is wrong.
//!
//! A cost is the number of distances that one query computes. The models explain trends: they take pivots to be
//! independent and give every subtree the distribution of the whole, so they cannot rank one family against another.
//!
//! ```
//! use nearwise::analysis::models::{Distribution, best_unbalancing};
//!
//! let distances = Distribution::dimension(6.0)?;
//! let best = best_unbalancing(&distances, distances.quantile(0.0001), 0.0)?;
//! assert_eq!(format!("{:.3}", best.exponent), "0.522");
//! # Ok::<(), nearwise::Error>(())
//! ```

mod bounds;
mod catalogue;
mod clusters;
mod distribution;
mod pivots;
mod recurrence;
mod rings;
#[cfg(test)]
mod tests;

pub use bounds::{BinFloor, Concentration, bin_dimension, bins_opened, hamming_concentration, sample_size};
pub use catalogue::{Figure, INPUTS, MODELS, Model, evaluate};
pub use clusters::ClusterTree;
pub use distribution::Distribution;
pub use pivots::{PivotTable, Regime};
pub use recurrence::Node;
pub use rings::{Unbalancing, best_arity, best_unbalancing};

use crate::error::{Result, require};

fn check_radius(radius: f64) -> Result<()> {
    require!((0.0..f64::INFINITY).contains(&radius), "radius must be a number, 0 or more, not {radius}");
    Ok(())
}

/// Undoes the rounding of a product or quotient that stands for a whole number.
fn snapped(value: f64) -> f64 {
    if (value - value.round()).abs() <= 1e-12 * value.abs() { value.round() } else { value }
}
