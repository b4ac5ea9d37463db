//! Divides the unrolling of loops between LLVM and ptxas.

use warpsmith_llvm::{Block, Cfg, Module};

/// Leaves each loop with one way out to ptxas, which knows how many loads its registers can keep in
/// flight, unless the loop has a hint. ptxas does not unroll the others, so LLVM still may.
pub fn leave_counted_loops(module: &Module) {
    let context = module.context();
    let hint =
        context.metadata_node(&[context.metadata_string("llvm.loop.unroll.runtime.disable")]);
    for function in module.definitions() {
        for found in Cfg::new(function).loops() {
            let leaves =
                |block: &&Block| block.successors().into_iter().any(|to| !found.contains(to));
            if let [latch] = found.latches[..]
                && found.blocks.iter().filter(leaves).count() == 1
                && latch.terminator().metadata("llvm.loop").is_none()
            {
                latch.terminator().set_metadata("llvm.loop", Some(context.loop_id(&[hint])));
            }
        }
    }
}
