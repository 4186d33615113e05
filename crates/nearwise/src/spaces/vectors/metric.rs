//! The vector metrics by name.

use crate::error::{Result, by_name, names, require};
use crate::search::Similarity;

/// A distance between vectors.
///
/// ```
/// use nearwise::{Index, Request, VectorMetric, Vectors};
///
/// let index = Index::build(Vectors::new(&[[1.0, 0.0], [1.0, 1.0], [0.0, 1.0]], VectorMetric::Cosine)?)?;
/// assert_eq!(index.search(&[2.0, 0.0], &Request::min_similarity(0.7))?.positions(), [0, 1]);
/// # Ok::<(), nearwise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum VectorMetric {
    /// The length of the difference.
    Euclidean,
    /// Its square.
    SquaredEuclidean,
    /// The sum of the gaps.
    Manhattan,
    /// The greatest gap.
    Chebyshev,
    /// The `p`-th root of the sum of the gaps' `p`-th powers, for a `p` of at least 1.
    Minkowski(f64),
    /// 1 less the cosine of the angle.
    Cosine,
    /// The angle, in radians.
    Angular,
    /// The inner product, negated so that less is nearer.
    InnerProduct,
    /// The root of the Jensen-Shannon divergence, in nats, between rows scaled to a sum of 1.
    JensenShannon,
    /// Kilometres along a great circle. Only for [`Places`](crate::Places).
    Haversine,
}

use VectorMetric::*;

const METRICS: &[(&str, VectorMetric)] = &[
    ("euclidean", Euclidean),
    ("sqeuclidean", SquaredEuclidean),
    ("manhattan", Manhattan),
    ("chebyshev", Chebyshev),
    ("minkowski", Minkowski(2.0)),
    ("cosine", Cosine),
    ("angular", Angular),
    ("inner_product", InnerProduct),
    ("jensen_shannon", JensenShannon),
    ("haversine", Haversine),
];

impl VectorMetric {
    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        names(METRICS)
    }

    /// `minkowski` comes with a `p` of 2.
    pub(crate) fn named(name: &str) -> Result<Self> {
        by_name("vector metric", name, METRICS)
    }

    pub(crate) fn name(self) -> &'static str {
        let same = |entry: &&(&str, Self)| std::mem::discriminant(&entry.1) == std::mem::discriminant(&self);
        METRICS.iter().find(same).expect("every metric has a name").0
    }

    pub(crate) fn similarity(self) -> Option<Similarity> {
        (self == Cosine).then_some(Similarity::Cosine)
    }

    /// Checks the options, and gives a Minkowski distance that has a name of its own by that name.
    pub(crate) fn checked(self, period: Option<&[f64]>) -> Result<Self> {
        if let Some(period) = period {
            let by_gaps = matches!(self, Euclidean | SquaredEuclidean | Manhattan | Chebyshev | Minkowski(_));
            require!(by_gaps, "period does not apply to {}", self.name());
            let is_valid = |&length: &f64| (1e-150..=1e150).contains(&length) || length == f64::INFINITY;
            require!(
                period.iter().all(is_valid),
                "a period must be above 0 (from 1e-150 to 1e150), or infinite for a column that does not wrap"
            );
        }
        Ok(match self {
            Minkowski(1.0) => Manhattan,
            Minkowski(2.0) => Euclidean,
            Minkowski(f64::INFINITY) => Chebyshev,
            Minkowski(p) => {
                require!(p > 1.0, "p must be at least 1, not {p}");
                self
            }
            _ => self,
        })
    }
}
