//! Groups of near items. The rules work on rows, each known by its turn in the user's order.

mod connected;
mod leader;

use std::str::FromStr;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use super::part::Part;
use super::parts;
use super::searchable::Joinable;
use super::terms::Terms;
use crate::error::{Error, Result, by_name, require};
use crate::search::Watcher;
use crate::store::{Row, zeroed};

/// How items are put in groups. `"leader"` and `"connected"` parse to it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Grouping<'a> {
    connected: bool,
    order: Option<&'a [usize]>,
    measured: bool,
}

impl<'a> Grouping<'a> {
    /// Goes through the items in order. One not yet grouped becomes a representative, and takes every ungrouped item
    /// within the radius. So nothing is farther than the radius from its representative.
    pub fn leader() -> Self {
        Self::default()
    }

    /// Joins all that a chain of near pairs connects, under the first of them.
    pub fn connected() -> Self {
        Self { connected: true, ..Self::default() }
    }

    /// Every position once, the best representative first. By default, the order of the input.
    pub fn order(self, order: &'a [usize]) -> Self {
        Self { order: Some(order), ..self }
    }

    /// Also measures each item's distance from its representative.
    pub fn with_distances(self) -> Self {
        Self { measured: true, ..self }
    }
}

impl FromStr for Grouping<'_> {
    type Err = Error;

    fn from_str(rule: &str) -> Result<Self> {
        by_name("rule", rule, &[("leader", Self::leader()), ("connected", Self::connected())])
    }
}

/// The group of each position. An item that is skipped, masked or without a block is a group of its own.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Groups {
    /// The position of each item's representative.
    pub representatives: Vec<usize>,
    /// Under [`Grouping::with_distances`], each item's distance from it; 0 for a representative.
    pub distances: Option<Vec<f64>>,
}

/// The rows of a part in the order of their first items, and the turn of each row.
struct Turns {
    rows: Vec<Row>,
    of: Vec<u32>,
}

pub fn find(index: &dyn Joinable, terms: &Terms, grouping: &Grouping, watcher: Option<Watcher>) -> Result<Groups> {
    let issued = index.issued();
    let ranks = grouping.order.map(|order| ranks(order, issued)).transpose()?;
    let rank = |&position: &u32| ranks.as_ref().map_or(position, |ranks| ranks[position as usize]);
    // Atomic only so that parts may write to their own places.
    let representatives = Vec::from_iter((0..issued).map(AtomicUsize::new));
    let distances: Vec<AtomicU64> = zeroed(if grouping.measured { issued } else { 0 });

    let group = |part: &Part| {
        let first = |row: Row| part.positions.of(row).iter().copied().min_by_key(rank).expect("a row has an item");
        let mut ranked =
            Vec::from_iter((0..part.len() as Row).map(|row| u64::from(rank(&first(row))) << 32 | u64::from(row)));
        ranked.sort_unstable();
        let mut turns = Turns { rows: ranked.iter().map(|&key| key as Row).collect(), of: vec![0; ranked.len()] };
        (0..).zip(&turns.rows).for_each(|(turn, &row)| turns.of[row as usize] = turn);
        let heads = if grouping.connected { connected::heads(part, &turns) } else { leader::heads(part, &turns) }?;
        let mut is_chained = vec![false; heads.len()];
        (0..).zip(&heads).for_each(|(turn, &head)| is_chained[head as usize] |= grouping.connected && head != turn);

        part.cx.for_each(heads.chunks(1 << 10).zip(turns.rows.chunks(1 << 10)).collect(), |(heads, rows)| {
            for (&head, &row) in heads.iter().zip(rows) {
                let (head_row, rank) = (turns.rows[head as usize], (ranked[head as usize] >> 32) as usize);
                let (items, is_head) = (part.positions.of(row), head_row == row);
                if is_head && items.len() == 1 {
                    continue;
                }
                let distance = if is_head || grouping.measured { part.distance(head_row, row)? } else { 0.0 };
                // Under an open ball or an inner product, even identical items may be too far apart.
                if is_head && !part.terms.admits(distance) && !is_chained[head as usize] {
                    continue;
                }
                let representative = grouping.order.map_or(rank, |order| order[rank]);
                for item in items.iter().map(|&item| item as usize).filter(|&item| item != representative) {
                    representatives[item].store(representative, Relaxed);
                    distances.get(item).inspect(|own| own.store(distance.to_bits(), Relaxed));
                }
            }
            Ok(())
        })
    };
    parts::for_each(index, terms, &index.context(watcher, index.positions().items()), &group)?;
    let distances = distances.into_iter().map(|bits| f64::from_bits(bits.into_inner()));
    Ok(Groups {
        representatives: representatives.into_iter().map(AtomicUsize::into_inner).collect(),
        distances: grouping.measured.then(|| distances.collect()),
    })
}

/// Each position's place in the order.
fn ranks(order: &[usize], positions: usize) -> Result<Vec<u32>> {
    require!(order.len() == positions, "order must list each of the {positions} positions once, not {}", order.len());
    let mut ranks = vec![u32::MAX; positions];
    for (rank, &position) in (0..).zip(order) {
        require!(position < positions, "order must list positions below {positions}, not {position}");
        require!(ranks[position] == u32::MAX, "order must list each position once, and has {position} twice");
        ranks[position] = rank;
    }
    Ok(ranks)
}
