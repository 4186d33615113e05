//! One query against many byte strings, an item to each byte of a vector.
//!
//! Blocks are eight rows high, so one loop serves every query length and wastes at most seven rows.

use std::ops::{BitAnd, BitOr, BitXor, Not, Range};

use fearless_simd::{prelude::*, u8x16};

use super::Edits;
use super::damerau::Lanes;
use super::recurrence::{Block, Carry, INDEL, LEVENSHTEIN, OSA, Word};
use crate::kernel::{SetBits, low_bits, prefetch};
use crate::store::Row;

/// The longest string whose distances fit a lane.
pub const LANE_LENGTH: usize = 255;
/// The bytes that must follow the last string, as rows are read a strip at a time.
pub const PADDING: usize = STRIP;
const STRIP: usize = 16;
const WIDEST: usize = 64;

/// For eight symbols of a query, which of them have each low nibble and each high nibble. A byte matches the
/// symbols that both of its nibbles match, so two shuffles look up a whole vector of bytes.
pub type Masks = [[u8; 16]; 2];

pub fn append_masks(query: &[u8], out: &mut Vec<Masks>) {
    for block in query.chunks(8) {
        let [low, high] = out.push_mut([[0; 16]; 2]);
        for (place, &symbol) in block.iter().enumerate() {
            low[usize::from(symbol & 15)] |= 1 << place;
            high[usize::from(symbol >> 4)] |= 1 << place;
        }
    }
}

/// Strings of one length, end to end and padded.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub bytes: &'a [u8],
    /// The row with which `bytes` begins.
    pub first: Row,
    pub length: usize,
}

impl Rows<'_> {
    #[inline(always)]
    pub fn start(&self, row: Row) -> usize {
        (row - self.first) as usize * self.length
    }
}

/// Where the strings lie that are to be aligned.
#[derive(Clone, Copy)]
pub enum Items<'a> {
    Even(Rows<'a>),
    /// Padded bytes, and where each row begins in them.
    Uneven(&'a [u8], &'a [u64]),
}

impl<'a> Items<'a> {
    #[inline(always)]
    fn bytes(self) -> &'a [u8] {
        let (Self::Even(Rows { bytes, .. }) | Self::Uneven(bytes, _)) = self;
        bytes
    }

    #[inline(always)]
    pub fn span(self, row: Row) -> Range<usize> {
        match self {
            Self::Even(rows) => rows.start(row)..rows.start(row) + rows.length,
            Self::Uneven(_, starts) => starts[row as usize] as usize..starts[row as usize + 1] as usize,
        }
    }

    #[inline(always)]
    pub fn get(self, row: Row) -> &'a [u8] {
        &self.bytes()[self.span(row)]
    }
}

/// What is counted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Count {
    Edits(Edits),
    /// What the longer string has outside a longest common subsequence. No edit, a swap included, changes it by more
    /// than 1, and it costs an eighth of Damerau's distance.
    Unshared,
}

/// Appends those of `rows` whose count is within `cutoff`, each with it, or with 255 for any more. No length exceeds
/// [`LANE_LENGTH`], and to count mismatches all are equal.
#[inline(always)]
pub fn bound_rows<S: Simd>(
    simd: S,
    count: Count,
    (query, masks): (&[u8], &[Masks]),
    (items, rows): (Items, &[Row]),
    cutoff: usize,
    out: &mut Vec<(Row, u8)>,
) {
    let (cutoff, m) = (cutoff.min(255) as u8, query.len() as u8);
    let (mut staged, mut table) = ([[0; WIDEST]; STRIP], Lanes::default());
    for (at, group) in rows.chunks(S::u8s::LEN).enumerate() {
        if let Items::Even(items) = items {
            let coming = if at == 0 { 0 } else { at + 1 } * S::u8s::LEN..((at + 2) * S::u8s::LEN).min(rows.len());
            for &row in rows.get(coming).unwrap_or_default() {
                prefetch(simd, items.bytes, items.start(row));
            }
        }
        let mut group = Group::new(simd, items, group, &mut staged);
        let n = group.lengths;
        let bounds = match count {
            Count::Edits(Edits::Levenshtein) => group.align::<LEVENSHTEIN>(m, masks),
            Count::Edits(Edits::Osa) => group.align::<OSA>(m, masks),
            Count::Edits(Edits::Indel) | Count::Unshared => {
                let unmatched = group.align::<INDEL>(m, masks);
                if count == Count::Unshared {
                    unmatched + (n.max(m) - m)
                } else {
                    unmatched.saturating_add(unmatched + n - m)
                }
            }
            Count::Edits(Edits::Damerau) => group.damerau(query, &mut table),
            Count::Edits(Edits::Mismatches) => group.mismatches(query),
        };
        let near = bounds.simd_le(cutoff).to_bitmask() & low_bits(group.rows.len());
        for lane in SetBits(near) {
            out.push((group.rows[lane], bounds[lane]));
        }
    }
}

/// As many items as a vector has bytes.
struct Group<'a, S: Simd> {
    simd: S,
    items: Items<'a>,
    rows: &'a [Row],
    lengths: S::u8s,
    shortest: usize,
    longest: usize,
    staged: &'a mut [[u8; WIDEST]; STRIP],
}

impl<'a, S: Simd> Group<'a, S> {
    #[inline(always)]
    fn new(simd: S, items: Items<'a>, rows: &'a [Row], staged: &'a mut [[u8; WIDEST]; STRIP]) -> Self {
        let first = items.span(rows[0]).len();
        let (mut lengths, mut shortest, mut longest) = (S::u8s::splat(simd, first as u8), first, first);
        if matches!(items, Items::Uneven(..)) {
            let mut each = [first as u8; WIDEST];
            for lane in 0..rows.len() {
                each[lane % WIDEST] = items.span(rows[lane]).len() as u8;
            }
            lengths = S::u8s::from_slice(simd, &each[..S::u8s::LEN]);
            (shortest, longest) = (lengths.reduce_min().into(), lengths.reduce_max().into());
        }
        Self { simd, items, rows, lengths, shortest, longest, staged }
    }

    /// The distances; under `INDEL`, the query's symbols outside a longest common subsequence.
    #[inline(always)]
    fn align<const KIND: u8>(&mut self, m: u8, masks: &[Masks]) -> S::u8s {
        let left = Block::left(Bytes::<S>(S::u8s::splat(self.simd, 0)));
        // A constant number of blocks stays in registers.
        match masks.len() {
            1 => self.align_blocks::<KIND>(m, &masks[..1], &mut [left; 1]),
            2 => self.align_blocks::<KIND>(m, &masks[..2], &mut [left; 2]),
            3 => self.align_blocks::<KIND>(m, &masks[..3], &mut [left; 3]),
            count @ ..=8 => self.align_blocks::<KIND>(m, masks, &mut [left; 8][..count]),
            count => self.align_blocks::<KIND>(m, masks, &mut [left; LANE_LENGTH.div_ceil(8)][..count]),
        }
    }

    #[inline(always)]
    fn align_blocks<const KIND: u8>(&mut self, m: u8, masks: &[Masks], blocks: &mut [Block<Bytes<S>>]) -> S::u8s {
        let (simd, zero) = (self.simd, S::u8s::splat(self.simd, 0));
        let mut totals = zero + m;
        for start in (0..self.longest).step_by(STRIP) {
            for (&column, done) in self.columns(start).iter().zip(start + 1..self.longest + 1) {
                let (low, high) = (column & 15, column >> 4);
                let mut carry = Carry::top(Bytes(zero));
                for (block, [lows, highs]) in blocks.iter_mut().zip(masks) {
                    let matches = look_up(simd, lows, low) & look_up(simd, highs, high);
                    carry = block.advance::<KIND>(Bytes(matches), carry);
                }
                if done >= self.shortest {
                    let mut total = if KIND == INDEL { zero } else { zero + done as u8 };
                    for (at, block) in blocks.iter().enumerate() {
                        let used = low_bits(usize::from(m) - 8 * at) as u8;
                        total += (block.more.0 & used).count_ones();
                        if KIND != INDEL {
                            total -= (block.less.0 & used).count_ones();
                        }
                    }
                    totals = self.lengths.simd_eq(done as u8).select(total, totals);
                }
            }
        }
        totals
    }

    #[inline(always)]
    fn damerau(&mut self, query: &[u8], table: &mut Lanes<S>) -> S::u8s {
        let mut totals = table.start(self.simd, query.len());
        for start in (0..self.longest).step_by(STRIP) {
            for (&column, done) in self.columns(start).iter().zip(start + 1..self.longest + 1) {
                totals = self
                    .lengths
                    .simd_eq(done as u8)
                    .select(table.advance(self.simd, query, column, done as u8), totals);
            }
        }
        totals
    }

    #[inline(always)]
    fn mismatches(&mut self, query: &[u8]) -> S::u8s {
        let mut total = S::u8s::splat(self.simd, 0);
        for (strip, symbols) in query.chunks(STRIP).enumerate() {
            for (&column, &symbol) in self.columns(strip * STRIP).iter().zip(symbols) {
                total += (column ^ symbol).min(1);
            }
        }
        total
    }

    /// Sixteen symbols of every item from `start` on, transposed. Those past its end mean nothing.
    #[inline(always)]
    fn columns(&mut self, start: usize) -> [S::u8s; STRIP] {
        let mut stage = |lane: usize, symbols: &[u8]| {
            self.staged[lane % STRIP][lane / STRIP % 4 * STRIP..][..STRIP].copy_from_slice(&symbols[..STRIP]);
        };
        match self.items {
            Items::Even(items) => {
                for (lane, &row) in self.rows.iter().enumerate() {
                    stage(lane, &items.bytes[items.start(row) + start..]);
                }
            }
            Items::Uneven(bytes, starts) => {
                for (lane, &row) in self.rows.iter().enumerate() {
                    stage(lane, &bytes[(starts[row as usize] as usize + start).min(bytes.len() - STRIP)..]);
                }
            }
        }
        let mut vectors = [S::u8s::splat(self.simd, 0); STRIP];
        for (vector, staged) in vectors.iter_mut().zip(&*self.staged) {
            *vector = S::u8s::from_slice(self.simd, &staged[..S::u8s::LEN]);
        }
        // Four perfect shuffles transpose each square of 16 by 16 bytes.
        for _ in 0..4 {
            let old = vectors;
            for i in 0..STRIP / 2 {
                (vectors[2 * i], vectors[2 * i + 1]) = zip_within_blocks(self.simd, old[i], old[i + STRIP / 2]);
            }
        }
        vectors
    }
}

#[inline(always)]
fn look_up<S: Simd>(simd: S, table: &[u8; 16], nibbles: S::u8s) -> S::u8s {
    S::u8s::block_splat(u8x16::load_array_ref(simd, table)).swizzle_dyn_within_blocks(nibbles)
}

/// Interleaves each 16 bytes of `a` with the same 16 of `b`. The portable `interleave` would cross them.
#[inline(always)]
fn zip_within_blocks<S: Simd>(simd: S, a: S::u8s, b: S::u8s) -> (S::u8s, S::u8s) {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    if let Some(token) = simd.level().as_avx2() {
        let (mut low, mut high) = (a, b);
        let halves = low.as_mut_slice().as_chunks_mut().0.iter_mut().zip(high.as_mut_slice().as_chunks_mut().0);
        for (low, high) in halves {
            [*low, *high] = zip_avx2(token, *low, *high);
        }
        return (low, high);
    }
    debug_assert_eq!(S::u8s::LEN, STRIP, "{simd:?} has wide vectors");
    a.interleave(b)
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
fearless_simd::kernel!(
    #[inline(always)]
    fn zip_avx2(token: Avx2, a: [u8; 32], b: [u8; 32]) -> [[u8; 32]; 2] {
        #[cfg(target_arch = "x86")]
        use std::arch::x86::*;
        #[cfg(target_arch = "x86_64")]
        use std::arch::x86_64::*;

        use fearless_simd::u8x32;
        let (a, b) = (u8x32::load_array(token, a).into(), u8x32::load_array(token, b).into());
        [*u8x32::simd_from(token, _mm256_unpacklo_epi8(a, b)), *u8x32::simd_from(token, _mm256_unpackhi_epi8(a, b))]
    }
);

/// A vector whose every byte is a block of rows.
#[derive(Clone, Copy)]
struct Bytes<S: Simd>(S::u8s);

macro_rules! forward {
    ($($operator:ident $method:ident),*) => {$(
        impl<S: Simd> $operator for Bytes<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }
    )*};
}
forward!(BitAnd bitand, BitOr bitor, BitXor bitxor);

impl<S: Simd> Not for Bytes<S> {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl<S: Simd> Word for Bytes<S> {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
    #[inline(always)]
    fn lowest_bit(self) -> Self {
        Self(self.0 & 1)
    }
    #[inline(always)]
    fn spread_top(self) -> Self {
        Self(self.0.cast_signed().simd_lt(0).to_vector().cast_unsigned())
    }
}
