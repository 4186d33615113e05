//! `nearwise dedup`.

use std::path::PathBuf;

use anyhow::Result;
use nearwise::{Grouping, Invalid};

use super::keep::Keep;
use super::{Prepared, SelfJoining, add_columns, sum_up};
use crate::progress::Bar;
use crate::terminal::counted;
use crate::writers::Cell;

/// Put the near-duplicate rows of a file in groups
///
/// Gives every row back, in order, and adds group, group_size and distance. The group is the position of the row that
/// represents it, counted from 0, and the distance is from that row.
#[derive(clap::Args)]
pub struct Dedup {
    /// A file of items, gzipped or not, or an index file; - is standard input
    data: PathBuf,
    /// Which rows become representatives: first, last, max:COLUMN or min:COLUMN
    #[arg(long, value_name = "WHICH", default_value = "first")]
    keep: Keep,
    /// leader: no row is beyond the threshold from its representative; connected: chains of near rows are one group
    #[arg(long, value_name = "RULE", default_value = "leader", value_parser = ["leader", "connected"])]
    rule: String,
    /// Give back only the representatives
    #[arg(long)]
    unique: bool,
    #[command(flatten)]
    options: SelfJoining,
}

impl Dedup {
    pub fn run(&self) -> Result<()> {
        let Prepared { index, origin, request, destination, rows, mut laps, .. } =
            self.options.prepare(&self.data, Some(self.keep.column().as_slice()))?;
        let order = self.keep.order(&origin, rows, self.options.joining.indexing.invalid() == Invalid::Skip)?;
        let grouping = order.as_deref().into_iter().fold(self.rule.parse()?, Grouping::order).with_distances();
        let bar = Bar::new("grouping", rows);
        let groups =
            index.groups(&request.watch(&bar.watcher(0)), &grouping).map_err(|error| origin.explain(error, 0))?;
        drop(bar);
        laps.end("grouping");

        let (representatives, distances) = (groups.representatives, groups.distances.unwrap_or_default());
        let mut sizes = vec![0u32; rows];
        // The rows that were removed from an index file are in no group.
        let mut is_row = index.live()?;
        index.skipped().iter().for_each(|flaw| is_row[flaw.row] = true);
        representatives.iter().for_each(|&group| sizes[group] += u32::from(is_row[group]));
        let mut header = origin.header();
        add_columns(&mut header, &["group", "group_size", "distance"], "new_");
        let (mut writer, mut cells) = (destination.begin(&header), Vec::new());
        let (mut skipped, integer) = (index.skipped().iter().peekable(), index.is_integer());
        for (row, (&group, &distance)) in representatives.iter().zip(&distances).enumerate() {
            let distance =
                skipped.next_if(|flaw| flaw.row == row).map_or(Cell::distance(distance, integer), |_| Cell::NULL);
            if is_row[row] && (group == row || !self.unique) {
                cells.clear();
                origin.append_cells(row, &mut cells);
                cells.extend([Cell::Integer(group), Cell::Integer(sizes[group] as usize), distance]);
                writer.row(&cells)?;
            }
        }
        writer.finish()?;
        laps.end("writing");

        let groups = counted(sizes.iter().filter(|&&size| size > 0).count(), "group", "groups");
        let largest = counted(sizes.iter().max().map_or(0, |&size| size as usize), "row", "rows");
        sum_up(
            index.len() + index.skipped().len(),
            &format!("{groups}, the largest of {largest}"),
            &origin,
            index.skipped(),
        );
        self.options.joining.report(&index, &laps);
        Ok(())
    }
}
