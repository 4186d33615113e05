//! CSV and TSV.

mod layout;
mod records;

use std::num::NonZero;

use anyhow::{Context, Result, bail, ensure};
use layout::Layout;
use records::Records;

use super::numbers::Decimal;
use super::origin::Numbering;
use super::table::{Header, Table};
use crate::terminal::{counted, note};

/// What a delimited file may leave in doubt.
#[derive(clap::Args)]
#[command(next_help_heading = "Tables")]
pub struct Dialect {
    /// The character between cells, or "tab" [default: whichever of , ; | and tab fits the file]
    #[arg(long, value_name = "CHARACTER", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// The line that names the columns [default: the first that is no title]
    #[arg(long, value_name = "N")]
    header_line: Option<NonZero<usize>>,
    /// The first row is data, and the columns are called 1, 2, 3 and so on
    #[arg(long, conflicts_with = "header_line")]
    no_header: bool,
}

fn delimiter(given: &str) -> Result<u8> {
    match given.as_bytes() {
        b"tab" | br"\t" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => bail!("expected one ASCII character other than a quote, or \"tab\""),
    }
}

impl Dialect {
    /// An option that was given, if any was.
    pub fn given(&self) -> Option<&'static str> {
        let delimiter = self.delimiter.map(|_| "--delimiter");
        delimiter.or(self.header_line.map(|_| "--header-line")).or(self.no_header.then_some("--no-header"))
    }

    /// Whether the text begins as a table with some of these columns.
    pub fn recognizes(&self, text: &str, names: &[&str]) -> bool {
        let layout = layout::find(text.as_bytes(), self, b',', names);
        layout.is_ok_and(|layout| layout.names > 0 && (layout.width > 1 || layout.titles == 0))
    }

    /// `usual` is the delimiter that the format suggests, and `names` are columns that the header should hold.
    /// With `skip_invalid` a ragged row keeps its place, and any cells too many go into its last.
    pub fn read(&self, text: String, file: &str, usual: u8, names: &[&str], skip_invalid: bool) -> Result<Table> {
        ensure!(!text.trim_start().is_empty(), "the file is empty, without even a header");
        let mut text = text.into_bytes();
        if !text.ends_with(b"\n") && !text.ends_with(b"\r") {
            text.push(b'\n');
        }
        let layout = layout::find(&text, self, usual, names)?;
        let mut records = Records::new(layout.delimiter);
        records.skip_to(&text, layout.line);
        let header = if self.no_header {
            Header((1..=layout.width.max(1)).map(|number| number.to_string()).collect())
        } else {
            header(&mut records, &text, &layout, self.header_line.is_some())?
        };
        if layout.titles > 0 {
            note(format!("{file}: the table begins on line {} (--header-line sets that)", layout.line));
        }

        // The cells are packed over the text already read, so the file is in memory once.
        let (width, mut packed, mut empty) = (header.0.len(), 0, 0);
        let mut table = Table::new(header, Numbering::new("line", 1));
        while records.advance(&text)? {
            // `""` is how a table of one column spells a blank cell.
            if records.is_blank() && !(width == 1 && records.ends.len() == 1 && records.is_quoted) {
                empty += 1;
                continue;
            }
            let (line, bytes) = (records.line, records.bytes());
            table.numbering.set(table.rows(), line);
            if records.ends.len() != width {
                let (count, delimiter) = (counted(records.ends.len(), "cell", "cells"), char::from(layout.delimiter));
                let cause = format!("{count}, but line {} has {width}", layout.line);
                ensure!(
                    skip_invalid,
                    "line {line} has {cause}; quote any cell that holds {delimiter:?}, or give --delimiter, \
                     --header-line or --skip-invalid"
                );
                let mut cells = records.cells();
                let last = cells.split_off(cells.len().min(width) - 1).join(&delimiter.to_string());
                cells.push(last);
                table.damaged.insert(table.rows(), (cause, cells));
                table.bounds.push(packed, &vec![0; width]);
                continue;
            }
            table.bounds.push(packed, &records.ends).with_context(|| format!("line {line} is over 4 GB"))?;
            text[packed..][..bytes.len()].copy_from_slice(bytes);
            packed += bytes.len();
        }
        if empty > 0 {
            note(format!("{file}: {} no position", counted(empty, "empty row takes", "empty rows take")));
        }
        text.truncate(packed);
        table.text = String::from_utf8(text).expect("only ASCII was taken out");
        table.favours_decimal_comma = layout.delimiter == b';';
        Ok(table)
    }
}

fn header(records: &mut Records, text: &[u8], layout: &Layout, is_stated: bool) -> Result<Header> {
    ensure!(records.advance(text)? && !records.is_blank(), "there is no header on line {}", layout.line);
    let header = Header(records.cells());
    let is_number = |name: &str| [Decimal::Point, Decimal::Comma].iter().any(|mark| mark.parse(name).is_ok());
    if layout.names == 0 && !is_stated && header.named().all(|column| is_number(&header.0[column])) {
        let line = layout.line;
        bail!("line {line} holds only numbers; give --no-header if it is data, or else --header-line {line}");
    }
    Ok(header)
}
