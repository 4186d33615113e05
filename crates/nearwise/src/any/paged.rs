//! Paged indexes of any space.

use std::ops::{Deref, Range};
use std::path::Path;

use super::{AnyIndex, AnyNearest, Items, Kind, Metric, Object, Queries, Spaces};
use crate::error::{Error, Result};
use crate::index::{Builder, Found, Request};
use crate::paged::{Change, PagedFile, PagedIndex, PagedInfo, PagedSpace, Paging, Snapshot};
use crate::search::{Context, Method, Storable, Watcher};
use crate::spaces::custom::Custom;
use crate::spaces::fragments::Fragments;
use crate::spaces::sets::{Bits, Codes, Sets, TokenSets};
use crate::spaces::text::{Strings, Text};
use crate::spaces::vectors::{Matrix, Places, Vectors};

/// A [`PagedIndex`] of any built-in space, or of [`Object`]s.
pub struct AnyPaged(Indexes);

/// A [`Snapshot`] of any space.
#[derive(Clone)]
pub struct AnySnapshot(Snapshots);

macro_rules! of_each_space {
    ($(#[$attribute:meta])* $name:ident: $type:ident) => {
        $(#[$attribute])*
        enum $name {
            Custom($type<Custom<Object>>),
            Text($type<Text>),
            Vectors($type<Vectors>),
            Bits($type<Bits>),
            Sets($type<Sets>),
            Fragments($type<Fragments>),
        }
    };
}

of_each_space!(Indexes: PagedIndex);
of_each_space!(#[derive(Clone)] Snapshots: Snapshot);

/// With `as`, each outcome is wrapped in the variant of its space.
macro_rules! each {
    ($any:expr, $from:ident($own:ident) => $body:expr) => { each!(@ $any, $from($own) => $body, [Custom Text Vectors Bits Sets Fragments]) };
    ($any:expr, $from:ident($own:ident) as $to:ident => $body:expr) => { each!(@ $any, $from($own) as $to => $body, [Custom Text Vectors Bits Sets Fragments]) };
    (@ $any:expr, $from:ident($own:ident) => $body:expr, [$($space:ident)*]) => {
        match &$any.0 { $($from::$space($own) => $body,)* }
    };
    (@ $any:expr, $from:ident($own:ident) as $to:ident => $body:expr, [$($space:ident)*]) => {
        match &$any.0 { $($from::$space($own) => $to::$space($body),)* }
    };
}

impl AnyPaged {
    /// Opens an index of a built-in metric. With a metric, which must be the file's, it makes the file if there is none.
    pub fn open(path: &Path, metric: Option<&Metric>, paging: &Paging) -> Result<Self> {
        let Some(metric) = metric else { return Self::of_file(paging.open(path)?) };
        let create = || Self::draft(path, metric, paging).and_then(|new| new.file().publish_new().map(|()| new));
        paging.open_or(path, create, |file| {
            let index = Self::of_file(file)?;
            let (own, name) = (index.snapshot()?.metric().expect("it is of no function"), index.file().name());
            match (own.name(), metric.name()) {
                _ if own.is_same(metric) => Ok(index),
                (own, asked) if own == asked => {
                    Err(Error::Usage(format!("{name} is an index under {own} with other options")))
                }
                (own, asked) => Err(Error::Usage(format!("{name} is an index under {own}, not under {asked}"))),
            }
        })
    }

    /// Opens an index of a function, or makes it if there is no file.
    pub fn open_function(path: &Path, function: PagedSpace<Custom<Object>>, paging: &Paging) -> Result<Self> {
        let again = PagedSpace { space: function.space.alike(Vec::new(), 0), packing: function.packing.clone() };
        let index = paging.open_or(path, || paging.create(path, function), |file| file.index_of(again))?;
        Ok(Self(Indexes::Custom(index)))
    }

    /// An index without items: see [`Paging::draft`].
    pub fn draft(path: &Path, metric: &Metric, paging: &Paging) -> Result<Self> {
        let none = match metric.kind() {
            Kind::Vectors => Items::Vectors(Matrix::from_rows::<f64>([[]; 0])),
            Kind::Places => Items::Places(Places::new(&[], &[])?),
            Kind::Bits => Items::Bits(Codes::from_integers([])),
            Kind::Sets => Items::Sets(TokenSets::new()),
            _ => Items::Text(Strings::with_capacity(0, 0)),
        };
        fn draft<S: crate::paged::Pageable>(path: &Path, empty: &S, paging: &Paging) -> Result<PagedIndex<S>> {
            paging.draft(path, empty.gather(&[], &Context::alone())?)
        }
        Ok(Self(match AnyIndex::build(none, metric, &Builder::new().method(Method::scan()))?.0 {
            Spaces::Text(empty) => Indexes::Text(draft(path, empty.space(), paging)?),
            Spaces::Vectors(empty) => Indexes::Vectors(draft(path, empty.space(), paging)?),
            Spaces::Bits(empty) => Indexes::Bits(draft(path, empty.space(), paging)?),
            Spaces::Sets(empty) => Indexes::Sets(draft(path, empty.space(), paging)?),
            Spaces::Fragments(empty) => Indexes::Fragments(draft(path, empty.space(), paging)?),
            Spaces::Custom(_) => unreachable!("a metric with a name is built in"),
        }))
    }

    fn of_file(file: PagedFile) -> Result<Self> {
        Ok(Self(match file.info()?.space() {
            Text::NAME => Indexes::Text(file.index()?),
            Vectors::NAME => Indexes::Vectors(file.index()?),
            Bits::NAME => Indexes::Bits(file.index()?),
            Sets::NAME => Indexes::Sets(file.index()?),
            Fragments::NAME => Indexes::Fragments(file.index()?),
            _ => {
                return Err(Error::Input(format!(
                    "{} is an index of a function, which must be given again",
                    file.name()
                )));
            }
        }))
    }

    /// See [`PagedIndex::file`].
    pub fn file(&self) -> &PagedFile {
        each!(self, Indexes(index) => index.file())
    }

    /// See [`PagedIndex::snapshot`].
    pub fn snapshot(&self) -> Result<AnySnapshot> {
        Ok(AnySnapshot(each!(self, Indexes(index) as Snapshots => index.snapshot()?)))
    }

    /// See [`PagedIndex::add_with`].
    pub fn add(&self, items: impl Into<Queries>, change: &Change) -> Result<Range<usize>> {
        each!(self, Indexes(index) => index.add_with(items.into(), change))
    }

    /// See [`PagedIndex::remove_watched`].
    pub fn remove(&self, positions: Vec<usize>, watcher: Option<Watcher>) -> Result<()> {
        each!(self, Indexes(index) => index.remove_watched(positions, watcher))
    }

    /// See [`PagedIndex::compact_watched`].
    pub fn compact(&self, watcher: Option<Watcher>) -> Result<()> {
        each!(self, Indexes(index) => index.compact_watched(watcher))
    }
}

impl AnySnapshot {
    /// See [`Snapshot::search`].
    pub fn search(&self, queries: Queries, request: &Request) -> Result<Found> {
        each!(self, Snapshots(now) => now.search(queries, request))
    }

    /// See [`Snapshot::count`].
    pub fn count(&self, queries: Queries, request: &Request) -> Result<Vec<usize>> {
        each!(self, Snapshots(now) => now.count(queries, request))
    }

    /// See [`AnyIndex::nearest`].
    pub fn nearest(&self, query: impl Into<Queries>, mask: Option<Vec<bool>>) -> Result<Box<dyn AnyNearest>> {
        each!(self, Snapshots(now) => {
            let nearest = now.nearest(query.into())?;
            Ok(Box::new(if let Some(mask) = mask { nearest.only(mask)? } else { nearest }))
        })
    }

    /// See [`Snapshot::is_integer`].
    pub fn is_integer(&self) -> bool {
        each!(self, Snapshots(now) => now.is_integer())
    }

    /// See [`Snapshot::to_index`].
    pub fn to_index(&self, builder: &Builder) -> Result<AnyIndex> {
        Ok(AnyIndex(each!(self, Snapshots(now) as Spaces => now.to_index(builder)?)))
    }

    /// The metric, unless it is a function.
    pub fn metric(&self) -> Option<Metric> {
        Some(match &self.0 {
            Snapshots::Custom(_) => return None,
            Snapshots::Text(now) => Metric::Text(now.form.metric().0, now.form.metric().1),
            Snapshots::Vectors(now) => Metric::Vectors(now.form.metric().0, now.form.metric().1.map(Vec::from)),
            Snapshots::Bits(now) => Metric::Sets(now.form.metric()),
            Snapshots::Sets(now) => Metric::Sets(now.form.metric()),
            Snapshots::Fragments(now) => Metric::Fragments(now.form.matrix().clone()),
        })
    }

    /// The numbers in a vector, once there has been one.
    pub fn width(&self) -> Option<usize> {
        if let Snapshots::Vectors(now) = &self.0 { Some(now.form.width()).filter(|&width| width > 0) } else { None }
    }

    /// The lengths of the items, if they are windows on sequences.
    pub fn window_lengths(&self) -> Option<&[usize]> {
        if let Snapshots::Fragments(now) = &self.0 { now.form.window_lengths() } else { None }
    }

    /// Of text or peptides, the item at a position as it is compared.
    pub fn string(&self, position: usize) -> Result<Option<String>> {
        Ok(match &self.0 {
            Snapshots::Text(now) => now.item(position)?.map(|item| item.string(0)),
            Snapshots::Fragments(now) => now.item(position)?.map(|item| item.string(0)),
            _ => None,
        })
    }
}

impl Deref for AnySnapshot {
    type Target = PagedInfo;

    fn deref(&self) -> &PagedInfo {
        each!(self, Snapshots(now) => now)
    }
}

impl Metric {
    /// An index keeps a period for each column, and none if no column wraps.
    fn is_same(&self, asked: &Self) -> bool {
        let (Self::Vectors(own, ours), Self::Vectors(other, theirs)) = (self, asked) else { return self == asked };
        let [ours, theirs] = [ours, theirs].map(|period| period.as_deref().unwrap_or(&[f64::INFINITY]));
        let mut columns = ours.iter().cycle().zip(theirs.iter().cycle()).take(ours.len().max(theirs.len()));
        own == other && columns.all(|(a, b)| a == b)
    }
}
