//! The box tree: a k-d tree with sixteen tight boxes to a node, and no pointers.
//!
//! A coordinate is 1-Lipschitz, so no point of a box is nearer than the box. One vector operation for each coordinate
//! measures all the children of a node, or sixteen points of a leaf. Pick it in few dimensions.

mod search;

use fearless_simd::{Level, prelude::*, u32x16};

use super::arrangement::{NO_SIDES, arrange, collect, enclose};
use super::points::Source;
use crate::error::Result;
use crate::kernel::dispatch;
use crate::kernel::floats::{Lanes, Norm, Points};
use crate::kernel::ranking::LANES;
use crate::search::{Context, Structure};
use crate::store::{Array, Row, zeroed};

const LEAF_BLOCKS: usize = 2;
const LEAF: usize = 16 * LEAF_BLOCKS;
/// Enough levels for any number of rows.
const LEVELS: usize = 8;

pub struct BoxTree {
    rows: usize,
    shape: Shape,
    /// The first node of each level. Child `c` of a level's node `i` is node, or leaf, `16 i + c` of the next.
    levels: Array<u32>,
    /// By node and then by coordinate.
    sides: Array<[Lanes; 2]>,
    /// By block and then by coordinate. The last leaf is filled up with infinities.
    blocks: Array<Lanes>,
}

/// Passed to the inlined searches, so that the commonest shapes are compiled with constants.
#[derive(Clone, Copy, PartialEq)]
struct Shape {
    norm: Norm,
    width: usize,
}

impl BoxTree {
    /// The tree, and the order into which the space must put its rows.
    pub fn build(source: &dyn Source, cx: &Context) -> Result<(Self, Vec<Row>)> {
        let (rows, width) = (source.rows(), source.width());
        let points = collect(rows, width, cx, |rows, out| {
            let mut points = Points::packed(width);
            source.place(rows, &mut points);
            out.copy_from_slice(&points.values[..out.len()]);
        })?;
        let order = arrange(&points, LEAF, cx)?;

        let leaves = rows.div_ceil(LEAF).max(1);
        let mut blocks: Vec<Lanes> = zeroed(leaves * LEAF_BLOCKS * width);
        blocks[(leaves - 1) * LEAF_BLOCKS * width..].fill(Lanes([f32::INFINITY; 16]));
        let mut lowest = vec![NO_SIDES; leaves.div_ceil(16) * width];
        let nodes = 16;
        let tasks = blocks.chunks_mut(nodes * 16 * LEAF_BLOCKS * width).zip(lowest.chunks_mut(nodes * width));
        cx.for_each(tasks.zip(order.chunks(nodes * 16 * LEAF)).collect(), |((blocks, sides), rows)| {
            for (place, &row) in rows.iter().enumerate() {
                let point = points.get(row as usize);
                for (column, &x) in blocks[place / 16 * width..].iter_mut().zip(point) {
                    column.0[place % 16] = x;
                }
                enclose(&mut sides[place / (16 * LEAF) * width..], place / LEAF, point);
            }
            Ok(())
        })?;

        let mut upwards = vec![lowest];
        while let Some(children) = upwards.last().filter(|level| level.len() > width) {
            upwards.push(parents(children, width));
        }
        upwards.reverse();
        let levels =
            upwards.iter().scan(0, |first, level| Some(std::mem::replace(first, *first + level.len() / width)));
        let levels = levels.map(|first| first as u32).collect();
        let shape = Shape { norm: source.norm(), width };
        Ok((Self { rows, shape, levels, sides: upwards.concat().into(), blocks: blocks.into() }, order))
    }

    pub fn structure(&self) -> Structure {
        Structure {
            height: Some(self.levels.len() + 1),
            fill: Some(self.rows as f64 / self.rows.next_multiple_of(LEAF).max(1) as f64),
            ..Structure::flat("box-tree", self.sides.bytes() + self.blocks.bytes())
        }
    }

    /// Roughly the cycles of a build.
    pub fn price(rows: usize, width: usize) -> u64 {
        (rows * (15 * (rows / LEAF + 1).ilog2() as usize + 20 * width)) as u64
    }

    /// Roughly the cycles of a query that opened so many nodes and leaves.
    pub fn work(&self, opened: u64) -> u64 {
        opened * (20 + 3 * self.shape.width as u64)
    }

    pub fn leaves(&self) -> usize {
        self.rows.div_ceil(LEAF).max(1)
    }

    /// The number of homes: the nodes above the leaves.
    pub fn homes(&self) -> usize {
        self.rows.div_ceil(16 * LEAF).max(1)
    }

    /// The home that each point reaches by always taking the nearest box. Queries of one home read the same memory.
    pub fn find_homes(&self, level: Level, points: &Points, homes: &mut [u32]) {
        let shape = Shape { norm: Norm::Two, ..self.shape };
        homes.fill(0);
        // Level by level, so that the descents of different points overlap.
        dispatch!(level, simd => for depth in 0..self.levels.len() - 1 {
            for (at, home) in homes.iter_mut().enumerate() {
                *home = 16 * *home + self.children(simd, shape, points.get(at), depth, *home as usize).reduce_min() % 16;
            }
        });
    }

    #[inline(always)]
    fn node(&self, shape: Shape, depth: usize, node: usize) -> &[[Lanes; 2]] {
        &self.sides[(self.levels[depth] as usize + node) * shape.width..][..shape.width]
    }

    /// The measures to a node's boxes, each with its lane in place of the lowest four bits.
    #[inline(always)]
    fn children<S: Simd>(&self, simd: S, shape: Shape, point: &[f32], depth: usize, node: usize) -> u32x16<S> {
        let measures = shape.norm.to_boxes(simd, point, self.node(shape, depth, node));
        (measures.bitcast::<u32x16<S>>() & !15) | u32x16::load_array(simd, LANES)
    }

    #[inline(always)]
    fn block<S: Simd>(&self, simd: S, shape: Shape, point: &[f32], block: usize) -> u32x16<S> {
        shape.norm.to_points(simd, point, &self.blocks[block * shape.width..][..shape.width]).bitcast()
    }
}

/// The level above these nodes.
fn parents(children: &[[Lanes; 2]], width: usize) -> Vec<[Lanes; 2]> {
    let mut parents = vec![NO_SIDES; (children.len() / width).div_ceil(16) * width];
    for (child, sides) in children.chunks(width).enumerate() {
        for (parent, [low, high]) in parents[child / 16 * width..].iter_mut().zip(sides) {
            parent[0].0[child % 16] = low.0.into_iter().fold(f32::INFINITY, f32::min);
            parent[1].0[child % 16] = high.0.into_iter().fold(f32::NEG_INFINITY, f32::max);
        }
    }
    parents
}
