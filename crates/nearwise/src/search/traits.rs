//! The three traits that hold the library together: a space, a prepared query and a built structure.

use super::{Axioms, Collector, Context, Decisions, Item, Menu, Method, Similarity};
use crate::error::{Error, Flaw, Result};
use crate::store::{Reader, Row, Writer};

/// Items and their distance. The metric is a value inside the space.
///
/// The spaces of this crate implement it; its methods are not public API.
pub trait Space: Sized + Send + Sync + 'static {
    /// A checked batch of queries.
    #[doc(hidden)]
    type Queries: Batch;

    /// The number of rows, flawed ones included.
    #[doc(hidden)]
    fn rows(&self) -> usize;

    /// The rows of the input that cannot be searched, in order. They hold placeholders until gathered away.
    #[doc(hidden)]
    fn flaws(&self) -> &[Flaw];

    #[doc(hidden)]
    fn geometry(&self) -> Geometry;

    #[doc(hidden)]
    fn axioms(&self) -> Axioms {
        Axioms::METRIC
    }

    #[doc(hidden)]
    fn decisions(&self) -> Option<&dyn Decisions> {
        None
    }

    /// One of the queries, as the functions of [`Method::split`] see it.
    #[doc(hidden)]
    fn item(&self, _queries: &Self::Queries, _query: Row) -> Result<Item> {
        Err(Error::Usage("under a function, give split to the space and not to the method".into()))
    }

    /// If distances are scores taken from a query's top score, that of one of the queries, or without them of a row.
    #[doc(hidden)]
    fn top_score(&self, _queries: Option<&Self::Queries>, _query: usize) -> Option<f64> {
        None
    }

    #[doc(hidden)]
    fn bytes(&self) -> usize;

    /// A space of these rows, in this order.
    #[doc(hidden)]
    fn gather(&self, rows: &[Row], cx: &Context) -> Result<Self>;

    /// A space of some rows of each part, one part after another. There is a part, and all have one metric and form.
    #[doc(hidden)]
    fn merged(_parts: &[(&Self, &[Row])], _cx: &Context) -> Result<Self> {
        Err(Error::Usage("this space cannot change".into()))
    }

    /// Queries that were made for another segment, if this one needs them in terms of its own.
    #[doc(hidden)]
    fn translated(&self, _queries: &Self::Queries) -> Option<Self::Queries> {
        None
    }

    /// These rows as queries.
    #[doc(hidden)]
    fn as_queries(&self, rows: &[Row]) -> Self::Queries;

    /// Rows whose parts are equal are at the same distance from any query, and may be stored once.
    #[doc(hidden)]
    fn identity(&self, row: Row) -> [&[u8]; 2];

    #[doc(hidden)]
    fn probe<'a>(&'a self, queries: &'a Self::Queries, query: usize, cx: &'a Context) -> Box<dyn Probe + 'a>;

    /// What `auto` may choose from, if about so many queries will come.
    #[doc(hidden)]
    fn menu(&self, _queries: Option<usize>) -> Menu {
        Menu::default()
    }

    /// Builds `scan` or one of the tuned structures; under `auto`, the offer that adapts.
    #[doc(hidden)]
    fn tune(self, wish: &Wish, cx: &Context) -> Result<Tuned<Self>>;
}

/// A space whose indexes can be saved. All those of this crate are.
pub trait Storable: Space {
    /// What a file calls it.
    #[doc(hidden)]
    const NAME: &str;

    #[doc(hidden)]
    fn write_items(&self, out: &mut Writer, cx: &Context) -> Result<()>;

    /// `given` holds what a file cannot: a user's function and its items.
    #[doc(hidden)]
    fn read_items(from: &mut Reader, given: Option<&Self>) -> Result<Self>;

    /// What its own [`Searcher::write`] wrote.
    #[doc(hidden)]
    fn read_searcher(from: &mut Reader) -> Result<Box<dyn Searcher<Self>>> {
        Err(from.damaged())
    }
}

/// Who reads a saved structure.
#[derive(Clone, Copy, PartialEq)]
pub enum Keeper {
    /// Nobody: it holds a user's functions, and is built again.
    None,
    Scan,
    Classic,
    Dormant,
    Space,
}

pub trait Batch: Send + Sync {
    fn count(&self) -> usize;

    /// Some of the queries, in this order.
    fn pick(&self, queries: &[Row]) -> Self
    where
        Self: Sized;

    /// Hears that its one query will be asked again and again, so that costly distances may be kept.
    fn expect_repeats(&mut self) {}
}

/// What searches may assume about a space's distances.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub metric: &'static str,
    /// Whether every reported distance is a whole number.
    pub integer: bool,
    /// Whether a reported distance can be negative.
    pub signed: bool,
    pub similarity: Option<Similarity>,
    /// A computed pruning distance `d` is within `relative_error * d + absolute_error` of a true metric's.
    pub relative_error: f64,
    pub absolute_error: f64,
}

/// A prepared query.
pub trait Probe {
    fn evaluate(&mut self, row: Row) -> Result<Evaluation>;

    /// Offers the rows to the collector. A space may stop measuring a row once it is out of reach.
    fn offer(&mut self, rows: &[Row], out: &mut Collector) -> Result<()> {
        for &row in rows {
            out.offer(row, self.evaluate(row)?.reported);
        }
        Ok(())
    }

    /// Starts loading a row that will soon be evaluated.
    fn warm(&self, _row: Row) {}

    /// No item reported within `reach` has a greater pruning distance.
    fn pruning_radius(&self, reach: f64) -> f64 {
        reach
    }

    /// The pruning distance from a row to the query.
    fn reverse(&mut self, row: Row) -> Result<f64> {
        Ok(self.evaluate(row)?.pruning)
    }

    /// Whether no distance so far, of this query or between items, can have been rounded, whatever the geometry allows.
    fn has_met_only_integers(&self) -> bool {
        false
    }

    /// The query's value under a function that [`Space::decisions`] chose.
    fn decide(&mut self, _function: u32) -> Result<f64> {
        unreachable!("the space has no decision functions")
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Evaluation {
    /// What the user sees.
    pub reported: f64,
    /// A distance that obeys the triangle inequality, where the reported one may not.
    pub pruning: f64,
}

/// A built structure.
pub trait Searcher<S: Space>: Send + Sync {
    /// Feeds `out[i]` with the candidates for query `tile[i]`, each row at most once. Taking many queries at a time
    /// lets them share loads.
    fn search(&self, space: &S, queries: &S::Queries, tile: &[u32], out: &mut [Collector], cx: &Context) -> Result<()>;

    /// Gives the sink every pair of rows within the radius, once, if the structure knows a better way than to let each
    /// row ask. Says whether the sink took them all.
    fn join(&self, _space: &S, _radius: f64, _sink: Sink, _cx: &Context) -> Option<Result<bool>> {
        None
    }

    /// Writes what is built so far.
    fn write(&self, _out: &mut Writer) -> Keeper {
        Keeper::None
    }

    /// What is built so far.
    fn structures(&self) -> Vec<Structure>;

    /// Whether every evaluation is granted by [`Collector::spend`] first.
    fn takes_budget(&self) -> bool {
        false
    }

    /// The queries that a tile needs to run well, and the most that gain from sharing one.
    fn tile_sizes(&self) -> (usize, usize) {
        (1, 16)
    }

    /// Reorders a batch so that queries which read the same memory meet in a tile.
    fn schedule(&self, _queries: &S::Queries, _order: &mut [u32], _cx: &Context) -> Result<()> {
        Ok(())
    }

    /// The rows in the order in which the structure holds them, if that is another than the space's. Joins follow it.
    fn own_order(&self) -> Option<&[Row]> {
        None
    }

    /// Hears of a batch before it runs. Says whether a round of pilot queries would tell more.
    fn expect(&self, space: &S, _queries: usize, cx: &Context) -> Result<bool> {
        self.anticipate(space, 0.0, cx).map(|()| true)
    }

    /// Builds whatever has become worth its price, given that `ahead` times the last round's work is about to come.
    fn anticipate(&self, _space: &S, _ahead: f64, _cx: &Context) -> Result<()> {
        Ok(())
    }

    /// Builds now what queries of this radius, or k-NN queries, would build on demand.
    fn prepare(&self, _space: &S, _radius: Option<f64>, _cx: &Context) -> Result<()> {
        Ok(())
    }
}

/// Two different rows that are near each other.
#[derive(Clone, Copy)]
pub struct Link {
    pub from: Row,
    pub to: Row,
    pub distance: f64,
}

/// Takes some links, and the number of rows that are done with them. Says whether it wants more.
pub type Sink<'a> = &'a (dyn Fn(&[Link], usize) -> Result<bool> + Sync);

/// What the user asked of a build.
#[derive(Clone, Debug, Default)]
pub struct Wish {
    pub method: Method,
    pub seed: u64,
    pub expected_queries: Option<usize>,
}

/// A space with the structure that was built on it.
pub struct Tuned<S: Space> {
    pub space: S,
    /// For each row of `space`, the row it had before, if they were reordered.
    pub order: Option<Vec<Row>>,
    pub searcher: Box<dyn Searcher<S>>,
    pub plan: Plan,
}

/// Which method an index uses, and why.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Plan {
    /// The method's name, never `auto`.
    pub method: &'static str,
    /// The reason, in a sentence.
    pub reason: String,
    /// The figures behind the choice, by name.
    pub measurements: Vec<(&'static str, f64)>,
}

impl Plan {
    pub(crate) fn as_asked(method: &Method) -> Self {
        Self { method: method.name(), reason: "it was asked for".into(), measurements: Vec::new() }
    }
}

/// One part of an index.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Structure {
    /// What it is.
    pub name: String,
    /// The memory that it takes.
    pub bytes: usize,
    /// The distances computed to build it.
    pub build_evaluations: u64,
    /// For a tree, the nodes on its longest path.
    pub height: Option<usize>,
    /// For a tree, the share of its leaves' capacity that is used.
    pub fill: Option<f64>,
    /// For a VP forest, the most evaluations of a query whose radius is within `tau`.
    pub worst_case: Option<u64>,
}

impl Structure {
    pub(crate) fn flat(name: impl Into<String>, bytes: usize) -> Self {
        Self { name: name.into(), bytes, ..Self::default() }
    }
}
