//! The spaces: each kind of item, its metrics, and how it uses the tuned structures.

pub mod custom;
pub mod fragments;
#[cfg(feature = "paged")]
pub mod packing;
pub mod sets;
mod splitting;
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

/// Implements [`Storable`](crate::Storable) for a space that holds all it needs, and has one searcher of its own.
macro_rules! storable {
    ($space:ty, $name:literal, $searcher:ty) => {
        impl $crate::search::Storable for $space {
            const NAME: &str = $name;

            fn write_items(&self, out: &mut $crate::store::Writer, _: &$crate::search::Context) -> $crate::Result<()> {
                out.put(self);
                Ok(())
            }

            fn read_items(from: &mut $crate::store::Reader, _: Option<&Self>) -> $crate::Result<Self> {
                from.get()
            }

            fn read_searcher(
                from: &mut $crate::store::Reader,
            ) -> $crate::Result<Box<dyn $crate::search::Searcher<Self>>> {
                Ok(Box::new(from.get::<$searcher>()?))
            }
        }
    };
}
use storable;
