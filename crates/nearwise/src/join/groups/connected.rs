//! Connected components, by union-find over the links as they are found.
//!
//! Where links abound, most join what is joined already. Then a few rows ask first, until every row is linked to one
//! of them, which leaves the components nearly whole. Only links between components still matter, so the largest need
//! not ask, as in Afforest (Sutton, Ben-Nun and Barak, 2018), and other large ones ask only each other.

use std::cmp::Reverse;
use std::sync::{Mutex, MutexGuard};

use super::Turns;
use crate::error::Result;
use crate::join::part::{Part, Taker};
use crate::search::{Link, Positions};
use crate::store::Row;

/// With fewer links than this for each row, a join is cheap enough to finish; with a giant component, the second.
const ABUNDANT: usize = if cfg!(test) { 2 } else { 64 };
const BESIDE_A_GIANT: usize = if cfg!(test) { 1 } else { 16 };

/// Over turns. No parent comes after its child.
struct Forest {
    parents: Vec<u32>,
    /// Of each root's component.
    sizes: Vec<u32>,
    largest: usize,
    links: usize,
    unions: usize,
}

struct Connecting<'a> {
    part: &'a Part<'a>,
    turns: &'a Turns,
    forest: Mutex<Forest>,
}

/// For each turn, the first turn of its component.
pub fn heads(part: &Part, turns: &Turns) -> Result<Vec<u32>> {
    let rows = part.len();
    let forest = Forest { parents: (0..rows as u32).collect(), sizes: vec![1; rows], largest: 1, links: 0, unions: 0 };
    let connecting = Connecting { part, turns, forest: forest.into() };
    let is_complete = part.links(&|links| {
        let forest = connecting.join(links);
        let most = if forest.has_giant() { BESIDE_A_GIANT } else { ABUNDANT };
        // A user's function is measured one way only, and later rows would ask both ways.
        Ok(forest.largest < rows && (part.terms.is_costly || forest.links <= most * rows))
    })?;
    if !is_complete && connecting.lock().largest < rows {
        connecting.finish()?;
    }
    let mut parents = std::mem::take(&mut connecting.lock().parents);
    (0..rows).for_each(|turn| parents[turn] = parents[parents[turn] as usize]);
    Ok(parents)
}

impl Connecting<'_> {
    fn lock(&self) -> MutexGuard<'_, Forest> {
        self.forest.lock().expect("joining trees cannot panic")
    }

    fn join(&self, links: &[Link]) -> MutexGuard<'_, Forest> {
        let mut forest = self.lock();
        forest.join(links, self.turns);
        forest
    }

    /// Finds the links between components, whichever have been found so far.
    fn finish(&self) -> Result<()> {
        let rows = self.part.len();
        let (open, places) = (vec![true; rows], Positions::one_each((0..rows as Row).collect()));
        let ask = |queries: &mut [Row], taker: Taker| {
            queries.sort_unstable();
            self.part.links_from(queries, &open, &places, taker).map(drop)
        };
        let has_giant = self.lock().has_giant();
        let left = if has_giant { (0..rows as Row).collect() } else { self.cover(&ask)? };
        let mut components = self.components(left);
        components.sort_by_key(Vec::len);
        // A row that asks all rows meets its own component again, which only small ones can afford.
        let mut waste = 0_usize;
        let small = components[..components.len().saturating_sub(1)].iter().take_while(|component| {
            waste = waste.saturating_add(component.len().saturating_mul(component.len()));
            waste <= ABUNDANT * rows
        });
        let large = components.split_off(small.count());
        ask(&mut components.concat(), &|links| Ok(self.join(links).largest < rows))?;
        self.link_across(large.concat())
    }

    /// Lets rows ask until each has, or is linked to one that has. Gives those that have not.
    fn cover(&self, ask: &dyn Fn(&mut [Row], Taker) -> Result<()>) -> Result<Vec<Row>> {
        let rows = self.part.len();
        let (mut order, covered) = (Vec::from_iter(0..rows as Row), Mutex::new(vec![false; rows]));
        let covered = || covered.lock().expect("marking cannot panic");
        // Neighbouring rows would cover the same ones.
        fastrand::Rng::with_seed(0).shuffle(&mut order);
        let (mut order, mut left, mut width) = (order.into_iter(), Vec::new(), 1);
        while order.len() > 0 {
            let (mut wave, before) = (Vec::new(), self.lock().links);
            let marks = covered();
            while wave.len() < width
                && let Some(row) = order.next()
            {
                if marks[row as usize] { left.push(row) } else { wave.push(row) }
            }
            drop(marks);
            ask(&mut wave, &|links| {
                let mut marks = covered();
                links.iter().for_each(|link| marks[link.to as usize] = true);
                Ok(self.join(links).largest < rows)
            })?;
            if self.lock().largest == rows {
                return Ok(Vec::new());
            }
            width = if self.lock().links - before < rows { 2 * width } else { width.div_ceil(2) };
        }
        Ok(left)
    }

    /// Lets half of the components ask the other half, and then goes on within each.
    fn link_across(&self, rows: Vec<Row>) -> Result<()> {
        let mut waiting = vec![rows];
        while let Some(rows) = waiting.pop() {
            let mut components = self.components(rows);
            if components.len() < 2 {
                continue;
            }
            components.sort_by_key(|component| Reverse(component.len()));
            let (all_joined, mut halves) = (self.lock().unions + components.len() - 1, [Vec::new(), Vec::new()]);
            for component in components {
                halves[usize::from(halves[1].len() < halves[0].len())].extend(component);
            }
            halves.iter_mut().for_each(|half| half.sort_unstable());
            halves.sort_by_key(Vec::len);
            self.part.links_between(&halves[0], &halves[1], &|links| Ok(self.join(links).unions < all_joined))?;
            waiting.extend(halves);
        }
        Ok(())
    }

    fn components(&self, rows: Vec<Row>) -> Vec<Vec<Row>> {
        let parents = &mut self.lock().parents;
        let mut rooted = Vec::from_iter(rows.into_iter().map(|row| (root(parents, self.turns.of[row as usize]), row)));
        rooted.sort_unstable();
        rooted.chunk_by(|a, b| a.0 == b.0).map(|component| component.iter().map(|entry| entry.1).collect()).collect()
    }
}

impl Forest {
    fn join(&mut self, links: &[Link], turns: &Turns) {
        self.links += links.len();
        for link in links {
            let [a, b] = [link.from, link.to].map(|row| root(&mut self.parents, turns.of[row as usize]));
            if a != b {
                let (first, second) = (a.min(b) as usize, a.max(b) as usize);
                self.parents[second] = first as u32;
                self.sizes[first] += self.sizes[second];
                self.unions += 1;
                self.largest = self.largest.max(self.sizes[first] as usize);
            }
        }
    }

    fn has_giant(&self) -> bool {
        self.largest > self.parents.len() - self.parents.len() / 4
    }
}

/// Halves the path on its way.
fn root(parents: &mut [u32], mut turn: u32) -> u32 {
    while parents[turn as usize] != turn {
        parents[turn as usize] = parents[parents[turn as usize] as usize];
        turn = parents[turn as usize];
    }
    turn
}
