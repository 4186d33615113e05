//! The tuned structures: cheap bounds, tested many lanes at a time.
//!
//! They know nothing of any one space, which supplies only features, keys or coordinates.

mod arrangement;
pub mod bit_slices;
pub mod box_tree;
pub mod byte_sketch;
pub mod float_scan;
pub mod pigeonhole;
pub mod points;
mod stored;
