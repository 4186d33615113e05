//! What can go wrong.

use std::fmt;
use std::sync::Arc;

/// The result of anything that can fail in this crate.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a build or a query gave no answer.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An item cannot be indexed.
    #[error("row {0}")]
    Item(Flaw),
    /// A query cannot be asked.
    #[error("query {0}")]
    Query(Flaw),
    /// The items or queries as a whole do not suit the index.
    #[error("{0}")]
    Input(String),
    /// An option is out of range, or does not apply.
    #[error("{0}")]
    Usage(String),
    /// The answer would not fit in the memory allowed for it.
    #[error(
        "the result needs more than {limit} bytes; use count, iter_pairs, a limit, a smaller radius or fewer queries"
    )]
    TooLarge {
        /// The bytes allowed.
        limit: usize,
    },
    /// A function that was claimed to be a metric or a quasi-metric is none, or a decision function changes too fast.
    #[error("{cause}")]
    NotAMetric {
        /// The items that show it.
        positions: Vec<usize>,
        /// What they show, in words.
        cause: String,
    },
    /// The user's own function failed.
    #[error("{}", .0.get())]
    Function(Cause),
    /// A file is no sound index.
    #[error("{name} {fault}")]
    File {
        /// Its path.
        name: String,
        /// What is wrong with it.
        fault: Fault,
    },
    /// A file could not be read or written.
    #[error("{name}: {}", cause.get())]
    Io {
        /// Its path.
        name: String,
        /// A [`std::io::Error`].
        cause: Cause,
    },
    /// The watcher asked to stop.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    pub(crate) fn io(name: &str, error: std::io::Error) -> Self {
        Self::Io { name: name.into(), cause: Cause::new(error) }
    }
}

/// What is wrong with an index file.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// It does not begin as one.
    #[error("is not a nearwise index")]
    Foreign,
    /// It is a paged index, and was to be loaded.
    #[error("is a paged index, which is opened, not loaded")]
    Paged,
    /// It is a saved index, and was to be opened as a paged one.
    #[error("is a saved index, which is loaded, not opened")]
    Saved,
    /// It ends too soon.
    #[error("is truncated: it is shorter than when it was saved")]
    Truncated,
    /// Some of its bytes have changed.
    #[error("is damaged: its bytes are not those that were saved")]
    Damaged,
    /// It has this format, which came after this release.
    #[error("has format {0}, which needs a newer release of nearwise")]
    Newer(u32),
}

/// The error that a user's function or the system returned. Two are equal if they are the same one.
#[derive(Clone, Debug)]
pub struct Cause(Arc<dyn std::error::Error + Send + Sync>);

impl Cause {
    pub(crate) fn new(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self(error.into().into())
    }

    /// The error as it was returned; `downcast_ref` gives its type back.
    pub fn get(&self) -> &(dyn std::error::Error + Send + Sync + 'static) {
        &*self.0
    }
}

impl PartialEq for Cause {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// What is wrong with one row of the input.
#[derive(Clone, Debug, PartialEq)]
pub struct Flaw {
    /// The row, counted from 0.
    pub row: usize,
    /// The column, counted from 0, where the row has columns and one is to blame.
    pub column: Option<usize>,
    /// The cause, in words.
    pub cause: String,
}

/// What to do about flawed rows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Invalid {
    /// The first is an error.
    #[default]
    Refuse,
    /// Missing values are left out, and any other flaw is an error.
    SkipMissing,
    /// All are left out.
    Skip,
}

impl Invalid {
    pub(crate) fn first_refused(self, flaws: &[Flaw]) -> Option<Flaw> {
        flaws.iter().find(|flaw| self == Self::Refuse || (self == Self::SkipMissing && !flaw.is_missing())).cloned()
    }
}

impl Flaw {
    /// The cause of a row that has no value, such as a null or a blank cell.
    pub const MISSING: &str = "the value is missing";

    /// Whether the row has no value, rather than a bad one.
    pub fn is_missing(&self) -> bool {
        self.cause == Self::MISSING
    }

    /// A flaw of a whole row.
    pub fn new(row: usize, cause: impl Into<String>) -> Self {
        Self { row, column: None, cause: cause.into() }
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.column {
            Some(column) => write!(f, "{}, column {column}: {}", self.row, self.cause),
            None => write!(f, "{}: {}", self.row, self.cause),
        }
    }
}

/// Those of `count` rows that have no flaw. The flaws are in order, one to a row.
pub(crate) fn sound_rows(count: usize, flaws: &[Flaw]) -> Vec<u32> {
    let mut rows = Vec::from_iter(0..count as u32);
    if !flaws.is_empty() {
        let mut flawed = flaws.iter().map(|flaw| flaw.row as u32).peekable();
        rows.retain(|row| flawed.next_if_eq(row).is_none());
    }
    rows
}

/// Both lists as one, in order and one to a row. Where both have a row, the first list's flaw stays.
pub(crate) fn merged_flaws(mut flaws: Vec<Flaw>, others: Vec<Flaw>) -> Vec<Flaw> {
    flaws.extend(others);
    flaws.sort_by_key(|flaw| flaw.row);
    flaws.dedup_by_key(|flaw| flaw.row);
    flaws
}

/// The flaws of a range of rows, counted from its start.
pub(crate) fn flaws_among(flaws: &[Flaw], rows: &std::ops::Range<usize>) -> Vec<Flaw> {
    let later = flaws[flaws.partition_point(|flaw| flaw.row < rows.start)..].iter();
    later
        .take_while(|flaw| flaw.row < rows.end)
        .map(|flaw| Flaw { row: flaw.row - rows.start, ..flaw.clone() })
        .collect()
}

/// Fails with [`Error::Usage`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::Error::Usage(format!($($message)+)));
        }
    };
}
pub(crate) use require;

/// The value that `name` stands for, or an error that lists the names of this `kind`.
pub(crate) fn by_name<T: Copy>(kind: &str, name: &str, known: &[(&str, T)]) -> Result<T> {
    known.iter().find(|entry| entry.0 == name).map(|entry| entry.1).ok_or_else(|| unknown(kind, name, names(known)))
}

pub(crate) fn unknown<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    Error::Usage(format!("unknown {kind} {name:?}; choose from: {}", known.collect::<Vec<_>>().join(", ")))
}

pub(crate) fn names<'a, T>(known: &[(&'a str, T)]) -> impl Iterator<Item = &'a str> {
    known.iter().map(|entry| entry.0)
}
