//! What the steps of a study share: the items and queries in a random order, the meter, and cancellation.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::time::Instant;

use super::metered::Meter;
use super::statistics::median;
use super::study::{Question, Study};
use super::subject::{Asking, Entrant, Facts, Subject};
use crate::error::{Error, Result, require};
use crate::index::{Builder, Found, Request};
use crate::kernel::chosen_level;
use crate::search::{Axioms, Context, Evaluation, Geometry, Method, Progress, Trust, Watcher};
use crate::store::Row;

pub struct Lab<'a> {
    pub subject: &'a dyn Subject,
    pub geometry: Geometry,
    pub axioms: Axioms,
    /// The items in a random order, so that any stretch is a fair sample. An item's place here is its *slot*.
    pub rows: Vec<Row>,
    pub positions: Vec<u32>,
    given: Option<Vec<Row>>,
    /// Never [`Question::Similar`].
    pub question: Question,
    /// Its share that is spent is the progress.
    pub meter: Arc<Meter>,
    pub cx: &'a Context<'a>,
    seed: u64,
    watcher: Watcher<'a>,
}

impl Lab<'_> {
    pub fn open<T>(subject: &dyn Subject, study: &Study, work: impl FnOnce(&Lab) -> Result<T>) -> Result<T> {
        let Facts { geometry, axioms, threads, mut items, mut given } = subject.facts();
        let mut question = study.question.checked(&geometry)?;
        if items.len() < 2 {
            return Err(Error::Input(format!("at least 2 items are needed, not {}", items.len())));
        } else if given.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::Input("there is no query to try".into()));
        }
        // Another stream than that of the synthetic spaces, which may have the same seed.
        let mut random = fastrand::Rng::with_seed(!study.seed);
        random.shuffle(&mut items);
        given.iter_mut().for_each(|given| random.shuffle(given));
        let (positions, rows): (_, Vec<_>) = items.into_iter().unzip();
        if let Some(score) = study.min_score {
            let asking = given.as_deref().map_or(Asking::Items(&rows), Asking::Given).part(0, 255);
            let top = subject.top_scores(asking).and_then(|tops| median(tops.into_iter()));
            let top =
                top.ok_or_else(|| Error::Usage("a least score applies only under a substitution matrix".into()))?;
            require!(score.is_finite(), "a score must be a number, not {score}");
            require!(score <= top || geometry.signed, "most queries score {top} at best, which is below {score}");
            question = Question::Within((top - score).floor());
        }

        // Builds and batches count their own progress, and many are too brief to report any.
        let meter = Arc::new(Meter::new(u64::MAX));
        let overall = |_| {
            let total = Some(meter.limit()).filter(|&limit| limit < u64::MAX).unwrap_or(0) as usize;
            let progress = Progress { done: total.min(meter.spent() as usize), total };
            study.watcher.map_or(ControlFlow::Continue(()), |watcher| watcher(progress))
        };
        let cx = &Context::new(chosen_level()?, threads, Some(&overall), 0);
        let watcher = &|_| if cx.poll().is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        let (meter, seed) = (meter.clone(), study.seed);
        work(&Lab { subject, geometry, axioms, rows, positions, given, question, meter, cx, seed, watcher })
    }

    /// Whether the distance is the user's own, and so costs more than anything else that a search does.
    pub fn is_function(&self) -> bool {
        self.axioms.trust != Trust::Proved
    }

    pub fn has_own_queries(&self) -> bool {
        self.given.is_some()
    }

    pub fn items(&self) -> Asking<'_> {
        Asking::Items(&self.rows)
    }

    /// The user's queries, or else the items.
    pub fn queries(&self) -> Asking<'_> {
        self.given.as_deref().map_or(self.items(), Asking::Given)
    }

    /// Up to `count` queries, and the first slot of the items that are none of them.
    pub fn held_out(&self, count: usize) -> (Asking<'_>, usize) {
        let held = if self.has_own_queries() { 0 } else { count.min(self.rows.len().div_ceil(10)) };
        (self.queries().part(0, if held == 0 { count } else { held }), held)
    }

    /// This share of the budget.
    pub fn allowance(&self, share: f64) -> usize {
        (self.meter.limit() as f64 * share) as usize
    }

    pub fn builder(&self, method: Method) -> Builder<'_> {
        Builder::new().method(method).seed(self.seed).threads(self.cx.threads).watch(self.watcher)
    }

    pub fn request(&self, question: Question) -> Request<'_> {
        question.request().watch(self.watcher)
    }

    /// With a radius for each query.
    pub fn request_within(&self, radii: &[f64]) -> Request<'_> {
        Request::within(radii.to_vec()).watch(self.watcher)
    }

    /// A line of distances for each query. The caller pays.
    pub fn measure(&self, asking: Asking, rows: &[Row]) -> Result<Vec<Vec<Evaluation>>> {
        let probes = self.subject.probes(asking);
        self.cx.map(0..asking.len(), |query| {
            let mut probe = probes.probe(query, self.cx);
            let mut line = Vec::with_capacity(rows.len());
            for run in rows.chunks(64) {
                run.iter().try_for_each(|&row| probe.evaluate(row).map(|distance| line.push(distance)))?;
                self.cx.poll()?;
            }
            Ok(line)
        })
    }

    /// As [`Self::measure`], out of the budget.
    pub fn matrix(&self, asking: Asking, rows: &[Row]) -> Result<Vec<Vec<Evaluation>>> {
        self.meter.pay((asking.len() * rows.len()) as u64)?;
        self.measure(asking, rows)
    }

    /// Each query's distances, as the radii that pruning must allow for.
    pub fn pruning_radii(&self, asking: Asking, distances: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let probes = self.subject.probes(asking);
        let convert = |(query, line): (usize, &Vec<f64>)| {
            let probe = probes.probe(query, self.cx);
            let is_nil = |distance: f64| distance == 0.0 && !self.geometry.signed;
            line.iter().map(|&distance| if is_nil(distance) { 0.0 } else { probe.pruning_radius(distance) }).collect()
        };
        distances.iter().enumerate().map(convert).collect()
    }

    /// These slots in the order of the data, which some spaces search faster than a random one.
    pub fn in_order(&self, slots: Range<usize>) -> Vec<u32> {
        let mut keyed = Vec::from_iter(slots.map(|slot| u64::from(self.rows[slot]) << 32 | slot as u64));
        keyed.sort_unstable();
        keyed.into_iter().map(|key| key as u32).collect()
    }

    /// An index in which `slots[i]` has position `i`, ready for the question, and the seconds that it took.
    pub fn build(&self, slots: &[u32], method: Method) -> Result<(Box<dyn Entrant + '_>, f64)> {
        self.cx.poll()?;
        let rows = Vec::from_iter(slots.iter().map(|&slot| self.rows[slot as usize]));
        let entrant = self.subject.build(&rows, &self.builder(method), self.cx)?;
        let began = Instant::now();
        entrant.prepare(&self.request(self.question))?;
        let seconds = entrant.stats().build_seconds + began.elapsed().as_secs_f64();
        Ok((entrant, seconds))
    }

    /// The answer, the seconds of a query in the best batch, and the evaluations of all batches. `again` is given the
    /// batches so far and their evaluations.
    pub fn time(
        &self,
        entrant: &dyn Entrant,
        asking: Asking,
        again: impl Fn(u64, u64) -> bool,
    ) -> Result<(Found, f64, u64)> {
        let (request, mut runs, mut best, mut spent) = (self.request(self.question), 0, f64::MAX, 0);
        loop {
            let began = Instant::now();
            let found = entrant.search(asking, &request)?;
            (runs, best, spent) = (runs + 1, best.min(began.elapsed().as_secs_f64()), spent + evaluations(&found));
            self.cx.poll()?;
            if !again(runs, spent) {
                return Ok((found, best / asking.len() as f64, spent));
            }
        }
    }
}

pub fn evaluations(found: &Found) -> u64 {
    found.costs.iter().map(|cost| cost.evaluations).sum()
}

pub fn mean_evaluations(found: &Found) -> f64 {
    evaluations(found) as f64 / found.query_count() as f64
}
