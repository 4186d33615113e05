//! The options that say how items are compared.

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use nearwise::Fold;
use nearwise::any::{Items, Metric, Options};

use crate::terminal::note;

#[derive(clap::Args)]
#[command(next_help_heading = "Distance")]
pub struct Measuring {
    /// The distance [default: levenshtein, or normalized_levenshtein with --min-similarity]
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(Metric::names()))]
    metric: Option<String>,
    /// What text comparisons ignore: case, accents, space, with commas between
    #[arg(long, value_name = "LIST")]
    fold: Vec<Fold>,
}

impl Measuring {
    /// The metric asked for, or else the usual one for the data, which standard error then names.
    pub fn metric(&self, items: &Items, by_similarity: bool) -> Result<Metric> {
        let name = self.metric.as_deref().unwrap_or_else(|| {
            let usual = match items {
                Items::Text(_) if by_similarity => "normalized_levenshtein",
                Items::Text(_) => "levenshtein",
                Items::Vectors(_) if by_similarity => "cosine",
                Items::Vectors(_) => "euclidean",
                Items::Places(_) => "haversine",
            };
            note(format!("using --metric {usual}"));
            usual
        });
        let fold = self.fold.iter().copied().reduce(|all, one| all | one);
        Ok(Metric::parse(name, &Options { fold, ..Options::default() })?)
    }
}
