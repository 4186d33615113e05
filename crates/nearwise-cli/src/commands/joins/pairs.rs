//! `nearwise pairs`.

use std::path::PathBuf;

use anyhow::Result;

use super::{Prepared, SelfJoining, sum_up};
use crate::progress::Bar;
use crate::terminal::counted;
use crate::writers::Cell;

const CHUNK: usize = 1 << 16;

/// List every pair of near items of a file
///
/// Prints the two positions i and j, the two items and their distance, in order of i and then j.
#[derive(clap::Args)]
pub struct Pairs {
    /// A file of items, gzipped or not, or an index file; - is standard input
    data: PathBuf,
    #[command(flatten)]
    options: SelfJoining,
}

impl Pairs {
    pub fn run(&self) -> Result<()> {
        let Prepared { index, origin, metric, request, destination, rows, mut laps } =
            self.options.prepare(&self.data, None)?;
        let (joining, mut chunks) = (&self.options.joining, index.iter_pairs(&request, CHUNK)?);
        let mut header = [&["i", "j", "item_i", "item_j"], joining.closeness_names()].concat();
        header
            .extend(["sequence_id_i", "offset_i", "sequence_id_j", "offset_j"].iter().filter(|_| origin.has_windows()));
        let mut writer = destination.begin(&header);
        let (bar, mut count, mut cells) = (Bar::new("joining", rows), 0, Vec::new());
        while let Some(pairs) = chunks.next_watched(Some(&bar.watcher(0))).map_err(|error| origin.explain(error, 0))? {
            laps.end("joining");
            count += pairs.len();
            bar.aside(|| {
                pairs.iter().try_for_each(|(i, j, distance)| {
                    cells.clear();
                    cells.extend([Cell::Integer(i), Cell::Integer(j), origin.label(i), origin.label(j)]);
                    cells.extend(joining.closeness(&index, &metric, distance));
                    cells.extend([i, j].into_iter().filter_map(|position| origin.window(position)).flatten());
                    writer.row(&cells)
                })
            })?;
            laps.end("writing");
        }
        drop(bar);
        laps.end("joining");
        writer.finish()?;
        laps.end("writing");
        sum_up(index.len() + index.skipped().len(), &counted(count, "pair", "pairs"), &origin, index.skipped());
        joining.report(&index, &laps);
        Ok(())
    }
}
