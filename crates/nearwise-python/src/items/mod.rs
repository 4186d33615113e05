//! From Python's objects to items. `nearwise._items` has already brought them to one form for each kind.

mod arrow;
mod peptides;
mod sets;

pub use arrow::Column;
use nearwise::any::{Items, Kind};
use nearwise::{Flaw, Matrix, Places, Real, Strings};
use numpy::{Element, PyArray2, PyArrayDyn, PyArrayMethods, PyReadonlyArray1, PyUntypedArray, PyUntypedArrayMethods};
pub use peptides::{Pssm, Windows};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyList, PyString, PyTuple};

use crate::calls::raise;

pub fn items(kind: Kind, given: &Bound<PyAny>) -> PyResult<Items> {
    match kind {
        Kind::Text => strings(given).map(Items::Text),
        Kind::Vectors => matrix(given).map(Items::Vectors),
        Kind::Places => places(given).map(Items::Places),
        Kind::Bits => sets::codes(given).map(Items::Bits),
        Kind::Sets => sets::token_sets(given).map(Items::Sets),
        Kind::Peptides | Kind::Pssms => peptides::peptides(given),
    }
}

/// A row, a column, and a cause, which is `None` for a missing value.
type Flaws = Vec<(usize, Option<usize>, Option<String>)>;

fn flaws(given: Flaws) -> Vec<Flaw> {
    let flaw =
        |(row, column, cause): (_, _, Option<_>)| Flaw { row, column, cause: cause.unwrap_or(Flaw::MISSING.into()) };
    given.into_iter().map(flaw).collect()
}

/// From an aligned table of float32 or float64, alone or with its flaws.
fn matrix(given: &Bound<PyAny>) -> PyResult<Matrix> {
    if let Ok(both) = given.cast::<PyTuple>() {
        return Ok(matrix(&both.get_item(0)?)?.with_flaws(flaws(both.get_item(1)?.extract()?)));
    }
    match given.cast::<PyArray2<f32>>() {
        Ok(array) => copied(array),
        Err(_) => copied::<f64>(given.cast()?),
    }
}

fn copied<T: Real + Element>(array: &Bound<PyArray2<T>>) -> PyResult<Matrix> {
    let array = array.try_readonly()?;
    let (view, mut values) = (array.as_array(), nearwise::reserved(array.len()));
    match view.as_slice() {
        Some(all) => values.extend_from_slice(all),
        None => view.iter().for_each(|&value| values.push(value)),
    }
    Matrix::new(values, view.ncols()).map_err(raise)
}

fn places(given: &Bound<PyAny>) -> PyResult<Places> {
    let (lat, lon, flawed): (PyReadonlyArray1<f64>, PyReadonlyArray1<f64>, Flaws) = given.extract()?;
    Ok(Places::new(lat.as_slice()?, lon.as_slice()?).map_err(raise)?.with_flaws(flaws(flawed)))
}

/// The axes of an array that [`matrix`] can read as it is, and otherwise 0. Python takes ten times as long to tell.
#[pyfunction]
pub fn float_axes(given: &Bound<PyAny>) -> usize {
    let is_float = given.is_exact_instance_of::<PyUntypedArray>()
        && (given.is_instance_of::<PyArrayDyn<f32>>() || given.is_instance_of::<PyArrayDyn<f64>>());
    let array = given.cast::<PyUntypedArray>().ok().filter(|array| is_float && array.is_aligned() && !array.is_empty());
    array.map_or(0, |array| array.ndim())
}

#[pyfunction]
pub fn kilometres(length: &str) -> PyResult<f64> {
    nearwise::kilometres(length).map_err(raise)
}

/// From a list or a column.
pub fn strings(given: &Bound<PyAny>) -> PyResult<Strings> {
    let Ok(list) = given.cast::<PyList>() else { return given.cast::<Column>()?.get().strings(given.py()) };
    let mut strings = Strings::with_capacity(list.len(), 12 * list.len());
    for (row, value) in list.iter().enumerate() {
        match value.cast::<PyString>().map(|string| string.to_str()) {
            Ok(Ok(string)) => strings.push(string),
            Ok(Err(_)) => strings.push_invalid("the string holds a lone surrogate, so it was decoded wrongly"),
            Err(_) if is_missing(&value)? => strings.push_invalid(Flaw::MISSING),
            Err(_) => strings.push_invalid(format!("expected a str, not {}", value.get_type().name()?)),
        }
        poll(list.py(), row)?;
    }
    Ok(strings)
}

/// Lets Ctrl-C through once in many rows.
fn poll(py: Python, row: usize) -> PyResult<()> {
    if row % (1 << 16) == (1 << 16) - 1 { py.check_signals() } else { Ok(()) }
}

fn is_missing(value: &Bound<PyAny>) -> PyResult<bool> {
    let is_nan = value.cast::<PyFloat>().is_ok_and(|number| number.value().is_nan());
    Ok(value.is_none() || is_nan || value.get_type().name()? == "NAType")
}
