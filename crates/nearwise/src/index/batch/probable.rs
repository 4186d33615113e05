//! The probably correct search (Ciaccia and Patella, 2000).
//!
//! Only a share `delta` of the queries have their k-th neighbour nearer than the `delta`-quantile of such distances.
//! So a query that holds k items within `1 + eps` times that quantile may stop, and errs no more often.

use std::sync::Arc;

use super::{Asked, Request, State, answer};
use crate::error::Result;
use crate::search::{Lazy, Space, Watcher};
use crate::tuned::points::sample;

/// The items that stand for all queries.
const SAMPLE: usize = 500;
/// The most hits that are held at a time.
const HITS: usize = 1 << 20;
/// What was measured holds until more than one item in so many has come or gone.
const STALE: usize = 100;

/// How far sampled items are from their k-th neighbours, for each k that was asked.
#[derive(Clone)]
pub struct Spacing {
    list: Arc<List>,
    /// The positions and the items of the index when the list was begun.
    issued: usize,
    len: usize,
}

/// Linked, so that it takes no lock.
type List = Lazy<Box<Measured>>;

struct Measured {
    k: usize,
    /// In order.
    distances: Vec<f64>,
    others: List,
}

impl Spacing {
    pub fn new(issued: usize, len: usize) -> Self {
        Self { list: Arc::default(), issued, len }
    }

    /// For the index after an update.
    pub fn carried(&self, issued: usize, len: usize) -> Self {
        let changes = issued.abs_diff(self.issued).max(len.abs_diff(self.len));
        if changes <= self.len / STALE { self.clone() } else { Self::new(issued, len) }
    }

    /// A distance below which one more query has its k-th neighbour with a chance of at most `delta`, unless the
    /// sample is too small to show one.
    pub fn quantile<S: Space>(
        &self,
        state: &State<S>,
        k: usize,
        delta: f64,
        watcher: Option<Watcher>,
    ) -> Result<Option<f64>> {
        // Among n others, a query is equally likely to take each of n + 1 ranks.
        let Some(rank) = ((delta * (SAMPLE.min(state.len) + 1) as f64) as usize).checked_sub(1) else {
            return Ok(None);
        };
        let mut list = &*self.list;
        loop {
            if list.get().is_none() {
                let distances = measure(state, k, watcher)?;
                list.get_or_build(|| Box::new(Measured { k, distances, others: List::default() }));
            }
            let measured = list.get().expect("this thread or another has stored it");
            if measured.k == k {
                return Ok(measured.distances.get(rank).copied());
            }
            list = &measured.others;
        }
    }
}

fn measure<S: Space>(state: &State<S>, k: usize, watcher: Option<Watcher>) -> Result<Vec<f64>> {
    let (segments, request) = (state.segments(), watcher.into_iter().fold(Request::knn(k + 1), Request::watch));
    let all = State::locate(segments, 0..state.issued);
    let mut items =
        Vec::from_iter(sample(all.len(), SAMPLE, state.settings.wish.seed).iter().map(|&at| all[at as usize]));
    items.sort_unstable();
    let (home, mut distances) = (|item: &(u32, _)| State::home(segments, item.0 as usize), Vec::new());
    for items in items.chunk_by(|a, b| home(a) == home(b)).flat_map(|alike| alike.chunks(HITS.div_ceil(k))) {
        let own = segments[home(&items[0])].space.as_queries(&Vec::from_iter(items.iter().map(|item| item.1)));
        let queries = segments[0].space.translated(&own).unwrap_or(own);
        let found = answer(state, &Asked::Given(queries, Vec::new()), &request, false)?;
        for (query, item) in items.iter().enumerate() {
            let last = found.hits(query).filter(|hit| hit.position != item.0 as usize).nth(k - 1);
            distances.push(last.map_or(f64::INFINITY, |hit| hit.distance));
        }
    }
    distances.sort_unstable_by(f64::total_cmp);
    Ok(distances)
}
