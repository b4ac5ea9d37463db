//! What an operation needs of each of Candle's devices.

use std::cell::RefCell;

use candle_core::{Device, Error, Result, Storage, bail};
use warpsmith::Stream;

use crate::Element;
#[cfg(feature = "cuda")]
use crate::cuda;

thread_local! {
    static CPU_STREAM: RefCell<Option<Stream>> = const { RefCell::new(None) };
}

/// This thread's stream for `device`. Its work comes after all that Candle has queued by then.
pub fn stream(device: &Device) -> Result<Stream> {
    match device {
        Device::Cpu => CPU_STREAM.with_borrow_mut(|kept| match kept {
            Some(stream) => Ok(stream.clone()),
            None => Ok(kept.insert(cpu_stream().map_err(Error::msg)?).clone()),
        }),
        #[cfg(feature = "cuda")]
        Device::Cuda(device) => cuda::stream(device),
        #[cfg(not(feature = "cuda"))]
        Device::Cuda(_) => bail!("turn on the feature `cuda` of warpsmith-candle"),
        Device::Metal(_) => bail!("move it to the CPU, as Warpsmith has no back end for Metal"),
    }
}

fn cpu_stream() -> warpsmith::Result<Stream> {
    let name = if warpsmith::Device::is_checker_wanted()? { "check" } else { "cpu" };
    warpsmith::Device::open(name)?.stream()
}

/// Whether one [`stream`] serves both.
pub fn share_a_stream(a: &Device, b: &Device) -> bool {
    #[cfg(feature = "cuda")]
    if let (Device::Cuda(a), Device::Cuda(b)) = (a, b) {
        return cuda::identity(a) == cuda::identity(b);
    }
    a.same_device(b)
}

/// The address and the length of all of `storage`, which is ready on its device's [`stream`].
pub fn elements<T: Element>(storage: &Storage) -> Result<(*const T, usize)> {
    match storage {
        Storage::Cpu(storage) => storage.as_slice().map(|items| (items.as_ptr(), items.len())),
        #[cfg(feature = "cuda")]
        Storage::Cuda(storage) => cuda::elements(storage),
        _ => unreachable!("the device has a stream"),
    }
}

/// New storage, which is ready on the device's [`stream`], and its address. Moving it keeps that.
pub fn zeros<T: Element>(device: &Device, len: usize) -> Result<(Storage, *mut T)> {
    match device {
        Device::Cpu => {
            let mut items = Vec::new();
            items.try_reserve_exact(len).map_err(Error::msg)?;
            items.resize(len, T::from_f64(0.0));
            let address = items.as_mut_ptr();
            Ok((Storage::Cpu(T::to_cpu_storage_owned(items)), address))
        }
        #[cfg(feature = "cuda")]
        Device::Cuda(device) => cuda::zeros(device, len),
        _ => unreachable!("the device has a stream"),
    }
}
