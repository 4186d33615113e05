//! What may stand for the queries of a call.

use std::ops::Range;

use crate::error::{Flaw, Result};
use crate::search::Space;
use crate::spaces::text::{Strings, Text};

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

macro_rules! text_queries {
    ($([$($generics:tt)*] $kind:ty: $queries:ident => $strings:expr;)*) => {$(
        impl<$($generics)*> IntoQueries<Text> for $kind {
            fn into_queries(self, text: &Text) -> Result<Asked<Text>> {
                let $queries = self;
                text.queries(Strings::from($strings)).map(|(queries, flaws)| Asked::Given(queries, flaws))
            }
        }
    )*};
}

text_queries! {
    [] Strings: strings => strings;
    [] &str: one => [one];
    [] &String: one => [one];
    [T: AsRef<str>] &[T]: many => many;
    [T: AsRef<str>] &Vec<T>: many => many;
    [T: AsRef<str>, const N: usize] &[T; N]: many => many;
}
