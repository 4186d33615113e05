//! A query as the cost of each residue at each of its positions.

use std::ops::Range;

use super::residues::{ByCode, RESIDUES};
use super::substitution::by_code;
use super::{Peptides, Substitution};
use crate::error::{Error, Result};
use crate::search::Batch;
use crate::store::Row;

/// A position-specific query: a score for each residue at each position.
///
/// Its distance to an item is the best score that it could give, less the item's. The index's matrix plays no part.
#[derive(Clone, Debug, PartialEq)]
pub struct Pssm(Vec<ByCode<i16>>);

impl Pssm {
    /// From whole scores, a row for each position, whose columns are the letters of `alphabet`.
    pub fn new(alphabet: &str, scores: &[f64]) -> Result<Self> {
        let rows = by_code(alphabet, scores)?;
        if !(1..=Peptides::MAX_LENGTH).contains(&rows.len()) {
            return Err(Error::Input(format!(
                "a PSSM has 1 to {} positions, not {}",
                Peptides::MAX_LENGTH,
                rows.len()
            )));
        }
        Ok(Self(rows))
    }
}

/// A list of position-specific queries.
#[derive(Clone, Debug)]
pub struct Pssms(Vec<Pssm>);

impl Pssms {
    /// The number of queries.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn slice(&self, rows: Range<usize>) -> Self {
        Self(self.0[rows].into())
    }
}

impl<I: IntoIterator<Item = Pssm>> From<I> for Pssms {
    fn from(all: I) -> Self {
        Self(Vec::from_iter(all))
    }
}

pub enum Queries {
    Peptides(Peptides),
    Pssms(Pssms),
}

impl Queries {
    pub fn length(&self, query: usize) -> usize {
        match self {
            Self::Peptides(peptides) => peptides.lengths[query].into(),
            Self::Pssms(all) => all.0[query].0.len(),
        }
    }

    /// None of a position-specific query.
    pub fn residues(&self, query: usize) -> &[u8] {
        if let Self::Peptides(peptides) = self { peptides.get(query as Row) } else { &[] }
    }

    pub fn profile(&self, query: usize, matrix: &Substitution) -> Profile {
        match self {
            Self::Peptides(peptides) => Profile::of_peptide(peptides.get(query as Row), matrix),
            Self::Pssms(all) => {
                let rows = &all.0[query].0;
                let best = |row: &ByCode<i16>| (0..RESIDUES).max_by_key(|&code| row[code]).unwrap_or(0) as u8;
                Profile::new(rows.iter().map(best).collect(), rows.iter())
            }
        }
    }
}

impl Batch for Queries {
    fn count(&self) -> usize {
        match self {
            Self::Peptides(peptides) => peptides.len(),
            Self::Pssms(all) => all.len(),
        }
    }

    fn pick(&self, queries: &[Row]) -> Self {
        match self {
            Self::Peptides(peptides) => Self::Peptides(peptides.chosen(queries)),
            Self::Pssms(all) => Self::Pssms(queries.iter().map(|&query| all.0[query as usize].clone()).into()),
        }
    }
}

pub struct Profile {
    /// The peptide that is at distance 0, and its score.
    pub residues: Vec<u8>,
    pub top_score: i32,
    pub costs: Vec<ByCode<i16>>,
}

impl Profile {
    pub fn of_peptide(residues: &[u8], matrix: &Substitution) -> Self {
        Self::new(residues.into(), residues.iter().map(|&code| &matrix.scores[usize::from(code)]))
    }

    fn new<'a>(residues: Vec<u8>, scores: impl Iterator<Item = &'a ByCode<i16>>) -> Self {
        let (mut top_score, mut costs) = (0, Vec::with_capacity(residues.len()));
        for (row, &own) in scores.zip(&residues) {
            top_score += i32::from(row[usize::from(own)]);
            costs.push(row.map(|score| row[usize::from(own)] - score));
        }
        Self { residues, top_score, costs }
    }

    /// To the peptide that `text` begins with.
    #[inline(always)]
    pub fn distance(&self, text: &[u8]) -> f64 {
        let (text, mut distance) = (&text[..self.costs.len()], 0);
        for at in 0..text.len() {
            // Left to itself, the compiler makes slow gathers of this loop.
            distance += i32::from(self.costs[at][usize::from(std::hint::black_box(text[at])) % 32]);
        }
        distance.into()
    }
}

/// A profile's costs as bytes, for lower bounds: less each position's least, halved until usual sums fit, rounded down.
pub struct Bounds {
    pub costs: Vec<ByCode<u8>>,
    /// The least cost of each class of residues. One more, of zeros, makes their number even.
    pub classes: Vec<[u8; 16]>,
    least: i32,
    halvings: u32,
    /// The cost of a usual residue.
    pub usual: f64,
}

impl Bounds {
    pub fn new(Profile { costs, .. }: &Profile) -> Self {
        let least = |row: &ByCode<i16>| row[..RESIDUES].iter().copied().min().map_or(0, i32::from);
        let median = |row: &ByCode<i16>| i32::from(*{ *row }[..RESIDUES].select_nth_unstable(RESIDUES / 2).1);
        let usual: i32 = costs.iter().map(|row| median(row) - least(row)).sum();
        let halvings = (0..).find(|halvings| usual >> halvings <= 250.min(20 * costs.len() as i32)).unwrap_or(0);
        let narrow = |row: &ByCode<i16>| {
            let least = least(row);
            row.map(|cost| ((i32::from(cost) - least) >> halvings).clamp(0, 255) as u8)
        };
        let bytes: Vec<_> = costs.iter().map(narrow).collect();
        let mut classes = vec![[u8::MAX; 16]; bytes.len()];
        for (classes, row) in classes.iter_mut().zip(&bytes) {
            (0..RESIDUES).for_each(|code| classes[code % 16] = classes[code % 16].min(row[code]));
        }
        classes.resize(bytes.len().next_multiple_of(2), [0; 16]);
        let usual = f64::from(usual >> halvings) / costs.len() as f64;
        Self { costs: bytes, classes, least: costs.iter().map(least).sum(), halvings, usual }
    }

    /// The greatest sum of bytes of an item within reach. Negative if there can be none.
    #[inline(always)]
    pub fn limit(&self, reach: f64) -> i32 {
        (reach.floor() as i32).saturating_sub(self.least) >> self.halvings
    }
}
