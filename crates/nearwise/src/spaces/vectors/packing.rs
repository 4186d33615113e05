//! A vector in a page: its values in their own precision, then its factor if the metric has one.

use super::VectorMetric::{Angular, Cosine, JensenShannon};
use super::{Matrix, Real, Rows, Vectors};
use crate::error::Result;
use crate::spaces::packing::{Item, Pageable};
use crate::store::Row;

impl Pageable for Vectors {
    fn pack(&self, row: Row) -> Vec<u8> {
        let (row, Rows { matrix, factors }) = (row as usize, &self.items);
        let factor = factors.get(row).map(|factor| factor.to_le_bytes());
        [matrix.bytes_of(row..row + 1), factor.as_slice().as_flattened()].concat()
    }

    /// Float32 rows that meet float64 ones are widened, which changes no distance.
    fn unpack(&self, items: &[Item]) -> Option<Self> {
        let (width, rows) = (self.width(), items.len());
        let tail = if matches!(self.formula.metric, Cosine | Angular | JensenShannon) { 8 } else { 0 };
        let is_single = items.iter().all(|item| item.1.len() == 4 * width + tail);
        let room = |is_used: bool| if is_used { rows * width } else { 0 };
        let (mut singles, mut doubles) = (Vec::with_capacity(room(is_single)), Vec::with_capacity(room(!is_single)));
        let mut factors = Vec::new();
        for (_, bytes) in items {
            let (values, factor) = bytes.split_at(bytes.len().checked_sub(tail)?);
            let narrow = values.as_chunks().0.iter().map(|&value| f32::from_le_bytes(value));
            match values.len() {
                _ if is_single => singles.extend(narrow),
                length if length == 4 * width => doubles.extend(narrow.map(f64::from)),
                length if length == 8 * width => {
                    doubles.extend(values.as_chunks().0.iter().map(|&x| f64::from_le_bytes(x)))
                }
                _ => return None,
            }
            factors.extend(factor.try_into().map(f64::from_le_bytes));
        }
        let values = if is_single { f32::keep(singles) } else { f64::keep(doubles) };
        let items = Rows { matrix: Matrix { values, width, rows, flaws: Vec::new() }, factors: factors.into() };
        Some(Self { items, formula: self.formula.clone(), ..*self })
    }

    fn form(&self, earlier: Option<&Self>) -> Result<Self> {
        super::changing::merged(&[(self, &[]), (earlier.unwrap_or(self), &[])])
    }
}
