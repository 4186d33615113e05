//! Hits, and keeping them in order.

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

/// Inserts while the hits seem to be nearly in order already.
#[inline]
pub(super) fn sort(hits: &mut [Key]) {
    let mut moves = 0;
    for next in 1..hits.len() {
        if hits[next - 1] > hits[next] {
            moves += next - insert(hits, next, hits[next]);
            if moves > 2 * next + 16 {
                return hits.sort_unstable();
            }
        }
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
        let left = 2 * at + 1;
        let child = left + usize::from(heap.get(left + 1).is_some_and(|right| *right > heap[left]));
        if heap[child] <= key {
            break;
        }
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = key;
}
