//! The M-tree in pages (Ciaccia, Patella and Zezula, 1997). A node is a page, and all but the root are half full.
//!
//! A batch goes down the tree together, so it reads and writes each page once. A node that has lost too much is
//! merged with its nearest sibling, and split again if need be.

use super::editor::Editor;
use super::layout::{Below, Entry, List, NO_PAGE, NOBODY, Page};
use super::ruler::Ruler;
use super::store::damaged;
use crate::classic::shared::{Ball, PROMOTIONS, choose, promote};
use crate::error::Result;
use crate::store::Row;

/// Fewer arrivals than this are not worth a thread.
const TASK: usize = 256;
/// A node of more entries is split again and again, so it tries fewer pairs.
const MANY: usize = 1024;

pub struct MTree<'a, 't> {
    pub editor: &'a mut Editor<'t>,
    pub ruler: &'a Ruler<'a>,
}

/// A node that is out of its page.
struct Node {
    /// Its entry in its parent.
    ball: Entry,
    entries: Vec<Entry>,
    /// Whether its centre is new, and so not yet measured against the parent's.
    is_new: bool,
}

fn balls<'e>(entries: impl IntoIterator<Item = &'e Entry>) -> Vec<Ball> {
    (0..).zip(entries).map(|(row, entry)| (row, entry.radius())).collect()
}

fn below(ball: &mut Entry) -> &mut Below {
    ball.below.get_or_insert_default()
}

impl MTree<'_, '_> {
    pub fn insert(&mut self, arrivals: Vec<Entry>) -> Result<()> {
        let mut root = self.root()?;
        self.admit(&mut root, self.editor.header.height, arrivals)?;
        self.put_root(root)
    }

    pub fn remove(&mut self, position: u32) -> Result<()> {
        let mut path = vec![self.editor.places.get(position)?];
        for _ in 1..self.editor.header.height {
            path.push(self.editor.parents.get(path[path.len() - 1])?);
        }
        self.editor.places.set(position, NO_PAGE);
        let mut root = self.root()?;
        self.dismiss(&mut root, &path[..path.len() - 1], position)?;
        self.put_root(root)
    }

    /// A centre is a copy, which outlives its item. The entry nearest to it takes its place.
    pub fn replace_removed_centres(&mut self) -> Result<()> {
        let mut root = self.root()?;
        self.recentre(&mut root, self.editor.header.height)?;
        self.put_root(root)
    }

    /// From the leaves up, so that each heir is an item that is still there.
    fn recentre(&mut self, node: &mut Node, height: usize) -> Result<()> {
        if height == 1 {
            return self.ruler.cx.poll();
        }
        for ball in std::mem::take(&mut node.entries) {
            let mut child = self.take(ball)?;
            self.recentre(&mut child, height - 1)?;
            if self.editor.places.find(child.ball.position)?.is_none() {
                let heir = child.entries.iter().min_by_key(|entry| entry.to_parent.to_bits()).ok_or_else(damaged)?;
                let (drift, ball) = (self.ruler.to(heir, [&child.ball])?[0], &mut child.ball);
                below(ball).radius = self.ruler.beyond(drift, ball.radius());
                (ball.position, ball.item, child.is_new) = (heir.position, heir.item.clone(), true);
                self.ruler.adopt(ball, &mut child.entries)?;
            }
            self.put_below(node, vec![child], false)?;
        }
        Ok(())
    }

    /// It has no centre, and an empty item stands for one.
    fn root(&mut self) -> Result<Node> {
        let below = Some(Below { page: self.editor.header.root, ..Below::default() });
        self.take(Entry { position: NOBODY, to_parent: 0.0, below, item: Vec::new(), home: NO_PAGE })
    }

    fn take(&mut self, mut ball: Entry) -> Result<Node> {
        let entries = std::mem::take(self.editor.list(below(&mut ball).page, NOBODY)?);
        Ok(Node { ball, entries, is_new: false })
    }

    /// Takes the arrivals into the node or below it, which may leave it too full.
    fn admit(&mut self, node: &mut Node, height: usize, arrivals: Vec<Entry>) -> Result<()> {
        if height == 1 {
            self.ruler.cx.advance(arrivals.len());
            node.entries.extend(arrivals);
            return Ok(());
        }
        let (balls, count) = (balls(&node.entries), node.entries.len());
        let choices = self.ruler.among(node.entries.iter().chain(&arrivals), |distances| {
            let rows = Vec::from_iter(count as Row..distances.rows as Row);
            let task =
                |rows: &[Row]| rows.iter().map(|&row| choose(&balls, row, distances)).collect::<Result<Vec<_>>>();
            self.ruler.cx.map(rows.chunks(TASK), task)
        })?;
        let mut groups = vec![Vec::new(); count];
        for (arrival, (at, to_parent)) in arrivals.into_iter().zip(choices.into_iter().flatten()) {
            let ball = below(&mut node.entries[at]);
            ball.radius = ball.radius.max(self.ruler.beyond(to_parent, 0.0));
            groups[at].push(Entry { to_parent, ..arrival });
        }
        let mut children = Vec::new();
        for (ball, group) in std::mem::take(&mut node.entries).into_iter().zip(groups) {
            if group.is_empty() {
                node.entries.push(ball);
                continue;
            }
            let mut child = self.take(ball)?;
            self.admit(&mut child, height - 1, group)?;
            children.push(child);
        }
        self.put_below(node, children, false)
    }

    /// `path` leads up from the item's leaf to a child of the node.
    fn dismiss(&mut self, node: &mut Node, path: &[u32], position: u32) -> Result<()> {
        let Some((&page, path)) = path.split_last() else {
            node.entries.retain(|entry| entry.position != position);
            return Ok(());
        };
        let at = node.entries.iter_mut().position(|ball| below(ball).page == page).ok_or_else(damaged)?;
        let mut child = self.take(node.entries.remove(at))?;
        self.dismiss(&mut child, path, position)?;
        if self.editor.header.weight_of_all(&child.entries) < self.editor.header.room() / 2 && !node.entries.is_empty()
        {
            let apart = self.ruler.to(&child.ball, &node.entries)?;
            let nearest = (0..apart.len()).min_by_key(|&at| apart[at].to_bits()).unwrap_or_default();
            let mut sibling = self.take(node.entries.remove(nearest))?;
            self.ruler.adopt(&sibling.ball, &mut child.entries)?;
            let ball = below(&mut sibling.ball);
            ball.radius = ball.radius.max(self.ruler.cover(&child.entries));
            sibling.entries.append(&mut child.entries);
            self.editor.free(page)?;
            self.editor.parents.set(page, NO_PAGE);
            child = sibling;
        }
        // Even halves, or the next removal might find one too thin again.
        self.put_below(node, vec![child], true)
    }

    /// Splits the children until they fit, puts them in pages, and enters them in the node.
    fn put_below(&mut self, node: &mut Node, mut children: Vec<Node>, evenly: bool) -> Result<()> {
        loop {
            let (header, ruler) = (&*self.editor.header, self.ruler);
            let full =
                Vec::from_iter(children.extract_if(.., |child| header.weight_of_all(&child.entries) > header.room()));
            if full.is_empty() {
                break;
            }
            let halves = ruler.cx.map(full, |child| {
                let weights = Vec::from_iter(child.entries.iter().map(|entry| header.weight(entry)));
                let total = weights.iter().sum::<usize>();
                let least = if evenly { total / 2 } else { (header.room() / 2).max(3 * total / 10) };
                child.split((&|at| weights[at], least), ruler)
            })?;
            children.extend(halves.into_iter().flatten());
        }
        let mut promoted = Vec::new();
        for child in children {
            if child.is_new { &mut promoted } else { &mut node.entries }.push(self.put(child)?);
        }
        if node.ball.position != NOBODY && !promoted.is_empty() {
            self.ruler.adopt(&node.ball, &mut promoted)?;
        }
        node.entries.extend(promoted);
        self.editor.relieve()
    }

    /// Gives its entry.
    fn put(&mut self, Node { mut ball, mut entries, .. }: Node) -> Result<Entry> {
        let own = below(&mut ball);
        own.radius = own.radius.min(self.ruler.cover(&entries));
        if own.page == NO_PAGE {
            own.page = self.editor.allocate(Page::default())?;
        }
        for entry in entries.iter_mut().filter(|entry| entry.home != own.page) {
            entry.home = own.page;
            match entry.below {
                Some(child) => self.editor.parents.set(child.page, own.page),
                None => self.editor.places.set(entry.position, own.page),
            }
        }
        self.editor.change(own.page)?.lists = vec![List { owner: NOBODY, entries }];
        Ok(ball)
    }

    fn put_root(&mut self, mut root: Node) -> Result<()> {
        while self.editor.header.weight_of_all(&root.entries) > self.editor.header.room() {
            let mut above =
                Node { ball: Entry { below: None, ..root.ball.clone() }, entries: Vec::new(), is_new: false };
            self.put_below(&mut above, vec![root], false)?;
            (root, self.editor.header.height) = (above, self.editor.header.height + 1);
        }
        if let [Entry { below: Some(only), .. }] = root.entries[..] {
            (self.editor.header.root, self.editor.header.height) = (only.page, self.editor.header.height - 1);
            self.editor.parents.set(only.page, NO_PAGE);
            return self.editor.free(below(&mut root.ball).page);
        }
        self.editor.header.root = below(&mut self.put(root)?).page;
        Ok(())
    }
}

impl Node {
    /// The first half keeps the page.
    fn split(mut self, weights: (&dyn Fn(usize) -> usize, usize), ruler: &Ruler) -> Result<[Self; 2]> {
        let tries = if self.entries.len() > MANY { PROMOTIONS / 4 } else { PROMOTIONS };
        let halves = ruler.among(&self.entries, |distances| {
            ruler.add_witnesses(distances)?;
            let random = distances.random(self.entries[self.entries.len() - 1].position as usize ^ self.entries.len());
            promote(&balls(&self.entries), weights, tries, random, distances)
        })?;
        let mut page = below(&mut self.ball).page;
        Ok(halves.map(|half| {
            let below = Some(Below { page: std::mem::take(&mut page), radius: f32::INFINITY, ..Below::default() });
            let ball = Entry { below, to_parent: 0.0, home: NO_PAGE, ..self.entries[half.centre].clone() };
            let member = |(at, to_parent): (usize, f32)| {
                let entry = &mut self.entries[at];
                Entry { to_parent, item: std::mem::take(&mut entry.item), ..*entry }
            };
            Self { ball, entries: half.members.into_iter().map(member).collect(), is_new: true }
        }))
    }
}
