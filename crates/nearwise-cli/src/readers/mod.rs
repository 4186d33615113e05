//! From files to items.

mod lines;
mod source;

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use encoding_rs::Encoding;
use nearwise::any::Items;
use nearwise::{Flaw, Strings};
pub use source::is_standard_input;

use crate::terminal::{counted, note};

/// How to read the data and the queries.
#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub struct Reading {
    /// The encoding of text files without a byte-order mark, such as windows-1252 or shift_jis
    #[arg(long, value_name = "NAME", default_value = "utf-8", value_parser = encoding)]
    encoding: &'static Encoding,
}

fn encoding(label: &str) -> Result<&'static Encoding> {
    // Python's and iconv's spellings differ from the standard labels by their hyphens.
    let known = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    known(label).or_else(|| known(&label.replace('-', ""))).context("unknown encoding; try windows-1252 or utf-16le")
}

/// The rows of one input.
pub struct Input {
    pub items: Items,
    pub origin: Origin,
}

/// How to speak of an input's rows.
pub struct Origin {
    pub name: String,
    /// What a row is called in messages.
    unit: &'static str,
    /// What is printed for each row.
    pub labels: Strings,
}

impl Reading {
    pub fn read(&self, path: &Path) -> Result<Input> {
        let name = if is_standard_input(path) { "standard input".into() } else { path.display().to_string() };
        let text = source::read(path).and_then(|bytes| source::decode(bytes, self.encoding)).context(name.clone())?;
        Ok(Input::of_strings(lines::strings(&text), name, "line"))
    }

    pub fn read_arguments(&self, arguments: &[String]) -> Input {
        Input::of_strings(arguments.into(), "the command line".into(), "query")
    }
}

impl Input {
    fn of_strings(strings: Strings, name: String, unit: &'static str) -> Self {
        Self { items: Items::Text(strings.clone()), origin: Origin { name, unit, labels: strings } }
    }
}

impl Origin {
    /// Puts an error about a row in the words of the file. The call began at row `first`.
    pub fn explain(&self, error: nearwise::Error, first: usize) -> anyhow::Error {
        match error {
            nearwise::Error::Item(flaw) | nearwise::Error::Query(flaw) => {
                anyhow!("{}: {} (--skip-invalid leaves such rows out)", self.name, self.describe(&flaw, first))
            }
            other => other.into(),
        }
    }

    fn describe(&self, flaw: &Flaw, first: usize) -> String {
        format!("{} {}: {}", self.unit, first + flaw.row + 1, flaw.cause)
    }

    pub fn report_skipped(&self, flaws: &[Flaw]) {
        let (blank, invalid): (Vec<_>, Vec<_>) = flaws.iter().partition(|flaw| flaw.is_missing());
        if !blank.is_empty() {
            note(format!("{}: {} nothing", self.name, counted(blank.len(), "blank row matches", "blank rows match")));
        }
        if let Some(first) = invalid.first() {
            note(format!("{}: {} skipped, first {}", self.name, invalid.len(), self.describe(first, 0)));
        }
    }
}
