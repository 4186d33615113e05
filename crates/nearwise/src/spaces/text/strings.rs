//! Strings as users hand them over.

use std::ops::Range;

use crate::error::{Flaw, flaws_among};

/// A list of strings in one buffer, some of which may be missing. Anything that yields strings converts into it.
///
/// ```
/// use nearwise::{Flaw, Index, Invalid, Strings, Text};
///
/// let mut names = Strings::from(["Ada"]);
/// names.push_invalid(Flaw::MISSING);
/// names.push("Ida");
/// let index = Index::builder().invalid(Invalid::Skip).build(Text::levenshtein(names)?)?;
/// assert_eq!(index.knn("Ida", 3)?.positions(), [2, 0]);
/// # Ok::<(), nearwise::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Strings {
    pub(super) text: String,
    /// Where each string begins, and one more.
    pub(super) starts: Vec<u64>,
    pub(super) flaws: Vec<Flaw>,
}

impl Strings {
    /// An empty list with room for `rows` strings of `bytes` bytes in all.
    pub fn with_capacity(rows: usize, bytes: usize) -> Self {
        let mut starts = Vec::with_capacity(rows + 1);
        starts.push(0);
        Self { text: String::with_capacity(bytes), starts, flaws: Vec::new() }
    }

    /// Adds a string.
    #[inline]
    pub fn push(&mut self, string: &str) {
        self.text.push_str(string);
        self.starts.push(self.text.len() as u64);
    }

    /// Adds a row that holds no string, and says why. It is an error unless invalid rows are skipped.
    pub fn push_invalid(&mut self, cause: impl Into<String>) {
        self.flaws.push(Flaw::new(self.len(), cause));
        self.push("");
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn bytes(&self) -> usize {
        self.text.len() + size_of_val(&*self.starts)
    }

    /// The rows that hold no string, in order.
    pub fn flaws(&self) -> &[Flaw] {
        &self.flaws
    }

    pub(crate) fn slice(&self, rows: Range<usize>) -> Self {
        Self { flaws: flaws_among(&self.flaws, &rows), ..rows.map(|row| self.get(row)).into() }
    }

    /// The string of a row; an empty one if it is invalid. Panics if there is no such row.
    #[inline]
    pub fn get(&self, row: usize) -> &str {
        &self.text[self.starts[row] as usize..self.starts[row + 1] as usize]
    }
}

impl<I: IntoIterator<Item: AsRef<str>>> From<I> for Strings {
    fn from(strings: I) -> Self {
        let strings = strings.into_iter();
        let mut all = Self::with_capacity(strings.size_hint().0, 0);
        strings.for_each(|string| all.push(string.as_ref()));
        all
    }
}
