//! Laying values out in consecutive groups.

/// A stable counting sort. Calls `place(index, slot)` for every key, and leaves in `starts[key]` the first slot of
/// each key's group. `starts` comes in zeroed, and one longer than there are groups.
#[inline]
pub fn group_by_key(
    keys: impl DoubleEndedIterator<Item = usize> + ExactSizeIterator + Clone,
    starts: &mut [u32],
    mut place: impl FnMut(usize, usize),
) {
    keys.clone().for_each(|key| starts[key] += 1);
    let mut total = 0;
    for start in starts.iter_mut() {
        total += *start;
        *start = total;
    }
    for (index, key) in keys.enumerate().rev() {
        starts[key] -= 1;
        place(index, starts[key] as usize);
    }
}

/// Cuts `values` into consecutive parts of the given sizes, for threads to fill.
pub fn split_by_sizes<T>(mut values: &mut [T], sizes: impl Iterator<Item = usize>) -> Vec<&mut [T]> {
    sizes.map(|size| values.split_off_mut(..size).expect("the sizes add up to no more than the values")).collect()
}
