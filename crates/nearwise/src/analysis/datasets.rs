//! The synthetic spaces on which the theory is stated. A seed gives the same points on every machine, and fewer points
//! are the first of more.
//!
//! ```
//! use nearwise::analysis::datasets::cube;
//! use nearwise::{Index, Matrix, Vectors};
//!
//! let index = Index::build(Vectors::euclidean(Matrix::new(cube(1000, 8, 0)?, 8)?)?)?;
//! assert_eq!(index.len(), 1000);
//! # Ok::<(), nearwise::Error>(())
//! ```

use fastrand::Rng;

use crate::error::{Error, Result, require};
use crate::search::Allowance;

/// Points uniform in the unit cube, one after another.
pub fn cube(points: usize, dimension: usize, seed: u64) -> Result<Vec<f64>> {
    draw(points, dimension, seed, |random, point| point.fill_with(|| uniform(random)))
}

/// Points uniform on the unit sphere, with `dimension` coordinates each.
pub fn sphere(points: usize, dimension: usize, seed: u64) -> Result<Vec<f64>> {
    draw(points, dimension, seed, |random, point| {
        point.fill_with(|| normal(random));
        let length = point.iter().map(|value| value * value).sum::<f64>().sqrt();
        point.iter_mut().for_each(|value| *value /= length);
    })
}

/// Points uniform in the Hamming cube, with one value for each bit.
pub fn hamming_cube(points: usize, bits: usize, seed: u64) -> Result<Vec<bool>> {
    draw(points, bits, seed, |random, point| point.fill_with(|| random.bool()))
}

fn draw<T: Clone + Default>(points: usize, width: usize, seed: u64, fill: fn(&mut Rng, &mut [T])) -> Result<Vec<T>> {
    require!(width >= 1, "the dimension must be at least 1");
    let count = points.saturating_mul(width);
    // The allowance counts in hits, of 16 bytes each.
    let fits = Allowance::new(None).check(count.saturating_mul(size_of::<T>()) / 16);
    fits.map_err(|_| Error::Usage(format!("{points} points of dimension {width} need over half the memory")))?;
    let (mut values, mut random) = (vec![T::default(); count], Rng::with_seed(seed));
    values.chunks_mut(width).for_each(|point| fill(&mut random, point));
    Ok(values)
}

/// Strictly between 0 and 1.
fn uniform(random: &mut Rng) -> f64 {
    ((random.u64(..) >> 12) as f64 + 0.5) / (1_u64 << 52) as f64
}

/// By the method of Box and Muller.
fn normal(random: &mut Rng) -> f64 {
    (-2.0 * libm::log(uniform(random))).sqrt() * libm::cos(std::f64::consts::TAU * uniform(random))
}
