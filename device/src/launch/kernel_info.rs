use warpsmith_image::abi::{KernelOptions, ParamInfo};

use crate::cpu::Entries;
use crate::kernel::Kernel;

/// A kernel as the host compilation saw it.
///
/// One kernel may have several of these at different addresses, but two kernels never share one.
#[doc(hidden)]
#[derive(Debug)]
pub struct KernelInfo {
    /// The function's bare name.
    pub name: &'static str,
    /// Its path with generic arguments, which names it in an image.
    pub instance: fn() -> &'static str,
    pub id: fn() -> core::any::TypeId,
    pub params: &'static [ParamInfo],
    pub fingerprint: u64,
    pub options: KernelOptions,
    pub cpu: Entries,
}

impl KernelInfo {
    pub const fn of<K: Kernel>() -> &'static Self {
        const {
            &Self {
                name: K::NAME,
                instance: core::any::type_name::<K>,
                id: core::any::TypeId::of::<K>,
                params: K::PARAMS,
                fingerprint: K::FINGERPRINT,
                options: K::OPTIONS,
                cpu: Entries::of::<K>(),
            }
        }
    }
}
