//! Trees that cut their items into rings around a pivot.

mod vp_tree;

pub use vp_tree::VpTree;
