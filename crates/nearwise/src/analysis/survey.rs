//! The distances between sampled queries and items, and what their distribution says.

use super::lab::Lab;
use super::report::{Concentration, Histogram, Retrieval};
use super::statistics::{mean, median, moments, sorted};
use crate::error::{Error, Result};
use crate::search::Evaluation;

/// The shares of the items whose radii are reported.
const SHARES: [f64; 3] = [0.0001, 0.001, 0.01];
/// The items that serve as pivots and centres.
pub const PIVOTS: usize = 32;
const BINS: f64 = 48.0;
const CONCENTRATION_STEPS: f64 = 40.0;

/// The distances from some queries or items to the first items.
#[derive(Clone)]
pub struct Table {
    pub lines: Vec<Vec<Evaluation>>,
    /// Whether line `i` is item `i`, which is not paired with itself.
    of_items: bool,
}

impl Table {
    fn all(&self) -> impl Iterator<Item = Evaluation> {
        let others = |(at, line): (usize, _)| Self::without(line, self.of_items.then_some(at));
        self.lines.iter().map(|line| line.iter().copied()).enumerate().flat_map(others)
    }

    fn column(&self, pivot: usize) -> impl Iterator<Item = f64> {
        Self::without(self.lines.iter().map(move |line| line[pivot].pruning), self.of_items.then_some(pivot))
    }

    fn without<T>(values: impl Iterator<Item = T>, left_out: Option<usize>) -> impl Iterator<Item = T> {
        values.enumerate().filter(move |(at, _)| Some(*at) != left_out).map(|(_, value)| value)
    }

    pub fn pivots(&self) -> usize {
        self.lines[0].len().min(PIVOTS)
    }
}

pub struct Survey {
    pub queries: Table,
    pub items: Table,
    /// The distances of the queries as users see them, and as pruning does, in order.
    reported: Vec<f64>,
    pub pruning: Vec<f64>,
}

impl Survey {
    /// Takes up to `pairs` distances, and with the user's queries up to a quarter as many again.
    pub fn take(lab: &Lab, pairs: usize) -> Result<(Self, u64)> {
        let count = lab.rows.len();
        let lines = (pairs.isqrt() / 2).max(pairs / count).clamp(2, 2048).min(lab.queries().len());
        let targets = &lab.rows[..count.min(pairs / lines)];
        let lines = lab.measure(lab.queries().part(0, lines), targets)?;
        let queries = Table { lines, of_items: !lab.has_own_queries() };
        let pivots = &targets[..queries.pivots().min((pairs / 4).isqrt().max(1))];
        let mut spent = queries.lines.len() * targets.len();
        let lines = if lab.has_own_queries() {
            let items = lab.items().part(0, (pairs / 4 / pivots.len()).clamp(2, 1024));
            spent += items.len() * pivots.len();
            lab.measure(items, pivots)?
        } else {
            queries.lines.iter().map(|line| line[..queries.pivots()].to_vec()).collect()
        };
        let reported = sorted(queries.all().map(|distance| distance.reported));
        let pruning = sorted(queries.all().map(|distance| distance.pruning));
        if finite(&reported).is_empty() {
            return Err(Error::Input("no two of the sampled items are at a finite distance".into()));
        }
        Ok((Self { queries, items: Table { lines, of_items: true }, reported, pruning }, spent as u64))
    }

    pub fn pairs(&self) -> usize {
        self.reported.len()
    }

    /// Whether pruning goes through another distance than the one that users see.
    pub fn is_converted(&self) -> bool {
        finite(&self.reported) != finite(&self.pruning)
    }

    pub fn moments(&self) -> (f64, f64) {
        moments(finite(&self.reported))
    }

    /// The share of the pairs that are infinitely far apart.
    pub fn unreachable(&self) -> f64 {
        1.0 - finite(&self.reported).len() as f64 / self.pairs() as f64
    }

    /// mean² / 2 variance (Chávez, Navarro, Baeza-Yates and Marroquín, 2001).
    pub fn intrinsic_dimension(&self) -> Option<f64> {
        let (mean, deviation) = moments(finite(&self.pruning));
        (deviation > 0.0).then(|| (mean / deviation).powi(2) / 2.0)
    }

    pub fn share_within(&self, radius: f64) -> f64 {
        self.reported.partition_point(|&distance| distance <= radius) as f64 / self.pairs() as f64
    }

    /// The least radius that retrieves this share, or all that can be retrieved.
    pub fn retrieval(&self, share: f64) -> Retrieval {
        let reachable = finite(&self.reported);
        let radius = reachable[((share * self.pairs() as f64).ceil() as usize).clamp(1, reachable.len()) - 1];
        Retrieval { share, radius, retrieved: self.share_within(radius) }
    }

    pub fn retrievals(&self) -> Vec<Retrieval> {
        SHARES.map(|share| self.retrieval(share)).into()
    }

    pub fn histogram(&self) -> Histogram {
        let distances = finite(&self.reported);
        let (least, most) = (distances[0], distances[distances.len() - 1]);
        // Whole distances lie in the middle of their bins, and every bin spans as many as any other.
        let (first, width, bins) = if most < 1e15 && distances.iter().all(|distance| distance.fract() == 0.0) {
            let width = ((most - least + 1.0) / BINS / 2.0).ceil();
            (least - 0.5, width, ((most - least + 1.0) / width).ceil())
        } else if least == most {
            (least - least.abs() / 2.0, least.abs(), 1.0)
        } else {
            (least, (most - least) / BINS, BINS)
        };
        let mut counts = vec![0; bins as usize];
        for distance in distances {
            counts[(((distance - first) / width) as usize).min(bins as usize - 1)] += 1;
        }
        Histogram { edges: (0..=counts.len()).map(|bin| first + width * bin as f64).collect(), counts }
    }

    /// For each pivot, its median distance to the items.
    fn medians(&self) -> impl Iterator<Item = (usize, f64)> {
        let median = |pivot| Some((pivot, median(self.items.column(pivot).filter(|distance| distance.is_finite()))?));
        (0..self.items.pivots()).filter_map(median)
    }

    /// The distance to a pivot is 1-Lipschitz, so its tails bound the concentration function from below.
    pub fn concentration(&self) -> Concentration {
        let offsets = |(pivot, median): (usize, f64)| {
            sorted(self.items.column(pivot).filter(|distance| distance.is_finite()).map(|distance| distance - median))
        };
        let columns = Vec::from_iter(self.medians().map(offsets));
        let tail = |column: &Vec<f64>, eps: f64| {
            let above = column.len() - column.partition_point(|&offset| offset < eps);
            above.max(column.partition_point(|&offset| offset <= -eps)) as f64 / column.len() as f64
        };
        let widest = median(columns.iter().map(|column| column[column.len() - 1].max(-column[0]))).unwrap_or(0.0);
        let step = widest / CONCENTRATION_STEPS;
        let step = if columns.iter().flatten().all(|offset| offset.fract() == 0.0) { step.ceil() } else { step };
        let eps = Vec::from_iter((0..=(widest / step).round() as usize).map(|steps| step * steps as f64));
        let alpha = eps.iter().map(|&eps| if eps > 0.0 { mean(columns.iter().map(|c| tail(c, eps))) } else { 0.5 });
        Concentration { alpha: alpha.collect(), eps }
    }

    /// The share of the queries of this pruning radius that enter both halves of a split at a pivot's median.
    pub fn branching_share(&self, radius: f64) -> f64 {
        // Where items are the queries, one of them is the median itself, and says nothing.
        let own = usize::from(self.queries.of_items);
        let branching = |(pivot, median): (usize, f64)| {
            let column = || self.queries.column(pivot);
            let both = column().filter(|distance| (distance - median).abs() <= radius).count();
            let others = column().count() - own;
            (others > 0).then(|| both.saturating_sub(own) as f64 / others as f64)
        };
        mean(self.medians().filter_map(branching))
    }
}

fn finite(sorted: &[f64]) -> &[f64] {
    &sorted[..sorted.partition_point(|&distance| distance < f64::INFINITY)]
}
