//! Pairs, groups and blocks, against their definitions over the distances that a scan gives.

use fastrand::Rng;

use super::{Case, classic_methods};
use crate::any::{AnyIndex, Queries};
use crate::kernel::levels;
use crate::{Blocks, Builder, EachItem, Error, Grouping, Method, Request, Symmetric};

/// Every case meets two of the methods, and if it is small a classic one.
pub fn check_cases(cases: &[Case], methods: &[Method]) {
    let classic = classic_methods();
    for (at, case) in cases.iter().enumerate().filter(|(_, case)| case.items.len() <= 1200) {
        let build = |builder: Builder| AnyIndex::build(case.items.clone(), &case.metric, &builder).unwrap();
        let trial = JoinTrial::new(&build(Builder::new().method(Method::scan())));
        let own = methods.iter().cycle().skip(at + at / methods.len()).take(2);
        for (turn, method) in (at..).zip(own.chain(classic.get(at % classic.len()).filter(|_| case.items.len() <= 300)))
        {
            let mut builder = Builder::new().method(method.clone()).threads(1 + turn % 3);
            builder.level = Some(levels()[turn % levels().len()].1);
            trial.check(&build(builder), turn, &format!("{}, {:?}, {}", case.name, case.metric, method.name()));
        }
    }
}

pub struct JoinTrial {
    /// By position and position.
    table: Vec<Vec<f64>>,
    is_directed: bool,
}

impl JoinTrial {
    pub fn new(scan: &AnyIndex) -> Self {
        let mut table = vec![vec![f64::INFINITY; scan.len()]; scan.len()];
        let all =
            scan.search(Queries::Each(EachItem::ALL), &Request::within(f64::INFINITY).include_self(true)).unwrap();
        all.iter().for_each(|hit| table[hit.query][hit.position] = hit.distance);
        Self { table, is_directed: matches!(scan.pairs(&Request::within(0)), Err(Error::Usage(_))) }
    }

    /// The turn picks the radius, which lies on a distance, and what narrows the join.
    pub fn check(&self, index: &AnyIndex, turn: usize, name: &str) {
        let (items, random) = (self.table.len(), &mut Rng::with_seed(turn as u64));
        let symmetric = self.is_directed.then(|| *random.choice(&[Symmetric::Max, Symmetric::Sum]).unwrap());
        let distance =
            |a: usize, b: usize| symmetric.map_or(self.table[a][b], |way| way.of(self.table[a][b], self.table[b][a]));
        let one = random.usize(..items.max(1));
        let mut radii = Vec::from_iter((0..items).map(|other| distance(one, other)));
        radii.sort_by(f64::total_cmp);
        let rank = [0, 1, 2, 3, 8, 50][random.usize(..6)].min(items.saturating_sub(1));
        let radius =
            if index.is_integer() && turn.is_multiple_of(3) { 1.0 } else { radii.get(rank).copied().unwrap_or(1.0) };
        let (strict, is_masked, keys) =
            (random.u8(..5) == 0, random.u8(..4) == 0, [0, 0, 0, 2, 300][random.usize(..5)]);
        let mask = Vec::from_iter((0..items).map(|_| !is_masked || random.u8(..4) > 0));
        let key = |_| if keys == 0 { Some(0) } else { Some(random.usize(..keys)).filter(|_| random.u8(..20) > 0) };
        let (blocked, keys) = (keys > 0, Vec::from_iter((0..items).map(key)));
        let context = format!("{name}, radius {radius}, {:?}", (strict, is_masked, blocked, symmetric));

        let mut request = Request::within(radius).strict(strict);
        request = if is_masked { request.only(&mask) } else { request };
        request = if blocked { request.blocks(&Blocks::new(keys.clone())) } else { request };
        let is_within = |distance: f64| distance.is_finite() && (distance < radius || (distance == radius && !strict));
        let may_find = |a: usize, b: usize| a != b && mask[b] && keys[a].is_some() && keys[a] == keys[b];
        let counts = (0..items).map(|a| (0..items).filter(|&b| may_find(a, b) && is_within(self.table[a][b])).count());
        assert_eq!(index.count(Queries::Each(EachItem::ALL), &request).unwrap(), Vec::from_iter(counts), "{context}");

        let request = symmetric.into_iter().fold(request, Request::symmetric);
        let is_pair = |&(a, b): &(usize, usize)| mask[a] && may_find(a, b) && is_within(distance(a, b));
        let all = (0..items).flat_map(|a| (a + 1..items).map(move |b| (a, b)));
        let expected = Vec::from_iter(all.filter(is_pair).map(|(a, b)| (a, b, distance(a, b))));
        assert!(Vec::from_iter(index.pairs(&request).unwrap().iter()) == expected, "pairs of {context}");
        let chunks = index.iter_pairs(&request, 100).unwrap().map(|chunk| Vec::from_iter(chunk.unwrap().iter()));
        assert!(chunks.eq(expected.chunks(100)), "chunks of {context}");

        let (mut order, mut neighbours) = (Vec::from_iter(0..items), vec![Vec::new(); items]);
        for &(a, b, _) in &expected {
            neighbours[a].push(b);
            neighbours[b].push(a);
        }
        for (grouping, chains) in [(Grouping::leader(), false), (Grouping::connected(), true)] {
            let is_ordered = random.bool();
            if is_ordered {
                random.shuffle(&mut order)
            } else {
                order.sort_unstable()
            }
            let grouping = if is_ordered { grouping.order(&order) } else { grouping };
            let (found, heads) =
                (index.groups(&request, &grouping.with_distances()).unwrap(), heads(&neighbours, &order, chains));
            assert!(found.representatives == heads, "groups of {context}, chains {chains}");
            let distances = (0..items).map(|item| if heads[item] == item { 0.0 } else { distance(heads[item], item) });
            assert!(distances.eq(found.distances.unwrap()), "distances in groups of {context}");
        }
    }
}

fn heads(neighbours: &[Vec<usize>], order: &[usize], chains: bool) -> Vec<usize> {
    let mut heads = vec![None; order.len()];
    for &head in order {
        let mut taking = if heads[head].is_none() { vec![head] } else { continue };
        heads[head] = Some(head);
        while let Some(item) = taking.pop() {
            for &other in &neighbours[item] {
                taking.extend((chains && heads[other].is_none()).then_some(other));
                heads[other].get_or_insert(head);
            }
        }
    }
    heads.into_iter().flatten().collect()
}
