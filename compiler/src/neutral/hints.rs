//! The hints that kernel code gives the optimiser.

use std::collections::HashMap;

use warpsmith_image::intrinsics::Intrinsic;
use warpsmith_llvm::{Cfg, Module};

use crate::Result;
use crate::ir::intrinsics::literal;

/// Turns each unroll hint into metadata on the innermost loop around it.
pub fn attach(module: &Module) -> Result<()> {
    let (context, mut loops) = (module.context(), HashMap::new());
    for call in module.calls_to(Intrinsic::Unroll.symbol()) {
        let name = |suffix| context.metadata_string(&format!("llvm.loop.unroll.{suffix}"));
        let hint = match literal(call, 0)? {
            0 => vec![name("full")],
            1 => vec![name("disable")],
            times => vec![name("count"), context.int(32).constant(times).as_metadata()],
        };
        let id = context.loop_id(&[context.metadata_node(&hint)]);
        let loops = loops.entry(call.function()).or_insert_with_key(|&f| Cfg::new(f).loops());
        let innermost = loops.iter().rfind(|candidate| candidate.contains(call.block()));
        for latch in innermost.iter().flat_map(|found| &found.latches) {
            latch.terminator().set_metadata("llvm.loop", Some(id));
        }
        call.erase();
    }
    Ok(())
}
