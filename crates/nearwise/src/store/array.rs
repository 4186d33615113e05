//! An immutable array that is either owned or a view of shared bytes, such as a mapped file.
#![allow(unsafe_code, reason = "a slice that lives beside its owner")]

use std::any::Any;
use std::ops::{Deref, Range};
use std::ptr::NonNull;
use std::sync::Arc;

use zerocopy::{FromBytes, Immutable, IntoBytes};

/// An immutable array, owned or mapped. It reads like a slice in both cases, and a clone shares the values.
pub struct Array<T> {
    values: NonNull<[T]>,
    /// `None` only for no values.
    owner: Option<Arc<dyn Any + Send + Sync>>,
}

// SAFETY: an array only hands out `&[T]`, and its owner is `Send + Sync`.
unsafe impl<T: Sync> Send for Array<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for Array<T> {}

impl<T> Array<T> {
    /// Views a range of `owner`'s bytes in place. `None` if the range is outside them, misaligned or no whole
    /// number of values.
    pub fn mapped<O>(owner: &Arc<O>, bytes: Range<usize>) -> Option<Self>
    where
        O: AsRef<[u8]> + Send + Sync + 'static,
        T: FromBytes + Immutable,
    {
        let values = <[T]>::ref_from_bytes(O::as_ref(owner).get(bytes)?).ok()?;
        Some(Self { values: values.into(), owner: Some(owner.clone()) })
    }

    /// Some of the values, shared. Panics if they are out of range.
    pub(crate) fn slice(&self, range: Range<usize>) -> Self {
        Self { values: self[range].into(), owner: self.owner.clone() }
    }

    pub(crate) fn as_byte_array(&self) -> Array<u8>
    where
        T: IntoBytes + Immutable,
    {
        Array { values: self.as_bytes().into(), owner: self.owner.clone() }
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&**self)
    }
}

impl Array<u8> {
    /// As [`Self::mapped`], of these bytes.
    pub(super) fn view<T: FromBytes + Immutable>(&self, bytes: Range<usize>) -> Option<Array<T>> {
        Some(Array { values: <[T]>::ref_from_bytes(self.get(bytes)?).ok()?.into(), owner: self.owner.clone() })
    }
}

impl<T: Send + Sync + 'static> From<Vec<T>> for Array<T> {
    fn from(mut values: Vec<T>) -> Self {
        values.shrink_to_fit();
        let owner = Arc::new(values);
        Self { values: owner.as_slice().into(), owner: Some(owner) }
    }
}

impl<T: Send + Sync + 'static> FromIterator<T> for Array<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl<T: Send + Sync + 'static> Default for Array<T> {
    fn default() -> Self {
        Self { values: NonNull::from(&[]), owner: None }
    }
}

impl<T> Clone for Array<T> {
    fn clone(&self) -> Self {
        Self { values: self.values, owner: self.owner.clone() }
    }
}

impl<T> Deref for Array<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: `values` is empty, or was borrowed from the value behind `owner`, which cannot move, be dropped or be borrowed
        // mutably while this array holds its `Arc`.
        unsafe { self.values.as_ref() }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_mapped_array_equals_the_owned_one_and_outlives_its_handle() {
        let owned: Array<u32> = (0..1000).collect();
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(owned.as_bytes()).unwrap();
        // SAFETY: nothing else can reach this unnamed file.
        let map = Arc::new(unsafe { memmap2::Mmap::map(&file) }.unwrap());
        for bad in [1..5, 0..6, 0..4004] {
            assert!(Array::<u32>::mapped(&map, bad).is_none());
        }
        let mapped = Array::<u32>::mapped(&map, 40..4000).unwrap();
        drop(map);
        assert_eq!(*mapped.clone(), owned[10..]);
    }
}
