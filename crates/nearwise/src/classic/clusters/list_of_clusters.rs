//! List of Clusters (Chávez and Navarro, 2005).
//!
//! Each centre takes its nearest remaining items, or all within a radius, so a query ball inside one cluster rules out
//! all later ones. Builds in n² / 2m evaluations for clusters of m. Pick it when balanced trees stop pruning.

use std::sync::Mutex;

use crate::classic::Distances;
use crate::classic::bounds::narrow;
use crate::classic::tree::{Cell, Shape, Tree};
use crate::error::Result;
use crate::search::Method;

const CLUSTER: usize = 1;

pub fn build(distances: &Distances, method: &Method) -> Result<Tree> {
    let size = method.cluster_size.unwrap_or(distances.rows.isqrt());
    let radius = method.cluster_radius.map(|radius| distances.pruning_radius(radius).map(narrow)).transpose()?;
    // Each row's distances to the centres so far, added up. The greatest makes the next centre.
    let sums = Mutex::new(vec![0.0; distances.rows]);
    // Every link of the list copies its ancestors' distances for all later rows, so it keeps few.
    Shape { ancestors: 4, ..Shape::with_leaves(0).patient() }.grow(distances, &|part| {
        if part.tag == CLUSTER {
            return Ok(Vec::new());
        }
        let mut sums = sums.lock().expect("only one link is split at a time");
        let sum = |item: &usize| f64::to_bits(sums[part.rows[*item] as usize]);
        let slot = part.pivot_at((0..part.rows.len()).max_by_key(sum).unwrap_or_default())?;
        let rest = part.rest(&[slot]);
        rest.iter().for_each(|&item| sums[part.rows[item] as usize] += f64::from(part.distance(slot, item)));
        let runs = if let Some(radius) = radius {
            <[_; 2]>::from(rest.into_iter().partition(|&item| part.distance(slot, item) <= radius)).into()
        } else {
            let (arity, share) = (if rest.len() > size { 2 } else { 1 }, size as f64 / rest.len() as f64);
            part.quantiles(slot, rest, arity, share)
        };
        Ok(runs.into_iter().zip([CLUSTER, 0]).map(|(items, tag)| Cell { items, centre: None, tag }).collect())
    })
}
