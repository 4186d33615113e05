//! The rows that were left out. An update that skips more does not copy them all.

use crate::error::Flaw;
use crate::search::Lazy;
use crate::store::Parts;

#[derive(Default)]
pub struct Skipped {
    parts: Parts<Vec<Flaw>>,
    joined: Lazy<Vec<Flaw>>,
}

impl Skipped {
    pub fn followed_by(&self, flaws: Vec<Flaw>) -> Self {
        let mut parts = self.parts.clone();
        parts.push(flaws.len(), flaws, |earlier, later| earlier.iter().cloned().chain(later).collect());
        Self { parts, joined: Lazy::default() }
    }

    /// In order of position.
    pub fn all(&self) -> &[Flaw] {
        match self.parts.iter().next() {
            Some(only) if self.parts.iter().len() == 1 => only,
            _ => self.joined.get_or_build(|| self.parts.iter().flatten().cloned().collect()),
        }
    }

    pub fn has(&self, position: usize) -> bool {
        self.parts.iter().any(|part| part.binary_search_by_key(&position, |flaw| flaw.row).is_ok())
    }
}
