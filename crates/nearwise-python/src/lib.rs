//! `nearwise._native`: conversions and errors between Python and [`nearwise::any`]. The public API is in
//! `python/nearwise`.

mod analysis;
mod answer;
mod calls;
mod compiled;
mod engine;
mod files;
mod function;
mod items;
mod request;

use pyo3::prelude::*;
use pyo3::types::PyTuple;

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    let py = module.py();
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("METHODS", PyTuple::new(py, Vec::from_iter(nearwise::Method::names()))?)?;
    module.add("METRICS", PyTuple::new(py, Vec::from_iter(nearwise::any::Metric::names()))?)?;
    module.add_function(wrap_pyfunction!(items::kilometres, module)?)?;
    module.add_function(wrap_pyfunction!(items::float_axes, module)?)?;
    module.add_function(wrap_pyfunction!(answer::untracked, module)?)?;
    module.add("NotAMetricError", py.get_type::<calls::NotAMetricError>())?;
    analysis::register(module)?;
    module.add_class::<engine::Engine>()?;
    module.add_class::<engine::Metric>()?;
    module.add_class::<engine::Moment>()?;
    module.add_class::<engine::Pages>()?;
    module.add_class::<files::Draft>()?;
    module.add_class::<files::File>()?;
    module.add_class::<items::Column>()?;
    module.add_class::<items::Windows>()?;
    module.add_class::<items::Pssm>()?;
    module.add_class::<answer::Costs>()
}
