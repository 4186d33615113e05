//! `nearwise add`.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use nearwise::any::{AnyIndex, AnyPaged};
use nearwise::paged::{Change, PagedFile, Paging};
use nearwise::{Builder, Flaw, IndexWriter, Invalid, Method, Request};

use crate::arguments::unshield;
use crate::commands::indexing::Working;
use crate::progress::Bar;
use crate::readers::stored::{Given, Keeping, Paged, Stored, copy_attachments, is_index};
use crate::readers::{Input, Reading};
use crate::terminal::{counted, note};
use crate::usage;

/// Add items to an index file
///
/// They are read as the first ones were, and take the next positions. The file changes whole or not at all.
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
    #[command(flatten)]
    working: Working,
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
        let builder = self.working.builder(Method::auto())?;
        if PagedFile::is_one(&self.index) {
            let paged = Paged::open(&self.index, Paging::new().builder(builder))?;
            let manner = paged.manner()?;
            let input = manner.more((&self.reading, &self.given), self.data.as_deref(), &self.item)?;
            let input = input.expect("a file or an item was given");
            let positions = add_to_pages(&paged.index, input, &paged.keeping()?, self.working.invalid())?;
            let len = paged.index.snapshot()?.len();
            self.report(len - paged.now.len(), positions.start, len);
            return Ok(());
        }
        let _lock = super::lock(&self.index)?;
        let mut stored = Stored::open(&self.index, &builder)?;
        let input = stored.manner()?.more((&self.reading, &self.given), self.data.as_deref(), &self.item)?;
        let input = input.expect("a file or an item was given");

        let (mut file, mut keeping, before) =
            (IndexWriter::create(&self.index)?, stored.keeping()?, stored.index.len());
        copy_attachments(&stored.file, &[], &mut file)?;
        keeping.keep(&input, stored.index.issued(), &mut file)?;
        keeping.finish(&mut file)?;
        let positions = add(&mut stored.index, input, &builder)?;
        stored.index.prepare(&Request::default())?;
        stored.index.save(file, None)?;
        self.report(stored.index.len() - before, positions.start, stored.index.len());
        Ok(())
    }

    fn report(&self, added: usize, first: usize, len: usize) {
        note(format!(
            "added {} from position {first}; {} has {len}",
            counted(added, "item", "items"),
            self.index.display()
        ));
    }
}

pub fn add_to_pages(index: &AnyPaged, input: Input, keeping: &Keeping, invalid: Invalid) -> Result<Range<usize>> {
    let (labels, Input { items, origin }) = (keeping.labels_of(&input)?, input);
    let bar = Bar::new("indexing", items.len());
    let watcher = bar.watcher(0);
    let added = index.add(items, &Change { invalid, watcher: Some(&watcher), labels, notes: Vec::new() });
    let positions = added.map_err(|error| origin.explain(error, 0))?;
    let own = |flaw: Flaw| Flaw { row: flaw.row - positions.start, ..flaw };
    let skipped = Vec::from_iter(index.snapshot()?.skipped(positions.start)?.into_iter().map(own));
    bar.aside(|| origin.report_skipped(&skipped));
    Ok(positions)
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
