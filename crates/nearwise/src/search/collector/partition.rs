//! The block of each position, and the positions of each block.

use std::borrow::Cow;

use crate::search::Lazy;
use crate::store::{Parts, group_by_key};

/// Blocks, known by their numbers. More positions may follow without a copy of all.
#[derive(Default)]
pub struct Partition {
    stretches: Parts<Stretch>,
    /// All of them as one, for joins.
    whole: Lazy<Stretch>,
}

/// Consecutive positions.
struct Stretch {
    first: u32,
    blocks: Vec<u32>,
    /// By block, and then in order.
    members: Vec<u32>,
    /// Where each block's members begin, and one more. A later stretch may be far shorter than this, and has none.
    starts: Vec<u32>,
}

/// The only block that a query may find.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    partition: &'a Partition,
    /// The blocks of the first stretch, which has most positions.
    head: &'a [u32],
    number: u32,
}

impl Stretch {
    /// `members` are these positions, with those of each block in order.
    fn new(first: u32, blocks: Vec<u32>, mut members: Vec<u32>) -> Self {
        let mut starts = Vec::new();
        if first == 0 {
            starts.resize(blocks.iter().max().map_or(0, |&last| last as usize) + 2, 0);
            group_by_key(blocks.iter().map(|&block| block as usize), &mut starts, |at, slot| members[slot] = at as u32);
        } else {
            // It finds the two sorted runs of a join, and merges them.
            members.sort_by_key(|&position| blocks[(position - first) as usize]);
        }
        Self { first, blocks, members, starts }
    }

    fn of(first: u32, blocks: Vec<u32>) -> Self {
        let members = (first..first + blocks.len() as u32).collect();
        Self::new(first, blocks, members)
    }

    fn followed_by(&self, later: Self) -> Self {
        Self::new(self.first, [&self.blocks[..], &later.blocks].concat(), [&self.members[..], &later.members].concat())
    }

    fn members(&self, block: u32) -> &[u32] {
        let start = |block: u32| match self.first {
            0 => self.starts.get(block as usize).map_or(self.members.len(), |&start| start as usize),
            first => self.members.partition_point(|&position| self.blocks[(position - first) as usize] < block),
        };
        if block == Partition::NONE { &[] } else { &self.members[start(block)..start(block + 1)] }
    }
}

impl Partition {
    /// Stands for a missing key, and has no members. The others are numbered on from it, with no gap.
    pub const NONE: u32 = 0;

    /// With the blocks of the next positions.
    pub fn followed_by(&self, blocks: Vec<u32>) -> Self {
        let mut stretches = self.stretches.clone();
        stretches.push(blocks.len(), Stretch::of(self.positions() as u32, blocks), Stretch::followed_by);
        Self { stretches, whole: Lazy::default() }
    }

    pub fn positions(&self) -> usize {
        self.stretches.size()
    }

    pub fn number_of(&self, position: u32) -> u32 {
        let own = |stretch: &Stretch| stretch.blocks.get((position - stretch.first) as usize).copied();
        self.stretches.iter().find_map(own).expect("every position has a block")
    }

    pub fn block(&self, number: u32) -> Block<'_> {
        Block { partition: self, head: self.stretches.iter().next().map_or(&[], |first| &first.blocks), number }
    }

    /// The members of each block.
    pub fn all(&self) -> impl Iterator<Item = &[u32]> {
        let joined = || Stretch::of(0, self.stretches.iter().flat_map(|stretch| &stretch.blocks).copied().collect());
        let whole = match self.stretches.iter().next() {
            Some(only) if self.stretches.iter().len() == 1 => only,
            _ => self.whole.get_or_build(joined),
        };
        (1..whole.starts.len() as u32 - 1).map(|block| whole.members(block))
    }
}

impl std::fmt::Debug for Partition {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Partition").field("positions", &self.positions()).finish_non_exhaustive()
    }
}

impl<'a> Block<'a> {
    pub fn number(self) -> u32 {
        self.number
    }

    #[inline(always)]
    pub fn has(self, position: u32) -> bool {
        self.number_of(position) == self.number
    }

    /// The block of any position.
    #[inline(always)]
    pub fn number_of(self, position: u32) -> u32 {
        self.head.get(position as usize).copied().unwrap_or_else(|| self.partition.number_of(position))
    }

    fn lists(self) -> impl Iterator<Item = &'a [u32]> {
        self.partition.stretches.iter().map(move |stretch| stretch.members(self.number))
    }

    pub fn size(self) -> usize {
        self.lists().map(<[u32]>::len).sum()
    }

    /// In order.
    pub fn members(self) -> Cow<'a, [u32]> {
        self.lists()
            .filter(|list| !list.is_empty())
            .map(Cow::from)
            .reduce(|all, list| [all, list].concat().into())
            .unwrap_or_default()
    }

    /// Its first member from this position on.
    pub fn next_member(self, position: u32) -> Option<u32> {
        self.lists().find_map(|list| list.get(list.partition_point(|&member| member < position)).copied())
    }
}
