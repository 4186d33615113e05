//! Saving strings and their structures.

use super::features::Features;
use super::lengths::{Bucket, Lengths};
use super::pieces::{Cutting, Pieces};
use super::searcher::TextSearcher;
use super::{Fold, Strings, Symbols, Text, TextMetric};
use crate::error::Result;
use crate::kernel::edits::PADDING;
use crate::spaces::storable;
use crate::store::{Array, Reader, Stored, Writer, stored};

storable!(Text, "text", TextSearcher);

stored!(Text { symbols, metric, fold, flaws });
stored!(Symbols { starts, low, high } if |it, from| {
    let fits = |pair: &[u64]| pair[1].wrapping_sub(pair[0]) <= Text::MAX_LENGTH as u64;
    it.low.len().checked_sub(PADDING).is_some_and(|end| {
        !it.starts.is_empty() && from.ascending(&it.starts, end as u64) && from.later(&it.starts, move |part| part.windows(2).all(fits))
    })
});
stored!(Fold { 0 });
stored! { enum TextMetric { Levenshtein, Indel, Damerau, Osa, Mismatches, NormalizedLevenshtein, NormalizedIndel } }
stored!(Labels { text, starts } if |it, from| from.ascending(&it.starts, it.text.len() as u64));

stored!(TextSearcher { kind, lengths, features, tables } if |it, _| {
    (2..).zip(&it.tables).all(|(pieces, tables)| tables.get().is_none_or(|tables| tables.cutting.pieces == pieces))
});
stored!(Lengths { 0 } if |it, from| {
    let rows = from.rows;
    from.later(&it.0, move |buckets| {
        let fits = |bucket: &Bucket| !bucket.rows().is_empty() && bucket.rows().end as usize <= rows && bucket.length() <= Text::MAX_LENGTH;
        buckets.iter().all(fits) && buckets.is_sorted_by(|a, b| a.rows().end == b.rows().start && a.length() < b.length())
    })
});
stored!(Features { columns, slices });
stored!(Pieces { cutting, tables });
stored!(Cutting { pieces, gap } if |it, _| it.gap <= 1);

/// Strings that are attached to an index file, and read where they lie.
#[derive(Clone)]
pub struct Labels {
    text: Array<u8>,
    /// Where each begins, and one more.
    starts: Array<u64>,
}

impl Labels {
    /// The number of strings.
    pub fn len(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One string, if there is such a row.
    pub fn get(&self, row: usize) -> Option<&str> {
        let span = self.starts.get(row..row.checked_add(2)?)?;
        str::from_utf8(self.text.get(span[0] as usize..span[1] as usize)?).ok()
    }

    /// All of them.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.len()).map(|row| self.get(row).unwrap_or_default())
    }
}

impl From<Strings> for Labels {
    fn from(strings: Strings) -> Self {
        Self { text: strings.text.into_bytes().into(), starts: strings.starts.into() }
    }
}

/// Without their flaws.
impl Stored for Strings {
    fn write(&self, out: &mut Writer) {
        out.put(&Labels::from(self.clone()));
    }

    fn read(from: &mut Reader) -> Result<Self> {
        Ok(from.checked::<Labels>()?.iter().into())
    }
}

impl Text {
    pub(crate) fn metric(&self) -> (TextMetric, Fold) {
        (self.metric, self.fold)
    }

    /// A row as it is compared: in NFC, and folded.
    pub(crate) fn string(&self, row: u32) -> String {
        let mut points = Vec::new();
        self.symbols.code_points(row, &mut points);
        points.into_iter().filter_map(char::from_u32).collect()
    }
}
