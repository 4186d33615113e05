//! The reference values, which were computed from the formulas by other code.

use super::*;

/// The figures of a model, for inputs written as `name=1,2 name=3`.
fn figures(model: &str, inputs: &str) -> Result<Vec<(&'static str, Figure)>> {
    let inputs = inputs.split_whitespace().map(|input| input.split_once('=').unwrap());
    let inputs = Vec::from_iter(inputs.map(|(name, list)| (name, list.split(',').flat_map(str::parse).collect())));
    evaluate(model, &Vec::from_iter(inputs.iter().map(|(name, values): &(_, Vec<f64>)| (*name, &values[..]))))
}

#[track_caller]
fn check_to(tolerance: f64, model: &str, inputs: &str, names: &str, expected: &[f64]) {
    let figures = figures(model, inputs).unwrap();
    assert_eq!(names.split(' ').count(), expected.len());
    for (name, &expected) in names.split(' ').zip(expected) {
        let is_right = match figures.iter().find(|figure| figure.0 == name).unwrap().1 {
            Figure::Real(value) => (value - expected).abs() <= tolerance * expected,
            other => other == Figure::Whole(expected),
        };
        assert!(is_right, "{model} {inputs}: {name} is not {expected} in {figures:?}");
    }
}

#[track_caller]
fn check(model: &str, inputs: &str, names: &str, expected: &[f64]) {
    check_to(1e-5, model, inputs, names, expected);
}

#[test]
fn pivot_tables() {
    for (inputs, expected, exponent) in [
        ("dimension=1 radius=0.1", [0.190000, 9.69836, 8.62437, 9.22652], 0.169634),
        ("dimension=2 radius=0.1", [0.246700, 21.7200, 10.1114, 10.8259], 0.300209),
        ("dimension=10 radius=0.1", [0.670636, 40924.1, 32.2831, 34.7861], 0.800235),
        ("bits=64 radius=4", [0.573561, 11720.1, 23.7966, 25.5955], 0.722054),
    ] {
        check("pivots", &format!("{inputs} pivots=8"), "survival cost best_pivots best_cost", &expected);
        check("pivots", &format!("{inputs} pivots_per_log=0.5"), "exponent", &[exponent]);
    }
}

#[test]
fn memory_sets_the_regime_of_a_table() {
    for (memory, regime) in
        [("pivots=99", "linear"), ("pivots_per_log=0.5", "power"), ("pivots_per_log=1", "logarithmic")]
    {
        let figures = figures("pivots", &format!("dimension=2 radius=0.1 {memory}")).unwrap();
        assert!(figures.contains(&("regime", Figure::Word(regime))), "{figures:?}");
    }
    check("pivots", "dimension=2 radius=1 n=500", "best_pivots best_cost exponent", &[0.0, 500.0, 1.0]);
    check("pivots", "dimension=2 radius=0", "survival best_pivots best_cost", &[0.0, 1.0, 1.0]);
}

#[test]
fn a_histogram_agrees_with_the_formula_that_it_follows() {
    let steps = (0..20_000).map(|step| (((f64::from(step) + 0.5) / 20_000.0).sqrt(), 1.0));
    let measured = Distribution::histogram(steps).unwrap();
    assert!((PivotTable::new(&measured, 0.1).unwrap().survival() - 0.2467).abs() < 1e-4);
    assert!((best_unbalancing(&measured, 0.1, 1e-3).unwrap().exponent - 0.314432).abs() < 1e-3);
    // Only the pair of 1 and 3 is more than 1 apart.
    check("pivots", "distances=3,1,2 counts=1,1,2 radius=1", "survival", &[7.0 / 8.0]);
    check("ring", "distances=5 radius=1 n=100", "exponent cost", &[1.0, 100.0]);
}

#[test]
fn ring_trees() {
    for (inputs, expected) in [
        ("shares=0.5,0.5 entered=0.6,0.6", [0.263034, 222.174, 205.418, 57.7938, 19.9316]),
        ("dimension=1 radius=0.1", [0.263034, 222.174, 205.418, 57.7938, 19.9316]),
        ("shares=0.25,0.25,0.25,0.25 entered=0.35,0.35,0.35,0.35", [0.242713, 97.5803, 86.0826, 38.5602, 9.96578]),
        ("shares=0.2,0.8 entered=0.3,0.9", [0.356933, 826.288, 763.766, 200.461, 61.9131]),
        ("dimension=1 radius=0.1 inner_share=0.2", [0.356933, 826.288, 763.766, 200.461, 61.9131]),
        ("dimension=3 radius=0", [0.0, 20.9316, 20.9316, 20.9316, 19.9316]),
    ] {
        check("ring", inputs, "exponent cost mvp_cost fq_cost height", &expected);
    }
}

#[test]
fn best_arities() {
    let rows = [(0.001, 3, 0.00272663), (0.01, 3, 0.0269056), (0.1, 3, 0.238814), (0.2, 4, 0.423998)];
    for (delta, arity, exponent) in rows.into_iter().chain([(0.5, 7, 0.772943), (0.7, 13, 0.901591)]) {
        check("arity", &format!("delta={delta}"), "arity exponent", &[arity.into(), exponent]);
    }
}

#[test]
fn equal_rings_are_not_always_best() {
    let exponent = |shares: [f64; 32]| Node::new(1.0, &shares, &shares.map(|share| share + 0.25)).unwrap().exponent();
    let mut shares = [1.0 / 32.0; 32];
    assert!((exponent(shares) - 0.633985).abs() < 1e-6);
    (shares[0], shares[1]) = (1.5 / 32.0, 0.5 / 32.0);
    assert!((exponent(shares) - 0.633746).abs() < 1e-6);
}

#[test]
fn unbalancing() {
    for (dimension, retrieved, place, exponents) in [
        (2, 0.0001, [0.490866, 0.240949], [0.0351140, 0.0402392]),
        (6, 0.0001, [0.197611, 5.95473e-05], [0.521601, 0.929815]),
        (10, 0.0001, [0.169851, 1.99836e-08], [0.700945, 0.998616]),
        (2, 0.01, [0.480069, 0.230466], [0.314432, 0.359344]),
        (6, 0.01, [0.141587, 8.05642e-06], [0.766261, 0.995637]),
        (10, 0.01, [0.0943944, 5.61647e-11], [0.869864, 0.999995]),
    ] {
        let inputs = format!("dimension={dimension} retrieved={retrieved}");
        check_to(1e-3, "unbalance", &inputs, "cut inner_share", &place);
        check("unbalance", &inputs, "exponent balanced_exponent", &exponents);
        check("ring", &inputs, "best_exponent exponent", &exponents);
    }
    check_to(1e-3, "unbalance", "dimension=6 retrieved=0.0001", "path_length", &[232002.0]);
    check("unbalance", "dimension=10 retrieved=0.0001", "feasible_inner_share", &[1e-6]);
}

#[test]
fn cluster_trees() {
    for (inputs, expected, bound) in [
        ("arity=4 mass=0.25 radius=0.001 dimension=1", [10.0, 0.0, 1438.10, 1438.10], None),
        ("arity=4 mass=0.5 radius=0.001 dimension=1", [10.0, 0.5, 5490.10, 5490.10], Some(7542.10)),
        ("arity=4 mass=0.5 radius=0.001 dimension=1 height=20", [20.0, 0.5, 18021.9, 18021.9], Some(18027.9)),
        ("arity=16 mass=0.125 radius=0.001 dimension=1", [5.0, 0.25, 1614.46, 1614.48], Some(1667.05)),
        ("arity=4 mass=0.5 radius=0.1 dimension=4", [10.0, 0.5, 16508.4, 16510.3], None),
    ] {
        let inputs = format!("{inputs} n=1048576");
        check("cluster", &inputs, "height exponent cost unclamped_cost", &expected);
        match bound {
            Some(bound) => check("cluster", &inputs, "upper_bound", &[bound]),
            None => assert!(figures("cluster", &inputs).unwrap().iter().all(|figure| figure.0 != "upper_bound")),
        }
    }
}

#[test]
fn hyperplane_trees() {
    check("hyperplane", "arity=2 delta=0", "exponent cost", &[0.0, 40.8631]);
    check("hyperplane", "arity=2 delta=0.1", "exponent cost", &[0.263034, 406.485]);
    check("hyperplane", "shares=0.5,0.5 entered=0.6,0.6", "exponent cost", &[0.263034, 406.485]);
    check("hyperplane", "arity=8 delta=0.1", "exponent cost", &[0.282666, 536.244]);
}

#[test]
fn concentration_on_the_hamming_cube() {
    for (flips, expected) in [
        (0, [0.5, 0.5, 1.0]),
        (1, [0.500000, 0.421191, 0.980393]),
        (5, [0.213080, 0.159864, 0.609541]),
        (10, [0.0363785, 0.0230220, 0.138042]),
        (15, [0.00253869, 0.00132689, 0.0116151]),
        (20, [6.54112e-05, 2.76654e-05, 0.000363115]),
        (30, [1.36332e-09, 3.46546e-10, 1.82011e-08]),
    ] {
        check(
            "concentration",
            &format!("bits=101 eps={}", f64::from(flips) / 101.0),
            "open closed chernoff",
            &expected,
        );
    }
    let fails = |&bits: &usize| {
        let at = |flips: usize| hamming_concentration(bits, flips as f64 / bits as f64).unwrap();
        (1..=bits).map(at).any(|mass| mass.open > mass.chernoff)
    };
    assert_eq!(Vec::from_iter([1, 3, 5, 101].into_iter().filter(fails)), [1, 3, 5]);
}

#[test]
fn vc_bounds() {
    let rows =
        [(1, 0.1, 0.05, 146639), (11, 0.1, 0.05, 963402), (11, 0.01, 0.05, 135167709), (102, 0.05, 0.01, 38121476)];
    for (dimension, eps, delta, size) in rows {
        check(
            "sample-size",
            &format!("vc_dimension={dimension} eps={eps} delta={delta}"),
            "sample_size",
            &[size.into()],
        );
    }
    for (depth, dimension, bound) in [(1, 1, 3.16993), (10, 11, 1079.52), (20, 102, 24100.1)] {
        check("bin-dimension", &format!("depth={depth} vc_dimension={dimension}"), "bin_dimension", &[bound]);
    }
    for (mass, expected) in [(0.01, [5.0, 0.05]), (0.0001, [50.0, 0.005]), (6.54112e-05, [62.0, 0.00404386])] {
        check("bins", &format!("mass={mass}"), "bins exceptions", &expected);
    }
}

#[test]
fn bad_inputs_are_named() {
    for (model, inputs, words) in [
        ("rings", "", "unknown model"),
        ("ring", "radius=1", "one of dimension"),
        ("ring", "dimension=2", "one of radius"),
        ("ring", "dimension=2 radius=-1", "radius must"),
        ("ring", "dimension=NaN radius=1", "dimension must"),
        ("ring", "dimension=2 radius=1 arity=1e12", "arity must"),
        ("ring", "shares=0.5,0.4 entered=1,1", "add up to 1"),
        ("ring", "shares=0.5,0.5 entered=0.4,1", "from its share"),
        ("ring", "shares=0.5,0.5 entered=1,1 arity=3", "arity does not apply"),
        ("pivots", "distances=1,2 counts=0,0 radius=1", "add up"),
        ("cluster", "dimension=1 radius=0 arity=4 mass=0.2", "mass must"),
        ("concentration", "bits=64 eps=0.1", "odd"),
        ("arity", "", "delta is needed"),
    ] {
        let error = figures(model, inputs).unwrap_err().to_string();
        assert!(error.contains(words), "{model} {inputs}: {error}");
    }
}
