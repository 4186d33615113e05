//! The distance of one pair of any length, in a band (Ukkonen, 1985) and 64 rows at a time.

use std::ops::Range;

use super::damerau::Table;
use super::recurrence::{Block, Carry, INDEL, LEVENSHTEIN, OSA};
use super::{Edits, Poll};
use crate::error::Result;
use crate::kernel::low_bits;

/// A byte or a code point.
pub trait Symbol: Copy + Eq + Into<u32> {}
impl Symbol for u8 {}
impl Symbol for u32 {}

/// The buffers of an alignment, kept for the next.
#[derive(Default)]
pub struct Aligner {
    /// For each of a symbol's bytes and each value of it, the rows of the block that have it. Zero between blocks.
    masks: Vec<[u64; 256]>,
    /// The carries along the bottom of the last block.
    edge: Vec<Carry<i8>>,
    table: Table,
}

impl Aligner {
    /// The distance if it is at most `cutoff`, and otherwise some greater number.
    #[inline]
    pub fn distance<T: Symbol>(&mut self, edits: Edits, a: &[T], b: &[T], cutoff: usize, poll: Poll) -> Result<usize> {
        let (a, b) = if a.len() <= b.len() { (a, b) } else { (b, a) };
        let gap = b.len() - a.len();
        if edits == Edits::Mismatches {
            return Ok(gap + a.iter().zip(b).filter(|(a, b)| a != b).count());
        }
        // Some best alignment leaves a common prefix and suffix alone.
        let prefix = a.iter().zip(b).take_while(|(a, b)| a == b).count();
        let (a, b) = (&a[prefix..], &b[prefix..]);
        let suffix = a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count();
        let (a, b) = (&a[..a.len() - suffix], &b[..b.len() - suffix]);
        if a.is_empty() || gap > cutoff {
            return Ok(gap);
        }
        // What is left differs at both ends, and one edit reaches no more than two symbols.
        if cutoff < 2 && b.len() > 2 {
            return Ok(2);
        }
        self.widening(edits, a, b, cutoff.min(a.len() + b.len()), poll)
    }

    /// Tries narrow bands first, so that similar long strings cost little whatever the cutoff.
    fn widening<T: Symbol>(&mut self, edits: Edits, a: &[T], b: &[T], cutoff: usize, poll: Poll) -> Result<usize> {
        let mut band = if a.len() <= 256 { cutoff } else { (b.len() - a.len() + 64).min(cutoff) };
        loop {
            let found = match edits {
                Edits::Indel => self.banded::<INDEL, T>(a, b, band, poll)?,
                Edits::Osa => self.banded::<OSA, T>(a, b, band, poll)?,
                Edits::Damerau => self.damerau(a, b, band, poll)?,
                _ => self.banded::<LEVENSHTEIN, T>(a, b, band, poll)?,
            };
            if found <= band || band == cutoff {
                return Ok(found);
            }
            band = (4 * band).min(cutoff);
        }
    }

    /// The table has no bit-parallel form, so it is filled only if two distances that do fail to pin it down.
    fn damerau<T: Symbol>(&mut self, a: &[T], b: &[T], cutoff: usize, poll: Poll) -> Result<usize> {
        let gap = b.len() - a.len();
        let least = (self.banded::<INDEL, T>(a, b, 2 * cutoff - gap, poll)? + gap).div_ceil(2);
        if least > cutoff {
            return Ok(least);
        }
        let most = self.banded::<OSA, T>(a, b, cutoff, poll)?;
        if most <= cutoff && most <= least.max(2) {
            return Ok(most);
        }
        self.table.distance(a, b, Band::new(a.len(), b.len(), most.min(cutoff)), poll)
    }

    /// `a` is not empty and no longer than `b`, and their lengths differ by no more than `cutoff`.
    fn banded<const KIND: u8, T: Symbol>(&mut self, a: &[T], b: &[T], cutoff: usize, poll: Poll) -> Result<usize> {
        let planes = size_of::<T>().min(3);
        if self.masks.len() < planes {
            self.masks.resize(planes, [0; 256]);
        }
        let masks = &mut self.masks[..planes];
        if a.len() <= 64 {
            let mut block = Block::left(0);
            toggle(masks, a);
            for &symbol in b {
                block.advance::<KIND>(matches(masks, symbol), Carry::top(0));
            }
            toggle(masks, a);
            return Ok(descend(b.len(), &block, a.len()));
        }

        // Outside the band, cells are taken to count up from its border. They are then too high, never too low.
        let band = Band::new(a.len(), b.len(), cutoff);
        self.edge.clear();
        // `corner` is the cell above and left of the block.
        let (mut corner, mut last, mut unpolled) = (0, 0, 0);
        for (at, rows) in a.chunks(64).enumerate() {
            let columns = band.columns(64 * at..64 * at + rows.len());
            self.edge.resize(columns.end, Carry { more: -1, less: 0, swap: 0 });
            let edge = &mut self.edge[columns.clone()];
            let top_right = edge.iter().fold(corner, step);

            let mut block = Block::left(0);
            toggle(masks, rows);
            for (carry, &symbol) in edge.iter_mut().zip(&b[columns.clone()]) {
                let above = Carry { more: carry.more as u64, less: carry.less as u64, swap: carry.swap as u64 };
                let below = block.advance::<KIND>(matches(masks, symbol), above);
                *carry = Carry { more: below.more as i8, less: below.less as i8, swap: below.swap as i8 };
            }
            toggle(masks, rows);
            last = descend(top_right, &block, rows.len());

            corner += 64;
            if last > cutoff && 64 * (at + 1) < a.len() {
                let (_, lowest) = edge.iter().fold((corner, corner), |(cell, lowest), carry| {
                    let next = step(cell, carry);
                    (next, lowest.min(next))
                });
                if lowest > cutoff {
                    return Ok(lowest);
                }
            }
            let next = band.columns(64 * (at + 1)..a.len()).start;
            corner = edge.iter().take(next - columns.start).fold(corner, step);
            unpolled += columns.len();
            if unpolled > 1 << 16 {
                poll()?;
                unpolled = 0;
            }
        }
        Ok(last)
    }
}

/// The diagonals that an alignment within a cutoff can use, and two more on each side for swaps.
#[derive(Clone, Copy)]
pub struct Band {
    left: usize,
    right: usize,
    width: usize,
    pub cutoff: usize,
}

impl Band {
    fn new(rows: usize, width: usize, cutoff: usize) -> Self {
        let gap = width - rows;
        let detour = (cutoff - gap) / 2 + 2;
        Self { left: detour, right: gap + detour, width, cutoff }
    }

    pub fn columns(&self, rows: Range<usize>) -> Range<usize> {
        rows.start.saturating_sub(self.left)..(rows.end + self.right).min(self.width)
    }
}

#[inline(always)]
fn step(cell: usize, carry: &Carry<i8>) -> usize {
    cell.wrapping_add_signed(isize::from(carry.less - carry.more))
}

/// The cell `rows` below `top` in the block's column.
#[inline(always)]
fn descend(top: usize, block: &Block<u64>, rows: usize) -> usize {
    let used = low_bits(rows);
    top + (block.more & used).count_ones() as usize - (block.less & used).count_ones() as usize
}

/// Enters the rows' symbols in the masks, or takes them out again.
#[inline(always)]
fn toggle<T: Symbol>(masks: &mut [[u64; 256]], rows: &[T]) {
    for (row, &symbol) in rows.iter().enumerate() {
        for (mask, byte) in masks.iter_mut().zip(symbol.into().to_le_bytes()) {
            mask[usize::from(byte)] ^= 1 << row;
        }
    }
}

#[inline(always)]
fn matches<T: Symbol>(masks: &[[u64; 256]], symbol: T) -> u64 {
    masks.iter().zip(symbol.into().to_le_bytes()).fold(u64::MAX, |all, (mask, byte)| all & mask[usize::from(byte)])
}
