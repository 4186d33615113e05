//! A distance in machine code, `double f(const T *query, const T *item, length)`, called without the interpreter.
#![allow(unsafe_code, reason = "a call through the user's function pointer")]

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::num::NonZero;
use std::sync::Arc;

use nearwise::any::Object;
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

type Signature<Length> = unsafe extern "C" fn(*const c_void, *const c_void, Length) -> f64;

/// The address, whether the length is a C `int` rather than pointer-sized, and the bytes of a `T`.
#[derive(FromPyObject)]
pub struct Compiled(NonZero<usize>, bool, NonZero<usize>);

/// A row's bytes, aligned for any number.
struct Row {
    words: Box<[u64]>,
    bytes: usize,
}

impl Compiled {
    /// `owner` keeps the code alive.
    pub fn distance(self, owner: Py<PyAny>) -> impl Fn(&Object, &Object) -> f64 {
        let Self(address, takes_int, width) = self;
        move |query, item| {
            let _alive = &owner;
            let [query, item] =
                [query, item].map(|row| row.downcast_ref::<Row>().expect("compiled code is given rows only"));
            let (length, code) = (query.bytes.min(item.bytes) / width, address.get() as *const ());
            let [query, item] = [query, item].map(|row| row.words.as_ptr().cast());
            // SAFETY: the package checked the declared signature and passes its owner, and both rows hold `length`
            // aligned values. That the code does what it declares is the user's promise, as with any use of ctypes.
            unsafe {
                if takes_int {
                    transmute::<*const (), Signature<c_int>>(code)(query, item, length.try_into().unwrap_or(c_int::MAX))
                } else {
                    transmute::<*const (), Signature<usize>>(code)(query, item, length)
                }
            }
        }
    }
}

/// From a contiguous table of bytes.
pub fn rows(table: &Bound<PyAny>) -> PyResult<Vec<Object>> {
    let table: PyReadonlyArray2<u8> = table.extract()?;
    let word = |bytes: &[u8]| u64::from_ne_bytes(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)));
    let row = |bytes: &[u8]| Arc::new(Row { words: bytes.chunks(8).map(word).collect(), bytes: bytes.len() }) as Object;
    Ok(table.as_slice()?.chunks(table.as_array().ncols().max(1)).map(row).collect())
}
