//! Blocks: only items with equal keys match.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;

pub use crate::search::Partition;
use crate::store::Parts;

/// A key for each position. Under [`Request::blocks`](crate::Request::blocks), only equal keys match, and a missing
/// key matches nothing.
///
/// ```
/// use nearwise::{Blocks, Index, Request, Text};
///
/// let index = Index::build(Text::levenshtein(["Bern", "Bonn", "Born"])?)?;
/// let countries = Blocks::new([Some("CH"), Some("DE"), Some("DE")]);
/// assert_eq!(index.pairs(&Request::within(1).blocks(&countries))?.j, [2]);
/// assert_eq!(index.search("Bern", &Request::knn(1).query_blocks(&countries, [Some("DE")]))?.positions(), [2]);
/// # Ok::<(), nearwise::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Blocks<K> {
    numbers: Parts<HashMap<K, u32>>,
    pub(super) partition: Arc<Partition>,
}

impl<K: Hash + Eq> Blocks<K> {
    /// Takes one key for each position, skipped rows included.
    pub fn new(keys: impl IntoIterator<Item = Option<K>>) -> Self {
        let mut blocks = Self { numbers: Parts::default(), partition: Arc::default() };
        blocks.append(keys, |_, _| unreachable!("there are no earlier keys"));
        blocks
    }

    fn append(
        &mut self,
        keys: impl IntoIterator<Item = Option<K>>,
        join: impl Fn(&HashMap<K, u32>, HashMap<K, u32>) -> HashMap<K, u32>,
    ) {
        let (mut new, known) = (HashMap::default(), self.numbers.size());
        let mut number = |key| {
            let next = (known + new.len()) as u32 + 1;
            self.find(&key).unwrap_or_else(|| *new.entry(key).or_insert(next))
        };
        let blocks = keys.into_iter().map(|key| key.map_or(Partition::NONE, &mut number)).collect();
        self.partition = self.partition.followed_by(blocks).into();
        self.numbers.push(new.len(), new, join);
    }

    fn find(&self, key: &K) -> Option<u32> {
        self.numbers.iter().find_map(|numbers| numbers.get(key).copied())
    }

    pub(super) fn number(&self, key: Option<K>) -> u32 {
        key.and_then(|key| self.find(&key)).unwrap_or(Partition::NONE)
    }
}

/// The keys of items that were added, in O(log n) amortised time each. Clones made earlier stay as they were.
impl<K: Hash + Eq + Clone> Extend<Option<K>> for Blocks<K> {
    fn extend<I: IntoIterator<Item = Option<K>>>(&mut self, keys: I) {
        self.append(keys, |earlier, mut later| {
            later.extend(earlier.iter().map(|(key, &number)| (key.clone(), number)));
            later
        });
    }
}
