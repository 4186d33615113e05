//! `nearwise info`.

use std::path::PathBuf;

use anyhow::Result;
use nearwise::IndexFile;

use crate::writers::{Cell, Writing};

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
}
