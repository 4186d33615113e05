//! The cost models, fed with the sampled distances.

use super::models::{ClusterTree, Distribution, Node, PivotTable, best_unbalancing};
use super::report::{figure, percent, roughly};
use super::statistics::{mean, share};
use super::survey::Survey;
use crate::error::Result;
use crate::search::{Evaluation, Kind, Method};

const ARITIES: [usize; 8] = [2, 3, 4, 6, 8, 12, 16, 32];
/// More pivots, or a more unbalanced tree, would take too much of the budget to try.
const MOST_PIVOTS: f64 = 64.0;
const LEAST_INNER_SHARE: f64 = 0.02;

pub struct Adviser<'a> {
    survey: &'a Survey,
    distances: Distribution,
    /// The pruning radius of a query.
    pub radius: f64,
}

/// What the model of a family suggests.
pub struct Advice {
    pub words: String,
    pub settings: Vec<(&'static str, f64)>,
    /// As near to the advice as a trial can come.
    pub methods: Vec<Method>,
}

impl<'a> Adviser<'a> {
    pub fn new(survey: &'a Survey, radius: f64) -> Result<Self> {
        let distances = Distribution::histogram(survey.pruning.iter().map(|distance| (distance.min(f64::MAX), 1.0)))?;
        Ok(Self { survey, distances, radius })
    }

    fn reach(&self) -> f64 {
        self.radius.clamp(0.0, f64::MAX)
    }

    /// The exponent of `n` in a method's cost, near this many items, if it has a model.
    pub fn exponent(&self, method: &Method, items: f64) -> Option<f64> {
        let arity = |usual: usize| method.arity.unwrap_or(usual);
        let rings = |arity, share| Some(Node::rings(&self.distances, self.reach(), arity, share).ok()?.exponent());
        let table = |pivots: f64| {
            let cost = PivotTable::new(&self.distances, self.reach()).ok()?.cost(items, pivots);
            Some(1.0 - pivots / cost)
        };
        match method.kind {
            Kind::Scan => Some(1.0),
            Kind::PivotTable | Kind::Laesa => table(method.pivots.unwrap_or(32) as f64),
            Kind::FhqTree => table(method.pivots.map_or(2.0 * items.log2(), |pivots| pivots as f64)),
            Kind::VpTree | Kind::MvpTree => rings(arity(2), method.inner_share),
            Kind::BkTree | Kind::FqTree => rings(arity(8), None),
            Kind::ListOfClusters => {
                rings(2, Some(method.cluster_size.map_or(items.sqrt(), |size| size as f64) / items))
            }
            Kind::BisectorTree => self.cluster_exponent(2, items),
            Kind::MTree => self.cluster_exponent(arity(32), items),
            Kind::GhTree => self.hyperplane_exponent(arity(2)),
            Kind::VoronoiTree => self.hyperplane_exponent(arity(3)),
            Kind::Gnat => self.hyperplane_exponent(arity(32)),
            _ => None,
        }
    }

    /// For each of `arity` sampled centres, the distances of the items that are nearest to it.
    fn cells(&self, arity: usize) -> Option<Vec<Vec<f64>>> {
        let items = &self.survey.items;
        let lines = items.lines.get(arity..).filter(|lines| arity <= items.pivots() && lines.len() >= 2 * arity)?;
        let mut cells = vec![Vec::new(); arity];
        for line in lines {
            let nearest = least(&line[..arity]);
            let ties = (0..arity).filter(|&centre| line[centre].pruning == nearest);
            let centre = ties.min_by_key(|&centre| cells[centre].len())?;
            cells[centre].push(nearest);
        }
        Some(cells)
    }

    fn hyperplane_exponent(&self, arity: usize) -> Option<f64> {
        let cells = self.cells(arity)?;
        let total: usize = cells.iter().map(Vec::len).sum();
        let shares = Vec::from_iter(cells.iter().map(|cell| cell.len() as f64 / total as f64));
        let entered = |centre: usize| {
            let enters = |line: &Vec<Evaluation>| line[centre].pruning <= least(&line[..arity]) + 2.0 * self.reach();
            share(self.survey.queries.lines.iter().map(enters)).max(shares[centre])
        };
        Some(Node::new(arity as f64, &shares, &Vec::from_iter((0..arity).map(entered))).ok()?.exponent())
    }

    /// How much the last level of a balanced tree multiplies its cost, as a power of the arity.
    fn cluster_exponent(&self, arity: usize, items: f64) -> Option<f64> {
        let covered = |(centre, cell): (usize, &Vec<f64>)| {
            let cover = cell.iter().copied().fold(0.0, f64::max);
            share(self.survey.items.lines[arity..].iter().map(|line| line[centre].pruning <= cover))
        };
        let (mass, base) = (mean(self.cells(arity)?.iter().enumerate().map(covered)), arity as f64);
        let (mass, height) = (mass.clamp(base.recip(), 0.999), items.log(base).round().max(2.0));
        let cost =
            |height| Some(ClusterTree::new(&self.distances, self.reach(), base.powf(height), arity, mass).ok()?.cost());
        Some((cost(height)? / cost(height - 1.0)?).log(base).min(1.0))
    }

    /// The advice for `items`, and a table to try on `tried` of them.
    pub fn pivots(&self, items: f64, tried: f64) -> Result<Advice> {
        let table = PivotTable::new(&self.distances, self.reach())?;
        let (best, kept) = (table.best_pivots(items).round(), percent(table.survival()));
        let cost = table.cost(items, best);
        let words = match best {
            0.0 => format!("No pivot pays: each leaves {kept} of the items."),
            _ => format!(
                "Each pivot leaves {kept} of the items, so {} would be best, at {} evaluations a query, if pivots were \
                 independent.",
                figure(best, 3),
                figure(cost, 3)
            ),
        };
        let pivots = table.best_pivots(tried).round().clamp(1.0, MOST_PIVOTS) as usize;
        let settings = vec![("pivots", best), ("survival", table.survival()), ("evaluations", cost)];
        Ok(Advice { words, settings, methods: vec![Method::pivot_table().pivots(pivots)] })
    }

    pub fn rings(&self, items: f64) -> Result<Advice> {
        let exponent = |arity| self.exponent(&Method::vp_tree().arity(arity), items);
        let (arity, wide) = best_of(exponent).unwrap_or((2, 1.0));
        let best = best_unbalancing(&self.distances, self.reach(), items.recip())?;
        let smaller = best.inner_share.min(1.0 - best.inner_share);
        // The exponent hides this path, which a query may have to walk to its end.
        let path = roughly((items.ln() / -(-smaller).ln_1p()).min(items));
        let caution =
            if smaller < LEAST_INNER_SHARE { format!(", but on a path of {path} nodes") } else { String::new() };
        let words = match wide.min(best.exponent) {
            0.995.. => "At any arity and balance, nearly every query enters every ring.".into(),
            _ => format!(
                "Equal rings are best at arity {arity}, for a cost of n^{wide:.2}. Two rings are best with {} of the \
                 items in the {} one, for n^{:.2}{caution}.",
                match smaller {
                    share @ ..0.001 => format!("1 in {}", roughly(share.recip())),
                    share => percent(share),
                },
                if best.inner_share <= 0.5 { "inner" } else { "outer" },
                best.exponent
            ),
        };
        let inner_share = ((best.inner_share * 100.0).round() / 100.0).clamp(LEAST_INNER_SHARE, 0.9);
        let methods = [
            (arity != 2, Method::vp_tree().arity(arity)),
            (inner_share != 0.5, Method::vp_tree().inner_share(inner_share)),
        ];
        let settings =
            vec![("arity", arity as f64), ("inner_share", best.inner_share), ("exponent", wide.min(best.exponent))];
        Ok(Advice { words, settings, methods: methods.into_iter().filter(|m| m.0).map(|m| m.1).collect() })
    }

    pub fn clusters(&self, items: f64) -> Advice {
        Self::by_arity(best_of(|arity| self.cluster_exponent(arity, items)), Method::m_tree(), |arity, exponent| {
            format!("Keep the tree balanced. Arity {arity} is best, for a cost of n^{exponent:.2}.")
        })
    }

    pub fn hyperplanes(&self) -> Advice {
        Self::by_arity(best_of(|arity| self.hyperplane_exponent(arity)), Method::gh_tree(), |arity, exponent| {
            format!("Aim at cells of equal size. Arity {arity} is best, for a cost of n^{exponent:.2}.")
        })
    }

    fn by_arity(best: Option<(usize, f64)>, method: Method, words: fn(usize, f64) -> String) -> Advice {
        let Some((arity, exponent)) = best else {
            return Advice {
                words: "The sample is too small for the model.".into(),
                settings: vec![],
                methods: vec![],
            };
        };
        let words = if exponent < 0.995 {
            words(arity, exponent)
        } else {
            "At any arity, nearly every query enters every cell.".into()
        };
        Advice {
            words,
            settings: vec![("arity", arity as f64), ("exponent", exponent)],
            methods: vec![method.arity(arity)],
        }
    }
}

fn least(distances: &[Evaluation]) -> f64 {
    distances.iter().map(|distance| distance.pruning).fold(f64::INFINITY, f64::min)
}

/// The arity of the least exponent, and of equal ones the lowest.
fn best_of(exponent: impl Fn(usize) -> Option<f64>) -> Option<(usize, f64)> {
    let all = ARITIES.into_iter().filter_map(|arity| Some((arity, exponent(arity)?)));
    all.reduce(|best, other| if other.1 < best.1 - 1e-9 { other } else { best })
}

/// The options that are set, as `name=value`.
pub fn options(method: &Method) -> String {
    let whole =
        [("arity", method.arity), ("pivots", method.pivots)].map(|(name, value)| (name, value.map(|v| v as f64)));
    let all = whole.into_iter().chain([("inner_share", method.inner_share)]);
    Vec::from_iter(all.filter_map(|(name, value)| Some(format!("{name}={}", value?)))).join(" ")
}
