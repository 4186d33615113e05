//! One query's way through pages, each of which numbers its rows from 0.

use super::{Collector, Goal, NOBODY};
use crate::search::Positions;
use crate::store::Row;

impl Collector<'_> {
    /// Lends `task` the query as it stands, among rows that have these positions.
    pub fn among<T>(&mut self, positions: &Positions, task: impl FnOnce(&mut Collector) -> T) -> T {
        let own = positions.positions.iter().position(|&position| position == self.excluded.0);
        let (goal, excluded) =
            (Goal { positions, ..self.goal }, (self.excluded.0, own.map_or(NOBODY, |row| row as Row)));
        let mut lent = Collector { goal, excluded, hits: std::mem::take(&mut self.hits), ..*self };
        let outcome = task(&mut lent);
        let Collector { bound, farthest, reach, hits, is_heap, counted, cost, .. } = lent;
        *self = Self { bound, farthest, reach, hits, is_heap, counted, cost, ..*self };
        outcome
    }
}
