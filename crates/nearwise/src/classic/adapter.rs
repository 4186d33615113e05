//! The one place where classic indexes meet a space.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::error::Result;
use crate::search::{Collector, Context, Searcher, Space, Structure, Tree, search_best_first};
use crate::store::Row;

/// The pruning distances between rows, counted: all that a build knows of a space.
pub struct Distances<'a> {
    space: &'a dyn Measure,
    evaluations: AtomicU64,
    pub cx: &'a Context<'a>,
}

impl<'a> Distances<'a> {
    pub fn new<S: Space>(space: &'a S, cx: &'a Context<'a>) -> Self {
        Self { space, evaluations: AtomicU64::new(0), cx }
    }

    pub fn rows(&self) -> usize {
        self.space.size()
    }

    /// Writes beside each row its distance from `pivot`.
    pub fn measure(&self, pivot: Row, rows: &mut [(f64, Row)]) -> Result<()> {
        self.evaluations.fetch_add(rows.len() as u64, Relaxed);
        self.space.measure(pivot, rows, self.cx)
    }

    pub fn evaluations(&self) -> u64 {
        self.evaluations.load(Relaxed)
    }
}

trait Measure: Sync {
    fn size(&self) -> usize;
    fn measure(&self, pivot: Row, rows: &mut [(f64, Row)], cx: &Context) -> Result<()>;
}

impl<S: Space> Measure for S {
    fn size(&self) -> usize {
        self.rows()
    }

    fn measure(&self, pivot: Row, rows: &mut [(f64, Row)], cx: &Context) -> Result<()> {
        let queries = self.as_queries(&[pivot]);
        let mut probe = self.probe(&queries, 0, cx);
        for chunk in rows.chunks_mut(64) {
            for (distance, row) in chunk {
                *distance = probe.evaluate(*row)?.pruning;
            }
            cx.poll()?;
        }
        Ok(())
    }
}

/// Any tree, as a searcher of any space.
pub struct Adapter(pub Box<dyn Tree>);

impl<S: Space> Searcher<S> for Adapter {
    fn search(&self, space: &S, queries: &S::Queries, tile: &[u32], out: &mut [Collector], cx: &Context) -> Result<()> {
        tile.iter().zip(out).try_for_each(|(&query, out)| {
            search_best_first(&*self.0, &mut *space.probe(queries, query as usize, cx), space.geometry(), out, cx)
        })
    }

    fn structures(&self) -> Vec<Structure> {
        vec![self.0.structure()]
    }
}
