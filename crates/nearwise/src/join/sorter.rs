//! Putting pairs, which threads find in any order, in order of position.
//!
//! They are dealt into ranges of their first position while they are still in cache. Each range is then sorted by its
//! digits, on its own.

use std::sync::Mutex;

use zerocopy::FromZeros;

use super::Pairs;
use crate::error::Result;
use crate::search::Context;
use crate::store::{group_by_key, split_by_sizes, zeroed};

const RANGE_BITS: u32 = 8;
const DIGIT_BITS: u32 = 11;
/// The pairs that are dealt together.
const RUN: usize = 1 << 17;
/// Fewer pairs are sorted by comparing them.
const FEW: usize = 256;

#[derive(Clone, Copy, FromZeros)]
struct Pair {
    /// The first position, above the bits of the second.
    key: u64,
    distance: f64,
}

struct Run {
    /// Where each range begins, and one more.
    starts: Vec<u32>,
    pairs: Vec<Pair>,
}

pub struct Sorter {
    position_bits: u32,
    /// The bits of a key below those that name its range.
    low_bits: u32,
    waiting: Mutex<Vec<Pair>>,
    runs: Mutex<Vec<Run>>,
}

impl Sorter {
    /// What a pair takes until [`Self::finish`] ends, beside its place in the answer.
    pub const PAIR_BYTES: usize = size_of::<Pair>();

    pub fn new(positions: usize) -> Self {
        let position_bits = positions.next_power_of_two().ilog2();
        let low_bits = position_bits + position_bits.saturating_sub(RANGE_BITS);
        Self { position_bits, low_bits, waiting: Mutex::default(), runs: Mutex::default() }
    }

    /// The two positions of a pair may come in either order.
    pub fn extend(&self, pairs: impl Iterator<Item = (u32, u32, f64)>) {
        let key = |a: u32, b: u32| u64::from(a.min(b)) << self.position_bits | u64::from(a.max(b));
        let mut waiting = self.waiting.lock().expect("adding pairs cannot panic");
        waiting.extend(pairs.map(|(a, b, distance)| Pair { key: key(a, b), distance }));
        if waiting.len() >= RUN {
            let full = std::mem::replace(&mut *waiting, Vec::with_capacity(2 * RUN));
            drop(waiting);
            let run = self.deal(&full);
            self.runs.lock().expect("adding a run cannot panic").push(run);
        }
    }

    fn deal(&self, given: &[Pair]) -> Run {
        let (mut starts, mut pairs) = (vec![0; (1 << RANGE_BITS) + 1], zeroed(given.len()));
        let ranges = given.iter().map(|pair| (pair.key >> self.low_bits) as usize);
        group_by_key(ranges, &mut starts, |at, slot| pairs[slot] = given[at]);
        Run { starts, pairs }
    }

    pub fn finish(self, cx: &Context) -> Result<Pairs> {
        let last = self.deal(&self.waiting.lock().expect("adding pairs cannot panic"));
        let mut runs = std::mem::take(&mut *self.runs.lock().expect("adding a run cannot panic"));
        runs.push(last);
        let shares = |range: usize| {
            runs.iter().map(move |run| &run.pairs[run.starts[range] as usize..run.starts[range + 1] as usize])
        };
        let sizes = Vec::from_iter((0..1 << RANGE_BITS).map(|range| shares(range).map(<[Pair]>::len).sum::<usize>()));
        let (total, sizes) = (sizes.iter().sum(), || sizes.iter().copied());
        let mut all = Pairs { i: zeroed(total), j: zeroed(total), distances: zeroed(total) };
        let positions = split_by_sizes(&mut all.i, sizes()).into_iter().zip(split_by_sizes(&mut all.j, sizes()));
        let ranges = positions.zip(split_by_sizes(&mut all.distances, sizes())).enumerate();
        let ranges = ranges.filter(|(_, (_, distances))| !distances.is_empty()).collect();
        cx.for_each_with(ranges, <[Vec<Pair>; 2]>::default, |[pairs, spare], (range, ((i, j), distances))| {
            pairs.clear();
            shares(range).for_each(|share| pairs.extend_from_slice(share));
            self.sort(pairs, spare, cx)?;
            for (((pair, i), j), distance) in pairs.iter().zip(i).zip(j).zip(distances) {
                let first = pair.key >> self.position_bits;
                (*i, *j) = (first as usize, (pair.key ^ first << self.position_bits) as usize);
                *distance = pair.distance;
            }
            Ok(())
        })?;
        Ok(all)
    }

    fn sort(&self, pairs: &mut Vec<Pair>, spare: &mut Vec<Pair>, cx: &Context) -> Result<()> {
        if pairs.len() < FEW || pairs.len() > u32::MAX as usize {
            pairs.sort_unstable_by_key(|pair| pair.key);
            return Ok(());
        }
        let passes = self.low_bits.div_ceil(DIGIT_BITS);
        let bits = self.low_bits.div_ceil(passes);
        spare.resize(pairs.len(), Pair::new_zeroed());
        for pass in 0..passes {
            let (given, sorted) = (&pairs[..], &mut spare[..]);
            let digits = given.iter().map(|pair| (pair.key >> (pass * bits)) as usize & ((1 << bits) - 1));
            group_by_key(digits, &mut vec![0; 1 << bits], |at, slot| sorted[slot] = given[at]);
            std::mem::swap(pairs, spare);
            cx.poll()?;
        }
        Ok(())
    }
}
