//! Running a batch against the pages.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::info::PagedInfo;
use super::search::{Query, Search, ended};
use crate::classic::shared::Stored;
use crate::error::{Error, Flaw, Result, require, sound_rows};
use crate::index::gathering::Gathering;
use crate::index::{Found, Request};
use crate::search::{Allowance, Collector, Goal, Positions};
use crate::spaces::packing::Item;

/// A mask that leaves under one position in this many is served by fetching those.
const SPARSE: usize = 1024;

/// It takes a query and its top score.
pub type Task<'a> = &'a mut dyn FnMut(&dyn Query, Option<f64>) -> Result<()>;

/// The queries of a batch, without their type.
pub trait Asking: Sync {
    fn stored(&self) -> Stored;
    /// The number of given queries and their flaws, or else the positions whose items ask.
    fn asked(&self) -> std::result::Result<(usize, &[Flaw]), Range<usize>>;
    fn has_scores(&self) -> bool;
    /// Lends `task` a given query, or else this item.
    fn lend(&self, query: usize, own: Option<Item>, task: Task) -> Result<()>;
}

/// When `counting`, only the offsets and costs are filled.
pub fn answer(info: &PagedInfo, asking: &dyn Asking, request: &Request, counting: bool) -> Result<Found> {
    info.store.check_process()?;
    require!(request.delta == 0.0, "delta does not apply to a paged index; use eps or a budget");
    request.check_lengths(info.issued())?;
    let (count, flaws, own) = match asking.asked() {
        Ok((count, flaws)) => (count, flaws, None),
        Err(among) => info.positions(among).map(|own| (own.len(), &[][..], Some(own)))?,
    };
    request.invalid.first_refused(flaws).map_or(Ok(()), |flaw| Err(Error::Query(flaw)))?;
    let position = |query: usize| own.as_ref().map(|own| own[query]);
    let lend = |query: usize, task: Task| {
        let item = position(query).map_or(Ok(None), |position| info.find(position))?;
        asking.lend(query, position(query).zip(item.as_ref().map(|found| &*found.2)), task)
    };
    let (stored, cx) = (asking.stored(), &info.context(request.watcher, count));
    let mut tops = asking.has_scores().then(Vec::new);
    if let Some(tops) = &mut tops {
        for query in 0..count {
            lend(query, &mut |_, top| cx.poll().map(|()| tops.extend(top)))?;
        }
    }
    let radii = request.radii_of_batch((count, own.is_none()), counting, tops.as_deref(), &stored.geometry)?;

    let open = |mask: &[bool]| mask.iter().filter(|&&entry| entry).count();
    let findable = request.mask.map_or(usize::MAX, open).min(info.len());
    let few = request.mask.filter(|mask| open(mask) * SPARSE < mask.len());
    let few = few.map(|mask| Vec::from_iter((0..mask.len() as u32).filter(|&at| mask[at as usize])));
    let (limit, allowance) = (request.limit.map(|limit| limit.min(findable)), Allowance::new(request.max_result_bytes));
    let columns = limit.filter(|_| request.threshold.is_none());
    let leaves_self_out = own.is_some() && !request.include_self;
    allowance.check(count.saturating_mul(columns.unwrap_or(0).min(findable.saturating_sub(leaves_self_out.into()))))?;

    let (approximation, mask, positions) = (request.approximation, request.mask, &Positions::default());
    let goal = Goal { limit, counting, approximation, mask, positions, allowance: &allowance };
    let (answer, pages) =
        (Gathering::new(count, counting, columns), Vec::from_iter((0..count).map(|_| AtomicU64::new(0))));
    cx.for_each_with(
        sound_rows(count, flaws),
        || [Collector::new(goal)],
        |outs, query| {
            let ([out], at) = (&mut *outs, query as usize);
            out.start(radii.of(at), position(at).filter(|_| leaves_self_out).map(|own| (own, 0)));
            if let Some(partition) = &request.blocks {
                let block = position(at).map(|own| partition.number_of(own));
                let block =
                    block.or(request.query_blocks.as_ref().map(|keys| keys[at])).expect("the request was checked");
                out.set_block(partition.block(block));
            }
            if findable > 0 && limit != Some(0) {
                lend(at, &mut |query, _| {
                    let mut search = Search { info, query, stored, out, cx, pages: Default::default() };
                    ended(if let Some(few) = &few { search.scan(few) } else { search.tree() })
                })?;
            }
            pages[at].store(out.cost.pages, Relaxed);
            allowance.charge(out.uncharged())?;
            cx.advance(1);
            answer.take(&[query], outs, cx)
        },
    )?;
    let mut found = answer.finish(cx)?;
    found.costs.iter_mut().zip(pages).for_each(|(cost, pages)| cost.pages = pages.into_inner());
    (found.skipped, found.top_scores) = (flaws.to_vec(), tops);
    found.queries = own.map(|own| own.into_iter().map(|position| position as usize).collect());
    Ok(found)
}
