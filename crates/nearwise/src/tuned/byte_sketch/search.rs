//! Searching the byte sketch: all the queries of a tile pass over a chunk while it is in cache.

mod shortlist;

use fearless_simd::{f32x16, i32x16, mask32x16, prelude::*};

use super::coding::{Coding, Summary};
use super::design::full_work;
use super::seeker::Seeker;
use super::{ByteSketch, CHUNK, GUIDE, TILE};
use crate::error::Result;
use crate::kernel::bytes::{Codes, score_pair, score_tile};
use crate::kernel::floats::{Norm, Points, rounding, with_norm};
use crate::kernel::{SetBits, dispatch, is_wide, low_bits, prefetch};
use crate::search::{Collector, Context};
use crate::tuned::float_scan;
use crate::tuned::points::Judge;

/// The fewest and the most chunks that a k-NN query visits first, to tighten its reach.
const SEEDS: (usize, usize) = (4, 64);

/// A row of the current chunk that a query has not ruled out.
#[derive(Clone, Copy, Default)]
struct Survivor {
    seeker: u16,
    place: u16,
    score: i32,
}

struct Search<'a, 'c> {
    sketch: &'a ByteSketch,
    judge: &'a dyn Judge,
    out: &'a mut [Collector<'c>],
    cx: &'a Context<'a>,
    width: usize,
    seekers: Vec<Seeker>,
    guides: Points,
    /// Of each query: for the head, and for the full code.
    codes: [Vec<Codes>; 2],
    summaries: [Vec<Summary>; 2],
    /// A buffer, of which the first `surviving` count.
    survivors: Vec<Survivor>,
    surviving: usize,
    /// Of the queries that passed over the chunk last.
    scores: Vec<Scores>,
}

#[derive(Clone)]
#[repr(align(64))]
struct Scores([[i32; 16]; CHUNK / 16]);

impl ByteSketch {
    /// Answers the queries in these slots, of which there are at most 65,536. It returns those that a float scan
    /// would answer sooner, for the caller to restart.
    ///
    /// Where the points are faithful, a k-NN query guesses its reach from the codes, and measures rows only at the
    /// end. The collector's reach then proves the guess, or the query runs again without one.
    pub fn search(
        &self,
        judge: &dyn Judge,
        slots: &[usize],
        out: &mut [Collector],
        cx: &Context,
    ) -> Result<Vec<usize>> {
        let (mut given_up, mut misled) = (Vec::new(), Vec::new());
        Search::new(self, judge, slots, judge.is_faithful(), out, cx).run(&mut given_up, &mut misled)?;
        if !misled.is_empty() {
            misled.iter().for_each(|&slot| out[slot].restart());
            Search::new(self, judge, &misled, false, out, cx).run(&mut given_up, &mut Vec::new())?;
        }
        Ok(given_up)
    }

    /// The coding that has the last word before a row is measured, and which of the two it is.
    fn last_stage(&self) -> (&Coding, usize) {
        self.full.as_ref().map_or((&self.head.coding, 0), |full| (&full.coding, 1))
    }

    #[inline]
    fn note(&self, place: usize) -> [f32; 2] {
        match &self.full {
            Some(full) => full.notes[place],
            None => [self.head.notes[place / 16][0].0[place % 16], self.head.notes[place / 16][1].0[place % 16]],
        }
    }
}

impl<'a, 'c> Search<'a, 'c> {
    fn new(
        sketch: &'a ByteSketch,
        judge: &'a dyn Judge,
        slots: &[usize],
        guesses: bool,
        out: &'a mut [Collector<'c>],
        cx: &'a Context<'a>,
    ) -> Self {
        let (given, head) = (judge.points(), &sketch.head);
        let (mut points, norm, width) = (Points::padded(given.width), head.coding.norm, given.width);
        points.resize(slots.len());
        let mut seekers = Vec::with_capacity(slots.len());
        dispatch!(cx.level, simd => for (at, &slot) in slots.iter().enumerate() {
            points.get_mut(at)[..width].copy_from_slice(&given.get(slot)[..width]);
            let mut sums = f32x16::splat(simd, 0.0);
            for part in points.get(at).as_chunks().0 {
                sums = norm.add(sums, f32x16::load_array_ref(simd, part));
            }
            let length = norm.total(sums) * (1.0 + rounding(width)) + 1e-15;
            let guessed = out[slot].rows_wanted().filter(|_| guesses).unwrap_or(0);
            let (shortlist, least) = (Vec::with_capacity(12 * guessed.min(16)), Vec::with_capacity(4 * guessed.min(48)));
            seekers.push(Seeker { slot, first: out[slot].first_place(), length, guessed, shortlist, least, ..Seeker::default() });
        });
        let projected = head.projection.as_ref().map(|projection| projection.apply(cx.level, &points));
        let heads = head.coding.encode_queries(cx.level, projected.as_ref().unwrap_or(&points));
        let fulls = sketch.full.as_ref().map(|full| full.coding.encode_queries(cx.level, &points)).unwrap_or_default();
        let (guides, codes, summaries) =
            (sketch.guide.apply(cx.level, &points), [heads.0, fulls.0], [heads.1, fulls.1]);
        let mut search = Self {
            sketch,
            judge,
            out,
            cx,
            width,
            seekers,
            guides,
            codes,
            summaries,
            survivors: Vec::new(),
            surviving: 0,
            scores: vec![Scores([[0; 16]; CHUNK / 16]); slots.len().min(6)],
        };
        (0..slots.len()).for_each(|at| search.tighten(at));
        search
    }

    fn run(&mut self, given_up: &mut Vec<usize>, misled: &mut Vec<usize>) -> Result<()> {
        self.seed()?;
        self.seekers.iter_mut().for_each(|seeker| seeker.waste = 0);
        let (rows, mut active) = (self.sketch.rows.len(), Vec::from_iter(0..self.seekers.len() as u16));
        for group in 0..rows.div_ceil(16 * CHUNK) {
            let (scan, left) = (float_scan::pair_work(self.width) * rows as f64, (rows / (16 * CHUNK) - group) as f64);
            // At first the reach is loose, and the pace says little.
            let coming_waste = |at: u16| {
                let Seeker { waste, earlier_waste, .. } = self.seekers[at as usize];
                let coming = (waste - earlier_waste) as f64 * left;
                (waste as f64 > 0.8 * scan && coming > 2.0 * scan).then_some(coming)
            };
            // A float scan places every row anew, which only many queries repay.
            let wastes = Vec::from_iter(active.iter().filter_map(|&at| coming_waste(at)));
            let work = |queries| if queries == 0 { 0 } else { float_scan::work(rows, self.width, queries) };
            if wastes.iter().sum::<f64>() > 1.5 * (work(given_up.len() + wastes.len()) - work(given_up.len())) as f64 {
                let wasteful = active.extract_if(.., |at| coming_waste(*at).is_some());
                given_up.extend(wasteful.map(|at| self.seekers[at as usize].slot));
            }
            self.seekers.iter_mut().for_each(|seeker| seeker.earlier_waste = seeker.waste);
            self.sweep(group, &active)?;
        }
        for at in active.into_iter().map(usize::from) {
            self.verify(at);
            let seeker = &self.seekers[at];
            if self.judge.radius(seeker.slot, self.out[seeker.slot].reach()) > seeker.guess() {
                misled.push(seeker.slot);
            }
            self.cx.poll()?;
        }
        Ok(())
    }

    fn tighten(&mut self, at: usize) {
        let (seeker, ByteSketch { guide, head, full, .. }) = (&mut self.seekers[at], self.sketch);
        let radius = self.judge.radius(seeker.slot, self.out[seeker.slot].reach()).min(seeker.guess());
        let (hopeless, radius) = (radius < 0.0, radius.max(0.0));
        seeker.ceiling =
            if hopeless { -1.0 } else { head.coding.norm.ceiling(guide.radius(radius, seeker.length), GUIDE) };
        let projected = head.projection.as_ref().map_or(radius, |projection| projection.radius(radius, seeker.length));
        seeker.cuts[0] = head.coding.cut(&self.summaries[0][at], projected);
        if let Some(full) = full {
            seeker.cuts[1] = full.coding.cut(&self.summaries[1][at], radius);
        }
    }

    /// Visits the chunks whose centres are nearest to each k-NN query, the very nearest first.
    fn seed(&mut self) -> Result<()> {
        let chunks = self.sketch.rows.len().div_ceil(CHUNK);
        let (mut visits, mut nearest) = (Vec::new(), Vec::<(f32, usize)>::new());
        for (at, seeker) in self.seekers.iter_mut().enumerate() {
            let Some(k) = self.out[seeker.slot].limit() else { continue };
            let (wanted, mut bound) = ((k / 8).clamp(SEEDS.0, SEEDS.1), f32::INFINITY);
            nearest.clear();
            dispatch!(self.cx.level, simd => for (group, centres) in self.sketch.centres.chunks(GUIDE).enumerate() {
                let measures = Norm::Two.to_points(simd, self.guides.get(at), centres);
                for lane in SetBits(measures.simd_le(bound).to_bitmask() & low_bits(chunks - 16 * group)) {
                    let place = nearest.partition_point(|other| other.0 <= measures[lane]);
                    nearest.insert(place, (measures[lane], 16 * group + lane));
                    nearest.truncate(wanted);
                    bound = nearest.get(wanted - 1).map_or(bound, |last| last.0);
                }
            });
            seeker.seeds.extend(nearest.iter().map(|seed| seed.1));
            visits.extend(seeker.seeds.iter().enumerate().map(|(rank, &chunk)| (rank > 0, chunk, at as u16)));
        }
        visits.sort_unstable();
        for alike in visits.chunk_by(|a, b| a.1 == b.1) {
            self.visit(alike[0].1, &Vec::from_iter(alike.iter().map(|visit| visit.2)))?;
        }
        Ok(())
    }

    /// Visits those of sixteen chunks that each query can reach and has not seen.
    fn sweep(&mut self, group: usize, active: &[u16]) -> Result<()> {
        let (sides, norm) = (&self.sketch.sides[group * GUIDE..][..GUIDE], self.sketch.head.coding.norm);
        let mut reached = Vec::with_capacity(active.len());
        with_norm!(norm, N => dispatch!(self.cx.level, simd => for &at in active {
            let seeker = &self.seekers[at as usize];
            let near = N.to_boxes(simd, self.guides.get(at as usize), sides).simd_le(seeker.ceiling).to_bitmask();
            let near = near & !low_bits((seeker.first / CHUNK).saturating_sub(16 * group));
            reached.push(seeker.seeds.iter().fold(near, |near, seed| near & !(u64::from(seed / 16 == group) << (seed % 16))));
        }));
        let mut visitors = vec![0; active.len() + 1];
        for lane in SetBits(reached.iter().fold(0, |any, near| any | near)) {
            let mut count = 0;
            for (&at, near) in active.iter().zip(&reached) {
                (visitors[count], count) = (at, count + (near >> lane & 1) as usize);
            }
            self.visit(16 * group + lane, &visitors[..count])?;
        }
        Ok(())
    }

    fn visit(&mut self, chunk: usize, visitors: &[u16]) -> Result<()> {
        self.surviving = 0;
        with_norm!(self.sketch.head.coding.norm, N => dispatch!(self.cx.level, simd => {
            let (mut rest, mut turn) = (visitors, 0);
            while let Some(&first) = rest.first() {
                // So many queries will want all of the next chunk.
                if visitors.len() > 96 {
                    self.warm(simd, chunk + 1, turn, visitors.len() / 6);
                }
                let (start, taken) = (self.surviving, match rest.len() {
                    6.. if is_wide(simd) => self.scan::<_, 6, 4>(simd, N, chunk, rest),
                    4.. if !is_wide(simd) => self.scan::<_, 4, 1>(simd, N, chunk, rest),
                    _ => self.scan::<_, 1, 4>(simd, N, chunk, &[first]),
                });
                self.refine(simd, N, chunk, start);
                (rest, turn) = (&rest[taken..], turn + 1);
            }
        }));
        visitors.iter().for_each(|&at| self.out[self.seekers[at as usize].slot].cost.bins += 1);
        self.shortlist(chunk);
        self.cx.poll()
    }

    /// Lists, query by query, the rows of a chunk whose heads pass. Says how many of the visitors it took.
    #[inline(always)]
    fn scan<S: Simd, const QUERIES: usize, const BLOCKS: usize>(
        &mut self,
        simd: S,
        norm: Norm,
        chunk: usize,
        visitors: &[u16],
    ) -> usize {
        let head = &self.sketch.head;
        let (runs, lines) = (head.coding.runs(), head.coding.lines());
        let (mut codes, mut cuts) = ([&[][..]; QUERIES], [&self.seekers[0].cuts[0]; QUERIES]);
        let mut starts = [0; QUERIES];
        for query in 0..QUERIES {
            let at = visitors[query] as usize;
            starts[query] = -self.seekers[at].cuts[0].bias;
            (codes[query], cuts[query]) =
                (Codes::runs(&self.codes[0][at * lines..][..lines]), &self.seekers[at].cuts[0]);
        }
        let notes = &head.notes[chunk * CHUNK / 16..][..CHUNK / 16];
        let (scores, mut hopeful) = (&mut self.scores[..QUERIES], 0);
        for first in (0..CHUNK / 16).step_by(BLOCKS) {
            let tile = &head.tiles[(chunk * CHUNK / TILE + first / 4) * runs..][..runs];
            let sums = score_tile::<S, QUERIES, BLOCKS>(simd, norm, (tile, first % 4), codes, starts);
            for query in 0..QUERIES {
                let mut failing = mask32x16::splat(simd, true);
                for block in 0..BLOCKS {
                    sums[query][block].store_array(&mut scores[query].0[first + block]);
                    failing &= cuts[query].fails(norm, sums[query][block], &notes[first + block]);
                }
                hopeful |= u64::from(!failing.all_true()) << (4 * query + first / 4);
            }
        }

        if self.survivors.len() < self.surviving + QUERIES * CHUNK {
            self.survivors.resize(2 * (self.surviving + QUERIES * CHUNK), Survivor::default());
        }
        let (rows, mut count) = (self.sketch.rows.len() - chunk * CHUNK, self.surviving);
        for hope in SetBits(hopeful) {
            let (query, tile, mut passing) = (hope / 4, hope % 4, 0);
            let scores = &scores[query].0[4 * tile..][..4];
            for block in 0..4 {
                let failing =
                    cuts[query].fails(norm, i32x16::load_array(simd, scores[block]), &notes[4 * tile + block]);
                passing |= (!failing.to_bitmask() & 0xffff) << (16 * block);
            }
            passing &=
                !low_bits(self.seekers[visitors[query] as usize].first.saturating_sub(chunk * CHUNK + TILE * tile));
            for bit in SetBits(passing & low_bits(rows.saturating_sub(TILE * tile))) {
                let (place, score) = ((TILE * tile + bit) as u16, scores[bit / 16 % 4][bit % 16] - starts[query]);
                self.survivors[count] = Survivor { seeker: visitors[query], place, score };
                count += 1;
            }
        }
        self.surviving = count;
        QUERIES
    }

    /// Starts loading part `turn` of `turns` of a chunk's codes.
    #[inline(always)]
    fn warm<S: Simd>(&self, simd: S, chunk: usize, turn: usize, turns: usize) {
        let head = &self.sketch.head;
        let full = self.sketch.full.as_ref().map_or((&[][..], 0), |full| (&full.codes, CHUNK * full.coding.lines()));
        for (codes, lines) in [(head.tiles.as_flattened(), CHUNK / 16 * head.coding.runs()), full] {
            let part = lines.div_ceil(turns);
            for line in turn * part..lines.min((turn + 1) * part) {
                prefetch(simd, codes, chunk * lines + line);
            }
        }
    }

    /// Keeps those survivors from `start` on whose full codes pass too.
    #[inline(always)]
    fn refine<S: Simd>(&mut self, simd: S, norm: Norm, chunk: usize, start: usize) {
        let Some(full) = &self.sketch.full else { return };
        let (lines, work, mut kept) = (full.coding.lines(), full_work(self.width), 0);
        let (survivors, seekers) = (&mut self.survivors[start..self.surviving], &mut self.seekers[..]);
        let (items, queries, notes) =
            (&full.codes[chunk * CHUNK * lines..], &self.codes[1][..], &full.notes[chunk * CHUNK..]);
        for survivor in &mut *survivors {
            let (item, query) = (survivor.place as usize * lines, survivor.seeker as usize * lines);
            survivor.score = score_pair(simd, norm, &items[item..item + lines], &queries[query..query + lines]);
        }
        for at in 0..survivors.len() {
            let (survivor, seeker) = (survivors[at], &mut seekers[survivors[at].seeker as usize]);
            let passes = seeker.cuts[1].passes(simd, norm, survivor.score, notes[survivor.place as usize]);
            seeker.waste += u64::from(!passes) * work;
            survivors[kept] = survivor;
            kept += usize::from(passes);
        }
        self.surviving = start + kept;
    }
}
