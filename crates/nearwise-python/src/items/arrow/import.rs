//! Taking arrays over through the Arrow PyCapsule interface, without a copy.
#![allow(unsafe_code, reason = "the interface hands over C structures")]

use std::ffi::CStr;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{ArrayRef, make_array};
use arrow_schema::{DataType, Field};
use numpy::ndarray::ArrayView1;
use numpy::{PyArray1, PyArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::{Column, Kind};

/// The column of `given`, if it is Arrow data of a known kind. Other streams stay unread.
pub fn import(given: &Bound<PyAny>) -> PyResult<Option<Column>> {
    if let Some(export) = given.getattr_opt("__arrow_c_array__")? {
        let (schema, array): (Bound<PyCapsule>, Bound<PyCapsule>) = export.call0()?.extract()?;
        let pointers = (schema.pointer_checked(Some(c"arrow_schema"))?, array.pointer_checked(Some(c"arrow_array"))?);
        // SAFETY: capsules of these names hold a schema, and an array of it that a consumer may move out.
        return unsafe {
            let Some(form) = known_type(pointers.0.cast().as_ref()) else { return Ok(None) };
            let chunk = checked(FFI_ArrowArray::from_raw(pointers.1.cast().as_ptr()), &form)?;
            Ok(Some(Column::new(form, [chunk])))
        };
    }
    let Some(export) = given.getattr_opt("__arrow_c_stream__")? else { return Ok(None) };
    let capsule = export.call0()?.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?.cast();
    // SAFETY: a capsule of this name holds a stream, which a consumer may move out.
    drained(given.py(), unsafe { FFI_ArrowArrayStream::from_raw(stream.as_ptr()) })
}

/// Arrow's own reader panics on a chunk whose lengths disagree, as Polars 1.20 exports some slices.
fn drained(py: Python, mut stream: FFI_ArrowArrayStream) -> PyResult<Option<Column>> {
    let (Some(_), Some(get_schema), Some(get_next)) = (stream.release(), stream.get_schema(), stream.get_next()) else {
        return Err(unreadable("the stream is closed"));
    };
    let (mut schema, mut chunks) = (FFI_ArrowSchema::empty(), Vec::new());
    // SAFETY: the stream is open, and each callback gets it with an empty structure to fill. Its arrays are of its
    // schema, and its message lasts until the next call.
    unsafe {
        let mut status = get_schema(&mut stream, &mut schema);
        if status == 0 {
            let Some(form) = known_type(&schema) else { return Ok(None) };
            while status == 0 {
                py.check_signals()?;
                let mut array = FFI_ArrowArray::empty();
                status = get_next(&mut stream, &mut array);
                match (status, array.is_released()) {
                    (0, true) => return Ok(Some(Column::new(form, chunks))),
                    (0, false) => chunks.push(checked(array, &form)?),
                    _ => {}
                }
            }
        }
        let message = stream.get_last_error().map(|get| get(&mut stream)).filter(|message| !message.is_null());
        Err(unreadable(message.map_or(c"the stream failed", |message| CStr::from_ptr(message)).to_string_lossy()))
    }
}

fn known_type(schema: &FFI_ArrowSchema) -> Option<DataType> {
    let field = Field::try_from(schema).ok()?;
    // Other extensions need not mean what they store.
    let is_as_stored = matches!(field.extension_type_name(), None | Some("arrow.fixed_shape_tensor"));
    Some(field.data_type().clone()).filter(|form| is_as_stored && Kind::of(form).is_some())
}

/// # Safety
///
/// The array must be of this type.
unsafe fn checked(array: FFI_ArrowArray, form: &DataType) -> PyResult<ArrayRef> {
    // SAFETY: the caller's promise.
    let data = unsafe { from_ffi_and_data_type(array, form.clone()) }.map_err(unreadable)?;
    data.validate().map_err(unreadable)?;
    Ok(make_array(data))
}

fn unreadable(cause: impl std::fmt::Display) -> PyErr {
    PyValueError::new_err(format!("the Arrow data cannot be read: {cause}"))
}

/// A read-only view of the bytes that `part` finds in the column's own buffers.
pub fn lend<'py>(
    column: &Bound<'py, Column>,
    part: impl for<'a> FnOnce(&'a Column) -> Option<&'a [u8]>,
) -> Option<Bound<'py, PyArray1<u8>>> {
    let bytes = ArrayView1::from(part(column.get())?);
    // SAFETY: the view keeps the column alive, and the column is frozen, so its buffers stay where they are.
    let view = unsafe { PyArray1::borrow_from_array(&bytes, column.clone().into_any()) };
    view.readwrite().make_nonwriteable();
    Some(view)
}
