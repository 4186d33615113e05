//! Racing methods on the user's data.

use std::time::{Duration, Instant};

use super::advice::Adviser;
use super::lab::{Lab, mean_evaluations};
use super::statistics::{fitted_exponent, median};
use super::study::{Question, Study};
use super::subject::{Asking, Entrant, Subject};
use super::survey::Survey;
use crate::error::{Error, Result, require};
use crate::index::Found;
use crate::search::{Kind, Method};

const QUERIES: usize = 200;
/// A batch is timed this often, or until its runs have taken this long together.
const RUNS: u64 = 5;
const LONG_ENOUGH: Duration = Duration::from_millis(100);
/// The pairs from which the models take their distribution.
const PAIRS: usize = 1 << 16;
/// Unless it is named, AESA runs on no more items: its build is quadratic.
const AESA_ITEMS: usize = 3000;
const MOST_ENTRIES: usize = 10_000;
/// The option that puts a tree on disk, and the value with which those trees also run by default.
const PAGE_SIZE: &str = "page_size";
const USUAL_PAGE_SIZE: usize = 4096;

/// Who runs in a [comparison](Study::compare). The scan always does.
#[derive(Clone, Debug, Default)]
pub struct Lineup {
    /// By default, all that suit the data; with sweeps, those of them that take a swept option.
    pub methods: Vec<Method>,
    /// Options, and the values to try. A method runs with every combination of those that it takes. `page_size` puts
    /// the M-tree and the dynamic SAT in a temporary file.
    pub sweeps: Vec<(String, Vec<String>)>,
    /// The sizes of the random samples to run on. By default, and at most, all items but those held out as queries.
    pub sizes: Vec<usize>,
    /// The queries to ask, by default 200. Where they are drawn from the items, at most a tenth of those.
    pub queries: Option<usize>,
}

/// How one method did on one sample.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Standing {
    /// The method as it was asked for.
    pub method: &'static str,
    /// The swept options as `name=value`, or for `auto` the method that it chose.
    pub options: String,
    /// The items indexed.
    pub items: usize,
    /// The time of the build, with what the queries would build on demand.
    pub build_seconds: f64,
    /// The distances that the build computed.
    pub build_evaluations: u64,
    /// The memory of the structure, without the items.
    pub bytes: usize,
    /// The mean distances that a query computed. A tuned structure counts those that its cheap bounds leave.
    pub evaluations: f64,
    /// The time of a query, in the best of a few batches.
    pub query_seconds: f64,
    /// How many times as fast as the scan that is.
    pub speedup: f64,
    /// Whether every position and distance was the scan's.
    pub exact: bool,
    /// The exponent of `n` that fits the evaluations at all sizes.
    pub exponent: Option<f64>,
    /// The exponent that the method's cost model gives, at the largest size.
    pub model_exponent: Option<f64>,
    /// Only of a paged index.
    pub pages: Option<PageUse>,
}

/// How a paged index used its pages.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PageUse {
    /// The mean number that a query read.
    pub reads: f64,
    /// The same for each evaluation. It is less, the better the items that are read together lie together.
    pub reads_per_evaluation: f64,
    /// The share of their bytes that is used.
    pub fill: f64,
}

struct Entry {
    method: Method,
    page_size: Option<usize>,
    options: Vec<String>,
    is_named: bool,
    standings: Vec<Standing>,
}

pub fn run(subject: &dyn Subject, study: &Study, lineup: &Lineup) -> Result<Vec<Standing>> {
    require!(
        lineup.queries != Some(0) && !lineup.sizes.contains(&0),
        "sizes and the number of queries must be at least 1"
    );
    Lab::open(subject, study, |lab| {
        let (asking, held) = lab.held_out(lineup.queries.unwrap_or(QUERIES));
        let most = lab.rows.len() - held;
        let mut sizes = Vec::from_iter(lineup.sizes.iter().map(|&size| size.min(most)));
        sizes.extend(sizes.is_empty().then_some(most));
        sizes.sort_unstable();
        sizes.dedup();
        let largest = sizes[sizes.len() - 1];
        let mut entries = lineup.entries(lab.question, largest)?;

        // Here the meter counts items indexed, for the progress alone.
        lab.meter.set_limit((entries.len() * sizes.iter().sum::<usize>()) as u64);
        let mut truth = None;
        for &size in &sizes {
            let slots = lab.in_order(held..held + size);
            truth = None;
            for entry in &mut entries {
                match entry.race(lab, &slots, asking, &mut truth) {
                    Err(Error::Usage(_)) if !entry.is_named => {}
                    Err(Error::NotAMetric { positions, .. }) => return Err(refuted(lab, &slots, &positions)),
                    outcome => outcome?,
                }
                lab.meter.pay(size as u64)?;
            }
        }
        if let Some((truth, _)) = truth.filter(|_| sizes.len() > 1) {
            let survey = Survey::take(lab, PAIRS)?.0;
            let adviser = Adviser::new(&survey, reach(lab, asking, &truth))?;
            entries.iter_mut().for_each(|entry| entry.fit(&adviser, largest));
        }
        Ok(entries.into_iter().flat_map(|entry| entry.standings).collect())
    })
}

impl Lineup {
    /// The scan first.
    fn entries(&self, question: Question, largest: usize) -> Result<Vec<Entry>> {
        let entry =
            |method, options, is_named| Entry { method, page_size: None, options, is_named, standings: Vec::new() };
        let is_named = !self.methods.is_empty();
        let all =
            || Method::names().flat_map(str::parse).filter(|m: &Method| m.kind != Kind::Aesa || largest <= AESA_ITEMS);
        let methods = if is_named { self.methods.clone() } else { all().collect() };
        let with_tau = |method: Method| match question {
            Question::Within(radius) if method.kind == Kind::VpForest && method.tau.is_none() => {
                method.tau(radius.max(0.0))
            }
            _ => method,
        };
        let methods = methods.into_iter().filter(|method| method.kind != Kind::Scan).map(with_tau);
        let mut entries = Vec::from_iter(methods.map(|method| entry(method, Vec::new(), is_named)));
        for (name, values) in &self.sweeps {
            require!(self.sweeps.iter().filter(|sweep| sweep.0 == *name).count() == 1, "{name} is swept twice");
            require!(
                entries.len().saturating_mul(values.len()) <= MOST_ENTRIES,
                "the sweeps have over {MOST_ENTRIES} combinations"
            );
            require!(!values.is_empty(), "the sweep of {name} has no values");
            let (mut swept, mut is_taken) = (Vec::new(), false);
            for old in entries {
                if name != PAGE_SIZE {
                    old.method.clone().option(name, &values[0])?;
                }
                if !old.takes(name) {
                    swept.push(old);
                    continue;
                }
                is_taken = true;
                for value in values {
                    swept.push(old.with(name, value)?);
                }
            }
            require!(is_taken, "{name} applies to none of the methods");
            entries = swept;
        }
        entries.retain(|entry| is_named || self.sweeps.is_empty() || !entry.options.is_empty());
        entries.retain(|entry| is_named || entry.method.tau.is_some() || !entry.method.takes("tau"));
        if !is_named && self.sweeps.is_empty() {
            let paged = entries.iter().filter(|entry| entry.takes(PAGE_SIZE));
            entries.extend(
                paged.map(|entry| entry.with(PAGE_SIZE, &USUAL_PAGE_SIZE.to_string())).collect::<Result<Vec<_>>>()?,
            );
        }
        entries.iter().try_for_each(|entry| entry.method.check())?;
        entries.insert(0, entry(Method::scan(), Vec::new(), true));
        Ok(entries)
    }
}

impl Entry {
    fn takes(&self, option: &str) -> bool {
        let can_be_paged = cfg!(feature = "paged") && matches!(self.method.kind, Kind::MTree | Kind::DynamicSaTree);
        self.method.takes(option) || (option == PAGE_SIZE && can_be_paged)
    }

    fn with(&self, name: &str, value: &str) -> Result<Self> {
        let (mut method, mut page_size) = (self.method.clone(), self.page_size);
        if name == PAGE_SIZE {
            page_size =
                value.parse().ok().filter(|&size: &usize| size.is_power_of_two() && (512..=1 << 20).contains(&size));
            require!(page_size.is_some(), "page_size must be a power of two from 512 to 1048576, not {value}");
        } else {
            method = method.option(name, value)?;
        }
        let options = [&self.options[..], &[format!("{name}={value}")]].concat();
        Ok(Self { method, page_size, options, is_named: self.is_named, standings: Vec::new() })
    }

    /// The index, and the seconds that it took.
    fn build<'a>(&self, lab: &'a Lab, slots: &[u32]) -> Result<(Box<dyn Entrant + 'a>, f64)> {
        #[cfg(feature = "paged")]
        if let Some(size) = self.page_size {
            let paging = crate::paged::Paging::new().builder(lab.builder(self.method.clone())).page_size(size);
            let (rows, began) = (Vec::from_iter(slots.iter().map(|&slot| lab.rows[slot as usize])), Instant::now());
            return Ok((lab.subject.build_paged(&rows, &paging, lab.cx)?, began.elapsed().as_secs_f64()));
        }
        lab.build(slots, self.method.clone())
    }

    /// The first to run on a sample leaves its answer and its time as the `truth`.
    fn race(&mut self, lab: &Lab, slots: &[u32], asking: Asking, truth: &mut Option<(Found, f64)>) -> Result<()> {
        let (index, build_seconds) = self.build(lab, slots)?;
        let began = Instant::now();
        let (found, query_seconds, _) =
            lab.time(&*index, asking, |runs, _| runs < RUNS && began.elapsed() < LONG_ENOUGH)?;
        let (right, scan_seconds) = truth.get_or_insert_with(|| (found.clone(), query_seconds));
        let structures = index.stats().structures;
        let reads = found.costs.iter().map(|cost| cost.pages).sum::<u64>() as f64 / found.query_count() as f64;
        let reads_per_evaluation = reads / mean_evaluations(&found).max(1.0);
        let fill = self.page_size.and_then(|_| structures.first()?.fill);
        self.standings.push(Standing {
            method: self.method.name(),
            options: if self.method.kind == Kind::Auto { index.plan().method.into() } else { self.options.join(" ") },
            items: slots.len(),
            build_seconds,
            build_evaluations: structures.iter().map(|part| part.build_evaluations).sum(),
            bytes: structures.iter().map(|part| part.bytes).sum(),
            // A scan of vectors counts only what its first, rounded pass over all of them leaves.
            evaluations: if index.plan().method == "scan" { slots.len() as f64 } else { mean_evaluations(&found) },
            query_seconds,
            speedup: *scan_seconds / query_seconds,
            exact: found.iter().eq(right.iter()),
            exponent: None,
            model_exponent: None,
            pages: fill.map(|fill| PageUse { reads, reads_per_evaluation, fill }),
        });
        Ok(())
    }

    fn fit(&mut self, adviser: &Adviser, largest: usize) {
        let exponent = fitted_exponent(self.standings.iter().map(|run| (run.items as f64, run.evaluations)));
        let model = adviser.exponent(&self.method, largest as f64).filter(|_| self.page_size.is_none());
        self.standings.iter_mut().for_each(|run| (run.exponent, run.model_exponent) = (exponent, model));
    }
}

/// The median pruning radius of the queries that had this answer.
fn reach(lab: &Lab, asking: Asking, found: &Found) -> f64 {
    let radius = |query| match lab.question {
        Question::Within(radius) => vec![radius],
        _ => Vec::from_iter(found.hits(query).last().map(|hit| hit.distance)),
    };
    let radii = lab.pruning_radii(asking, &Vec::from_iter((0..asking.len()).map(radius)));
    median(radii.into_iter().flatten()).unwrap_or(0.0)
}

/// A build speaks of the rows of its sample, and the user knows positions.
fn refuted(lab: &Lab, sample: &[u32], rows: &[usize]) -> Error {
    lab.meter.set_limit(u64::MAX);
    let slots = Vec::from_iter(rows.iter().map(|&row| sample[row] as usize));
    let positions = slots.iter().map(|&slot| lab.positions[slot] as usize).collect();
    match super::axioms::check(lab, slots) {
        Ok(found) => {
            let shown = found.last().map_or_else(String::new, |violation| format!(": {}", violation.description));
            Error::NotAMetric { positions, cause: format!("the distance breaks the axioms that were assumed{shown}") }
        }
        Err(error) => error,
    }
}
