//! The stream that a Python thread's work goes on.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ptr;
use std::rc::Rc;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::Exception;
use crate::interop::dlpack::abi::DlDevice;
use crate::{Device, Event, Result, Stream, cuda};

/// A device, and the handle of a stream of PyTorch's if it is one of those.
type Key = (String, Option<usize>);

thread_local! {
    static STREAMS: RefCell<HashMap<Key, Rc<ThreadStream>>> = RefCell::default();
}

pub struct ThreadStream {
    pub stream: Stream,
    pub dl_device: DlDevice,
    /// Whether it is one of PyTorch's streams.
    pub is_torch: bool,
    /// Follows work that nobody has waited for.
    unchecked: RefCell<Option<Event>>,
}

impl ThreadStream {
    /// This thread's stream for work on `tensor`. Fails if earlier work on it is known to have panicked.
    pub fn of(tensor: &Bound<'_, PyAny>) -> Result<Rc<Self>, Exception> {
        let dl_device = dl_device_of("the tensor", tensor)?;
        let theirs = match (dl_device.kind, torch_of(tensor)?) {
            (DlDevice::CUDA, Some(torch)) => {
                Some(torch.getattr("cuda")?.call_method1("current_stream", (dl_device.index,))?)
            }
            (DlDevice::CUDA | DlDevice::CPU, _) => None,
            _ => {
                let message =
                    format!("the tensor is on {dl_device}; move it to a CUDA device or the CPU");
                return Err(PyValueError::new_err(message).into());
            }
        };
        let handle =
            theirs.as_ref().map(|stream| stream.getattr("cuda_stream")?.extract()).transpose()?;

        let key = (dl_device.to_string(), handle);
        if let Some(current) = STREAMS.with_borrow(|streams| streams.get(&key).cloned()) {
            current.check()?;
            return Ok(current);
        }
        let device = Device::open(&key.0)?;
        let stream = match handle.zip(theirs) {
            // SAFETY: PyTorch never destroys its streams, and does not use the per-thread one.
            Some((handle, theirs)) => unsafe {
                cuda::borrow_stream(
                    &device,
                    ptr::with_exposed_provenance_mut(handle),
                    theirs.unbind(),
                )
            },
            None => device.stream(),
        }?;
        let current =
            Rc::new(Self { stream, dl_device, is_torch: handle.is_some(), unchecked: None.into() });
        STREAMS.with_borrow_mut(|streams| streams.insert(key, Rc::clone(&current)));
        Ok(current)
    }

    /// Waits for all of its work, while other Python threads run.
    pub fn wait(&self, py: Python<'_>) -> Result<()> {
        let stream = &self.stream;
        self.unchecked.take();
        py.detach(|| stream.synchronize())
    }

    /// Arranges for a later call to notice a panic in the work so far.
    pub fn watch(&self) -> Result<()> {
        // An older event is kept, since a host that runs ahead would never see the latest done.
        if self.unchecked.borrow().is_none() {
            self.unchecked.replace(Some(self.stream.event()?));
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        let done = self.unchecked.borrow_mut().take_if(|event| event.is_done().unwrap_or(true));
        done.map_or(Ok(()), |event| event.synchronize())
    }
}

/// Waits for all the work that this thread has queued by [`scope`](super::scope), and raises a
/// kernel's panic. Add it to your module.
#[pyfunction]
pub fn synchronize(py: Python<'_>) -> PyResult<()> {
    let streams: Vec<_> = STREAMS.with_borrow(|streams| streams.values().cloned().collect());
    Ok(streams.iter().try_for_each(|current| current.wait(py)).map_err(Exception::from)?)
}

pub fn dl_device_of(name: &str, tensor: &Bound<'_, PyAny>) -> PyResult<DlDevice> {
    let Some(method) = tensor.getattr_opt(intern!(tensor.py(), "__dlpack_device__"))? else {
        return Err(PyTypeError::new_err(format!(
            "{name} is a {}; pass a PyTorch tensor, a NumPy array, or another object with `__dlpack__`",
            tensor.get_type().name()?
        )));
    };
    let (kind, index) = method.call0()?.extract()?;
    Ok(DlDevice { kind, index }.normal())
}

/// The module `torch`, if `tensor` is one of its tensors. It is never imported for this.
pub fn torch_of<'py>(tensor: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
    let py = tensor.py();
    let modules = py.import(intern!(py, "sys"))?.getattr(intern!(py, "modules"))?;
    let Some(torch) = modules.cast_into::<PyDict>()?.get_item(intern!(py, "torch"))? else {
        return Ok(None);
    };
    Ok(tensor.is_instance(&torch.getattr(intern!(py, "Tensor"))?)?.then_some(torch))
}
