//! The settings of a paged index, and its file.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;

use super::info::PagedInfo;
use super::layout::{Header, NO_PAGE};
use super::store::{Access, Store, is_io};
use super::updates::{Change, Update};
use super::{PagedIndex, PagedSpace, blocks};
use crate::classic::shared::ARITY;
use crate::error::{Error, Result, require};
use crate::index::Builder;
use crate::index::state::Settings;
use crate::search::{Kind, Space};

const PAGE_SIZE: usize = 4096;
const CACHE_BYTES: usize = 64 << 20;

/// The settings with which a paged index is made or opened. None of them changes an answer.
#[derive(Clone, Default)]
pub struct Paging<'a> {
    builder: Builder<'a>,
    page_size: Option<usize>,
    cache_bytes: Option<usize>,
    read_only: bool,
}

impl<'a> Paging<'a> {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The method, which is `m-tree`, as by default, or `dynamic-sa-tree`; the threads; the seed; and for the first
    /// items, the watcher and the rule for flawed rows.
    pub fn builder(self, builder: Builder<'a>) -> Self {
        Self { builder, ..self }
    }

    /// The bytes of a page: a power of two from 512 to 2^20. By default 4096.
    pub fn page_size(self, bytes: usize) -> Self {
        Self { page_size: Some(bytes), ..self }
    }

    /// The memory for pages that were read or written last. An update takes as much again. By default 64 MiB.
    pub fn cache_bytes(self, bytes: usize) -> Self {
        Self { cache_bytes: Some(bytes), ..self }
    }

    /// Any number of processes may read a file, also beside its one writer, whose updates they see.
    pub fn read_only(self, read_only: bool) -> Self {
        Self { read_only, ..self }
    }

    /// Opens a file. A method or a page size that is set must be the file's.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<PagedFile> {
        let (settings, access) = (self.settings()?, if self.read_only { Access::Read } else { Access::Write });
        let file = PagedFile { store: Store::open(path.as_ref(), access, self.cache())?.into(), settings };
        let (info, name, method) = (file.info()?, &file.store.name, &file.settings.wish.method);
        let Header { kind, arity, page_size, .. } = info.header;
        require!([Kind::Auto, kind].contains(&method.kind), "{name} has the method {}", info.plan().method);
        require!(method.arity.is_none_or(|asked| asked == arity), "{name} has the arity {arity}");
        require!(self.page_size.is_none_or(|asked| asked == page_size), "{name} has pages of {page_size} bytes");
        Ok(file)
    }

    /// Makes a file with the metric and the items of a space. It appears whole or not at all, and never replaces one.
    pub fn create<S: Space>(&self, path: impl AsRef<Path>, space: impl Into<PagedSpace<S>>) -> Result<PagedIndex<S>> {
        let index = self.draft(path, space)?;
        index.file.publish_new().map(|()| index)
    }

    /// As [`Self::create`], but the file has no name until [`PagedFile::publish`], and is otherwise deleted.
    pub fn draft<S: Space>(&self, path: impl AsRef<Path>, space: impl Into<PagedSpace<S>>) -> Result<PagedIndex<S>> {
        require!(!self.read_only, "a new index cannot be read-only");
        self.settings()?;
        self.fill(Store::draft(path.as_ref(), self.cache())?, space.into())
    }

    pub(super) fn fill<S: Space>(
        &self,
        store: Store,
        PagedSpace { space, packing }: PagedSpace<S>,
    ) -> Result<PagedIndex<S>> {
        let file = PagedFile { store: store.into(), settings: self.settings()? };
        let wish = &file.settings.wish;
        let header = Header {
            release: env!("CARGO_PKG_VERSION").into(),
            space: packing.name().into(),
            metric: space.geometry().metric.into(),
            form: packing.write_form(&space, None)?,
            has_form: false,
            kind: if wish.method.kind == Kind::Auto { Kind::MTree } else { wish.method.kind },
            arity: wish.method.arity.unwrap_or(ARITY),
            page_size: self.page_size.unwrap_or(PAGE_SIZE),
            seed: wish.seed,
            root: NO_PAGE,
            last_page: NO_PAGE,
            height: 1,
            pages: 0,
            bytes: 0,
            items: 0,
            issued: 0,
            evaluations: 0,
            seconds: 0.0,
            labels: Vec::new(),
        };
        let change = Change { invalid: self.builder.invalid, watcher: self.builder.watcher, ..Change::default() };
        let index = PagedIndex { file, packing };
        let store = &index.file.store;
        store.named(Update::begin(store, Some(header)).and_then(|update| index.add_space(update, &space, &change)))?;
        Ok(index)
    }

    /// Opens the file, or if there is none, does `create`, which another process may be doing too.
    pub(crate) fn open_or<T>(
        &self,
        path: &Path,
        create: impl FnOnce() -> Result<T>,
        opened: impl FnOnce(PagedFile) -> Result<T>,
    ) -> Result<T> {
        match self.open(path) {
            Err(error) if is_io(&error, ErrorKind::NotFound) && !self.read_only => match create() {
                Err(error) if is_io(&error, ErrorKind::AlreadyExists) => self.open(path).and_then(opened),
                created => created,
            },
            file => file.and_then(opened),
        }
    }

    fn cache(&self) -> usize {
        self.cache_bytes.unwrap_or(CACHE_BYTES)
    }

    pub(super) fn settings(&self) -> Result<Arc<Settings>> {
        let (settings, size) = (self.builder.settings()?, self.page_size.unwrap_or(PAGE_SIZE));
        require!(
            size.is_power_of_two() && (512..=1 << 20).contains(&size),
            "page_size must be a power of two from 512 to 1048576, not {size}"
        );
        match &settings.wish.method {
            method if method.kind == Kind::MTree && method.arity.is_some() => {
                Err(Error::Usage("arity does not apply to an M-tree in pages; give page_size".into()))
            }
            method if [Kind::Auto, Kind::MTree, Kind::DynamicSaTree].contains(&method.kind) => Ok(settings.into()),
            other => {
                Err(Error::Usage(format!("a paged index is an m-tree or a dynamic-sa-tree, and no {}", other.name())))
            }
        }
    }
}

/// An open paged file, whatever its space. Clones share it, and the last closes it.
#[derive(Clone)]
pub struct PagedFile {
    pub(super) store: Arc<Store>,
    pub(super) settings: Arc<Settings>,
}

impl PagedFile {
    /// The format that this release writes. It reads all earlier ones.
    pub const FORMAT: u32 = blocks::FORMAT;
    /// The bytes with which every paged file begins.
    pub const MAGIC: [u8; 8] = crate::store::PAGED_MAGIC;

    /// Whether a file begins as a paged index does, or else is named as one and is no saved index.
    pub fn is_one(path: impl AsRef<Path>) -> bool {
        let (path, mut head) = (path.as_ref(), [0; Self::MAGIC.len()]);
        let is_read = path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok();
        (is_read && head == Self::MAGIC)
            || (head != crate::store::MAGIC && path.extension().is_some_and(|own| own == "nwdb"))
    }

    /// Reads every block that is in use, and fails if a byte of one has changed.
    pub fn verify(path: impl AsRef<Path>) -> Result<()> {
        Store::open(path.as_ref(), Access::Verify, 1 << 20)?.close()
    }

    /// What it holds now. A forked child opens the file again for that.
    pub fn info(&self) -> Result<PagedInfo> {
        let again = || Store::open(&self.store.path, Access::Read, self.store.cache_bytes).map(Arc::new);
        PagedInfo::new(if self.store.is_inherited() { again()? } else { self.store.clone() }, self.settings.clone())
    }

    /// Keeps bytes under a name, in place of any earlier ones.
    pub fn keep_note(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        let change = Change { notes: vec![(name.into(), bytes)], ..Change::default() };
        self.store.named(Update::begin(&self.store, None).and_then(|update| update.commit(&change)))
    }

    /// Gives a [draft](Paging::draft) its name, in place of any file that no writer has open.
    pub fn publish(&self) -> Result<()> {
        self.store.publish(true)
    }

    /// Lets another writer in. Clones fail from then on, and snapshots once they need the disk.
    pub fn close(&self) -> Result<()> {
        self.store.close()
    }

    pub(crate) fn publish_new(&self) -> Result<()> {
        self.store.publish(false)
    }

    pub(crate) fn name(&self) -> &str {
        &self.store.name
    }
}
