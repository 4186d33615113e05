//! Saving peptides and their structures.

use super::peptides::Windows;
use super::residues::Partition;
use super::searcher::{FragmentSearcher, Group};
use super::tables::Tables;
use super::walk::Digit;
use super::{Fragments, Peptides, Substitution};
use crate::spaces::storable;
use crate::store::stored;

storable!(Fragments, "fragments", FragmentSearcher);

stored!(Fragments { items, matrix, closure, signed, lengths });
stored!(Peptides { text, starts, lengths, windows, flaws });
stored!(Windows { starts, ids, lengths, skipped });
stored!(Substitution { name, scores });

stored!(FragmentSearcher { kind, groups });
stored!(Group { length, rows, scan_work, tables });
stored!(Tables { keys, tables, width, first, marks });
stored!(Digit { position, partition });
stored!(Partition { groups, of });
