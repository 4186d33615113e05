//! Items one by one as bytes, for the pages of an index on disk. docs/disk.md gives the bytes of each kind.

use std::any::Any;
use std::sync::Arc;

use super::fragments::Fragments;
use super::sets::{Bits, Sets};
use super::text::Text;
use super::vectors::Vectors;
use crate::error::{Error, Fault, Result};
use crate::search::{Space, Storable};
use crate::store::{Row, Stored, decode, encode};

/// An item's position and its bytes.
pub type Item<'a> = (u32, &'a [u8]);

/// A built-in space. Its items can lie in pages.
pub trait Pageable: Storable + Stored {
    #[doc(hidden)]
    fn pack(&self, row: Row) -> Vec<u8>;

    /// A space of these items, in the form of this one.
    #[doc(hidden)]
    fn unpack(&self, items: &[Item]) -> Option<Self>;

    /// Its *form*: a space with its metric and all that is known of its items, such as their width, but none of them.
    /// It covers the items of an `earlier` form too.
    #[doc(hidden)]
    fn form(&self, earlier: Option<&Self>) -> Result<Self>;

    /// One of the queries alone, if these items need it in terms of their own.
    #[doc(hidden)]
    fn translated_one(&self, _queries: &Self::Queries, _query: usize) -> Option<Self::Queries> {
        None
    }
}

/// What [`Pageable`] says, for a user's items too.
pub trait Packing<S: Space>: Send + Sync {
    fn name(&self) -> &'static str;
    fn pack(&self, space: &S, row: Row) -> Result<Vec<u8>>;
    fn unpack(&self, form: &S, items: &[Item]) -> Result<S>;
    fn write_form(&self, space: &S, earlier: Option<&S>) -> Result<Vec<u8>>;
    fn read_form(&self, record: &[u8]) -> Result<S>;

    fn translated_one(&self, _items: &S, _queries: &S::Queries, _query: usize) -> Option<S::Queries> {
        None
    }
}

pub struct BuiltIn;

impl<S: Pageable> Packing<S> for BuiltIn {
    fn name(&self) -> &'static str {
        S::NAME
    }

    fn pack(&self, space: &S, row: Row) -> Result<Vec<u8>> {
        Ok(space.pack(row))
    }

    fn unpack(&self, form: &S, items: &[Item]) -> Result<S> {
        form.unpack(items).ok_or(Error::File { name: String::new(), fault: Fault::Damaged })
    }

    fn write_form(&self, space: &S, earlier: Option<&S>) -> Result<Vec<u8>> {
        space.form(earlier).map(|form| encode(&form))
    }

    fn read_form(&self, record: &[u8]) -> Result<S> {
        decode(record)
    }

    fn translated_one(&self, items: &S, queries: &S::Queries, query: usize) -> Option<S::Queries> {
        items.translated_one(queries, query)
    }
}

/// For code that takes any space: `None` unless it is a built-in one.
pub fn built_in<S: Space>() -> Option<Arc<dyn Packing<S>>> {
    fn of<S: Pageable>() -> Box<dyn Any> {
        Box::new(Arc::new(BuiltIn) as Arc<dyn Packing<S>>)
    }
    let all = [of::<Text>(), of::<Vectors>(), of::<Bits>(), of::<Sets>(), of::<Fragments>()];
    all.into_iter().find_map(|packing| packing.downcast().ok().map(|own| *own))
}
