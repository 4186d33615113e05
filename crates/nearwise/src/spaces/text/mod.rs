//! Strings under edit distances.

mod changing;
mod features;
mod fold;
mod halves;
mod lengths;
mod metric;
#[cfg(feature = "paged")]
mod packing;
mod pieces;
mod searcher;
mod stored;
mod strings;
mod sweep;
mod symbols;
mod verifier;

pub use fold::Fold;
pub use metric::TextMetric;
pub use stored::Labels;
pub use strings::Strings;
use symbols::Symbols;
use verifier::TextProbe;

use crate::error::{Flaw, Result};
use crate::search::{Axioms, Context, Geometry, Item, Menu, Probe, Space, Tuned, Wish};
use crate::store::Row;

/// Strings under an edit distance, compared by code point in NFC.
///
/// ```
/// use nearwise::{Fold, Index, Text, TextMetric};
///
/// let names = Text::new(["Łódź", "Lyon"], TextMetric::Osa, Fold::CASE | Fold::ACCENTS)?;
/// assert_eq!(Index::build(names)?.knn("LODZ", 1)?.distances(), [0.0]);
/// # Ok::<(), nearwise::Error>(())
/// ```
pub struct Text {
    symbols: Symbols,
    metric: TextMetric,
    fold: Fold,
    flaws: Vec<Flaw>,
}

impl Text {
    /// The most code points in a string.
    pub const MAX_LENGTH: usize = 1_000_000;

    /// Strings under any metric, with `fold` saying which differences to ignore.
    pub fn new(strings: impl Into<Strings>, metric: TextMetric, fold: Fold) -> Result<Self> {
        let (symbols, flaws) = Symbols::encode(strings.into(), fold)?;
        Ok(Self { symbols, metric, fold, flaws })
    }

    /// Strings under the Levenshtein distance.
    pub fn levenshtein(strings: impl Into<Strings>) -> Result<Self> {
        Self::new(strings, TextMetric::Levenshtein, Fold::NONE)
    }

    pub(crate) fn queries(&self, strings: Strings) -> Result<(Symbols, Vec<Flaw>)> {
        Symbols::encode(strings, self.fold)
    }
}

impl Space for Text {
    type Queries = Symbols;

    fn rows(&self) -> usize {
        self.symbols.len()
    }

    fn flaws(&self) -> &[Flaw] {
        &self.flaws
    }

    fn geometry(&self) -> Geometry {
        self.metric.geometry()
    }

    fn axioms(&self) -> Axioms {
        let reported = matches!(self.metric, TextMetric::Levenshtein | TextMetric::Indel | TextMetric::Damerau);
        Axioms { reported, ..Axioms::METRIC }
    }

    fn bytes(&self) -> usize {
        self.symbols.bytes()
    }

    fn gather(&self, rows: &[Row], _: &Context) -> Result<Self> {
        Ok(Self { symbols: self.symbols.gather(rows), flaws: Vec::new(), ..*self })
    }

    fn merged(parts: &[(&Self, &[Row])], _: &Context) -> Result<Self> {
        changing::merged(parts)
    }

    fn as_queries(&self, rows: &[Row]) -> Symbols {
        self.symbols.gather(rows)
    }

    fn identity(&self, row: Row) -> [&[u8]; 2] {
        self.symbols.identity(row)
    }

    fn item(&self, queries: &Symbols, query: Row) -> Result<Item> {
        let mut points = Vec::new();
        queries.code_points(query, &mut points);
        Ok(Item::Text(points.into_iter().filter_map(char::from_u32).collect()))
    }

    fn probe<'a>(&'a self, queries: &'a Symbols, query: usize, cx: &'a Context) -> Box<dyn Probe + 'a> {
        Box::new(TextProbe::new(self, queries, query as Row, cx))
    }

    fn menu(&self, _: Option<usize>) -> Menu {
        searcher::menu(self)
    }

    fn tune(self, wish: &Wish, cx: &Context) -> Result<Tuned<Self>> {
        searcher::tune(self, wish, cx)
    }
}
