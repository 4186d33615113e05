//! An index whose space is chosen at run time, by the name of a metric. Python and the command line see only this.
//!
//! ```
//! use nearwise::any::{AnyIndex, Items, Metric};
//! use nearwise::{Builder, Request};
//!
//! let index = AnyIndex::build(Items::Text(["ab", "ba"].into()), &"osa".parse::<Metric>()?, &Builder::new())?;
//! assert_eq!(index.search(Items::Text(["ab"].into()).into(), &Request::knn(2))?.distances(), [0.0, 1.0]);
//! # Ok::<(), nearwise::Error>(())
//! ```

mod items;
mod metric;
#[cfg(feature = "paged")]
mod paged;

pub use items::{Items, Kind, Object, Queries};
pub use metric::{Metric, Options};
#[cfg(feature = "paged")]
pub use paged::{AnyPaged, AnySnapshot};

use crate::error::{Flaw, Result};
use crate::index::{Builder, Found, Hit, Index, Nearest, Request, Stats};
use crate::search::{Plan, Space, Watcher};
use crate::spaces::custom::Custom;
use crate::spaces::fragments::{Fragments, Peptides, Substitution};
use crate::spaces::sets::{Bits, SetMetric, Sets};
use crate::spaces::text::Text;
use crate::spaces::vectors::{VectorMetric, Vectors};

/// An [`Index`] of any built-in space, or of [`Object`]s. Its methods are those of [`Index`].
#[derive(Clone)]
pub struct AnyIndex(Spaces);

#[derive(Clone)]
enum Spaces {
    Custom(Index<Custom<Object>>),
    Text(Index<Text>),
    Vectors(Index<Vectors>),
    Bits(Index<Bits>),
    Sets(Index<Sets>),
    Fragments(Index<Fragments>),
}

macro_rules! each_space {
    (mut $any:expr, $index:ident => $body:expr) => { each_space!(@ &mut $any.0, $index => $body) };
    (@ $spaces:expr, $index:ident => $body:expr) => {
        match $spaces {
            Spaces::Custom($index) => $body,
            Spaces::Text($index) => $body,
            Spaces::Vectors($index) => $body,
            Spaces::Bits($index) => $body,
            Spaces::Sets($index) => $body,
            Spaces::Fragments($index) => $body,
        }
    };
    ($any:expr, $index:ident => $body:expr) => { each_space!(@ &$any.0, $index => $body) };
}

// After the macro, which they use.
mod analysis;
mod files;
mod join;

impl AnyIndex {
    /// Builds an index of `items` under `metric`.
    pub fn build(items: Items, metric: &Metric, builder: &Builder) -> Result<Self> {
        Ok(Self(match (items, metric) {
            (Items::Text(strings), &Metric::Text(metric, fold)) => {
                Spaces::Text(builder.build(Text::new(strings, metric, fold)?)?)
            }
            (Items::Vectors(matrix), Metric::Vectors(metric, period)) => {
                Spaces::Vectors(builder.build(Vectors::of_matrix(matrix, *metric, period.as_deref())?)?)
            }
            (Items::Places(places), Metric::Vectors(VectorMetric::Haversine, _)) => {
                Spaces::Vectors(builder.build(Vectors::haversine(places)?)?)
            }
            (Items::Bits(codes), &Metric::Sets(metric @ (SetMetric::Hamming | SetMetric::Tanimoto))) => {
                Spaces::Bits(builder.build(Bits::new(codes, metric)?)?)
            }
            (Items::Sets(sets), Metric::Sets(SetMetric::Jaccard)) => Spaces::Sets(builder.build(Sets::jaccard(sets)?)?),
            (Items::Peptides(peptides), Metric::Fragments(matrix)) => {
                Spaces::Fragments(builder.build(Fragments::new(peptides, Substitution::clone(matrix)))?)
            }
            (Items::Text(strings), Metric::Fragments(_)) => {
                return Self::build(Items::Peptides(Peptides::whole(strings)?), metric, builder);
            }
            (items, metric) => return Err(items.unsuited(metric.name())),
        }))
    }

    /// See [`Index::search`].
    pub fn search(&self, queries: Queries, request: &Request) -> Result<Found> {
        each_space!(self, index => index.search(queries, request))
    }

    /// See [`Index::count`].
    pub fn count(&self, queries: Queries, request: &Request) -> Result<Vec<usize>> {
        each_space!(self, index => index.count(queries, request))
    }

    /// See [`Index::nearest`] and [`Nearest::only`].
    pub fn nearest(&self, query: impl Into<Queries>, mask: Option<Vec<bool>>) -> Result<Box<dyn AnyNearest>> {
        each_space!(self, index => {
            let nearest = index.nearest(query.into())?;
            Ok(Box::new(if let Some(mask) = mask { nearest.only(mask)? } else { nearest }))
        })
    }

    /// See [`Index::prepare`].
    pub fn prepare(&self, request: &Request) -> Result<()> {
        each_space!(self, index => index.prepare(request))
    }

    /// See [`Index::len`].
    pub fn len(&self) -> usize {
        each_space!(self, index => index.len())
    }

    /// See [`Index::is_empty`].
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// See [`Index::skipped`].
    pub fn skipped(&self) -> &[Flaw] {
        each_space!(self, index => index.skipped())
    }

    /// See [`Index::plan`].
    pub fn plan(&self) -> &Plan {
        each_space!(self, index => index.plan())
    }

    /// See [`Index::is_integer`].
    pub fn is_integer(&self) -> bool {
        each_space!(self, index => index.is_integer())
    }

    /// See [`Index::stats`].
    pub fn stats(&self) -> Stats {
        each_space!(self, index => index.stats())
    }
}

impl From<Index<Custom<Object>>> for AnyIndex {
    fn from(index: Index<Custom<Object>>) -> Self {
        Self(Spaces::Custom(index))
    }
}

/// A [`Nearest`] of any space.
pub trait AnyNearest: Send + Sync {
    /// See [`Nearest::next_watched`].
    fn next_watched(&mut self, watcher: Option<Watcher>) -> Result<Option<Hit>>;
}

impl<S: Space> AnyNearest for Nearest<S> {
    fn next_watched(&mut self, watcher: Option<Watcher>) -> Result<Option<Hit>> {
        self.next_watched(watcher)
    }
}
