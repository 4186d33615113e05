//! The bytes of the file: redb's blocks, each with a sum that is tested whenever it comes from the disk.
//!
//! redb trusts a file that was closed cleanly, unless it reads all of it first. So no changed byte may reach it.

use std::io;
use std::ops::Bound;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use redb::{BackendError, StorageBackend};

use crate::error::Fault;
use crate::store::PAGED_MAGIC as MAGIC;

pub const FORMAT: u32 = 1;
const BLOCK: usize = 4096;
const SUM: usize = 4;
/// The magic, the format and their sum.
const PREAMBLE: usize = 16;
/// With the preamble, redb's first block, of which it uses little, fills one sector. A disk writes that whole.
const HEAD: usize = 512;
const IN_HEAD: usize = HEAD - PREAMBLE - SUM;

type Outcome<T> = Result<T, BackendError>;

#[derive(Debug)]
pub struct Blocks {
    pub file: Box<dyn StorageBackend>,
    pub seen: Arc<Seen>,
}

/// What happened to the file, and redb does not pass on.
#[derive(Debug, Default)]
pub struct Seen {
    /// The first that was met.
    pub fault: OnceLock<Fault>,
    pub resizes: AtomicU64,
}

fn sum(block: u64, bytes: &[u8]) -> [u8; SUM] {
    let mut hasher = crc32fast::Hasher::new_with_initial(block as u32);
    hasher.update(bytes);
    hasher.finalize().to_le_bytes()
}

fn is_sound(block: u64, sealed: &[u8]) -> bool {
    sealed.split_last_chunk().is_some_and(|(bytes, own)| sum(block, bytes) == *own)
}

/// Where a block begins in the file.
fn start(block: u64) -> u64 {
    block.checked_sub(1).map_or(0, |before| HEAD as u64 + before * (BLOCK + SUM) as u64)
}

impl Blocks {
    /// Fails unless the file begins and ends as an index of this release does.
    pub fn check(&self) -> Outcome<()> {
        let (length, mut preamble) = (self.file.len()?, [0; PREAMBLE]);
        let known = PREAMBLE.min(length as usize);
        self.file.read(0, &mut preamble[..known])?;
        let format = u32::from_le_bytes(std::array::from_fn(|at| preamble[MAGIC.len() + at]));
        Err(self.found(match known.min(MAGIC.len()) {
            _ if preamble.starts_with(&crate::store::MAGIC) => Fault::Saved,
            magic if preamble[..magic] != MAGIC[..magic] => Fault::Foreign,
            _ if known < PREAMBLE => Fault::Truncated,
            _ if !is_sound(0, &preamble) => Fault::Damaged,
            _ if format > FORMAT => Fault::Newer(format),
            _ if length < HEAD as u64 || length != start(self.len()? / BLOCK as u64) => Fault::Truncated,
            _ => return Ok(()),
        }))
    }

    fn found(&self, fault: Fault) -> BackendError {
        BackendError::Other(Box::new(*self.seen.fault.get_or_init(|| fault)))
    }

    /// Whole blocks from `first` on, with their sums. The head is read alone.
    fn sealed(&self, first: u64, count: usize) -> Outcome<Vec<u8>> {
        let (offset, size) = if first == 0 { (PREAMBLE as u64, IN_HEAD + SUM) } else { (start(first), BLOCK + SUM) };
        let mut sealed = vec![0; count * size];
        if let Err(error) = self.file.read(offset, &mut sealed) {
            return Err(if self.file.len()? < offset + sealed.len() as u64 {
                self.found(Fault::Truncated)
            } else {
                error
            });
        }
        let are_sound = (first..).zip(sealed.chunks(size)).all(|(block, sealed)| is_sound(block, sealed));
        if are_sound { Ok(sealed) } else { Err(self.found(Fault::Damaged)) }
    }

    fn write_head(&self, bytes: &[u8]) -> Outcome<()> {
        let mut head = [&MAGIC[..], &FORMAT.to_le_bytes()].concat();
        head.extend(sum(0, &head));
        head.extend(bytes);
        head.resize(HEAD - SUM, 0);
        head.extend(sum(0, &head[PREAMBLE..]));
        self.file.write(0, &head)
    }
}

fn misplaced() -> BackendError {
    io::Error::other("the page store went outside its blocks").into()
}

/// The locks are the file's own.
macro_rules! locks {
    ($($name:ident -> $outcome:ty,)*) => {$(
        fn $name(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<$outcome> {
            self.file.$name(start, end)
        }
    )*};
}

impl StorageBackend for Blocks {
    fn len(&self) -> Outcome<u64> {
        let later = self.file.len()?.checked_sub(HEAD as u64);
        Ok(later.map_or(0, |later| (1 + later / (BLOCK + SUM) as u64) * BLOCK as u64))
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Outcome<()> {
        let (first, skipped) = (offset / BLOCK as u64, offset as usize % BLOCK);
        if first == 0 {
            out.copy_from_slice(self.sealed(0, 1)?[..IN_HEAD].get(skipped..skipped + out.len()).ok_or_else(misplaced)?);
        } else if skipped == 0 {
            let sealed = self.sealed(first, out.len().div_ceil(BLOCK))?;
            let blocks = out.chunks_mut(BLOCK).zip(sealed.chunks(BLOCK + SUM));
            blocks.for_each(|(out, sealed)| out.copy_from_slice(&sealed[..out.len()]));
        } else {
            return Err(misplaced());
        }
        Ok(())
    }

    fn set_len(&self, length: u64) -> Outcome<()> {
        let is_new = self.file.len()? == 0;
        self.file.set_len(start(length.div_ceil(BLOCK as u64)))?;
        self.seen.resizes.fetch_add(1, Relaxed);
        if is_new { self.write_head(&[]) } else { Ok(()) }
    }

    fn sync_data(&self) -> Outcome<()> {
        self.file.sync_data()
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Outcome<()> {
        let first = offset / BLOCK as u64;
        if offset == 0 && bytes.len() <= IN_HEAD {
            return self.write_head(bytes);
        }
        if first == 0 || !offset.is_multiple_of(BLOCK as u64) || !bytes.len().is_multiple_of(BLOCK) {
            return Err(misplaced());
        }
        let mut sealed = Vec::with_capacity(bytes.len() / BLOCK * (BLOCK + SUM));
        for (block, bytes) in (first..).zip(bytes.chunks(BLOCK)) {
            sealed.extend_from_slice(bytes);
            sealed.extend(sum(block, bytes));
        }
        self.file.write(start(first), &sealed)
    }

    fn close(&self) -> Outcome<()> {
        self.file.close()
    }

    locks! {
        try_lock_range -> bool,
        try_lock_shared_range -> bool,
        lock_range -> (),
        lock_shared_range -> (),
        unlock_range -> (),
        query_lock_range -> bool,
    }
}
