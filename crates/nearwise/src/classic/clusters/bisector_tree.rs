//! The bisector tree (Kalantari and McDonald, 1983).
//!
//! The shape of the generalised hyperplane tree, bounded by covering radii in place of hyperplanes.

use crate::classic::Distances;
use crate::classic::hyperplanes::gh_tree::split;
use crate::classic::tree::{Cell, Part, Shape, Tree, cut_by_rank};
use crate::error::Result;
use crate::search::Method;

pub fn build(distances: &Distances, method: &Method) -> Result<Tree> {
    let shape = Shape { planes: false, ..Shape::with_leaves(method.leaf_size.unwrap_or(8)) };
    shape.grow(distances, &|part| match method.inner_share {
        Some(share) => split_at(part, share),
        None => split(part, 2),
    })
}

/// Gives the first centre this share of the items: those that are nearest to it, for how far the second is.
fn split_at(part: &mut Part, share: f64) -> Result<Vec<Cell>> {
    let slots = part.far_pivots(2, 6)?;
    let [first, second] = slots[..] else { return Ok(part.nearest_cells(&slots)) };
    let runs =
        cut_by_rank(part.rest(&slots), |item| part.distance(first, item) - part.distance(second, item), 2, share);
    Ok(runs.into_iter().zip(slots).map(|(items, slot)| Cell { items, centre: Some(slot), tag: 0 }).collect())
}
