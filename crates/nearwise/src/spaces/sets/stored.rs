//! Saving sets and their structures.

use super::codes::Form;
use super::multi_index::{Keys, MultiIndex};
use super::postings::Postings;
use super::searcher::SetSearcher;
use super::sweep::{Columns, Runs};
use super::tokens::Vocabulary;
use super::words::Words;
use super::{Bits, Codes, SetMetric, SetSpace, Sets, Tokens};
use crate::error::Result;
use crate::spaces::storable;
use crate::spaces::text::Labels;
use crate::store::{Reader, Stored, Writer, stored};

storable!(Bits, "bits", SetSearcher);
storable!(Sets, "sets", SetSearcher);

stored!(impl[M: Stored] SetSpace<M> { members, metric, flaws });
stored!(Words { bits, form, width, rows, words } if |it, _| {
    (1..=Codes::MAX_BITS).contains(&it.bits) && it.width == it.bits.div_ceil(64) && it.rows.checked_mul(it.width) == Some(it.words.len())
});
stored! { enum Form { Packed, Either, Unpacked, LowestFirst, OddDigits } }
stored! { enum SetMetric { Hamming, Tanimoto, Jaccard } }

stored!(SetSearcher { insists, runs, columns, postings, keys, tables });
stored!(Postings { starts, rows } if |it, from| from.ascending(&it.starts, it.rows.len() as u64));
stored!(Runs { 0 } if |it, from| {
    let rows = from.rows;
    from.later(&it.0, move |runs| {
        runs.iter().all(|run| run.start < run.end && run.end as usize <= rows) && runs.is_sorted_by(|a, b| a.end == b.start)
    })
});
stored!(Columns { of_features, slices });
stored!(Keys { bits, stride, rows } if |it, from| {
    it.rows == from.rows && (1..=it.rows.max(2).ilog2() as usize).contains(&it.bits)
});
stored!(MultiIndex { keys, tables });

/// The table that finds a token is made anew, as its hashes differ between processes.
impl Stored for Tokens {
    fn write(&self, out: &mut Writer) {
        out.put(&self.vocabulary.tokens);
        out.put(&self.numbers);
        out.put(&self.starts);
    }

    fn read(from: &mut Reader) -> Result<Self> {
        let mut vocabulary = Vocabulary::new();
        from.checked::<Labels>()?.iter().for_each(|token| _ = vocabulary.enter(token));
        let it = Self { vocabulary: vocabulary.into(), numbers: from.get()?, starts: from.get()?, asked: None };
        let is_sound = !it.starts.is_empty() && from.ascending(&it.starts, it.numbers.len() as u64);
        from.ensure(is_sound).map(|()| it)
    }
}
