//! Saving the byte sketch.

use super::{ByteSketch, Coding, Extremes, Full, Head, Projection};
use crate::store::stored;

stored!(ByteSketch { rows, guide, sides, centres, head, full });
stored!(Head { projection, coding, tiles, notes });
stored!(Full { coding, codes, notes });
stored!(Coding { norm, width, low, resolution, extremes, chance });
stored!(Extremes { error, length });
stored!(Projection { blocks, width, stretch, drift });
