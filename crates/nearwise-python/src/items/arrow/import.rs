//! Taking arrays over through the Arrow PyCapsule interface, without a copy.
#![allow(unsafe_code, reason = "the interface hands over C structures")]

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::ffi_stream::ArrayStreamReader;
use arrow_array::{ArrayReader, ArrayRef, make_array};
use arrow_schema::{ArrowError, DataType, Field};
use numpy::ndarray::ArrayView1;
use numpy::{PyArray1, PyArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::Column;

/// The type and the chunks of `given`, if it is Arrow data of a type that is `wanted`. Other streams stay unread.
pub fn import(given: &Bound<PyAny>, wanted: fn(&DataType) -> bool) -> PyResult<Option<(DataType, Vec<ArrayRef>)>> {
    let refused = |error: ArrowError| PyValueError::new_err(format!("the Arrow data cannot be read: {error}"));
    let suitable = |field: &Field| {
        // Other extensions need not mean what they store.
        let is_as_stored = matches!(field.extension_type_name(), None | Some("arrow.fixed_shape_tensor"));
        Some(field.data_type().clone()).filter(|form| is_as_stored && wanted(form))
    };
    if let Some(export) = given.getattr_opt("__arrow_c_array__")? {
        let (schema, array): (Bound<PyCapsule>, Bound<PyCapsule>) = export.call0()?.extract()?;
        let schema = schema.pointer_checked(Some(c"arrow_schema"))?.cast::<FFI_ArrowSchema>();
        let array = array.pointer_checked(Some(c"arrow_array"))?.cast();
        // SAFETY: a capsule of this name holds a schema, and lives until this block ends.
        let Some(form) = Field::try_from(unsafe { schema.as_ref() }).ok().as_ref().and_then(suitable) else {
            return Ok(None);
        };
        // SAFETY: a capsule of this name holds an array of that schema, which its consumer may move out.
        let data = unsafe { from_ffi_and_data_type(FFI_ArrowArray::from_raw(array.as_ptr()), form.clone()) };
        return Ok(Some((form, vec![make_array(data.map_err(refused)?)])));
    }
    let Some(export) = given.getattr_opt("__arrow_c_stream__")? else { return Ok(None) };
    let capsule = export.call0()?.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?.cast();
    // SAFETY: a capsule of this name holds a stream, which its consumer may move out.
    let stream = unsafe { ArrayStreamReader::from_raw(stream.as_ptr()) };
    let Some((form, stream)) = stream.ok().and_then(|stream| Some((suitable(stream.field())?, stream))) else {
        return Ok(None);
    };
    let chunks = stream.map(|chunk| given.py().check_signals().and_then(|()| chunk.map_err(refused)));
    Ok(Some((form, chunks.collect::<PyResult<_>>()?)))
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
