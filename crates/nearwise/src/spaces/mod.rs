//! The spaces: each kind of item, its metrics, and how it uses the tuned structures.

pub mod custom;
pub mod fragments;
pub mod sets;
pub mod text;
pub mod vectors;

use crate::error::{Error, Result};
use crate::store::Row;

/// The most rows in an index, and the most queries in a batch.
pub const MAX_ROWS: usize = Row::MAX as usize - (1 << 16);

fn check_rows(rows: usize) -> Result<()> {
    if rows > MAX_ROWS {
        Err(Error::Input(format!("{rows} rows are more than the limit of {MAX_ROWS}")))
    } else {
        Ok(())
    }
}
