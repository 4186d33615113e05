//! Adding up bitmaps: 512 counters side by side, one binary digit of all of them to a vector.

#![allow(unsafe_code, reason = "one bounds check for all the columns of a query")]

use std::ops::Range;

use fearless_simd::{prelude::*, u64x8};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::prefetch;

/// One bit for each of 512 rows: a cache line.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C, align(64))]
pub struct Line(pub [u64; 8]);

/// Columns of `LINES` lines, by their offsets in bytes, with a bound on them all. Checking each as it is loaded would
/// halve the speed.
#[derive(Default)]
pub struct ColumnList<const LINES: usize> {
    offsets: Vec<u32>,
    bound: usize,
}

/// Part of a [`ColumnList`].
#[derive(Clone, Copy)]
pub struct Chosen<'a, const LINES: usize> {
    offsets: &'a [u32],
    bound: usize,
}

impl<const LINES: usize> ColumnList<LINES> {
    /// Appends the columns that `list` gives, lowest first, and says where they stand.
    pub fn append(&mut self, list: impl FnOnce(&mut dyn FnMut(u16))) -> Range<usize> {
        let start = self.offsets.len();
        list(&mut |column| {
            self.bound = self.bound.max(usize::from(column) + 1);
            self.offsets.push(u32::from(column) * size_of::<[Line; LINES]>() as u32);
        });
        self.offsets[start..].sort_unstable();
        start..self.offsets.len()
    }

    #[inline(always)]
    pub fn get(&self, range: Range<usize>) -> Chosen<'_, LINES> {
        Chosen { offsets: &self.offsets[range], bound: self.bound }
    }
}

/// The lines `line..line + WIDE` of some columns of `LINES` lines each.
#[derive(Clone, Copy)]
pub struct Strip<'a, const LINES: usize, const WIDE: usize> {
    pub columns: &'a [[Line; LINES]],
    pub line: usize,
    /// Whether to prefetch the same lines of the columns that follow these in memory.
    pub streaming: bool,
}

/// One digit of `512 * WIDE` counters.
type Digit<S, const WIDE: usize> = [u64x8<S>; WIDE];

impl<const LINES: usize, const WIDE: usize> Strip<'_, LINES, WIDE> {
    /// The rows whose bit is set in `least` to `most` of the chosen columns. `None` if there is none.
    ///
    /// A counter starts at `2^DIGITS - 1 - most`, so that the first count too many overflows it.
    #[inline(always)]
    pub fn passing<S: Simd, const DIGITS: usize>(
        self,
        simd: S,
        Chosen { offsets: chosen, bound }: Chosen<LINES>,
        least: usize,
        most: usize,
    ) -> Option<Digit<S, WIDE>> {
        assert!(bound <= self.columns.len());
        // After this many columns, it is worth asking whether every counter has overflowed.
        let (start, patience) = ((1 << DIGITS) - 1 - most, most + most.min(8) + 4);
        let mut over = [u64x8::splat(simd, 0); WIDE];
        let mut digits = [over; DIGITS];
        for place in 0..DIGITS {
            digits[place] = [digit_of(simd, start, place); WIDE];
        }
        let (sixteens, rest) = chosen.as_chunks::<16>();
        let mut done = 0;
        for sixteen in sixteens {
            self.prefetch(simd, sixteen);
            if DIGITS < 4 {
                for at in [0, 4, 8, 12] {
                    let carry = self.add_four(simd, &mut digits, &sixteen[at..]);
                    ripple(&mut digits[2..], carry, &mut over);
                }
            } else {
                let low = self.add_eight(simd, &mut digits, &sixteen[..8]);
                let high = self.add_eight(simd, &mut digits, &sixteen[8..]);
                let carry = add(simd, &mut digits[3 % DIGITS], low, high);
                ripple(&mut digits[DIGITS.min(4)..], carry, &mut over);
            }
            done += 16;
            if done >= patience && is_full(over) {
                return None;
            }
        }
        let (fours, rest) = rest.as_chunks::<4>();
        for four in fours {
            self.prefetch(simd, four);
            let carry = self.add_four(simd, &mut digits, four);
            ripple(&mut digits[2..], carry, &mut over);
            done += 4;
            if done >= patience && is_full(over) {
                return None;
            }
        }
        self.prefetch(simd, rest);
        let (twos, rest) = rest.as_chunks::<2>();
        if let Some(two) = twos.first() {
            let carry = add(simd, &mut digits[0], self.load(simd, two[0]), self.load(simd, two[1]));
            ripple(&mut digits[1..], carry, &mut over);
        }
        if let Some(&one) = rest.first() {
            ripple(&mut digits, self.load(simd, one), &mut over);
        }
        if is_full(over) {
            return None;
        }
        for line in 0..WIDE {
            if least > 0 {
                // The borrow out of `digits - goal`.
                let mut short = u64x8::splat(simd, 0);
                for place in 0..DIGITS {
                    let goal = digit_of(simd, start + least, place);
                    short = (!digits[place][line] & (goal | short)) | (goal & short);
                }
                over[line] |= short;
            }
            over[line] = !over[line];
        }
        Some(over)
    }

    #[inline(always)]
    fn load<S: Simd>(self, simd: S, offset: u32) -> Digit<S, WIDE> {
        // SAFETY: every offset is that of a whole column, from the `Chosen` whose bound `passing` has checked.
        let column = unsafe { &*self.columns.as_ptr().byte_add(offset as usize) };
        let mut lines = [u64x8::splat(simd, 0); WIDE];
        for at in 0..WIDE {
            lines[at] = u64x8::load_array_ref(simd, &column[(self.line + at) % LINES].0);
        }
        lines
    }

    #[inline(always)]
    fn prefetch<S: Simd>(self, simd: S, chosen: &[u32]) {
        if self.streaming {
            for &offset in chosen {
                for at in self.line..self.line + WIDE {
                    prefetch(simd, self.columns.as_bytes(), size_of_val(self.columns) + offset as usize + 64 * at);
                }
            }
        }
    }

    /// Adds four columns to the two lowest digits, and returns the carry.
    #[inline(always)]
    fn add_four<S: Simd>(self, simd: S, digits: &mut [Digit<S, WIDE>], chosen: &[u32]) -> Digit<S, WIDE> {
        let low = add(simd, &mut digits[0], self.load(simd, chosen[0]), self.load(simd, chosen[1]));
        let high = add(simd, &mut digits[0], self.load(simd, chosen[2]), self.load(simd, chosen[3]));
        add(simd, &mut digits[1], low, high)
    }

    #[inline(always)]
    fn add_eight<S: Simd>(self, simd: S, digits: &mut [Digit<S, WIDE>], chosen: &[u32]) -> Digit<S, WIDE> {
        let (low, high) = (self.add_four(simd, digits, &chosen[..4]), self.add_four(simd, digits, &chosen[4..]));
        add(simd, &mut digits[2], low, high)
    }
}

/// One binary digit of `value`, in every lane.
#[inline(always)]
fn digit_of<S: Simd>(simd: S, value: usize, place: usize) -> u64x8<S> {
    u64x8::splat(simd, ((value >> place) as u64 & 1).wrapping_neg())
}

/// A carry-save adder: adds two bits to `sum` and returns the carry.
#[inline(always)]
fn add<S: Simd, const WIDE: usize>(
    simd: S,
    sum: &mut Digit<S, WIDE>,
    mut a: Digit<S, WIDE>,
    b: Digit<S, WIDE>,
) -> Digit<S, WIDE> {
    for line in 0..WIDE {
        #[cfg(target_arch = "x86_64")]
        if let Some(token) = simd.level().as_avx512() {
            let [low, carry] = add_in_two(token, [sum[line].to_array(), a[line].to_array(), b[line].to_array()]);
            (sum[line], a[line]) = (u64x8::load_array(simd, low), u64x8::load_array(simd, carry));
            continue;
        }
        let _ = simd;
        let odd = a[line] ^ b[line];
        (sum[line], a[line]) = (sum[line] ^ odd, (a[line] & b[line]) | (odd & sum[line]));
    }
    a
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// The compiler makes four instructions of the portable adder.
    #[inline(always)]
    fn add_in_two(token: Avx512, bits: [[u64; 8]; 3]) -> [[u64; 8]; 2] {
        use std::arch::x86_64::_mm512_ternarylogic_epi64 as table;
        let (a, b) = (u64x8::load_array(token, bits[1]).into(), u64x8::load_array(token, bits[2]).into());
        let low = table::<0b1001_0110>(u64x8::load_array(token, bits[0]).into(), a, b);
        // Where `a` and `b` agree they are the carry, and elsewhere it is the opposite of the new sum.
        let carry = table::<0b1101_0100>(a, b, low);
        [u64x8::simd_from(token, low).to_array(), u64x8::simd_from(token, carry).to_array()]
    }
);

/// Adds one bit to the digits, and notes where they overflow.
#[inline(always)]
fn ripple<S: Simd, const WIDE: usize>(digits: &mut [Digit<S, WIDE>], carry: Digit<S, WIDE>, over: &mut Digit<S, WIDE>) {
    for line in 0..WIDE {
        let mut carry = carry[line];
        for place in 0..digits.len() {
            (digits[place][line], carry) = (digits[place][line] ^ carry, digits[place][line] & carry);
        }
        over[line] |= carry;
    }
}

#[inline(always)]
fn is_full<S: Simd, const WIDE: usize>(bits: Digit<S, WIDE>) -> bool {
    (bits[0] & bits[WIDE - 1]).simd_eq(u64::MAX).all_true()
}
