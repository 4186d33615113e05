//! The data and the queries without their types, so that a study compiles once for all spaces.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::quality::FixedState;

use crate::error::{Error, Invalid, Result, sound_rows};
use crate::index::{Asked, Builder, Found, Index, IntoQueries, Request, Stats};
use crate::search::{Axioms, Batch, Context, Geometry, Method, Plan, Probe, Space};
use crate::store::Row;

/// Some queries.
#[derive(Clone, Copy)]
pub enum Asking<'a> {
    /// Rows of the data.
    Items(&'a [Row]),
    /// Rows of the user's batch.
    Given(&'a [Row]),
}

impl<'a> Asking<'a> {
    pub fn len(self) -> usize {
        let (Self::Items(rows) | Self::Given(rows)) = self;
        rows.len()
    }

    /// No more than `count` of them, from `start`.
    pub fn part(self, start: usize, count: usize) -> Self {
        let cut = |rows: &'a [Row]| &rows[start..start.saturating_add(count).min(rows.len())];
        match self {
            Self::Items(rows) => Self::Items(cut(rows)),
            Self::Given(rows) => Self::Given(cut(rows)),
        }
    }
}

pub struct Facts {
    pub geometry: Geometry,
    pub axioms: Axioms,
    pub threads: usize,
    /// The position and the row of each item.
    pub items: Vec<(u32, Row)>,
    /// The sound ones of the user's queries.
    pub given: Option<Vec<Row>>,
}

pub trait Subject: Sync {
    fn facts(&self) -> Facts;
    /// Hashes that are equal for items that are stored alike.
    fn fingerprints(&self, rows: &[Row]) -> Result<Vec<u64>>;
    /// Under a substitution matrix, each query's score at distance 0.
    fn top_scores(&self, asking: Asking) -> Option<Vec<f64>>;
    fn probes(&self, asking: Asking) -> Arc<dyn Probes>;
    /// An index in which `rows[i]` has position `i`.
    fn build(&self, rows: &[Row], builder: &Builder, cx: &Context) -> Result<Box<dyn Entrant + '_>>;
    /// The same in pages, in a file of its own.
    #[cfg(feature = "paged")]
    fn build_paged(&self, rows: &[Row], paging: &crate::paged::Paging, cx: &Context) -> Result<Box<dyn Entrant + '_>>;
}

/// Queries, ready to be measured against rows of the data.
pub trait Probes: Send + Sync {
    fn probe<'a>(&'a self, query: usize, cx: &'a Context) -> Box<dyn Probe + 'a>;
}

/// An index of some of the data.
pub trait Entrant {
    fn plan(&self) -> &Plan;
    fn stats(&self) -> Stats;
    fn prepare(&self, request: &Request) -> Result<()>;
    fn search(&self, asking: Asking, request: &Request) -> Result<Found>;
}

pub struct Typed<S: Space> {
    index: Index<S>,
    given: Option<(S::Queries, Vec<Row>)>,
}

impl<S: Space<Queries: 'static>> Typed<S> {
    pub fn new(index: &Index<S>, queries: impl IntoQueries<S>, invalid: Invalid) -> Result<Self> {
        let index = &index.in_one_piece(Some(Method::scan()), None)?;
        let given = match queries.into_queries(index.space())? {
            Asked::Given(queries, flaws) => {
                invalid.first_refused(&flaws).map_or(Ok(()), |flaw| Err(Error::Query(flaw)))?;
                let sound = sound_rows(queries.count(), &flaws);
                Some((queries, sound))
            }
            _ => None,
        };
        Ok(Self { index: index.clone(), given })
    }

    pub(super) fn batch(&self, asking: Asking) -> S::Queries {
        match asking {
            Asking::Items(rows) => self.index.space().as_queries(rows),
            Asking::Given(rows) => self.given.as_ref().expect("only given queries have rows").0.pick(rows),
        }
    }
}

impl<S: Space<Queries: 'static>> Subject for Typed<S> {
    fn facts(&self) -> Facts {
        let (space, given) = (self.index.space(), self.given.as_ref().map(|given| given.1.clone()));
        let (items, threads) = (self.index.positions_and_rows(), self.index.stats().threads);
        Facts { geometry: space.geometry(), axioms: space.axioms(), threads, items, given }
    }

    /// Of copies, as a window of a sequence is otherwise known by its place.
    fn fingerprints(&self, rows: &[Row]) -> Result<Vec<u64>> {
        let copies = self.index.space().gather(rows, &Context::alone())?;
        Ok((0..rows.len() as Row).map(|row| FixedState::default().hash_one(copies.identity(row))).collect())
    }

    fn top_scores(&self, asking: Asking) -> Option<Vec<f64>> {
        let queries = self.batch(asking);
        (0..asking.len()).map(|query| self.index.space().top_score(Some(&queries), query)).collect()
    }

    fn probes(&self, asking: Asking) -> Arc<dyn Probes> {
        Arc::new((self.index.clone(), self.batch(asking)))
    }

    fn build(&self, rows: &[Row], builder: &Builder, cx: &Context) -> Result<Box<dyn Entrant + '_>> {
        Ok(Box::new((builder.build(self.index.space().gather(rows, cx)?)?, self)))
    }

    #[cfg(feature = "paged")]
    fn build_paged(&self, rows: &[Row], paging: &crate::paged::Paging, cx: &Context) -> Result<Box<dyn Entrant + '_>> {
        super::paged::build(self.index.space().gather(rows, cx)?, self, paging)
    }
}

impl<S: Space> Probes for (Index<S>, S::Queries) {
    fn probe<'a>(&'a self, query: usize, cx: &'a Context) -> Box<dyn Probe + 'a> {
        self.0.space().probe(&self.1, query, cx)
    }
}

impl<S: Space<Queries: 'static>> Entrant for (Index<S>, &Typed<S>) {
    fn plan(&self) -> &Plan {
        self.0.plan()
    }

    fn stats(&self) -> Stats {
        self.0.stats()
    }

    fn prepare(&self, request: &Request) -> Result<()> {
        self.0.prepare(request)
    }

    fn search(&self, asking: Asking, request: &Request) -> Result<Found> {
        self.0.search(Checked(self.1.batch(asking)), request)
    }
}

/// Queries that a space has accepted already.
pub struct Checked<Q>(pub Q);

impl<S: Space> IntoQueries<S> for Checked<S::Queries> {
    fn into_queries(self, _: &S) -> Result<Asked<S>> {
        Ok(Asked::Given(self.0, Vec::new()))
    }
}
