//! Queues, as CUDA streams.

use std::any::Any;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::api::{CUpointer_attribute, CUstream, CUstreamCaptureStatus, SUCCESS};
use super::context::call;
use super::event::CudaEvent;
use super::free_list::FreeList;
use super::graph::CudaGraph;
use super::launch::CudaFunction;
use super::memory::DeviceBlock;
use super::raw_stream::RawStream;
use super::{Cuda, api, command};
use crate::backend::{Backend, Block, Command, Fence, Graph, Launch, Purpose, Queue, Rows, own};
use crate::failure::PanicSlot;
use crate::sync::lock;
use crate::{Error, ErrorKind, Result};

pub(super) struct CudaQueue {
    cuda: &'static Cuda,
    pub(super) stream: RawStream,
    free_list: Arc<Mutex<FreeList>>,
    /// The calls of [`with_traps`](super::with_traps) that are running.
    pub(super) trap_scopes: usize,
    /// Counts the launches and replays that report a panic by their slots.
    pub(super) untrapped: u64,
}

impl CudaQueue {
    pub(super) fn new(cuda: &'static Cuda, stream: RawStream) -> Self {
        Self { cuda, stream, free_list: cuda.free_lists.add(), trap_scopes: 0, untrapped: 0 }
    }

    #[inline]
    fn handle(&self) -> CUstream {
        self.stream.handle()
    }

    fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is live.
        unsafe { call!(self.cuda.context, cuStreamSynchronize(self.handle())) }
    }

    fn driver_captures(&self) -> bool {
        let (context, stream) = (&self.cuda.context, self.handle());
        let mut status = CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
        // SAFETY: the stream is live, and `status` is writable. Each launch asks, so the context is
        // bound only if it must be; any other failure is the next call's too.
        unsafe {
            if api::cuStreamIsCapturing(stream, &mut status) != SUCCESS {
                let _ = call!(context, cuStreamIsCapturing(stream, &mut status));
            }
        }
        status != CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE
    }

    /// For work whose memory or closure would be gone when such a graph runs.
    fn forbid_capture(&self, action: &str) -> Result<()> {
        if !self.is_capturing() {
            return Ok(());
        }
        let message = format!(
            "cannot {action} while another library captures the stream in a CUDA graph; do it \
             before the capture, or make the graph with `Stream::record`"
        );
        Err(Error::new(ErrorKind::Unsupported, message))
    }

    /// # Safety
    /// As for [`Queue::launch`].
    #[cold]
    unsafe fn launch_captured(&self, launch: &Launch<'_>) -> Result<()> {
        let function = own::<CudaFunction>(launch.function);
        if function.is_cooperative() {
            self.forbid_capture("launch a cooperative kernel")?;
        }
        self.cuda.context.has_captured_launch.store(true, Relaxed);
        // SAFETY: only a cooperative kernel needs a state; the rest is the caller's duty.
        unsafe { function.launch(launch, self.handle(), 0) }
    }

    /// Frees blocks whose last uses are queued here.
    fn release(&self, mut blocks: Vec<DeviceBlock>) {
        let pieces = Vec::from_iter(blocks.extract_if(.., |block| block.is_piece()));
        // SAFETY: the stream is live, and comes after the blocks' uses.
        unsafe {
            blocks.into_iter().for_each(|block| block.free_on(self.handle()));
            if !pieces.is_empty() {
                match CudaEvent::record(self.cuda, self.handle(), Purpose::Wait) {
                    Ok(event) => self.cuda.slabs.retire(event, pieces),
                    Err(_) => std::mem::forget(pieces),
                }
            }
        }
    }
}

/// Whether the driver has pinned or manages `memory`, and so would read it after a copy returns.
fn is_known_to_driver(memory: *const c_void) -> bool {
    let (mut kind, attribute) = (0u32, CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
    let (mut attribute, mut value) = (attribute, (&raw mut kind).cast());
    // SAFETY: this attribute is a 32-bit number, which stays 0 for memory that is unknown.
    let status =
        unsafe { api::cuPointerGetAttributes(1, &mut attribute, &mut value, memory as u64) };
    status != SUCCESS || kind != 0
}

impl Queue for CudaQueue {
    fn allocate(&mut self, bytes: usize) -> Result<Box<dyn Block>> {
        self.forbid_capture("allocate")?;
        if let Some(block) = lock(&self.free_list).take(bytes) {
            return Ok(Box::new(block));
        }
        if let Some(piece) = self.cuda.slabs.take(self.cuda, bytes)? {
            return Ok(Box::new(piece));
        }
        // SAFETY: the stream is live.
        Ok(Box::new(unsafe { DeviceBlock::new(self.cuda, self.handle(), bytes) }?))
    }

    fn free(&mut self, block: Box<dyn Block>) {
        let block = (block as Box<dyn Any>).downcast::<DeviceBlock>();
        let unwanted = lock(&self.free_list).keep(*block.expect("a queue allocated the block"));
        self.release(unwanted);
    }

    unsafe fn launch(&mut self, launch: &Launch<'_>, slot: &PanicSlot) -> Result<()> {
        debug_assert!((launch.function as &dyn Any).is::<CudaFunction>());
        // SAFETY: the function is this device's, the stream is live, and only a cooperative kernel
        // needs a state; the rest is the caller's duty.
        unsafe {
            let function = &*ptr::from_ref(launch.function).cast::<CudaFunction>();
            let mut state = slot.state();
            // Another library's graph could run the launch long after its slot has gone to another.
            if state == 0 || self.is_capturing() {
                return self.launch_captured(launch);
            } else if self.trap_scopes > 0 && !function.is_cooperative() {
                state = 0;
            } else {
                self.untrapped += 1;
            }
            function.launch(launch, self.handle(), state)
        }
    }

    unsafe fn transfer(&mut self, command: &Command<'_>) -> Result<()> {
        // SAFETY: the stream is live, and a transfer has no state; the rest is the caller's duty.
        unsafe { command::run(&self.cuda.context, command, self.handle(), 0) }
    }

    unsafe fn upload(&mut self, from: &[MaybeUninit<u8>], to: u64) -> Result<()> {
        self.forbid_capture("upload data or replay a sequence")?;
        let (from, bytes) = (from.as_ptr().cast(), from.len());
        // SAFETY: `from` has been staged when the call returns, or else we wait.
        unsafe { call!(self.cuda.context, cuMemcpyHtoDAsync_v2(to, from, bytes, self.handle())) }?;
        if is_known_to_driver(from) { self.synchronize() } else { Ok(()) }
    }

    unsafe fn download(&mut self, from: u64, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        let (to, bytes) = (to.as_mut_ptr().cast(), to.len());
        // SAFETY: `to` stays borrowed until the stream is idle.
        unsafe { call!(self.cuda.context, cuMemcpyDtoHAsync_v2(to, from, bytes, self.handle())) }?;
        self.synchronize()
    }

    unsafe fn copy_peer(&mut self, source: &dyn Backend, row: Rows) -> Result<()> {
        let theirs = own::<Cuda>(source).context.bind()?;
        let (context, Rows { from, to, bytes, .. }) = (&self.cuda.context, row);
        let ours = context.bind()?;
        // SAFETY: the handles are live; the memory is the caller's duty.
        unsafe { call!(context, cuMemcpyPeerAsync(to, ours, from, theirs, bytes, self.handle())) }
    }

    fn callback(&mut self, callback: Box<dyn FnOnce() + Send>) -> Result<()> {
        type Callback = Box<dyn FnOnce() + Send>;
        unsafe extern "C" fn run(data: *mut c_void) {
            // SAFETY: the driver hands back the box from below, once.
            unsafe { Box::from_raw(data.cast::<Callback>())() }
        }
        self.forbid_capture("queue a callback")?;
        let data = Box::into_raw(Box::new(callback));
        // SAFETY: `run` takes the box; if it was not queued, we take it back.
        unsafe {
            call!(self.cuda.context, cuLaunchHostFunc(self.handle(), Some(run), data.cast()))
                .inspect_err(|_| drop(Box::from_raw(data)))
        }
    }

    fn mark(&mut self, purpose: Purpose) -> Result<Box<dyn Fence>> {
        // SAFETY: the stream is live.
        Ok(Box::new(unsafe { CudaEvent::record(self.cuda, self.handle(), purpose) }?))
    }

    fn wait(&mut self, fence: &dyn Fence) -> Result<()> {
        let event = own::<CudaEvent>(fence).raw.0;
        // SAFETY: both handles are live.
        unsafe { call!(self.cuda.context, cuStreamWaitEvent(self.handle(), event, 0)) }
    }

    fn compile(&mut self, commands: &[Command<'static>], states: u64) -> Result<Box<dyn Graph>> {
        Ok(Box::new(CudaGraph::capture(&self.cuda.context, commands, states)?))
    }

    unsafe fn replay(&mut self, graph: &mut dyn Graph, _slots: &[PanicSlot]) -> Result<()> {
        self.untrapped += 1;
        // SAFETY: the stream is live; the rest is the caller's duty.
        unsafe { own::<CudaGraph>(graph as &dyn Any).launch(self.handle()) }
    }

    #[inline]
    fn is_capturing(&self) -> bool {
        self.cuda.context.shares_streams.load(Relaxed) && self.driver_captures()
    }
}

impl Drop for CudaQueue {
    fn drop(&mut self) {
        let blocks = lock(&self.free_list).drain();
        self.release(blocks);
    }
}
