//! The Burkhard-Keller tree (1973).
//!
//! A node has its own pivot, and a child for each distance that occurs. Pick it for small whole distances and radii.

use crate::classic::Distances;
use crate::classic::tree::{Cell, Part, Shape, Tree};
use crate::error::Result;
use crate::search::Method;

/// Whole distances that spread wider than this are cut into rings like real ones.
const MOST_VALUES: f32 = 256.0;

pub fn build(distances: &Distances, method: &Method) -> Result<Tree> {
    Shape::with_leaves(method.leaf_size.unwrap_or(1)).grow(distances, &|part| {
        let slot = part.pivot_at(0)?;
        Ok(by_value(part, slot, method.arity))
    })
}

/// A cell for each whole distance to a pivot, or for each of `arity` rings of one width.
pub fn by_value(part: &Part, slot: usize, arity: Option<usize>) -> Vec<Cell> {
    let mut items = part.rest(&[slot]);
    let values = || items.iter().map(|&item| part.distance(slot, item));
    let (low, high) = (values().fold(f32::INFINITY, f32::min), values().fold(0.0, f32::max));
    let (width, last) = match arity {
        None if high - low <= MOST_VALUES && values().all(|value| value.fract() == 0.0) => (1.0, usize::MAX),
        _ => ((high - low) / arity.unwrap_or(8) as f32, arity.unwrap_or(8) - 1),
    };
    let ring = |&item: &usize| (((part.distance(slot, item) - low) / width) as usize).min(last);
    items.sort_by_key(ring);
    items.chunk_by(|a, b| ring(a) == ring(b)).map(|items| items.to_vec().into()).collect()
}
