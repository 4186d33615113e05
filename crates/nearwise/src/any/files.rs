//! Saving, loading and changing.

use std::ops::Range;

use super::{AnyIndex, Items, Metric, Object, Queries, Spaces};
use crate::error::{Error, Result};
use crate::index::{Builder, IndexFile, IndexWriter, IntoItems};
use crate::search::{Space, Storable, Watcher};
use crate::spaces::custom::Custom;
use crate::spaces::fragments::Fragments;
use crate::spaces::sets::{Bits, Sets};
use crate::spaces::text::{Strings, Text};
use crate::spaces::vectors::Vectors;

/// Lists the kinds of items that each space takes.
macro_rules! takes {
    ($($space:ty: $($kind:ident)|+,)*) => {$(
        impl IntoItems<$space> for Queries {
            fn into_items(self, like: &$space, first: usize) -> Result<$space> {
                match self {
                    $(Self::Given(Items::$kind(rows)) => rows.into_items(like, first),)+
                    Self::Given(Items::Pssms(_)) => Err(Error::Input("a position-specific query is no item".into())),
                    Self::Given(other) => Err(other.unsuited(like.geometry().metric)),
                    _ => Err(Error::Input("only items of the index's own kind can be added".into())),
                }
            }
        }
    )*};
}

takes! {
    Text: Text,
    Vectors: Vectors | Places,
    Bits: Bits,
    Sets: Sets,
    Fragments: Peptides | Text,
}

impl IntoItems<Custom<Object>> for Queries {
    fn into_items(self, like: &Custom<Object>, first: usize) -> Result<Custom<Object>> {
        let Self::Objects(objects) = self else { return Err(Error::Input("a function takes only objects".into())) };
        objects.into_items(like, first)
    }
}

impl AnyIndex {
    /// See [`Builder::load`]. An index of a function is loaded by [`Custom::load`].
    pub fn load(file: &IndexFile, builder: &Builder) -> Result<Self> {
        Ok(Self(match &*file.info().space {
            Text::NAME => Spaces::Text(builder.load(file)?),
            Vectors::NAME => Spaces::Vectors(builder.load(file)?),
            Bits::NAME => Spaces::Bits(builder.load(file)?),
            Sets::NAME => Spaces::Sets(builder.load(file)?),
            Fragments::NAME => Spaces::Fragments(builder.load(file)?),
            _ => Spaces::Custom(builder.load(file)?),
        }))
    }

    /// See [`IndexWriter::finish`].
    pub fn save(&self, file: IndexWriter, watcher: Option<Watcher>) -> Result<Option<Vec<u8>>> {
        each_space!(self, index => file.finish(index, watcher))
    }

    /// See [`IndexWriter::spill`].
    pub fn spill(&mut self, file: &mut IndexWriter, least_bytes: usize, watcher: Option<Watcher>) -> Result<()> {
        each_space!(mut self, index => file.spill(index, least_bytes, watcher))
    }

    /// See [`Builder::add`].
    pub fn add(&mut self, items: impl Into<Queries>, builder: &Builder) -> Result<Range<usize>> {
        each_space!(mut self, index => builder.add(index, items.into()))
    }

    /// See [`Builder::remove`].
    pub fn remove(&mut self, positions: &[usize], builder: &Builder) -> Result<()> {
        each_space!(mut self, index => builder.remove(index, positions.iter().copied()))
    }

    /// See [`Builder::compact`].
    pub fn compact(&mut self, builder: &Builder) -> Result<()> {
        each_space!(mut self, index => builder.compact(index))
    }

    /// See [`Index::issued`](crate::Index::issued).
    pub fn issued(&self) -> usize {
        each_space!(self, index => index.issued())
    }

    /// See [`Index::live`](crate::Index::live).
    pub fn live(&self) -> Result<Vec<bool>> {
        each_space!(self, index => index.live())
    }

    /// The metric, unless it is a function.
    pub fn metric(&self) -> Option<Metric> {
        Some(match &self.0 {
            Spaces::Custom(_) => return None,
            Spaces::Text(index) => Metric::Text(index.space().metric().0, index.space().metric().1),
            Spaces::Vectors(index) => {
                Metric::Vectors(index.space().metric().0, index.space().metric().1.map(Vec::from))
            }
            Spaces::Bits(index) => Metric::Sets(index.space().metric()),
            Spaces::Sets(index) => Metric::Sets(index.space().metric()),
            Spaces::Fragments(index) => Metric::Fragments(index.space().matrix().clone()),
        })
    }

    /// The numbers in a vector, once there has been one.
    pub fn width(&self) -> Option<usize> {
        if let Spaces::Vectors(index) = &self.0 { Some(index.space().width()).filter(|&width| width > 0) } else { None }
    }

    /// Of text or peptides, each position's item as it is compared, and nothing where it has none.
    pub fn strings(&self) -> Result<Option<Strings>> {
        let mut all = Strings::with_capacity(self.issued(), 0);
        let mut put = |position: usize, string: &str| {
            (all.len()..position).for_each(|_| all.push(""));
            (position < self.issued()).then(|| all.push(string));
        };
        match &self.0 {
            Spaces::Text(index) => index.each_item(|space, position, row| put(position, &space.string(row)))?,
            Spaces::Fragments(index) => index.each_item(|space, position, row| put(position, &space.string(row)))?,
            _ => return Ok(None),
        }
        put(self.issued(), "");
        Ok(Some(all))
    }

    /// The items that an index of a function holds, with their positions. Removed ones may be among them.
    pub fn objects(&self) -> Vec<(usize, Object)> {
        let Spaces::Custom(index) = &self.0 else { return Vec::new() };
        let items = index.0.segments().iter().flat_map(|segment| segment.space.items());
        items.map(|(position, object)| (position, object.clone())).collect()
    }
}
