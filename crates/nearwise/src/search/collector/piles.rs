//! Which items a query may find, and how it gets at those of a pile of identical ones.
//!
//! A query walks a pile, passing over what is closed to it. Once the walks of a call add up to the pile's length, it is
//! sifted for all later queries. So a call pays for a pile a bounded number of times, and for a short walk no more.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;

use super::{Block, Collector};
use crate::search::Tombstones;
use crate::store::Row;

/// No more identical items than this are tested one by one.
const PILE: usize = if cfg!(test) { 2 } else { 32 };

/// What narrows a query.
#[derive(Clone, Copy, Default)]
pub(super) struct Filter<'a> {
    pub mask: Option<&'a [bool]>,
    pub block: Option<Block<'a>>,
    pub removed: Option<&'a Tombstones>,
    pub piles: Option<&'a Piles>,
}

/// The piles that the queries of one call have met, by their first positions.
#[derive(Default)]
pub struct Piles(Mutex<HashMap<u32, Arc<Pile>>>);

#[derive(Default)]
struct Pile {
    steps: AtomicUsize,
    /// The positions that are neither masked nor removed, by block and then in order.
    sifted: OnceLock<Vec<u32>>,
}

impl Filter<'_> {
    #[inline(always)]
    pub fn narrows(&self) -> bool {
        self.mask.is_some() || self.block.is_some() || self.removed.is_some()
    }

    #[inline(always)]
    fn is_live(&self, position: u32) -> bool {
        self.mask.is_none_or(|mask| mask[position as usize])
            && self.removed.is_none_or(|removed| !removed.has(position))
    }

    #[inline(always)]
    pub fn passes(&self, position: u32) -> bool {
        self.block.is_none_or(|block| block.has(position)) && self.is_live(position)
    }

    /// Whether these positions of a row are worth [`Self::runs`].
    #[inline(always)]
    pub fn is_pile(&self, positions: &[u32]) -> bool {
        positions.len() > PILE && self.narrows()
    }

    /// Gives `take` the positions that pass, from `floor` on, in order and some at a time, while it says to go on.
    #[cold]
    pub fn runs(self, all: &[u32], floor: u32, take: &mut dyn FnMut(&[u32]) -> bool) {
        let known = |piles: &Piles| piles.0.lock().expect("entering cannot panic").entry(all[0]).or_default().clone();
        let (pile, from) =
            (self.piles.map(known).unwrap_or_default(), |run: &[u32]| run.partition_point(|&at| at < floor));
        if pile.steps.load(Relaxed) >= all.len() {
            let own = self.own(pile.sifted.get_or_init(|| self.sift(all)));
            take(&own[from(own)..]);
            return;
        }
        let (mut rest, mut steps) = (&all[from(all)..], 0);
        while let Some(&position) = rest.split_off_first() {
            steps += 1;
            if let Some(block) = self.block.filter(|block| !block.has(position)) {
                let Some(next) = block.next_member(position) else { break };
                rest = &rest[rest.partition_point(|&position| position < next)..];
            } else if self.is_live(position) && !take(&[position]) {
                break;
            }
        }
        pile.steps.fetch_add(steps, Relaxed);
    }

    fn sift(&self, all: &[u32]) -> Vec<u32> {
        let mut live = Vec::from_iter(all.iter().copied().filter(|&position| self.is_live(position)));
        if let Some(block) = self.block {
            live.sort_by_cached_key(|&position| block.number_of(position));
        }
        live
    }

    fn own<'s>(&self, sifted: &'s [u32]) -> &'s [u32] {
        let Some(block) = self.block else { return sifted };
        let later = &sifted[sifted.partition_point(|&position| block.number_of(position) < block.number())..];
        &later[..later.partition_point(|&position| block.has(position))]
    }
}

impl<'a> Collector<'a> {
    /// Shares with the other queries of a call, which must have the same mask, partition and tombstones.
    #[inline]
    pub fn share(&mut self, piles: &'a Piles) {
        self.filter.piles = Some(piles);
    }

    /// The first position of a row that may be found, apart from one.
    #[inline(always)]
    pub(super) fn first_open(&self, row: Row, apart: u32) -> Option<u32> {
        let (positions, mut first) = (self.goal.positions.of(row), None);
        if !self.filter.is_pile(positions) {
            return positions.iter().copied().find(|&position| position != apart && self.is_open(position));
        }
        self.filter.runs(positions, self.floor.position, &mut |run| {
            first = run.iter().copied().find(|&position| position != apart);
            first.is_none()
        });
        first
    }

    #[cold]
    pub(super) fn admit_pile(&mut self, positions: &[u32], distance: f64) {
        self.filter.runs(positions, self.floor.position, &mut |run| {
            if self.goal.counting {
                self.counted += run.len() - usize::from(run.binary_search(&self.excluded.0).is_ok());
                return true;
            }
            self.admit_each(run, distance)
        });
    }
}
