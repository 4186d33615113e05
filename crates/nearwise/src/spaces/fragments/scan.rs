//! The scan of the peptides of one length. It slides along their text, so overlapping windows share their loads.

use std::ops::Range;

use super::tables::Seeker;
use crate::kernel::{SetBits, classes, dispatch, low_bits};
use crate::search::{Collector, Context};
use crate::store::Row;

/// Rows whose text stays in cache while all the queries of a tile pass over it.
pub const RUN: usize = 1 << 14;

/// Roughly the cycles of a scan over this much text.
pub fn work(text: usize, length: usize) -> u64 {
    (text.div_ceil(64) * (2 * length + 4)) as u64
}

/// The rows' starts must ascend.
pub fn scan(Seeker { items, profile, bounds }: Seeker, rows: Range<Row>, out: &mut Collector, cx: &Context) {
    let (starts, costs) =
        (&items.starts[rows.start as usize..rows.end as usize], &bounds.classes[..profile.costs.len()]);
    let (Some(&first), Some(&last)) = (starts.first(), starts.last()) else { return };
    let mut limit = bounds.limit(out.reach()).clamp(0, 255) as u8;
    dispatch!(cx.level, simd => for offset in (first as usize..=last as usize).step_by(64) {
        let near = classes::sliding(simd, costs, &items.text[offset..], limit);
        if near == 0 {
            continue;
        }
        for start in SetBits(near & low_bits(last as usize + 1 - offset)).map(|lane| offset + lane) {
            let distance = profile.distance(&items.text[start..]);
            if distance <= out.farthest() && let Ok(at) = starts.binary_search(&(start as u32)) {
                out.offer(rows.start + at as Row, distance);
            }
        }
        limit = bounds.limit(out.reach()).clamp(0, 255) as u8;
    });
    out.cost.evaluations += starts.len() as u64;
}
