//! The dynamic SAT in pages (Navarro and Reyes, 2009).
//!
//! The lists of neighbours lie in depth-first order, so a subtree fills consecutive pages, and no list crosses one.
//! A page that is too full or too empty shares with those beside it. No neighbour takes more than a fixed share of its
//! list's items, so the height is logarithmic in any order of arrival. A removed item's place goes to a leaf below it,
//! and the bounds widen by the distance between the two.

use super::editor::Editor;
use super::layout::{Below, Entry, Header, List, NO_PAGE, NOBODY, Page};
use super::ruler::Ruler;
use super::store::damaged;
use crate::classic::shared::{CAP, Distances, is_neighbour};
use crate::error::Result;
use crate::store::Row;

/// A neighbour takes three quarters of the items below its list, and this many more.
const SLACK: usize = 2;
/// So many arrivals at a list repay the witnesses that test a claimed metric.
const AUDITED: usize = 16;

pub struct SaTree<'a, 't> {
    pub editor: &'a mut Editor<'t>,
    pub ruler: &'a Ruler<'a>,
}

fn count(entry: &Entry) -> usize {
    entry.below.map_or(0, |below| below.count as usize)
}

impl SaTree<'_, '_> {
    /// A batch goes down together, in a random order.
    pub fn insert(&mut self, mut arrivals: Vec<Entry>) -> Result<()> {
        fastrand::Rng::with_seed(self.ruler.seed ^ self.editor.header.issued as u64).shuffle(&mut arrivals);
        arrivals.iter_mut().for_each(|arrival| arrival.to_parent = CAP);
        let mut waiting = vec![(NOBODY, 1, arrivals)];
        while let Some((owner, depth, arrivals)) = waiting.pop() {
            let page = self.page_below(owner)?;
            let mut list = std::mem::take(self.editor.list(page, owner)?);
            let (earlier, header, ruler) = (list.len(), &*self.editor.header, self.ruler);
            let fates = ruler.among(list.iter().chain(&arrivals), |distances| {
                if arrivals.len() >= AUDITED {
                    ruler.add_witnesses(distances)?;
                }
                meet(&list, &arrivals, header, distances)
            })?;
            let mut cells = vec![Vec::new(); earlier];
            for (arrival, fate) in arrivals.into_iter().zip(fates) {
                let Some((at, to_parent, lead)) = fate else {
                    self.editor.places.set(arrival.position, page);
                    list.push(Entry { home: page, ..arrival });
                    cells.push(Vec::new());
                    continue;
                };
                let below = list[at].below.get_or_insert_default();
                below.radius = below.radius.max(ruler.beyond(to_parent, 0.0));
                (below.count, below.lead) = (below.count + 1, below.lead.max(lead));
                cells[at].push(Entry { to_parent, ..arrival });
            }
            ruler.cx.advance(list.len() - earlier);
            let filled = list.iter().zip(cells).filter(|cell| !cell.1.is_empty());
            waiting.extend(filled.map(|(entry, cell)| (entry.position, depth + 1, cell)));
            *self.editor.list(page, owner)? = list;
            self.editor.header.height = self.editor.header.height.max(depth);
            self.balance(page, false)?;
        }
        Ok(())
    }

    pub fn remove(&mut self, position: u32) -> Result<()> {
        let removed = self.entry(position)?.1.clone();
        let mut leaf = removed.clone();
        while let Some(below) = leaf.below {
            let list = self.editor.list(below.page, leaf.position)?;
            let apart = self.ruler.to(&removed, &*list)?;
            leaf = list[(0..list.len()).min_by_key(|&at| apart[at].to_bits()).ok_or_else(damaged)?].clone();
        }
        let (heir, (thinned, owner)) = (leaf.position, self.detach(leaf.position)?);
        if heir != position {
            self.replace(&removed, leaf)?;
        }
        self.recount(if owner == position { heir } else { owner })?;
        self.balance(thinned, true)?;
        self.editor.places.find(heir)?.map_or(Ok(()), |page| self.balance(page, true))
    }

    /// The owner of an item's list, and its entry there.
    fn entry(&mut self, position: u32) -> Result<(u32, &mut Entry)> {
        let lists = self.editor.change(self.editor.places.get(position)?)?.lists.iter_mut();
        let mut entries = lists.flat_map(|List { owner, entries }| entries.iter_mut().map(|entry| (*owner, entry)));
        entries.find(|entry| entry.1.position == position).ok_or_else(damaged)
    }

    /// The page of an item's neighbours. A new list follows that of the item, which keeps the order depth-first.
    fn page_below(&mut self, position: u32) -> Result<u32> {
        if position == NOBODY {
            return Ok(self.editor.header.root);
        }
        let (owner, Entry { below, home, .. }) = self.entry(position)?;
        let (below, home) = (below.get_or_insert_default(), *home);
        if below.page != NO_PAGE {
            return Ok(below.page);
        }
        below.page = home;
        let lists = &mut self.editor.change(home)?.lists;
        let at = lists.iter().position(|list| list.owner == owner).ok_or_else(damaged)?;
        lists.insert(at + 1, List { owner: position, entries: Vec::new() });
        Ok(home)
    }

    /// Takes a leaf out of its list, and gives the page and the owner of that.
    fn detach(&mut self, position: u32) -> Result<(u32, u32)> {
        let (owner, &mut Entry { home, .. }) = self.entry(position)?;
        self.editor.places.set(position, NO_PAGE);
        let list = self.editor.list(home, owner)?;
        list.retain(|entry| entry.position != position);
        if list.is_empty() && owner != NOBODY {
            self.editor.change(home)?.lists.retain(|list| list.owner != owner);
            self.entry(owner)?.1.below = None;
        }
        Ok((home, owner))
    }

    /// From this item up, each has one fewer below it, and maybe a smaller radius.
    fn recount(&mut self, mut position: u32) -> Result<()> {
        while position != NOBODY {
            let (owner, &mut Entry { below, .. }) = self.entry(position)?;
            if let Some(below) = below {
                let radius = below.radius.min(self.ruler.cover(self.editor.list(below.page, position)?));
                self.entry(position)?.1.below = Some(Below { count: below.count - 1, radius, ..below });
            }
            position = owner;
        }
        Ok(())
    }

    /// Puts a detached leaf in the place of an item that was above it.
    fn replace(&mut self, removed: &Entry, mut leaf: Entry) -> Result<()> {
        let (ruler, position) = (self.ruler, removed.position);
        let drift = ruler.to(&leaf, [removed])?[0];
        let (owner, &mut Entry { below, home, .. }) = self.entry(position)?;
        leaf = Entry { below, home, to_parent: CAP, ..leaf };
        if owner != NOBODY {
            leaf.to_parent = ruler.to(self.entry(owner)?.1, [&leaf])?[0];
        }
        if let Some(below) = below {
            let lists = &mut self.editor.change(below.page)?.lists;
            let list = lists.iter_mut().find(|list| list.owner == position).ok_or_else(damaged)?;
            list.owner = leaf.position;
            ruler.adopt(&leaf, &mut list.entries)?;
            let radius = ruler.beyond(drift, below.radius).min(ruler.cover(&list.entries));
            leaf.below.iter_mut().for_each(|below| below.radius = radius);
        }
        self.editor.places.set(position, NO_PAGE);
        self.editor.places.set(leaf.position, home);
        let list = self.editor.list(home, owner)?;
        let at = list.iter().position(|entry| entry.position == position).ok_or_else(damaged)?;
        list[at] = leaf;
        let later = list[at..].iter_mut().filter_map(|entry| entry.below.as_mut());
        later.for_each(|below| below.lead = ruler.beyond(drift, below.lead));
        Ok(())
    }

    /// If the page is too full, or after a removal under half full, deals its lists and those beside it out again.
    fn balance(&mut self, page: u32, has_shrunk: bool) -> Result<()> {
        let (weight, room) =
            (self.editor.weigh(page, |header, page| header.weight_of_lists(&page.lists))?, self.editor.header.room());
        if weight <= room && (weight >= room / 2 || !has_shrunk) {
            return self.editor.relieve();
        }
        let [before, after] = self.editor.read(page)?.beside;
        let mut pages = Vec::from_iter([before, page, after].into_iter().filter(|&page| page != NO_PAGE));
        let ends = [self.editor.read(pages[0])?.beside[0], self.editor.read(pages[pages.len() - 1])?.beside[1]];
        let mut lists = Vec::new();
        for &page in &pages {
            lists.append(&mut self.editor.change(page)?.lists);
        }
        let runs = deal(lists, self.editor.header);
        pages.drain(runs.len().min(pages.len())..).try_for_each(|page| self.editor.free(page))?;
        while pages.len() < runs.len() {
            pages.push(self.editor.allocate(Page::default())?);
        }
        if ends[1] != NO_PAGE {
            self.editor.change(ends[1])?.beside[0] = pages[pages.len() - 1];
        }
        let (chain, mut moved) = ([&ends[..1], &pages, &ends[1..]].concat(), Vec::new());
        for (&[before, page, after], mut lists) in chain.array_windows().zip(runs) {
            for list in lists.iter_mut().filter(|list| list.entries.first().is_some_and(|entry| entry.home != page)) {
                moved.push((list.owner, page));
                for entry in &mut list.entries {
                    entry.home = page;
                    self.editor.places.set(entry.position, page);
                }
            }
            *self.editor.change(page)? = Page { beside: [before, after], lists };
        }
        // The first list never moves. Other owners are in these pages, or on one path above them.
        for (owner, page) in moved {
            self.entry(owner)?.1.below.get_or_insert_default().page = page;
        }
        self.editor.relieve()
    }
}

/// For each arrival, nothing if it becomes a neighbour. Otherwise the one below which it goes, its distance to that,
/// and by how much it is nearer to an earlier one.
fn meet(
    list: &[Entry],
    arrivals: &[Entry],
    header: &Header,
    distances: &Distances,
) -> Result<Vec<Option<(usize, f32, f32)>>> {
    let (mut rows, mut counts) = (Vec::from_iter(0..list.len() as Row), Vec::from_iter(list.iter().map(count)));
    let (mut weight, mut total) = (header.weight_of_all(list), counts.iter().sum::<usize>());
    let fate = |(row, arrival): (Row, &Entry)| {
        let apart = Vec::from_iter(distances.measure(row, &rows)?.iter().map(|pair| pair.from));
        // A tie goes to the smallest, so that equal distances still split.
        let key = |&at: &usize| (apart[at].to_bits(), counts[at]);
        let is_open = |&at: &usize| counts[at] <= total - total / 4 + SLACK;
        let is_refused = !(0..rows.len()).min_by_key(key).is_some_and(|at| is_open(&at));
        let has_room = rows.len() < header.arity && weight < header.room() / 3;
        // Copies of the node stay beside it while they can, and so make no chain.
        let stays = is_refused || arrival.to_parent == 0.0 || is_neighbour(arrival.to_parent, apart.iter().copied());
        let Some(at) = (0..rows.len()).filter(is_open).min_by_key(key).filter(|_| !(has_room && stays)) else {
            rows.push(row);
            counts.push(0);
            weight += header.weight(arrival);
            return Ok(None);
        };
        (counts[at], total) = (counts[at] + 1, total + 1);
        let lead = apart[..at].iter().map(|earlier| apart[at] - earlier).fold(0.0, f32::max);
        Ok(Some((at, apart[at], if lead > 0.0 { lead.next_up() } else { lead })))
    };
    (list.len() as Row..).zip(arrivals).map(fate).collect()
}

/// Cuts lists into even runs that each fit a page, and if they are several leave a little room. There is one at least.
fn deal(lists: Vec<List>, header: &Header) -> Vec<Vec<List>> {
    let weights = Vec::from_iter(lists.chunks(1).map(|list| header.weight_of_lists(list)));
    let (room, total) = (header.room(), weights.iter().sum::<usize>());
    // A remainder would make a page that is nearly empty, so all runs get shorter instead.
    let lengths = |count: usize| {
        let (mut lengths, mut held, mut left) = (vec![0], 0, total);
        for &weight in &weights {
            let share = (held + left) / (count + 1 - lengths.len());
            if held > 0 && (held + weight > room || held + weight / 2 > share) {
                (lengths.len() < count).then(|| lengths.push(0))?;
                held = 0;
            }
            *lengths.last_mut()? += 1;
            (held, left) = (held + weight, left - weight);
        }
        Some(lengths)
    };
    let least = if total <= room { 1 } else { total.div_ceil(room - room / 8) };
    let (lengths, mut lists) = ((least..).find_map(lengths).unwrap_or_default(), lists.into_iter());
    lengths.into_iter().map(|length| lists.by_ref().take(length).collect()).collect()
}
