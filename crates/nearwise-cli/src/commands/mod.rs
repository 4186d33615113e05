//! One file for each command, and the options that they share.

pub mod analysis;
mod approximating;
mod indexing;
mod measuring;
pub mod search;
