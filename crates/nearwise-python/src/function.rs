//! A user's function as the distance: one of Python, or a compiled one.

mod tokens;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use nearwise::any::Object;
use nearwise::{Custom, Item, Method, Number};
use numpy::PyArray1;
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyFrozenSet, PyInt, PyList};
use pyo3::{IntoPyObjectExt, PyTraverseError, PyVisit, intern};

use crate::calls::raise;
use crate::compiled::Code;

/// `nearwise._items.functions.Function`.
#[derive(FromPyObject)]
pub struct Function {
    call: Py<PyAny>,
    compiled: Option<Code>,
    assume: Option<String>,
    tolerance: Option<f64>,
    split: Option<Py<PyAny>>,
}

/// The Python objects that an index refers to, so that a cycle through one of them can be collected.
///
/// They look unused once this does. So every engine that shares them must hold it, and whatever shares an index must
/// hold its engine.
#[pyclass(frozen, module = "nearwise._native")]
#[derive(Default)]
pub struct Holdings {
    objects: Held,
    /// The items added and removed since the last sweep.
    changes: AtomicUsize,
}

#[derive(Clone, Default)]
struct Held(Arc<Mutex<Vec<Object>>>);

impl Held {
    fn hold(&self, object: Py<PyAny>) -> Object {
        let object: Object = Arc::new(object);
        self.lock().push(object.clone());
        object
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Object>> {
        self.0.lock().expect("pushing cannot panic")
    }
}

#[pymethods]
impl Holdings {
    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        self.objects.lock().iter().try_for_each(|object| visit.call(held(object)))
    }
}

impl Holdings {
    pub fn extend(&self, items: &[Object]) {
        self.objects.lock().extend(items.iter().filter(|item| item.is::<Py<PyAny>>()).cloned());
    }

    /// Lets go of what no index uses any more, once enough has changed to pay for looking.
    pub fn sweep(&self, changes: usize) {
        let mut objects = self.objects.lock();
        if self.changes.fetch_add(changes, Relaxed).saturating_add(changes) >= objects.len() / 8 {
            self.changes.store(0, Relaxed);
            let unused = Vec::from_iter(objects.extract_if(.., |object| Arc::strong_count(object) == 1));
            // Their finalisers may start the collector, which takes the lock.
            drop(objects);
            drop(unused);
        }
    }
}

impl Function {
    pub fn is_compiled(&self) -> bool {
        self.compiled.is_some()
    }

    pub fn space(self, items: Vec<Object>) -> PyResult<(Custom<Object>, Holdings)> {
        let Self { call, compiled, assume, tolerance, split } = self;
        let holdings = Holdings::default();
        holdings.extend(&items);
        let call = holdings.objects.hold(call);
        let mut space = match compiled {
            Some(compiled) => Custom::new(items, compiled.distance()),
            None => Custom::new(items, move |a, b| {
                Python::attach(|py| number(held(&call).bind(py).call1((held(a), held(b)))?))
            }),
        };
        space = match assume.as_deref() {
            None => space,
            Some("metric") => space.assume_metric(),
            Some("quasimetric") => space.assume_quasimetric(),
            Some(other) => {
                Err(PyValueError::new_err(format!(r#"assume must be "metric" or "quasimetric", not {other:?}"#)))?
            }
        };
        if let Some(split) = split {
            let split = splitter(split, &holdings, |py, item: &Object| Ok(held(item).bind(py).clone()));
            space = space.try_split(move |items| split(&mut items.iter().copied()));
        }
        Ok((tolerance.into_iter().try_fold(space, Custom::tolerance).map_err(raise)?, holdings))
    }
}

type Decide<T> = Box<dyn Fn(&T) -> PyResult<Number> + Send + Sync>;

/// Calls `split` and the functions that it returns, on items as `shown`.
fn splitter<T: 'static>(
    split: Py<PyAny>,
    holdings: &Holdings,
    shown: for<'py> fn(Python<'py>, &T) -> PyResult<Bound<'py, PyAny>>,
) -> impl Fn(&mut dyn Iterator<Item = &T>) -> PyResult<Vec<Decide<T>>> + use<T> {
    let (split, holdings) = (holdings.objects.hold(split), holdings.objects.clone());
    move |items| {
        Python::attach(|py| {
            let items = items.map(|item| shown(py, item)).collect::<PyResult<Vec<_>>>()?;
            let given = held(&split).bind(py).call1((items,))?;
            let functions: Option<Vec<Bound<PyAny>>> =
                if given.is_callable() { Some(vec![given]) } else { given.extract().ok() };
            let Some(functions) = functions.filter(|all| all.iter().all(Bound::is_callable)) else {
                return Err(PyTypeError::new_err("split must return a function of one item, or a list of them"));
            };
            let boxed = |decide: Bound<PyAny>| -> Decide<T> {
                let decide = holdings.hold(decide.unbind());
                Box::new(move |item| Python::attach(|py| number(held(&decide).bind(py).call1((shown(py, item)?,))?)))
            };
            Ok(functions.into_iter().map(boxed).collect())
        })
    }
}

/// The method with the user's `split` for a built-in metric, if there is one, and then what holds its functions.
pub fn with_split(py: Python, method: Method, split: Option<Py<PyAny>>) -> PyResult<(Method, Option<Py<Holdings>>)> {
    let Some(split) = split else { return Ok((method, None)) };
    let holdings = Holdings::default();
    let split = splitter(split, &holdings, plain_item);
    Ok((method.try_split(move |items: &[Item]| split(&mut items.iter())), Some(Py::new(py, holdings)?)))
}

fn plain_item<'py>(py: Python<'py>, item: &Item) -> PyResult<Bound<'py, PyAny>> {
    match item {
        Item::Text(text) => text.into_bound_py_any(py),
        Item::Vector(values) => Ok(PyArray1::from_slice(py, values).into_any()),
        Item::Place { lat, lon } => (lat, lon).into_bound_py_any(py),
        Item::Bits(bits) => Ok(PyArray1::from_slice(py, bits).into_any()),
        Item::Tokens(spellings) => {
            let tokens = spellings.iter().map(|spelling| tokens::token(py, spelling));
            Ok(PyFrozenSet::new(py, tokens.collect::<PyResult<Vec<_>>>()?)?.into_any())
        }
    }
}

pub fn objects(list: &Bound<PyAny>) -> PyResult<Vec<Object>> {
    Ok(list.cast::<PyList>()?.iter().map(|item| Arc::new(item.unbind()) as Object).collect())
}

pub fn held(object: &Object) -> &Py<PyAny> {
    object.downcast_ref().expect("a Python function is given Python's objects only")
}

fn number(result: Bound<PyAny>) -> PyResult<Number> {
    let value: f64 = match result.extract() {
        Err(error) if PyErr::is_instance_of::<PyTypeError>(&error, result.py()) => {
            Err(PyTypeError::new_err(format!("the function must return a number, not {}", result.get_type().name()?)))
        }
        Err(error) if PyErr::is_instance_of::<PyOverflowError>(&error, result.py()) => {
            Err(PyValueError::new_err("the function returned a number too large for a float"))
        }
        other => other,
    }?;
    let is_integer = result.is_instance_of::<PyInt>()
        || (value.fract() == 0.0
            && !result.is_instance_of::<PyFloat>()
            && result.hasattr(intern!(result.py(), "__index__"))?);
    Ok(if is_integer { Number::Integer(value) } else { Number::Real(value) })
}
