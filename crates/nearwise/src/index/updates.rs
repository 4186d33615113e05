//! Adding and removing items, for every space and method (Bentley and Saxe, 1980).
//!
//! New items make a segment, which takes in earlier ones until the next is many times its size. So there are few
//! segments, and an item is rebuilt a bounded number of times for each of O(log n) sizes. A removed item stays behind
//! a tombstone until its segment is rebuilt.

use std::ops::Range;
use std::sync::Arc;

use super::segment::Segment;
use super::state::State;
use super::{Builder, Index, IntoItems};
use crate::error::{Error, Flaw, Result};
use crate::search::{Method, Space, Trust, Watcher, Wish};
use crate::spaces::MAX_ROWS;
use crate::store::Row;

/// A segment is so many times larger than the next. Where builds call a user's function, they are spared more.
const RATIO: usize = 16;
const COSTLY_RATIO: usize = 3;
/// Fewer items than this, beside a larger segment, are scanned sooner than a structure is built and consulted.
const FEW: usize = 32;
/// A segment is rebuilt once more than one of its items in so many is removed.
const STALE: usize = 4;
/// A query's visit to a segment costs about as much as rebuilding so many items.
const VISIT: usize = 4;

impl<S: Space> Index<S> {
    /// Adds one item or a list of them, and gives their positions. If it fails, nothing has changed.
    ///
    /// Clones made earlier stay as they were, so other threads may go on querying those.
    ///
    /// ```
    /// use nearwise::{Index, Text};
    ///
    /// let mut index = Index::build(Text::levenshtein(["cat", "dog"])?)?;
    /// assert_eq!(index.add(&["cot", "emu"])?, 2..4);
    /// index.remove([0])?;
    /// assert_eq!(index.knn("cat", 1)?.positions(), [2]);
    /// # Ok::<(), nearwise::Error>(())
    /// ```
    pub fn add(&mut self, items: impl IntoItems<S>) -> Result<Range<usize>> {
        Builder::new().add(self, items)
    }

    /// Removes the items at these positions, which are never used again. One that holds no item is an error, and then
    /// nothing has changed.
    pub fn remove(&mut self, positions: impl IntoIterator<Item = usize>) -> Result<()> {
        Builder::new().remove(self, positions)
    }

    /// Rebuilds the index as one segment, with no trace of removed items. Updates do so in their own time.
    pub fn compact(&mut self) -> Result<()> {
        Builder::new().compact(self)
    }

    /// The number of positions so far, those of skipped and removed items included.
    pub fn issued(&self) -> usize {
        self.0.issued
    }

    /// For each of those, whether it holds an item.
    pub fn live(&self) -> Result<Vec<bool>> {
        let mut live = vec![false; self.0.issued];
        for segment in self.0.checked(None)?.segments() {
            segment.positions.positions.iter().for_each(|&at| live[at as usize] = !segment.removed.has(at));
        }
        Ok(live)
    }

    /// The same items at the same positions, as joins and studies need them: in one segment, without tombstones.
    /// If that must be built, then by this method, or else by the index's own.
    pub(crate) fn in_one_piece(&self, method: Option<Method>, watcher: Option<Watcher>) -> Result<Self> {
        let state = self.0.checked(watcher)?;
        if state.is_in_one_piece() {
            return Ok(self.clone());
        }
        let own = &state.settings.wish;
        let wish = method.map_or_else(|| own.clone(), |method| Wish { method, ..own.clone() });
        let wish = (wish.method != Method::scan() || state.first().space.decisions().is_none()).then_some(&wish);
        let whole = self.guard().run(|| Segment::merge(state.segments(), wish, &state.context(watcher, state.len)))?;
        Ok(Self(state.with(vec![whole]).into()))
    }
}

impl Builder<'_> {
    /// [`Index::add`], with this builder's watcher and its rule for flawed rows. Their rows count from the first added.
    pub fn add<S: Space>(&self, index: &mut Index<S>, items: impl IntoItems<S>) -> Result<Range<usize>> {
        let first = index.issued();
        self.update(index, |state| self.with_more(state, items)).map(|()| first..index.issued())
    }

    /// [`Index::remove`], with this builder's watcher.
    pub fn remove<S: Space>(&self, index: &mut Index<S>, positions: impl IntoIterator<Item = usize>) -> Result<()> {
        self.update(index, |state| self.without(state, positions))
    }

    /// [`Index::compact`], with this builder's watcher. An index from a stream keeps its limit on a segment's size.
    pub fn compact<S: Space>(&self, index: &mut Index<S>) -> Result<()> {
        self.update(index, |state| self.compacted(state))
    }

    fn update<S: Space>(&self, index: &mut Index<S>, next: impl FnOnce(&State<S>) -> Result<State<S>>) -> Result<()> {
        index.0 = index.guard().run(|| next(index.0.checked(self.watcher)?))?.into();
        Ok(())
    }

    fn with_more<S: Space>(&self, state: &State<S>, items: impl IntoItems<S>) -> Result<State<S>> {
        let space = items.into_items(&state.first().space, state.issued)?;
        if let Some(flaw) = self.invalid.first_refused(space.flaws()) {
            return Err(Error::Item(flaw));
        }
        let positions = state.issued..state.issued + space.rows();
        if positions.end > MAX_ROWS {
            return Err(Error::Input(format!("an index issues no more than {MAX_ROWS} positions")));
        }
        let flaws = space.flaws().iter().map(|flaw| Flaw { row: positions.start + flaw.row, ..flaw.clone() });
        let skipped = match flaws.len() {
            0 => state.skipped.clone(),
            _ => state.skipped.followed_by(flaws.collect()).into(),
        };

        let (mut segments, added) = (state.segments().to_vec(), space.rows() - space.flaws().len());
        if added > 0 {
            segments.retain(|segment| segment.len() > 0);
            let (kept, size) = state.to_keep(&segments, added);
            let (wish, cx) = (state.wish_for(size, kept == 0), state.context(self.watcher, size));
            let numbers = Vec::from_iter(positions.start as u32..positions.end as u32);
            let last = if kept == segments.len() {
                Segment::build(space, Some(&numbers), wish, &cx)?
            } else {
                segments.push(Segment::build(space, Some(&numbers), None, &cx)?);
                Segment::merge(&segments.split_off(kept), wish, &cx)?
            };
            segments.push(last);
        }
        let mut next = state.with(segments);
        (next.issued, next.skipped) = (positions.end, skipped);
        Ok(next)
    }

    fn without<S: Space>(&self, state: &State<S>, positions: impl IntoIterator<Item = usize>) -> Result<State<S>> {
        let mut segments = state.segments().to_vec();
        for position in positions {
            let home = State::home(&segments, position);
            if let Some(row) = state.row_to_remove(&segments[home], position)? {
                let own_row = segments[home].positions.is_one_each().then_some(row);
                Arc::make_mut(&mut segments[home].removed).insert(position as u32, own_row);
            }
        }
        if segments.iter().any(|segment| segment.len() > 0) {
            segments.retain(|segment| segment.len() > 0);
        } else {
            segments.truncate(1);
        }
        for (at, segment) in segments.iter_mut().enumerate() {
            if STALE * segment.removed.len() > segment.positions.items() {
                let cx = state.context(self.watcher, segment.len());
                *segment = Segment::merge(std::slice::from_ref(segment), state.wish_for(segment.len(), at == 0), &cx)?;
            }
        }
        Ok(state.with(segments))
    }

    fn compacted<S: Space>(&self, state: &State<S>) -> Result<State<S>> {
        let (cx, mut rest, mut segments) = (state.context(self.watcher, state.len), state.segments(), Vec::new());
        while !rest.is_empty() {
            let mut size = 0;
            let fitting = rest.iter().take_while(|segment| {
                size += segment.len();
                state.may_hold(size)
            });
            segments.push(match rest.split_off(..fitting.count().max(1)).expect("there are so many") {
                [alone] if alone.removed.len() == 0 => alone.clone(),
                several => Segment::merge(several, Some(&state.settings.wish), &cx)?,
            });
        }
        Ok(state.with(segments))
    }
}

impl<S: Space> State<S> {
    fn may_hold(&self, items: usize) -> bool {
        self.settings.largest.is_none_or(|largest| items <= largest)
    }

    fn is_costly(&self) -> bool {
        self.first().space.axioms().trust == Trust::Claimed
    }

    /// The segments that stay as they are when so many items come, and the size of the new one.
    fn to_keep(&self, segments: &[Segment<S>], mut size: usize) -> (usize, usize) {
        let (ratio, mut kept) = (if self.is_costly() { COSTLY_RATIO } else { RATIO }, segments.len());
        while let Some(last) = segments[..kept].last().map(Segment::len)
            && last < ratio * size
            && self.may_hold(last + size)
        {
            (kept, size) = (kept - 1, size + last);
        }
        (kept, size)
    }

    fn wish_for(&self, size: usize, is_first: bool) -> Option<&Wish> {
        (is_first || size >= FEW).then_some(&self.settings.wish)
    }

    /// `None` for a position that the same call has removed already.
    fn row_to_remove(&self, segment: &Segment<S>, position: usize) -> Result<Option<Row>> {
        let own = self.segments();
        let cause = match position {
            _ if let Some(row) = segment.row_of(position) => return Ok(Some(row)),
            _ if own[Self::home(own, position)].row_of(position).is_some() => return Ok(None),
            _ if position >= self.issued => format!("there are only {} positions", self.issued),
            _ if self.skipped.has(position) => "its row was skipped".into(),
            _ => "it was removed already".into(),
        };
        Err(Error::Input(format!("position {position} cannot be removed: {cause}")))
    }

    /// Merges all segments but the first, once the visits of queries have cost as much. `None` stands for endless ones.
    #[inline]
    pub(super) fn settle(&self, queries: Option<usize>, watcher: Option<Watcher>) -> Result<()> {
        let [first, later @ ..] = self.segments() else { return Ok(()) };
        let size = self.len - first.len();
        if later.len() < 2 || !self.may_hold(size) {
            return Ok(());
        }
        let visits = queries.map_or(u32::MAX as usize, |queries| queries * (later.len() - 1));
        self.settled.charge((visits * if self.is_costly() { 1 } else { VISIT }) as u64);
        if !self.settled.is_due((2 * (size + FEW)) as u64, 0.0) {
            return Ok(());
        }
        let cx = self.context(watcher, size);
        self.settled.build(|| Ok([first.clone(), Segment::merge(later, self.wish_for(size, false), &cx)?]))
    }
}
