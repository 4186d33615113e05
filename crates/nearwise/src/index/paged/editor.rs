//! The pages while a transaction changes them. A bounded number wait in memory to be written.

use std::collections::{BTreeMap, hash_map};

use foldhash::HashMap;
use redb::{ReadableTable, Table, WriteTransaction};

use super::layout::{Entry, Header, NO_PAGE, PAGES, PARENTS, PLACES, Page};
use super::store::{damaged, failed};
use crate::error::{Error, Result};

/// A page in memory takes about this many times its bytes, where its items are small.
const SWELLING: usize = 6;

pub struct Editor<'t> {
    pub header: &'t mut Header,
    /// The page of each position, and in an M-tree the page above each page.
    pub places: Links<'t>,
    pub parents: Links<'t>,
    table: Table<'t, u32, &'static [u8]>,
    open: HashMap<u32, Open>,
    /// The bytes of the open pages, roughly, and their limit.
    held: usize,
    most_held: usize,
}

struct Open {
    page: Page,
    /// What the header counts it as.
    extent: (usize, usize),
    is_changed: bool,
}

/// A table whose changes are gathered, as an item may move several times, and are then made in order.
pub struct Links<'t> {
    table: Table<'t, u32, u32>,
    changes: BTreeMap<u32, u32>,
}

impl Links<'_> {
    pub fn find(&self, key: u32) -> Result<Option<u32>> {
        match self.changes.get(&key) {
            Some(&page) => Ok((page != NO_PAGE).then_some(page)),
            None => Ok(self.table.get(key).map_err(failed)?.map(|page| page.value())),
        }
    }

    pub fn get(&self, key: u32) -> Result<u32> {
        self.find(key)?.ok_or_else(damaged)
    }

    /// [`NO_PAGE`] forgets the key.
    pub fn set(&mut self, key: u32, page: u32) {
        self.changes.insert(key, page);
    }

    fn flush(&mut self) -> Result<()> {
        for (key, page) in std::mem::take(&mut self.changes) {
            if page == NO_PAGE { self.table.remove(key) } else { self.table.insert(key, page) }.map_err(failed)?;
        }
        Ok(())
    }
}

impl<'t> Editor<'t> {
    pub fn new(transaction: &'t WriteTransaction, header: &'t mut Header, memory: usize) -> Result<Self> {
        let links =
            |table| Ok(Links { table: transaction.open_table(table).map_err(failed)?, changes: BTreeMap::new() });
        let (table, open) = (transaction.open_table(PAGES).map_err(failed)?, HashMap::default());
        Ok(Self {
            header,
            places: links(PLACES)?,
            parents: links(PARENTS)?,
            table,
            open,
            held: 0,
            most_held: memory / SWELLING,
        })
    }

    fn opened(&mut self, page: u32) -> Result<&mut Open> {
        Ok(match self.open.entry(page) {
            hash_map::Entry::Occupied(open) => open.into_mut(),
            hash_map::Entry::Vacant(place) => {
                let bytes = self.table.get(page).map_err(failed)?.ok_or_else(damaged)?;
                let extent = self.header.extent(bytes.value().len());
                self.held += extent.1;
                place.insert(Open { page: Page::read(bytes.value(), page)?, extent, is_changed: false })
            }
        })
    }

    pub fn read(&mut self, page: u32) -> Result<&Page> {
        Ok(&self.opened(page)?.page)
    }

    pub fn change(&mut self, page: u32) -> Result<&mut Page> {
        let open = self.opened(page)?;
        open.is_changed = true;
        Ok(&mut open.page)
    }

    /// What `weigh` makes of a page.
    pub fn weigh(&mut self, page: u32, weigh: impl FnOnce(&Header, &Page) -> usize) -> Result<usize> {
        self.opened(page)?;
        Ok(weigh(self.header, &self.open[&page].page))
    }

    /// The entries of the list that has this owner.
    pub fn list(&mut self, page: u32, owner: u32) -> Result<&mut Vec<Entry>> {
        let list = self.change(page)?.lists.iter_mut().find(|list| list.owner == owner);
        list.map(|list| &mut list.entries).ok_or_else(damaged)
    }

    pub fn allocate(&mut self, page: Page) -> Result<u32> {
        let used_up = || Error::Input("the index has used up its page numbers; build it again".into());
        self.header.last_page = self.header.last_page.checked_add(1).ok_or_else(used_up)?;
        self.held += self.header.page_size;
        self.open.insert(self.header.last_page, Open { page, extent: (0, 0), is_changed: true });
        Ok(self.header.last_page)
    }

    pub fn free(&mut self, page: u32) -> Result<()> {
        let (pages, bytes) = self.opened(page)?.extent;
        (self.header.pages, self.header.bytes) = (self.header.pages - pages, self.header.bytes - bytes);
        self.open.remove(&page);
        self.table.remove(page).map(drop).map_err(failed)
    }

    /// Writes the open pages, if they are many.
    pub fn relieve(&mut self) -> Result<()> {
        if self.held > self.most_held { self.write_pages() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        self.write_pages()?;
        self.places.flush()?;
        self.parents.flush()
    }

    fn write_pages(&mut self) -> Result<()> {
        let mut changed = Vec::from_iter(self.open.drain().filter(|open| open.1.is_changed));
        changed.sort_unstable_by_key(|open| open.0);
        for (number, Open { page, extent: old, .. }) in changed {
            let bytes = page.write();
            let new = self.header.extent(bytes.len());
            (self.header.pages, self.header.bytes) =
                (self.header.pages + new.0 - old.0, self.header.bytes + new.1 - old.1);
            self.table.insert(number, &*bytes).map_err(failed)?;
        }
        self.held = 0;
        Ok(())
    }
}
