//! The frame of an index file: a header, a body of arrays, and a table with the body's checksums and one record.
//!
//! docs/files.md gives the layout.
#![allow(unsafe_code, reason = "mapping a file")]

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Array, zeroed};
use crate::error::{Error, Fault, Result};

/// The format that this release writes. It reads all earlier ones.
pub const FORMAT: u32 = 1;
/// As PNG's, it is changed by anything that takes the file for text.
pub const MAGIC: [u8; 8] = *b"\x89NWI\r\n\x1a\n";
/// The bytes of the body that share a checksum.
pub(super) const BLOCK: usize = 1 << 20;
pub(super) const HEADER: usize = size_of::<Header>();

#[derive(Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct Header {
    magic: [u8; 8],
    format: U32,
    table_sum: U32,
    body: U64,
    table: U64,
    spare: [u8; 28],
    sum: U32,
}

impl Header {
    pub fn new(body: usize, table: &[u8]) -> Self {
        let (table_sum, body, table) =
            (crc32fast::hash(table).into(), (body as u64).into(), (table.len() as u64).into());
        let header = Self { magic: MAGIC, format: FORMAT.into(), table_sum, body, table, ..Self::default() };
        Self { sum: header.own_sum().into(), ..header }
    }

    fn own_sum(&self) -> u32 {
        crc32fast::hash(&self.as_bytes()[..HEADER - 4])
    }
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C, align(64))]
struct Line([u8; 64]);

/// The body, its checksums and the record.
type Parts = (Array<u8>, Array<U32>, Array<u8>);

/// An open file whose header and table are sound.
pub struct Container {
    name: String,
    format: u32,
    size: usize,
    body: Array<u8>,
    sums: Array<U32>,
    record: Array<u8>,
    /// For each block of the body.
    is_checked: Vec<AtomicBool>,
}

impl Container {
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let map = || {
            // Opening a named pipe would wait for its writer.
            match std::fs::metadata(path)? {
                found if found.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
                found if !found.is_file() => return Err(io::Error::other("an index must lie in a regular file")),
                _ => {}
            }
            // SAFETY: this library replaces its files and never writes into one. That no other program does so while
            // one is open is a documented condition, as with any mapped file.
            unsafe { memmap2::Mmap::map(&File::open(path)?) }
        };
        let map = Arc::new(map().map_err(|error| Error::io(&name, error))?);
        Self::new(name, Array::mapped(&map, 0..map.len()).expect("bytes need no alignment"))
    }

    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self> {
        let mut lines = zeroed::<Line>(bytes.len().div_ceil(size_of::<Line>()));
        lines.as_mut_bytes()[..bytes.len()].copy_from_slice(bytes);
        Self::new(name.into(), Array::from(lines).as_byte_array().slice(0..bytes.len()))
    }

    fn new(name: String, bytes: Array<u8>) -> Result<Self> {
        match Self::parts(&bytes) {
            Ok((body, sums, record)) => {
                let is_checked = sums.iter().map(|_| false.into()).collect();
                let format = Header::read_from_prefix(&bytes).map_or(FORMAT, |header| header.0.format.get());
                Ok(Self { name, format, size: bytes.len(), body, sums, record, is_checked })
            }
            Err(fault) => Err(Error::File { name, fault }),
        }
    }

    fn parts(bytes: &Array<u8>) -> std::result::Result<Parts, Fault> {
        let known = bytes.len().min(MAGIC.len());
        if bytes[..known] != MAGIC[..known] || cfg!(target_endian = "big") {
            return Err(if bytes.starts_with(&super::PAGED_MAGIC) { Fault::Paged } else { Fault::Foreign });
        }
        let (header, rest) = Header::read_from_prefix(bytes).or(Err(Fault::Truncated))?;
        match header.format.get() {
            format if format > FORMAT => return Err(Fault::Newer(format)),
            _ if header.own_sum() != header.sum.get() => return Err(Fault::Damaged),
            _ => {}
        }
        match header.body.get().saturating_add(header.table.get()) {
            length if length > rest.len() as u64 => return Err(Fault::Truncated),
            length if length < rest.len() as u64 => return Err(Fault::Damaged),
            _ => {}
        }
        let table = HEADER + header.body.get() as usize;
        let record = table + 4 * (table - HEADER).div_ceil(BLOCK);
        let sums = bytes.view(table..record).filter(|_| crc32fast::hash(&bytes[table..]) == header.table_sum.get());
        Ok((bytes.slice(HEADER..table), sums.ok_or(Fault::Damaged)?, bytes.slice(record..bytes.len())))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn format(&self) -> u32 {
        self.format
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn body(&self) -> &Array<u8> {
        &self.body
    }

    pub fn record(&self) -> &[u8] {
        &self.record
    }

    pub fn damaged(&self) -> Error {
        Error::File { name: self.name.clone(), fault: Fault::Damaged }
    }

    pub(super) fn is_checked(&self, block: usize) -> bool {
        self.is_checked[block].load(Relaxed)
    }

    pub fn check(&self, block: usize) -> Result<()> {
        let bytes = &self.body[block * BLOCK..self.body.len().min((block + 1) * BLOCK)];
        if crc32fast::hash(bytes) != self.sums[block].get() {
            return Err(self.damaged());
        }
        self.is_checked[block].store(true, Relaxed);
        Ok(())
    }
}
