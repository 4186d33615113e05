//! Saving an index: at once, or a segment at a time as it is built from a stream.

use std::path::Path;
use std::sync::Arc;

use super::attachments::{Named, forget, inherited};
use super::{Attachment, Contents, Info, LAYOUT, SavedSegment};
use crate::error::{Result, require};
use crate::index::segment::Segment;
use crate::index::state::State;
use crate::index::{Index, Request, add_structures};
use crate::search::{Context, Keeper, Storable, Watcher};
use crate::spaces::custom::Custom;
use crate::store::{Array, Body, Draft, encode};

/// A file that is being written. It takes its name when it is finished, so until then an older one stays whole.
///
/// An index larger than memory is built by adding a batch and spilling it, again and again:
///
/// ```
/// use nearwise::{Index, IndexWriter, Text};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("words.nwi");
/// let (mut index, mut file) = (Index::build(Text::levenshtein([""; 0])?)?, IndexWriter::create(&path)?);
/// for batch in [["cat", "dog"], ["emu", "fox"]] {
///     index.add(&batch)?;
///     file.spill(&mut index, 0, None)?;
/// }
/// file.finish(&index, None)?;
/// assert_eq!(Index::<Text>::load(&path)?.knn("box", 1)?.positions(), [3]);
/// # Ok::<(), nearwise::Error>(())
/// ```
pub struct IndexWriter {
    draft: Draft,
    /// Once a segment is written.
    contents: Option<Contents>,
    /// Those that are written, and those that are not yet.
    attachments: Vec<(String, Vec<u8>)>,
    waiting: Vec<Named>,
    /// If the attachments of the index's own file are kept, the names that are not.
    inheriting: Option<Vec<String>>,
    /// One more than the last position written.
    end: usize,
}

impl<S: Storable> Index<S> {
    /// Saves the items and all that is built so far. The file appears whole or not at all, and may be the one that the
    /// index was loaded from, whose attachments are kept. Removed items are not, so their segments are built again.
    ///
    /// Of a [`Custom`](crate::Custom) space it holds neither the items nor the function.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut file = IndexWriter::create(path)?;
        file.inherit(&[]);
        file.finish(self, None).map(drop)
    }
}

impl IndexWriter {
    /// Begins a file.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self { draft: Draft::create(path.as_ref())?, ..Self::in_memory() })
    }

    /// Begins the bytes of one, which [`Self::finish`] gives.
    pub fn in_memory() -> Self {
        Self {
            draft: Draft::in_memory(),
            contents: None,
            attachments: Vec::new(),
            waiting: Vec::new(),
            inheriting: None,
            end: 0,
        }
    }

    /// Saves something beside the index, after whatever has this name already.
    pub fn attach(&mut self, name: &str, attachment: &Attachment) -> Result<()> {
        self.waiting.push((name.into(), attachment.clone()));
        Ok(())
    }

    /// Keeps the attachments of the file that the index was loaded from, but for these names. Items that were added
    /// since get their positions as ids, and blank cells.
    pub fn inherit(&mut self, except: &[&str]) {
        self.inheriting = Some(except.iter().map(|&name| name.into()).collect());
    }

    /// If the index takes `least_bytes` or more, moves its items to the file. It is left without any, and goes on
    /// from the next position. Loaded, such an index builds nothing on demand, and merges no segment beyond this size.
    pub fn spill<S: Storable>(
        &mut self,
        index: &mut Index<S>,
        least_bytes: usize,
        watcher: Option<Watcher>,
    ) -> Result<()> {
        if index.is_empty() || index.stats().bytes < least_bytes {
            return Ok(());
        }
        index.guard().clone().run(|| self.spill_all(index, watcher))
    }

    fn spill_all<S: Storable>(&mut self, index: &mut Index<S>, watcher: Option<Watcher>) -> Result<()> {
        let whole = index.in_one_piece(None, watcher)?;
        whole.prepare(&watcher.into_iter().fold(Request::default(), Request::watch))?;
        let (state, cx) = (&*whole.0, whole.0.context(watcher, 1));
        let contents = self.write(state, &cx)?;
        contents.largest = contents.largest.max(Some(state.len));

        // One removed item stays, so that later ones must have its form.
        let last = [state.first().span.end - 1];
        let mut stub = Segment::build(S::merged(&[(&state.first().space, &[0])], &cx)?, Some(&last), None, &cx)?;
        Arc::make_mut(&mut stub.removed).insert(last[0], None);
        index.0 = state.with(vec![stub]).into();
        Ok(())
    }

    /// Writes the index, or what is left of it, and gives the file its name. Gives the bytes of one in memory.
    pub fn finish<S: Storable>(mut self, index: &Index<S>, watcher: Option<Watcher>) -> Result<Option<Vec<u8>>> {
        if self.contents.as_ref().is_some_and(|contents| contents.largest.is_some()) && !index.is_empty() {
            index.prepare(&watcher.into_iter().fold(Request::default(), Request::watch))?;
        }
        let state = index.0.checked(watcher)?;
        let mut contents = index.guard().run(|| {
            if let Some(except) = &self.inheriting {
                self.waiting.splice(..0, inherited(state, except)?);
            }
            if self.contents.is_none() && !self.waiting.is_empty() && state.len + index.skipped().len() < state.issued {
                let mut is_removed = Vec::from_iter(index.live()?.into_iter().map(|is_live| !is_live));
                index.skipped().iter().for_each(|flaw| is_removed[flaw.row] = false);
                forget(&mut self.waiting, &is_removed);
            }
            self.write(state, &state.context(watcher, state.len))?;
            Ok(self.contents.take().expect("a segment was written"))
        })?;
        (contents.info.skipped, contents.attachments) = (index.skipped().to_vec(), self.attachments);
        self.draft.finish(&encode(&contents))
    }

    fn write<S: Storable>(&mut self, state: &State<S>, cx: &Context) -> Result<&mut Contents> {
        for (name, attachment) in std::mem::take(&mut self.waiting) {
            let record = self.draft.body.record(|out| {
                out.put(&attachment);
                Ok(())
            })?;
            self.attachments.push((name, record));
        }
        let (first, metric) = (state.first(), state.first().space.geometry().metric);
        let contents = self.contents.get_or_insert_with(|| Contents {
            info: Info {
                release: env!("CARGO_PKG_VERSION").into(),
                space: S::NAME.into(),
                metric: metric.into(),
                plan: first.plan.clone(),
                items: 0,
                issued: 0,
                skipped: Vec::new(),
                tombstones: 0,
                structures: Vec::new(),
            },
            wish: state.settings.wish.clone(),
            largest: state.settings.largest,
            segments: Vec::new(),
            attachments: Vec::new(),
        });
        let info = &mut contents.info;
        let follows = state.issued >= self.end && (state.len == 0 || first.span.start as usize >= self.end);
        require!(follows && info.space == S::NAME && info.metric == metric, "another index was spilled into this file");
        (info.issued, self.end) = (state.issued, state.issued);
        for segment in state.segments() {
            if segment.len() > 0 || contents.segments.is_empty() {
                let segment = &purged(segment, state, cx)?;
                if contents.segments.is_empty() {
                    info.plan = segment.plan.clone();
                }
                contents.segments.push(saved(segment, &mut self.draft.body, cx)?);
                self.draft.flush(&|| cx.poll())?;
                info.items += segment.len();
                info.tombstones += segment.removed.len();
                add_structures(&mut info.structures, segment.searcher.structures());
            }
        }
        self.draft.flush(&|| cx.poll())?;
        Ok(contents)
    }
}

/// Without its removed items. Those of a function stay, as a build could call that for hours.
fn purged<S: Storable>(segment: &Segment<S>, state: &State<S>, cx: &Context) -> Result<Segment<S>> {
    if segment.removed.len() == 0 || S::NAME == Custom::<()>::NAME {
        return Ok(segment.clone());
    }
    let purged = Segment::merge(std::slice::from_ref(segment), Some(&state.settings.wish), cx)?;
    if purged.searcher.structures().len() < segment.searcher.structures().len() {
        purged.searcher.prepare(&purged.space, None, cx)?;
    }
    Ok(purged)
}

fn saved<S: Storable>(segment: &Segment<S>, body: &mut Body, cx: &Context) -> Result<SavedSegment> {
    let items = body.record(|out| {
        segment.space.write_items(out, cx)?;
        out.put(&(segment.positions.clone(), segment.span.clone()));
        let positions = segment.positions.positions.iter().copied().take_while(|_| segment.removed.len() > 0);
        out.put(&Array::from_iter(positions.filter(|&position| segment.removed.has(position))));
        out.put(&(segment.plan.clone(), segment.build_seconds));
        Ok(())
    })?;
    let mut keeper = Keeper::None;
    let structure = body.record(|out| {
        // A tree of the user's own functions cannot be saved.
        if segment.space.decisions().is_none() {
            keeper = segment.searcher.write(out);
        }
        Ok(())
    })?;
    Ok(SavedSegment { items, layout: LAYOUT, keeper, structure })
}
