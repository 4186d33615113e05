//! Index files, open or being written.

use std::path::PathBuf;
use std::sync::Mutex;

use nearwise::{Attachment, IndexFile, IndexWriter};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};

use crate::calls::{raise, watched};
use crate::items::Windows;

#[pyclass(frozen, module = "nearwise._native")]
pub struct File(pub IndexFile);

#[pymethods]
impl File {
    #[new]
    fn new(path: PathBuf) -> PyResult<Self> {
        IndexFile::open(path).map(Self).map_err(raise)
    }

    #[staticmethod]
    fn from_bytes(py: Python, bytes: &[u8]) -> PyResult<Self> {
        py.detach(|| IndexFile::from_bytes(bytes)).map(Self).map_err(raise)
    }

    #[getter]
    fn is_of_function(&self) -> bool {
        self.0.info().space == "function"
    }

    #[getter]
    fn issued(&self) -> usize {
        self.0.info().issued
    }

    /// Each as bytes, a list of strings, or windows.
    fn attached<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let convert = |attachment| match attachment {
            Attachment::Bytes(bytes) => Ok(PyBytes::new(py, &bytes).into_any()),
            Attachment::Labels(labels) => PyList::new(py, labels.iter()).map(Bound::into_any),
            Attachment::Windows(windows) => Windows(windows).into_bound_py_any(py),
        };
        py.detach(|| self.0.attached(name)).map_err(raise)?.into_iter().map(convert).collect()
    }

    fn verify(&self, py: Python, progress: Option<Py<PyAny>>) -> PyResult<()> {
        watched(py, false, progress, |watcher| self.0.verify(Some(watcher)))
    }
}

/// Without a path, it is written to memory.
#[pyclass(frozen, module = "nearwise._native")]
pub struct Draft(Mutex<Option<IndexWriter>>);

#[pymethods]
impl Draft {
    #[new]
    fn new(path: Option<PathBuf>) -> PyResult<Self> {
        let writer = path.map_or_else(|| Ok(IndexWriter::in_memory()), IndexWriter::create).map_err(raise)?;
        Ok(Self(Some(writer).into()))
    }

    fn attach(&self, name: &str, given: &Bound<PyAny>) -> PyResult<()> {
        let attachment = if let Ok(bytes) = given.cast::<PyBytes>() {
            Attachment::Bytes(bytes.as_bytes().to_vec().into())
        } else if let Ok(windows) = given.cast::<Windows>() {
            Attachment::Windows(windows.get().0.clone())
        } else {
            Attachment::Labels(crate::items::strings(given.cast()?)?.into())
        };
        self.with(|writer| writer.attach(name, &attachment).map_err(raise))
    }

    /// Keeps the attachments of the file that the index came from, but for these.
    fn inherit(&self, names: Vec<String>) -> PyResult<()> {
        self.with(|writer| {
            writer.inherit(&Vec::from_iter(names.iter().map(String::as_str)));
            Ok(())
        })
    }

    /// Deletes what was written, unless it is finished.
    fn discard(&self) {
        drop(self.take());
    }
}

impl Draft {
    pub fn take(&self) -> PyResult<IndexWriter> {
        self.0.lock().expect("taking cannot panic").take().ok_or_else(|| PyValueError::new_err("the file is closed"))
    }

    /// A failure discards the draft.
    pub fn with<T>(&self, task: impl FnOnce(&mut IndexWriter) -> PyResult<T>) -> PyResult<T> {
        let mut writer = self.take()?;
        let done = task(&mut writer)?;
        *self.0.lock().expect("taking cannot panic") = Some(writer);
        Ok(done)
    }
}
