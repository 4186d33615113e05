//! Cutting a join into parts: all the items, or each block with a structure of its own.

use std::ops::ControlFlow;

use super::part::Part;
use super::searchable::Joinable;
use super::terms::Terms;
use crate::error::{Error, Result};
use crate::search::{Context, Positions, Progress};
use crate::store::Row;

/// A block of fewer items runs on one thread, beside others.
const LARGE: usize = 1 << 12;

type Task<'a> = &'a (dyn Fn(&Part) -> Result<()> + Sync);

/// Progress is counted in items.
pub fn for_each(index: &dyn Joinable, terms: &Terms, cx: &Context, task: Task) -> Result<()> {
    let everything;
    let mut blocks = match &terms.blocks {
        Some(blocks) => Vec::from_iter(blocks.all().filter(|members| members.len() > 1)),
        None if terms.mask.is_some() => {
            everything = Vec::from_iter(0..index.issued() as u32);
            vec![&everything[..]]
        }
        None => return task(&Part { rows: index.whole(), positions: index.positions(), terms, cx, progress: cx }),
    };
    let large = Vec::from_iter(blocks.extract_if(.., |members| members.len() >= LARGE));
    for members in if blocks.len() == 1 { [large, std::mem::take(&mut blocks)].concat() } else { large } {
        join_block(index, terms, members, cx.threads, cx, task)?;
        cx.poll()?;
    }
    cx.for_each(blocks, |members| join_block(index, terms, members, 1, cx, task))
}

/// A watcher for a step of a call, which has a context of its own.
pub fn relay<'a>(outer: &'a Context) -> impl Fn(Progress) -> ControlFlow<()> + Sync + 'a {
    |_| if outer.poll().is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}

fn join_block(
    index: &dyn Joinable,
    terms: &Terms,
    members: &[u32],
    threads: usize,
    progress: &Context,
    task: Task,
) -> Result<()> {
    let (rows, relay) = (index.rows(), relay(progress));
    let cx = &Context::new(progress.level, threads, Some(&relay), 0);
    let items = members.iter().map(|&position| (rows[position as usize], position));
    let mut items = Vec::from_iter(items.filter(|item| item.0 != Row::MAX && terms.is_open(item.1 as usize)));
    if items.len() < 2 {
        return Ok(());
    }
    items.sort_unstable();
    let mut piles = Vec::from_iter(items.chunk_by(|a, b| a.0 == b.0));
    piles.sort_unstable_by_key(|pile| pile[0].1);
    let subset = index.subset(&Vec::from_iter(piles.iter().map(|pile| pile[0].0)), cx);
    let (rows, order) = subset.map_err(|error| match error {
        Error::NotAMetric { positions, cause } => {
            let positions = Vec::from_iter(positions.iter().map(|&row| piles[row][0].1 as usize));
            Error::NotAMetric { cause: format!("{cause} (counted in a block; in all, rows {positions:?})"), positions }
        }
        other => other,
    })?;
    let ordered = (0..piles.len()).map(|row| piles[order.as_ref().map_or(row, |order| order[row] as usize)]);
    let (mut starts, mut positions) = (vec![0], Vec::with_capacity(items.len()));
    for pile in ordered {
        positions.extend(pile.iter().map(|item| item.1));
        starts.push(positions.len() as u32);
    }
    task(&Part { rows: &*rows, positions: &Positions::grouped(starts, positions), terms, cx, progress })
}
