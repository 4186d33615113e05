//! One file for each command, and the options that they share.

mod indexing;
mod measuring;
pub mod search;
