//! Saving the tuned structures.

use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::bit_slices::BitSlices;
use super::pigeonhole::Pigeonhole;
use crate::kernel::floats::Norm;
use crate::store::stored;

stored! { enum Norm { One, Two, Max } }
stored!(impl[const LINES: usize] BitSlices<LINES> { columns, lines });
stored!(impl[P: FromBytes + IntoBytes + Immutable + Send + Sync + 'static] Pigeonhole<P> {
    tables, starts, rows, payloads, width
});
