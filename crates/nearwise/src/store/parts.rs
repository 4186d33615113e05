//! A collection that grows while its earlier states are in use.

use std::sync::Arc;

/// A part is so many times larger than the next.
const RATIO: usize = 4;

/// Parts that never change, largest first. There are O(log n), a clone shares them, and a value is copied O(log n) times.
#[derive(Debug)]
pub struct Parts<T>(Vec<(usize, Arc<T>)>);

impl<T> Parts<T> {
    /// Appends a part of this size, which takes in its predecessors by `join(earlier, later)`.
    pub fn push(&mut self, mut size: usize, mut part: T, join: impl Fn(&T, T) -> T) {
        if size == 0 {
            return;
        }
        while let Some((more, earlier)) = self.0.pop_if(|last| last.0 < RATIO * size) {
            (size, part) = (size + more, join(&earlier, part));
        }
        self.0.push((size, part.into()));
    }

    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + ExactSizeIterator {
        self.0.iter().map(|part| &*part.1)
    }

    /// The sizes together.
    #[inline]
    pub fn size(&self) -> usize {
        self.0.iter().map(|part| part.0).sum()
    }
}

impl<T> Default for Parts<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Clone for Parts<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn a_value_is_copied_a_logarithm_of_times() {
        let (mut parts, copies) = (Parts::default(), Cell::new(0));
        for value in 0..1 << 14 {
            parts.push(1, vec![value], |earlier, later| {
                copies.set(copies.get() + earlier.len() + later.len());
                [&earlier[..], &later].concat()
            });
            assert!(parts.iter().len() <= 8);
        }
        assert!(parts.iter().flatten().copied().eq(0..1 << 14));
        assert!(copies.get() <= (2 * 14) << 14, "{copies:?}");
    }
}
