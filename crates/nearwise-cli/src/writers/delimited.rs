//! CSV and TSV.

use super::{Cell, Layout};
use crate::terminal::escaped;

pub struct Delimited {
    separator: char,
    on_terminal: bool,
    guarded: usize,
}

impl Delimited {
    pub fn new(separator: char, on_terminal: bool) -> Self {
        Self { separator, on_terminal, guarded: 0 }
    }

    fn text(&mut self, text: &str, out: &mut String) {
        let text = if self.on_terminal { escaped(text) } else { text.into() };
        let is_csv = self.separator == ',';
        // TSV is read by `cut` as often as by a CSV parser, so a quote inside a cell stays as it is.
        let quoted = text.starts_with('"')
            || text.bytes().any(|b| b == self.separator as u8 || matches!(b, b'\n' | b'\r') || (is_csv && b == b'"'));
        out.extend(quoted.then_some('"'));
        if is_csv && is_formula(&text) {
            self.guarded += 1;
            out.push('\'');
        }
        if quoted {
            out.push_str(&text.replace('"', "\"\""));
            out.push('"');
        } else {
            out.push_str(&text);
        }
    }
}

impl Layout for Delimited {
    fn row(&mut self, cells: &[Cell], out: &mut String) {
        for (column, cell) in cells.iter().enumerate() {
            out.extend((column > 0).then_some(self.separator));
            match cell {
                Cell::Text(text) | Cell::Json(text) => self.text(text, out),
                number => number.append_plain(out),
            }
        }
        out.push('\n');
    }

    fn finish(&mut self, _: &mut String) -> usize {
        self.guarded
    }
}

/// Whether a spreadsheet would run the cell. Negative numbers, phone numbers and handles do not count.
fn is_formula(text: &str) -> bool {
    let text = text.trim_start_matches(['\t', '\r']);
    text.starts_with('=')
        || (text.starts_with(['+', '-', '@']) && text.contains(['(', '|', '!']) && text.contains(char::is_alphabetic))
}
