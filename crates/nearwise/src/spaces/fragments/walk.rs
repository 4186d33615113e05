//! Listing the bins of a table in order of their bound.
//!
//! A bin is a group for each of some positions, and its bound the sum of the query's least costs to those groups. The
//! bins form an implicit tree, one position to a level, which is walked best first, one bound at a time.

use fearless_simd::{prelude::*, u32x16};

use super::profile::Bounds;
use super::residues::{ByCode, Partition, RESIDUES};

/// One position of a table's key.
#[derive(Clone, Copy)]
pub struct Digit {
    pub position: usize,
    pub partition: Partition,
}

#[inline(always)]
pub fn bin_of(digits: &[Digit], peptide: &[u8]) -> u32 {
    let group = |digit: &Digit| u32::from(digit.partition.of[usize::from(peptide[digit.position]) % 32]);
    digits.iter().rfold(0, |bin, digit| bin * u32::from(digit.partition.groups) + group(digit))
}

/// The partial keys of the digits up to one, by bound.
#[derive(Default)]
struct Depth {
    position: usize,
    /// The least cost of each group and what it adds to a key, cheapest first.
    choices: Vec<(usize, u32)>,
    /// The least cost of each residue's group.
    costs: ByCode<u8>,
    /// With room for a vector past the last.
    keys: Vec<u32>,
    /// Where the keys of each bound begin, and one more.
    starts: Vec<usize>,
}

#[derive(Default)]
pub struct Walk {
    /// The first holds the empty key.
    depths: Vec<Depth>,
    /// Every bin whose bound is lower has been listed.
    pub level: usize,
    greatest: usize,
}

impl Walk {
    pub fn start(&mut self, digits: &[Digit], bounds: &Bounds) {
        self.depths.resize_with(digits.len() + 1, Depth::default);
        for Depth { choices, keys, starts, .. } in &mut self.depths {
            choices.clear();
            keys.resize(keys.len().max(32), 0);
            starts.clear();
            starts.push(0);
        }
        (self.level, self.greatest) = (0, 0);
        let mut weight = 1;
        for (depth, &Digit { position, partition: Partition { groups, of } }) in self.depths[1..].iter_mut().zip(digits)
        {
            let mut least = [u8::MAX; 32];
            for code in 0..RESIDUES {
                least[usize::from(of[code])] = least[usize::from(of[code])].min(bounds.costs[position][code]);
            }
            (depth.position, depth.costs) = (position, of.map(|group| least[usize::from(group) % 32]));
            depth
                .choices
                .extend((0..groups).map(|group| (least[usize::from(group)].into(), u32::from(group) * weight)));
            depth.choices.sort_unstable();
            self.greatest += depth.choices[depth.choices.len() - 1].0;
            weight *= u32::from(groups);
        }
    }

    pub fn has_listed_all(&self) -> bool {
        self.level > self.greatest
    }

    /// Whether this peptide's bin has been listed.
    #[inline(always)]
    pub fn has_listed(&self, peptide: &[u8]) -> bool {
        let cost = |depth: &Depth| usize::from(depth.costs[usize::from(peptide[depth.position]) % 32]);
        self.depths[1..].iter().map(cost).sum::<usize>() < self.level
    }

    /// The bins of the next bound, and of more of the next `levels` until they are `enough`.
    #[inline(always)]
    pub fn advance<S: Simd>(&mut self, simd: S, levels: usize, enough: usize) -> &[u32] {
        let (last, first) = (self.depths.len() - 1, self.level);
        loop {
            self.list_level(simd);
            let bins = self.depths[last].starts[first]..self.depths[last].starts[self.level];
            if bins.len() >= enough || self.level - first >= levels || self.has_listed_all() {
                return &self.depths[last].keys[bins];
            }
        }
    }

    #[inline(always)]
    fn list_level<S: Simd>(&mut self, simd: S) {
        self.depths[0].starts.push(1);
        for at in 1..self.depths.len() {
            let (above, below) = self.depths.split_at_mut(at);
            let (above, Depth { choices, keys, starts, .. }) = (&above[at - 1], &mut below[0]);
            let mut end = starts[self.level];
            for &(cost, addend) in choices.iter().take_while(|choice| choice.0 <= self.level) {
                let (mut from, to) = (above.starts[self.level - cost], above.starts[self.level - cost + 1]);
                if keys.len() < end + (to - from) + 16 {
                    keys.resize(2 * (end + (to - from) + 16), 0);
                }
                // Whole vectors, and at least one, so that few branches depend on the lengths.
                let mut place = end;
                end += to - from;
                loop {
                    (u32x16::from_slice(simd, &above.keys[from..][..16]) + addend)
                        .store_slice(&mut keys[place..][..16]);
                    (from, place) = (from + 16, place + 16);
                    if from >= to {
                        break;
                    }
                }
            }
            starts.push(end);
        }
        self.level += 1;
    }
}
