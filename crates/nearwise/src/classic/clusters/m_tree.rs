//! The M-tree (Ciaccia, Patella and Zezula, 1997).
//!
//! Items are inserted one by one into a tree of nested balls, and a full node splits upward, so all leaves stay at
//! one depth. The grown tree is then laid out like the others, where its distances to parents become rings.

use fastrand::Rng;

use crate::classic::Distances;
use crate::classic::bounds::Pair;
use crate::classic::tree::{Cell, Shape, Tree};
use crate::error::Result;
use crate::search::Method;
use crate::store::Row;

/// The pairs of centres that a split tries.
pub const PROMOTIONS: usize = 16;

/// An item in a leaf, or a ball around a child.
#[derive(Clone, Copy)]
pub struct Entry {
    pub centre: Row,
    pub radius: f32,
    pub child: usize,
}

impl Entry {
    fn ball(&self) -> Ball {
        (self.centre, self.radius)
    }
}

/// A centre and a radius.
pub type Ball = (Row, f32);

/// One side of a split, which names balls by their places in the node.
pub struct Half {
    pub centre: usize,
    pub radius: f32,
    /// Each with its distance to the centre.
    pub members: Vec<(usize, f32)>,
}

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
            let (at, distance) = choose(&Vec::from_iter(self.nodes[node].iter().map(Entry::ball)), row, distances)?;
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

    fn split(&mut self, node: usize, distances: &Distances) -> Result<[Entry; 2]> {
        let (entries, children) = (std::mem::take(&mut self.nodes[node]), [node, self.nodes.len()]);
        let balls = Vec::from_iter(entries.iter().map(Entry::ball));
        let halves =
            promote(&balls, (&|_| 1, self.least_fill()), PROMOTIONS, distances.random(children[1]), distances)?;
        self.nodes.push(Vec::new());
        Ok([0, 1].map(|side| {
            let Half { centre, radius, members } = &halves[side];
            self.nodes[children[side]] = members.iter().map(|member| entries[member.0]).collect();
            Entry { centre: entries[*centre].centre, radius: *radius, child: children[side] }
        }))
    }
}

/// Splits a node: of so many pairs of centres, it takes the one whose larger ball is least. Each half gets balls of
/// the `least` weight, as nearly as their weights allow.
pub fn promote(
    balls: &[Ball],
    (weight, least): (&dyn Fn(usize) -> usize, usize),
    tries: usize,
    mut random: Rng,
    distances: &Distances,
) -> Result<[Half; 2]> {
    let (centres, mut order) = (Vec::from_iter(balls.iter().map(|ball| ball.0)), Vec::from_iter(0..balls.len()));
    random.shuffle(&mut order);
    let mut best: Option<(f32, [Half; 2])> = None;
    for pair in order.chunks_exact(2).take(tries) {
        let lines = [distances.measure(centres[pair[0]], &centres)?, distances.measure(centres[pair[1]], &centres)?];
        let is_second = divide(pair, &lines, weight, least);
        let halves = [0, 1].map(|side| {
            let places = (0..balls.len()).filter(|&at| usize::from(is_second[at]) == side);
            let members = Vec::from_iter(places.map(|at| (at, lines[side][at].to)));
            let radius = members.iter().map(|&(at, distance)| distance + balls[at].1).fold(0.0, f32::max);
            Half { centre: pair[side], radius, members }
        });
        let larger = halves[0].radius.max(halves[1].radius);
        best = best.filter(|best| best.0 <= larger).or(Some((larger, halves)));
        if larger == 0.0 {
            break;
        }
    }
    Ok(best.expect("a full node has a pair").1)
}

/// Whether each ball goes to the second centre: it goes to the nearer, as far as the least weight allows. Ties even
/// the sides out.
fn divide(
    centres: &[usize],
    [first, second]: &[Vec<Pair>; 2],
    weight: &dyn Fn(usize) -> usize,
    least: usize,
) -> Vec<bool> {
    let lead = |at: usize| match centres.iter().position(|&centre| centre == at) {
        Some(side) => [f32::NEG_INFINITY, f32::INFINITY][side],
        None => first[at].to - second[at].to,
    };
    let mut order = Vec::from_iter((0..first.len()).map(|at| (lead(at), at)));
    let weigh = |is_in: fn(f32) -> bool| order.iter().filter(|it| is_in(it.0)).map(|it| weight(it.1)).sum::<usize>();
    let (nearer, no_farther, total) = (weigh(|lead| lead < 0.0), weigh(|lead| lead <= 0.0), weigh(|_| true));
    let share = (total / 2).clamp(nearer, no_farther).clamp(least, total - least);
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let (mut is_second, mut before) = (vec![false; order.len()], 0);
    for (_, at) in order {
        (is_second[at], before) = (before + weight(at) / 2 >= share, before + weight(at));
    }
    is_second
}

/// The nearest ball that covers the row, or else the one that grows least, and the row's distance to its centre.
pub fn choose(balls: &[Ball], row: Row, distances: &Distances) -> Result<(usize, f32)> {
    // No ball is nearer than one of which the row is a duplicate, and a pile of those always goes to the first.
    let mut pairs = distances.measure(row, &[balls[0].0])?;
    if pairs[0].from > 0.0 {
        pairs.extend(distances.measure(row, &Vec::from_iter(balls[1..].iter().map(|ball| ball.0)))?);
    }
    let key = |&at: &usize| ((pairs[at].from - balls[at].1).max(0.0).to_bits(), pairs[at].from.to_bits());
    let at = (0..pairs.len()).min_by_key(key).unwrap_or_default();
    Ok((at, pairs[at].from))
}
