//! Summing costs by position over 64 strings at a time, whose letters fall into 16 classes. Sums stop at 255.

use fearless_simd::{prelude::*, u8x16, u8x64};

#[inline(always)]
fn look_up<S: Simd>(simd: S, costs: &[u8; 16], classes: u8x64<S>) -> u8x64<S> {
    u8x64::block_splat(u8x16::load_array_ref(simd, costs)).swizzle_dyn_within_blocks(classes)
}

#[inline(always)]
fn load<S: Simd>(simd: S, bytes: &[u8], at: usize) -> u8x64<S> {
    u8x64::load_array_ref(simd, bytes[at..].first_chunk().expect("the bytes are padded"))
}

/// Which of the strings that begin at the first 64 bytes of `text` cost at most `limit`. A byte's class is its low half.
#[inline(always)]
pub fn sliding<S: Simd>(simd: S, costs: &[[u8; 16]], text: &[u8], limit: u8) -> u64 {
    let mut sums = u8x64::splat(simd, 0);
    for at in 0..costs.len() {
        sums = sums.saturating_add(look_up(simd, &costs[at], load(simd, text, at) & 15));
        if at % 12 == 11 && !sums.simd_le(limit).any_true() {
            return 0;
        }
    }
    sums.simd_le(limit).to_bitmask()
}

/// The same for strings in columns of `rows` bytes, each of which holds the classes of two positions. The bits from
/// `rows` up mean nothing.
#[inline(always)]
pub fn in_columns<S: Simd>(simd: S, costs: &[[[u8; 16]; 2]], columns: &[u8], rows: usize, limit: u8) -> u64 {
    let mut sums = u8x64::splat(simd, 0);
    for at in 0..costs.len() {
        let both = load(simd, columns, at * rows);
        sums = sums.saturating_add(look_up(simd, &costs[at][0], both & 15).saturating_add(look_up(
            simd,
            &costs[at][1],
            both >> 4,
        )));
    }
    sums.simd_le(limit).to_bitmask()
}
