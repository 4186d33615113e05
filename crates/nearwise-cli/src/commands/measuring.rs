//! The options that say how items are compared.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use nearwise::any::{Items, Kind, Metric, Options};
use nearwise::{Fold, Substitution};

use crate::terminal::note;
use crate::usage;

#[derive(clap::Args)]
#[command(next_help_heading = "Metric")]
pub struct Measuring {
    /// The distance [default: the usual one for the data]
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(Metric::names()))]
    pub metric: Option<String>,
    /// A substitution matrix of one's own, in NCBI's format
    #[arg(long, value_name = "FILE", conflicts_with_all = ["metric", "fold", "p", "period"])]
    matrix: Option<PathBuf>,
    /// What text comparisons ignore: case, accents, space, with commas between
    #[arg(long, value_name = "LIST")]
    fold: Vec<Fold>,
    /// The exponent of minkowski, at least 1
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    p: Option<f64>,
    /// The sides of a periodic box: one for all columns, or one for each with commas between
    #[arg(long, value_name = "LIST", value_delimiter = ',', allow_negative_numbers = true)]
    period: Option<Vec<f64>>,
}

impl Measuring {
    /// The files that an output must not replace: these, and the matrix.
    pub fn inputs<'a>(&'a self, files: impl IntoIterator<Item = &'a Path>) -> Vec<&'a Path> {
        files.into_iter().chain(self.matrix.as_deref()).collect()
    }

    /// The kind of item that the options ask for, if they do. They are checked before any file is read.
    pub fn kind(&self) -> Result<Option<Kind>> {
        Ok(match &self.metric {
            Some(name) => Some(self.named(name)?.kind()),
            None if self.matrix.is_some() => Some(Kind::Peptides),
            None => (self.p.is_some() || self.period.is_some()).then_some(Kind::Vectors),
        })
    }

    /// The metric asked for, or else the usual one for the data, which standard error then names.
    pub fn metric(&self, items: &Items, by_similarity: bool) -> Result<Metric> {
        if let Some(path) = &self.matrix {
            let read = || anyhow::Ok(Substitution::from_text(&std::fs::read_to_string(path)?)?);
            return Ok(Metric::Fragments(read().with_context(|| path.display().to_string())?.into()));
        }
        self.named(self.metric.as_deref().unwrap_or_else(|| {
            let usual = match items {
                Items::Text(_) if by_similarity => "normalized_levenshtein",
                Items::Text(_) => "levenshtein",
                Items::Vectors(_) if self.p.is_some() => "minkowski",
                Items::Vectors(_) if by_similarity => "cosine",
                Items::Vectors(_) => "euclidean",
                Items::Places(_) => "haversine",
                Items::Bits(codes) if by_similarity || codes.is_lowest_bit_first() => "tanimoto",
                Items::Bits(_) => "hamming",
                Items::Sets(_) => "jaccard",
                Items::Peptides(_) | Items::Pssms(_) => "blosum62",
            };
            note(format!("using --metric {usual}"));
            usual
        }))
    }

    fn named(&self, name: &str) -> Result<Metric> {
        let fold = self.fold.iter().copied().reduce(|all, one| all | one);
        Ok(Metric::parse(name, &Options { fold, p: self.p, period: self.period.clone() })?)
    }
}

/// A number in the metric's own unit, or a length such as `500m`.
#[derive(Clone, Copy)]
pub enum Radius {
    Plain(f64),
    Kilometres(f64),
}

impl Radius {
    pub fn under(self, metric: &Metric) -> Result<f64> {
        match self {
            Self::Kilometres(_) if metric.kind() != Kind::Places => Err(usage("a radius takes a unit only for places")),
            Self::Plain(radius) | Self::Kilometres(radius) => Ok(radius),
        }
    }
}

impl FromStr for Radius {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let radius = text.parse().map(Self::Plain).or_else(|_| nearwise::kilometres(text).map(Self::Kilometres));
        radius.or(Err("expected a number, or for places a length such as 25km, 500m or 3mi"))
    }
}
