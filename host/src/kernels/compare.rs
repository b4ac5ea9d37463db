//! Compares the two compilations of a kernel.

use warpsmith_device::launch::KernelInfo;
use warpsmith_image::Kernel;

use crate::{Error, ErrorKind, Result};

/// Fails unless `kernel`, from the image named `image`, is the kernel that the host knows.
pub(super) fn check(host: &KernelInfo, kernel: &Kernel, image: &str) -> Result<()> {
    difference(host, kernel).map_or(Ok(()), |difference| {
        let message = format!(
            "cannot launch `{}`: the image `{image}` disagrees with this program: {difference}",
            kernel.instance
        );
        Err(Error::new(ErrorKind::Image, message))
    })
}

fn difference(host: &KernelInfo, kernel: &Kernel) -> Option<String> {
    const REBUILD: &str = "build the image again, from the same source and features";
    if host.params.len() != kernel.params.len() {
        let (there, here) = (kernel.params.len(), host.params.len());
        return Some(format!("the kernel has {there} parameters there and {here} here; {REBUILD}"));
    }
    if host.options != kernel.options {
        let (there, here) = (kernel.options, host.options);
        return Some(format!("its options are {there:?} there and {here:?} here; {REBUILD}"));
    }
    if host.fingerprint != kernel.fingerprint {
        return Some(format!("the kernel's source has changed; {REBUILD}"));
    }
    let (here, there) = host.params.iter().zip(&kernel.params).find(|(here, there)| {
        (here.layout, here.size, here.align, here.kind)
            != (there.layout, there.size, there.align, there.kind)
    })?;
    Some(format!(
        "the type of `{}` is laid out differently (passed as {} bytes aligned to {} there, {} \
         aligned to {} here); make it `#[repr(C)]` and the same under every `cfg`, and {REBUILD}",
        there.name, there.size, there.align, here.size, here.align
    ))
}
