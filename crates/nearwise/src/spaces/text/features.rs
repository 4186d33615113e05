//! Strings as sets of features, for the bit slices. A feature is "has a j-th copy of this symbol".
//!
//! Counting the query's features that an item lacks gives the bag distance (Bartolini, Ciaccia and Patella, 2002).
//! Features that share a column only lower that count, so the bound stays sound.

use std::cmp::Reverse;
use std::ops::Range;

use super::symbols::Symbols;
use crate::error::Result;
use crate::kernel::edits::LANE_LENGTH;
use crate::kernel::tally::ColumnList;
use crate::search::Context;
use crate::store::{Array, Row};
use crate::tuned::bit_slices::BitSlices;

const COLUMNS: usize = 128;
/// The rows from which the features' frequencies are estimated.
const SAMPLE: usize = 1 << 14;

pub struct Features {
    /// By copy, then by symbol. Rarer features have lower columns.
    pub(super) columns: Array<u8>,
    pub slices: BitSlices<8>,
}

impl Features {
    /// Roughly the cycles of a build.
    pub fn price(symbols: &Symbols) -> u64 {
        8 * symbols.total_length() as u64 + 1_000_000
    }

    /// Rows longer than [`LANE_LENGTH`] get no features, and must not be selected by them.
    pub fn build(symbols: &Symbols, cx: &Context) -> Result<Self> {
        let short = |row: Row| Some(symbols.get(row)).filter(|string| string.len() <= LANE_LENGTH).unwrap_or_default();
        let (mut counts, mut copies) = (vec![0u32; 256 * 256], [0; 256]);
        for row in (0..symbols.len() as Row).step_by(symbols.len() / SAMPLE + 1) {
            each_feature(short(row), &mut copies, |feature| counts[feature] += 1);
        }
        let columns = share_columns(&counts);
        let slices = BitSlices::build(symbols.len(), COLUMNS, cx, |rows, page| {
            let mut copies = [0; 256];
            for row in rows {
                each_feature(short(row), &mut copies, |feature| page.set(row, usize::from(columns[feature])));
            }
        })?;
        Ok(Self { columns: columns.into(), slices })
    }

    pub fn bytes(&self) -> usize {
        self.columns.bytes() + self.slices.bytes()
    }

    /// Appends a column for each symbol of a query no longer than [`LANE_LENGTH`].
    pub fn append_columns(&self, query: &[u8], out: &mut ColumnList<8>) -> Range<usize> {
        out.append(|push| each_feature(query, &mut [0; 256], |feature| push(self.columns[feature].into())))
    }
}

/// `copies` is all zero before and after.
#[inline(always)]
fn each_feature(string: &[u8], copies: &mut [u8; 256], mut each: impl FnMut(usize)) {
    for &symbol in string {
        let copy = &mut copies[usize::from(symbol)];
        each(usize::from(*copy) << 8 | usize::from(symbol));
        *copy += 1;
    }
    string.iter().for_each(|&symbol| copies[usize::from(symbol)] = 0);
}

/// Gives each feature, commonest first, the emptiest column. Column 0 takes those that the sample lacks.
fn share_columns(counts: &[u32]) -> Vec<u8> {
    let mut seen: Vec<_> = (0..counts.len()).filter(|&feature| counts[feature] > 0).collect();
    seen.sort_by_key(|&feature| Reverse(counts[feature]));
    let (mut columns, mut loads) = (vec![0; counts.len()], [0; COLUMNS]);
    for feature in seen {
        let emptiest = (1..COLUMNS).rev().min_by_key(|&column| loads[column]).expect("there are columns");
        loads[emptiest] += counts[feature];
        columns[feature] = emptiest as u8;
    }
    columns
}
