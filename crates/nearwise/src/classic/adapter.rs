//! The one place where classic indexes meet a space.

use super::Distances;
use super::visit::{Classic, Stop, Stored, Visit};
use crate::error::Result;
use crate::search::{
    Axioms, Collector, Context, Decisions, Geometry, Keeper, Method, Probe, Searcher, Space, Structure,
};
use crate::store::{Row, Writer};

/// A space without its type.
pub trait Measure: Sync {
    fn facts(&self) -> (usize, Geometry, Axioms);
    fn own_decisions(&self) -> Option<&dyn Decisions>;
    /// Lends `task` a row as a query.
    fn with_probe(&self, row: Row, cx: &Context, task: &mut dyn FnMut(&mut dyn Probe) -> Result<()>) -> Result<()>;
}

impl<S: Space> Measure for S {
    fn facts(&self) -> (usize, Geometry, Axioms) {
        (self.rows(), self.geometry(), self.axioms())
    }

    fn own_decisions(&self) -> Option<&dyn Decisions> {
        self.decisions()
    }

    fn with_probe(&self, row: Row, cx: &Context, task: &mut dyn FnMut(&mut dyn Probe) -> Result<()>) -> Result<()> {
        task(&mut *self.probe(&self.as_queries(&[row]), 0, cx))
    }
}

/// Any classic index, as a searcher of any space.
pub struct Adapter {
    pub index: Box<dyn Classic>,
    pub stored: Stored,
    pub structure: Structure,
}

impl Adapter {
    pub fn new(index: Box<dyn Classic>, method: &Method, distances: &Distances) -> Self {
        let (name, build_evaluations) = (method.name().into(), distances.evaluations());
        Self {
            structure: Structure { name, build_evaluations, ..index.structure() },
            index,
            stored: distances.stored(),
        }
    }

    pub fn answer(&self, probe: &mut dyn Probe, out: &mut Collector, cx: &Context) -> Result<()> {
        match self.index.search(&mut Visit::new(probe, out, self.stored, cx)) {
            Ok(()) | Err(Stop::Refused) => cx.poll(),
            Err(Stop::Failed(error)) => Err(error),
        }
    }
}

impl<S: Space> Searcher<S> for Adapter {
    fn search(&self, space: &S, queries: &S::Queries, tile: &[u32], out: &mut [Collector], cx: &Context) -> Result<()> {
        let mut tile = tile.iter().zip(out);
        tile.try_for_each(|(&query, out)| self.answer(&mut *space.probe(queries, query as usize, cx), out, cx))
    }

    fn write(&self, out: &mut Writer) -> Keeper {
        out.put(self);
        Keeper::Classic
    }

    fn structures(&self) -> Vec<Structure> {
        vec![self.structure.clone()]
    }

    fn takes_budget(&self) -> bool {
        true
    }
}
