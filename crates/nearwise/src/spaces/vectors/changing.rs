//! Adding vectors, and merging segments of them.

use super::VectorMetric::{self, Chebyshev, Euclidean, Manhattan, Minkowski};
use super::matrix::Values;
use super::{Matrix, Places, Real, Rows, Vectors, check_kind};
use crate::error::{Error, Result};
use crate::store::{Row, reserved};

impl Vectors {
    /// The metric as it was asked for, and the period of each column.
    pub(crate) fn metric(&self) -> (VectorMetric, Option<&[f64]>) {
        let metric = match (self.name, self.formula.metric) {
            ("minkowski", Manhattan) => Minkowski(1.0),
            ("minkowski", Euclidean) => Minkowski(2.0),
            ("minkowski", Chebyshev) => Minkowski(f64::INFINITY),
            (_, metric) => metric,
        };
        (metric, self.formula.period.split_last_chunk::<8>().map(|(period, _filling)| period))
    }

    /// 0 for an empty list, which has none.
    pub(crate) fn width(&self) -> usize {
        self.items.matrix.width()
    }

    pub(crate) fn alike(&self, matrix: Matrix) -> Result<Self> {
        check_kind(self.formula.metric, false)?;
        let ((metric, period), width) = (self.metric(), self.width());
        if matrix.is_empty() {
            return merged(&[(self, &[])]);
        }
        if width > 0 && matrix.width() != width {
            return Err(Error::Input(format!("the new rows have {} columns, and the items {width}", matrix.width())));
        }
        Self::of(matrix, metric, period)
    }

    pub(crate) fn alike_places(&self, places: Places) -> Result<Self> {
        check_kind(self.formula.metric, true)?;
        Self::haversine(places)
    }
}

/// Float32 rows that meet float64 ones are widened, which changes no distance.
pub fn merged(parts: &[(&Vectors, &[Row])]) -> Result<Vectors> {
    let (first, count) = (parts[0].0, parts.iter().map(|part| part.1.len()).sum());
    let width = first.width();
    let span = |&row: &Row| row as usize * width..(row as usize + 1) * width;
    let is_single = parts.iter().all(|part| matches!(part.0.items.matrix.values, Values::Single(_)));
    let room = |is_used: bool| if is_used { count * width } else { 0 };
    let (mut singles, mut doubles, mut factors) = (reserved(room(is_single)), reserved(room(!is_single)), Vec::new());
    for (Vectors { items, .. }, rows) in parts {
        let spans = rows.iter().map(span);
        match &items.matrix.values {
            Values::Single(values) if is_single => spans.for_each(|span| singles.extend_from_slice(&values[span])),
            Values::Single(values) => spans.for_each(|span| doubles.extend(values[span].iter().map(|&x| f64::from(x)))),
            Values::Double(values) => spans.for_each(|span| doubles.extend_from_slice(&values[span])),
        }
        factors.extend(rows.iter().map_while(|&row| items.factors.get(row as usize).copied()));
    }
    let values = if is_single { f32::keep(singles) } else { f64::keep(doubles) };
    Ok(Vectors {
        items: Rows { matrix: Matrix { values, width, rows: count, flaws: Vec::new() }, factors: factors.into() },
        formula: first.formula.clone(),
        name: first.name,
        longest: parts.iter().map(|part| part.0.longest).fold(0.0, f64::max),
    })
}
