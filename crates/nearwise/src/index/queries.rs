//! What may stand for the queries of a call.

use std::ops::Range;

use super::IntoItems;
use crate::error::{Flaw, Result};
use crate::search::Space;
use crate::spaces::custom::Custom;
use crate::spaces::fragments::{Fragments, Peptides, Pssm, Pssms};
use crate::spaces::sets::{Bits, Codes, Sets, TokenSets};
use crate::spaces::text::{Strings, Text};
use crate::spaces::vectors::{Matrix, Place, Places, Real, Vectors};

/// One query, a list of them, or [`EachItem`].
pub trait IntoQueries<S: Space> {
    #[doc(hidden)]
    fn into_queries(self, space: &S) -> Result<Asked<S>>;
}

pub enum Asked<S: Space> {
    Given(S::Queries, Vec<Flaw>),
    Items(Range<usize>),
}

/// The index's own items as the queries, in order of position. Each leaves itself out, but not its duplicates.
///
/// ```
/// use nearwise::{EachItem, Index, Text};
///
/// let index = Index::build(Text::levenshtein(["four", "four", "nine"])?)?;
/// assert_eq!(index.knn(EachItem::ALL, 1)?.positions(), [1, 0, 0]);
/// # Ok::<(), nearwise::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct EachItem(Range<usize>);

impl EachItem {
    /// All of them.
    pub const ALL: Self = Self(0..usize::MAX);

    /// Those in a range of positions, to take a large answer in parts.
    pub fn among(positions: Range<usize>) -> Self {
        Self(positions)
    }
}

impl<S: Space> IntoQueries<S> for EachItem {
    fn into_queries(self, _: &S) -> Result<Asked<S>> {
        Ok(Asked::Items(self.0))
    }
}

impl<T: Send + Sync + 'static> IntoQueries<Custom<T>> for Vec<T> {
    fn into_queries(self, space: &Custom<T>) -> Result<Asked<Custom<T>>> {
        Ok(Asked::Given(space.queries(self)?, Vec::new()))
    }
}

impl<T: Send + Sync + 'static, const N: usize> IntoQueries<Custom<T>> for [T; N] {
    fn into_queries(self, space: &Custom<T>) -> Result<Asked<Custom<T>>> {
        Vec::from(self).into_queries(space)
    }
}

impl<T: Clone + Send + Sync + 'static> IntoQueries<Custom<T>> for &[T] {
    fn into_queries(self, space: &Custom<T>) -> Result<Asked<Custom<T>>> {
        self.to_vec().into_queries(space)
    }
}

/// Lists the types that a space's `$check` takes as queries, and its `$alike` as new items, once `$items` has
/// converted them.
macro_rules! queries_of {
    ($space:ident::$check:ident, $alike:ident; $([$($generics:tt)*] $kind:ty: $given:ident => $items:expr;)*) => {$(
        queries_of! { $space::$check; [$($generics)*] $kind: $given => $items; }

        impl<$($generics)*> IntoItems<$space> for $kind {
            fn into_items(self, like: &$space, _: usize) -> Result<$space> {
                let $given = self;
                like.$alike($items.into())
            }
        }
    )*};
    ($space:ident::$check:ident; $([$($generics:tt)*] $kind:ty: $given:ident => $items:expr;)*) => {$(
        impl<$($generics)*> IntoQueries<$space> for $kind {
            fn into_queries(self, space: &$space) -> Result<Asked<$space>> {
                let $given = self;
                space.$check($items.into()).map(|(queries, flaws)| Asked::Given(queries, flaws))
            }
        }
    )*};
}

macro_rules! strings_as_queries_of {
    ($($space:ident),*) => {$(queries_of! {
        $space::queries, alike;
        [] Strings: strings => strings;
        [] &str: one => [one];
        [] &String: one => [one];
        [T: AsRef<str>] &[T]: many => many;
        [T: AsRef<str>] &Vec<T>: many => many;
        [T: AsRef<str>, const N: usize] &[T; N]: many => many;
    })*};
}

strings_as_queries_of!(Text, Fragments);

queries_of! {
    Fragments::peptide_queries, alike_peptides;
    [] Peptides: peptides => peptides;
}

queries_of! {
    Fragments::pssm_queries;
    [] Pssms: all => all;
    [] Pssm: one => [one];
    [] Vec<Pssm>: many => many;
}

queries_of! {
    Bits::queries, alike;
    [] Codes: codes => codes;
    [] u64: one => Codes::from_integers([one]);
    [] &[u64]: many => Codes::from_integers(many.iter().copied());
    [] &Vec<u64>: many => Codes::from_integers(many.iter().copied());
    [] &[u8]: one => Codes::from_bytes(one, one.len())?;
    [] &[bool]: one => Codes::from_bits(one, one.len())?;
}

queries_of! {
    Sets::queries, alike;
    [] TokenSets: sets => sets;
    [T: AsRef<str>] &[T]: one => [one];
    [T: AsRef<str>] &Vec<T>: one => [one];
    [T: AsRef<str>, const N: usize] &[T; N]: one => [one];
}

queries_of! {
    Vectors::queries, alike;
    [] Matrix: matrix => matrix;
    [T: Real] &[T]: one => Matrix::from_rows([one]);
    [T: Real] &Vec<T>: one => Matrix::from_rows([one]);
    [T: Real, const W: usize] &[T; W]: one => Matrix::from_rows([one]);
    [T: Real, const W: usize] &[[T; W]]: many => many;
    [T: Real, const W: usize] &Vec<[T; W]>: many => many;
    [T: Real, const W: usize, const N: usize] &[[T; W]; N]: many => many;
    [T: Real] &[Vec<T>]: many => many;
    [T: Real] &Vec<Vec<T>>: many => many;
}

queries_of! {
    Vectors::place_queries, alike_places;
    [] Places: places => places;
    [] Place: one => [one];
    [] &[Place]: many => many;
    [] &Vec<Place>: many => many;
}
