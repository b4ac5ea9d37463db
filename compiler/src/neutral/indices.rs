//! The ranges of a thread's indices and of the launch's sizes.

use warpsmith_image::Kernel;
use warpsmith_image::abi::KernelOptions;
use warpsmith_image::intrinsics::Intrinsic;
use warpsmith_llvm::{Attribute, AttributeIndex, Module};

use crate::Result;
use crate::ir::intrinsics::literal;
use crate::ir::names;

/// Gives each read of an index or a size its range, and folds those that a kernel's options fix.
pub fn bound(module: &Module, kernels: &[Kernel]) -> Result<()> {
    const MAX_BLOCK: [u64; 3] = [1024, 1024, 64];
    const MAX_GRID: [u64; 3] = [i32::MAX as u64, 65535, 65535];
    let entries: Vec<_> = kernels.iter().map(|k| (names::entry(module, k), k.options)).collect();
    for intrinsic in
        [Intrinsic::ThreadIdx, Intrinsic::BlockDim, Intrinsic::BlockIdx, Intrinsic::GridDim]
    {
        for call in module.calls_to(intrinsic.symbol()) {
            let axis = literal(call, 0)? as usize;
            let options =
                entries.iter().find(|entry| entry.0 == call.function()).map(|entry| entry.1);
            let is_unused = options
                .is_some_and(|o| o.flags & KernelOptions::LEAN != 0 && axis >= o.lean_axes());
            let blocks = if is_unused { 1 } else { MAX_GRID[axis] };
            let fixed =
                options.filter(|o| o.block[0] != 0).map(|o| u64::from(o.block[axis].max(1)));
            let fixed = fixed.or(is_unused.then_some(1));
            let most = options.map(|o| u64::from(o.max_threads)).filter(|&most| most != 0);
            let block = fixed.unwrap_or(MAX_BLOCK[axis].min(most.unwrap_or(u64::MAX)));
            let (start, end) = match intrinsic {
                Intrinsic::ThreadIdx => (0, block),
                Intrinsic::BlockDim => (fixed.unwrap_or(1), block + 1),
                Intrinsic::BlockIdx => (0, blocks),
                _ => (1, blocks + 1),
            };
            if end - start == 1 {
                call.replace_with(call.ty().constant(start));
            } else {
                call.add_attribute(
                    AttributeIndex::Result,
                    Attribute::Range { bits: 32, start, end },
                );
            }
        }
    }
    Ok(())
}
