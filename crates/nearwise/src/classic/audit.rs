//! Testing the claim that a user's function is a metric.
//!
//! No sample proves it. But a few pivots are measured against all rows, so every other distance of a build closes a
//! triangle with each of them at no cost, and those include the near pairs on which false claims usually fail.

use std::sync::OnceLock;

use super::Distances;
use super::bounds::Pair;
use crate::error::{Error, Result};
use crate::search::{Geometry, Trust};
use crate::store::Row;

const WITNESSES: usize = 8;
/// The rows between which every distance is measured both ways.
const SAMPLE: usize = 12;

pub struct Audit {
    tolerance: f32,
    witnesses: [OnceLock<(Row, Vec<Pair>)>; WITNESSES],
}

impl Audit {
    pub fn new(geometry: &Geometry) -> Self {
        Self { tolerance: geometry.relative_error as f32 + f32::EPSILON, witnesses: Default::default() }
    }

    pub fn witness(&self, pivot: Row, column: &[Pair]) {
        if let Some(free) = self.witnesses.iter().find(|witness| witness.get().is_none()) {
            free.get_or_init(|| (pivot, column.to_vec()));
        }
    }

    /// Checks the triangles between each of `rows`, `pivot` and each witness.
    pub fn check(&self, pivot: Row, rows: &[Row], pairs: &[Pair]) -> Result<()> {
        for (witness, column) in self.witnesses.iter().map_while(OnceLock::get) {
            let base = column[pivot as usize];
            for at in 0..rows.len() {
                self.triangle([rows[at], pivot, *witness], pairs[at], base, column[rows[at] as usize])?;
            }
        }
        Ok(())
    }

    /// Whether `distance` is greater than `limit` by more than rounding explains.
    pub fn exceeds(&self, distance: f32, limit: f32) -> bool {
        distance - limit > self.tolerance * (distance + limit) + f32::MIN_POSITIVE
    }

    /// Each pair's `to` leads from its first letter to its second.
    #[inline(always)]
    fn triangle(&self, [a, b, c]: [Row; 3], ab: Pair, bc: Pair, ac: Pair) -> Result<()> {
        let detours = [
            ([a, b, c], [ac.to, ab.to, bc.to]),
            ([a, c, b], [ab.to, ac.to, bc.from]),
            ([b, a, c], [bc.to, ab.from, ac.to]),
            ([c, b, a], [ac.from, bc.from, ab.from]),
            ([b, c, a], [ab.from, bc.to, ac.from]),
            ([c, a, b], [bc.from, ac.from, ab.to]),
        ];
        // Nearly every triangle holds with room to spare, and that is found without a branch.
        let is_long = |at: usize| detours[at].1[0] > detours[at].1[1] + detours[at].1[2];
        if is_long(0) | is_long(1) | is_long(2) | is_long(3) | is_long(4) | is_long(5) {
            return self.forgive(detours);
        }
        Ok(())
    }

    #[inline(never)]
    fn forgive(&self, detours: [([Row; 3], [f32; 3]); 6]) -> Result<()> {
        let broken = detours.into_iter().find(|&(_, [direct, first, second])| self.exceeds(direct, first + second));
        broken.map_or(Ok(()), |(rows, sides)| Err(broken_triangle(rows, sides)))
    }
}

#[cold]
fn broken_triangle(rows @ [a, b, c]: [Row; 3], [direct, first, second]: [f32; 3]) -> Error {
    let sides = format!("d({a}, {c}) = {direct} > d({a}, {b}) + d({b}, {c}) = {first} + {second}");
    violation(&rows, format!("the distance breaks the triangle inequality between rows {a}, {b} and {c}: {sides}"))
}

pub fn violation(rows: &[Row], cause: String) -> Error {
    Error::NotAMetric { positions: rows.iter().map(|&row| row as usize).collect(), cause }
}

/// Under a mere claim, measures the witnesses of a build that has no columns of its own.
pub fn add_witnesses(distances: &Distances) -> Result<()> {
    if distances.axioms.trust != Trust::Claimed {
        return Ok(());
    }
    distances.shuffled().into_iter().rev().take(2).try_for_each(|row| distances.column(row).map(drop))
}

/// Under a mere claim, checks every triangle among a few rows, and symmetry if that is claimed too.
pub fn check_claim(distances: &Distances) -> Result<()> {
    if distances.axioms.trust != Trust::Claimed {
        return Ok(());
    }
    let (audit, mut rows) = (&distances.audit, distances.shuffled());
    rows.truncate(SAMPLE);
    rows.sort_unstable();
    let mut earlier: Vec<Vec<Pair>> = Vec::new();
    for (c, &last) in rows.iter().enumerate() {
        let line = distances.measure_unchecked(last, &rows[..c], true)?;
        for (b, &Pair { to, from }) in line.iter().enumerate() {
            if !distances.axioms.directed && (audit.exceeds(to, from) || audit.exceeds(from, to)) {
                let row = rows[b];
                let sides = format!("d({row}, {last}) = {to} but d({last}, {row}) = {from}");
                let cause = format!("the distance is not symmetric, so at best a quasimetric: for rows {sides}");
                return Err(violation(&[row, last], cause));
            }
            (0..b).try_for_each(|a| audit.triangle([rows[a], rows[b], last], earlier[b][a], line[b], line[a]))?;
        }
        earlier.push(line);
    }
    Ok(())
}
