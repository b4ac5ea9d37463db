use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use warpsmith_image::abi::{KernelOptions, ParamInfo};

use crate::cpu::Entries;
use crate::kernel::{Kernel, MARKER};
use crate::position::ThreadPosition;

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
    pub package: &'static str,
    pub cfgs: &'static str,
    pub params: &'static [ParamInfo],
    pub fingerprint: u64,
    pub options: KernelOptions,
    pub cpu: Entries,
    pub is_lean: unsafe fn(packed: *const u8, grid: &[u32; 3], block: &[u32; 3]) -> bool,
}

impl KernelInfo {
    pub const fn of<K: Kernel>() -> &'static Self {
        const {
            &Self {
                name: K::NAME,
                instance: instance_name::<K>,
                id: core::any::TypeId::of::<K>,
                package: K::PACKAGE,
                cfgs: K::CFGS,
                params: K::PARAMS,
                fingerprint: K::FINGERPRINT,
                options: K::OPTIONS,
                cpu: Entries::of::<K>(),
                is_lean: is_lean::<K>,
            }
        }
    }
}

/// # Safety
/// As for [`Kernel::is_lean`].
unsafe fn is_lean<K: Kernel>(packed: *const u8, grid: &[u32; 3], block: &[u32; 3]) -> bool {
    (const { K::OPTIONS.lean_axes() }..3).all(|axis| grid[axis] == 1 && block[axis] == 1)
        // SAFETY: the caller's promise.
        && unsafe { K::is_lean(packed, ThreadPosition::first(*grid, *block)) }
}

fn instance_name<K>() -> &'static str {
    without_marker(core::any::type_name::<K>())
}

fn without_marker(type_name: &'static str) -> &'static str {
    static NAMES: Mutex<BTreeMap<&str, &str>> = Mutex::new(BTreeMap::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    names.entry(type_name).or_insert_with(|| type_name.replacen(MARKER, "", 1).leak())
}
