//! Aligned columns, for people.

use unicode_width::UnicodeWidthStr;

use super::{Cell, Layout};
use crate::terminal::escaped;

/// The rows that are aligned with each other, so that a long answer still streams.
const PAGE: usize = 2000;
/// A longer cell sticks out, and does not widen its column.
const WIDEST: usize = 60;

#[derive(Default)]
pub struct Table {
    rows: Vec<Vec<String>>,
    /// Each column's width, and whether it holds numbers.
    columns: Vec<(usize, bool)>,
}

impl Layout for Table {
    fn row(&mut self, cells: &[Cell], out: &mut String) {
        self.columns.resize(cells.len(), (0, false));
        let row = cells.iter().zip(&mut self.columns).map(|(cell, (width, numeric))| {
            let mut text = String::new();
            cell.append_plain(&mut text);
            let text = escaped(&text).into_owned();
            *width = text.width().min(WIDEST).max(*width);
            *numeric |= !matches!(cell, Cell::Text(_) | Cell::Json(_));
            text
        });
        self.rows.push(row.collect());
        if self.rows.len() == PAGE {
            self.finish(out);
        }
    }

    fn finish(&mut self, out: &mut String) -> usize {
        for row in self.rows.drain(..) {
            let padded = row.iter().zip(&self.columns).map(|(text, &(width, numeric))| {
                let padding = " ".repeat(width.saturating_sub(text.width()));
                if numeric { padding + text } else { format!("{text}{padding}") }
            });
            out.push_str(padded.collect::<Vec<_>>().join("  ").trim_end());
            out.push('\n');
        }
        0
    }
}
