//! Pigeonhole tables: cut every item into pieces, and list the rows by each piece.
//!
//! A near item cannot differ from the query in all its pieces at once, so a few bins hold every answer. Each entry
//! carries a payload from its space, which rejects most of a bin without touching an item.

use std::ops::Range;

use fearless_simd::Simd;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::error::Result;
use crate::kernel::prefetch;
use crate::search::Context;
use crate::store::{Array, Row, group_by_key, split_by_sizes};

/// Payloads past the last entry, so that a bin can be read in whole vectors.
const PADDING: usize = 64;

/// What one table holds.
pub struct Shape {
    pub rows: Range<Row>,
    pub bins: usize,
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Table {
    first_start: u64,
    first_entry: u64,
    bins: u64,
}

pub struct Pigeonhole<P> {
    tables: Array<Table>,
    /// For each table, where each bin begins among its entries, and one more.
    starts: Array<u32>,
    /// Ascending within a bin.
    rows: Array<Row>,
    payloads: Array<P>,
}

/// A bin whose bounds are on their way into the cache.
#[derive(Clone, Copy)]
pub struct Bin {
    start: usize,
    first_entry: usize,
}

impl<P: Copy + Default + Send + Sync + 'static> Pigeonhole<P> {
    /// `entries(table, out)` appends the bin and the payload of each of the table's rows.
    pub fn build(shapes: &[Shape], cx: &Context, entries: impl Fn(usize, &mut Vec<(u32, P)>) + Sync) -> Result<Self> {
        let (mut tables, mut first_start, mut first_entry) = (Vec::new(), 0, 0);
        for shape in shapes {
            tables.push(Table { first_start, first_entry, bins: shape.bins as u64 });
            (first_start, first_entry) = (first_start + shape.bins as u64 + 1, first_entry + shape.rows.len() as u64);
        }
        let mut starts = vec![0; first_start as usize];
        let mut rows = vec![0; first_entry as usize];
        let mut payloads = vec![P::default(); rows.len() + PADDING];

        let sizes = || shapes.iter().map(|shape| shape.rows.len());
        let parts = split_by_sizes(&mut starts, shapes.iter().map(|shape| shape.bins + 1)).into_iter().enumerate();
        let parts = parts.zip(split_by_sizes(&mut rows, sizes())).zip(split_by_sizes(&mut payloads, sizes()));
        cx.for_each_with(parts.collect(), Vec::new, |found, (((table, starts), rows), payloads)| {
            found.clear();
            entries(table, found);
            group_by_key(found.iter().map(|entry| entry.0 as usize), starts, |at, slot| {
                (rows[slot], payloads[slot]) = (shapes[table].rows.start + at as Row, found[at].1);
            });
            Ok(())
        })?;
        Ok(Self { tables: tables.into(), starts: starts.into(), rows: rows.into(), payloads: payloads.into() })
    }

    pub fn bytes(&self) -> usize {
        self.tables.bytes() + self.starts.bytes() + self.rows.bytes() + self.payloads.bytes()
    }

    #[inline(always)]
    pub fn bins(&self, table: usize) -> usize {
        self.tables[table].bins as usize
    }

    /// The first step of a look-up. Take each step for many bins before the next, so that cache misses overlap.
    #[inline(always)]
    pub fn locate<S: Simd>(&self, simd: S, table: usize, bin: u32) -> Bin {
        let table = self.tables[table];
        let start = table.first_start as usize + bin as usize;
        prefetch(simd, &self.starts, start);
        Bin { start, first_entry: table.first_entry as usize }
    }

    /// The second step: the bin's entries.
    #[inline(always)]
    pub fn open<S: Simd>(&self, simd: S, Bin { start, first_entry }: Bin) -> Range<usize> {
        let entries = first_entry + self.starts[start] as usize..first_entry + self.starts[start + 1] as usize;
        prefetch(simd, &self.payloads, entries.start);
        prefetch(simd, &self.payloads, entries.end);
        entries
    }

    /// By entry, and padded.
    #[inline(always)]
    pub fn payloads(&self) -> &[P] {
        &self.payloads
    }

    /// By entry.
    #[inline(always)]
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }
}
