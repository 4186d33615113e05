//! Which structure answers a vector query, and when each is built.

use super::Vectors;
use super::embedding::Embedding;
use super::rows::Rows;
use super::tile::{Placed, Tile};
use crate::error::Result;
use crate::kernel::floats::Points;
use crate::search::{Collector, Context, Keeper, Lazy, Searcher, Structure};
use crate::store::{Array, Row, Writer, group_by_key};
use crate::tuned::box_tree::BoxTree;
use crate::tuned::byte_sketch::ByteSketch;
use crate::tuned::float_scan::{self, scan};

/// The queries of a large tile that try the sketch first, to tell whether it suits the others.
const SCOUTS: usize = 12;

pub struct VectorSearcher {
    pub(super) embedding: Embedding,
    pub(super) strays: Array<Row>,
    pub(super) structure: Built,
}

pub enum Built {
    Scan,
    Tree(BoxTree),
    /// Until it is built, the scan answers.
    Sketch {
        sketch: Box<Lazy<ByteSketch>>,
        seed: u64,
        /// Whether it was asked for, and so also answers the batches that a scan would answer sooner.
        insists: bool,
    },
}

impl VectorSearcher {
    pub fn new(space: &Vectors, embedding: Embedding, structure: Built) -> Self {
        Self { strays: embedding.strays(&space.items), embedding, structure }
    }

    fn placed<'a>(&'a self, space: &'a Vectors, cx: &Context) -> Placed<'a> {
        Placed { items: &space.items, embedding: &self.embedding, level: cx.level }
    }

    /// Whether the sketch beats the scan for so many queries at once. Among few rows it does so only for few.
    fn sketch_gains(&self, space: &Vectors, queries: usize) -> bool {
        let (rows, width) = (space.items.matrix.len(), self.embedding.width);
        queries as f64 * ByteSketch::work(rows, width) < float_scan::work(rows, width, queries) as f64
    }

    fn tree(&self) -> Option<&BoxTree> {
        if let Built::Tree(tree) = &self.structure { Some(tree) } else { None }
    }

    /// Returns the slots that are left for the scan.
    fn consult(
        sketch: &ByteSketch,
        tile: &Tile,
        mut slots: Vec<usize>,
        out: &mut [Collector],
        cx: &Context,
    ) -> Result<Vec<usize>> {
        let mut rest = slots.split_off(if slots.len() > 16 * SCOUTS { SCOUTS } else { slots.len() });
        let mut left = sketch.search(tile, &slots, out, cx)?;
        if !rest.is_empty() && 2 * left.len() <= slots.len() {
            rest = sketch.search(tile, &rest, out, cx)?;
        }
        left.extend(rest);
        left.iter().for_each(|&slot| out[slot].restart());
        Ok(left)
    }
}

impl Searcher<Vectors> for VectorSearcher {
    fn search(&self, space: &Vectors, queries: &Rows, tile: &[u32], out: &mut [Collector], cx: &Context) -> Result<()> {
        let placed = self.placed(space, cx);
        let (tile, all) = (Tile::new(placed, &self.strays, queries, tile), 0..tile.len());
        let left = match &self.structure {
            Built::Tree(tree) => tree.search(&tile, out, cx).map(|()| Vec::new())?,
            Built::Sketch { sketch, insists, .. }
                if let Some(sketch) = sketch.get()
                    && (*insists || self.sketch_gains(space, all.len())) =>
            {
                Self::consult(sketch, &tile, all.collect(), out, cx)?
            }
            _ => all.collect(),
        };
        if !left.is_empty() {
            scan(&placed, &tile, &left, out, cx)?;
        }
        tile.finish(out);
        Ok(())
    }

    fn write(&self, out: &mut Writer) -> Keeper {
        out.put(self);
        Keeper::Space
    }

    fn structures(&self) -> Vec<Structure> {
        Vec::from_iter(match &self.structure {
            Built::Scan => None,
            Built::Tree(tree) => Some(tree.structure()),
            Built::Sketch { sketch, .. } => sketch.get().map(ByteSketch::structure),
        })
    }

    fn tile_sizes(&self) -> (usize, usize) {
        if self.tree().is_some() { (1, 256) } else { (256, 1020) }
    }

    fn schedule(&self, queries: &Rows, order: &mut [u32], cx: &Context) -> Result<()> {
        // Fewer queries would share no memory.
        let Some(tree) = self.tree().filter(|tree| tree.homes() > 4 && order.len() > 8 * tree.homes()) else {
            return Ok(());
        };
        let (given, mut homes) = (order.to_vec(), vec![0; order.len()]);
        let tasks = given.chunks(1 << 10).zip(homes.chunks_mut(1 << 10)).collect();
        cx.for_each_with(
            tasks,
            || Points::packed(self.embedding.width),
            |points, (rows, homes)| {
                self.embedding.place(cx.level, queries, rows, points, Some(&mut Vec::with_capacity(rows.len())));
                tree.find_homes(cx.level, points, homes);
                Ok(())
            },
        )?;
        let homes = homes.iter().map(|&home| home as usize);
        group_by_key(homes, &mut vec![0; tree.homes() + 1], |at, slot| order[slot] = given[at]);
        Ok(())
    }

    fn own_order(&self) -> Option<&[Row]> {
        if let Built::Sketch { sketch, .. } = &self.structure { sketch.get().map(ByteSketch::order) } else { None }
    }

    /// The scan's work is known beforehand, so no pilot queries are needed.
    fn expect(&self, space: &Vectors, queries: usize, cx: &Context) -> Result<bool> {
        if let Built::Sketch { sketch, .. } = &self.structure
            && sketch.get().is_none()
            && self.sketch_gains(space, queries)
        {
            let (rows, width) = (space.items.matrix.len(), self.embedding.width);
            // A real scan also waits for memory and measures its survivors, and who asks once is likely to ask again.
            sketch.charge(float_scan::work(rows, width, queries) / 5 * 8);
            if sketch.is_due(ByteSketch::price(rows, width), 1.0) {
                self.prepare(space, None, cx)?;
            }
        }
        Ok(false)
    }

    fn prepare(&self, space: &Vectors, _: Option<f64>, cx: &Context) -> Result<()> {
        let Built::Sketch { sketch, seed, .. } = &self.structure else { return Ok(()) };
        sketch.build(|| ByteSketch::build(&self.placed(space, cx), *seed, cx))
    }
}
