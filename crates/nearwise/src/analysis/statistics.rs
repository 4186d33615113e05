//! Summaries of samples.

pub fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_unstable_by(f64::total_cmp);
    values
}

/// The lower middle value, so that whole distances stay whole.
pub fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let values = sorted(values);
    values.get(values.len().saturating_sub(1) / 2).copied()
}

/// 0 if there are no values.
pub fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0_usize), |(sum, count), value| (sum + value, count + 1));
    sum / count.max(1) as f64
}

pub fn share(facts: impl Iterator<Item = bool>) -> f64 {
    mean(facts.map(f64::from))
}

/// The mean and the standard deviation of sorted values, at any magnitude.
pub fn moments(sorted: &[f64]) -> (f64, f64) {
    let (&[least, .., most] | &[least @ most]) = sorted else { return (0.0, 0.0) };
    if least == most {
        return (least, 0.0);
    }
    let scaled = || sorted.iter().map(|value| (value - least) / (most - least));
    let centre = mean(scaled());
    (least + centre * (most - least), mean(scaled().map(|value| (value - centre).powi(2))).sqrt() * (most - least))
}

/// The `a` of the power law `y = c x^a` that fits best, by least squares on the logarithms.
pub fn fitted_exponent(points: impl Iterator<Item = (f64, f64)>) -> Option<f64> {
    let logs = Vec::from_iter(points.filter(|point| point.1 > 0.0).map(|(x, y)| (x.ln(), y.ln())));
    let (x, y) = (mean(logs.iter().map(|log| log.0)), mean(logs.iter().map(|log| log.1)));
    let spread = mean(logs.iter().map(|log| (log.0 - x).powi(2)));
    (spread > 0.0).then(|| mean(logs.iter().map(|log| (log.0 - x) * (log.1 - y))) / spread)
}
