//! A sample of any space in which every distance is paid for, so that no build or query can overrun a budget.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use zerocopy::IntoBytes;

use super::subject::Probes;
use crate::error::{Error, Flaw, Result};
use crate::search::{Axioms, Batch, Context, Evaluation, Geometry, Probe, Space, Tuned, Wish};
use crate::store::Row;

/// Counts evaluations against a limit.
pub struct Meter {
    limit: AtomicU64,
    asked: AtomicU64,
}

impl Meter {
    pub fn new(limit: u64) -> Self {
        Self { limit: limit.into(), asked: 0.into() }
    }

    pub fn limit(&self) -> u64 {
        self.limit.load(Relaxed)
    }

    /// Evaluations that were refused are forgotten.
    pub fn set_limit(&self, limit: u64) {
        self.asked.store(self.spent(), Relaxed);
        self.limit.store(limit, Relaxed);
    }

    pub fn spent(&self) -> u64 {
        self.asked.load(Relaxed).min(self.limit())
    }

    pub fn left(&self) -> u64 {
        self.limit() - self.spent()
    }

    pub fn has_refused(&self) -> bool {
        self.asked.load(Relaxed) > self.limit()
    }

    pub fn pay(&self, evaluations: u64) -> Result<()> {
        if self.asked.fetch_add(evaluations, Relaxed) + evaluations <= self.limit() {
            return Ok(());
        }
        Err(Error::Usage(format!("a budget of {} evaluations is too small", self.limit())))
    }
}

#[derive(Clone)]
pub struct Askers {
    probes: Arc<dyn Probes>,
    chosen: Vec<Row>,
}

impl Askers {
    pub fn new(probes: Arc<dyn Probes>, count: usize) -> Self {
        Self { probes, chosen: (0..count as Row).collect() }
    }
}

impl Batch for Askers {
    fn count(&self) -> usize {
        self.chosen.len()
    }

    fn pick(&self, queries: &[Row]) -> Self {
        Self { probes: self.probes.clone(), chosen: picked(&self.chosen, queries) }
    }
}

fn picked(all: &[Row], places: &[Row]) -> Vec<Row> {
    places.iter().map(|&place| all[place as usize]).collect()
}

pub struct Metered {
    /// The row that each item has in the data, and the item as a query.
    pub rows: Vec<Row>,
    pub items: Askers,
    pub geometry: Geometry,
    pub axioms: Axioms,
    pub meter: Arc<Meter>,
}

impl Space for Metered {
    type Queries = Askers;

    fn rows(&self) -> usize {
        self.rows.len()
    }

    fn flaws(&self) -> &[Flaw] {
        &[]
    }

    fn geometry(&self) -> Geometry {
        self.geometry
    }

    fn axioms(&self) -> Axioms {
        self.axioms
    }

    fn bytes(&self) -> usize {
        0
    }

    fn gather(&self, rows: &[Row], _: &Context) -> Result<Self> {
        Ok(Self { rows: picked(&self.rows, rows), items: self.items.pick(rows), meter: self.meter.clone(), ..*self })
    }

    fn as_queries(&self, rows: &[Row]) -> Askers {
        self.items.pick(rows)
    }

    fn identity(&self, row: Row) -> [&[u8]; 2] {
        [self.rows[row as usize].as_bytes(), &[]]
    }

    fn probe<'a>(&'a self, queries: &'a Askers, query: usize, cx: &'a Context) -> Box<dyn Probe + 'a> {
        Box::new(MeteredProbe { space: self, inner: queries.probes.probe(queries.chosen[query] as usize, cx) })
    }

    fn tune(self, wish: &Wish, _: &Context) -> Result<Tuned<Self>> {
        Err(wish.method.unsuited("a metered sample"))
    }
}

struct MeteredProbe<'a> {
    space: &'a Metered,
    inner: Box<dyn Probe + 'a>,
}

impl Probe for MeteredProbe<'_> {
    fn evaluate(&mut self, row: Row) -> Result<Evaluation> {
        self.space.meter.pay(1)?;
        self.inner.evaluate(self.space.rows[row as usize])
    }

    fn pruning_radius(&self, reach: f64) -> f64 {
        self.inner.pruning_radius(reach)
    }

    fn reverse(&mut self, row: Row) -> Result<f64> {
        self.space.meter.pay(1)?;
        self.inner.reverse(self.space.rows[row as usize])
    }

    fn has_met_only_integers(&self) -> bool {
        self.inner.has_met_only_integers()
    }
}
