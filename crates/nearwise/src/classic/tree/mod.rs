//! The one layout of all classic trees. A method supplies only the rule by which a node splits.
//!
//! A node has pivots, children and members. Its *trail* is its nearest ancestors' pivots, then its own. A child
//! stores a ring, and a member its distances, for every pivot of that trail (Uhlmann and Zuniga, 2021): the build has
//! measured them anyway. All bounds are taken from those measurements, so no rule can make a search wrong.

mod best_first;
mod grow;
mod part;
mod stored;

use std::ops::Range;

pub use grow::{Grower, Pivots, Shape};
pub use part::{Cell, Part, cut_by_rank};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::bounds::Pairs;
use crate::search::Structure;
use crate::store::{Array, Row};

pub const NO_CENTRE: u32 = u32::MAX;

#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Span {
    start: u32,
    len: u32,
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Node {
    /// Where its rings begin, one for each pivot of the parent's trail, and where its members' pairs do.
    pub rings: u64,
    pub pairs: u64,
    pub pivots: Span,
    pub members: Span,
    pub children: Span,
    /// How many pivots at the end of the parent's trail begin its own.
    pub inherited: u32,
    /// The place in the parent's trail of the centre whose hyperplanes bound it.
    pub centre: u32,
}

/// What a node's items have in common with respect to one pivot.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Ring {
    /// The least distance from the pivot, and the greatest to it.
    pub low: f32,
    pub high: f32,
    /// The most by which an item is nearer to the pivot than to the node's centre.
    pub lead: f32,
    /// The distance between pivot and centre where Hilbert exclusion holds, and otherwise 0.
    pub apart: f32,
}

pub struct Tree {
    pub roots: Array<u32>,
    pub nodes: Array<Node>,
    pub pivots: Array<Row>,
    pub members: Array<Row>,
    pub pairs: Pairs,
    pub rings: Array<Ring>,
    /// For each row, 1 if it stands in several places.
    repeated: Array<u8>,
    pub shape: Shape,
    pub structure: Structure,
}
