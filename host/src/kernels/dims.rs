//! Turns the shape that a launch asks for into a grid and a block.

use std::array;
use std::ops::Range;

use warpsmith_device::Shape;
use warpsmith_device::launch::Extent;
use warpsmith_image::abi::KernelOptions;

use super::registry::Resolved;
use crate::backend::{Dims, Function};
use crate::{Error, Properties, Result};

/// No buffer has this many elements, and the largest grid would run for hours on some devices.
const MAX_COUNT: usize = 1 << 48;
const AXES: [char; 3] = ['x', 'y', 'z'];

/// The block size that keeps most threads resident. Among equals a middling size wins, as large
/// blocks leave multiprocessors idle at the end of a grid.
pub(super) fn best_threads(function: &dyn Function, max_threads: u32) -> Result<u32> {
    let mut best = (0, max_threads);
    for threads in [256, 128, 512, 1024, 64, 32] {
        if threads <= max_threads {
            let resident = u64::from(function.resident_blocks(threads, 0)?) * u64::from(threads);
            // A few per cent more occupancy is not worth an extreme size.
            if resident > best.0 + best.0 / 8 {
                best = (resident, threads);
            }
        }
    }
    Ok(best.1)
}

/// The launches of a kernel along `x` alone that need no other check. Most are such.
#[derive(Default)]
pub(super) struct Lines {
    default_block: usize,
    blocks: Range<usize>,
    most_blocks: u32,
}

impl Lines {
    pub(super) fn of(kernel: &Resolved, device: &Properties) -> Self {
        let KernelOptions { block: fixed, cluster, flags, .. } = kernel.info.options;
        let is_special =
            cluster[0] != 0 || flags & (KernelOptions::COOPERATIVE | KernelOptions::TILES) != 0;
        let first = (!is_special).then(|| resolve(kernel, device, Shape::blocks(1)));
        let Some(Ok(Some(Dims { block: [default, 1, 1], .. }))) = first else {
            return Self::default();
        };
        let (least, most) = match fixed[0] {
            0 => (1, kernel.max_threads.min(device.max_block[0])),
            _ => (default, default),
        };
        let blocks = least as usize..most as usize + 1;
        Self { default_block: default as usize, blocks, most_blocks: device.max_grid[0] }
    }

    /// What [`resolve`] would give, if `shape` is one of them.
    #[inline(always)]
    pub(super) fn dims(&self, shape: &Shape) -> Option<Dims> {
        let block = match shape.block {
            Some([block, 1, 1]) => block,
            Some(_) => return None,
            None => self.default_block,
        };
        let block =
            (shape.shared_bytes == 0 && self.blocks.contains(&block)).then_some(block as u32)?;
        let blocks = match shape.extent {
            Extent::Threads([count, 1, 1]) => u32::try_from(count).ok()?.div_ceil(block),
            Extent::Blocks([count, 1, 1]) => u32::try_from(count).ok()?,
            _ => return None,
        };
        let dims = Dims { grid: [blocks, 1, 1], block: [block, 1, 1], shared_bytes: 0 };
        (1..=self.most_blocks).contains(&blocks).then_some(dims)
    }
}

/// The size of the launch, or `None` if it has no blocks.
#[inline(never)]
pub(super) fn resolve(
    kernel: &Resolved,
    device: &Properties,
    shape: Shape,
) -> Result<Option<Dims>> {
    let block = block(kernel, device, shape)?;
    let room = device.max_shared_bytes.saturating_sub(kernel.static_shared_bytes);
    if shape.shared_bytes > room as usize || kernel.static_shared_bytes > device.max_shared_bytes {
        let (dynamic, fixed) = (shape.shared_bytes, kernel.static_shared_bytes);
        let problem = format!(
            "it asks for {dynamic} bytes of dynamic and {fixed} of static shared memory, and the \
             limit on {} is {} in all; use smaller tiles",
            device.name, device.max_shared_bytes
        );
        return Err(refuse(kernel, problem));
    }
    let (Extent::Threads(extent) | Extent::Blocks(extent)) = shape.extent;
    if extent.contains(&0) {
        return Ok(None);
    }
    let mut dims = Dims { grid: [1; 3], block, shared_bytes: shape.shared_bytes as u32 };
    let flags = kernel.info.options.flags;
    let is_cooperative = flags & KernelOptions::COOPERATIVE != 0;
    if flags & KernelOptions::TILES != 0 && dims.shared_bytes == 0 {
        dims.shared_bytes = room_for_tiles(kernel, device);
    }
    for axis in 0..3 {
        dims.grid[axis] = blocks_along(kernel, device, shape.extent, block, axis)?;
    }
    // Within this many blocks, a thread's index cannot overflow.
    if dims.grid.iter().map(|&size| u64::from(size)).product::<u64>() > 1 << 52 {
        let problem = format!("a grid of {:?} has over 2^52 blocks; launch fewer", dims.grid);
        return Err(refuse(kernel, problem));
    }
    if is_cooperative {
        dims.grid = resident_grid(kernel, shape.extent, dims)?;
    }
    Ok(Some(dims))
}

/// The dynamic shared memory with which the kernel's `min_blocks` fit on one multiprocessor.
fn room_for_tiles(kernel: &Resolved, device: &Properties) -> u32 {
    // CUDA keeps this much for each block, and starts dynamic memory at a multiple of it.
    const UNIT: u32 = 1024;
    let blocks = kernel.info.options.min_blocks.max(1);
    let units = (device.max_shared_bytes / UNIT).saturating_sub(blocks - 1) / blocks;
    units.saturating_sub(kernel.static_shared_bytes.div_ceil(UNIT)) * UNIT
}

#[inline]
fn block(kernel: &Resolved, device: &Properties, shape: Shape) -> Result<[u32; 3]> {
    let fixed = kernel.info.options.block;
    let fixed = (fixed[0] != 0).then(|| fixed.map(|size| size.max(1) as usize));
    let block = match (shape.block, fixed) {
        (Some(asked), Some(fixed)) if asked != fixed => {
            let problem = format!(
                "its attribute fixes the block at {fixed:?}, and the launch asks for {asked:?}; \
                 leave the block out"
            );
            return Err(refuse(kernel, problem));
        }
        (Some(block), _) | (_, Some(block)) => block,
        (None, None) => default_block(kernel.best_threads as usize, shape.extent),
    };
    let fits = (0..3).all(|axis| (1..=device.max_block[axis] as usize).contains(&block[axis]));
    if !fits || block.iter().product::<usize>() > kernel.max_threads as usize {
        let problem = format!(
            "a block of {block:?} threads does not fit: on {} this kernel takes 1 to {} threads \
             in a block, and at most {:?} along the axes; choose a block within those limits",
            device.name, kernel.max_threads, device.max_block
        );
        return Err(refuse(kernel, problem));
    }
    Ok(block.map(|size| size as u32))
}

/// A row of 32 threads keeps a warp's accesses together. The other axes share the rest, since threads that are
/// neighbours along any axis tend to read the same data.
#[inline]
fn default_block(threads: usize, extent: Extent) -> [usize; 3] {
    match extent {
        Extent::Threads([_, y, z]) if (y > 1 || z > 1) && threads >= 32 => {
            let planes = if z > 1 && threads >= 256 { 2 } else { 1 };
            let rows = (threads / 32 / planes).min(y.clamp(1, 32).next_power_of_two());
            [32, rows, (threads / 32 / rows).min(z.max(1))]
        }
        _ => [threads, 1, 1],
    }
}

#[inline]
fn blocks_along(
    kernel: &Resolved,
    device: &Properties,
    extent: Extent,
    block: [u32; 3],
    axis: usize,
) -> Result<u32> {
    let cluster = kernel.info.options.cluster[axis] as usize;
    let max = device.max_grid[axis] as usize;
    let mut blocks = match extent {
        Extent::Blocks(grid) => grid[axis],
        Extent::Threads(threads) if threads[axis] == 1 => 1,
        Extent::Threads([count, 1, 1]) if count > MAX_COUNT => {
            let problem = format!(
                "the launch asks for {count} threads, and the limit is 2^48; look for a \
                 subtraction that went below zero"
            );
            return Err(refuse(kernel, problem));
        }
        // A count may exceed the largest grid, because views stride over what is left.
        Extent::Threads([count, 1, 1]) => count.div_ceil(block[axis] as usize).min(max),
        Extent::Threads(threads) => threads[axis].div_ceil(block[axis] as usize),
    };
    if cluster > 1 && blocks <= max && !blocks.is_multiple_of(cluster) {
        if let Extent::Blocks(_) = extent {
            let problem = format!(
                "its clusters have {cluster} blocks along {}, and the grid has {blocks}; make \
                 that a multiple of {cluster}",
                AXES[axis]
            );
            return Err(refuse(kernel, problem));
        }
        blocks = blocks.next_multiple_of(cluster).min(max / cluster * cluster);
    }
    if blocks > max {
        let problem = format!(
            "the grid has {blocks} blocks along {}, and the limit on {} is {max}; use larger \
             blocks, or lay the work out along x",
            AXES[axis], device.name
        );
        return Err(refuse(kernel, problem));
    }
    Ok(blocks as u32)
}

/// The grid of a cooperative launch, all of whose blocks must run at once.
fn resident_grid(kernel: &Resolved, extent: Extent, dims: Dims) -> Result<[u32; 3]> {
    let threads = dims.block.iter().product();
    let resident = kernel.function.resident_blocks(threads, dims.shared_bytes)?;
    let blocks: u128 = dims.grid.iter().map(|&size| u128::from(size)).product();
    if blocks <= u128::from(resident) {
        return Ok(dims.grid);
    }
    let cluster = kernel.info.options.cluster[0].max(1);
    let columns = resident / dims.grid[1] / dims.grid[2] / cluster * cluster;
    if matches!(extent, Extent::Threads([_, 1, 1])) && columns > 0 {
        return Ok(array::from_fn(|axis| if axis == 0 { columns } else { dims.grid[axis] }));
    }
    let problem = format!(
        "it is cooperative, so its {blocks} blocks must all run at once, and the device holds \
         {resident} of this size; launch it with a count of threads, which is cut to fit"
    );
    Err(refuse(kernel, problem))
}

#[cold]
fn refuse(kernel: &Resolved, problem: String) -> Error {
    Error::invalid(format!("cannot launch `{}`: {problem}", kernel.info.name))
}
