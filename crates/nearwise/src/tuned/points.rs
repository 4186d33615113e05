//! What the structures over coordinates ask of a space.
//!
//! The space places items and queries at float32 points, in such a way that a near item has a near point. The
//! structures find near points, and the space judges their rows.

use crate::kernel::floats::{Norm, Points};
use crate::search::Collector;
use crate::store::Row;

/// No coordinate is greater, so no measure overflows.
pub const FARTHEST: f64 = (1u64 << 50) as f64;

/// The items, as points whose usual distance from the origin is about 1.
pub trait Source: Sync {
    fn rows(&self) -> usize;
    fn width(&self) -> usize;
    fn norm(&self) -> Norm;

    /// Replaces `out` with the points of these rows.
    fn place(&self, rows: &[Row], out: &mut Points);
}

/// The queries of a tile, each known by its slot.
pub trait Judge {
    fn points(&self) -> &Points;

    /// No row within `reach` has its point farther from the query's.
    fn radius(&self, slot: usize, reach: f64) -> f64;

    /// Every row whose point is this near is within `reach`. Negative if nothing can be said.
    fn sure_radius(&self, slot: usize, reach: f64) -> f64;

    /// Whether points are as far apart as [`Self::radius`] says, and not only at most as far.
    fn is_faithful(&self) -> bool;

    /// The part of a radius that only allows for rounding.
    fn blur(&self, slot: usize) -> f64;

    /// Measures the rows and offers them. Says how many were out of reach.
    fn offer(&self, slot: usize, rows: &[Row], out: &mut Collector) -> usize;

    /// [`Self::radius`] and [`Self::blur`] for the queries from slot `first` on.
    fn radii(&self, first: usize, out: &[Collector], radii: &mut [f64], blurs: &mut [f64]);

    /// [`Self::offer`] for the queries from slot `first` on, whose lists of rows end at `ends`.
    fn offer_lists(&self, first: usize, rows: &[Row], ends: &[usize], out: &mut [Collector]);

    /// Starts loading a row that is about to be offered.
    fn warm(&self, row: Row);
}

/// Up to `count` different rows, spread over all and in random order.
pub fn sample(rows: usize, count: usize, seed: u64) -> Vec<Row> {
    let (mut random, count) = (fastrand::Rng::with_seed(seed), count.min(rows));
    let mut sample: Vec<_> =
        (0..count).map(|at| random.usize(at * rows / count..(at + 1) * rows / count) as Row).collect();
    random.shuffle(&mut sample);
    sample
}

/// The value below which a `share` of the values lie, or 0 if there are none. It reorders them.
pub fn quantile(values: &mut [f64], share: f64) -> f64 {
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    *values.select_nth_unstable_by((last as f64 * share).round() as usize, f64::total_cmp).1
}
