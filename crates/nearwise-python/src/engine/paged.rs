//! The native side of `nearwise.PagedIndex`.

use std::path::PathBuf;
use std::sync::Arc;

use nearwise::any::{AnyPaged, AnySnapshot, Object};
use nearwise::paged::{Change, PagedFile, Paging};
use nearwise::{Builder, Invalid, Method};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use pyo3::{PyTraverseError, PyVisit};

use super::{Engine, Form, Metric, Nearest, reading};
use crate::answer::{Answer, answer, integers, stats};
use crate::calls::{raise, watched};
use crate::function::{Function, held};
use crate::request::{Ask, Settings, mask};

#[pyclass(frozen, module = "nearwise._native")]
pub struct Pages {
    index: AnyPaged,
    form: Form,
    inline: bool,
    threads: Option<usize>,
    settings: Settings,
}

/// `nearwise._paged.Opening`.
#[derive(FromPyObject)]
struct Opening {
    method: String,
    arity: Option<usize>,
    page_size: Option<usize>,
    cache_bytes: Option<usize>,
    read_only: bool,
    threads: Option<usize>,
    seed: u64,
    skip_invalid: bool,
    dumps: Py<PyAny>,
    loads: Py<PyAny>,
}

#[pymethods]
impl Pages {
    #[new]
    fn new(py: Python, path: PathBuf, metric: Option<&Bound<PyAny>>, opening: Opening) -> PyResult<Self> {
        let Opening { method, arity, page_size, cache_bytes, read_only, threads, seed, skip_invalid, dumps, loads } =
            opening;
        let builder =
            Builder::new().method(arity.into_iter().fold(method.parse().map_err(raise)?, Method::arity)).seed(seed);
        let paging = page_size.into_iter().fold(Paging::new().read_only(read_only), Paging::page_size);
        let paging = |threads: Option<usize>| {
            cache_bytes
                .into_iter()
                .fold(paging, Paging::cache_bytes)
                .builder(threads.into_iter().fold(builder, Builder::threads))
        };
        let (settings, named) =
            (Settings::new(skip_invalid, None), metric.and_then(|metric| metric.cast::<Metric>().ok()));
        let Some(function) = metric.filter(|_| named.is_none()) else {
            let (metric, paging) = (named.map(|metric| &metric.get().0), paging(threads));
            let index = py.detach(|| AnyPaged::open(&path, metric, &paging)).map_err(raise)?;
            let kind = index.snapshot().map_err(raise)?.metric().expect("a function must be given").kind();
            return Ok(Self { index, form: Form::BuiltIn(kind, None), inline: false, threads, settings });
        };
        let function: Function = function.extract()?;
        let ((read, inline), (space, holdings)) = (reading(&function, threads), function.space(Vec::new())?);
        let write = move |item: &Object| {
            Python::attach(|py| {
                PyResult::Ok(dumps.bind(py).call1((held(item),))?.cast::<PyBytes>()?.as_bytes().to_vec())
            })
        };
        let load = move |bytes: &[u8]| {
            Python::attach(|py| loads.call1(py, (PyBytes::new(py, bytes),)).map(|item| Arc::new(item) as Object))
        };
        let threads = if inline { Some(1) } else { threads };
        let (space, paging) = (space.paged(write, load), paging(threads));
        let index = py.detach(|| AnyPaged::open_function(&path, space, &paging)).map_err(raise)?;
        Ok(Self { index, form: Form::Objects(read, Py::new(py, holdings)?), inline, threads, settings })
    }

    #[staticmethod]
    fn verify(py: Python, path: PathBuf) -> PyResult<()> {
        py.detach(|| PagedFile::verify(path)).map_err(raise)
    }

    #[staticmethod]
    fn is_paged(path: PathBuf) -> bool {
        PagedFile::is_one(path)
    }

    fn now(this: &Bound<Self>) -> PyResult<Moment> {
        let index = &this.get().index;
        Ok(Moment { now: this.py().detach(|| index.snapshot()).map_err(raise)?, pages: this.clone().unbind() })
    }

    /// Gives the first position and one more than the last.
    fn add(
        &self,
        items: &Bound<PyAny>,
        labels: Vec<(String, Vec<Option<String>>)>,
        notes: Vec<(String, Vec<u8>)>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<(usize, usize)> {
        let (py, items, invalid) = (items.py(), self.form.queries(Some(items))?, self.settings.invalid);
        let added = watched(py, self.inline, progress, |watcher| {
            self.index.add(items, &Change { invalid, watcher: Some(watcher), labels, notes })
        })?;
        Ok((added.start, added.end))
    }

    fn remove(&self, positions: PyReadonlyArray1<usize>, progress: Option<Py<PyAny>>) -> PyResult<()> {
        let (py, positions) = (positions.py(), positions.as_array().to_vec());
        watched(py, self.inline, progress, |watcher| self.index.remove(positions, Some(watcher)))
    }

    fn compact(&self, py: Python) -> PyResult<()> {
        watched(py, self.inline, None, |watcher| self.index.compact(Some(watcher)))
    }

    fn close(&self, py: Python) -> PyResult<()> {
        py.detach(|| self.index.file().close()).map_err(raise)
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        if let Form::Objects(_, holdings) = &self.form { visit.call(holdings) } else { Ok(()) }
    }
}

/// The pages at one moment. It answers as an [`Engine`] does.
#[pyclass(frozen, module = "nearwise._native")]
pub struct Moment {
    now: AnySnapshot,
    pages: Py<Pages>,
}

#[pymethods]
impl Moment {
    fn search<'py>(
        &self,
        py: Python<'py>,
        queries: Option<&Bound<PyAny>>,
        request: &Bound<'py, PyAny>,
        table: bool,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Answer<'py>> {
        let (Pages { form, inline, settings, .. }, request) = (self.pages.get(), Ask::or_nearest(request)?);
        let (queries, mask) = (form.queries(queries)?, request.mask());
        let request = request.request(&mask, settings)?;
        let request = if table { request.invalid(Invalid::Refuse) } else { request };
        let found = watched(py, *inline, progress, |watcher| self.now.search(queries, &request.watch(watcher)))?;
        answer(py, found, self.now.is_integer(), table)
    }

    fn count<'py>(
        &self,
        py: Python<'py>,
        queries: Option<&Bound<PyAny>>,
        request: Ask,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyArray1<i64>>> {
        let Pages { form, inline, settings, .. } = self.pages.get();
        let (queries, mask) = (form.queries(queries)?, request.mask());
        let request = request.request(&mask, settings)?;
        Ok(integers(py, watched(py, *inline, progress, |watcher| self.now.count(queries, &request.watch(watcher)))?))
    }

    fn nearest(&self, query: &Bound<PyAny>, mask: Option<PyReadonlyArray1<u8>>) -> PyResult<Nearest> {
        let (Pages { form, inline, .. }, _owner) = (self.pages.get(), self.pages.clone_ref(query.py()).into_any());
        let hits = self.now.nearest(form.queries(Some(query))?, mask.as_ref().map(self::mask)).map_err(raise)?;
        Ok(Nearest { hits, integer: self.now.is_integer(), inline: *inline, _owner })
    }

    fn to_engine(&self, py: Python, method: &str, progress: Option<Py<PyAny>>) -> PyResult<Engine> {
        let Pages { form, inline, threads, settings, .. } = self.pages.get();
        let builder =
            threads.iter().copied().fold(Builder::new().method(method.parse().map_err(raise)?), Builder::threads);
        let index = watched(py, *inline, progress, |watcher| self.now.to_index(&builder.watch(watcher)))?;
        Ok(Engine { index, form: form.shared(py), inline: *inline, settings: settings.clone() })
    }

    fn labels(&self, name: &str, positions: PyReadonlyArray1<usize>) -> PyResult<Vec<Option<String>>> {
        let (py, positions) = (positions.py(), positions.as_array().to_vec());
        py.detach(|| self.now.labels(name, positions)).map_err(raise)
    }

    fn note(&self, name: &str) -> PyResult<Option<Vec<u8>>> {
        self.now.note(name).map_err(raise)
    }

    fn live<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<bool>>> {
        Ok(PyArray1::from_vec(py, py.detach(|| self.now.live()).map_err(raise)?))
    }

    #[getter]
    fn label_names(&self) -> Vec<String> {
        self.now.label_names().into()
    }

    #[getter]
    fn issued(&self) -> usize {
        self.now.issued()
    }

    #[getter]
    fn width(&self) -> Option<usize> {
        self.now.width()
    }

    #[getter]
    fn metric(&self) -> Option<Metric> {
        self.now.metric().map(Metric)
    }

    fn skipped(&self) -> PyResult<Vec<usize>> {
        Ok(self.now.skipped(0).map_err(raise)?.iter().map(|flaw| flaw.row).collect())
    }

    fn plan(&self) -> (&'static str, String, Vec<(&'static str, f64)>) {
        let plan = self.now.plan();
        (plan.method, plan.reason, plan.measurements)
    }

    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let all = stats(py, &self.now.stats().map_err(raise)?, self.now.plan().method)?;
        all.set_item("pages", self.now.pages())?;
        all.set_item("page_size", self.now.page_size())?;
        Ok(all)
    }

    fn __len__(&self) -> usize {
        self.now.len()
    }
}
