//! Engines that come from a file, or from another by an update.

use nearwise::any::{AnyIndex, Object};
use nearwise::{Builder, Method, Watcher};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::{Engine, Form, reading};
use crate::calls::watched;
use crate::compiled;
use crate::files::File;
use crate::function::{Function, held, with_split};
use crate::request::Settings;

impl Engine {
    pub(super) fn loaded(
        file: &Bound<File>,
        function: Option<(Function, Bound<PyAny>)>,
        split: Option<Py<PyAny>>,
        threads: Option<usize>,
        settings: Settings,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let (py, file, builder) =
            (file.py(), &file.get().0, threads.into_iter().fold(Builder::new(), Builder::threads));
        let Some((function, data)) = function else {
            let (method, held) = with_split(py, Method::decision_tree(), split)?;
            let builder = if held.is_some() { builder.method(method).threads(threads.unwrap_or(1)) } else { builder };
            let index = watched(py, false, progress, |watcher| AnyIndex::load(file, &builder.watch(watcher)))?;
            let kind = index.metric().expect("a function must be given").kind();
            return Ok(Self { index, form: Form::BuiltIn(kind, held), inline: false, settings });
        };
        let (read, inline) = reading(&function, threads);
        let ((space, holdings), builder) =
            (function.space(read(&data)?)?, if inline { builder.threads(1) } else { builder });
        let index = watched(py, inline, progress, |watcher| space.load(file, &builder.watch(watcher)))?;
        Ok(Self { index: index.into(), form: Form::Objects(read, Py::new(py, holdings)?), inline, settings })
    }

    pub(super) fn changed(
        &self,
        py: Python,
        progress: Option<Py<PyAny>>,
        change: impl FnOnce(&mut AnyIndex, Watcher) -> nearwise::Result<()> + Send,
    ) -> PyResult<Self> {
        let mut index = self.index.clone();
        watched(py, self.inline, progress, |watcher| change(&mut index, watcher))?;
        Ok(self.with(py, index))
    }

    pub(super) fn with(&self, py: Python, index: AnyIndex) -> Self {
        Self { index, form: self.form.shared(py), inline: self.inline, settings: self.settings.clone() }
    }
}

impl Form {
    pub(super) fn shared(&self, py: Python) -> Self {
        match self {
            Form::BuiltIn(kind, held) => Form::BuiltIn(*kind, held.as_ref().map(|held| held.clone_ref(py))),
            Form::Objects(read, holdings) => Form::Objects(*read, holdings.clone_ref(py)),
        }
    }
}

/// A Python function's item, or the bytes of a compiled one's.
pub fn plain<'py>(py: Python<'py>, object: &Object) -> Bound<'py, PyAny> {
    compiled::bytes_of(object)
        .map_or_else(|| held(object).bind(py).clone(), |bytes| PyBytes::new(py, &bytes).into_any())
}
