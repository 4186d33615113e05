//! The one conformance suite: every kind of query, on every SIMD level, against distances computed elsewhere.
//!
//! A space supplies a [`Case`], and a method joins with one line in that space's `conforms!`.

pub mod text;
mod vectors;

use fastrand::Rng;

use crate::any::{AnyIndex, Items, Metric, Queries};
use crate::kernel::levels;
use crate::{Builder, EachItem, Found, Method, Request};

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

/// A test for each method, over all the cases of a space.
macro_rules! conforms {
    ($cases:expr; $($name:ident: $method:expr,)*) => {$(
        #[test]
        fn $name() {
            $cases.iter().for_each(|case| $crate::conformance::check(case, &$method));
        }
    )*};
}
pub(crate) use conforms;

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

    fn scan(&self, table: &[Vec<f64>], without_self: bool) -> Vec<Vec<(f64, usize)>> {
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

fn lists(found: &Found) -> Vec<Vec<(f64, usize)>> {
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

pub fn check(case: &Case, method: &Method) {
    let items = case.from_queries[0].len();
    let mut random = Rng::with_seed(items as u64);
    let given: Vec<_> = asks(&case.from_queries, items, &mut random);
    let given: Vec<_> = given.into_iter().map(|ask| (ask.scan(&case.from_queries, false), ask)).collect();
    let own = asks(&case.from_items, items, &mut random);

    for (turn, (level_name, level)) in levels().into_iter().enumerate() {
        let mut builder = Builder::new().method(method.clone()).threads(1 + turn % 3).seed(turn as u64);
        builder.level = Some(level);
        let index = AnyIndex::build(case.items.clone(), &case.metric, &builder).unwrap();
        let context =
            |ask: &Ask| format!("{}, {:?}, {level_name}, {:?}", case.name, case.metric, (ask.limit, &ask.radii));

        // Twice: before and after the structures that are built on demand.
        for prepared in [false, true] {
            for (expected, ask) in &given {
                let queries = || Queries::Given(case.queries.clone());
                assert_same(&index.search(queries(), &ask.request()).unwrap(), expected, || context(ask));
                if prepared && ask.limit.is_none() {
                    let counts: Vec<_> = expected.iter().map(Vec::len).collect();
                    assert_eq!(index.count(queries(), &ask.request()).unwrap(), counts, "{}", context(ask));
                }
            }
            for request in [Request::knn(5), Request::within(0.2), Request::within(2), Request::within(3)] {
                index.prepare(&request).unwrap();
            }
        }

        let each = || Queries::Each(EachItem::among(0..case.from_items.len()));
        for (ask, include_self) in own.iter().zip([false, false, true].into_iter().cycle()) {
            let found = index.search(each(), &ask.request().include_self(include_self)).unwrap();
            assert_same(&found, &ask.scan(&case.from_items, !include_self), || context(ask));
        }

        let everything = &given.iter().find(|(_, ask)| ask.limit > Some(items)).unwrap().0;
        for (single, expected) in case.singles.iter().zip(everything).skip(turn).step_by(4) {
            let mut nearest = index.nearest(single.clone(), None).unwrap();
            let taken = std::iter::from_fn(|| nearest.next_watched(None).unwrap()).take(70);
            let taken: Vec<_> = taken.map(|hit| (hit.distance, hit.position)).collect();
            assert_eq!(taken, expected[..expected.len().min(70)], "nearest, {}", context(&Ask::default()));
        }
    }
}
