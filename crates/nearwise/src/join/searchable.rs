//! The one place where joins meet a space, so that they compile once for all.

use crate::classic::Scan;
use crate::error::Result;
use crate::index::{EachItem, Found, Index, Request, planner};
use crate::search::{
    Axioms, Collector, Context, Geometry, Method, Positions, Searcher, Sink, Space, Trust, Tuned, Watcher, Wish,
};
use crate::store::Row;

/// Fewer rows than this are joined sooner than a structure is built on them.
const FEW_ROWS: usize = 128;

/// Rows and their structure, without the type of their space.
pub trait Searchable: Sync {
    /// Takes rows as the queries.
    fn search(&self, rows: &[Row], out: &mut [Collector], cx: &Context) -> Result<()>;
    fn distance(&self, from: Row, to: Row, cx: &Context) -> Result<f64>;

    /// A structure on some of the rows, for so many of the others to ask. It knows them by their places in the list
    /// returned.
    fn among(&self, rows: &[Row], queries: usize, cx: &Context) -> Result<(Box<dyn Searchable + '_>, Vec<Row>)>;

    /// These are the [`Searcher`]'s.
    fn join(&self, radius: f64, sink: Sink, cx: &Context) -> Option<Result<bool>>;
    fn tile_size(&self) -> usize;
    fn own_order(&self) -> Option<&[Row]>;
    fn expect(&self, queries: usize, cx: &Context) -> Result<bool>;
    fn anticipate(&self, ahead: f64, cx: &Context) -> Result<()>;
}

/// Some rows with a structure of their own, and the order into which that has put them.
pub type Subset = (Box<dyn Searchable>, Option<Vec<Row>>);

/// An index in one piece, without the type of its space.
pub trait Joinable: Send + Sync {
    fn facts(&self) -> (Geometry, Axioms);
    fn context<'a>(&self, watcher: Option<Watcher<'a>>, total: usize) -> Context<'a>;
    fn positions(&self) -> &Positions;
    fn issued(&self) -> usize;
    /// By position; `Row::MAX` for a skipped one.
    fn rows(&self) -> &[Row];
    fn whole(&self) -> &dyn Searchable;
    fn subset(&self, rows: &[Row], cx: &Context) -> Result<Subset>;
    fn search_each(&self, items: EachItem, request: &Request) -> Result<Found>;
    fn count_each(&self, request: &Request) -> Result<Vec<usize>>;
}

trait Structured: Sync {
    type Space: Space;

    fn parts(&self) -> (&Self::Space, &dyn Searcher<Self::Space>);

    /// The space whose rows ask.
    fn asking(&self) -> &Self::Space {
        self.parts().0
    }
}

struct Among<'a, S: Space>(&'a S, Tuned<S>);

impl<S: Space> Structured for Among<'_, S> {
    type Space = S;

    fn parts(&self) -> (&S, &dyn Searcher<S>) {
        (&self.1.space, &*self.1.searcher)
    }

    fn asking(&self) -> &S {
        self.0
    }
}

impl<S: Space> Structured for Index<S> {
    type Space = S;

    fn parts(&self) -> (&S, &dyn Searcher<S>) {
        (&self.0.first().space, &*self.0.first().searcher)
    }
}

impl<S: Space> Structured for (S, Box<dyn Searcher<S>>) {
    type Space = S;

    fn parts(&self) -> (&S, &dyn Searcher<S>) {
        (&self.0, &*self.1)
    }
}

impl<T: Structured> Searchable for T {
    fn search(&self, rows: &[Row], out: &mut [Collector], cx: &Context) -> Result<()> {
        let (space, searcher) = self.parts();
        searcher.search(space, &self.asking().as_queries(rows), &Vec::from_iter(0..rows.len() as u32), out, cx)
    }

    fn distance(&self, from: Row, to: Row, cx: &Context) -> Result<f64> {
        let space = self.asking();
        Ok(space.probe(&space.as_queries(&[from]), 0, cx).evaluate(to)?.reported)
    }

    fn among(&self, rows: &[Row], queries: usize, cx: &Context) -> Result<(Box<dyn Searchable + '_>, Vec<Row>)> {
        let wish = Wish { expected_queries: Some(queries), ..Wish::default() };
        let mut tuned = planner::build(self.asking().gather(rows, cx)?, &wish, cx)?;
        let rows = tuned.order.take().map_or(rows.into(), |order| order.iter().map(|&at| rows[at as usize]).collect());
        Ok((Box::new(Among(self.asking(), tuned)), rows))
    }

    fn join(&self, radius: f64, sink: Sink, cx: &Context) -> Option<Result<bool>> {
        let (space, searcher) = self.parts();
        searcher.join(space, radius, sink, cx)
    }

    fn tile_size(&self) -> usize {
        self.parts().1.tile_sizes().1
    }

    fn own_order(&self) -> Option<&[Row]> {
        self.parts().1.own_order()
    }

    fn expect(&self, queries: usize, cx: &Context) -> Result<bool> {
        let (space, searcher) = self.parts();
        searcher.expect(space, queries, cx)
    }

    fn anticipate(&self, ahead: f64, cx: &Context) -> Result<()> {
        let (space, searcher) = self.parts();
        searcher.anticipate(space, ahead, cx)
    }
}

impl<S: Space> Joinable for Index<S> {
    fn facts(&self) -> (Geometry, Axioms) {
        (self.0.first().space.geometry(), self.0.first().space.axioms())
    }

    fn context<'a>(&self, watcher: Option<Watcher<'a>>, total: usize) -> Context<'a> {
        self.0.context(watcher, total)
    }

    fn positions(&self) -> &Positions {
        &self.0.first().positions
    }

    fn issued(&self) -> usize {
        self.0.issued
    }

    fn rows(&self) -> &[Row] {
        self.0.rows()
    }

    fn whole(&self) -> &dyn Searchable {
        self
    }

    fn subset(&self, rows: &[Row], cx: &Context) -> Result<Subset> {
        let space = self.0.first().space.gather(rows, cx)?;
        // Without a claim, or with functions of the user's own to split by, `auto` has nothing to build.
        if rows.len() < FEW_ROWS || space.axioms().trust == Trust::None || space.decisions().is_some() {
            return Ok((Box::new((space, Box::new(Scan) as Box<dyn Searcher<S>>)), None));
        }
        let wish = Wish { method: Method::auto(), seed: 0, expected_queries: Some(rows.len() / 2) };
        let Tuned { space, order, searcher, .. } = planner::build(space, &wish, cx)?;
        Ok((Box::new((space, searcher)), order))
    }

    fn search_each(&self, items: EachItem, request: &Request) -> Result<Found> {
        self.search(items, request)
    }

    fn count_each(&self, request: &Request) -> Result<Vec<usize>> {
        self.count(EachItem::ALL, request)
    }
}
