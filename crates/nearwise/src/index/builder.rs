//! The settings of a build, and its steps.

use std::sync::Arc;
use std::time::Instant;

use fearless_simd::Level;

use super::{Built, Index, duplicates, planner};
use crate::error::{Error, Invalid, Result, require, sound_rows};
use crate::kernel::chosen_level;
use crate::search::{Context, Lazy, Method, Positions, Space, Tuned, Watcher, Wish, all_cores};
use crate::spaces::text::Text;
use crate::store::Row;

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
    invalid: Invalid,
    watcher: Option<Watcher<'a>>,
    pub(crate) level: Option<Level>,
}

// On one space only, so that `Index::builder()` needs no type annotation.
impl Index<Text> {
    /// Starts a build, of any space, with other than the default settings.
    pub fn builder<'a>() -> Builder<'a> {
        Builder::new()
    }
}

/// What a build on a sample of an index starts from.
impl<S: Space> Index<S> {
    pub(crate) fn space(&self) -> &S {
        &self.0.space
    }

    pub(crate) fn positions_and_rows(&self) -> Vec<(u32, Row)> {
        self.0.locate(0..self.0.issued())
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
    pub fn build<S: Space>(&self, mut space: S) -> Result<Index<S>> {
        let began = Instant::now();
        self.check()?;
        let (level, threads) = (self.level.map_or_else(chosen_level, Ok)?, self.threads.unwrap_or_else(all_cores));
        let cx = Context::new(level, threads, self.watcher, space.rows());
        if let Some(flaw) = self.invalid.first_refused(space.flaws()) {
            return Err(Error::Item(flaw));
        }

        let skipped = space.flaws().to_vec();
        let valid = sound_rows(space.rows(), &skipped);
        let positions = duplicates::merge(&space, &valid, &cx)?.unwrap_or_else(|| Positions::one_each(valid));
        if positions.rows() < space.rows() {
            let firsts: Vec<Row> = (0..positions.rows() as Row).map(|row| positions.of(row)[0]).collect();
            space = space.gather(&firsts, &cx)?;
        }

        let Tuned { space, order, searcher, plan } = planner::build(space, &self.wish, &cx)?;
        let positions = order.map(|order| positions.reordered(order)).unwrap_or(positions);
        let (rows, pace, build_seconds) = (Lazy::default(), u64::MAX.into(), began.elapsed().as_secs_f64());
        Ok(Index(Arc::new(Built {
            space,
            searcher,
            positions,
            rows,
            skipped,
            plan,
            level,
            threads,
            build_seconds,
            pace,
        })))
    }
}
