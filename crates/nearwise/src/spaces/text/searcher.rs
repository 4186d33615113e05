//! Which structure answers a text query, and when each is built.

use super::features::Features;
use super::lengths::Lengths;
use super::pieces::Pieces;
use super::sweep::{Seeker, Sweep};
use super::symbols::Symbols;
use super::verifier::Verifier;
use super::{Text, halves};
use crate::classic::Scan;
use crate::error::Result;
use crate::kernel::edits::LANE_LENGTH;
use crate::search::{
    Collector, Context, Keeper, Kind, Lazy, Menu, Method, Offer, Plan, Searcher, Sieve, Sink, Space, Structure, Tuned,
    Wish,
};
use crate::store::{Row, Writer, group_by_key};

/// The greatest radius, in edits, that gets pigeonhole tables.
const TABLES: usize = 8;
/// Beyond this radius, tables too seldom finish a k-NN query to be worth trying.
const TABLES_FOR_KNN: usize = 2;
/// With fewer symbols than this for each edit, pieces are shared by too many strings to be worth a table.
const SYMBOLS_PER_EDIT: usize = 4;
/// No more short strings than this are scanned faster than any structure is consulted.
const TINY: usize = 32;
/// About as many queries as repay the bit slices.
const FEW_QUERIES: usize = 16;

pub fn tune(text: Text, wish: &Wish, cx: &Context) -> Result<Tuned<Text>> {
    let (lengths, order) = Lengths::sort(&text.symbols);
    let text = text.gather(&order, cx)?;
    let plan = match wish.method.kind {
        Kind::Auto | Kind::Scan | Kind::BitSlices | Kind::Pigeonhole => Plan::as_asked(&wish.method),
        _ => return Err(wish.method.unsuited(text.geometry().metric)),
    };
    let searcher: Box<dyn Searcher<Text>> = if plan.method == "scan" {
        Box::new(Scan)
    } else {
        let searcher =
            TextSearcher { kind: wish.method.kind, lengths, features: Lazy::default(), tables: Default::default() };
        match searcher.kind {
            Kind::Pigeonhole => searcher.build_tables(&text, 1, cx)?,
            Kind::Auto if wish.expected_queries.is_some_and(|queries| queries < FEW_QUERIES) => {}
            _ => searcher.build_features(&text, cx)?,
        }
        Box::new(searcher)
    };
    Ok(Tuned { space: text, order: Some(order), searcher, plan })
}

pub fn menu(text: &Text) -> Menu {
    let (rows, symbols) = (text.rows(), text.symbols.total_length() as f64);
    let mut offers = vec![Offer::scan(3.0 * symbols)];
    if rows > TINY || (0..rows as Row).any(|row| text.symbols.length(row) > LANE_LENGTH) {
        let merit = "lengths and letter counts rule out strings at any radius; a small radius gets pigeonhole tables \
                     once its queries have cost as much as building them";
        let length = (symbols / rows as f64) as usize;
        // Long strings gain from their cutoffs whatever is ruled out, and a few of their distances cost a whole build.
        let sieve = (length <= LANE_LENGTH).then(|| Sieve {
            method: Method::bit_slices(),
            fewest_rows: 256,
            work: offers[0].work,
            row_work: 2.0 * Verifier::work(length, length) as f64,
            row_price: 60.0 + 12.0 * length as f64,
            overhead: 150_000.0,
        });
        offers.push(Offer { sieve, ..Offer::adapting(Method::bit_slices(), merit, symbols / 4.0) });
    }
    Menu { facts: vec![("mean_length", symbols / rows.max(1) as f64)], offers }
}

pub(super) struct TextSearcher {
    pub(super) kind: Kind,
    pub(super) lengths: Lengths,
    pub(super) features: Lazy<Features>,
    /// For radius 1 and up.
    pub(super) tables: [Lazy<Pieces>; TABLES],
}

impl TextSearcher {
    fn build_features(&self, text: &Text, cx: &Context) -> Result<()> {
        self.features.build(|| Features::build(&text.symbols, cx))
    }

    /// All the tables of an index may take 64 bytes a row, or 32 MB, or what one that was asked for needs.
    fn build_tables(&self, text: &Text, radius: usize, cx: &Context) -> Result<()> {
        let taken: usize = self.tables.iter().filter_map(Lazy::get).map(Pieces::bytes).sum();
        let room = (64 * text.rows()).max(32 << 20).max(text.symbols.total_length());
        if self.kind == Kind::Auto && taken + Pieces::size(text, radius) > room {
            return Ok(());
        }
        self.tables[radius - 1].build(|| Pieces::build(text, &self.lengths, radius, cx))
    }

    /// The radius of the tables that would suit a query of this length, if any would.
    fn suitable_tables(&self, edits: usize, length: usize, is_knn: bool) -> Option<usize> {
        let (radius, most) = (edits.max(1), if is_knn { TABLES_FOR_KNN } else { TABLES });
        match self.kind {
            Kind::Auto => radius <= most && length >= SYMBOLS_PER_EDIT * radius,
            Kind::Pigeonhole => radius <= TABLES,
            _ => false,
        }
        .then_some(radius)
    }

    /// Lets the tables settle what they can, from the smallest radius up.
    fn look_up(&self, verifier: &mut Verifier, seekers: &mut Vec<Seeker>, out: &mut [Collector]) -> Result<()> {
        let metric = verifier.metric;
        let needed =
            |seeker: &Seeker, out: &[Collector]| metric.most_edits(out[seeker.slot].reach(), seeker.query.bytes.len());
        for tables in self.tables.iter().filter_map(Lazy::get) {
            // A k-NN query also takes tables that may not finish it, as they tighten its reach.
            let takes = |seeker: &&mut Seeker| {
                let finishes = needed(seeker, out) <= tables.radius();
                let suits = self.suitable_tables(tables.radius(), seeker.query.bytes.len(), true).is_some();
                finishes || (suits && out[seeker.slot].limit().is_some())
            };
            let mut taking: Vec<_> = seekers.iter_mut().filter(takes).collect();
            tables.search(&self.lengths, verifier, &mut taking, self.kind == Kind::Pigeonhole, out)?;
            seekers.retain(|seeker| needed(seeker, out) >= seeker.query.settled);
        }
        Ok(())
    }
}

impl Searcher<Text> for TextSearcher {
    fn search(&self, text: &Text, queries: &Symbols, tile: &[u32], out: &mut [Collector], cx: &Context) -> Result<()> {
        let mut verifier = Verifier::new(text, queries, cx);
        let mut seekers: Vec<_> =
            tile.iter().enumerate().map(|(slot, &row)| Seeker::new(verifier.query(row), slot)).collect();
        self.look_up(&mut verifier, &mut seekers, out)?;
        Sweep::new(&self.lengths, self.features.get(), &mut verifier).run(&mut seekers, out)?;

        let mut savings = [0; TABLES];
        for seeker in &seekers {
            let (length, out) = (seeker.query.bytes.len(), &out[seeker.slot]);
            let edits = text.metric.most_edits(out.reach(), length);
            if let Some(radius) = self.suitable_tables(edits, length, out.limit().is_some()) {
                // In a join, half the lengths need no look-up.
                let own_work = Pieces::work(radius) >> u32::from(out.first_row() > 0);
                savings[radius - 1] +=
                    if self.kind == Kind::Auto { seeker.work.saturating_sub(own_work) } else { seeker.work };
            }
        }
        self.tables.iter().zip(savings).for_each(|(tables, saving)| tables.charge(saving));
        if self.kind == Kind::Auto && self.features.get().is_none() {
            self.features.charge(seekers.iter().map(|seeker| seeker.work).sum());
        }
        Ok(())
    }

    fn join(&self, text: &Text, radius: f64, sink: Sink, cx: &Context) -> Option<Result<bool>> {
        let suits = self.kind != Kind::BitSlices && halves::suits(text.metric, radius);
        suits.then(|| halves::join(text, &self.lengths, sink, cx))
    }

    fn write(&self, out: &mut Writer) -> Keeper {
        out.put(self);
        Keeper::Space
    }

    fn structures(&self) -> Vec<Structure> {
        let features = self.features.get().map(|features| Structure::flat("bit-slices", features.bytes()));
        let tables = self.tables.iter().filter_map(Lazy::get);
        let tables =
            tables.map(|tables| Structure::flat(format!("pigeonhole (radius {})", tables.radius()), tables.bytes()));
        features.into_iter().chain(tables).collect()
    }

    fn tile_sizes(&self) -> (usize, usize) {
        (1, 512)
    }

    fn schedule(&self, queries: &Symbols, order: &mut [u32], _: &Context) -> Result<()> {
        let given = order.to_vec();
        let lengths = given.iter().map(|&query| queries.length(query).min(255));
        group_by_key(lengths, &mut [0; 257], |at, slot| order[slot] = given[at]);
        Ok(())
    }

    fn anticipate(&self, text: &Text, ahead: f64, cx: &Context) -> Result<()> {
        if self.features.is_due(Features::price(&text.symbols), ahead) {
            self.build_features(text, cx)?;
        }
        for (radius, tables) in (1..).zip(&self.tables) {
            if tables.is_due(if self.kind == Kind::Auto { Pieces::price(text, radius) } else { 0 }, ahead) {
                self.build_tables(text, radius, cx)?;
            }
        }
        Ok(())
    }

    fn prepare(&self, text: &Text, radius: Option<f64>, cx: &Context) -> Result<()> {
        if self.kind == Kind::Auto {
            self.build_features(text, cx)?;
        }
        let length = text.symbols.total_length().div_ceil(text.rows().max(1));
        let edits = radius.map_or(1, |radius| text.metric.most_edits(radius, length));
        self.suitable_tables(edits, length, radius.is_none())
            .map_or(Ok(()), |radius| self.build_tables(text, radius, cx))
    }
}
