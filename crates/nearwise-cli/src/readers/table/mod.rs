//! A table of any format, with every cell as it was typed.

mod header;
mod selection;

pub use header::{Header, key, number};
pub use selection::{Selection, decimal};

use std::collections::BTreeMap;

use super::origin::Numbering;
use crate::writers::Cell;

pub struct Table {
    pub header: Header,
    /// All cells, row after row, with nothing between them.
    pub text: String,
    pub bounds: Bounds,
    pub numbering: Numbering,
    /// Whether the file looks as if saved where the comma is the decimal mark.
    pub favours_decimal_comma: bool,
    /// In a file with types, whether each cell is JSON rather than a string's content.
    is_json: Vec<bool>,
    /// The columns of float32.
    pub singles: Vec<usize>,
    /// The rows that could not be read, each with the cause and what there is of its cells. In the text they are blank.
    pub damaged: BTreeMap<usize, (String, Vec<String>)>,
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
    pub fn new(header: Header, numbering: Numbering) -> Self {
        let (text, bounds, is_json, singles, damaged) = Default::default();
        Self { header, text, bounds, numbering, favours_decimal_comma: false, is_json, singles, damaged }
    }

    /// Adds a row of a file with types. `None` if it is over 4 GB.
    pub fn push<'a>(&mut self, cells: impl Iterator<Item = (&'a str, bool)>) -> Option<()> {
        let start = self.text.len();
        self.bounds.starts.push(start);
        for (text, is_json) in cells {
            self.text.push_str(text);
            self.bounds.ends.push(u32::try_from(self.text.len() - start).ok()?);
            self.is_json.push(is_json);
        }
        Some(())
    }

    pub fn push_damaged(&mut self, cause: String, cells: Vec<String>) -> Option<()> {
        self.damaged.insert(self.rows(), (cause, cells));
        self.push(std::iter::repeat_n(("", true), self.header.0.len()))
    }

    pub fn is_json(&self, row: usize, column: usize) -> bool {
        self.is_json.get(row * self.header.0.len() + column) == Some(&true)
    }

    pub fn append_typed<'a>(&'a self, row: usize, cells: &mut Vec<Cell<'a>>) {
        let damaged = self.damaged.get(&row);
        cells.extend((0..self.header.0.len()).map(|column| match damaged {
            Some((_, cells)) => cells.get(column).map_or(Cell::NULL, |cell| Cell::Text(cell)),
            None if self.is_json(row, column) => Cell::Json(self.cell(row, column)),
            None => Cell::Text(self.cell(row, column)),
        }));
    }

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
