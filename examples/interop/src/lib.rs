//! What the examples share.

use std::process;

use warpsmith::prelude::*;
use warpsmith::{DeviceKind, Result};

/// Ends the program with the status that `cargo xtask test` shows as skipped.
pub fn skip(reason: &str) -> ! {
    println!("skipped: {reason}");
    process::exit(77)
}

/// The best device, with this package's kernels loaded.
pub fn device() -> Result<Device> {
    let device = Device::best()?;
    device.load(include_kernels!("kernels"))?;
    println!("on {}", device.name());
    Ok(device)
}

/// The same, for an example that needs CUDA.
pub fn cuda_device() -> Result<Device> {
    let device = device()?;
    if device.kind() != DeviceKind::Cuda {
        skip("this example needs a CUDA device");
    }
    Ok(device)
}
