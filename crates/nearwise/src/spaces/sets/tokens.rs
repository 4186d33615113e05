//! Sets of tokens: as users hand them over, and as sorted numbers.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use fearless_simd::Simd;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use zerocopy::IntoBytes;

use super::{Members, SetMetric, Sets};
use crate::error::{Flaw, Result, flaws_among};
use crate::kernel::prefetch;
use crate::search::{Batch, Item};
use crate::spaces::check_rows;
use crate::spaces::text::Strings;
use crate::store::{Array, Row};

/// In a query, a token that no item has.
pub(super) const UNKNOWN: u32 = u32::MAX;

/// Numbers the tokens in order of first appearance.
#[derive(Clone, Debug)]
pub(super) struct Vocabulary {
    pub(super) tokens: Strings,
    pub(super) numbers: HashTable<u32>,
    pub(super) hasher: RandomState,
}

impl Vocabulary {
    pub(super) fn new() -> Self {
        Self { tokens: Strings::with_capacity(0, 0), numbers: HashTable::new(), hasher: RandomState::default() }
    }

    pub(super) fn find(&self, token: &str) -> Option<u32> {
        self.numbers.find(self.hasher.hash_one(token), |&number| self.tokens.get(number as usize) == token).copied()
    }

    pub(super) fn enter(&mut self, token: &str) -> u32 {
        self.find(token).unwrap_or_else(|| {
            let number = self.tokens.len() as u32;
            self.tokens.push(token);
            let hash = |&number: &u32| self.hasher.hash_one(self.tokens.get(number as usize));
            *self.numbers.insert_unique(hash(&number), number, hash).get()
        })
    }
}

/// A list of sets of tokens, some of which may be flawed. Tokens are compared as they are; repeats count once.
///
/// ```
/// use nearwise::{Index, Sets, TokenSets};
///
/// let mut titles = TokenSets::new();
/// titles.push("the red fox".split(' '));
/// titles.push("the old old owl".split(' '));
/// let index = Index::build(Sets::jaccard(titles)?)?;
/// assert_eq!(index.knn(TokenSets::from([["the", "old", "red", "owl"]]), 1)?.distances(), [0.25]);
/// # Ok::<(), nearwise::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TokenSets {
    vocabulary: Arc<Vocabulary>,
    numbers: Vec<u32>,
    /// Where each set begins, and one more.
    starts: Vec<u64>,
    flaws: Vec<Flaw>,
}

impl TokenSets {
    /// The most tokens in a set.
    pub const MAX_SIZE: usize = 4_000_000;

    /// An empty list.
    pub fn new() -> Self {
        Self { vocabulary: Vocabulary::new().into(), numbers: Vec::new(), starts: vec![0], flaws: Vec::new() }
    }

    /// Adds a set.
    pub fn push(&mut self, tokens: impl IntoIterator<Item: AsRef<str>>) {
        let vocabulary = Arc::make_mut(&mut self.vocabulary);
        let mut numbers: Vec<_> = tokens.into_iter().map(|token| vocabulary.enter(token.as_ref())).collect();
        numbers.sort_unstable();
        numbers.dedup();
        if numbers.len() > Self::MAX_SIZE {
            return self.push_invalid(format!(
                "{} tokens are more than the limit of {}",
                numbers.len(),
                Self::MAX_SIZE
            ));
        }
        self.numbers.extend(numbers);
        self.starts.push(self.numbers.len() as u64);
    }

    /// Adds a row that holds no set, and says why. It is an error unless invalid rows are skipped.
    pub fn push_invalid(&mut self, cause: impl Into<String>) {
        self.flaws.push(Flaw::new(self.len(), cause));
        self.starts.push(self.numbers.len() as u64);
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn slice(&self, rows: Range<usize>) -> Self {
        let (first, end) = (self.starts[rows.start], self.starts[rows.end]);
        Self {
            vocabulary: self.vocabulary.clone(),
            numbers: self.numbers[first as usize..end as usize].to_vec(),
            starts: self.starts[rows.start..=rows.end].iter().map(|start| start - first).collect(),
            flaws: flaws_among(&self.flaws, &rows),
        }
    }

    fn into_tokens(self) -> Result<(Tokens, Vec<Flaw>)> {
        check_rows(self.len().max(self.vocabulary.tokens.len()))?;
        Ok((
            Tokens {
                vocabulary: self.vocabulary,
                numbers: self.numbers.into(),
                starts: self.starts.into(),
                asked: None,
            },
            self.flaws,
        ))
    }
}

impl Default for TokenSets {
    fn default() -> Self {
        Self::new()
    }
}

impl<I: IntoIterator<Item: IntoIterator<Item: AsRef<str>>>> From<I> for TokenSets {
    fn from(sets: I) -> Self {
        let mut all = Self::new();
        sets.into_iter().for_each(|set| all.push(set));
        all
    }
}

impl Sets {
    /// Under the Jaccard distance: of the tokens in either set, the share that are not in both.
    pub fn jaccard(sets: impl Into<TokenSets>) -> Result<Self> {
        let (members, flaws) = sets.into().into_tokens()?;
        Ok(Self { members, metric: SetMetric::Jaccard, flaws })
    }

    pub(crate) fn queries(&self, sets: TokenSets) -> Result<(Tokens, Vec<Flaw>)> {
        sets.into_tokens().map(|(queries, flaws)| (queries.in_terms_of(&self.members.vocabulary), flaws))
    }
}

/// Each row's numbers ascend.
pub struct Tokens {
    pub(super) vocabulary: Arc<Vocabulary>,
    pub(super) numbers: Array<u32>,
    pub(super) starts: Array<u64>,
    /// Of queries, their own vocabulary and numbers: another segment may know tokens that this one does not.
    pub(super) asked: Option<(Arc<Vocabulary>, Array<u32>)>,
}

impl Tokens {
    #[inline(always)]
    pub(super) fn get(&self, row: Row) -> &[u32] {
        &self.numbers[self.starts[row as usize] as usize..self.starts[row as usize + 1] as usize]
    }

    pub(super) fn distinct(&self) -> usize {
        self.vocabulary.tokens.len()
    }

    fn mean_size(&self) -> usize {
        self.numbers.len().div_ceil(self.count().max(1))
    }
}

impl Batch for Tokens {
    fn pick(&self, rows: &[Row]) -> Self {
        let (mut numbers, mut starts) = (Vec::new(), vec![0]);
        for &row in rows {
            numbers.extend_from_slice(self.get(row));
            starts.push(numbers.len() as u64);
        }
        let span = |&row: &Row| self.starts[row as usize] as usize..self.starts[row as usize + 1] as usize;
        let picked = |all: &Array<u32>| rows.iter().flat_map(span).map(|at| all[at]).collect();
        let asked = self.asked.as_ref().map(|(vocabulary, all)| (vocabulary.clone(), picked(all)));
        Self { vocabulary: self.vocabulary.clone(), numbers: numbers.into(), starts: starts.into(), asked }
    }

    fn count(&self) -> usize {
        self.starts.len() - 1
    }
}

impl Members for Tokens {
    #[inline(always)]
    fn size(&self, row: Row) -> u32 {
        self.get(row).len() as u32
    }

    #[inline(always)]
    fn shared(&self, row: Row, other: &Self, other_row: Row) -> u32 {
        let (mut few, mut many) = (self.get(row), other.get(other_row));
        if few.len() > many.len() {
            std::mem::swap(&mut few, &mut many);
        }
        if 16 * few.len() < many.len() {
            return few.iter().filter(|number| many.binary_search(number).is_ok()).count() as u32;
        }
        let (mut i, mut j, mut shared) = (0, 0, 0);
        while let (Some(a), Some(b)) = (few.get(i), many.get(j)) {
            (i, j, shared) = (i + usize::from(a <= b), j + usize::from(b <= a), shared + u32::from(a == b));
        }
        shared
    }

    #[inline(always)]
    fn warm<S: Simd>(&self, simd: S, row: Row) {
        prefetch(simd, &self.numbers, self.starts[row as usize] as usize);
    }

    fn row_work(&self) -> u64 {
        10 + 12 * self.mean_size() as u64
    }

    /// So that a row has about one feature in 32, and the slices are no larger than the rows.
    fn features(&self) -> usize {
        (32 * self.mean_size()).clamp(256, 1 << 14).min(self.vocabulary.tokens.len()).max(1)
    }

    fn each_feature(&self, row: Row, features: usize, mut each: impl FnMut(usize)) {
        self.get(row)
            .iter()
            .filter(|&&number| number != UNKNOWN)
            .for_each(|number| each((number % features as u32) as usize));
    }

    fn as_tokens(&self) -> Option<&Tokens> {
        Some(self)
    }

    fn item(&self, row: Row) -> Item {
        let (vocabulary, numbers) =
            self.asked.as_ref().map_or((&self.vocabulary, &self.numbers), |own| (&own.0, &own.1));
        let numbers = &numbers[self.starts[row as usize] as usize..self.starts[row as usize + 1] as usize];
        Item::Tokens(numbers.iter().map(|&number| vocabulary.tokens.get(number as usize).into()).collect())
    }

    fn identity(&self, row: Row) -> &[u8] {
        self.get(row).as_bytes()
    }

    fn bytes(&self) -> usize {
        let Vocabulary { tokens, numbers, .. } = &*self.vocabulary;
        self.numbers.bytes() + self.starts.bytes() + tokens.bytes() + numbers.allocation_size()
    }
}
