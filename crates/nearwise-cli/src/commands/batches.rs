//! Answering a file of queries in bounded memory.

use std::time::Instant;

use anyhow::Result;
use nearwise::any::{AnyIndex, AnySnapshot, Items, Queries};
use nearwise::{Blocks, EachItem, Error, Flaw, Found, Request};

use super::blocking::{Key, Keys};
use crate::progress::Bar;
use crate::readers::Origin;

/// The queries answered before their hits are written, and the memory that those may take.
const BATCH: usize = 1 << 16;
const BATCH_BYTES: usize = 256 << 20;

pub struct Asking<'a> {
    /// Without any, each item asks.
    pub given: Option<&'a Items>,
    pub count: usize,
    pub origin: &'a Origin,
    /// The items' blocks, and the keys of given queries.
    pub blocks: Option<&'a Blocks<Key<'a>>>,
    pub keys: Option<Keys<'a>>,
}

#[derive(Default)]
pub struct Tally {
    pub queries: usize,
    pub hits: usize,
    pub evaluations: u64,
    pub unproved: usize,
    pub seconds: f64,
    pub skipped: Vec<Flaw>,
}

/// An index in memory or on disk.
pub trait Searched {
    fn search(&self, queries: Queries, request: &Request) -> nearwise::Result<Found>;
}

impl Searched for AnyIndex {
    fn search(&self, queries: Queries, request: &Request) -> nearwise::Result<Found> {
        self.search(queries, request)
    }
}

impl Searched for AnySnapshot {
    fn search(&self, queries: Queries, request: &Request) -> nearwise::Result<Found> {
        self.search(queries, request)
    }
}

/// Streams the answer in batches, which shrink while their hits are too many.
pub fn answer(
    index: &impl Searched,
    request: &Request,
    asking: &Asking,
    mut emit: impl FnMut(&Found, usize) -> Result<()>,
) -> Result<Tally> {
    let Asking { given, count, origin: asker, blocks, ref keys } = *asking;
    let (bar, mut tally) = (Bar::new("searching", count), Tally::default());
    let (mut first, mut size) = (0, BATCH);
    loop {
        let rows = first..count.min(first + size);
        let queries = given.map_or(Queries::Each(EachItem::among(rows.clone())), |all| all.slice(rows.clone()).into());
        let (began, watcher) = (Instant::now(), bar.watcher(first));
        let allowed = if rows.len() > 1 { BATCH_BYTES } else { usize::MAX };
        let request = match (blocks, keys) {
            (Some(blocks), Some(keys)) => request.clone().query_blocks(blocks, rows.clone().map(|row| keys.of(row))),
            _ => blocks.into_iter().fold(request.clone(), Request::blocks),
        };
        let found = match index.search(queries, &request.max_result_bytes(allowed).watch(&watcher)) {
            Err(Error::TooLarge { .. }) if rows.len() > 1 => {
                size = rows.len().div_ceil(8);
                continue;
            }
            outcome => outcome.map_err(|error| asker.explain(error, first))?,
        };
        tally.seconds += began.elapsed().as_secs_f64();
        tally.queries += found.query_count() - found.skipped.len();
        tally.hits += found.positions.len();
        tally.unproved += found.costs.iter().filter(|cost| cost.approximate).count();
        tally.evaluations += found.costs.iter().map(|cost| cost.evaluations).sum::<u64>();
        tally.skipped.extend(found.skipped.iter().map(|flaw| Flaw { row: first + flaw.row, ..flaw.clone() }));
        bar.aside(|| emit(&found, first))?;
        first = rows.end;
        if first == count {
            return Ok(tally);
        }
    }
}
