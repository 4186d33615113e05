//! Saving the tables of distances.

use super::aesa::Aesa;
use super::codes::Codes;
use super::graph::Graph;
use super::neighbours::Neighbours;
use super::table::{Laesa, Table};
use crate::store::stored;

stored!(Table { rows, pivots, pairs } if |it, from| {
    it.rows == from.rows && it.rows.checked_mul(it.pivots.len()) == Some(it.pairs.to.len())
});
stored!(Laesa { 0 });
stored!(Aesa { rows, pairs } if |it, from| it.rows == from.rows);
stored!(Neighbours { table, codes, graph });
stored!(Codes { rows, scale, codes } if |it, from| it.rows == from.rows);
stored!(Graph { starts, rows, distances } if |it, from| {
    u32::try_from(it.rows.len()).is_ok_and(|edges| from.ascending(&it.starts, edges))
});
