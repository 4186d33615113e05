//! SIMD loops over plain slices.
//!
//! A kernel is generic over the instruction set and always inlined, so it is compiled for whichever level the
//! `dispatch!` around it chose. Dispatch once for a query or a block of items, never for one distance.
//!
//! Inner loops index their slices. `Zip::new` and `array::map` can stay calls in a function with target features, and
//! then every register is spilled.

pub mod bytes;
pub mod classes;
pub mod edits;
pub mod floats;
mod level;
pub mod ranking;
pub mod reals;
pub mod tally;

use fearless_simd::prelude::*;
pub(crate) use level::dispatch;
#[cfg(test)]
pub use level::levels;
pub use level::{chosen_level, level_name};

/// Whether the level has 32 registers of 512 bits, which hold larger tiles.
#[inline(always)]
pub fn is_wide<S: Simd>(_: S) -> bool {
    S::u8s::LEN == 64
}

/// Starts loading the cache line of `values[at]`. Any `at` is harmless.
#[inline(always)]
pub fn prefetch<S: Simd, T>(simd: S, values: &[T], at: usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(token) = simd.level().as_sse2() {
        prefetch_line(token, values.as_ptr().wrapping_add(at).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (simd, values, at);
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn prefetch_line(_token: Sse2, line: *const i8) {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(line)
    }
);

/// The places of the set bits of a word, lowest first.
pub struct SetBits(pub u64);

impl Iterator for SetBits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let lowest = (self.0 != 0).then_some(self.0.trailing_zeros() as usize);
        self.0 &= self.0.wrapping_sub(1);
        lowest
    }
}

/// A word with its lowest `count` bits set, or all of them from 64 up.
#[inline(always)]
pub fn low_bits(count: usize) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}
