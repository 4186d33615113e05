//! Sets under the distances that follow from their overlap: bit strings, and sets of tokens.

mod changing;
mod codes;
mod hex;
mod metric;
mod multi_index;
#[cfg(feature = "paged")]
mod packing;
mod postings;
mod searcher;
mod stored;
mod sweep;
mod tokens;
mod words;

use std::ops::Range;

pub use codes::Codes;
use fearless_simd::{Level, Simd};
pub use metric::SetMetric;
pub use tokens::{TokenSets, Tokens};

use crate::error::{Flaw, Result};
use crate::kernel::dispatch;
use crate::search::{Batch, Collector, Context, Evaluation, Geometry, Item, Menu, Probe, Space, Tuned, Wish};
use crate::store::Row;
use crate::tuned::bit_slices::Page;

/// Bit strings of one width, under the Hamming or the Tanimoto distance.
///
/// ```
/// use nearwise::{Bits, Codes, Index};
///
/// let index = Index::build(Bits::hamming(Codes::from_integers([0b1111, 0b0001, u64::MAX]))?)?;
/// assert_eq!(index.knn(0b0111, 2)?.distances(), [1.0, 2.0]);
/// # Ok::<(), nearwise::Error>(())
/// ```
pub type Bits = SetSpace<words::Words>;

/// Sets of tokens under the Jaccard distance.
///
/// ```
/// use nearwise::{Index, Request, Sets};
///
/// let index = Index::build(Sets::jaccard(["red fox", "red hen", "owl"].map(str::split_whitespace))?)?;
/// assert_eq!(index.search(&["fox", "red", "den"], &Request::min_similarity(0.5))?.positions(), [0]);
/// # Ok::<(), nearwise::Error>(())
/// ```
pub type Sets = SetSpace<Tokens>;

/// What [`Bits`] and [`Sets`] have in common.
pub struct SetSpace<M> {
    members: M,
    metric: SetMetric,
    flaws: Vec<Flaw>,
}

/// Rows that are sets, as items or as queries.
pub trait Members: Batch + changing::Mergeable + Sized + 'static {
    fn size(&self, row: Row) -> u32;

    /// How many members a row has in common with one of `other`.
    fn shared(&self, row: Row, other: &Self, other_row: Row) -> u32;

    /// Starts loading a row.
    fn warm<S: Simd>(&self, simd: S, row: Row);

    /// Roughly the cycles that [`Self::shared`] takes.
    fn row_work(&self) -> u64;

    /// How many features the items' members are spread over.
    fn features(&self) -> usize;

    /// The feature of each member that an item can have. Members may share one.
    fn each_feature(&self, row: Row, features: usize, each: impl FnMut(usize));

    /// Enters the rows in the bit slices, where each feature has this column.
    fn fill(&self, rows: Range<Row>, columns: &[u16], page: &mut Page<2>) {
        rows.for_each(|row| self.each_feature(row, columns.len(), |feature| page.set(row, columns[feature].into())));
    }

    fn identity(&self, row: Row) -> &[u8];
    fn item(&self, row: Row) -> Item;
    fn bytes(&self) -> usize;

    fn as_tokens(&self) -> Option<&Tokens> {
        None
    }

    fn as_words(&self) -> Option<&words::Words> {
        None
    }
}

impl<M: Members> Space for SetSpace<M> {
    type Queries = M;

    fn rows(&self) -> usize {
        self.members.count()
    }

    fn flaws(&self) -> &[Flaw] {
        &self.flaws
    }

    fn geometry(&self) -> Geometry {
        self.metric.geometry()
    }

    fn bytes(&self) -> usize {
        self.members.bytes()
    }

    fn gather(&self, rows: &[Row], _: &Context) -> Result<Self> {
        Ok(Self { members: self.members.pick(rows), metric: self.metric, flaws: Vec::new() })
    }

    fn merged(parts: &[(&Self, &[Row])], _: &Context) -> Result<Self> {
        changing::merged(parts)
    }

    fn translated(&self, queries: &M) -> Option<M> {
        self.members.translated(queries)
    }

    fn as_queries(&self, rows: &[Row]) -> M {
        self.members.pick(rows)
    }

    fn identity(&self, row: Row) -> [&[u8]; 2] {
        [self.members.identity(row), &[]]
    }

    fn item(&self, queries: &M, query: Row) -> Result<Item> {
        Ok(queries.item(query))
    }

    fn probe<'a>(&'a self, queries: &'a M, query: usize, cx: &'a Context) -> Box<dyn Probe + 'a> {
        Box::new(SetProbe::new(self, queries, query as Row, cx.level))
    }

    fn menu(&self, _: Option<usize>) -> Menu {
        searcher::menu(self)
    }

    fn tune(self, wish: &Wish, cx: &Context) -> Result<Tuned<Self>> {
        searcher::tune(self, wish, cx)
    }
}

struct SetProbe<'a, M> {
    space: &'a SetSpace<M>,
    queries: &'a M,
    query: Row,
    size: u32,
    level: Level,
}

impl<'a, M: Members> SetProbe<'a, M> {
    fn new(space: &'a SetSpace<M>, queries: &'a M, query: Row, level: Level) -> Self {
        Self { space, queries, query, size: queries.size(query), level }
    }

    #[inline(always)]
    fn distance(&self, row: Row) -> f64 {
        let SetSpace { members, metric, .. } = self.space;
        metric.distance(self.size + members.size(row), members.shared(row, self.queries, self.query))
    }

    /// Only inside a dispatch is a population count one instruction.
    fn offer_each(&self, rows: impl Iterator<Item = Row>, out: &mut Collector) {
        dispatch!(self.level, _simd => for row in rows {
            out.offer(row, self.distance(row));
        });
    }
}

impl<M: Members> Probe for SetProbe<'_, M> {
    fn evaluate(&mut self, row: Row) -> Result<Evaluation> {
        let distance = dispatch!(self.level, _simd => self.distance(row));
        Ok(Evaluation { reported: distance, pruning: distance })
    }

    fn offer(&mut self, rows: &[Row], out: &mut Collector) -> Result<()> {
        self.offer_each(rows.iter().copied(), out);
        Ok(())
    }
}
