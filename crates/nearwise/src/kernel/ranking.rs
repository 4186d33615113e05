//! Keeping and ordering the least of many measures without branching on them.
//!
//! A measure is the bits of a float32 that is not negative, so integers order them.

use fearless_simd::{mask32x16, prelude::*, u8x64, u32x16};

use super::SetBits;
use crate::store::{Row, group_by_key};

pub const LANES: [u32; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

macro_rules! layers {
 ($values:expr; $($partner:literal)*) => { $($values = exchange::<S, $partner>($values);)* };
}

/// The sixteen least measures so far, in order, in one register.
#[derive(Clone, Copy)]
pub struct Least<S: Simd>(pub u32x16<S>);

impl<S: Simd> Least<S> {
    /// A bitonic sort.
    #[inline(always)]
    pub fn of(mut measures: u32x16<S>) -> Self {
        layers!(measures; 1 3 1 7 2 1 15 4 2 1);
        Self(measures)
    }

    #[inline(always)]
    pub fn merge(&mut self, measures: u32x16<S>) {
        self.join(Self::of(measures));
    }

    #[inline(always)]
    fn join(&mut self, other: Self) {
        self.0 = self.0.min(other.0.reverse());
        layers!(self.0; 8 4 2 1);
    }

    /// Takes in the lanes named by `chosen`, of two vectors. It may take the others too.
    #[inline(always)]
    pub fn take(&mut self, measures: [u32x16<S>; 2], chosen: u64) {
        if chosen.count_ones() > 8 {
            let mut both = Self::of(measures[0]);
            both.merge(measures[1]);
            return self.join(both);
        }
        let measures = [measures[0].to_array(), measures[1].to_array()];
        for lane in SetBits(chosen) {
            self.0 = self.0.min(self.0.shift_elements_right::<1>(0).max(measures.as_flattened()[lane % 32]));
        }
    }

    #[inline(always)]
    pub fn get(&self, rank: usize) -> u32 {
        self.0[rank % 16]
    }
}

/// One layer of a sorting network, in which lane `i` meets lane `i ^ PARTNER`.
#[inline(always)]
fn exchange<S: Simd, const PARTNER: usize>(values: u32x16<S>) -> u32x16<S> {
    let (bytes, upper) = const {
        let (mut bytes, mut upper, mut byte) = ([0; 64], 0, 0);
        while byte < 64 {
            bytes[byte] = (byte ^ (4 * PARTNER)) as u8;
            upper |= (((byte / 4) ^ PARTNER < byte / 4) as u64) << (byte / 4);
            byte += 1;
        }
        (bytes, upper)
    };
    let others = values.swizzle_dyn(u8x64::load_array(values.simd, bytes));
    mask32x16::from_bitmask(values.simd, upper).select(values.max(others), values.min(others))
}

/// Rows with their measures. The buffers are longer than the list, so that whole vectors can be stored.
#[derive(Default)]
pub struct Shortlist {
    measures: Vec<u32>,
    rows: Vec<Row>,
    pub len: usize,
    spare_rows: Vec<Row>,
    starts: Vec<u32>,
}

/// Up to this length, a list is ordered by counting the smaller measures of each.
const RANKED: usize = 128;

impl Shortlist {
    #[inline(always)]
    pub fn rows(&self) -> &[Row] {
        &self.rows[..self.len]
    }

    /// The rows, and then others of no meaning.
    #[inline(always)]
    pub fn padded_rows(&self) -> &[Row] {
        &self.rows
    }

    /// A short list is copied without a branch on its length.
    #[inline(always)]
    pub fn append_to(&self, rows: &mut Vec<Row>) {
        let len = rows.len();
        match self.rows.first_chunk::<16>() {
            Some(short) if self.len <= 16 => rows.extend_from_slice(short),
            _ => rows.extend_from_slice(self.rows()),
        }
        rows.truncate(len + self.len);
    }

    /// Appends the chosen of the sixteen rows from `first`.
    #[inline(always)]
    pub fn push<S: Simd>(&mut self, first: Row, measures: u32x16<S>, chosen: mask32x16<S>) {
        if self.len + 32 > self.rows.len() {
            self.grow();
        }
        self.store(u32x16::load_array(measures.simd, LANES) + first, measures, chosen);
    }

    #[cold]
    fn grow(&mut self) {
        let room = (2 * self.rows.len()).max(96);
        self.measures.resize(room, 0);
        self.rows.resize(room, 0);
    }

    #[inline(always)]
    fn store<S: Simd>(&mut self, rows: u32x16<S>, measures: u32x16<S>, chosen: mask32x16<S>) {
        rows.compress(chosen).store_slice(&mut self.rows[self.len..][..16]);
        measures.compress(chosen).store_slice(&mut self.measures[self.len..][..16]);
        self.len += chosen.to_bitmask().count_ones() as usize;
    }

    /// The measures from `at`, and `u32::MAX` from `len` on.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, at: usize, len: usize) -> u32x16<S> {
        let listed = u32x16::load_array(simd, LANES).simd_lt((len - at) as u32);
        listed.select(u32x16::from_slice(simd, &self.measures[at..][..16]), u32x16::splat(simd, u32::MAX))
    }

    #[inline(always)]
    pub fn retain<S: Simd>(&mut self, simd: S, most: u32) {
        let len = std::mem::take(&mut self.len);
        for at in (0..len).step_by(16) {
            let measures = self.load(simd, at, len);
            self.store(u32x16::from_slice(simd, &self.rows[at..][..16]), measures, measures.simd_le(most));
        }
    }

    /// A measure that `k` of the list do not exceed, and few more; the list has `k` or more.
    #[inline(always)]
    pub fn near_kth<S: Simd>(&self, simd: S, k: usize) -> u32 {
        let (mut low, mut high) = self.span(simd);
        while low < high {
            let (middle, mut count) = (low + (high - low) / 2 + (high - low) / 8, 0);
            for at in (0..self.len).step_by(16) {
                count += self.load(simd, at, self.len).simd_le(middle).to_bitmask().count_ones() as usize;
            }
            if (k..=k + k / 32).contains(&count) {
                return middle;
            }
            (low, high) = std::hint::select_unpredictable(count < k, (middle + 1, high), (low, middle));
        }
        high
    }

    #[inline(always)]
    fn span<S: Simd>(&self, simd: S) -> (u32, u32) {
        let (mut low, mut above) = (u32x16::splat(simd, u32::MAX), u32x16::splat(simd, 0));
        for at in (0..self.len).step_by(16) {
            let measures = self.load(simd, at, self.len);
            // The filling wraps round to 0.
            (low, above) = (low.min(measures), above.max(measures + 1));
        }
        (low.reduce_min(), above.reduce_max() - 1)
    }

    /// Puts the rows very nearly in order of their measures, which are then of no more use.
    #[inline(always)]
    pub fn order<S: Simd>(&mut self, simd: S) {
        if self.len < 2 {
            return;
        }
        self.spare_rows.resize(self.rows.len(), 0);
        if self.len <= RANKED {
            for at in (0..self.len).step_by(16) {
                let place = u32x16::load_array(simd, LANES) + at as u32;
                let measures = &mut self.measures[at..][..16];
                ((u32x16::from_slice(simd, measures) & !(RANKED as u32 - 1)) | place).store_slice(measures);
            }
            for at in (0..self.len).step_by(16) {
                let (own, mut ranks) = (u32x16::from_slice(simd, &self.measures[at..][..16]), u32x16::splat(simd, 0));
                for &other in &self.measures[..self.len] {
                    ranks += (u32x16::splat(simd, other) - own) >> 31;
                }
                let (ranks, rows, ordered) = (ranks.to_array(), &self.rows[at..self.len], &mut self.spare_rows[..]);
                for lane in 0..rows.len().min(16) {
                    ordered[ranks[lane] as usize] = rows[lane];
                }
            }
        } else {
            let (low, high) = self.span(simd);
            let (low, high, buckets) = (f32::from_bits(low), f32::from_bits(high), 4 * self.len);
            let scale = buckets as f32 / (high - low);
            let bucket = |&measure: &u32| (((f32::from_bits(measure) - low) * scale) as u32 as usize).min(buckets);
            self.starts.clear();
            self.starts.resize(buckets + 2, 0);
            let keys = self.measures[..self.len].iter().map(bucket);
            group_by_key(keys, &mut self.starts, |at, slot| self.spare_rows[slot] = self.rows[at]);
        }
        std::mem::swap(&mut self.rows, &mut self.spare_rows);
    }
}
