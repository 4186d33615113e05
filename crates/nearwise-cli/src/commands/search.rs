//! `nearwise search`.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use nearwise::any::{AnyIndex, Items, Kind, Metric, Queries};
use nearwise::{EachItem, Error, Flaw, Found, Request};

use super::approximating::Approximating;
use super::indexing::{Indexing, build};
use super::measuring::{Measuring, Radius};
use crate::arguments::unshield;
use crate::progress::Bar;
use crate::readers::{Input, Origin, Reading};
use crate::terminal::{counted, note};
use crate::writers::{Cell, Writer, Writing};

const DEFAULT_K: usize = 10;
/// The queries answered before their hits are written, and the memory that those may take.
const BATCH: usize = 1 << 16;
const BATCH_BYTES: usize = 256 << 20;

/// Find the items of a file that are nearest to each query
///
/// Prints query, rank, position, item and distance, and for proteins sequence_id, offset and score.
/// A position is the item's row, counted from 0.
#[derive(clap::Args)]
pub struct Search {
    /// Lines, CSV, TSV, .npy, .fvecs, FPS or FASTA, gzipped or not; - is standard input
    data: PathBuf,
    /// Strings, codes, vectors as 1.5,2,3 or places as lat,lon [default: each item of DATA, which leaves itself out]
    #[arg(value_parser = unshield)]
    query: Vec<String>,
    /// Read the queries from a file, with the same options as DATA
    #[arg(long, value_name = "FILE", conflicts_with = "query")]
    queries: Option<PathBuf>,
    /// The most hits for a query [default: 10, or with a threshold all]
    #[arg(short, visible_alias = "limit", long = "k", value_name = "N")]
    k: Option<NonZero<usize>>,
    /// Find the items at or within this distance; for places kilometres, or a length such as 500m
    #[arg(short, long, value_name = "DISTANCE", group = "threshold", allow_hyphen_values = true)]
    radius: Option<Radius>,
    /// Find the items at or above this similarity
    #[arg(long, value_name = "SIMILARITY", group = "threshold", allow_negative_numbers = true)]
    min_similarity: Option<f64>,
    /// Find the peptides that score at least this much
    #[arg(long, value_name = "SCORE", group = "threshold", allow_negative_numbers = true)]
    min_score: Option<f64>,
    /// Leave out the items exactly on the threshold
    #[arg(long, requires = "threshold")]
    strict: bool,
    /// Without queries, let an item find itself
    #[arg(long, conflicts_with_all = ["query", "queries"])]
    include_self: bool,
    /// Report the method, the times and the work on standard error
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    measuring: Measuring,
    #[command(flatten)]
    indexing: Indexing,
    #[command(flatten)]
    approximating: Approximating,
    #[command(flatten)]
    writing: Writing,
}

#[derive(Default)]
struct Tally {
    queries: usize,
    hits: usize,
    evaluations: u64,
    seconds: f64,
    skipped: Vec<Flaw>,
}

impl Search {
    pub fn run(&self) -> Result<()> {
        let inputs: Vec<_> = [Some(&*self.data), self.queries.as_deref()].into_iter().flatten().collect();
        let builder = self.indexing.builder()?;
        let destination = self.writing.destination(&inputs)?;

        let (data, queries) =
            self.reading.read((&self.data, self.queries.as_deref()), &self.query, self.measuring.kind()?)?;
        let metric = self.measuring.metric(&data.items, self.min_similarity.is_some())?;
        let request = self.request(&metric)?;
        let count = queries.as_ref().unwrap_or(&data).items.len();
        let (index, origin) = build(data, &metric, builder.expected_queries(count))?;

        let mut header = vec!["query", "rank", "position", "item", "distance"];
        header.extend(["sequence_id", "offset"].into_iter().filter(|_| origin.has_windows()));
        header.extend((metric.kind() == Kind::Peptides).then_some("score"));
        let mut writer = destination.begin(&header);
        let (given, asker) = queries.as_ref().map_or((None, &origin), |Input { items, origin }| (Some(items), origin));
        let tally = answer(&index, &request, (given, count), asker, |found, first| {
            write(found, first, (asker, &origin), index.is_integer(), &mut writer)
        })?;
        writer.finish()?;
        asker.report_skipped(&tally.skipped);
        if self.stats {
            report(&index, &tally);
        }
        Ok(())
    }

    fn request(&self, metric: &Metric) -> Result<Request<'_>> {
        let request = match (self.radius, self.min_similarity, self.min_score) {
            (Some(radius), ..) => Request::within(radius.under(metric)?),
            (_, Some(similarity), _) => Request::min_similarity(similarity),
            (.., Some(score)) => Request::min_score(score),
            _ => Request::knn(DEFAULT_K),
        };
        let request = self.k.map(NonZero::get).into_iter().fold(request, Request::limit);
        let request = self.approximating.apply(request);
        Ok(request.strict(self.strict).include_self(self.include_self).invalid(self.indexing.invalid()))
    }
}

/// Streams the answer in batches, which shrink while their hits are too many.
fn answer(
    index: &AnyIndex,
    request: &Request,
    (given, count): (Option<&Items>, usize),
    asker: &Origin,
    mut emit: impl FnMut(&Found, usize) -> Result<()>,
) -> Result<Tally> {
    let (bar, mut tally) = (Bar::new("searching", count), Tally::default());
    let (mut first, mut size) = (0, BATCH);
    loop {
        let rows = first..count.min(first + size);
        let queries = given.map_or(Queries::Each(EachItem::among(rows.clone())), |all| all.slice(rows.clone()).into());
        let (began, watcher) = (Instant::now(), bar.watcher(first));
        let allowed = if rows.len() > 1 { BATCH_BYTES } else { usize::MAX };
        let found = match index.search(queries, &request.clone().max_result_bytes(allowed).watch(&watcher)) {
            Err(Error::TooLarge { .. }) if rows.len() > 1 => {
                size = rows.len().div_ceil(8);
                continue;
            }
            outcome => outcome.map_err(|error| asker.explain(error, first))?,
        };
        tally.seconds += began.elapsed().as_secs_f64();
        tally.queries += found.query_count() - found.skipped.len();
        tally.hits += found.positions.len();
        tally.evaluations += found.costs.iter().map(|cost| cost.evaluations).sum::<u64>();
        tally.skipped.extend(found.skipped.iter().map(|flaw| Flaw { row: first + flaw.row, ..flaw.clone() }));
        bar.aside(|| emit(&found, first))?;
        first = rows.end;
        if first == count {
            return Ok(tally);
        }
    }
}

fn write(
    found: &Found,
    first: usize,
    (asker, data): (&Origin, &Origin),
    integer: bool,
    out: &mut Writer,
) -> Result<()> {
    let mut cells = Vec::new();
    for query in 0..found.query_count() {
        let asked = asker.label(found.queries.as_ref().map_or(first + query, |own| own[query]));
        for (rank, hit) in (1..).zip(found.hits(query)) {
            let distance = Cell::distance(hit.distance, integer);
            cells.clear();
            cells.extend([asked, Cell::Integer(rank), Cell::Integer(hit.position), data.label(hit.position), distance]);
            cells.extend(data.window(hit.position).into_iter().flatten());
            cells.extend(found.top_scores.as_ref().map(|tops| Cell::Signed((tops[query] - hit.distance) as i64)));
            out.row(&cells)?;
        }
    }
    Ok(())
}

fn report(index: &AnyIndex, tally: &Tally) {
    let (plan, stats) = (index.plan(), index.stats());
    let megabytes = |bytes: usize| format!("{:.1} MB", bytes as f64 / 1e6);
    note(format!("method {}: {}", plan.method, plan.reason));
    note(format!(
        "{} in {}, built in {:.3} s on {} with {}",
        counted(stats.items, "item", "items"),
        megabytes(stats.bytes),
        stats.build_seconds,
        counted(stats.threads, "thread", "threads"),
        stats.simd
    ));
    stats.structures.iter().for_each(|part| note(format!("  {}: {}", part.name, megabytes(part.bytes))));
    note(format!(
        "{}, {} in {:.3} s, {:.1} evaluations a query",
        counted(tally.queries, "query", "queries"),
        counted(tally.hits, "hit", "hits"),
        tally.seconds,
        tally.evaluations as f64 / tally.queries.max(1) as f64
    ));
}
