//! What an analysis finds. It prints as a summary, and with the feature `report` gives JSON and an HTML page.

#[cfg(feature = "report")]
mod html;
#[cfg(feature = "report")]
mod plot;
mod summary;
mod words;

use std::collections::BTreeMap;

pub use words::{count, figure, percent, roughly, seconds};

/// Gives each type the same derives.
macro_rules! findings {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq)]
        #[cfg_attr(feature = "report", derive(serde::Serialize), serde(rename_all = "snake_case"))]
        #[non_exhaustive]
        $item
    )*};
}

findings! {
    /// How hard some data is to search, and which index helps.
    ///
    /// Where a metric breaks the triangle inequality, indexes prune through a true metric, such as the chord for
    /// `cosine`. The dimensions, the concentration, the branching and the models are then of that one.
    pub struct Report {
        /// What the data is called, for the title.
        pub name: Option<String>,
        /// The metric's name.
        pub metric: String,
        /// The number of items.
        pub items: usize,
        /// The number of the user's queries. Without them, items are the queries and leave themselves out.
        pub queries: Option<usize>,
        /// The neighbours that a query asks for, unless it has a radius.
        pub k: Option<usize>,
        /// The radius of a query; for k-NN queries, the median distance to the k-th neighbour.
        pub radius: f64,
        /// That radius under the true metric, if pruning needs another one.
        pub pruning_radius: Option<f64>,
        /// The answer in plain words.
        pub verdict: String,
        /// How much the classic indexes can prune.
        pub difficulty: Difficulty,
        /// The method to use.
        pub method: &'static str,
        /// The distances from sampled queries to sampled items.
        pub histogram: Histogram,
        /// Their mean.
        pub mean_distance: f64,
        /// Their standard deviation.
        pub standard_deviation: f64,
        /// The share of them that is infinite, and so in none of those figures.
        pub unreachable_share: f64,
        /// The median distance from a query to its nearest item.
        pub median_nn: f64,
        /// mean² / (2 variance), unless all distances are equal.
        pub intrinsic_dimension: Option<f64>,
        /// The dimension near the queries, from how fast the distances to their neighbours grow.
        pub local_dimension: Option<f64>,
        /// How fast the distances to a pivot thin out away from their median.
        pub concentration: Concentration,
        /// The share of the queries that enter both halves of a split at a pivot's median.
        pub branching_share: f64,
        /// The items that repeat an earlier one. For a function, an estimate from the distances of 0.
        pub duplicates: usize,
        /// Whether queries are mostly items, or new points.
        pub workload: Workload,
        /// The radii that retrieve 0.01%, 0.1% and 1% of the items.
        pub radii: Vec<Retrieval>,
        /// For each axiom of a metric that the sample breaks, the plainest case.
        pub violations: Vec<Violation>,
        /// The families of classic indexes, unless a function has proved to be no metric.
        pub families: Vec<Family>,
        /// For a built-in metric, `auto` against the scan.
        pub race: Option<Race>,
        /// The distances that the analysis was allowed.
        pub budget: u64,
        /// The distances that it computed.
        pub evaluations: u64,
        /// Whether the budget lasted for all the trials.
        pub complete: bool,
        /// The distances in the histogram's sample.
        pub sampled_pairs: usize,
        /// The items among which neighbours were sought. If they are not all, `median_nn` and a k-NN query's `radius`
        /// are scaled to all by the local dimension.
        pub searched_items: usize,
        /// The items on which the classic indexes were tried.
        pub tried_items: usize,
    }

    /// The share of the items that the best classic index still evaluates.
    #[derive(Copy)]
    pub enum Difficulty {
        /// Up to 10%.
        Easy,
        /// Up to 60%.
        Moderate,
        /// More.
        Hard,
    }

    /// Where queries come from.
    #[derive(Copy)]
    pub enum Workload {
        /// Most have an item at distance 0: the data fills its domain.
        Inner,
        /// Most are new points.
        Outer,
    }

    /// Counts of distances.
    pub struct Histogram {
        /// Where each bin begins, and one more.
        pub edges: Vec<f64>,
        /// The distances in each bin.
        pub counts: Vec<u64>,
    }

    /// An estimate, from below, of the concentration function.
    pub struct Concentration {
        /// Rising distances, from 0.
        pub eps: Vec<f64>,
        /// For each, the share of the items that lie at least so far to one side of a pivot's median.
        pub alpha: Vec<f64>,
    }

    /// The least radius that retrieves a share of the items.
    pub struct Retrieval {
        /// The share aimed at.
        pub share: f64,
        /// The radius.
        pub radius: f64,
        /// The share that it does retrieve: more where distances tie, or the sample is small.
        pub retrieved: f64,
    }

    /// What a metric must obey.
    #[derive(Copy)]
    pub enum Axiom {
        /// An item is at 0 from itself.
        Identity,
        /// The way back is as long.
        Symmetry,
        /// No detour is shorter.
        Triangle,
    }

    /// Items that break an axiom.
    pub struct Violation {
        /// Which.
        pub axiom: Axiom,
        /// The items' positions.
        pub positions: Vec<usize>,
        /// The distances that show it, in the order of the description.
        pub distances: Vec<f64>,
        /// Such as `d(0, 2) = 36, but d(0, 1) = 9 and d(1, 2) = 9`.
        pub description: String,
        /// The items as text, once [`Report::show_items`] has been called.
        pub items: Vec<String>,
    }

    /// One family of classic indexes: what its model advises, and what was measured.
    pub struct Family {
        /// `pivots`, `rings`, `clusters` or `hyperplanes`.
        pub name: &'static str,
        /// The model's advice, in words.
        pub advice: String,
        /// Its figures: of `pivots`, `survival`, `evaluations`, `arity`, `inner_share` and `exponent`, those
        /// that apply.
        pub settings: BTreeMap<&'static str, f64>,
        /// The family's usual method, and then those that follow the advice.
        pub trials: Vec<Trial>,
        /// Sizes of samples, and the usual method's evaluations for a query.
        pub by_size: Vec<(f64, f64)>,
        /// Radii, and its evaluations for a query on the largest sample.
        pub by_radius: Vec<(f64, f64)>,
    }

    /// One classic index, built on a sample of [`Report::tried_items`].
    pub struct Trial {
        /// Its method.
        pub method: &'static str,
        /// Its options, as `name=value`.
        pub options: String,
        /// Whether those follow the model's advice.
        pub advised: bool,
        /// The exponent of `n` in its evaluations, from a quarter of the sample to all of it.
        pub exponent: Option<f64>,
        /// The exponent of `n` that its model gives.
        pub model_exponent: Option<f64>,
        /// The distances that its build computed.
        pub build_evaluations: f64,
        /// Its memory.
        pub bytes_per_item: f64,
        /// The mean distances that a query computed.
        pub evaluations: f64,
        /// That figure carried to all items, along its growth. For k-NN it is no more than the same for the radius
        /// that each query has among all items, and k. Far beyond the sample it is only a rough guide.
        pub projected_evaluations: f64,
        /// The queries after which an index of all items has saved the evaluations of its build.
        pub break_even: Option<f64>,
    }

    /// The times of `auto` and of the scan.
    pub struct Race {
        /// The method that `auto` chose.
        pub method: &'static str,
        /// The items indexed.
        pub items: usize,
        /// The queries in the batch.
        pub queries: usize,
        /// The time of the build.
        pub build_seconds: f64,
        /// The time of a query.
        pub query_seconds: f64,
        /// The time of a query by the scan.
        pub scan_seconds: f64,
        /// The mean distances that a query computed in full.
        pub evaluations: f64,
        /// The queries after which it has saved the time of its build.
        pub break_even: Option<f64>,
    }
}

impl Report {
    /// Shows the items of the violations as `text` gives them, from their positions.
    pub fn show_items<E>(&mut self, mut text: impl FnMut(usize) -> Result<String, E>) -> Result<(), E> {
        for violation in &mut self.violations {
            violation.items = violation.positions.iter().map(|&position| text(position)).collect::<Result<_, E>>()?;
        }
        Ok(())
    }

    /// All fields, by their names. An infinite number is `null`.
    #[cfg(feature = "report")]
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("all keys are strings")
    }
}

impl Trial {
    /// The method with its options.
    pub fn label(&self) -> String {
        format!("{} {}", self.method, self.options).trim_end().into()
    }
}
