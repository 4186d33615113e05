//! What a query asks for.

use std::borrow::Cow;
use std::hash::Hash;
use std::str::FromStr;
use std::sync::Arc;

use super::{Blocks, Partition};
use crate::error::{Error, Invalid, Result, by_name, require};
use crate::search::{Approximation, Geometry, Watcher};

/// A radius, a least similarity or a least score: one for all queries, or one for each.
#[derive(Clone, Debug)]
pub enum Threshold<'a> {
    /// The same for every query.
    All(f64),
    /// One for each query.
    Each(Cow<'a, [f64]>),
}

impl From<f64> for Threshold<'_> {
    fn from(value: f64) -> Self {
        Self::All(value)
    }
}

impl From<u32> for Threshold<'_> {
    fn from(value: u32) -> Self {
        Self::All(value.into())
    }
}

impl<'a> From<&'a [f64]> for Threshold<'a> {
    fn from(values: &'a [f64]) -> Self {
        Self::Each(values.into())
    }
}

impl From<Vec<f64>> for Threshold<'_> {
    fn from(values: Vec<f64>) -> Self {
        Self::Each(values.into())
    }
}

impl Threshold<'_> {
    #[inline]
    pub(crate) fn of(&self, query: usize) -> f64 {
        match self {
            Self::All(value) => *value,
            Self::Each(values) => values[query],
        }
    }

    pub(crate) fn each(&self) -> Option<&[f64]> {
        if let Self::Each(values) = self { Some(values) } else { None }
    }

    /// The first value that `convert` refuses is an error.
    fn convert(&self, mut convert: impl FnMut(f64) -> std::result::Result<f64, String>) -> Result<Threshold<'static>> {
        match self {
            Self::All(value) => convert(*value).map(Threshold::All).map_err(Error::Usage),
            Self::Each(values) => {
                let named =
                    |(query, &value)| convert(value).map_err(|why| Error::Usage(format!("query {query}: {why}")));
                values.iter().enumerate().map(named).collect::<Result<Vec<_>>>().map(Threshold::from)
            }
        }
    }
}

/// What a threshold is on.
#[derive(Clone, Copy, Default, PartialEq)]
enum Measure {
    #[default]
    Distance,
    Similarity,
    Score,
}

/// How the two ways of an asymmetric distance make one, for pairs and groups.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Symmetric {
    /// The longer way.
    Max,
    /// There and back.
    Sum,
}

impl Symmetric {
    pub(crate) fn of(self, there: f64, back: f64) -> f64 {
        match self {
            Self::Max => there.max(back),
            Self::Sum => there + back,
        }
    }
}

impl FromStr for Symmetric {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        by_name("symmetric", name, &[("max", Self::Max), ("sum", Self::Sum)])
    }
}

/// What to find for each query, or which items to join.
///
/// ```
/// use nearwise::{Index, Request, Text};
///
/// let index = Index::build(Text::levenshtein(["cat", "cot", "coat", "dog"])?)?;
/// let request = Request::within(2.0).strict(true).only(&[false, true, true, true]).limit(5);
/// assert_eq!(index.search("cat", &request)?.positions(), [1, 2]);
/// # Ok::<(), nearwise::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Request<'a> {
    pub(crate) limit: Option<usize>,
    pub(crate) threshold: Option<Threshold<'a>>,
    measure: Measure,
    strict: bool,
    pub(crate) approximation: Approximation,
    pub(crate) delta: f64,
    pub(crate) mask: Option<&'a [bool]>,
    pub(crate) blocks: Option<Arc<Partition>>,
    pub(crate) query_blocks: Option<Vec<u32>>,
    pub(crate) symmetric: Option<Symmetric>,
    pub(crate) include_self: bool,
    /// Whether each item finds only later ones, and a masked one does not ask.
    pub(crate) pairs_only: bool,
    pub(crate) invalid: Invalid,
    pub(crate) max_result_bytes: Option<usize>,
    pub(crate) watcher: Option<Watcher<'a>>,
}

impl<'a> Request<'a> {
    /// The `k` nearest items, or all if there are fewer.
    pub fn knn(k: usize) -> Self {
        Self::default().limit(k)
    }

    /// The items at or within a distance.
    pub fn within(radius: impl Into<Threshold<'a>>) -> Self {
        Self { threshold: Some(radius.into()), ..Self::default() }
    }

    /// The items at or above a similarity, under a metric that has one.
    pub fn min_similarity(similarity: impl Into<Threshold<'a>>) -> Self {
        Self { measure: Measure::Similarity, ..Self::within(similarity) }
    }

    /// The items that score at least this much, under a substitution matrix.
    pub fn min_score(score: impl Into<Threshold<'a>>) -> Self {
        Self { measure: Measure::Score, ..Self::within(score) }
    }

    /// Keeps only the nearest `limit` hits of each query.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Leaves out the items exactly on the threshold.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Lets each distance be up to `1 + eps` times the true one of its rank, for less work. Of a radius, all within
    /// `radius / (1 + eps)` is found, and nothing false.
    pub fn eps(mut self, eps: f64) -> Self {
        self.approximation.eps = eps;
        self
    }

    /// Lets a query for the k nearest stop once the last of them is probably within `1 + eps` times the true one. That
    /// fails for about this share at most of the queries that are like the items.
    ///
    /// The first such request for a `k` searches for the neighbours of 500 items, and the index keeps their distances.
    pub fn delta(self, delta: f64) -> Self {
        Self { delta, ..self }
    }

    /// Stops each query after this many evaluations, though a k-NN query not before it holds k hits. For the scan and
    /// the classic methods.
    pub fn budget(mut self, evaluations: u64) -> Self {
        self.approximation.budget = Some(evaluations);
        self
    }

    /// Finds only the items whose entry is true. The mask has an entry for every position, skipped rows included.
    pub fn only(self, mask: &'a [bool]) -> Self {
        Self { mask: Some(mask), ..self }
    }

    /// Lets items match only within their block: in pairs and groups, and with [`EachItem`](crate::EachItem).
    pub fn blocks<K>(self, blocks: &Blocks<K>) -> Self {
        Self { blocks: Some(blocks.partition.clone()), ..self }
    }

    /// Lets each given query find only the items that have its key.
    pub fn query_blocks<K: Hash + Eq>(self, blocks: &Blocks<K>, keys: impl IntoIterator<Item = Option<K>>) -> Self {
        Self { query_blocks: Some(keys.into_iter().map(|key| blocks.number(key)).collect()), ..self.blocks(blocks) }
    }

    /// Makes an asymmetric distance fit for pairs and groups.
    pub fn symmetric(self, symmetric: Symmetric) -> Self {
        Self { symmetric: Some(symmetric), ..self }
    }

    /// With [`EachItem`](crate::EachItem) as the queries, lets an item find itself.
    pub fn include_self(self, include_self: bool) -> Self {
        Self { include_self, ..self }
    }

    /// Whether flawed queries are an error, as by default, or find nothing and are listed in the answer.
    pub fn invalid(self, invalid: Invalid) -> Self {
        Self { invalid, ..self }
    }

    /// Refuses a result above this size, at 16 bytes a hit and 24 a pair. By default, half the memory.
    pub fn max_result_bytes(self, bytes: usize) -> Self {
        Self { max_result_bytes: Some(bytes), ..self }
    }

    /// Reports the batch's progress to `watcher`, which may cancel it.
    pub fn watch(self, watcher: Watcher<'a>) -> Self {
        Self { watcher: Some(watcher), ..self }
    }

    /// The radii of a batch of so many queries, once the request is found to suit it.
    #[inline]
    pub(super) fn radii_of_batch(
        &self,
        (count, are_given): (usize, bool),
        counting: bool,
        tops: Option<&[f64]>,
        geometry: &Geometry,
    ) -> Result<Threshold<'static>> {
        let radii = self.radii_below(tops, geometry)?;
        let thresholds = radii.each().map_or(count, <[f64]>::len);
        require!(thresholds == count, "{thresholds} thresholds were given for {count} queries");
        require!(!are_given || !self.include_self, "include_self applies only without queries");
        require!(!counting || self.limit.is_none(), "a limit does not apply to count");
        require!(self.symmetric.is_none(), "symmetric applies only to pairs and groups");
        match (&self.query_blocks, are_given) {
            (None, true) => {
                require!(self.blocks.is_none(), "the items have blocks, so queries need theirs: give query_block");
            }
            (Some(keys), _) => {
                require!(are_given, "query_block applies only to given queries");
                require!(keys.len() == count, "{} block keys were given for {count} queries", keys.len());
            }
            (None, false) => {}
        }
        let eps = self.approximation.eps;
        require!((0.0..f64::INFINITY).contains(&eps), "eps must be a number, 0 or more, not {eps}");
        Ok(radii)
    }

    /// As [`Self::radii`], for queries that may have these top scores.
    fn radii_below(&self, tops: Option<&[f64]>, geometry: &Geometry) -> Result<Threshold<'static>> {
        let (Some(tops), Some(scores), Measure::Score) = (tops, &self.threshold, self.measure) else {
            return self.radii(geometry);
        };
        let whole = |score: f64| match score {
            _ if score.is_nan() => Err("a score must be a number, not NaN".into()),
            _ => Ok(if self.strict { score.floor() + 1.0 } else { score.ceil() }),
        };
        let scores = scores.convert(whole)?;
        if scores.each().is_some_and(|each| each.len() != tops.len()) {
            return Ok(scores);
        }
        Ok(Vec::from_iter(tops.iter().enumerate().map(|(query, top)| top - scores.of(query))).into())
    }

    /// The mask and the blocks must cover all positions.
    pub(crate) fn check_lengths(&self, positions: usize) -> Result<()> {
        let entries = self.mask.map_or(positions, <[bool]>::len);
        require!(entries == positions, "the mask has {entries} entries for {positions} positions");
        let keys = self.blocks.as_ref().map_or(positions, |partition| partition.positions());
        require!(keys == positions, "{keys} block keys were given for {positions} positions");
        Ok(())
    }

    /// Every form of threshold as inclusive radii.
    pub(crate) fn radii(&self, geometry: &Geometry) -> Result<Threshold<'static>> {
        let Some(threshold) = &self.threshold else {
            require!(!self.strict, "strict needs a radius");
            return Ok(Threshold::All(f64::INFINITY));
        };
        require!(self.measure != Measure::Score, "a least score applies only to queries under a substitution matrix");
        if self.measure == Measure::Distance {
            return threshold.convert(|radius| match radius {
                ..0.0 if !geometry.signed => Err(format!("a radius must be 0 or more, not {radius}")),
                _ if radius.is_nan() => Err("a radius must be a number, not NaN".into()),
                _ => Ok(if self.strict { radius.next_down() } else { radius }),
            });
        }
        let Some(similarity) = geometry.similarity else {
            return Err(Error::Usage(format!("{} has no similarity; give a radius", geometry.metric)));
        };
        let mut last = (f64::NAN, 0.0);
        threshold.convert(|least| {
            if !(similarity.least()..=1.0).contains(&least) {
                return Err(format!("a similarity must be from {} to 1, not {least}", similarity.least()));
            }
            if least != last.0 {
                last = (least, similarity.radius(least, self.strict));
            }
            Ok(last.1)
        })
    }
}
