//! The data, the queries and the question, as `analyze` and `compare` take them.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::Result;
use nearwise::analysis::Study;
use nearwise::any::{AnyIndex, Queries};
use nearwise::{EachItem, Error, Method, Progress};

use crate::commands::indexing::Working;
use crate::commands::measuring::{Measuring, Radius};
use crate::commands::opening::Opening;
use crate::progress::Bar;
use crate::readers::stored::Given;
use crate::readers::{Origin, Reading};

const DEFAULT_K: usize = 10;

#[derive(clap::Args)]
pub struct Studying {
    #[command(flatten)]
    given: Given,
    /// Any file that search takes; - is standard input
    data: PathBuf,
    /// Draw the queries from a file, read with the same options as DATA [default: from the items]
    #[arg(long, value_name = "FILE")]
    queries: Option<PathBuf>,
    /// The neighbours that a query asks for [default: 10]
    #[arg(short, long = "k", value_name = "N", group = "question")]
    k: Option<NonZero<usize>>,
    /// Queries ask for the items within this distance
    #[arg(short, long, value_name = "DISTANCE", group = "question", allow_hyphen_values = true)]
    radius: Option<Radius>,
    /// Queries ask for the items at or above this similarity
    #[arg(long, value_name = "SIMILARITY", group = "question", allow_negative_numbers = true)]
    min_similarity: Option<f64>,
    /// Queries ask for the items that score at least this much; the median query's radius is studied
    #[arg(long, value_name = "SCORE", group = "question", allow_negative_numbers = true)]
    min_score: Option<f64>,
    /// Seeds the samples and the builds
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    working: Working,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    measuring: Measuring,
}

impl Studying {
    pub fn inputs(&self) -> Vec<&Path> {
        self.measuring.inputs([&*self.data].into_iter().chain(self.queries.as_deref()))
    }

    /// Reads the files, and does `work` under a bar.
    pub fn run<T>(
        &self,
        doing: &str,
        work: impl FnOnce(&AnyIndex, Queries, Study) -> nearwise::Result<T>,
    ) -> Result<(T, Origin)> {
        let (invalid, builder) = (self.working.invalid(), self.working.builder(Method::scan())?);
        let (reading, measuring, by_similarity) = (&self.reading, &self.measuring, self.min_similarity.is_some());
        let opening =
            Opening { reading, measuring, given: &self.given.without("seed"), builder: &builder, by_similarity };
        let (data, queries, metric) = opening.open((&self.data, self.queries.as_deref()), &[], None)?;
        let study = match (self.radius, self.min_similarity) {
            (Some(radius), _) => Study::within(radius.under(&metric)?),
            (_, Some(similarity)) => Study::min_similarity(similarity),
            _ if let Some(score) = self.min_score => Study::min_score(score),
            _ => Study::knn(self.k.map_or(DEFAULT_K, NonZero::get)),
        };
        let (index, origin) = data.indexed(&metric, builder)?;
        let (queries, asker) = queries.map(|queries| (queries.items.into(), queries.origin)).unzip();

        let bar = Bar::new(doing, 100);
        let draw = bar.watcher(0);
        let watcher = |mut progress: Progress| {
            progress.done = 100 * progress.done / progress.total.max(1);
            draw(progress)
        };
        let study = study.seed(self.seed).invalid(invalid).watch(&watcher);
        match work(&index, queries.unwrap_or(Queries::Each(EachItem::ALL)), study) {
            Ok(outcome) => Ok((outcome, origin)),
            Err(error @ Error::Query(_)) => Err(asker.unwrap_or(origin).explain(error, 0)),
            Err(error) => Err(origin.explain(error, 0)),
        }
    }
}
