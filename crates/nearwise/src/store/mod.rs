//! Flat arrays, from which every space and structure is made, and the file that holds them.

mod array;
mod container;
mod draft;
mod grouping;
mod guard;
mod memory;
mod nameless;
mod parts;
mod record;
mod stored;
mod unchecked;

pub use array::Array;
pub use container::{Container, FORMAT, MAGIC};
pub use draft::Draft;
pub use grouping::{CountingSort, group_by_key, split_by_sizes};
pub use guard::Guard;
pub use memory::{reserved, zeroed};
pub use parts::Parts;
pub use record::{Body, Reader, Writer, decode, encode};
pub use stored::Stored;
pub(crate) use stored::stored;
pub use unchecked::Unchecked;

/// The bytes with which a paged index begins.
pub const PAGED_MAGIC: [u8; 8] = *b"\x89NWD\r\n\x1a\n";

/// An item's place in a space. Structures order rows as they like; users only ever see positions.
pub type Row = u32;
