//! Storing identical items once, so that a pile of them costs a search no more than one.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::error::Result;
use crate::search::{Context, Positions, Space};
use crate::store::{Row, group_by_key};

/// The `rows` grouped by item, in order of first appearance; `None` if too few are alike for that to pay.
pub fn merge<S: Space>(space: &S, rows: &[Row], cx: &Context) -> Result<Option<Positions>> {
    let hasher = RandomState::default();
    let hash = |row: Row| hasher.hash_one(space.identity(row));
    if !has_piles(rows, hash) {
        return Ok(None);
    }
    // The first row of each item, and its group.
    let mut seen: HashTable<(Row, u32)> = HashTable::new();
    let mut groups = Vec::with_capacity(rows.len());
    for chunk in rows.chunks(1 << 12) {
        for &row in chunk {
            let next = (row, seen.len() as u32);
            let same = |other: &(Row, u32)| space.identity(other.0) == space.identity(row);
            groups.push(seen.entry(hash(row), same, |other| hash(other.0)).or_insert(next).get().1);
        }
        cx.poll()?;
    }
    let (mut starts, mut positions) = (vec![0; seen.len() + 1], vec![0; rows.len()]);
    group_by_key(groups.iter().map(|&group| group as usize), &mut starts, |at, slot| positions[slot] = rows[at]);
    Ok(Some(Positions::grouped(starts, positions)))
}

/// Whether the average item has half a twin or more, judged by the equal pairs in a sample.
fn has_piles(rows: &[Row], hash: impl Fn(Row) -> u64) -> bool {
    let mut random = fastrand::Rng::with_seed(0);
    let mut sample: Vec<_> = (0..8 * rows.len().isqrt()).map(|_| rows[random.usize(..rows.len())]).collect();
    sample.sort_unstable();
    sample.dedup();
    let mut hashes: Vec<_> = sample.into_iter().map(hash).collect();
    hashes.sort_unstable();
    let twins: usize = hashes.chunk_by(u64::eq).map(|pile| pile.len() * (pile.len() - 1)).sum();
    twins > 0 && 2 * twins * rows.len() >= hashes.len().pow(2)
}
