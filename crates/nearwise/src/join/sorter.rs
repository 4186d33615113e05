//! Putting pairs, which threads find in any order, in order of position, in no more memory than the answer takes.
//!
//! They are dealt into ranges of their first position, one column at a time, so that the answer's third column is
//! room enough. Each range is then sorted by its digits, in cache.

use std::sync::Mutex;

use super::Pairs;
use crate::error::Result;
use crate::kernel::{dispatch, prefetch};
use crate::search::Context;
use crate::store::{reserved, split_by_sizes, zeroed};

const RANGES: usize = 256;
const DIGIT_BITS: u32 = 11;
/// The pairs that one task deals.
const RUN: usize = if cfg!(test) { 1 << 10 } else { 1 << 18 };
/// Past the first size a column leaps to the second, which allocators map on its own. Such a one costs only what is
/// written, and is copied at most once more as it grows.
const GROWN: usize = 1 << 14;
const MAPPED: usize = 5 << 20;
/// A range of another size is sorted by comparing: digits would not repay their counters, or overflow them.
const BY_DIGITS: std::ops::Range<usize> = 128..1 << 31;

/// A key is the first position, above the bits of the second. A distance is kept as its bits.
pub struct Sorter {
    position_bits: u32,
    /// The bits of a key below those that name its range.
    low_bits: u32,
    keys_and_distances: Mutex<(Vec<u64>, Vec<u64>)>,
}

impl Sorter {
    pub fn new(positions: usize) -> Self {
        let position_bits = positions.next_power_of_two().ilog2();
        let low_bits = position_bits + position_bits.saturating_sub(RANGES.ilog2());
        Self { position_bits, low_bits, keys_and_distances: Mutex::default() }
    }

    /// Adds `pair(at)` for each `at` below `count`. The two positions may come in either order.
    #[inline]
    pub fn add(&self, count: usize, pair: impl Fn(usize) -> (u32, u32, f64)) {
        let (keys, distances) = &mut *self.keys_and_distances.lock().expect("adding pairs cannot panic");
        if keys.capacity() < MAPPED && keys.len() + count > GROWN {
            for column in [&mut *keys, &mut *distances] {
                let short = std::mem::replace(column, reserved(MAPPED));
                column.extend(short);
            }
        }
        let (start, bits) = (keys.len(), self.position_bits);
        keys.resize(start + count, 0);
        distances.resize(start + count, 0);
        let (keys, distances) = (&mut keys[start..][..count], &mut distances[start..][..count]);
        for at in 0..count {
            let (a, b, distance) = pair(at);
            (keys[at], distances[at]) = (u64::from(a.min(b)) << bits | u64::from(a.max(b)), distance.to_bits());
        }
    }

    pub fn finish(self, cx: &Context) -> Result<Pairs> {
        let (mut firsts, mut seconds) = std::mem::take(&mut *self.keys_and_distances.lock().expect("it is unshared"));
        [&mut firsts, &mut seconds].into_iter().for_each(Vec::shrink_to_fit);
        let counts = cx.map(firsts.chunks(RUN), |keys| {
            let mut counts = [0; RANGES];
            keys.iter().for_each(|&key| counts[(key >> self.low_bits) as usize % RANGES] += 1);
            Ok(counts)
        })?;
        let mut distances = zeroed(firsts.len());
        self.deal(&firsts, &counts, &seconds, &mut distances, cx)?;
        self.deal(&firsts, &counts, &firsts, &mut seconds, cx)?;

        let sizes =
            || (0..RANGES).map(|range| counts.iter().map(|counts| counts[range]).sum()).filter(|&size| size > 0);
        let ranges = split_by_sizes(&mut firsts, sizes()).into_iter().zip(split_by_sizes(&mut seconds, sizes()));
        let ranges = ranges.zip(split_by_sizes(&mut distances, sizes())).collect();
        cx.for_each_with(ranges, <[Vec<u64>; 2]>::default, |[tickets, spare], ((firsts, seconds), distances)| {
            let (count, bits) = (firsts.len(), self.position_bits);
            let (seconds, distances) = (&mut seconds[..count], &mut distances[..count]);
            if BY_DIGITS.contains(&count) && self.low_bits + count.ilog2() < u64::BITS {
                self.sort_by_digits(seconds, distances, tickets, spare);
            } else {
                let mut pairs = Vec::from_iter(seconds.iter().copied().zip(distances.iter().copied()));
                pairs.sort_unstable_by_key(|pair| pair.0);
                (0..count).for_each(|at| (seconds[at], distances[at]) = pairs[at]);
            }
            for at in 0..count {
                (firsts[at], seconds[at]) = (seconds[at] >> bits, seconds[at] & ((1 << bits) - 1));
            }
            Ok(())
        })?;
        let positions = |column: Vec<u64>| column.into_iter().map(|position| position as usize).collect();
        let distances = distances.into_iter().map(f64::from_bits).collect();
        Ok(Pairs { i: positions(firsts), j: positions(seconds), distances })
    }

    /// Lays `values` out by the ranges of their keys. `counts` has the sizes of those in each run.
    fn deal(
        &self,
        keys: &[u64],
        counts: &[[usize; RANGES]],
        values: &[u64],
        out: &mut [u64],
        cx: &Context,
    ) -> Result<()> {
        let sizes = (0..RANGES).flat_map(|range| counts.iter().map(move |counts| counts[range]));
        let mut shares = Vec::from_iter(counts.iter().map(|_| Vec::with_capacity(RANGES)));
        for (at, share) in split_by_sizes(out, sizes).into_iter().enumerate() {
            shares[at % counts.len()].push(share.iter_mut());
        }
        cx.for_each(keys.chunks(RUN).zip(values.chunks(RUN)).zip(shares).collect(), |((keys, values), mut shares)| {
            let (shares, shift) = (&mut shares[..RANGES], self.low_bits);
            dispatch!(cx.level, simd => for at in 0..keys.len() {
                let share = &mut shares[(keys[at] >> shift) as usize % RANGES];
                // So many streams are too many for the processor to foresee.
                prefetch(simd, share.as_slice(), 16);
                *share.next().expect("the keys were counted") = values[at];
            });
            Ok(())
        })
    }

    /// Sorts one range. Only tickets move: a pair's place in the range, above the low bits of its key.
    fn sort_by_digits(&self, keys: &mut [u64], distances: &mut [u64], tickets: &mut Vec<u64>, spare: &mut Vec<u64>) {
        let (count, low_bits, passes) = (keys.len(), self.low_bits, self.low_bits.div_ceil(DIGIT_BITS));
        let (low, bits) = ((1 << low_bits) - 1, low_bits.div_ceil(passes));
        [&mut *tickets, &mut *spare].into_iter().for_each(|values| values.resize(count, 0));
        let (mut tickets, mut spare, range) = (&mut tickets[..count], &mut spare[..count], keys[0] & !low);
        for at in 0..count {
            tickets[at] = (at as u64) << low_bits | keys[at] & low;
        }
        for shift in (0..passes).map(|pass| pass * bits) {
            let mask = (low >> shift) as usize & ((1 << bits) - 1) & ((1 << DIGIT_BITS) - 1);
            let (mut slots, mut total) = ([0u32; 1 << DIGIT_BITS], 0);
            for ticket in &*tickets {
                slots[(ticket >> shift) as usize & mask] += 1;
            }
            for slot in &mut slots[..=mask] {
                (*slot, total) = (total, total + *slot);
            }
            for &ticket in &*tickets {
                let slot = &mut slots[(ticket >> shift) as usize & mask];
                spare[*slot as usize] = ticket;
                *slot += 1;
            }
            std::mem::swap(&mut tickets, &mut spare);
        }
        spare.copy_from_slice(distances);
        for at in 0..count {
            (keys[at], distances[at]) = (range | tickets[at] & low, spare[(tickets[at] >> low_bits) as usize]);
        }
    }
}
