//! A Python extension that runs Rust kernels on PyTorch tensors and NumPy arrays.

#[cfg(feature = "attention")]
mod attention;
mod faults;
mod operators;
mod scoped;

use pyo3::prelude::*;

#[pymodule]
fn rust_kernels(module: &Bound<PyModule>) -> PyResult<()> {
    scoped::add_functions(module)?;
    warpsmith::interop::python::add_operators(module)
}
