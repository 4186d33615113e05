//! All the pairs at once.

use super::part::Part;
use super::parts;
use super::searchable::Joinable;
use super::sorter::Sorter;
use super::terms::Terms;
use crate::error::{Error, Result};
use crate::search::{Allowance, Context, Link, Watcher};
use crate::store::Row;

/// Two positions and a distance, as returned.
pub const PAIR_BYTES: usize = 24;

/// Pairs of items, ordered by `i` and then by `j`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Pairs {
    /// The lower position of each pair.
    pub i: Vec<usize>,
    /// The higher one.
    pub j: Vec<usize>,
    /// The distance between them.
    pub distances: Vec<f64>,
}

impl Pairs {
    /// The number of pairs.
    pub fn len(&self) -> usize {
        self.distances.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Each pair as `(i, j, distance)`.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (usize, usize, f64)> {
        (0..self.len()).map(|at| (self.i[at], self.j[at], self.distances[at]))
    }
}

pub fn all(index: &dyn Joinable, terms: &Terms, limit: Option<usize>, watcher: Option<Watcher>) -> Result<Pairs> {
    let allowance = || Allowance::new(limit).for_hits_of(PAIR_BYTES);
    let attempt = |wary| {
        let join = Listing { sorter: Sorter::new(index.issued()), allowance: allowance(), wary };
        let cx = index.context(watcher, index.positions().items());
        parts::for_each(index, terms, &cx, &|part| join.take(part))?;
        join.sorter.finish(&cx)
    };
    let wary = limit.is_none() && terms.symmetric.is_none() && !terms.is_costly;
    match attempt(wary) {
        // The pace may have misled. Counting takes no memory, and settles it.
        Err(Error::TooLarge { .. }) if wary => {
            let mut request = terms.request();
            request.watcher = watcher;
            let positions = (0..index.issued()).filter(|&position| index.rows()[position] != Row::MAX);
            let counts = positions.zip(index.count_each(&request)?).filter(|item| terms.is_open(item.0));
            allowance().check(counts.map(|item| item.1).sum::<usize>() / 2)?;
            attempt(false)
        }
        outcome => outcome,
    }
}

struct Listing {
    sorter: Sorter,
    allowance: Allowance,
    /// Whether to stop once the pairs come at a pace that would pass the allowance.
    wary: bool,
}

impl Listing {
    fn take(&self, part: &Part) -> Result<()> {
        if part.positions.items() > part.len() {
            self.take_piles(part)?;
        }
        part.links(&|links| self.take_links(part, links).map(|()| true)).map(drop)
    }

    /// The pairs of identical items.
    fn take_piles(&self, part: &Part) -> Result<()> {
        for row in 0..part.len() as Row {
            if let pile @ [_, _, ..] = part.positions.of(row)
                && let distance = part.distance(row, row)?
                && part.terms.admits(distance)
            {
                self.allowance.charge(pile.len() * (pile.len() - 1) / 2)?;
                (1..pile.len()).try_for_each(|at| self.spread(pile[at], &pile[..at], distance, part.cx))?;
            }
        }
        Ok(())
    }

    fn take_links(&self, part: &Part, links: &[Link]) -> Result<()> {
        let positions = part.positions;
        let size = |link: &Link| positions.of(link.from).len() * positions.of(link.to).len();
        let total = if positions.is_one_each() { links.len() } else { links.iter().map(size).sum() };
        self.allowance.charge(total)?;
        if self.wary {
            self.allowance.check_pace(part.progress.share_done())?;
        }
        let (entries, is_one_each) = (positions.entries(), positions.is_one_each());
        let first = |row: Row| if is_one_each { entries[row as usize] } else { positions.of(row)[0] };
        self.sorter.add(links.len(), |at| (first(links[at].from), first(links[at].to), links[at].distance));
        if total == links.len() {
            return Ok(());
        }
        for link in links.iter().filter(|link| size(link) > 1) {
            let (ours, theirs) = (positions.of(link.from), positions.of(link.to));
            self.spread(ours[0], &theirs[1..], link.distance, part.cx)?;
            ours[1..].iter().try_for_each(|&one| self.spread(one, theirs, link.distance, part.cx))?;
        }
        Ok(())
    }

    fn spread(&self, one: u32, others: &[u32], distance: f64, cx: &Context) -> Result<()> {
        self.sorter.add(others.len(), |at| (one, others[at], distance));
        if others.len() > 64 { cx.poll() } else { Ok(()) }
    }
}
