//! How hard the data is, which index suits it, and why. The [`models`] explain, and measurement chooses.
//!
//! ```
//! use nearwise::analysis::{Difficulty, Study};
//! use nearwise::{Custom, EachItem, Index};
//!
//! let index = Index::build(Custom::metric(0..2000_u32, |a, b| a.abs_diff(*b)))?;
//! let report = Study::knn(3).budget(200_000).analyze(&index, EachItem::ALL)?;
//! assert_eq!((report.median_nn, report.difficulty), (1.0, Difficulty::Easy));
//! println!("{report}");
//! # Ok::<(), nearwise::Error>(())
//! ```

pub mod datasets;
pub mod models;

mod advice;
mod axioms;
mod compare;
mod lab;
mod metered;
mod neighbours;
#[cfg(feature = "paged")]
mod paged;
mod report;
mod statistics;
mod study;
mod subject;
mod survey;
#[cfg(test)]
mod tests;
mod trials;
mod verdict;

pub use compare::{Lineup, PageUse, Standing};
pub use report::{
    Axiom, Concentration, Difficulty, Family, Histogram, Race, Report, Retrieval, Trial, Violation, Workload,
};
pub use study::Study;
