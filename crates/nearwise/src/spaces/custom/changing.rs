//! Adding a user's items, and merging segments of them.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{Custom, Objects};
use crate::error::Result;
use crate::store::Row;

impl<T> Custom<T> {
    pub(super) fn with(&self, items: Objects<T>) -> Self {
        let (distance, split) = (self.distance.clone(), self.split.clone());
        let (integers, decisions) = (Arc::new(self.integers.load(Relaxed).into()), Arc::default());
        Self { items, distance, integers, split, decisions, ..*self }
    }

    /// The first item takes this position.
    pub(crate) fn alike(&self, items: Vec<T>, first: usize) -> Self {
        self.with(Objects::items(items, first))
    }

    /// Each item with its position.
    pub(crate) fn items(&self) -> impl Iterator<Item = (usize, &T)> {
        (0..self.items.rows.len() as Row).map(|row| self.items.entry(row)).map(|entry| (entry.0 as usize, &entry.1))
    }
}

pub fn merged<T>(parts: &[(&Custom<T>, &[Row])]) -> Result<Custom<T>> {
    let entries = parts.iter().flat_map(|(part, rows)| rows.iter().map(|&row| part.items.entry(row).clone()));
    Ok(parts[0].0.with(Objects::numbered(entries.collect())))
}
