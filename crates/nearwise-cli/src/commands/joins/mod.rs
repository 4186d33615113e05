//! The commands that match rows with each other, and the options that they share.

mod dedup;
mod keep;
mod link;
mod pairs;

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use nearwise::any::{AnyIndex, Metric};
use nearwise::{Builder, Flaw, Request, Symmetric};

use super::blocking::Blocking;
use super::indexing::{Indexing, report_index};
use super::measuring::{Measuring, Radius};
use super::opening::Opening;
use crate::readers::stored::Given;
use crate::readers::{Origin, Reading, Whole};
use crate::terminal::{counted, note};
use crate::writers::{Cell, Destination, Writing};

#[derive(clap::Subcommand)]
pub enum Joins {
    Pairs(Box<pairs::Pairs>),
    Dedup(Box<dedup::Dedup>),
    Link(Box<link::Link>),
}

impl Joins {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Pairs(pairs) => pairs.run(),
            Self::Dedup(dedup) => dedup.run(),
            Self::Link(link) => link.run(),
        }
    }
}

#[derive(clap::Args)]
struct Joining {
    #[command(flatten)]
    given: Given,
    /// Match rows at or within this distance; for places kilometres, or a length such as 500m
    #[arg(short, long, value_name = "DISTANCE", group = "threshold", allow_hyphen_values = true)]
    radius: Option<Radius>,
    /// Match rows at or above this similarity
    #[arg(long, value_name = "SIMILARITY", group = "threshold", allow_negative_numbers = true)]
    min_similarity: Option<f64>,
    /// Leave out the matches exactly on the threshold
    #[arg(long, requires = "threshold")]
    strict: bool,
    /// Report the method and the times on standard error
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    blocking: Blocking,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    measuring: Measuring,
    #[command(flatten)]
    indexing: Indexing,
    #[command(flatten)]
    writing: Writing,
}

/// What `pairs` and `dedup` ask for beside that.
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("threshold").required(true)))]
struct SelfJoining {
    /// Under an asymmetric distance: whether a pair's is the longer way (max), or there and back (sum)
    #[arg(long, value_name = "max|sum")]
    symmetric: Option<Symmetric>,
    #[command(flatten)]
    joining: Joining,
}

/// One file, read and indexed.
struct Prepared<'a> {
    index: AnyIndex,
    origin: Origin,
    metric: Metric,
    request: Request<'a>,
    destination: Destination,
    rows: usize,
    laps: Laps,
}

impl Joining {
    fn opening<'a>(&'a self, builder: &'a Builder<'a>) -> Opening<'a> {
        let Self { reading, measuring, given, .. } = self;
        Opening { reading, measuring, given, builder, by_similarity: self.min_similarity.is_some() }
    }

    /// Without a threshold, any distance matches.
    fn request<'a>(&self, metric: &Metric) -> Result<Request<'a>> {
        let request = match (self.radius, self.min_similarity) {
            (Some(radius), _) => Request::within(radius.under(metric)?),
            (_, Some(similarity)) => Request::min_similarity(similarity),
            _ => Request::default(),
        };
        Ok(request.strict(self.strict).invalid(self.indexing.invalid()))
    }

    /// The names of the cells of [`Self::closeness`].
    fn closeness_names(&self) -> &[&str] {
        if self.min_similarity.is_some() { &["distance", "similarity"] } else { &["distance"] }
    }

    fn closeness<'a>(
        &self,
        index: &AnyIndex,
        metric: &Metric,
        distance: f64,
    ) -> impl Iterator<Item = Cell<'a>> + use<'a> {
        let similarity = self.min_similarity.and(metric.similarity());
        let similarity = similarity.map(|similarity| Cell::Real(similarity.of(distance)));
        [Cell::distance(distance, index.is_integer())].into_iter().chain(similarity)
    }

    fn report(&self, index: &AnyIndex, laps: &Laps) {
        if self.stats {
            report_index(index);
            note(Vec::from_iter(laps.done.iter().map(|(doing, seconds)| format!("{doing} {seconds:.3} s"))).join(", "));
        }
    }
}

impl SelfJoining {
    /// `kept` names the columns that the command reads beside the items, if it needs the table at all.
    fn prepare<'a>(&self, data: &Path, kept: Option<&[&str]>) -> Result<Prepared<'a>> {
        let (Joining { blocking, indexing, writing, .. }, mut laps) = (&self.joining, Laps::start());
        let (builder, destination) =
            (indexing.builder()?, writing.destination(&self.joining.measuring.inputs([data]))?);
        let names = [&blocking.names()[..], kept.unwrap_or_default()].concat();
        let whole = (kept.is_some() || !names.is_empty()).then_some(Whole { names: &names, data_column: None });
        let (input, _, metric) = self.joining.opening(&builder).open((data, None), &[], whole)?;
        laps.end("reading");

        let mut request = self.symmetric.into_iter().fold(self.joining.request(&metric)?, Request::symmetric);
        request = blocking.of(input.origin())?.iter().fold(request, Request::blocks);
        let rows = input.rows();
        let (index, origin) = input.indexed(&metric, builder.expected_queries(rows / 2))?;
        laps.end("indexing");
        Ok(Prepared { index, origin, metric, request, destination, rows, laps })
    }
}

/// The seconds of a command's steps.
struct Laps {
    last: Instant,
    done: Vec<(&'static str, f64)>,
}

impl Laps {
    fn start() -> Self {
        Self { last: Instant::now(), done: Vec::new() }
    }

    /// A step may come several times.
    fn end(&mut self, doing: &'static str) {
        let seconds = std::mem::replace(&mut self.last, Instant::now()).elapsed().as_secs_f64();
        match self.done.iter_mut().find(|lap| lap.0 == doing) {
            Some(lap) => lap.1 += seconds,
            None => self.done.push((doing, seconds)),
        }
    }
}

/// Such as "9 rows, 4 pairs, 1 blank".
fn sum_up(rows: usize, outcome: &str, origin: &Origin, skipped: &[Flaw]) {
    let blank = skipped.iter().filter(|flaw| origin.is_blank(flaw)).count();
    let invalid = if blank < skipped.len() { format!(", {} skipped", skipped.len() - blank) } else { String::new() };
    note(format!("{}, {outcome}, {blank} blank{invalid}", counted(rows, "row", "rows")));
}

/// Adds columns to a header. One whose name is taken gets the prefix, as often as it needs.
fn add_columns(header: &mut Vec<String>, names: &[impl AsRef<str>], prefix: &str) {
    let mut taken = std::collections::HashSet::<_>::from_iter(header.iter().map(|name| name.trim().to_lowercase()));
    for name in names {
        let mut name = name.as_ref().to_owned();
        while !taken.insert(name.trim().to_lowercase()) {
            name = format!("{prefix}{}", name.trim());
        }
        header.push(name);
    }
}
