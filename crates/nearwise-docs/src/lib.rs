//! The pages that hold Rust. They lie outside the published crates, whose own tests therefore cannot read them.

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;
