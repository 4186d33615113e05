//! `nearwise add`.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use nearwise::any::AnyIndex;
use nearwise::{Builder, Flaw, IndexWriter, Invalid, Request};

use crate::arguments::unshield;
use crate::progress::Bar;
use crate::readers::stored::{Given, Stored, copy_attachments, is_index};
use crate::readers::{Input, Reading};
use crate::terminal::{counted, note};
use crate::usage;

/// Add items to an index file
///
/// They are read as the first ones were, and take the next positions. The file is replaced whole or not at all.
#[derive(clap::Args)]
pub struct Add {
    #[command(flatten)]
    given: Given,
    /// The index file
    index: PathBuf,
    /// A file of items, gzipped or not; - is standard input
    #[arg(required_unless_present = "item")]
    data: Option<PathBuf>,
    /// One item, written as a query of search is; give it as often as needed
    #[arg(long, value_name = "ITEM", conflicts_with = "data", allow_hyphen_values = true, value_parser = unshield)]
    item: Vec<String>,
    /// [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Leave out bad rows, and count them
    #[arg(long)]
    skip_invalid: bool,
    #[command(flatten)]
    reading: Reading,
}

impl Add {
    pub fn run(&self) -> Result<()> {
        if self.given.has("length") {
            return Err(usage("--length does not apply, as the index has its lengths"));
        }
        if let Some(other) = self.data.as_deref().filter(|path| is_index(path)) {
            return Err(usage(format!("{} is an index; add the file that it was built from", other.display())));
        }
        let invalid = if self.skip_invalid { Invalid::Skip } else { Invalid::SkipMissing };
        let builder = self.threads.into_iter().fold(Builder::new().invalid(invalid), Builder::threads);
        let _lock = super::lock(&self.index)?;
        let mut stored = Stored::open(&self.index, &builder)?;
        let input = stored.more((&self.reading, &self.given), self.data.as_deref(), &self.item)?;
        let input = input.expect("a file or an item was given");

        let (mut file, mut keeping, before) =
            (IndexWriter::create(&self.index)?, stored.keeping()?, stored.index.len());
        copy_attachments(&stored.file, &[], &mut file)?;
        keeping.keep(&input, stored.index.issued(), &mut file)?;
        keeping.finish(&mut file)?;
        let positions = add(&mut stored.index, input, &builder)?;
        stored.index.prepare(&Request::default())?;
        stored.index.save(file, None)?;
        let added = counted(stored.index.len() - before, "item", "items");
        note(format!(
            "added {added} from position {}; {} has {}",
            positions.start,
            self.index.display(),
            stored.index.len()
        ));
        Ok(())
    }
}

pub fn add(index: &mut AnyIndex, Input { items, origin }: Input, builder: &Builder) -> Result<Range<usize>> {
    let (bar, skipped) = (Bar::new("indexing", items.len()), index.skipped().len());
    let positions =
        index.add(items, &builder.clone().watch(&bar.watcher(0))).map_err(|error| origin.explain(error, 0))?;
    drop(bar);
    let own = |flaw: &Flaw| Flaw { row: flaw.row - positions.start, ..flaw.clone() };
    origin.report_skipped(&Vec::from_iter(index.skipped()[skipped..].iter().map(own)));
    Ok(positions)
}
