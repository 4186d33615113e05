//! Vectors as the structures over points see them: the items, and a tile of queries.

use std::cell::RefCell;

use fearless_simd::Level;

use super::embedding::{Anchor, Embedding};
use super::formula::{Formula, Lists};
use super::rows::Rows;
use crate::kernel::floats::{Norm, Points};
use crate::kernel::{dispatch, prefetch};
use crate::search::{Batch, Collector, Positions};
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
    distances: RefCell<Vec<f64>>,
}

impl<'a> Tile<'a> {
    pub fn new(placed: Placed<'a>, strays: &'a [Row], queries: &'a Rows, rows: &'a [Row]) -> Self {
        let (mut points, mut anchors) = (Points::packed(placed.width()), Vec::with_capacity(rows.len()));
        placed.embedding.place(placed.level, queries, rows, &mut points, Some(&mut anchors));
        Self { placed, strays, queries, rows, points, anchors, distances: RefCell::default() }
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
        offer(level, &embedding.formula, (self.queries, self.rows[slot]), items, rows, out)
    }
}

impl Judge for Tile<'_> {
    fn points(&self) -> &Points {
        &self.points
    }

    #[inline]
    fn radius(&self, slot: usize, reach: f64) -> f64 {
        self.placed.embedding.radius(self.anchors[slot], reach)
    }

    fn sure_radius(&self, slot: usize, reach: f64) -> f64 {
        self.placed.embedding.sure_radius(self.anchors[slot], reach)
    }

    fn is_faithful(&self) -> bool {
        self.placed.embedding.is_faithful()
    }

    #[inline]
    fn blur(&self, slot: usize) -> f64 {
        self.placed.embedding.blur(self.anchors[slot])
    }

    fn offer(&self, slot: usize, rows: &[Row], out: &mut Collector) -> usize {
        if self.strays.is_empty() {
            return self.measure(slot, rows, out);
        }
        rows.split(|row| self.strays.binary_search(row).is_ok()).map(|rows| self.measure(slot, rows, out)).sum()
    }

    fn radii(&self, first: usize, out: &[Collector], radii: &mut [f64], blurs: &mut [f64]) {
        for at in 0..out.len() {
            (radii[at], blurs[at]) = (self.radius(first + at, out[at].reach()), self.blur(first + at));
        }
    }

    fn offer_lists(&self, first: usize, rows: &[Row], ends: &[usize], out: &mut [Collector]) {
        let Placed { items, embedding, level } = self.placed;
        let lists = Lists { all: self.queries, queries: &self.rows[first..][..out.len()], ends, rows };
        if !self.strays.is_empty() {
            return (0..out.len()).for_each(|at| _ = self.offer(first + at, &rows[lists.span(at)], &mut out[at]));
        }
        let mut distances = self.distances.borrow_mut();
        distances.resize(rows.len() + 8, 0.0);
        measure(level, &embedding.formula, &lists, items, out[0].positions(), &mut distances);
        for at in 0..out.len() {
            out[at].cost.evaluations += lists.span(at).len() as u64;
            out[at].offer_all(&rows[lists.span(at)], &distances[lists.span(at)]);
        }
    }

    fn warm(&self, row: Row) {
        let bytes = self.placed.items.matrix.bytes_of(row as usize..row as usize + 1);
        dispatch!(fearless_simd::Level::baseline(), simd => {
            (0..bytes.len().min(4096)).step_by(64).for_each(|at| prefetch(simd, bytes, at));
            prefetch(simd, bytes, bytes.len() - 1);
            prefetch(simd, &self.placed.items.factors, row as usize);
        });
    }
}

/// Measures the rows from one of `all` and offers them. Says how many were out of reach.
pub fn offer(
    level: Level,
    formula: &Formula,
    (all, query): (&Rows, Row),
    items: &Rows,
    rows: &[Row],
    out: &mut Collector,
) -> usize {
    let (mut distances, mut missed) = ([0.0; 32], 0);
    for rows in rows.chunks(distances.len() - 8) {
        let lists = Lists { all, queries: &[query], ends: &[rows.len()], rows };
        measure(level, formula, &lists, items, out.positions(), &mut distances);
        missed += out.offer_all(rows, &distances);
    }
    missed
}

/// All rows are measured before any is offered, so that their cache misses overlap.
fn measure(level: Level, formula: &Formula, lists: &Lists, items: &Rows, positions: &Positions, out: &mut [f64]) {
    let (bytes, size) = (items.matrix.bytes_of(0..items.count()), items.matrix.row_bytes());
    dispatch!(level, simd => {
        for &row in lists.rows {
            prefetch(simd, bytes, row as usize * size);
            prefetch(simd, bytes, (row as usize + 1) * size - 1);
            prefetch(simd, positions.entries(), row as usize);
        }
        formula.distances(simd, lists, items, out);
    });
}
