//! Which rows a mask, a block and the tombstones leave.

use super::{Collector, NOBODY};
use crate::kernel::SetBits;
use crate::store::Row;

impl Collector<'_> {
    /// Those of the rows `first + bit` that may be found, by a query that has no floor.
    #[inline(always)]
    pub fn unmasked(&self, first: Row, bits: u64) -> u64 {
        let left = self.filter.removed.map_or(Some(bits), |removed| removed.left_of(first, bits));
        match left {
            Some(left) if !self.asks_positions() || left == 0 => left,
            _ => self.unmasked_by_position(first, left.unwrap_or(bits), left.is_none()),
        }
    }

    /// Whether [`Self::unmasked`] reads the positions of rows for more than tombstones.
    #[inline(always)]
    pub fn asks_positions(&self) -> bool {
        self.goal.mask.is_some() || self.filter.block.is_some()
    }

    fn unmasked_by_position(&self, first: Row, bits: u64, may_be_removed: bool) -> u64 {
        let positions = self.goal.positions;
        if !positions.is_one_each() {
            return passing(bits, |bit| self.first_open(first + bit as Row, NOBODY).is_some());
        }
        // One test to a loop, so that no branch depends on its outcome.
        let (own, mut open) = (positions.entries().get(first as usize..).unwrap_or_default(), bits);
        if let Some(mask) = self.goal.mask {
            open = passing(open, |bit| mask[own[bit] as usize]);
        }
        if let Some(block) = self.filter.block {
            open = passing(open, |bit| block.has(own[bit]));
        }
        if let Some(removed) = self.filter.removed.filter(|_| may_be_removed) {
            open = passing(open, |bit| !removed.has(own[bit]));
        }
        open
    }
}

#[inline(always)]
fn passing(bits: u64, passes: impl Fn(usize) -> bool) -> u64 {
    SetBits(bits).fold(0, |open, bit| open | u64::from(passes(bit)) << bit)
}
