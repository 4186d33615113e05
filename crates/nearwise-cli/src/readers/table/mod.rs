//! A table of any format, with every cell as it was typed.

mod header;
mod selection;

pub use header::{Header, key};
pub use selection::Selection;

use super::origin::Numbering;

pub struct Table {
    pub header: Header,
    /// All cells, row after row, with nothing between them.
    pub text: String,
    pub bounds: Bounds,
    pub numbering: Numbering,
    /// Whether the file looks as if saved where the comma is the decimal mark.
    pub favours_decimal_comma: bool,
}

/// Where a table's cells lie in its text, in four bytes a cell and eight a row.
#[derive(Default)]
pub struct Bounds {
    starts: Vec<usize>,
    /// From the start of each cell's row.
    ends: Vec<u32>,
}

impl Bounds {
    /// Adds a row, with an end for each of the header's columns. `None` if it is over 4 GB.
    pub fn push(&mut self, start: usize, ends: &[usize]) -> Option<()> {
        u32::try_from(*ends.last()?).ok()?;
        self.starts.push(start);
        self.ends.extend(ends.iter().map(|&end| end as u32));
        Some(())
    }

    pub fn rows(&self) -> usize {
        self.starts.len()
    }
}

impl Table {
    pub fn rows(&self) -> usize {
        self.bounds.rows()
    }

    pub fn cell(&self, row: usize, column: usize) -> &str {
        let (start, ends) = (self.bounds.starts[row], &self.bounds.ends[row * self.header.0.len()..]);
        let from = column.checked_sub(1).map_or(0, |before| ends[before]);
        &self.text[start + from as usize..start + ends[column] as usize]
    }

    pub fn column(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        (0..self.rows()).map(move |row| self.cell(row, column))
    }
}
