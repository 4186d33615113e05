//! Saving the tuned structures.

use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::bit_slices::{BitSlices, MAX_COLUMNS};
use super::pigeonhole::{Pigeonhole, Table};
use crate::error::Result;
use crate::kernel::floats::Norm;
use crate::store::{Reader, Stored, Writer, stored};

stored! { enum Norm { One, Two, Max } }
stored!(impl[const LINES: usize] BitSlices<LINES> { columns, lines } if |it, from| {
    it.columns <= MAX_COLUMNS && it.lines.len() >= from.rows.div_ceil(Self::PAGE) * it.columns
});

impl<P: FromBytes + IntoBytes + Immutable + Send + Sync + 'static> Stored for Pigeonhole<P> {
    fn write(&self, out: &mut Writer) {
        out.put(&self.tables);
        out.put(&self.starts);
        out.put(&self.rows);
        out.put(&self.payloads);
        out.put(&self.width);
    }

    /// The tables must follow each other, and so must the bins of each.
    fn read(from: &mut Reader) -> Result<Self> {
        let it = Self {
            tables: from.checked()?,
            starts: from.get()?,
            rows: from.get()?,
            payloads: from.get()?,
            width: from.get()?,
        };
        let mut ends = (it.starts.len() as u64, it.rows.len() as u64);
        for &Table { first_start, first_entry, bins } in it.tables.iter().rev() {
            from.ensure(first_start < ends.0 && bins == ends.0 - first_start - 1 && first_entry <= ends.1)?;
            let (starts, entries) = (it.starts.slice(first_start as usize..ends.0 as usize), ends.1 - first_entry);
            let is_sound = entries <= from.rows as u64 && from.ascending(&starts, entries as u32);
            from.ensure(is_sound)?;
            ends = (first_start, first_entry);
        }
        from.ensure(it.rows.len().saturating_mul(it.width) <= it.payloads.len()).map(|()| it)
    }
}
