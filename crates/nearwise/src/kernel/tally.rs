//! Adding up bitmaps: 512 counters side by side, one binary digit of all of them to a vector.

use fearless_simd::{prelude::*, u64x8};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::prefetch;

/// One bit for each of 512 rows: a cache line.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C, align(64))]
pub struct Line(pub [u64; 8]);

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

/// The counts that pass, for counters of `DIGITS` bits.
///
/// A counter starts at `2^DIGITS - 1 - most`, so that the first count too many overflows it.
pub struct Window<S: Simd, const DIGITS: usize> {
    start: [u64x8<S>; DIGITS],
    /// What a counter must reach, if the window does not begin at 0.
    goal: Option<[u64x8<S>; DIGITS]>,
    /// After this many bitmaps, it is worth asking whether every counter has overflowed.
    patience: usize,
}

impl<S: Simd, const DIGITS: usize> Window<S, DIGITS> {
    #[inline(always)]
    pub fn new(simd: S, least: usize, most: usize) -> Self {
        let start = (1 << DIGITS) - 1 - most;
        let goal = if least > 0 { Some(spread(simd, start + least)) } else { None };
        Self { start: spread(simd, start), goal, patience: most + most.min(8) + 4 }
    }

    /// The rows whose bit is set in a passing number of the chosen columns. `None` if there is none.
    #[inline(always)]
    pub fn passing<const LINES: usize, const WIDE: usize>(
        &self,
        simd: S,
        strip: Strip<LINES, WIDE>,
        chosen: &[u16],
    ) -> Option<Digit<S, WIDE>> {
        let mut over = [u64x8::splat(simd, 0); WIDE];
        let mut digits = [over; DIGITS];
        for place in 0..DIGITS {
            digits[place] = [self.start[place]; WIDE];
        }
        let (sixteens, rest) = chosen.as_chunks::<16>();
        let mut done = 0;
        for sixteen in sixteens {
            strip.prefetch(simd, sixteen);
            if DIGITS < 4 {
                for at in [0, 4, 8, 12] {
                    let carry = strip.add_four(simd, &mut digits, &sixteen[at..]);
                    ripple(&mut digits[2..], carry, &mut over);
                }
            } else {
                let low = strip.add_eight(simd, &mut digits, &sixteen[..8]);
                let high = strip.add_eight(simd, &mut digits, &sixteen[8..]);
                let carry = add(simd, &mut digits[3 % DIGITS], low, high);
                ripple(&mut digits[DIGITS.min(4)..], carry, &mut over);
            }
            done += 16;
            if done >= self.patience && is_full(over) {
                return None;
            }
        }
        let (fours, rest) = rest.as_chunks::<4>();
        for four in fours {
            strip.prefetch(simd, four);
            let carry = strip.add_four(simd, &mut digits, four);
            ripple(&mut digits[2..], carry, &mut over);
            done += 4;
            if done >= self.patience && is_full(over) {
                return None;
            }
        }
        strip.prefetch(simd, rest);
        let (twos, rest) = rest.as_chunks::<2>();
        if let Some(two) = twos.first() {
            let carry = add(simd, &mut digits[0], strip.load(simd, two[0]), strip.load(simd, two[1]));
            ripple(&mut digits[1..], carry, &mut over);
        }
        if let Some(&one) = rest.first() {
            ripple(&mut digits, strip.load(simd, one), &mut over);
        }
        for line in 0..WIDE {
            // The borrow out of `digits - goal`.
            let mut short = u64x8::splat(simd, 0);
            if let Some(goal) = &self.goal {
                for place in 0..DIGITS {
                    short = (!digits[place][line] & (goal[place] | short)) | (goal[place] & short);
                }
            }
            over[line] = !(over[line] | short);
        }
        Some(over)
    }
}

impl<const LINES: usize, const WIDE: usize> Strip<'_, LINES, WIDE> {
    #[inline(always)]
    fn load<S: Simd>(self, simd: S, column: u16) -> Digit<S, WIDE> {
        let (column, mut lines) = (&self.columns[usize::from(column)], [u64x8::splat(simd, 0); WIDE]);
        for at in 0..WIDE {
            lines[at] = u64x8::load_array_ref(simd, &column[(self.line + at) % LINES].0);
        }
        lines
    }

    #[inline(always)]
    fn prefetch<S: Simd>(self, simd: S, chosen: &[u16]) {
        if self.streaming {
            for &column in chosen {
                for at in self.line..self.line + WIDE {
                    prefetch(
                        simd,
                        self.columns.as_flattened(),
                        (self.columns.len() + usize::from(column)) * LINES + at,
                    );
                }
            }
        }
    }

    /// Adds four columns to the two lowest digits, and returns the carry.
    #[inline(always)]
    fn add_four<S: Simd>(self, simd: S, digits: &mut [Digit<S, WIDE>], chosen: &[u16]) -> Digit<S, WIDE> {
        let low = add(simd, &mut digits[0], self.load(simd, chosen[0]), self.load(simd, chosen[1]));
        let high = add(simd, &mut digits[0], self.load(simd, chosen[2]), self.load(simd, chosen[3]));
        add(simd, &mut digits[1], low, high)
    }

    #[inline(always)]
    fn add_eight<S: Simd>(self, simd: S, digits: &mut [Digit<S, WIDE>], chosen: &[u16]) -> Digit<S, WIDE> {
        let (low, high) = (self.add_four(simd, digits, &chosen[..4]), self.add_four(simd, digits, &chosen[4..]));
        add(simd, &mut digits[2], low, high)
    }
}

/// The digits of `value`, in every lane.
#[inline(always)]
fn spread<S: Simd, const DIGITS: usize>(simd: S, value: usize) -> [u64x8<S>; DIGITS] {
    let mut digits = [u64x8::splat(simd, 0); DIGITS];
    for place in 0..DIGITS {
        digits[place] = u64x8::splat(simd, ((value >> place) as u64 & 1).wrapping_neg());
    }
    digits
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
