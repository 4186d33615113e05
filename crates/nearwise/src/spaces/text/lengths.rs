//! Rows in order of length. Strings differ by at least the difference of their lengths.

use std::ops::Range;

use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::symbols::Symbols;
use crate::kernel::edits::Rows;
use crate::store::{Array, Row, group_by_key};

/// The rows of one length, in order of position.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Bucket {
    first_byte: u64,
    length: u64,
    start: Row,
    end: Row,
}

impl Bucket {
    #[inline(always)]
    pub fn length(&self) -> usize {
        self.length as usize
    }

    #[inline(always)]
    pub fn rows(&self) -> Range<Row> {
        self.start..self.end
    }

    #[inline(always)]
    pub fn items<'a>(&self, symbols: &'a Symbols) -> Rows<'a> {
        Rows { bytes: symbols.tail(self.first_byte as usize), first: self.start, length: self.length() }
    }
}

/// The buckets that are not empty, shortest first.
pub struct Lengths(pub Array<Bucket>);

impl Lengths {
    /// The buckets, and the order of rows that makes them.
    pub fn sort(symbols: &Symbols) -> (Self, Vec<Row>) {
        let lengths = (0..symbols.len() as Row).map(|row| symbols.length(row));
        let mut starts = vec![0; lengths.clone().max().unwrap_or(0) + 2];
        let mut order = vec![0; symbols.len()];
        group_by_key(lengths, &mut starts, |row, slot| order[slot] = row as Row);
        let (mut buckets, mut first_byte) = (Vec::new(), 0);
        for (length, rows) in (0..).zip(starts.windows(2)).filter(|(_, rows)| rows[0] < rows[1]) {
            buckets.push(Bucket { first_byte, length, start: rows[0], end: rows[1] });
            first_byte += length * u64::from(rows[1] - rows[0]);
        }
        (Self(buckets.into()), order)
    }

    /// The buckets whose length is within `edits` of `length`, and which have rows from `first` on.
    #[inline(always)]
    pub fn near(&self, length: usize, edits: usize, first: Row) -> Range<usize> {
        let start = self.0.partition_point(|bucket| bucket.length() + edits < length || bucket.end <= first);
        start..self.0.partition_point(|bucket| bucket.length() <= length + edits).max(start)
    }

    pub fn longest(&self) -> usize {
        self.0.last().map_or(0, Bucket::length)
    }
}
