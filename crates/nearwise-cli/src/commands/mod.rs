//! One file for each command, and the options that they share.

pub mod analysis;
mod approximating;
mod batches;
mod blocking;
pub mod files;
mod indexing;
pub mod joins;
mod measuring;
mod opening;
pub mod search;
