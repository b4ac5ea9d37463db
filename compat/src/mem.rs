//! The device heap, and the sizes of shared memory.

#[cfg(target_arch = "nvptx64")]
use core::ffi::c_void;

/// The allocator on the driver's device heap, which `alloc` uses on the GPU.
#[cfg(target_arch = "nvptx64")]
pub use warpsmith_device::runtime::Heap as CUDAAllocator;

/// The allocator on the driver's device heap, which `alloc` uses on the GPU.
#[cfg(not(target_arch = "nvptx64"))]
pub struct CUDAAllocator;

/// The device heap.
#[cfg(target_arch = "nvptx64")]
pub static GLOBAL_ALLOCATOR: CUDAAllocator = CUDAAllocator;

#[cfg(target_arch = "nvptx64")]
unsafe extern "C" {
    /// Takes `size` bytes from the device heap, or gives null.
    pub fn malloc(size: usize) -> *mut c_void;
    /// Gives back what `malloc` gave.
    pub fn free(ptr: *mut c_void);
}

/// The bytes of dynamic shared memory that the launch asked for.
#[inline(always)]
pub fn dynamic_smem_size() -> u32 {
    warpsmith_device::sys::dynamic_shared_bytes()
}

/// The bytes of shared memory that the block has, static and dynamic.
#[inline(always)]
pub fn total_smem_size() -> u32 {
    ptx!([]
        let bytes;
        // SAFETY: it only reads a special register.
        unsafe { core::arch::asm!("mov.u32 {}, %total_smem_size;", out(reg32) bytes) };
        bytes
    )
}
