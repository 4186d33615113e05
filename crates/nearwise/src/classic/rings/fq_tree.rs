//! The fixed-queries tree (Baeza-Yates, Cunto, Manber and Wu, 1994), and its fixed-height form (1998).
//!
//! A BK tree in which all nodes of one depth share a pivot, so a query pays one evaluation for a whole level. The
//! fixed height tests every item against all pivots, as a pivot table does, without scanning a table.

use super::bk_tree::by_value;
use crate::classic::Distances;
use crate::classic::tree::{Shape, Tree};
use crate::error::Result;
use crate::search::Method;

/// Below a node of no more items, the levels of a fixed-height tree are stored as one.
const COMPRESSED: usize = 8;

pub fn build(distances: &Distances, method: &Method) -> Result<Tree> {
    let pivots = distances.shuffled();
    Shape::with_leaves(method.leaf_size.unwrap_or(8)).grow(distances, &|part| {
        let Some(&pivot) = pivots.get(part.depth) else { return Ok(Vec::new()) };
        let slot = part.pivot(pivot)?;
        Ok(by_value(part, slot, method.arity))
    })
}

pub fn build_fixed_height(distances: &Distances, method: &Method) -> Result<Tree> {
    let mut pivots = distances.shuffled();
    pivots.truncate(method.pivots.unwrap_or((2.0 * (distances.rows as f64).log2()).ceil() as usize).max(1));
    Shape { ancestors: pivots.len(), ..Shape::with_leaves(0).patient() }.grow(distances, &|part| {
        let left = &pivots[part.depth..];
        if left.len() == 1 || part.rows.len() <= COMPRESSED {
            return left.iter().try_for_each(|&pivot| part.pivot(pivot).map(drop)).map(|()| Vec::new());
        }
        let slot = part.pivot(left[0])?;
        Ok(by_value(part, slot, method.arity))
    })
}
