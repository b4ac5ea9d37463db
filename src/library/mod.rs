//! The library of tuned kernels.
//!
//! Each operation is a method of a [`Stream`](crate::Stream) or a [`Recorder`](crate::Recorder),
//! through the traits in [`prelude`]. The library loads itself on a device when it is first used.

pub mod gemm;
mod primitives;
mod rows;

pub use primitives::*;
pub use warpsmith_kernels::{Float, Philox, bf16, f16, instantiate_gemm, instantiate_primitives};

use warpsmith_kernels::primitives::tiling::MAX_WARPS;

use crate::{Enqueue, Error, ErrorKind, Properties, include_kernels};

/// The traits that hold the library's operations.
pub mod prelude {
    pub use super::gemm::Gemm;
    pub use super::rows::Normalize;
    pub use super::{Histogram, Moves, Random, Reduce, Scan, Select, Sort};
}

/// Lets launches on `on` find the kernels. Each operation starts with this.
fn offer_kernels(on: &impl Enqueue) {
    on.device().load_lazily(include_kernels!("warpsmith-primitives"));
}

/// The same for operations on matrices. Their kernels for 16-bit types gain from newer GPUs, and so
/// have an image of their own, which is built for several architectures.
fn offer_matrix_kernels(on: &impl Enqueue) {
    offer_kernels(on);
    on.device().load_lazily(include_kernels!("warpsmith-kernels"));
}

/// The threads in a block that suit any vendor's GPU, or few enough coroutines for the CPU.
fn portable_block_size(device: &Properties) -> usize {
    let tuned = if device.is_gpu { 256 } else { 128 };
    tuned.min(most_threads(device)).min(MAX_WARPS * device.warp_size as usize)
}

/// The largest one-dimensional block whose size is a power of two.
fn most_threads(device: &Properties) -> usize {
    1 << device.max_threads_per_block.min(device.max_block[0]).ilog2()
}

#[cold]
fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_block_has_no_more_warps_or_threads_than_it_may() {
        let mut device = crate::Device::open("cpu").unwrap().properties().clone();
        device.is_gpu = true;
        for (lanes, threads, width, expected) in
            [(32, 1024, 1024, 256), (4, 1024, 1024, 128), (8, 192, 192, 128), (16, 256, 128, 128)]
        {
            (device.warp_size, device.max_threads_per_block) = (lanes, threads);
            device.max_block[0] = width;
            assert_eq!(super::portable_block_size(&device), expected);
        }
    }

    #[test]
    fn no_kernel_keeps_an_array_in_local_memory() {
        for ptx in [
            include_str!(concat!(env!("WARPSMITH_IMAGE_warpsmith-kernels"), ".ptx")),
            include_str!(concat!(env!("WARPSMITH_IMAGE_warpsmith-primitives"), ".ptx")),
        ] {
            let entries = Vec::from_iter(ptx.split(".entry ").skip(1));
            assert!(entries.len() > 10);
            for entry in entries {
                let body = entry.split("\n}\n").next().unwrap();
                assert!(!body.contains(".local"), "{}", entry.lines().next().unwrap());
            }
        }
    }
}
