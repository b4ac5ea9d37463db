//! Our buffers as Python objects.

use std::ptr;

use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyTuple};

use super::capsule::{self, LEGACY_STREAM};
use super::{Exception, Number};
use crate::interop::dlpack::Tensor;
use crate::interop::dlpack::abi::{DlDevice, Legacy, Versioned};
use crate::{Device, DeviceBuffer, Result, Stream, cuda};

/// The consumer orders its work by itself.
const NO_STREAM: isize = -1;
const PER_THREAD_STREAM: isize = 2;

/// A buffer that `torch.from_dlpack`, `numpy.from_dlpack` and their like take without a copy.
#[pyclass(frozen, module = "warpsmith")]
#[derive(Debug)]
pub struct Array {
    tensor: Tensor,
    device: Device,
}

impl Array {
    /// Gives away `buffer` with a row-major `shape`. Whoever takes it waits for the work that
    /// `stream` has now, and all other work on the buffer. Failed data gives its error here, so this
    /// waits for the kernels that are writing the buffer.
    pub fn new<T: Number>(
        stream: &Stream,
        buffer: DeviceBuffer<T>,
        shape: &[usize],
    ) -> Result<Self> {
        let tensor = Tensor::from_buffer(stream, buffer, shape)?;
        Ok(Self { tensor, device: stream.device().clone() })
    }

    fn make_ready(&self, py: Python<'_>, stream: isize) -> Result<()> {
        let ready = self.tensor.ready.as_ref().expect("it was made from a buffer");
        match (self.tensor.dl_device.kind, stream) {
            (DlDevice::CUDA, NO_STREAM) => Ok(()),
            (DlDevice::CUDA, handle) if handle != PER_THREAD_STREAM => {
                let handle = ptr::with_exposed_provenance_mut(handle as usize);
                // SAFETY: by the protocol it is a stream that lives during this call, after which
                // nothing of ours refers to it.
                unsafe { cuda::borrow_stream(&self.device, handle, ()) }?.wait(ready)
            }
            _ => py.detach(|| ready.synchronize()),
        }
    }
}

#[pymethods]
impl Array {
    #[pyo3(signature = (*, stream=None, max_version=None, dl_device=None, copy=None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<isize>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(i32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        if copy == Some(true) || dl_device.is_some_and(|asked| asked != self.__dlpack_device__()) {
            let message = format!("{:?} can only be shared as it is; copy the result", self.tensor);
            return Err(PyBufferError::new_err(message));
        }
        self.make_ready(py, stream.unwrap_or(LEGACY_STREAM as isize)).map_err(Exception::from)?;
        match max_version {
            Some((1.., _)) => capsule::export::<Versioned>(py, &self.tensor),
            _ => capsule::export::<Legacy>(py, &self.tensor),
        }
    }

    fn __dlpack_device__(&self) -> (i32, i32) {
        (self.tensor.dl_device.kind, self.tensor.dl_device.index)
    }

    /// The length of each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.tensor.shape())
    }

    fn __repr__(&self) -> String {
        format!("{:?}", self.tensor)
    }
}
