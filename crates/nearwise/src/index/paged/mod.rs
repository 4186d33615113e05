//! Indexes that lie on disk, in pages, and change by transactions. They need the feature `paged`.
//!
//! ```
//! use nearwise::Text;
//! use nearwise::paged::PagedIndex;
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("words.nwdb");
//! let live = PagedIndex::create(&path, Text::levenshtein(["cat", "dog"])?)?;
//! assert_eq!(live.add(&["cot", "emu"])?, 2..4);
//! live.remove([0])?;
//! drop(live);
//! assert_eq!(PagedIndex::<Text>::open(&path)?.knn("cat", 1)?.positions(), [2]);
//! # Ok::<(), nearwise::Error>(())
//! ```

mod batch;
mod blocks;
mod compacting;
mod editor;
mod info;
mod layout;
mod m_tree;
mod opening;
mod ruler;
mod sa_tree;
mod search;
mod snapshot;
mod store;
#[cfg(test)]
mod tests;
mod updates;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub use info::PagedInfo;
pub use opening::{PagedFile, Paging};
use ruler::Ruler;
pub use snapshot::Snapshot;
pub use updates::Change;
use updates::Update;

use super::{Found, IntoItems, IntoQueries, Request, Threshold};
use crate::classic::shared::{Margin, Measure};
use crate::error::{Error, Result, require};
use crate::search::{Context, Space, Trust, Watcher};
use crate::spaces::custom::Custom;
pub use crate::spaces::packing::Pageable;
use crate::spaces::packing::{BuiltIn, Item, Packing};

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// An M-tree or a dynamic SAT in the pages of a file. Any number of threads may query and change it.
///
/// Each update is a transaction, on the disk when it returns. If one fails, nothing has changed; but if the disk failed
/// while it was committed, opening the file again tells whether it took place.
pub struct PagedIndex<S: Space> {
    file: PagedFile,
    packing: Arc<dyn Packing<S>>,
}

/// A space whose items can lie in pages: a built-in one, or the result of [`Custom::paged`].
pub struct PagedSpace<S: Space> {
    pub(crate) space: S,
    pub(crate) packing: Arc<dyn Packing<S>>,
}

impl<S: Pageable> From<S> for PagedSpace<S> {
    fn from(space: S) -> Self {
        Self { space, packing: Arc::new(BuiltIn) }
    }
}

impl<T: Send + Sync + 'static> Custom<T> {
    /// Says how an item turns into bytes, and back. The errors of both come back as [`Error::Function`].
    ///
    /// ```
    /// use nearwise::Custom;
    /// use nearwise::paged::{PagedIndex, Paging};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("numbers.nwdb");
    /// let numbers = |items: Vec<u32>| {
    ///     let write = |item: &u32| std::io::Result::Ok(item.to_le_bytes().into());
    ///     Custom::metric(items, |a, b| a.abs_diff(*b)).paged(write, |bytes| bytes.try_into().map(u32::from_le_bytes))
    /// };
    /// PagedIndex::create(&path, numbers(vec![1, 4, 9]))?;
    /// let again = Paging::new().open(&path)?.index_of(numbers(vec![]))?;
    /// assert_eq!(again.knn([8], 1)?.positions(), [2]);
    /// # Ok::<(), nearwise::Error>(())
    /// ```
    pub fn paged<A: Into<Failure>, B: Into<Failure>>(
        self,
        write: impl Fn(&T) -> std::result::Result<Vec<u8>, A> + Send + Sync + 'static,
        read: impl Fn(&[u8]) -> std::result::Result<T, B> + Send + Sync + 'static,
    ) -> PagedSpace<Self> {
        PagedSpace { packing: self.packing(write, read), space: self }
    }
}

impl PagedFile {
    /// Its index, of a built-in space.
    pub fn index<S: Pageable>(self) -> Result<PagedIndex<S>> {
        self.packed_by(Arc::new(BuiltIn))
    }

    /// Its index of a function, which is given again without items. Some stored distances must come out the same.
    pub fn index_of<T: Send + Sync + 'static>(self, function: PagedSpace<Custom<T>>) -> Result<PagedIndex<Custom<T>>> {
        require!(function.space.rows() == 0, "the file has the items, so give the function without any");
        let index = self.packed_by(function.packing)?;
        let now = index.snapshot()?;
        let check = |ruler: &Ruler| updates::check_function(&now, ruler, &now.form.geometry());
        index.file.store.named(index.measuring(&now.form, (0, None, 0), check))?;
        Ok(index)
    }

    fn packed_by<S: Space>(self, packing: Arc<dyn Packing<S>>) -> Result<PagedIndex<S>> {
        match self.info()? {
            info if info.space() == packing.name() => Ok(PagedIndex { file: self, packing }),
            info => Err(Error::Usage(format!("{} is an index under {}", self.name(), info.metric_name()))),
        }
    }
}

impl<S: Space> PagedIndex<S> {
    /// [`Paging::create`], with the default settings.
    pub fn create(path: impl AsRef<Path>, space: impl Into<PagedSpace<S>>) -> Result<Self> {
        Paging::new().create(path, space)
    }

    /// [`Paging::open`], with the default settings.
    pub fn open(path: impl AsRef<Path>) -> Result<Self>
    where
        S: Pageable,
    {
        Paging::new().open(path)?.index()
    }

    /// Its file, to publish or close.
    pub fn file(&self) -> &PagedFile {
        &self.file
    }

    /// The index as it is now, which answers every kind of request.
    pub fn snapshot(&self) -> Result<Snapshot<S>> {
        let info = self.file.info()?;
        let form = self.file.store.named(self.packing.read_form(&info.header.form))?;
        Ok(Snapshot { info: info.into(), form: form.into(), packing: self.packing.clone() })
    }

    /// The `k` nearest items to each query.
    pub fn knn(&self, queries: impl IntoQueries<S>, k: usize) -> Result<Found> {
        self.snapshot()?.search(queries, &Request::knn(k))
    }

    /// The items at or within `radius` of each query.
    pub fn within<'a>(&self, queries: impl IntoQueries<S>, radius: impl Into<Threshold<'a>>) -> Result<Found> {
        self.snapshot()?.search(queries, &Request::within(radius))
    }

    /// Adds one item or a list of them, and gives their positions.
    pub fn add(&self, items: impl IntoItems<S>) -> Result<Range<usize>> {
        self.add_with(items, &Change::default())
    }

    /// As [`Self::add`], with labels, notes or a watcher. Flawed rows count from the first added.
    pub fn add_with(&self, items: impl IntoItems<S>, change: &Change) -> Result<Range<usize>> {
        self.updating(|update, form| {
            let space = items.into_items(form, update.header.issued)?;
            self.add_space(update, &space, change)
        })
    }

    /// Removes the items at these positions, which are never used again. One that holds no item is an error.
    pub fn remove(&self, positions: impl IntoIterator<Item = usize>) -> Result<()> {
        self.remove_watched(positions.into_iter().collect(), None)
    }

    /// As [`Self::remove`], with a watcher that may cancel it.
    pub fn remove_watched(&self, positions: Vec<usize>, watcher: Option<Watcher>) -> Result<()> {
        self.updating(|mut update, form| {
            let job = (update.header.seed, watcher, positions.len());
            update.header.evaluations += self.measuring(form, job, |ruler| update.remove(positions, ruler))?.1;
            update.commit(&Change::default())
        })
    }

    fn updating<T>(&self, task: impl FnOnce(Update, &S) -> Result<T>) -> Result<T> {
        self.file.store.named(Update::begin(&self.file.store, None).and_then(|update| {
            let form = self.packing.read_form(&update.header.form)?;
            task(update, &form)
        }))
    }

    fn add_space(&self, mut update: Update, space: &S, change: &Change) -> Result<Range<usize>> {
        if space.rows() > space.flaws().len() {
            let earlier = self.packing.read_form(&update.header.form)?;
            update.header.form = self.packing.write_form(space, update.header.has_form.then_some(&earlier))?;
            update.header.has_form = true;
        }
        let (form, job) =
            (self.packing.read_form(&update.header.form)?, (update.header.seed, change.watcher, space.rows()));
        let add = |ruler: &Ruler| {
            update.add((space.rows(), space.flaws()), &|row| self.packing.pack(space, row), ruler, change)
        };
        let (positions, evaluations) = self.measuring(&form, job, add)?;
        update.header.evaluations += evaluations;
        update.commit(change).map(|()| positions)
    }

    /// What `task` gives, and the distances that it computed.
    fn measuring<T>(
        &self,
        form: &S,
        (seed, watcher, total): (u64, Option<Watcher>, usize),
        task: impl FnOnce(&Ruler) -> Result<T>,
    ) -> Result<(T, u64)> {
        let cx = &Context::new(self.file.settings.level, self.file.settings.threads, watcher, total);
        let unpack = &|items: &[Item]| Ok(Box::new(self.packing.unpack(form, items)?) as Box<dyn Measure>);
        let (margin, is_claimed) = (Margin::of(&form.geometry()), form.axioms().trust == Trust::Claimed);
        let ruler = Ruler { unpack, margin, is_claimed, seed, evaluations: 0.into(), cx };
        task(&ruler).map(|outcome| (outcome, ruler.evaluations.into_inner()))
    }
}
