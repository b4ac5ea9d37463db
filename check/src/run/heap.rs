//! The heap on which kernels allocate. No pointer to it outlives a launch.

use rustc_hash::FxHashMap;

use crate::memory::Memory;

/// What a GPU's driver offers unless it is asked for more.
const BYTES: u64 = 8 << 20;

#[derive(Default)]
pub struct Heap {
    blocks: FxHashMap<u64, Vec<u128>>,
    used: u64,
}

impl Heap {
    /// The address of `size` bytes, or 0.
    pub fn allocate(&mut self, size: u64, memory: &Memory) -> u64 {
        if size > BYTES - self.used {
            return 0;
        }
        let mut block = vec![0; size.div_ceil(16).max(1) as usize];
        let address = block.as_mut_ptr().expose_provenance() as u64;
        self.used = BYTES.min(self.used + size_of_val(block.as_slice()) as u64);
        self.blocks.insert(address, block);
        // Collections copy their spare room about, so it counts as written.
        memory.add(address, size, true);
        address
    }

    /// False if there is no such block.
    pub fn free(&mut self, address: u64, memory: &Memory) -> bool {
        let Some(block) = self.blocks.remove(&address) else { return false };
        self.used = self.used.saturating_sub(size_of_val(block.as_slice()) as u64);
        memory.free(address, Box::new(block));
        true
    }

    pub fn free_all(&mut self, memory: &Memory) {
        self.blocks.drain().for_each(|(address, block)| memory.free(address, Box::new(block)));
    }
}
