//! What there is to know about a device.

use std::fmt;

/// A back end. It prints as it is spelt in `WARPSMITH_DEVICE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// An NVIDIA GPU, through its driver.
    Cuda,
    /// Any vendor's GPU, through Vulkan.
    Vulkan,
    /// The host's cores.
    Cpu,
    /// The checker, which runs kernels on the host and reports their faults.
    Check,
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cuda => "cuda",
            Self::Vulkan => "vulkan",
            Self::Cpu => "cpu",
            Self::Check => "check",
        })
    }
}

/// The size and limits of a device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Properties {
    /// The product's name.
    pub name: String,
    /// The back end that drives it.
    pub kind: DeviceKind,
    /// Whether it is a GPU, and not the CPU or a driver that runs on the CPU.
    pub is_gpu: bool,
    /// Its number among that back end's devices.
    pub index: usize,
    /// Bytes of memory.
    pub total_memory: usize,
    /// The major and minor compute capability of a CUDA device.
    pub compute_capability: Option<(u32, u32)>,
    /// Streaming multiprocessors, or cores.
    pub multiprocessors: u32,
    /// The lanes in a warp.
    pub warp_size: u32,
    /// The most threads in a block.
    pub max_threads_per_block: u32,
    /// The largest block along each axis.
    pub max_block: [u32; 3],
    /// The largest grid along each axis.
    pub max_grid: [u32; 3],
    /// The most shared memory for a block, static and dynamic together, in bytes.
    pub max_shared_bytes: u32,
    /// Whether a large [`DeviceVec`](crate::DeviceVec) grows without copying, as long as the driver
    /// has addresses to reserve for it.
    pub virtual_memory: bool,
    /// Whether a thread may spin until another, which has started, gets on. Where this is not
    /// promised, threads meet only at barriers.
    pub forward_progress: bool,
    /// The factors that tiles multiply by Vulkan's cooperative matrices.
    pub cooperative_matrices: CooperativeMatrices,
}

/// Types of factors. Each set includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum CooperativeMatrices {
    /// No type, as on every back end but Vulkan.
    None,
    /// `f16`.
    F16,
    /// `f16` and `bf16`.
    F16AndBf16,
}

/// The memory of a device, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryInfo {
    /// All that the device has.
    pub total: usize,
    /// What could still be allocated. A dropped buffer counts once the work on it has finished.
    pub free: usize,
    /// What this program's live device buffers and vectors hold.
    pub used: usize,
}
