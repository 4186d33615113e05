//! Running a long call without the interpreter, and raising its errors.

use std::ops::ControlFlow;
use std::sync::OnceLock;

use nearwise::{Error, Progress, Watcher};
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;

pub fn raise(error: Error) -> PyErr {
    match error {
        Error::TooLarge { .. } => PyMemoryError::new_err(format!("{error}, or raise max_result_bytes")),
        _ => PyValueError::new_err(error.to_string()),
    }
}

/// Releases the interpreter for `call`, whose watcher lets Ctrl-C through and feeds `progress(done, total)`.
pub fn watched<T: Send>(
    py: Python,
    progress: Option<Py<PyAny>>,
    call: impl FnOnce(Watcher) -> nearwise::Result<T> + Send,
) -> PyResult<T> {
    let interruption = OnceLock::new();
    let report = |py: Python, Progress { done, total, .. }| {
        py.check_signals()?;
        progress.as_ref().map_or(Ok(()), |progress| progress.call1(py, (done, total)).map(drop))
    };
    let watcher = |now| match Python::try_attach(|py| report(py, now)) {
        Some(Err(error)) => {
            interruption.get_or_init(|| error);
            ControlFlow::Break(())
        }
        _ => ControlFlow::Continue(()),
    };
    let outcome = py.detach(|| call(&watcher));
    interruption.into_inner().map_or_else(|| outcome.map_err(raise), Err)
}
