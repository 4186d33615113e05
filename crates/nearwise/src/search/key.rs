//! Hits, and keeping them in order.

use std::hint::select_unpredictable;

use crate::store::group_by_key;

/// Fewer hits than this are sorted by comparing alone.
const DEALT: usize = 96;

/// A hit, ordered by distance and then by position.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(u128);

impl Key {
    #[inline(always)]
    pub(super) fn new(distance: f64, position: u32) -> Self {
        // Adding 0 turns -0 into 0. The flips make the bits of floats order as the floats do.
        let bits = (distance + 0.0).to_bits();
        let ordered = bits ^ ((bits.cast_signed() >> 63).cast_unsigned() | 1 << 63);
        Self(u128::from(ordered) << 64 | u128::from(position))
    }

    #[inline(always)]
    pub fn distance(self) -> f64 {
        let ordered = (self.0 >> 64) as u64;
        f64::from_bits(ordered ^ (((!ordered).cast_signed() >> 63).cast_unsigned() | 1 << 63))
    }

    #[inline(always)]
    pub fn position(self) -> u32 {
        self.0 as u32
    }
}

#[inline]
pub(super) fn sort(hits: &mut [Key]) {
    if !insertion_sort(hits, 2) {
        sort_scattered(hits);
    }
}

/// Gives up, and says so, once it has made more than so many moves for each hit.
#[inline(always)]
fn insertion_sort(hits: &mut [Key], patience: usize) -> bool {
    let mut moves = 0;
    for next in 1..hits.len() {
        if hits[next - 1] > hits[next] {
            moves += next - insert(hits, next, hits[next]);
            if moves > patience * (next + 8) {
                return false;
            }
        }
    }
    true
}

/// Deals the hits into buckets by where they lie between the nearest and the farthest, which leaves few out of order.
fn sort_scattered(hits: &mut [Key]) {
    if !(DEALT..1 << 18).contains(&hits.len()) {
        return hits.sort_unstable();
    }
    let (mut least, mut most, mut last, mut is_whole) = (u64::MAX, 0, 0, true);
    for hit in &*hits {
        let ordered = (hit.0 >> 64) as u64;
        (least, most, last) = (least.min(ordered), most.max(ordered), last.max(hit.position()));
        is_whole &= hit.distance() == f64::from(hit.distance() as i32);
    }
    let [least, most] = [least, most].map(|ordered| Key(u128::from(ordered) << 64).distance());
    // Whole distances tie so often that the positions must spread them.
    let (step, buckets) = (f64::from(is_whole) / (f64::from(last) + 1.0), 4 * hits.len());
    let scale = buckets as f64 / (most - least + f64::from(is_whole));
    let place = |hit: &Key| (hit.distance() - least + f64::from(hit.position()) * step) * scale;
    let places = Vec::from_iter(hits.iter().map(|hit| (place(hit) as u32).min(buckets as u32)));
    let (given, mut starts) = (hits.to_vec(), vec![0; buckets + 2]);
    group_by_key(places.iter().map(|&place| place as usize), &mut starts, |at, slot| hits[slot] = given[at]);
    if !insertion_sort(hits, 6) {
        starts.windows(2).for_each(|bucket| hits[bucket[0] as usize..bucket[1] as usize].sort_unstable());
    }
}

/// Puts `key` among the ordered hits before `at`, overwriting the one there. Gives its place.
#[inline(always)]
pub(super) fn insert(hits: &mut [Key], mut at: usize, key: Key) -> usize {
    while at > 0 && hits[at - 1] > key {
        (hits[at], at) = (hits[at - 1], at - 1);
    }
    hits[at] = key;
    at
}

/// Puts `key` in a max-heap, in place of its root.
pub(super) fn sift_down(heap: &mut [Key], key: Key) {
    let mut at = 0;
    while 2 * at + 1 < heap.len() {
        let (left, right) = (2 * at + 1, (2 * at + 2).min(heap.len() - 1));
        let child = select_unpredictable(heap[right] > heap[left], right, left);
        if heap[child] <= key {
            break;
        }
        (heap[at], at) = (heap[child], child);
    }
    heap[at] = key;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hits_of_any_spread_come_out_in_order() {
        let mut random = fastrand::Rng::with_seed(0);
        let spreads: [fn(f64) -> f64; 7] = [
            |x| x,
            |x| (x * 9.0).floor() - 4.0,
            |x| (x * 9.0).floor() / 7.0,
            |_| 0.5,
            |x| (x - 0.5) * f64::MAX * 2.0,
            |x| x * 1e-320,
            |x| (x * 700.0).exp(),
        ];
        for (spread, count) in spreads.into_iter().flat_map(|spread| [5, 95, 96, 3000].map(|count| (spread, count))) {
            let mut hits = Vec::from_iter((0..count).map(|_| Key::new(spread(random.f64()), random.u32(..))));
            let mut expected = hits.clone();
            expected.sort_unstable();
            sort(&mut hits);
            assert!(hits == expected);
        }
    }
}
