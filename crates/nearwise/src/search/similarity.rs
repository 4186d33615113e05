//! Similarities, for the distances that have one.

/// How a similarity follows from a distance.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Similarity {
    /// The distance is a quotient `p / q`, and the similarity is the correctly rounded `(q - p) / q`.
    /// `1 - p / q` is rounded twice, and would put 4 of 5 below 0.8 or 7 of 10 below 0.7.
    Ratio,
    /// The similarity is 1 less the distance, from -1 to 1.
    Cosine,
}

/// The greatest denominator of a ratio. Two such fractions differ by at least `2^-46`, far more than `SNAP`.
const DENOMINATOR: f64 = (1 << 23) as f64;
const SNAP: f64 = 4.0 * f64::EPSILON;

impl Similarity {
    /// The similarity that a returned distance stands for. It never rises with the distance.
    pub fn of(self, distance: f64) -> f64 {
        match self {
            Self::Ratio => fraction(distance).map_or(1.0 - distance, |(p, q)| (q - p) / q),
            Self::Cosine => 1.0 - distance,
        }
    }

    /// The least similarity that any pair can have.
    pub(crate) fn least(self) -> f64 {
        match self {
            Self::Ratio => 0.0,
            Self::Cosine => -1.0,
        }
    }

    /// The radius that admits exactly the similarities at or above `threshold`, or with `strict` above it.
    pub(crate) fn radius(self, threshold: f64, strict: bool) -> f64 {
        let admits = |bits| {
            let similarity = self.of(f64::from_bits(bits));
            similarity > threshold || (!strict && similarity == threshold)
        };
        if !admits(0) {
            return -1.0;
        }
        let (mut inside, mut outside) = (0, (2.0 - self.least()).to_bits());
        while outside - inside > 1 {
            let middle = inside.midpoint(outside);
            *(if admits(middle) { &mut inside } else { &mut outside }) = middle;
        }
        f64::from_bits(inside)
    }
}

/// The fraction that `x` is a rounding of, from its continued fraction.
fn fraction(x: f64) -> Option<(f64, f64)> {
    let ((mut p, mut q), (mut last_p, mut last_q)) = ((x.floor(), 1.0), (1.0, 0.0));
    // Euclid's algorithm on `x` and 1, whose remainders are exact in floating point.
    let (mut larger, mut smaller) = (1.0, x - p);
    while q <= DENOMINATOR {
        if (x - p / q).abs() <= SNAP {
            return Some((p, q));
        }
        let remainder = larger % smaller;
        let term = ((larger - remainder) / smaller).round();
        (larger, smaller) = (smaller, remainder);
        ((p, q), (last_p, last_q)) = ((term * p + last_p, term * q + last_q), (p, q));
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ratio_meets_its_own_similarity_and_no_greater_one() {
        let mut random = fastrand::Rng::with_seed(0);
        let small = (1..60).flat_map(|q| (0..=q).map(move |p| (p, q)));
        let large = (0..3000).map(|_| random.u32(1..=1 << 23)).map(|q| (q.wrapping_mul(2_654_435_761) % q, q));
        for (p, q) in small.chain(large) {
            let (distance, similarity) = (f64::from(p) / f64::from(q), f64::from(q - p) / f64::from(q));
            assert_eq!(Similarity::Ratio.of(distance), similarity, "{p}/{q}");
            assert!(distance <= Similarity::Ratio.radius(similarity, false), "{p}/{q}");
            assert!(distance > Similarity::Ratio.radius(similarity, true), "{p}/{q}");
            assert!(distance > Similarity::Ratio.radius(similarity.next_up(), false), "{p}/{q}");
            assert!(distance <= Similarity::Ratio.radius(similarity.next_down(), true), "{p}/{q}");
        }
    }
}
