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

use std::ops::Range;
use std::str::FromStr;

use crate::error::{Error, Flaw, Result, unknown};
use crate::index::{Asked, Builder, EachItem, Found, Hit, Index, IntoQueries, Nearest, Request, Stats};
use crate::search::{Plan, Similarity, Space, Watcher};
use crate::spaces::text::{Fold, Strings, Text, TextMetric};

/// A kind of item.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Strings.
    Text,
}

/// Items or queries of any kind.
#[derive(Clone, Debug)]
pub enum Items {
    /// Strings.
    Text(Strings),
}

impl Items {
    /// The number of rows.
    pub fn len(&self) -> usize {
        match self {
            Self::Text(strings) => strings.len(),
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Some of the rows. Panics if they are out of range.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        match self {
            Self::Text(strings) => Self::Text(strings.slice(rows)),
        }
    }
}

/// The queries of a call.
#[derive(Clone, Debug)]
pub enum Queries {
    /// Of the index's kind.
    Given(Items),
    /// The index's own items.
    Each(EachItem),
}

impl From<Items> for Queries {
    fn from(items: Items) -> Self {
        Self::Given(items)
    }
}

/// A built-in metric with its options. Parse it from its name.
#[derive(Clone, Debug, PartialEq)]
pub enum Metric {
    /// An edit distance, and what it ignores.
    Text(TextMetric, Fold),
}

impl Metric {
    /// The names of all metrics.
    pub fn names() -> impl Iterator<Item = &'static str> {
        TextMetric::names()
    }

    /// What it measures.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Text(..) => Kind::Text,
        }
    }

    /// How its distances turn into similarities, if they do.
    pub fn similarity(&self) -> Option<Similarity> {
        match self {
            Self::Text(metric, _) => metric.geometry().similarity,
        }
    }

    /// Makes a text metric ignore these differences.
    pub fn fold(self, fold: Fold) -> Result<Self> {
        match self {
            Self::Text(metric, _) => Ok(Self::Text(metric, fold)),
        }
    }
}

impl FromStr for Metric {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        name.parse().map(|metric| Self::Text(metric, Fold::NONE)).map_err(|_| unknown("metric", name, Self::names()))
    }
}

/// An [`Index`] of any built-in space. Its methods are those of [`Index`].
#[derive(Clone)]
pub struct AnyIndex(Spaces);

#[derive(Clone)]
enum Spaces {
    Text(Index<Text>),
}

macro_rules! each_space {
    ($any:expr, $index:ident => $body:expr) => {
        match &$any.0 {
            Spaces::Text($index) => $body,
        }
    };
}

impl IntoQueries<Text> for Queries {
    fn into_queries(self, text: &Text) -> Result<Asked<Text>> {
        match self {
            Self::Each(items) => items.into_queries(text),
            Self::Given(Items::Text(strings)) => strings.into_queries(text),
        }
    }
}

impl AnyIndex {
    /// Builds an index of `items` under `metric`.
    pub fn build(items: Items, metric: &Metric, builder: &Builder) -> Result<Self> {
        Ok(Self(match (items, metric) {
            (Items::Text(strings), &Metric::Text(metric, fold)) => {
                Spaces::Text(builder.build(Text::new(strings, metric, fold)?)?)
            }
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
    pub fn nearest(&self, query: Items, mask: Option<Vec<bool>>) -> Result<Box<dyn AnyNearest>> {
        each_space!(self, index => {
            let nearest = index.nearest(Queries::Given(query))?;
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
