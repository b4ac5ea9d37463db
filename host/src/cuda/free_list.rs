//! Small blocks that a stream has freed, kept for its next allocation of the same size.
//!
//! A slab or the driver's pool could take one back only behind a call to the driver.

use std::collections::BTreeMap;
use std::mem;
use std::sync::{Arc, Mutex, Weak};

use super::memory::DeviceBlock;
use crate::sync::{lock, push_weak};

const LARGEST: usize = 64 << 10;
const MOST_BLOCKS: usize = 64;

/// One stream's free blocks. The work that last used one may still be queued there.
#[derive(Default)]
pub(super) struct FreeList {
    /// By exact size, so that a sanitizer still sees where a buffer ends.
    by_size: BTreeMap<usize, Vec<DeviceBlock>>,
    count: usize,
}

impl FreeList {
    pub(super) fn take(&mut self, bytes: usize) -> Option<DeviceBlock> {
        let block = self.by_size.get_mut(&bytes)?.pop()?;
        self.count -= 1;
        Some(block)
    }

    /// Gives the blocks to free instead: this one if it is large, or the others if they are many.
    pub(super) fn keep(&mut self, block: DeviceBlock) -> Vec<DeviceBlock> {
        if block.bytes > LARGEST {
            return vec![block];
        }
        let evicted = if self.count == MOST_BLOCKS { self.drain() } else { Vec::new() };
        self.by_size.entry(block.bytes).or_default().push(block);
        self.count += 1;
        evicted
    }

    pub(super) fn drain(&mut self) -> Vec<DeviceBlock> {
        mem::take(self).by_size.into_values().flatten().collect()
    }
}

/// The free lists of all a device's streams.
#[derive(Default)]
pub(super) struct FreeLists(Mutex<Vec<Weak<Mutex<FreeList>>>>);

impl FreeLists {
    pub(super) fn add(&self) -> Arc<Mutex<FreeList>> {
        let list = Arc::default();
        push_weak(&mut lock(&self.0), &list);
        list
    }

    /// The blocks may be dropped once the work that is queued now is done.
    pub(super) fn drain(&self) -> Vec<DeviceBlock> {
        let all = lock(&self.0);
        all.iter().filter_map(Weak::upgrade).flat_map(|list| lock(&list).drain()).collect()
    }
}
