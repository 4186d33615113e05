//! `nearwise link`.

use std::path::PathBuf;

use anyhow::Result;

use super::{Joining, Laps, add_columns, sum_up};
use crate::commands::batches::{Asking, answer};
use crate::readers::Whole;
use crate::writers::Cell;

/// Give each row of one file its best match in another
///
/// Gives every row of FIRST back, in order, and adds the columns of its nearest row of SECOND, and their distance.
/// Of equally near rows it takes the earliest.
#[derive(clap::Args)]
pub struct Link {
    /// The rows to be matched; - is standard input
    first: PathBuf,
    /// The rows that they may match, or an index file of them
    second: PathBuf,
    /// The column to compare in SECOND, if it has another name than --column
    #[arg(long, value_name = "NAME", requires = "column")]
    second_column: Option<String>,
    /// The columns of --block in SECOND, if they have other names
    #[arg(long, value_name = "NAMES", value_delimiter = ',', requires = "block")]
    second_block: Vec<String>,
    #[command(flatten)]
    joining: Joining,
}

impl Link {
    pub fn run(&self) -> Result<()> {
        let (Joining { blocking, indexing, writing, .. }, mut laps) = (&self.joining, Laps::start());
        let inputs = self.joining.measuring.inputs([&*self.first, &*self.second]);
        let (builder, destination) = (indexing.builder()?, writing.destination(&inputs)?);
        let theirs = blocking.renamed(&self.second_block)?;
        let names = [blocking.names(), theirs.names()].concat();
        let whole = Whole { names: &names, data_column: self.second_column.as_deref() };
        let (second, first, metric) =
            self.joining.opening(&builder).open((&self.second, Some(&self.first)), &[], Some(whole))?;
        let first = first.expect("a file of queries was given");
        laps.end("reading");

        let (request, rows) = (self.joining.request(&metric)?.limit(1), first.items.len());
        let (index, registry) = second.indexed(&metric, builder.expected_queries(rows))?;
        let (blocks, keys) = (theirs.of(&registry)?, blocking.keys(&first.origin)?);
        laps.end("indexing");

        let mut header = first.origin.header();
        add_columns(&mut header, &registry.header(), "match_");
        add_columns(&mut header, self.joining.closeness_names(), "new_");
        let (mut writer, mut cells) = (destination.begin(&header), Vec::new());
        let asking =
            Asking { given: Some(&first.items), count: rows, origin: &first.origin, blocks: blocks.as_ref(), keys };
        let tally = answer(&index, &request, &asking, |found, start| {
            laps.end("matching");
            for query in 0..found.query_count() {
                cells.clear();
                first.origin.append_cells(start + query, &mut cells);
                if let Some(hit) = found.hits(query).next() {
                    registry.append_cells(hit.position, &mut cells);
                    cells.extend(self.joining.closeness(&index, &metric, hit.distance));
                }
                cells.resize(header.len(), Cell::NULL);
                writer.row(&cells)?;
            }
            laps.end("writing");
            Ok(())
        })?;
        writer.finish()?;
        laps.end("writing");
        first.origin.report_skipped(&tally.skipped);
        sum_up(rows, &format!("{} matched", tally.hits), &first.origin, &tally.skipped);
        self.joining.report(&index, &laps);
        Ok(())
    }
}
