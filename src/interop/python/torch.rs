//! What we ask of PyTorch. It is all found at run time, so an extension is tied to no version.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;

use super::capsule;
use crate::interop::dlpack::Tensor;
use crate::interop::dlpack::abi::DlDevice;

pub struct Torch {
    pub module: Py<PyAny>,
    tensor: Py<PyAny>,
    to_dlpack: Py<PyAny>,
    cuda: Py<PyAny>,
    native: Py<PyAny>,
    has_one_gpu: PyOnceLock<bool>,
}

impl Torch {
    /// PyTorch, if `tensor` is one of its tensors. It is never imported for this.
    pub fn of(tensor: &Bound<'_, PyAny>) -> PyResult<Option<&'static Self>> {
        static FOUND: PyOnceLock<Torch> = PyOnceLock::new();
        let py = tensor.py();
        let torch = match FOUND.get(py) {
            Some(torch) => torch,
            None => {
                let modules = py.import("sys")?.getattr("modules")?.cast_into::<PyDict>()?;
                match modules.get_item("torch")?.filter(|module| !module.is_none()) {
                    Some(module) => FOUND.get_or_try_init(py, || Self::new(module))?,
                    None => return Ok(None),
                }
            }
        };
        Ok(tensor.is_instance(torch.tensor.bind(py))?.then_some(torch))
    }

    fn new(module: Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self {
            tensor: module.getattr("Tensor")?.unbind(),
            to_dlpack: module.getattr("to_dlpack")?.unbind(),
            cuda: module.getattr("cuda")?.unbind(),
            native: module.getattr("_C")?.unbind(),
            has_one_gpu: PyOnceLock::new(),
            module: module.unbind(),
        })
    }

    /// Unlike `__dlpack__`, this takes a parameter, and orders no streams.
    pub fn import(&self, tensor: &Bound<'_, PyAny>) -> PyResult<Tensor> {
        capsule::open(self.to_dlpack.bind(tensor.py()).call1((tensor,))?)
    }

    /// The handle of the current stream, as Inductor's code gets it. The public way makes an object,
    /// which takes longer than a launch.
    pub fn current_stream(&self, py: Python<'_>, index: i32) -> PyResult<usize> {
        let getter = intern!(py, "_cuda_getCurrentRawStream");
        self.native.bind(py).call_method1(getter, (index,))?.extract()
    }

    /// Makes a GPU the current one for a while. Our launches would leave it so.
    pub fn enter<'py>(&self, py: Python<'py>, device: DlDevice) -> PyResult<DeviceGuard<'py>> {
        // `cuda.current_device` first sets CUDA up, which a tensor that is on it has done.
        let current = || self.native.bind(py).call_method0(intern!(py, "_cuda_getDevice"));
        let count = || self.cuda.bind(py).call_method0("device_count")?.extract::<i32>();
        if device.kind != DlDevice::CUDA
            || *self.has_one_gpu.get_or_try_init(py, || count().map(|count| count == 1))?
            || current()?.extract::<i32>()? == device.index
        {
            return Ok(DeviceGuard(None));
        }
        let manager = self.cuda.bind(py).call_method1("device", (device.index,))?;
        manager.call_method0("__enter__")?;
        Ok(DeviceGuard(Some(manager)))
    }
}

/// Goes back to the GPU that was current.
pub struct DeviceGuard<'py>(Option<Bound<'py, PyAny>>);

impl Drop for DeviceGuard<'_> {
    fn drop(&mut self) {
        if let Some(manager) = &self.0 {
            // This fails only on a lost device, which the next call reports.
            let _ = manager.call_method1("__exit__", (None::<i32>, None::<i32>, None::<i32>));
        }
    }
}
