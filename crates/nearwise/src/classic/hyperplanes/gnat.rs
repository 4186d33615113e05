//! The geometric near-neighbour access tree (Brin, 1995).
//!
//! A node has many centres, and a ring from each of them to each cell. An evaluated centre rules out other cells
//! with their centres unevaluated. It trades a larger build for fewer evaluations than the binary trees.

use super::gh_tree::split;
use crate::classic::Distances;
use crate::classic::tree::{Pivots, Shape, Tree};
use crate::error::Result;
use crate::search::Method;

pub fn build(distances: &Distances, method: &Method) -> Result<Tree> {
    let mean_arity = method.arity.unwrap_or(32).min(distances.rows.max(2));
    let shape = Shape { pivots: Pivots::Lazy, ..Shape::with_leaves(method.leaf_size.unwrap_or(8)) };
    shape.grow(distances, &|part| {
        let mut cells = split(part, if part.depth == 0 { mean_arity } else { part.tag })?;
        let siblings = cells.len();
        for cell in &mut cells {
            // A child's arity follows its size.
            let share = (cell.items.len() * siblings) as f64 / part.rows.len() as f64;
            let most = (2 * mean_arity).min(cell.items.len() / 4).max(2);
            cell.tag = ((share * mean_arity as f64) as usize).clamp(2, most);
            let centre = cell.centre.map(|slot| part.pivot_row(slot));
            cell.items.extend(part.rows.iter().position(|&row| Some(row) == centre));
        }
        Ok(cells)
    })
}
