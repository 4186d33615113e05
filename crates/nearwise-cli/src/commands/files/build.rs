//! `nearwise build`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use nearwise::any::{AnyIndex, AnyPaged, Metric};
use nearwise::paged::Paging;
use nearwise::{Attachment, IndexWriter, Request, Strings};

use super::add::{add, add_to_pages};
use crate::commands::indexing::{Indexing, build, report_index, report_stats};
use crate::commands::measuring::{Measuring, Radius};
use crate::progress::Bar;
use crate::readers::Reading;
use crate::readers::stored::{Given, Keeping, Parts, is_index};
use crate::terminal::{counted, note};
use crate::usage;

/// So much of a file goes into a paged index at a time.
const PART_BYTES: usize = 8 << 20;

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
    /// The index file, which appears whole or not at all. One named .nwdb is paged: it stays on disk, and changes in place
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
    /// Make a paged index, with pages of so many bytes [default for .nwdb: 4096]
    #[arg(long, value_name = "BYTES")]
    page_size: Option<usize>,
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
        if self.page_size.is_some() || self.output.extension().is_some_and(|extension| extension == "nwdb") {
            return self.build_pages();
        }
        let (builder, mut file) = (self.indexing.builder()?, IndexWriter::create(&self.output)?);
        let (paths, parts) = (self.paths(), self.parts().unwrap_or(Parts::Files));
        let (columns, mut items) = (Vec::from_iter(self.store.iter().map(String::as_str)), 0);
        let mut built: Option<(AnyIndex, Metric, Keeping)> = None;
        let options = (self.measuring.kind()?, &self.given);
        let notes = self.reading.read_parts((&paths, parts), options, &columns, &mut |input, labels| {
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
            if self.segment_mb.is_some() {
                items += index.len();
                self.prepare(index, metric)?;
                index.spill(&mut file, 0, None)?;
            }
            Ok(())
        })?;

        let (mut index, metric, keeping) = built.expect("every file has a part");
        if self.segment_mb.is_none() {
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

    fn build_pages(&self) -> Result<()> {
        if self.radius.is_some() {
            return Err(usage("--radius does not apply to a paged index, which builds nothing on demand"));
        }
        let paging =
            self.page_size.into_iter().fold(Paging::new().builder(self.indexing.builder()?), Paging::page_size);
        let (paths, parts) = (self.paths(), self.parts().unwrap_or(Parts::WherePossible(PART_BYTES)));
        let (columns, mut built) = (Vec::from_iter(self.store.iter().map(String::as_str)), None);
        let options = (self.measuring.kind()?, &self.given);
        let notes = self.reading.read_parts((&paths, parts), options, &columns, &mut |input, labels| {
            let (index, keeping) = match &built {
                Some(built) => built,
                None => {
                    let index = AnyPaged::draft(&self.output, &self.measuring.metric(&input.items, false)?, &paging)?;
                    built.insert((index, Keeping::new(&input, labels, &self.store)))
                }
            };
            add_to_pages(index, input, keeping, self.indexing.invalid()).map(drop)
        })?;
        let (index, _) = built.expect("every file has a part");
        for (name, strings) in notes.iter().filter(|note| !note.1.is_empty()) {
            index.file().keep_note(name, serde_json::to_vec(strings)?)?;
        }
        index.compact(None)?;
        index.file().publish()?;
        let now = index.snapshot()?;
        if self.stats {
            report_stats(&now.plan(), &now.stats()?);
        }
        note(format!("saved {} in {}", counted(now.len(), "item", "items"), self.output.display()));
        Ok(())
    }

    fn paths(&self) -> Vec<&Path> {
        self.data.iter().map(|path| &**path).collect()
    }

    fn parts(&self) -> Option<Parts> {
        self.segment_mb
            .map(|megabytes| (megabytes * 1e6) as usize)
            .map(|bytes| if bytes == 0 { Parts::Files } else { Parts::Of(bytes) })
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
