//! Choosing among the tree, the sketch and the scan, by trying the tree on the data's own rows.

use super::Vectors;
use super::embedding::Embedding;
use super::searcher::{Built, VectorSearcher};
use super::tile::Placed;
use crate::error::{Result, require};
use crate::search::{Allowance, Collector, Context, Goal, Kind, Plan, Positions, Searcher, Space, Tuned, Wish};
use crate::store::Row;
use crate::tuned::box_tree::BoxTree;
use crate::tuned::byte_sketch::ByteSketch;
use crate::tuned::float_scan;
use crate::tuned::points::sample;

/// Up to this width the tree wins on any data. Beyond the second, its copy of the rows is too much memory.
const SURELY_TREE: usize = 8;
const NEVER_TREE: usize = 32;
/// No more rows than this are scanned faster than any structure is consulted.
const TINY: usize = 16;
/// The queries that try a tree, and the neighbours that each asks for.
const TRIALS: usize = 32;
const NEIGHBOURS: usize = 10;

/// A space in the order of its tree.
struct Planted {
    space: Vectors,
    order: Vec<Row>,
    searcher: VectorSearcher,
}

pub fn tune(space: Vectors, wish: &Wish, cx: &Context) -> Result<Tuned<Vectors>> {
    let embedding = Embedding::fit(&space.formula, &space.items, cx.level, wish.seed);
    let (mut plan, planted) = match wish.method.kind {
        Kind::Auto => choose(&space, &embedding, wish, cx)?,
        Kind::Scan | Kind::BoxTree | Kind::ByteSketch => (Plan::as_asked(&wish.method), None),
        _ => return Err(wish.method.unsuited(space.name)),
    };
    plan.measurements.splice(..0, [("rows", space.rows() as f64), ("columns", space.formula.width as f64)]);
    let structure = match plan.method {
        "box-tree" => {
            let Planted { space, order, searcher } = planted.map_or_else(|| plant(&space, &embedding, cx), Ok)?;
            return Ok(Tuned { space, order: Some(order), searcher: Box::new(searcher), plan });
        }
        "byte-sketch" if space.rows() > 0 => {
            require!(
                embedding.width <= ByteSketch::MAX_WIDTH,
                "byte-sketch takes up to {} columns",
                ByteSketch::MAX_WIDTH
            );
            Built::Sketch { sketch: Box::default(), seed: wish.seed }
        }
        _ => Built::Scan,
    };
    let searcher = VectorSearcher::new(&space, embedding, structure);
    if wish.method.kind == Kind::ByteSketch {
        searcher.prepare(&space, None, cx)?;
    } else if let Some(queries) = wish.expected_queries {
        searcher.expect(&space, queries, cx)?;
    }
    Ok(Tuned { space, order: None, searcher: Box::new(searcher), plan })
}

fn choose(space: &Vectors, embedding: &Embedding, wish: &Wish, cx: &Context) -> Result<(Plan, Option<Planted>)> {
    let (rows, width) = (space.rows(), embedding.width);
    let plan = |method, reason: &str, measurements: &[_]| Plan {
        method,
        reason: reason.into(),
        measurements: measurements.into(),
    };
    let price = if width <= NEVER_TREE { BoxTree::price(rows, width) } else { ByteSketch::price(rows, width) };
    if rows <= TINY {
        return Ok((plan("scan", &format!("{rows} distinct rows are too few for an index to help"), &[]), None));
    } else if width > ByteSketch::MAX_WIDTH {
        return Ok((plan("scan", "the rows are too wide for byte codes", &[]), None));
    } else if wish.expected_queries.is_some_and(|queries| float_scan::work(rows, width, queries) < price) {
        return Ok((plan("scan", "so few queries would not repay an index", &[]), None));
    } else if width <= SURELY_TREE {
        return Ok((plan("box-tree", "in few dimensions, boxes rule out nearly every row", &[]), None));
    }
    let sketch = |why: &str, measurements: &[_]| {
        let reason =
            format!("{why}; byte codes are built once queries would repay them, and until then floats are scanned");
        Ok((plan("byte-sketch", &reason, measurements), None))
    };
    if width > NEVER_TREE {
        return sketch("there are too many dimensions for boxes", &[]);
    }
    // A tree that opens most of a sample will open too much of the whole.
    if rows >= 1 << 16 {
        let part = space.gather(&sample(rows, rows / 8, wish.seed), cx)?;
        let (opened, _) = try_out(&plant(&part, embedding, cx)?, NEIGHBOURS.div_ceil(8), wish.seed, cx)?;
        if opened > 0.6 {
            return sketch("boxes rule out too few rows of a sample", &[("share_opened", opened)]);
        }
    }
    let planted = plant(space, embedding, cx)?;
    let ((opened, work), rival) = (try_out(&planted, NEIGHBOURS, wish.seed, cx)?, ByteSketch::work(rows, width));
    let measurements = [("share_opened", opened), ("box_tree_cycles", work), ("byte_sketch_cycles", rival)];
    if work > rival {
        return sketch("boxes rule out too few rows", &measurements);
    }
    let reason = format!("on trial queries, boxes ruled out {:.1}% of the rows", 100.0 * (1.0 - opened));
    Ok((plan("box-tree", &reason, &measurements), Some(planted)))
}

fn plant(space: &Vectors, embedding: &Embedding, cx: &Context) -> Result<Planted> {
    let (tree, order) = BoxTree::build(&Placed { items: &space.items, embedding, level: cx.level }, cx)?;
    let space = space.gather(&order, cx)?;
    Ok(Planted { searcher: VectorSearcher::new(&space, embedding.clone(), Built::Tree(tree)), space, order })
}

/// The share of the leaves that a query opens, and its cycles.
fn try_out(Planted { space, searcher, .. }: &Planted, k: usize, seed: u64, cx: &Context) -> Result<(f64, f64)> {
    let (positions, allowance) = (Positions::one_each((0..space.rows() as u32).collect()), Allowance::new(None));
    let goal = Goal {
        limit: Some(k),
        counting: false,
        approximation: Default::default(),
        mask: None,
        positions: &positions,
        allowance: &allowance,
    };
    let rows = sample(space.rows(), TRIALS, seed);
    let mut out: Vec<_> = rows.iter().map(|_| Collector::new(goal)).collect();
    out.iter_mut().zip(&rows).for_each(|(out, &row)| out.start(f64::INFINITY, Some((row, row))));
    searcher.search(space, &space.items, &rows, &mut out, cx)?;
    let tree = searcher.tree().expect("it was planted");
    let mean = |of: &dyn Fn(&Collector) -> u64| out.iter().map(of).sum::<u64>() as f64 / rows.len() as f64;
    Ok((
        (mean(&|out| out.cost.bins) / tree.leaves() as f64).min(1.0),
        mean(&|out| tree.work(out.cost.nodes + out.cost.bins)),
    ))
}
