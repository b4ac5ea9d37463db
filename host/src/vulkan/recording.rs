//! Command pools, and sequences as command buffers.

use std::sync::Arc;

use ash::vk;

use super::encoder::{Encoder, Kept};
use super::exit;
use super::gpu::Gpu;
use crate::Result;
use crate::backend::{Command, Graph, Launch, STATE_BYTES};

/// Dropped only when none of its buffers is running.
pub(super) struct CommandPool {
    gpu: &'static Gpu,
    raw: vk::CommandPool,
    /// Its buffers that have finished running.
    pub(super) idle: Vec<vk::CommandBuffer>,
}

impl CommandPool {
    pub(super) fn new(gpu: &'static Gpu) -> Result<Self> {
        let info = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
            .queue_family_index(gpu.family);
        // SAFETY: the device has queues of that family.
        let raw = unsafe { gpu.device.create_command_pool(&info, None) };
        Ok(Self { gpu, raw: gpu.check("vkCreateCommandPool", raw)?, idle: Vec::new() })
    }

    /// # Safety
    /// The encoder is used only while the pool is borrowed exclusively.
    pub(super) unsafe fn begin(&mut self, usage: vk::CommandBufferUsageFlags) -> Result<Encoder> {
        let gpu = self.gpu;
        let info =
            vk::CommandBufferAllocateInfo::default().command_pool(self.raw).command_buffer_count(1);
        // SAFETY: the pool is ours alone, and lets its idle buffers be reset.
        unsafe {
            let raw = match self.idle.pop() {
                Some(raw) => raw,
                None => gpu.check(
                    "vkAllocateCommandBuffers",
                    gpu.device.allocate_command_buffers(&info),
                )?[0],
            };
            Encoder::begin(gpu, raw, usage)
        }
    }
}

impl Drop for CommandPool {
    fn drop(&mut self) {
        let _inside = exit::enter();
        // SAFETY: none of its buffers is running.
        unsafe { self.gpu.device.destroy_command_pool(self.raw, None) };
    }
}

/// Command buffers that can be submitted again while they run.
pub(super) struct Recording {
    pub(super) buffers: Vec<vk::CommandBuffer>,
    _pool: CommandPool,
    _kept: Kept,
}

pub(super) struct VulkanGraph {
    gpu: &'static Gpu,
    commands: Vec<Command<'static>>,
    /// The address of the first command's launch state.
    states: u64,
    /// Arguments are part of a command buffer, so an update throws this away.
    recording: Option<Arc<Recording>>,
}

impl VulkanGraph {
    pub(super) fn new(gpu: &'static Gpu, commands: &[Command<'static>], states: u64) -> Self {
        Self { gpu, commands: commands.to_vec(), states, recording: None }
    }

    /// # Safety
    /// The commands are fit to run whenever the result is submitted.
    pub(super) unsafe fn recording(&mut self) -> Result<Arc<Recording>> {
        if let Some(recording) = &self.recording {
            return Ok(Arc::clone(recording));
        }
        let mut pool = CommandPool::new(self.gpu)?;
        let (mut buffers, mut kept) = (Vec::new(), Kept::new());
        let per_buffer = if self.gpu.limits.times_submissions { 1 } else { usize::MAX };
        let mut states = (self.states..).step_by(STATE_BYTES as usize);
        for commands in self.commands.chunks(per_buffer) {
            // SAFETY: the pool is local, and the rest is the caller's.
            let (raw, needed, ended) = unsafe {
                let mut encoder = pool.begin(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE)?;
                for (command, state) in commands.iter().zip(&mut states) {
                    encoder.encode(command, state)?;
                }
                encoder.end()
            };
            self.gpu.check("vkEndCommandBuffer", ended)?;
            buffers.push(raw);
            kept.extend(needed);
        }
        let recording = Arc::new(Recording { buffers, _pool: pool, _kept: kept });
        Ok(Arc::clone(self.recording.insert(recording)))
    }
}

impl Graph for VulkanGraph {
    fn update(&mut self, index: usize, launch: &Launch<'static>) -> Result<()> {
        self.commands[index] = Command::Launch(launch.clone());
        self.recording = None;
        Ok(())
    }
}
