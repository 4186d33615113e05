//! Which structure answers a fragment query, and when each is built.

use std::ops::Range;

use super::profile::{Bounds, Queries};
use super::tables::{Scratch, Seeker, Tables};
use super::{Fragments, keys, scan};
use crate::error::Result;
use crate::search::{
    Collector, Context, Keeper, Kind, Lazy, Menu, Method, Offer, Plan, Searcher, Sieve, Space, Structure, Tuned, Wish,
};
use crate::store::{Row, Writer, group_by_key};

/// No more residues than this are scanned faster than any table is consulted.
const TINY: usize = 1 << 14;
/// About as many queries as repay the tables.
const FEW_QUERIES: usize = 200;
/// Tables may take as long as the scan that they could spare, once that takes so many cycles.
const AMPLE: u64 = 300_000;
/// Roughly the cycles of a build, for each row.
const ROW_PRICE: u64 = 100;

pub fn tune(mut space: Fragments, wish: &Wish, cx: &Context) -> Result<Tuned<Fragments>> {
    let kind = wish.method.kind;
    let plan = match kind {
        Kind::Auto | Kind::Scan | Kind::Pigeonhole | Kind::FsIndex => Plan::as_asked(&wish.method),
        _ => return Err(wish.method.unsuited(space.geometry().metric)),
    };
    let (lengths, mut order) = (space.items.lengths.clone(), None);
    if !lengths.is_sorted() {
        let mut rows = vec![0; lengths.len()];
        group_by_key(lengths.iter().map(|&length| length.into()), &mut [0; 257], |row, slot| rows[slot] = row as Row);
        // Windows cover their text at every length, but a scan of whole peptides would cross all the others.
        space.items =
            if space.items.windows.is_some() { space.items.chosen(&rows) } else { space.items.copied(&rows)? };
        order = Some(rows);
    }
    let (lengths, mut groups) = (&space.items.lengths, Vec::<Group>::new());
    while let Some(&length) = lengths.get(groups.last().map_or(0, |last| last.rows.end as usize)) {
        let rows = lengths.partition_point(|&other| other < length) as Row
            ..lengths.partition_point(|&other| other <= length) as Row;
        let text = space.items.starts[rows.end as usize - 1] - space.items.starts[rows.start as usize];
        let length = length.into();
        groups.push(Group { length, rows, scan_work: scan::work(text as usize + 1, length), tables: Lazy::default() });
    }
    let searcher = FragmentSearcher { kind, groups };
    let is_sure_to_pay =
        searcher.groups.len() == 1 && wish.expected_queries.is_none_or(|queries| queries >= FEW_QUERIES);
    if kind != Kind::Auto || is_sure_to_pay {
        searcher.prepare(&space, None, cx)?;
    }
    Ok(Tuned { space, order, searcher: Box::new(searcher), plan })
}

pub fn menu(space: &Fragments) -> Menu {
    let (residues, length) = (space.items.text.len(), space.items.lengths.first().map_or(0, |&length| length.into()));
    let mut offers = vec![Offer::scan(scan::work(residues, length) as f64)];
    if residues > TINY {
        let merit = "the least costs of two or three pieces rule out most peptides; a length gets its tables once they \
                     would pay, and a query that they cannot narrow is scanned";
        let work = offers[0].work.min(AMPLE as f64).midpoint(offers[0].work / 4.0);
        let sieve = Sieve {
            method: Method::pigeonhole(),
            // Fewer get keys too short to narrow a query, and a sample always leaves more than all rows would.
            fewest_rows: 5000,
            work: (offers[0].work - work) / 0.75,
            row_work: 2.0 * length as f64,
            row_price: ROW_PRICE as f64,
            overhead: 300_000.0,
        };
        // A sample of many lengths would have too few of each.
        let sieve = space.items.lengths.iter().all(|&other| usize::from(other) == length).then_some(sieve);
        offers.push(Offer { sieve, ..Offer::adapting(Method::pigeonhole(), merit, work) });
    }
    Menu { facts: vec![("residues", residues as f64)], offers }
}

/// The rows of one length.
pub(super) struct Group {
    pub(super) length: usize,
    pub(super) rows: Range<Row>,
    pub(super) scan_work: u64,
    pub(super) tables: Lazy<Tables>,
}

impl Group {
    /// Whether tables are likely to finish a query with this limit. They see 15 positions at most, and few rows cost
    /// under two thirds of the usual there.
    fn suits(&self, bounds: &Bounds, limit: i32) -> bool {
        f64::from(limit) <= 0.65 * bounds.usual * self.length.min(15) as f64
    }
}

pub(super) struct FragmentSearcher {
    pub(super) kind: Kind,
    pub(super) groups: Vec<Group>,
}

impl FragmentSearcher {
    fn build_tables(&self, space: &Fragments, group: &Group, cx: &Context) -> Result<()> {
        let keys = if self.kind == Kind::FsIndex { keys::whole } else { keys::pieces };
        group.tables.build(|| Tables::build(&space.items, group.rows.clone(), keys(group.length, group.rows.len()), cx))
    }

    fn search_group(
        &self,
        group: &Group,
        seekers: &[(usize, Seeker)],
        out: &mut [Collector],
        cx: &Context,
    ) -> Result<()> {
        let (mut left, scratch) = (Vec::new(), &mut Scratch::default());
        for &(slot, seeker) in seekers {
            let has_room = |spent, limit| {
                // Among few rows, neighbours are far and tables seldom finish.
                let share =
                    if group.suits(seeker.bounds, limit) { (AMPLE / group.scan_work.max(1)).clamp(1, 16) } else { 16 };
                self.kind != Kind::Auto || spent <= group.scan_work / share
            };
            let search = |tables: &Tables| tables.search(seeker, has_room, scratch, &mut out[slot], cx);
            if !group.tables.get().map_or(Ok(false), search)? {
                left.push((slot, seeker));
            }
        }
        for start in group.rows.clone().step_by(scan::RUN).take_while(|_| !left.is_empty()) {
            let end = group.rows.end.min(start.saturating_add(scan::RUN as Row));
            for &(slot, seeker) in &left {
                if !out[slot].has_stopped() {
                    scan::scan(seeker, start.max(out[slot].first_row()).min(end)..end, &mut out[slot], cx);
                }
            }
            cx.poll()?;
        }
        if self.kind == Kind::Auto && group.tables.get().is_none() {
            let suited = left
                .iter()
                .filter(|(slot, seeker)| group.suits(seeker.bounds, seeker.bounds.limit(out[*slot].reach())));
            group.tables.charge(suited.count() as u64 * group.scan_work);
        }
        Ok(())
    }
}

impl Searcher<Fragments> for FragmentSearcher {
    fn search(
        &self,
        space: &Fragments,
        queries: &Queries,
        tile: &[u32],
        out: &mut [Collector],
        cx: &Context,
    ) -> Result<()> {
        let profiles: Vec<_> = tile.iter().map(|&query| queries.profile(query as usize, &space.matrix)).collect();
        let bounds: Vec<_> = profiles.iter().map(Bounds::new).collect();
        let seekers =
            profiles.iter().zip(&bounds).map(|(profile, bounds)| Seeker { items: &space.items, profile, bounds });
        let seekers: Vec<_> = seekers.enumerate().collect();
        for alike in seekers.chunk_by(|a, b| a.1.profile.costs.len() == b.1.profile.costs.len()) {
            if let Some(group) = self.groups.iter().find(|group| group.length == alike[0].1.profile.costs.len()) {
                self.search_group(group, alike, out, cx)?;
            }
        }
        Ok(())
    }

    fn write(&self, out: &mut Writer) -> Keeper {
        out.put(self);
        Keeper::Space
    }

    fn structures(&self) -> Vec<Structure> {
        let name = if self.kind == Kind::FsIndex { "fs-index" } else { "pigeonhole" };
        let part = |group: &Group| {
            Some(Structure::flat(format!("{name} (length {})", group.length), group.tables.get()?.bytes()))
        };
        self.groups.iter().filter_map(part).collect()
    }

    fn tile_sizes(&self) -> (usize, usize) {
        (1, 64)
    }

    fn schedule(&self, queries: &Queries, order: &mut [u32], _: &Context) -> Result<()> {
        order.sort_by_cached_key(|&query| {
            (queries.length(query as usize), keys::likeness(queries.residues(query as usize)))
        });
        Ok(())
    }

    fn anticipate(&self, space: &Fragments, ahead: f64, cx: &Context) -> Result<()> {
        let mut due = self
            .groups
            .iter()
            .filter(|group| group.tables.is_due(ROW_PRICE * group.rows.len() as u64 + 100_000, ahead));
        due.try_for_each(|group| self.build_tables(space, group, cx))
    }

    fn prepare(&self, space: &Fragments, _: Option<f64>, cx: &Context) -> Result<()> {
        self.groups.iter().filter(|_| self.kind != Kind::Scan).try_for_each(|group| self.build_tables(space, group, cx))
    }
}
