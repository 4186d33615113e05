//! Arrow columns of numbers, of lists of numbers, or of bytes, as the bytes of one NumPy array.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use foldhash::HashMap;
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;

use super::cells::{Cell, Rows, cells, lists, member_type, stored, value_type};
use super::{Column, Flaws, Kind, import, poll};

/// NumPy's kind and size for such numbers.
pub fn dtype(form: &DataType) -> Option<(char, usize)> {
    match (value_type(form), value_type(form).primitive_width()) {
        (DataType::Boolean, _) => Some(('b', 1)),
        (DataType::Decimal128(..), _) => Some(('f', 8)),
        (DataType::Float16, _) if matches!(form, DataType::Dictionary(..)) => Some(('f', 4)),
        (number, Some(size)) if number.is_floating() => Some(('f', size)),
        (number, Some(size)) if number.is_signed_integer() => Some(('i', size)),
        (number, Some(size)) if number.is_unsigned_integer() => Some(('u', size)),
        _ => None,
    }
}

/// The array, with zeros in its flawed rows, and those flaws. Of ragged rows, those of `width` are the sound ones, or
/// if there are none, those of the commonest width.
pub fn table<'py>(owner: &Bound<'py, Column>, width: Option<usize>) -> PyResult<(Bound<'py, PyAny>, Flaws)> {
    let (py, column) = (owner.py(), owner.get());
    let (letter, size) = dtype(member_type(&column.form).unwrap_or(&column.form)).unwrap_or(('u', 1));
    let width = if column.kind == Kind::Numbers { Some(1) } else { usual_width(column, width) };
    let shape = match width {
        Some(width) if column.kind != Kind::Numbers => vec![column.len(), width],
        None if column.len() > 0 => vec![column.len(), 1],
        _ => vec![column.len()],
    };
    let (width, mut flaws) = (width.unwrap_or(1), Flaws::new());
    let bytes = match import::lend(owner, |column| in_place(column, width)) {
        Some(bytes) => bytes,
        None => {
            let zeros = py.import("numpy")?.call_method1("zeros", ((column.len(), width * size), "u1"))?;
            let bytes = zeros.call_method0("ravel")?.cast_into::<PyArray1<u8>>()?;
            flaws = copy(py, column, (width, size), bytes.readwrite().as_slice_mut()?)?;
            bytes
        }
    };
    Ok((bytes.call_method1("view", (format!("{letter}{size}"),))?.call_method1("reshape", (shape,))?, flaws))
}

/// The chunk's numbers, and where each row's lie among them. A row of bytes is its own cell, and has only its length.
fn spans(chunk: &ArrayRef, kind: Kind) -> (&ArrayRef, Rows<'_, Option<Range<usize>>>) {
    match lists(chunk) {
        Some(lists) => lists,
        None if kind == Kind::Bytes => {
            let cells = cells(chunk);
            (chunk, Box::new(move |row| if let Cell::Bytes(bytes) = cells(row) { Some(0..bytes.len()) } else { None }))
        }
        None => (chunk, Box::new(|row| Some(row..row + 1))),
    }
}

fn usual_width(column: &Column, expected: Option<usize>) -> Option<usize> {
    if let DataType::FixedSizeList(_, width) | DataType::FixedSizeBinary(width) = column.form {
        return Some(width as usize);
    }
    // For each width, its rows, and how early it came.
    let mut counts = HashMap::<usize, (usize, isize)>::default();
    for chunk in &column.chunks {
        for span in (0..chunk.len()).filter_map(spans(chunk, column.kind).1) {
            let earliness = -(counts.len() as isize);
            counts.entry(span.len()).or_insert((0, earliness)).0 += 1;
        }
    }
    let commonest = counts.iter().max_by_key(|entry| entry.1).map(|entry| *entry.0);
    expected.filter(|width| counts.contains_key(width)).or(commonest).or(expected)
}

/// Numbers whose stored bytes are NumPy's.
fn plain(numbers: &dyn Array) -> Option<(&[u8], usize)> {
    stored(numbers).filter(|_| !matches!(numbers.data_type(), DataType::Decimal128(..)))
}

/// The column's own bytes, if they are the array already.
fn in_place(column: &Column, width: usize) -> Option<&[u8]> {
    let [chunk] = &column.chunks[..] else { return None };
    let (numbers, span) = spans(chunk, column.kind);
    let (bytes, size) = plain(numbers).filter(|_| numbers.null_count() == 0 && width > 0)?;
    let first = span(0)?.start;
    let is_table = column.kind == Kind::Numbers
        || (0..chunk.len()).all(|row| span(row) == Some(first + row * width..first + (row + 1) * width));
    is_table.then(|| &bytes[first * size..][..chunk.len() * width * size])
}

fn copy(py: Python, column: &Column, (width, size): (usize, usize), table: &mut [u8]) -> PyResult<Flaws> {
    let (mut flaws, mut row) = (Flaws::new(), 0);
    for chunk in &column.chunks {
        let (numbers, span) = spans(chunk, column.kind);
        let (cells, plain) = (cells(numbers), plain(numbers));
        let has_nulls = numbers.null_count() > 0
            || numbers.as_any_dictionary_opt().is_some_and(|dictionary| dictionary.values().null_count() > 0);
        for at in 0..chunk.len() {
            let out = &mut table[row * width * size..][..width * size];
            match span(at) {
                None => flaws.push((row, None, None)),
                Some(span) if span.len() != width => {
                    let unit = if column.kind == Kind::Bytes { ("bytes", " bytes") } else { ("values", "") };
                    let cause = format!("{} {}, where rows have {width}{}", span.len(), unit.0, unit.1);
                    flaws.push((row, None, Some(cause)));
                }
                Some(_) if column.kind == Kind::Bytes => write(cells(at), out),
                Some(span) if has_nulls && let Some(gap) = span.clone().position(|at| cells(at) == Cell::Null) => {
                    flaws.push((row, (column.kind != Kind::Numbers).then_some(gap), None));
                }
                Some(span) => match plain {
                    Some((bytes, _)) => out.copy_from_slice(&bytes[span.start * size..span.end * size]),
                    None => span.zip(out.chunks_mut(size)).for_each(|(at, out)| write(cells(at), out)),
                },
            }
            poll(py, row)?;
            row += 1;
        }
    }
    Ok(flaws)
}

fn write(cell: Cell, out: &mut [u8]) {
    match cell {
        Cell::Null => {}
        Cell::Text(bytes) | Cell::Bytes(bytes) => out.copy_from_slice(bytes),
        Cell::Bool(truth) => out[0] = truth.into(),
        Cell::Integer(number) => out.copy_from_slice(&number.to_le_bytes()[..out.len()]),
        Cell::Float(number) if out.len() == 4 => out.copy_from_slice(&(number as f32).to_le_bytes()),
        Cell::Float(number) => out.copy_from_slice(&number.to_le_bytes()),
    }
}
