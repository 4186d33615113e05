//! Saving sets and their structures.

use super::codes::Form;
use super::multi_index::{Keys, MultiIndex};
use super::postings::Postings;
use super::searcher::SetSearcher;
use super::sweep::{Columns, Runs};
use super::tokens::Vocabulary;
use super::words::Words;
use super::{Bits, SetMetric, SetSpace, Sets, Tokens};
use crate::error::Result;
use crate::spaces::storable;
use crate::spaces::text::Labels;
use crate::store::{Reader, Stored, Writer, stored};

storable!(Bits, "bits", SetSearcher);
storable!(Sets, "sets", SetSearcher);

stored!(impl[M: Stored] SetSpace<M> { members, metric, flaws });
stored!(Words { bits, form, width, rows, words });
stored! { enum Form { Packed, Either, Unpacked, LowestFirst, OddDigits } }
stored! { enum SetMetric { Hamming, Tanimoto, Jaccard } }

stored!(SetSearcher { insists, runs, columns, postings, keys, tables });
stored!(Postings { starts, rows });
stored!(Runs { 0 });
stored!(Columns { of_features, slices });
stored!(Keys { bits, stride, rows });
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
        Ok(Self { vocabulary: vocabulary.into(), numbers: from.get()?, starts: from.get()?, asked: None })
    }
}
