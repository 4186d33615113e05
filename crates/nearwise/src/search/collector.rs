//! The one collector. Structures traverse; it decides what a query keeps and how far the query still reaches.

mod masks;
#[cfg(feature = "paged")]
mod pages;
mod partition;
mod piles;
mod segments;

use std::ops::Range;

pub use partition::{Block, Partition};
use piles::Filter;
pub use piles::Piles;

use super::key::{Key, insert, sift_down, sort};
use super::{Allowance, Positions};
use crate::kernel::SetBits;
use crate::store::Row;

/// The work that one query took.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Cost {
    /// Distances computed, including those abandoned once they were too great.
    pub evaluations: u64,
    /// Inner nodes expanded.
    pub nodes: u64,
    /// Leaves, table bins and blocks of rows opened.
    pub bins: u64,
    /// Of a paged index, the different pages read, from its cache or from the disk.
    pub pages: u64,
    /// Whether `eps`, `delta` or a spent budget may have lost hits.
    pub approximate: bool,
}

/// How far a query may fall short of the exact answer.
#[derive(Clone, Copy, Default)]
pub struct Approximation {
    pub eps: f64,
    pub budget: Option<u64>,
    /// A query stops once it holds all its hits, and the last is this near.
    pub enough: Option<f64>,
}

impl Approximation {
    /// The most that `eps` lets be returned for this true distance.
    pub fn stretched(&self, distance: f64) -> f64 {
        if distance > 0.0 { distance * (1.0 + self.eps) } else { distance / (1.0 + self.eps) }
    }
}

/// What all the queries of a batch keep.
#[derive(Clone, Copy)]
pub struct Goal<'a> {
    /// Keep no more than this many, the nearest. At least 1.
    pub limit: Option<usize>,
    /// Count the hits and keep none. Never with a limit.
    pub counting: bool,
    pub approximation: Approximation,
    pub mask: Option<&'a [bool]>,
    pub positions: &'a Positions,
    pub allowance: &'a Allowance,
}

/// Where the items begin that matter to a query of a join, which meets each pair from one side only.
#[derive(Clone, Copy, Default)]
pub struct Floor {
    /// Lower positions are refused. The other two only let structures skip what would be.
    pub position: u32,
    pub row: Row,
    /// A place in the searcher's [own order](super::Searcher::own_order).
    pub place: u32,
}

/// Up to this limit the hits are kept sorted; above it, in a heap.
const SORTED_UP_TO: usize = 32;
/// Hits are charged to the allowance this many at a time.
const CHARGE: usize = 1 << 12;
const NOBODY: u32 = u32::MAX;

pub struct Collector<'a> {
    goal: Goal<'a>,
    /// Only hits below this are taken. `farthest` is its distance, and `reach` that less what `eps` gives up.
    bound: Key,
    farthest: f64,
    reach: f64,
    /// The position that is left out, and its row.
    excluded: (u32, Row),
    floor: Floor,
    filter: Filter<'a>,
    hits: Vec<Key>,
    is_heap: bool,
    counted: usize,
    pub cost: Cost,
}

impl<'a> Collector<'a> {
    pub fn new(goal: Goal<'a>) -> Self {
        let (bound, hits) = (Key::new(f64::MIN, 0), Vec::new());
        Self {
            goal,
            bound,
            farthest: f64::MIN,
            reach: f64::MIN,
            excluded: (NOBODY, NOBODY),
            floor: Floor::default(),
            filter: Filter { mask: goal.mask, ..Filter::default() },
            hits,
            is_heap: false,
            counted: 0,
            cost: Cost::default(),
        }
    }

    /// Begins a query. An infinite distance is never within its radius.
    #[inline]
    pub fn start(&mut self, radius: f64, excluded: Option<(u32, Row)>) {
        self.tighten(Key::new(radius.min(f64::MAX), NOBODY));
        (self.excluded, self.counted, self.cost) = (excluded.unwrap_or((NOBODY, NOBODY)), 0, Cost::default());
        (self.is_heap, self.floor, self.filter.block) = (false, Floor::default(), None);
        self.cost.approximate = self.goal.approximation.eps > 0.0;
        self.hits.clear();
        self.hits.shrink_to(CHARGE);
        self.hits.reserve(self.goal.limit.unwrap_or(0).min(SORTED_UP_TO));
    }

    /// Narrows the query just begun, which must not be counting.
    #[inline]
    pub fn set_floor(&mut self, floor: Floor) {
        self.floor = floor;
    }

    /// Narrows the query just begun to one block. Either all the queries of a tile have one, or none.
    pub fn set_block(&mut self, block: Block<'a>) {
        self.filter.block = Some(block);
    }

    /// Earlier rows would be refused, so a structure may skip them, and need not. It is 0 outside joins.
    #[inline(always)]
    pub fn first_row(&self) -> Row {
        self.floor.row
    }

    /// As [`Self::first_row`], in the searcher's own order.
    #[inline(always)]
    pub fn first_place(&self) -> usize {
        self.floor.place as usize
    }

    #[inline(always)]
    fn is_open(&self, position: u32) -> bool {
        position >= self.floor.position && self.filter.passes(position)
    }

    /// Forgets the hits but keeps their reach, unshortened by `eps`, so that every row may be offered again.
    pub fn restart(&mut self) {
        self.goal.allowance.refund(self.hits.len() - self.uncharged());
        (self.bound, self.counted, self.is_heap) = (Key::new(self.farthest, NOBODY), 0, false);
        self.reach = self.farthest;
        self.hits.clear();
    }

    /// No row that is farther can matter. It only ever falls.
    #[inline(always)]
    pub fn reach(&self) -> f64 {
        self.reach
    }

    /// No row that is farther is taken. It is the reach, unless `eps` has shortened that.
    #[inline(always)]
    pub fn farthest(&self) -> f64 {
        self.farthest
    }

    /// How many of the nearest are wanted. Without a limit the reach is fixed, and the order of visits is free.
    #[inline(always)]
    pub fn limit(&self) -> Option<usize> {
        self.goal.limit
    }

    /// So many unmasked rows are sure to fill the limit.
    #[inline(always)]
    pub fn rows_wanted(&self) -> Option<usize> {
        self.goal.limit.map(|limit| limit + usize::from(self.excluded.0 != NOBODY))
    }

    #[inline(always)]
    pub fn is_masked(&self) -> bool {
        self.filter.narrows()
    }

    #[inline(always)]
    pub fn is_counting(&self) -> bool {
        self.goal.counting
    }

    /// Whether rows that are known to be within reach may be counted without their distances.
    #[inline(always)]
    pub fn counts_all_rows(&self) -> bool {
        self.goal.counting && !self.is_masked()
    }

    /// Only if [`Self::counts_all_rows`].
    #[inline(always)]
    pub fn count_rows(&mut self, rows: Range<Row>) {
        self.counted += self.goal.positions.count(rows.clone()) - usize::from(rows.contains(&self.excluded.1));
    }

    /// As [`Self::count_rows`], for the rows `first + bit`.
    #[inline(always)]
    pub fn count_chosen(&mut self, first: Row, bits: u64) {
        if self.goal.positions.is_one_each() && self.excluded.1.wrapping_sub(first) >= 64 {
            self.counted += bits.count_ones() as usize;
        } else {
            SetBits(bits).map(|bit| first + bit as Row).for_each(|row| self.count_rows(row..row + 1));
        }
    }

    #[inline(always)]
    pub fn positions(&self) -> &'a Positions {
        self.goal.positions
    }

    /// Of rows in order of position, the first that would lose a tie at the reach.
    pub fn first_losing_ties(&self, Range { mut start, mut end }: Range<Row>) -> Row {
        if self.bound.position() == NOBODY {
            return end;
        }
        while start < end {
            let middle = start + (end - start) / 2;
            let wins = self.goal.positions.of(middle)[0] < self.bound.position();
            (start, end) = std::hint::select_unpredictable(wins, (middle + 1, end), (start, middle));
        }
        start
    }

    #[inline(always)]
    pub fn eps(&self) -> f64 {
        self.goal.approximation.eps
    }

    /// Hits that are all this near end the query.
    #[inline(always)]
    pub fn enough(&self) -> Option<f64> {
        self.goal.approximation.enough
    }

    /// Whether the query has ended before its time. Nothing is within its reach then.
    #[inline(always)]
    pub fn has_stopped(&self) -> bool {
        self.reach == f64::MIN
    }

    pub fn has_budget(&self) -> bool {
        self.goal.approximation.budget.is_some()
    }

    /// Whether a row within the reach, or with `only_by_tie` exactly at it, could be kept.
    #[inline]
    pub fn could_take(&self, row: Row, only_by_tie: bool) -> bool {
        let wins = |position: u32| !only_by_tie || position < self.bound.position();
        // Mostly the row's positions need not be loaded.
        let takes_any = !only_by_tie && !self.is_masked() && self.floor.position == 0 && row != self.excluded.1;
        !self.has_stopped() && (takes_any || self.first_open(row, self.excluded.0).is_some_and(wins))
    }

    /// Counts as many of `wanted` evaluations as the budget grants, and gives their number. It never leaves a k-NN
    /// query with fewer than k hits.
    #[inline]
    pub fn spend(&mut self, wanted: usize) -> usize {
        let mut granted = if self.has_stopped() { 0 } else { wanted };
        if let Some(budget) = self.goal.approximation.budget {
            let lacking = self.goal.limit.filter(|_| self.farthest == f64::MAX).map_or(0, |k| k - self.hits.len());
            granted = granted.min(lacking.max(budget.saturating_sub(self.cost.evaluations) as usize));
            self.cost.approximate |= granted == 0;
        }
        self.cost.evaluations += granted as u64;
        granted
    }

    #[inline(always)]
    pub fn offer(&mut self, row: Row, distance: f64) {
        if distance <= self.farthest {
            self.admit(row, distance);
        }
    }

    /// Offers each row at its distance, and says how many were out of reach.
    #[inline]
    pub fn offer_all(&mut self, rows: &[Row], distances: &[f64]) -> usize {
        let (distances, Goal { limit, counting, positions, .. }) = (&distances[..rows.len()], self.goal);
        let (len, mut missed) = (self.hits.len(), 0);
        // Where no limit or charge falls due before the last, the hits are only appended.
        let fits = len + rows.len() <= limit.unwrap_or(usize::MAX) && len % CHARGE + rows.len() < CHARGE;
        if !fits || counting || !positions.is_one_each() {
            for at in 0..rows.len() {
                missed += usize::from(distances[at] > self.reach);
                self.offer(rows[at], distances[at]);
            }
            return missed;
        }
        let entries = positions.entries();
        for at in 0..rows.len() {
            let key = Key::new(distances[at], entries[rows[at] as usize]);
            if key >= self.bound {
                missed += 1;
            } else if key.position() != self.excluded.0 && self.is_open(key.position()) {
                self.hits.push(key);
            }
        }
        if limit == Some(self.hits.len()) {
            self.fill();
        }
        missed
    }

    /// The limit has just been reached.
    #[inline]
    fn fill(&mut self) {
        sort(&mut self.hits);
        self.end_at(self.hits[self.hits.len() - 1].min(self.bound));
    }

    #[inline]
    fn admit(&mut self, row: Row, distance: f64) {
        if self.counts_all_rows() {
            return self.count_rows(row..row + 1);
        }
        let positions = self.goal.positions.of(row);
        if self.filter.is_pile(positions) {
            return self.admit_pile(positions, distance);
        }
        self.admit_each(positions, distance);
    }

    /// Says whether later positions at this distance could still be kept.
    #[inline(always)]
    fn admit_each(&mut self, positions: &[u32], distance: f64) -> bool {
        for &position in positions {
            let key = Key::new(distance, position);
            if key >= self.bound {
                return false;
            }
            if position != self.excluded.0 && self.is_open(position) {
                self.keep(key);
            }
        }
        true
    }

    #[inline(always)]
    fn keep(&mut self, key: Key) {
        match self.goal.limit {
            None if self.goal.counting => self.counted += 1,
            Some(limit) if self.hits.len() == limit => self.replace_farthest(key),
            limit => {
                self.push(key);
                if limit == Some(self.hits.len()) {
                    self.fill();
                }
            }
        }
    }

    /// Full hits are kept in order if they are few, and otherwise become a heap.
    #[inline]
    fn replace_farthest(&mut self, key: Key) {
        let last = self.hits.len() - 1;
        if last < SORTED_UP_TO {
            insert(&mut self.hits, last, key);
            return self.end_at(self.hits[last]);
        }
        if !std::mem::replace(&mut self.is_heap, true) {
            self.hits.reverse();
        }
        sift_down(&mut self.hits, key);
        self.end_at(self.hits[0].min(self.bound));
    }

    #[inline(always)]
    fn push(&mut self, key: Key) {
        self.hits.push(key);
        if self.hits.len().is_multiple_of(CHARGE) && self.goal.allowance.charge(CHARGE).is_err() {
            // Nothing is within this reach, so the search ends soon, and the next charge reports why.
            self.tighten(Key::new(f64::MIN, 0));
        }
    }

    /// The hits are full, and this is the last.
    #[inline(always)]
    fn end_at(&mut self, last: Key) {
        self.tighten(last);
        if self.enough().is_some_and(|enough| self.farthest <= enough) {
            (self.reach, self.cost.approximate) = (f64::MIN, true);
        }
    }

    #[inline(always)]
    fn tighten(&mut self, bound: Key) {
        (self.bound, self.farthest, self.reach) = (bound, bound.distance(), bound.distance());
        let stretch = 1.0 + self.goal.approximation.eps;
        if stretch > 1.0 && self.reach.is_normal() && self.reach.abs() < f64::MAX {
            let shortened = if self.reach > 0.0 { self.reach / stretch } else { self.reach * stretch };
            self.reach = shortened.next_up().min(self.reach);
        }
    }

    /// Ends the query, and gives its hits in order.
    #[inline]
    pub fn finish(&mut self) -> &[Key] {
        if self.is_heap || self.goal.limit != Some(self.hits.len()) {
            sort(&mut self.hits);
        }
        &self.hits
    }

    /// The hits so far, in no order.
    #[inline]
    pub fn hits(&self) -> &[Key] {
        &self.hits
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.counted + self.hits.len()
    }

    /// The hits that the allowance has not heard of yet.
    #[inline]
    pub fn uncharged(&self) -> usize {
        self.hits.len() % CHARGE
    }
}
