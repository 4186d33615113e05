//! Running a batch: checking it, cutting it into tiles and sharing them among threads.

mod probable;
mod tile;

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

pub use probable::Spacing;

use super::gathering::Gathering;
use super::{Asked, Found, Request, Segment, State, Threshold};
use crate::error::{Error, Flaw, Result, require, sound_rows};
use crate::search::{Allowance, Approximation, Batch, Block, Context, Goal, Piles, Space};
use crate::store::Row;

/// The queries that run ahead of a large batch, to show what is worth building for the rest.
const PILOT: usize = 32;
/// A batch expected to take fewer nanoseconds than this wakes no threads.
const WORTH_THREADS: u64 = 100_000;
/// A mask or a block that leaves under one item in this many is served by scanning those.
const SPARSE: usize = 256;

struct Job<'a, S: Space> {
    state: &'a State<S>,
    segments: &'a [Segment<S>],
    /// Without given queries, `items` holds each query's position, and its row in its segment.
    given: Option<&'a S::Queries>,
    items: Vec<(u32, Row)>,
    request: &'a Request<'a>,
    radii: Threshold<'a>,
    goal: Goal<'a>,
    piles: Piles,
    /// For each later segment, the given queries in its own terms, if it has such.
    translated: Vec<Option<S::Queries>>,
    /// For each segment, the only rows that are to be measured, if they are few. Empty if no segment has any such.
    eligible: Vec<Option<Vec<Row>>>,
    /// Whether to stop once the hits come at a pace that would pass the allowance.
    wary: bool,
    count: usize,
    cx: Context<'a>,
}

/// When `counting`, only the offsets and costs are filled.
pub fn answer<S: Space>(state: &State<S>, asked: &Asked<S>, request: &Request, counting: bool) -> Result<Found> {
    match attempt(state, asked, request, counting, true) {
        // The pace may have misled. Counting takes no memory, and settles it.
        Err(Error::TooLarge { .. }) if request.threshold.is_some() && request.max_result_bytes.is_none() => {
            let mut unlimited = request.clone();
            let limit = unlimited.limit.take().unwrap_or(usize::MAX);
            let counts = attempt(state, asked, &unlimited, true, false)?.offsets;
            Allowance::new(None).check(counts.windows(2).map(|pair| limit.min(pair[1] - pair[0])).sum())?;
            attempt(state, asked, request, false, false)
        }
        outcome => outcome,
    }
}

fn attempt<S: Space>(
    state: &State<S>,
    asked: &Asked<S>,
    request: &Request,
    counting: bool,
    wary: bool,
) -> Result<Found> {
    request.check_lengths(state.issued)?;
    if state.segments().len() > 2 {
        let queries = if let Asked::Given(queries, _) = asked { queries.count() } else { state.len };
        state.settle(Some(queries), request.watcher)?;
    }
    let segments = state.segments();
    let (given, flaws, mut items) = match asked {
        Asked::Given(queries, flaws) => (Some(queries), &flaws[..], Vec::new()),
        Asked::Items(range) => (None, &[][..], State::locate(segments, range.clone())),
    };
    if let Some(flaw) = request.invalid.first_refused(flaws) {
        return Err(Error::Query(flaw));
    }
    let is_open = |position: u32| request.mask.is_none_or(|mask| mask[position as usize]);
    items.retain(|item| !request.pairs_only || is_open(item.0));
    let count = given.map_or(items.len(), Batch::count);
    let top = |query: usize| match items.get(query) {
        Some(&(position, row)) => {
            segments[State::home(segments, position as usize)].space.top_score(None, row as usize)
        }
        None => segments[0].space.top_score(given, query),
    };
    let tops: Option<Vec<_>> = (0..count).map(top).collect();
    let radii =
        request.radii_of_batch((count, given.is_some()), counting, tops.as_deref(), &segments[0].space.geometry())?;
    let (mut approximation @ Approximation { budget, .. }, delta) = (request.approximation, request.delta);
    require!((0.0..1.0).contains(&delta), "delta must be 0 or more and below 1, not {delta}");
    require!(delta == 0.0 || request.limit.is_some(), "delta applies only to the k nearest; give k or a limit");

    let (mut findable, mut eligible) = (state.len, Vec::new());
    if budget.is_some() && !segments.iter().all(|segment| segment.searcher.takes_budget()) {
        let method = segments[0].plan.method;
        let applies = method == "scan" || segments[0].searcher.takes_budget();
        require!(applies, "budget does not apply to method {method}; use eps, or a classic method");
        let all = |segment: &Segment<S>| Vec::from_iter(0..segment.positions.rows() as Row);
        eligible.extend(segments.iter().map(|segment| (!segment.searcher.takes_budget()).then(|| all(segment))));
    }
    if let Some(mask) = request.mask {
        findable = findable.min(mask.iter().map(|&entry| u32::from(entry)).sum::<u32>() as usize);
        if findable * SPARSE < mask.len() {
            let open = Vec::from_iter((0..mask.len() as u32).filter(|&at| mask[at as usize]));
            eligible = segments.iter().map(|segment| Some(segment.rows_of(&open))).collect();
        }
    }
    let limit = request.limit.map(|limit| limit.min(findable));
    if limit == Some(0) {
        eligible = vec![Some(Vec::new()); segments.len()];
    }
    let allowance = Allowance::new(request.max_result_bytes);
    let columns = limit.filter(|_| request.threshold.is_none());
    let leaves_self_out = given.is_none() && !request.include_self;
    if let Some(limit) = columns {
        allowance.check(count.saturating_mul(limit.min(findable.saturating_sub(leaves_self_out.into()))))?;
    }

    // A query that finds itself has one neighbour fewer to find.
    let others = limit.filter(|&k| k < findable).map_or(0, |k| k.saturating_sub(request.include_self.into()));
    if delta > 0.0 && others > 0 && count > 0 {
        let rare = state.spacing.quantile(state, others, delta, request.watcher)?;
        approximation.enough = rare.map(|distance| approximation.stretched(distance));
    }

    let goal = Goal {
        limit,
        counting,
        approximation,
        mask: request.mask,
        positions: &segments[0].positions,
        allowance: &allowance,
    };
    let cx = state.context(request.watcher, count);
    let wary = wary && columns.is_none() && request.max_result_bytes.is_none();
    let translate = |segment: &Segment<S>| segment.space.translated(given?);
    let translated = if segments.len() > 1 { segments[1..].iter().map(translate).collect() } else { Vec::new() };
    let piles = Piles::default();
    let job = Job { state, segments, translated, given, items, request, radii, goal, piles, eligible, wary, count, cx };
    let mut found = job.run(flaws, Gathering::new(count, counting, columns))?;
    (found.skipped, found.top_scores) = (flaws.to_vec(), tops);
    found.queries = given.is_none().then(|| job.items.iter().map(|item| item.0 as usize).collect());
    Ok(found)
}

impl<S: Space> Job<'_, S> {
    fn run(&self, skipped: &[Flaw], answer: Gathering) -> Result<Found> {
        let may_build = self.eligible.is_empty() && self.state.settings.largest.is_none();
        let mut wants_pilots = false;
        for segment in if may_build { self.segments } else { &[] } {
            wants_pilots |= segment.searcher.expect(&segment.space, self.count, &self.cx)?;
        }
        if self.count == 1 && skipped.is_empty() {
            self.search_tile(&[0], &mut Vec::with_capacity(1), &answer)?;
            return answer.finish(&self.cx);
        }
        let mut order = sound_rows(self.count, skipped);
        let copies = self.spare_copies(&mut order);
        self.scan_small_blocks(&mut order, &answer)?;
        let stride = order.len() / PILOT;
        let pilots = if wants_pilots && stride >= 8 { PILOT } else { 0 };
        // Spread over the batch, as sorted queries would make its beginning a poor sample.
        (0..pilots).for_each(|at| order.swap(at, at * stride));
        let (pilot, rest) = order.split_at_mut(pilots);
        self.search_round(pilot, &answer)?;
        for segment in if pilots > 0 { self.segments } else { &[] } {
            segment.searcher.anticipate(&segment.space, rest.len() as f64 / pilots as f64, &self.cx)?;
        }
        self.search_round(rest, &answer)?;
        copies.into_iter().for_each(|(copy, original)| answer.copy_count(original, copy));
        answer.finish(&self.cx)
    }

    /// The segment of an item that asks.
    #[inline]
    fn home(&self, query: u32) -> Option<usize> {
        self.items.get(query as usize).map(|item| State::home(self.segments, item.0 as usize))
    }

    fn block(&self, query: u32) -> Option<Block<'_>> {
        let (partition, keys) = (self.request.blocks.as_deref()?, self.request.query_blocks.as_ref());
        let own = || partition.number_of(self.items[query as usize].0);
        Some(partition.block(keys.map_or_else(own, |keys| keys[query as usize])))
    }

    /// The query's block, if it has few members.
    fn small_block(&self, query: u32) -> Option<Block<'_>> {
        self.block(query).filter(|block| block.size() * SPARSE <= self.state.issued && self.goal.limit != Some(0))
    }

    /// Identical items have the same count, so one of them asks. Gives each of the others, with that one.
    fn spare_copies(&self, order: &mut Vec<u32>) -> Vec<(u32, u32)> {
        let mut copies = Vec::new();
        if self.goal.counting
            && self.given.is_none()
            && self.radii.each().is_none()
            && !self.goal.positions.is_one_each()
        {
            let likeness = |&query: &u32| {
                let (position, row) = self.items[query as usize];
                (
                    self.home(query),
                    row,
                    self.block(query).map(Block::number),
                    self.goal.mask.map(|mask| mask[position as usize]),
                )
            };
            order.sort_unstable_by_key(likeness);
            order.dedup_by(|copy, original| {
                let is_copy = likeness(copy) == likeness(original);
                copies.extend(is_copy.then_some((*copy, *original)));
                is_copy
            });
            self.cx.advance(copies.len());
        }
        copies
    }

    /// Answers the queries whose blocks are small, and takes them off the list.
    fn scan_small_blocks(&self, order: &mut Vec<u32>, answer: &Gathering) -> Result<()> {
        if self.request.blocks.is_none() {
            return Ok(());
        }
        let mut queries = Vec::from_iter(order.extract_if(.., |query| self.small_block(*query).is_some()));
        let block = |&query: &u32| self.block(query).map(Block::number);
        queries.sort_unstable_by_key(block);
        // Each tile looks up the rows of all members, though they may be one pile.
        let size = |query: u32| self.small_block(query).map_or(0, |block| block.size() / 8).max(64);
        let tiles =
            queries.chunk_by(|a, b| block(a) == block(b)).flat_map(|alike| alike.chunks(size(alike[0]))).collect();
        self.cx.for_each_with(tiles, Vec::new, |collectors, tile| self.search_tile(tile, collectors, answer))
    }

    fn search_round(&self, order: &mut [u32], answer: &Gathering) -> Result<()> {
        if order.is_empty() {
            return Ok(());
        }
        let (began, count, searcher) = (Instant::now(), order.len(), &self.segments[0].searcher);
        match self.given {
            Some(queries) => searcher.schedule(queries, order, &self.cx)?,
            // Rows already lie in the order that suits the structure.
            None if self.segments.len() == 1 => order.sort_unstable_by_key(|&query| self.items[query as usize].1),
            None => order.sort_by_cached_key(|&query| (self.home(query), self.items[query as usize].1)),
        }
        let brief = self.state.pace.load(Relaxed).saturating_mul(count as u64) < WORTH_THREADS;
        let (threads, (least, most)) = (if brief { 1 } else { self.cx.threads }, searcher.tile_sizes());
        // Several tiles for each thread even out their luck.
        let spread = if threads > 1 { (count / least).clamp(1, 4 * threads) } else { 1 };
        let tiles = order.chunks(count.div_ceil(count.div_ceil(most).max(spread).next_multiple_of(threads)));
        self.cx
            .for_each_with(tiles.collect(), Vec::new, |collectors, tile| self.search_tile(tile, collectors, answer))?;
        self.state.pace.store((began.elapsed().as_nanos() / count as u128) as u64, Relaxed);
        Ok(())
    }
}
