use warpsmith_device::hardware::{arch, require_arch};
use warpsmith_device::prelude::*;

/// Sums `value` over the warp.
///
/// # Safety
/// All the lanes of a full warp call it together.
pub unsafe fn warp_sum(value: u32) -> u32 {
    if arch() >= 80 {
        require_arch(80, "`redux.sync`");
        // SAFETY: every lane in the mask takes part, and no memory is touched.
        #[cfg(target_arch = "nvptx64")]
        unsafe {
            let sum;
            core::arch::asm!(
                "redux.sync.add.u32 {sum}, {value}, 0xffffffff;",
                sum = out(reg32) sum,
                value = in(reg32) value,
                options(nomem),
            );
            return sum;
        }
    }
    warp::reduce(value, u32::wrapping_add)
}

#[kernel(block = 32)]
pub fn sum_ranks(sums: Disjoint<u32>) {
    // SAFETY: a block is made of full warps, and no branch comes before the call.
    let sum = unsafe { warp_sum(thread::rank() as u32) };
    for (_, out) in sums {
        *out = sum;
    }
}
