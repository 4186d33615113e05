//! What `auto` builds where every distance is a call to the user's function.

use super::pivots::aesa::Aesa;
use super::pivots::neighbours::{NEIGHBOURS, Neighbours, PIVOTS};
use super::pivots::selection::Selection;
use super::{Classic, Distances, check_claim};
use crate::error::Result;
use crate::search::{Method, PivotSelection, Plan, Trust, Wish};

/// Pivots prune more for their price than neighbours do, up to about this many.
const FIRST_PIVOTS: usize = 32;
/// The pivots that show whether distances differ at all.
const SCOUTS: usize = 3;
/// The distances that a row stores where queries never end.
const MOST_CALLS: usize = PIVOTS + NEIGHBOURS;

/// The distances for each row that make a build and its queries cost least together.
///
/// Each costs a scan, and k of them leave a query roughly 2 / k of a scan. The build never takes more than half of
/// what scanning for all the queries would.
fn worth_building(queries: usize, directed: bool) -> usize {
    let scans = queries / (1 + usize::from(directed));
    scans.saturating_mul(2).isqrt().min(scans / 2).min(MOST_CALLS)
}

/// The structure, unless a scan is best, and the reason.
pub fn choose(distances: &Distances, wish: &Wish) -> Result<(Option<Box<dyn Classic>>, Plan)> {
    let rows = distances.rows;
    let calls = wish.expected_queries.map_or(MOST_CALLS, |queries| worth_building(queries, distances.axioms.directed));
    let plan = |method: Method, reason: &str, mut measurements: Vec<_>| {
        measurements.insert(0, ("rows", rows as f64));
        Plan { method: method.name(), reason: reason.into(), measurements }
    };
    if distances.axioms.trust == Trust::None {
        return Ok((None, plan(Method::scan(), "nothing is assumed of the distance, so no index is safe", vec![])));
    }
    if calls < SCOUTS {
        return Ok((None, plan(Method::scan(), "so few queries would not repay a build", vec![])));
    }
    check_claim(distances)?;
    if rows / 2 <= calls {
        let reason = "there are so few items that the distances between all of them cost no more than a pivot table";
        return Ok((Some(Box::new(Aesa::build(distances, &Method::aesa())?)), plan(Method::aesa(), reason, vec![])));
    }
    let mut selection = Selection::new(distances, calls);
    selection.extend(PivotSelection::FarthestFirst, SCOUTS)?;
    let radius = selection.radius();
    if selection.columns.iter().flatten().filter(|pair| pair.to == radius).count() == SCOUTS * (rows - 1) {
        return Ok((None, plan(Method::scan(), "all distances measured are equal, so no index helps", vec![])));
    }
    let neighbours = calls.saturating_sub(FIRST_PIVOTS) * NEIGHBOURS / (MOST_CALLS - FIRST_PIVOTS);
    let index = Neighbours::build(selection, calls - neighbours, neighbours, distances)?;
    let reason = "calls to the distance are what costs, and this makes the fewest in memory linear in the items";
    let sizes = vec![("pivots", (calls - neighbours) as f64), ("neighbours", neighbours as f64)];
    Ok((Some(Box::new(index)), plan(Method::pivots_and_neighbours(), reason, sizes)))
}
