//! A segment: the items of a range of positions with their structure, which never change, and its tombstones.

use std::ops::{Deref, Range};
use std::sync::Arc;
use std::time::Instant;

use super::{duplicates, planner};
use crate::classic::Scan;
use crate::error::{Error, Result, sound_rows};
use crate::search::{Context, Lazy, Method, Plan, Positions, Searcher, Space, Tombstones, Tuned, Wish};
use crate::store::Row;

pub struct Segment<S: Space> {
    built: Arc<Built<S>>,
    pub removed: Arc<Tombstones>,
}

pub struct Built<S: Space> {
    pub space: S,
    pub searcher: Box<dyn Searcher<S>>,
    pub positions: Positions,
    /// No position lies outside.
    pub span: Range<u32>,
    pub plan: Plan,
    pub build_seconds: f64,
    /// For the few calls that start from positions.
    pub inverse: Lazy<Inverse>,
}

/// From positions to rows.
pub enum Inverse {
    /// For each position of the span; `Row::MAX` where it has no item.
    Dense(Vec<Row>),
    /// In order, where most of the span was removed.
    Sparse(Vec<(u32, Row)>),
}

impl<S: Space> Clone for Segment<S> {
    fn clone(&self) -> Self {
        Self { built: self.built.clone(), removed: self.removed.clone() }
    }
}

impl<S: Space> Deref for Segment<S> {
    type Target = Built<S>;

    #[inline(always)]
    fn deref(&self) -> &Built<S> {
        &self.built
    }
}

impl<S: Space> From<Built<S>> for Segment<S> {
    fn from(built: Built<S>) -> Self {
        Self { removed: Tombstones::starting_at(built.span.start).into(), built: built.into() }
    }
}

impl<S: Space> Segment<S> {
    /// Of the sound rows of a space. `numbers` ascend, and are their positions unless those are the rows themselves.
    /// Without a wish the rows are scanned as they lie.
    pub fn build(mut space: S, numbers: Option<&[u32]>, wish: Option<&Wish>, cx: &Context) -> Result<Self> {
        let began = Instant::now();
        let span = match numbers {
            Some([first, .., last] | [first @ last]) => *first..last + 1,
            _ => 0..space.rows() as u32,
        };
        let valid = sound_rows(space.rows(), space.flaws());
        let merged = wish.map_or(Ok(None), |_| duplicates::merge(&space, &valid, cx))?;
        let positions = merged.unwrap_or_else(|| Positions::one_each(valid));
        if positions.rows() < space.rows() {
            let firsts: Vec<Row> = (0..positions.rows() as Row).map(|row| positions.of(row)[0]).collect();
            space = space.gather(&firsts, cx)?;
        }
        let Tuned { space, order, searcher, plan } = match wish {
            Some(wish) => planner::build(space, wish, cx).map_err(|error| renumbered(error, &positions, numbers))?,
            None => Tuned { space, order: None, searcher: Box::new(Scan), plan: Plan::as_asked(&Method::scan()) },
        };
        let mut positions = order.map(|order| positions.reordered(order)).unwrap_or(positions);
        if let Some(numbers) = numbers.filter(|_| span.end as usize != span.len() || span.len() != positions.items()) {
            positions.positions = positions.positions.iter().map(|&row| numbers[row as usize]).collect();
        }
        let (inverse, build_seconds) = (Lazy::default(), began.elapsed().as_secs_f64());
        Ok(Built { space, searcher, positions, span, plan, build_seconds, inverse }.into())
    }

    /// One segment of all that is live in these neighbours.
    pub fn merge(segments: &[Self], wish: Option<&Wish>, cx: &Context) -> Result<Self> {
        let (mut numbers, mut lists) = (Vec::with_capacity(segments.iter().map(Self::len).sum()), Vec::new());
        for segment in segments {
            let mut rows = Vec::with_capacity(segment.len());
            segment.each_item(0..usize::MAX, |position, row| {
                numbers.push(position);
                rows.push(row);
            });
            lists.push(rows);
            cx.poll()?;
        }
        // An empty part may have another width.
        let parts = segments.iter().zip(&lists).map(|(segment, rows)| (&segment.space, &rows[..]));
        let parts = Vec::from_iter(parts.filter(|part| !part.1.is_empty() || numbers.is_empty()));
        Self::build(S::merged(&parts, cx)?, Some(&numbers), wish, cx)
    }

    /// The items that can be found.
    #[inline]
    pub fn len(&self) -> usize {
        self.positions.items() - self.removed.len()
    }

    pub fn inverse(&self) -> &Inverse {
        self.inverse.get_or_build(|| {
            let (rows, start) = (0..self.positions.rows() as Row, self.span.start);
            let items = rows.flat_map(|row| self.positions.of(row).iter().map(move |&position| (position, row)));
            if self.span.len() > 8 * self.positions.items() {
                let mut items = Vec::from_iter(items);
                items.sort_unstable();
                return Inverse::Sparse(items);
            }
            let mut rows = vec![Row::MAX; self.span.len()];
            items.for_each(|(position, row)| rows[(position - start) as usize] = row);
            Inverse::Dense(rows)
        })
    }

    /// Calls `each` with the position and the row of every live item among these positions, in order.
    #[inline]
    pub fn each_item(&self, among: Range<usize>, mut each: impl FnMut(u32, Row)) {
        let within = |position: usize| position.clamp(self.span.start as usize, self.span.end as usize) as u32;
        let among = within(among.start)..within(among.end);
        if among.is_empty() {
            return;
        }
        let mut offer = |position, row| {
            if row != Row::MAX && !self.removed.has(position) {
                each(position, row);
            }
        };
        match self.inverse() {
            Inverse::Dense(rows) => among.for_each(|at| offer(at, rows[(at - self.span.start) as usize])),
            Inverse::Sparse(items) => {
                let later = items[items.partition_point(|item| item.0 < among.start)..].iter();
                later.take_while(|item| item.0 < among.end).for_each(|item| offer(item.0, item.1));
            }
        }
    }

    pub fn row_of(&self, position: usize) -> Option<Row> {
        let mut found = None;
        self.each_item(position..position.saturating_add(1), |_, row| found = Some(row));
        found
    }

    /// The rows of those of these positions that are live here, ascending.
    pub fn rows_of(&self, positions: &[u32]) -> Vec<Row> {
        let mut rows = Vec::from_iter(positions.iter().filter_map(|&position| self.row_of(position as usize)));
        rows.sort_unstable();
        rows.dedup();
        rows
    }
}

/// A build knows the items that break an axiom only by their rows.
fn renumbered(error: Error, own: &Positions, numbers: Option<&[u32]>) -> Error {
    let Error::NotAMetric { positions: rows, cause } = &error else { return error };
    let position = |first: u32| numbers.map_or(first, |numbers| numbers[first as usize]) as usize;
    let positions = Vec::from_iter(rows.iter().map(|&row| position(own.of(row as Row)[0])));
    if positions == *rows {
        return error;
    }
    Error::NotAMetric { cause: format!("{cause} (counted in a segment; in all, rows {positions:?})"), positions }
}
