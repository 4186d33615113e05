//! Cases of users' own distances: metrics, pseudometrics and quasi-metrics, whole and rounded.

use std::sync::Arc;

use fastrand::Rng;

use super::joins::JoinTrial;
use super::{Trial, classic_methods};
use crate::any::{Object, Queries};
use crate::{Builder, Custom, Method, Number};

pub type Point = [i32; 4];
type Distance = fn(&Point, &Point) -> Number;

pub fn points(count: usize, side: i32, random: &mut Rng) -> Vec<Point> {
    (0..count).map(|_| [(); 4].map(|()| random.i32(0..side))).collect()
}

pub fn value(number: Number) -> f64 {
    let (Number::Integer(value) | Number::Real(value)) = number;
    value
}

fn steps(a: &Point, b: &Point) -> impl Iterator<Item = f64> {
    a.iter().zip(b).map(|(a, b)| f64::from(b - a))
}

pub fn manhattan(a: &Point, b: &Point) -> Number {
    Number::Integer(steps(a, b).map(f64::abs).sum())
}

pub fn euclidean(a: &Point, b: &Point) -> Number {
    Number::Real(steps(a, b).map(|step| step * step).sum::<f64>().sqrt())
}

/// A step up costs three times a step down.
pub fn uphill(a: &Point, b: &Point) -> Number {
    Number::Integer(steps(a, b).map(|step| (3.0 * step).max(-step)).sum())
}

/// On a line every triangle is flat, so any rounding breaks the inequality.
fn on_a_line(a: &Point, b: &Point, unit: f64) -> Number {
    Number::Real((f64::from(a[0]) * unit - f64::from(b[0]) * unit).abs())
}

/// A name, the items, the side of their cube, their distance, and whether it is directed.
const CASES: &[(&str, usize, i32, Distance, bool)] = &[
    ("empty", 0, 5, manhattan, false),
    ("one item", 1, 5, euclidean, false),
    ("two items", 2, 5, uphill, true),
    ("duplicates and ties", 300, 3, manhattan, false),
    ("whole", 400, 12, manhattan, false),
    ("rounded", 400, 12, euclidean, false),
    ("flat triangles", 250, 300, |a, b| on_a_line(a, b, 0.1), false),
    ("beyond float32", 200, 300, |a, b| on_a_line(a, b, 1e35), false),
    ("below float32", 200, 300, |a, b| on_a_line(a, b, 1e-46), false),
    ("large integers", 200, 9, |a, b| Number::Integer(value(manhattan(a, b)) * 3_000_001.0), false),
    ("islands", 200, 9, |a, b| if a[3] % 3 == b[3] % 3 { euclidean(a, b) } else { Number::Real(f64::INFINITY) }, false),
    ("uphill", 400, 12, uphill, true),
    ("free downhill", 300, 9, |a, b| Number::Real(steps(a, b).map(|step| 0.7 * step.max(0.0)).sum()), true),
];

fn objects(points: &[Point]) -> Vec<Object> {
    points.iter().map(|&point| Arc::new(point) as Object).collect()
}

fn point(object: &Object) -> &Point {
    object.downcast_ref().unwrap()
}

/// Checks each method on each case, with the space as `adapt` leaves it.
fn check(methods: &[Method], adapt: fn(Custom<Object>, Distance) -> Custom<Object>) {
    for (turn, &(name, count, side, distance, directed)) in CASES.iter().enumerate() {
        let mut items = points(count + 6, side, &mut Rng::with_seed(turn as u64));
        let mut queries = items.split_off(count);
        queries.extend(items.first().into_iter().chain(&[[-40, 7, 900, 0]]));
        let table =
            |from: &[Point]| Vec::from_iter(from.iter().map(|a| items.iter().map(|b| value(distance(a, b))).collect()));
        let (from_queries, from_items) = (table(&queries), table(&items[..count.min(3)]));
        let singles = queries.chunks(1).map(|query| Queries::Objects(objects(query))).collect();
        let trial = Trial::new(Queries::Objects(objects(&queries)), singles, &from_queries, &from_items);
        for method in methods {
            let space = Custom::metric(objects(&items), move |a, b| distance(point(a), point(b)));
            let space = adapt(if directed { space.assume_quasimetric() } else { space }, distance);
            let builder = Builder::new().method(method.clone()).threads(1 + turn % 2).seed(turn as u64);
            trial.check(&builder.build(space).unwrap().into(), turn, &format!("{name}, {method:?}"));
        }
    }
}

#[test]
fn classic() {
    check(&classic_methods(), |space, _| space);
}

#[test]
fn joins() {
    let methods = [vec![Method::auto(), Method::scan()], classic_methods()].concat();
    for (at, &(name, count, side, distance, directed)) in CASES.iter().enumerate() {
        let items = objects(&points(count, side, &mut Rng::with_seed(at as u64)));
        let build = |method: &Method| {
            let space = Custom::metric(items.clone(), move |a, b| distance(point(a), point(b)));
            let builder = Builder::new().method(method.clone()).threads(1 + at % 2);
            builder.build(if directed { space.assume_quasimetric() } else { space }).unwrap().into()
        };
        let trial = JoinTrial::new(&build(&Method::scan()));
        for (turn, method) in (0..).zip(&methods).filter(|(turn, _)| *turn < 2 || (turn + at) % 5 == 0) {
            trial.check(&build(method), turn + 31 * at, &format!("{name}, {}", method.name()));
        }
    }
}

#[test]
fn auto_and_scan() {
    check(&[Method::auto(), Method::scan()], |space, _| space);
}

#[test]
fn own_decision_functions() {
    check(&[Method::decision_tree().leaf_size(3)], |space, distance| {
        space.split(move |items| {
            // Under a quasi-metric it must not change faster than the distance in the cheaper direction.
            let (centre, other) = (*point(items[0]), *point(items[items.len() / 2]));
            let is_directed = distance(&[0; 4], &[3; 4]) != distance(&[3; 4], &[0; 4]);
            let scale = if is_directed { value(distance(&[1; 4], &[0; 4])) / 12.0 } else { 1.0 };
            let height = move |x: &Point| scale * value(distance(x, &centre)).min(1e36);
            let median = height(&other);
            move |x: &Object| height(point(x)) - median
        })
    });
}
