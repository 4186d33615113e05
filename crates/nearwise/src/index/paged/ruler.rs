//! The distances between packed items: all that an update knows of a space.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::layout::Entry;
use crate::classic::shared::{Distances, Margin, Measure, rounded_up};
use crate::error::{Error, Result};
use crate::search::Context;
use crate::spaces::packing::Item;
use crate::store::Row;

pub type Unpack<'a> = &'a (dyn Fn(&[Item]) -> Result<Box<dyn Measure>> + Sync);

pub struct Ruler<'a> {
    pub unpack: Unpack<'a>,
    pub margin: Margin,
    /// Whether the metric is only said to be one.
    pub is_claimed: bool,
    pub seed: u64,
    pub evaluations: AtomicU64,
    pub cx: &'a Context<'a>,
}

impl Ruler<'_> {
    /// Lends `task` the distances between these entries, which are its rows.
    pub fn among<'e, T>(
        &self,
        entries: impl IntoIterator<Item = &'e Entry>,
        task: impl FnOnce(&Distances) -> Result<T>,
    ) -> Result<T> {
        let items = Vec::from_iter(entries.into_iter().map(Entry::item));
        let space = (self.unpack)(&items)?;
        let distances = Distances::new(&*space, self.seed, self.cx);
        let outcome = task(&distances);
        self.evaluations.fetch_add(distances.evaluations(), Relaxed);
        outcome.map_err(|error| {
            let Error::NotAMetric { positions: rows, cause } = error else { return error };
            let positions = Vec::from_iter(rows.iter().map(|&row| items[row].0 as usize));
            Error::NotAMetric { cause: format!("{cause} (counted in a page; in all, rows {positions:?})"), positions }
        })
    }

    /// Under a mere claim, measures two rows against all, so that later distances close triangles with them. It stays
    /// on this thread, so a task may call it.
    pub fn add_witnesses(&self, distances: &Distances) -> Result<()> {
        let rows = Vec::from_iter(0..distances.rows as Row);
        for witness in [rows.len() / 3, rows.len() - 1].into_iter().filter(|_| self.is_claimed) {
            distances.audit.witness(rows[witness], &distances.measure(rows[witness], &rows)?);
        }
        Ok(())
    }

    /// The distance from each of the entries to a centre.
    pub fn to<'e>(&self, centre: &'e Entry, entries: impl IntoIterator<Item = &'e Entry>) -> Result<Vec<f32>> {
        self.among([centre].into_iter().chain(entries), |distances| {
            let pairs = distances.measure(0, &Vec::from_iter(1..distances.rows as Row))?;
            Ok(pairs.iter().map(|pair| pair.to).collect())
        })
    }

    /// Makes `centre` the parent of the entries.
    pub fn adopt(&self, centre: &Entry, entries: &mut [Entry]) -> Result<()> {
        let distances = self.to(centre, &*entries)?;
        entries.iter_mut().zip(distances).for_each(|(entry, distance)| entry.to_parent = distance);
        Ok(())
    }

    /// No less than a measured distance and a radius together, whatever was rounded.
    pub fn beyond(&self, distance: f32, radius: f32) -> f32 {
        let most = self.margin.widen(distance.into(), distance.into()).most;
        if radius == 0.0 { most } else { rounded_up(f64::from(most) + f64::from(radius)).next_up() }
    }

    /// A radius round their parent that covers the entries, and all below them.
    pub fn cover(&self, entries: &[Entry]) -> f32 {
        entries.iter().map(|entry| self.beyond(entry.to_parent, entry.radius())).fold(0.0, f32::max)
    }
}
