//! Keeps large device buffers for reuse: the driver takes milliseconds to allocate and free each.

use std::collections::VecDeque;
use std::mem;
use std::sync::Mutex;

use super::gpu::Gpu;
use super::memory::{Buffer, Residence};
use crate::Result;
use crate::backend::Block;
use crate::sync::lock;

/// Smaller buffers come cheaply out of the allocator's blocks.
const FEWEST_BYTES: usize = 1 << 20;
const MOST_BUFFERS: usize = 64;

/// Buffers that no work uses.
#[derive(Default)]
pub(super) struct Pool(Mutex<Idle<Buffer>>);

impl Pool {
    pub(super) fn bytes(&self) -> usize {
        lock(&self.0).bytes()
    }

    /// Frees all the buffers, and tells whether there were any.
    pub(super) fn clear(&self) -> bool {
        let idle = mem::take(&mut *lock(&self.0));
        !idle.0.is_empty()
    }
}

pub(super) fn allocate(gpu: &'static Gpu, bytes: usize) -> Result<Box<dyn Block>> {
    if bytes < FEWEST_BYTES {
        return Ok(Box::new(Buffer::new(gpu, bytes, Residence::Device)?));
    }
    gpu.alive()?;
    let idle = lock(&gpu.pool.0).take(bytes);
    let buffer = match idle {
        Some((_, buffer)) => buffer,
        None => Buffer::new(gpu, bytes, Residence::Device)?,
    };
    Ok(Box::new(Pooled { gpu, buffer: Some(buffer) }))
}

/// A buffer that goes to the pool when it is dropped.
struct Pooled {
    gpu: &'static Gpu,
    buffer: Option<Buffer>,
}

impl Block for Pooled {
    fn address(&self) -> u64 {
        self.buffer.as_ref().map_or(0, Buffer::address)
    }
}

impl Drop for Pooled {
    fn drop(&mut self) {
        let Some(buffer) = self.buffer.take() else { return };
        let limit = self.gpu.properties.total_memory / 4;
        let surplus = lock(&self.gpu.pool.0).put(buffer.counted, buffer, limit);
        // Without the lock, since freeing is slow.
        drop(surplus);
    }
}

/// Buffers with their sizes, the oldest first.
struct Idle<B>(VecDeque<(usize, B)>);

impl<B> Default for Idle<B> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<B> Idle<B> {
    fn bytes(&self) -> usize {
        self.0.iter().map(|(bytes, _)| bytes).sum()
    }

    /// The newest buffer that holds `bytes` and wastes at most an eighth as much.
    fn take(&mut self, bytes: usize) -> Option<(usize, B)> {
        let fitting = bytes..=bytes.saturating_add(bytes / 8);
        self.0.remove(self.0.iter().rposition(|(bytes, _)| fitting.contains(bytes))?)
    }

    /// Adds a buffer, and gives back those that must go to keep within `limit` bytes.
    fn put(&mut self, bytes: usize, buffer: B, limit: usize) -> Vec<B> {
        if bytes > limit {
            return vec![buffer];
        }
        self.0.push_back((bytes, buffer));
        let mut surplus = Vec::new();
        while self.0.len() > MOST_BUFFERS || self.bytes() > limit {
            surplus.extend(self.0.pop_front().map(|(_, buffer)| buffer));
        }
        surplus
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_serves_one_request_of_nearly_its_size() {
        let mut idle = Idle::default();
        idle.put(90, 'a', 1000);
        assert_eq!([91, 79].map(|bytes| idle.take(bytes)), [None, None]);
        assert_eq!([80, 80].map(|bytes| idle.take(bytes)), [Some((90, 'a')), None]);
    }

    #[test]
    fn the_oldest_make_room() {
        let mut idle = Idle::default();
        let surplus = [(40, 0), (40, 1), (101, 2), (40, 3)].map(|(n, name)| idle.put(n, name, 100));
        assert_eq!(surplus, [vec![], vec![], vec![2], vec![0]]);
        assert_eq!(Vec::from_iter((2..=MOST_BUFFERS).flat_map(|_| idle.put(0, 9, 100))), [1]);
    }
}
