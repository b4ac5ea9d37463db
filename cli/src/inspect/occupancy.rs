//! How much of a multiprocessor a kernel can fill.

use warpsmith_image::Arch;

use crate::ptxas::Usage;

const WARP: u32 = 32;
/// The register file is split between this many schedulers, and a warp lives in one of them.
const PARTITIONS: u32 = 4;
const REGISTERS_PER_PARTITION: u32 = 16 << 10;
/// A warp's registers are allocated in multiples of this.
const REGISTER_UNIT: u32 = 256;

/// The warps that are resident, as a share of the most that can be; `None` for an unknown card.
pub fn percent(arch: Arch, usage: Usage, block: u32) -> Option<u32> {
    let (max_warps, max_blocks, shared_kib) = match arch.level {
        75 => (32, 16, 64),
        80 => (64, 32, 164),
        86 | 88 => (48, 16, 100),
        87 => (48, 16, 164),
        89 | 120 | 121 => (48, 24, 100),
        90 | 100 | 103 => (64, 32, 228),
        101 | 110 => (48, 24, 228),
        _ => return None,
    };
    let (reserved_bytes, shared_unit) = if arch.level < 80 { (0, 256) } else { (1024, 128) };

    let warps = block.div_ceil(WARP);
    let warp_registers = (usage.registers.max(1) * WARP).next_multiple_of(REGISTER_UNIT);
    let by_registers = REGISTERS_PER_PARTITION / warp_registers * PARTITIONS / warps;
    let shared = (usage.shared_bytes + reserved_bytes).next_multiple_of(shared_unit);
    let by_shared = (shared_kib * 1024u32).checked_div(shared).unwrap_or(max_blocks);
    let blocks = max_blocks.min(max_warps / warps).min(by_registers).min(by_shared);
    Some(blocks * warps * 100 / max_warps)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scarcest_resource_decides() {
        let on = |arch: &str, registers, shared_bytes, block| {
            let usage = Usage { registers, shared_bytes, ..Usage::default() };
            percent(arch.parse().unwrap(), usage, block)
        };
        assert_eq!(on("sm_90", 32, 0, 256), Some(100));
        assert_eq!(on("sm_90", 33, 0, 256), Some(75), "registers");
        assert_eq!(on("sm_90", 32, 48 << 10, 256), Some(50), "shared memory");
        assert_eq!(on("sm_90", 32, 0, 32), Some(50), "resident blocks");
        assert_eq!(on("sm_86", 32, 0, 1024), Some(66), "resident warps");
        assert_eq!(on("sm_75", 255, 0, 512), Some(0), "cannot launch");
        assert_eq!(on("sm_990", 32, 0, 256), None);
    }
}
