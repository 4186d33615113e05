//! Tables of distances to pivots.

pub mod aesa;
mod codes;
mod graph;
pub mod neighbours;
pub mod selection;
mod stored;
pub mod table;

use fearless_simd::Simd;

use super::bounds::Known;
use super::visit::Visit;
use crate::kernel::prefetch;
use crate::store::Row;

/// Starts loading the first few cache lines of `values`.
#[inline(always)]
fn prefetch_span<S: Simd, T>(simd: S, values: &[T]) {
    let line = 64 / size_of::<T>();
    for at in 0..(values.len().div_ceil(line) + 1).min(8) {
        prefetch(simd, values, at * line);
    }
}

/// An item that a query has neither evaluated nor ruled out.
#[derive(Clone, Copy)]
struct Candidate {
    row: Row,
    /// Its widest gap to an evaluated pivot, which is a bound, and the sum of the squared gaps, which is a guess.
    gap: f32,
    score: f32,
}

impl Candidate {
    fn all(rows: usize) -> Vec<Self> {
        (0..rows as Row).map(|row| Self { row, gap: 0.0, score: 0.0 }).collect()
    }

    /// Takes in one more pivot, and tells whether the item can still matter.
    #[inline(always)]
    fn survives(&mut self, known: Known, (to, from): (f32, f32), visit: &Visit) -> bool {
        let gap = known.gap(to, from).max(0.0);
        (self.gap, self.score) = (self.gap.max(gap), self.score + gap * gap);
        visit.reaches(self.gap)
    }
}
