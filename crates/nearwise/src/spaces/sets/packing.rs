//! Sets in a page: a bit string as its words, and a set of tokens as their text.

use zerocopy::IntoBytes;

use super::tokens::{UNKNOWN, Vocabulary};
use super::words::Words;
use super::{Bits, Sets, Tokens};
use crate::error::Result;
use crate::spaces::packing::{Item, Pageable};
use crate::store::Row;

/// It ends each token, as UTF-8 never holds it.
const END: u8 = 0xff;

impl Pageable for Bits {
    fn pack(&self, row: Row) -> Vec<u8> {
        self.members.get(row).as_bytes().into()
    }

    fn unpack(&self, items: &[Item]) -> Option<Self> {
        let mut words = Vec::with_capacity(items.len() * self.members.width);
        items.iter().for_each(|item| words.extend(item.1.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word))));
        let is_whole = words.len() == items.len() * self.members.width;
        let members = Words { rows: items.len(), words: words.into(), ..self.members };
        is_whole.then_some(Self { members, metric: self.metric, flaws: Vec::new() })
    }

    /// A space without rows takes any width, so once there is one it keeps a row of zeros.
    fn form(&self, _: Option<&Self>) -> Result<Self> {
        let rows = usize::from(self.members.rows > self.flaws.len());
        let members = Words { rows, words: vec![0; rows * self.members.width].into(), ..self.members };
        Ok(Self { members, metric: self.metric, flaws: Vec::new() })
    }
}

impl Pageable for Sets {
    fn pack(&self, row: Row) -> Vec<u8> {
        let tokens = self.members.get(row).iter().map(|&number| self.members.vocabulary.tokens.get(number as usize));
        tokens.flat_map(|token| token.bytes().chain([END])).collect()
    }

    fn unpack(&self, items: &[Item]) -> Option<Self> {
        let (mut vocabulary, mut numbers, mut starts) = (Vocabulary::new(), Vec::new(), vec![0]);
        for (_, bytes) in items {
            let start = numbers.len();
            for token in bytes.split_inclusive(|&byte| byte == END) {
                numbers.push(vocabulary.enter(str::from_utf8(token.strip_suffix(&[END])?).ok()?));
            }
            numbers[start..].sort_unstable();
            starts.push(numbers.len() as u64);
        }
        let members =
            Tokens { vocabulary: vocabulary.into(), numbers: numbers.into(), starts: starts.into(), asked: None };
        Some(Self { members, metric: self.metric, flaws: Vec::new() })
    }

    fn form(&self, _: Option<&Self>) -> Result<Self> {
        super::changing::merged(&[(self, &[])])
    }

    fn translated_one(&self, queries: &Tokens, query: usize) -> Option<Tokens> {
        let (theirs, all) =
            queries.asked.as_ref().map_or((&queries.vocabulary, &queries.numbers), |own| (&own.0, &own.1));
        let (vocabulary, span) =
            (self.members.vocabulary.clone(), queries.starts[query] as usize..queries.starts[query + 1] as usize);
        let known = |&number: &u32| vocabulary.find(theirs.tokens.get(number as usize)).unwrap_or(UNKNOWN);
        let mut numbers = Vec::from_iter(all[span].iter().map(known));
        numbers.sort_unstable();
        Some(Tokens { starts: vec![0, numbers.len() as u64].into(), numbers: numbers.into(), vocabulary, asked: None })
    }
}
