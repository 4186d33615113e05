//! The facade: building an index, and asking it.

mod batch;
mod blocks;
mod builder;
mod duplicates;
mod file;
mod found;
mod gathering;
mod items;
mod nearest;
#[cfg(feature = "paged")]
pub mod paged;
pub(crate) mod planner;
mod queries;
mod request;
mod segment;
mod skipped;
mod state;
mod updates;

use std::sync::Arc;

pub use blocks::{Blocks, Partition};
pub use builder::Builder;
pub use file::{Attachment, IndexFile, IndexWriter, Info};
pub use found::{Found, Hit};
pub use items::IntoItems;
pub use nearest::Nearest;
pub use queries::{Asked, EachItem, IntoQueries};
pub use request::{Request, Symmetric, Threshold};
use segment::Segment;
use state::State;

use crate::error::{Flaw, Result, require};
use crate::kernel::level_name;
use crate::search::{Plan, Space, Structure};
use crate::store::{Guard, Row};

/// Items, and a structure that finds the near ones. Any number of threads may query it, and a clone shares it
/// as it is then.
///
/// Queries are one item of the space, a list of them, or [`EachItem`].
pub struct Index<S: Space>(pub(crate) Arc<State<S>>);

/// What an index holds and what it cost.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The items that can be found.
    pub items: usize,
    /// The rows stored. Fewer than the items where many were identical.
    pub rows: usize,
    /// The segments that updates have left.
    pub segments: usize,
    /// The removed items that are still stored.
    pub tombstones: usize,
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
        self.answer(&self.asked(queries, request)?, request, false)
    }

    /// How many hits [`Self::search`] would give each query, in memory that does not grow with them.
    pub fn count(&self, queries: impl IntoQueries<S>, request: &Request) -> Result<Vec<usize>> {
        let found = self.answer(&self.asked(queries, request)?, request, true)?;
        Ok(found.offsets.windows(2).map(|pair| pair[1] - pair[0]).collect())
    }

    /// Every item, nearest first, found as the iterator advances.
    pub fn nearest(&self, query: impl IntoQueries<S>) -> Result<Nearest<S>> {
        let own = self.clone();
        let answer = move |query: &Asked<S>, request: &Request| own.answer(query, request, false);
        Nearest::new(Box::new(answer), self.0.issued, self.asked(query, &Request::default())?)
    }

    /// Builds now what queries like this request would build on demand.
    pub fn prepare(&self, request: &Request) -> Result<()> {
        let radii = request.radii(&self.space().geometry())?;
        require!(radii.each().is_none(), "prepare takes one radius");
        let radius = Some(radii.of(0)).filter(|radius| radius.is_finite());
        self.guard().run(|| {
            self.0.checked(request.watcher)?.settle(None, request.watcher)?;
            let cx = self.0.context(request.watcher, self.len());
            self.0.segments().iter().try_for_each(|segment| segment.searcher.prepare(&segment.space, radius, &cx))
        })
    }

    /// The number of items that can be found.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The rows that [`Builder::invalid`] left out. They keep their positions.
    pub fn skipped(&self) -> &[Flaw] {
        self.0.skipped.all()
    }

    /// The method in use, and why. After updates, that of the first segment.
    pub fn plan(&self) -> &Plan {
        &self.0.first().plan
    }

    /// Whether all distances are whole numbers.
    pub fn is_integer(&self) -> bool {
        self.space().geometry().integer
    }

    /// The similarity that a returned distance stands for, if the metric has one.
    pub fn similarity(&self, distance: f64) -> Option<f64> {
        self.space().geometry().similarity.map(|similarity| similarity.of(distance))
    }

    /// Sizes and costs.
    pub fn stats(&self) -> Stats {
        let (segments, mut structures) = (self.0.segments(), Vec::new());
        segments.iter().for_each(|segment| add_structures(&mut structures, segment.searcher.structures()));
        let sum = |of: fn(&Segment<S>) -> usize| segments.iter().map(of).sum::<usize>();
        Stats {
            items: self.len(),
            rows: sum(|segment| segment.positions.rows()),
            segments: segments.len(),
            tombstones: sum(|segment| segment.removed.len()),
            bytes: sum(|segment| segment.space.bytes() + segment.positions.bytes())
                + structures.iter().map(|part| part.bytes).sum::<usize>(),
            build_seconds: segments.iter().map(|segment| segment.build_seconds).sum(),
            threads: self.0.settings.threads,
            simd: level_name(self.0.settings.level),
            structures,
        }
    }

    #[inline]
    fn asked(&self, queries: impl IntoQueries<S>, request: &Request) -> Result<Asked<S>> {
        self.guard().run(|| queries.into_queries(&self.0.checked(request.watcher)?.first().space))
    }

    #[inline]
    fn answer(&self, asked: &Asked<S>, request: &Request, counting: bool) -> Result<Found> {
        self.guard().run(|| batch::answer(&self.0, asked, request, counting))
    }

    #[inline]
    pub(crate) fn guard(&self) -> &Guard {
        &self.0.settings.guard
    }

    /// That of the first segment, which has the metric and the form of all.
    #[inline]
    pub(crate) fn space(&self) -> &S {
        &self.0.first().space
    }

    /// Of an index in one piece.
    pub(crate) fn positions_and_rows(&self) -> Vec<(u32, Row)> {
        State::locate(self.0.segments(), 0..self.0.issued)
    }

    /// Calls `each` with the space, the position and the row of every item, in order.
    pub(crate) fn each_item(&self, mut each: impl FnMut(&S, usize, Row)) -> Result<()> {
        self.guard().run(|| {
            for segment in self.0.checked(None)?.segments() {
                segment.each_item(0..self.0.issued, |position, row| each(&segment.space, position as usize, row));
            }
            Ok(())
        })
    }
}

/// Those of one name count as one.
fn add_structures(all: &mut Vec<Structure>, more: Vec<Structure>) {
    for part in more {
        let Some(known) = all.iter_mut().find(|known| known.name == part.name) else {
            all.push(part);
            continue;
        };
        known.bytes += part.bytes;
        known.build_evaluations += part.build_evaluations;
        known.height = known.height.max(part.height);
        known.worst_case = known.worst_case.zip(part.worst_case).map(|(a, b)| a + b);
    }
}
