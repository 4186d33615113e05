//! The one collector. Structures traverse; it decides what a query keeps and how far the query still reaches.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Positions;
use crate::error::{Error, Result};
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
}

/// A hit, ordered by distance and then by position.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(u128);

impl Key {
    #[inline(always)]
    fn new(distance: f64, position: u32) -> Self {
        // Adding 0 turns -0 into 0. The flips make the bits of floats order as the floats do.
        let bits = (distance + 0.0).to_bits();
        let ordered = bits ^ ((bits.cast_signed() >> 63).cast_unsigned() | 1 << 63);
        Self(u128::from(ordered) << 64 | u128::from(position))
    }

    #[inline(always)]
    pub fn distance(self) -> f64 {
        let ordered = (self.0 >> 64) as u64;
        f64::from_bits(ordered ^ (((!ordered).cast_signed() >> 63).cast_unsigned() | 1 << 63))
    }

    #[inline(always)]
    pub fn position(self) -> u32 {
        self.0 as u32
    }
}

/// What all the queries of a batch keep.
#[derive(Clone, Copy)]
pub struct Goal<'a> {
    /// Keep no more than this many, the nearest. At least 1.
    pub limit: Option<usize>,
    /// Count the hits and keep none. Never with a limit.
    pub counting: bool,
    pub mask: Option<&'a [bool]>,
    pub positions: &'a Positions,
    pub allowance: &'a Allowance,
}

/// Up to this limit the hits are kept sorted; above it, in a heap.
const SORTED_UP_TO: usize = 32;
/// Hits are charged to the allowance this many at a time.
const CHARGE: usize = 1 << 12;
const NOBODY: u32 = u32::MAX;

pub struct Collector<'a> {
    goal: Goal<'a>,
    /// Only hits below this are taken. `reach` is its distance.
    bound: Key,
    reach: f64,
    excluded: u32,
    hits: Vec<Key>,
    counted: usize,
    pub cost: Cost,
}

impl<'a> Collector<'a> {
    pub fn new(goal: Goal<'a>) -> Self {
        let (bound, hits) = (Key(0), Vec::new());
        Self { goal, bound, reach: f64::MIN, excluded: NOBODY, hits, counted: 0, cost: Cost::default() }
    }

    /// Begins a query. An infinite distance is never within its radius.
    #[inline]
    pub fn start(&mut self, radius: f64, excluded: Option<u32>) {
        self.tighten(Key::new(radius.min(f64::MAX), NOBODY));
        (self.excluded, self.counted, self.cost) = (excluded.unwrap_or(NOBODY), 0, Cost::default());
        self.hits.clear();
        self.hits.shrink_to(CHARGE);
    }

    /// No row that is farther can matter. It only ever falls.
    #[inline(always)]
    pub fn reach(&self) -> f64 {
        self.reach
    }

    /// How many of the nearest are wanted. Without a limit the reach is fixed, and the order of visits is free.
    #[inline(always)]
    pub fn limit(&self) -> Option<usize> {
        self.goal.limit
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
    pub fn offer(&mut self, row: Row, distance: f64) {
        if distance <= self.reach {
            self.admit(row, distance);
        }
    }

    #[inline]
    fn admit(&mut self, row: Row, distance: f64) {
        let positions = self.goal.positions.of(row);
        if self.goal.counting && self.goal.mask.is_none() {
            self.counted += positions.len() - usize::from(positions.binary_search(&self.excluded).is_ok());
            return;
        }
        for &position in positions {
            let key = Key::new(distance, position);
            if key >= self.bound {
                break;
            }
            if position != self.excluded && self.goal.mask.is_none_or(|mask| mask[position as usize]) {
                self.keep(key);
            }
        }
    }

    #[inline(always)]
    fn keep(&mut self, key: Key) {
        match self.goal.limit {
            None if self.goal.counting => self.counted += 1,
            None => self.push(key),
            Some(limit @ ..=SORTED_UP_TO) => {
                if self.hits.len() < limit {
                    self.hits.push(key);
                }
                let mut at = self.hits.len() - 1;
                while at > 0 && self.hits[at - 1] > key {
                    self.hits[at] = self.hits[at - 1];
                    at -= 1;
                }
                self.hits[at] = key;
                if self.hits.len() == limit {
                    self.tighten(self.hits[limit - 1]);
                }
            }
            Some(limit) => self.keep_in_heap(key, limit),
        }
    }

    fn keep_in_heap(&mut self, key: Key, limit: usize) {
        if self.hits.len() == limit {
            sift_down(&mut self.hits, 0, key);
        } else {
            self.push(key);
            if self.hits.len() < limit {
                return;
            }
            for at in (0..limit / 2).rev() {
                let key = self.hits[at];
                sift_down(&mut self.hits, at, key);
            }
        }
        self.tighten(self.hits[0].min(self.bound));
    }

    #[inline(always)]
    fn push(&mut self, key: Key) {
        self.hits.push(key);
        if self.hits.len().is_multiple_of(CHARGE) && self.goal.allowance.charge(CHARGE).is_err() {
            // Nothing is within this reach, so the search ends soon, and the next charge reports why.
            self.tighten(Key::new(f64::MIN, 0));
        }
    }

    #[inline(always)]
    fn tighten(&mut self, bound: Key) {
        (self.bound, self.reach) = (bound, bound.distance());
    }

    /// Ends the query, and gives its hits in order.
    #[inline]
    pub fn finish(&mut self) -> &[Key] {
        if self.goal.limit.is_none_or(|limit| limit > SORTED_UP_TO) {
            self.hits.sort_unstable();
        }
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

/// Puts `key` in the subtree at `at` of a max-heap, in place of its root.
fn sift_down(heap: &mut [Key], mut at: usize, key: Key) {
    while 2 * at + 1 < heap.len() {
        let left = 2 * at + 1;
        let child = left + usize::from(heap.get(left + 1).is_some_and(|right| *right > heap[left]));
        if heap[child] <= key {
            break;
        }
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = key;
}

/// The memory that the hits of one call may take.
pub struct Allowance {
    limit: OnceLock<usize>,
    used: AtomicUsize,
}

impl Allowance {
    /// A distance and a position, as returned.
    const HIT_BYTES: usize = 16;
    /// Fits on any machine, so small results need not ask the system for its memory.
    const MODEST: usize = 16 << 20;

    /// Without a limit, half the memory.
    pub fn new(limit: Option<usize>) -> Self {
        Self { limit: limit.map_or_else(OnceLock::new, OnceLock::from), used: AtomicUsize::new(0) }
    }

    pub fn charge(&self, hits: usize) -> Result<()> {
        self.check(self.used.fetch_add(hits, Relaxed) + hits)
    }

    /// Whether this many hits would fit.
    pub fn check(&self, hits: usize) -> Result<()> {
        let bytes = hits.saturating_mul(Self::HIT_BYTES);
        if bytes <= Self::MODEST && self.limit.get().is_none() {
            return Ok(());
        }
        let limit = *self.limit.get_or_init(half_the_memory);
        if bytes <= limit { Ok(()) } else { Err(Error::TooLarge { limit }) }
    }
}

fn half_the_memory() -> usize {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let total = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    // A system that cannot be asked reports 0.
    usize::try_from(total / 2).ok().filter(|&half| half > 0).unwrap_or(usize::MAX)
}
