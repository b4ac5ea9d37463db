//! Makes calls without Vulkan's, which cannot recurse, by a loop with a stack of its own.
//!
//! A kernel's call becomes an *interpreter*: one loop that holds a single copy of each function that
//! the call can lead to. So code grows with the source, whatever the depth. Lanes leave that loop
//! together, but inside it each goes its own way.

mod body;
mod build;
mod control;
mod liveness;
mod saved;

use std::collections::HashSet;

use warpsmith_image::intrinsics::{Waiting, WarpUse};
use warpsmith_llvm::{Block, Builder, Value};

use self::build::Interpreter;
use super::{Lowered, Reason, ssa};
use crate::Options;
use crate::ir::sites::Sites;
use crate::ir::{intrinsics, names};

/// All the local memory that CUDA gives a thread. Vulkan states no limit, and has no error for it.
const MAX_RECURSION_BYTES: u32 = 512 << 10;

/// Each of `calls` comes with its callee and all that this leads to. `None` stands for the launch,
/// whose callee is `entry`. The new callees are to be inlined.
pub fn replace_calls(
    entry: Value,
    calls: &[(Option<Value>, Vec<Value>)],
    recursive: &HashSet<Value>,
    sites: &mut Sites,
    options: &Options,
) -> Lowered {
    let mut interpreters = Vec::new();
    for (_, functions) in calls {
        if options.recursion_bytes > MAX_RECURSION_BYTES
            && functions.iter().any(|f| recursive.contains(f))
        {
            let most = MAX_RECURSION_BYTES >> 10;
            return Err(Reason(format!("it recurses, and `recursion_bytes` is over {most} KiB")));
        }
        functions.iter().copied().filter(|&f| f != entry).try_for_each(check)?;
        interpreters.push(Interpreter::new(functions, recursive, options.recursion_bytes, sites));
    }
    let Some(align) = interpreters.iter().map(|it| it.align).max() else { return Ok(()) };

    let first = entry.entry().start();
    // One ends before the next starts, so they share their stacks.
    let stacks = [0, 1].map(|which| {
        let bytes = interpreters.iter().fold(0, |most, it| it.stack_bytes[which].max(most));
        ssa::variable(entry, entry.context().int(8).array(bytes)).set_alignment(align.max(4))
    });
    for (&(call, _), interpreter) in calls.iter().zip(interpreters) {
        let arguments = [call.map_or(entry.parameters(), Value::arguments), stacks.into()].concat();
        match call {
            Some(call) => {
                call.replace_with(Builder::before(call).call(interpreter.function, &arguments))
            }
            None => {
                let builder = Builder::at_end(Block::split_before(first));
                builder.call(interpreter.function, &arguments);
                builder.ret(None);
            }
        }
    }
    Ok(())
}

fn check(function: Value) -> Lowered {
    let meets_warp = |instruction| {
        intrinsics::properties(instruction)
            .is_some_and(|it| it.warp_use == WarpUse::Warp && it.waiting == Waiting::Converges)
    };
    if function.instructions().into_iter().any(meets_warp) {
        return Err(Reason(format!(
            "`{}` may call itself and has a warp operation, where Vulkan cannot bring the lanes \
             together; move that out of the recursion, or write a loop",
            names::path(function)
        )));
    }
    match function.parameters().into_iter().find(|p| p.is_parameter_with("byval")) {
        Some(parameter) => Err(Reason::untranslated(parameter)),
        None => Ok(()),
    }
}
