//! From Python's objects to items. `nearwise._items` has already brought them to one form for each kind.

use nearwise::any::{Items, Kind};
use nearwise::{Flaw, Strings};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyList, PyString};

pub fn items(kind: Kind, given: &Bound<PyAny>) -> PyResult<Items> {
    match kind {
        Kind::Text => strings(given.cast()?).map(Items::Text),
    }
}

fn strings(list: &Bound<PyList>) -> PyResult<Strings> {
    let mut strings = Strings::with_capacity(list.len(), 12 * list.len());
    for (row, value) in list.iter().enumerate() {
        match value.cast::<PyString>().map(|string| string.to_str()) {
            Ok(Ok(string)) => strings.push(string),
            Ok(Err(_)) => strings.push_invalid("the string holds a lone surrogate, so it was decoded wrongly"),
            Err(_) if is_missing(&value)? => strings.push_invalid(Flaw::MISSING),
            Err(_) => strings.push_invalid(format!("expected a str, not {}", value.get_type().name()?)),
        }
        if row % (1 << 16) == (1 << 16) - 1 {
            list.py().check_signals()?;
        }
    }
    Ok(strings)
}

fn is_missing(value: &Bound<PyAny>) -> PyResult<bool> {
    let is_nan = value.cast::<PyFloat>().is_ok_and(|number| number.value().is_nan());
    Ok(value.is_none() || is_nan || value.get_type().name()? == "NAType")
}
