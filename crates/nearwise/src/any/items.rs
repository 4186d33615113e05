//! Items and queries of any kind.

use std::ops::Range;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::index::{Asked, EachItem, IntoQueries};
use crate::spaces::custom::Custom;
use crate::spaces::fragments::{Fragments, Peptides, Pssms};
use crate::spaces::sets::{Bits, Codes, Sets, TokenSets};
use crate::spaces::text::{Strings, Text};
use crate::spaces::vectors::{Matrix, Places, Vectors};

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident($rows:ty) $name:literal,)*) => {
        /// A kind of item.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Kind {
            $($(#[$doc])* $kind,)*
        }

        impl Kind {
            /// What such items are called.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name,)*
                }
            }
        }

        /// Items or queries of any kind.
        #[derive(Clone, Debug)]
        pub enum Items {
            $($(#[$doc])* $kind($rows),)*
        }

        impl Items {
            /// Which kind they are.
            pub fn kind(&self) -> Kind {
                match self {
                    $(Self::$kind(_) => Kind::$kind,)*
                }
            }

            /// The number of rows.
            pub fn len(&self) -> usize {
                match self {
                    $(Self::$kind(rows) => rows.len(),)*
                }
            }

            /// Whether there are no rows.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// Some of the rows. Panics if they are out of range.
            pub fn slice(&self, range: Range<usize>) -> Self {
                match self {
                    $(Self::$kind(rows) => Self::$kind(rows.slice(range)),)*
                }
            }
        }
    };
}

kinds! {
    /// Strings.
    Text(Strings) "text",
    /// Rows of numbers.
    Vectors(Matrix) "vectors",
    /// Latitudes and longitudes.
    Places(Places) "places",
    /// Bit strings.
    Bits(Codes) "bits",
    /// Sets of tokens.
    Sets(TokenSets) "sets",
    /// Whole peptides, or windows on proteins.
    Peptides(Peptides) "peptides",
    /// Position-specific scores, which can only be queries.
    Pssms(Pssms) "position-specific scores",
}

/// An item of a user's own distance, whose function knows its type.
pub type Object = Arc<dyn std::any::Any + Send + Sync>;

/// The queries of a call.
#[derive(Clone, Debug)]
pub enum Queries {
    /// Of the index's kind.
    Given(Items),
    /// The index's own items.
    Each(EachItem),
    /// For an index of a user's own distance.
    Objects(Vec<Object>),
}

impl From<Items> for Queries {
    fn from(items: Items) -> Self {
        Self::Given(items)
    }
}

/// Lists the kinds of queries that each space takes.
macro_rules! takes {
    ($($space:ty: $($kind:ident)|+,)*) => {$(
        impl IntoQueries<$space> for Queries {
            fn into_queries(self, space: &$space) -> Result<Asked<$space>> {
                match self {
                    Self::Each(items) => items.into_queries(space),
                    $(Self::Given(Items::$kind(rows)) => rows.into_queries(space),)+
                    Self::Given(other) => Err(other.unsuited(crate::search::Space::geometry(space).metric)),
                    Self::Objects(_) => Err(Error::Input("a built-in metric does not measure objects".into())),
                }
            }
        }
    )*};
}

takes! {
    Text: Text,
    Vectors: Vectors | Places,
    Bits: Bits,
    Sets: Sets,
    Fragments: Peptides | Pssms | Text,
}

impl IntoQueries<Custom<Object>> for Queries {
    fn into_queries(self, space: &Custom<Object>) -> Result<Asked<Custom<Object>>> {
        match self {
            Self::Each(items) => items.into_queries(space),
            Self::Objects(objects) => objects.into_queries(space),
            Self::Given(other) => Err(other.unsuited("a function of objects")),
        }
    }
}

impl Items {
    pub(super) fn unsuited(&self, metric: &str) -> Error {
        Error::Input(format!("{metric} does not measure {}", self.kind().name()))
    }
}
