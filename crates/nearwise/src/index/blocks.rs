//! Blocks: only items with equal keys match.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;

use crate::store::group_by_key;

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
    numbers: HashMap<K, u32>,
    pub(super) partition: Arc<Partition>,
}

/// Blocks, known by their numbers.
#[derive(Debug)]
pub struct Partition {
    /// The block of each position.
    pub blocks: Vec<u32>,
    /// Where each block's members begin, and one more.
    starts: Vec<u32>,
    members: Vec<u32>,
}

impl<K: Hash + Eq> Blocks<K> {
    /// Takes one key for each position, skipped rows included.
    pub fn new(keys: impl IntoIterator<Item = Option<K>>) -> Self {
        let mut numbers = HashMap::default();
        let mut number = |key| {
            let next = numbers.len() as u32 + 1;
            *numbers.entry(key).or_insert(next)
        };
        let blocks = Vec::from_iter(keys.into_iter().map(|key| key.map_or(Partition::NONE, &mut number)));
        let (mut starts, mut members) = (vec![0; numbers.len() + 2], vec![0; blocks.len()]);
        group_by_key(blocks.iter().map(|&block| block as usize), &mut starts, |at, slot| members[slot] = at as u32);
        Self { numbers, partition: Arc::new(Partition { blocks, starts, members }) }
    }

    pub(super) fn number(&self, key: Option<K>) -> u32 {
        key.and_then(|key| self.numbers.get(&key).copied()).unwrap_or(Partition::NONE)
    }
}

impl Partition {
    /// Stands for a missing key, and has no members.
    const NONE: u32 = 0;

    /// In order of position.
    pub fn members(&self, block: u32) -> &[u32] {
        let span = self.starts[block as usize] as usize..self.starts[block as usize + 1] as usize;
        if block == Self::NONE { &[] } else { &self.members[span] }
    }

    pub fn all(&self) -> impl Iterator<Item = &[u32]> {
        (1..self.starts.len() as u32 - 1).map(|block| self.members(block))
    }
}
