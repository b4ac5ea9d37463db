//! What the optimiser may assume about markers while they are still calls.

use std::collections::HashMap;

use warpsmith_image::Kernel;
use warpsmith_image::abi::KernelOptions;
use warpsmith_llvm::{Attribute, Cfg, Module, Opcode, Place, Value, ValueKind};

use crate::link::Result;
use crate::link::error::rejected;
use crate::link::names::{self, marker};

/// Values of LLVM's `memory` attribute.
const NO_MEMORY: Attribute<'_> = Attribute::Int("memory", 0);
const HIDDEN_MEMORY: Attribute<'_> = Attribute::Int("memory", 3 << 2);

/// Markers whose result depends only on their arguments and on the thread.
const PURE: &[&str] = &[
    "thread_idx",
    "block_idx",
    "block_dim",
    "grid_dim",
    "lane",
    "warp_size",
    "arch",
    "arch_is_specific",
    "shared",
    "dynamic_shared",
    "dynamic_shared_bytes",
    "packed_half",
    "launch_state",
    "launch_tag",
];
/// Markers that must stay, but touch no memory that the kernel can see.
const WITHOUT_MEMORY: &[&str] = &[
    "shuffle",
    "ballot",
    "match_any",
    "warp_reduce",
    "active_mask",
    "require_arch",
    "require_cooperative",
    "clock",
];
/// Markers at which threads meet.
pub const CONVERGENT: &[&str] = &[
    "barrier",
    "barrier_count",
    "warp_sync",
    "shuffle",
    "ballot",
    "match_any",
    "warp_reduce",
    "active_mask",
];

/// The name of a marker function, without the prefix.
pub fn name_of(function: Value) -> Option<String> {
    function.name().strip_prefix(marker!("")).map(str::to_owned)
}

/// An argument of a marker call that must be a constant.
pub fn literal(call: Value, index: usize) -> Result<u64> {
    call.operand(index).as_u64().ok_or_else(|| {
        rejected!(
            "argument {index} of `{}` must be a constant, and in `{}` it is not",
            call.callee().name(),
            names::path(call.function())
        )
    })
}

/// Whether inline assembly makes threads meet.
pub fn is_convergent_asm(text: &str) -> bool {
    [".sync", ".aligned", "bar.", "barrier", "activemask"].iter().any(|word| text.contains(word))
}

/// Gives markers their attributes, and marks as convergent whatever might reach a barrier, which
/// rustc does not. LLVM clears the mark again where it finds none.
pub fn describe(module: &Module) {
    for function in module.functions() {
        if let Some(name) = name_of(function) {
            describe_marker(function, &name);
        } else if function.name().starts_with("__nv_") {
            let is_pointer = |ty: &warpsmith_llvm::Type| ty.address_space().is_some();
            function.add_flags(&["nounwind", "willreturn", "nosync"]);
            if !function.value_type().parameters().iter().any(is_pointer) {
                function.add_attribute(Place::Function, NO_MEMORY);
            }
        } else if !function.is_declaration() {
            function.add_flags(&["convergent"]);
            for call in function.instructions().into_iter().filter(|i| i.opcode() == Opcode::Call) {
                let callee = call.callee();
                let is_indirect = callee.kind() != ValueKind::Function;
                if callee.asm_text().map_or(is_indirect, |text| is_convergent_asm(&text)) {
                    call.add_flags(&["convergent"]);
                }
            }
        }
    }
}

fn describe_marker(function: Value, name: &str) {
    // Merging two calls would turn their literal arguments into variables.
    function.add_flags(&["nounwind", "nomerge"]);
    if PURE.contains(&name) {
        function.add_flags(&["speculatable", "willreturn", "nosync"]);
        function.add_attribute(Place::Function, NO_MEMORY);
    } else if WITHOUT_MEMORY.contains(&name) {
        function.add_attribute(Place::Function, HIDDEN_MEMORY);
    }
    if CONVERGENT.contains(&name) {
        function.add_flags(&["convergent"]);
    }
    if name.ends_with("shared") {
        function.add_attribute(Place::Result, Attribute::Flag("nonnull"));
    }
    if name == "lane" {
        function.add_attribute(Place::Result, Attribute::Range { bits: 32, start: 0, end: 32 });
    }
}

/// Gives each read of an index or a size its range, and folds those that a kernel's options fix.
pub fn bound_indices(module: &Module, kernels: &[Kernel]) -> Result<()> {
    const MAX_BLOCK: [u64; 3] = [1024, 1024, 64];
    const MAX_GRID: [u64; 3] = [i32::MAX as u64, 65535, 65535];
    let entries: Vec<_> = kernels.iter().map(|k| (names::entry(module, k), k.options)).collect();
    for name in
        [marker!("thread_idx"), marker!("block_dim"), marker!("block_idx"), marker!("grid_dim")]
    {
        for call in module.calls_to(name) {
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
            let (start, end) = match name {
                marker!("thread_idx") => (0, block),
                marker!("block_dim") => (fixed.unwrap_or(1), block + 1),
                marker!("block_idx") => (0, blocks),
                _ => (1, blocks + 1),
            };
            if end - start == 1 {
                call.replace_with(call.ty().constant(start));
            } else {
                call.add_attribute(Place::Result, Attribute::Range { bits: 32, start, end });
            }
        }
    }
    Ok(())
}

/// Turns each unroll marker into metadata on the innermost loop around it.
pub fn attach_unroll_hints(module: &Module) -> Result<()> {
    let (context, mut loops) = (module.context(), HashMap::new());
    for call in module.calls_to(marker!("unroll")) {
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
