//! Rows made ready for a formula: items and queries alike.

use fearless_simd::{Level, prelude::*};

use super::VectorMetric::{self, *};
use super::formula::Formula;
use super::matrix::{Matrix, Values, shown};
use crate::error::{Error, Flaw, Result};
use crate::kernel::dispatch;
use crate::kernel::reals::{Vector, fold};
use crate::search::{Batch, Context};
use crate::store::{Array, Row};

/// The inverse of a smaller length or sum could overflow.
pub const LEAST_SIZE: f64 = 1e-300;

#[derive(Clone)]
pub struct Rows {
    pub(super) matrix: Matrix,
    /// What brings each row to a length or a sum of 1. Empty unless the metric asks for that.
    pub(super) factors: Array<f64>,
}

impl Rows {
    pub(super) fn new(mut matrix: Matrix, formula: &Formula) -> Result<Self> {
        matrix.check_size()?;
        if matrix.width() != formula.width && !matrix.is_empty() {
            let message = format!("the queries have {} columns, and the items {}", matrix.width(), formula.width);
            return Err(Error::Input(message));
        }
        if !formula.period.is_empty() {
            matrix = within_a_period(matrix, &formula.period);
        }
        let mut rows = Self { matrix, factors: Array::default() };
        if matches!(formula.metric, Cosine | Angular | JensenShannon) {
            let sizes = rows.sizes(formula, formula.metric == JensenShannon);
            let unsized_rows = sizes.iter().enumerate().filter(|size| !(LEAST_SIZE..).contains(size.1));
            let flaws = unsized_rows.map(|(row, _)| rows.flaw(row, formula.metric)).collect();
            let earlier = std::mem::take(&mut rows.matrix.flaws);
            rows = Self {
                matrix: rows.matrix.with_flaws(flaws).with_flaws(earlier),
                factors: sizes.iter().map(|size| size.recip()).collect(),
            };
        }
        Ok(rows)
    }

    /// The length of each row; or its sum, and 0 if it has a negative value.
    pub(super) fn sizes(&self, formula: &Formula, sums: bool) -> Vec<f64> {
        let mut sizes = vec![0.0; self.matrix.len()];
        dispatch!(Level::new(), simd => for (size, row) in sizes.iter_mut().zip(0..) {
            let vector = self.vector(row);
            *size = match sums {
                true if fold!(simd, formula.width, |least, at, x = vector| least.min(x)).reduce_min() < 0.0 => 0.0,
                true => fold!(simd, formula.width, |sum, at, x = vector| sum + x).reduce_sum(),
                false => length(simd, formula, vector),
            };
        });
        sizes
    }

    /// Why a row cannot be brought to a length or a sum of 1.
    fn flaw(&self, row: usize, metric: VectorMetric) -> Flaw {
        let values = || (0..self.matrix.width()).map(|column| self.matrix.get(row, column));
        if metric == JensenShannon
            && let Some((column, value)) = values().enumerate().find(|cell| cell.1 < 0.0)
        {
            let cause = format!("jensen_shannon takes no negative value, such as {}", shown(value));
            return Flaw { row, column: Some(column), cause };
        }
        let cause = match metric {
            _ if values().any(|value| value != 0.0) => format!("all values are below the limit of {LEAST_SIZE:e}"),
            JensenShannon => "a row of zeros is no distribution, which jensen_shannon needs".into(),
            _ => format!("a zero vector has no direction, which {} needs", metric.name()),
        };
        Flaw::new(row, cause)
    }

    #[inline(always)]
    pub(super) fn vector(&self, row: Row) -> Vector<'_> {
        Vector { values: self.matrix.onwards(row), factor: self.factors.get(row as usize).copied().unwrap_or(1.0) }
    }

    pub(super) fn gather(&self, rows: &[Row], cx: &Context) -> Result<Self> {
        let factors = rows.iter().map_while(|&row| self.factors.get(row as usize).copied()).collect();
        Ok(Self { matrix: self.matrix.gather(rows, cx)?, factors })
    }

    pub(super) fn bytes(&self) -> usize {
        self.matrix.bytes_of(0..self.matrix.len()).len() + self.factors.bytes()
    }
}

impl Batch for Rows {
    fn pick(&self, queries: &[Row]) -> Self {
        self.gather(queries, &Context::alone()).expect("nothing can cancel it")
    }

    fn count(&self) -> usize {
        self.matrix.len()
    }
}

#[inline(always)]
pub fn length<S: Simd>(simd: S, formula: &Formula, vector: Vector) -> f64 {
    match fold!(simd, formula.width, |sum, at, x = vector| sum + x * x).reduce_sum() {
        square @ 1e-280.. => square.sqrt(),
        _ => formula.rescaled(simd.level(), 2.0, vector, Vector { factor: 0.0, ..vector }),
    }
}

/// Takes whole periods off the values, which is exact. Values within a period are their own remainders, so a row comes
/// out the same whatever rows it is given with.
fn within_a_period(mut matrix: Matrix, period: &[f64]) -> Matrix {
    let width = matrix.width();
    let cells = || (0..matrix.len()).flat_map(|row| (0..width).map(move |column| (row, column)));
    if !cells().any(|(row, column)| matrix.get(row, column).abs() >= period[column]) {
        return matrix;
    }
    let rests = || cells().map(|(row, column)| matrix.get(row, column) % period[column]);
    let stays_single = matches!(matrix.values, Values::Single(_))
        && rests().all(|rest| rest.is_nan() || f64::from(rest as f32) == rest);
    let reduced = match stays_single {
        true => Matrix::checked(rests().map(|rest| rest as f32).collect(), width),
        false => Matrix::checked(rests().collect(), width),
    };
    reduced.with_flaws(std::mem::take(&mut matrix.flaws))
}
