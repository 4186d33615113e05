//! Scores between byte codes, higher for nearer points. Four bytes of a code share a lane.
//!
//! Under [`Norm::Two`] the score is the inner product of an unsigned item and a signed query. Under [`Norm::One`] it is
//! `sum(min(a, b))`, as `|a - b| = a + b - 2 min(a, b)`. Under [`Norm::Max`] it is `-max |a - b|`.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

use fearless_simd::{i16x32, i32x16, prelude::*, u8x64, u16x32, u32x16};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::floats::Norm;

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C, align(64))]
pub struct Codes(pub [u8; 64]);

impl Codes {
    /// A code in runs of four bytes.
    #[inline(always)]
    pub fn runs(code: &[Self]) -> &[[u8; 4]] {
        code.as_bytes().as_chunks().0
    }
}

/// The greatest magnitude of a query's signed byte. AVX2 adds pairs of products in sixteen bits.
#[inline(always)]
pub fn greatest_signed<S: Simd>(simd: S) -> f32 {
    #[cfg(target_arch = "x86_64")]
    if simd.level().as_avx2().is_some() && !super::is_wide(simd) {
        return 64.0;
    }
    let _ = simd;
    127.0
}

/// The scores of `BLOCKS` times sixteen items for each query. `tile` holds, for each run of four coordinates, that
/// run of 64 items; the items are those from block `first` on. Inner products are added to `starts`.
#[inline(always)]
pub fn score_tile<S: Simd, const QUERIES: usize, const BLOCKS: usize>(
    simd: S,
    norm: Norm,
    (tile, first): (&[[Codes; 4]], usize),
    mut queries: [&[[u8; 4]]; QUERIES],
    starts: [i32; QUERIES],
) -> [[i32x16<S>; BLOCKS]; QUERIES] {
    let mut sums = [[i32x16::splat(simd, 0); BLOCKS]; QUERIES];
    for query in 0..QUERIES {
        (queries[query], sums[query]) = (&queries[query][..tile.len()], [i32x16::splat(simd, starts[query]); BLOCKS]);
    }
    for run in 0..tile.len() {
        for query in 0..QUERIES {
            let own = u32x16::splat(simd, u32::from_ne_bytes(queries[query][run])).bitcast();
            for block in 0..BLOCKS {
                let items = u8x64::load_array_ref(simd, &tile[run][(first + block) % 4].0);
                sums[query][block] = step(simd, norm, sums[query][block], items, own);
            }
        }
    }
    for query in 0..QUERIES {
        for block in 0..BLOCKS {
            sums[query][block] = finish(norm, sums[query][block]);
        }
    }
    sums
}

#[inline(always)]
pub fn score_pair<S: Simd>(simd: S, norm: Norm, item: &[Codes], query: &[Codes]) -> i32 {
    let (mut sum, query) = (i32x16::splat(simd, 0), &query[..item.len()]);
    for at in 0..item.len() {
        sum =
            step(simd, norm, sum, u8x64::load_array_ref(simd, &item[at].0), u8x64::load_array_ref(simd, &query[at].0));
    }
    if norm == Norm::Max { finish(norm, sum).reduce_min() } else { sum.reduce_sum() }
}

#[inline(always)]
fn step<S: Simd>(simd: S, norm: Norm, sum: i32x16<S>, items: u8x64<S>, query: u8x64<S>) -> i32x16<S> {
    match norm {
        Norm::Two => add_products(simd, sum, items, query),
        Norm::One => add_products(simd, sum, items.min(query), u8x64::splat(simd, 1)),
        Norm::Max => (items.max(query) - items.min(query)).max(sum.bitcast::<u8x64<S>>()).bitcast(),
    }
}

#[inline(always)]
fn finish<S: Simd>(norm: Norm, sum: i32x16<S>) -> i32x16<S> {
    if norm != Norm::Max {
        return sum;
    }
    let pairs: i32x16<S> = sum.bitcast::<u8x64<S>>().max((sum >> 16).bitcast::<u8x64<S>>()).bitcast();
    -(pairs & 255).max((pairs >> 8) & 255)
}

#[inline(always)]
fn add_products<S: Simd>(simd: S, sum: i32x16<S>, unsigned: u8x64<S>, signed: u8x64<S>) -> i32x16<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(token) = simd.level().as_avx512() {
        return i32x16::simd_from(simd, add_products_512(token, sum.into(), unsigned.into(), signed.into()));
    } else if let Some(token) = simd.level().as_avx2() {
        let (unsigned, signed) = (unsigned.split(), signed.split());
        let low = fearless_simd::i32x8::simd_from(simd, products_256(token, unsigned.0.into(), signed.0.into()));
        return sum + low.combine(products_256(token, unsigned.1.into(), signed.1.into()));
    }
    let _ = simd;
    let (unsigned, signed): (u16x32<S>, i16x32<S>) = (unsigned.bitcast(), signed.bitcast());
    let even = (unsigned & 255).cast_signed().pairwise_dot_product((signed << 8) >> 8);
    sum + even + (unsigned >> 8).cast_signed().pairwise_dot_product(signed >> 8)
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn add_products_512(_token: Avx512, sum: __m512i, unsigned: __m512i, signed: __m512i) -> __m512i {
        _mm512_dpbusd_epi32(sum, unsigned, signed)
    }
);

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn products_256(_token: Avx2, unsigned: __m256i, signed: __m256i) -> __m256i {
        _mm256_madd_epi16(_mm256_maddubs_epi16(unsigned, signed), _mm256_set1_epi16(1))
    }
);
