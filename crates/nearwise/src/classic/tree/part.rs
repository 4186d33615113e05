//! The items of a node while it is being split, and the ways in which rules split them.

use crate::classic::Distances;
use crate::classic::bounds::{CAP, Pair, narrow};
use crate::error::Result;
use crate::store::Row;

/// A pivot, and each item's distances with it.
pub struct Column {
    pub pivot: Row,
    /// The pivot's place among the items, if it is one of them.
    pub place: Option<usize>,
    pub pairs: Vec<Pair>,
}

/// An item is named by its place in `rows`, and a pivot by its slot in the trail.
pub struct Part<'a> {
    pub distances: &'a Distances<'a>,
    /// In a random order, which is also the order of insertion.
    pub rows: Vec<Row>,
    pub depth: usize,
    /// What the parent's [`Cell`] said.
    pub centre: Option<usize>,
    pub tag: usize,
    pub(super) trail: Vec<Column>,
    /// The items that need no place below: pivots, and those set aside.
    pub(super) taken: Vec<bool>,
    /// How many ancestors split off almost nothing.
    pub(super) stalls: usize,
    /// Whether no other part is being split, so that this one may use all cores.
    pub(super) alone: bool,
}

/// A child to be. Items that are in no cell become members of the node itself.
#[derive(Default)]
pub struct Cell {
    pub items: Vec<usize>,
    pub centre: Option<usize>,
    /// For the rule's own use.
    pub tag: usize,
}

impl From<Vec<usize>> for Cell {
    fn from(items: Vec<usize>) -> Self {
        Self { items, ..Self::default() }
    }
}

impl Part<'_> {
    /// Makes any row a pivot of this node, and gives its slot.
    pub fn pivot(&mut self, pivot: Row) -> Result<usize> {
        let pairs = match self.trail.iter().find(|column| column.pivot == pivot) {
            Some(column) => column.pairs.clone(),
            None if self.alone => self.distances.measure_widely(pivot, &self.rows)?,
            None => self.distances.measure(pivot, &self.rows)?,
        };
        let place = self.rows.iter().position(|&row| row == pivot);
        self.set_aside(place);
        self.trail.push(Column { pivot, place, pairs });
        Ok(self.trail.len() - 1)
    }

    pub fn pivot_at(&mut self, item: usize) -> Result<usize> {
        self.pivot(self.rows[item])
    }

    /// Makes a 1-Lipschitz function a pivot of this node. One that may rise at any rate bounds only lower values.
    pub fn function(&mut self, id: u32, values: &[f64], may_rise: bool) {
        let pair = |&value: &f64| Pair { to: narrow(value), from: if may_rise { -CAP } else { narrow(value) } };
        let pairs = values.iter().map(pair).collect();
        self.trail.push(Column { pivot: id, place: None, pairs });
    }

    pub fn set_aside(&mut self, items: impl IntoIterator<Item = usize>) {
        items.into_iter().for_each(|item| self.taken[item] = true);
    }

    pub fn pivot_row(&self, slot: usize) -> Row {
        self.trail[slot].pivot
    }

    #[inline]
    pub fn pair(&self, slot: usize, item: usize) -> Pair {
        self.trail[slot].pairs[item]
    }

    /// The distance from an item to a pivot.
    #[inline]
    pub fn distance(&self, slot: usize, item: usize) -> f32 {
        self.pair(slot, item).to
    }

    /// The items that are left to split. Duplicates of these pivots are not: they stay with the node.
    pub fn rest(&self, slots: &[usize]) -> Vec<usize> {
        let is_left =
            |&item: &usize| !self.taken[item] && slots.iter().all(|&slot| self.pair(slot, item).apart() > 0.0);
        (0..self.rows.len()).filter(is_left).collect()
    }

    /// The first of the items that are farthest from the nearest of these pivots.
    pub fn farthest(&self, slots: &[usize], items: &[usize]) -> Option<usize> {
        let clearance = |item| slots.iter().map(|&slot| self.pair(slot, item).apart()).fold(f32::INFINITY, f32::min);
        items.iter().rev().copied().max_by_key(|&item| clearance(item).to_bits())
    }

    /// Takes up to `count` pivots, each the farthest from the earlier ones among the first `sample` items left.
    pub fn far_pivots(&mut self, count: usize, sample: usize) -> Result<Vec<usize>> {
        let (mut slots, mut rest) = (Vec::new(), self.rest(&[]));
        while slots.len() < count
            && let Some(item) = self.farthest(&slots, &rest[..sample.min(rest.len())])
        {
            let slot = self.pivot_at(item)?;
            rest.retain(|&item| self.pair(slot, item).apart() > 0.0);
            slots.push(slot);
        }
        Ok(slots)
    }

    /// A cell for each of these pivots, of the items left that are nearest to it.
    pub fn nearest_cells(&self, slots: &[usize]) -> Vec<Cell> {
        let mut cells: Vec<_> = slots.iter().map(|&slot| Cell { centre: Some(slot), ..Cell::default() }).collect();
        self.rest(slots).into_iter().for_each(|item| self.join_nearest(item, &mut cells));
        cells
    }

    /// A tie goes to the smallest cell, so that equal distances still split.
    pub fn join_nearest(&self, item: usize, cells: &mut [Cell]) {
        let key = |cell: &&mut Cell| (cell.centre.map(|slot| self.distance(slot, item).to_bits()), cell.items.len());
        if let Some(cell) = cells.iter_mut().min_by_key(key) {
            cell.items.push(item);
        }
    }

    /// Cuts items at quantiles of their distance to a pivot. Ties are split by rank, so every cut makes progress.
    pub fn quantiles(&self, slot: usize, items: Vec<usize>, arity: usize, inner_share: f64) -> Vec<Vec<usize>> {
        cut_by_rank(items, |item| self.distance(slot, item), arity, inner_share)
    }
}

/// Cuts items into `arity` runs of rising `key`. The first takes `first_share` of them, and the others equal shares.
pub fn cut_by_rank(items: Vec<usize>, key: impl Fn(usize) -> f32, arity: usize, first_share: f64) -> Vec<Vec<usize>> {
    let mut keyed: Vec<_> = items.into_iter().map(|item| (key(item), item)).collect();
    let order = |a: &(f32, usize), b: &(f32, usize)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
    let arity = arity.min(keyed.len());
    if arity > 4 {
        keyed.sort_unstable_by(order);
    }
    let (mut runs, mut left) = (Vec::with_capacity(arity), &mut keyed[..]);
    for later in (0..arity).rev() {
        let share = if runs.is_empty() && later > 0 { first_share } else { 1.0 / (later + 1) as f64 };
        let size = ((left.len() as f64 * share).round() as usize).clamp(1, left.len() - later);
        if arity <= 4 && later > 0 {
            left.select_nth_unstable_by(size, order);
        }
        let mut run: Vec<_> = left[..size].iter().map(|keyed| keyed.1).collect();
        run.sort_unstable();
        runs.push(run);
        left = &mut left[size..];
    }
    runs
}
