//! One query against many byte strings of one length, an item to each byte of a vector.
//!
//! Blocks are eight rows high, so one loop serves every query length and wastes at most seven rows.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use fearless_simd::{prelude::*, u8x16};

use super::Edits;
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

/// Appends those of `rows` that may be within `cutoff` edits, each with a lower bound. The bound is the distance
/// itself, except for Damerau's and above 254. Neither length exceeds [`LANE_LENGTH`], and to count mismatches they
/// are equal.
#[inline(always)]
pub fn bound_rows<S: Simd>(
    simd: S,
    edits: Edits,
    (query, masks): (&[u8], &[Masks]),
    (items, rows): (Rows, &[Row]),
    cutoff: usize,
    out: &mut Vec<(Row, u8)>,
) {
    let cutoff = cutoff.min(255) as u8;
    let (m, n) = (query.len() as u8, items.length as u8);
    let mut staged = [[0; WIDEST]; STRIP];
    for &row in rows.iter().take(S::u8s::LEN) {
        prefetch(simd, items.bytes, items.start(row));
    }
    for (at, group) in rows.chunks(S::u8s::LEN).enumerate() {
        for &row in rows.iter().skip((at + 1) * S::u8s::LEN).take(S::u8s::LEN) {
            prefetch(simd, items.bytes, items.start(row));
        }
        let mut group = Group { simd, items, rows: group, staged: &mut staged };
        let bounds = match edits {
            Edits::Levenshtein => group.align::<LEVENSHTEIN>(m, masks),
            Edits::Osa => group.align::<OSA>(m, masks),
            Edits::Indel | Edits::Damerau => {
                let unmatched = group.align::<INDEL>(m, masks);
                if edits == Edits::Indel {
                    unmatched.saturating_add(unmatched + n - m)
                } else {
                    // No edit, a swap included, changes `longer length - common subsequence` by more than 1.
                    unmatched + n.saturating_sub(m)
                }
            }
            Edits::Mismatches => group.mismatches(query),
        };
        let near = bounds.simd_le(cutoff).to_bitmask() & low_bits(group.rows.len());
        for lane in SetBits(near) {
            out.push((group.rows[lane], bounds[lane]));
        }
    }
}

/// As many items as a vector has bytes.
struct Group<'a, S> {
    simd: S,
    items: Rows<'a>,
    rows: &'a [Row],
    staged: &'a mut [[u8; WIDEST]; STRIP],
}

impl<S: Simd> Group<'_, S> {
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
        let (simd, n) = (self.simd, self.items.length);
        let zero = S::u8s::splat(simd, 0);
        for start in (0..n).step_by(STRIP) {
            for &column in self.columns(start).iter().take(n - start) {
                let (low, high) = (column & 15, column >> 4);
                let mut carry = Carry::top(Bytes(zero));
                for (block, [lows, highs]) in blocks.iter_mut().zip(masks) {
                    let matches = look_up(simd, lows, low) & look_up(simd, highs, high);
                    carry = block.advance::<KIND>(Bytes(matches), carry);
                }
            }
        }
        let mut total = if KIND == INDEL { zero } else { zero + n as u8 };
        for (at, block) in blocks.iter().enumerate() {
            let used = low_bits(usize::from(m) - 8 * at) as u8;
            total += (block.more.0 & used).count_ones();
            if KIND != INDEL {
                total -= (block.less.0 & used).count_ones();
            }
        }
        total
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

    /// Sixteen symbols of every item from `start` on, transposed.
    #[inline(always)]
    fn columns(&mut self, start: usize) -> [S::u8s; STRIP] {
        for (lane, &row) in self.rows.iter().enumerate() {
            let symbols = &self.items.bytes[self.items.start(row) + start..][..STRIP];
            self.staged[lane % STRIP][lane / STRIP % 4 * STRIP..][..STRIP].copy_from_slice(symbols);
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
