//! Edit distances: many short strings at once in `lanes`, one pair of any length in `pair`.

mod damerau;
mod lanes;
mod pair;
mod recurrence;
#[cfg(test)]
mod tests;

pub use lanes::{Count, Items, LANE_LENGTH, Masks, PADDING, Rows, append_masks, bound_rows};
pub use pair::Aligner;

/// Which edits are allowed. Each costs 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edits {
    /// Insert, delete, replace.
    Levenshtein,
    /// Insert, delete.
    Indel,
    /// Levenshtein's, and swapping two neighbours that no other edit touches.
    Osa,
    /// Levenshtein's, and swapping any two neighbours.
    Damerau,
    /// Replace, or append: a metric on all strings that counts mismatches between those of one length.
    Mismatches,
}

/// Called now and then in a long alignment, which ends if it fails.
pub type Poll<'a> = &'a dyn Fn() -> crate::error::Result<()>;
