//! The choices for attention.

use super::Tuning;

impl Tuning<'_> {
    /// The parts into which decoding splits a cache of `keys`, if each part takes so many `blocks`.
    pub(in crate::library) fn cache_parts(self, blocks: usize, keys: usize) -> usize {
        /// A shorter part would spend more on its start and its end than on its keys.
        const SHORTEST: usize = 256;
        (2 * self.multiprocessors() / blocks.max(1)).min(keys.div_ceil(SHORTEST)).max(1)
    }

    /// The shared memory with which two blocks that decode share a multiprocessor, or 0 for all of it.
    pub(in crate::library) fn decoding_bytes(self) -> usize {
        let kib = self.shared_bytes() >> 10;
        if self.is_cuda() { (kib / 2 - 2) << 10 } else { 0 }
    }
}
