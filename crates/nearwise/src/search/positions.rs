//! From rows to the positions that users know.

use crate::store::{Array, Row};

/// The positions of each row, ascending. A row has several where identical items are stored once.
#[derive(Clone, Default)]
pub struct Positions {
    /// Where each row's positions begin, and one more. Empty when every row has exactly one.
    pub(crate) starts: Array<u32>,
    pub(crate) positions: Array<u32>,
}

impl Positions {
    pub fn one_each(positions: Vec<u32>) -> Self {
        Self { starts: Array::default(), positions: positions.into() }
    }

    pub fn grouped(starts: Vec<u32>, positions: Vec<u32>) -> Self {
        Self { starts: starts.into(), positions: positions.into() }
    }

    #[inline(always)]
    pub fn of(&self, row: Row) -> &[u32] {
        let row = row as usize;
        if self.starts.is_empty() {
            &self.positions[row..=row]
        } else {
            &self.positions[self.starts[row] as usize..self.starts[row + 1] as usize]
        }
    }

    /// The number of positions of these rows together.
    #[inline(always)]
    pub fn count(&self, rows: std::ops::Range<Row>) -> usize {
        let start = |row: Row| self.starts.get(row as usize).copied().unwrap_or(row);
        (start(rows.end) - start(rows.start)) as usize
    }

    #[inline(always)]
    pub fn is_one_each(&self) -> bool {
        self.starts.is_empty()
    }

    /// The array that [`Self::of`] reads first, by row, for prefetching.
    #[inline(always)]
    pub fn entries(&self) -> &[u32] {
        if self.starts.is_empty() { &self.positions } else { &self.starts }
    }

    pub fn rows(&self) -> usize {
        self.starts.len().checked_sub(1).unwrap_or(self.positions.len())
    }

    pub fn items(&self) -> usize {
        self.positions.len()
    }

    pub fn bytes(&self) -> usize {
        self.starts.bytes() + self.positions.bytes()
    }

    /// The positions after row `order[i]` has become row `i`. The rows must still be in order of position.
    pub fn reordered(&self, mut order: Vec<Row>) -> Self {
        if self.starts.is_empty() {
            // Ascending positions that end at their own number are the rows themselves.
            if self.positions.last().is_some_and(|&last| last as usize >= order.len()) {
                order.iter_mut().for_each(|row| *row = self.positions[*row as usize]);
            }
            return Self::one_each(order);
        }
        let (mut starts, mut positions) = (vec![0], Vec::with_capacity(self.items()));
        for row in order {
            positions.extend(self.of(row));
            starts.push(positions.len() as u32);
        }
        Self::grouped(starts, positions)
    }
}
