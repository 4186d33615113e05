//! The Voronoi tree (Dehne and Noltemeier, 1987).
//!
//! A node's centres are the one above it and the first items to arrive there. Later items pass to their nearest, so
//! covering radii never grow on the way down, and a query pays for the shared centre once.

use crate::classic::Distances;
use crate::classic::tree::{Shape, Tree};
use crate::error::Result;
use crate::search::Method;

pub fn build(distances: &Distances, method: &Method) -> Result<Tree> {
    let arity = method.arity.unwrap_or(3);
    Shape::with_leaves(arity - 1).grow(distances, &|part| {
        let mut slots = Vec::from_iter(part.centre.map(|slot| part.pivot(part.pivot_row(slot))).transpose()?);
        slots.extend(part.far_pivots(arity - slots.len(), 1)?);
        Ok(part.nearest_cells(&slots))
    })
}
