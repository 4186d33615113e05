//! `nearwise analyze`.

use std::convert::Infallible;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::studying::Studying;
use crate::terminal::{escaped, quoted};
use crate::writers::{Cell, Sink};

/// Say how hard a file is to search, which index helps, and why
#[derive(clap::Args)]
pub struct Analyze {
    /// The most distances to compute [default: 32 million or 1024 an item; fewer if they are slow]
    #[arg(long, value_name = "N")]
    budget: Option<u64>,
    #[command(flatten)]
    studying: Studying,
    /// Also write the report, with its plots, as one self-contained page
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    html: Option<PathBuf>,
    /// Write to this file, whole or not at all; .json and .html pick the format
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// [default: text]
    #[arg(long, help_heading = "Output")]
    format: Option<Format>,
    /// The same as --format json
    #[arg(long, conflicts_with = "format", help_heading = "Output")]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Html,
}

impl Analyze {
    pub fn run(&self) -> Result<()> {
        let name = |path: Option<&Path>| path.map(|path| path.to_string_lossy().to_lowercase()).unwrap_or_default();
        let open = |path: Option<&Path>| {
            Sink::open(
                path.filter(|path| path.as_os_str() != "-"),
                name(path).ends_with(".gz"),
                &self.studying.inputs(),
            )
        };
        let named = match name(self.output.as_deref()).trim_end_matches(".gz").rsplit_once('.') {
            Some((_, "json")) => Format::Json,
            Some((_, "html" | "htm")) => Format::Html,
            _ => Format::Text,
        };
        let format = self.format.unwrap_or(if self.json { Format::Json } else { named });
        // The page first, as a closed pipe ends the command.
        let page = self.html.as_deref().map(|path| open(Some(path)).map(|sink| (Format::Html, sink))).transpose()?;
        let outputs = page.into_iter().chain([(format, open(self.output.as_deref())?)]);

        let (mut report, origin) = self.studying.run("analysing", |index, queries, study| {
            index.analyze(queries, &self.budget.into_iter().fold(study, |study, budget| study.budget(budget)))
        })?;
        report.name = Some(escaped(&origin.name).into());
        let Ok(()) = report.show_items(|position| {
            Ok::<_, Infallible>(match origin.label(position) {
                Cell::Text(text) => escaped(&quoted(text)).into(),
                _ => format!("row {position}"),
            })
        });
        for (format, mut sink) in outputs {
            let text = match format {
                Format::Text => report.to_string(),
                Format::Json => report.to_json() + "\n",
                Format::Html => report.to_html(),
            };
            sink.write_all(text.as_bytes()).context("cannot write the output")?;
            sink.finish()?;
        }
        Ok(())
    }
}
