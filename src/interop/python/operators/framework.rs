//! The two libraries whose tensors an operator takes.

use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyTuple};

use super::shapes::Size;
use crate::interop::dlpack::{Axes, Tensor};
use crate::interop::number::DataType;
use crate::interop::python::capsule;
use crate::interop::python::torch::Torch;

/// The library of a call's first tensor, whose device the outputs take too.
pub struct Framework<'py> {
    pub name: &'static str,
    pub first: Bound<'py, PyAny>,
    /// `None` for NumPy.
    pub torch: Option<&'static Torch>,
}

impl<'py> Framework<'py> {
    pub fn of(name: &'static str, first: Bound<'py, PyAny>) -> PyResult<Self> {
        Ok(Self { name, torch: Torch::of(&first)?, first })
    }

    pub fn import(&self, name: &str, object: &Bound<'py, PyAny>) -> PyResult<Tensor> {
        let py = object.py();
        let tensor = match self.torch {
            Some(torch) => torch.import(object),
            None if is_numpy(object)? => capsule::request(object, &PyDict::new(py)),
            None => {
                let wanted = match self.name {
                    first if first == name => "a PyTorch tensor or a NumPy array".into(),
                    first => format!("a NumPy array, as for `{first}`"),
                };
                let given = object.get_type().name()?;
                return Err(PyTypeError::new_err(format!("`{name}` is a {given}; pass {wanted}")));
            }
        };
        tensor.map_err(|error| named(py, name, "is not a plain tensor of numbers", error))
    }

    /// A dense tensor whose elements have not been set. Without a `dtype`, it has the first tensor's.
    pub fn empty(
        &self,
        shape: Axes<Size<'py>>,
        dtype: Option<DataType>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = self.first.py();
        let (shape, dtype) = (PyTuple::new(py, shape)?, dtype.map(|dtype| dtype.to_string()));
        match (self.torch, dtype) {
            (Some(_), None) => self.first.call_method1(intern!(py, "new_empty"), (shape,)),
            (Some(torch), Some(dtype)) => {
                let options = [("dtype", torch.module.getattr(py, dtype)?)].into_py_dict(py)?;
                self.first.call_method(intern!(py, "new_empty"), (shape,), Some(&options))
            }
            (None, None) => {
                py.import("numpy")?.call_method1("empty", (shape, self.first.getattr("dtype")?))
            }
            (None, Some(dtype)) => py.import("numpy")?.call_method1("empty", (shape, dtype)),
        }
    }

    pub fn copy(&self, from: &Bound<'py, PyAny>, to: &Bound<'py, PyAny>) -> PyResult<()> {
        to.set_item(to.py().Ellipsis(), from)
    }
}

fn is_numpy(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    match object.py().import("numpy") {
        Ok(numpy) => object.is_instance(&numpy.getattr("ndarray")?),
        Err(_) => Ok(false),
    }
}

/// Says which argument an `error` of its conversion is about.
pub fn named(py: Python<'_>, name: &str, problem: &str, error: PyErr) -> PyErr {
    let message = format!("`{name}` {problem}: {}", error.value(py));
    if error.is_instance_of::<PyOverflowError>(py) {
        PyValueError::new_err(message)
    } else {
        PyTypeError::new_err(message)
    }
}
