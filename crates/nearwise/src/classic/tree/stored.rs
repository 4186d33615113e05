//! Saving a classic tree.

use super::{Pivots, Shape, Tree};
use crate::store::stored;

stored!(Tree { roots, nodes, pivots, members, pairs, rings, repeated, shape, structure });
stored!(Shape { leaf_size, ancestors, patience, planes, pivots });
stored! { enum Pivots { Eager, Lazy, Functions } }
