//! `nearwise search`.

use std::num::NonZero;
use std::path::PathBuf;

use anyhow::Result;
use nearwise::any::{Items, Kind, Metric};
use nearwise::paged::PagedFile;
use nearwise::{Found, Plan, Request, Stats};

use super::approximating::Approximating;
use super::batches::{Asking, Tally, answer};
use super::blocking::Blocking;
use super::indexing::{Indexing, report_stats};
use super::measuring::{Measuring, Radius};
use super::opening::Opening;
use crate::arguments::unshield;
use crate::readers::stored::{Given, Paged};
use crate::readers::{Input, Origin, Reading, Whole};
use crate::terminal::{counted, note};
use crate::writers::{Cell, Writer, Writing};

const DEFAULT_K: usize = 10;

/// Find the items of a file that are nearest to each query
///
/// Prints query, rank, position, item and distance, and for proteins sequence_id, offset and score.
/// A position is the item's row, counted from 0.
#[derive(clap::Args)]
pub struct Search {
    #[command(flatten)]
    given: Given,
    /// A file of items, gzipped or not, or an index file; - is standard input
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
    blocking: Blocking,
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

impl Search {
    pub fn run(&self) -> Result<()> {
        let inputs = self.measuring.inputs([&*self.data].into_iter().chain(self.queries.as_deref()));
        let builder = self.indexing.builder()?;
        let destination = self.writing.destination(&inputs)?;

        let (paths, names) = ((&*self.data, self.queries.as_deref()), self.blocking.names());
        let whole = (!names.is_empty()).then_some(Whole { names: &names, data_column: None });
        let (reading, measuring, by_similarity) = (&self.reading, &self.measuring, self.min_similarity.is_some());
        let opening = Opening { reading, measuring, given: &self.given, builder: &builder, by_similarity };
        if whole.is_none() && PagedFile::is_one(&self.data) {
            let (paged, queries) = opening.open_pages(paths, &self.query, None)?;
            return self.search_pages(
                &paged,
                queries.as_ref(),
                destination.begin(&header(&paged.metric, paged.has_windows())),
            );
        }
        let (data, queries, metric) = opening.open(paths, &self.query, whole)?;
        let request = self.request(&metric)?;
        let count = queries.as_ref().map_or(data.rows(), |queries| queries.items.len());
        let (index, origin) = data.indexed(&metric, builder.expected_queries(count))?;

        let mut writer = destination.begin(&header(&metric, origin.has_windows()));
        let (given, asker) = queries.as_ref().map_or((None, &origin), |Input { items, origin }| (Some(items), origin));
        let (blocks, keys) = (self.blocking.of(&origin)?, given.map_or(Ok(None), |_| self.blocking.keys(asker))?);
        let asking = Asking { given, count, origin: asker, blocks: blocks.as_ref(), keys };
        let tally = answer(&index, &request, &asking, |found, first| {
            write(found, first, (asker, &origin), &|position| origin.window(position), index.is_integer(), &mut writer)
        })?;
        writer.finish()?;
        self.conclude(&tally, asker, || Ok((index.plan().clone(), index.stats())))
    }

    /// Only the pages and the labels that the queries need are read.
    fn search_pages(&self, paged: &Paged, queries: Option<&Input>, mut writer: Writer) -> Result<()> {
        let (request, nobody, mut pages) = (self.request(&paged.metric)?, paged.origin_of([])?, 0);
        let (given, asker) = queries.map_or((None, &nobody), |Input { items, origin }| (Some(items), origin));
        let count = given.map_or(paged.now.issued(), Items::len);
        let tally = answer(
            &paged.now,
            &request,
            &Asking { given, count, origin: asker, blocks: None, keys: None },
            |found, first| {
                pages += found.costs.iter().map(|cost| cost.pages).sum::<u64>();
                let origin = paged.origin_of(found.positions.iter().chain(found.queries.iter().flatten()).copied())?;
                let places = paged.places_of(&found.positions)?;
                let window =
                    |position| places.get(&position).map(|(id, offset)| [Cell::Text(id), Cell::Integer(*offset)]);
                write(
                    found,
                    first,
                    (given.map_or(&origin, |_| asker), &origin),
                    &window,
                    paged.now.is_integer(),
                    &mut writer,
                )
            },
        )?;
        writer.finish()?;
        self.conclude(&tally, asker, || Ok((paged.now.plan(), paged.now.stats()?)))?;
        if self.stats {
            note(format!(
                "{:.1} of {} pages read for a query",
                pages as f64 / tally.queries.max(1) as f64,
                paged.now.pages()
            ));
        }
        Ok(())
    }

    fn conclude(&self, tally: &Tally, asker: &Origin, facts: impl FnOnce() -> Result<(Plan, Stats)>) -> Result<()> {
        asker.report_skipped(&tally.skipped);
        if tally.unproved > 0 {
            note(format!("{} may be inexact", counted(tally.unproved, "query's answer", "queries' answers")));
        }
        if self.stats {
            facts().map(|(plan, stats)| report_stats(&plan, &stats))?;
            report(tally);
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

fn header(metric: &Metric, has_windows: bool) -> Vec<&'static str> {
    let mut header = vec!["query", "rank", "position", "item", "distance"];
    header.extend(["sequence_id", "offset"].into_iter().filter(|_| has_windows));
    header.extend((metric.kind() == Kind::Peptides).then_some("score"));
    header
}

fn write<'a>(
    found: &Found,
    first: usize,
    (asker, data): (&Origin, &Origin),
    window: &dyn Fn(usize) -> Option<[Cell<'a>; 2]>,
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
            cells.extend(window(hit.position).into_iter().flatten());
            cells.extend(found.top_scores.as_ref().map(|tops| Cell::Signed((tops[query] - hit.distance) as i64)));
            out.row(&cells)?;
        }
    }
    Ok(())
}

fn report(tally: &Tally) {
    note(format!(
        "{}, {} in {:.3} s, {:.1} evaluations a query",
        counted(tally.queries, "query", "queries"),
        counted(tally.hits, "hit", "hits"),
        tally.seconds,
        tally.evaluations as f64 / tally.queries.max(1) as f64
    ));
}
