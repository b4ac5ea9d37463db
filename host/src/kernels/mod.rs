//! From a call to a launch: finding the kernel, checking it, and sizing the grid.

mod compare;
mod dims;
mod entries;
mod footprint;
mod images;
mod instance;
mod origin;
mod registry;

use std::borrow::Cow;
use std::fmt;

use warpsmith_device::launch::Use;
use warpsmith_device::{Call, Shape};

pub(crate) use footprint::{Footprint, Statics};
pub(crate) use registry::Registry;

use crate::backend::Launch;
use crate::memory::Memory;
use crate::{Device, Error, Result};

/// A compiled kernel crate, as `include_kernels!` gives it and [`Device::load`] takes it.
#[derive(Clone, Copy)]
pub struct Kernels(&'static [u8]);

impl Kernels {
    /// An image that the builder wrote.
    ///
    /// # Safety
    /// The code in the image will run. If `bytes` are a well-formed image at all, they are one that
    /// the builder made from the kernel crate that this program is linked with.
    pub const unsafe fn from_bytes(bytes: &'static [u8]) -> Self {
        Self(bytes)
    }

    /// The image's stored form.
    pub const fn as_bytes(self) -> &'static [u8] {
        self.0
    }
}

impl fmt::Debug for Kernels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernels({} bytes)", self.0.len())
    }
}

/// Checks a call, and gives its launch on `device`, or `None` if that has no threads.
pub(crate) fn prepare<'c>(
    device: &Device,
    call: &'c Call<'_>,
    shape: Shape,
) -> Result<Option<(Launch<'c>, &'static Footprint)>> {
    let mut prepared = None;
    with_prepared(device, call, &shape, |launch, footprint| {
        prepared = Some((launch.clone(), footprint));
        Ok(())
    })?;
    Ok(prepared)
}

/// The same for `action`, which does not run if there are no threads. Moving a launch would stall the
/// processor, since its parts have just been stored one by one.
#[inline(always)]
pub(crate) fn with_prepared<'c>(
    device: &Device,
    call: &'c Call<'_>,
    shape: &Shape,
    action: impl FnOnce(&Launch<'c>, &'static Footprint) -> Result<()>,
) -> Result<()> {
    let args = arguments(device, call)?;
    let kernel = device.0.kernels.find(call.kernel())?;
    let dims = match kernel.lines.dims(shape) {
        Some(dims) => dims,
        None => match dims::resolve(kernel, device.0.properties, *shape)? {
            Some(dims) => dims,
            None => return needs_no_threads(call),
        },
    };
    let mut launch = Launch { function: &*kernel.function, args, dims };
    entries::choose(&kernel.lean, call, &mut launch);
    action(&launch, kernel.footprint(device))
}

#[cold]
fn needs_no_threads(call: &Call<'_>) -> Result<()> {
    let Some(used) = call.uses().iter().find(|used| used.has_pieces) else { return Ok(()) };
    let problem = "it has elements to write, and the launch has no threads; launch at least one, \
                   or pass an empty slice";
    Err(bad_argument(call, call.kernel().params[used.param as usize].name.as_str(), problem))
}

/// The call's argument bytes, if `device` can take them.
#[inline]
pub(crate) fn arguments<'c>(
    device: &Device,
    call: &'c Call<'_>,
) -> Result<Cow<'c, [std::mem::MaybeUninit<u8>]>> {
    let bytes = call.bytes().map_err(|error| bad_argument(call, error.param, &error.problem))?;
    for used in call.uses() {
        if used.memory.downcast_ref::<Memory>().is_none_or(|memory| memory.device != *device) {
            return Err(wrong_device(device, call, used));
        }
    }
    Ok(Cow::Borrowed(bytes))
}

#[cold]
fn wrong_device(device: &Device, call: &Call<'_>, used: &Use<'_>) -> Error {
    let problem = match used.memory.downcast_ref::<Memory>() {
        Some(memory) => format!(
            "it is on another device, {}, and the stream is on {device}; bring it over with \
             `copy_peer`",
            memory.device
        ),
        None => "it is cust's memory, which only a launch on a stream can take; for a sequence or \
                 the tuner, use `interop::cust::borrow`"
            .to_owned(),
    };
    bad_argument(call, call.kernel().params[used.param as usize].name.as_str(), &problem)
}

#[cold]
pub(crate) fn bad_argument(call: &Call<'_>, param: &str, problem: &str) -> Error {
    let kernel = call.kernel().name;
    Error::invalid(format!("cannot launch `{kernel}` with this `{param}`: {problem}"))
}
