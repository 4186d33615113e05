//! Inputs that a command gives back, or of which it reads other columns than the items'.

use anyhow::{Context, Result, ensure};
use nearwise::Flaw;

use super::Origin;
use super::table::{Sortable, Table, decimal};
use crate::terminal::{note, quoted};
use crate::usage;
use crate::writers::Cell;

/// Asks that tables be kept, with all their cells.
#[derive(Clone, Copy)]
pub struct Whole<'a> {
    /// Further columns that the headers should hold.
    pub names: &'a [&'a str],
    /// What `--column` is called in the data, if only the queries go by that name.
    pub data_column: Option<&'a str>,
}

#[derive(Clone, Copy)]
pub struct Column<'a>(&'a Table, usize);

impl<'a> Column<'a> {
    pub fn len(self) -> usize {
        self.0.rows()
    }

    pub fn get(self, row: usize) -> &'a str {
        self.0.cell(row, self.1)
    }
}

impl Origin {
    /// The columns of a kept table. Any other input has one: its items, or if they have no text their positions.
    /// Windows on sequences also have their places.
    pub fn header(&self) -> Vec<String> {
        let names: &[&str] = match self.has_windows() {
            true => &["item", "sequence_id", "offset"],
            false if self.has_labels() => &["item"],
            false => &["position"],
        };
        let only = || names.iter().map(|&name| name.into()).collect();
        self.table.as_ref().map_or_else(only, |table| table.header.0.clone())
    }

    /// A row's cell in each of those, as typed.
    pub fn append_cells<'a>(&'a self, row: usize, cells: &mut Vec<Cell<'a>>) {
        match &self.table {
            Some(table) => table.append_typed(row, cells),
            None => cells.extend([self.label(row)].into_iter().chain(self.window(row).into_iter().flatten())),
        }
    }

    pub fn column(&self, name: &str, option: &str) -> Result<Column<'_>> {
        if self.has_windows() {
            return Err(usage(format!("{option} does not apply to windows on sequences")));
        }
        let table = self
            .table
            .as_ref()
            .ok_or_else(|| usage(format!("{option} names a column, and {} is no table", self.name)))?;
        Ok(Column(table, table.header.find(name).with_context(|| self.name.clone())?))
    }

    /// `None` is a blank cell, or with `skip_invalid` one that is neither a number nor a date.
    pub fn sortable(&self, name: &str, skip_invalid: bool) -> Result<Vec<Option<Sortable>>> {
        let Column(table, column) = self.column(name, "--keep")?;
        let mut place = Self::new(&self.name, table.numbering.clone());
        place.columns = vec![table.header.name(column)];
        let mark = self
            .decimal
            .map_or_else(|| decimal(table, &[column], false, &place), Ok)
            .with_context(|| self.name.clone())?;
        let cells = || table.column(column).map(str::trim);
        let number = |cell: &str| Sortable::number(cell, mark);
        let first = cells().find(|cell| Sortable::instant(cell).or_else(|| number(cell)).is_some());
        let are_dates = first.and_then(Sortable::instant).is_some();
        let values = Vec::from_iter(cells().map(|cell| if are_dates { Sortable::instant(cell) } else { number(cell) }));
        let mut bad = cells().enumerate().filter(|&(row, cell)| values[row].is_none() && !matches!(cell, "" | "NaN"));
        if let Some((row, cell)) = bad.next() {
            let cause = format!("--keep orders numbers or dates such as 2024-12-31 23:59, not {}", quoted(cell));
            let first = place.describe(&Flaw { row, column: Some(0), cause }, 0);
            ensure!(skip_invalid, "{}: {first} (--skip-invalid puts such rows last)", self.name);
            note(format!("{}: {} put last, first {first}", self.name, 1 + bad.count()));
        }
        Ok(values)
    }
}
