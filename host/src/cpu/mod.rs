//! The host's cores as a device.

pub(crate) mod executor;
mod queue;

use std::alloc::{self, Layout};
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use warpsmith_device::launch::KernelInfo;
use warpsmith_image::{Image, Kernel};

use self::executor::Retargeted;
use crate::backend::{ALIGNMENT, Backend, Block, Dims, Function, HostMemory, Module, Queue};
use crate::sync::Chores;
use crate::{DeviceKind, Error, ErrorKind, Priority, Properties, Result};

/// Runs kernels on the host, and hears of all that happens to their memory.
///
/// But for `allocated`, each is called in the order of the stream that does the work.
pub(crate) trait Engine: Send + Sync {
    /// Runs one launch to its end.
    ///
    /// # Safety
    /// `args` are valid raw values for the kernel's parameters.
    unsafe fn run(&self, function: &CpuFunction, args: &[u8], dims: Dims) -> Result<()>;

    /// Only the host writes a block that `is_host`'s, unseen, and does so before any kernel runs.
    fn allocated(&self, _address: u64, _bytes: usize, _is_host: bool) {}

    /// The memory goes back to the system when `storage` is dropped.
    fn freed(&self, _address: u64, _storage: Box<dyn Send + Sync>) {}

    /// An upload or a fill.
    fn written(&self, _address: u64, _bytes: usize) {}

    fn copied(&self, _from: u64, _to: u64, _bytes: usize) {}
}

pub(crate) struct Executor;

impl Engine for Executor {
    unsafe fn run(&self, function: &CpuFunction, args: &[u8], dims: Dims) -> Result<()> {
        let may_wait = function.compiled.is_none_or(|(_, kernel)| kernel.waits);
        let retargeted = function.retargeted.clone()?;
        // SAFETY: the caller vouches for the arguments, and the launch checked the shape.
        unsafe { executor::run(function.info, retargeted, args, dims, may_wait) }
    }
}

pub(crate) struct Cpu {
    properties: Properties,
    engine: Box<dyn Engine>,
    allocated: AtomicUsize,
    queued_frees: Chores,
}

pub(crate) fn open(_index: usize) -> Result<&'static dyn Backend> {
    Ok(Cpu::leak("CPU", DeviceKind::Cpu, Box::new(Executor)))
}

impl Cpu {
    pub(crate) fn leak(name: &str, kind: DeviceKind, engine: Box<dyn Engine>) -> &'static Self {
        // The limits are those of the largest GPUs, so that what runs there runs here.
        let properties = Properties {
            name: name.to_owned(),
            kind,
            index: 0,
            total_memory: executor::total_memory(),
            compute_capability: None,
            multiprocessors: std::thread::available_parallelism().map_or(1, NonZero::get) as u32,
            warp_size: 32,
            max_threads_per_block: 1024,
            max_block: [1024, 1024, 64],
            max_grid: [i32::MAX as u32, 65535, 65535],
            max_shared_bytes: 227 << 10,
            virtual_memory: false,
            forward_progress: true,
            cooperative_matrices: crate::CooperativeMatrices::None,
            is_gpu: false,
        };
        let (allocated, queued_frees) = Default::default();
        Box::leak(Box::new(Self { properties, engine, allocated, queued_frees }))
    }

    fn allocate(&'static self, bytes: usize, is_host: bool) -> Result<Box<dyn Block>> {
        let short = || Error::new(ErrorKind::OutOfMemory, "the host is out of memory");
        let layout = Layout::from_size_align(bytes, ALIGNMENT).map_err(|_| short())?;
        // The system may promise more than it has, and end the process when that is touched.
        if bytes > self.free_memory()? {
            return Err(short());
        }
        // SAFETY: a back end is never asked for nothing.
        let address = unsafe { alloc::alloc(layout) }.expose_provenance() as u64;
        if address == 0 {
            return Err(short());
        }
        self.allocated.fetch_add(bytes, Relaxed);
        self.engine.allocated(address, bytes, is_host);
        Ok(Box::new(HeapBlock { cpu: self, address, layout }))
    }
}

impl Backend for Cpu {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn free_memory(&self) -> Result<usize> {
        Ok(self.properties.total_memory.saturating_sub(self.allocated.load(Relaxed)))
    }

    fn trim(&self) -> Result<()> {
        self.queued_frees.wait();
        Ok(())
    }

    fn queue(&'static self, _priority: Priority) -> Result<Box<dyn Queue>> {
        Ok(Box::new(queue::CpuQueue::new(self)?))
    }

    fn allocate_host(&'static self, _kind: HostMemory, bytes: usize) -> Result<Box<dyn Block>> {
        self.allocate(bytes, true)
    }

    fn load(&'static self, image: &'static Image) -> Result<Box<dyn Module>> {
        Ok(Box::new(CpuModule(self, image)))
    }

    fn host_function(&'static self, info: &'static KernelInfo) -> Option<Box<dyn Function>> {
        Some(Box::new(CpuFunction { cpu: self, info, compiled: None, retargeted: Ok(None) }))
    }
}

struct HeapBlock {
    cpu: &'static Cpu,
    address: u64,
    layout: Layout,
}

impl Block for HeapBlock {
    fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for HeapBlock {
    fn drop(&mut self) {
        self.cpu.engine.freed(self.address, Box::new(Storage(self.address, self.layout)));
        self.cpu.allocated.fetch_sub(self.layout.size(), Relaxed);
    }
}

/// The memory of a block that has been dropped.
struct Storage(u64, Layout);

impl Drop for Storage {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout, and no work uses it any more.
        unsafe { alloc::dealloc(std::ptr::with_exposed_provenance_mut(self.0 as usize), self.1) };
    }
}

struct CpuModule(&'static Cpu, &'static Image);

impl Module for CpuModule {
    fn function(
        &self,
        info: &'static KernelInfo,
        kernel: &'static Kernel,
    ) -> Result<Box<dyn Function>> {
        let (compiled, retargeted) = (Some((self.1, kernel)), Retargeted::find(self.1, kernel));
        Ok(Box::new(CpuFunction { cpu: self.0, info, compiled, retargeted }))
    }
}

pub(crate) struct CpuFunction {
    cpu: &'static Cpu,
    pub(crate) info: &'static KernelInfo,
    /// What the GPU compilation found out about it, if an image has it.
    pub(crate) compiled: Option<(&'static Image, &'static Kernel)>,
    /// An error here does not stop the checker.
    retargeted: Result<Option<Retargeted>>,
}

impl Function for CpuFunction {
    fn max_threads(&self) -> u32 {
        self.cpu.properties.max_threads_per_block
    }

    fn static_shared_bytes(&self) -> u32 {
        self.compiled.map_or(0, |(_, kernel)| kernel.shared_bytes)
    }

    /// As if each core were a multiprocessor that holds one block of the largest size.
    fn resident_blocks(&self, threads: u32, _shared_bytes: u32) -> Result<u32> {
        Ok(self.cpu.properties.multiprocessors * (self.max_threads() / threads).clamp(1, 8))
    }
}
