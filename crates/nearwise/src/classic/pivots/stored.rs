//! Saving the tables of distances.

use super::aesa::Aesa;
use super::codes::Codes;
use super::graph::Graph;
use super::neighbours::Neighbours;
use super::table::{Laesa, Table};
use crate::store::stored;

stored!(Table { rows, pivots, pairs });
stored!(Laesa { 0 });
stored!(Aesa { rows, pairs });
stored!(Neighbours { table, codes, graph });
stored!(Codes { rows, scale, codes });
stored!(Graph { starts, rows, distances });
