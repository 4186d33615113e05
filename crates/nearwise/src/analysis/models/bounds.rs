//! Why no tree escapes high dimension: concentration of measure, VC dimension, and the floor on bins opened.

use std::f64::consts::E;

use super::distribution::{MAX_BITS, binomial};
use super::snapped;
use crate::error::{Result, require};

/// The most mass that lies outside the `eps`-neighbourhood of a half of the space.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Concentration {
    /// For an open neighbourhood.
    pub open: f64,
    /// For a closed one.
    pub closed: f64,
    /// The bound `exp(-2 eps² d)`, which fails for open neighbourhoods in the smallest cubes.
    pub chernoff: f64,
}

/// The concentration function of the Hamming cube of an odd number of bits, by Harper's theorem. `eps` is a share of
/// the bits.
pub fn hamming_concentration(bits: usize, eps: f64) -> Result<Concentration> {
    require!(bits % 2 == 1 && bits < MAX_BITS, "bits must be odd and under {MAX_BITS}, not {bits}");
    require!((0.0..=1.0).contains(&eps), "eps must be from 0 to 1, not {eps}");
    let flips = snapped(eps * bits as f64);
    let tail =
        |beyond: f64| (bits / 2 + beyond as usize..=bits).rev().fold(0.0, |sum, ones| sum + binomial(bits, ones));
    Ok(Concentration {
        open: tail(flips.ceil().max(1.0)),
        closed: tail(flips.floor() + 1.0),
        chernoff: (-2.0 * eps * flips).exp(),
    })
}

/// So many independent points put every set of a family of this VC dimension within `eps` of its true mass, with
/// confidence `1 - delta`. Safe, and very loose.
pub fn sample_size(vc_dimension: f64, eps: f64, delta: f64) -> Result<f64> {
    check_vc(vc_dimension)?;
    require!(0.0 < eps && eps < 1.0 && 0.0 < delta && delta < 1.0, "eps and delta must be between 0 and 1");
    let each = (2.0 * E * E / eps * (2.0 * E / eps).ln()).ln();
    Ok((128.0 / (eps * eps) * (vc_dimension * each + (8.0 / delta).ln())).ceil())
}

/// A bound on the VC dimension of the bins at this depth of a tree, from that of its decision functions.
pub fn bin_dimension(depth: usize, vc_dimension: f64) -> Result<f64> {
    check_vc(vc_dimension)?;
    require!(depth >= 1, "depth must be at least 1");
    Ok(2.0 * depth as f64 * vc_dimension * (3.0 * depth as f64).log2())
}

fn check_vc(dimension: f64) -> Result<()> {
    require!((1.0..f64::INFINITY).contains(&dimension), "vc_dimension must be at least 1, not {dimension}");
    Ok(())
}

/// The fewest bins that a query opens, however clever the tree.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct BinFloor {
    /// The bins.
    pub bins: f64,
    /// The share of the queries that may open fewer.
    pub exceptions: f64,
}

/// The floor for queries of radius `2 delta`, where neither a bin's mass nor the concentration function at `delta` is
/// above `mass`.
pub fn bins_opened(mass: f64) -> Result<BinFloor> {
    require!(0.0 < mass && mass <= 0.25, "mass must be above 0 and at most 0.25, not {mass}");
    Ok(BinFloor { bins: snapped(0.5 / mass.sqrt()).ceil(), exceptions: mass.sqrt() / 2.0 })
}
