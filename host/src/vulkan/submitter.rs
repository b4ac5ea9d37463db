//! Gathers a stream's work into batches, and submits them in order.
//!
//! Streams share Vulkan's few queues, so a batch that had to wait for the host would hold up other
//! streams. Such a batch is held back here instead, and each submitter has a thread that lets it go. That
//! thread also frees what finished batches kept alive.
//!
//! A submission costs the host and the device about 10 µs each. So on a device that has nothing to
//! do, fills and the event that starts a timing *linger* for a moment, and go with the work that
//! they prepare for.

use std::collections::VecDeque;
use std::mem;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ash::vk;
use smallvec::SmallVec;

use super::encoder::{Encoder, Kept};
use super::exit;
use super::fence::{Semaphore, Timestamp};
use super::gpu::Gpu;
use super::recording::{CommandPool, Recording};
use crate::sync::{lock, spawn};
use crate::{Priority, Result};

/// With this many batches submitted the device has enough to do, and further commands can gather.
const BUSY_BATCHES: usize = 2;
const MAX_BATCH_COMMANDS: usize = 256;
/// How long a batch lingers if nothing follows it and nobody waits for it.
const LINGER: Duration = Duration::from_micros(100);

pub(super) struct Submitter {
    state: Mutex<SubmitterState>,
    has_news: Condvar,
}

pub(super) struct SubmitterState {
    gpu: &'static Gpu,
    queue: &'static Mutex<vk::Queue>,
    pub(super) semaphore: Arc<Semaphore>,
    pool: CommandPool,
    encoder: Option<Encoder>,
    /// The batch being gathered, but for the encoder's part; `None` if nothing has been queued.
    open: Option<Batch>,
    /// The value that the last closed batch signals.
    closed: u64,
    /// Whether anything has been queued since the last mark.
    has_new_work: bool,
    held: VecDeque<Held>,
    /// Whether the thread is running a task that was held.
    is_blocked: bool,
    running: VecDeque<Batch>,
    is_dropped: bool,
}

#[derive(Default)]
struct Batch {
    waits: Vec<(Arc<Semaphore>, u64)>,
    buffers: SmallVec<[vk::CommandBuffer; 2]>,
    /// Those of the buffers that are from the submitter's pool.
    own_buffers: SmallVec<[vk::CommandBuffer; 2]>,
    kept: Kept,
    value: u64,
}

enum Held {
    Batch(Batch),
    /// Runs on the host once all before it is done.
    Task(Box<dyn FnOnce() + Send>),
}

impl Submitter {
    pub(super) fn start(gpu: &'static Gpu, priority: Priority) -> Result<Arc<Self>> {
        gpu.alive()?;
        let state = SubmitterState {
            gpu,
            queue: gpu.pick_queue(priority),
            semaphore: Arc::new(Semaphore::new(gpu)?),
            pool: CommandPool::new(gpu)?,
            encoder: None,
            open: None,
            closed: 0,
            has_new_work: false,
            held: VecDeque::new(),
            is_blocked: false,
            running: VecDeque::new(),
            is_dropped: false,
        };
        // The driver's own threads run the work, which the process's end would pull apart.
        if !gpu.properties.is_gpu {
            exit::wait_for(&state.semaphore);
        }
        let submitter = Arc::new(Self { state: Mutex::new(state), has_news: Condvar::new() });
        let served = Arc::clone(&submitter);
        spawn("warpsmith-vulkan", move || served.serve())?;
        Ok(submitter)
    }

    /// Runs `change`, and sees to it that what it queued will be submitted.
    pub(super) fn with<T>(
        &self,
        change: impl FnOnce(&mut SubmitterState) -> Result<T>,
    ) -> Result<T> {
        let mut state = lock(&self.state);
        let (was_idle, was_open) = (state.is_idle(), state.open.is_some());
        let outcome = state.gpu.alive().and_then(|()| change(&mut state));
        state.close_if_due();
        if was_idle && (!state.is_idle() || (!was_open && state.open.is_some())) {
            self.has_news.notify_one();
        }
        state.gpu.alive().and(outcome)
    }

    /// Ends the lingering of the batch that signals `value`.
    pub(super) fn hurry(&self, value: u64) -> Result<()> {
        self.with(|state| {
            if state.closed < value {
                state.close();
            }
            Ok(())
        })
    }

    /// Lets the thread end once all that is queued is done.
    pub(super) fn finish(&self) {
        lock(&self.state).is_dropped = true;
        self.has_news.notify_one();
    }

    fn serve(&self) {
        let mut state = lock(&self.state);
        loop {
            state.close_if_due();
            if let Some(oldest) = state.running.front() {
                let (semaphore, value) = (Arc::clone(&state.semaphore), oldest.value);
                drop(state);
                // On a lost device nothing runs any more, which is as good as done.
                let _ = semaphore.wait(value);
                let finished = self.retire_oldest();
                drop(finished);
                state = lock(&self.state);
            } else if let Some(Held::Task(task)) = state.held.pop_front() {
                state.is_blocked = true;
                drop(state);
                task();
                state = lock(&self.state);
                state.is_blocked = false;
                state.release();
            } else if state.open.is_some() {
                state = self.linger(state);
            } else if state.is_dropped {
                return;
            } else {
                state = self.sleep(state);
            }
        }
    }

    fn retire_oldest(&self) -> Option<Batch> {
        let mut state = lock(&self.state);
        let batch = state.running.pop_front()?;
        state.pool.idle.extend_from_slice(&batch.own_buffers);
        state.close_if_due();
        Some(batch)
    }

    /// Gives the open batch its time, and then closes it.
    fn linger<'s>(&self, state: MutexGuard<'s, SubmitterState>) -> MutexGuard<'s, SubmitterState> {
        let closed = state.closed;
        let waited =
            self.has_news.wait_timeout_while(state, LINGER, |state| state.closed == closed);
        let (mut state, wait) = waited.unwrap_or_else(PoisonError::into_inner);
        if wait.timed_out() {
            state.close();
        }
        state
    }

    fn sleep<'s>(&self, state: MutexGuard<'s, SubmitterState>) -> MutexGuard<'s, SubmitterState> {
        self.has_news.wait(state).unwrap_or_else(PoisonError::into_inner)
    }
}

impl SubmitterState {
    pub(super) fn encoder(&mut self) -> Result<&mut Encoder> {
        let encoder = match self.encoder.take() {
            Some(encoder) => encoder,
            // SAFETY: the encoder and the pool are behind one lock.
            None => unsafe { self.pool.begin(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT) }?,
        };
        self.open.get_or_insert_default();
        self.has_new_work = true;
        Ok(self.encoder.insert(encoder))
    }

    pub(super) fn replay(&mut self, recording: Arc<Recording>) {
        self.has_new_work = true;
        self.end_encoder();
        for &buffer in &recording.buffers {
            if self.is_full() {
                self.close();
            }
            self.open.get_or_insert_default().buffers.push(buffer);
        }
        self.open.get_or_insert_default().kept.push(Box::new(recording));
    }

    /// Drops `resource` once all that is queued so far is done.
    pub(super) fn keep(&mut self, resource: Box<dyn Send + Sync>) {
        let is_clear = self.open.is_none() && self.held.is_empty() && !self.is_blocked;
        match self.running.back_mut().filter(|_| is_clear) {
            Some(last) => last.kept.push(resource),
            None if is_clear => drop(resource),
            None => self.open.get_or_insert_default().kept.push(resource),
        }
    }

    /// Puts later work after another submitter's `value`.
    pub(super) fn wait(&mut self, semaphore: &Arc<Semaphore>, value: u64) {
        let semaphore = Arc::clone(semaphore);
        if semaphore.is_submitted(value) {
            self.has_new_work = true;
            self.close();
            self.open.get_or_insert_default().waits.push((semaphore, value));
        } else {
            self.block_on(Box::new(move || _ = semaphore.wait(value)));
        }
    }

    /// Runs `task` on the host between the work before and the work after.
    pub(super) fn block_on(&mut self, task: Box<dyn FnOnce() + Send>) {
        self.has_new_work = true;
        self.close();
        self.held.push_back(Held::Task(task));
        // Even if nothing follows, a fence must come after the task.
        self.open = Some(Batch::default());
    }

    /// Gives the value that says all queued work is done, and has `timestamp` say when that was.
    pub(super) fn mark(&mut self, timestamp: Option<&Arc<Timestamp>>) -> Result<u64> {
        // A timestamp that follows work may end a timing, and must not be late.
        let follows_work = self.has_new_work;
        if let Some(timestamp) = timestamp {
            let encoder = self.encoder()?;
            encoder.kept.push(Box::new(Arc::clone(timestamp)));
            // SAFETY: the batch keeps the timestamp from reuse.
            unsafe { encoder.timestamp(timestamp.pool) };
        }
        let lingers = timestamp.is_some() && !follows_work && self.may_linger();
        self.has_new_work = false;
        Ok(if lingers { self.closed + 1 } else { self.close() })
    }

    /// Ends the batch being gathered, and gives its value.
    fn close(&mut self) -> u64 {
        self.end_encoder();
        if let Some(batch) = self.open.take() {
            self.closed += 1;
            self.held.push_back(Held::Batch(Batch { value: self.closed, ..batch }));
            self.release();
        }
        self.closed
    }

    fn is_idle(&self) -> bool {
        self.running.is_empty() && self.held.is_empty() && !self.is_blocked
    }

    /// Whether the open batch only prepares for work, on a device that has done all before it.
    fn may_linger(&self) -> bool {
        self.encoder.as_ref().is_some_and(|encoder| encoder.commands == encoder.fills)
            && self
                .open
                .as_ref()
                .is_some_and(|open| open.buffers.is_empty() && open.waits.is_empty())
            && self.held.is_empty()
            && !self.is_blocked
            && (self.running.is_empty() || self.semaphore.is_reached(self.closed).unwrap_or(false))
    }

    fn is_full(&self) -> bool {
        let commands = self.encoder.as_ref().map_or(0, |encoder| encoder.commands);
        let most = if self.gpu.limits.times_submissions { 1 } else { MAX_BATCH_COMMANDS };
        commands + self.open.as_ref().map_or(0, |open| open.buffers.len()) >= most
    }

    fn close_if_due(&mut self) {
        let is_hungry =
            self.running.len() < BUSY_BATCHES && self.held.is_empty() && !self.is_blocked;
        if self.open.is_some() && ((is_hungry && !self.may_linger()) || self.is_full()) {
            self.close();
        }
    }

    fn end_encoder(&mut self) {
        let Some(encoder) = self.encoder.take() else { return };
        let _inside = exit::enter();
        let (raw, kept, ended) = encoder.end();
        if let Err(code) = ended {
            self.gpu.lose("vkEndCommandBuffer", code);
        }
        let batch = self.open.get_or_insert_default();
        batch.buffers.push(raw);
        batch.own_buffers.push(raw);
        batch.kept.extend(kept);
    }

    /// Submits the held batches that no task stands before.
    fn release(&mut self) {
        while !self.is_blocked
            && let Some(Held::Batch(batch)) = self.held.front_mut()
        {
            let (_inside, batch) = (exit::enter(), mem::take(batch));
            self.held.pop_front();
            if self.gpu.alive().is_ok()
                && let Err(code) = self.submit(&batch)
            {
                // Work that was accepted can no longer be done.
                self.gpu.lose("vkQueueSubmit", code);
            }
            self.semaphore.note_submitted(batch.value);
            self.running.push_back(batch);
        }
    }

    fn submit(&self, batch: &Batch) -> Result<(), vk::Result> {
        let waits = batch.waits.iter().map(|(semaphore, value)| (semaphore.raw, *value));
        let (waits, wait_values): (Vec<_>, Vec<_>) = waits.unzip();
        let stages = vec![vk::PipelineStageFlags::ALL_COMMANDS; waits.len()];
        let (signal, signal_value) = ([self.semaphore.raw], [batch.value]);
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&wait_values)
            .signal_semaphore_values(&signal_value);
        let info = vk::SubmitInfo::default()
            .wait_semaphores(&waits)
            .wait_dst_stage_mask(&stages)
            .command_buffers(&batch.buffers)
            .signal_semaphores(&signal)
            .push_next(&mut values);
        // SAFETY: the queue is locked, and the batch keeps all that it names until it has run.
        unsafe { self.gpu.device.queue_submit(*lock(self.queue), &[info], vk::Fence::null()) }
    }
}
