//! Saving peptides and their structures.

use super::peptides::{PADDING, Windows};
use super::residues::Partition;
use super::searcher::{FragmentSearcher, Group};
use super::tables::Tables;
use super::walk::Digit;
use super::{Fragments, Peptides, Substitution};
use crate::spaces::storable;
use crate::store::stored;

storable!(Fragments, "fragments", FragmentSearcher);

stored!(Fragments { items, matrix, closure, signed, lengths });
stored!(Peptides { text, starts, lengths, windows, flaws } if |it, _| {
    it.starts.len() == it.lengths.len() && it.text.len() >= PADDING
});
stored!(Windows { starts, ids, lengths, skipped });
stored!(Substitution { name, scores });

stored!(FragmentSearcher { kind, groups } if |it, _| it.groups.is_sorted_by(|a, b| a.rows.end == b.rows.start));
stored!(Group { length, rows, scan_work, tables } if |it, from| {
    it.length <= Peptides::MAX_LENGTH && !it.rows.is_empty() && it.rows.end as usize <= from.rows
});
stored!(Tables { keys, tables, width, first, marks } if |it, _| {
    let bins = |digits: &Vec<Digit>| digits.iter().try_fold(1_usize, |bins, digit| bins.checked_mul(digit.partition.groups.into()));
    let fits = |(table, digits): (usize, &Vec<Digit>)| digits.len() <= Peptides::MAX_LENGTH && bins(digits) == Some(it.tables.bins(table));
    (1..=it.tables.count()).contains(&it.keys.len()) && it.keys.iter().enumerate().all(fits) && it.width <= Peptides::MAX_LENGTH
});
stored!(Digit { position, partition });
stored!(Partition { groups, of });
