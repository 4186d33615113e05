//! The excluded-middle vantage-point forest (Yianilos, 1999).
//!
//! A node sets aside the items within `tau` of its median distance, and those make the next tree. A query of radius
//! at most `tau` then follows one path in each tree, so its worst case is known when the forest is built.

use std::sync::Mutex;

use super::vp_tree::{split, vantage_point};
use crate::classic::Distances;
use crate::classic::bounds::Margin;
use crate::classic::tree::{Cell, Grower, Part, Shape, Tree};
use crate::error::Result;
use crate::search::Method;

/// Once a tree keeps less than one item in this many, more trees would make the build quadratic.
const LEAST_SHARE: usize = 32;

pub fn build(distances: &Distances, method: &Method) -> Result<Tree> {
    let tau = distances.pruning_radius(method.tau.unwrap_or_default())?;
    let mut grower = Grower::new(distances, Shape::with_leaves(method.leaf_size.unwrap_or(8)).patient());
    let (mut rows, mut worst_case) = (distances.shuffled(), 0);
    while !rows.is_empty() {
        let (count, middle) = (rows.len(), Mutex::new(Vec::new()));
        worst_case += grower.plant(rows, &|part| {
            let [inner, aside, outer] = thirds(part, tau)?;
            middle.lock().expect("extending cannot panic").extend(aside.iter().map(|&item| part.rows[item]));
            part.set_aside(aside);
            Ok(vec![Cell::from(inner), Cell::from(outer)])
        })?;
        rows = middle.into_inner().expect("extending cannot panic");
        rows.sort_unstable();
        distances.random(count).shuffle(&mut rows);
        if (count - rows.len()) * LEAST_SHARE < count {
            // A plain tree promises nothing, so all of it counts.
            worst_case += rows.len();
            grower.plant(std::mem::take(&mut rows), &|part| split(part, 2, 0.5))?;
        }
    }
    let mut tree = grower.finish();
    // Under a quasi-metric a query may enter both children.
    tree.structure.worst_case = (!distances.axioms.directed).then_some(worst_case as u64);
    Ok(tree)
}

fn thirds(part: &mut Part, tau: f64) -> Result<[Vec<usize>; 3]> {
    let slot = vantage_point(part)?;
    let (rest, mut thirds) = (part.rest(&[slot]), <[Vec<usize>; 3]>::default());
    let mut values: Vec<_> = rest.iter().map(|&item| part.distance(slot, item)).collect();
    if !values.is_empty() {
        let median = *values.select_nth_unstable_by(rest.len() / 2, f32::total_cmp).1;
        // The same test as a search makes, so that rounding cannot let a query into both sides.
        let margin = Margin::of(&part.distances.geometry);
        let at_median = margin.widen(median.into(), median.into());
        for item in rest {
            let distance = part.distance(slot, item);
            let is_clear = margin.bound(at_median.gap(distance, distance)) > tau;
            thirds[if is_clear { 2 * usize::from(distance > median) } else { 1 }].push(item);
        }
    }
    Ok(thirds)
}
