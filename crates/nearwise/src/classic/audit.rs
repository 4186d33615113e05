//! Testing the claim that a user's function is a metric.
//!
//! No sample proves it. But a few pivots are measured against all rows, so every other distance of a build closes a
//! triangle with each of them at no cost, and those include the near pairs on which false claims usually fail.

use std::sync::RwLock;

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
    witnesses: RwLock<Witnesses>,
}

#[derive(Default)]
struct Witnesses {
    rows: Vec<Row>,
    lines: Vec<Line>,
}

/// A row's distances with each witness. The last witness also fills the places that are left.
#[derive(Clone, Default)]
struct Line {
    to: [f32; WITNESSES],
    from: [f32; WITNESSES],
}

impl Line {
    #[inline(always)]
    fn pair(&self, witness: usize) -> Pair {
        Pair { to: self.to[witness], from: self.from[witness] }
    }
}

impl Audit {
    pub fn new(geometry: &Geometry) -> Self {
        Self { tolerance: geometry.relative_error as f32 + f32::EPSILON, witnesses: Default::default() }
    }

    pub fn witness(&self, pivot: Row, column: &[Pair]) {
        let Witnesses { rows, lines } = &mut *self.witnesses.write().expect("storing cannot panic");
        if rows.len() < WITNESSES {
            lines.resize(column.len(), Line::default());
            for (line, pair) in lines.iter_mut().zip(column) {
                line.to[rows.len()..].fill(pair.to);
                line.from[rows.len()..].fill(pair.from);
            }
            rows.push(pivot);
        }
    }

    /// Checks the triangles between each of `rows`, `pivot` and each witness.
    pub fn check(&self, pivot: Row, rows: &[Row], pairs: &[Pair]) -> Result<()> {
        let witnesses = self.witnesses.read().expect("storing cannot panic");
        let Some(bc) = witnesses.lines.get(pivot as usize) else { return Ok(()) };
        for (&row, &ab) in rows.iter().zip(pairs) {
            // Nearly all triangles hold with room to spare, which one pass without a branch shows.
            let (ac, mut is_doubtful) = (&witnesses.lines[row as usize], false);
            for at in 0..WITNESSES {
                let detours = detours(ab, bc.pair(at), ac.pair(at));
                for side in 0..detours.len() {
                    is_doubtful |= detours[side][0] > detours[side][1] + detours[side][2];
                }
            }
            for (at, &witness) in witnesses.rows.iter().enumerate().take_while(|_| is_doubtful) {
                self.triangle([row, pivot, witness], ab, bc.pair(at), ac.pair(at))?;
            }
        }
        Ok(())
    }

    /// Whether `distance` is greater than `limit` by more than rounding explains.
    pub fn exceeds(&self, distance: f32, limit: f32) -> bool {
        distance - limit > self.tolerance * (distance + limit) + f32::MIN_POSITIVE
    }

    fn triangle(&self, [a, b, c]: [Row; 3], ab: Pair, bc: Pair, ac: Pair) -> Result<()> {
        let ways = [[a, b, c], [a, c, b], [b, a, c], [c, b, a], [b, c, a], [c, a, b]];
        let mut sides = ways.into_iter().zip(detours(ab, bc, ac));
        let broken = sides.find(|&(_, [direct, first, second])| self.exceeds(direct, first + second));
        broken.map_or(Ok(()), |(rows, sides)| Err(broken_triangle(rows, sides)))
    }
}

/// Each side of a triangle in each direction, then the two legs that go round it. A pair's `to` leads from its first
/// letter to its second.
#[inline(always)]
fn detours(ab: Pair, bc: Pair, ac: Pair) -> [[f32; 3]; 6] {
    [
        [ac.to, ab.to, bc.to],
        [ab.to, ac.to, bc.from],
        [bc.to, ab.from, ac.to],
        [ac.from, bc.from, ab.from],
        [ab.from, bc.to, ac.from],
        [bc.from, ac.from, ab.to],
    ]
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
