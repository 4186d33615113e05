//! Running a batch: checking it, cutting it into tiles and sharing them among threads.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::gathering::Gathering;
use super::{Asked, Built, Found, Request, Threshold};
use crate::classic::scan_rows;
use crate::error::{Error, Flaw, Result, require, sound_rows};
use crate::search::{Allowance, Approximation, Batch, Collector, Context, Goal, Space};
use crate::store::Row;

/// The queries that run ahead of a large batch, to show what is worth building for the rest.
const PILOT: usize = 32;
/// A batch expected to take fewer nanoseconds than this wakes no threads.
const WORTH_THREADS: u64 = 100_000;
/// A mask that leaves under one item in this many is served by scanning those.
const SPARSE_MASK: usize = 256;

struct Job<'a, S: Space> {
    built: &'a Built<S>,
    /// Without given queries, `items` holds each query's position and row.
    given: Option<&'a S::Queries>,
    items: Vec<(u32, Row)>,
    include_self: bool,
    radii: Threshold<'a>,
    goal: Goal<'a>,
    /// The only rows that can be found, if they are few.
    eligible: Option<Vec<Row>>,
    /// Whether to stop once the hits come at a pace that would pass the allowance.
    wary: bool,
    count: usize,
    cx: Context<'a>,
}

pub fn check_mask<S: Space>(built: &Built<S>, mask: &[bool]) -> Result<()> {
    require!(mask.len() == built.issued(), "the mask has {} entries for {} positions", mask.len(), built.issued());
    Ok(())
}

/// When `counting`, only the offsets and costs are filled.
pub fn answer<S: Space>(built: &Built<S>, asked: &Asked<S>, request: &Request, counting: bool) -> Result<Found> {
    match attempt(built, asked, request, counting, true) {
        // The pace may have misled. Counting takes no memory, and settles it.
        Err(Error::TooLarge { .. }) if request.threshold.is_some() && request.max_result_bytes.is_none() => {
            let mut unlimited = request.clone();
            let limit = unlimited.limit.take().unwrap_or(usize::MAX);
            let counts = attempt(built, asked, &unlimited, true, false)?.offsets;
            Allowance::new(None).check(counts.windows(2).map(|pair| limit.min(pair[1] - pair[0])).sum())?;
            attempt(built, asked, request, false, false)
        }
        outcome => outcome,
    }
}

fn attempt<S: Space>(
    built: &Built<S>,
    asked: &Asked<S>,
    request: &Request,
    counting: bool,
    wary: bool,
) -> Result<Found> {
    let (given, flaws, items) = match asked {
        Asked::Given(queries, flaws) => (Some(queries), &flaws[..], Vec::new()),
        Asked::Items(range) => (None, &[][..], built.locate(range.start..range.end.min(built.issued()))),
    };
    if let Some(flaw) = request.invalid.first_refused(flaws) {
        return Err(Error::Query(flaw));
    }
    let count = given.map_or(items.len(), Batch::count);
    let top = |query: usize| built.space.top_score(given, items.get(query).map_or(query, |item| item.1 as usize));
    let tops: Option<Vec<_>> = (0..count).map(top).collect();
    let radii = request.radii_below(tops.as_deref(), &built.space.geometry())?;
    let thresholds = radii.each().map_or(count, <[f64]>::len);
    require!(thresholds == count, "{thresholds} thresholds were given for {count} queries");
    require!(given.is_none() || !request.include_self, "include_self applies only without queries");
    require!(!counting || request.limit.is_none(), "a limit does not apply to count");
    let approximation @ Approximation { eps, budget } = request.approximation;
    require!((0.0..f64::INFINITY).contains(&eps), "eps must be a number, 0 or more, not {eps}");

    let (mut findable, mut eligible) = (built.positions.items(), None);
    if budget.is_some() && !built.searcher.takes_budget() {
        let method = built.plan.method;
        require!(method == "scan", "budget does not apply to method {method}; use eps, or a classic method");
        eligible = Some((0..built.positions.rows() as Row).collect());
    }
    if let Some(mask) = request.mask {
        check_mask(built, mask)?;
        findable = findable.min(mask.iter().map(|&entry| u32::from(entry)).sum::<u32>() as usize);
        if findable * SPARSE_MASK < mask.len() {
            let mut rows: Vec<_> =
                built.locate((0..mask.len()).filter(|&at| mask[at])).iter().map(|item| item.1).collect();
            rows.sort_unstable();
            rows.dedup();
            eligible = Some(rows);
        }
    }
    let limit = request.limit.map(|limit| limit.min(findable));
    if limit == Some(0) {
        eligible = Some(Vec::new());
    }
    let allowance = Allowance::new(request.max_result_bytes);
    let columns = limit.filter(|_| request.threshold.is_none());
    let leaves_self_out = given.is_none() && !request.include_self;
    if let Some(limit) = columns {
        allowance.check(count.saturating_mul(limit.min(findable.saturating_sub(leaves_self_out.into()))))?;
    }

    let goal =
        Goal { limit, counting, approximation, mask: request.mask, positions: &built.positions, allowance: &allowance };
    let cx = built.context(request.watcher, count);
    let wary = wary && columns.is_none() && request.max_result_bytes.is_none();
    let job = Job { built, given, items, include_self: request.include_self, radii, goal, eligible, wary, count, cx };
    let mut found = job.run(flaws, Gathering::new(count, counting, columns))?;
    (found.skipped, found.top_scores) = (flaws.to_vec(), tops);
    found.queries = given.is_none().then(|| job.items.iter().map(|item| item.0 as usize).collect());
    Ok(found)
}

impl<S: Space> Job<'_, S> {
    fn run(&self, skipped: &[Flaw], answer: Gathering) -> Result<Found> {
        let Built { space, searcher, .. } = self.built;
        let wants_pilots = self.eligible.is_none() && searcher.expect(space, self.count, &self.cx)?;
        if self.count == 1 && skipped.is_empty() {
            self.search_tile(&[0], &mut Vec::with_capacity(1), &answer)?;
            return answer.finish(&self.cx);
        }
        let mut order = sound_rows(self.count, skipped);
        let stride = order.len() / PILOT;
        let pilots = if wants_pilots && stride >= 8 { PILOT } else { 0 };
        // Spread over the batch, as sorted queries would make its beginning a poor sample.
        (0..pilots).for_each(|at| order.swap(at, at * stride));
        let (pilot, rest) = order.split_at_mut(pilots);
        self.search_round(pilot, &answer)?;
        if pilots > 0 {
            searcher.anticipate(space, rest.len() as f64 / pilots as f64, &self.cx)?;
        }
        self.search_round(rest, &answer)?;
        answer.finish(&self.cx)
    }

    fn search_round(&self, order: &mut [u32], answer: &Gathering) -> Result<()> {
        if order.is_empty() {
            return Ok(());
        }
        let (began, count, searcher) = (Instant::now(), order.len(), &self.built.searcher);
        match self.given {
            Some(queries) => searcher.schedule(queries, order, &self.cx)?,
            // Rows already lie in the order that suits the structure.
            None => order.sort_unstable_by_key(|&query| self.items[query as usize].1),
        }
        let brief = self.built.pace.load(Relaxed).saturating_mul(count as u64) < WORTH_THREADS;
        let (threads, (least, most)) = (if brief { 1 } else { self.cx.threads }, searcher.tile_sizes());
        // Several tiles for each thread even out their luck.
        let spread = if threads > 1 { (count / least).clamp(1, 4 * threads) } else { 1 };
        let tiles = order.chunks(count.div_ceil(count.div_ceil(most).max(spread).next_multiple_of(threads)));
        self.cx
            .for_each_with(tiles.collect(), Vec::new, |collectors, tile| self.search_tile(tile, collectors, answer))?;
        self.built.pace.store((began.elapsed().as_nanos() / count as u128) as u64, Relaxed);
        Ok(())
    }

    fn search_tile<'s>(&'s self, tile: &[u32], collectors: &mut Vec<Collector<'s>>, answer: &Gathering) -> Result<()> {
        let Built { space, searcher, .. } = self.built;
        collectors.resize_with(tile.len(), || Collector::new(self.goal));
        for (collector, &query) in collectors.iter_mut().zip(tile) {
            let itself = self.items.get(query as usize).filter(|_| !self.include_self).copied();
            collector.start(self.radii.of(query as usize), itself);
        }
        let mut search = |queries, tile| match &self.eligible {
            Some(rows) => scan_rows(space, rows.iter().copied(), queries, tile, collectors, &self.cx),
            None => searcher.search(space, queries, tile, collectors, &self.cx),
        };
        match self.given {
            Some(queries) => search(queries, tile)?,
            None => {
                let rows: Vec<_> = tile.iter().map(|&query| self.items[query as usize].1).collect();
                search(&space.as_queries(&rows), &Vec::from_iter(0..tile.len() as u32))?;
            }
        }

        self.goal.allowance.charge(collectors.iter().map(Collector::uncharged).sum())?;
        self.cx.advance(tile.len());
        if self.wary {
            self.goal.allowance.check_pace(self.cx.done() as f64 / self.count as f64)?;
        }
        answer.take(tile, collectors, &self.cx)
    }
}
