//! From rows of cells to a table, TSV, CSV or JSON Lines.

mod delimited;
mod jsonl;
mod sink;
mod table;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub use sink::Sink;

use crate::terminal::{counted, note};
use crate::usage;

/// Where the results go.
#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Writing {
    /// Write to this file, whole or not at all; its extension picks the format, and .gz compresses it
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// [default: table on a terminal, tsv elsewhere]
    #[arg(long)]
    format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Table,
    Tsv,
    Csv,
    Jsonl,
}

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Text(&'a str),
    Integer(usize),
    Signed(i64),
    Real(f64),
    /// A value of a typed file that is no string, as JSON spells it. Empty for a null.
    Json(&'a str),
}

impl Cell<'_> {
    pub const NULL: Self = Self::Json("");

    pub fn distance(value: f64, is_integer: bool) -> Self {
        if is_integer { Self::Signed(value as i64) } else { Self::Real(value) }
    }

    /// A real gets the fewest digits that read back as the same number, so it can serve as a radius.
    fn append_plain(self, out: &mut String) {
        match self {
            Self::Text(text) | Self::Json(text) => out.push_str(text),
            Self::Integer(value) => out.push_str(itoa::Buffer::new().format(value)),
            Self::Signed(value) => out.push_str(itoa::Buffer::new().format(value)),
            Self::Real(value) => out.push_str(ryu::Buffer::new().format(value)),
        }
    }
}

/// One format.
trait Layout {
    fn row(&mut self, cells: &[Cell], out: &mut String);

    /// Appends what was held back, and says how many cells had to be marked as text.
    fn finish(&mut self, _out: &mut String) -> usize {
        0
    }
}

pub struct Writer {
    layout: Box<dyn Layout>,
    pending: String,
    sink: Sink,
}

/// An output that waits for its header.
pub struct Destination {
    format: Format,
    sink: Sink,
}

impl Writing {
    /// Nothing is written before the first rows are, so an error until then leaves no output.
    pub fn open(&self, header: &[&str], inputs: &[&Path]) -> Result<Writer> {
        Ok(self.destination(inputs)?.begin(header))
    }

    /// For a header that is known only once the inputs are read.
    pub fn destination(&self, inputs: &[&Path]) -> Result<Destination> {
        let path = self.output.as_deref().filter(|path| path.as_os_str() != "-");
        let name = path.map(|path| path.to_string_lossy().to_lowercase()).unwrap_or_default();
        let sink = Sink::open(path, name.ends_with(".gz"), inputs)?;
        let format = match (self.format, Path::new(name.trim_end_matches(".gz")).extension().and_then(|e| e.to_str())) {
            (Some(format), _) => format,
            (_, Some("csv")) => Format::Csv,
            (_, Some("jsonl" | "ndjson")) => Format::Jsonl,
            (_, Some(other @ ("json" | "xlsx" | "xls" | "ods" | "parquet" | "pq" | "npy" | "zip"))) => {
                return Err(usage(format!("cannot write .{other}; use .csv, .tsv or .jsonl, or give --format")));
            }
            _ if sink.is_terminal() => Format::Table,
            _ => Format::Tsv,
        };
        Ok(Destination { format, sink })
    }
}

impl Destination {
    pub fn begin(self, header: &[impl AsRef<str>]) -> Writer {
        let (Self { format, sink }, header) = (self, &Vec::from_iter(header.iter().map(AsRef::as_ref)));
        let mut layout: Box<dyn Layout> = match format {
            Format::Table => Box::new(table::Table::default()),
            Format::Tsv => Box::new(delimited::Delimited::new('\t', sink.is_terminal())),
            Format::Csv => Box::new(delimited::Delimited::new(',', sink.is_terminal())),
            Format::Jsonl => Box::new(jsonl::JsonLines::new(header, sink.is_terminal())),
        };
        let mut pending = String::new();
        if format != Format::Jsonl {
            layout.row(&Vec::from_iter(header.iter().map(|name| Cell::Text(name))), &mut pending);
        }
        Writer { layout, pending, sink }
    }
}

impl Writer {
    pub fn row(&mut self, cells: &[Cell]) -> Result<()> {
        self.layout.row(cells, &mut self.pending);
        if self.pending.len() >= 1 << 16 {
            self.write_pending()?;
        }
        Ok(())
    }

    fn write_pending(&mut self) -> Result<()> {
        self.sink.write_all(self.pending.as_bytes()).context("cannot write the output")?;
        self.pending.clear();
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        let guarded = self.layout.finish(&mut self.pending);
        self.write_pending()?;
        self.sink.finish()?;
        if guarded > 0 {
            note(format!(
                "{} a leading apostrophe",
                counted(guarded, "formula-like cell got", "formula-like cells got")
            ));
        }
        Ok(())
    }
}
