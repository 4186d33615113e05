//! Writing an index file, which appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use crc32fast::Hasher;
use tempfile::TempPath;
use zerocopy::IntoBytes;

use super::container::{BLOCK, HEADER, Header};
use super::record::ALIGNMENT;
use super::{Body, nameless};
use crate::error::{Error, Result};

enum Target {
    /// The draft; its own name, if it needs one, which is deleted if it is dropped; and the name that it will take.
    File(File, Option<TempPath>, PathBuf),
    Memory(Vec<u8>),
}

pub struct Draft {
    name: String,
    target: Target,
    pub body: Body,
    /// The bytes of the body so far, the checksums of its full blocks, and that of the next.
    written: usize,
    sums: Vec<u8>,
    hasher: Hasher,
}

impl Draft {
    pub fn create(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let target = Self::beside(path).map_err(|error| Error::io(&name, error))?;
        Ok(Self::new(name, target))
    }

    pub fn in_memory() -> Self {
        Self::new("the index".into(), Target::Memory(vec![0; HEADER]))
    }

    fn new(name: String, target: Target) -> Self {
        Self { name, target, body: Body::default(), written: 0, sums: Vec::new(), hasher: Hasher::new() }
    }

    fn beside(path: &Path) -> io::Result<Target> {
        // Through a link, replace the file that it points to.
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let old = fs::metadata(&path).ok();
        match &old {
            Some(old) if old.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Some(old) if !old.is_file() => return Err(io::Error::other("an index must lie in a regular file")),
            _ => {}
        }
        // Created as any new file is, so that the umask decides who may read it.
        let (mut draft, name) = match nameless::create(folder(&path)) {
            Some(draft) => (draft, None),
            None => name_beside(&path, |name| File::create_new(name)).map(|(draft, name)| (draft, Some(name)))?,
        };
        old.map_or(Ok(()), |old| draft.set_permissions(old.permissions()))?;
        draft.write_all(&[0; HEADER])?;
        Ok(Target::File(draft, name, path))
    }

    /// Writes the arrays that records have named so far, and lets go of them. `poll` may stop it.
    pub fn flush(&mut self, poll: &dyn Fn() -> Result<()>) -> Result<()> {
        for array in self.body.take_pending() {
            let filling = &[0; ALIGNMENT][..array.len().next_multiple_of(ALIGNMENT) - array.len()];
            for mut rest in [&array[..], filling] {
                while let Some(part @ [_, ..]) = rest.split_off(..rest.len().min(BLOCK - self.written % BLOCK)) {
                    self.hasher.update(part);
                    self.written += part.len();
                    if self.written.is_multiple_of(BLOCK) {
                        self.end_block();
                    }
                    self.append(part)?;
                    poll()?;
                }
            }
        }
        Ok(())
    }

    fn end_block(&mut self) {
        self.sums.extend(std::mem::take(&mut self.hasher).finalize().to_le_bytes());
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        match &mut self.target {
            Target::File(draft, ..) => draft.write_all(bytes),
            Target::Memory(all) => all.write_all(bytes),
        }
        .map_err(|error| Error::io(&self.name, error))
    }

    /// Call it after [`Self::flush`]. Gives the bytes of a draft in memory.
    pub fn finish(mut self, record: &[u8]) -> Result<Option<Vec<u8>>> {
        crate::error::require!(cfg!(target_endian = "little"), "index files need a little-endian processor");
        if !self.written.is_multiple_of(BLOCK) {
            self.end_block();
        }
        let table = [&self.sums, record].concat();
        self.append(&table)?;
        let header = Header::new(self.written, &table);
        match self.target {
            Target::File(draft, name, path) => {
                publish(draft, name, &header, &path).map(|()| None).map_err(|error| Error::io(&self.name, error))
            }
            Target::Memory(mut all) => {
                all[..HEADER].copy_from_slice(header.as_bytes());
                Ok(Some(all))
            }
        }
    }
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn name_beside<T>(path: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, TempPath)> {
    Ok(tempfile::Builder::new().prefix(".nearwise-draft-").make_in(folder(path), make)?.into_parts())
}

fn publish(mut draft: File, name: Option<TempPath>, header: &Header, path: &Path) -> io::Result<()> {
    draft.rewind()?;
    draft.write_all(header.as_bytes())?;
    draft.sync_all()?;
    let link = || name_beside(path, |name| nameless::link(&draft, name)).map(|named| named.1);
    let mut name = name.map_or_else(link, Ok)?;
    // Unlike `persist`, on Windows this can replace a file that is open.
    fs::rename(&name, path)?;
    name.disable_cleanup(true);
    // The new name is in place. Not every system lets a folder be opened, to make it last through a power cut.
    let _ = File::open(folder(path)).and_then(|folder| folder.sync_all());
    Ok(())
}
