//! One vector as a query of the classic indexes, which prune through a true metric.

use fearless_simd::Level;

use super::VectorMetric::{self, *};
use super::places::EARTH_RADIUS;
use super::rows::{Rows, length};
use super::{Vectors, tile};
use crate::error::Result;
use crate::kernel::dispatch;
use crate::search::{Collector, Evaluation, Probe};
use crate::store::Row;

pub struct VectorProbe<'a> {
    space: &'a Vectors,
    query: (&'a Rows, Row),
    level: Level,
    /// Under the inner product: no less than `|q|² + |x|²` for any item.
    squares: f64,
}

impl<'a> VectorProbe<'a> {
    pub fn new(space: &'a Vectors, query: (&'a Rows, Row), level: Level) -> Self {
        let mut squares = 0.0;
        if space.formula.metric == InnerProduct {
            let own = dispatch!(level, simd => length(simd, &space.formula, query.0.vector(query.1)));
            squares = (own * own + space.longest * space.longest) * (1.0 + 8.0 * space.formula.errors().0);
        }
        Self { space, query, level, squares }
    }

    fn distance(&self, metric: VectorMetric, row: Row) -> f64 {
        dispatch!(self.level, simd => self.space.formula.distance(simd, metric, self.query.0.vector(self.query.1), self.space.items.vector(row)))
    }

    /// The chord that an angle spans.
    fn chord(angle: f64) -> f64 {
        2.0 * libm::sin(angle.min(std::f64::consts::PI) / 2.0)
    }
}

impl Probe for VectorProbe<'_> {
    /// Directions prune by their chord, and squares and inner products by the Euclidean distance.
    fn evaluate(&mut self, row: Row) -> Result<Evaluation> {
        let metric = self.space.formula.metric;
        let reported = self.distance(metric, row);
        let pruning = match metric {
            SquaredEuclidean | Cosine | Angular | Haversine | InnerProduct => self.distance(Euclidean, row),
            _ => reported,
        };
        Ok(Evaluation { reported, pruning })
    }

    fn offer(&mut self, rows: &[Row], out: &mut Collector) -> Result<()> {
        tile::offer(self.level, &self.space.formula, self.query, &self.space.items, rows, out);
        Ok(())
    }

    fn pruning_radius(&self, reach: f64) -> f64 {
        let radius = match self.space.formula.metric {
            // `|q - x|² = |q|² + |x|² - 2 q . x`
            InnerProduct => (self.squares + 2.0 * reach).max(0.0).sqrt(),
            _ if reach < 0.0 => return reach,
            SquaredEuclidean => reach.sqrt(),
            Cosine => (2.0 * reach).sqrt(),
            Angular => Self::chord(reach),
            Haversine => Self::chord(reach / EARTH_RADIUS),
            _ => return reach,
        };
        // The last term covers squares that underflow.
        radius * (1.0 + 4.0 * self.space.formula.errors().0) + 1e-150
    }
}
