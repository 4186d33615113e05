//! The bisector tree (Kalantari and McDonald, 1983).
//!
//! The shape of the generalised hyperplane tree, bounded by covering radii in place of hyperplanes.

use crate::classic::Distances;
use crate::classic::hyperplanes::gh_tree::split;
use crate::classic::tree::{Shape, Tree};
use crate::error::Result;
use crate::search::Method;

pub fn build(distances: &Distances, method: &Method) -> Result<Tree> {
    Shape { planes: false, ..Shape::with_leaves(method.leaf_size.unwrap_or(8)) }.grow(distances, &|part| split(part, 2))
}
