//! Flat arrays, from which every space and structure is made, and the file that holds them.

mod array;
mod container;
mod draft;
mod grouping;
mod memory;
mod nameless;
mod record;
mod stored;

pub use array::Array;
pub use container::{Container, FORMAT, MAGIC};
pub use draft::Draft;
pub use grouping::{group_by_key, split_by_sizes};
pub use memory::{reserved, zeroed};
pub use record::{Body, Reader, Writer, decode, encode};
pub use stored::Stored;
pub(crate) use stored::stored;

/// The bytes with which a paged index begins.
pub const PAGED_MAGIC: [u8; 8] = *b"\x89NWD\r\n\x1a\n";

/// An item's place in a space. Structures order rows as they like; users only ever see positions.
pub type Row = u32;
