//! The settings of a study, and the steps of an analysis.

use std::time::{Duration, Instant};

use super::advice::Adviser;
use super::compare::{Lineup, Standing};
use super::lab::Lab;
use super::neighbours::{Neighbours, Pool};
use super::report::{Axiom, Difficulty, Report, Violation, Workload};
use super::statistics::median;
use super::subject::{Subject, Typed};
use super::survey::Survey;
use super::trials::{End, Trials};
use super::{axioms, compare, verdict};
use crate::error::{Error, Invalid, Result, require};
use crate::index::{Index, IntoQueries, Request};
use crate::search::{Axioms, Geometry, Space, Trust, Watcher};

const LEAST_BUDGET: u64 = 200;
/// The default budgets. That of a built-in metric is also enough to scan all items this often.
const FUNCTION_BUDGET: u64 = 4_000_000;
const BUILT_IN_BUDGET: u64 = 32_000_000;
const SCANS: u64 = 1024;
/// For a distance that is slower than the first, the default budget is what the second pays for.
const SLOW: Duration = Duration::from_micros(2);
const PATIENCE: Duration = Duration::from_secs(20);
/// The shares of the budget that the steps may take. The trials get what is left.
const SURVEY: f64 = 0.12;
const NEIGHBOURS: f64 = 0.24;
const RACE: f64 = 0.24;
const AXIOMS: f64 = 0.04;
const MOST_PAIRS: usize = 1 << 20;
/// Kept back from the trials, to measure a triangle that they find broken.
const RESERVE: u64 = 9;

/// What each query asks.
#[derive(Clone, Copy)]
pub enum Question {
    Nearest(usize),
    Within(f64),
    Similar(f64),
}

impl Question {
    /// With a similarity as its radius.
    pub fn checked(self, geometry: &Geometry) -> Result<Self> {
        match (self, geometry.similarity) {
            (Self::Nearest(k), _) => {
                require!(k >= 1, "k must be at least 1");
            }
            (Self::Within(radius), _) => {
                require!(
                    radius.is_finite() && (radius >= 0.0 || geometry.signed),
                    "a radius must be a number, 0 or more, not {radius}"
                );
            }
            (Self::Similar(least), Some(similarity)) => {
                let lowest = similarity.least();
                require!((lowest..=1.0).contains(&least), "a similarity must be from {lowest} to 1, not {least}");
                return Ok(Self::Within(similarity.radius(least, false)));
            }
            _ => return Err(Error::Usage(format!("{} has no similarity; give a radius", geometry.metric))),
        }
        Ok(self)
    }

    pub fn request<'a>(self) -> Request<'a> {
        match self {
            Self::Nearest(k) => Request::knn(k),
            Self::Within(radius) => Request::within(radius),
            Self::Similar(least) => Request::min_similarity(least),
        }
    }
}

/// A kind of query, and how to study it on some data.
///
/// The data comes as an index, whose method does not matter: [`Method::scan`](crate::Method::scan) is the quickest to
/// build. The queries are a sample of those given, or with [`EachItem::ALL`](crate::EachItem::ALL) of the items.
#[derive(Clone)]
pub struct Study<'a> {
    pub(super) question: Question,
    /// Replaces the question, once the queries' top scores are known.
    pub(super) min_score: Option<f64>,
    pub(super) seed: u64,
    pub(super) watcher: Option<Watcher<'a>>,
    budget: Option<u64>,
    invalid: Invalid,
}

impl<'a> Study<'a> {
    fn of(question: Question) -> Self {
        Self { question, min_score: None, seed: 0, watcher: None, budget: None, invalid: Invalid::Refuse }
    }

    /// Of queries for the `k` nearest items.
    pub fn knn(k: usize) -> Self {
        Self::of(Question::Nearest(k))
    }

    /// Of queries for the items within a distance.
    pub fn within(radius: f64) -> Self {
        Self::of(Question::Within(radius))
    }

    /// Of queries for the items at or above a similarity.
    pub fn min_similarity(similarity: f64) -> Self {
        Self::of(Question::Similar(similarity))
    }

    /// Of queries for the items that score at least this much under a substitution matrix. That is another radius for
    /// each query, and the median one is studied.
    pub fn min_score(score: f64) -> Self {
        Self { min_score: Some(score), ..Self::within(0.0) }
    }

    /// The most distances that an analysis computes, at least 200. By default 4 million for a function, and for a
    /// built-in metric 32 million or 1024 for each item; or fewer, if one takes over 2 µs and those would take
    /// over 20 s.
    pub fn budget(self, evaluations: u64) -> Self {
        Self { budget: Some(evaluations), ..self }
    }

    /// Seeds the samples and the builds. By default 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Whether flawed queries are an error, as by default, or left out.
    pub fn invalid(self, invalid: Invalid) -> Self {
        Self { invalid, ..self }
    }

    /// Reports progress to `watcher`, which may cancel the study.
    pub fn watch(self, watcher: Watcher<'a>) -> Self {
        Self { watcher: Some(watcher), ..self }
    }

    /// Says how hard the data is, and which index helps.
    pub fn analyze<S: Space<Queries: 'static>>(&self, data: &Index<S>, queries: impl IntoQueries<S>) -> Result<Report> {
        data.guard().run(|| self.analyze_subject(&Typed::new(data, queries, self.invalid)?))
    }

    /// Races methods on the data, and checks each against the scan.
    pub fn compare<S: Space<Queries: 'static>>(
        &self,
        data: &Index<S>,
        queries: impl IntoQueries<S>,
        lineup: &Lineup,
    ) -> Result<Vec<Standing>> {
        require!(self.budget.is_none(), "a budget does not apply to compare");
        data.guard().run(|| compare::run(&Typed::new(data, queries, self.invalid)?, self, lineup))
    }

    fn analyze_subject(&self, subject: &dyn Subject) -> Result<Report> {
        require!(self.budget.is_none_or(|budget| budget >= LEAST_BUDGET), "budget must be at least {LEAST_BUDGET}");
        Lab::open(subject, self, |lab| {
            lab.meter.set_limit(self.budget.map_or_else(|| usual_budget(lab), Ok)?.min(1 << 53));
            analyze(lab)
        })
    }
}

fn usual_budget(lab: &Lab) -> Result<u64> {
    let usual = if lab.is_function() { FUNCTION_BUDGET } else { BUILT_IN_BUDGET.max(SCANS * lab.rows.len() as u64) };
    let (rows, mut pace) = (&lab.rows[..lab.rows.len().min(8)], Duration::MAX);
    // The best of a few, as the first may compile the function or miss the cache.
    for _ in 0..3 {
        let began = Instant::now();
        lab.matrix(lab.queries().part(0, 1), rows)?;
        pace = pace.min(began.elapsed() / rows.len() as u32);
    }
    Ok(if pace > SLOW { usual.min(PATIENCE.div_duration_f64(pace) as u64).max(2 * LEAST_BUDGET) } else { usual })
}

fn analyze(lab: &Lab) -> Result<Report> {
    let (items, budget) = (lab.rows.len(), lab.meter.limit());
    let (survey, spent) = Survey::take(lab, lab.allowance(SURVEY).min(MOST_PAIRS))?;
    lab.meter.pay(spent)?;

    let pool = Pool::new(lab, lab.allowance(NEIGHBOURS))?;
    let near = pool.neighbours(lab.queries(), lab.allowance(NEIGHBOURS))?;
    let (searched, duplicates) = (pool.size, duplicates(lab, &pool, &near)?);
    let (radius, reach) = radii(lab, &survey, &near);
    let race = pool.race(lab.allowance(RACE), survey.share_within(radius) * searched as f64)?;

    let mut violations = axioms::check(lab, axioms::suspects(lab, &near.close, lab.allowance(AXIOMS)))?;
    let trials = Trials::new(lab, assumed(lab, &violations), &near.reported);
    let mut curve = Vec::from([0.0001, 0.001, 0.01, 0.1].map(|share| survey.retrieval(share).radius));
    curve.push(radius);
    curve.sort_by(f64::total_cmp);
    curve.dedup();
    let is_safe = !lab.is_function() || violations.iter().all(|violation| violation.axiom == Axiom::Symmetry);
    lab.meter.set_limit(budget - RESERVE);
    let (families, end) =
        if is_safe { trials.run(&Adviser::new(&survey, reach)?, &curve)? } else { (Vec::new(), End::Complete) };
    lab.meter.set_limit(budget);
    if let End::Refuted(slots) = &end {
        violations.extend(axioms::check(lab, slots.clone())?);
        violations.sort_by_key(|violation| violation.axiom as u8);
        violations.dedup_by_key(|violation| violation.axiom);
    }

    let (mean_distance, standard_deviation) = survey.moments();
    let mut report = Report {
        name: None,
        metric: lab.geometry.metric.into(),
        items,
        queries: lab.has_own_queries().then(|| lab.queries().len()),
        k: if let Question::Nearest(k) = lab.question { Some(k) } else { None },
        radius,
        pruning_radius: survey.is_converted().then_some(reach),
        budget,
        evaluations: lab.meter.spent(),
        complete: !matches!(end, End::BudgetSpent),
        sampled_pairs: survey.pairs(),
        searched_items: searched,
        tried_items: trials.size,
        histogram: survey.histogram(),
        mean_distance,
        standard_deviation,
        unreachable_share: survey.unreachable(),
        median_nn: near.reported.median_at(1).unwrap_or(f64::INFINITY),
        intrinsic_dimension: survey.intrinsic_dimension(),
        local_dimension: near.pruning.dimension(),
        concentration: survey.concentration(),
        branching_share: survey.branching_share(reach),
        duplicates,
        workload: if !lab.geometry.signed && near.reported.matched() >= 0.5 {
            Workload::Inner
        } else {
            Workload::Outer
        },
        radii: survey.retrievals(),
        violations,
        families,
        race,
        difficulty: Difficulty::Hard,
        method: "scan",
        verdict: String::new(),
    };
    verdict::pronounce(&mut report, lab.axioms, !is_safe || matches!(end, End::Refuted(_)));
    Ok(report)
}

/// The median radius of a query, as users see it and as pruning does.
fn radii(lab: &Lab, survey: &Survey, near: &Neighbours) -> (f64, f64) {
    if let Question::Nearest(k) = lab.question
        && let Some(both) = near.reported.median_at(k).zip(near.pruning.median_at(k))
    {
        return both;
    }
    let radius = if let Question::Within(radius) = lab.question { radius } else { survey.retrieval(0.0).radius };
    let asking = lab.queries().part(0, 255);
    let reaches = lab.pruning_radii(asking, &vec![vec![radius]; asking.len()]);
    (radius, median(reaches.into_iter().flatten()).unwrap_or(radius))
}

/// Built-in items are compared as they are stored. For a function only distances can tell, so it is an estimate.
fn duplicates(lab: &Lab, pool: &Pool, near: &Neighbours) -> Result<usize> {
    if !lab.is_function() {
        let mut prints = lab.cx.map(lab.rows.chunks(1 << 12), |rows| lab.subject.fingerprints(rows))?.concat();
        prints.sort_unstable();
        prints.dedup();
        return Ok(lab.rows.len() - prints.len());
    }
    let own =
        lab.has_own_queries().then(|| pool.neighbours(lab.items(), lab.allowance(NEIGHBOURS / 2.0))).transpose()?;
    Ok((own.as_ref().unwrap_or(near).reported.repeated() * lab.rows.len() as f64).round() as usize)
}

/// A function is tried as the metric or quasi-metric that it seems to be, and its builds go on testing that.
fn assumed(lab: &Lab, violations: &[Violation]) -> Axioms {
    if !lab.is_function() {
        return lab.axioms;
    }
    let directed = lab.axioms.directed || violations.iter().any(|violation| violation.axiom == Axiom::Symmetry);
    Axioms { trust: Trust::Claimed, directed, ..lab.axioms }
}
