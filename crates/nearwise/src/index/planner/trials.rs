//! Building an offer on a sample, and counting what queries cost there.

use crate::classic::Scan;
use crate::error::Result;
use crate::search::{Allowance, Collector, Context, Goal, Offer, Positions, Searcher, Sieve, Space, Tuned, Wish};
use crate::store::Row;
use crate::tuned::points::sample;

/// A trial of bins takes one row in this many, which keeps its cost under a fifth of the build's.
const THINNING: usize = 12;
/// Its queries. Their nearest neighbour in the sample is as far as their twelfth among all rows.
const QUERIES: usize = 16;

/// The share of the build that a trial of bounds may cost, and the most rows that it takes.
const AFFORDABLE: f64 = 0.08;
const SAMPLE: usize = 1 << 14;
/// Its queries stop once they have measured the sample so many times over, which settles the matter.
const SCOUTS: usize = 8;
const PASSES: usize = 3;

/// What bounds left of a sample.
pub struct Sifting {
    pub rows: usize,
    pub radius: f64,
    /// The share of the rows that a query measured.
    pub left: f64,
}

/// Some rows of a sample, each of which asks the others.
struct Bench<S: Space> {
    tuned: Tuned<S>,
    positions: Positions,
    allowance: Allowance,
}

impl<S: Space> Bench<S> {
    fn new(space: &S, rows: &[Row], wish: &Wish, cx: &Context) -> Result<Self> {
        let (tuned, positions) = (space.gather(rows, cx)?.tune(wish, cx)?, (0..rows.len() as u32).collect());
        Ok(Self { tuned, positions: Positions::one_each(positions), allowance: Allowance::new(None) })
    }

    /// For the nearest within the radius, or with `counting` for how many there are.
    fn ask(
        &self,
        searcher: &dyn Searcher<S>,
        rows: &[Row],
        radius: f64,
        counting: bool,
        cx: &Context,
    ) -> Result<Vec<Collector<'_>>> {
        let (Self { tuned: Tuned { space, .. }, positions, allowance }, limit) = (self, (!counting).then_some(1));
        let goal = Goal { limit, counting, approximation: Default::default(), mask: None, positions, allowance };
        let mut out = Vec::from_iter(rows.iter().map(|_| Collector::new(goal)));
        out.iter_mut().zip(rows).for_each(|(out, &row)| out.start(radius, Some((row, row))));
        searcher.search(space, &space.as_queries(rows), &Vec::from_iter(0..rows.len() as u32), &mut out, cx)?;
        Ok(out)
    }
}

/// The share of its bins that the offer opens for a nearest neighbour.
pub fn share_opened<S: Space>(space: &S, offer: &Offer, wish: &Wish, cx: &Context) -> Result<f64> {
    let rows = sample(space.rows(), space.rows().div_ceil(THINNING), wish.seed);
    let bench = Bench::new(space, &rows, wish, cx)?;
    let out = bench.ask(&*bench.tuned.searcher, &sample(rows.len(), QUERIES, wish.seed), f64::INFINITY, false, cx)?;
    let opened = out.iter().map(|out| out.cost.nodes + out.cost.bins).sum::<u64>() as f64 / out.len() as f64;
    Ok((opened * THINNING as f64 / offer.bins).min(1.0))
}

/// Tries bounds at the least distance from any scout to the sample. That is about as near as one query's neighbour is
/// among all rows. `None` if the build is too small to pay for a telling sample.
pub fn sift<S: Space>(space: &S, sieve: &Sieve, wish: &Wish, cx: &Context) -> Result<Option<Sifting>> {
    let budget = AFFORDABLE * sieve.row_price * space.rows() as f64 - sieve.overhead;
    let count = SAMPLE.min((budget / (sieve.row_price + (SCOUTS + PASSES) as f64 * sieve.row_work)) as usize);
    if count < sieve.fewest_rows {
        return Ok(None);
    }
    let wish = Wish { method: sieve.method.clone(), seed: wish.seed, expected_queries: None };
    let bench = Bench::new(space, &sample(space.rows(), count, wish.seed), &wish, cx)?;
    let (scouts, mut radius) = (sample(count, SCOUTS, wish.seed), f64::INFINITY);
    for scout in scouts.chunks(1) {
        radius = bench.ask(&Scan, scout, radius, false, cx)?[0].farthest();
    }
    if radius == f64::MAX {
        return Ok(None);
    }
    let (mut asked, mut measured) = (0, 0);
    while asked < SCOUTS && measured < (PASSES - 1) * count {
        let out = bench.ask(&*bench.tuned.searcher, &scouts[asked..=asked], radius, true, cx)?;
        (asked, measured) = (asked + 1, measured + count.min(out[0].cost.evaluations as usize));
    }
    Ok(Some(Sifting { rows: count, radius, left: measured as f64 / (asked * count) as f64 }))
}
