//! Joining an index with itself: every near pair, and groups of near items.
//!
//! Rows ask in the order in which their structure holds them, and each looks only at later ones. So a pair is met
//! once, neighbouring queries read the same memory, and identical items, which share a row, are joined as one.

mod chunks;
mod groups;
mod pairs;
mod part;
mod parts;
mod searchable;
mod sorter;
mod terms;

pub use chunks::PairChunks;
pub use groups::{Grouping, Groups};
pub use pairs::Pairs;
use searchable::Joinable;
use terms::Terms;

use crate::error::{Result, require};
use crate::index::{Index, Request};
use crate::search::Space;

impl<S: Space> Index<S> {
    /// Every pair of items within the request's threshold of each other. A mask or blocks narrow the items.
    ///
    /// ```
    /// use nearwise::{Index, Request, Text};
    ///
    /// let index = Index::build(Text::levenshtein(["cat", "dog", "cot", "coat"])?)?;
    /// let pairs = index.pairs(&Request::within(1))?;
    /// assert_eq!(Vec::from_iter(pairs.iter()), [(0, 2, 1.0), (0, 3, 1.0), (2, 3, 1.0)]);
    /// # Ok::<(), nearwise::Error>(())
    /// ```
    pub fn pairs(&self, request: &Request) -> Result<Pairs> {
        let terms = Terms::new(self, request)?;
        let whole = self.in_one_piece(None, request.watcher)?;
        self.guard().run(|| pairs::all(&whole, &terms, request.max_result_bytes, request.watcher))
    }

    /// The same pairs in the same order, `chunk_size` at a time, in memory linear in the items.
    pub fn iter_pairs(&self, request: &Request, chunk_size: usize) -> Result<PairChunks> {
        require!(chunk_size > 0, "chunk_size must be at least 1");
        let terms = Terms::new(self, request)?;
        let whole: Box<dyn Joinable> = Box::new(self.in_one_piece(None, request.watcher)?);
        Ok(PairChunks::new(whole, self.guard().clone(), terms, chunk_size))
    }

    /// Gives each item a representative, in memory linear in the items however many pairs there are.
    ///
    /// ```
    /// use nearwise::{Grouping, Index, Request, Text};
    ///
    /// let index = Index::build(Text::levenshtein(["cat", "cot", "dot", "emu"])?)?;
    /// assert_eq!(index.groups(&Request::within(1), &Grouping::leader())?.representatives, [0, 0, 2, 3]);
    /// assert_eq!(index.groups(&Request::within(1), &Grouping::connected())?.representatives, [0, 0, 0, 3]);
    /// # Ok::<(), nearwise::Error>(())
    /// ```
    pub fn groups(&self, request: &Request, grouping: &Grouping) -> Result<Groups> {
        let terms = Terms::new(self, request)?;
        self.guard().run(|| groups::find(&self.in_one_piece(None, request.watcher)?, &terms, grouping, request.watcher))
    }
}
