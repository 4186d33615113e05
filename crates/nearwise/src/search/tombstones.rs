//! The positions of a segment that have been removed.

use std::sync::Arc;

use crate::store::Row;

/// The words of a page. A copy shares all the pages that it does not change.
const WORDS: usize = 512;

/// A set of positions from `first` on.
#[derive(Clone, Default)]
pub struct Tombstones {
    first: u32,
    positions: Bitmap,
    /// Their rows, as far as they are known. A structure reads neighbouring rows, whose positions lie far apart.
    rows: Bitmap,
}

#[derive(Clone, Default)]
struct Bitmap {
    pages: Vec<Option<Arc<[u64; WORDS]>>>,
    len: usize,
}

impl Tombstones {
    pub fn starting_at(first: u32) -> Self {
        Self { first, ..Self::default() }
    }

    #[inline(always)]
    pub fn has(&self, position: u32) -> bool {
        self.positions.bits_from(position.wrapping_sub(self.first)) & 1 == 1
    }

    /// Those of the rows `first + bit` that are left, if that can be read from one word.
    #[inline(always)]
    pub fn left_of(&self, first: Row, bits: u64) -> Option<u64> {
        let is_known = self.rows.len == self.positions.len && bits.leading_zeros() >= first % 64;
        is_known.then(|| bits & !self.rows.bits_from(first))
    }

    /// `row` is given only if it has no other position.
    pub fn insert(&mut self, position: u32, row: Option<Row>) {
        self.positions.insert(position - self.first);
        row.into_iter().for_each(|row| self.rows.insert(row));
    }

    pub fn len(&self) -> usize {
        self.positions.len
    }
}

impl Bitmap {
    /// As far as the end of their word.
    #[inline(always)]
    fn bits_from(&self, at: u32) -> u64 {
        let word = at as usize / 64;
        if let Some(Some(page)) = self.pages.get(word / WORDS) { page[word % WORDS] >> (at % 64) } else { 0 }
    }

    fn insert(&mut self, at: u32) {
        self.len += usize::from(self.bits_from(at) & 1 == 0);
        let word = at as usize / 64;
        self.pages.resize(self.pages.len().max(word / WORDS + 1), None);
        let page = self.pages[word / WORDS].get_or_insert_with(|| Arc::new([0; WORDS]));
        Arc::make_mut(page)[word % WORDS] |= 1 << (at % 64);
    }
}
