//! The linear scan: every row for every query. It defines the right answer.

use crate::error::Result;
use crate::search::{Collector, Context, Keeper, Searcher, Space, Structure};
use crate::store::{Row, Writer};

/// Rows that stay in cache while all the queries of a tile pass over them.
const RUN: usize = 1024;

pub struct Scan;

impl<S: Space> Searcher<S> for Scan {
    fn search(&self, space: &S, queries: &S::Queries, tile: &[u32], out: &mut [Collector], cx: &Context) -> Result<()> {
        let first = out.iter().map(Collector::first_row).min().unwrap_or(0);
        scan_rows(space, first..space.rows() as Row, queries, tile, out, cx)
    }

    fn write(&self, _: &mut Writer) -> Keeper {
        Keeper::Scan
    }

    fn structures(&self) -> Vec<Structure> {
        Vec::new()
    }
}

/// Offers `rows`, which ascend, to every query of a tile.
pub fn scan_rows<S: Space>(
    space: &S,
    mut rows: impl Iterator<Item = Row>,
    queries: &S::Queries,
    tile: &[u32],
    out: &mut [Collector],
    cx: &Context,
) -> Result<()> {
    let mut probes: Vec<_> = tile.iter().map(|&query| space.probe(queries, query as usize, cx)).collect();
    let mut run = Vec::new();
    loop {
        run.clear();
        run.extend(rows.by_ref().take(RUN));
        if run.is_empty() || out.iter().all(Collector::has_stopped) {
            return Ok(());
        }
        for (probe, out) in probes.iter_mut().zip(&mut *out) {
            let mut left = &run[run.partition_point(|&row| row < out.first_row())..];
            while !left.is_empty()
                && let granted @ 1.. = out.spend(left.len())
            {
                probe.offer(&left[..granted], out)?;
                left = &left[granted..];
            }
            cx.poll()?;
        }
    }
}
