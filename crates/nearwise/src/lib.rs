//! Exact similarity search in any metric space.
//!
//! Put items in a space, build an [`Index`] on it, and ask what is near. Whatever structure answers, the result is
//! that of a linear scan, ordered by distance and then by position.
//!
//! ```
//! use nearwise::{Index, Request, Text};
//!
//! let words = ["receive", "relieve", "recipe", "deceive"];
//! let index = Index::build(Text::levenshtein(&words)?)?;
//! for hit in index.knn("recieve", 3)? {
//!     println!("{} {}", words[hit.position], hit.distance);
//! }
//!
//! let found = index.search(&["recieve", "decieve"], &Request::within(2.0).limit(2))?;
//! assert_eq!(found.positions(), [1, 0, 1, 3]);
//! # Ok::<(), nearwise::Error>(())
//! ```
//!
//! | For | See |
//! |---|---|
//! | Items and their distances | [`Text`], [`Vectors`], [`Bits`], [`Sets`], [`Fragments`], and [`Custom`] for your own |
//! | Thresholds, masks and approximation | [`Request`] |
//! | Choosing a structure, threads and progress | [`Builder`], [`Method`] |
//! | Pairs and groups | [`Index::pairs`], [`Index::groups`] |
//! | Files and updates | [`Index::save`], [`Index::add`], [`IndexWriter`] |
//! | An index that stays on disk, and changes there | `paged` |
//! | A metric that is chosen at run time | [`any`] |
//! | Whether an index helps | [`analysis`] |
//!
//! No feature is on by default. `paged` adds indexes that lie on disk, and `report` an analysis as JSON or HTML.
//!
//! It is not for approximate search in billions of vectors: use a graph index there.

// A module imports only those that stand below it here.
pub mod any;

pub mod analysis;

mod join;

mod index;

mod spaces;

mod tuned;

mod classic;

mod search;

mod kernel;

mod store;

mod error;

#[cfg(test)]
mod conformance;

pub use error::{Cause, Error, Fault, Flaw, Invalid, Result};
#[cfg(feature = "paged")]
pub use index::paged;
pub use index::{
    Attachment, Blocks, Builder, EachItem, Found, Hit, Index, IndexFile, IndexWriter, Info, IntoItems, IntoQueries,
    Nearest, Request, Stats, Symmetric, Threshold,
};
pub use join::{Grouping, Groups, PairChunks, Pairs};
pub use search::{Cost, Item, Method, PivotSelection, Plan, Progress, Similarity, Space, Storable, Structure, Watcher};
pub use spaces::custom::{Custom, Functions, Measured, Number};
pub use spaces::fragments::{Fragments, Location, Peptides, Pssm, Pssms, Record, Sequences, Substitution};
pub use spaces::sets::{Bits, Codes, SetMetric, SetSpace, Sets, TokenSets};
pub use spaces::text::{Fold, Labels, Strings, Text, TextMetric};
pub use spaces::vectors::{Matrix, Place, Places, Real, VectorMetric, Vectors, kilometres};
pub use store::Array;
#[doc(hidden)]
pub use store::reserved;
