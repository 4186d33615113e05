//! From a file to an index whose arrays lie in it.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::{IndexFile, LAYOUT, SavedSegment};
use crate::classic::{Scan, read_searcher};
use crate::error::{Error, Result};
use crate::index::segment::{Built, Segment};
use crate::index::state::{Settings, State};
use crate::index::{Builder, Index};
use crate::search::{Context, Keeper, Kind, Positions, Space, Storable, Wish};
use crate::spaces::custom::Custom;
use crate::store::{Array, Guard, Reader, Unchecked};

impl<S: Storable> Index<S> {
    /// Opens a saved index. Its arrays are mapped, and checked by the first call that reads them.
    ///
    /// ```
    /// use nearwise::{Index, Text};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("words.nwi");
    /// Index::build(Text::levenshtein(["cat", "dog"])?)?.save(&path)?;
    /// assert_eq!(Index::<Text>::load(&path)?.knn("dig", 1)?.positions(), [1]);
    /// # Ok::<(), nearwise::Error>(())
    /// ```
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Builder::new().load(&IndexFile::open(path)?)
    }
}

impl<T: Send + Sync + 'static> Custom<T> {
    /// The index that was saved of this space, which must have an item for every position that was ever issued. What
    /// was assumed of the function comes from the file, and some saved distances must come out the same.
    ///
    /// ```
    /// use nearwise::{Builder, Custom, Index, IndexFile};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("numbers.nwi");
    /// let space = || Custom::metric([1_u32, 4, 9], |a, b| a.abs_diff(*b));
    /// Index::build(space())?.save(&path)?;
    /// let index = space().load(&IndexFile::open(&path)?, &Builder::new())?;
    /// assert_eq!(index.knn([5], 1)?.positions(), [1]);
    /// # Ok::<(), nearwise::Error>(())
    /// ```
    pub fn load(self, file: &IndexFile, builder: &Builder) -> Result<Index<Self>> {
        let (given, issued) = (self.rows(), file.info().issued);
        if given != issued && file.info().space == Self::NAME {
            return Err(Error::Input(format!("{given} items were given for {issued} positions")));
        }
        builder.load_given(file, Some(&self))
    }
}

impl Builder<'_> {
    /// [`Index::load`], with this builder's threads and watcher. The method and its options are the file's.
    pub fn load<S: Storable>(&self, file: &IndexFile) -> Result<Index<S>> {
        self.load_given(file, None)
    }

    fn load_given<S: Storable>(&self, file: &IndexFile, given: Option<&S>) -> Result<Index<S>> {
        let (contents, info) = (&file.contents, file.info());
        if info.space != S::NAME {
            let (name, held) = (file.container.name(), info.space.escape_debug());
            return Err(Error::Input(format!("{name} is an index of {held}, not of {}", S::NAME)));
        }
        let (guard, source) = (Guard::of(file.container.name()), file.attachment_names().next().map(|_| file.clone()));
        let settings = Settings {
            wish: self.wish_to_load(&contents.wish)?,
            largest: contents.largest,
            guard,
            source,
            ..self.settings()?
        };
        let cx = Context::new(settings.level, settings.threads, self.watcher, info.items);
        let (segments, unchecked) = settings.guard.run(|| file.read_segments(given, &settings.wish, &cx))?;
        let mut state = State::new(segments, info.issued, info.skipped.clone().into(), settings.into());
        file.ensure(state.len == info.items)?;
        state.first_use = Some(file.first_use(unchecked));
        Ok(Index(state.into()))
    }
}

impl IndexFile {
    fn read_segments<S: Storable>(
        &self,
        given: Option<&S>,
        wish: &Wish,
        cx: &Context,
    ) -> Result<(Vec<Segment<S>>, Unchecked)> {
        let (mut segments, mut unchecked) = (Vec::new(), Unchecked::default());
        for saved in &self.contents.segments {
            let (mut segment, arrays, is_whole) = self.segment(saved, given)?;
            if is_whole {
                unchecked.append(arrays);
            } else {
                self.first_use(arrays).check(cx)?;
                segment = Segment::merge(&[segment], Some(wish), cx)?;
            }
            segments.push(segment);
        }
        self.ensure(!segments.is_empty() && segments.is_sorted_by(|a, b| a.span.end <= b.span.start))?;
        Ok((segments, unchecked))
    }

    /// With what is left to check, and whether it has its structure.
    fn segment<S: Storable>(&self, saved: &SavedSegment, given: Option<&S>) -> Result<(Segment<S>, Unchecked, bool)> {
        if saved.layout > LAYOUT {
            let name = self.container.name();
            return Err(Error::Input(format!("{name} holds structures that need a newer release of nearwise")));
        }
        let mut from = Reader::new(&saved.items, &self.container);
        let may_split = given.is_some() || self.contents.wish.method.kind == Kind::DecisionTree;
        from.ensure(saved.layout > 0 && (saved.keeper != Keeper::None || may_split))?;
        let space = S::read_items(&mut from, given)?;
        let (positions, span): (Positions, Range<u32>) = from.get()?;
        let removed: Array<u32> = from.checked()?;
        let (plan, build_seconds) = from.get()?;
        let (first, size) = (span.start, span.len() as u32);
        let lie_within = from.later(&positions.positions, move |part| {
            part.iter().fold(true, |all, position| all & (position.wrapping_sub(first) < size))
        });
        from.ensure(lie_within && span.start <= span.end && span.end as usize <= self.info().issued)?;
        from.ensure(removed.len() <= positions.items() && positions.items() <= span.len())?;
        from.ensure(space.rows() == positions.rows() && space.flaws().is_empty())?;
        from.ensure(removed.iter().all(|position| span.contains(position)))?;

        let mut structure = Reader::new(&saved.structure, &self.container);
        structure.rows = space.rows();
        let searcher = read_searcher(if saved.layout == LAYOUT { saved.keeper } else { Keeper::None }, &mut structure)?;
        let (is_whole, searcher) = (searcher.is_some(), searcher.unwrap_or_else(|| Box::new(Scan)));
        let inverse = Default::default();
        let mut segment = Segment::from(Built { space, searcher, positions, span, plan, build_seconds, inverse });
        let tombstones = Arc::make_mut(&mut segment.removed);
        removed.iter().for_each(|&position| tombstones.insert(position, None));
        from.unchecked.append(structure.unchecked);
        Ok((segment, from.unchecked, is_whole))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{EachItem, IndexWriter, Method, Vectors};

    #[test]
    fn structures_of_an_older_layout_are_built_again() {
        let rows = Vec::from_iter((0..200).map(|at| [f64::from(at * 37 % 101), f64::from(at)]));
        let mut index = Builder::new().method(Method::box_tree()).build(Vectors::euclidean(&rows).unwrap()).unwrap();
        index.remove([7]).unwrap();
        let mut file = IndexFile::from_bytes(&IndexWriter::in_memory().finish(&index, None).unwrap().unwrap()).unwrap();
        let saved = &mut Arc::get_mut(&mut file.contents).unwrap().segments[0];
        (saved.layout, saved.structure) = (LAYOUT - 1, vec![255]);
        let loaded: Index<Vectors> = Builder::new().load(&file).unwrap();
        assert_eq!(loaded.stats().structures[0].name, index.stats().structures[0].name);
        assert_eq!(loaded.knn(EachItem::ALL, 3).unwrap().positions, index.knn(EachItem::ALL, 3).unwrap().positions);
    }
}
