//! The native side of `nearwise.Index`.

use nearwise::any::{self, AnyIndex, AnyNearest, Kind, Object, Queries};
use nearwise::{Builder, EachItem, Invalid, Method, Request, Threshold};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::exceptions::{PyRuntimeError, PyStopIteration};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat};

use crate::answer::{Answer, answer, integers};
use crate::calls::{raise, watched};
use crate::compiled;
use crate::function::{Function, objects};
use crate::items::items;

#[pyclass(frozen, module = "nearwise._native")]
pub struct Metric(any::Metric);

#[pymethods]
impl Metric {
    #[new]
    #[pyo3(signature = (name, *, fold=None, p=None, period=None))]
    fn new(name: &str, fold: Option<&str>, p: Option<f64>, period: Option<Vec<f64>>) -> PyResult<Self> {
        let fold = fold.map(str::parse).transpose().map_err(raise)?;
        any::Metric::parse(name, &any::Options { fold, p, period }).map(Self).map_err(raise)
    }

    #[getter]
    fn kind(&self) -> &'static str {
        self.0.kind().name()
    }

    fn similarities<'py>(&self, distances: PyReadonlyArray1<'py, f64>) -> Option<Bound<'py, PyArray1<f64>>> {
        let similarity = self.0.similarity()?;
        Some(PyArray1::from_iter(distances.py(), distances.as_array().iter().map(|&distance| similarity.of(distance))))
    }
}

/// `nearwise._requests.Request`.
#[derive(FromPyObject)]
struct Ask<'py>(
    Option<usize>,
    Option<Bound<'py, PyAny>>,
    bool,
    bool,
    Option<PyReadonlyArray1<'py, u8>>,
    bool,
    Option<usize>,
    Option<(f64, Option<u64>)>,
);

impl Ask<'_> {
    /// Copied, as another thread may write to the array once the interpreter is released.
    fn mask(&self) -> Option<Vec<bool>> {
        self.4.as_ref().map(mask)
    }

    fn request<'a>(&self, mask: &'a Option<Vec<bool>>) -> PyResult<Request<'a>> {
        let Self(limit, threshold, by_similarity, strict, _, include_self, max_result_bytes, approximation) = self;
        let mut request = match threshold.as_ref().map(self::threshold).transpose()? {
            Some(threshold) if *by_similarity => Request::min_similarity(threshold),
            Some(threshold) => Request::within(threshold),
            None => Request::default(),
        };
        request = limit.iter().copied().fold(request, Request::limit);
        request = max_result_bytes.iter().copied().fold(request, Request::max_result_bytes);
        if let Some((eps, budget)) = *approximation {
            request = budget.into_iter().fold(request.eps(eps), Request::budget);
        }
        Ok(mask.as_deref().into_iter().fold(request, Request::only).strict(*strict).include_self(*include_self))
    }
}

fn mask(bytes: &PyReadonlyArray1<u8>) -> Vec<bool> {
    bytes.as_array().map(|&byte| byte != 0).into_raw_vec_and_offset().0
}

fn threshold(given: &Bound<PyAny>) -> PyResult<Threshold<'static>> {
    Ok(match given.cast::<PyFloat>() {
        Ok(value) => value.value().into(),
        Err(_) => given.extract::<PyReadonlyArray1<f64>>()?.as_array().to_vec().into(),
    })
}

#[pyclass(frozen, module = "nearwise._native")]
pub struct Engine {
    pub(crate) index: AnyIndex,
    form: Form,
    pub(crate) inline: bool,
}

type ReadObjects = fn(&Bound<PyAny>) -> PyResult<Vec<Object>>;

/// How queries are read.
enum Form {
    BuiltIn(Kind),
    Objects(ReadObjects),
}

#[pymethods]
impl Engine {
    #[new]
    #[pyo3(signature = (data, metric, *, method, options, threads, seed, skip_invalid, expected_queries, progress))]
    #[expect(clippy::too_many_arguments, reason = "Python's keywords")]
    fn new(
        data: &Bound<PyAny>,
        metric: &Bound<PyAny>,
        method: &str,
        options: Vec<(String, String)>,
        threads: Option<usize>,
        seed: u64,
        skip_invalid: bool,
        expected_queries: Option<usize>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let with_options =
            |method| options.iter().try_fold(method, |method, (name, value)| Method::option(method, name, value));
        let mut builder = Builder::new().method(method.parse().and_then(with_options).map_err(raise)?).seed(seed);
        builder = builder.invalid(if skip_invalid { Invalid::Skip } else { Invalid::Refuse });
        builder = threads.into_iter().fold(builder, Builder::threads);
        builder = expected_queries.into_iter().fold(builder, Builder::expected_queries);
        builder.check().map_err(raise)?;

        if let Ok(metric) = metric.cast::<Metric>() {
            let metric = &metric.get().0;
            let items = items(metric.kind(), data)?;
            let index =
                watched(data.py(), false, progress, |watcher| AnyIndex::build(items, metric, &builder.watch(watcher)))?;
            return Ok(Self { index, form: Form::BuiltIn(metric.kind()), inline: false });
        }
        let function: Function = metric.extract()?;
        let read: ReadObjects = if function.is_compiled() { compiled::rows } else { objects };
        // More threads only help a Python function that releases the interpreter, so they must be asked for.
        let inline = !function.is_compiled() && threads.is_none_or(|threads| threads == 1);
        let (space, builder) = (function.space(read(data)?)?, if inline { builder.threads(1) } else { builder });
        let index = watched(data.py(), inline, progress, |watcher| builder.watch(watcher).build(space))?;
        Ok(Self { index: index.into(), form: Form::Objects(read), inline })
    }

    fn search<'py>(
        &self,
        py: Python<'py>,
        queries: Option<&Bound<PyAny>>,
        request: Ask,
        table: bool,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Answer<'py>> {
        let (queries, mask) = (self.queries(queries)?, request.mask());
        let request = request.request(&mask)?;
        let found = watched(py, self.inline, progress, |watcher| self.index.search(queries, &request.watch(watcher)))?;
        answer(py, found, self.index.is_integer(), table)
    }

    fn count<'py>(
        &self,
        py: Python<'py>,
        queries: Option<&Bound<PyAny>>,
        request: Ask,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyArray1<i64>>> {
        let (queries, mask) = (self.queries(queries)?, request.mask());
        let request = request.request(&mask)?;
        Ok(integers(
            py,
            watched(py, self.inline, progress, |watcher| self.index.count(queries, &request.watch(watcher)))?,
        ))
    }

    fn prepare(&self, py: Python, request: Ask, progress: Option<Py<PyAny>>) -> PyResult<()> {
        let request = request.request(&None)?;
        watched(py, self.inline, progress, |watcher| self.index.prepare(&request.watch(watcher)))
    }

    fn nearest(&self, query: &Bound<PyAny>, mask: Option<PyReadonlyArray1<u8>>) -> PyResult<Nearest> {
        let hits = self.index.nearest(self.queries(Some(query))?, mask.as_ref().map(self::mask)).map_err(raise)?;
        Ok(Nearest { hits, integer: self.index.is_integer(), inline: self.inline })
    }

    fn skipped(&self) -> Vec<usize> {
        self.index.skipped().iter().map(|flaw| flaw.row).collect()
    }

    fn plan(&self) -> (&'static str, &str, Vec<(&'static str, f64)>) {
        let plan = self.index.plan();
        (plan.method, &plan.reason, plan.measurements.clone())
    }

    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (stats, all, sizes) = (self.index.stats(), PyDict::new(py), PyDict::new(py));
        let parts = || stats.structures.iter();
        parts().try_for_each(|part| sizes.set_item(&part.name, part.bytes))?;
        all.set_item("method", self.index.plan().method)?;
        all.set_item("items", stats.items)?;
        all.set_item("rows", stats.rows)?;
        all.set_item("bytes", stats.bytes)?;
        all.set_item("structures", sizes)?;
        all.set_item("build_seconds", stats.build_seconds)?;
        all.set_item("build_evaluations", parts().map(|part| part.build_evaluations).sum::<u64>())?;
        all.set_item("height", parts().find_map(|part| part.height))?;
        all.set_item("fill", parts().find_map(|part| part.fill))?;
        all.set_item("worst_case_evaluations", parts().find_map(|part| part.worst_case))?;
        all.set_item("threads", stats.threads)?;
        all.set_item("simd", stats.simd)?;
        Ok(all)
    }

    fn __len__(&self) -> usize {
        self.index.len()
    }
}

impl Engine {
    pub(crate) fn queries(&self, given: Option<&Bound<PyAny>>) -> PyResult<Queries> {
        match (given, &self.form) {
            (None, _) => Ok(Queries::Each(EachItem::ALL)),
            (Some(given), Form::BuiltIn(kind)) => items(*kind, given).map(Queries::Given),
            (Some(given), Form::Objects(read)) => read(given).map(Queries::Objects),
        }
    }
}

#[pyclass(module = "nearwise._native")]
struct Nearest {
    hits: Box<dyn AnyNearest>,
    integer: bool,
    inline: bool,
}

#[derive(IntoPyObject)]
enum Distance {
    Integer(i64),
    Real(f64),
}

#[pymethods]
impl Nearest {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__(&mut self, py: Python) -> PyResult<Option<(Distance, usize)>> {
        let hit = watched(py, self.inline, None, |watcher| self.hits.next_watched(Some(watcher))).map_err(|error| {
            if !error.is_instance_of::<PyStopIteration>(py) {
                return error;
            }
            // It would end the iteration as if all items had been seen.
            let failure = PyRuntimeError::new_err("the distance raised StopIteration");
            failure.set_cause(py, Some(error));
            failure
        })?;
        let distance =
            |distance| if self.integer { Distance::Integer(distance as i64) } else { Distance::Real(distance) };
        Ok(hit.map(|hit| (distance(hit.distance), hit.position)))
    }
}
