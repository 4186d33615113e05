//! `nearwise remove`.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nearwise::paged::{PagedFile, Paging};
use nearwise::{Builder, IndexWriter, Request};

use crate::arguments::unshield;
use crate::progress::Bar;
use crate::readers::is_standard_input;
use crate::readers::stored::{Paged, Stored, copy_attachments};
use crate::terminal::{counted, note, quoted};

/// Remove items from an index file
///
/// Their positions are never used again, and nothing of them stays in a saved index. The file changes whole or not at all.
#[derive(clap::Args)]
#[command(override_usage = "nearwise remove [OPTIONS] <INDEX> [POSITION]...")]
#[command(group(clap::ArgGroup::new("what").required(true).multiple(true)))]
pub struct Remove {
    /// The index file
    index: PathBuf,
    /// Positions, as search prints them
    #[arg(group = "what")]
    position: Vec<usize>,
    /// Read positions from a file, one on each line; - is standard input
    #[arg(long, value_name = "FILE", group = "what")]
    positions: Option<PathBuf>,
    /// Remove all that search prints as this item or id; give it as often as needed
    #[arg(long, visible_alias = "id", value_name = "ITEM", group = "what", allow_hyphen_values = true, value_parser = unshield)]
    item: Vec<String>,
    /// Also merge the segments that add has left; of a paged index, erase what removed items have left, and give their space back
    #[arg(long, group = "what")]
    compact: bool,
    /// [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
}

impl Remove {
    pub fn run(&self) -> Result<()> {
        let mut positions = self.position.clone();
        if let Some(path) = &self.positions {
            positions.extend(read_positions(path).with_context(|| path.display().to_string())?);
        }
        let builder = self.threads.into_iter().fold(Builder::new(), Builder::threads);
        if PagedFile::is_one(&self.index) {
            return self.remove_from_pages(positions, builder);
        }
        let _lock = super::lock(&self.index)?;
        let mut stored = Stored::open(&self.index, &builder)?;
        if !self.item.is_empty() {
            positions.extend(stored.positions_of(&self.item)?);
        }
        positions.sort_unstable();
        positions.dedup();

        let bar = Bar::new("indexing", stored.index.len());
        let watcher = bar.watcher(0);
        let builder = builder.watch(&watcher);
        stored.index.remove(&positions, &builder)?;
        if self.compact {
            stored.index.compact(&builder)?;
        }
        stored.index.prepare(&Request::default().watch(&watcher))?;
        let mut file = IndexWriter::create(&self.index)?;
        copy_attachments(&stored.file, &positions, &mut file)?;
        stored.keeping()?.finish(&mut file)?;
        stored.index.save(file, None)?;
        let removed = counted(positions.len(), "item", "items");
        bar.aside(|| note(format!("removed {removed}; {} has {}", self.index.display(), stored.index.len())));
        Ok(())
    }

    fn remove_from_pages(&self, mut positions: Vec<usize>, builder: Builder) -> Result<()> {
        let paged = Paged::open(&self.index, Paging::new().builder(builder))?;
        positions.extend(paged.positions_of(&self.item)?);
        let (Paged { index, now, .. }, bar) = (paged, Bar::new("removing", positions.len()));
        let before = now.len();
        drop(now);
        index.remove(positions, Some(&bar.watcher(0)))?;
        let len = index.snapshot()?.len();
        bar.aside(|| {
            note(format!("removed {}; {} has {len}", counted(before - len, "item", "items"), self.index.display()))
        });
        if self.compact {
            index.compact(None).context("the items are removed, but the file is not compacted")?;
        }
        Ok(())
    }
}

fn read_positions(path: &Path) -> Result<Vec<usize>> {
    let mut text = String::new();
    if is_standard_input(path) {
        std::io::stdin().read_to_string(&mut text)
    } else {
        std::fs::File::open(path)?.read_to_string(&mut text)
    }?;
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim)).filter(|line| !line.1.is_empty());
    lines
        .map(|(number, line)| {
            line.parse().ok().with_context(|| format!("line {number}: {} is no position", quoted(line)))
        })
        .collect()
}
