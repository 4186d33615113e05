//! The text metrics, and the arithmetic between edits and distances.

use std::str::FromStr;

use crate::error::{Error, Result, by_name, names};
use crate::kernel::edits::Edits;
use crate::search::{Geometry, Similarity};

/// A distance between strings.
///
/// ```
/// use nearwise::{Fold, Index, Request, Text, TextMetric};
///
/// let index = Index::build(Text::new(["plant", "pants"], TextMetric::NormalizedLevenshtein, Fold::NONE)?)?;
/// assert_eq!(index.search("plans", &Request::min_similarity(0.8))?.positions(), [0]);
/// # Ok::<(), nearwise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum TextMetric {
    /// The fewest insertions, deletions and replacements.
    Levenshtein,
    /// The fewest insertions and deletions.
    Indel,
    /// As Levenshtein, with a swap of neighbours counting as one edit.
    Damerau,
    /// Optimal string alignment: as Damerau, but no symbol is edited twice.
    Osa,
    /// The places at which two strings of one length differ. Other lengths never match.
    Mismatches,
    /// Levenshtein, divided by the longer length.
    NormalizedLevenshtein,
    /// Indel, divided by the sum of the lengths.
    NormalizedIndel,
}

const METRICS: &[(&str, TextMetric)] = &[
    ("levenshtein", TextMetric::Levenshtein),
    ("indel", TextMetric::Indel),
    ("damerau", TextMetric::Damerau),
    ("osa", TextMetric::Osa),
    ("mismatches", TextMetric::Mismatches),
    ("normalized_levenshtein", TextMetric::NormalizedLevenshtein),
    ("normalized_indel", TextMetric::NormalizedIndel),
];

/// More than any two strings are apart.
const ALL_EDITS: f64 = (1 << 30) as f64;

impl TextMetric {
    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        names(METRICS)
    }

    pub(crate) fn geometry(self) -> Geometry {
        Geometry {
            metric: METRICS.iter().find(|entry| entry.1 == self).expect("every metric has a name").0,
            integer: !self.is_normalized(),
            signed: false,
            similarity: self.is_normalized().then_some(Similarity::Ratio),
            relative_error: 0.0,
            absolute_error: 0.0,
        }
    }

    #[inline(always)]
    pub(super) fn is_normalized(self) -> bool {
        matches!(self, Self::NormalizedLevenshtein | Self::NormalizedIndel)
    }

    #[inline(always)]
    pub(crate) fn edits(self) -> Edits {
        match self {
            Self::Levenshtein | Self::NormalizedLevenshtein => Edits::Levenshtein,
            Self::Indel | Self::NormalizedIndel => Edits::Indel,
            Self::Damerau => Edits::Damerau,
            Self::Osa => Edits::Osa,
            Self::Mismatches => Edits::Mismatches,
        }
    }

    /// What the edits between strings of these lengths are divided by.
    #[inline(always)]
    fn scale(self, m: usize, n: usize) -> f64 {
        match self {
            Self::NormalizedLevenshtein => m.max(n).max(1) as f64,
            Self::NormalizedIndel => (m + n).max(1) as f64,
            _ => 1.0,
        }
    }

    /// The distance that one edit makes between strings of length `m`.
    #[inline(always)]
    pub(super) fn unit(self, m: usize) -> f64 {
        1.0 / self.scale(m, m)
    }

    #[inline(always)]
    pub(super) fn distance(self, edits: usize, m: usize, n: usize) -> f64 {
        match self {
            Self::Mismatches if m != n => f64::INFINITY,
            _ if self.is_normalized() => edits as f64 / self.scale(m, n),
            _ => edits as f64,
        }
    }

    /// The most edits that keep strings of these lengths within `reach`, if they can be within it at all.
    #[inline(always)]
    pub(super) fn cutoff(self, reach: f64, m: usize, n: usize) -> Option<usize> {
        if reach < 0.0 || (self == Self::Mismatches && m != n) {
            return None;
        }
        let mut edits = (reach * self.scale(m, n)).min(ALL_EDITS) as u32 as usize;
        if self.is_normalized() {
            // The product is rounded, so the quotients themselves decide.
            edits += usize::from(self.distance(edits + 1, m, n) <= reach);
            edits -= usize::from(self.distance(edits, m, n) > reach);
        }
        (edits >= m.abs_diff(n)).then_some(edits)
    }

    /// No item within `reach` of a query of length `m` is more edits away, whatever its own length.
    #[inline(always)]
    pub(super) fn most_edits(self, reach: f64, m: usize) -> usize {
        // An item `d` edits away is at most `m + d` long, so `d <= reach * (scale(m, m) + d)`.
        let edits = match self.is_normalized() {
            true if reach < 1.0 => reach * self.scale(m, m) / (1.0 - reach) * (1.0 + 1e-7),
            true => ALL_EDITS,
            false => reach,
        };
        edits.min(ALL_EDITS) as u32 as usize
    }

    /// How many of the query's `m` symbols an item of length `n` can lack, and be within `cutoff` edits.
    ///
    /// An alignment leaves unedited only symbols that both strings hold: at least `max(m, n) - cutoff` of them, or
    /// with no replacements `(m + n - cutoff) / 2`. Swaps move symbols and change none.
    #[inline(always)]
    pub(super) fn most_lacking(self, cutoff: usize, m: usize, n: usize) -> usize {
        let lacking = if self.edits() == Edits::Indel { (cutoff + m - n) / 2 } else { cutoff - n.saturating_sub(m) };
        lacking.min(m)
    }
}

impl FromStr for TextMetric {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        by_name("text metric", name, METRICS)
    }
}
