//! A stream on Vulkan.

use std::any::Any;
use std::mem::MaybeUninit;
use std::sync::Arc;

use super::fence::{Timestamp, VulkanFence};
use super::gpu::Gpu;
use super::memory::{Buffer, Residence};
use super::panic_slot::VulkanPanicSlot;
use super::recording::VulkanGraph;
use super::submitter::Submitter;
use crate::backend::{Block, Command, Fence, Graph, PanicSlot, Purpose, Queue, Rows, own};
use crate::{Priority, Result};

/// Uploads and downloads pass through host buffers of at most this size.
const STAGING_BYTES: usize = 16 << 20;

pub(super) struct VulkanQueue {
    gpu: &'static Gpu,
    submitter: Arc<Submitter>,
    panic_slot: Option<Arc<VulkanPanicSlot>>,
}

impl VulkanQueue {
    pub(super) fn new(gpu: &'static Gpu, priority: Priority) -> Result<Self> {
        Ok(Self { gpu, submitter: Submitter::start(gpu, priority)?, panic_slot: None })
    }

    /// Drops `resource` after the work queued so far; on a lost device, at once.
    fn keep(&self, resource: impl Send + Sync + 'static) {
        let _ = self.submitter.with(|state| {
            state.keep(Box::new(resource));
            Ok(())
        });
    }
}

impl Queue for VulkanQueue {
    fn allocate(&mut self, bytes: usize) -> Result<Box<dyn Block>> {
        super::pool::allocate(self.gpu, bytes)
    }

    fn free(&mut self, block: Box<dyn Block>) {
        self.keep((block, self.gpu.queued_frees.begin()));
    }

    unsafe fn run(&mut self, command: &Command<'_>, position: u64) -> Result<()> {
        let launch_state = self.panic_slot.as_ref().map_or(0, |panic_slot| panic_slot.state());
        // SAFETY: a panic slot is kept until the work that knows it is done; the rest is the caller's.
        self.submitter
            .with(|state| unsafe { state.encoder()?.encode(command, launch_state, position) })
    }

    unsafe fn upload(&mut self, from: &[MaybeUninit<u8>], to: u64) -> Result<()> {
        let mut previous = None;
        for (part, to) in from.chunks(STAGING_BYTES).zip((to..).step_by(STAGING_BYTES)) {
            // SAFETY: the part goes to its place in the caller's range.
            self.submitter.with(|state| unsafe { state.encoder()?.upload(part, to) })?;
            // One part is staged while the one before is copied, and no more.
            if from.len() > STAGING_BYTES
                && let Some(earlier) = previous.replace(self.mark(Purpose::Wait)?)
            {
                earlier.wait()?;
            }
        }
        Ok(())
    }

    unsafe fn download(&mut self, from: u64, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        let staging = Buffer::new(self.gpu, to.len().min(STAGING_BYTES), Residence::Host)?;
        for (part, from) in to.chunks_mut(STAGING_BYTES).zip((from..).step_by(STAGING_BYTES)) {
            // SAFETY: the staging buffer holds a part, and is idle after the wait, which fails only
            // on a lost device.
            unsafe {
                self.run(&Command::Copy(Rows::one(from, staging.address(), part.len())), 0)?;
                self.mark(Purpose::Wait)?.wait()?;
                staging.host().copy_to_nonoverlapping(part.as_mut_ptr().cast(), part.len());
            }
        }
        Ok(())
    }

    fn callback(&mut self, callback: Box<dyn FnOnce() + Send>) -> Result<()> {
        self.submitter.with(|state| {
            state.block_on(callback);
            Ok(())
        })
    }

    fn mark(&mut self, purpose: Purpose) -> Result<Box<dyn Fence>> {
        let is_timed = purpose == Purpose::Time && self.gpu.limits.timestamp_bits > 0;
        let timestamp = is_timed.then(|| Timestamp::new(self.gpu).map(Arc::new)).transpose()?;
        self.submitter.with(|state| {
            if let Some(timestamp) = &timestamp {
                let encoder = state.encoder()?;
                encoder.kept.push(Box::new(Arc::clone(timestamp)));
                // SAFETY: the batch keeps the timestamp from reuse.
                unsafe { encoder.timestamp(timestamp.pool) };
            }
            let (value, semaphore) = (state.close(), Arc::clone(&state.semaphore));
            Ok(Box::new(VulkanFence { semaphore, value, timestamp }) as _)
        })
    }

    fn wait(&mut self, fence: &dyn Fence) -> Result<()> {
        let VulkanFence { semaphore, value, .. } = own(fence);
        self.submitter.with(|state| {
            state.wait(semaphore, *value);
            Ok(())
        })
    }

    fn panic_slot(&mut self) -> Result<Arc<dyn PanicSlot>> {
        let panic_slot = Arc::new(VulkanPanicSlot::new(self.gpu)?);
        let old = self.panic_slot.replace(Arc::clone(&panic_slot));
        self.keep(old);
        Ok(panic_slot)
    }

    fn compile(&mut self, commands: &[Command<'static>]) -> Result<Box<dyn Graph>> {
        let panic_slot = self.panic_slot.clone().expect("a panic slot comes before any launch");
        Ok(Box::new(VulkanGraph::new(self.gpu, commands, panic_slot)))
    }

    unsafe fn replay(&mut self, graph: &mut dyn Graph, _position: u64) -> Result<()> {
        let graph = (graph as &mut dyn Any).downcast_mut::<VulkanGraph>();
        // SAFETY: the caller's duty is the same, at each replay.
        let recording = unsafe { graph.expect("this queue compiled it").recording() }?;
        self.submitter.with(|state| {
            state.replay(recording);
            Ok(())
        })
    }
}

impl Drop for VulkanQueue {
    fn drop(&mut self) {
        let panic_slot = self.panic_slot.take();
        self.keep(panic_slot);
        self.submitter.finish();
    }
}
