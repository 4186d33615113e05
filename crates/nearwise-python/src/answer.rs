//! From answers to NumPy arrays, without copying.

use nearwise::{Cost, Found};
use numpy::ndarray::Array2;
use numpy::{Element, IntoPyArray, PyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

type Any<'py> = Bound<'py, PyAny>;
type Integers<'py> = Bound<'py, PyArray1<i64>>;

/// Distances, indices, offsets (for flat arrays only), costs, and the positions of a query-less call.
pub type Answer<'py> = (Any<'py>, Any<'py>, Option<Integers<'py>>, Costs, Option<Integers<'py>>);

/// The work of each query, turned into arrays only if somebody looks.
#[pyclass(frozen, module = "nearwise._native")]
pub struct Costs(Vec<Cost>);

#[pymethods]
impl Costs {
    fn arrays<'py>(&self, py: Python<'py>) -> [Integers<'py>; 3] {
        let fields: [fn(&Cost) -> u64; 3] = [|cost| cost.evaluations, |cost| cost.nodes, |cost| cost.bins];
        fields.map(|field| PyArray1::from_iter(py, self.0.iter().map(|cost| field(cost) as i64)))
    }

    fn exact<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<bool>> {
        PyArray1::from_iter(py, self.0.iter().map(|cost| !cost.approximate))
    }
}

pub fn integers(py: Python<'_>, values: Vec<usize>) -> Integers<'_> {
    signed(values).into_pyarray(py)
}

fn signed(values: Vec<usize>) -> Vec<i64> {
    values.into_iter().map(|value| value as i64).collect()
}

/// With `table`, the arrays have a row for each query.
pub fn answer(py: Python<'_>, found: Found, integer: bool, table: bool) -> PyResult<Answer<'_>> {
    let shape = table.then(|| table_shape(&found)).transpose()?;
    let distances = if integer {
        shaped(py, found.distances.into_iter().map(|distance| distance as i64).collect(), shape)
    } else {
        shaped(py, found.distances, shape)
    };
    let offsets = (!table).then(|| integers(py, found.offsets));
    let queries = found.queries.map(|queries| integers(py, queries));
    Ok((distances, shaped(py, signed(found.positions), shape), offsets, Costs(found.costs), queries))
}

fn table_shape(found: &Found) -> PyResult<(usize, usize)> {
    let mut lengths = found.offsets.windows(2).map(|pair| pair[1] - pair[0]).enumerate();
    let columns = lengths.next().map_or(0, |first| first.1);
    match lengths.find(|&(_, length)| length != columns) {
        None => Ok((found.query_count(), columns)),
        Some((query, length)) => Err(PyValueError::new_err(format!(
            "query 0 has {columns} neighbours and query {query} has {length}, which makes no table; use within(limit=k)"
        ))),
    }
}

fn shaped<T: Element>(py: Python<'_>, values: Vec<T>, shape: Option<(usize, usize)>) -> Any<'_> {
    match shape {
        Some(shape) => {
            Array2::from_shape_vec(shape, values).expect("the shape was checked").into_pyarray(py).into_any()
        }
        None => values.into_pyarray(py).into_any(),
    }
}
