//! Pivots and neighbours: as near to AESA as linear memory allows.
//!
//! A query evaluates the pivots of a table for as long as they rule items out, and then the likeliest items. Each
//! item also stores its distances to some near ones, so every evaluated item is a pivot for those. It is what `auto`
//! builds for a user's function, where only the number of calls matters.

use super::Candidate;
use super::codes::{Codes, add_scores, least, rows_within, widen_gaps};
use super::graph::Graph;
use super::selection::Selection;
use super::table::Table;
use crate::classic::Distances;
use crate::classic::bounds::{Known, Trail};
use crate::classic::visit::{Classic, Step, Visit};
use crate::error::Result;
use crate::kernel::dispatch;
use crate::search::{PivotSelection, Structure};
use crate::store::Row;

pub const PIVOTS: usize = 54;
pub const NEIGHBOURS: usize = 24;
const FAR_PIVOTS: usize = 40;
/// So many rows of the table are being loaded at a time.
const AHEAD: usize = 8;
/// The floor of a row that has been evaluated or counted.
const DONE: f32 = f32::INFINITY;

pub struct Neighbours {
    pub(super) table: Table,
    pub(super) codes: Codes,
    pub(super) graph: Graph,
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
        // Where the order of evaluations hardly matters, nothing is spent on guessing it.
        let (rows, is_ordered) = (self.table.rows, visit.out.limit().is_some() || visit.out.has_budget());
        let (floors, scores) = (vec![0.0; rows], vec![0; if is_ordered { rows } else { 0 }]);
        let mut search = Search { index: self, trail: Trail::default(), floors, scores, early: Vec::new() };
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
    /// For each row, how unlike the query its codes are. The greatest score stands for a row that is not wanted.
    scores: Vec<u16>,
    /// The items evaluated while pivots were left, as some of them may be pivots.
    early: Vec<(Row, Known)>,
}

impl Search<'_> {
    /// Tests all rows against one pivot after another, by their codes, until few are left.
    fn sweep(&mut self, visit: &mut Visit) -> Step<Vec<Candidate>> {
        let (Neighbours { table, codes, .. }, level) = (self.index, visit.cx.level);
        if visit.out.is_masked() {
            let scores = self.scores.iter_mut().zip(0..);
            scores.filter(|(_, row)| !visit.wants(*row, 0.0)).for_each(|(score, _)| *score = u16::MAX);
        }
        let (mut gaps, mut left, mut limit, mut settled) = (vec![0; table.rows], table.rows, u8::MAX, None);
        while self.trail.len() < table.pivots.len() && left > (table.rows / 128).max(32) {
            let (column, known) = (codes.column(self.trail.len()), codes.encode(self.next_pivot(visit)?));
            add_scores(level, known, column, &mut self.scores);
            self.guess(visit)?;
            if settled != Some((visit.out.reach(), visit.margin)) {
                (settled, limit) = (Some((visit.out.reach(), visit.margin)), codes.limit(|gap| visit.reaches(gap)));
            }
            left = widen_gaps(level, known, column, &mut gaps, limit);
        }
        Ok(self.survivors(&gaps, limit, left, visit))
    }

    /// The rows that their codes leave, and then their distances too.
    fn survivors(&self, gaps: &[u8], limit: u8, count: usize, visit: &Visit) -> Vec<Candidate> {
        let (table, mut rows) = (&self.index.table, Vec::with_capacity(count));
        let mut candidates = Vec::with_capacity(count);
        rows_within(visit.cx.level, gaps, limit, &mut rows);
        dispatch!(visit.cx.level, simd => {
            for at in 0..rows.len() + AHEAD {
                if let Some(&row) = rows.get(at) {
                    table.prefetch(simd, row);
                }
                if let Some(at) = at.checked_sub(AHEAD)
                    && let candidate = self.candidate(rows[at])
                    && self.is_open(&candidate, visit)
                {
                    candidates.push(candidate);
                }
            }
        });
        candidates
    }

    /// The likeliest items give a k-NN query its reach. A guess from few pivots is worth few evaluations.
    fn guess(&mut self, visit: &mut Visit) -> Step<()> {
        let (used, is_last) = (self.trail.len(), self.trail.len() == self.index.table.pivots.len());
        let count = match visit.out.rows_wanted() {
            Some(k) if is_last => (2 * k).clamp(16, 256),
            Some(k) if used.is_power_of_two() && used >= (2 * k).max(8) => k,
            _ => return Ok(()),
        };
        for row in least(visit.cx.level, &self.scores, count).into_iter().map(|ranked| ranked as Row) {
            if self.is_open(&self.candidate(row), visit) {
                let known = self.evaluate(row, visit)?;
                self.early.push((row, known));
            }
            self.scores[row as usize] = u16::MAX;
        }
        Ok(())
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
        if let Some(k) = visit.out.limit().filter(|_| !visit.out.has_budget()) {
            let likeliest = (candidates.len() / 8).max(k).min(candidates.len());
            candidates[likeliest..].reverse();
        }
        if visit.may_accept() {
            candidates.iter().for_each(|it| self.accept(it.row, self.index.table.detour(it.row, &self.trail), visit));
        }
        let mut coming = 0;
        for (at, candidate) in candidates.iter().enumerate() {
            if self.is_open(candidate, visit) {
                // The next one that is open now most likely will be then. Loading it overlaps with this evaluation.
                coming = coming.max(at + 1);
                while candidates
                    .get(coming)
                    .is_some_and(|next| !visit.reaches(next.gap.max(self.floors[next.row as usize])))
                {
                    coming += 1;
                }
                candidates.get(coming).inspect(|next| visit.warm(next.row));
                let known = self.evaluate(candidate.row, visit)?;
                if visit.may_accept() {
                    self.accept_neighbours(candidate.row, known, visit);
                }
            }
        }
        Ok(())
    }

    /// Counts the neighbours that an evaluated row proves to be hits. No pivot may be evaluated after this.
    fn accept_neighbours(&mut self, row: Row, known: Known, visit: &mut Visit) {
        let (others, distances) = self.index.graph.neighbours(row);
        others.iter().zip(distances).for_each(|(&other, distance)| self.accept(other, known.most + distance, visit));
    }

    fn accept(&mut self, row: Row, detour: f32, visit: &mut Visit) {
        if self.floors[row as usize] < DONE && visit.accepts(row, || detour) {
            self.floors[row as usize] = DONE;
        }
    }

    fn evaluate(&mut self, row: Row, visit: &mut Visit) -> Step<Known> {
        self.index.graph.prefetch(visit.cx.level, row);
        visit.forward(row).inspect(|&known| self.spread(row, known))
    }

    fn next_pivot(&mut self, visit: &mut Visit) -> Step<Known> {
        let pivot = self.index.table.pivots[self.trail.len()];
        let early = self.early.iter().find(|early| early.0 == pivot);
        let known = early.map_or_else(|| visit.pivot(pivot), |early| Ok(early.1))?;
        self.trail.push(known);
        // Its neighbours have this distance in the table too.
        self.floors[pivot as usize] = DONE;
        Ok(known)
    }

    #[inline(always)]
    fn candidate(&self, row: Row) -> Candidate {
        let (gap, score) = (self.index.table.gap(row, &self.trail), self.scores.get(row as usize));
        // The gap tells apart the rows that lie closer together than their codes can show.
        Candidate { row, gap, score: gap * gap + score.map_or(0.0, |&score| self.index.codes.squares(score)) }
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
        let (others, distances) = self.index.graph.neighbours(row);
        for at in 0..others.len().min(distances.len()) {
            let (floor, gap) = (&mut self.floors[others[at] as usize], known.gap(distances[at], distances[at]));
            *floor = if gap > *floor { gap } else { *floor };
        }
    }
}
