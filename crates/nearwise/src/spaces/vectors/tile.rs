//! Vectors as the structures over points see them: the items, and a tile of queries.

use fearless_simd::Level;

use super::embedding::{Anchor, Embedding};
use super::formula::Formula;
use super::rows::Rows;
use crate::kernel::floats::{Norm, Points};
use crate::kernel::reals::Vector;
use crate::kernel::{dispatch, prefetch};
use crate::search::{Batch, Collector};
use crate::store::Row;
use crate::tuned::points::{Judge, Source};

#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub items: &'a Rows,
    pub embedding: &'a Embedding,
    pub level: Level,
}

impl Source for Placed<'_> {
    fn rows(&self) -> usize {
        self.items.count()
    }

    fn width(&self) -> usize {
        self.embedding.width
    }

    fn norm(&self) -> Norm {
        self.embedding.norm
    }

    fn place(&self, rows: &[Row], out: &mut Points) {
        self.embedding.place(self.level, self.items, rows, out, None);
    }
}

pub struct Tile<'a> {
    placed: Placed<'a>,
    strays: &'a [Row],
    queries: &'a Rows,
    /// By slot.
    rows: &'a [Row],
    points: Points,
    anchors: Vec<Anchor>,
}

impl<'a> Tile<'a> {
    pub fn new(placed: Placed<'a>, strays: &'a [Row], queries: &'a Rows, rows: &'a [Row]) -> Self {
        let (mut points, mut anchors) = (Points::packed(placed.width()), Vec::with_capacity(rows.len()));
        placed.embedding.place(placed.level, queries, rows, &mut points, Some(&mut anchors));
        Self { placed, strays, queries, rows, points, anchors }
    }

    /// Offers the items that no structure can find.
    pub fn finish(&self, out: &mut [Collector]) {
        if !self.strays.is_empty() {
            out.iter_mut().enumerate().for_each(|(slot, out)| _ = self.measure(slot, self.strays, out));
        }
    }

    fn measure(&self, slot: usize, rows: &[Row], out: &mut Collector) -> usize {
        out.cost.evaluations += rows.len() as u64;
        let Placed { items, embedding, level } = self.placed;
        offer(level, &embedding.formula, self.queries.vector(self.rows[slot]), items, rows, out)
    }
}

impl Judge for Tile<'_> {
    fn points(&self) -> &Points {
        &self.points
    }

    fn radius(&self, slot: usize, reach: f64) -> f64 {
        self.placed.embedding.radius(self.anchors[slot], reach)
    }

    fn sure_radius(&self, slot: usize, reach: f64) -> f64 {
        self.placed.embedding.sure_radius(self.anchors[slot], reach)
    }

    fn is_faithful(&self) -> bool {
        self.placed.embedding.is_faithful()
    }

    fn blur(&self, slot: usize) -> f64 {
        self.placed.embedding.blur(self.anchors[slot])
    }

    fn offer(&self, slot: usize, rows: &[Row], out: &mut Collector) -> usize {
        if self.strays.is_empty() {
            return self.measure(slot, rows, out);
        }
        rows.split(|row| self.strays.binary_search(row).is_ok()).map(|rows| self.measure(slot, rows, out)).sum()
    }

    fn warm(&self, row: Row) {
        let bytes = self.placed.items.matrix.bytes_of(row as usize..row as usize + 1);
        dispatch!(Level::baseline(), simd => (0..bytes.len().min(4096)).step_by(64).for_each(|at| prefetch(simd, bytes, at)));
    }
}

/// Measures the rows and offers them. Says how many were out of reach.
pub fn offer(level: Level, formula: &Formula, query: Vector, items: &Rows, rows: &[Row], out: &mut Collector) -> usize {
    let (mut distances, mut missed) = ([0.0; 16], 0);
    for rows in rows.chunks(distances.len()) {
        // All are measured before any is offered, so that their cache misses overlap.
        dispatch!(level, simd => {
            prefetch(simd, out.positions().entries(), rows[0] as usize);
            formula.distances(simd, query, items, rows, &mut distances);
        });
        missed += out.offer_all(rows, &distances);
    }
    missed
}
