//! The distances between sets, and the overlap that a radius demands.

use std::str::FromStr;

use crate::error::{Error, Result, by_name, names};
use crate::search::{Geometry, Similarity};

/// A distance between sets.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum SetMetric {
    /// The bits that differ.
    Hamming,
    /// Of the bits set in either, the share that differ. Two empty sets are at 0.
    Tanimoto,
    /// The same for tokens.
    Jaccard,
}

const NAMES: [(&str, SetMetric); 3] =
    [("hamming", SetMetric::Hamming), ("tanimoto", SetMetric::Tanimoto), ("jaccard", SetMetric::Jaccard)];

impl SetMetric {
    /// The names that [`str::parse`] takes.
    pub fn names() -> impl Iterator<Item = &'static str> {
        names(&NAMES)
    }

    pub(crate) fn geometry(self) -> Geometry {
        let integer = self == Self::Hamming;
        Geometry {
            metric: NAMES[self as usize].0,
            integer,
            signed: false,
            similarity: (!integer).then_some(Similarity::Ratio),
            relative_error: if integer { 0.0 } else { f64::EPSILON },
            absolute_error: 0.0,
        }
    }

    /// Between two sets whose sizes add up to `sizes`.
    #[inline(always)]
    pub(super) fn distance(self, sizes: u32, shared: u32) -> f64 {
        let differing = f64::from(sizes - 2 * shared);
        if self == Self::Hamming { differing } else { differing / f64::from((sizes - shared).max(1)) }
    }

    /// Two sets within `reach`, whose sizes add up to `sizes` or more, share at least so many members.
    #[inline(always)]
    pub(super) fn least_shared(self, sizes: u32, reach: f64) -> u32 {
        match self {
            _ if reach < 0.0 => u32::MAX,
            Self::Hamming => sizes.saturating_sub(reach as u32).div_ceil(2),
            _ if reach >= 1.0 || sizes == 0 => 0,
            // `shared / (sizes - shared) >= 1 - reach`. Sizes are below 2^23, so rounding is far below the margin.
            _ => ((1.0 - reach) / (2.0 - reach) * f64::from(sizes) - 1e-6) as u32 + 1,
        }
    }
}

impl FromStr for SetMetric {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        by_name("metric", name, &NAMES)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_distance_as_the_radius_demands_exactly_its_own_overlap() {
        let large = [(8_000_000, 3_999_999), (8_000_000, 1), (7_654_321, 1_234_567)];
        for (sizes, shared) in
            (0..200).flat_map(|sizes| (0..=sizes / 2).map(move |shared| (sizes, shared))).chain(large)
        {
            for metric in [SetMetric::Hamming, SetMetric::Tanimoto] {
                assert_eq!(metric.least_shared(sizes, metric.distance(sizes, shared)), shared, "{metric:?} {sizes}");
            }
        }
    }
}
