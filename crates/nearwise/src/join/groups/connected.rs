//! Connected components, by union-find over the links as they are found.
//!
//! Where links abound, one component soon holds most rows. Any link that still matters has an end outside it, so only
//! those rows go on to ask, as in Afforest (Sutton, Ben-Nun and Barak, 2018).

use std::sync::Mutex;

use super::Turns;
use crate::error::Result;
use crate::join::part::Part;
use crate::search::{Link, Positions};
use crate::store::Row;

/// With fewer links than this for each row, the join is cheap enough to finish.
const ABUNDANT: usize = if cfg!(test) { 1 } else { 16 };

/// Over turns. No parent comes after its child.
struct Forest {
    parents: Vec<u32>,
    /// Of each root's component.
    sizes: Vec<u32>,
    largest: usize,
    links: usize,
}

/// For each turn, the first turn of its component.
pub fn heads(part: &Part, turns: &Turns) -> Result<Vec<u32>> {
    let rows = part.len();
    let forest = Mutex::new(Forest { parents: (0..rows as u32).collect(), sizes: vec![1; rows], largest: 1, links: 0 });
    let lock = || forest.lock().expect("joining trees cannot panic");
    let is_complete = part.links(&|links| {
        let forest = &mut *lock();
        forest.join(links, turns);
        // A user's function is measured one way only, and these rows would ask both ways.
        let has_giant = !part.terms.is_costly && forest.largest > rows - rows / 4 && forest.links > ABUNDANT * rows;
        Ok(forest.largest < rows && !has_giant)
    })?;
    if !is_complete && lock().largest < rows {
        let (outsiders, places) = (lock().outsiders(turns), Positions::one_each((0..rows as Row).collect()));
        part.links_from(&outsiders, &vec![true; rows], &places, &|links| {
            let forest = &mut *lock();
            forest.join(links, turns);
            Ok(forest.largest < rows)
        })?;
    }
    let mut parents = std::mem::take(&mut lock().parents);
    (0..rows).for_each(|turn| parents[turn] = parents[parents[turn] as usize]);
    Ok(parents)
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
                self.largest = self.largest.max(self.sizes[first] as usize);
            }
        }
    }

    /// The rows beyond the largest component, which must hold over half of all.
    fn outsiders(&mut self, turns: &Turns) -> Vec<Row> {
        let mut size = |row: Row| self.sizes[root(&mut self.parents, turns.of[row as usize]) as usize] as usize;
        (0..turns.of.len() as Row).filter(|&row| size(row) < self.largest).collect()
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
