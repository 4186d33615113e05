//! The Antipole tree (Cantone, Ferro, Pulvirenti, Reforgiato Recupero and Shasha, 2005).
//!
//! A set is split between the two ends of a far pair until no pair is found more than `sigma` apart. Then it is a
//! cluster around its approximate 1-median. So leaves are made by diameter, not by count.

use crate::classic::Distances;
use crate::classic::bounds::narrow;
use crate::classic::tree::{Shape, Tree};
use crate::error::Result;
use crate::search::Method;
use crate::store::Row;

/// The most entrants of a tournament. They are a random sample, as a part's rows are in a random order.
const ENTRANTS: usize = 243;

pub fn build(distances: &Distances, method: &Method) -> Result<Tree> {
    let given = method.cluster_diameter.map(|diameter| distances.pruning_radius(diameter).map(narrow));
    let sigma = given.unwrap_or_else(|| sigma(distances))?;
    Shape { planes: false, ..Shape::with_leaves(1) }.grow(distances, &|part| {
        let ends = tournament(distances, &part.rows, 2)?;
        if distances.measure(ends[0], &ends[1..])?[0].apart() <= sigma {
            part.pivot(tournament(distances, &part.rows, 1)?[0])?;
            return Ok(Vec::new());
        }
        let slots = [part.pivot(ends[0])?, part.pivot(ends[1])?];
        Ok(part.nearest_cells(&slots))
    })
}

/// A tenth below the median distance.
pub fn sigma(distances: &Distances) -> Result<f32> {
    let mut apart = Vec::new();
    for pair in distances.shuffled().chunks_exact(2).take(ENTRANTS) {
        apart.push(distances.measure(pair[0], &pair[1..])?[0].apart());
    }
    apart.sort_by(f32::total_cmp);
    Ok(apart.get(apart.len() / 2).map_or(0.0, |median| 0.9 * median))
}

/// Plays groups of three until `winners` are left: from each its most central row if that is 1, and else the others.
fn tournament(distances: &Distances, rows: &[Row], winners: usize) -> Result<Vec<Row>> {
    let mut players = rows[..rows.len().min(ENTRANTS)].to_vec();
    while players.len() > 2 {
        let mut next = players.split_off(players.len() - players.len() % 3);
        for group in players.chunks(3) {
            let matrix = distances.matrix(group)?;
            let mut order = [0, 1, 2];
            order.sort_by_key(|&at| matrix[at].iter().map(|pair| pair.apart()).sum::<f32>().to_bits());
            next.extend(if winners == 1 { &order[..1] } else { &order[1..] }.iter().map(|&at| group[at]));
        }
        players = next;
    }
    Ok(players)
}
