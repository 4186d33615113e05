//! Putting pairs, which threads find in any order, in order of position, in no more memory than the answer takes.
//!
//! They are dealt into ranges of their first position, one column at a time, so that the answer's third column is
//! room enough. Each range is then sorted by its digits, in cache.

use std::sync::Mutex;

use super::Pairs;
use crate::error::Result;
use crate::search::Context;
use crate::store::split_by_sizes;

const RANGES: usize = 256;
const DIGIT_BITS: u32 = 11;
/// The pairs that one task deals.
const RUN: usize = if cfg!(test) { 1 << 10 } else { 1 << 18 };
/// Past the first size a column leaps to the second, which allocators map on its own. Such a one grows without being
/// copied, and costs only what is written.
const GROWN: usize = 1 << 14;
const MAPPED: usize = 5 << 20;
/// A range of another size is sorted by comparing: digits would not repay their counters, or their second copy.
const BY_DIGITS: std::ops::Range<usize> = 256..1 << 24;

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
        if keys.capacity() < keys.len() + count && keys.len() + count > GROWN {
            [&mut *keys, &mut *distances].into_iter().for_each(|column| column.reserve(count.max(MAPPED)));
        }
        for at in 0..count {
            let (a, b, distance) = pair(at);
            keys.push(u64::from(a.min(b)) << self.position_bits | u64::from(a.max(b)));
            distances.push(distance.to_bits());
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
        let mut distances = vec![0; firsts.len()];
        self.deal(&firsts, &counts, &seconds, &mut distances, cx)?;
        self.deal(&firsts, &counts, &firsts, &mut seconds, cx)?;

        let sizes =
            || (0..RANGES).map(|range| counts.iter().map(|counts| counts[range]).sum()).filter(|&size| size > 0);
        let ranges = split_by_sizes(&mut firsts, sizes()).into_iter().zip(split_by_sizes(&mut seconds, sizes()));
        let ranges = ranges.zip(split_by_sizes(&mut distances, sizes())).collect();
        cx.for_each_with(ranges, <[Vec<_>; 2]>::default, |[pairs, spare], ((firsts, seconds), distances)| {
            pairs.resize(firsts.len(), (0, 0));
            let (filled, keys, values) = (&mut pairs[..], &seconds[..firsts.len()], &distances[..firsts.len()]);
            for at in 0..keys.len() {
                filled[at] = (keys[at], values[at]);
            }
            self.sort(pairs, spare, cx)?;
            let (seconds, distances) = (&mut seconds[..firsts.len()], &mut distances[..firsts.len()]);
            let (pairs, bits) = (&pairs[..firsts.len()], self.position_bits);
            for at in 0..pairs.len() {
                let (key, distance) = pairs[at];
                (firsts[at], seconds[at], distances[at]) = (key >> bits, key & ((1 << bits) - 1), distance);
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
            for at in 0..keys.len() {
                *shares[(keys[at] >> shift) as usize % RANGES].next().expect("the keys were counted") = values[at];
            }
            Ok(())
        })
    }

    fn sort(&self, pairs: &mut Vec<(u64, u64)>, spare: &mut Vec<(u64, u64)>, cx: &Context) -> Result<()> {
        if !BY_DIGITS.contains(&pairs.len()) {
            pairs.sort_unstable_by_key(|pair| pair.0);
            return Ok(());
        }
        let passes = self.low_bits.div_ceil(DIGIT_BITS);
        let bits = self.low_bits.div_ceil(passes);
        spare.resize(pairs.len(), (0, 0));
        for pass in 0..passes {
            let digit = |key: u64| (key >> (pass * bits)) as usize & ((1 << bits) - 1) & ((1 << DIGIT_BITS) - 1);
            let (mut slots, mut total, sorted) = ([0u32; 1 << DIGIT_BITS], 0, &mut spare[..]);
            for pair in &*pairs {
                slots[digit(pair.0)] += 1;
            }
            for slot in &mut slots[..1 << bits] {
                (*slot, total) = (total, total + *slot);
            }
            for pair in &*pairs {
                let slot = &mut slots[digit(pair.0)];
                sorted[*slot as usize] = *pair;
                *slot += 1;
            }
            std::mem::swap(pairs, spare);
            cx.poll()?;
        }
        Ok(())
    }
}
