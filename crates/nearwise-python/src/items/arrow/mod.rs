//! Columns and tables of Arrow data, as pandas, Polars and pyarrow hold them. No row becomes a Python object.

mod cells;
mod import;
mod numbers;

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StructArray};
use arrow_schema::{DataType, Fields};
pub use cells::{Cell, NOT_UTF8, cells, lists};
use cells::{exact_cells, member_type, value_type};
use foldhash::HashMap;
use nearwise::{Flaw, Strings};
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::{PyIndexError, PyKeyError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyType};

use super::{Flaws, poll};

/// What a column holds. Other columns are left to their own library.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Text,
    Bytes,
    Numbers,
    /// Lists of numbers.
    Vectors,
    /// Lists of text or bytes.
    Tokens,
    /// Dates, times and durations, which can only be told apart.
    Times,
    /// Named columns of numbers, or one of vectors.
    Table,
}

impl Kind {
    fn of(form: &DataType) -> Option<Self> {
        use DataType::*;
        match (value_type(form), member_type(form).map(Self::of)) {
            (_, Some(Some(Self::Numbers))) => Some(Self::Vectors),
            (_, Some(Some(Self::Text | Self::Bytes))) => Some(Self::Tokens),
            (Utf8 | LargeUtf8 | Utf8View, _) => Some(Self::Text),
            (Binary | LargeBinary | BinaryView | FixedSizeBinary(_), _) => Some(Self::Bytes),
            (Struct(fields), _) if matches!(form, Struct(_)) => {
                let kinds = Vec::from_iter(fields.iter().map(|field| Self::of(field.data_type())));
                let are_numbers = !kinds.is_empty() && kinds.iter().all(|&kind| kind == Some(Self::Numbers));
                (are_numbers || kinds == [Some(Self::Vectors)]).then_some(Self::Table)
            }
            _ if form.is_temporal() => Some(Self::Times),
            _ => numbers::dtype(form).map(|_| Self::Numbers),
        }
    }
}

#[pyclass(frozen, module = "nearwise._native")]
pub struct Column {
    form: DataType,
    pub kind: Kind,
    /// None is empty.
    pub chunks: Vec<ArrayRef>,
}

type Integers<'py> = Bound<'py, PyArray1<i64>>;
type Bytes<'py> = Bound<'py, PyArray1<u8>>;
type Objects = Vec<Py<PyAny>>;

#[pymethods]
impl Column {
    /// `None` unless `given` is Arrow data of a known kind.
    #[staticmethod]
    fn open(given: &Bound<PyAny>) -> PyResult<Option<Self>> {
        import::import(given)
    }

    #[getter(kind)]
    fn kind_name(&self) -> &'static str {
        ["text", "bytes", "numbers", "vectors", "tokens", "times", "table"][self.kind as usize]
    }

    /// Whether Python's objects for its values are those that `cells` gives, and those that tokens are spelt from.
    #[getter]
    fn is_plain(&self) -> bool {
        let values = value_type(member_type(&self.form).unwrap_or(&self.form));
        !matches!(values, DataType::Decimal128(..)) && !matches!(self.kind, Kind::Times | Kind::Table)
    }

    #[getter]
    fn column_names(&self) -> Vec<String> {
        self.fields().iter().map(|field| field.name().clone()).collect()
    }

    /// The columns of a table. A null row is null in each.
    fn columns(&self) -> Vec<Self> {
        let tables = Vec::from_iter(self.chunks.iter().filter_map(|chunk| Some(chunk.as_struct_opt()?.flatten().1)));
        let column = |at: usize| tables.iter().map(move |columns| columns[at].clone());
        self.fields().iter().enumerate().map(|(at, field)| Self::new(field.data_type().clone(), column(at))).collect()
    }

    /// A table of these columns.
    fn select(&self, names: Vec<String>) -> PyResult<Self> {
        let (all, mut places) = (self.fields(), Vec::new());
        let known = HashMap::from_iter(all.iter().map(|field| field.name()).zip(0..));
        for name in names {
            places.push(*known.get(&name).ok_or_else(|| PyKeyError::new_err(name.clone()))?);
        }
        // pyarrow lets a column hold nulls whatever its field says.
        let fields = Fields::from_iter(places.iter().map(|&at: &usize| all[at].as_ref().clone().with_nullable(true)));
        let form = DataType::Struct(fields.clone());
        if Kind::of(&form) != Some(Kind::Table) {
            return Err(PyTypeError::new_err("these columns are no table"));
        }
        let chunks = self.chunks.iter().map(|chunk| {
            let columns = places.iter().map(|&at| chunk.as_struct().column(at).clone()).collect();
            Arc::new(StructArray::new(fields.clone(), columns, chunk.nulls().cloned())) as ArrayRef
        });
        Ok(Self::new(form, chunks))
    }

    fn __len__(&self) -> usize {
        self.len()
    }

    /// Of a column of text, the list of its strings.
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, (Objects,))> {
        let every = PyArray1::from_iter(py, 0..self.len() as i64);
        Ok((py.get_type::<PyList>(), (self.cells(every.readonly())?,)))
    }

    fn slice(&self, start: usize, stop: usize) -> Self {
        let parts = self.chunks.iter().zip(self.spans()).filter_map(|(chunk, span)| {
            let (first, end) = (start.max(span.start), stop.min(span.end));
            (first < end).then(|| chunk.slice(first - span.start, end - first))
        });
        Self::new(self.form.clone(), parts)
    }

    /// The values of some rows, as Python's objects.
    fn cells(&self, rows: PyReadonlyArray1<i64>) -> PyResult<Objects> {
        self.require(&[Kind::Text, Kind::Bytes, Kind::Numbers])?;
        let (spans, chunks) = (Vec::from_iter(self.spans()), Vec::from_iter(self.chunks.iter().map(|one| cells(one))));
        let cell = |&row: &i64| {
            let at = spans.partition_point(|span| span.end <= row as usize);
            let span = spans.get(at).ok_or_else(|| PyIndexError::new_err(format!("there is no row {row}")))?;
            chunks[at](row as usize - span.start).object(rows.py())
        };
        rows.as_array().iter().map(cell).collect()
    }

    /// The first row of each different value, and for each row which of those it equals.
    fn distinct<'py>(&self, py: Python<'py>) -> PyResult<(Integers<'py>, Integers<'py>)> {
        self.require(&[Kind::Text, Kind::Bytes, Kind::Numbers, Kind::Times])?;
        let (mut seen, mut firsts, mut places) = (HashMap::default(), Vec::new(), Vec::with_capacity(self.len()));
        for chunk in &self.chunks {
            for cell in (0..chunk.len()).map(exact_cells(chunk)) {
                let place = *seen.entry(cell).or_insert(firsts.len() as i64);
                if seen.len() > firsts.len() {
                    firsts.push(places.len() as i64);
                }
                poll(py, places.len())?;
                places.push(place);
            }
        }
        Ok((PyArray1::from_vec(py, firsts), PyArray1::from_vec(py, places)))
    }

    /// An array of the numbers or bytes in their own type, and its flaws. Ragged rows should have `width`.
    fn numbers<'py>(owner: &Bound<'py, Self>, width: Option<usize>) -> PyResult<(Bound<'py, PyAny>, Flaws)> {
        owner.get().require(&[Kind::Bytes, Kind::Numbers, Kind::Vectors])?;
        numbers::table(owner, width)
    }

    /// The strings in UTF-8, each filled with zeros to one length, and the null rows. `None` if the filling would hide
    /// a string's own zeros, or take far more room than the strings.
    fn padded<'py>(&self, py: Python<'py>) -> PyResult<Option<(Bytes<'py>, Vec<usize>)>> {
        self.require(&[Kind::Text])?;
        let strings = self.strings(py)?;
        let each = || (0..strings.len()).map(|row| strings.get(row));
        let (longest, all) = each().fold((1, 0), |(longest, all), one| (one.len().max(longest), all + one.len()));
        let is_garbled = strings.flaws().iter().any(|flaw| flaw.cause == NOT_UTF8);
        if is_garbled || longest * strings.len() > 4 * all + 64 * strings.len() || each().any(|one| one.ends_with('\0'))
        {
            return Ok(None);
        }
        let mut table = vec![0; longest * strings.len()];
        table.chunks_mut(longest).zip(each()).for_each(|(out, one)| out[..one.len()].copy_from_slice(one.as_bytes()));
        Ok(Some((PyArray1::from_vec(py, table), strings.flaws().iter().map(|flaw| flaw.row).collect())))
    }
}

impl Column {
    fn new(form: DataType, chunks: impl IntoIterator<Item = ArrayRef>) -> Self {
        let kind = Kind::of(&form).expect("the type has been checked");
        Self { form, kind, chunks: chunks.into_iter().filter(|chunk| !chunk.is_empty()).collect() }
    }

    fn len(&self) -> usize {
        self.chunks.iter().map(Array::len).sum()
    }

    /// The rows of each chunk.
    fn spans(&self) -> impl Iterator<Item = Range<usize>> {
        self.chunks.iter().scan(0, |end, chunk| Some(std::mem::replace(end, *end + chunk.len())..*end))
    }

    fn fields(&self) -> Fields {
        if let DataType::Struct(fields) = &self.form { fields.clone() } else { Fields::empty() }
    }

    pub fn require(&self, kinds: &[Kind]) -> PyResult<()> {
        let unsuited = || PyTypeError::new_err(format!("a column of {} does not suit here", self.form));
        kinds.contains(&self.kind).then_some(()).ok_or_else(unsuited)
    }

    pub fn strings(&self, py: Python) -> PyResult<Strings> {
        self.require(&[Kind::Text])?;
        let mut strings = Strings::with_capacity(self.len(), 12 * self.len());
        for cell in self.chunks.iter().flat_map(|chunk| (0..chunk.len()).map(cells(chunk))) {
            poll(py, strings.len())?;
            match cell {
                Cell::Text(text) => match str::from_utf8(text) {
                    Ok(text) => strings.push(text),
                    Err(_) => strings.push_invalid(NOT_UTF8),
                },
                _ => strings.push_invalid(Flaw::MISSING),
            }
        }
        Ok(strings)
    }
}
