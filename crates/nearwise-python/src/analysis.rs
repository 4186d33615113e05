//! The native side of `nearwise.analyze`, `compare`, `models` and `datasets`.

use nearwise::analysis::models::{Figure, evaluate};
use nearwise::analysis::{Lineup, Study, datasets};
use nearwise::{Invalid, Result};
use numpy::{Element, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt};

use crate::calls::{raise, watched};
use crate::engine::Engine;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(analyze, module)?)?;
    module.add_function(wrap_pyfunction!(compare, module)?)?;
    module.add_function(wrap_pyfunction!(model, module)?)?;
    module.add_function(wrap_pyfunction!(cube, module)?)?;
    module.add_function(wrap_pyfunction!(sphere, module)?)?;
    module.add_function(wrap_pyfunction!(hamming_cube, module)?)
}

/// `nearwise._study.Setup`.
#[derive(FromPyObject)]
struct Setup<'py> {
    engine: Bound<'py, Engine>,
    queries: Option<Bound<'py, PyAny>>,
    k: usize,
    threshold: Option<f64>,
    /// As in a request.
    measure: u8,
    seed: u64,
    skip_invalid: bool,
}

impl Setup<'_> {
    fn study<'a>(&self) -> Study<'a> {
        let study = match self.threshold {
            Some(similarity) if self.measure == 1 => Study::min_similarity(similarity),
            Some(score) if self.measure == 2 => Study::min_score(score),
            Some(radius) => Study::within(radius),
            None => Study::knn(self.k),
        };
        study.seed(self.seed).invalid(if self.skip_invalid { Invalid::Skip } else { Invalid::Refuse })
    }
}

/// The report as JSON, as text, as a page and as a fragment of one.
#[pyfunction]
fn analyze(
    py: Python,
    setup: Setup,
    budget: Option<u64>,
    name: Option<String>,
    show: &Bound<PyAny>,
    progress: Option<Py<PyAny>>,
) -> PyResult<(String, String, String, String)> {
    let (engine, study) = (setup.engine.get(), budget.into_iter().fold(setup.study(), Study::budget));
    let queries = engine.queries(setup.queries.as_ref())?;
    let mut report =
        watched(py, engine.inline, progress, |watcher| engine.index.analyze(queries, &study.watch(watcher)))?;
    report.name = name;
    report.show_items(|position| show.call1((position,))?.extract())?;
    Ok((report.to_json(), report.to_string(), report.to_html(), report.to_html_fragment()))
}

/// The fields of `nearwise.Standing`: those of every method, and those of a paged one.
type Standing =
    ((&'static str, String, usize, f64, u64, usize, f64, f64, f64, bool, Option<f64>, Option<f64>), [Option<f64>; 3]);

#[pyfunction]
fn compare(
    setup: Setup,
    methods: Vec<String>,
    sweeps: Vec<(String, Vec<String>)>,
    sizes: Vec<usize>,
    sample: Option<usize>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Vec<Standing>> {
    let methods = methods.iter().map(|name| name.parse()).collect::<Result<_>>().map_err(raise)?;
    let (engine, study, lineup) =
        (setup.engine.get(), setup.study(), Lineup { methods, sweeps, sizes, queries: sample });
    let queries = engine.queries(setup.queries.as_ref())?;
    let race = |watcher: nearwise::Watcher| engine.index.compare(queries, &study.watch(watcher), &lineup);
    let standings = watched(setup.engine.py(), engine.inline, progress, race)?.into_iter().map(|run| {
        let pages =
            run.pages.map_or([None; 3], |pages| [pages.reads, pages.reads_per_evaluation, pages.fill].map(Some));
        let common = (
            run.method,
            run.options,
            run.items,
            run.build_seconds,
            run.build_evaluations,
            run.bytes,
            run.evaluations,
            run.query_seconds,
            run.speedup,
            run.exact,
            run.exponent,
            run.model_exponent,
        );
        (common, pages)
    });
    Ok(standings.collect())
}

#[pyfunction]
fn model<'py>(
    py: Python<'py>,
    name: &str,
    inputs: Vec<(String, PyReadonlyArray1<f64>)>,
) -> PyResult<Bound<'py, PyDict>> {
    let inputs =
        inputs.iter().map(|(name, values)| Ok((&name[..], values.as_slice()?))).collect::<PyResult<Vec<_>>>()?;
    let figures = PyDict::new(py);
    for (name, figure) in evaluate(name, &inputs).map_err(raise)? {
        match figure {
            Figure::Real(value) => figures.set_item(name, value),
            Figure::Whole(value) => figures.set_item(name, py.get_type::<PyInt>().call1((value,))?),
            Figure::Word(word) => figures.set_item(name, word),
        }?;
    }
    Ok(figures)
}

type Flat<'py, T> = PyResult<Bound<'py, PyArray1<T>>>;

fn drawn<T: Element>(py: Python<'_>, draw: impl FnOnce() -> Result<Vec<T>> + Send) -> Flat<'_, T> {
    Ok(PyArray1::from_vec(py, py.detach(draw).map_err(raise)?))
}

#[pyfunction]
fn cube(py: Python<'_>, n: usize, dimension: usize, seed: u64) -> Flat<'_, f64> {
    drawn(py, || datasets::cube(n, dimension, seed))
}

#[pyfunction]
fn sphere(py: Python<'_>, n: usize, dimension: usize, seed: u64) -> Flat<'_, f64> {
    drawn(py, || datasets::sphere(n, dimension, seed))
}

#[pyfunction]
fn hamming_cube(py: Python<'_>, n: usize, dimension: usize, seed: u64) -> Flat<'_, bool> {
    drawn(py, || datasets::hamming_cube(n, dimension, seed))
}
