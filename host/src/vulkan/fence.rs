//! Fences, as values of a timeline semaphore, with a timestamp if they are for timing.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use ash::vk;

use super::exit;
use super::gpu::Gpu;
use super::submitter::Submitter;
use crate::backend::{Fence, own};
use crate::sync::lock;
use crate::{Error, ErrorKind, Result};

/// How soon a wait notices that another thread has found the device lost, or that the process ends.
const WAIT_SLICE: Duration = Duration::from_millis(100);

/// Counts the finished batches of one submitter.
pub(super) struct Semaphore {
    gpu: &'static Gpu,
    pub(super) raw: vk::Semaphore,
    submitted: AtomicU64,
}

impl Semaphore {
    pub(super) fn new(gpu: &'static Gpu) -> Result<Self> {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: the device has timeline semaphores.
        let raw =
            gpu.check("vkCreateSemaphore", unsafe { gpu.device.create_semaphore(&info, None) })?;
        Ok(Self { gpu, raw, submitted: AtomicU64::new(0) })
    }

    pub(super) fn note_submitted(&self, value: u64) {
        self.submitted.store(value, Ordering::Release);
    }

    /// Whether the device will reach `value` with no more help from the host.
    pub(super) fn is_submitted(&self, value: u64) -> bool {
        self.submitted.load(Ordering::Acquire) >= value
    }

    pub(super) fn is_reached(&self, value: u64) -> Result<bool> {
        self.reaches(value, Duration::ZERO)
    }

    pub(super) fn wait(&self, value: u64) -> Result<()> {
        while !self.reaches(value, WAIT_SLICE)? {}
        Ok(())
    }

    pub(super) fn wait_for_submitted(&self) -> Result<()> {
        self.wait(self.submitted.load(Ordering::Acquire))
    }

    fn reaches(&self, value: u64, within: Duration) -> Result<bool> {
        self.gpu.alive()?;
        let (semaphores, values) = ([self.raw], [value]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        let _inside = exit::enter();
        // SAFETY: the semaphore is live.
        match unsafe { self.gpu.device.wait_semaphores(&info, within.as_nanos() as u64) } {
            Ok(()) => Ok(true),
            Err(vk::Result::TIMEOUT) => Ok(false),
            // Callers take a failed wait to mean that nothing is running.
            Err(code) => Err(self.gpu.lose("vkWaitSemaphores", code)),
        }
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        let _inside = exit::enter();
        // SAFETY: each batch that signals it or waits for it keeps it alive.
        unsafe { self.gpu.device.destroy_semaphore(self.raw, None) };
    }
}

/// A pool of one timestamp, which goes back to the device's stock.
pub(super) struct Timestamp {
    gpu: &'static Gpu,
    pub(super) pool: vk::QueryPool,
}

impl Timestamp {
    pub(super) fn new(gpu: &'static Gpu) -> Result<Self> {
        if let Some(pool) = lock(&gpu.timestamps).pop() {
            return Ok(Self { gpu, pool });
        }
        let info =
            vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(1);
        // SAFETY: the description is valid.
        let pool =
            gpu.check("vkCreateQueryPool", unsafe { gpu.device.create_query_pool(&info, None) })?;
        Ok(Self { gpu, pool })
    }

    fn ticks(&self) -> Result<u64> {
        let (mut ticks, flags) =
            ([0u64], vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT);
        // SAFETY: the batch that writes the timestamp has run.
        let outcome =
            unsafe { self.gpu.device.get_query_pool_results(self.pool, 0, &mut ticks, flags) };
        self.gpu.check("vkGetQueryPoolResults", outcome).map(|()| ticks[0])
    }
}

impl Drop for Timestamp {
    fn drop(&mut self) {
        lock(&self.gpu.timestamps).push(self.pool);
    }
}

pub(super) struct VulkanFence {
    pub(super) submitter: Weak<Submitter>,
    pub(super) semaphore: Arc<Semaphore>,
    pub(super) value: u64,
    pub(super) timestamp: Option<Arc<Timestamp>>,
}

impl VulkanFence {
    /// Says that somebody waits for it, so that its batch does not linger.
    pub(super) fn hurry(&self) -> Result<()> {
        let may_linger = self.timestamp.is_some() && !self.semaphore.is_submitted(self.value);
        match self.submitter.upgrade().filter(|_| may_linger) {
            Some(submitter) => submitter.hurry(self.value),
            None => Ok(()),
        }
    }
}

impl Fence for VulkanFence {
    fn is_done(&self) -> Result<bool> {
        self.hurry()?;
        self.semaphore.is_reached(self.value)
    }

    fn wait(&self) -> Result<()> {
        self.hurry()?;
        self.semaphore.wait(self.value)
    }

    fn since(&self, start: &dyn Fence) -> Result<Duration> {
        let gpu = self.semaphore.gpu;
        let (Some(start), Some(end)) = (&own::<Self>(start).timestamp, &self.timestamp) else {
            let name = &gpu.properties.name;
            let message = format!("{name} has no timestamps; use `std::time::Instant`");
            return Err(Error::new(ErrorKind::Unsupported, message));
        };
        // The counter wraps at its width, and a difference in the upper half is a negative one.
        let unused = u64::BITS - gpu.limits.timestamp_bits;
        let ticks = (end.ticks()?.wrapping_sub(start.ticks()?) << unused) as i64 >> unused;
        Ok(Duration::from_nanos((ticks.max(0) as f64 * gpu.limits.tick_nanoseconds) as u64))
    }
}
