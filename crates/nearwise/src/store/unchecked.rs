//! What is still to be checked of a file's arrays: their sums, and the rules that their values must keep.

use std::ops::Range;

use super::Container;
use super::container::BLOCK;
use crate::error::Result;

/// Is given any part of an array, in bytes from its start.
pub(super) type Rule = Box<dyn Fn(Range<usize>) -> bool + Send + Sync>;

/// Each with where it lies in the file's body.
#[derive(Default)]
pub struct Unchecked {
    pub(super) spans: Vec<Range<usize>>,
    pub(super) rules: Vec<(Range<usize>, Rule)>,
}

/// A block of the body, and a rule to try on it, or else its sum.
pub type Step = (usize, Option<usize>);

impl Unchecked {
    pub fn all_of(file: &Container) -> Self {
        let all = 0..file.body().len();
        Self { spans: vec![all], rules: Vec::new() }
    }

    pub fn append(&mut self, mut more: Self) {
        self.spans.append(&mut more.spans);
        self.rules.append(&mut more.rules);
    }

    /// By block, so that its rules find it in the cache.
    pub fn steps(&self, file: &Container) -> Vec<Step> {
        let blocks = |span: &Range<usize>| span.start / BLOCK..span.end.div_ceil(BLOCK);
        let sums = self.spans.iter().flat_map(blocks).filter(|&block| !file.is_checked(block));
        let mut steps = Vec::from_iter(sums.map(|block| (block, None)));
        for (at, (span, _)) in self.rules.iter().enumerate() {
            steps.extend(blocks(span).map(|block| (block, Some(at))));
        }
        steps.sort_unstable();
        steps.dedup();
        steps
    }

    pub fn take(&self, (block, rule): Step, file: &Container) -> Result<()> {
        let Some((span, holds)) = rule.map(|at| &self.rules[at]) else { return file.check(block) };
        let within = |offset: usize| offset.clamp(span.start, span.end) - span.start;
        if holds(within(block * BLOCK)..within((block + 1) * BLOCK)) { Ok(()) } else { Err(file.damaged()) }
    }
}
