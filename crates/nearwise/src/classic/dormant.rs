//! A scan of a user's function that builds its index only if queries come whose reach is short enough to prune.
//!
//! Data whose own neighbours are too far for any bound may still be asked for near-copies of its items.

use super::adapter::Adapter;
use super::{Distances, Scan, costly};
use crate::error::Result;
use crate::search::{Collector, Context, Keeper, Lazy, Searcher, Space, Structure, Wish};
use crate::store::Writer;

pub struct Dormant {
    /// Below this reach the index would rule out most items.
    pub(super) useful: f64,
    pub(super) wish: Wish,
    pub(super) index: Lazy<Adapter>,
}

impl Dormant {
    pub fn new(useful: f64, wish: &Wish) -> Self {
        Self { useful, wish: wish.clone(), index: Lazy::default() }
    }

    fn wake<S: Space>(&self, space: &S, cx: &Context) -> Result<()> {
        self.index.build(|| costly::build(&Distances::new(space, self.wish.seed, cx), &self.wish))
    }
}

impl<S: Space> Searcher<S> for Dormant {
    fn search(&self, space: &S, queries: &S::Queries, tile: &[u32], out: &mut [Collector], cx: &Context) -> Result<()> {
        if let Some(index) = self.index.get() {
            return index.search(space, queries, tile, out, cx);
        }
        Scan.search(space, queries, tile, out, cx)?;
        // Work is counted in scans here.
        self.index.charge(out.iter().filter(|out| !out.has_stopped() && out.reach() < self.useful).count() as u64);
        Ok(())
    }

    fn write(&self, out: &mut Writer) -> Keeper {
        out.put(self);
        Keeper::Dormant
    }

    fn structures(&self) -> Vec<Structure> {
        Vec::from_iter(self.index.get().map(|index| index.structure.clone()))
    }

    fn takes_budget(&self) -> bool {
        true
    }

    fn anticipate(&self, space: &S, ahead: f64, cx: &Context) -> Result<()> {
        let price = costly::calls(&self.wish, space.axioms().directed) as u64;
        if self.index.is_due(price, ahead) { self.wake(space, cx) } else { Ok(()) }
    }

    fn prepare(&self, space: &S, radius: Option<f64>, cx: &Context) -> Result<()> {
        if radius.is_some_and(|radius| radius < self.useful) { self.wake(space, cx) } else { Ok(()) }
    }
}
