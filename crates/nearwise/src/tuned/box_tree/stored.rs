//! Saving the box tree.

use super::{BoxTree, Shape};
use crate::store::stored;

stored!(BoxTree { rows, shape, levels, sides, blocks });
stored!(Shape { norm, width });
