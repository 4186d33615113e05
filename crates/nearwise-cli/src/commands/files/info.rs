//! `nearwise info`.

use std::path::PathBuf;

use anyhow::Result;
use nearwise::IndexFile;
use nearwise::paged::{PagedFile, PagedInfo, Paging};

use crate::writers::{Cell, Writer, Writing};

/// Say what an index file holds, without reading its items
#[derive(clap::Args)]
pub struct Info {
    /// The index file
    index: PathBuf,
    #[command(flatten)]
    writing: Writing,
}

impl Info {
    pub fn run(&self) -> Result<()> {
        let destination = self.writing.destination(&[&self.index])?;
        if PagedFile::is_one(&self.index) {
            let info = Paging::new().read_only(true).open(&self.index)?.info()?;
            return self.describe_pages(&info, destination.begin(&["property", "value"]));
        }
        let file = IndexFile::open(&self.index)?;
        let (info, mut writer) = (file.info(), destination.begin(&["property", "value"]));
        let removed = info.issued.saturating_sub(info.items).saturating_sub(info.skipped.len());
        for (property, value) in [
            ("format", Cell::Integer(file.format() as usize)),
            ("written_by", Cell::Text(&info.release)),
            ("space", Cell::Text(&info.space)),
            ("metric", Cell::Text(&info.metric)),
            ("method", Cell::Text(info.plan.method)),
            ("items", Cell::Integer(info.items)),
            ("positions", Cell::Integer(info.issued)),
            ("skipped", Cell::Integer(info.skipped.len())),
            ("removed", Cell::Integer(removed)),
            ("tombstones", Cell::Integer(info.tombstones)),
            ("segments", Cell::Integer(file.segments())),
            ("bytes", Cell::Integer(file.size())),
        ] {
            writer.row(&[Cell::Text(property), value])?;
        }
        for part in &info.structures {
            writer.row(&[Cell::Text(&format!("bytes of {}", part.name)), Cell::Integer(part.bytes)])?;
        }
        writer.finish()
    }

    fn describe_pages(&self, info: &PagedInfo, mut writer: Writer) -> Result<()> {
        let (tree, skipped) = (info.stats()?.structures.remove(0), info.skipped(0)?.len());
        for (property, value) in [
            ("format", Cell::Integer(PagedFile::FORMAT as usize)),
            ("written_by", Cell::Text(info.release())),
            ("space", Cell::Text(info.space())),
            ("metric", Cell::Text(info.metric_name())),
            ("method", Cell::Text(info.plan().method)),
            ("items", Cell::Integer(info.len())),
            ("positions", Cell::Integer(info.issued())),
            ("skipped", Cell::Integer(skipped)),
            ("removed", Cell::Integer(info.issued() - info.len() - skipped)),
            ("page_size", Cell::Integer(info.page_size())),
            ("pages", Cell::Integer(info.pages())),
            ("height", tree.height.map_or(Cell::NULL, Cell::Integer)),
            ("fill", tree.fill.map_or(Cell::NULL, |fill| Cell::Real((fill * 1000.0).round() / 1000.0))),
            ("bytes", Cell::Integer(self.index.metadata()?.len() as usize)),
        ] {
            writer.row(&[Cell::Text(property), value])?;
        }
        writer.finish()
    }
}
