//! Running a batch: cutting it into tiles, sharing them among threads, and putting the answers back in order.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::{Asked, Built, Found, Request, Threshold};
use crate::classic::scan_rows;
use crate::error::{Error, Flaw, Result, require, sound_rows};
use crate::search::{Allowance, Batch, Collector, Context, Cost, Goal, Space};
use crate::store::{Row, split_by_sizes};

/// The queries that run ahead of a large batch, to show what is worth building for the rest.
const PILOT: usize = 32;
/// A batch expected to take fewer nanoseconds than this wakes no threads.
const WORTH_THREADS: u64 = 100_000;
/// A mask that leaves under one item in this many is served by scanning those.
const SPARSE_MASK: usize = 256;

/// Where one query's positions and distances go.
type Place<'a> = (&'a mut [usize], &'a mut [f64]);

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
    cx: Context<'a>,
}

pub fn check_mask<S: Space>(built: &Built<S>, mask: &[bool]) -> Result<()> {
    require!(mask.len() == built.issued(), "the mask has {} entries for {} positions", mask.len(), built.issued());
    Ok(())
}

/// When `counting`, only the offsets and costs are filled.
pub fn answer<S: Space>(built: &Built<S>, asked: &Asked<S>, request: &Request, counting: bool) -> Result<Found> {
    let (given, flaws, items) = match asked {
        Asked::Given(queries, flaws) => (Some(queries), &flaws[..], Vec::new()),
        Asked::Items(range) => (None, &[][..], built.locate(range.start..range.end.min(built.issued()))),
    };
    if let Some(flaw) = request.invalid.first_refused(flaws) {
        return Err(Error::Query(flaw));
    }
    let count = given.map_or(items.len(), Batch::count);
    let radii = request.radii(&built.space.geometry())?;
    let thresholds = radii.each().map_or(count, <[f64]>::len);
    require!(thresholds == count, "{thresholds} thresholds were given for {count} queries");
    require!(given.is_none() || !request.include_self, "include_self applies only without queries");
    require!(!counting || request.limit.is_none(), "a limit does not apply to count");

    let (mut findable, mut eligible) = (built.positions.items(), None);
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
    if let Some(limit) = limit.filter(|_| request.threshold.is_none()) {
        allowance.check(count.saturating_mul(limit.min(findable.saturating_sub(1))))?;
    }

    let goal = Goal { limit, counting, mask: request.mask, positions: &built.positions, allowance: &allowance };
    let cx = built.context(request.watcher, count);
    let job = Job { built, given, items, include_self: request.include_self, radii, goal, eligible, cx };
    let mut found = job.run(count, flaws)?;
    found.skipped = flaws.to_vec();
    found.queries = given.is_none().then(|| job.items.iter().map(|item| item.0 as usize).collect());
    Ok(found)
}

impl<S: Space> Job<'_, S> {
    fn run(&self, count: usize, skipped: &[Flaw]) -> Result<Found> {
        let Built { space, searcher, .. } = self.built;
        searcher.anticipate(space, 0.0, &self.cx)?;
        if count == 1 && skipped.is_empty() {
            return self.search_tile(&[0], &mut Vec::new());
        }
        let mut order = sound_rows(count, skipped);
        let stride = order.len() / PILOT;
        let pilots = if stride >= 8 { PILOT } else { 0 };
        // Spread over the batch, as sorted queries would make its beginning a poor sample.
        (0..pilots).for_each(|at| order.swap(at, at * stride));
        let (pilot, rest) = order.split_at_mut(pilots);
        let mut parts = self.search_round(pilot)?;
        if pilots > 0 {
            searcher.anticipate(space, rest.len() as f64 / pilots as f64, &self.cx)?;
        }
        parts.extend(self.search_round(rest)?);
        self.assemble(count, parts)
    }

    fn search_round<'o>(&self, order: &'o mut [u32]) -> Result<Vec<(&'o [u32], Found)>> {
        if order.is_empty() {
            return Ok(Vec::new());
        }
        let (began, count, searcher) = (Instant::now(), order.len(), &self.built.searcher);
        match self.given {
            Some(queries) => searcher.schedule(queries, order, &self.cx)?,
            // Rows already lie in the order that suits the structure.
            None => order.sort_unstable_by_key(|&query| self.items[query as usize].1),
        }
        let alone = self.cx.threads == 1 || self.built.pace.load(Relaxed).saturating_mul(count as u64) < WORTH_THREADS;
        let tiles = count.div_ceil(searcher.tile_size()).max(if alone { 1 } else { 4 * self.cx.threads });
        let tiles = order.chunks(count.div_ceil(tiles));
        let mut parts: Vec<_> = tiles.map(|tile| (tile, None)).collect();
        self.cx.for_each_with(parts.iter_mut().collect(), Vec::new, |collectors, (tile, found)| {
            *found = Some(self.search_tile(tile, collectors)?);
            Ok(())
        })?;
        self.built.pace.store((began.elapsed().as_nanos() / count as u128) as u64, Relaxed);
        Ok(parts.into_iter().filter_map(|(tile, found)| Some((tile, found?))).collect())
    }

    fn search_tile<'s>(&'s self, tile: &[u32], collectors: &mut Vec<Collector<'s>>) -> Result<Found> {
        let Built { space, searcher, .. } = self.built;
        collectors.resize_with(tile.len(), || Collector::new(self.goal));
        for (collector, &query) in collectors.iter_mut().zip(tile) {
            let itself = self.items.get(query as usize).filter(|_| !self.include_self).map(|item| item.0);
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
        let kept = if self.goal.counting { 0 } else { collectors.iter().map(Collector::count).sum() };
        let (mut found, mut total) = (Found::with_capacity(tile.len(), kept), 0);
        for collector in collectors {
            total += collector.count();
            found.offsets.push(total);
            found.costs.push(collector.cost);
            let hits = collector.finish();
            found.positions.extend(hits.iter().map(|hit| hit.position() as usize));
            found.distances.extend(hits.iter().map(|hit| hit.distance()));
            if hits.len() > 1 << 12 {
                self.cx.poll()?;
            }
        }
        self.cx.advance(tile.len());
        Ok(found)
    }

    /// Each part is freed once it is copied, so the answer is never held twice.
    fn assemble(&self, count: usize, parts: Vec<(&[u32], Found)>) -> Result<Found> {
        let (mut offsets, mut costs) = (vec![0; count + 1], vec![Cost::default(); count]);
        for (tile, part) in &parts {
            for (at, &query) in tile.iter().enumerate() {
                (offsets[query as usize + 1], costs[query as usize]) = (part.span(at).len(), part.costs[at]);
            }
        }
        (0..count).for_each(|query| offsets[query + 1] += offsets[query]);
        let total = if self.goal.counting { 0 } else { offsets[count] };
        let (mut positions, mut distances) = (vec![0; total], vec![0.0; total]);
        if total > 0 {
            let sizes = || offsets.windows(2).map(|pair| pair[1] - pair[0]);
            let (mut positions, mut distances) =
                (split_by_sizes(&mut positions, sizes()), split_by_sizes(&mut distances, sizes()));
            let mut places = |&query: &u32| {
                (std::mem::take(&mut positions[query as usize]), std::mem::take(&mut distances[query as usize]))
            };
            let tasks = parts.into_iter().map(|(tile, part)| (part, tile.iter().map(&mut places).collect::<Vec<_>>()));
            let copy = |(part, places): (Found, Vec<Place>)| {
                for (at, (positions, distances)) in places.into_iter().enumerate() {
                    positions.copy_from_slice(&part.positions[part.span(at)]);
                    distances.copy_from_slice(&part.distances[part.span(at)]);
                }
                Ok(())
            };
            if total < 1 << 15 { { tasks }.try_for_each(copy)? } else { self.cx.for_each(tasks.collect(), copy)? }
        }
        Ok(Found { offsets, positions, distances, costs, queries: None, skipped: Vec::new() })
    }
}
