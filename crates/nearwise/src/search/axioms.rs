//! What classic indexes may take for granted about a space's pruning distances.

use super::Context;
use crate::error::Result;
use crate::store::Row;

#[derive(Clone, Copy, Debug)]
pub struct Axioms {
    pub trust: Trust,
    /// Whether the distance back may differ.
    pub directed: bool,
    /// Whether the distances are those of points in a Hilbert space.
    pub hilbert: bool,
    /// Whether they are the reported distances, so that they also bound those from above.
    pub reported: bool,
}

impl Axioms {
    pub const METRIC: Self = Self { trust: Trust::Proved, directed: false, hilbert: false, reported: false };
}

/// How sure the triangle inequality is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trust {
    Proved,
    /// The user says so, and the build tests it.
    Claimed,
    None,
}

/// The user's source of 1-Lipschitz functions.
pub trait Decisions: Sync {
    /// New functions for these rows, each as its number for [`Probe::decide`](super::Probe::decide) and its values.
    fn choose(&self, rows: &[Row], cx: &Context) -> Result<Vec<(u32, Vec<f64>)>>;
}
