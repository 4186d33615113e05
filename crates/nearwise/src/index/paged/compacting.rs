//! Making the file short, and erasing what removed items have left in it.
//!
//! They stay as an M-tree's centres, behind the rows of a block, and in free blocks. Every step is a transaction of
//! redb's, so none can harm the index, and readers keep their file.

use redb::{CompactionMode, ReadableTable, TableDefinition, Value, WriteTransaction};

use super::editor::Editor;
use super::layout::{PAGES, labels_table};
use super::m_tree::MTree;
use super::store::{Store, failed};
use super::updates::{Change, Update};
use super::{PagedIndex, Ruler};
use crate::error::Result;
use crate::search::{Kind, Space, Watcher};

const COPY: &str = "copy";
const FILLER: TableDefinition<u64, &[u8]> = TableDefinition::new("filler");
/// A row of this many bytes takes a block for itself.
const FILLING: usize = 3000;
/// Filling frees a few blocks before they are written. So many more rows take those.
const EXTRA_ROWS: usize = 16;

impl<S: Space> PagedIndex<S> {
    /// Gives the file's free space back to the system, and leaves no byte of a removed item or its labels in it.
    ///
    /// It needs room for a second copy. It fails while a snapshot is alive or a query runs, in any process.
    pub fn compact(&self) -> Result<()> {
        self.compact_watched(None)
    }

    /// As [`Self::compact`], with a watcher that may cancel it while it copies.
    pub fn compact_watched(&self, watcher: Option<Watcher>) -> Result<()> {
        let store = &self.file.store;
        store.check_process()?;
        if self.file.info().and_then(|now| Ok(now.len() + now.skipped(0)?.len() == now.issued()))? {
            return store.compact(CompactionMode::Maximum);
        }
        // A reader that is in the way is noticed before anything is copied.
        store.compact(CompactionMode::Balanced)?;
        self.updating(|mut update, form| {
            let job = (update.header.seed, watcher, 0);
            update.header.evaluations += self.measuring(form, job, |ruler| rewrite(&mut update, ruler))?.1;
            update.commit(&Change::default())
        })?;
        store.compact(CompactionMode::Maximum)?;
        store.named(overwrite_free_blocks(store))?;
        store.compact(CompactionMode::Balanced)
    }
}

/// Puts all that is still there into new blocks.
fn rewrite(Update { header, transaction, store, .. }: &mut Update, ruler: &Ruler) -> Result<()> {
    if header.kind == Kind::MTree {
        let editor = &mut Editor::new(transaction, header, store.cache_bytes / 2)?;
        MTree { editor, ruler }.replace_removed_centres()?;
        editor.flush()?;
    }
    for name in &header.labels {
        copy(transaction, TableDefinition::<u32, &str>::new(&labels_table(name)), ruler)?;
    }
    copy(transaction, PAGES, ruler)
}

fn copy<V: Value + 'static>(
    transaction: &WriteTransaction,
    table: TableDefinition<u32, V>,
    ruler: &Ruler,
) -> Result<()> {
    let old = transaction.open_table(table).map_err(failed)?;
    let mut new = transaction.open_table(TableDefinition::<u32, V>::new(COPY)).map_err(failed)?;
    for row in old.iter().map_err(failed)? {
        let (key, value) = row.map_err(failed)?;
        new.insert(key.value(), value.value()).map_err(failed)?;
        ruler.cx.poll()?;
    }
    transaction.delete_table(old).map_err(failed)?;
    transaction.rename_table(new, table).map_err(failed)
}

/// redb does not say which blocks are free, but takes them all before it makes the file longer.
fn overwrite_free_blocks(store: &Store) -> Result<()> {
    let (transaction, resizes) = (store.begin_write()?, store.resizes());
    let (mut filler, mut extra) = (transaction.open_table(FILLER).map_err(failed)?, 0);
    // An earlier attempt may have left some rows.
    let mut row = filler.last().map_err(failed)?.map_or(0, |last| last.0.value());
    while extra < EXTRA_ROWS {
        row += 1;
        filler.insert(row, &[0; FILLING][..]).map_err(failed)?;
        extra += usize::from(store.resizes() != resizes);
    }
    drop(filler);
    transaction.commit().map_err(failed)?;
    let transaction = store.begin_write()?;
    transaction.delete_table(FILLER).map_err(failed)?;
    transaction.commit().map_err(failed)
}
