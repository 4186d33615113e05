//! The values of an Arrow array, whatever its layout.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{AnyDictionaryArray, Array, ArrayAccessor, ArrayRef, OffsetSizeTrait, downcast_primitive_array};
use arrow_schema::DataType;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Null,
    /// Its producer has not always checked that it is UTF-8.
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    Bool(bool),
    Integer(i128),
    Float(f64),
}

pub const NOT_UTF8: &str = "the string is not UTF-8";

/// What each row holds.
pub type Rows<'a, T> = Box<dyn Fn(usize) -> T + 'a>;

/// The type of the values, looking through a dictionary.
pub fn value_type(form: &DataType) -> &DataType {
    if let DataType::Dictionary(_, values) = form { value_type(values) } else { form }
}

/// The type of the members, if it is a list.
pub fn member_type(form: &DataType) -> Option<&DataType> {
    use DataType::*;
    match form {
        List(of) | LargeList(of) | ListView(of) | LargeListView(of) | FixedSizeList(of, _) => Some(of.data_type()),
        _ => None,
    }
}

/// The cells of an array that is not nested. A time is given as its bytes, and a decimal as the nearest float.
pub fn cells(array: &dyn Array) -> Rows<'_, Cell<'_>> {
    fn each<'a, A: ArrayAccessor + 'a>(array: A, cell: impl Fn(A::Item) -> Cell<'a> + 'a) -> Rows<'a, Cell<'a>> {
        Box::new(move |row| if array.is_null(row) { Cell::Null } else { cell(array.value(row)) })
    }
    macro_rules! numbers {
        ($form:ty, $cell:ident) => {
            each(array.as_primitive::<$form>(), |number| Cell::$cell(number.into()))
        };
    }
    match array.data_type() {
        DataType::Utf8 => each(array.as_string::<i32>(), |text| Cell::Text(text.as_bytes())),
        DataType::LargeUtf8 => each(array.as_string::<i64>(), |text| Cell::Text(text.as_bytes())),
        DataType::Utf8View => each(array.as_string_view(), |text| Cell::Text(text.as_bytes())),
        DataType::Binary => each(array.as_binary::<i32>(), Cell::Bytes),
        DataType::LargeBinary => each(array.as_binary::<i64>(), Cell::Bytes),
        DataType::BinaryView => each(array.as_binary_view(), Cell::Bytes),
        DataType::FixedSizeBinary(_) => each(array.as_fixed_size_binary(), Cell::Bytes),
        DataType::Boolean => each(array.as_boolean(), Cell::Bool),
        DataType::Int8 => numbers!(Int8Type, Integer),
        DataType::Int16 => numbers!(Int16Type, Integer),
        DataType::Int32 => numbers!(Int32Type, Integer),
        DataType::Int64 => numbers!(Int64Type, Integer),
        DataType::UInt8 => numbers!(UInt8Type, Integer),
        DataType::UInt16 => numbers!(UInt16Type, Integer),
        DataType::UInt32 => numbers!(UInt32Type, Integer),
        DataType::UInt64 => numbers!(UInt64Type, Integer),
        DataType::Float16 => numbers!(Float16Type, Float),
        DataType::Float32 => numbers!(Float32Type, Float),
        DataType::Float64 => numbers!(Float64Type, Float),
        DataType::Decimal128(_, scale) => each(array.as_primitive::<Decimal128Type>(), move |digits| {
            // A division would round twice.
            Cell::Float(format!("{digits}e{}", -i32::from(*scale)).parse().expect("it is a number"))
        }),
        DataType::Dictionary(..) => looked_up(array.as_any_dictionary(), cells),
        _ => stored_cells(array).expect("a column is opened only if its type can be read"),
    }
}

/// Cells that are equal only where the values are, which the floats of decimals are not.
pub fn exact_cells(array: &dyn Array) -> Rows<'_, Cell<'_>> {
    match array.as_any_dictionary_opt() {
        Some(dictionary) => looked_up(dictionary, exact_cells),
        None => stored_cells(array).unwrap_or_else(|| cells(array)),
    }
}

fn looked_up(dictionary: &dyn AnyDictionaryArray, read: fn(&dyn Array) -> Rows<'_, Cell<'_>>) -> Rows<'_, Cell<'_>> {
    let (keys, values) = (cells(dictionary.keys()), read(dictionary.values()));
    let known = 0..dictionary.values().len() as i128;
    Box::new(move |row| match keys(row) {
        Cell::Integer(key) if known.contains(&key) => values(key as usize),
        _ => Cell::Null,
    })
}

/// The bytes of all values, and the size of one, if they are of a fixed size.
pub fn stored(array: &dyn Array) -> Option<(&[u8], usize)> {
    let bytes = downcast_primitive_array!(array => array.values().inner().as_slice(), _ => return None);
    Some((bytes, array.data_type().primitive_width()?))
}

/// Each value as its bytes.
fn stored_cells(array: &dyn Array) -> Option<Rows<'_, Cell<'_>>> {
    let (bytes, size) = stored(array)?;
    Some(Box::new(move |row| if array.is_null(row) { Cell::Null } else { Cell::Bytes(&bytes[row * size..][..size]) }))
}

/// Of an array of lists: all members, and where each row's lie among them, unless it is null.
pub fn lists(array: &dyn Array) -> Option<(&ArrayRef, Rows<'_, Option<Range<usize>>>)> {
    type Parts<'a> = (&'a ArrayRef, Rows<'a, Range<usize>>);
    fn list<O: OffsetSizeTrait>(array: &dyn Array) -> Parts<'_> {
        let (list, starts) = (array.as_list::<O>(), array.as_list::<O>().value_offsets());
        (list.values(), Box::new(|row| starts[row].as_usize()..starts[row + 1].as_usize()))
    }
    fn view<O: OffsetSizeTrait>(array: &dyn Array) -> Parts<'_> {
        let list = array.as_list_view::<O>();
        let (starts, sizes) = (list.value_offsets(), list.value_sizes());
        (list.values(), Box::new(|row| starts[row].as_usize()..starts[row].as_usize() + sizes[row].as_usize()))
    }
    let (members, span): Parts = match *array.data_type() {
        DataType::List(_) => list::<i32>(array),
        DataType::LargeList(_) => list::<i64>(array),
        DataType::ListView(_) => view::<i32>(array),
        DataType::LargeListView(_) => view::<i64>(array),
        DataType::FixedSizeList(_, size) => {
            let size = size as usize;
            (array.as_fixed_size_list().values(), Box::new(move |row| row * size..(row + 1) * size))
        }
        _ => return None,
    };
    Some((members, Box::new(move |row| array.is_valid(row).then(|| span(row)))))
}

impl Cell<'_> {
    pub fn object(self, py: Python) -> PyResult<Py<PyAny>> {
        match self {
            Self::Null => Ok(py.None()),
            Self::Text(text) => PyBytes::new(py, text).call_method0("decode").map(Bound::unbind),
            Self::Bytes(bytes) => PyBytes::new(py, bytes).into_py_any(py),
            Self::Bool(truth) => truth.into_py_any(py),
            Self::Integer(number) => number.into_py_any(py),
            Self::Float(number) => number.into_py_any(py),
        }
    }

    /// What tells it from the other cells of its column.
    fn identity(&self) -> Option<(i128, &[u8])> {
        match *self {
            Self::Null => None,
            Self::Text(bytes) | Self::Bytes(bytes) => Some((0, bytes)),
            Self::Bool(truth) => Some((truth.into(), &[])),
            Self::Integer(number) => Some((number, &[])),
            Self::Float(number) => Some((number.to_bits().into(), &[])),
        }
    }
}

impl PartialEq for Cell<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Cell<'_> {}

impl Hash for Cell<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.identity().hash(hasher);
    }
}
