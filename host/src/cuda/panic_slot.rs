//! Where kernels report their panics: a launch state in device memory, which points at a fault
//! record in pinned memory.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::{mem, ptr};

use cust::sys::CUstream;
use warpsmith_image::abi::{Fault, LaunchState};

use super::context::call;
use super::event::CudaEvent;
use super::module::Named;
use super::{Cuda, memory};
use crate::backend::{Fence, PanicSlot, Purpose};
use crate::sync::lock;
use crate::{Error, Result, fault};

const SLOTS_PER_PAGE: usize = 64;
/// Each launch state has a cache line to itself, as a grid's barrier hammers it.
const STATE_BYTES: usize = 128;

#[derive(Clone, Copy)]
struct Slot {
    state: u64,
    fault: u64,
}

#[derive(Default)]
pub(super) struct Slots {
    free: Mutex<Vec<Slot>>,
    /// Slots that their streams have left, each until the last launch that could write it is done.
    retiring: Mutex<VecDeque<(CudaEvent, Arc<CudaPanicSlot>)>>,
}

pub(super) struct CudaPanicSlot {
    cuda: &'static Cuda,
    slot: Slot,
}

impl Slots {
    fn take(&self, cuda: &'static Cuda) -> Result<Slot> {
        // Two for each one taken keeps the list short, and a slow stream from holding it up.
        for _ in 0..2 {
            let mut retiring = lock(&self.retiring);
            if let Some(oldest) = retiring.pop_front()
                && !oldest.0.is_done().unwrap_or(false)
            {
                retiring.push_back(oldest);
            }
        }
        if let Some(slot) = lock(&self.free).pop() {
            return Ok(slot);
        }
        let faults = memory::pinned(cuda, SLOTS_PER_PAGE * size_of::<Fault>())?;
        let mut states = 0;
        // SAFETY: `states` is writable.
        unsafe { call!(cuda.context, cuMemAlloc_v2(&mut states, SLOTS_PER_PAGE * STATE_BYTES)) }?;
        let faults = Box::leak(faults).address();
        let slot = |index: usize| Slot {
            state: states + (index * STATE_BYTES) as u64,
            fault: faults + (index * size_of::<Fault>()) as u64,
        };
        lock(&self.free).extend((1..SLOTS_PER_PAGE).map(slot));
        Ok(slot(0))
    }
}

impl CudaPanicSlot {
    /// # Safety
    /// `stream` is a live stream of the device.
    pub(super) unsafe fn new(cuda: &'static Cuda, stream: CUstream) -> Result<Arc<Self>> {
        let panic_slot = Self { cuda, slot: cuda.slots.take(cuda)? };
        let Slot { state, fault } = panic_slot.slot;
        let initial = LaunchState { fault, ..LaunchState::default() };
        let (initial, bytes) = (ptr::from_ref(&initial).cast(), size_of::<LaunchState>());
        // SAFETY: no launch knows a free slot. A copy has read pageable memory when it returns.
        unsafe {
            panic_slot.fault().write_bytes(0, 1);
            call!(cuda.context, cuMemcpyHtoDAsync_v2(state, initial, bytes, stream))?;
        }
        Ok(Arc::new(panic_slot))
    }

    /// The device address of the launch state.
    pub(super) fn state(&self) -> u64 {
        self.slot.state
    }

    /// Keeps the slot from reuse until the work on `stream` is done.
    ///
    /// # Safety
    /// `stream` is live, and has all the launches that were given this panic slot.
    pub(super) unsafe fn retire(self: Arc<Self>, stream: CUstream) {
        let cuda = self.cuda;
        // SAFETY: the stream is live.
        match unsafe { CudaEvent::record(cuda, stream, Purpose::Wait) } {
            Ok(event) => lock(&cuda.slots.retiring).push_back((event, self)),
            Err(_) => mem::forget(self),
        }
    }

    fn fault(&self) -> *mut Fault {
        ptr::with_exposed_provenance_mut(self.slot.fault as usize)
    }
}

impl PanicSlot for CudaPanicSlot {
    fn panic(&self) -> Option<(u64, Error)> {
        // SAFETY: the record is ours, initialised, and made of integers, which the device may be
        // writing.
        let record = unsafe {
            let ready = AtomicU32::from_ptr(&raw mut (*self.fault()).ready);
            (ready.load(Ordering::Acquire) != 0).then(|| self.fault().read_volatile())
        }?;
        let (index, position) = fault::untag(record.tag);
        let Named { image, kernel } = *lock(&self.cuda.kernels).get(index)?;
        Some((position, fault::explain(&record, kernel, &image.sites).into()))
    }
}

impl Drop for CudaPanicSlot {
    fn drop(&mut self) {
        lock(&self.cuda.slots.free).push(self.slot);
    }
}
