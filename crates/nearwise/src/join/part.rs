//! Finding the near rows of one part, a tile of queries at a time and in bounded memory.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::parts::relay;
use super::searchable::Searchable;
use super::terms::Terms;
use crate::error::Result;
use crate::index::Symmetric;
use crate::search::{Allowance, Collector, Context, Floor, Goal, Link, Positions, Sink};
use crate::store::Row;

/// The rows that ask first, to show what is worth building for the rest.
const PILOTS: usize = 32;
/// A tile with more hits than this, and than there are rows, is cut up.
const TILE_HITS: usize = if cfg!(test) { 1 << 12 } else { 1 << 20 };

/// Rows that are joined with each other.
pub struct Part<'a> {
    pub rows: &'a dyn Searchable,
    pub positions: &'a Positions,
    pub terms: &'a Terms,
    pub cx: &'a Context<'a>,
    /// The whole call's.
    pub progress: &'a Context<'a>,
}

/// Takes some links, and says whether it wants more.
pub type Taker<'a> = &'a (dyn Fn(&[Link]) -> Result<bool> + Sync);

/// Which rows a query looks at.
#[derive(Clone, Copy)]
enum View<'a> {
    Later,
    /// All, but a pair belongs to the side with the shorter way. That is at most half the sum, and a search at half
    /// the radius costs far less than half.
    Shorter,
    Open(&'a [bool]),
    /// All of a structure that holds none of the queries.
    Foreign,
}

struct Round<'a> {
    part: &'a Part<'a>,
    view: View<'a>,
    /// Collectors know a row by its place, and never hear of positions.
    places: &'a Positions,
    /// The row of each place, unless they are the same.
    order: Option<&'a [Row]>,
    sink: Sink<'a>,
    tile_size: AtomicUsize,
    wanted: AtomicBool,
}

impl Part<'_> {
    pub fn len(&self) -> usize {
        self.positions.rows()
    }

    /// Gives the taker every link once. Says whether it took them all.
    pub fn links(&self, taker: Taker) -> Result<bool> {
        let done = AtomicUsize::new(0);
        let sink = &|links: &[Link], rows: usize| {
            let items = |rows: usize| (rows as u64 * self.positions.items() as u64 / self.len().max(1) as u64) as usize;
            let before = done.fetch_add(rows, Relaxed);
            self.progress.advance(items(before + rows) - items(before));
            taker(links)
        };
        if self.terms.symmetric.is_none()
            && let Some(outcome) = self.rows.join(self.terms.radius, sink, self.cx)
        {
            return outcome;
        }
        let wants_pilots = self.rows.expect(self.len() / 2, self.cx)?;
        let (order, all) = (self.rows.own_order(), 0..self.len() as Row);
        let (mut queries, mut places) = (order.map_or_else(|| all.collect(), Vec::from), vec![0; self.len()]);
        (0..).zip(&queries).for_each(|(place, &row)| places[row as usize] = place);
        let halves = self.terms.symmetric == Some(Symmetric::Sum) && !self.terms.is_costly;
        let places = Positions::one_each(places);
        let round = Round::new(self, if halves { View::Shorter } else { View::Later }, &places, order, sink);
        if let stride @ 8.. = self.len() / PILOTS
            && wants_pilots
        {
            let mut turns = (0..stride).cycle();
            let pilots = Vec::from_iter(queries.extract_if(.., |_| turns.next() == Some(stride / 2)));
            round.run(&pilots)?;
            self.rows.anticipate(stride as f64, self.cx)?;
        }
        round.run(&queries)
    }

    /// Gives the taker the links from each of `queries` to the open rows. `places` lists each row under its own number.
    pub fn links_from(&self, queries: &[Row], open: &[bool], places: &Positions, taker: Taker) -> Result<bool> {
        self.rows.expect(queries.len(), self.cx)?;
        Round::new(self, View::Open(open), places, None, &|links, _| taker(links)).run(queries)
    }

    /// Gives the taker the links from each of `queries` to `others`, which ascend and get a structure of their own.
    pub fn links_between(&self, queries: &[Row], others: &[Row], taker: Taker) -> Result<bool> {
        let relay = relay(self.cx);
        let quiet = &Context::new(self.cx.level, self.cx.threads, Some(&relay), 0);
        let (rows, order) = self.rows.among(others, queries.len(), quiet)?;
        let (part, places) = (Part { rows: &*rows, ..*self }, Positions::one_each((0..others.len() as Row).collect()));
        let (sink, wants_pilots) = (&|links: &[Link], _| taker(links), rows.expect(queries.len(), quiet)?);
        let round = Round::new(&part, View::Foreign, &places, Some(&order), sink);
        let (pilots, rest) = queries.split_at(if wants_pilots && queries.len() >= 8 * PILOTS { PILOTS } else { 0 });
        if !pilots.is_empty() && round.run(pilots)? {
            rows.anticipate((rest.len() / PILOTS) as f64, quiet)?;
        }
        round.run(rest)
    }

    pub fn distance(&self, from: Row, to: Row) -> Result<f64> {
        self.terms.distance(self.rows, from, to, self.cx)
    }
}

impl<'a> Round<'a> {
    fn new(part: &'a Part, view: View<'a>, places: &'a Positions, order: Option<&'a [Row]>, sink: Sink<'a>) -> Self {
        Self { part, view, places, order, sink, tile_size: part.rows.tile_size().into(), wanted: true.into() }
    }

    fn run(&self, queries: &[Row]) -> Result<bool> {
        let Part { rows, cx, .. } = *self.part;
        let bytes = Allowance::HIT_BYTES * TILE_HITS.max(self.part.len());
        let allowances = Vec::from_iter((0..cx.threads).map(|_| Allowance::new(Some(bytes))));
        let threads = AtomicUsize::new(0);
        let scratch = || (&allowances[threads.fetch_add(1, Relaxed)], Vec::new(), Vec::new());
        // Several tiles for each thread even out their luck.
        let size = rows.tile_size().min(queries.len().div_ceil(if cx.threads > 1 { 4 * cx.threads } else { 1 }));
        cx.for_each_with(
            queries.chunks(size.max(1)).collect(),
            scratch,
            |(allowance, collectors, links), mut rest| {
                while !rest.is_empty() && self.wanted.load(Relaxed) {
                    let (tile, later) = rest.split_at(rest.len().min(self.tile_size.load(Relaxed)));
                    self.search(tile, allowance, collectors)?;
                    if allowance.reset() {
                        self.tile_size.fetch_min(tile.len().div_ceil(4), Relaxed);
                        continue;
                    }
                    let links = self.list(tile, collectors, links)?;
                    self.wanted.fetch_and((self.sink)(links, tile.len())?, Relaxed);
                    cx.poll()?;
                    rest = later;
                }
                Ok(())
            },
        )?;
        Ok(self.wanted.load(Relaxed))
    }

    fn search<'s>(&'s self, tile: &[Row], allowance: &'s Allowance, out: &mut Vec<Collector<'s>>) -> Result<()> {
        let Part { rows, terms, cx, .. } = *self.part;
        let (approximation, positions) = (Default::default(), self.places);
        let mask = if let View::Open(open) = self.view { Some(open) } else { None };
        let goal = Goal { limit: None, counting: false, approximation, mask, positions, allowance };
        out.resize_with(tile.len(), || Collector::new(goal));
        let radius = if matches!(self.view, View::Shorter) { (terms.radius / 2.0).next_up() } else { terms.reach() };
        for (out, &row) in out.iter_mut().zip(tile) {
            if matches!(self.view, View::Foreign) {
                out.start(radius, None);
                continue;
            }
            let place = self.places.entries()[row as usize];
            out.start(radius, Some((place, row)));
            match (self.view, self.order) {
                (View::Later, None) => out.set_floor(Floor { position: place + 1, row: row + 1, place: 0 }),
                (View::Later, Some(_)) => out.set_floor(Floor { position: place + 1, row: 0, place: place + 1 }),
                _ => {}
            }
        }
        rows.search(tile, out, cx)
    }

    /// The links of a tile. `buffer` only ever grows.
    fn list<'l>(&self, tile: &[Row], found: &[Collector], buffer: &'l mut Vec<Link>) -> Result<&'l [Link]> {
        let Part { rows, terms, cx, .. } = *self.part;
        let total = found.iter().map(Collector::count).sum();
        buffer.resize(buffer.len().max(total), Link { from: 0, to: 0, distance: 0.0 });
        let (links, mut kept) = (&mut buffer[..total], 0);
        for (&from, found) in tile.iter().zip(found) {
            for hit in found.hits() {
                links[kept] = Link { from, to: hit.position(), distance: hit.distance() };
                kept += 1;
            }
        }
        if let Some(order) = self.order {
            links.iter_mut().for_each(|link| link.to = order[link.to as usize]);
        }
        let Some(symmetric) = terms.symmetric else { return Ok(links) };
        kept = 0;
        for at in 0..total {
            let Link { from, to, distance: there } = links[at];
            let back = rows.distance(to, from, cx)?;
            let is_own = !matches!(self.view, View::Shorter) || (there, from) < (back, to);
            links[kept] = Link { from, to, distance: symmetric.of(there, back) };
            kept += usize::from(is_own && terms.admits(links[kept].distance));
            if at % 1024 == 0 {
                cx.poll()?;
            }
        }
        Ok(&links[..kept])
    }
}
