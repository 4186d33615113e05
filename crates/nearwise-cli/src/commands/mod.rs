//! One file for each command, and the options that they share.

pub mod analysis;
mod approximating;
mod batches;
mod blocking;
mod indexing;
pub mod joins;
mod measuring;
pub mod search;
