//! Pestov's tree of decision functions.
//!
//! A node holds a function that changes no faster than the distance, and splits its items by its sign. So the
//! function's value at the query bounds the distance to either side. By default it is half the difference of the
//! distances to two centres, less its median.

use super::Distances;
use super::audit::violation;
use super::bounds::narrow;
use super::tree::{Cell, Part, Pivots, Shape, Tree, cut_by_rank};
use crate::error::Result;
use crate::search::{Decisions, Method};

/// The pairs of a node on which a user's function is tested.
const TESTS: usize = 8;

pub fn build(distances: &Distances, method: &Method) -> Result<Tree> {
    let shape = Shape::with_leaves(method.leaf_size.unwrap_or(8));
    let Some(decisions) = distances.space.own_decisions() else { return shape.grow(distances, &by_difference) };
    distances.mark_rounded();
    Shape { pivots: Pivots::Functions, ..shape }.grow(distances, &|part| by_function(part, decisions))
}

fn by_difference(part: &mut Part) -> Result<Vec<Cell>> {
    let slots = part.far_pivots(2, usize::MAX)?;
    let [minus, plus] = slots[..] else { return Ok(Vec::new()) };
    let sides = cut_by_rank(part.rest(&slots), |item| part.distance(minus, item) - part.distance(plus, item), 2, 0.5);
    Ok(sides.into_iter().zip(slots).map(|(items, slot)| Cell { items, centre: Some(slot), tag: 0 }).collect())
}

fn by_function(part: &mut Part, decisions: &dyn Decisions) -> Result<Vec<Cell>> {
    let (id, values) = decisions.choose(&part.rows, part.distances.cx)?;
    for (rows, values) in part.rows.windows(2).zip(values.windows(2)).take(TESTS) {
        let pair = part.distances.measure(rows[0], &rows[1..])?[0];
        let (change, distance, size) = ((values[0] - values[1]).abs(), pair.to.min(pair.from), values[0].abs());
        if part.distances.audit.exceeds(narrow(change + size), distance + narrow(size)) {
            let change = format!("it changes by {change} between rows {} and {}", rows[0], rows[1]);
            let cause = format!("a decision function is not 1-Lipschitz: {change}, which are {distance} apart");
            return Err(violation(rows, cause));
        }
    }
    part.function(id, &Vec::from_iter(values.iter().copied().map(narrow)));
    if values.iter().all(|&value| value == values[0]) {
        return Ok(Vec::new());
    }
    let mut sides = [Cell::default(), Cell::default()];
    for (item, &value) in values.iter().enumerate() {
        let is_plus = if value == 0.0 { sides[1].items.len() < sides[0].items.len() } else { value > 0.0 };
        sides[usize::from(is_plus)].items.push(item);
    }
    // A function that leaves one side empty would be chosen again and again.
    Ok(if sides.iter().any(|side| side.items.is_empty()) { Vec::new() } else { sides.into() })
}
