//! Searching the byte sketch: all the queries of a tile pass over a chunk while it is in cache.

use fearless_simd::{f32x16, i32x16, prelude::*};

use super::coding::{Cut, Summary};
use super::design::full_work;
use super::{ByteSketch, CHUNK, GUIDE, TILE};
use crate::error::Result;
use crate::kernel::bytes::{Codes, score_pair, score_tile};
use crate::kernel::floats::{Norm, Points, rounding, with_norm};
use crate::kernel::{SetBits, dispatch, is_wide, low_bits};
use crate::search::{Collector, Context};
use crate::tuned::float_scan;
use crate::tuned::points::Judge;

/// The fewest and the most chunks that a k-NN query visits first, to tighten its reach.
const SEEDS: (usize, usize) = (4, 64);

/// One query on its way.
struct Seeker {
    slot: usize,
    /// No less than its point's length.
    length: f64,
    /// What follows from its reach: the greatest measure to a chunk's box, and the cuts of the head and the full code.
    ceiling: f32,
    cuts: [Cut; 2],
    seeds: Vec<usize>,
    /// Roughly the cycles spent on rows that the head let through in vain.
    waste: u64,
}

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
}

impl ByteSketch {
    /// Answers the queries in these slots, of which there are at most 65,536. With `may_give_up`, it returns those
    /// that a float scan would answer sooner, for the caller to restart.
    pub fn search(
        &self,
        judge: &dyn Judge,
        slots: &[usize],
        may_give_up: bool,
        out: &mut [Collector],
        cx: &Context,
    ) -> Result<Vec<usize>> {
        let mut search = Search::new(self, judge, slots, out, cx);
        search.seed()?;
        let (mut active, mut given_up) = (Vec::from_iter(0..slots.len() as u16), Vec::new());
        for group in 0..self.rows.len().div_ceil(16 * CHUNK) {
            if may_give_up {
                // The allowance is for the start, when the reach is loose.
                let fair =
                    float_scan::pair_work(search.width) * ((group + 2) * 16 * CHUNK + self.rows.len() / 8) as f64;
                let wasteful = active.extract_if(.., |at| search.seekers[*at as usize].waste as f64 > fair);
                given_up.extend(wasteful.map(|at| slots[at as usize]));
            }
            search.sweep(group, &active)?;
        }
        Ok(given_up)
    }
}

impl<'a, 'c> Search<'a, 'c> {
    fn new(
        sketch: &'a ByteSketch,
        judge: &'a dyn Judge,
        slots: &[usize],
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
            seekers.push(Seeker { slot, length, ceiling: 0.0, cuts: Default::default(), seeds: Vec::new(), waste: 0 });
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
        };
        (0..slots.len()).for_each(|at| search.tighten(at));
        search
    }

    fn tighten(&mut self, at: usize) {
        let (seeker, ByteSketch { guide, head, full, .. }) = (&mut self.seekers[at], self.sketch);
        let radius = self.judge.radius(seeker.slot, self.out[seeker.slot].reach());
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
            let (wanted, mut bound) = ((k / 32).clamp(SEEDS.0, SEEDS.1), f32::INFINITY);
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
            let mut rest = visitors;
            while let Some(&first) = rest.first() {
                let (start, taken) = (self.surviving, match rest.len() {
                    6.. if is_wide(simd) => self.scan::<_, 6, 4>(simd, N, chunk, rest),
                    4.. if !is_wide(simd) => self.scan::<_, 4, 1>(simd, N, chunk, rest),
                    _ => self.scan::<_, 1, 4>(simd, N, chunk, &[first]),
                });
                self.refine(simd, N, chunk, start);
                rest = &rest[taken..];
            }
        }));
        visitors.iter().for_each(|&at| self.out[self.seekers[at as usize].slot].cost.bins += 1);
        self.verify(chunk);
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
        for query in 0..QUERIES {
            let at = visitors[query] as usize;
            (codes[query], cuts[query]) =
                (Codes::runs(&self.codes[0][at * lines..][..lines]), &self.seekers[at].cuts[0]);
        }
        let notes = &head.notes[chunk * CHUNK / 16..][..CHUNK / 16];
        let (mut scores, mut passing) =
            ([[i32x16::splat(simd, 0); CHUNK / 16]; QUERIES], [[0u16; CHUNK / 16]; QUERIES]);
        for first in (0..CHUNK / 16).step_by(BLOCKS) {
            let tile = &head.tiles[(chunk * CHUNK / TILE + first / 4) * runs..][..runs];
            let sums = score_tile::<S, QUERIES, BLOCKS>(simd, norm, (tile, first % 4), codes);
            for query in 0..QUERIES {
                for block in 0..BLOCKS {
                    let (sum, [a, b]) = (sums[query][block], &notes[first + block]);
                    scores[query][first + block] = sum;
                    passing[query][first + block] = cuts[query].passes(norm, sum, [a.load(simd), b.load(simd)]) as u16;
                }
            }
        }

        if self.survivors.len() < self.surviving + QUERIES * CHUNK {
            self.survivors.resize(2 * (self.surviving + QUERIES * CHUNK), Survivor::default());
        }
        let (rows, mut count) = (self.sketch.rows.len() - chunk * CHUNK, self.surviving);
        for query in 0..QUERIES {
            for (word, parts) in passing[query].as_chunks::<4>().0.iter().enumerate() {
                let bits = (0..4).fold(0, |bits, part| bits | u64::from(parts[part]) << (16 * part));
                for bit in SetBits(bits & low_bits(rows.saturating_sub(64 * word))) {
                    let place = (64 * word + bit) % CHUNK;
                    let score = scores[query][place / 16][place % 16];
                    self.survivors[count] = Survivor { seeker: visitors[query], place: place as u16, score };
                    count += 1;
                }
            }
        }
        self.surviving = count;
        QUERIES
    }

    /// Keeps those survivors from `start` on whose full codes pass too.
    #[inline(always)]
    fn refine<S: Simd>(&mut self, simd: S, norm: Norm, chunk: usize, start: usize) {
        let Some(full) = &self.sketch.full else { return };
        let (lines, work, mut kept) = (full.coding.lines(), full_work(self.width), start);
        for at in start..self.surviving {
            let survivor = self.survivors[at];
            let (query, place) = (survivor.seeker as usize, chunk * CHUNK + survivor.place as usize);
            let score =
                score_pair(simd, norm, &full.codes[place * lines..][..lines], &self.codes[1][query * lines..][..lines]);
            let passes = self.seekers[query].cuts[1].passes_one(simd, norm, score, full.notes[place]);
            self.seekers[query].waste += u64::from(!passes) * work;
            self.survivors[kept] = Survivor { score, ..survivor };
            kept += usize::from(passes);
        }
        self.surviving = kept;
    }

    /// Measures the survivors, unless the hits before them have put them out of reach.
    fn verify(&mut self, chunk: usize) {
        let (sketch, mut buffer) = (self.sketch, std::mem::take(&mut self.survivors));
        let (norm, stage, survivors) =
            (sketch.head.coding.norm, usize::from(sketch.full.is_some()), &mut buffer[..self.surviving]);
        let place = |survivor: &Survivor| chunk * CHUNK + survivor.place as usize;
        let note = |place: usize| match &sketch.full {
            Some(full) => full.notes[place],
            None => sketch.head.notes[place / 16].each_ref().map(|notes| notes.0[place % 16]),
        };
        for own in survivors.chunk_by_mut(|a, b| a.seeker == b.seeker) {
            let Seeker { slot, cuts, .. } = &self.seekers[own[0].seeker as usize];
            if let Some(k) = self.out[*slot].rows_wanted().filter(|&k| own.len() > k) {
                let estimate = |survivor: &Survivor| cuts[stage].estimate(norm, survivor.score, note(place(survivor)));
                own.select_nth_unstable_by(k, |a, b| estimate(a).total_cmp(&estimate(b)));
            }
        }
        let passes = |seekers: &[Seeker], survivor: &Survivor| {
            let cut = &seekers[survivor.seeker as usize].cuts[stage];
            dispatch!(fearless_simd::Level::baseline(), simd => cut.passes_one(simd, norm, survivor.score, note(place(survivor))))
        };
        for (turn, survivor) in survivors.iter().enumerate() {
            if !passes(&self.seekers, survivor) {
                continue;
            }
            if let Some(next) = survivors.get(turn + 1).filter(|next| passes(&self.seekers, next)) {
                self.judge.warm(sketch.rows[place(next)]);
            }
            let (at, slot) = (survivor.seeker as usize, self.seekers[survivor.seeker as usize].slot);
            let reach = self.out[slot].reach();
            let missed = self.judge.offer(slot, &[sketch.rows[place(survivor)]], &mut self.out[slot]);
            self.seekers[at].waste += missed as u64 * float_scan::exact_work(self.width);
            if self.out[slot].reach() < reach {
                self.tighten(at);
            }
        }
        self.survivors = buffer;
    }
}
