//! Calling the user's function, and checking what it returns.

use std::collections::hash_map::Entry;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::{Custom, Decision, Number};
use crate::error::{Error, Result};
use crate::kernel::{dispatch, prefetch};
use crate::search::{Batch, Collector, Context, Evaluation, Probe};
use crate::store::Row;

/// Some of a shared list of items or queries.
pub struct Objects<T> {
    /// Each with its position, or its place in the batch. Segments share items with those that they merge into.
    pub(super) all: Arc<Vec<Arc<(u32, T)>>>,
    pub(super) rows: Vec<Row>,
    are_items: bool,
    /// For one query that is asked repeatedly, its distances so far, by position and direction.
    known: Option<Mutex<HashMap<(Row, bool), Number>>>,
}

impl<T> Objects<T> {
    pub(super) fn items(all: impl IntoIterator<Item = T>, first: usize) -> Self {
        Self::numbered((first..).zip(all).map(|(position, item)| Arc::new((position as u32, item))).collect())
    }

    pub(super) fn numbered(all: Vec<Arc<(u32, T)>>) -> Self {
        Self { rows: (0..all.len()).map(|row| row as Row).collect(), all: Arc::new(all), are_items: true, known: None }
    }

    pub(super) fn queries(all: Vec<T>) -> Self {
        Self { are_items: false, ..Self::items(all, 0) }
    }

    pub(super) fn gather(&self, rows: &[Row]) -> Self {
        Self {
            all: self.all.clone(),
            rows: rows.iter().map(|&row| self.rows[row as usize]).collect(),
            known: None,
            ..*self
        }
    }

    pub(super) fn entry(&self, row: Row) -> &Arc<(u32, T)> {
        &self.all[self.rows[row as usize] as usize]
    }

    pub(super) fn get(&self, row: Row) -> &T {
        &self.entry(row).1
    }

    fn name(&self, row: Row) -> String {
        format!("{} {}", if self.are_items { "row" } else { "query" }, self.entry(row).0)
    }
}

impl<T: Send + Sync> Batch for Objects<T> {
    fn pick(&self, queries: &[Row]) -> Self {
        self.gather(queries)
    }

    fn count(&self) -> usize {
        self.rows.len()
    }

    fn expect_repeats(&mut self) {
        self.known = Some(Mutex::default());
    }
}

pub struct CustomProbe<'a, T> {
    pub space: &'a Custom<T>,
    pub queries: &'a Objects<T>,
    pub query: Row,
    pub integers: bool,
    pub cx: &'a Context<'a>,
}

impl<T> CustomProbe<'_, T> {
    fn call(&mut self, row: Row, reversed: bool) -> Result<f64> {
        // One call may take any time.
        self.cx.poll()?;
        let (query, item) = ((self.queries, self.query), (&self.space.items, row));
        let ((sources, source), (targets, target)) = if reversed { (item, query) } else { (query, item) };
        let measure = || (self.space.distance)(sources.get(source), targets.get(target)).map_err(Error::Function);
        let number = match self.queries.known.as_ref().and_then(|known| known.lock().ok()) {
            Some(mut known) => match known.entry((self.space.items.entry(row).0, reversed)) {
                Entry::Occupied(entry) => *entry.get(),
                Entry::Vacant(entry) => *entry.insert(measure()?),
            },
            None => measure()?,
        };
        let (Number::Integer(distance) | Number::Real(distance)) = number;
        // The tolerance of a triangle's three sides must come to less than 1 for integers to be free of it.
        if self.integers && (matches!(number, Number::Real(_)) || 5.0 * self.space.tolerance * distance >= 1.0) {
            self.integers = false;
            self.space.integers.fetch_and(!self.queries.are_items, Relaxed);
        }
        if distance >= 0.0 {
            return Ok(distance);
        }
        let pair = format!("from {} to {}", sources.name(source), targets.name(target));
        Err(Error::Input(format!("the distance {pair} is {distance}, and must be 0 or more")))
    }
}

impl<T> Probe for CustomProbe<'_, T> {
    fn evaluate(&mut self, row: Row) -> Result<Evaluation> {
        let distance = self.call(row, false)?;
        Ok(Evaluation { reported: distance, pruning: distance })
    }

    fn offer(&mut self, rows: &[Row], out: &mut Collector) -> Result<()> {
        for &row in rows {
            if out.could_take(row, false) {
                out.offer(row, self.evaluate(row)?.reported);
            } else {
                // It was counted with its run, but a masked item needs no call.
                out.cost.evaluations -= 1;
            }
        }
        Ok(())
    }

    fn warm(&self, row: Row) {
        let entry = std::slice::from_ref(&**self.space.items.entry(row));
        dispatch!(fearless_simd::Level::baseline(), simd => prefetch(simd, entry, 0));
    }

    fn reverse(&mut self, row: Row) -> Result<f64> {
        self.call(row, true)
    }

    fn has_met_only_integers(&self) -> bool {
        self.integers
    }

    fn decide(&mut self, function: u32) -> Result<f64> {
        let decide = self.space.decisions.read().expect("pushing cannot panic")[function as usize].clone();
        checked(&decide, self.queries, self.query)
    }
}

/// The value of a decision function.
pub fn checked<T>(decide: &Decision<T>, objects: &Objects<T>, row: Row) -> Result<f64> {
    let (Number::Integer(value) | Number::Real(value)) = decide(objects.get(row)).map_err(Error::Function)?;
    if value.is_nan() {
        Err(Error::Input(format!("a decision function is NaN at {}", objects.name(row))))
    } else {
        Ok(value)
    }
}
