//! The box tree: a k-d tree with sixteen tight boxes to a node, and no pointers.
//!
//! A coordinate is 1-Lipschitz, so no point of a box is nearer than the box. One vector operation for each coordinate
//! measures all the children of a node, or sixteen points of a leaf. Pick it in few dimensions.

/// Evaluates `$op` for one level and shape, as constants.
macro_rules! specialised {
    ($level:expr, $given:expr, |$simd:ident, $shape:ident| $op:expr) => {
        match $given {
            Shape { norm: Norm::Two, width: 3 } => dispatch!($level, $simd => {
                let $shape = Shape { norm: Norm::Two, width: 3 };
                $op
            }),
            Shape { norm, width } => with_norm!(norm, NORM => dispatch!($level, $simd => {
                let $shape = Shape { norm: NORM, width };
                $op
            })),
        }
    };
}

mod search;
mod stored;
mod wave;

use fearless_simd::{Level, f32x16, prelude::*, u32x16};

use super::arrangement::{Arrangement, NO_SIDES};
use super::points::Source;
use crate::error::Result;
use crate::kernel::dispatch;
use crate::kernel::floats::{Lanes, Norm, Points, with_norm};
use crate::kernel::ranking::LANES;
use crate::search::{Context, Structure};
use crate::store::{Array, Row};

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
        let arrangement = Arrangement::new(rows, width, LEAF, cx, |rows| {
            let mut points = Points::packed(width);
            source.place(rows, &mut points);
            points
        })?;
        let mut upwards = vec![arrangement.sides(LEAF, cx)];
        while let Some(children) = upwards.last().filter(|level| level.len() > width) {
            upwards.push(parents(children, width));
        }
        upwards.reverse();
        let levels =
            upwards.iter().scan(0, |first, level| Some(std::mem::replace(first, *first + level.len() / width)));
        let levels = levels.map(|first| first as u32).collect();
        let shape = Shape { norm: source.norm(), width };
        Ok((Self { rows, shape, levels, sides: upwards.concat().into(), blocks: arrangement.blocks }, arrangement.rows))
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
        (rows * ((rows / LEAF + 1).ilog2() as usize + 10) * (width + 3)) as u64
    }

    /// About how many nodes and leaves a tree has, and the cycles of opening one: more, once they outgrow a cache.
    pub fn work(rows: usize, width: usize) -> (f64, f64) {
        let waiting = if rows * width * size_of::<f32>() > 2 << 20 { 1.6 } else { 1.0 };
        (rows as f64 / (LEAF - LEAF_BLOCKS) as f64, (20 + 3 * width) as f64 * waiting)
    }

    /// The number of homes: the nodes of the last level but one, whose rows fit in a cache.
    pub fn homes(&self) -> usize {
        self.rows.div_ceil(256 * LEAF).max(1)
    }

    /// Queries of one home read the same memory.
    pub fn find_homes(&self, level: Level, points: &Points, homes: &mut [u32]) {
        let depth = self.levels.len().saturating_sub(2);
        specialised!(level, self.shape, |simd, shape| self.descend(simd, shape, &points.values, depth, homes));
    }

    /// The node of this depth that each point reaches by always taking the nearest box.
    #[inline(always)]
    fn descend<S: Simd>(&self, simd: S, shape: Shape, points: &[f32], depth: usize, nodes: &mut [u32]) {
        nodes.fill(0);
        // Level by level, so that the descents of different points overlap.
        for depth in 0..depth {
            for at in 0..nodes.len() {
                let keys =
                    self.children(simd, shape, &points[at * shape.width..][..shape.width], depth, nodes[at] as usize);
                nodes[at] = 16 * nodes[at] + keys.reduce_min() % 16;
            }
        }
    }

    #[inline(always)]
    fn node(&self, shape: Shape, depth: usize, node: usize) -> &[[Lanes; 2]] {
        &self.sides[(self.levels[depth] as usize + node) * shape.width..][..shape.width]
    }

    /// Of the children of the nodes at this depth, the one that holds a row.
    #[inline(always)]
    fn holder(&self, depth: usize, row: Row) -> u32 {
        (row / LEAF as u32) >> (4 * (self.levels.len() - 1 - depth))
    }

    /// The measures to a node's boxes, each with its lane in place of the lowest four bits.
    #[inline(always)]
    fn children<S: Simd>(&self, simd: S, shape: Shape, point: &[f32], depth: usize, node: usize) -> u32x16<S> {
        let measures = shape.norm.to_boxes(simd, point, self.node(shape, depth, node));
        (measures.bitcast::<u32x16<S>>() & !15) | u32x16::load_array(simd, LANES)
    }

    /// The measures to a leaf's points. Its blocks share one loop, where their sums do not wait for each other.
    #[inline(always)]
    fn leaf<S: Simd>(&self, simd: S, shape: Shape, point: &[f32], leaf: usize) -> [u32x16<S>; LEAF_BLOCKS] {
        let (Shape { norm, width }, mut sums) = (shape, [f32x16::splat(simd, 0.0); LEAF_BLOCKS]);
        let (low, high) = self.blocks[leaf * LEAF_BLOCKS * width..][..LEAF_BLOCKS * width].split_at(width);
        for at in 0..width.min(point.len()).min(high.len()) {
            sums[0] = norm.add(sums[0], low[at].load(simd) - point[at]);
            sums[1] = norm.add(sums[1], high[at].load(simd) - point[at]);
        }
        [sums[0].bitcast(), sums[1].bitcast()]
    }

    #[inline(always)]
    fn block<S: Simd>(&self, simd: S, shape: Shape, point: &[f32], block: usize) -> u32x16<S> {
        shape.norm.to_points(simd, point, &self.blocks[block * shape.width..][..shape.width]).bitcast()
    }
}

/// A bound a little beyond the k-th least measure, which makes a second search rare. No answer depends on it.
#[inline(always)]
fn loosened(kth: u32, slack: f32) -> u32 {
    (f32::from_bits(kth) * (1.0 + 1.0 / 512.0) + slack).to_bits()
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
