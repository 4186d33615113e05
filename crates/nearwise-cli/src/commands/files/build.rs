//! `nearwise build`.

use std::path::PathBuf;

use anyhow::Result;
use nearwise::any::{AnyIndex, Metric};
use nearwise::{Attachment, IndexWriter, Request, Strings};

use super::add::add;
use crate::commands::indexing::{Indexing, build, report_index};
use crate::commands::measuring::{Measuring, Radius};
use crate::progress::Bar;
use crate::readers::Reading;
use crate::readers::stored::{Given, Keeping, is_index};
use crate::terminal::{counted, note};
use crate::usage;

/// Index files of items, and save the index
///
/// Every other command takes the index file in place of the items, and reads queries as the items were read.
#[derive(clap::Args)]
pub struct Build {
    #[command(flatten)]
    given: Given,
    /// Files of items, gzipped or not; - is standard input. Their rows are numbered on
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The index file, which appears whole or not at all
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Also build what queries of this radius would build on demand
    #[arg(short, long, value_name = "DISTANCE", allow_hyphen_values = true)]
    radius: Option<Radius>,
    /// Further columns to keep, for --block, --keep and the rows that dedup and link give back
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    store: Vec<String>,
    /// For data larger than memory: index so many megabytes of it at a time, or with 0 a file at a time
    #[arg(long, value_name = "N")]
    segment_mb: Option<f64>,
    /// Report the method and the times on standard error
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    measuring: Measuring,
    #[command(flatten)]
    indexing: Indexing,
}

impl Build {
    pub fn run(&self) -> Result<()> {
        self.check()?;
        let (builder, mut file) = (self.indexing.builder()?, IndexWriter::create(&self.output)?);
        let (paths, part_bytes) =
            (Vec::from_iter(self.data.iter().map(|path| &**path)), self.segment_mb.map(|mb| (mb * 1e6) as usize));
        let (columns, mut items) = (Vec::from_iter(self.store.iter().map(String::as_str)), 0);
        let mut built: Option<(AnyIndex, Metric, Keeping)> = None;
        let options = (self.measuring.kind()?, &self.given);
        let notes = self.reading.read_parts((&paths, part_bytes), options, &columns, &mut |input, labels| {
            let (index, metric, _) = match built.take() {
                Some((mut index, metric, mut keeping)) => {
                    keeping.keep(&input, index.issued(), &mut file)?;
                    add(&mut index, input, &builder)?;
                    built.insert((index, metric, keeping))
                }
                None => {
                    let metric = self.measuring.metric(&input.items, false)?;
                    let mut keeping = Keeping::new(&input, labels, &self.store);
                    keeping.keep(&input, 0, &mut file)?;
                    built.insert((build(input, &metric, builder.clone())?.0, metric, keeping))
                }
            };
            if part_bytes.is_some() {
                items += index.len();
                self.prepare(index, metric)?;
                index.spill(&mut file, 0, None)?;
            }
            Ok(())
        })?;

        let (mut index, metric, keeping) = built.expect("every file has a part");
        if part_bytes.is_none() {
            index.compact(&builder)?;
            self.prepare(&index, &metric)?;
        }
        keeping.finish(&mut file)?;
        for (name, strings) in notes.iter().filter(|note| !note.1.is_empty()) {
            file.attach(name, &Attachment::Labels(Strings::from(strings).into()))?;
        }
        index.save(file, None)?;
        note(format!("saved {} in {}", counted(items + index.len(), "item", "items"), self.output.display()));
        Ok(())
    }

    fn check(&self) -> Result<()> {
        if self.segment_mb.is_some_and(|megabytes| !(0.0..=1e9).contains(&megabytes)) {
            return Err(usage("--segment-mb must be a number, 0 or more"));
        }
        if (1..self.store.len()).any(|at| self.store[..at].contains(&self.store[at])) {
            return Err(usage("--store names a column twice"));
        }
        for path in self.measuring.inputs(self.data.iter().map(|path| &**path)) {
            if is_index(path) {
                return Err(usage(format!("{} is an index already; add and remove change one", path.display())));
            }
            if path.is_file() && self.output.is_file() && same_file::is_same_file(path, &self.output)? {
                return Err(usage(format!("{} is an input, and would be overwritten", path.display())));
            }
        }
        Ok(())
    }

    /// A saved index is asked again and again, but no one command asks enough to build anything.
    fn prepare(&self, index: &AnyIndex, metric: &Metric) -> Result<()> {
        let within = self.radius.map(|radius| radius.under(metric).map(Request::within)).transpose()?;
        for request in within.into_iter().chain([Request::default()]) {
            index.prepare(&request.watch(&Bar::new("preparing", index.len()).watcher(0)))?;
        }
        if self.stats {
            report_index(index);
        }
        Ok(())
    }
}
