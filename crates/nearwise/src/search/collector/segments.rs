//! One query's way through several segments.
//!
//! Its own collector searches the first. Each later one gets a branch, since a structure may restart its collector.

use super::{Collector, Floor, NOBODY};
use crate::search::{Positions, Tombstones};
use crate::store::Row;

impl<'a> Collector<'a> {
    /// Lets no removed position be found.
    #[inline]
    pub fn hide(&mut self, removed: &'a Tombstones) {
        self.filter.removed = (removed.len() > 0).then_some(removed);
    }

    /// Goes on with the query of `trunk` in a segment of higher positions, which therefore lose its ties.
    pub fn branch(&mut self, trunk: &Self, positions: &'a Positions, excluded: Option<(u32, Row)>) {
        self.goal.positions = positions;
        self.goal.approximation.budget =
            trunk.goal.approximation.budget.map(|budget| budget.saturating_sub(trunk.cost.evaluations));
        let is_full = trunk.bound.position() != NOBODY;
        self.start(if is_full { trunk.farthest.next_down() } else { trunk.farthest }, excluded);
        if trunk.has_stopped() {
            self.reach = trunk.reach;
        }
        (self.filter, self.floor) = (trunk.filter, Floor { position: trunk.floor.position, ..Floor::default() });
    }

    /// Takes what a branch found.
    pub fn absorb(&mut self, branch: &mut Self) {
        for &key in &branch.hits {
            if key < self.bound {
                self.keep(key);
            }
        }
        self.counted += branch.counted;
        self.cost.evaluations += branch.cost.evaluations;
        self.cost.nodes += branch.cost.nodes;
        self.cost.bins += branch.cost.bins;
        self.cost.approximate |= branch.cost.approximate;
        if branch.hits.len() > branch.uncharged() {
            branch.restart();
        }
    }
}
