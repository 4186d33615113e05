//! NumPy's `.npy`: a row of the array for each vector.

use std::io::{BufRead, ErrorKind};

use anyhow::{Context, Result, anyhow, bail, ensure};
use nearwise::{Flaw, Matrix, Real};
use npyz::half::f16;
use npyz::{DType, Deserialize, NpyFile, NpyHeader, Order, TypeChar};

use super::numbers::exact;
use super::source::Source;

/// Values that float32 holds exactly stay that small. One axis holds scalars, or one vector of the `usual_width`.
pub fn read(mut source: Source, usual_width: Option<usize>) -> Result<Matrix> {
    let header = NpyHeader::from_reader(&mut source).context("not a .npy file, or a damaged one")?;
    let (rows, width) = match *header.shape() {
        [width] if usual_width == Some(width as usize) => (1, width as usize),
        [_, 0] => bail!("the array has no columns"),
        [rows] => (rows as usize, 1),
        [rows, width] => (rows as usize, width as usize),
        ref shape => bail!("the array has {} axes; save it with 2, a row for each vector", shape.len()),
    };
    let dtype = header.dtype();
    let array = Array { header, source, rows, width };
    let plain = if let DType::Plain(plain) = &dtype { Some((plain.type_char(), plain.size_field())) } else { None };
    match plain {
        Some((TypeChar::Float, 2)) => array.matrix(|value: f16| Ok(f32::from(value))),
        Some((TypeChar::Float, 4)) => array.widened::<f32, f32>(),
        Some((TypeChar::Float, 8)) => array.widened::<f64, f64>(),
        Some((TypeChar::Bool, 1)) => array.widened::<bool, f32>(),
        Some((TypeChar::Int, 1)) => array.widened::<i8, f32>(),
        Some((TypeChar::Int, 2)) => array.widened::<i16, f32>(),
        Some((TypeChar::Int, 4)) => array.widened::<i32, f64>(),
        Some((TypeChar::Int, 8)) => array.matrix(|value: i64| exact(value.into())),
        Some((TypeChar::Uint, 1)) => array.widened::<u8, f32>(),
        Some((TypeChar::Uint, 2)) => array.widened::<u16, f32>(),
        Some((TypeChar::Uint, 4)) => array.widened::<u32, f64>(),
        Some((TypeChar::Uint, 8)) => array.matrix(|value: u64| exact(value.into())),
        _ => bail!("the dtype is {}; save the array as integers, or as floats of at most 64 bits", dtype.descr()),
    }
}

struct Array {
    header: NpyHeader,
    source: Source,
    rows: usize,
    width: usize,
}

impl Array {
    fn widened<T: Deserialize, R: Real + From<T>>(self) -> Result<Matrix> {
        self.matrix(|value: T| Ok(R::from(value)))
    }

    fn matrix<T: Deserialize, R: Real>(self, convert: impl Fn(T) -> Result<R, String>) -> Result<Matrix> {
        let Self { header, mut source, rows, width } = self;
        let by_column = header.order() == Order::Fortran;
        let place = |at: usize| if by_column { (at % rows, at / rows) } else { (at / width, at % width) };
        let (mut values, mut flaws) = (Vec::new(), Vec::new());
        let fits = rows.checked_mul(width).is_some_and(|count| values.try_reserve_exact(count).is_ok());
        ensure!(fits, "an array of {rows} by {width} does not fit in memory");

        for value in NpyFile::with_header(header, &mut source).data()? {
            let value = value.map_err(|error| match error.kind() {
                ErrorKind::UnexpectedEof => anyhow!("cut short in row {} of {rows}", place(values.len()).0),
                _ => error.into(),
            })?;
            values.push(convert(value).unwrap_or_else(|cause| {
                let (row, column) = place(values.len());
                flaws.push(Flaw { row, column: Some(column), cause });
                R::default()
            }));
        }
        ensure!(source.fill_buf()?.is_empty(), "more data follows the array; save one array to a file");

        if by_column {
            let (columns, mut by_row) = (values, Vec::with_capacity(rows * width));
            (0..rows).for_each(|row| by_row.extend(columns.iter().skip(row).step_by(rows)));
            values = by_row;
        }
        flaws.sort_by_key(|flaw| flaw.row);
        flaws.dedup_by_key(|flaw| flaw.row);
        Ok(Matrix::new(values, width)?.with_flaws(flaws))
    }
}
