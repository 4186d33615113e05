//! The vantage-point tree (Uhlmann, 1991; Yianilos, 1993).
//!
//! A node cuts its items at quantiles of their distance to a pivot, and each child remembers the ring that it spans.
//! Builds in about n log n evaluations. Pick it for a costly metric of low intrinsic dimension.

use std::ops::Range;

use fastrand::Rng;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::classic::Distances;
use crate::error::Result;
use crate::search::{Structure, Tree, Visit, Wish};
use crate::store::{Array, Row, split_by_sizes};

/// The most rows measured in one task, so that the top of the tree uses all cores too.
const TASK: usize = 1 << 12;

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Node {
    /// The least and greatest distance from the parent's pivot to the node's rows.
    low: f64,
    high: f64,
    /// The node's rows. In an inner node the first is the pivot.
    start: u32,
    end: u32,
    first_child: u32,
    children: u32,
}

impl Node {
    fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

pub struct VpTree {
    nodes: Array<Node>,
    rows: Array<Row>,
    structure: Structure,
}

impl VpTree {
    /// Level by level, so that no depth of the data reaches the stack.
    pub fn build(distances: &Distances, wish: &Wish) -> Result<Self> {
        let (arity, leaf_size) = (wish.method.arity.unwrap_or(2), wish.method.leaf_size.unwrap_or(8));
        let inner_share = wish.method.inner_share.unwrap_or(1.0 / arity as f64);
        let (cx, count) = (distances.cx, distances.rows() as u32);
        let mut rows: Vec<(f64, Row)> = (0..count).map(|row| (0.0, row)).collect();
        let mut nodes = vec![Node { low: 0.0, high: 0.0, start: 0, end: count, first_child: 0, children: 0 }];
        let (mut level, mut height) = (0..1, 0);
        while !level.is_empty() {
            let (inner, leaves): (Vec<_>, Vec<_>) = level.partition(|&node| nodes[node].span().len() > leaf_size);
            cx.advance(inner.len() + leaves.iter().map(|&leaf| nodes[leaf].span().len()).sum::<usize>());
            let spans: Vec<_> = inner.iter().map(|&node| nodes[node].span()).collect();
            cx.for_each(inner.iter().zip(parts(&mut rows, &spans)).collect(), |(&node, rows)| {
                choose_pivot(rows, distances, &mut Rng::with_seed(wish.seed ^ (node as u64) << 32))
            })?;
            let tasks = parts(&mut rows, &spans).flat_map(|rows| {
                let pivot = rows[0].1;
                rows[1..].chunks_mut(TASK).map(move |chunk| (pivot, chunk))
            });
            cx.for_each(tasks.collect(), |(pivot, chunk)| distances.measure(pivot, chunk))?;
            let rings = cx.map(parts(&mut rows, &spans), |rows| Ok(cut(&mut rows[1..], arity, inner_share)))?;

            let first = nodes.len();
            for (node, rings) in inner.into_iter().zip(rings) {
                (nodes[node].first_child, nodes[node].children) = (nodes.len() as u32, rings.len() as u32);
                let base = nodes[node].start + 1;
                nodes.extend(rings.iter().map(|ring| Node { start: base + ring.start, end: base + ring.end, ..*ring }));
            }
            (level, height) = (first..nodes.len(), height + 1);
        }

        let (nodes, rows): (Array<Node>, Array<Row>) = (nodes.into(), rows.iter().map(|row| row.1).collect());
        let leaves = nodes.iter().filter(|node| node.children == 0).count();
        let structure = Structure {
            build_evaluations: distances.evaluations(),
            height: Some(height),
            fill: Some((rows.len() + leaves - nodes.len()) as f64 / (leaves as f64 * leaf_size as f64)),
            ..Structure::flat("vp-tree", nodes.bytes() + rows.bytes())
        };
        Ok(Self { nodes, rows, structure })
    }
}

impl Tree for VpTree {
    fn expand(&self, node: u32, visit: &mut Visit) -> Result<()> {
        let node = &self.nodes[node as usize];
        if node.children == 0 {
            return visit.leaf(&self.rows[node.span()]);
        }
        let distance = visit.pivot(self.rows[node.start as usize])?;
        for child in node.first_child..node.first_child + node.children {
            let Node { low, high, .. } = self.nodes[child as usize];
            visit.ring(child, distance, (low, high));
        }
        Ok(())
    }

    fn structure(&self) -> Structure {
        self.structure.clone()
    }
}

/// The parts of `rows` that ascending `spans` name.
fn parts<'a, T>(rows: &'a mut [T], spans: &[Range<usize>]) -> impl Iterator<Item = &'a mut [T]> + use<'a, T> {
    let mut end = 0;
    let sizes = spans.iter().flat_map(|span| [span.start - std::mem::replace(&mut end, span.end), span.len()]);
    split_by_sizes(rows, sizes).into_iter().skip(1).step_by(2)
}

/// Moves to the front the sampled row whose distances spread widest. This costs no more than the node itself.
fn choose_pivot(rows: &mut [(f64, Row)], distances: &Distances, random: &mut Rng) -> Result<()> {
    let size = (rows.len().isqrt()).min(100);
    let mut sample: Vec<_> = (0..size).map(|_| rows[random.usize(..rows.len())]).collect();
    let mut best = (f64::MIN, 0);
    for candidate in (0..size).map(|_| random.usize(..rows.len())) {
        distances.measure(rows[candidate].1, &mut sample)?;
        let others = || sample.iter().filter(|other| other.1 != rows[candidate].1).map(|other| other.0);
        let count = others().count().max(1) as f64;
        let mean = others().sum::<f64>() / count;
        let spread = others().map(|distance| (distance - mean).abs()).sum::<f64>() / count;
        if spread > best.0 {
            best = (spread, candidate);
        }
    }
    rows.swap(0, best.1);
    Ok(())
}

/// Cuts measured rows into rings. Ties are split by rank, so every cut makes progress.
fn cut(rows: &mut [(f64, Row)], arity: usize, inner_share: f64) -> Vec<Node> {
    let (count, arity) = (rows.len(), arity.min(rows.len()));
    let (mut rings, mut start) = (Vec::with_capacity(arity), 0);
    let by_distance = |a: &(f64, Row), b: &(f64, Row)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
    if arity > 4 {
        rows.sort_unstable_by(by_distance);
    }
    for later in (0..arity).rev() {
        let share = if start == 0 && later > 0 { inner_share } else { 1.0 / (later + 1) as f64 };
        let end = start + (((count - start) as f64 * share).round() as usize).clamp(1, count - start - later);
        if arity <= 4 && later > 0 {
            rows[start..].select_nth_unstable_by(end - start, by_distance);
        }
        let ring = rows[start..end].iter().map(|row| row.0);
        let (low, high) = (ring.clone().fold(f64::INFINITY, f64::min), ring.fold(0.0, f64::max));
        rings.push(Node { low, high, start: start as u32, end: end as u32, first_child: 0, children: 0 });
        start = end;
    }
    rings
}

#[cfg(test)]
mod tests {
    use fearless_simd::Level;

    use super::*;
    use crate::conformance::text::words;
    use crate::search::Context;
    use crate::{Method, Text};

    #[test]
    fn rings_are_tight_ordered_and_cut_at_their_quantiles() {
        let space = Text::levenshtein(words(700, 3)).unwrap();
        let cx = Context::new(Level::new(), 2, None, 0);
        let distances = Distances::new(&space, &cx);
        for (arity, share) in [(2, 0.5), (2, 0.2), (3, 1.0 / 3.0), (6, 0.4)] {
            let method = Method::vp_tree().arity(arity).inner_share(share);
            let tree = VpTree::build(&distances, &Wish { method, ..Wish::default() }).unwrap();
            for node in tree.nodes.iter().filter(|node| node.children > 0) {
                let children = &tree.nodes[node.first_child as usize..][..node.children as usize];
                assert_eq!(children.len(), arity);
                assert!(children.windows(2).all(|pair| pair[0].high <= pair[1].low && pair[0].end == pair[1].start));
                assert!((children[0].span().len() as f64 - share * (node.span().len() - 1) as f64).abs() <= 1.0);
                for child in children {
                    let mut rows: Vec<_> = tree.rows[child.span()].iter().map(|&row| (0.0, row)).collect();
                    distances.measure(tree.rows[node.start as usize], &mut rows).unwrap();
                    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
                    assert_eq!((rows[0].0, rows[rows.len() - 1].0), (child.low, child.high));
                }
            }
        }
    }
}
