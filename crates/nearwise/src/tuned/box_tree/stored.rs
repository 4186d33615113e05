//! Saving the box tree.

use super::{BoxTree, LEVELS, Shape};
use crate::store::stored;

stored!(BoxTree { rows, shape, levels, sides, blocks } if |it, from| {
    let (width, blocks) = (it.shape.width, it.blocks.len());
    it.rows == from.rows && (1..=LEVELS).contains(&it.levels.len()) && (1..=it.sides.len()).contains(&width) && it.rows / 16 <= blocks
});
stored!(Shape { norm, width });
