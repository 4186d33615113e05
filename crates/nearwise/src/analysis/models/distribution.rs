//! The distribution of the distances, `F(x) = P(d <= x)`: all that the cost models know of a space.

use crate::error::{Result, require};

/// The most bits of a Hamming cube.
pub(super) const MAX_BITS: usize = 1 << 20;
/// The steps of a numerical integral.
const STEPS: usize = 1 << 16;

/// A distribution of distances.
#[derive(Clone, Debug, PartialEq)]
pub struct Distribution(Shape);

#[derive(Clone, Debug, PartialEq)]
enum Shape {
    Power(f64),
    /// Rising distances, and the share at or below each.
    Steps(Vec<f64>, Vec<f64>),
}

impl Distribution {
    /// `F(x) = x^D` on `[0, 1]`.
    pub fn dimension(dimension: f64) -> Result<Self> {
        require!((0.01..=1e6).contains(&dimension), "dimension must be from 0.01 to a million, not {dimension}");
        Ok(Self(Shape::Power(dimension)))
    }

    /// The distances of the Hamming cube: Binomial(bits, 1/2).
    pub fn hamming_cube(bits: usize) -> Result<Self> {
        require!((1..=MAX_BITS).contains(&bits), "bits must be from 1 to {MAX_BITS}, not {bits}");
        Self::histogram((0..=bits).map(|ones| (ones as f64, binomial(bits, ones))))
    }

    /// Measured distances, each with its count or share, in any order.
    pub fn histogram(counts: impl IntoIterator<Item = (f64, f64)>) -> Result<Self> {
        let mut counts = Vec::from_iter(counts);
        let is_sound = |value: f64| (0.0..f64::INFINITY).contains(&value);
        require!(
            counts.iter().all(|&(distance, count)| is_sound(distance) && is_sound(count)),
            "the distances and counts of a histogram must be numbers, 0 or more"
        );
        counts.retain(|entry| entry.1 > 0.0);
        counts.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (mut distances, mut shares, mut total) = (Vec::new(), Vec::new(), 0.0);
        for equals in counts.chunk_by(|a, b| a.0 == b.0) {
            total += equals.iter().map(|entry| entry.1).sum::<f64>();
            distances.push(equals[0].0);
            shares.push(total);
        }
        require!(total > 0.0 && total.is_finite(), "the counts of a histogram must add up to a number above 0");
        shares.iter_mut().for_each(|share| *share /= total);
        Ok(Self(Shape::Steps(distances, shares)))
    }

    /// `F(distance)`: the share of the items that this radius retrieves.
    pub fn share_within(&self, distance: f64) -> f64 {
        match &self.0 {
            Shape::Power(dimension) => distance.clamp(0.0, 1.0).powf(*dimension),
            Shape::Steps(distances, shares) => before(shares, distances.partition_point(|&step| step <= distance)),
        }
    }

    /// The least distance that retrieves at least this share.
    pub fn quantile(&self, share: f64) -> f64 {
        match &self.0 {
            Shape::Power(dimension) => share.clamp(0.0, 1.0).powf(dimension.recip()),
            Shape::Steps(distances, shares) => {
                distances[shares.partition_point(|&below| below < share * (1.0 - 1e-12)).min(distances.len() - 1)]
            }
        }
    }

    /// The `D` of [`Self::dimension`].
    pub(super) fn power(&self) -> Option<f64> {
        if let Shape::Power(dimension) = self.0 { Some(dimension) } else { None }
    }

    /// `P(|X - Y| > gap)`, for two independent distances.
    pub(super) fn apart(&self, gap: f64) -> f64 {
        let ordered: f64 = match &self.0 {
            Shape::Power(_) if gap == 0.0 => 0.5,
            // Over the quantiles of X the integrand is smooth, however high the dimension.
            Shape::Power(_) => {
                let below = |step: usize| self.share_within(self.quantile((step as f64 + 0.5) / STEPS as f64) - gap);
                (0..STEPS).map(below).sum::<f64>() / STEPS as f64
            }
            Shape::Steps(distances, shares) => {
                let mut far_below = 0;
                let pairs = distances.iter().enumerate().map(|(at, distance)| {
                    while distance - distances[far_below] > gap {
                        far_below += 1;
                    }
                    (shares[at] - before(shares, at)) * before(shares, far_below)
                });
                pairs.sum()
            }
        };
        (2.0 * ordered).min(1.0)
    }
}

fn before(shares: &[f64], step: usize) -> f64 {
    step.checked_sub(1).map_or(0.0, |last| shares[last])
}

/// The chance that exactly `ones` of so many fair bits are set.
pub(super) fn binomial(bits: usize, ones: usize) -> f64 {
    let factorial = |count: usize| libm::lgamma(count as f64 + 1.0);
    (factorial(bits) - factorial(ones) - factorial(bits - ones) - bits as f64 * std::f64::consts::LN_2).exp()
}
