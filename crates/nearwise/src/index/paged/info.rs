//! What a file holds at one moment, whatever its space.

use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::Arc;

use redb::{AccessGuard, Key, ReadOnlyTable, ReadTransaction, ReadableTable, TableDefinition, Value};

use super::layout::{HEADER, Header, NOTES, PAGES, PLACES, SKIPPED, entries, labels_table, lists};
use super::store::{Store, damaged, failed};
use crate::error::{Flaw, Result};
use crate::index::Stats;
use crate::index::state::Settings;
use crate::kernel::level_name;
use crate::search::{Context, Kind, Method, Plan, Structure, Watcher};
use crate::store::decode;

/// What a paged file holds at one moment. While it lives, the space of what is removed later is not used again.
pub struct PagedInfo {
    pub(super) header: Header,
    pub(super) store: Arc<Store>,
    pub(super) settings: Arc<Settings>,
    /// Ending a transaction releases a lock, which a forked child shares with its parent.
    reading: ManuallyDrop<Option<Reading>>,
}

struct Reading {
    transaction: ReadTransaction,
    pages: ReadOnlyTable<u32, &'static [u8]>,
    places: ReadOnlyTable<u32, u32>,
}

pub fn read_header(table: &impl ReadableTable<(), &'static [u8]>) -> Result<Header> {
    decode(table.get(()).map_err(failed)?.ok_or_else(damaged)?.value())
}

impl PagedInfo {
    pub(super) fn new(store: Arc<Store>, settings: Arc<Settings>) -> Result<Self> {
        let read = || {
            let transaction = store.begin_read()?;
            let header = read_header(&transaction.open_table(HEADER).map_err(failed)?)?;
            let (pages, places) =
                (transaction.open_table(PAGES).map_err(failed)?, transaction.open_table(PLACES).map_err(failed)?);
            Ok((header, Reading { transaction, pages, places }))
        };
        let (header, reading) = store.named(read())?;
        Ok(Self { header, store, settings, reading: ManuallyDrop::new(Some(reading)) })
    }

    /// The number of items that can be found.
    pub fn len(&self) -> usize {
        self.header.items
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of positions so far, those of skipped and removed items included.
    pub fn issued(&self) -> usize {
        self.header.issued
    }

    /// The version of nearwise that made the file.
    pub fn release(&self) -> &str {
        &self.header.release
    }

    /// `text`, `vectors`, `bits`, `sets`, `fragments` or `function`.
    pub fn space(&self) -> &str {
        &self.header.space
    }

    /// The metric's name.
    pub fn metric_name(&self) -> &str {
        &self.header.metric
    }

    /// The tree that it keeps.
    pub fn plan(&self) -> Plan {
        let method = if self.header.kind == Kind::MTree { Method::m_tree() } else { Method::dynamic_sa_tree() };
        Plan { reason: "the file keeps it in pages".into(), ..Plan::as_asked(&method) }
    }

    /// The bytes of a page.
    pub fn page_size(&self) -> usize {
        self.header.page_size
    }

    /// The pages of the tree. One that large items have made longer counts as several.
    pub fn pages(&self) -> usize {
        self.header.pages
    }

    /// Sizes and costs. `bytes` are those of the pages, and the fill is their share in use, an M-tree's root apart.
    pub fn stats(&self) -> Result<Stats> {
        let (header, mut apart) = (&self.header, (0, 0));
        if header.kind == Kind::MTree && header.height > 1 {
            apart = header.extent(self.store.named(self.page(header.root))?.value().len());
        }
        let fill = (header.bytes - apart.1) as f64 / ((header.pages - apart.0) * header.page_size) as f64;
        let (bytes, height) = (header.pages * header.page_size, Some(header.height));
        let tree = Structure::flat(self.plan().method, bytes);
        Ok(Stats {
            items: header.items,
            rows: header.items,
            segments: 1,
            tombstones: 0,
            bytes,
            build_seconds: header.seconds,
            threads: self.settings.threads,
            simd: level_name(self.settings.level),
            structures: vec![Structure { build_evaluations: header.evaluations, height, fill: Some(fill), ..tree }],
        })
    }

    /// For each position so far, whether it holds an item.
    pub fn live(&self) -> Result<Vec<bool>> {
        let mut live = vec![false; self.issued()];
        self.store.named(self.positions(0..self.issued()))?.into_iter().for_each(|at| live[at as usize] = true);
        Ok(live)
    }

    /// The rows that were left out, from this position on.
    pub fn skipped(&self, first: usize) -> Result<Vec<Flaw>> {
        self.with_table(SKIPPED, |table| {
            let later = table.range(first.min(self.issued()) as u32..).map_err(failed)?;
            later.map(|flaw| decode(flaw.map_err(failed)?.1.value())).collect()
        })
    }

    /// The names under which items have labels.
    pub fn label_names(&self) -> &[String] {
        &self.header.labels
    }

    /// The label of this name that the item at each of these positions has, if any.
    pub fn labels(&self, name: &str, positions: impl IntoIterator<Item = usize>) -> Result<Vec<Option<String>>> {
        if !self.label_names().iter().any(|known| known == name) {
            return Ok(positions.into_iter().map(|_| None).collect());
        }
        self.with_table(TableDefinition::<u32, &str>::new(&labels_table(name)), |table| {
            let label = |position: usize| table.get(position.min(self.issued()) as u32).map_err(failed);
            positions.into_iter().map(|position| Ok(label(position)?.map(|label| label.value().into()))).collect()
        })
    }

    /// The last note of this name.
    pub fn note(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.with_table(NOTES, |table| Ok(table.get(name).map_err(failed)?.map(|note| note.value().into())))
    }

    fn with_table<K: Key, V: Value, T>(
        &self,
        table: TableDefinition<K, V>,
        task: impl FnOnce(ReadOnlyTable<K, V>) -> Result<T>,
    ) -> Result<T> {
        self.store.named(self.reading().transaction.open_table(table).map_err(failed).and_then(task))
    }

    fn reading(&self) -> &Reading {
        self.reading.as_ref().expect("only dropping takes it")
    }

    pub(super) fn context<'a>(&self, watcher: Option<Watcher<'a>>, total: usize) -> Context<'a> {
        Context::new(self.settings.level, self.settings.threads, watcher, total)
    }

    pub(super) fn page(&self, page: u32) -> Result<AccessGuard<'_, &'static [u8]>> {
        self.reading().pages.get(page).map_err(failed)?.ok_or_else(damaged)
    }

    /// Those that hold an item.
    pub(super) fn positions(&self, among: Range<usize>) -> Result<Vec<u32>> {
        let end = among.end.min(self.issued());
        let places = self.reading().places.range(among.start.min(end) as u32..end as u32).map_err(failed)?;
        places.map(|place| Ok(place.map_err(failed)?.0.value())).collect()
    }

    /// An item's page, the length of that, and its own bytes.
    pub(super) fn find(&self, position: u32) -> Result<Option<(u32, usize, Vec<u8>)>> {
        let Some(page) = self.reading().places.get(position).map_err(failed)? else { return Ok(None) };
        let bytes = self.page(page.value())?;
        for (_, list) in lists(bytes.value()) {
            if let Some(entry) = entries(list)?.iter().find(|entry| entry.position == position) {
                return Ok(Some((page.value(), bytes.value().len(), entry.item.into())));
            }
        }
        Err(damaged())
    }

    /// Every item with its position, in order.
    pub(super) fn items(&self, cx: &Context) -> Result<Vec<(u32, Vec<u8>)>> {
        let mut items = Vec::with_capacity(self.len());
        for page in self.reading().pages.iter().map_err(failed)? {
            for (_, list) in lists(page.map_err(failed)?.1.value()) {
                let own =
                    entries(list)?.into_iter().filter(|entry| entry.below.is_none() || self.header.kind != Kind::MTree);
                items.extend(own.map(|entry| (entry.position, entry.item.to_vec())));
            }
            cx.poll()?;
        }
        items.sort_unstable();
        Ok(items)
    }
}

impl Drop for PagedInfo {
    fn drop(&mut self) {
        if !self.store.is_inherited() {
            self.reading.take();
        }
    }
}
