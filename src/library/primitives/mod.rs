//! The general primitives.

mod erase;
mod histogram;
mod moves;
mod number;
mod random;
mod reduce;
mod scan;
mod scratch;
mod select;
mod sort;

pub use histogram::{Histogram, Sample};
pub use moves::{Index, Moves};
pub use number::Number;
pub use random::{Random, RandomFloat};
pub use reduce::Reduce;
pub use scan::Scan;
pub use scratch::use_portable_kernels;
pub use select::Select;
pub use sort::Sort;

use warpsmith_kernels::primitives::tiling::per_thread;

use super::{invalid, offer_kernels, portable_block_size};
use crate::{Device, Result};

/// The most static shared memory that `select` or `sweep` has beside its dynamic.
const STATIC_SHARED_BYTES: usize = 3 << 10;

/// Fails unless two arguments of `operation`, given with their names, have one length.
fn same_len(operation: &str, first: (&str, usize), second: (&str, usize)) -> Result<()> {
    let ((first, first_len), (second, second_len)) = (first, second);
    if first_len == second_len {
        return Ok(());
    }
    Err(invalid(format!(
        "cannot {operation}: `{first}` has {first_len} elements and `{second}` has {second_len}; \
         give both the same length"
    )))
}

/// Fails unless the argument that takes a single result has one element.
fn single(operation: &str, name: &str, len: usize) -> Result<()> {
    if len == 1 {
        return Ok(());
    }
    Err(invalid(format!(
        "cannot {operation}: `{name}` has {len} elements; pass a buffer or a slice of one"
    )))
}

/// The threads in a block: `tuned` on a CUDA GPU.
fn block_size(device: &Device, tuned: usize) -> usize {
    if is_cuda(device) { tuned } else { portable_block_size(device.properties()) }
}

/// The blocks of a kernel that strides over its input: enough to keep the memory busy.
fn resident_blocks(device: &Device, threads: usize) -> usize {
    multiprocessors(device) * if device.properties().is_gpu { 1024 / threads } else { 4 }
}

/// The threads in a block of a kernel that chains its blocks. Larger ones have fewer predecessors
/// to wait for, but each multiprocessor should get several.
fn chained_block_size<T>(device: &Device, len: usize) -> usize {
    let per_multiprocessor = len / per_thread::<T>() / multiprocessors(device);
    block_size(device, if per_multiprocessor > 2048 { 512 } else { 256 })
}

/// How many elements ahead of its own a block prefetches: enough to cover the memory's latency, on
/// the GPUs whose L2 cache holds several times that.
fn prefetch_distance<T>(device: &Device) -> usize {
    let has_room =
        device.properties().compute_capability.is_some_and(|c| c == (8, 0) || c >= (8, 9));
    if has_room { multiprocessors(device) * (64 << 10) / size_of::<T>().max(1) } else { 0 }
}

fn is_cuda(device: &Device) -> bool {
    device.kind() == crate::DeviceKind::Cuda
}

fn multiprocessors(device: &Device) -> usize {
    device.properties().multiprocessors as usize
}
