//! Running a long call without the interpreter, and raising its errors.

use std::ops::ControlFlow;
use std::sync::OnceLock;

use nearwise::{Error, Progress, Watcher};
use pyo3::exceptions::{PyMemoryError, PyOSError, PyValueError};
use pyo3::prelude::*;

pyo3::create_exception!(
    nearwise,
    NotAMetricError,
    PyValueError,
    "A function breaks the axioms that were assumed of it, on the items at `positions`."
);

pub fn raise(error: Error) -> PyErr {
    match error {
        Error::TooLarge { .. } => PyMemoryError::new_err(format!("{error}, or raise max_result_bytes")),
        Error::NotAMetric { positions, cause } => Python::attach(|py| {
            let error = NotAMetricError::new_err(cause);
            let noted = error.value(py).setattr("positions", positions);
            noted.err().unwrap_or(error)
        }),
        Error::Function(ref cause) if let Some(error) = cause.get().downcast_ref::<PyErr>() => {
            Python::attach(|py| error.clone_ref(py))
        }
        Error::Io { ref name, ref cause } if let Some(cause) = cause.get().downcast_ref::<std::io::Error>() => {
            // With its number, Python picks the subclass.
            match cause.raw_os_error().filter(|_| cfg!(unix)) {
                Some(number) => {
                    let words = cause.to_string().replace(&format!(" (os error {number})"), "");
                    PyOSError::new_err((number, words, name.clone()))
                }
                None => std::io::Error::new(cause.kind(), error.to_string()).into(),
            }
        }
        _ => PyValueError::new_err(error.to_string()),
    }
}

/// Releases the interpreter for `call`, whose watcher lets Ctrl-C through and feeds `progress(done, total)`.
///
/// An `inline` call keeps it instead, as it runs Python code on this thread, and would wait for it at every distance.
pub fn watched<T: Send>(
    py: Python,
    inline: bool,
    progress: Option<Py<PyAny>>,
    call: impl FnOnce(Watcher) -> nearwise::Result<T> + Send,
) -> PyResult<T> {
    let interruption = OnceLock::new();
    let report = |py: Python, Progress { done, total, .. }| {
        if inline {
            // Other threads get their turn even while no Python code runs.
            py.detach(|| ());
        }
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
    let outcome = if inline { call(&watcher) } else { py.detach(|| call(&watcher)) };
    interruption.into_inner().map_or_else(|| outcome.map_err(raise), Err)
}
