//! From answers to NumPy arrays, without copying.

use nearwise::{Cost, Found, Pairs, Stats};
use numpy::ndarray::{Array2, ArrayView2};
use numpy::{Element, IntoPyArray, PyArray1, PyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

type Any<'py> = Bound<'py, PyAny>;
type Integers<'py> = Bound<'py, PyArray1<i64>>;

/// Distances, indices, offsets (for flat arrays only), costs, the query behind each row where they differ, and [`Notes`].
pub type Answer<'py> = (Any<'py>, Any<'py>, Option<Integers<'py>>, Costs, Option<Integers<'py>>, Option<Notes<'py>>);

/// What few answers have: the queries that were skipped, and the top score of each row.
type Notes<'py> = (Vec<usize>, Option<Integers<'py>>);

pub type PairArrays<'py> = (Integers<'py>, Integers<'py>, Any<'py>);

/// The work of each query, turned into arrays only if somebody looks.
#[pyclass(frozen, module = "nearwise._native")]
pub struct Costs(Vec<Cost>);

#[pymethods]
impl Costs {
    fn arrays<'py>(&self, py: Python<'py>) -> [Integers<'py>; 4] {
        let fields: [fn(&Cost) -> u64; 4] =
            [|cost| cost.evaluations, |cost| cost.nodes, |cost| cost.bins, |cost| cost.pages];
        fields.map(|field| PyArray1::from_iter(py, self.0.iter().map(|cost| field(cost) as i64)))
    }

    fn exact<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<bool>> {
        PyArray1::from_iter(py, self.0.iter().map(|cost| !cost.approximate))
    }
}

/// Takes an answer off the cycle collector's lists, whose passes cost a tenth of a loop of small queries. It must hold
/// nothing that leads back to it.
#[pyfunction]
#[allow(unsafe_code, reason = "PyO3 has no wrapper")]
pub fn untracked(answer: Any<'_>) -> Any<'_> {
    // SAFETY: the object is alive, the interpreter is held, and the first call says that it is a collected kind.
    unsafe {
        if pyo3::ffi::PyObject_GC_IsTracked(answer.as_ptr()) == 1 {
            pyo3::ffi::PyObject_GC_UnTrack(answer.as_ptr().cast());
        }
    }
    answer
}

pub fn stats<'py>(py: Python<'py>, stats: &Stats, method: &str) -> PyResult<Bound<'py, PyDict>> {
    let (all, sizes) = (PyDict::new(py), PyDict::new(py));
    let parts = || stats.structures.iter();
    parts().try_for_each(|part| sizes.set_item(&part.name, part.bytes))?;
    all.set_item("method", method)?;
    all.set_item("items", stats.items)?;
    all.set_item("rows", stats.rows)?;
    all.set_item("segments", stats.segments)?;
    all.set_item("tombstones", stats.tombstones)?;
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

pub fn integers(py: Python<'_>, values: Vec<usize>) -> Integers<'_> {
    signed(values).into_pyarray(py)
}

fn signed(values: Vec<usize>) -> Vec<i64> {
    values.into_iter().map(|value| value as i64).collect()
}

pub fn pair_arrays(py: Python<'_>, pairs: Pairs, integer: bool) -> PairArrays<'_> {
    (integers(py, pairs.i), integers(py, pairs.j), distances(py, pairs.distances, integer, None))
}

fn distances(py: Python<'_>, values: Vec<f64>, integer: bool, shape: Option<(usize, usize)>) -> Any<'_> {
    if integer {
        shaped(py, values.into_iter().map(|distance| distance as i64).collect(), shape)
    } else {
        shaped(py, values, shape)
    }
}

/// With `table`, the arrays have a row for each query.
pub fn answer(py: Python<'_>, found: Found, integer: bool, table: bool) -> PyResult<Answer<'_>> {
    let skipped = (!found.skipped.is_empty()).then(|| Vec::from_iter(found.skipped.iter().map(|flaw| flaw.row)));
    let shape = table.then(|| table_shape(&found)).transpose()?;
    let (distances, indices) =
        (distances(py, found.distances, integer, shape), shaped(py, signed(found.positions), shape));
    let offsets = (!table).then(|| integers(py, found.offsets));
    let tops = found.top_scores.map(|tops| PyArray1::from_iter(py, tops.into_iter().map(|top| top as i64)));
    let notes = (skipped.is_some() || tops.is_some()).then(|| (skipped.unwrap_or_default(), tops));
    Ok((distances, indices, offsets, Costs(found.costs), found.queries.map(|queries| integers(py, queries)), notes))
}

fn table_shape(found: &Found) -> PyResult<(usize, usize)> {
    let mut lengths = found.offsets.windows(2).map(|pair| pair[1] - pair[0]).enumerate();
    let columns = lengths.next().map_or(0, |first| first.1);
    let Some((other, length)) = lengths.find(|&(_, length)| length != columns) else {
        return Ok((found.query_count(), columns));
    };
    let [first, other] = [0, other].map(|row| found.queries.as_ref().map_or(row, |queries| queries[row]));
    Err(PyValueError::new_err(format!(
        "query {first} has {columns} neighbours and query {other} has {length}, which makes no table; use within(limit=k)"
    )))
}

fn shaped<T: Element>(py: Python<'_>, values: Vec<T>, shape: Option<(usize, usize)>) -> Any<'_> {
    match shape {
        // A copy of so few is cheaper than an object to own them.
        Some(shape) if values.len() <= 128 => {
            PyArray2::from_array(py, &ArrayView2::from_shape(shape, &values).expect("the shape was checked")).into_any()
        }
        None if values.len() <= 128 => PyArray1::from_slice(py, &values).into_any(),
        Some(shape) => {
            Array2::from_shape_vec(shape, values).expect("the shape was checked").into_pyarray(py).into_any()
        }
        None => values.into_pyarray(py).into_any(),
    }
}
