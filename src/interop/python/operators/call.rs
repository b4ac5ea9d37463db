//! One call of an operator: its checks, its outputs, and its work.

use std::fmt::Display;
use std::{env, ptr};

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::argument::{TensorKind, Value};
use super::dtypes::{self, Named};
use super::framework::{Framework, named};
use super::layout::Layout;
use super::shapes::{Size, Sizes};
use super::{Arguments, Instance, Operator, Param};
use crate::cuda;
use crate::interop::dlpack::abi::{DlDevice, READ_ONLY};
use crate::interop::dlpack::{Axes, Tensor};
use crate::interop::python::Exception;
use crate::interop::python::thread_stream::{Place, ThreadStream};

/// A tensor that the caller has passed.
struct Input<'py, T> {
    /// Among the parameters.
    index: usize,
    param: &'static Param,
    kind: TensorKind,
    object: Bound<'py, PyAny>,
    shape: Axes<Size<'py>>,
    details: T,
}

/// The arguments of a call.
struct Passed<'py, T> {
    framework: Framework<'py>,
    inputs: Vec<Input<'py, T>>,
    /// The scalars and the `None`s, each after its index.
    others: Vec<(usize, Bound<'py, PyAny>)>,
    sizes: Sizes<'py>,
}

impl<'py, T> Passed<'py, T> {
    /// Checks the shapes, which `inspect` gives with its own details of each tensor. `integer` reads a
    /// scalar that a shape may name.
    fn new(
        operator: &Operator,
        args: &Bound<'py, PyTuple>,
        inspect: impl Fn(&Framework<'py>, &str, &Bound<'py, PyAny>) -> PyResult<(Axes<Size<'py>>, T)>,
        integer: impl Fn(Bound<'py, PyAny>) -> PyResult<Size<'py>>,
    ) -> PyResult<Self> {
        let params = operator.params.iter().zip(operator.instances[0].kinds).enumerate();
        let params = params.filter(|(_, (param, _))| !param.is_output);
        if params.clone().count() != args.len() {
            return Err(PyTypeError::new_err("pass an argument for each parameter"));
        }
        let (mut framework, mut inputs, mut others) = (None, Vec::new(), Vec::new());
        let mut sizes = Sizes::new(args.py());
        for ((index, (param, kind)), object) in params.zip(args) {
            let is_absent = kind.is_optional && object.is_none();
            if let Some(kind) = kind.tensor.filter(|_| !is_absent) {
                let framework = match &framework {
                    Some(framework) => framework,
                    None => framework.insert(Framework::of(param.name, object.clone())?),
                };
                let (shape, details) = inspect(framework, param.name, &object)?;
                inputs.push(Input { index, param, kind, object, shape, details });
                continue;
            } else if kind.python == "int" && !is_absent {
                let refusal = |error| named(args.py(), param.name, "cannot be an `i64`", error);
                sizes.set(param.name, &integer(object.clone()).map_err(refusal)?);
            }
            others.push((index, object));
        }
        inputs.iter().try_for_each(|it| sizes.learn(it.param, it.kind.form.rank(), &it.shape))?;
        inputs.iter().try_for_each(|it| sizes.check(it.param, &it.shape))?;
        let framework = framework.ok_or_else(|| PyTypeError::new_err("pass a tensor"))?;
        Ok(Self { framework, inputs, others, sizes })
    }

    /// Checks that all are on the first tensor's device.
    fn check_devices<D: PartialEq + Display>(&self, device: impl Fn(&T) -> D) -> PyResult<()> {
        let (first, wanted) = (self.framework.name, device(&self.inputs[0].details));
        match self.inputs.iter().find(|input| device(&input.details) != wanted) {
            Some(Input { param, details, .. }) => Err(PyValueError::new_err(format!(
                "`{}` is on device {}, and `{first}` is on {wanted}; move it there",
                param.name,
                device(details)
            ))),
            None => Ok(()),
        }
    }

    /// A new tensor for parameter `index`.
    fn empty(
        &self,
        instance: &Instance,
        index: usize,
        shape: Axes<Size<'py>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let dtype = |index| kind_of(instance, index).dtype;
        let is_unlike = dtype(index) != dtype(self.inputs[0].index);
        self.framework.empty(shape, is_unlike.then(|| dtype(index)))
    }

    /// The new outputs, each after its index.
    fn outputs(
        &self,
        operator: &Operator,
        instance: &Instance,
    ) -> PyResult<Vec<(usize, Bound<'py, PyAny>)>> {
        let outputs = operator.params.iter().enumerate().filter(|(_, param)| param.is_output);
        let make =
            |(index, param)| Ok((index, self.empty(instance, index, self.sizes.shape_of(param)?)?));
        outputs.map(make).collect()
    }
}

fn kind_of(instance: &Instance, index: usize) -> TensorKind {
    instance.kinds[index].tensor.expect("the parameter is a tensor")
}

fn returned<'py>(
    py: Python<'py>,
    outputs: Vec<(usize, Bound<'py, PyAny>)>,
) -> PyResult<Bound<'py, PyAny>> {
    let mut outputs = outputs.into_iter().map(|(_, output)| output);
    match outputs.len() {
        0 | 1 => Ok(outputs.next().unwrap_or_else(|| py.None().into_bound(py))),
        _ => Ok(PyTuple::new(py, outputs)?.into_any()),
    }
}

/// Gives the outputs for tensors that have no memory, by which PyTorch traces a program.
pub fn trace<'py>(operator: &Operator, args: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
    let inspect = |_: &_, _: &str, object: &Bound<'py, PyAny>| {
        let shape = object.getattr("shape")?.try_iter()?.map(|size| Size::traced(size?));
        let details = (Named::of(object)?, object.getattr("device")?.to_string());
        Ok((shape.collect::<PyResult<_>>()?, details))
    };
    let passed = Passed::new(operator, args, inspect, Size::traced)?;
    passed.check_devices(|(_, device)| device.clone())?;
    let instance =
        dtypes::choose(operator, passed.inputs.iter().map(|it| (it.index, &it.details.0)))?;
    returned(args.py(), passed.outputs(operator, instance)?)
}

/// Runs the operator. PyTorch's dispatcher has dealt with all but plain tensors.
pub fn run<'py>(operator: &Operator, args: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
    let py = args.py();
    let inspect = |framework: &Framework<'py>, name: &str, object: &_| {
        let tensor = framework.import(name, object)?;
        let shape = tensor.shape().iter().map(|&size| Size::Known(size as i64)).collect();
        Ok((shape, (Layout::of(&tensor), tensor)))
    };
    let passed = Passed::new(operator, args, inspect, |object| object.extract().map(Size::Known))?;
    let Passed { framework, inputs, others, .. } = &passed;
    passed.check_devices(|(_, tensor)| tensor.dl_device)?;
    let instance =
        dtypes::choose(operator, inputs.iter().map(|it| (it.index, it.details.1.data_type)))?;

    let dl_device = inputs[0].details.1.dl_device;
    let _device = framework.torch.map(|torch| torch.enter(py, dl_device)).transpose()?;
    let place =
        match Place::of(py, format_args!("`{}`", framework.name), dl_device, framework.torch)? {
            Place::Device(_) if crate::Device::is_checker_wanted().map_err(Exception::from)? => {
                Place::Checker
            }
            place => place,
        };
    let current = ThreadStream::at(place)?;

    // Each is replaced by a tensor, or by what was passed.
    let none = |param: &Param| (param.name, Value::Object(py.None().into_bound(py)));
    let mut values = Vec::from_iter(operator.params.iter().map(none));
    others.iter().for_each(|(index, object)| values[*index].1 = Value::Object(object.clone()));
    // The new tensors, which these keep allocated.
    let mut held = Vec::new();
    let mut adopt = |index: usize, object: &Bound<'py, PyAny>| {
        let (kind, tensor) =
            (kind_of(instance, index), framework.import(operator.params[index].name, object)?);
        let layout = Layout::of(&tensor).fit(kind.form);
        let layout =
            layout.filter(|_| tensor.dl_device == dl_device && tensor.data_type == kind.dtype);
        held.push(tensor);
        layout.ok_or_else(|| PyValueError::new_err("`new_empty` has made an unusable tensor"))
    };

    let mut written_copies = Vec::new();
    for input in inputs {
        let in_place = stands_apart(input, inputs)?.then(|| input.details.0.fit(input.kind.form));
        let layout = match in_place.flatten() {
            Some(layout) => layout,
            None => {
                let copy = passed.empty(instance, input.index, input.shape.clone())?;
                framework.copy(&input.object, &copy)?;
                written_copies.extend(input.kind.is_written.then(|| (copy.clone(), &input.object)));
                adopt(input.index, &copy)?
            }
        };
        values[input.index].1 = Value::Tensor(layout, kind_of(instance, input.index));
    }
    let outputs = passed.outputs(operator, instance)?;
    for (index, output) in &outputs {
        let layout = adopt(*index, output)?;
        if dl_device.kind == DlDevice::CPU {
            // The host may not read memory that was never written. As floats these bits are NaN, so
            // that a test shows the elements that a kernel forgets.
            let start = ptr::with_exposed_provenance_mut::<u8>(layout.address);
            // SAFETY: the tensor is new, dense, and in the host's memory.
            unsafe { start.write_bytes(0xff, layout.bytes()) };
        }
        values[*index].1 = Value::Tensor(layout, kind_of(instance, *index));
    }

    let stream = &current.stream;
    let work = || {
        stream.borrow(|borrower| {
            // SAFETY: each tensor has its kind's dtype and is on the stream's device, and one that is
            // written is writable and meets no other. They are held until the work has ended, or else
            // the stream is PyTorch's current one, in whose order it writes and frees them.
            (instance.run)(&mut unsafe { Arguments::new(stream, borrower, &values) })
        })
    };
    finish(py, &current, work)?;
    written_copies.iter().try_for_each(|(copy, original)| framework.copy(copy, original))?;
    returned(py, outputs)
}

/// Whether `input` can be used where it lies, as far as the others go. Fails if it is written, and
/// may not be.
fn stands_apart(
    input: &Input<'_, (Layout, Tensor)>,
    inputs: &[Input<'_, (Layout, Tensor)>],
) -> PyResult<bool> {
    let (name, (layout, tensor)) = (input.param.name, &input.details);
    let refuse =
        |problem: &str| Err(PyValueError::new_err(format!("`{name}` {problem}; pass a copy")));
    if !input.kind.is_written {
        return Ok(true);
    } else if tensor.flags & READ_ONLY != 0 {
        return refuse("is read-only");
    } else if !layout.is_nested() {
        return refuse("is written, and at its strides its own elements may overlap");
    }
    let others = inputs.iter().filter(|other| other.index != input.index);
    let mut neighbours = others.filter(|other| layout.spans_meet(&other.details.0));
    match neighbours.clone().find(|other| !layout.alternates_with(&other.details.0)) {
        Some(other) => {
            refuse(&format!("is written, and shares memory with `{}`", other.param.name))
        }
        None => Ok(neighbours.next().is_none()),
    }
}

/// Runs `work` in such a way that nobody can take the results of a panic for good ones.
fn finish(
    py: Python<'_>,
    current: &ThreadStream,
    work: impl FnOnce() -> Result<(), Exception>,
) -> Result<(), Exception> {
    /// Waits even if the operator's own code panics, since its tensors are then freed.
    struct Wait<'a>(Python<'a>, &'a ThreadStream);
    impl Drop for Wait<'_> {
        fn drop(&mut self) {
            let _ = self.1.wait(self.0);
        }
    }

    if current.is_torch && (!is_set("CUDA_LAUNCH_BLOCKING", "1") || current.is_captured()) {
        return cuda::with_traps(&current.stream, work)?;
    }
    let guard = Wait(py, current);
    let outcome = work();
    std::mem::forget(guard);
    let waited = current.wait(py);
    outcome.and(waited.map_err(Exception::from))
}

fn is_set(variable: &str, value: &str) -> bool {
    env::var_os(variable).is_some_and(|found| found == value)
}
