//! The vantage-point tree (Uhlmann, 1991; Yianilos, 1993).
//!
//! A node cuts its items at quantiles of their distance to a pivot, and each child remembers the ring that it spans.
//! Builds in about n log n evaluations. Pick it for a costly metric of low intrinsic dimension.

use crate::classic::Distances;
use crate::classic::tree::{Cell, Part, Shape, Tree};
use crate::error::Result;
use crate::search::Method;

pub fn build(distances: &Distances, method: &Method) -> Result<Tree> {
    let arity = method.arity.unwrap_or(2);
    let inner_share = method.inner_share.unwrap_or(1.0 / arity as f64);
    let shape = Shape::with_leaves(method.leaf_size.unwrap_or(8)).patient();
    shape.grow(distances, &|part| split(part, arity, inner_share))
}

pub fn split(part: &mut Part, arity: usize, inner_share: f64) -> Result<Vec<Cell>> {
    let slot = vantage_point(part)?;
    Ok(part.quantiles(slot, part.rest(&[slot]), arity, inner_share).into_iter().map(Cell::from).collect())
}

/// Takes as a pivot the sampled item whose distances spread widest. This costs at most a quarter of the node itself.
pub fn vantage_point(part: &mut Part) -> Result<usize> {
    let size = (part.rows.len().isqrt() / 2).min(64);
    let mut best = (0.0, 0);
    for candidate in (0..size).filter(|_| size > 1) {
        let sample = part.distances.measure(part.rows[candidate], &part.rows[size..2 * size])?;
        let mean = sample.iter().map(|pair| f64::from(pair.to)).sum::<f64>() / size as f64;
        let spread: f64 = sample.iter().map(|pair| (f64::from(pair.to) - mean).abs()).sum();
        if spread > best.0 {
            best = (spread, candidate);
        }
    }
    part.pivot_at(best.1)
}
