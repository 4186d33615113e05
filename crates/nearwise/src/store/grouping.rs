//! Laying values out in consecutive groups.

use std::ops::AddAssign;

/// A stable counting sort, step by step: count every key, [`open`](Self::open) the groups, and then take a slot for
/// every key. That leaves in `starts[key]` the first slot of each key's group.
pub struct CountingSort<'a, C> {
    /// Behind each group's start: its size, and then its next slot.
    counters: &'a mut [C],
}

impl<'a, C: Copy + AddAssign + From<u8>> CountingSort<'a, C> {
    /// `starts` comes in zeroed, and one longer than there are groups.
    #[inline(always)]
    pub fn new(starts: &'a mut [C]) -> Self {
        Self { counters: &mut starts[1..] }
    }

    #[inline(always)]
    pub fn count(&mut self, key: usize) {
        self.counters[key] += 1.into();
    }

    /// Ends the counting, and gives the number of slots.
    #[inline(always)]
    pub fn open(&mut self) -> C {
        let mut total = 0.into();
        self.counters.iter_mut().for_each(|counter| total += std::mem::replace(counter, total));
        total
    }

    #[inline(always)]
    pub fn slot(&mut self, key: usize) -> C {
        let slot = self.counters[key];
        self.count(key);
        slot
    }
}

/// A whole [`CountingSort`], which calls `place(index, slot)` for every key.
#[inline]
pub fn group_by_key(
    keys: impl Iterator<Item = usize> + Clone,
    starts: &mut [u32],
    mut place: impl FnMut(usize, usize),
) {
    let mut sort = CountingSort::new(starts);
    keys.clone().for_each(|key| sort.count(key));
    sort.open();
    keys.enumerate().for_each(|(index, key)| place(index, sort.slot(key) as usize));
}

/// Cuts `values` into consecutive parts of the given sizes, for threads to fill.
pub fn split_by_sizes<T>(mut values: &mut [T], sizes: impl Iterator<Item = usize>) -> Vec<&mut [T]> {
    sizes.map(|size| values.split_off_mut(..size).expect("the sizes add up to no more than the values")).collect()
}
