//! The search that serves every text query: by length, then by the symbols lacking, then by alignment.
//!
//! A query widens its horizon round by round, and each round takes the rows whose bound has newly come within it.
//! So a k-NN query meets near rows first; a range query needs one round. All the queries of a tile go through a run
//! of rows together, while it is in cache.

use std::ops::Range;

use super::features::Features;
use super::lengths::{Bucket, Lengths};
use super::verifier::{Query, Verifier};
use crate::error::Result;
use crate::kernel::edits::LANE_LENGTH;
use crate::kernel::tally::ColumnList;
use crate::search::Collector;
use crate::store::Row;
use crate::tuned::bit_slices::{Demand, Survivors, slicing_work};

/// The most rows that the queries of a tile go through together.
const RUN: usize = 1 << 16;
/// Neighbouring buckets of so many rows in all are one run, and their survivors share vectors.
const TOGETHER: Row = 1 << 15;
/// Among no more rows, rounds would only leave lanes empty.
const ONE_ROUND: usize = 512;
/// A bucket of no more rows is aligned whole.
const SMALL: usize = 32;

/// One query on its way.
pub struct Seeker<'a> {
    pub query: Query<'a>,
    /// Which collector of the tile is its own.
    pub slot: usize,
    /// Roughly the cycles spent on it.
    pub work: u64,
    columns: Range<usize>,
    buckets: Range<usize>,
    /// The horizon of the last round, or a negative one, and of this round.
    passed: f64,
    horizon: f64,
}

impl<'a> Seeker<'a> {
    pub fn new(query: Query<'a>, slot: usize) -> Self {
        Self { query, slot, work: 0, columns: 0..0, buckets: 0..0, passed: -1.0, horizon: -1.0 }
    }
}

pub struct Sweep<'a, 'v> {
    lengths: &'a Lengths,
    features: Option<&'a Features>,
    verifier: &'a mut Verifier<'v>,
    columns: ColumnList<8>,
    survivors: Survivors,
    /// Whether the current run has rows of several lengths.
    mixes: bool,
}

impl<'a, 'v> Sweep<'a, 'v> {
    pub fn new(lengths: &'a Lengths, features: Option<&'a Features>, verifier: &'a mut Verifier<'v>) -> Self {
        Self {
            lengths,
            features,
            verifier,
            columns: ColumnList::default(),
            survivors: Survivors::default(),
            mixes: false,
        }
    }

    pub fn run(&mut self, seekers: &mut [Seeker], out: &mut [Collector]) -> Result<()> {
        for seeker in seekers.iter_mut().filter(|seeker| seeker.query.bytes.len() <= LANE_LENGTH) {
            seeker.columns =
                self.features.map_or(0..0, |features| features.append_columns(seeker.query.bytes, &mut self.columns));
        }
        let mut active: Vec<_> = seekers.iter_mut().collect();
        loop {
            active.retain_mut(|seeker| self.widen(seeker, &out[seeker.slot]));
            let Some(first) = active.iter().map(|seeker| seeker.buckets.start).min() else { return Ok(()) };
            let end = active.iter().map(|seeker| seeker.buckets.end).max().unwrap_or(first);
            let (buckets, mut next) = (&self.lengths.0, first);
            while next < end {
                let rows = buckets[next].rows();
                let few = |bucket: &Bucket| bucket.rows().end - rows.start <= TOGETHER;
                let group = next..next + buckets[next..end].partition_point(few).max(1);
                (next, self.mixes) = (group.end, group.len() > 1);
                let size = rows.len().div_ceil(rows.len().div_ceil(RUN));
                for start in rows.clone().step_by(size) {
                    for seeker in &mut active {
                        let out = &mut out[seeker.slot];
                        for at in group.start.max(seeker.buckets.start)..group.end.min(seeker.buckets.end) {
                            let run = if self.mixes {
                                buckets[at].rows()
                            } else {
                                start..rows.end.min(start.saturating_add(size as Row))
                            };
                            self.visit(seeker, &buckets[at], run, out)?;
                        }
                        self.verifier.flush(&seeker.query, out)?;
                    }
                    self.verifier.cx.poll()?;
                }
            }
        }
    }

    /// Sets the query's next horizon, or says that it has seen all that it can reach.
    fn widen(&self, seeker: &mut Seeker, out: &Collector) -> bool {
        let (metric, m) = (self.verifier.metric, seeker.query.bytes.len());
        let farthest = if metric.is_normalized() { 1.0 } else { (m + self.lengths.longest()) as f64 };
        let reach = out.reach().min(farthest);
        if seeker.horizon >= reach || reach < 0.0 {
            return false;
        }
        let unit = metric.unit(m);
        let next = match seeker.horizon {
            _ if out.limit().is_none() => reach,
            // Long strings are aligned anew in each round, so their rounds must be few.
            passed if m > LANE_LENGTH => (4.0 * passed).max(32.0 * unit),
            _ if self.verifier.items.len() <= ONE_ROUND => reach,
            ..0.0 => seeker.query.settled.max(1) as f64 * unit,
            passed => passed + (passed / 3.0 / unit).floor().max(1.0) * unit,
        };
        (seeker.passed, seeker.horizon) = (seeker.horizon, next.min(reach));
        seeker.buckets = self.lengths.near(m, metric.most_edits(seeker.horizon, m), out.first_row());
        true
    }

    fn visit(&mut self, seeker: &mut Seeker, bucket: &Bucket, run: Range<Row>, out: &mut Collector) -> Result<()> {
        let run = run.start.max(out.first_row())..run.end;
        if run.is_empty() {
            return Ok(());
        }
        // Rows behind the last hit lose a tie with it, so they must be strictly nearer.
        let split = if seeker.horizon < out.reach() { run.end } else { out.first_losing_ties(run.clone()) };
        let reach = out.reach();
        self.take(seeker, bucket, run.start..split, reach, out)?;
        self.take(seeker, bucket, split..run.end, reach.next_down(), out)
    }

    /// Offers the rows that this round adds, as far as they are within `reach`.
    #[inline(always)]
    fn take(
        &mut self,
        seeker: &mut Seeker,
        bucket: &Bucket,
        rows: Range<Row>,
        mut reach: f64,
        out: &mut Collector,
    ) -> Result<()> {
        let (metric, mut query) = (self.verifier.metric, seeker.query);
        let (m, n) = (query.bytes.len(), bucket.length());
        let Some(cutoff) = metric.cutoff(seeker.horizon.min(reach), m, n).filter(|_| !rows.is_empty()) else {
            return Ok(());
        };
        let passed = metric.cutoff(seeker.passed, m, n);
        match self.features.filter(|_| m.max(n) <= LANE_LENGTH && bucket.rows().len() > SMALL) {
            Some(features) => {
                let least = passed.map_or(0, |passed| metric.most_lacking(passed, m, n) + 1);
                let lacking = least..=metric.most_lacking(cutoff, m, n);
                if lacking.is_empty() {
                    return Ok(());
                }
                seeker.work += slicing_work(rows.len(), m);
                let demand = Demand { columns: self.columns.get(seeker.columns.clone()), lacking, streaming: true };
                features.slices.select(self.verifier.cx.level, &demand, rows, &mut self.survivors);
            }
            None => {
                if m > LANE_LENGTH && passed.is_none_or(|passed| passed < cutoff.min(m + n)) {
                    // A long alignment costs in proportion to its cutoff, so it goes no farther than the horizon.
                    reach = reach.min(seeker.horizon);
                    query.settled = query.settled.max(passed.map_or(0, |passed| passed + 1));
                } else if passed.is_some() {
                    return Ok(());
                }
                self.survivors.rows.clear();
                self.survivors.rows.extend(rows);
            }
        }
        Verifier::sift(&mut self.survivors.rows, out);
        let rows = &self.survivors.rows;
        out.cost.bins += 1;
        out.cost.evaluations += rows.len() as u64;
        seeker.work += rows.len() as u64 * Verifier::work(m, n);
        let items = bucket.items(self.verifier.items);
        if self.mixes {
            self.verifier.offer_soon(&query, items, rows, reach, out)
        } else {
            self.verifier.offer(&query, items, rows, reach, out)
        }
    }
}
