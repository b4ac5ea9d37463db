//! The CUDA back end, and raw handles for working beside other CUDA libraries.
//!
//! Warpsmith works in each device's primary context, as the CUDA runtime, cust, cudarc and PyTorch
//! do, so their memory and streams can be used together with ours.

mod api;
mod card;
mod command;
mod context;
#[cfg(feature = "cust")]
#[doc(hidden)]
pub mod cust;
mod driver;
mod event;
mod faults;
mod foreign;
mod free_list;
mod graph;
mod hidden_maps;
mod interop;
mod launch;
mod memory;
mod module;
mod ptx;
mod queue;
mod range;
mod raw_stream;
mod signature;
mod slabs;
mod tensor_map;

use std::any::Any;
use std::sync::{Mutex, OnceLock};

pub(crate) use card::{count, first_supported};
pub use foreign::{Args, ForeignKernel, ForeignModule, Signature};
pub use interop::{borrow_stream, context_handle, stream_handle, synchronize, with_traps};
pub use tensor_map::TensorMap;
use warpsmith_image::Image;

use self::card::Card;
use self::context::{Context, call};
use crate::backend::{Backend, Block, FaultSource, HostMemory, Module, Queue};
use crate::sync::lock;
use crate::{Priority, Properties, Result};

struct Cuda {
    context: Context,
    properties: Properties,
    has_pools: bool,
    has_unified_memory: bool,
    pool: OnceLock<memory::Pool>,
    free_lists: free_list::FreeLists,
    slabs: slabs::Slabs,
    pinned: memory::PinnedCache,
    events: event::EventCache,
    /// By priority.
    streams: [raw_stream::StreamCache; 2],
    /// The launchable kernels, which a launch's tag names by index.
    kernels: Mutex<Vec<module::Named>>,
    /// The device addresses that vectors have reserved, in bytes.
    reserved: std::sync::atomic::AtomicUsize,
}

/// Held while capturing a graph, which waiting for a whole context would spoil.
static CAPTURE: Mutex<()> = Mutex::new(());

pub(crate) fn open(index: usize) -> Result<&'static dyn Backend> {
    let card = Card::new(index)?;
    Ok(Box::leak(Box::new(Cuda {
        context: Context::new(card.raw),
        properties: card.properties()?,
        has_pools: card.has_pools()?,
        has_unified_memory: card.has_unified_memory()?,
        pool: OnceLock::new(),
        free_lists: Default::default(),
        slabs: Default::default(),
        pinned: Default::default(),
        events: Default::default(),
        streams: Default::default(),
        kernels: Default::default(),
        reserved: Default::default(),
    })))
}

impl Cuda {
    /// Ten times the major compute capability, plus the minor.
    fn level(&self) -> u32 {
        self.properties.compute_capability.map_or(0, |(major, minor)| major * 10 + minor)
    }

    /// The newest CUDA that the driver serves, as 12030 for 12.3.
    fn driver_version(&self) -> Result<i32> {
        let mut version = 0;
        // SAFETY: `version` is writable.
        unsafe { call!(self.context, cuDriverGetVersion(&mut version)) }.map(|()| version)
    }
}

impl Backend for Cuda {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn free_memory(&self) -> Result<usize> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: both are writable.
        unsafe { call!(self.context, cuMemGetInfo_v2(&mut free, &mut total)) }?;
        Ok(free + self.pool.get().map_or(Ok(0), |pool| pool.idle_bytes(&self.context))?)
    }

    fn trim(&self) -> Result<()> {
        let synchronize = || {
            let _capture = lock(&CAPTURE);
            // SAFETY: it has no duties.
            unsafe { call!(self.context, cuCtxSynchronize()) }
        };
        let blocks = self.free_lists.drain();
        synchronize()?;
        // Their frees are queued, and the pool can let go of them only once those are done.
        drop(blocks);
        self.slabs.trim();
        synchronize()?;
        self.pinned.clear(&self.context);
        self.pool.get().map_or(Ok(()), |pool| pool.trim(&self.context))
    }

    fn queue(&'static self, priority: Priority) -> Result<Box<dyn Queue>> {
        let stream = raw_stream::RawStream::cached(self, priority)?;
        Ok(Box::new(queue::CudaQueue::new(self, stream)))
    }

    fn allocate_host(&'static self, kind: HostMemory, bytes: usize) -> Result<Box<dyn Block>> {
        match kind {
            HostMemory::Pinned => memory::pinned(self, bytes),
            HostMemory::Unified => memory::unified(self, bytes),
        }
    }

    fn reserve(&'static self, bytes: usize) -> Result<Option<Box<dyn Block>>> {
        range::reserve(self, bytes)
    }

    fn load(&'static self, image: &'static Image) -> Result<Box<dyn Module>> {
        module::load(self, image, false)
    }

    fn load_on_demand(&'static self, image: &'static Image) -> Result<Box<dyn Module>> {
        module::load(self, image, image.is_stateless)
    }

    fn reaches(&self, other: &dyn Backend) -> bool {
        (other as &dyn Any).is::<Self>()
    }

    fn fault_source(&'static self) -> Option<&'static dyn FaultSource> {
        Some(self)
    }
}
