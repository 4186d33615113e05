//! The answer to a batch of queries.

use std::ops::Range;

use crate::error::Flaw;
use crate::search::Cost;

/// One item found for one query.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The query's place in its batch.
    pub query: usize,
    /// The item's row in the input.
    pub position: usize,
    /// The distance from the query to the item.
    pub distance: f64,
}

/// The hits of every query, one query after another, each by distance and then by position.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Found {
    /// Where each query's hits begin, and one more.
    pub offsets: Vec<usize>,
    /// The position of each hit.
    pub positions: Vec<usize>,
    /// The distance of each hit.
    pub distances: Vec<f64>,
    /// The work of each query.
    pub costs: Vec<Cost>,
    /// With [`EachItem`](crate::EachItem) as the queries, the position of each.
    pub queries: Option<Vec<usize>>,
    /// The flawed queries that the request allowed to be skipped.
    pub skipped: Vec<Flaw>,
    /// Under a substitution matrix, the score that each query has at distance 0.
    pub top_scores: Option<Vec<f64>>,
}

impl Found {
    /// The number of queries.
    pub fn query_count(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Whether the answer is proved to be a linear scan's, as it is without `eps`, a stop by `delta` or a spent budget.
    pub fn is_exact(&self) -> bool {
        !self.costs.iter().any(|cost| cost.approximate)
    }

    /// The positions of all hits.
    pub fn positions(&self) -> &[usize] {
        &self.positions
    }

    /// The distances of all hits.
    pub fn distances(&self) -> &[f64] {
        &self.distances
    }

    /// The scores of all hits, under a substitution matrix.
    pub fn scores(&self) -> Option<Vec<f64>> {
        let tops = self.top_scores.as_ref()?;
        Some(self.iter().map(|hit| tops[hit.query] - hit.distance).collect())
    }

    /// The hits of one query. Panics if there is no such query.
    pub fn hits(&self, query: usize) -> impl ExactSizeIterator<Item = Hit> {
        self.span(query).map(move |at| Hit { query, position: self.positions[at], distance: self.distances[at] })
    }

    /// The hits of all queries.
    pub fn iter(&self) -> impl Iterator<Item = Hit> {
        (0..self.query_count()).flat_map(|query| self.hits(query))
    }

    #[inline]
    fn span(&self, query: usize) -> Range<usize> {
        self.offsets[query]..self.offsets[query + 1]
    }
}

impl IntoIterator for Found {
    type Item = Hit;
    type IntoIter = std::vec::IntoIter<Hit>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter().collect::<Vec<_>>().into_iter()
    }
}
