//! Python's tokens again, from the strings that `items::sets` spells them as.

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyInt, PyTuple};

/// One that equals the token which was given. What is no spelling stands for itself, as in the command's files.
pub fn token<'py>(py: Python<'py>, spelling: &str) -> PyResult<Bound<'py, PyAny>> {
    let mut rest = spelling;
    let read = spelling.starts_with('\0').then(|| next(py, &mut rest, 0).ok()).flatten();
    read.filter(|_| rest.is_empty()).map_or_else(|| spelling.into_bound_py_any(py), Ok)
}

fn next<'py>(py: Python<'py>, rest: &mut &str, depth: usize) -> PyResult<Bound<'py, PyAny>> {
    let unspelt = || PyValueError::new_err("no token is spelt so");
    let (kind, after) = rest.split_at_checked(2).filter(|_| depth <= 32).ok_or_else(unspelt)?;
    let (number, after) = after.split_once([':', ';']).ok_or_else(unspelt)?;
    *rest = after;
    match kind {
        "\0n" => py.get_type::<PyInt>().call1((number,)).or_else(|_| number.parse::<f64>()?.into_bound_py_any(py)),
        "\0s" => {
            let text;
            (text, *rest) = after.split_at_checked(number.parse()?).ok_or_else(unspelt)?;
            text.into_bound_py_any(py)
        }
        "\0b" => {
            let byte = |_| {
                let is_next = |byte: &u8| byte.escape_ascii().eq(rest.bytes().take(byte.escape_ascii().len()));
                let byte = (0..=u8::MAX).find(is_next).ok_or_else(unspelt)?;
                *rest = &rest[byte.escape_ascii().len()..];
                Ok(byte)
            };
            Ok(PyBytes::new(py, &(0..number.parse::<usize>()?).map(byte).collect::<PyResult<Vec<_>>>()?).into_any())
        }
        "\0t" => {
            let parts = (0..number.parse::<usize>()?).map(|_| next(py, rest, depth + 1));
            Ok(PyTuple::new(py, parts.collect::<PyResult<Vec<_>>>()?)?.into_any())
        }
        _ => Err(unspelt()),
    }
}
