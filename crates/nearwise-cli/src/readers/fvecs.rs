//! `.fvecs`: each vector is its width as an int32 and then its float32 values, all little-endian.

use std::io::{BufRead, Read};

use anyhow::{Result, ensure};
use nearwise::Matrix;

use super::source::Source;
use crate::terminal::counted;

/// An empty file has no width of its own, and takes `usual_width`.
pub fn read(mut source: Source, usual_width: Option<usize>) -> Result<Matrix> {
    let (mut values, mut bytes, mut first, mut row) = (Vec::new(), Vec::new(), None, 0);
    while !source.fill_buf()?.is_empty() {
        let width = i32::from_le_bytes(words(&mut source, 1, &mut bytes, row)?[0]);
        ensure!(width > 0, "row {row} claims {width} values, so this is not a .fvecs file");
        let (width, first) = (width as usize, *first.get_or_insert(width as usize));
        ensure!(width == first, "row {row} has {}, but row 0 has {first}", counted(width, "value", "values"));
        values.extend(words(&mut source, width, &mut bytes, row)?.iter().map(|&word| f32::from_le_bytes(word)));
        row += 1;
    }
    Ok(Matrix::new(values, first.or(usual_width).unwrap_or(1))?)
}

/// The buffer grows with what is read, as a damaged count may be huge.
fn words<'a>(source: &mut Source, count: usize, bytes: &'a mut Vec<u8>, row: usize) -> Result<&'a [[u8; 4]]> {
    bytes.clear();
    source.take(4 * count as u64).read_to_end(bytes)?;
    ensure!(bytes.len() / 4 == count, "cut short in row {row}, or not a .fvecs file");
    Ok(bytes.as_chunks().0)
}
