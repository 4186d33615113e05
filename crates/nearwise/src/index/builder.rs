//! The settings of a build, and its steps.

use std::sync::Arc;

use fearless_simd::Level;

use super::state::Settings;
use super::{Index, Segment, State};
use crate::error::{Error, Invalid, Result, require};
use crate::kernel::chosen_level;
use crate::search::{Context, Method, Space, Watcher, Wish, all_cores};
use crate::spaces::text::Text;

/// More threads than this are a mistake on any machine.
const MAX_THREADS: usize = 1024;

/// The settings of a build. None of them changes an answer.
///
/// ```
/// use nearwise::{Index, Method, Text};
///
/// let index = Index::builder().method(Method::vp_tree()).threads(1).build(Text::levenshtein(["a", "b"])?)?;
/// assert_eq!(index.plan().method, "vp-tree");
/// # Ok::<(), nearwise::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Builder<'a> {
    wish: Wish,
    threads: Option<usize>,
    pub(super) invalid: Invalid,
    pub(super) watcher: Option<Watcher<'a>>,
    pub(crate) level: Option<Level>,
}

// On one space only, so that `Index::builder()` needs no type annotation.
impl Index<Text> {
    /// Starts a build, of any space, with other than the default settings.
    pub fn builder<'a>() -> Builder<'a> {
        Builder::new()
    }
}

impl<'a> Builder<'a> {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The structure to build.
    pub fn method(mut self, method: Method) -> Self {
        self.wish.method = method;
        self
    }

    /// The threads for the build and for later batches. By default, one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Seeds the random choices of the build. By default 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.wish.seed = seed;
        self
    }

    /// About how many queries will come, so that `auto` builds nothing that they would not repay.
    pub fn expected_queries(mut self, queries: usize) -> Self {
        self.wish.expected_queries = Some(queries);
        self
    }

    /// Whether flawed rows are an error, as by default, or left out. All rows keep their positions.
    pub fn invalid(self, invalid: Invalid) -> Self {
        Self { invalid, ..self }
    }

    /// Reports the build's progress to `watcher`, which may cancel it.
    pub fn watch(self, watcher: Watcher<'a>) -> Self {
        Self { watcher: Some(watcher), ..self }
    }

    /// Fails if a setting is out of range, as [`Self::build`] would.
    pub fn check(&self) -> Result<()> {
        require!(self.threads.is_none_or(|n| (1..=MAX_THREADS).contains(&n)), "threads must be 1 to {MAX_THREADS}");
        self.wish.method.check()
    }

    /// Builds the index.
    pub fn build<S: Space>(&self, space: S) -> Result<Index<S>> {
        let settings = self.settings()?;
        if let Some(flaw) = self.invalid.first_refused(space.flaws()) {
            return Err(Error::Item(flaw));
        }
        let (issued, skipped) = (space.rows(), space.flaws().to_vec());
        let cx = Context::new(settings.level, settings.threads, self.watcher, issued);
        let segment = Segment::build(space, None, Some(&self.wish), &cx)?;
        Ok(Index(Arc::new(State::new(vec![segment], issued, skipped.into(), settings.into()))))
    }

    /// That of a file, with the functions that no file holds.
    pub(super) fn wish_to_load(&self, saved: &Wish) -> Result<Wish> {
        let method = Method { split: self.wish.method.split.clone(), ..saved.method.clone() };
        method.check_split().map(|()| Wish { method, ..saved.clone() })
    }

    pub(super) fn settings(&self) -> Result<Settings> {
        self.check()?;
        let (level, threads) = (self.level.map_or_else(chosen_level, Ok)?, self.threads.unwrap_or_else(all_cores));
        Ok(Settings { wish: self.wish.clone(), level, threads, largest: None, guard: Default::default(), source: None })
    }
}
