//! The methods by name, and their options.

use std::str::FromStr;

use crate::error::{Error, Result, by_name, names, require};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    #[default]
    Auto,
    Scan,
    BitSlices,
    Pigeonhole,
    BoxTree,
    ByteSketch,
    VpTree,
}

const KINDS: &[(&str, Kind)] = &[
    ("auto", Kind::Auto),
    ("scan", Kind::Scan),
    ("bit-slices", Kind::BitSlices),
    ("pigeonhole", Kind::Pigeonhole),
    ("box-tree", Kind::BoxTree),
    ("byte-sketch", Kind::ByteSketch),
    ("vp-tree", Kind::VpTree),
];

/// Which structure to build, with its options. No choice changes an answer.
///
/// ```
/// use nearwise::Method;
///
/// assert_eq!("vp-tree".parse::<Method>()?.arity(4), Method::vp_tree().arity(4));
/// # Ok::<(), nearwise::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Method {
    pub(crate) kind: Kind,
    pub(crate) arity: Option<usize>,
    pub(crate) inner_share: Option<f64>,
    pub(crate) leaf_size: Option<usize>,
}

impl Method {
    /// Lets nearwise choose. The default.
    pub fn auto() -> Self {
        Self::of(Kind::Auto)
    }

    /// Measures every item for every query.
    pub fn scan() -> Self {
        Self::of(Kind::Scan)
    }

    /// One bitmap for each feature of the items.
    pub fn bit_slices() -> Self {
        Self::of(Kind::BitSlices)
    }

    /// One table for each piece of the items.
    pub fn pigeonhole() -> Self {
        Self::of(Kind::Pigeonhole)
    }

    /// Nested boxes round vectors of few dimensions.
    pub fn box_tree() -> Self {
        Self::of(Kind::BoxTree)
    }

    /// Byte codes of vectors of many dimensions.
    pub fn byte_sketch() -> Self {
        Self::of(Kind::ByteSketch)
    }

    /// The vantage-point tree.
    pub fn vp_tree() -> Self {
        Self::of(Kind::VpTree)
    }

    fn of(kind: Kind) -> Self {
        Self { kind, ..Self::default() }
    }

    /// The children of a node.
    pub fn arity(self, arity: usize) -> Self {
        Self { arity: Some(arity), ..self }
    }

    /// The share of a node's items that goes to its innermost child.
    pub fn inner_share(self, share: f64) -> Self {
        Self { inner_share: Some(share), ..self }
    }

    /// The most items in a leaf.
    pub fn leaf_size(self, size: usize) -> Self {
        Self { leaf_size: Some(size), ..self }
    }

    /// The name that [`str::parse`] takes.
    pub fn name(&self) -> &'static str {
        KINDS.iter().find(|entry| entry.1 == self.kind).expect("every kind has a name").0
    }

    /// The names of all methods.
    pub fn names() -> impl Iterator<Item = &'static str> {
        names(KINDS)
    }

    pub(crate) fn check(&self) -> Result<()> {
        let taken: &[&str] = match self.kind {
            Kind::VpTree => &["arity", "inner_share", "leaf_size"],
            _ => &[],
        };
        let given = [
            ("arity", self.arity.map(|arity| arity >= 2), "at least 2"),
            ("inner_share", self.inner_share.map(|share| 0.0 < share && share < 1.0), "between 0 and 1"),
            ("leaf_size", self.leaf_size.map(|size| size >= 1), "at least 1"),
        ];
        for (option, valid, range) in given {
            require!(valid.is_none() || taken.contains(&option), "{option} does not apply to method {}", self.name());
            require!(valid != Some(false), "{option} must be {range}");
        }
        Ok(())
    }

    pub(crate) fn unsuited(&self, metric: &str) -> Error {
        Error::Usage(format!("method {} does not apply to {metric}", self.name()))
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        by_name("method", name, KINDS).map(Self::of)
    }
}
