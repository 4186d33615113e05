//! The facade: building an index, and asking it.

mod batch;
mod blocks;
mod builder;
mod duplicates;
mod found;
mod gathering;
mod nearest;
mod planner;
mod queries;
mod request;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

pub use blocks::{Blocks, Partition};
pub use builder::Builder;
use fearless_simd::Level;
pub use found::{Found, Hit};
pub use nearest::Nearest;
pub use queries::{Asked, EachItem, IntoQueries};
pub use request::{Request, Symmetric, Threshold};

use crate::error::{Flaw, Result, require};
use crate::kernel::level_name;
use crate::search::{Context, Lazy, Plan, Positions, Searcher, Space, Structure, Watcher};
use crate::store::Row;

/// Items, and a structure that finds the near ones. Any number of threads may query it, and a clone shares it.
///
/// Queries are one item of the space, a list of them, or [`EachItem`].
pub struct Index<S: Space>(pub(crate) Arc<Built<S>>);

pub(crate) struct Built<S: Space> {
    pub space: S,
    pub searcher: Box<dyn Searcher<S>>,
    pub positions: Positions,
    /// The row of each position, for the few calls that start from positions.
    rows: Lazy<Vec<Row>>,
    skipped: Vec<Flaw>,
    plan: Plan,
    level: Level,
    threads: usize,
    build_seconds: f64,
    /// The nanoseconds that a query of the last batch took, to tell whether the next is worth waking threads for.
    pace: AtomicU64,
}

/// What an index holds and what it cost.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The items that can be found.
    pub items: usize,
    /// The rows stored. Fewer than the items where many were identical.
    pub rows: usize,
    /// The memory of the items and all structures.
    pub bytes: usize,
    /// The time of the build, without structures added on demand.
    pub build_seconds: f64,
    /// The threads that builds and batches use.
    pub threads: usize,
    /// The instruction set in use.
    pub simd: &'static str,
    /// The structures built so far.
    pub structures: Vec<Structure>,
}

impl<S: Space> Clone for Index<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<S: Space> Index<S> {
    /// Builds with the default settings: the method is chosen from the data, and all cores are used.
    pub fn build(space: S) -> Result<Self> {
        Builder::new().build(space)
    }

    /// The `k` nearest items to each query.
    pub fn knn(&self, queries: impl IntoQueries<S>, k: usize) -> Result<Found> {
        self.search(queries, &Request::knn(k))
    }

    /// The items at or within `radius` of each query.
    pub fn within<'a>(&self, queries: impl IntoQueries<S>, radius: impl Into<Threshold<'a>>) -> Result<Found> {
        self.search(queries, &Request::within(radius))
    }

    /// Answers any request.
    pub fn search(&self, queries: impl IntoQueries<S>, request: &Request) -> Result<Found> {
        batch::answer(&self.0, &queries.into_queries(&self.0.space)?, request, false)
    }

    /// How many hits [`Self::search`] would give each query, in memory that does not grow with them.
    pub fn count(&self, queries: impl IntoQueries<S>, request: &Request) -> Result<Vec<usize>> {
        let found = batch::answer(&self.0, &queries.into_queries(&self.0.space)?, request, true)?;
        Ok(found.offsets.windows(2).map(|pair| pair[1] - pair[0]).collect())
    }

    /// Every item, nearest first, found as the iterator advances.
    pub fn nearest(&self, query: impl IntoQueries<S>) -> Result<Nearest<S>> {
        Nearest::new(self.clone(), query.into_queries(&self.0.space)?)
    }

    /// Builds now what queries like this request would build on demand.
    pub fn prepare(&self, request: &Request) -> Result<()> {
        let radii = request.radii(&self.0.space.geometry())?;
        require!(radii.each().is_none(), "prepare takes one radius");
        let radius = Some(radii.of(0)).filter(|radius| radius.is_finite());
        self.0.searcher.prepare(&self.0.space, radius, &self.0.context(request.watcher, self.len()))
    }

    /// The number of items that can be found.
    pub fn len(&self) -> usize {
        self.0.positions.items()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The rows that [`Builder::invalid`] left out. They keep their positions.
    pub fn skipped(&self) -> &[Flaw] {
        &self.0.skipped
    }

    /// The method in use, and why.
    pub fn plan(&self) -> &Plan {
        &self.0.plan
    }

    /// Whether all distances are whole numbers.
    pub fn is_integer(&self) -> bool {
        self.0.space.geometry().integer
    }

    /// The similarity that a returned distance stands for, if the metric has one.
    pub fn similarity(&self, distance: f64) -> Option<f64> {
        self.0.space.geometry().similarity.map(|similarity| similarity.of(distance))
    }

    /// Sizes and costs.
    pub fn stats(&self) -> Stats {
        let Built { space, positions, searcher, .. } = &*self.0;
        let structures = searcher.structures();
        Stats {
            items: self.len(),
            rows: positions.rows(),
            bytes: space.bytes() + positions.bytes() + structures.iter().map(|part| part.bytes).sum::<usize>(),
            build_seconds: self.0.build_seconds,
            threads: self.0.threads,
            simd: level_name(self.0.level),
            structures,
        }
    }
}

impl<S: Space> Built<S> {
    pub fn context<'a>(&self, watcher: Option<Watcher<'a>>, total: usize) -> Context<'a> {
        Context::new(self.level, self.threads, watcher, total)
    }

    /// One more than the last position.
    pub fn issued(&self) -> usize {
        self.positions.items() + self.skipped.len()
    }

    /// The row of each position; `Row::MAX` where it holds no item.
    pub fn rows(&self) -> &[Row] {
        self.rows.get_or_build(|| {
            let mut rows = vec![Row::MAX; self.issued()];
            for row in 0..self.positions.rows() as Row {
                self.positions.of(row).iter().for_each(|&position| rows[position as usize] = row);
            }
            rows
        })
    }

    /// The position and the row of each of these positions that holds an item.
    fn locate(&self, positions: impl Iterator<Item = usize>) -> Vec<(u32, Row)> {
        let rows = self.rows();
        positions.map(|position| (position as u32, rows[position])).filter(|item| item.1 != Row::MAX).collect()
    }

    /// The rows of these positions, ascending.
    fn rows_of(&self, positions: impl Iterator<Item = usize>) -> Vec<Row> {
        let mut rows = Vec::from_iter(self.locate(positions).iter().map(|item| item.1));
        rows.sort_unstable();
        rows.dedup();
        rows
    }
}
