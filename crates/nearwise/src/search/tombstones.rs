//! The positions of a segment that have been removed.

use std::sync::Arc;

/// The words of a page. A copy shares all the pages that it does not change.
const WORDS: usize = 512;

/// A set of positions from `first` on.
#[derive(Clone, Default)]
pub struct Tombstones {
    first: u32,
    pages: Vec<Option<Arc<[u64; WORDS]>>>,
    len: usize,
}

impl Tombstones {
    pub fn starting_at(first: u32) -> Self {
        Self { first, ..Self::default() }
    }

    #[inline(always)]
    pub fn has(&self, position: u32) -> bool {
        let at = position.wrapping_sub(self.first) as usize;
        matches!(self.pages.get(at / 64 / WORDS), Some(Some(page)) if page[at / 64 % WORDS] >> (at % 64) & 1 == 1)
    }

    pub fn insert(&mut self, position: u32) {
        self.len += usize::from(!self.has(position));
        let at = (position - self.first) as usize;
        self.pages.resize(self.pages.len().max(at / 64 / WORDS + 1), None);
        let page = self.pages[at / 64 / WORDS].get_or_insert_with(|| Arc::new([0; WORDS]));
        Arc::make_mut(page)[at / 64 % WORDS] |= 1 << (at % 64);
    }

    pub fn len(&self) -> usize {
        self.len
    }
}
