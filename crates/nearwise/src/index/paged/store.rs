//! The open file: its transactions, its lock, and its errors in our words.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use redb::backends::FileBackend;
use redb::{
    CompactionMode, ConcurrencyMode, Database, ReadOnlyDatabase, ReadTransaction, ReadableDatabase, StorageBackend,
    WriteTransaction,
};
use tempfile::TempPath;

use super::blocks::{Blocks, Seen};
use crate::error::{Error, Fault, Result, require};

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Create,
    Write,
    Read,
    /// Reads every block that is in use first.
    Verify,
}

enum Handle {
    Writer(Database),
    Reader(ReadOnlyDatabase),
}

pub struct Store {
    pub name: String,
    pub path: PathBuf,
    pub cache_bytes: usize,
    /// A forked child shares the file and its locks with this process, and must leave them alone.
    process: u32,
    seen: Arc<Seen>,
    /// Of the file that lay at `path`, once it has one.
    inode: OnceLock<u64>,
    /// `None` once it is closed.
    handle: RwLock<Option<Handle>>,
    /// The name that a new file has until it is published.
    draft: Mutex<Option<TempPath>>,
}

/// The file's name is put in by [`Store::named`].
pub fn damaged() -> Error {
    Error::File { name: String::new(), fault: Fault::Damaged }
}

pub fn failed(error: impl Into<redb::Error>) -> Error {
    use redb::Error::*;
    let io = |kind, words: &str| Error::io("", io::Error::new(kind, words));
    match error.into() {
        Io(error) => Error::io("", error),
        DatabaseAlreadyOpen | LockProtocolMismatch => io(ErrorKind::WouldBlock, "another writer has it open"),
        RepairAborted => {
            io(ErrorKind::Interrupted, "its last writer was stopped, so it must be opened for writing once")
        }
        PreviousIo => io(ErrorKind::Other, "reading or writing it has failed; close it, and open it again"),
        TransactionInProgress => io(ErrorKind::WouldBlock, "a query, an iterator or an update is still using it"),
        DatabaseClosed => Error::Usage("the index is closed".into()),
        Corrupted(words) if words.contains("truncated") => Error::File { name: String::new(), fault: Fault::Truncated },
        Corrupted(_) | TableDoesNotExist(_) | TableTypeMismatch(_) => damaged(),
        other => io(ErrorKind::Other, &other.to_string()),
    }
}

pub fn is_io(error: &Error, kind: ErrorKind) -> bool {
    matches!(error, Error::Io { cause, .. } if cause.get().downcast_ref().is_some_and(|own: &io::Error| own.kind() == kind))
}

impl Store {
    fn closed(path: &Path, cache_bytes: usize) -> Self {
        // Through a link, a draft replaces the file that it points to.
        let whole = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.into());
        let (name, process, (seen, inode, handle, draft)) =
            (path.display().to_string(), std::process::id(), Default::default());
        Self { name, path: whole, cache_bytes, process, seen, inode, handle, draft }
    }

    pub fn open(path: &Path, access: Access, cache_bytes: usize) -> Result<Self> {
        let attempt = |access| {
            let open =
                || regular(path).and_then(|_| File::options().read(true).write(access == Access::Write).open(path));
            let file = open().map_err(|error| Error::io(&path.display().to_string(), error))?;
            let inode = inode(file.metadata()).map_or_else(OnceLock::new, OnceLock::from);
            let mut store = Self::on(Box::new(FileBackend::new(file)), path, access, cache_bytes)?;
            store.inode = inode;
            Ok(store)
        };
        match attempt(access) {
            // Only a writer can tidy up after one that was killed.
            Err(error) if is_io(&error, ErrorKind::Interrupted) => {
                match attempt(Access::Write).and_then(|writer| writer.close()) {
                    Err(refusal) if is_io(&refusal, ErrorKind::PermissionDenied) => Err(error),
                    outcome => outcome.and_then(|()| attempt(access)),
                }
            }
            outcome => outcome,
        }
    }

    /// A new file beside `path`, which is deleted unless it is published.
    pub fn draft(path: &Path, cache_bytes: usize) -> Result<Self> {
        let place = Self::closed(path, 0);
        let make = || {
            let draft = tempfile::Builder::new()
                .prefix(".nearwise-draft-")
                .make_in(place.folder(), |name| File::create_new(name))?;
            if place.path.exists() {
                draft.as_file().set_permissions(regular(path)?.permissions())?;
            }
            Ok(draft.into_parts())
        };
        let (file, draft) = make().map_err(|error| Error::io(&place.name, error))?;
        let store = Self::on(Box::new(FileBackend::new(file)), path, Access::Create, cache_bytes)?;
        *store.draft.lock().unwrap_or_else(PoisonError::into_inner) = Some(draft);
        Ok(store)
    }

    pub fn on(file: Box<dyn StorageBackend>, path: &Path, access: Access, cache_bytes: usize) -> Result<Self> {
        require!(cfg!(target_endian = "little"), "index files need a little-endian processor");
        let store = Self::closed(path, cache_bytes);
        let (blocks, mut builder) = (Blocks { file, seen: store.seen.clone() }, Database::builder());
        builder.set_cache_size(cache_bytes).set_check_integrity_on_open(access == Access::Verify);
        // This mode commits in two phases, so that recovery never reads a block that was half written.
        builder.set_concurrency_mode(ConcurrencyMode::SingleWriter);
        if access != Access::Create {
            store.named(blocks.check().map_err(failed))?;
        }
        let handle = match access {
            Access::Create | Access::Write => builder.create_with_backend(blocks).map(Handle::Writer),
            Access::Read | Access::Verify => builder.open_read_only_with_backend(blocks).map(Handle::Reader),
        };
        *store.handle.write().unwrap_or_else(PoisonError::into_inner) = Some(store.named(handle.map_err(failed))?);
        Ok(store)
    }

    /// Gives a draft its name. It never replaces a file that a writer has open, whose updates would be lost.
    pub fn publish(&self, replace: bool) -> Result<()> {
        let Some(draft) = self.draft.lock().unwrap_or_else(PoisonError::into_inner).take() else { return Ok(()) };
        let _replaced = match replace.then(|| Self::open(&self.path, Access::Write, 0)) {
            Some(Err(error)) if is_io(&error, ErrorKind::WouldBlock) => return self.named(Err(error)),
            old => old,
        };
        let renamed = if replace { draft.persist(&self.path) } else { draft.persist_noclobber(&self.path) };
        renamed.map_err(|failure| Error::io(&self.name, failure.error))?;
        if let Some(inode) = inode(fs::metadata(&self.path)) {
            self.inode.get_or_init(|| inode);
        }
        // Not every system lets a folder be opened, to make the name last through a power cut.
        let _ = File::open(self.folder()).and_then(|folder| folder.sync_all());
        Ok(())
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }

    pub fn begin_read(&self) -> Result<ReadTransaction> {
        match &*self.handle.read().unwrap_or_else(PoisonError::into_inner) {
            Some(Handle::Writer(file)) => file.begin_read().map_err(failed),
            Some(Handle::Reader(file)) => file.begin_read().map_err(failed),
            None => Err(failed(redb::Error::DatabaseClosed)),
        }
    }

    /// Waits for the update of any other thread.
    pub fn begin_write(&self) -> Result<WriteTransaction> {
        self.check_process()?;
        match &*self.handle.read().unwrap_or_else(PoisonError::into_inner) {
            Some(Handle::Writer(file)) => file.begin_write().map_err(failed),
            other => Err(self.no_writer(other)),
        }
    }

    /// Fails if the file has lost its name, as nobody would find an update again.
    pub fn check_name(&self) -> Result<()> {
        if self.inode.get().is_some_and(|&own| inode(fs::metadata(&self.path)) != Some(own)) {
            return Err(Error::io(&self.name, io::Error::other("it was moved, deleted or replaced while it was open")));
        }
        Ok(())
    }

    /// How often the file's length has changed.
    pub fn resizes(&self) -> u64 {
        self.seen.resizes.load(Relaxed)
    }

    pub fn compact(&self, mode: CompactionMode) -> Result<()> {
        self.check_process()?;
        match &mut *self.handle.write().unwrap_or_else(PoisonError::into_inner) {
            Some(Handle::Writer(file)) => self.named(file.compact(mode).map(drop).map_err(failed)),
            other => Err(self.no_writer(other)),
        }
    }

    pub fn close(&self) -> Result<()> {
        if self.is_inherited() {
            return Ok(());
        }
        let closed = match self.handle.write().unwrap_or_else(PoisonError::into_inner).take() {
            Some(Handle::Writer(file)) => file.close(),
            Some(Handle::Reader(file)) => file.close(),
            None => Ok(()),
        };
        self.named(closed.map_err(failed))
    }

    pub fn check_process(&self) -> Result<()> {
        require!(!self.is_inherited(), "{} was opened by another process; open it again in this one", self.name);
        Ok(())
    }

    fn no_writer(&self, handle: &Option<Handle>) -> Error {
        let read_only = |_| Error::Usage(format!("{} is open only for reading", self.name));
        handle.as_ref().map_or_else(|| failed(redb::Error::DatabaseClosed), read_only)
    }

    /// Puts the file's name into an error, and its fault if it has shown one.
    pub fn named<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.map_err(|error| match (error, self.seen.fault.get().copied(), self.name.clone()) {
            (Error::File { .. } | Error::Io { .. }, Some(fault), name) | (Error::File { fault, .. }, None, name) => {
                Error::File { name, fault }
            }
            (Error::Io { cause, .. }, None, name) => Error::Io { name, cause },
            (other, ..) => other,
        })
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if self.is_inherited() {
            std::mem::forget((std::mem::take(&mut self.handle), std::mem::take(&mut self.draft)));
        }
    }
}

fn inode(facts: io::Result<fs::Metadata>) -> Option<u64> {
    #[cfg(unix)]
    return facts.ok().map(|facts| std::os::unix::fs::MetadataExt::ino(&facts));
    #[cfg(not(unix))]
    facts.ok().and(None)
}

/// Opening anything else might wait for ever.
fn regular(path: &Path) -> io::Result<fs::Metadata> {
    match fs::metadata(path)? {
        facts if facts.is_file() => Ok(facts),
        facts if facts.is_dir() => Err(ErrorKind::IsADirectory.into()),
        _ => Err(io::Error::other("an index must lie in a regular file")),
    }
}
