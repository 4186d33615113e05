//! The leader algorithm (Hartigan, 1975).
//!
//! Where links are few, one join finds them all. Where they are many, most items are taken before their turn and need
//! not ask. So the next ungrouped ones ask in waves, which widen while few of their queries are wasted.

use std::sync::Mutex;

use super::Turns;
use crate::error::Result;
use crate::join::part::{Part, Taker};
use crate::search::{Link, Positions};
use crate::store::Row;

/// The links that may be held: so many for each row, within these bounds, but at least one for each.
const LINKS_FOR_EACH: usize = 16;
const LINKS: (usize, usize) = (if cfg!(test) { 0 } else { 1 << 18 }, 1 << 25);

struct Leading<'a> {
    turns: &'a Turns,
    /// By turn.
    heads: Vec<u32>,
    /// By row: whether it is ungrouped.
    open: Vec<bool>,
    most_links: usize,
}

/// For each turn, that of its leader.
pub fn heads(part: &Part, turns: &Turns) -> Result<Vec<u32>> {
    let rows = part.len();
    let most_links = (LINKS_FOR_EACH * rows).clamp(LINKS.0, LINKS.1).max(rows);
    let mut leading = Leading { turns, heads: (0..rows as u32).collect(), open: vec![true; rows], most_links };
    // Waves never measure from an item that is taken, which spares calls.
    if !part.terms.is_costly
        && let Some(links) = leading.gather(false, |taker| part.links(taker))?
    {
        leading.follow(&links);
    } else {
        leading.ask_in_waves(part)?;
    }
    Ok(leading.heads)
}

impl Leading<'_> {
    /// The links of a search in order, each as the earlier turn above the later; `None` if there are too many.
    /// Where they come `from_both` ends, that from the earlier counts.
    fn gather(&self, from_both: bool, search: impl FnOnce(Taker) -> Result<bool>) -> Result<Option<Vec<u64>>> {
        let key = |link: &Link| {
            let (a, b) = (self.turns.of[link.from as usize], self.turns.of[link.to as usize]);
            (a < b || !from_both).then_some(u64::from(a.min(b)) << 32 | u64::from(a.max(b)))
        };
        let all = Mutex::new(Vec::new());
        let is_complete = search(&|links| {
            let mut all = all.lock().expect("adding links cannot panic");
            let fits = all.len() + links.len() <= self.most_links;
            all.extend(links.iter().take_while(|_| fits).filter_map(key));
            Ok(fits)
        })?;
        Ok(is_complete.then(|| {
            let mut all = all.into_inner().expect("adding links cannot panic");
            all.sort_unstable();
            all
        }))
    }

    /// By the time that a turn's own links come, all that could take it have had theirs.
    fn follow(&mut self, links: &[u64]) {
        for &link in links {
            let (earlier, later) = ((link >> 32) as u32, link as u32);
            if self.heads[earlier as usize] == earlier && self.heads[later as usize] == later {
                self.heads[later as usize] = earlier;
                self.open[self.turns.rows[later as usize] as usize] = false;
            }
        }
    }

    fn ask_in_waves(&mut self, part: &Part) -> Result<()> {
        let (rows, places) = (&self.turns.rows, Positions::one_each((0..part.len() as Row).collect()));
        let widest = if part.terms.is_costly { 16 * part.cx.threads - 15 } else { 1 << 16 };
        let (mut next, mut width) = (0, 1);
        loop {
            let wave = Vec::from_iter((next..rows.len()).filter(|&turn| self.open[rows[turn] as usize]).take(width));
            let Some(&last) = wave.last() else { return Ok(()) };
            let mut queries = Vec::from_iter(wave.iter().map(|&turn| rows[turn]));
            queries.sort_unstable();
            let Some(links) = self.gather(true, |taker| part.links_from(&queries, &self.open, &places, taker))? else {
                width = wave.len().div_ceil(4);
                continue;
            };
            self.follow(&links);
            let leaders = queries.iter().filter(|&&row| std::mem::take(&mut self.open[row as usize])).count();
            if 2 * leaders <= wave.len() {
                width = wave.len().div_ceil(2);
            } else if 4 * links.len() < self.most_links {
                width = widest.min(2 * width);
            }
            part.progress.advance(last + 1 - next);
            next = last + 1;
        }
    }
}
