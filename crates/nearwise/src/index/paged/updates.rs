//! Adding and removing, each as one transaction.

use std::ops::Range;
use std::time::Instant;

use redb::{ReadableTable, TableDefinition, WriteTransaction};

use super::editor::Editor;
use super::info::{PagedInfo, read_header};
use super::layout::{Entry, HEADER, Header, List, NO_PAGE, NOBODY, NOTES, Page, SKIPPED, labels_table};
use super::m_tree::MTree;
use super::ruler::Ruler;
use super::sa_tree::SaTree;
use super::store::{Store, failed};
use crate::classic::shared::check_claim;
use crate::error::{Error, Flaw, Invalid, Result, sound_rows};
use crate::search::{Geometry, Kind, Watcher};
use crate::spaces::MAX_ROWS;
use crate::store::{Row, encode};

/// What an item takes in memory on its way into the tree, beside three copies of its bytes.
const OVERHEAD: usize = 160;
/// The earlier items among which a claimed metric is tested with each batch.
const COMPANY: usize = 3;
/// The stored distances that a function must give again.
const SPOT_CHECKS: usize = 32;

/// What goes with an update, in the same transaction.
#[derive(Clone, Default)]
pub struct Change<'a> {
    /// Whether flawed rows are an error, as by default, or left out. All rows keep their positions.
    pub invalid: Invalid,
    /// It hears of the progress, and may cancel the update.
    pub watcher: Option<Watcher<'a>>,
    /// Names such as `ids`, each with a label or none for every new row, also a flawed one. Labels are removed with their items.
    pub labels: Vec<(String, Vec<Option<String>>)>,
    /// Bytes to keep under a name, in place of any earlier ones.
    pub notes: Vec<(String, Vec<u8>)>,
}

pub struct Update<'a> {
    pub header: Header,
    pub transaction: WriteTransaction,
    pub store: &'a Store,
    began: Instant,
}

impl<'a> Update<'a> {
    /// A new file gets this header.
    pub fn begin(store: &'a Store, new: Option<Header>) -> Result<Self> {
        let transaction = store.begin_write()?;
        let header = new.map_or_else(|| read_header(&transaction.open_table(HEADER).map_err(failed)?), Ok)?;
        let mut update = Self { header, transaction, store, began: Instant::now() };
        if update.header.root == NO_PAGE {
            update.transaction.open_table(SKIPPED).map_err(failed)?;
            let mut editor = Editor::new(&update.transaction, &mut update.header, 0)?;
            let lists = vec![List { owner: NOBODY, entries: Vec::new() }];
            editor.header.root = editor.allocate(Page { lists, ..Page::default() })?;
            editor.flush()?;
        }
        Ok(update)
    }

    pub fn commit(mut self, change: &Change) -> Result<()> {
        let mut notes = self.transaction.open_table(NOTES).map_err(failed)?;
        change.notes.iter().try_for_each(|(name, note)| notes.insert(&**name, &**note).map(drop).map_err(failed))?;
        drop(notes);
        self.header.seconds += self.began.elapsed().as_secs_f64();
        self.transaction.open_table(HEADER).map_err(failed)?.insert((), &*encode(&self.header)).map_err(failed)?;
        self.store.check_name()?;
        self.transaction.commit().map_err(failed)
    }

    /// Adds so many rows, a bounded part at a time.
    pub fn add(
        &mut self,
        (rows, flaws): (usize, &[Flaw]),
        pack: &dyn Fn(Row) -> Result<Vec<u8>>,
        ruler: &Ruler,
        change: &Change,
    ) -> Result<Range<usize>> {
        change.invalid.first_refused(flaws).map_or(Ok(()), |flaw| Err(Error::Item(flaw)))?;
        let (positions, sound) = (self.header.issued..self.header.issued + rows, sound_rows(rows, flaws));
        if positions.end > MAX_ROWS {
            return Err(Error::Input(format!("an index issues no more than {MAX_ROWS} positions")));
        }
        let first = positions.start as u32;
        self.label(change, rows)?;
        let mut skipped = self.transaction.open_table(SKIPPED).map_err(failed)?;
        for flaw in flaws.iter().map(|flaw| Flaw { row: positions.start + flaw.row, ..flaw.clone() }) {
            skipped.insert(flaw.row as u32, &*encode(&flaw)).map_err(failed)?;
        }
        (self.header.issued, self.header.items) = (positions.end, self.header.items + sound.len());

        let memory = self.store.cache_bytes / 2;
        let (mut editor, mut arrivals, mut held) =
            (Editor::new(&self.transaction, &mut self.header, memory)?, Vec::new(), 0);
        for (at, &row) in sound.iter().enumerate() {
            let item = pack(row)?;
            held += 3 * item.len() + OVERHEAD;
            arrivals.push(Entry { position: first + row, to_parent: 0.0, below: None, item, home: NO_PAGE });
            ruler.cx.poll()?;
            if held >= memory || at + 1 == sound.len() {
                insert(&mut editor, std::mem::take(&mut arrivals), ruler)?;
                held = 0;
            }
        }
        Ok(positions)
    }

    fn label(&mut self, change: &Change, rows: usize) -> Result<()> {
        for (name, labels) in &change.labels {
            if labels.len() != rows {
                return Err(Error::Input(format!("{} {name} were given for {rows} rows", labels.len())));
            }
            if !self.header.labels.contains(name) {
                self.header.labels.push(name.clone());
            }
            let mut table =
                self.transaction.open_table(TableDefinition::<u32, &str>::new(&labels_table(name))).map_err(failed)?;
            for (row, label) in (0..).zip(labels).filter_map(|(row, label)| Some((row, label.as_deref()?))) {
                table.insert(self.header.issued as u32 + row, label).map_err(failed)?;
            }
        }
        Ok(())
    }

    pub fn remove(&mut self, mut positions: Vec<usize>, ruler: &Ruler) -> Result<()> {
        positions.sort_unstable();
        positions.dedup();
        let (skipped, names) = (self.transaction.open_table(SKIPPED).map_err(failed)?, self.header.labels.clone());
        let mut editor = Editor::new(&self.transaction, &mut self.header, self.store.cache_bytes / 2)?;
        let mut placed = Vec::with_capacity(positions.len());
        for &position in &positions {
            let cause = match position as u32 {
                _ if position >= editor.header.issued => format!("there are only {} positions", editor.header.issued),
                own if let Some(page) = editor.places.find(own)? => {
                    placed.push((page, own));
                    continue;
                }
                own if skipped.get(own).map_err(failed)?.is_some() => "its row was skipped".into(),
                _ => "it was removed already".into(),
            };
            return Err(Error::Input(format!("position {position} cannot be removed: {cause}")));
        }
        // Page by page, so that each is read once.
        placed.sort_unstable();
        for part in placed.chunks((self.store.cache_bytes / OVERHEAD).max(1)) {
            for &(_, position) in part {
                match editor.header.kind {
                    Kind::MTree => MTree { editor: &mut editor, ruler }.remove(position)?,
                    _ => SaTree { editor: &mut editor, ruler }.remove(position)?,
                }
                ruler.cx.advance(1);
                ruler.cx.poll()?;
            }
            editor.flush()?;
        }
        editor.header.items -= positions.len();
        for name in names {
            let mut table =
                self.transaction.open_table(TableDefinition::<u32, &str>::new(&labels_table(&name))).map_err(failed)?;
            positions.iter().try_for_each(|&position| table.remove(position as u32).map(drop).map_err(failed))?;
        }
        Ok(())
    }
}

fn insert(editor: &mut Editor, arrivals: Vec<Entry>, ruler: &Ruler) -> Result<()> {
    if ruler.is_claimed {
        let earlier = editor.read(editor.header.root)?.lists.iter().flat_map(|list| &list.entries).take(COMPANY);
        ruler.among(earlier.chain(arrivals.iter().step_by(arrivals.len().div_ceil(16))), check_claim)?;
    }
    match editor.header.kind {
        Kind::MTree => MTree { editor, ruler }.insert(arrivals)?,
        _ => SaTree { editor, ruler }.insert(arrivals)?,
    }
    editor.flush()
}

/// Fails unless some of the stored distances come out the same again.
pub fn check_function(info: &PagedInfo, ruler: &Ruler, geometry: &Geometry) -> Result<()> {
    let read = |page: u32| Page::read(info.page(page)?.value(), page);
    let mut left = SPOT_CHECKS;
    for centre in read(info.header.root)?.lists.iter().flat_map(|list| &list.entries) {
        let Some(below) = centre.below.filter(|_| left > 0) else { continue };
        let page = read(below.page)?;
        let list = page.lists.iter().find(|list| info.header.kind == Kind::MTree || list.owner == centre.position);
        let entries = list.map_or(&[][..], |list| &list.entries[..list.entries.len().min(left).min(SPOT_CHECKS / 2)]);
        left -= entries.len();
        for (entry, now) in entries.iter().zip(ruler.to(centre, entries)?) {
            let (saved, from, to) = (entry.to_parent, entry.position, centre.position);
            if (now - saved).abs() > (geometry.relative_error as f32 + f32::EPSILON) * (now + saved) {
                return Err(Error::Input(format!(
                    "the distance from row {from} to row {to} is {now}, and was {saved} when it was stored; give the same function"
                )));
            }
        }
    }
    Ok(())
}
