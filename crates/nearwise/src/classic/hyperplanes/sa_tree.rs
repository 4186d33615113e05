//! The spatial approximation tree (Navarro, 2002), and its dynamic form (Navarro and Reyes, 2008).
//!
//! An item becomes a neighbour of a node if it is nearer to the node than to every neighbour so far; the others go
//! below their nearest neighbour. The static tree meets the items by rising distance. The dynamic one meets them in
//! the order of insertion, when an item can choose only among the neighbours that exist.

use crate::classic::Distances;
use crate::classic::tree::{Cell, Part, Shape, Tree};
use crate::error::Result;
use crate::search::Method;

/// Where the neighbours are all far from each other, they would cost the square of their number.
pub const MOST_NEIGHBOURS: usize = 64;
/// The neighbours of a node of the dynamic tree, by default.
pub const ARITY: usize = 16;

pub fn build(distances: &Distances) -> Result<Tree> {
    Shape::with_leaves(1).grow(distances, &|part| {
        let (node, mut items) = node_and_items(part)?;
        items.sort_by_key(|&item| part.distance(node, item).to_bits());
        let cells = meet(part, node, items, MOST_NEIGHBOURS)?;
        let mut slots = vec![node];
        slots.extend(cells.iter().filter_map(|cell| cell.centre));
        let mut cells: Vec<_> = cells.into_iter().map(|cell| Cell { items: Vec::new(), ..cell }).collect();
        part.rest(&slots).into_iter().for_each(|item| part.join_nearest(item, &mut cells));
        Ok(cells)
    })
}

pub fn build_dynamic(distances: &Distances, method: &Method) -> Result<Tree> {
    Shape::with_leaves(1).grow(distances, &|part| {
        let (node, items) = node_and_items(part)?;
        meet(part, node, items, method.arity.unwrap_or(ARITY))
    })
}

fn node_and_items(part: &mut Part) -> Result<(usize, Vec<usize>)> {
    let node = part.centre.map_or_else(|| part.pivot_at(0), Ok)?;
    Ok((node, part.rest(&[node])))
}

/// Whether an item at these distances becomes a neighbour of a node that has room for one.
pub fn is_neighbour(to_node: f32, to_neighbours: impl IntoIterator<Item = f32>) -> bool {
    to_neighbours.into_iter().all(|to_neighbour| to_node < to_neighbour)
}

/// A cell for each neighbour, with the items that came after it and found none nearer.
fn meet(part: &mut Part, node: usize, items: Vec<usize>, arity: usize) -> Result<Vec<Cell>> {
    let mut cells: Vec<Cell> = Vec::new();
    for item in items {
        let to_neighbours = cells.iter().filter_map(|cell| cell.centre).map(|slot| part.distance(slot, item));
        if cells.len() < arity && is_neighbour(part.distance(node, item), to_neighbours) {
            cells.push(Cell { centre: Some(part.pivot_at(item)?), ..Cell::default() });
        } else {
            part.join_nearest(item, &mut cells);
        }
    }
    Ok(cells)
}
