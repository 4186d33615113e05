//! The tuned structures: cheap bounds, tested many lanes at a time.
//!
//! They know nothing of any one space, which supplies only features, keys or coordinates.

pub mod bit_slices;
pub mod pigeonhole;
