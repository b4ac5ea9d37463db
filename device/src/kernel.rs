use warpsmith_image::abi::{KernelOptions, ParamInfo};
/// # Safety
/// Only `#[kernel]` implements it.
#[doc(hidden)]
pub unsafe trait Kernel: 'static {
    const NAME: &'static str;
    const PARAMS: &'static [ParamInfo];
    const FINGERPRINT: u64;
    const OPTIONS: KernelOptions;
}
