//! Adding up bitmaps: 512 counters side by side, one binary digit of all of them to a vector.

use fearless_simd::{prelude::*, u64x8};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::prefetch;

/// One bit for each of 512 rows: a cache line.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C, align(64))]
pub struct Line(pub [u64; 8]);

/// The counts that pass, for counters of `DIGITS` bits.
///
/// A counter starts at `2^DIGITS - 1 - most`, so that the first count too many overflows it.
pub struct Window<S: Simd, const DIGITS: usize> {
    start: [u64x8<S>; DIGITS],
    /// What a counter must reach, if the window does not begin at 0.
    goal: Option<[u64x8<S>; DIGITS]>,
    /// After this many groups of four bitmaps, it is worth asking whether every counter has overflowed.
    patience: usize,
}

impl<S: Simd, const DIGITS: usize> Window<S, DIGITS> {
    #[inline(always)]
    pub fn new(simd: S, least: usize, most: usize) -> Self {
        let start = (1 << DIGITS) - 1 - most;
        let goal = if least > 0 { Some(spread(simd, start + least)) } else { None };
        Self { start: spread(simd, start), goal, patience: (most + 4) / 2 }
    }

    /// The rows whose bit is set in a passing number of the lines `lines[offset]`. Each line read prefetches the one
    /// `ahead` of it.
    #[inline(always)]
    pub fn passing(&self, simd: S, lines: &[Line], offsets: &[u32], ahead: usize) -> u64x8<S> {
        let (mut digits, mut over) = (self.start, u64x8::splat(simd, 0));
        let (fours, rest) = offsets.as_chunks::<4>();
        for (done, four) in fours.iter().enumerate() {
            if done >= self.patience && over.simd_eq(u64::MAX).all_true() {
                return !over;
            }
            let low = add(&mut digits[0], load(simd, lines, ahead, four[0]), load(simd, lines, ahead, four[1]));
            let high = add(&mut digits[0], load(simd, lines, ahead, four[2]), load(simd, lines, ahead, four[3]));
            let carry = add(&mut digits[1], low, high);
            over |= ripple(&mut digits[2..], carry);
        }
        let (twos, rest) = rest.as_chunks::<2>();
        if let Some(two) = twos.first() {
            let carry = add(&mut digits[0], load(simd, lines, ahead, two[0]), load(simd, lines, ahead, two[1]));
            over |= ripple(&mut digits[1..], carry);
        }
        if let Some(&one) = rest.first() {
            over |= ripple(&mut digits, load(simd, lines, ahead, one));
        }
        if let Some(goal) = &self.goal {
            // The borrow out of `digits - goal`.
            let mut short = u64x8::splat(simd, 0);
            for (&digit, &goal) in digits.iter().zip(goal) {
                short = (!digit & (goal | short)) | (goal & short);
            }
            over |= short;
        }
        !over
    }
}

/// The digits of `value`, in every lane.
#[inline(always)]
fn spread<S: Simd, const DIGITS: usize>(simd: S, value: usize) -> [u64x8<S>; DIGITS] {
    let mut digits = [u64x8::splat(simd, 0); DIGITS];
    for (place, digit) in digits.iter_mut().enumerate() {
        *digit = u64x8::splat(simd, ((value >> place) as u64 & 1).wrapping_neg());
    }
    digits
}

#[inline(always)]
fn load<S: Simd>(simd: S, lines: &[Line], ahead: usize, offset: u32) -> u64x8<S> {
    prefetch(simd, lines, ahead + offset as usize);
    u64x8::load_array_ref(simd, &lines[offset as usize].0)
}

/// A carry-save adder: adds two bits to `sum` and returns the carry.
#[inline(always)]
fn add<S: Simd>(sum: &mut u64x8<S>, a: u64x8<S>, b: u64x8<S>) -> u64x8<S> {
    let odd = a ^ b;
    let carry = (a & b) | (odd & *sum);
    *sum ^= odd;
    carry
}

#[inline(always)]
fn ripple<S: Simd>(digits: &mut [u64x8<S>], mut carry: u64x8<S>) -> u64x8<S> {
    for digit in digits {
        (*digit, carry) = (*digit ^ carry, *digit & carry);
    }
    carry
}
