//! The best-first driver (Hjaltason and Samet, 2000), shared by all classic trees.
//!
//! It always expands the node with the least lower bound, so a k-NN query evaluates no more than a range query at
//! its final distance would.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Collector, Context, Geometry, Probe, Structure};
use crate::error::Result;
use crate::store::Row;

/// A tree supplies its build and this. Node 0 is the root.
pub trait Tree: Send + Sync {
    fn expand(&self, node: u32, visit: &mut Visit) -> Result<()>;
    fn structure(&self) -> Structure;
}

/// One query's way through a tree. Every evaluation passes through here and is counted.
pub struct Visit<'a, 'c> {
    probe: &'a mut dyn Probe,
    out: &'a mut Collector<'c>,
    geometry: Geometry,
    /// The bound of the node being expanded, which its children inherit.
    bound: f64,
    /// Bounds are never negative, so their bits order them.
    queue: BinaryHeap<Reverse<(u64, u32)>>,
}

impl Visit<'_, '_> {
    /// Offers an inner node's pivot to the collector, and gives its pruning distance.
    pub fn pivot(&mut self, row: Row) -> Result<f64> {
        let evaluation = self.probe.evaluate(row)?;
        self.out.cost.nodes += 1;
        self.out.cost.evaluations += 1;
        self.out.offer(row, evaluation.reported);
        Ok(evaluation.pruning)
    }

    /// Offers a leaf's rows to the collector.
    pub fn leaf(&mut self, rows: &[Row]) -> Result<()> {
        self.out.cost.bins += 1;
        self.out.cost.evaluations += rows.len() as u64;
        self.probe.offer(rows, self.out)
    }

    /// Queues a node whose items lie between `low` and `high` from a pivot at `distance` from the query.
    pub fn ring(&mut self, node: u32, distance: f64, (low, high): (f64, f64)) {
        // Three computed distances enter the triangle inequality, and the third is no greater than the other two.
        let rounding = 2.0 * self.geometry.relative_error * (distance + high) + 3.0 * self.geometry.absolute_error;
        let bound = ((distance - high).max(low - distance) - rounding).max(self.bound) + 0.0;
        if self.reaches(bound) {
            self.queue.push(Reverse((bound.to_bits(), node)));
        }
    }

    fn reaches(&self, bound: f64) -> bool {
        bound <= self.probe.pruning_radius(self.out.reach())
    }
}

pub fn search_best_first(
    tree: &dyn Tree,
    probe: &mut dyn Probe,
    geometry: Geometry,
    out: &mut Collector,
    cx: &Context,
) -> Result<()> {
    let mut visit = Visit { probe, out, geometry, bound: 0.0, queue: BinaryHeap::from([Reverse((0, 0))]) };
    let mut next_poll = 0;
    while let Some(Reverse((bound, node))) = visit.queue.pop() {
        visit.bound = f64::from_bits(bound);
        if !visit.reaches(visit.bound) {
            break;
        }
        tree.expand(node, &mut visit)?;
        if visit.out.cost.evaluations >= next_poll {
            cx.poll()?;
            next_poll = visit.out.cost.evaluations + 64;
        }
    }
    Ok(())
}
