//! One step of the bit-parallel edit table, for a block of rows held in a word.
//!
//! The query runs down the table and the item across it. Neighbouring cells differ by at most 1, so a column is two
//! bit vectors. Levenshtein is by Myers (1999), swaps by Hyyrö (2003), and the indel distance comes from the longest
//! common subsequence of Allison and Dix (1986).

use std::ops::{BitAnd, BitOr, BitXor, Not};

/// The recurrences, as const parameters.
pub const LEVENSHTEIN: u8 = 0;
pub const INDEL: u8 = 1;
pub const OSA: u8 = 2;

/// A block of rows: a machine word, or a vector of bytes that belong to different items.
pub trait Word:
    Copy + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> + Not<Output = Self>
{
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn lowest_bit(self) -> Self;
    /// All ones where the highest bit is set.
    fn spread_top(self) -> Self;
}

impl Word for u64 {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }
    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        self.wrapping_sub(other)
    }
    #[inline(always)]
    fn lowest_bit(self) -> Self {
        self & 1
    }
    #[inline(always)]
    fn spread_top(self) -> Self {
        (self.cast_signed() >> 63).cast_unsigned()
    }
}

/// What a block hands to the one below it, each all ones or all zeros.
#[derive(Clone, Copy)]
pub struct Carry<W> {
    /// The cell at the block's edge is one more, or one less, than its left neighbour.
    pub more: W,
    pub less: W,
    pub swap: W,
}

impl<W: Word> Carry<W> {
    /// The table's top row, which counts up.
    #[inline(always)]
    pub fn top(zero: W) -> Self {
        Self { more: !zero, less: zero, swap: zero }
    }
}

#[derive(Clone, Copy)]
pub struct Block<W> {
    /// The rows whose cell is one more, or one less, than the cell above.
    pub more: W,
    pub less: W,
    /// For swaps: the last column's cells that equalled their diagonal neighbour, and its matches.
    level: W,
    matches: W,
}

impl<W: Word> Block<W> {
    /// The table's left column, which counts up.
    #[inline(always)]
    pub fn left(zero: W) -> Self {
        Self { more: !zero, less: zero, level: zero, matches: zero }
    }

    /// Moves one column right. `matches` are the rows whose symbol equals the column's.
    #[inline(always)]
    pub fn advance<const KIND: u8>(&mut self, matches: W, above: Carry<W>) -> Carry<W> {
        let Self { more, less, .. } = *self;
        if KIND == INDEL {
            let taken = more & matches;
            let sum = more.plus(taken).minus(above.less);
            self.more = sum | (more ^ taken);
            self.less = !self.more;
            let overflow = (taken | (more & !sum)).spread_top();
            return Carry { more: !overflow, less: overflow, ..above };
        }
        let seeds = matches | above.less.lowest_bit();
        let mut level = ((seeds & more).plus(more) ^ more) | seeds | less;
        let mut swap = above.swap;
        if KIND == OSA {
            let open = !self.level & matches;
            level = level | (shift(open, above.swap) & self.matches);
            (self.level, self.matches, swap) = (level, matches, open.spread_top());
        }
        let (rises, falls) = (less | !(level | more), more & level);
        let rises_above = shift(rises, above.more);
        self.more = shift(falls, above.less) | !(level | rises_above);
        self.less = rises_above & level;
        Carry { more: rises.spread_top(), less: falls.spread_top(), swap }
    }
}

/// One row down. Subtracting all ones sets the freed bit.
#[inline(always)]
fn shift<W: Word>(rows: W, carry: W) -> W {
    rows.plus(rows).minus(carry)
}
