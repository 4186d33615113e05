//! Ring trees (BK, VP, the List of Clusters): their nodes, and the best arity and balance.

use super::recurrence::check_arity;
use super::{Distribution, Node, check_radius};
use crate::error::{Result, require};

/// The inner shares that are tried before the best is refined, and the least of them.
const GRID: usize = 256;
const LEAST_SHARE: f64 = 1e-290;

impl Node {
    /// A pivot, and `arity` rings round it. The innermost holds `inner_share` of the items, by default as many as each
    /// other. Ties between distances leave the rings less even.
    pub fn rings(distances: &Distribution, radius: f64, arity: usize, inner_share: Option<f64>) -> Result<Self> {
        check_radius(radius)?;
        check_arity(arity)?;
        let inner = inner_share.unwrap_or((arity as f64).recip());
        require!(0.0 < inner && inner < 1.0, "inner_share must be between 0 and 1, not {inner}");
        let share = |ring: usize| inner + (1.0 - inner) * ring as f64 / (arity - 1) as f64;
        Ok(cut_at(distances, radius, (0..arity - 1).map(|ring| distances.quantile(share(ring)))))
    }
}

fn cut_at(distances: &Distribution, radius: f64, cuts: impl Iterator<Item = f64>) -> Node {
    let edges = Vec::from_iter([f64::NEG_INFINITY].into_iter().chain(cuts).chain([f64::INFINITY]));
    let widened = |ring: &[f64], by: f64| distances.share_within(ring[1] + by) - distances.share_within(ring[0] - by);
    Node::of(1.0, edges.windows(2).map(|ring| (widened(ring, 0.0), widened(ring, radius))).collect())
}

/// The arity with the least exponent, and that exponent, where each of `k` equal children is entered with the chance
/// `1 / k + delta`. It serves ring trees and hyperplane trees alike.
pub fn best_arity(delta: f64) -> Result<(usize, f64)> {
    require!((0.0..=0.99999).contains(&delta), "delta must be from 0 to 0.99999, not {delta}");
    let exponent = |arity: usize| (delta * arity as f64).ln_1p() / (arity as f64).ln();
    let best = (2..).find(|&arity| exponent(arity + 1) >= exponent(arity)).expect("the exponent tends to 1");
    Ok((best, exponent(best)))
}

/// Where to cut a binary ring tree.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Unbalancing {
    /// The radius of the inner child.
    pub cut: f64,
    /// The share of the items in the inner child.
    pub inner_share: f64,
    /// The exponent of the cost.
    pub exponent: f64,
}

impl Unbalancing {
    /// The nodes on the outer path. A query visits all of them if its radius reaches the cut.
    pub fn path_length(&self, items: f64) -> f64 {
        items.ln() / -(-self.inner_share).ln_1p()
    }
}

/// The cut with the least exponent, of those whose children each hold at least `least_share`. A tree of `n` items can
/// have no less than `1 / n`.
pub fn best_unbalancing(distances: &Distribution, radius: f64, least_share: f64) -> Result<Unbalancing> {
    check_radius(radius)?;
    require!((0.0..=0.5).contains(&least_share), "the least share must be from 0 to 0.5, not {least_share}");
    // Good shares span hundreds of orders of magnitude, so the search is over ln(-ln(share)).
    let depth = |share: f64| (-share.ln()).ln();
    let at = |depth: f64| {
        let cut = distances.quantile((-depth.exp()).exp());
        let (inner_share, exponent) = (distances.share_within(cut), cut_at(distances, radius, [cut].into_iter()));
        Unbalancing { cut, inner_share, exponent: exponent.exponent() }
    };
    let (first, last) = (depth(1.0 - least_share.max(1e-9)), depth(least_share.max(LEAST_SHARE)));
    let (mut best, mut centre, mut reach) = (at(depth(0.5)), depth(0.5), last - first);
    for steps in [GRID, 16, 16, 16, 16, 16, 16] {
        let (low, high) = ((centre - reach).max(first), (centre + reach).min(last));
        reach = (high - low) / steps as f64;
        for depth in (0..=steps).map(|step| low + reach * step as f64) {
            let rival = at(depth);
            if rival.exponent < best.exponent - 1e-14 {
                (best, centre) = (rival, depth);
            }
        }
    }
    Ok(best)
}
