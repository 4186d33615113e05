//! Growing a tree from a rule, level by level, so that no depth of the data reaches the stack.

use super::part::Column;
use super::{Cell, NO_CENTRE, Node, Part, Ring, Span, Tree};
use crate::classic::Distances;
use crate::classic::bounds::{CAP, Pair, Pairs, rounded_up};
use crate::error::Result;
use crate::search::Structure;
use crate::store::Row;

/// Takes a node's pivots, and says which items go to which child.
pub type Rule<'r> = &'r (dyn Fn(&mut Part) -> Result<Vec<Cell>> + Sync);

#[derive(Clone, Copy, PartialEq)]
pub enum Pivots {
    /// Evaluated as soon as their node is reached.
    Eager,
    /// Pivot `i` belongs to child `i`, and is evaluated only if the earlier ones do not rule that child out.
    Lazy,
    /// No rows, but the user's decision functions.
    Functions,
}

#[derive(Clone, Copy)]
pub struct Shape {
    /// No more items than this make a leaf without asking the rule.
    pub leaf_size: usize,
    /// How many pivots above a node's own its bounds use. The parent's are always among them.
    pub ancestors: usize,
    /// How often a path may split off almost nothing before it ends in a leaf, lest the build turn quadratic.
    pub patience: usize,
    /// Whether a cell's centre also bounds it by hyperplanes.
    pub planes: bool,
    pub pivots: Pivots,
}

impl Shape {
    pub fn with_leaves(leaf_size: usize) -> Self {
        Self { leaf_size, ancestors: 32, patience: 32, planes: true, pivots: Pivots::Eager }
    }

    /// For a rule that bounds its own work.
    pub fn patient(self) -> Self {
        Self { patience: usize::MAX, ..self }
    }

    pub fn grow(self, distances: &Distances, rule: Rule) -> Result<Tree> {
        let mut grower = Grower::new(distances, self);
        grower.plant(distances.shuffled(), rule)?;
        Ok(grower.finish())
    }
}

/// A node after its split.
struct Split<'a> {
    inherited: usize,
    pivots: Vec<Row>,
    members: Vec<Row>,
    pairs: Vec<Pair>,
    children: Vec<(u32, Vec<Ring>, Part<'a>)>,
}

pub struct Grower<'a> {
    distances: &'a Distances<'a>,
    shape: Shape,
    roots: Vec<u32>,
    nodes: Vec<Node>,
    pivots: Vec<Row>,
    members: Vec<Row>,
    to: Vec<f32>,
    from: Vec<f32>,
    rings: Vec<Ring>,
    height: usize,
}

impl<'a> Grower<'a> {
    pub fn new(distances: &'a Distances<'a>, shape: Shape) -> Self {
        let (roots, nodes, pivots, members, to, from, rings) = Default::default();
        Self { distances, shape, roots, nodes, pivots, members, to, from, rings, height: 0 }
    }

    /// Adds a tree of these rows. Gives the most pivots and members that lie on one path from its root.
    pub fn plant(&mut self, rows: Vec<Row>, rule: Rule) -> Result<usize> {
        let (cx, root) = (self.distances.cx, self.nodes.len());
        self.roots.push(root as u32);
        self.nodes.push(Node { centre: NO_CENTRE, ..Node::default() });
        let (mut level, mut longest) = (vec![(root, 0, new_part(self.distances, rows))], 0);
        while !level.is_empty() {
            self.height = self.height.max(level[0].2.depth + 1);
            // A part that would keep one thread busy after the others are done is split first, with their help.
            let total: usize = level.iter().map(|entry| entry.2.rows.len()).sum();
            let (large, small): (Vec<_>, Vec<_>) =
                level.into_iter().partition(|entry| entry.2.rows.len() * cx.threads > total);
            let split = |(node, above, part), alone| Ok((node, above, self.split(Part { alone, ..part }, rule)?));
            let mut splits = large.into_iter().map(|entry| split(entry, true)).collect::<Result<Vec<_>>>()?;
            splits.extend(cx.map(small, |entry| split(entry, false))?);
            splits.sort_unstable_by_key(|entry| entry.0);

            level = Vec::new();
            for (node, above, split) in splits {
                let path = above + split.pivots.len() + split.members.len();
                longest = longest.max(path);
                level.extend(self.store(node, split).into_iter().map(|(child, part)| (child, path, part)));
            }
            cx.advance(total - level.iter().map(|entry| entry.2.rows.len()).sum::<usize>());
            cx.poll()?;
        }
        Ok(longest)
    }

    fn split(&self, mut part: Part<'a>, rule: Rule) -> Result<Split<'a>> {
        let (shape, inherited) = (self.shape, part.trail.len());
        let is_leaf = part.rows.len() <= shape.leaf_size || part.stalls > shape.patience;
        let cells = if is_leaf { Vec::new() } else { rule(&mut part)? };
        let kept = part.trail.len().min(shape.ancestors.max(part.trail.len() - inherited));
        let (mut placed, mut children) = (part.taken.clone(), Vec::new());
        for Cell { mut items, centre, tag } in cells {
            let mut bounded = items.clone();
            items.retain(|&item| !part.taken[item]);
            if shape.pivots != Pivots::Lazy {
                // A member's own distances are as tight as a node's rings, and smaller.
                if items.len() <= shape.leaf_size.min(1) {
                    continue;
                }
                bounded.clone_from(&items);
            }
            items.iter().for_each(|&item| placed[item] = true);
            let plane = centre.filter(|_| shape.planes);
            let rings = part.trail.iter().map(|column| ring(&part, column, plane, &bounded)).collect();
            let first = part.trail.len() - kept;
            let narrowed = |column: &Column| Column {
                pivot: column.pivot,
                place: None,
                pairs: items.iter().map(|&item| column.pairs[item]).collect(),
            };
            let child = Part {
                depth: part.depth + 1,
                centre: centre.and_then(|slot| slot.checked_sub(first)),
                tag,
                trail: part.trail[first..].iter().map(narrowed).collect(),
                stalls: part.stalls + usize::from(20 * items.len() > 19 * part.rows.len()),
                ..new_part(self.distances, items.iter().map(|&item| part.rows[item]).collect())
            };
            children.push((plane.map_or(NO_CENTRE, |slot| slot as u32), rings, child));
            self.distances.cx.poll()?;
        }
        let mut members: Vec<_> = (0..part.rows.len()).filter(|&item| !placed[item]).collect();
        members.sort_unstable_by_key(|&item| part.rows[item]);
        Ok(Split {
            inherited,
            pivots: part.trail[inherited..].iter().map(|column| column.pivot).collect(),
            pairs: members.iter().flat_map(|&item| part.trail.iter().map(move |column| column.pairs[item])).collect(),
            members: members.iter().map(|&item| part.rows[item]).collect(),
            children,
        })
    }

    /// Gives the children, with their nodes.
    fn store(&mut self, node: usize, split: Split<'a>) -> Vec<(usize, Part<'a>)> {
        let span = |start: usize, len: usize| Span { start: start as u32, len: len as u32 };
        self.nodes[node] = Node {
            pairs: self.to.len() as u64,
            pivots: span(self.pivots.len(), split.pivots.len()),
            members: span(self.members.len(), split.members.len()),
            children: span(self.nodes.len(), split.children.len()),
            inherited: split.inherited as u32,
            ..self.nodes[node]
        };
        self.pivots.extend(split.pivots);
        self.members.extend(split.members);
        self.to.extend(split.pairs.iter().map(|pair| pair.to));
        if self.distances.axioms.directed {
            self.from.extend(split.pairs.iter().map(|pair| pair.from));
        }
        let children = split.children.into_iter().map(|(centre, rings, part)| {
            self.nodes.push(Node { rings: self.rings.len() as u64, centre, ..Node::default() });
            self.rings.extend(rings);
            (self.nodes.len() - 1, part)
        });
        children.collect()
    }

    pub fn finish(self) -> Tree {
        let mut places = vec![0_u8; self.distances.rows];
        if self.shape.pivots != Pivots::Functions {
            for &row in self.pivots.iter().chain(&self.members) {
                places[row as usize] = places[row as usize].saturating_add(1);
            }
        }
        let leaves = || self.nodes.iter().filter(|node| node.children.len == 0).map(|leaf| leaf.members.len as usize);
        let room: f64 = leaves().map(|members| members.max(self.shape.leaf_size) as f64).sum();
        let fill = (self.shape.leaf_size > 1).then(|| leaves().sum::<usize>() as f64 / room);
        let mut tree = Tree {
            roots: self.roots.into(),
            nodes: self.nodes.into(),
            pivots: self.pivots.into(),
            members: self.members.into(),
            pairs: Pairs::new(self.to, self.from),
            rings: self.rings.into(),
            repeated: places.iter().map(|&places| u8::from(places > 1)).collect(),
            shape: self.shape,
            structure: Structure { height: Some(self.height), fill, ..Structure::default() },
        };
        let rows = tree.pivots.bytes() + tree.members.bytes() + tree.repeated.bytes();
        tree.structure.bytes = tree.roots.bytes() + tree.nodes.bytes() + tree.pairs.bytes() + tree.rings.bytes() + rows;
        tree
    }
}

fn new_part<'a>(distances: &'a Distances<'a>, rows: Vec<Row>) -> Part<'a> {
    let (taken, trail) = (vec![false; rows.len()], Vec::new());
    Part { distances, rows, depth: 0, centre: None, tag: 0, trail, taken, stalls: 0, alone: false }
}

fn ring(part: &Part, column: &Column, centre: Option<usize>, items: &[usize]) -> Ring {
    let mut ring = Ring { low: f32::INFINITY, high: f32::NEG_INFINITY, lead: f32::INFINITY, apart: 0.0 };
    for pair in items.iter().map(|&item| column.pairs[item]) {
        (ring.low, ring.high) = (ring.low.min(pair.from), ring.high.max(pair.to));
    }
    let Some(centre) = centre.map(|slot| &part.trail[slot]) else { return ring };
    let leads = items.iter().map(|&item| f64::from(centre.pairs[item].to) - f64::from(column.pairs[item].from));
    ring.lead = rounded_up(leads.fold(f64::MIN, f64::max));
    let apart = centre.place.map(|at| column.pairs[at].to).or(column.place.map(|at| centre.pairs[at].to));
    // Capped distances are a metric still, but no longer a Hilbert one.
    if part.distances.axioms.hilbert && ring.lead <= 0.0 && ring.high < CAP {
        ring.apart = apart.filter(|&apart| apart < CAP).unwrap_or(0.0);
    }
    ring
}
