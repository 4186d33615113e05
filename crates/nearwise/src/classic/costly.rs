//! What `auto` builds where every distance is a call to the user's function.

use super::pivots::aesa::Aesa;
use super::pivots::neighbours::{NEIGHBOURS, Neighbours, PIVOTS};
use super::pivots::selection::Selection;
use super::{Adapter, Choice, Distances, check_claim};
use crate::error::Result;
use crate::search::{Method, PivotSelection, Plan, Trust, Wish};

/// Pivots prune more for their price than neighbours do, up to about this many.
const FIRST_PIVOTS: usize = 32;
/// The pivots that show whether anything can be pruned, and the fewest rows from which they can tell.
const SCOUTS: usize = 3;
const FEWEST_SCOUTED: usize = 32;
/// The shares of the items that one pivot rules out, at which all of them together would leave nine tenths and a tenth.
const HOPELESS: f64 = 0.1 / MOST_CALLS as f64;
const USEFUL: f64 = 2.3 / MOST_CALLS as f64;
/// The rows of a scout's column that stand for all, two by two.
const COMPARED: usize = 256;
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

/// The distances that the build may take for each row.
pub fn calls(wish: &Wish, directed: bool) -> usize {
    wish.expected_queries.map_or(MOST_CALLS, |queries| worth_building(queries, directed))
}

/// What to build, and why.
pub fn choose(distances: &Distances, wish: &Wish) -> Result<(Choice, Plan)> {
    let (rows, calls) = (distances.rows, calls(wish, distances.axioms.directed));
    let mut measurements = vec![("rows", rows as f64)];
    let plan = |method: Method, reason: &str, measurements| Plan {
        method: method.name(),
        reason: reason.into(),
        measurements,
    };
    if distances.axioms.trust == Trust::None {
        let reason = "nothing is assumed of the distance, so no index is safe";
        return Ok((Choice::Scan, plan(Method::scan(), reason, measurements)));
    }
    if calls < SCOUTS {
        return Ok((Choice::Scan, plan(Method::scan(), "so few queries would not repay a build", measurements)));
    }
    check_claim(distances)?;
    let mut selection = Selection::new(distances, calls);
    if rows >= FEWEST_SCOUTED {
        selection.extend(PivotSelection::FarthestFirst, SCOUTS)?;
        let (nearest, gaps) = scout(&selection, distances);
        let ruled_out = (gaps.len() - gaps.partition_point(|&gap| gap <= nearest)) as f64 / gaps.len() as f64;
        measurements.extend([("nearest_distance", nearest.into()), ("share_ruled_out", ruled_out)]);
        if ruled_out < HOPELESS && nearest > 0.0 {
            let useful = gaps[((1.0 - USEFUL) * gaps.len() as f64) as usize].into();
            measurements.push(("useful_radius", useful));
            let reason = "at the distance of a nearest neighbour, trial pivots rule out next to nothing, so no index \
                          helps; one is built if enough queries end within useful_radius";
            return Ok((Choice::Dormant(useful), plan(Method::scan(), reason, measurements)));
        }
    }
    let (index, method, reason) = grow(selection, distances, calls)?;
    measurements.extend(
        [("pivots", method.pivots), ("neighbours", method.arity)]
            .into_iter()
            .filter_map(|(name, count)| Some((name, count? as f64))),
    );
    Ok((Choice::Index(index), plan(method, reason, measurements)))
}

/// The index, whatever scouts would say.
pub fn build(distances: &Distances, wish: &Wish) -> Result<Adapter> {
    let calls = calls(wish, distances.axioms.directed);
    Ok(grow(Selection::new(distances, calls), distances, calls)?.0)
}

fn grow(selection: Selection, distances: &Distances, calls: usize) -> Result<(Adapter, Method, &'static str)> {
    if distances.rows / 2 <= calls {
        let reason = "there are so few items that the distances between all of them cost no more than a pivot table";
        let (method, index) = (Method::aesa(), Aesa::build(distances, &Method::aesa())?);
        return Ok((Adapter::new(Box::new(index), &method, distances), method, reason));
    }
    let neighbours = calls.saturating_sub(FIRST_PIVOTS) * NEIGHBOURS / (MOST_CALLS - FIRST_PIVOTS);
    let method = Method::pivots_and_neighbours().pivots(calls - neighbours).arity(neighbours);
    let index = Neighbours::build(selection, calls - neighbours, neighbours, distances)?;
    let reason = "calls to the distance are what costs, and this makes the fewest in memory linear in the items";
    Ok((Adapter::new(Box::new(index), &method, distances), method, reason))
}

/// The least distance from a scout to another row, and the bounds that scouts put between rows, in order. Both flatter
/// an index, so one is refused only where it is hopeless.
fn scout(selection: &Selection, distances: &Distances) -> (f32, Vec<f32>) {
    let (mut nearest, mut gaps) = (f32::INFINITY, Vec::new());
    let mut some = distances.shuffled();
    some.retain(|row| !selection.pivots.contains(row));
    some.truncate(COMPARED);
    for (column, &pivot) in selection.columns.iter().zip(&selection.pivots) {
        let others = column.iter().zip(0..).filter(|&(_, row)| row != pivot);
        nearest = others.map(|(pair, _)| pair.from).fold(nearest, f32::min);
        for (at, a) in some.iter().map(|&row| column[row as usize]).enumerate() {
            let earlier = some[..at].iter().rev().take(32).map(|&row| column[row as usize]);
            gaps.extend(earlier.map(|b| (a.to - b.to).max(b.from - a.from).max(0.0)));
        }
    }
    gaps.sort_unstable_by(f32::total_cmp);
    (nearest, gaps)
}
