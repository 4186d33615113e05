//! A distance in machine code, `double f(const T *query, const T *item, length)`, called without the interpreter.
#![allow(unsafe_code, reason = "a call through the user's function pointer")]

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::num::NonZero;
use std::sync::Arc;

use nearwise::any::Object;
use numpy::PyReadonlyArray2;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

type Signature<Length> = unsafe extern "C" fn(*const c_void, *const c_void, Length) -> f64;

/// `nearwise._items.compiled.Code`.
#[derive(FromPyObject)]
pub struct Code {
    #[expect(dead_code, reason = "it keeps the code alive")]
    owner: Py<PyAny>,
    address: NonZero<usize>,
    takes_int: bool,
    replay: Option<Py<PyAny>>,
}

/// `nearwise._items.compiled.Rows`.
#[derive(FromPyObject)]
struct Rows<'py> {
    table: PyReadonlyArray2<'py, u8>,
    columns: usize,
    codes: Option<(Code, Option<Code>)>,
}

struct Row {
    /// Its bytes, aligned for any number.
    words: Box<[u64]>,
    columns: usize,
    /// If it holds another type of number than the items, the code that leads from it to an item, and back.
    codes: Option<Arc<(Code, Option<Code>)>>,
}

impl Code {
    /// The distance whose code between items this is.
    pub fn distance(self) -> impl Fn(&Object, &Object) -> PyResult<f64> {
        move |query, item| {
            let [query, item] =
                [query, item].map(|row| row.downcast_ref::<Row>().expect("compiled code is given rows only"));
            let code = match (&query.codes, &item.codes) {
                (None, None) => Some(&self),
                (Some(codes), None) => Some(&codes.0),
                (None, Some(codes)) => codes.1.as_ref(),
                (Some(_), Some(_)) => None,
            };
            code.ok_or_else(|| PyTypeError::new_err("these rows must have the dtype of the items"))?.call(query, item)
        }
    }

    fn call(&self, query: &Row, item: &Row) -> PyResult<f64> {
        let (length, code) = (query.columns.min(item.columns), self.address.get() as *const ());
        let (first, second) = (query.words.as_ptr().cast(), item.words.as_ptr().cast());
        // SAFETY: the package checked the declared signature, and both rows hold `length` aligned values of its types.
        // That the code does what it declares is the user's promise, as with any use of ctypes.
        let distance = unsafe {
            if self.takes_int {
                transmute::<*const (), Signature<c_int>>(code)(first, second, length.try_into().unwrap_or(c_int::MAX))
            } else {
                transmute::<*const (), Signature<usize>>(code)(first, second, length)
            }
        };
        if let Some(replay) = self.replay.as_ref().filter(|_| distance.is_nan()) {
            Python::attach(|py| replay.call1(py, (PyBytes::new(py, &query.bytes()), PyBytes::new(py, &item.bytes()))))?;
        }
        Ok(distance)
    }
}

/// The bytes of an item that [`rows`] made, filled up to whole words.
pub fn bytes_of(object: &Object) -> Option<Vec<u8>> {
    object.downcast_ref().map(Row::bytes)
}

impl Row {
    fn bytes(&self) -> Vec<u8> {
        self.words.iter().flat_map(|word| word.to_ne_bytes()).collect()
    }
}

pub fn rows(given: &Bound<PyAny>) -> PyResult<Vec<Object>> {
    let Rows { table, columns, codes } = given.extract()?;
    let codes = codes.map(Arc::new);
    let word = |bytes: &[u8]| u64::from_ne_bytes(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)));
    let row = |bytes: &[u8]| Row { words: bytes.chunks(8).map(word).collect(), columns, codes: codes.clone() };
    let rows = table.as_slice()?.chunks(table.as_array().ncols().max(1));
    Ok(rows.map(|bytes| Arc::new(row(bytes)) as Object).collect())
}
