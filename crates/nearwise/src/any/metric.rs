//! The built-in metrics by name, with their options.

use std::str::FromStr;
use std::sync::Arc;

use super::Kind;
use crate::error::{Error, Result, require, unknown};
use crate::search::Similarity;
use crate::spaces::fragments::Substitution;
use crate::spaces::sets::SetMetric;
use crate::spaces::text::{Fold, TextMetric};
use crate::spaces::vectors::VectorMetric;

/// A built-in metric with its options.
#[derive(Clone, Debug, PartialEq)]
pub enum Metric {
    /// An edit distance, and what it ignores.
    Text(TextMetric, Fold),
    /// A distance between vectors or places, and the period of the box, if it wraps.
    Vectors(VectorMetric, Option<Vec<f64>>),
    /// A distance between bit strings or sets of tokens.
    Sets(SetMetric),
    /// The distance between peptides under a substitution matrix.
    Fragments(Arc<Substitution>),
}

/// The options of all metrics. One that does not apply is an error.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// What a text metric ignores.
    pub fold: Option<Fold>,
    /// The exponent of `minkowski`. By default 2.
    pub p: Option<f64>,
    /// One period for all columns, or one for each.
    pub period: Option<Vec<f64>>,
}

impl Metric {
    /// The names of all metrics.
    pub fn names() -> impl Iterator<Item = &'static str> {
        VectorMetric::names().chain(TextMetric::names()).chain(SetMetric::names()).chain(Substitution::names())
    }

    /// The metric of this name.
    pub fn parse(name: &str, options: &Options) -> Result<Self> {
        let Options { mut fold, mut p, mut period } = options.clone();
        let metric = if let Ok(metric) = name.parse() {
            Self::Text(metric, fold.take().unwrap_or(Fold::NONE))
        } else if let Ok(mut metric) = VectorMetric::named(name) {
            if let VectorMetric::Minkowski(exponent) = &mut metric {
                *exponent = p.take().unwrap_or(*exponent);
            }
            metric.checked(period.as_deref())?;
            Self::Vectors(metric, period.take())
        } else if let Ok(metric) = name.parse() {
            Self::Sets(metric)
        } else if let Ok(matrix) = name.parse() {
            Self::Fragments(Arc::new(matrix))
        } else {
            return Err(unknown("metric", name, Self::names()));
        };
        for (option, is_left) in [("fold", fold.is_some()), ("p", p.is_some()), ("period", period.is_some())] {
            require!(!is_left, "{option} does not apply to {name}");
        }
        Ok(metric)
    }

    /// Its name.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Text(metric, _) => metric.geometry().metric,
            Self::Vectors(metric, _) => metric.name(),
            Self::Sets(metric) => metric.geometry().metric,
            Self::Fragments(matrix) => matrix.name(),
        }
    }

    /// What it measures.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Text(..) => Kind::Text,
            Self::Vectors(VectorMetric::Haversine, _) => Kind::Places,
            Self::Vectors(..) => Kind::Vectors,
            Self::Sets(SetMetric::Jaccard) => Kind::Sets,
            Self::Sets(_) => Kind::Bits,
            Self::Fragments(_) => Kind::Peptides,
        }
    }

    /// How its distances turn into similarities, if they do.
    pub fn similarity(&self) -> Option<Similarity> {
        match self {
            Self::Text(metric, _) => metric.geometry().similarity,
            Self::Vectors(metric, _) => metric.similarity(),
            Self::Sets(metric) => metric.geometry().similarity,
            Self::Fragments(_) => None,
        }
    }
}

impl FromStr for Metric {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::parse(name, &Options::default())
    }
}
