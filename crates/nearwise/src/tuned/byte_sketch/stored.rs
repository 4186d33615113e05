//! Saving the byte sketch.

use super::{ByteSketch, Coding, Extremes, Full, Head, Projection};
use crate::store::stored;

stored!(ByteSketch { rows, guide, sides, centres, head, full } if |it, from| it.rows.len() == from.rows);
stored!(Head { projection, coding, tiles, notes });
stored!(Full { coding, codes, notes });
stored!(Coding { norm, width, low, resolution, extremes, chance } if |it, _| {
    (1..=ByteSketch::MAX_WIDTH).contains(&it.width)
});
stored!(Extremes { error, length });
stored!(Projection { blocks, width, stretch, drift } if |it, _| (1..=16 * it.blocks.len()).contains(&it.width));
