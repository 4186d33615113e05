//! Pairs as a stream.
//!
//! A join finds its pairs out of order. So only a modest answer is found whole and handed out in pieces; for a
//! larger one the items ask in order of position, a range at a time.

use std::ops::Range;

use super::pairs::{self, PAIR_BYTES, Pairs};
use super::parts::relay;
use super::searchable::Joinable;
use super::terms::Terms;
use crate::error::{Error, Result};
use crate::index::{EachItem, Found};
use crate::search::{Allowance, Context, Watcher};
use crate::store::Guard;

/// So many pairs may be held at once, or else this many for each item.
const HELD: usize = if cfg!(test) { 1 << 8 } else { 1 << 21 };
const HELD_FOR_EACH: usize = 4;

/// The pairs of an index in order, a chunk at a time. No chunk is empty, and all but the last are full.
pub struct PairChunks {
    index: Box<dyn Joinable>,
    guard: Guard,
    terms: Terms,
    chunk_size: usize,
    /// Found, and handed out as far as `taken`.
    ready: Pairs,
    taken: usize,
    /// The chunk being filled, which a cancelled step leaves for the next.
    chunk: Pairs,
    /// The positions that ask next, once the whole has been tried.
    asking: Option<Range<usize>>,
}

impl PairChunks {
    pub(super) fn new(index: Box<dyn Joinable>, guard: Guard, terms: Terms, chunk_size: usize) -> Self {
        Self {
            index,
            guard,
            terms,
            chunk_size,
            ready: Pairs::default(),
            taken: 0,
            chunk: Pairs::default(),
            asking: None,
        }
    }

    /// As [`Iterator::next`], with a watcher that may cancel the step. The next call then tries it again.
    pub fn next_watched(&mut self, watcher: Option<Watcher>) -> Result<Option<Pairs>> {
        self.guard.clone().run(|| self.fill(watcher))
    }

    fn fill(&mut self, watcher: Option<Watcher>) -> Result<Option<Pairs>> {
        let (issued, index) = (self.index.issued(), &*self.index);
        let (held, cx) = (HELD.max(HELD_FOR_EACH * issued), index.context(watcher, issued));
        loop {
            let span = self.taken..self.ready.len().min(self.taken.saturating_add(self.chunk_size - self.chunk.len()));
            self.taken = span.end;
            self.chunk.i.extend(&self.ready.i[span.clone()]);
            self.chunk.j.extend(&self.ready.j[span.clone()]);
            self.chunk.distances.extend(&self.ready.distances[span]);
            if self.chunk.len() == self.chunk_size || self.asking.as_ref().is_some_and(|next| next.start >= issued) {
                return Ok(Some(std::mem::take(&mut self.chunk)).filter(|chunk| !chunk.is_empty()));
            }
            (self.ready, self.taken) = (Pairs::default(), 0);
            let Some(asking) = self.asking.clone() else {
                (self.ready, self.asking) = match pairs::all(index, &self.terms, Some(held * PAIR_BYTES), watcher) {
                    Err(Error::TooLarge { .. }) => (Pairs::default(), Some(0..1)),
                    whole => (whole?, Some(issued..issued)),
                };
                continue;
            };
            cx.advance(asking.start - cx.done());
            cx.poll()?;
            (self.ready, self.asking) = match self.ask(asking.clone(), held / 2, &cx) {
                Err(Error::TooLarge { .. }) => {
                    (Pairs::default(), Some(asking.start..asking.start + asking.len().div_ceil(4)))
                }
                found => {
                    let found = found?;
                    let count = asking.len() << usize::from(found.positions.len() < held / 8);
                    (self.in_order(&found, &cx)?, Some(asking.end..asking.end + count))
                }
            };
        }
    }

    fn ask(&self, positions: Range<usize>, most_hits: usize, cx: &Context) -> Result<Found> {
        let relay = relay(cx);
        let mut request = self.terms.request().max_result_bytes(most_hits * Allowance::HIT_BYTES).watch(&relay);
        request.pairs_only = true;
        self.index.search_each(EachItem::among(positions), &request)
    }

    fn in_order(&self, found: &Found, cx: &Context) -> Result<Pairs> {
        let (terms, whole, rows) = (&self.terms, self.index.whole(), self.index.rows());
        let lists = cx.map(found.queries.iter().flatten().enumerate(), |(query, &i)| {
            let mut list = Vec::with_capacity(found.hits(query).len());
            for hit in found.hits(query) {
                let distance = match terms.symmetric {
                    Some(_) => terms.both_ways(whole, (rows[i], rows[hit.position]), hit.distance, cx)?,
                    None => hit.distance,
                };
                list.extend(terms.admits(distance).then_some((hit.position, distance)));
            }
            list.sort_unstable_by_key(|pair| pair.0);
            Ok((i, list))
        })?;
        let mut pairs = Pairs::default();
        for (i, list) in lists {
            pairs.i.extend(std::iter::repeat_n(i, list.len()));
            pairs.j.extend(list.iter().map(|pair| pair.0));
            pairs.distances.extend(list.iter().map(|pair| pair.1));
        }
        Ok(pairs)
    }
}

impl Iterator for PairChunks {
    type Item = Result<Pairs>;

    fn next(&mut self) -> Option<Result<Pairs>> {
        self.next_watched(None).transpose()
    }
}
