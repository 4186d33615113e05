//! Pairs and groups.

use super::{AnyIndex, Spaces};
use crate::error::Result;
use crate::index::Request;
use crate::join::{Grouping, Groups, PairChunks, Pairs};

impl AnyIndex {
    /// See [`Index::pairs`](crate::Index::pairs).
    pub fn pairs(&self, request: &Request) -> Result<Pairs> {
        each_space!(self, index => index.pairs(request))
    }

    /// See [`Index::iter_pairs`](crate::Index::iter_pairs).
    pub fn iter_pairs(&self, request: &Request, chunk_size: usize) -> Result<PairChunks> {
        each_space!(self, index => index.iter_pairs(request, chunk_size))
    }

    /// See [`Index::groups`](crate::Index::groups).
    pub fn groups(&self, request: &Request, grouping: &Grouping) -> Result<Groups> {
        each_space!(self, index => index.groups(request, grouping))
    }
}
