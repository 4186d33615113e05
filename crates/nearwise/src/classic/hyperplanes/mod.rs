//! Trees that send each item to the nearest of a node's centres.

pub mod gh_tree;
pub mod gnat;
pub mod sa_tree;
pub mod voronoi_tree;
