//! Adding sets, and merging segments of them.

use std::sync::Arc;

use super::tokens::{UNKNOWN, Vocabulary};
use super::words::Words;
use super::{Bits, Codes, SetMetric, SetSpace, Sets, TokenSets, Tokens};
use crate::error::{Error, Result};
use crate::store::{Row, reserved};

/// These are [`Space`](crate::Space)'s.
pub trait Mergeable: Sized {
    fn merged(parts: &[(&Self, &[Row])]) -> Self;

    fn translated(&self, _queries: &Self) -> Option<Self> {
        None
    }
}

pub fn merged<M: Mergeable>(parts: &[(&SetSpace<M>, &[Row])]) -> Result<SetSpace<M>> {
    let members = M::merged(&Vec::from_iter(parts.iter().map(|part| (&part.0.members, part.1))));
    Ok(SetSpace { members, metric: parts[0].0.metric, flaws: Vec::new() })
}

impl<M> SetSpace<M> {
    pub(crate) fn metric(&self) -> SetMetric {
        self.metric
    }
}

impl Bits {
    /// In the layout of the items, if there are any.
    pub(crate) fn alike(&self, codes: Codes) -> Result<Self> {
        if self.members.rows == 0 {
            return Self::new(codes, self.metric);
        }
        let (words, flaws) = self.queries(codes).map_err(|error| match error {
            Error::Input(cause) => Error::Input(cause.replace("the queries", "the new rows")),
            other => other,
        })?;
        Ok(Self { members: Words { bits: self.members.bits, form: self.members.form, ..words }, flaws, ..*self })
    }
}

impl Mergeable for Words {
    fn merged(parts: &[(&Self, &[Row])]) -> Self {
        let rows = parts.iter().map(|part| part.1.len()).sum();
        let mut words = reserved(rows * parts[0].0.width);
        for (part, rows) in parts {
            match part.width {
                1 => words.extend(rows.iter().map(|&row| part.words[row as usize])),
                _ => rows.iter().for_each(|&row| words.extend_from_slice(part.get(row))),
            }
        }
        Self { rows, words: words.into(), ..*parts[0].0 }
    }
}

impl Sets {
    pub(crate) fn alike(&self, sets: TokenSets) -> Result<Self> {
        Self::jaccard(sets)
    }
}

impl Tokens {
    /// As queries of the items that have this vocabulary.
    pub(super) fn in_terms_of(&self, vocabulary: &Arc<Vocabulary>) -> Self {
        let asked = self.asked.clone().unwrap_or_else(|| (self.vocabulary.clone(), self.numbers.clone()));
        let known = |&number: &u32| vocabulary.find(asked.0.tokens.get(number as usize)).unwrap_or(UNKNOWN);
        let mut numbers = Vec::from_iter(asked.1.iter().map(known));
        self.starts.windows(2).for_each(|set| numbers[set[0] as usize..set[1] as usize].sort_unstable());
        Self {
            vocabulary: vocabulary.clone(),
            numbers: numbers.into(),
            starts: self.starts.clone(),
            asked: Some(asked),
        }
    }
}

/// Each segment has a vocabulary of its own, so a token goes with its last set.
impl Mergeable for Tokens {
    fn merged(parts: &[(&Self, &[Row])]) -> Self {
        let (mut vocabulary, mut numbers, mut starts) = (Vocabulary::new(), Vec::new(), vec![0]);
        for (part, rows) in parts {
            let mut renumbered = vec![None; part.vocabulary.tokens.len()];
            for &row in *rows {
                let start = numbers.len();
                numbers.extend(part.get(row).iter().map(|&old| old as usize).map(|old| {
                    *renumbered[old].get_or_insert_with(|| vocabulary.enter(part.vocabulary.tokens.get(old)))
                }));
                numbers[start..].sort_unstable();
                starts.push(numbers.len() as u64);
            }
        }
        Self { vocabulary: vocabulary.into(), numbers: numbers.into(), starts: starts.into(), asked: None }
    }

    fn translated(&self, queries: &Self) -> Option<Self> {
        (!Arc::ptr_eq(&self.vocabulary, &queries.vocabulary)).then(|| queries.in_terms_of(&self.vocabulary))
    }
}
