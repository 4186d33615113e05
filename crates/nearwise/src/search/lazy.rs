//! A structure that is built once doing without it has cost as much as building it.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use crate::error::Result;

/// Work is counted in rough processor cycles. Nobody ever waits for a build: a search that finds the structure
/// missing does without, so there is no lock for a forked child to inherit.
pub struct Lazy<T> {
    built: OnceLock<T>,
    /// The process in which a thread is building, or 0.
    builder: AtomicU32,
    /// The work that the structure would have saved: before the last round, and in it.
    earlier: AtomicU64,
    recent: AtomicU64,
}

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self { built: OnceLock::new(), builder: 0.into(), earlier: 0.into(), recent: 0.into() }
    }
}

impl<T> Lazy<T> {
    #[inline]
    pub fn get(&self) -> Option<&T> {
        self.built.get()
    }

    #[inline]
    pub fn charge(&self, work: u64) {
        if work > 0 {
            self.recent.fetch_add(work, Relaxed);
        }
    }

    /// Ends a round, and says whether the structure is missing and would repay `price` by the end of `ahead` more
    /// rounds like it.
    #[inline]
    pub fn is_due(&self, price: u64, ahead: f64) -> bool {
        if self.get().is_some() || self.recent.load(Relaxed) == 0 {
            return false;
        }
        let recent = self.recent.swap(0, Relaxed);
        let spent = self.earlier.fetch_add(recent, Relaxed) + recent;
        spent as f64 + ahead * recent as f64 >= price as f64
    }

    /// For what a call cannot do without. Threads that meet here each build it, and one copy stays.
    pub fn get_or_build(&self, build: impl FnOnce() -> T) -> &T {
        self.get().unwrap_or_else(|| {
            let built = build();
            self.built.get_or_init(|| built)
        })
    }

    /// Builds the structure, unless it is there or another thread is at it.
    pub fn build(&self, build: impl FnOnce() -> Result<T>) -> Result<()> {
        if self.get().is_some() {
            return Ok(());
        }
        let process = std::process::id();
        if self.builder.swap(process, Relaxed) == process {
            return Ok(());
        }
        let outcome = build().map(|built| drop(self.built.set(built)));
        self.builder.store(0, Relaxed);
        outcome
    }
}
