//! The one conformance suite: every kind of query, on every SIMD level, against distances computed elsewhere.
//!
//! A space supplies a [`Case`], and a method joins with one line in that space's `conforms!`.

pub mod custom;
mod fragments;
pub mod joins;
mod sets;
pub mod text;
mod vectors;

use fastrand::Rng;

use crate::any::{AnyIndex, Items, Metric, Queries};
use crate::kernel::levels;
use crate::{Builder, EachItem, Found, Method, PivotSelection, Request};

/// Items and queries, with every distance between them by an independent oracle.
pub struct Case {
    pub name: String,
    pub metric: Metric,
    pub items: Items,
    /// All the queries as one batch, and each alone.
    pub queries: Items,
    pub singles: Vec<Items>,
    /// By query and then by position. Infinite where the two never match.
    pub from_queries: Vec<Vec<f64>>,
    /// The same from the first few items.
    pub from_items: Vec<Vec<f64>>,
}

/// A test for each of these methods, and one for the classic ones, over all the cases of a space.
macro_rules! conforms {
    ($cases:expr; $($name:ident: $method:expr,)*) => {
        #[test]
        fn classic() {
            $crate::conformance::check_classic(&$cases);
        }
        #[test]
        fn joins() {
            $crate::conformance::joins::check_cases(&$cases, &[$($method),*]);
        }
        $(#[test]
        fn $name() {
            $cases.iter().for_each(|case| $crate::conformance::check(case, &$method));
        })*
    };
}
pub(crate) use conforms;

/// Each query's distances and positions.
type Lists = Vec<Vec<(f64, usize)>>;

/// One kind of query, in a form that both the index and the oracle can answer.
#[derive(Clone, Debug, Default)]
struct Ask {
    limit: Option<usize>,
    radii: Option<Vec<f64>>,
    strict: bool,
    mask: Option<Vec<bool>>,
}

impl Ask {
    fn request(&self) -> Request<'_> {
        let mut request = self.radii.clone().map_or_else(Request::default, Request::within).strict(self.strict);
        if let Some(limit) = self.limit {
            request = request.limit(limit);
        }
        self.mask.iter().fold(request, |request, mask| request.only(mask))
    }

    fn scan(&self, table: &[Vec<f64>], without_self: bool) -> Lists {
        let answer = |(query, distances): (usize, &Vec<f64>)| {
            let radius = self.radii.as_ref().map_or(f64::MAX, |radii| radii[query].min(f64::MAX));
            let mut hits: Vec<_> = distances.iter().copied().zip(0..).collect();
            hits.retain(|&(distance, position)| {
                (distance < radius || (distance == radius && !self.strict))
                    && self.mask.as_ref().is_none_or(|mask| mask[position])
                    && !(without_self && position == query)
            });
            hits.sort_by(|a, b| a.partial_cmp(b).unwrap());
            hits.truncate(self.limit.unwrap_or(usize::MAX));
            hits
        };
        table.iter().enumerate().map(answer).collect()
    }
}

/// Radii lie exactly on a distance, so that any loose or tight bound shows.
fn asks(table: &[Vec<f64>], items: usize, random: &mut Rng) -> Vec<Ask> {
    let mut at_rank = |most: usize| {
        let on_a_distance = |distances: &Vec<f64>| {
            let mut sorted = distances.clone();
            sorted.sort_by(f64::total_cmp);
            sorted.get(random.usize(..most.min(items).max(1))).copied().unwrap_or(1.0)
        };
        Some(table.iter().map(on_a_distance).collect())
    };
    let (near, middle, far) = (at_rank(2), at_rank(20), at_rank(items));
    let mut mask = |share: f64| Some((0..items).map(|_| random.f64() < share).collect());
    let knn = |k| Ask { limit: Some(k), ..Ask::default() };
    let within = |radii: &Option<Vec<f64>>| Ask { radii: radii.clone(), ..Ask::default() };
    vec![
        knn(1),
        knn(5),
        knn(40),
        knn(items + 3),
        knn(0),
        within(&near),
        within(&middle),
        within(&far),
        within(&Some(vec![0.0; table.len()])),
        Ask { strict: true, ..within(&middle) },
        Ask { limit: Some(3), ..within(&middle) },
        Ask { mask: mask(0.5), ..within(&middle) },
        Ask { mask: mask(0.3), ..knn(4) },
        Ask { mask: mask(0.003), ..knn(2) },
    ]
}

fn lists(found: &Found) -> Lists {
    (0..found.query_count()).map(|query| found.hits(query).map(|hit| (hit.distance, hit.position)).collect()).collect()
}

#[track_caller]
fn assert_same(found: &Found, expected: &[Vec<(f64, usize)>], context: impl Fn() -> String) {
    let found = lists(found);
    assert_eq!(found.len(), expected.len(), "{}", context());
    for (query, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert_eq!(found, expected, "query {query} of {}", context());
    }
}

/// Every kind of query on one case, with the right answers.
pub struct Trial<'a> {
    queries: Queries,
    singles: Vec<Queries>,
    from_items: &'a [Vec<f64>],
    items: usize,
    given: Vec<(Lists, Ask)>,
    own: Vec<Ask>,
}

impl<'a> Trial<'a> {
    pub fn new(queries: Queries, singles: Vec<Queries>, from_queries: &[Vec<f64>], from_items: &'a [Vec<f64>]) -> Self {
        let items = from_queries[0].len();
        let mut random = Rng::with_seed(items as u64);
        let given = asks(from_queries, items, &mut random).into_iter().map(|ask| (ask.scan(from_queries, false), ask));
        Self { queries, singles, from_items, items, given: given.collect(), own: asks(from_items, items, &mut random) }
    }

    fn of(case: &'a Case) -> Self {
        let singles = case.singles.iter().cloned().map(Queries::Given).collect();
        Self::new(case.queries.clone().into(), singles, &case.from_queries, &case.from_items)
    }

    pub fn check(&self, index: &AnyIndex, turn: usize, name: &str) {
        let context = |ask: &Ask| format!("{name}, {:?}", (ask.limit, &ask.radii));

        // Twice: before and after the structures that are built on demand.
        for prepared in [false, true] {
            for (expected, ask) in &self.given {
                assert_same(&index.search(self.queries.clone(), &ask.request()).unwrap(), expected, || context(ask));
                if prepared && ask.limit.is_none() {
                    let counts: Vec<_> = expected.iter().map(Vec::len).collect();
                    assert_eq!(index.count(self.queries.clone(), &ask.request()).unwrap(), counts, "{}", context(ask));
                }
            }
            for request in [Request::knn(5), Request::within(0.2), Request::within(2), Request::within(3)] {
                index.prepare(&request).unwrap();
            }
        }

        for (expected, ask) in self.given.iter().filter(|(_, ask)| ask.radii.is_none()).skip(turn % 2).step_by(2) {
            let found = lists(&index.search(self.queries.clone(), &ask.request().eps(0.5)).unwrap());
            let is_near = |(found, exact): (&(f64, _), &(f64, _))| {
                (exact.0..=(exact.0 * 1.5).max(exact.0 / 1.5)).contains(&found.0)
            };
            for (found, exact) in found.iter().zip(expected) {
                assert!(found.len() == exact.len() && found.iter().zip(exact).all(is_near), "eps, {}", context(ask));
            }
        }

        // A stop by `delta` leaves as many hits as ever, all true and in order, and says that it happened.
        let everything = &self.given.iter().find(|(_, ask)| ask.limit > Some(self.items)).unwrap().0;
        let (expected, ask) =
            self.given.iter().filter(|(_, ask)| matches!(ask.limit, Some(1..=5))).nth(turn % 4).unwrap();
        let found = index.search(self.queries.clone(), &ask.request().delta(0.6)).unwrap();
        for (query, hits) in lists(&found).iter().enumerate() {
            let are_true = hits.is_sorted_by(|a, b| a < b) && hits.iter().all(|hit| everything[query].contains(hit));
            let is_honest = found.costs[query].approximate || *hits == expected[query];
            assert!(are_true && is_honest && hits.len() == expected[query].len(), "delta, {}", context(ask));
        }

        let each = || Queries::Each(EachItem::among(0..self.from_items.len()));
        for (ask, include_self) in self.own.iter().zip([false, false, true].into_iter().cycle()) {
            let found = index.search(each(), &ask.request().include_self(include_self)).unwrap();
            assert_same(&found, &ask.scan(self.from_items, !include_self), || context(ask));
        }

        for (single, expected) in self.singles.iter().zip(everything).skip(turn % 4).step_by(4) {
            let mut nearest = index.nearest(single.clone(), None).unwrap();
            let taken = std::iter::from_fn(|| nearest.next_watched(None).unwrap()).take(70);
            let taken: Vec<_> = taken.map(|hit| (hit.distance, hit.position)).collect();
            assert_eq!(taken, expected[..expected.len().min(70)], "nearest, {}", context(&Ask::default()));
        }
    }

    /// The turn picks the SIMD level, the threads and the seed.
    fn check_method(&self, case: &Case, method: &Method, turn: usize) {
        let (level_name, level) = levels()[turn % levels().len()];
        let mut builder = Builder::new().method(method.clone()).threads(1 + turn % 3).seed(turn as u64);
        builder.level = Some(level);
        let index = AnyIndex::build(case.items.clone(), &case.metric, &builder).unwrap();
        self.check(&index, turn, &format!("{}, {:?}, {}, {level_name}", case.name, case.metric, method.name()));
    }
}

pub fn check(case: &Case, method: &Method) {
    let trial = Trial::of(case);
    (0..levels().len()).for_each(|turn| trial.check_method(case, method, turn));
}

/// Classic indexes never see an item, so they take turns: each case meets two of them, on one level.
pub fn check_classic(cases: &[Case]) {
    let methods = classic_methods();
    for (at, case) in cases.iter().enumerate() {
        let trial = Trial::of(case);
        (2 * at..2 * at + 2).for_each(|turn| trial.check_method(case, &methods[turn % methods.len()], turn));
    }
}

/// Every classic method, at its defaults and then, for some, at other settings.
pub fn classic_methods() -> Vec<Method> {
    vec![
        Method::pivot_table(),
        Method::pivot_table().pivots(4).pivot_selection(PivotSelection::Incremental),
        Method::laesa(),
        Method::laesa().pivot_selection(PivotSelection::Sparse),
        Method::aesa(),
        Method::pivots_and_neighbours(),
        Method::pivots_and_neighbours().pivots(3).arity(4),
        Method::bk_tree(),
        Method::fq_tree(),
        Method::fhq_tree(),
        Method::vp_tree(),
        Method::vp_tree().arity(5).inner_share(0.1).leaf_size(1),
        Method::mvp_tree(),
        Method::vp_forest().tau(0.5),
        Method::list_of_clusters(),
        Method::bisector_tree(),
        Method::m_tree(),
        Method::m_tree().arity(4),
        Method::antipole_tree(),
        Method::gh_tree(),
        Method::voronoi_tree(),
        Method::gnat(),
        Method::sa_tree(),
        Method::dynamic_sa_tree(),
        Method::decision_tree(),
    ]
}
