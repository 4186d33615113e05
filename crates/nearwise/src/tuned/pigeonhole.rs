//! Pigeonhole tables: cut every item into pieces, and list the rows by each piece.
//!
//! A near item cannot differ from the query in all its pieces at once, so a few bins hold every answer. Each entry
//! carries a payload from its space, which rejects most of a bin without touching an item.

use std::ops::Range;

use fearless_simd::Simd;
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

use crate::error::Result;
use crate::kernel::prefetch;
use crate::search::Context;
use crate::store::{Array, CountingSort, Row, split_by_sizes, zeroed};

/// Payloads past the last entry, so that a bin can be read in whole vectors.
const PADDING: usize = 64;

/// What one table holds.
pub struct Shape {
    pub rows: Range<Row>,
    pub bins: usize,
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct Table {
    pub(super) first_start: u64,
    pub(super) first_entry: u64,
    pub(super) bins: u64,
}

pub struct Pigeonhole<P> {
    pub(super) tables: Array<Table>,
    /// For each table, where each bin begins among its entries, and one more.
    pub(super) starts: Array<u32>,
    /// Ascending within a bin.
    pub(super) rows: Array<Row>,
    /// `width` values for each entry.
    pub(super) payloads: Array<P>,
    pub(super) width: usize,
}

#[derive(Clone, Copy)]
pub struct Bin {
    start: usize,
    first_entry: usize,
}

/// One table under construction.
pub struct Filling<'a, P> {
    first: Row,
    width: usize,
    starts: &'a mut [u32],
    rows: &'a mut [Row],
    payloads: &'a mut [P],
    cx: &'a Context<'a>,
}

impl<P> Filling<'_, P> {
    /// It holds only a few bins in hand, as a list of all would be as large as the table.
    #[inline(always)]
    pub fn fill(&mut self, bin: impl Fn(Row) -> u32, payload: impl Fn(Row, &mut [P])) -> Result<()> {
        const RUN: usize = 1 << 12;
        let (end, mut bins) = (self.first + self.rows.len() as Row, Vec::new());
        let runs = (self.first..end).step_by(RUN).map(|start| start..end.min(start + RUN as Row));
        let mut sort = CountingSort::new(self.starts);
        for run in runs.clone() {
            bins.clear();
            bins.extend(run.map(&bin));
            bins.iter().for_each(|&bin| sort.count(bin as usize));
            self.cx.poll()?;
        }
        sort.open();
        for run in runs {
            bins.clear();
            bins.extend(run.clone().map(&bin));
            // In a loop of their own, the misses on `starts` overlap.
            bins.iter_mut().for_each(|bin| *bin = sort.slot(*bin as usize));
            for (row, &slot) in run.zip(&bins) {
                self.rows[slot as usize] = row;
                payload(row, &mut self.payloads[slot as usize * self.width..][..self.width]);
            }
            self.cx.poll()?;
        }
        Ok(())
    }

    /// Lends the payloads of each bin, to be laid out anew.
    pub fn rearrange(&mut self, mut each: impl FnMut(&mut [P])) -> Result<()> {
        for (at, bin) in self.starts.windows(2).enumerate() {
            each(&mut self.payloads[bin[0] as usize * self.width..bin[1] as usize * self.width]);
            if at % (1 << 12) == 0 {
                self.cx.poll()?;
            }
        }
        Ok(())
    }
}

impl<P: FromZeros + Send + Sync + 'static> Pigeonhole<P> {
    /// Each entry has a payload of `width` values. `fill` is given every table and its number.
    pub fn build(
        shapes: &[Shape],
        width: usize,
        cx: &Context,
        fill: impl Fn(usize, &mut Filling<P>) -> Result<()> + Sync,
    ) -> Result<Self> {
        let (mut tables, mut first_start, mut first_entry) = (Vec::new(), 0, 0);
        for shape in shapes {
            tables.push(Table { first_start, first_entry, bins: shape.bins as u64 });
            (first_start, first_entry) = (first_start + shape.bins as u64 + 1, first_entry + shape.rows.len() as u64);
        }
        let (mut starts, mut rows) = (zeroed(first_start as usize), zeroed(first_entry as usize));
        let mut payloads = zeroed(rows.len() * width + PADDING);

        let sizes = |width| shapes.iter().map(move |shape| shape.rows.len() * width);
        let parts = split_by_sizes(&mut starts, shapes.iter().map(|shape| shape.bins + 1)).into_iter().enumerate();
        let parts = parts.zip(split_by_sizes(&mut rows, sizes(1))).zip(split_by_sizes(&mut payloads, sizes(width)));
        cx.for_each(parts.collect(), |(((table, starts), rows), payloads)| {
            fill(table, &mut Filling { first: shapes[table].rows.start, width, starts, rows, payloads, cx })
        })?;
        Ok(Self { tables: tables.into(), starts: starts.into(), rows: rows.into(), payloads: payloads.into(), width })
    }

    pub fn bytes(&self) -> usize {
        self.tables.bytes() + self.starts.bytes() + self.rows.bytes() + self.payloads.bytes()
    }

    /// The number of tables.
    pub fn count(&self) -> usize {
        self.tables.len()
    }

    #[inline(always)]
    pub fn bins(&self, table: usize) -> usize {
        self.tables[table].bins as usize
    }

    #[inline(always)]
    pub fn bin(&self, table: usize, bin: u32) -> Bin {
        let table = self.tables[table];
        Bin { start: table.first_start as usize + bin as usize, first_entry: table.first_entry as usize }
    }

    /// The first step of a look-up. Take each step for many bins before the next, so that cache misses overlap.
    #[inline(always)]
    pub fn locate<S: Simd>(&self, simd: S, table: usize, bin: u32) -> Bin {
        let bin = self.bin(table, bin);
        prefetch(simd, &self.starts, bin.start);
        bin
    }

    /// The second step: the bin's entries.
    #[inline(always)]
    pub fn entries(&self, Bin { start, first_entry }: Bin) -> Range<usize> {
        first_entry + self.starts[start] as usize..first_entry + self.starts[start + 1] as usize
    }

    /// As [`Self::entries`], and starts loading their payloads.
    #[inline(always)]
    pub fn open<S: Simd>(&self, simd: S, bin: Bin) -> Range<usize> {
        let entries = self.entries(bin);
        prefetch(simd, &self.payloads, entries.start * self.width);
        prefetch(simd, &self.payloads, entries.end * self.width);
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
