//! Pestov's tree of decision functions.
//!
//! A node holds a function that changes no faster than the distance, and splits its items by its sign. So the
//! function's value at the query bounds the distance to either side. By default it is half the difference of the
//! distances to two centres, less its median. A user may also give each child a function of its own.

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
    let functions = decisions.choose(&part.rows, part.distances.cx)?;
    // A child's own function need only fall no faster than the distance, which under a metric is the same.
    let may_rise = functions.len() > 1 && part.distances.axioms.directed;
    test(part, &functions, may_rise)?;
    functions.iter().for_each(|(id, values)| part.function(*id, values, may_rise));
    if functions.iter().all(|(_, values)| values.iter().all(|&value| value == values[0])) {
        return Ok(Vec::new());
    }
    // A lone function is the first child's, and its negation the second's.
    let value = |child: usize, item: usize| functions.get(child).map_or(-functions[0].1[item], |own| own.1[item]);
    let mut cells = Vec::from_iter((0..functions.len().max(2)).map(|_| Cell::default()));
    for item in 0..part.rows.len() {
        let key = |child: usize| (value(child, item), cells[child].items.len());
        let least = (1..cells.len()).fold(0, |least, child| if key(child) < key(least) { child } else { least });
        cells[least].items.push(item);
    }
    cells.retain(|cell| !cell.items.is_empty());
    // Functions that leave the items together would be chosen again and again.
    Ok(if cells.len() > 1 { cells } else { Vec::new() })
}

fn test(part: &Part, functions: &[(u32, Vec<f64>)], may_rise: bool) -> Result<()> {
    for (at, rows) in part.rows.windows(2).enumerate().take(TESTS) {
        let pair = part.distances.measure(rows[0], &rows[1..])?[0];
        for (from, to, distance) in [(0, 1, pair.from), (1, 0, pair.to)] {
            for (_, values) in functions {
                let (fall, size) = (values[at + from] - values[at + to], values[at].abs());
                let change = if may_rise { fall } else { fall.abs() };
                if change > 0.0 && part.distances.audit.exceeds(narrow(change + size), distance + narrow(size)) {
                    let change = format!("it changes by {change} between rows {} and {}", rows[from], rows[to]);
                    let cause = format!("a decision function is not 1-Lipschitz: {change}, which are {distance} apart");
                    return Err(violation(rows, cause));
                }
            }
        }
    }
    Ok(())
}
