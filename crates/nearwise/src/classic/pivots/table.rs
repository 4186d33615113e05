//! The pivot table, and LAESA (Micó, Oncina and Vidal, 1994).
//!
//! Both store every item's distances to k pivots, and evaluate the items that those leave by rising bound. The plain
//! table evaluates all pivots first. LAESA takes the pivot of least bound next, and may rule pivots out too.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fearless_simd::Simd;

use super::selection::Selection;
use super::{Candidate, prefetch_span};
use crate::classic::Distances;
use crate::classic::bounds::{Known, Pair, Pairs, Trail};
use crate::classic::visit::{Classic, Step, Visit};
use crate::error::Result;
use crate::search::{Method, PivotSelection, Structure};
use crate::store::{Array, Row};

pub struct Table {
    pub rows: usize,
    pub pivots: Array<Row>,
    /// By row, and then by pivot.
    pub pairs: Pairs,
}

pub struct Laesa(pub Table);

impl Table {
    pub fn build(distances: &Distances, method: &Method) -> Result<Self> {
        let rule = method.pivot_selection.unwrap_or(PivotSelection::FarthestFirst);
        let count = method.pivots.unwrap_or(if rule == PivotSelection::Sparse { 256 } else { 32 });
        let mut selection = Selection::new(distances, count);
        selection.extend(rule, count)?;
        Self::of(&selection, distances)
    }

    pub fn of(selection: &Selection, distances: &Distances) -> Result<Self> {
        let by_row = |direction: fn(Pair) -> f32| {
            let mut values = Vec::with_capacity(distances.rows * selection.pivots.len());
            for row in 0..distances.rows {
                values.extend(selection.columns.iter().map(|column| direction(column[row])));
                if row % (1 << 12) == 0 {
                    distances.cx.poll()?;
                }
            }
            Result::Ok(values)
        };
        let from = if distances.axioms.directed { by_row(|pair| pair.from)? } else { Vec::new() };
        let pairs = Pairs::new(by_row(|pair| pair.to)?, from);
        Ok(Self { rows: distances.rows, pivots: selection.pivots.clone().into(), pairs })
    }

    #[inline(always)]
    pub fn pair(&self, row: Row, slot: usize) -> (f32, f32) {
        let at = row as usize * self.pivots.len() + slot;
        (self.pairs.to[at], self.pairs.from[at])
    }

    #[inline(always)]
    pub fn prefetch<S: Simd>(&self, simd: S, row: Row) {
        prefetch_span(simd, &self.pairs.to[row as usize * self.pivots.len()..][..self.pivots.len()]);
    }

    /// A row's widest gap to the first pivots.
    #[inline(always)]
    pub fn gap(&self, row: Row, trail: &Trail) -> f32 {
        trail.gap(0, &self.pairs, row as usize * self.pivots.len())
    }

    /// The shortest way to a row through one of the first pivots.
    pub fn detour(&self, row: Row, trail: &Trail) -> f32 {
        trail.detour(0, &self.pairs, row as usize * self.pivots.len())
    }

    fn by_rising_gap(&self, mut candidates: Vec<Candidate>, trail: &Trail, visit: &mut Visit) -> Step<()> {
        candidates.retain(|it| visit.reaches(it.gap) && !visit.accepts(it.row, || self.detour(it.row, trail)));
        let mut queue = BinaryHeap::from_iter(candidates.iter().map(|it| Reverse((it.gap.to_bits(), it.row))));
        while let Some(Reverse((gap, row))) = queue.pop()
            && visit.reaches(f32::from_bits(gap))
        {
            if visit.wants(row, f32::from_bits(gap)) {
                visit.item(row)?;
            }
        }
        Ok(())
    }

    fn others(&self) -> Vec<Candidate> {
        let (mut candidates, mut pivots) = (Candidate::all(self.rows), self.pivots.to_vec());
        pivots.sort_unstable();
        for &pivot in pivots.iter().rev() {
            candidates.swap_remove(pivot as usize);
        }
        candidates
    }
}

impl Classic for Table {
    fn search(&self, visit: &mut Visit) -> Step<()> {
        let mut trail = Trail::default();
        for &pivot in self.pivots.iter() {
            trail.push(visit.pivot(pivot)?);
        }
        let mut candidates = self.others();
        candidates.iter_mut().for_each(|candidate| candidate.gap = self.gap(candidate.row, &trail));
        self.by_rising_gap(candidates, &trail, visit)
    }

    fn structure(&self) -> Structure {
        Structure { bytes: self.pivots.bytes() + self.pairs.bytes(), ..Structure::default() }
    }
}

impl Classic for Laesa {
    fn search(&self, visit: &mut Visit) -> Step<()> {
        let (Self(table), count) = (self, self.0.pivots.len());
        let (mut candidates, mut trail) = (table.others(), Trail::default());
        (0..count).for_each(|_| trail.push(Known::NOTHING));
        let mut pivots =
            Vec::from_iter(table.pivots.iter().map(|&row| Candidate { row, gap: 0.0, score: 0.0 }).zip(0..));
        while let Some(next) = (0..pivots.len()).min_by_key(|&at| pivots[at].0.gap.to_bits()) {
            let ((pivot, slot), before) = (pivots.swap_remove(next), candidates.len());
            let known = visit.pivot(pivot.row)?;
            (trail.least[slot], trail.most[slot], trail.away[slot]) = (known.least, known.most, known.away);
            candidates.retain_mut(|candidate| candidate.survives(known, table.pair(candidate.row, slot), visit));
            // A pivot that is too far to be a hit still prunes, so it goes only once pivots have stopped doing that.
            let are_spent = 2 * pivots.len() <= count && candidates.len() == before;
            pivots.retain_mut(|(pivot, _)| pivot.survives(known, table.pair(pivot.row, slot), visit) || !are_spent);
            visit.cx.poll()?;
        }
        table.by_rising_gap(candidates, &trail, visit)
    }

    fn structure(&self) -> Structure {
        self.0.structure()
    }
}
