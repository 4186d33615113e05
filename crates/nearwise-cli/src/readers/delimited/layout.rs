//! Finding a delimited file's separator and header, from its first rows and the names that the user expects.

use std::cmp::Reverse;

use anyhow::{Result, bail};

use super::Dialect;
use super::records::Records;
use crate::readers::table::{key, number};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// The rows that are looked at.
const SAMPLE: usize = 100;

/// One way to read the file.
pub struct Layout {
    pub delimiter: u8,
    /// The line of the header, or without one of the first row.
    pub line: usize,
    /// The rows above that.
    pub titles: usize,
    /// The cells of that line.
    pub width: usize,
    /// How many of the expected names they hold.
    pub names: usize,
    /// The rows of the sample that are as wide.
    agreeing: usize,
}

struct Row {
    line: usize,
    cells: Vec<String>,
}

impl Row {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }

    fn is_comment(&self) -> bool {
        ["# ", "##", "sep="].iter().any(|mark| self.cells[0].starts_with(mark))
    }
}

/// `usual` is the delimiter that the file's format suggests.
pub fn find(text: &[u8], dialect: &Dialect, usual: u8, names: &[&str]) -> Result<Layout> {
    // `#3` is no name to look for: a row of data may hold a 3.
    let names = names.iter().filter(|name| number(name).is_none());
    let keys = Vec::from_iter(names.map(|name| key(name)).filter(|key| !key.is_empty()));
    let delimiters = dialect.delimiter.as_ref().map_or(&DELIMITERS[..], std::slice::from_ref);
    let mut layouts = Vec::from_iter(delimiters.iter().map(|&delimiter| assume(text, dialect, delimiter, &keys)));
    let merit = |layout: &Layout| (layout.names, if layout.width > 1 { layout.agreeing } else { 0 });
    layouts.sort_by_key(|layout| (Reverse(merit(layout)), layout.delimiter != usual));
    // Commas and semicolons turn up inside cells, and tabs hardly do.
    if let [best, second, ..] = &layouts[..]
        && merit(best) == merit(second)
        && best.width > 1
        && best.delimiter != b'\t'
    {
        let (one, other) = (char::from(best.delimiter), char::from(second.delimiter));
        bail!("both {one:?} and {other:?} could separate the cells; say which with --delimiter");
    }
    Ok(layouts.swap_remove(0))
}

fn assume(text: &[u8], dialect: &Dialect, delimiter: u8, keys: &[String]) -> Layout {
    let (mut records, mut rows) = (Records::new(delimiter), Vec::new());
    let first = dialect.header_line.map_or(1, usize::from);
    records.skip_to(text, first);
    // A fault is reported when the rows are read, if this delimiter wins.
    while rows.len() < SAMPLE && records.advance(text).unwrap_or(false) {
        rows.extend((!records.is_blank()).then(|| Row { line: records.line, cells: records.cells() }));
    }
    if rows.is_empty() {
        return Layout { delimiter, line: first, titles: 0, width: 0, names: 0, agreeing: 0 };
    }
    let names = |row: &Row| {
        let known = Vec::from_iter(row.cells.iter().map(|cell| key(cell)));
        if dialect.no_header { 0 } else { keys.iter().filter(|key| known.contains(key)).count() }
    };
    let titles = match dialect.header_line {
        Some(_) => 0,
        None if dialect.no_header => rows.iter().position(|row| !row.is_comment()).unwrap_or(0),
        None => header(&rows, names),
    };
    let (top, width) = (&rows[titles], rows[titles].cells.len());
    Layout { delimiter, line: top.line, titles, width, names: names(top), agreeing: as_wide(&rows[titles..], width) }
}

fn as_wide(rows: &[Row], width: usize) -> usize {
    rows.iter().filter(|row| row.cells.len() == width).count()
}

/// The row with the most expected names, and among equals the first that is no title.
fn header(rows: &[Row], names: impl Fn(&Row) -> usize) -> usize {
    let widths = rows.iter().filter(|row| !row.is_comment()).map(|row| row.cells.len());
    let width = widths.max_by_key(|&width| (as_wide(rows, width), width)).unwrap_or(0);
    let fullest = rows.iter().filter(|row| row.cells.len() == width).map(Row::filled).max().unwrap_or(0);
    let is_title = |row: &Row| {
        let is_lone = fullest > 1 && row.filled() == 1 && !row.cells[0].trim().is_empty();
        row.is_comment() || row.cells.len() < width || is_lone
    };
    // Below the first full row all is data, even a cell that spells an expected name. A gap may set off a title.
    let full = || (0..rows.len()).filter(|&at| !is_title(&rows[at]) && rows[at].filled() >= fullest);
    let joined = |&at: &usize| rows.get(at + 1).is_none_or(|next| next.line == rows[at].line + 1);
    let last = full().find(joined).or(full().next()).unwrap_or(0);
    (0..=last).min_by_key(|&at| (Reverse(names(&rows[at])), is_title(&rows[at]))).unwrap_or(0)
}
