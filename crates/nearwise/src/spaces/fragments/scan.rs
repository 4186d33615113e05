//! The scan of the peptides of one length. It slides along their text, so overlapping windows share their loads.

use std::ops::Range;

use super::tables::Seeker;
use crate::kernel::{classes, dispatch, low_bits};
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
    let (mut offset, mut at) = (first as usize, 0);
    dispatch!(cx.level, simd => while offset <= last as usize {
        let mut near = classes::sliding(simd, costs, &items.text[offset..], limit);
        if near == 0 {
            offset += 64;
            continue;
        }
        near &= low_bits(last as usize + 1 - offset);
        while near != 0 {
            let start = offset + near.trailing_zeros() as usize;
            at = first_from(starts, at, start as u32);
            if starts[at] as usize == start {
                out.offer(rows.start + at as Row, profile.distance(&items.text[start..]));
                near &= near - 1;
            } else {
                // Among whole peptides, most lanes begin no row.
                near &= !low_bits(starts[at] as usize - offset);
            }
        }
        offset = (offset + 64).max(starts[at] as usize);
        limit = bounds.limit(out.reach()).clamp(0, 255) as u8;
    });
    out.cost.evaluations += starts.len() as u64;
}

/// The first row, from `from` on, that begins at or after `start`. There must be one.
#[inline(always)]
fn first_from(starts: &[u32], from: usize, start: u32) -> usize {
    // Rows begin at least one apart, and the windows of one stretch exactly that.
    let farthest = (from + start.saturating_sub(starts[from]) as usize).min(starts.len() - 1);
    if starts[farthest] == start {
        farthest
    } else {
        from + starts[from..farthest].partition_point(|&other| other < start)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_next_row_is_found_from_any_earlier_one() {
        let starts = [3, 4, 5, 9, 10, 80, 81, 200];
        for start in 0..=200 {
            let expected = starts.partition_point(|&other| other < start);
            (0..=expected).for_each(|from| assert_eq!(super::first_from(&starts, from, start), expected));
        }
    }
}
