//! The unrestricted Damerau-Levenshtein distance, in linear space (Zhao and Sahni, 2019).
//!
//! A swap may have insertions or deletions between its two symbols, but never gains from having both. So two
//! running minima stand in for the whole table: one along the row, and one down each column.

use fearless_simd::prelude::*;

use super::Poll;
use super::pair::{Band, Symbol};
use crate::error::Result;

const FAR: i32 = i32::MAX / 2;

#[derive(Default)]
pub struct Table {
    /// The last three rows. Cell `j` of a row is at `j + 1`, after a border.
    rows: [Vec<i32>; 3],
    /// For each column, the cheapest start of a swap with deletions inside, less its row.
    opened: Vec<i32>,
}

impl Table {
    /// The distance if it is within the band's cutoff, and otherwise some greater number.
    pub fn distance<T: Symbol>(&mut self, a: &[T], b: &[T], band: Band, poll: Poll) -> Result<usize> {
        for cells in self.rows.iter_mut().chain([&mut self.opened]) {
            cells.clear();
            cells.resize(b.len() + 2, FAR);
        }
        self.rows[2][1..].iter_mut().zip(0..).for_each(|(cell, j)| *cell = j);
        let mut unpolled = 0;
        for (i, &symbol) in a.iter().enumerate() {
            self.rows.rotate_left(1);
            let [older, above, row] = &mut self.rows;
            let (columns, before) = (band.columns(i..i + 1), i.checked_sub(1).map(|i| a[i]));
            let mut left = if columns.start == 0 { i as i32 + 1 } else { FAR };
            (row[columns.start], row[columns.start + 1]) = (FAR, left);
            let (mut opened_in_row, mut lowest, mut follows_match) = (FAR, left, false);
            for j in columns.clone() {
                let same = symbol == b[j];
                let mut cell = (above[j + 1] + i32::from(!same)).min(above[j + 2].min(left) + 1);
                cell = cell.min(if before == Some(b[j]) { opened_in_row + j as i32 } else { FAR });
                cell = cell.min(if follows_match { self.opened[j] + i as i32 } else { FAR });
                opened_in_row = opened_in_row.min(if same { older[j + 1] - j as i32 } else { FAR });
                self.opened[j] = self.opened[j].min(if same { above[j] - i as i32 } else { FAR });
                (row[j + 2], left, lowest, follows_match) = (cell, cell, lowest.min(cell), same);
            }
            if lowest as usize > band.cutoff {
                return Ok(lowest as usize);
            }
            unpolled += columns.len();
            if unpolled > 1 << 16 {
                poll()?;
                unpolled = 0;
            }
        }
        Ok(self.rows[2][b.len() + 1] as usize)
    }
}

/// The same table for an item in each byte of a vector. Sums stop at 255, and the running minima count up by themselves.
pub struct Lanes<S: Simd> {
    /// For each symbol of the query: its cells in the last two rows, and the cheapest swap that is open down its column.
    columns: Vec<[S::u8s; 3]>,
    before: Option<S::u8s>,
}

impl<S: Simd> Default for Lanes<S> {
    fn default() -> Self {
        Self { columns: Vec::new(), before: None }
    }
}

impl<S: Simd> Lanes<S> {
    /// Gives the distance to an empty item.
    #[inline(always)]
    pub fn start(&mut self, simd: S, length: usize) -> S::u8s {
        let far = S::u8s::splat(simd, u8::MAX);
        self.columns.clear();
        for cell in 1..=length {
            self.columns.push([far, S::u8s::splat(simd, cell as u8), far]);
        }
        self.before = None;
        S::u8s::splat(simd, length as u8)
    }

    /// Takes symbol number `done` of each item, counted from 1, and gives the distances to the items so far.
    #[inline(always)]
    pub fn advance(&mut self, simd: S, query: &[u8], symbols: S::u8s, done: u8) -> S::u8s {
        let (far, one) = (S::u8s::splat(simd, u8::MAX), S::u8s::splat(simd, 1));
        let before = self.before.replace(symbols).unwrap_or(symbols);
        let (mut left, mut diagonal) = (S::u8s::splat(simd, done), S::u8s::splat(simd, done - 1));
        // The cells behind the diagonal one: above it, and left of it.
        let (mut higher, mut earlier) = (S::u8s::splat(simd, done.wrapping_sub(2)), far);
        let (mut opened_in_row, mut follows_match) = (far, one.simd_eq(0));
        for at in 0..query.len().min(self.columns.len()) {
            let ([older, above, opened], same) = (self.columns[at], symbols.simd_eq(query[at]));
            let mut cell = same.select(diagonal, diagonal.min(above).saturating_add(one));
            cell = before.simd_eq(query[at]).select(cell.min(opened_in_row), cell);
            cell = follows_match.select(cell.min(opened), cell).min(left.saturating_add(one));
            opened_in_row = same.select(opened_in_row.min(higher), opened_in_row).saturating_add(one);
            self.columns[at] = [above, cell, same.select(opened.min(earlier), opened).saturating_add(one)];
            (left, earlier, diagonal, higher, follows_match) = (cell, diagonal, above, older, same);
        }
        left
    }
}
