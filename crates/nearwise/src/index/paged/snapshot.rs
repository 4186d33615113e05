//! A paged index at one moment, and the questions that it answers.

use std::ops::{Deref, Range};
use std::sync::Arc;

use super::batch::{Asking, Task, answer};
use super::info::PagedInfo;
use super::search::Query;
use crate::classic::shared::{Step, Stored};
use crate::error::{Flaw, Result};
use crate::index::{Asked, Builder, Found, Index, IntoQueries, Nearest, Request, Segment, State};
use crate::search::{Batch, Context, Probe, Space};
use crate::spaces::packing::{Item, Packing};

/// A [`PagedIndex`](super::PagedIndex) as it was at one moment. Its methods are those of [`Index`].
pub struct Snapshot<S: Space> {
    pub(super) info: Arc<PagedInfo>,
    pub(crate) form: Arc<S>,
    pub(super) packing: Arc<dyn Packing<S>>,
}

impl<S: Space> Clone for Snapshot<S> {
    fn clone(&self) -> Self {
        Self { info: self.info.clone(), form: self.form.clone(), packing: self.packing.clone() }
    }
}

impl<S: Space> Deref for Snapshot<S> {
    type Target = PagedInfo;

    fn deref(&self) -> &PagedInfo {
        &self.info
    }
}

impl<S: Space> Snapshot<S> {
    /// Answers any request.
    pub fn search(&self, queries: impl IntoQueries<S>, request: &Request) -> Result<Found> {
        self.answer(&queries.into_queries(&self.form)?, request, false)
    }

    /// How many hits [`Self::search`] would give each query.
    pub fn count(&self, queries: impl IntoQueries<S>, request: &Request) -> Result<Vec<usize>> {
        let found = self.answer(&queries.into_queries(&self.form)?, request, true)?;
        Ok(found.offsets.windows(2).map(|pair| pair[1] - pair[0]).collect())
    }

    /// Every item, nearest first, found as the iterator advances.
    pub fn nearest(&self, query: impl IntoQueries<S>) -> Result<Nearest<S>> {
        let own = self.clone();
        let answer = move |query: &Asked<S>, request: &Request| own.answer(query, request, false);
        Nearest::new(Box::new(answer), self.issued(), query.into_queries(&self.form)?)
    }

    /// Whether all distances are whole numbers.
    pub fn is_integer(&self) -> bool {
        self.form.geometry().integer
    }

    /// Reads all items into an index in memory, at the same positions: for pairs, groups and analysis.
    pub fn to_index(&self, builder: &Builder) -> Result<Index<S>> {
        let settings = builder.settings()?;
        let cx = Context::new(settings.level, settings.threads, builder.watcher, self.len());
        let items = self.store.named(self.items(&cx))?;
        let space = self.packing.unpack(&self.form, &Vec::from_iter(items.iter().map(|item| (item.0, &*item.1))));
        let positions = Vec::from_iter(items.into_iter().map(|item| item.0));
        let segment = Segment::build(self.store.named(space)?, Some(&positions), Some(&settings.wish), &cx)?;
        Ok(Index(State::new(vec![segment], self.issued(), self.skipped(0)?.into(), settings.into()).into()))
    }

    /// A space of the one item at a position.
    pub(crate) fn item(&self, position: usize) -> Result<Option<S>> {
        let position = position.min(self.issued()) as u32;
        let unpack = |found: (_, _, Vec<u8>)| self.packing.unpack(&self.form, &[(position, &found.2)]);
        self.store.named(self.find(position).and_then(|found| found.map(unpack).transpose()))
    }

    fn answer(&self, asked: &Asked<S>, request: &Request, counting: bool) -> Result<Found> {
        self.store.named(answer(self, &(self, asked), request, counting))
    }
}

impl<S: Space> Asking for (&Snapshot<S>, &Asked<S>) {
    fn stored(&self) -> Stored {
        Stored { geometry: self.0.form.geometry(), axioms: self.0.form.axioms(), whole: false }
    }

    fn asked(&self) -> std::result::Result<(usize, &[Flaw]), Range<usize>> {
        match self.1 {
            Asked::Given(queries, flaws) => Ok((queries.count(), flaws)),
            Asked::Items(among) => Err(among.clone()),
        }
    }

    fn has_scores(&self) -> bool {
        self.0.space() == <crate::Fragments as crate::Storable>::NAME
    }

    fn lend(&self, query: usize, own: Option<Item>, task: Task) -> Result<()> {
        let snapshot = self.0;
        let item;
        let (queries, query) = match self.1 {
            Asked::Given(queries, _) => (queries, query),
            Asked::Items(_) => {
                item = self.0.packing.unpack(&self.0.form, own.as_slice())?.as_queries(&[0]);
                (&item, 0)
            }
        };
        task(&One { snapshot, queries, query }, snapshot.form.top_score(Some(queries), query))
    }
}

struct One<'a, S: Space> {
    snapshot: &'a Snapshot<S>,
    queries: &'a S::Queries,
    query: usize,
}

impl<S: Space> Query for One<'_, S> {
    fn against(&self, items: &[Item], cx: &Context, task: &mut dyn FnMut(&mut dyn Probe) -> Step<()>) -> Step<()> {
        let Snapshot { form, packing, .. } = self.snapshot;
        let space = packing.unpack(form, items)?;
        let translated = packing.translated_one(&space, self.queries, self.query);
        let (queries, query) = translated.as_ref().map_or((self.queries, self.query), |alone| (alone, 0));
        task(&mut *space.probe(queries, query, cx))
    }
}
