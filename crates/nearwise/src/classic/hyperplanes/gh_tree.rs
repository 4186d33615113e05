//! The generalised hyperplane tree (Uhlmann, 1991).
//!
//! Each item goes to the nearer of a node's centres, and a query enters a cell only if it is close to the hyperplanes
//! between that cell's centre and the others.

use crate::classic::Distances;
use crate::classic::tree::{Cell, Part, Shape, Tree};
use crate::error::Result;
use crate::search::Method;

pub fn build(distances: &Distances, method: &Method) -> Result<Tree> {
    Shape::with_leaves(method.leaf_size.unwrap_or(8)).grow(distances, &|part| split(part, method.arity.unwrap_or(2)))
}

/// Far centres prune well, but the farthest of all items is an outlier that splits off little. So a sample is taken.
pub fn split(part: &mut Part, arity: usize) -> Result<Vec<Cell>> {
    let slots = part.far_pivots(arity, arity.saturating_mul(3))?;
    Ok(part.nearest_cells(&slots))
}
