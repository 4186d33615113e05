//! The search that serves every set query: by size, then by the members lacking, then by the overlap itself.
//!
//! Rows lie in order of size, cut into runs. The sizes in a run tell how many of a query's members a hit must have.
//! All the queries of a tile go through a run together, while it is in cache.

use std::ops::Range;

use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Members, SetProbe};
use crate::error::Result;
use crate::kernel::tally::ColumnList;
use crate::kernel::{dispatch, prefetch};
use crate::search::{Collector, Context};
use crate::store::{Array, Row, group_by_key};
use crate::tuned::bit_slices::{BitSlices, Demand, MAX_COLUMNS, MAX_LACKING, Survivors};

/// The columns of a run that fill most of the first cache.
const CACHED_COLUMNS: usize = 256;
/// The rows from which the features' frequencies are estimated.
const SAMPLE: usize = 1 << 11;
/// Fewer queries than this do not bring a run's columns into the cache for each other.
const STREAMING: usize = 32;

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Run {
    pub start: Row,
    pub end: Row,
    smallest: u32,
    largest: u32,
    /// Its row of least position.
    earliest: Row,
}

impl Run {
    /// A query's reach here, which is less if all these rows would lose a tie.
    #[inline(always)]
    pub fn reach(&self, out: &Collector) -> f64 {
        let loses_ties = out.first_losing_ties(self.earliest..self.earliest + 1) == self.earliest;
        if loses_ties { out.reach().next_down() } else { out.reach() }
    }
}

pub struct Runs(pub Array<Run>);

impl Runs {
    /// The runs, and the order of rows that makes them.
    pub fn sort(members: &impl Members, cx: &Context) -> (Self, Vec<Row>) {
        let mut sizes = vec![0; members.count()];
        dispatch!(cx.level, _simd => for row in 0..sizes.len() {
            sizes[row] = members.size(row as Row);
        });
        let (mut starts, mut order) =
            (vec![0; sizes.iter().max().map_or(0, |&most| most as usize) + 2], vec![0; sizes.len()]);
        group_by_key(sizes.iter().map(|&size| size as usize), &mut starts, |row, slot| order[slot] = row as Row);
        // Among few rows, short runs keep the sizes in each alike.
        let length = BitSlices::<2>::PAGE * (CACHED_COLUMNS / members.features()).min(order.len() >> 16).max(1);
        let runs = (0..).step_by(length).zip(order.chunks(length)).map(|(start, rows)| Run {
            start,
            end: start + rows.len() as Row,
            smallest: sizes[rows[0] as usize],
            largest: sizes[rows[rows.len() - 1] as usize],
            earliest: start + (0..).zip(rows).min_by_key(|entry| entry.1).map_or(0, |entry| entry.0),
        });
        (Self(runs.collect()), order)
    }

    /// Outwards from the run of this size, where the nearest are likeliest.
    fn around(&self, size: u32) -> impl Iterator<Item = Run> {
        let (smaller, larger) = self.0.split_at(self.0.partition_point(|run| run.largest < size));
        // Several at a time, which streaming needs.
        let (mut up, mut down) = (larger.chunks(8), smaller.rchunks(8));
        let next = move || Some([up.next(), down.next()]).filter(|both| both.iter().any(Option::is_some));
        std::iter::from_fn(next).flatten().flatten().flatten().copied()
    }
}

/// The bit slices, and the column of each feature. Rarer features have lower columns.
pub struct Columns {
    pub(super) of_features: Array<u16>,
    pub(super) slices: BitSlices<2>,
}

impl Columns {
    pub fn can_hold(members: &impl Members) -> bool {
        members.features() <= MAX_COLUMNS
    }

    pub fn build(members: &impl Members, cx: &Context) -> Result<Self> {
        let (rows, features) = (members.count(), members.features());
        let mut counts = vec![0u32; features];
        for row in (0..rows as Row).step_by(rows / SAMPLE + 1) {
            members.each_feature(row, features, |feature| counts[feature] += 1);
        }
        let (mut ranked, mut columns) = (Vec::from_iter(0..features), vec![0; features]);
        ranked.sort_by_key(|&feature| counts[feature]);
        ranked.into_iter().enumerate().for_each(|(column, feature)| columns[feature] = column as u16);
        let slices = BitSlices::build(rows, features, cx, |rows, page| members.fill(rows, &columns, page))?;
        Ok(Self { of_features: columns.into(), slices })
    }

    pub fn bytes(&self) -> usize {
        self.of_features.bytes() + self.slices.bytes()
    }
}

/// One query on its way.
pub struct Seeker<'a, M> {
    pub probe: SetProbe<'a, M>,
    /// Which collector of the tile is its own.
    pub slot: usize,
    /// Past so many, the sweep leaves it unfinished.
    pub most_evaluations: u64,
}

pub struct Sweep<'a, M> {
    seekers: &'a [Seeker<'a, M>],
    columns: Option<&'a Columns>,
    /// The columns of all queries, and where those of each stand.
    chosen: ColumnList<2>,
    own: Vec<Range<usize>>,
    survivors: Survivors,
    /// Survivors wait here while their rows are loaded, with each one's seeker and where they end.
    waiting: Vec<Row>,
    ends: Vec<(usize, usize)>,
    cx: &'a Context<'a>,
}

impl<'a, M: Members> Sweep<'a, M> {
    pub fn new(seekers: &'a [Seeker<'a, M>], columns: Option<&'a Columns>, cx: &'a Context<'a>) -> Self {
        let (mut chosen, of_features) =
            (ColumnList::default(), columns.map_or(&[][..], |columns| &columns.of_features));
        let append = |Seeker { probe, .. }: &Seeker<M>| match of_features.len() {
            0 => 0..0,
            features => {
                chosen.append(|push| probe.queries.each_feature(probe.query, features, |at| push(of_features[at])))
            }
        };
        let own = seekers.iter().map(append).collect();
        Self {
            seekers,
            columns,
            chosen,
            own,
            survivors: Survivors::default(),
            waiting: Vec::new(),
            ends: Vec::new(),
            cx,
        }
    }

    pub fn run(&mut self, runs: &Runs, out: &mut [Collector]) -> Result<()> {
        let Some(middle) = self.seekers.get(self.seekers.len() / 2) else { return Ok(()) };
        // A k-NN query takes its first rows in growing pieces, as each piece shortens its reach for the next.
        let mut piece = out[middle.slot].limit().map_or(Row::MAX, |k| k.max(16).saturating_mul(2).min(1 << 16) as Row);
        for (turn, run) in runs.around(middle.probe.size).enumerate() {
            let mut start = run.start;
            while start < run.end {
                let end = run.end.min(start.saturating_add(piece));
                for at in 0..self.seekers.len() {
                    self.visit(at, run, start..end, out)?;
                }
                self.verify(out);
                (start, piece) = (end, piece.saturating_mul(3));
            }
            if turn % 16 == 15 || self.seekers.len() >= STREAMING {
                self.cx.poll()?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn visit(&mut self, at: usize, run: Run, rows: Range<Row>, all: &mut [Collector]) -> Result<()> {
        let Seeker { probe, slot, most_evaluations } = &self.seekers[at];
        let out = &mut all[*slot];
        let rows = rows.start.max(out.first_row())..rows.end;
        let needed = probe.space.metric.least_shared(probe.size + run.smallest, run.reach(out));
        if out.cost.evaluations > *most_evaluations || rows.is_empty() || needed > probe.size.min(run.largest) {
            return Ok(());
        }
        match (self.columns, self.own[at].len().checked_sub(needed as usize)) {
            (Some(_), None) => return Ok(()),
            (Some(Columns { slices, .. }), Some(most @ ..=MAX_LACKING)) if needed > 0 => {
                let columns = self.chosen.get(self.own[at].clone());
                // Among many queries, a few are enough to bring the next run into the cache.
                let streaming = self.seekers.len() < STREAMING || at.is_multiple_of(STREAMING);
                let demand = Demand { columns, lacking: 0..=most, streaming };
                slices.select(self.cx.level, &demand, rows, &mut self.survivors);
                if !self.survivors.rows.is_empty() {
                    self.defer(at, all);
                }
            }
            _ => {
                out.cost.evaluations += rows.len() as u64;
                probe.offer_each(rows, out);
                self.cx.poll()?;
            }
        }
        all[*slot].cost.bins += 1;
        Ok(())
    }

    fn defer(&mut self, at: usize, out: &mut [Collector]) {
        let (members, rows, positions) =
            (&self.seekers[at].probe.space.members, &self.survivors.rows, out[0].positions());
        dispatch!(self.cx.level, simd => for &row in rows.iter().take(32) {
            members.warm(simd, row);
            prefetch(simd, positions.entries(), row as usize);
        });
        self.waiting.extend(rows);
        self.ends.push((at, self.waiting.len()));
        if self.waiting.len() >= 256 {
            self.verify(out);
        }
    }

    fn verify(&mut self, out: &mut [Collector]) {
        let mut start = 0;
        for (at, end) in self.ends.drain(..) {
            let Seeker { probe, slot, .. } = &self.seekers[at];
            out[*slot].cost.evaluations += (end - start) as u64;
            probe.offer_each(self.waiting[start..end].iter().copied(), &mut out[*slot]);
            start = end;
        }
        self.waiting.clear();
    }
}
