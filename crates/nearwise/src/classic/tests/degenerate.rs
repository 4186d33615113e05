//! Inputs that make trees deep and builds quadratic.

use super::*;
use crate::Error;

fn on_a_small_stack(task: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(128 << 10).spawn(task).unwrap().join().unwrap();
}

fn build_here(space: Custom<u32>, method: &Method) -> crate::Result<Index<Custom<u32>>> {
    Builder::new().method(method.clone()).threads(1).build(space)
}

fn at_default_settings() -> impl Iterator<Item = Method> {
    let mut methods = classic_methods();
    methods.dedup_by_key(|method| method.name());
    methods.into_iter()
}

#[test]
fn a_million_equal_items() {
    on_a_small_stack(|| {
        for method in at_default_settings() {
            let items = (0..=1_000_000_u32).map(|at| at / 1_000_000 * 5);
            match build_here(Custom::metric(items, |a, b| a.abs_diff(*b)), &method) {
                Ok(index) => assert_eq!(index.knn([4], 2).unwrap().positions(), [1_000_000, 0], "{method:?}"),
                Err(error) => assert!(matches!(error, Error::Usage(_)) && method == Method::aesa()),
            }
        }
    });
}

#[test]
fn thousands_at_one_distance() {
    on_a_small_stack(|| {
        let uniform: fn(&u32, &u32) -> u32 = |a, b| u32::from(a != b);
        let star: fn(&u32, &u32) -> u32 = |a, b| if a == b { 0 } else { u32::from(*a > 0) + u32::from(*b > 0) };
        for method in at_default_settings().filter(|method| *method != Method::aesa()) {
            for distance in [uniform, star] {
                let index = build_here(Custom::metric(0..3000, distance), &method).unwrap();
                assert_eq!(index.knn([7777, 9], 2).unwrap().positions(), [0, 1, 9, 0], "{method:?}");
                assert!(index.stats().structures[0].build_evaluations < 150 * 3000, "{method:?}");
            }
        }
        let all_pairs = build_here(Custom::metric(0..2000, uniform), &Method::aesa()).unwrap();
        assert_eq!(all_pairs.knn([7777], 1).unwrap().positions(), [0]);
        let auto = build_here(Custom::metric(0..1000, uniform), &Method::auto()).unwrap();
        assert!(auto.plan().method == "scan" && auto.plan().reason.contains("no index helps"));
    });
}

#[test]
fn options_may_exceed_the_items() {
    let huge = usize::MAX.to_string();
    for method in at_default_settings() {
        for (option, _) in Method::OPTIONS {
            let Some(method) = method.clone().option(option, &huge).ok().filter(|it| it.check().is_ok()) else {
                continue;
            };
            let index = build(Custom::metric(0..90_u32, |a, b| a.abs_diff(*b)), &method);
            assert_eq!(index.knn([200], 2).unwrap().positions(), [89, 88], "{method:?}");
        }
    }
}
