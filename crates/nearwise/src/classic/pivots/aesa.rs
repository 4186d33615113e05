//! AESA (Vidal, 1986).
//!
//! It stores the distance of every pair, so each item that a query evaluates becomes a pivot for all others. No
//! index evaluates less, and none takes more to build or to hold. Pick it for some thousands of very costly items.

use super::Candidate;
use crate::classic::Distances;
use crate::classic::audit::add_witnesses;
use crate::classic::bounds::Pairs;
use crate::classic::visit::{Classic, Step, Visit};
use crate::error::{Error, Result, require};
use crate::search::{Method, Structure};
use crate::store::{Row, split_by_sizes};

pub struct Aesa {
    pub(super) rows: usize,
    /// For each row as the pivot, its pairs with the rows before it.
    pub(super) pairs: Pairs,
}

impl Aesa {
    pub fn build(distances: &Distances, method: &Method) -> Result<Self> {
        let (rows, limit) = (distances.rows, method.max_items.unwrap_or(20_000));
        require!(rows <= limit, "aesa stores a distance for every pair, and {rows} items are over max_items = {limit}");
        add_witnesses(distances)?;
        let table = |rows: usize| {
            let (mut values, size) = (Vec::new(), first_of(rows));
            values.try_reserve_exact(size).map_err(|_| Error::Input(format!("aesa of {rows} items is too large")))?;
            while values.len() < size {
                values.resize(size.min(values.len() + (1 << 22)), 0.0);
                distances.cx.poll()?;
            }
            Result::Ok(values)
        };
        let (mut to, mut from) = (table(rows)?, table(if distances.axioms.directed { rows } else { 0 })?);
        let all = Vec::from_iter(0..rows as Row);
        let from_sizes = (0..rows).map(|row| row * usize::from(distances.axioms.directed));
        let lines = split_by_sizes(&mut to, 0..rows).into_iter().zip(split_by_sizes(&mut from, from_sizes));
        distances.cx.for_each(lines.collect(), |(to, from)| {
            let pairs = distances.measure(to.len() as Row, &all[..to.len()])?;
            to.iter_mut().zip(&pairs).for_each(|(to, pair)| *to = pair.to);
            from.iter_mut().zip(&pairs).for_each(|(from, pair)| *from = pair.from);
            distances.cx.advance(1);
            Ok(())
        })?;
        Ok(Self { rows, pairs: Pairs::new(to, from) })
    }

    /// The distance from a row to another as the pivot, and back.
    #[inline(always)]
    fn pair(&self, row: Row, pivot: Row) -> (f32, f32) {
        let at = first_of(row.max(pivot) as usize) + row.min(pivot) as usize;
        let (to, from) = (self.pairs.to[at], self.pairs.from[at]);
        if row < pivot { (to, from) } else { (from, to) }
    }
}

fn first_of(row: usize) -> usize {
    row * row.saturating_sub(1) / 2
}

impl Classic for Aesa {
    fn search(&self, visit: &mut Visit) -> Step<()> {
        let mut candidates = Candidate::all(self.rows);
        candidates.retain(|candidate| visit.wants(candidate.row, 0.0));
        while let Some(next) = (0..candidates.len()).min_by_key(|&at| candidates[at].score.to_bits()) {
            let pivot = candidates.remove(next).row;
            let known = visit.pivot(pivot)?;
            candidates.retain_mut(|candidate| {
                let pair = self.pair(candidate.row, pivot);
                candidate.survives(known, pair, visit)
                    && visit.wants(candidate.row, candidate.gap)
                    && !visit.accepts(candidate.row, || known.away + pair.1)
            });
        }
        Ok(())
    }

    fn structure(&self) -> Structure {
        Structure { bytes: self.pairs.bytes(), ..Structure::default() }
    }
}
