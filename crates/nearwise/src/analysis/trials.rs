//! Building each family of classic indexes on a sample, and counting what its queries cost.

use super::advice::{Advice, Adviser, options};
use super::lab::{Lab, mean_evaluations};
use super::metered::{Askers, Metered};
use super::neighbours::Ladders;
use super::report::{Family, Trial};
use super::statistics::fitted_exponent;
use super::study::Question;
use super::subject::{Asking, Checked};
use crate::error::{Error, Result};
use crate::index::Index;
use crate::search::{Axioms, Batch, Method};

const QUERIES: usize = 32;
const FEWEST_ITEMS: usize = 16;
const MOST_ITEMS: usize = 10_000;
/// About what an item of the sample costs in all the trials together, and in the first of each family.
const ALL_TRIALS: usize = 1800;
const FIRST_TRIALS: usize = 450;
/// An index that leaves more than this share of the items repays nothing.
const USELESS: f64 = 0.95;

pub struct Trials<'a> {
    lab: &'a Lab<'a>,
    axioms: Axioms,
    queries: Askers,
    /// For the first k-NN queries, the distance to the k-th of all items, where the sample lacks some.
    reaches: Option<Vec<f64>>,
    /// The first slot of the sample, and its size.
    first: usize,
    pub size: usize,
}

/// What one index cost.
#[derive(Clone, Copy)]
struct Costs {
    items: f64,
    build: f64,
    query: f64,
    /// Of a k-NN query that is told how far it reaches among all items.
    ranged: Option<f64>,
    bytes: f64,
}

/// One family, while it is being tried.
struct Contender {
    name: &'static str,
    advice: Advice,
    /// The usual method first. Each has its costs by rising size.
    tried: Vec<(Method, Vec<Costs>)>,
    /// The usual method's.
    index: Option<Index<Metered>>,
    by_radius: Vec<(f64, f64)>,
}

/// Why the trials ended.
pub enum End {
    Complete,
    BudgetSpent,
    /// The items in these slots break the axioms.
    Refuted(Vec<usize>),
}

impl<'a> Trials<'a> {
    pub fn new(lab: &'a Lab<'a>, axioms: Axioms, near: &Ladders) -> Self {
        let left = (lab.meter.left() / (1 + u64::from(axioms.directed))).min(1 << 30) as usize;
        // A small budget goes to the first trials, which decide the verdict.
        let size = (left / ALL_TRIALS).max((left / FIRST_TRIALS).min(500)).min(MOST_ITEMS);
        let (asking, first) = lab.held_out(if size > 500 { QUERIES } else { QUERIES / 2 });
        let queries = Askers::new(lab.subject.probes(asking), asking.len());
        let reaches = match lab.question {
            Question::Nearest(k) if first + size < lab.rows.len() => near.each_at(k),
            _ => None,
        };
        let reaches = reaches.map(|reaches| reaches.into_iter().take(asking.len()).collect());
        Self { lab, axioms, queries, reaches, first, size: size.min(lab.rows.len() - first) }
    }

    /// Tries what the budget allows, the most telling first. `radii` are those of the curve of cost against radius.
    pub fn run(&self, adviser: &Adviser, radii: &[f64]) -> Result<(Vec<Family>, End)> {
        let items = self.lab.rows.len() as f64;
        let families = [
            ("pivots", adviser.pivots(items, self.size as f64)?),
            ("rings", adviser.rings(items)?),
            ("clusters", adviser.clusters(items)),
            ("hyperplanes", adviser.hyperplanes()),
        ];
        let mut families = families.map(|(name, advice)| Contender {
            name,
            advice,
            tried: Vec::new(),
            index: None,
            by_radius: Vec::new(),
        });
        let outcome = if self.size >= FEWEST_ITEMS { self.try_all(&mut families, radii) } else { Ok(()) };
        let end = match outcome {
            Ok(()) => End::Complete,
            Err(Error::Usage(_)) if self.lab.meter.has_refused() => End::BudgetSpent,
            Err(Error::NotAMetric { positions, .. }) => {
                return Ok((
                    Vec::new(),
                    End::Refuted(positions.iter().map(|position| self.first + position).collect()),
                ));
            }
            Err(error) => return Err(error),
        };
        Ok((families.into_iter().map(|family| family.finish(adviser, items, self.lab.question)).collect(), end))
    }

    fn try_all(&self, families: &mut [Contender; 4], radii: &[f64]) -> Result<()> {
        let usual = [Method::pivots_and_neighbours(), Method::vp_tree(), Method::list_of_clusters(), Method::gnat()];
        for (family, method) in families.iter_mut().zip(usual) {
            let (index, costs) = self.grow(&method, &[16, 4])?;
            family.index = Some(index);
            family.tried.push((method, costs));
        }
        for family in &mut *families {
            for method in &family.advice.methods {
                family.tried.push((method.clone(), self.grow(method, &[4])?.1));
            }
        }
        for &radius in radii {
            for family in &mut *families {
                let index = family.index.as_ref().expect("every family was built");
                family.by_radius.push((radius, self.ask(index, Question::Within(radius))?));
            }
        }
        Ok(())
    }

    /// Tries a method on the sample divided by each of `divisors`, and then on all of it.
    fn grow(&self, method: &Method, divisors: &[usize]) -> Result<(Index<Metered>, Vec<Costs>)> {
        let sizes = divisors.iter().map(|divisor| self.size / divisor).filter(|&size| size >= FEWEST_ITEMS);
        let smaller = sizes.map(|size| Ok(self.try_out(method, size)?.1)).collect::<Result<Vec<_>>>()?;
        self.try_out(method, self.size).map(|(index, costs)| (index, [smaller, vec![costs]].concat()))
    }

    fn try_out(&self, method: &Method, size: usize) -> Result<(Index<Metered>, Costs)> {
        let Lab { subject, geometry, meter, .. } = self.lab;
        let rows = self.lab.rows[self.first..][..size].to_vec();
        let (items, before) = (Askers::new(subject.probes(Asking::Items(&rows)), size), meter.spent());
        let sample = Metered { rows, items, geometry: *geometry, axioms: self.axioms, meter: meter.clone() };
        let index = self.lab.builder(method.clone()).build(sample)?;
        let (build, bytes) = ((meter.spent() - before) as f64, index.stats().bytes as f64);
        let ranged = self.reaches.as_ref().map(|reaches| {
            let queries = self.queries.pick(&Vec::from_iter((0..).take(reaches.len())));
            index.search(Checked(queries), &self.lab.request_within(reaches)).map(|found| mean_evaluations(&found))
        });
        let (ranged, query) = (ranged.transpose()?, self.ask(&index, self.lab.question)?);
        Ok((index, Costs { items: size as f64, build, query, ranged, bytes }))
    }

    fn ask(&self, index: &Index<Metered>, question: Question) -> Result<f64> {
        self.lab.cx.poll()?;
        Ok(mean_evaluations(&index.search(Checked(self.queries.clone()), &self.lab.request(question))?))
    }
}

impl Contender {
    /// Carries each trial from the sample to all `items`.
    fn finish(self, adviser: &Adviser, items: f64, question: Question) -> Family {
        let trial = |(at, (method, sizes)): (usize, &(Method, Vec<Costs>))| {
            // The smallest samples are mostly pivots, so the last step tells most of what comes after.
            let growth = |cost: fn(&Costs) -> f64| {
                fitted_exponent(sizes.iter().rev().take(2).map(|costs| (costs.items, cost(costs))))
            };
            let (costs, exponent) = (sizes[sizes.len() - 1], growth(|costs| costs.query));
            let scale = items / costs.items;
            let grown =
                |cost: fn(&Costs) -> f64| cost(&costs) * scale.powf(growth(cost).unwrap_or(1.0).clamp(0.0, 1.0));
            let at_fixed_radius = |cost: fn(&Costs) -> f64| match method.pivots {
                // The same pivots leave the same share of any number of items.
                Some(pivots) => cost(&costs) + (cost(&costs) - pivots as f64).max(0.0) * (scale - 1.0),
                None => grown(cost),
            };
            let projected = match question {
                // A sample lacks a query's near copy, and so makes it reach much farther than it will.
                Question::Nearest(k) if costs.ranged.is_some() => {
                    let ranged = at_fixed_radius(|costs| costs.ranged.unwrap_or(costs.query));
                    grown(|costs| costs.query).min(ranged + k as f64)
                }
                Question::Nearest(_) => grown(|costs| costs.query),
                _ => at_fixed_radius(|costs| costs.query),
            };
            let build = costs.build * scale.powf(growth(|costs| costs.build).unwrap_or(1.0).clamp(1.0, 1.5));
            Trial {
                method: method.name(),
                options: options(method),
                advised: at > 0,
                exponent,
                model_exponent: adviser.exponent(method, items),
                build_evaluations: costs.build,
                bytes_per_item: costs.bytes / costs.items,
                evaluations: costs.query,
                projected_evaluations: projected,
                break_even: (projected < USELESS * items).then(|| (build / (items - projected)).ceil()),
            }
        };
        let usual = self.tried.first().into_iter().flat_map(|usual| &usual.1);
        Family {
            name: self.name,
            trials: self.tried.iter().enumerate().map(trial).collect(),
            by_size: usual.map(|costs| (costs.items, costs.query)).collect(),
            by_radius: self.by_radius,
            advice: self.advice.words,
            settings: self.advice.settings.into_iter().collect(),
        }
    }
}
