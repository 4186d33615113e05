//! Flat arrays, from which every space and structure is made.

mod array;
mod grouping;
mod memory;

pub use array::Array;
pub use grouping::{group_by_key, split_by_sizes};
pub use memory::{reserved, zeroed};

/// An item's place in a space. Structures order rows as they like; users only ever see positions.
pub type Row = u32;
