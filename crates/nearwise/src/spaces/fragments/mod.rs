//! Protein fragments under a substitution matrix (Stojmirović and Pestov, 2007).

mod changing;
mod keys;
#[cfg(feature = "paged")]
mod packing;
mod peptides;
mod probe;
mod profile;
mod residues;
mod scan;
mod searcher;
mod sequences;
mod stored;
mod substitution;
mod tables;
mod walk;

use std::sync::Arc;

pub use peptides::{Location, Peptides};
use probe::FragmentProbe;
use profile::{Profile, Queries};
pub use profile::{Pssm, Pssms};
use residues::{ByCode, LETTERS};
pub use sequences::{Record, Sequences};
pub use substitution::Substitution;
use zerocopy::IntoBytes;

use crate::error::{Flaw, Result, merged_flaws};
use crate::search::{Axioms, Batch, Context, Geometry, Item, Menu, Probe, Space, Tuned, Wish};
use crate::spaces::text::Strings;
use crate::store::Row;

/// Peptides under `d(q, x) = s(q, q) - s(q, x)`, where `s` sums a matrix's scores over the positions and `q` is the
/// query. So the nearest score best. Peptides of unequal lengths never match.
///
/// ```
/// use nearwise::{Fragments, Index, Peptides, Request, Sequences};
///
/// let windows = Peptides::windows(Sequences::from_fasta(">one\nMKTAYIAKQR\n>two\nGGSAYLAKXG\n")?, [5])?;
/// let index = Index::build(Fragments::new(windows.clone(), "blosum62".parse()?))?;
/// let found = index.search("AYIAK", &Request::min_score(20.0))?;
/// assert_eq!(found.scores(), Some(vec![24.0, 22.0]));
/// let second = windows.locate(found.positions()[1]);
/// assert_eq!((second.sequence, second.offset, windows.skipped()), (1, 3, 2));
/// # Ok::<(), nearwise::Error>(())
/// ```
#[derive(Clone)]
pub struct Fragments {
    items: Peptides,
    matrix: Arc<Substitution>,
    /// The costs that classic indexes prune by.
    closure: Arc<ByCode<ByCode<i16>>>,
    signed: bool,
    /// Of windows. A query of another length is a mistake.
    lengths: Option<Vec<usize>>,
}

impl Fragments {
    /// Whole peptides or windows, under a matrix.
    pub fn new(items: Peptides, matrix: Substitution) -> Self {
        let (closure, signed) = (matrix.closure().into(), matrix.has_negative_costs());
        let lengths = items.windows.as_ref().map(|windows| windows.lengths.clone());
        Self { items, matrix: matrix.into(), closure, signed, lengths }
    }

    pub(crate) fn queries(&self, strings: Strings) -> Result<(Queries, Vec<Flaw>)> {
        self.peptide_queries(Peptides::whole(strings)?)
    }

    pub(crate) fn peptide_queries(&self, mut peptides: Peptides) -> Result<(Queries, Vec<Flaw>)> {
        let flaws = std::mem::take(&mut peptides.flaws);
        Ok(self.checked(Queries::Peptides(peptides), flaws))
    }

    pub(crate) fn pssm_queries(&self, all: Pssms) -> Result<(Queries, Vec<Flaw>)> {
        Ok(self.checked(Queries::Pssms(all), Vec::new()))
    }

    fn checked(&self, queries: Queries, flaws: Vec<Flaw>) -> (Queries, Vec<Flaw>) {
        let Some(lengths) = &self.lengths else { return (queries, flaws) };
        let held = lengths.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
        let misfits = (0..queries.count()).filter(|&query| !lengths.contains(&queries.length(query)));
        let flaw =
            |query| Flaw::new(query, format!("{} residues, where the windows have {held}", queries.length(query)));
        let flaws = merged_flaws(flaws, misfits.map(flaw).collect());
        (queries, flaws)
    }
}

impl Space for Fragments {
    type Queries = Queries;

    fn rows(&self) -> usize {
        self.items.len()
    }

    fn flaws(&self) -> &[Flaw] {
        &self.items.flaws
    }

    fn geometry(&self) -> Geometry {
        let (metric, signed) = (self.matrix.name, self.signed);
        Geometry { metric, integer: true, signed, similarity: None, relative_error: 0.0, absolute_error: 0.0 }
    }

    fn axioms(&self) -> Axioms {
        Axioms { directed: true, ..Axioms::METRIC }
    }

    fn top_score(&self, queries: Option<&Queries>, query: usize) -> Option<f64> {
        let own = || Profile::of_peptide(self.items.get(query as Row), &self.matrix);
        Some(queries.map_or_else(own, |queries| queries.profile(query, &self.matrix)).top_score.into())
    }

    fn bytes(&self) -> usize {
        self.items.bytes()
    }

    fn gather(&self, rows: &[Row], _: &Context) -> Result<Self> {
        // Windows that still cover their text go on sharing it.
        let is_dense = self.items.windows.is_some() && 2 * rows.len() > self.items.len() && rows.is_sorted();
        Ok(Self { items: if is_dense { self.items.chosen(rows) } else { self.items.copied(rows)? }, ..self.clone() })
    }

    fn merged(parts: &[(&Self, &[Row])], _: &Context) -> Result<Self> {
        changing::merged(parts)
    }

    fn as_queries(&self, rows: &[Row]) -> Queries {
        Queries::Peptides(self.items.chosen(rows))
    }

    /// A window is known by its place. Merging equal ones would take a copy of each, and more memory than it saves.
    fn identity(&self, row: Row) -> [&[u8]; 2] {
        let place = self.items.windows.as_ref().map(|_| self.items.starts[row as usize].as_bytes());
        [self.items.get(row), place.unwrap_or_default()]
    }

    fn item(&self, queries: &Queries, query: Row) -> Result<Item> {
        let residues = queries.profile(query as usize, &self.matrix).residues;
        Ok(Item::Text(residues.into_iter().map(|code| char::from(LETTERS[usize::from(code)])).collect()))
    }

    fn probe<'a>(&'a self, queries: &'a Queries, query: usize, _: &'a Context) -> Box<dyn Probe + 'a> {
        Box::new(FragmentProbe::new(self, queries.profile(query, &self.matrix)))
    }

    fn menu(&self, _: Option<usize>) -> Menu {
        searcher::menu(self)
    }

    fn tune(self, wish: &Wish, cx: &Context) -> Result<Tuned<Self>> {
        searcher::tune(self, wish, cx)
    }
}
