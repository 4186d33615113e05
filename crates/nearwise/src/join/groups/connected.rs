//! Connected components, by union-find over the links as they are found.

use std::sync::Mutex;

use super::Turns;
use crate::error::Result;
use crate::join::part::Part;

/// For each turn, the first turn of its component.
pub fn heads(part: &Part, turns: &Turns) -> Result<Vec<u32>> {
    // No parent comes after its child.
    let forest = Mutex::new((Vec::from_iter(0..part.len() as u32), part.len()));
    part.links(&|links| {
        let (parents, components) = &mut *forest.lock().expect("joining trees cannot panic");
        for link in links {
            let (a, b) = (root(parents, turns.of[link.from as usize]), root(parents, turns.of[link.to as usize]));
            parents[a.max(b) as usize] = a.min(b);
            *components -= usize::from(a != b);
        }
        Ok(*components > 1)
    })?;
    let (mut parents, _) = forest.into_inner().expect("joining trees cannot panic");
    (0..parents.len()).for_each(|turn| parents[turn] = parents[parents[turn] as usize]);
    Ok(parents)
}

/// Halves the path on its way.
fn root(parents: &mut [u32], mut turn: u32) -> u32 {
    while parents[turn as usize] != turn {
        parents[turn as usize] = parents[parents[turn as usize] as usize];
        turn = parents[turn as usize];
    }
    turn
}
