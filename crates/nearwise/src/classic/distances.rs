//! The pruning distances between rows, counted: all that a build knows of a space.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use fastrand::Rng;

use super::adapter::Measure;
use super::audit::Audit;
use super::bounds::{Pair, is_whole, narrow};
use super::visit::Stored;
use crate::error::Result;
use crate::search::{Axioms, Context, Geometry, Probe, Trust};
use crate::store::Row;

/// Fewer rows than this are not worth a thread.
const TASK: usize = 64;

pub struct Distances<'a> {
    pub space: &'a dyn Measure,
    pub rows: usize,
    pub geometry: Geometry,
    pub axioms: Axioms,
    pub audit: Audit,
    pub cx: &'a Context<'a>,
    seed: u64,
    evaluations: AtomicU64,
    whole: AtomicBool,
}

impl<'a> Distances<'a> {
    pub fn new(space: &'a dyn Measure, seed: u64, cx: &'a Context<'a>) -> Self {
        let (rows, geometry, axioms) = space.facts();
        let (audit, evaluations, whole) = (Audit::new(&geometry), 0.into(), true.into());
        Self { space, rows, geometry, axioms, audit, cx, seed, evaluations, whole }
    }

    /// A generator that depends only on the seed and on `stream`, so threads change no choice.
    pub fn random(&self, stream: usize) -> Rng {
        Rng::with_seed(self.seed ^ (stream as u64) << 32)
    }

    /// All rows in a random order.
    pub fn shuffled(&self) -> Vec<Row> {
        let mut rows = Vec::from_iter(0..self.rows as Row);
        self.random(usize::MAX).shuffle(&mut rows);
        rows
    }

    /// The distances between `rows` and `pivot`, on this thread.
    pub fn measure(&self, pivot: Row, rows: &[Row]) -> Result<Vec<Pair>> {
        let pairs = self.measure_unchecked(pivot, rows, self.axioms.directed)?;
        self.audit.check(pivot, rows, &pairs)?;
        Ok(pairs)
    }

    pub fn measure_unchecked(&self, pivot: Row, rows: &[Row], both_ways: bool) -> Result<Vec<Pair>> {
        let (mut pairs, mut whole, mut measured) = (Vec::with_capacity(rows.len()), true, 0);
        let mut measure = |probe: &mut dyn Probe, row| -> Result<Pair> {
            let from = probe.evaluate(row)?.pruning;
            let to = if both_ways { probe.reverse(row)? } else { from };
            (whole, measured) = (whole && is_whole(to) && is_whole(from), measured + 1 + u64::from(both_ways));
            Ok(Pair { to: narrow(to), from: narrow(from) })
        };
        self.space.with_probe(pivot, self.cx, &mut |probe| {
            for chunk in rows.chunks(TASK) {
                for &row in chunk {
                    pairs.push(if row == pivot { Pair::default() } else { measure(probe, row)? });
                }
                self.cx.poll()?;
            }
            Ok(())
        })?;
        self.evaluations.fetch_add(measured, Relaxed);
        if !whole {
            self.mark_rounded();
        }
        Ok(pairs)
    }

    /// As [`Self::measure`] on all cores, so not from within a task.
    pub fn measure_widely(&self, pivot: Row, rows: &[Row]) -> Result<Vec<Pair>> {
        if self.cx.threads == 1 {
            return self.measure(pivot, rows);
        }
        let tasks = rows.chunks(rows.len().div_ceil(4 * self.cx.threads).max(TASK));
        Ok(self.cx.map(tasks, |rows| self.measure(pivot, rows))?.concat())
    }

    /// The distances between all rows and `pivot`. Under a mere claim, later ones are checked against them.
    pub fn column(&self, pivot: Row) -> Result<Vec<Pair>> {
        let column = self.measure_widely(pivot, &Vec::from_iter(0..self.rows as Row))?;
        if self.axioms.trust == Trust::Claimed {
            self.audit.witness(pivot, &column);
        }
        Ok(column)
    }

    /// `matrix[a][b].to` is the distance from `rows[b]` to `rows[a]`.
    pub fn matrix(&self, rows: &[Row]) -> Result<Vec<Vec<Pair>>> {
        let mut matrix: Vec<Vec<Pair>> = Vec::with_capacity(rows.len());
        for (at, &row) in rows.iter().enumerate() {
            let mut line: Vec<_> = matrix.iter().map(|line| Pair { to: line[at].from, from: line[at].to }).collect();
            line.extend(self.measure(row, &rows[at..])?);
            matrix.push(line);
        }
        Ok(matrix)
    }

    /// A radius in the unit of pruning distances. Where that depends on the query, the greatest for any row.
    pub fn pruning_radius(&self, radius: f64) -> Result<f64> {
        let mut greatest = 0.0;
        for row in 0..self.rows as Row {
            self.space.with_probe(row, self.cx, &mut |probe| {
                greatest = probe.pruning_radius(radius).max(greatest);
                self.cx.poll()
            })?;
        }
        Ok(greatest)
    }

    /// Notes that a stored value is no small whole number.
    pub fn mark_rounded(&self) {
        self.whole.store(false, Relaxed);
    }

    pub fn stored(&self) -> Stored {
        Stored { geometry: self.geometry, axioms: self.axioms, whole: self.whole.load(Relaxed) }
    }

    pub fn evaluations(&self) -> u64 {
        self.evaluations.load(Relaxed)
    }
}
