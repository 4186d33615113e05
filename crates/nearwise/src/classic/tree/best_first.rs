//! The best-first driver (Hjaltason and Samet, 2000), shared by all classic trees.
//!
//! Nodes and unevaluated items wait in one queue, by lower bound. So a k-NN query evaluates no more than a range
//! query at its final distance would.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::grow::Pivots;
use super::{Node, Tree};
use crate::classic::bounds::{Known, Margin, Trail, plane, shortest, widest};
use crate::classic::visit::{Classic, Step, Visit};
use crate::search::Structure;
use crate::store::Row;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Waiting {
    Member(Row),
    /// With the end of its parent's trail, and whether all its items are known to be hits.
    Node(u32, usize, bool),
}

struct Search<'t> {
    tree: &'t Tree,
    /// The trails of the expanded nodes, end to end.
    trails: Trail,
    /// Gaps are never negative, so their bits order them.
    queue: BinaryHeap<Reverse<(u32, Waiting)>>,
}

impl Classic for Tree {
    fn search(&self, visit: &mut Visit) -> Step<()> {
        let queue = self.roots.iter().map(|&root| Reverse((0, Waiting::Node(root, 0, false)))).collect();
        let mut search = Search { tree: self, trails: Trail::default(), queue };
        while let Some(Reverse((gap, waiting))) = search.queue.pop() {
            let gap = f32::from_bits(gap);
            match waiting {
                _ if !visit.reaches(gap) => break,
                Waiting::Member(row) => search.evaluate(row, gap, visit)?,
                Waiting::Node(node, end, covered) => search.expand(node, end, covered, gap, visit)?,
            }
        }
        Ok(())
    }

    fn structure(&self) -> Structure {
        self.structure.clone()
    }
}

impl Search<'_> {
    fn expand(&mut self, node: u32, end: usize, covered: bool, gap: f32, visit: &mut Visit) -> Step<()> {
        let (tree, node, start) = (self.tree, &self.tree.nodes[node as usize], self.trails.len());
        let children = &tree.nodes[node.children.range()];
        visit.out.cost.nodes += u64::from(!children.is_empty());
        visit.out.cost.bins += u64::from(children.is_empty());

        for side in [&mut self.trails.least, &mut self.trails.most, &mut self.trails.away] {
            side.extend_from_within(end - node.inherited as usize..end);
        }
        for (at, &pivot) in tree.pivots[node.pivots.range()].iter().enumerate() {
            let known = match tree.shape.pivots {
                Pivots::Functions => visit.decision(pivot)?,
                Pivots::Lazy if !visit.reaches(self.gap(&children[at], start, visit.margin)) => Known::NOTHING,
                _ if tree.repeated[pivot as usize] == 1 => visit.shared_pivot(pivot)?,
                _ if covered && visit.accepts(pivot, || 0.0) => Known::NOTHING,
                _ => visit.pivot(pivot)?,
            };
            self.trails.push(known);
        }

        // Otherwise the order of evaluations changes neither their number nor what they find.
        let is_ordered = visit.out.limit().is_some() || visit.out.has_budget();
        let (end, may_accept) = (self.trails.len(), visit.may_accept() && tree.shape.pivots != Pivots::Functions);
        for (at, &row) in tree.members[node.members.range()].iter().enumerate() {
            let first = node.pairs as usize + at * (end - start);
            let detour = || if covered { 0.0 } else { self.trails.detour(start, &tree.pairs, first) };
            if may_accept && tree.repeated[row as usize] == 0 && visit.accepts(row, detour) {
                continue;
            }
            let own = self.trails.gap(start, &tree.pairs, first);
            if own <= gap || !is_ordered {
                self.evaluate(row, own.max(gap), visit)?;
            } else if visit.reaches(own) {
                self.queue.push(Reverse((own.to_bits(), Waiting::Member(row))));
            }
        }
        for (child, id) in children.iter().zip(node.children.start..) {
            let own = self.gap(child, start, visit.margin).max(gap);
            if visit.reaches(own) {
                // A ring has the greatest distance to a pivot, and a detour takes the one from it.
                let covered =
                    covered || (may_accept && !visit.is_directed() && visit.covers(|| self.detour(child, start)));
                self.queue.push(Reverse((own.to_bits(), Waiting::Node(id, end, covered))));
            }
        }
        Ok(())
    }

    fn evaluate(&self, row: Row, gap: f32, visit: &mut Visit) -> Step<()> {
        match visit.wants(row, gap) {
            true if self.tree.repeated[row as usize] == 1 => visit.shared_item(row).map(drop),
            true => visit.item(row),
            false => Ok(()),
        }
    }

    /// No item of the child has a longer detour through the trail that begins at `start`.
    fn detour(&self, child: &Node, start: usize) -> f32 {
        let rings = &self.tree.rings[child.rings as usize..];
        shortest(self.trails.most[start..].iter().zip(rings).map(|(most, ring)| most + ring.high))
    }

    /// The gap to a child, from the pivots evaluated so far of the trail that begins at `start`.
    fn gap(&self, child: &Node, start: usize, margin: Margin) -> f32 {
        let rings = &self.tree.rings[child.rings as usize..][..self.trails.len() - start];
        let pivots = || rings.iter().zip(start..).map(|(ring, slot)| (ring, self.trails.at(slot)));
        let by_rings = widest(pivots().map(|(ring, known)| known.gap(ring.high, ring.low)));
        let Some(own) = rings.get(child.centre as usize) else { return by_rings };
        let centre = self.trails.at(start + child.centre as usize);
        let planes = pivots().map(|(ring, rival)| {
            if ring.apart > 0.0 && rival.most < centre.least {
                return margin.hilbert_gap(centre, rival, own.high, ring.apart).max(plane(centre, rival, ring.lead));
            }
            plane(centre, rival, ring.lead)
        });
        widest(planes).max(by_rings)
    }
}
