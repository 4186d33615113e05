//! A decision tree of the user's functions, under a built-in metric.
//!
//! The space knows nothing of them. They are kept beside the tree, and its probes are lent out with them.

use std::sync::Mutex;

use super::adapter::{Adapter, Measure};
use super::{Distances, decision};
use crate::error::{Error, Result};
use crate::search::{
    Axioms, Batch, Collector, Context, Decide, Decisions, Evaluation, Geometry, Item, Plan, Probe, Searcher, Space,
    Split, Structure, Tuned, Wish,
};
use crate::store::Row;

/// The relative rounding error that the user's functions are forgiven.
const TOLERANCE: f64 = 1e-6;
/// Angles are pruned by their chords elsewhere. They are metrics themselves, and what users have in mind.
const ANGLES: [&str; 2] = ["angular", "haversine"];
/// What a place loses on its way back to degrees, in kilometres.
const ANGLE_ERROR: f64 = 1e-9;

pub fn build<S: Space>(space: S, split: &Split, wish: &Wish, cx: &Context) -> Result<Tuned<S>> {
    let growing = Growing { space: &space, split, functions: Mutex::default() };
    let distances = Distances::new(&growing, wish.seed, cx);
    let tree = Adapter::new(Box::new(decision::build(&distances, &wish.method)?), &wish.method, &distances);
    let functions = growing.functions.into_inner().expect("pushing cannot panic");
    let searcher = Box::new(SplitTree { tree, functions });
    Ok(Tuned { space, order: None, searcher, plan: Plan::as_asked(&wish.method) })
}

struct Growing<'a, S> {
    space: &'a S,
    split: &'a Split,
    functions: Mutex<Vec<Decide>>,
}

impl<S: Space> Measure for Growing<'_, S> {
    fn facts(&self) -> (usize, Geometry, Axioms) {
        let (rows, mut geometry, axioms) = self.space.facts();
        geometry.relative_error += TOLERANCE;
        geometry.absolute_error += if ANGLES.contains(&geometry.metric) { ANGLE_ERROR } else { 0.0 };
        (rows, geometry, axioms)
    }

    fn own_decisions(&self) -> Option<&dyn Decisions> {
        Some(self)
    }

    fn with_probe(&self, row: Row, cx: &Context, task: &mut dyn FnMut(&mut dyn Probe) -> Result<()>) -> Result<()> {
        task(&mut Deciding::new(self.space, &self.space.as_queries(&[row]), 0, &[], cx)?)
    }
}

impl<S: Space> Decisions for Growing<'_, S> {
    fn choose(&self, rows: &[Row], cx: &Context) -> Result<Vec<(u32, Vec<f64>)>> {
        let batch = self.space.as_queries(rows);
        let items = || (0..batch.count() as Row).map(|at| cx.poll().and_then(|()| self.space.item(&batch, at)));
        let enter = |decide| {
            let values = items().map(|item| value(&decide, &item?)).collect::<Result<_>>()?;
            let mut functions = self.functions.lock().expect("pushing cannot panic");
            functions.push(decide);
            Ok((functions.len() as u32 - 1, values))
        };
        (self.split.0)(items().collect::<Result<_>>()?)?.into_iter().map(enter).collect()
    }
}

fn value(decide: &Decide, item: &Item) -> Result<f64> {
    let value = decide(item.clone())?;
    if value.is_nan() {
        return Err(Error::Input(format!("a decision function is NaN at {:.80}", format!("{item:?}"))));
    }
    Ok(value)
}

struct SplitTree {
    tree: Adapter,
    functions: Vec<Decide>,
}

impl<S: Space> Searcher<S> for SplitTree {
    fn search(&self, space: &S, queries: &S::Queries, tile: &[u32], out: &mut [Collector], cx: &Context) -> Result<()> {
        tile.iter().zip(out).try_for_each(|(&query, out)| {
            self.tree.answer(&mut Deciding::new(space, queries, query, &self.functions, cx)?, out, cx)
        })
    }

    fn structures(&self) -> Vec<Structure> {
        vec![self.tree.structure.clone()]
    }

    fn takes_budget(&self) -> bool {
        true
    }
}

struct Deciding<'a> {
    probe: Box<dyn Probe + 'a>,
    query: Item,
    functions: &'a [Decide],
    is_angle: bool,
}

impl<'a> Deciding<'a> {
    fn new<S: Space>(
        space: &'a S,
        queries: &'a S::Queries,
        query: Row,
        functions: &'a [Decide],
        cx: &'a Context,
    ) -> Result<Self> {
        let (probe, is_angle) = (space.probe(queries, query as usize, cx), ANGLES.contains(&space.geometry().metric));
        Ok(Self { probe, query: space.item(queries, query)?, functions, is_angle })
    }
}

impl Probe for Deciding<'_> {
    fn evaluate(&mut self, row: Row) -> Result<Evaluation> {
        let Evaluation { reported, pruning } = self.probe.evaluate(row)?;
        Ok(Evaluation { reported, pruning: if self.is_angle { reported } else { pruning } })
    }

    fn offer(&mut self, rows: &[Row], out: &mut Collector) -> Result<()> {
        self.probe.offer(rows, out)
    }

    fn pruning_radius(&self, reach: f64) -> f64 {
        if self.is_angle { reach } else { self.probe.pruning_radius(reach) }
    }

    /// Asked only under a quasi-metric, which no angle is.
    fn reverse(&mut self, row: Row) -> Result<f64> {
        self.probe.reverse(row)
    }

    fn decide(&mut self, function: u32) -> Result<f64> {
        value(&self.functions[function as usize], &self.query)
    }
}
