//! The M-tree (Ciaccia, Patella and Zezula, 1997).
//!
//! Items are inserted one by one into a tree of nested balls, and a full node splits upward, so all leaves stay at
//! one depth. The grown tree is then laid out like the others, where its distances to parents become rings.

use crate::classic::Distances;
use crate::classic::bounds::Pair;
use crate::classic::tree::{Cell, Shape, Tree, cut_by_rank};
use crate::error::Result;
use crate::search::Method;
use crate::store::Row;

/// The pairs of centres that a split tries.
const PROMOTIONS: usize = 16;

/// An item in a leaf, or a ball around a child.
#[derive(Clone, Copy)]
pub struct Entry {
    pub centre: Row,
    pub radius: f32,
    pub child: usize,
}

/// A promoted entry, and the places of the entries that go below it.
type Half = (Entry, Vec<usize>);

pub struct Balls {
    pub nodes: Vec<Vec<Entry>>,
    pub root: usize,
    /// The levels above the leaves.
    pub levels: usize,
    capacity: usize,
}

pub fn build(distances: &Distances, method: &Method) -> Result<Tree> {
    // With room for two, a split could leave a node of one entry on every level, and the height would be unbounded.
    let balls = Balls::grow(distances, method.arity.unwrap_or(32).max(3))?;
    // For each node its centre and parent, and for each row its leaf.
    let (mut above, mut leaves) = (vec![(0, 0); balls.nodes.len()], vec![0; distances.rows]);
    let mut level = vec![balls.root];
    for _ in 0..balls.levels {
        let entries = || level.iter().flat_map(|&node| balls.nodes[node].iter().map(move |entry| (node, entry)));
        entries().for_each(|(node, entry)| above[entry.child] = (entry.centre, node));
        level = entries().map(|(_, entry)| entry.child).collect();
    }
    level.iter().for_each(|&leaf| balls.nodes[leaf].iter().for_each(|entry| leaves[entry.centre as usize] = leaf));

    let mut tree = Shape::with_leaves(0).patient().grow(distances, &|part| {
        if part.depth > 0 {
            part.pivot(above[part.tag].0)?;
        }
        let Some(climb) = balls.levels.checked_sub(part.depth + 1) else { return Ok(Vec::new()) };
        let child = |item: usize| (0..climb).fold(leaves[part.rows[item] as usize], |node, _| above[node].1);
        let mut items: Vec<_> = (0..part.rows.len()).map(|item| (child(item), item)).collect();
        items.sort_unstable();
        let cell =
            |run: &[(usize, usize)]| Cell { items: run.iter().map(|it| it.1).collect(), centre: None, tag: run[0].0 };
        Ok(items.chunk_by(|a, b| a.0 == b.0).map(cell).collect())
    })?;
    tree.structure.fill = Some(distances.rows as f64 / level.len() as f64 / balls.capacity as f64);
    Ok(tree)
}

impl Balls {
    pub fn grow(distances: &Distances, capacity: usize) -> Result<Self> {
        let mut balls = Self { nodes: vec![Vec::new()], root: 0, levels: 0, capacity };
        distances.shuffled().into_iter().try_for_each(|row| balls.insert(row, distances))?;
        Ok(balls)
    }

    pub fn least_fill(&self) -> usize {
        (3 * self.capacity).div_ceil(10).max(2)
    }

    fn insert(&mut self, row: Row, distances: &Distances) -> Result<()> {
        let (mut node, mut path) = (self.root, Vec::new());
        for _ in 0..self.levels {
            let (at, distance) = choose(&self.nodes[node], row, distances)?;
            let entry = &mut self.nodes[node][at];
            entry.radius = entry.radius.max(distance);
            path.push((std::mem::replace(&mut node, entry.child), at));
        }
        self.nodes[node].push(Entry { centre: row, radius: 0.0, child: 0 });
        while self.nodes[node].len() > self.capacity {
            let halves = self.split(node, distances)?;
            if let Some((parent, at)) = path.pop() {
                self.nodes[parent].splice(at..=at, halves);
                node = parent;
            } else {
                (self.root, self.levels) = (self.nodes.len(), self.levels + 1);
                self.nodes.push(halves.into());
            }
        }
        Ok(())
    }

    /// Promotes, of the pairs tried, the one whose larger ball is least.
    fn split(&mut self, node: usize, distances: &Distances) -> Result<[Entry; 2]> {
        let entries = std::mem::take(&mut self.nodes[node]);
        let (centres, count) = (Vec::from_iter(entries.iter().map(|entry| entry.centre)), entries.len());
        let mut order = Vec::from_iter(0..count);
        distances.random(self.nodes.len()).shuffle(&mut order);
        let mut best: Option<(f32, [Half; 2])> = None;
        for pair in order.chunks_exact(2).take(PROMOTIONS) {
            let lines =
                [distances.measure(centres[pair[0]], &centres)?, distances.measure(centres[pair[1]], &centres)?];
            let mut sides = self.divide(pair, &lines).into_iter();
            let halves = [0, 1].map(|side| {
                let members = sides.next().unwrap_or_default();
                let radius = members.iter().map(|&at| lines[side][at].to + entries[at].radius).fold(0.0, f32::max);
                (Entry { centre: centres[pair[side]], radius, child: [node, self.nodes.len()][side] }, members)
            });
            let larger = halves[0].0.radius.max(halves[1].0.radius);
            best = best.filter(|best| best.0 <= larger).or(Some((larger, halves)));
            if larger == 0.0 {
                break;
            }
        }
        self.nodes.push(Vec::new());
        Ok(best.expect("a full node has a pair").1.map(|(half, members)| {
            self.nodes[half.child] = members.into_iter().map(|at| entries[at]).collect();
            half
        }))
    }

    /// Sends each entry to the nearer centre, as far as the least fill allows. Ties even the sides out.
    fn divide(&self, centres: &[usize], [first, second]: &[Vec<Pair>; 2]) -> Vec<Vec<usize>> {
        let count = first.len();
        let lead = |at: usize| match centres.iter().position(|&centre| centre == at) {
            Some(side) => [f32::NEG_INFINITY, f32::INFINITY][side],
            None => first[at].to - second[at].to,
        };
        let nearer = (0..count).filter(|&at| lead(at) < 0.0).count();
        let no_farther = (0..count).filter(|&at| lead(at) <= 0.0).count();
        let size = (count / 2).clamp(nearer, no_farther).clamp(self.least_fill(), count - self.least_fill());
        cut_by_rank((0..count).collect(), lead, 2, size as f64 / count as f64)
    }
}

/// The nearest ball that covers the row, or else the one that grows least, and the row's distance to its centre.
fn choose(entries: &[Entry], row: Row, distances: &Distances) -> Result<(usize, f32)> {
    // No ball is nearer than one of which the row is a duplicate, and a pile of those always goes to the first.
    let mut pairs = distances.measure(row, &[entries[0].centre])?;
    if pairs[0].from > 0.0 {
        pairs.extend(distances.measure(row, &Vec::from_iter(entries[1..].iter().map(|entry| entry.centre)))?);
    }
    let key = |&at: &usize| ((pairs[at].from - entries[at].radius).max(0.0).to_bits(), pairs[at].from.to_bits());
    let at = (0..pairs.len()).min_by_key(key).unwrap_or_default();
    Ok((at, pairs[at].from))
}
