//! The unrestricted Damerau-Levenshtein distance, in linear space (Zhao and Sahni, 2019).
//!
//! A swap may have insertions or deletions between its two symbols, but never gains from having both. So two
//! running minima stand in for the whole table: one along the row, and one down each column.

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
