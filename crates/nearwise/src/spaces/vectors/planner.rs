//! What the scan, the tree and the sketch would cost, and building each.

use super::Vectors;
use super::embedding::Embedding;
use super::searcher::{Built, VectorSearcher};
use super::tile::Placed;
use crate::error::{Result, require};
use crate::search::{Context, Kind, Menu, Method, Offer, Plan, Searcher, Space, Tuned, Wish};
use crate::tuned::box_tree::BoxTree;
use crate::tuned::byte_sketch::ByteSketch;
use crate::tuned::float_scan;

/// Up to this width the tree wins on any data. Beyond the second, its copy of the rows is too much memory.
const SURELY_TREE: usize = 8;
const NEVER_TREE: usize = 32;
/// No more rows than this are scanned faster than any structure is consulted.
const TINY: usize = 16;
/// The cycles of a query in the tree before it opens anything.
const TREE_START: f64 = 1500.0;
const LARGE_BATCH: usize = 1 << 10;

pub fn menu(space: &Vectors, queries: Option<usize>) -> Menu {
    let (rows, width) = (space.rows(), Embedding::width_of(&space.formula));
    // Meeting rows in no order, the scan and the sketch tighten a k-NN query's reach many times over.
    let tightening = 1100.0 * (rows as f64 / 6.0).max(1.0).log2();
    let scan = |batch: usize| float_scan::work(rows, width, batch) as f64 / batch as f64;
    // Queries that were not announced may come one by one, and then share no pass over the rows.
    let mut offers = vec![Offer::scan(tightening + scan(queries.unwrap_or(1).clamp(1, LARGE_BATCH)))];
    if width > ByteSketch::MAX_WIDTH {
        offers[0].merit = "the rows are too wide for byte codes";
    }
    if rows > TINY && width <= NEVER_TREE {
        let (bins, bin_work) = if width <= SURELY_TREE { (0.0, 0.0) } else { BoxTree::work(rows, width) };
        let (merit, price) =
            ("in few dimensions, boxes rule out rows for less than a scan", BoxTree::price(rows, width) as f64);
        offers.push(Offer {
            method: Method::box_tree(),
            adapts: false,
            merit,
            price,
            work: TREE_START,
            bins,
            bin_work,
            sieve: None,
        });
    }
    if rows > TINY && (SURELY_TREE + 1..=ByteSketch::MAX_WIDTH).contains(&width) {
        let merit = "boxes would rule out too few rows; byte codes are built once queries would repay them, and \
                     floats are scanned whenever that is quicker";
        let work = tightening + ByteSketch::work(rows, width).min(scan(LARGE_BATCH));
        let sketch = Offer::adapting(Method::byte_sketch(), merit, work);
        offers.push(Offer { price: ByteSketch::price(rows, width) as f64, ..sketch });
    }
    Menu { facts: vec![("columns", space.formula.width as f64)], offers }
}

pub fn tune(space: Vectors, wish: &Wish, cx: &Context) -> Result<Tuned<Vectors>> {
    let embedding = Embedding::fit(&space.formula, &space.items, cx.level, wish.seed);
    let mut plan = Plan::as_asked(&wish.method);
    plan.measurements = vec![("rows", space.rows() as f64), ("columns", space.formula.width as f64)];
    let structure = match wish.method.kind {
        Kind::BoxTree => {
            let (tree, order) =
                BoxTree::build(&Placed { items: &space.items, embedding: &embedding, level: cx.level }, cx)?;
            let space = space.gather(&order, cx)?;
            let searcher = Box::new(VectorSearcher::new(&space, embedding, Built::Tree(tree)));
            return Ok(Tuned { space, order: Some(order), searcher, plan });
        }
        Kind::Auto | Kind::ByteSketch if space.rows() > 0 => {
            require!(
                embedding.width <= ByteSketch::MAX_WIDTH,
                "byte-sketch takes up to {} columns",
                ByteSketch::MAX_WIDTH
            );
            Built::Sketch { sketch: Box::default(), seed: wish.seed, insists: wish.method.kind != Kind::Auto }
        }
        Kind::Auto | Kind::ByteSketch | Kind::Scan => Built::Scan,
        _ => return Err(wish.method.unsuited(space.name)),
    };
    let searcher = VectorSearcher::new(&space, embedding, structure);
    if wish.method.kind == Kind::ByteSketch {
        searcher.prepare(&space, None, cx)?;
    } else if let Some(queries) = wish.expected_queries {
        searcher.expect(&space, queries, cx)?;
    }
    Ok(Tuned { space, order: None, searcher: Box::new(searcher), plan })
}
