//! What is known of the device's allocations between launches.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use crate::sync::lock;

/// Freed memory is held back up to this much, so that a stale pointer meets no new buffer.
const QUARANTINE_BYTES: u64 = 256 << 20;

/// A device's allocations.
#[derive(Default)]
pub struct Memory(Mutex<Table>);

#[derive(Default)]
struct Table {
    by_start: BTreeMap<u64, Arc<Allocation>>,
    /// The freed ones among them, oldest first.
    quarantine: VecDeque<u64>,
    quarantined_bytes: u64,
}

pub(crate) struct Allocation {
    pub start: u64,
    pub len: u64,
    /// One bit for each byte that has been written; `None` where the host writes unseen.
    written: Option<Box<[AtomicU64]>>,
    /// Once it has been freed, what keeps its addresses from being used again.
    remains: OnceLock<Box<dyn Send + Sync>>,
}

impl Allocation {
    pub fn is_freed(&self) -> bool {
        self.remains.get().is_some()
    }

    /// The words of the bitmap that cover these addresses, each with the bits that belong to them.
    fn words(&self, addresses: Range<u64>) -> impl Iterator<Item = (&AtomicU64, u64)> {
        let (start, end) = (addresses.start - self.start, addresses.end - self.start);
        let words = self.written.as_deref().filter(|_| start < end).unwrap_or_default();
        (start / 64..end.div_ceil(64).min(words.len() as u64)).map(move |index| {
            let (low, high) = (start.saturating_sub(index * 64), (end - index * 64).min(64));
            (&words[index as usize], u64::MAX >> (64 - (high - low)) << low)
        })
    }

    #[inline]
    pub fn is_written(&self, addresses: Range<u64>) -> bool {
        self.words(addresses).all(|(word, bits)| word.load(Relaxed) & bits == bits)
    }

    pub fn set_written(&self, addresses: Range<u64>, written: bool) {
        for (word, bits) in self.words(addresses) {
            match (written, word.load(Relaxed) & bits == bits) {
                (true, true) => 0,
                (true, false) => word.fetch_or(bits, Relaxed),
                (false, _) => word.fetch_and(!bits, Relaxed),
            };
        }
    }
}

impl Memory {
    /// Notes a new allocation. The contents of one that `is_host`'s count as written.
    pub fn add(&self, start: u64, len: u64, is_host: bool) {
        let written = (!is_host).then(|| {
            // SAFETY: zero is a valid atomic. Unlike a loop, this leaves large maps untouched.
            unsafe { Box::new_zeroed_slice(len.div_ceil(64) as usize).assume_init() }
        });
        let allocation = Allocation { start, len, written, remains: OnceLock::new() };
        lock(&self.0).by_start.insert(start, Arc::new(allocation));
    }

    /// Notes that the allocation at `start` is freed. Its memory lasts as long as `storage`.
    pub fn free(&self, start: u64, storage: Box<dyn Send + Sync>) {
        let table = &mut *lock(&self.0);
        let Some(allocation) = table.by_start.get(&start) else { return };
        allocation.remains.get_or_init(|| storage);
        table.quarantined_bytes += allocation.len;
        table.quarantine.push_back(start);
        while table.quarantined_bytes > QUARANTINE_BYTES
            && let Some(oldest) = table.quarantine.pop_front()
        {
            table.quarantined_bytes -= table.by_start.remove(&oldest).map_or(0, |gone| gone.len);
        }
    }

    /// Notes an upload or a fill.
    pub fn write(&self, address: u64, bytes: u64) {
        if let Some(target) = self.find(address) {
            target.set_written(address..address + bytes, true);
        }
    }

    /// Notes a copy, after which unwritten bytes are still unwritten.
    pub fn copy(&self, from: u64, to: u64, bytes: u64) {
        let Some(target) = self.find(to) else { return };
        target.set_written(to..to + bytes, true);
        let Some(source) = self.find(from) else { return };
        for chunk in (0..bytes).step_by(256).map(|at| at..bytes.min(at + 256)) {
            if !source.is_written(from + chunk.start..from + chunk.end) {
                for at in chunk.filter(|at| !source.is_written(from + at..from + at + 1)) {
                    target.set_written(to + at..to + at + 1, false);
                }
            }
        }
    }

    /// The allocation, live or lately freed, that `address` lies in or just behind.
    pub(crate) fn find(&self, address: u64) -> Option<Arc<Allocation>> {
        let table = lock(&self.0);
        let (_, nearest) = table.by_start.range(..=address).next_back()?;
        (address - nearest.start <= nearest.len).then(|| Arc::clone(nearest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_and_copies_agree_with_a_flag_for_each_byte() {
        let (memory, mut random) = (Memory::default(), fastrand::Rng::with_seed(1));
        for _ in 0..50 {
            let mut model = [false; 1200];
            memory.add(4096, 1200, false);
            for _ in 0..12 {
                let [from, to, len] = [300, 300, 300].map(|most| random.usize(..most));
                if random.bool() {
                    memory.write(4096 + from as u64, len as u64 / 4);
                    model[from..][..len / 4].fill(true);
                } else {
                    memory.copy(4096 + from as u64, 4696 + to as u64, len as u64);
                    model.copy_within(from..from + len, 600 + to);
                }
            }
            let allocation = memory.find(4096).unwrap();
            assert!((4096..).zip(model).all(|(at, is)| allocation.is_written(at..at + 1) == is));
        }
    }

    #[test]
    fn freed_memory_is_held_back_up_to_the_limit() {
        let (memory, storage) = (Memory::default(), Arc::new(()));
        memory.add(4096, 8, true);
        memory.free(4096, Box::new(Arc::clone(&storage)));
        assert!(memory.find(4100).unwrap().is_freed());
        memory.add(8192, QUARANTINE_BYTES, true);
        memory.free(8192, Box::new(()));
        assert!(memory.find(4100).is_none());
        assert_eq!(Arc::strong_count(&storage), 1);
    }
}
