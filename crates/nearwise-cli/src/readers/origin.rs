//! Speaking of an input's rows in the words of its file.

use std::collections::BTreeMap;

use anyhow::anyhow;
use nearwise::{Error, Flaw, Peptides, Strings};

use super::numbers::Decimal;
use super::table::Table;
use crate::terminal::{counted, note, quoted};
use crate::writers::Cell;

pub struct Origin {
    pub name: String,
    pub(super) numbering: Numbering,
    /// The names of the items' columns. Without them, columns are counted from 0.
    pub(super) columns: Vec<String>,
    /// What is printed for each row, in place of its position.
    pub(super) labels: Option<Box<dyn Labels>>,
    /// Why some rows could not be read. Their items are missing.
    damaged: BTreeMap<usize, String>,
    /// Only if it was asked for whole; with the decimal mark, if that was stated.
    pub(super) table: Option<Table>,
    pub(super) decimal: Option<Decimal>,
    /// If the items are windows on the rows: those, and the rows.
    pub(super) windows: Option<(Peptides, Strings)>,
}

/// A text for each row: read with the rows, or lying in an index file.
pub trait Labels: Send + Sync {
    fn get(&self, row: usize) -> &str;
}

impl Labels for Strings {
    fn get(&self, row: usize) -> &str {
        self.get(row)
    }
}

/// The number by which a user finds each row.
#[derive(Clone)]
pub struct Numbering {
    pub(super) unit: &'static str,
    /// A row and its number, wherever that does not follow from the row before.
    pub(super) jumps: Vec<(usize, usize)>,
}

impl Numbering {
    pub fn new(unit: &'static str, first: usize) -> Self {
        Self { unit, jumps: vec![(0, first)] }
    }

    /// Rows must come in order.
    pub fn set(&mut self, row: usize, number: usize) {
        if self.jumps.last().is_none_or(|&(from, first)| first + (row - from) != number) {
            self.jumps.push((row, number));
        }
    }

    fn get(&self, row: usize) -> usize {
        let (from, first) = self.jumps[self.jumps.partition_point(|jump| jump.0 <= row) - 1];
        first + (row - from)
    }
}

impl Origin {
    pub(super) fn new(name: &str, numbering: Numbering) -> Self {
        Self {
            name: name.into(),
            numbering,
            columns: Vec::new(),
            labels: None,
            windows: None,
            damaged: BTreeMap::new(),
            table: None,
            decimal: None,
        }
    }

    pub(super) fn note_damage(&mut self, table: &Table) {
        self.damaged = table.damaged.iter().map(|(&row, (cause, _))| (row, cause.clone())).collect();
    }

    pub(super) fn has_labels(&self) -> bool {
        self.labels.is_some()
    }

    /// Whether a skipped row has no value, rather than a bad one.
    pub fn is_blank(&self, flaw: &Flaw) -> bool {
        flaw.is_missing() && !self.damaged.contains_key(&flaw.row)
    }

    pub(super) fn labelled(self, labels: Strings) -> Self {
        Self { labels: Some(Box::new(labels)), ..self }
    }

    pub(super) fn cut_into(self, windows: Peptides, sequences: Strings) -> Self {
        Self { windows: Some((windows, sequences)), table: None, ..self }
    }

    pub fn has_windows(&self) -> bool {
        self.windows.is_some()
    }

    /// What is printed for the item at a position.
    pub fn label(&self, position: usize) -> Cell<'_> {
        let Some((windows, sequences)) = &self.windows else { return self.row_label(position) };
        let place = windows.locate(position);
        Cell::Text(&sequences.get(place.sequence)[place.offset..][..place.length])
    }

    /// The id of a window's sequence, and its offset there.
    pub fn window(&self, position: usize) -> Option<[Cell<'_>; 2]> {
        let (windows, sequences) = self.windows.as_ref()?;
        let place = windows.locate(position);
        let id = match self.row_label(place.sequence) {
            Cell::Text(label) if label.trim().eq_ignore_ascii_case(sequences.get(place.sequence)) => {
                Cell::Integer(place.sequence)
            }
            id => id,
        };
        Some([id, Cell::Integer(place.offset)])
    }

    fn row_label(&self, row: usize) -> Cell<'_> {
        self.labels.as_ref().map_or(Cell::Integer(row), |labels| Cell::Text(labels.get(row)))
    }

    /// Such as "line 7".
    pub fn place(&self, row: usize) -> String {
        format!("{} {}", self.numbering.unit, self.numbering.get(row))
    }

    /// Puts an error about the rows in the words of the file. The call began at row `first`.
    pub fn explain(&self, error: Error, first: usize) -> anyhow::Error {
        match error {
            Error::Item(flaw) | Error::Query(flaw) => {
                anyhow!("{}: {} (--skip-invalid leaves such rows out)", self.name, self.describe(&flaw, first))
            }
            Error::Input(cause) => anyhow!("{}: {cause}", self.name),
            other => other.into(),
        }
    }

    pub(super) fn describe(&self, flaw: &Flaw, first: usize) -> String {
        let name = |column: usize| self.columns.get(column).map_or_else(|| column.to_string(), |name| quoted(name));
        let column = flaw.column.map(|column| format!(", column {}", name(column))).unwrap_or_default();
        format!(
            "{}{column}: {}",
            self.place(first + flaw.row),
            self.damaged.get(&(first + flaw.row)).unwrap_or(&flaw.cause)
        )
    }

    pub fn report_skipped(&self, flaws: &[Flaw]) {
        let (blank, invalid): (Vec<_>, Vec<_>) = flaws.iter().partition(|flaw| self.is_blank(flaw));
        if let Some(first) = blank.first() {
            let rows = counted(blank.len(), "blank row matches", "blank rows match");
            note(format!("{}: {rows} nothing, first {}", self.name, self.place(first.row)));
        }
        if let Some(first) = invalid.first() {
            note(format!("{}: {} skipped, first {}", self.name, invalid.len(), self.describe(first, 0)));
        }
    }
}
