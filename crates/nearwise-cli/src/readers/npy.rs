//! NumPy's `.npy`: a row of the array for each vector or bit string.

use std::io::{BufRead, ErrorKind};

use anyhow::{Context, Result, anyhow, bail, ensure};
use nearwise::{Codes, Flaw, Matrix, Real};
use npyz::half::f16;
use npyz::{DType, Deserialize, NpyFile, NpyHeader, Order, TypeChar};

use super::numbers::exact;
use super::source::Source;
use super::{Notation, Role, Shape};

/// Fewer cells than this may be all 1 and -1 by chance.
const SURELY_SIGNS: usize = 32;

/// Values that float32 holds exactly stay that small. One axis holds scalars, or one vector of the `usual_width`.
pub fn read(source: Source, usual_width: Option<usize>) -> Result<Matrix> {
    let array = Array::open(source, |length, _| usual_width == Some(length))?;
    match array.cell {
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
        _ => Err(array.unsuited()),
    }
}

/// One axis holds an integer for each row, or for queries the bytes or bits of one. Two hold bits, bytes or words.
pub fn codes(source: Source, shape: &mut Shape, role: Role) -> Result<Codes> {
    let is_query = matches!(role, Role::Queries { .. }) && shape.notation != Some(Notation::Integer);
    let array = Array::open(source, |_, size| is_query && size == 1)?;
    let (width, is_column) = (array.width, array.header.shape().len() == 1 && array.width == 1);
    shape.notation.get_or_insert(if is_column { Notation::Integer } else { Notation::Hex });
    let bit = |value: f64| {
        if value == 0.0 || value == 1.0 { Ok(value as u64) } else { Err(format!("{value} is not 0 or 1")) }
    };
    let cell = array.cell;
    let (values, flaws) = match cell {
        Some((TypeChar::Float, _)) if is_column => {
            bail!("a float cannot hold every 64-bit code; save the array as integers")
        }
        Some((TypeChar::Bool, 1)) => {
            let (bits, _) = array.values(|value: bool| Ok(value))?;
            return Ok(Codes::from_bits(&bits, width)?);
        }
        Some((TypeChar::Uint, 1)) if !is_column => {
            return Ok(Codes::from_bytes(&array.values(|value: u8| Ok(value))?.0, width)?);
        }
        Some((TypeChar::Float, 2)) => array.values(|value: f16| bit(f32::from(value).into()))?,
        Some((TypeChar::Float, 4)) => array.values(|value: f32| bit(value.into()))?,
        Some((TypeChar::Float, 8)) => array.values(bit)?,
        Some((TypeChar::Int, 1)) => array.values(|value: i8| Ok(value.cast_unsigned().into()))?,
        Some((TypeChar::Int, 2)) => array.values(|value: i16| Ok(value.cast_unsigned().into()))?,
        Some((TypeChar::Int, 4)) => array.values(|value: i32| Ok(value.cast_unsigned().into()))?,
        Some((TypeChar::Int, 8)) => array.values(|value: i64| Ok(value.cast_unsigned()))?,
        Some((TypeChar::Uint, 1)) => array.values(|value: u8| Ok(value.into()))?,
        Some((TypeChar::Uint, 2)) => array.values(|value: u16| Ok(value.into()))?,
        Some((TypeChar::Uint, 4)) => array.values(|value: u32| Ok(value.into()))?,
        Some((TypeChar::Uint, 8)) => array.values(|value: u64| Ok(value))?,
        _ => return Err(array.unsuited()),
    };
    if is_column {
        return Ok(Codes::from_integers(values));
    }
    if let Some((TypeChar::Uint, size)) = cell {
        let bytes = values.iter().flat_map(|word| word.to_be_bytes().into_iter().skip(8 - size as usize));
        return Ok(Codes::from_bytes(&Vec::from_iter(bytes), width * size as usize)?);
    }
    let are_signs = || values.contains(&255) && values.iter().all(|&value| value == 1 || value == 255);
    ensure!(
        !matches!(cell, Some((TypeChar::Int, 1))) || values.len() < SURELY_SIGNS || !are_signs(),
        "the rows hold 1 and -1, which are no packed bytes; save rows > 0"
    );
    let large = (0..values.len()).filter(|&at| values[at] > 255);
    let flaw = |at| Flaw {
        row: at / width,
        column: Some(at % width),
        cause: "neither a bit nor a byte; save words as unsigned".into(),
    };
    let codes = Codes::from_bytes(&Vec::from_iter(values.iter().map(|&value| value as u8)), width)?;
    Ok(codes.with_flaws(large.map(flaw).collect()).with_flaws(flaws))
}

struct Array {
    header: NpyHeader,
    source: Source,
    rows: usize,
    width: usize,
    /// The type of a value, and its bytes.
    cell: Option<(TypeChar, u64)>,
}

impl Array {
    /// `is_row` says, from its length and the bytes of a value, whether a lone axis is one row.
    fn open(mut source: Source, is_row: impl Fn(usize, u64) -> bool) -> Result<Self> {
        let header = NpyHeader::from_reader(&mut source).context("not a .npy file, or a damaged one")?;
        let cell =
            if let DType::Plain(plain) = header.dtype() { Some((plain.type_char(), plain.size_field())) } else { None };
        let (rows, width) = match *header.shape() {
            [width] if width > 0 && is_row(width as usize, cell.map_or(0, |cell| cell.1)) => (1, width as usize),
            [_, 0] => bail!("the array has no columns"),
            [rows] => (rows as usize, 1),
            [rows, width] => (rows as usize, width as usize),
            ref shape => bail!("the array has {} axes; save it with 2, a row for each vector", shape.len()),
        };
        Ok(Self { header, source, rows, width, cell })
    }

    fn unsuited(&self) -> anyhow::Error {
        anyhow!(
            "the dtype is {}; save the array as integers, or as floats of at most 64 bits",
            self.header.dtype().descr()
        )
    }

    fn widened<T: Deserialize, R: Real + From<T>>(self) -> Result<Matrix> {
        self.matrix(|value: T| Ok(R::from(value)))
    }

    fn matrix<T: Deserialize, R: Real>(self, convert: impl Fn(T) -> Result<R, String>) -> Result<Matrix> {
        let width = self.width;
        let (values, flaws) = self.values(convert)?;
        Ok(Matrix::new(values, width)?.with_flaws(flaws))
    }

    /// Row after row.
    fn values<T: Deserialize, R: Copy + Default>(
        self,
        convert: impl Fn(T) -> Result<R, String>,
    ) -> Result<(Vec<R>, Vec<Flaw>)> {
        let Self { header, mut source, rows, width, .. } = self;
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
        Ok((values, flaws))
    }
}
