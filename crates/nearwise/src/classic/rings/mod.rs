//! Trees that cut their items into rings around a pivot.

pub mod bk_tree;
pub mod fq_tree;
pub mod mvp_tree;
pub mod vp_forest;
pub mod vp_tree;
