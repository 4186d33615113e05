//! Pivots and neighbours: as near to AESA as linear memory allows.
//!
//! A query evaluates the pivots of a table for as long as they rule items out, and then the likeliest items. Each
//! item also stores its distances to some near ones, so every evaluated item is a pivot for those. It is what `auto`
//! builds for a user's function, where only the number of calls matters.

use super::Candidate;
use super::codes::{Codes, add_scores, keep_least, widen_gaps};
use super::graph::Graph;
use super::selection::Selection;
use super::table::Table;
use crate::classic::Distances;
use crate::classic::bounds::{Known, Trail, widest};
use crate::classic::visit::{Classic, Step, Visit};
use crate::error::Result;
use crate::kernel::{SetBits, dispatch};
use crate::search::{PivotSelection, Structure};
use crate::store::Row;

pub const PIVOTS: usize = 54;
pub const NEIGHBOURS: usize = 24;
const FAR_PIVOTS: usize = 40;
/// The floor of a row that has been evaluated.
const DONE: f32 = f32::INFINITY;

pub struct Neighbours {
    table: Table,
    codes: Codes,
    graph: Graph,
}

impl Neighbours {
    pub fn build(mut selection: Selection, pivots: usize, arity: usize, distances: &Distances) -> Result<Self> {
        // Far pivots prune best, until they are outliers that see all items alike.
        selection.extend(PivotSelection::FarthestFirst, pivots.min(FAR_PIVOTS))?;
        selection.extend(PivotSelection::Random, pivots)?;
        // Where every row is a duplicate of a pivot, the table knows all there is.
        let arity = if selection.pivots.len() < pivots { 0 } else { arity };
        let (table, codes) = (Table::of(&selection, distances)?, Codes::of(&selection, distances.axioms.directed));
        drop(selection);
        let graph = Graph::build(&codes, table.pivots.len(), arity, distances)?;
        Ok(Self { table, codes, graph })
    }
}

impl Classic for Neighbours {
    fn search(&self, visit: &mut Visit) -> Step<()> {
        let floors = vec![0.0; self.table.rows];
        let mut search = Search { index: self, trail: Trail::default(), floors, early: Vec::new() };
        let mut candidates = search.sweep(visit)?;
        search.narrow(&mut candidates, visit)?;
        search.finish(candidates, visit)
    }

    fn structure(&self) -> Structure {
        let bytes = self.table.structure().bytes + self.codes.codes.bytes() + self.graph.bytes();
        Structure { bytes, ..Structure::default() }
    }
}

struct Search<'a> {
    index: &'a Neighbours,
    trail: Trail,
    /// For each row, the widest gap that its evaluated neighbours prove.
    floors: Vec<f32>,
    /// The items evaluated while pivots were left, as some of them may be pivots.
    early: Vec<(Row, Known)>,
}

impl Search<'_> {
    /// Tests all rows against one pivot after another, by their codes, until few are left.
    fn sweep(&mut self, visit: &mut Visit) -> Step<Vec<Candidate>> {
        let (Neighbours { table, codes, .. }, level) = (self.index, visit.cx.level);
        let wanted = visit.out.limit();
        let (mut gaps, mut scores) = (vec![0; table.rows], vec![0; wanted.map_or(0, |_| table.rows)]);
        let mut left = table.rows;
        while self.trail.len() < table.pivots.len() && left > (table.rows / 128).max(32) {
            let (column, known) = (codes.column(self.trail.len()), codes.encode(self.next_pivot(visit)?));
            add_scores(level, known, column, &mut scores);
            // The likeliest items give a k-NN query its reach. A guess from few pivots is worth few evaluations.
            let used = self.trail.len();
            let is_due = |&k: &usize| used == table.pivots.len() || (used.is_power_of_two() && used >= (2 * k).max(8));
            if let Some(k) = wanted.filter(is_due) {
                let (mut best, count) =
                    (Vec::new(), if used == table.pivots.len() { (2 * k).clamp(16, 256) } else { k });
                let is_open =
                    |&row: &Row| visit.wants(row, self.floors[row as usize]) && self.floors[row as usize] < DONE;
                keep_least(&scores, count, &mut best, |row| Some(row as Row).filter(is_open));
                best.into_iter().try_for_each(|(_, row)| self.try_early(row, visit))?;
            }
            left = widen_gaps(level, known, column, &mut gaps, codes.limit(|gap| visit.reaches(gap)));
            visit.cx.poll()?;
        }
        let (limit, mut candidates) = (codes.limit(|gap| visit.reaches(gap)), Vec::with_capacity(left));
        dispatch!(level, _simd => {
            for (start, block) in (0..).step_by(64).zip(gaps.chunks(64)) {
                let near = block.iter().zip(0..).fold(0, |near, (&gap, at)| near | u64::from(gap <= limit) << at);
                for row in SetBits(near).map(|at| start + at as Row) {
                    let candidate = self.candidate(row);
                    if self.is_open(&candidate, visit) {
                        candidates.push(candidate);
                    }
                }
            }
        });
        Ok(candidates)
    }

    /// Goes on through the pivots while they rule out more items than they cost.
    fn narrow(&mut self, candidates: &mut Vec<Candidate>, visit: &mut Visit) -> Step<()> {
        let table = &self.index.table;
        // A running mean of the items that a pivot rules out.
        let mut yields = candidates.len() as f32 / 2.0;
        while self.trail.len() < table.pivots.len() && yields >= 2.0 && candidates.len() > 1 {
            let (slot, before) = (self.trail.len(), candidates.len());
            let known = self.next_pivot(visit)?;
            candidates.retain_mut(|it| it.survives(known, table.pair(it.row, slot), visit) && self.is_open(it, visit));
            yields = (yields + (before - candidates.len()) as f32).min(candidates.len() as f32) / 2.0;
        }
        Ok(())
    }

    fn finish(&mut self, mut candidates: Vec<Candidate>, visit: &mut Visit) -> Step<()> {
        candidates
            .sort_unstable_by_key(|candidate| u64::from(candidate.score.to_bits()) << 32 | u64::from(candidate.row));
        // The likeliest settle the reach of a k-NN query. After them, the farthest rule out most of their neighbours.
        if visit.out.limit().is_some() && !visit.out.has_budget() {
            let likeliest = candidates.len() / 8;
            candidates[likeliest..].reverse();
        }
        for candidate in &candidates {
            if self.is_open(candidate, visit) {
                let known = visit.forward(candidate.row)?;
                self.spread(candidate.row, known);
            }
        }
        Ok(())
    }

    fn next_pivot(&mut self, visit: &mut Visit) -> Step<Known> {
        let pivot = self.index.table.pivots[self.trail.len()];
        let early = self.early.iter().find(|early| early.0 == pivot);
        let known = early.map_or_else(|| visit.pivot(pivot), |early| Ok(early.1))?;
        self.trail.push(known);
        self.spread(pivot, known);
        Ok(known)
    }

    fn try_early(&mut self, row: Row, visit: &mut Visit) -> Step<()> {
        if self.is_open(&self.candidate(row), visit) {
            let known = visit.forward(row)?;
            self.early.push((row, known));
            self.spread(row, known);
        }
        Ok(())
    }

    #[inline(always)]
    fn candidate(&self, row: Row) -> Candidate {
        let gaps = || self.index.table.gaps(row, &self.trail);
        Candidate { row, gap: widest(gaps()), score: gaps().map(|gap| gap * gap).sum() }
    }

    #[inline(always)]
    fn is_open(&self, candidate: &Candidate, visit: &Visit) -> bool {
        let floor = self.floors[candidate.row as usize];
        floor < DONE && visit.wants(candidate.row, candidate.gap.max(floor))
    }

    /// Lets an evaluated row bound its neighbours. Under a quasi-metric only the distance to it is stored.
    fn spread(&mut self, row: Row, known: Known) {
        self.floors[row as usize] = DONE;
        let known = if self.index.table.pairs.is_directed() { Known { most: f32::INFINITY, ..known } } else { known };
        for (other, distance) in self.index.graph.neighbours(row) {
            let floor = &mut self.floors[other as usize];
            *floor = floor.max(known.gap(distance, distance));
        }
    }
}
