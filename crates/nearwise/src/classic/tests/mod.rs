//! What all classic indexes must do, tested through a function that records its calls.

mod costs;
mod degenerate;
mod invariants;

use std::sync::{Arc, Mutex};

use fastrand::Rng;

use crate::conformance::classic_methods;
use crate::conformance::custom::{Point, points};
use crate::{Builder, Custom, Index, Method, Number};

/// The pairs on which a function was called.
type Calls = Arc<Mutex<Vec<(Point, Point)>>>;

fn recorded(items: &[Point], distance: fn(&Point, &Point) -> Number) -> (Custom<Point>, Calls) {
    let calls = Calls::default();
    let log = calls.clone();
    let space = Custom::metric(items.to_vec(), move |a, b| {
        log.lock().unwrap().push((*a, *b));
        distance(a, b)
    });
    (space, calls)
}

/// Items and queries, all different.
fn distinct(count: usize) -> (Vec<Point>, Vec<Point>) {
    let mut items = points(count + 12, 1000, &mut Rng::with_seed(1));
    let queries = items.split_off(count);
    (items, queries)
}

fn build<T: Send + Sync + 'static>(space: Custom<T>, method: &Method) -> Index<Custom<T>> {
    Builder::new().method(method.clone()).build(space).unwrap()
}
