//! The native side of `nearwise.Index`. An engine never changes: an update gives a new one.

mod changes;
mod paged;

use nearwise::any::{self, AnyIndex, AnyNearest, Kind, Object, Queries};
use nearwise::{Builder, EachItem, Grouping, Method, Substitution};
use numpy::{PyArray1, PyReadonlyArray1};
pub use paged::{Moment, Pages};
use pyo3::exceptions::{PyRuntimeError, PyStopIteration};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use pyo3::{PyTraverseError, PyVisit};

use crate::answer::{Answer, PairArrays, answer, integers, pair_arrays, stats};
use crate::calls::{raise, watched};
use crate::compiled;
use crate::files::{Draft, File};
use crate::function::{Function, Holdings, objects, with_split};
use crate::items::items;
use crate::request::{Ask, Settings, mask};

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

    /// A substitution matrix: the text of its file, or with an alphabet its scores.
    #[staticmethod]
    #[pyo3(signature = (source, alphabet=None))]
    fn matrix(source: &Bound<PyAny>, alphabet: Option<&str>) -> PyResult<Self> {
        let matrix = match alphabet {
            Some(alphabet) => Substitution::new(alphabet, &source.extract::<Vec<f64>>()?),
            None => Substitution::from_text(source.extract()?),
        };
        Ok(Self(any::Metric::Fragments(matrix.map_err(raise)?.into())))
    }

    #[getter]
    fn is_quasimetric(&self) -> bool {
        matches!(&self.0, any::Metric::Fragments(matrix) if matrix.is_quasimetric())
    }

    #[getter]
    fn name(&self) -> &'static str {
        self.0.name()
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

#[pyclass(frozen, module = "nearwise._native")]
pub struct Engine {
    pub(crate) index: AnyIndex,
    form: Form,
    pub(crate) inline: bool,
    settings: Settings,
}

type ReadObjects = fn(&Bound<PyAny>) -> PyResult<Vec<Object>>;

/// How queries are read.
enum Form {
    /// With what holds the functions of a `split`.
    BuiltIn(Kind, Option<Py<Holdings>>),
    Objects(ReadObjects, Py<Holdings>),
}

/// How a function's items are read, and whether its calls keep the interpreter. More threads only help a Python
/// function that releases that, so they must be asked for.
fn reading(function: &Function, threads: Option<usize>) -> (ReadObjects, bool) {
    if function.is_compiled() { (compiled::rows, false) } else { (objects, threads.is_none_or(|threads| threads == 1)) }
}

#[pymethods]
impl Engine {
    #[new]
    #[pyo3(signature = (data, metric, *, method, options, threads, seed, skip_invalid, blocks, expected_queries, progress, split=None))]
    #[expect(clippy::too_many_arguments, reason = "Python's keywords")]
    fn new(
        data: &Bound<PyAny>,
        metric: &Bound<PyAny>,
        method: &str,
        options: Vec<(String, String)>,
        threads: Option<usize>,
        seed: u64,
        skip_invalid: bool,
        blocks: Option<PyReadonlyArray1<i64>>,
        expected_queries: Option<usize>,
        progress: Option<Py<PyAny>>,
        split: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let with_options =
            |method| options.iter().try_fold(method, |method, (name, value)| Method::option(method, name, value));
        let (method, held) = with_split(data.py(), method.parse().and_then(with_options).map_err(raise)?, split)?;
        let (mut builder, threads) = (Builder::new().method(method).seed(seed), threads.or(held.as_ref().map(|_| 1)));
        let settings = Settings::new(skip_invalid, blocks);
        builder = builder.invalid(settings.invalid);
        builder = threads.into_iter().fold(builder, Builder::threads);
        builder = expected_queries.into_iter().fold(builder, Builder::expected_queries);
        builder.check().map_err(raise)?;

        if let Ok(metric) = metric.cast::<Metric>() {
            let metric = &metric.get().0;
            let items = items(metric.kind(), data)?;
            let index =
                watched(data.py(), false, progress, |watcher| AnyIndex::build(items, metric, &builder.watch(watcher)))?;
            return Ok(Self { index, form: Form::BuiltIn(metric.kind(), held), inline: false, settings });
        }
        let function: Function = metric.extract()?;
        let (read, inline) = reading(&function, threads);
        let ((space, holdings), builder) =
            (function.space(read(data)?)?, if inline { builder.threads(1) } else { builder });
        let index = watched(data.py(), inline, progress, |watcher| builder.watch(watcher).build(space))?;
        Ok(Self { index: index.into(), form: Form::Objects(read, Py::new(data.py(), holdings)?), inline, settings })
    }

    fn search<'py>(
        &self,
        py: Python<'py>,
        queries: Option<&Bound<PyAny>>,
        request: &Bound<'py, PyAny>,
        table: bool,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Answer<'py>> {
        let request = Ask::or_nearest(request)?;
        let (queries, mask) = (self.queries(queries)?, request.mask());
        let request = request.request(&mask, &self.settings)?;
        // A table has no row to give a bad query, and without one the later rows would be misread.
        let request = if table { request.invalid(nearwise::Invalid::Refuse) } else { request };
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
        let request = request.request(&mask, &self.settings)?;
        Ok(integers(
            py,
            watched(py, self.inline, progress, |watcher| self.index.count(queries, &request.watch(watcher)))?,
        ))
    }

    fn pairs<'py>(&self, py: Python<'py>, request: Ask, progress: Option<Py<PyAny>>) -> PyResult<PairArrays<'py>> {
        let mask = request.mask();
        let request = request.request(&mask, &self.settings)?;
        let pairs = watched(py, self.inline, progress, |watcher| self.index.pairs(&request.watch(watcher)))?;
        Ok(pair_arrays(py, pairs, self.index.is_integer()))
    }

    fn iter_pairs(this: PyRef<Self>, request: Ask, chunk_size: usize) -> PyResult<PairChunks> {
        let (index, mask) = (&this.index, request.mask());
        let request = request.request(&mask, &this.settings)?;
        // After updates this builds, maybe on threads that call into Python.
        let chunks =
            watched(this.py(), this.inline, None, |watcher| index.iter_pairs(&request.watch(watcher), chunk_size));
        Ok(PairChunks { chunks: chunks?, integer: this.index.is_integer(), inline: this.inline, _engine: this.into() })
    }

    fn groups<'py>(
        &self,
        py: Python<'py>,
        request: Ask,
        rule: &str,
        order: Option<PyReadonlyArray1<usize>>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyArray1<i64>>> {
        let (mask, order) = (request.mask(), order.map(|order| order.as_array().to_vec()));
        let request = request.request(&mask, &self.settings)?;
        let grouping = order.as_deref().into_iter().fold(rule.parse().map_err(raise)?, Grouping::order);
        let groups =
            watched(py, self.inline, progress, |watcher| self.index.groups(&request.watch(watcher), &grouping))?;
        Ok(integers(py, groups.representatives))
    }

    fn prepare(&self, py: Python, request: Ask, progress: Option<Py<PyAny>>) -> PyResult<()> {
        let request = request.request(&None, &self.settings)?;
        watched(py, self.inline, progress, |watcher| self.index.prepare(&request.watch(watcher)))
    }

    fn nearest(this: PyRef<Self>, query: &Bound<PyAny>, mask: Option<PyReadonlyArray1<u8>>) -> PyResult<Nearest> {
        let hits = this.index.nearest(this.queries(Some(query))?, mask.as_ref().map(self::mask)).map_err(raise)?;
        Ok(Nearest { hits, integer: this.index.is_integer(), inline: this.inline, _owner: Py::from(this).into_any() })
    }

    /// With a function, `data` has an item for every position.
    #[staticmethod]
    fn load(
        file: &Bound<File>,
        function: Option<(Function, Bound<PyAny>)>,
        split: Option<Py<PyAny>>,
        threads: Option<usize>,
        skip_invalid: bool,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        Self::loaded(file, function, split, threads, Settings::new(skip_invalid, None), progress)
    }

    fn save<'py>(
        &self,
        draft: &Bound<'py, Draft>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Option<Bound<'py, PyBytes>>> {
        let (py, writer) = (draft.py(), draft.get().take()?);
        let bytes = watched(py, self.inline, progress, |watcher| self.index.save(writer, Some(watcher)))?;
        Ok(bytes.map(|bytes| PyBytes::new(py, &bytes)))
    }

    fn spill(&self, py: Python, draft: &Draft, least_bytes: usize) -> PyResult<Self> {
        draft.with(|writer| self.changed(py, None, |index, watcher| index.spill(writer, least_bytes, Some(watcher))))
    }

    fn add(&self, items: &Bound<PyAny>, progress: Option<Py<PyAny>>) -> PyResult<Self> {
        let (py, items) = (items.py(), self.queries(Some(items))?);
        if let (Form::Objects(_, holdings), Queries::Objects(objects)) = (&self.form, &items) {
            holdings.get().extend(objects);
        }
        let builder = Builder::new().invalid(self.settings.invalid);
        self.changed(py, progress, |index, watcher| index.add(items, &builder.watch(watcher)).map(drop))
    }

    fn remove(&self, positions: PyReadonlyArray1<usize>, progress: Option<Py<PyAny>>) -> PyResult<Self> {
        let (py, positions) = (positions.py(), positions.as_array().to_vec());
        self.changed(py, progress, |index, watcher| index.remove(&positions, &Builder::new().watch(watcher)))
    }

    fn compact(&self, py: Python, progress: Option<Py<PyAny>>) -> PyResult<Self> {
        self.changed(py, progress, |index, watcher| index.compact(&Builder::new().watch(watcher)))
    }

    /// With the blocks of the positions that have none yet.
    fn with_blocks(&self, blocks: PyReadonlyArray1<i64>) -> Self {
        let mut engine = self.with(blocks.py(), self.index.clone());
        let all = engine.settings.blocks.get_or_insert_with(|| nearwise::Blocks::new([]).into());
        std::sync::Arc::make_mut(all).extend(crate::request::block_keys(&blocks));
        engine
    }

    /// After so many items were added or removed, and the engines before that are gone.
    fn sweep(&self, changes: usize) {
        if let Form::Objects(_, holdings) | Form::BuiltIn(_, Some(holdings)) = &self.form {
            holdings.get().sweep(changes);
        }
    }

    fn objects<'py>(&self, py: Python<'py>) -> Vec<(usize, Bound<'py, PyAny>)> {
        self.index.objects().iter().map(|(position, object)| (*position, changes::plain(py, object))).collect()
    }

    fn live<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<bool>>> {
        Ok(PyArray1::from_vec(py, self.index.live().map_err(raise)?))
    }

    #[getter]
    fn issued(&self) -> usize {
        self.index.issued()
    }

    #[getter]
    fn width(&self) -> Option<usize> {
        self.index.width()
    }

    #[getter]
    fn metric(&self) -> Option<Metric> {
        self.index.metric().map(Metric)
    }

    fn skipped(&self) -> Vec<usize> {
        self.index.skipped().iter().map(|flaw| flaw.row).collect()
    }

    fn plan(&self) -> (&'static str, &str, Vec<(&'static str, f64)>) {
        let plan = self.index.plan();
        (plan.method, &plan.reason, plan.measurements.clone())
    }

    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        stats(py, &self.index.stats(), self.index.plan().method)
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        if let Form::Objects(_, holdings) | Form::BuiltIn(_, Some(holdings)) = &self.form {
            visit.call(holdings)
        } else {
            Ok(())
        }
    }

    fn __len__(&self) -> usize {
        self.index.len()
    }
}

impl Engine {
    pub(crate) fn queries(&self, given: Option<&Bound<PyAny>>) -> PyResult<Queries> {
        self.form.queries(given)
    }
}

impl Form {
    fn queries(&self, given: Option<&Bound<PyAny>>) -> PyResult<Queries> {
        match (given, self) {
            (None, _) => Ok(Queries::Each(EachItem::ALL)),
            (Some(given), Form::BuiltIn(kind, _)) => items(*kind, given).map(Queries::Given),
            (Some(given), Form::Objects(read, _)) => read(given).map(Queries::Objects),
        }
    }
}

#[pyclass(module = "nearwise._native")]
struct Nearest {
    hits: Box<dyn AnyNearest>,
    integer: bool,
    inline: bool,
    /// Its engine or its pages: see [`Holdings`].
    _owner: Py<PyAny>,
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
        let hit = watched(py, self.inline, None, |watcher| self.hits.next_watched(Some(watcher)));
        let hit = hit.map_err(|error| not_an_end(py, error))?;
        let distance =
            |distance| if self.integer { Distance::Integer(distance as i64) } else { Distance::Real(distance) };
        Ok(hit.map(|hit| (distance(hit.distance), hit.position)))
    }
}

#[pyclass(module = "nearwise._native")]
struct PairChunks {
    chunks: nearwise::PairChunks,
    integer: bool,
    inline: bool,
    /// See [`Holdings`].
    _engine: Py<Engine>,
}

#[pymethods]
impl PairChunks {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<PairArrays<'py>>> {
        let chunk = watched(py, self.inline, None, |watcher| self.chunks.next_watched(Some(watcher)));
        Ok(chunk.map_err(|error| not_an_end(py, error))?.map(|pairs| pair_arrays(py, pairs, self.integer)))
    }
}

/// A function's `StopIteration` would end an iteration as if everything had been seen.
fn not_an_end(py: Python, error: PyErr) -> PyErr {
    if !error.is_instance_of::<PyStopIteration>(py) {
        return error;
    }
    let failure = PyRuntimeError::new_err("the distance raised StopIteration");
    failure.set_cause(py, Some(error));
    failure
}
