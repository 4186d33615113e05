//! Putting the hits of tiles, which run in any order, into one answer.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use super::Found;
use crate::error::Result;
use crate::search::{Collector, Context, Cost};
use crate::store::zeroed;

/// The arrays are atomic only so that threads may write to their own queries' places.
pub struct Gathering {
    /// At first, behind each query's place, its number of hits.
    offsets: Vec<AtomicUsize>,
    costs: Vec<[AtomicU64; 4]>,
    form: Form,
}

enum Form {
    Counts,
    /// Each query has room for so many hits, so they are written once.
    Table(usize, Columns),
    /// The hits of each tile, until all their numbers are known.
    Parts(Mutex<Vec<Part>>),
}

struct Part {
    queries: Vec<u32>,
    positions: Vec<u32>,
    distances: Vec<f64>,
}

struct Columns {
    positions: Vec<AtomicUsize>,
    distances: Vec<AtomicU64>,
}

impl Columns {
    fn new(hits: usize) -> Self {
        Self { positions: zeroed(hits), distances: zeroed(hits) }
    }

    #[inline]
    fn write(&self, first: usize, count: usize, hit: impl Fn(usize) -> (u32, f64)) {
        let (positions, distances) = (&self.positions[first..][..count], &self.distances[first..][..count]);
        for at in 0..count {
            let (position, distance) = hit(at);
            positions[at].store(position as usize, Relaxed);
            distances[at].store(distance.to_bits(), Relaxed);
        }
    }
}

impl Gathering {
    /// `columns` is given if nearly every query will have that many hits, and none more.
    pub fn new(queries: usize, counting: bool, columns: Option<usize>) -> Self {
        let form = match columns {
            _ if counting => Form::Counts,
            Some(columns) => Form::Table(columns, Columns::new(queries * columns)),
            None => Form::Parts(Mutex::default()),
        };
        Self { offsets: zeroed(queries + 1), costs: zeroed(queries), form }
    }

    pub fn take(&self, tile: &[u32], collectors: &mut [Collector], cx: &Context) -> Result<()> {
        let listed =
            if matches!(self.form, Form::Parts(_)) { collectors.iter().map(Collector::count).sum() } else { 0 };
        let (mut positions, mut distances) = (Vec::with_capacity(listed), Vec::with_capacity(listed));
        for (&query, collector) in tile.iter().zip(collectors) {
            let (query, Cost { evaluations, nodes, bins, approximate, .. }) = (query as usize, collector.cost);
            self.offsets[query + 1].store(collector.count(), Relaxed);
            self.costs[query]
                .iter()
                .zip([evaluations, nodes, bins, approximate.into()])
                .for_each(|(cost, own)| cost.store(own, Relaxed));
            let hits = collector.finish();
            if hits.len() > 1 << 12 {
                cx.poll()?;
            }
            if let Form::Table(width, columns) = &self.form {
                columns.write(query * width, hits.len(), |at| (hits[at].position(), hits[at].distance()));
            } else {
                positions.extend(hits.iter().map(|hit| hit.position()));
                distances.extend(hits.iter().map(|hit| hit.distance()));
            }
        }
        if let (Form::Parts(parts), 1..) = (&self.form, listed) {
            parts.lock().expect("adding a part cannot panic").push(Part {
                queries: tile.to_vec(),
                positions,
                distances,
            });
        }
        Ok(())
    }

    /// Only when counting.
    pub fn copy_count(&self, from: u32, to: u32) {
        self.offsets[to as usize + 1].store(self.offsets[from as usize + 1].load(Relaxed), Relaxed);
    }

    pub fn finish(self, cx: &Context) -> Result<Found> {
        let mut total = 0;
        let running = |count: AtomicUsize| {
            total += count.into_inner();
            total
        };
        let offsets: Vec<_> = self.offsets.into_iter().map(running).collect();
        let cost = |[evaluations, nodes, bins, loose]: [u64; 4]| Cost {
            evaluations,
            nodes,
            bins,
            pages: 0,
            approximate: loose > 0,
        };
        let costs = self.costs.into_iter().map(|own| cost(own.map(AtomicU64::into_inner))).collect();
        let (width, columns) = match self.form {
            Form::Counts => (0, Columns::new(0)),
            Form::Table(width, columns) => (width, columns),
            Form::Parts(parts) => (0, join(parts.into_inner().expect("adding a part cannot panic"), &offsets, cx)?),
        };
        let mut positions: Vec<_> = columns.positions.into_iter().map(AtomicUsize::into_inner).collect();
        let mut distances: Vec<_> =
            columns.distances.into_iter().map(|bits| f64::from_bits(bits.into_inner())).collect();
        if total < positions.len() {
            for (query, span) in offsets.windows(2).enumerate() {
                let own = query * width..query * width + span[1] - span[0];
                positions.copy_within(own.clone(), span[0]);
                distances.copy_within(own, span[0]);
            }
            positions.truncate(total);
            distances.truncate(total);
        }
        Ok(Found { offsets, positions, distances, costs, queries: None, skipped: Vec::new(), top_scores: None })
    }
}

/// Each part is freed once it is copied.
fn join(parts: Vec<Part>, offsets: &[usize], cx: &Context) -> Result<Columns> {
    let total = offsets[offsets.len() - 1];
    let columns = Columns::new(total);
    let copy = |part: Part| {
        let mut start = 0;
        for query in part.queries.iter().map(|&query| query as usize) {
            let own = start..start + offsets[query + 1] - offsets[query];
            start = own.end;
            columns.write(offsets[query], own.len(), |at| {
                (part.positions[own.start + at], part.distances[own.start + at])
            });
        }
        Ok(())
    };
    if total < 1 << 15 {
        parts.into_iter().try_for_each(copy)?
    } else {
        cx.for_each(parts, copy)?
    }
    Ok(columns)
}
