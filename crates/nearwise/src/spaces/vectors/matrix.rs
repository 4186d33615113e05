//! Rows of numbers as users hand them over.

use std::ops::Range;

use crate::error::{Error, Flaw, Result, flaws_among, merged_flaws};
use crate::kernel::reals::Floats;
use crate::search::Context;
use crate::spaces::check_rows;
use crate::store::{Array, Row, zeroed};

/// Squares and sums of greater values could overflow.
const GREATEST: f64 = 1e150;

/// The numbers of a [`Matrix`], row after row, in the precision that they are kept in.
#[derive(Clone)]
pub enum Values {
    /// Float32.
    Single(Array<f32>),
    /// Float64.
    Double(Array<f64>),
}

/// Rows of one width, some of which may be flawed.
///
/// ```
/// use nearwise::Matrix;
///
/// assert_eq!(Matrix::new(vec![1f32, 2.0, 3.0, 4.0], 2)?.len(), 2);
/// assert_eq!(Matrix::from(&[[1.0, 2.0], [3.0, 4.0]]).width(), 2);
/// # Ok::<(), nearwise::Error>(())
/// ```
#[derive(Clone)]
pub struct Matrix {
    pub(super) values: Values,
    pub(super) width: usize,
    pub(super) rows: usize,
    pub(super) flaws: Vec<Flaw>,
}

/// `f32` or `f64`.
pub trait Real: Copy + Default + Into<f64> + Send + Sync + 'static {
    #[doc(hidden)]
    fn keep(values: Vec<Self>) -> Values;
}

impl Real for f32 {
    fn keep(values: Vec<f32>) -> Values {
        Values::Single(values.into())
    }
}

impl Real for f64 {
    fn keep(values: Vec<f64>) -> Values {
        Values::Double(values.into())
    }
}

impl Matrix {
    /// The most numbers in a row.
    pub const MAX_WIDTH: usize = 1_000_000;

    /// Rows of `width` values each, one after another.
    pub fn new<T: Real>(values: Vec<T>, width: usize) -> Result<Self> {
        if !values.len().is_multiple_of(width) {
            return Err(Error::Input(format!("{} values make no whole rows of {width}", values.len())));
        }
        Ok(Self::checked(values, width))
    }

    /// The first row sets the width, and one of another width is flawed.
    pub fn from_rows<T: Real>(rows: impl IntoIterator<Item: AsRef<[T]>>) -> Self {
        let (mut values, mut width, mut flaws) = (Vec::new(), 0, Vec::new());
        for (at, row) in rows.into_iter().enumerate() {
            let row = row.as_ref();
            width = if at == 0 { row.len().max(1) } else { width };
            if row.len() == width {
                values.extend(row);
            } else {
                flaws.push(Flaw::new(at, format!("{} values, where rows have {width}", row.len())));
                values.resize(values.len() + width, T::default());
            }
        }
        Self::checked(values, width).with_flaws(flaws)
    }

    pub(super) fn checked<T: Real>(values: Vec<T>, width: usize) -> Self {
        let is_sound = |value: &T| (*value).into().abs() <= GREATEST;
        let mut flaws = Vec::new();
        if !values.iter().fold(true, |sound, value| sound & is_sound(value)) {
            flaws.extend(values.chunks(width).enumerate().filter_map(|(row, values)| {
                let column = values.iter().position(|value| !is_sound(value))?;
                let cause = match values[column].into() {
                    value if value.is_finite() => format!("{value:e} is beyond the limit of {GREATEST:e}"),
                    value => format!("{value} is not a finite number"),
                };
                Some(Flaw { row, column: Some(column), cause })
            }));
        }
        Self { rows: values.len() / width.max(1), values: T::keep(values), width, flaws }
    }

    /// Marks rows as flawed, for instance as [missing](Flaw::MISSING). Their values are then ignored.
    pub fn with_flaws(self, mut flaws: Vec<Flaw>) -> Self {
        flaws.retain(|flaw| flaw.row < self.rows);
        Self { flaws: merged_flaws(flaws, self.flaws), ..self }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.rows
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    /// The numbers in a row.
    pub fn width(&self) -> usize {
        self.width
    }

    pub(super) fn check_size(&self) -> Result<()> {
        if self.width > Self::MAX_WIDTH {
            return Err(Error::Input(format!("{} columns are more than the limit of {}", self.width, Self::MAX_WIDTH)));
        }
        check_rows(self.rows)
    }

    /// The values from the first of a row to the last of the matrix.
    #[inline(always)]
    pub(super) fn onwards(&self, row: Row) -> Floats<'_> {
        match &self.values {
            Values::Single(values) => Floats::Single(&values[row as usize * self.width..]),
            Values::Double(values) => Floats::Double(&values[row as usize * self.width..]),
        }
    }

    #[inline(always)]
    pub(super) fn get(&self, row: usize, column: usize) -> f64 {
        match &self.values {
            Values::Single(values) => values[row * self.width + column].into(),
            Values::Double(values) => values[row * self.width + column],
        }
    }

    #[inline(always)]
    pub(super) fn bytes_of(&self, rows: Range<usize>) -> &[u8] {
        let span = rows.start * self.width..rows.end * self.width;
        match &self.values {
            Values::Single(values) => zerocopy::IntoBytes::as_bytes(&values[span]),
            Values::Double(values) => zerocopy::IntoBytes::as_bytes(&values[span]),
        }
    }

    #[inline(always)]
    pub(super) fn row_bytes(&self) -> usize {
        self.width * if matches!(self.values, Values::Single(_)) { 4 } else { 8 }
    }

    pub(crate) fn slice(&self, rows: Range<usize>) -> Self {
        let span = rows.start * self.width..rows.end * self.width;
        let values = match &self.values {
            Values::Single(values) => Values::Single(values.slice(span)),
            Values::Double(values) => Values::Double(values.slice(span)),
        };
        Self { values, width: self.width, rows: rows.len(), flaws: flaws_among(&self.flaws, &rows) }
    }

    pub(super) fn gather(&self, rows: &[Row], cx: &Context) -> Result<Self> {
        let values = match &self.values {
            Values::Single(values) => f32::keep(gather(values, self.width, rows, cx)?),
            Values::Double(values) => f64::keep(gather(values, self.width, rows, cx)?),
        };
        Ok(Self { values, width: self.width, rows: rows.len(), flaws: Vec::new() })
    }
}

/// A number in a message, with an exponent where it would run to hundreds of digits.
pub(super) fn shown(value: f64) -> String {
    format!("{value:?}").trim_end_matches(".0").into()
}

fn gather<T: Real + zerocopy::FromZeros>(values: &[T], width: usize, rows: &[Row], cx: &Context) -> Result<Vec<T>> {
    let (mut gathered, run) = (zeroed(rows.len() * width), (1 << 18) / width.max(1) + 1);
    cx.for_each(rows.chunks(run).zip(gathered.chunks_mut(run * width.max(1))).collect(), |(rows, out)| {
        // With a constant width, a copy is no call.
        match width {
            2 => copy_rows(values, 2, rows, out),
            3 => copy_rows(values, 3, rows, out),
            _ => copy_rows(values, width, rows, out),
        }
        Ok(())
    })?;
    Ok(gathered)
}

#[inline(always)]
fn copy_rows<T: Copy>(values: &[T], width: usize, rows: &[Row], out: &mut [T]) {
    for at in 0..rows.len() {
        out[at * width..][..width].copy_from_slice(&values[rows[at] as usize * width..][..width]);
    }
}

impl std::fmt::Debug for Matrix {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Matrix({} by {})", self.rows, self.width)
    }
}

macro_rules! from_rows {
    ($([$($generics:tt)*] $kind:ty;)*) => {$(
        impl<T: Real, $($generics)*> From<$kind> for Matrix {
            fn from(rows: $kind) -> Self {
                Self::from_rows(rows)
            }
        }
    )*};
}

from_rows! {
    [const W: usize] &[[T; W]];
    [const W: usize] &Vec<[T; W]>;
    [const W: usize, const N: usize] &[[T; W]; N];
    [] &[Vec<T>];
    [] &Vec<Vec<T>>;
}
