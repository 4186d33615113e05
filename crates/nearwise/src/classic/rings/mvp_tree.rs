//! The multi-vantage-point tree (Bozkaya and Özsoyoglu, 1997).
//!
//! Each of a node's pivots cuts every part that the earlier ones made, so few evaluations choose among many children.

use super::vp_tree::vantage_point;
use crate::classic::Distances;
use crate::classic::tree::{Cell, Shape, Tree};
use crate::error::Result;
use crate::search::Method;

pub fn build(distances: &Distances, method: &Method) -> Result<Tree> {
    let (arity, pivots) = (method.arity.unwrap_or(2), method.pivots.unwrap_or(2));
    Shape::with_leaves(method.leaf_size.unwrap_or(16)).patient().grow(distances, &|part| {
        let mut slots = vec![vantage_point(part)?];
        while slots.len() < pivots
            && let Some(item) = part.farthest(&slots, &part.rest(&slots))
        {
            slots.push(part.pivot_at(item)?);
        }
        let cut = |runs: Vec<Vec<usize>>, &slot| {
            runs.into_iter().flat_map(|run| part.quantiles(slot, run, arity, 1.0 / arity as f64)).collect()
        };
        Ok(slots.iter().fold(vec![part.rest(&slots)], cut).into_iter().map(Cell::from).collect())
    })
}
