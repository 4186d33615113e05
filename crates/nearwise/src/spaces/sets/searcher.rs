//! Which structure answers a set query, and when each is built.

use super::multi_index::{Keys, MultiIndex, Scratch};
use super::postings::{Counters, Postings};
use super::sweep::{Columns, Runs, Seeker, Sweep};
use super::{Members, SetMetric, SetProbe, SetSpace};
use crate::classic::Scan;
use crate::error::{Result, require};
use crate::search::{
    Collector, Context, Keeper, Kind, Lazy, Menu, Method, Offer, Plan, Searcher, Sieve, Space, Structure, Tuned, Wish,
};
use crate::store::{Row, Writer};
use crate::tuned::bit_slices::{BitSlices, MAX_COLUMNS};

/// No more rows than this are scanned faster than any structure is consulted.
const TINY: usize = 64;
/// About as many queries as repay sorting the rows and building the bit slices.
const FEW_QUERIES: f64 = 7.0;
const PAGE: usize = BitSlices::<2>::PAGE;

pub fn tune<M: Members>(space: SetSpace<M>, wish: &Wish, cx: &Context) -> Result<Tuned<SetSpace<M>>> {
    let (kind, is_hamming) = (wish.method.kind, space.metric == SetMetric::Hamming);
    let plan = match kind {
        Kind::Auto | Kind::Scan | Kind::BitSlices => Plan::as_asked(&wish.method),
        Kind::Pigeonhole if is_hamming => Plan::as_asked(&wish.method),
        _ => return Err(wish.method.unsuited(space.geometry().metric)),
    };
    if plan.method == "scan" {
        return Ok(Tuned { space, order: None, searcher: Box::new(Scan), plan });
    }
    require!(kind != Kind::BitSlices || Columns::can_hold(&space.members), "bit-slices takes up to {MAX_COLUMNS} bits");
    let (runs, order) = Runs::sort(&space.members, cx);
    let space = space.gather(&order, cx)?;
    let keys = space.members.as_words().filter(|_| is_hamming && kind != Kind::BitSlices).map(Keys::of);
    let insists = kind == Kind::Pigeonhole;
    let waits = kind == Kind::Auto && wish.expected_queries == Some(0);
    let tokens = space.members.as_tokens().filter(|_| kind == Kind::Auto && !waits);
    let postings = tokens.map(|tokens| Postings::build(tokens, cx)).transpose()?;
    let searcher = SetSearcher { insists, runs, columns: Lazy::default(), postings, keys, tables: Lazy::default() };
    if searcher.insists {
        searcher.build_tables(&space, cx)?;
    } else if !waits {
        searcher.build_columns(&space, cx)?;
    }
    Ok(Tuned { space, order: Some(order), searcher: Box::new(searcher), plan })
}

/// Roughly the cycles of a scan.
fn scan_work<M: Members>(space: &SetSpace<M>) -> u64 {
    space.rows() as u64 * (space.members.row_work() + 4)
}

/// Roughly the cycles that a query of this size takes to sweep so many pages of the slices.
fn pages_work<M: Members>(space: &SetSpace<M>, pages: f64, size: f64) -> f64 {
    // It lists its own columns, however few the rows.
    30.0 * size + space.members.features() as f64 + pages * (2.0 * size.min(64.0) + 40.0)
}

pub fn menu<M: Members>(space: &SetSpace<M>) -> Menu {
    let (rows, features) = (space.rows(), space.members.features());
    let some = || (0..rows as Row).step_by(rows / TINY + 1);
    let size = some().map(|row| f64::from(space.members.size(row))).sum::<f64>() / some().len().max(1) as f64;
    let scan = Offer::scan(scan_work(space) as f64);
    let merit = if space.metric == SetMetric::Hamming {
        "sizes and the members lacking rule out sets at any radius; small radii get pigeonhole tables once that would \
         have paid"
    } else {
        "sizes and the members lacking rule out sets at any radius"
    };
    let work = pages_work(space, rows as f64 / PAGE as f64, size);
    let row_work = scan.work / rows as f64;
    let sieve = Some(Sieve {
        method: if space.members.as_tokens().is_some() { Method::auto() } else { Method::bit_slices() },
        fewest_rows: 256,
        work: scan.work,
        // Rows that are drawn at random miss the cache.
        row_work: 2.0 * row_work,
        row_price: FEW_QUERIES * row_work,
        overhead: 10_000.0 + 100.0 * features as f64,
    });
    let slices = Offer { price: FEW_QUERIES * scan.work, sieve, ..Offer::adapting(Method::bit_slices(), merit, work) };
    let offers = match rows {
        _ if !Columns::can_hold(&space.members) => {
            vec![Offer { merit: "the codes are too long for bit slices", ..scan }]
        }
        ..=TINY => vec![scan],
        _ => vec![scan, slices],
    };
    Menu { facts: vec![("features", features as f64), ("mean_size", size)], offers }
}

pub(super) struct SetSearcher {
    /// Whether the tables were asked for.
    pub(super) insists: bool,
    pub(super) runs: Runs,
    pub(super) columns: Lazy<Columns>,
    pub(super) postings: Option<Postings>,
    /// Where tables may be built.
    pub(super) keys: Option<Keys>,
    pub(super) tables: Lazy<MultiIndex>,
}

impl SetSearcher {
    fn build_columns<M: Members>(&self, space: &SetSpace<M>, cx: &Context) -> Result<()> {
        self.columns.build(|| Columns::build(&space.members, cx))
    }

    /// Whether the slices wait for queries to repay them.
    fn waits(&self) -> bool {
        !self.insists && self.columns.get().is_none()
    }

    fn build_tables<M: Members>(&self, space: &SetSpace<M>, cx: &Context) -> Result<()> {
        space.members.as_words().map_or(Ok(()), |words| self.tables.build(|| MultiIndex::build(words, cx)))
    }

    /// Roughly the cycles that a sweep takes for a query of this size, in a tile of so many.
    fn sweep_work<M: Members>(&self, space: &SetSpace<M>, size: u32, tile: usize) -> u64 {
        let rows = space.rows() as u64;
        if self.columns.get().is_none() {
            return rows * space.members.row_work() + (1 << 16);
        }
        // Alone, a query waits for memory.
        pages_work(space, (rows.div_ceil(PAGE as u64) * if tile < 8 { 3 } else { 1 }) as f64, size.into()) as u64
    }

    /// The work that tables would save a query which ended with this reach.
    fn saving(keys: Keys, reach: f64, sweep_work: u64) -> u64 {
        // Real codes crowd some bins.
        sweep_work.saturating_sub(keys.work(0..(reach as usize).saturating_add(1)).saturating_mul(3))
    }
}

impl<M: Members> Searcher<SetSpace<M>> for SetSearcher {
    fn search(
        &self,
        space: &SetSpace<M>,
        queries: &M,
        tile: &[u32],
        out: &mut [Collector],
        cx: &Context,
    ) -> Result<()> {
        let (mut seekers, scratch) = (Vec::new(), &mut Scratch::default());
        let (counters, lists) = (&mut Counters::default(), self.postings.as_ref().zip(queries.as_tokens()));
        for (slot, &query) in tile.iter().enumerate() {
            let probe = SetProbe::new(space, queries, query, cx.level);
            if let (Some(tables), Some(words), Some(asked)) =
                (self.tables.get(), space.members.as_words(), queries.as_words())
            {
                let budget = self.sweep_work(space, probe.size, tile.len());
                if tables.search((words, asked.get(query)), budget, scratch, &mut out[slot], cx)? {
                    continue;
                }
            }
            let mut most_evaluations = u64::MAX;
            if let Some((postings, asked)) = lists.filter(|_| probe.size > 0) {
                let work = postings.work(asked.get(query));
                if work <= 2 * self.sweep_work(space, probe.size, tile.len()) {
                    postings.search((&probe, asked.get(query)), &self.runs, counters, &mut out[slot], cx)?;
                    continue;
                }
                most_evaluations = work / 2 / space.members.row_work();
            }
            seekers.push(Seeker { probe, slot, most_evaluations });
        }
        Sweep::new(&seekers, self.columns.get(), cx).run(&self.runs, out)?;
        for Seeker { probe, slot, most_evaluations } in &seekers {
            if let Some((postings, asked)) = lists.filter(|_| out[*slot].cost.evaluations > *most_evaluations) {
                out[*slot].restart();
                postings.search((probe, asked.get(probe.query)), &self.runs, counters, &mut out[*slot], cx)?;
            }
        }

        if self.waits() {
            // Work is counted in scans here.
            self.columns.charge(seekers.len() as u64);
        }
        if let Some(keys) = self.keys.filter(|_| self.tables.get().is_none()) {
            let saving = |Seeker { probe, slot, .. }: &Seeker<M>| {
                Self::saving(keys, out[*slot].reach(), self.sweep_work(space, probe.size, tile.len()))
            };
            self.tables.charge(seekers.iter().map(saving).sum());
        }
        Ok(())
    }

    fn write(&self, out: &mut Writer) -> Keeper {
        out.put(self);
        Keeper::Space
    }

    fn structures(&self) -> Vec<Structure> {
        let columns = self.columns.get().map(|columns| Structure::flat("bit-slices", columns.bytes()));
        let tables = self.tables.get().map(|tables| Structure::flat("pigeonhole", tables.bytes()));
        let postings = self.postings.as_ref().map(|postings| Structure::flat("postings", postings.bytes()));
        [columns, tables, postings].into_iter().flatten().collect()
    }

    fn tile_sizes(&self) -> (usize, usize) {
        (1, 1024)
    }

    fn schedule(&self, queries: &M, order: &mut [u32], _: &Context) -> Result<()> {
        order.sort_by_cached_key(|&query| queries.size(query as Row));
        Ok(())
    }

    fn expect(&self, space: &SetSpace<M>, _: usize, cx: &Context) -> Result<bool> {
        self.anticipate(space, 0.0, cx).map(|()| self.waits() || (self.keys.is_some() && self.tables.get().is_none()))
    }

    fn anticipate(&self, space: &SetSpace<M>, ahead: f64, cx: &Context) -> Result<()> {
        if self.columns.is_due(FEW_QUERIES as u64, ahead) {
            self.build_columns(space, cx)?;
        }
        let is_due = self.keys.is_some_and(|keys| self.tables.is_due(keys.price(), ahead));
        if is_due { self.build_tables(space, cx) } else { Ok(()) }
    }

    fn prepare(&self, space: &SetSpace<M>, radius: Option<f64>, cx: &Context) -> Result<()> {
        if self.waits() {
            self.build_columns(space, cx)?;
        }
        let work = self.sweep_work(space, 32, 1);
        let would_pay = self.keys.is_some_and(|keys| Self::saving(keys, radius.unwrap_or(8.0), work) > 0);
        if would_pay { self.build_tables(space, cx) } else { Ok(()) }
    }
}
