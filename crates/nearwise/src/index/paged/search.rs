//! One query's way through the pages of either tree. Only the items that the stored distances leave are unpacked.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashSet;

use super::info::PagedInfo;
use super::layout::{Entry, NOBODY, entries, lists};
use super::store::damaged;
use crate::classic::shared::{Known, Margin, Step, Stop, Stored, Visit, plane};
use crate::error::Result;
use crate::search::{Collector, Context, Kind, Positions, Probe};
use crate::spaces::packing::Item;

/// A query without its type.
pub trait Query {
    /// Lends `task` the query against these items.
    fn against(&self, items: &[Item], cx: &Context, task: &mut dyn FnMut(&mut dyn Probe) -> Step<()>) -> Step<()>;
}

pub struct Search<'a, 'c> {
    pub info: &'a PagedInfo,
    pub query: &'a dyn Query,
    pub stored: Stored,
    pub out: &'a mut Collector<'c>,
    pub cx: &'a Context<'a>,
    pub pages: HashSet<u32>,
}

/// A list, the gap to its items, and what is known of the centre above it.
struct Waiting {
    page: u32,
    owner: u32,
    gap: f32,
    parent: Known,
}

impl Search<'_, '_> {
    pub fn tree(&mut self) -> Step<()> {
        let (query, cx) = (self.query, self.cx);
        query.against(&[], cx, &mut |probe| self.descend(probe))
    }

    /// Measures only the items at these positions.
    pub fn scan(&mut self, positions: &[u32]) -> Step<()> {
        for &position in positions {
            let Some((page, length, item)) = self.info.find(position)? else { continue };
            self.count_page(page, length);
            self.visit(&[(position, &item)], true, |visit| visit.item(0))?;
        }
        Ok(())
    }

    /// Best first where the order matters, and otherwise depth first, which keeps the queue short.
    fn descend(&mut self, bare: &dyn Probe) -> Step<()> {
        let (margin, is_ordered) =
            (Margin::of(&self.stored.geometry), self.out.limit().is_some() || self.out.has_budget());
        let is_m_tree = self.info.header.kind == Kind::MTree;
        let (mut queue, mut turn) = (BinaryHeap::new(), 0_u64);
        let mut next = Some(Waiting { page: self.info.header.root, owner: NOBODY, gap: 0.0, parent: Known::NOTHING });
        while let Some(Waiting { page, owner, gap, parent }) = next {
            let radius = bare.pruning_radius(self.out.reach());
            if margin.bound(gap) > radius {
                break;
            }
            let bytes = self.info.page(page)?;
            self.count_page(page, bytes.value().len());
            let mut entries = entries(lists(bytes.value()).find(|list| list.0 == owner).ok_or_else(damaged)?.1)?;
            let is_inner = entries.iter().any(|entry| entry.below.is_some());
            *if is_inner { &mut self.out.cost.nodes } else { &mut self.out.cost.bins } += 1;
            let behind =
                |to_centre: f32, entry: &Entry<_>| (margin.bound(to_centre) - f64::from(entry.radius())) as f32;
            let unmeasured = |entry: &Entry<_>| behind(parent.gap(entry.to_parent, entry.to_parent), entry).max(gap);
            entries.retain(|entry| margin.bound(unmeasured(entry)) <= radius);

            self.visit(&Vec::from_iter(entries.iter().map(Entry::item)), !(is_m_tree && is_inner), |visit| {
                let mut rival = Known::NOTHING;
                for (row, entry) in (0..).zip(&entries) {
                    let gap = unmeasured(entry);
                    if !is_inner && visit.wants(row, gap) {
                        visit.item(row)?;
                    } else if is_inner && visit.reaches(gap) {
                        let own = visit.forward(row)?;
                        if let Some(below) = entry.below {
                            let gap = behind(own.least, entry).max(plane(own, rival, below.lead)).max(gap) + 0.0;
                            let owner = if is_m_tree { NOBODY } else { entry.position };
                            if visit.reaches(gap) {
                                let (order, known) =
                                    (if is_ordered { gap.to_bits() } else { 0 }, [own.least, own.most]);
                                turn += 1;
                                queue.push((
                                    Reverse(order),
                                    turn,
                                    below.page,
                                    owner,
                                    gap.to_bits(),
                                    known.map(f32::to_bits),
                                ));
                            }
                        }
                        rival = if is_m_tree || rival.most < own.most { rival } else { own };
                    }
                }
                Ok(())
            })?;
            next = queue.pop().map(|(_, _, page, owner, gap, known)| {
                let [least, most] = known.map(f32::from_bits);
                Waiting { page, owner, gap: f32::from_bits(gap), parent: Known { least, most, ..Known::NOTHING } }
            });
            self.cx.poll()?;
        }
        Ok(())
    }

    /// Copies of items have no position, so the collector never takes them.
    fn visit(&mut self, items: &[Item], are_own: bool, mut task: impl FnMut(&mut Visit) -> Step<()>) -> Step<()> {
        if items.is_empty() {
            return Ok(());
        }
        let positions = match are_own {
            true => Positions::one_each(items.iter().map(|item| item.0).collect()),
            false => Positions::grouped(vec![0; items.len() + 1], Vec::new()),
        };
        let (out, stored, cx) = (&mut *self.out, self.stored, self.cx);
        self.query
            .against(items, cx, &mut |probe| out.among(&positions, |out| task(&mut Visit::new(probe, out, stored, cx))))
    }

    fn count_page(&mut self, page: u32, length: usize) {
        if self.pages.insert(page) {
            self.out.cost.pages += self.info.header.extent(length).0 as u64;
        }
    }
}

/// A spent budget ends a search, and is no error.
pub fn ended(outcome: Step<()>) -> Result<()> {
    if let Err(Stop::Failed(error)) = outcome { Err(error) } else { Ok(()) }
}
