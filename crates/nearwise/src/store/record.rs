//! Records: the bytes that describe a value. In a file its large arrays lie outside them, to be used in place.

use foldhash::HashMap;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Array, Container, Stored, Unchecked, zeroed};
use crate::error::{Error, Fault, Result};

/// Every array of a file begins at a multiple of this.
pub const ALIGNMENT: usize = 64;
/// An array of fewer bytes stands in its record.
const SMALL: usize = 128;

/// A record that holds its arrays too.
pub fn encode(value: &impl Stored) -> Vec<u8> {
    let mut out = Writer { record: Vec::new(), body: None };
    out.put(value);
    out.record
}

/// The value that [`encode`] was given.
pub fn decode<T: Stored>(record: &[u8]) -> Result<T> {
    Reader { record, file: None, rows: 0, unchecked: Unchecked::default() }.get()
}

/// The arrays of a file that is being written.
#[derive(Default)]
pub struct Body {
    /// Those not yet written, in order.
    pending: Vec<Array<u8>>,
    /// Their offsets, by address and length, so that a shared one is written once.
    offsets: HashMap<(usize, usize), usize>,
    end: usize,
}

impl Body {
    /// The record of whatever `write` writes.
    pub fn record(&mut self, write: impl FnOnce(&mut Writer) -> Result<()>) -> Result<Vec<u8>> {
        let mut out = Writer { record: Vec::new(), body: Some(self) };
        write(&mut out).map(|()| out.record)
    }

    pub fn take_pending(&mut self) -> Vec<Array<u8>> {
        self.offsets.clear();
        std::mem::take(&mut self.pending)
    }
}

pub struct Writer<'a> {
    record: Vec<u8>,
    body: Option<&'a mut Body>,
}

impl Writer<'_> {
    pub fn put(&mut self, value: &impl Stored) {
        value.write(self);
    }

    pub fn optional(&mut self, value: Option<&impl Stored>) {
        self.put(&value.is_some());
        value.inspect(|value| self.put(*value));
    }

    pub(super) fn raw(&mut self, bytes: &[u8]) {
        self.record.extend(bytes);
    }

    pub(super) fn array(&mut self, bytes: Array<u8>) {
        self.put(&bytes.len());
        let Some(body) = self.body.as_mut().filter(|_| bytes.len() >= SMALL) else { return self.raw(&bytes) };
        let offset = *body.offsets.entry((bytes.as_ptr().addr(), bytes.len())).or_insert_with(|| {
            let offset = body.end;
            body.end += bytes.len().next_multiple_of(ALIGNMENT);
            body.pending.push(bytes);
            offset
        });
        self.put(&offset);
    }
}

/// It never reads the arrays that it hands out, so whoever does must check them first.
pub struct Reader<'a> {
    record: &'a [u8],
    file: Option<&'a Container>,
    /// While a structure is read, the rows of its space.
    pub rows: usize,
    pub unchecked: Unchecked,
}

impl<'a> Reader<'a> {
    pub fn new(record: &'a [u8], file: &'a Container) -> Self {
        Self { record, file: Some(file), rows: 0, unchecked: Unchecked::default() }
    }

    pub fn get<T: Stored>(&mut self) -> Result<T> {
        T::read(self)
    }

    /// For a value whose arrays are needed at once.
    pub fn checked<T: Stored>(&mut self) -> Result<T> {
        let earlier = std::mem::take(&mut self.unchecked);
        let value = self.get()?;
        let own = std::mem::replace(&mut self.unchecked, earlier);
        self.file.map_or(Ok(()), |file| own.steps(file).into_iter().try_for_each(|step| own.take(step, file)))?;
        Ok(value)
    }

    /// Has `holds` tried on an array that was read, along with its sums. It is given parts that overlap by one value.
    /// False if the array is small, and fails at once.
    pub fn later<T: Sync + 'static>(
        &mut self,
        array: &Array<T>,
        holds: impl Fn(&[T]) -> bool + Send + Sync + 'static,
    ) -> bool {
        let body = self.file.map(Container::body).filter(|body| body.as_ptr_range().contains(&array.as_ptr().cast()));
        let Some(body) = body else { return holds(array) };
        let (start, size, array) = (array.as_ptr().addr() - body.as_ptr().addr(), size_of::<T>(), array.clone());
        self.unchecked.rules.push((
            start..start + array.bytes(),
            Box::new(move |part| holds(&array[(part.start / size).saturating_sub(1)..part.end / size])),
        ));
        true
    }

    /// [`Self::later`], for offsets that must ascend and not pass `end`.
    pub fn ascending<T: Copy + Ord + Send + Sync + 'static>(&mut self, offsets: &Array<T>, end: T) -> bool {
        self.later(offsets, move |part| part.is_sorted() && part.last().is_none_or(|&last| last <= end))
    }

    pub fn damaged(&self) -> Error {
        Error::File { name: self.file.map_or("the index", Container::name).into(), fault: Fault::Damaged }
    }

    pub fn ensure(&self, holds: bool) -> Result<()> {
        if holds { Ok(()) } else { Err(self.damaged()) }
    }

    pub(super) fn raw(&mut self, length: usize) -> Result<&'a [u8]> {
        self.record.split_off(..length).ok_or_else(|| self.damaged())
    }

    pub(super) fn array<T: FromBytes + IntoBytes + Immutable + Send + Sync + 'static>(&mut self) -> Result<Array<T>> {
        let length: usize = self.get()?;
        self.ensure(length.is_multiple_of(size_of::<T>()))?;
        let Some(file) = self.file.filter(|_| length >= SMALL) else {
            let bytes = self.raw(length)?;
            let mut values = zeroed::<T>(length / size_of::<T>());
            values.as_mut_bytes().copy_from_slice(bytes);
            return Ok(values.into());
        };
        let offset: usize = self.get()?;
        let span = offset..offset.saturating_add(length);
        let array = file.body().view(span.clone()).ok_or_else(|| self.damaged())?;
        self.unchecked.spans.push(span);
        Ok(array)
    }
}
