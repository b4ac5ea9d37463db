//! Recognises the calls of [intrinsics](mod@warpsmith_image::intrinsics).

use warpsmith_image::intrinsics::{Intrinsic, Properties};
use warpsmith_llvm::{Opcode, Value};

use super::names;
use crate::Result;
use crate::error::rejected;

/// `fn(number: u32) -> u32`: one of a lean entry's derived parameters, until the entry is given them.
pub const DERIVED: &str = "warpsmith.derived";

/// `fn(axis: u32) -> u32`: the thread's index in the grid, in a lean entry.
pub const INDEX: &str = "warpsmith.index";
/// The same for the threads of the grid.
pub const THREADS: &str = "warpsmith.threads";

/// The intrinsic that `instruction` calls.
pub fn called(instruction: Value) -> Option<Intrinsic> {
    Intrinsic::from_symbol(&instruction.called_function()?.name())
}

/// What may be assumed of the intrinsic that `instruction` calls.
pub fn properties(instruction: Value) -> Option<Properties> {
    called(instruction).map(Intrinsic::properties)
}

/// An argument of an intrinsic call that must be a constant.
pub fn literal(call: Value, index: usize) -> Result<u64> {
    call.operand(index).as_u64().ok_or_else(|| {
        rejected!(
            "argument {index} of `{}` must be a constant, and in `{}` it is not",
            call.callee().name(),
            names::path(call.function())
        )
    })
}

/// The starts of the assembly by which tiles ask the PTX back end for a view's tensor map, for the
/// thread's role, and for the address of the stages' barriers.
pub const TENSOR_MAP: &str = "/* tensor map ";
pub const ROLE: &str = "/* role ";
pub const STAGES: &str = "/* stages ";
/// The start of that whose barrier is apart from the block's.
pub const ONE_ROLE: &str = "/* one role */";

/// Whether `instruction` is inline assembly that has this `start`.
pub fn is_assembly(instruction: Value, start: &str) -> bool {
    instruction.opcode() == Opcode::Call
        && instruction.callee().asm_text().is_some_and(|text| text.starts_with(start))
}

/// The inline assembly of `function` that has this `start`.
pub fn assembly(function: Value, start: &str) -> Vec<Value> {
    function.instructions().into_iter().filter(|&it| is_assembly(it, start)).collect()
}

/// Whether inline assembly makes threads meet.
pub fn is_convergent_asm(text: &str) -> bool {
    [".sync", ".aligned", "bar.", "barrier", "activemask"].iter().any(|word| text.contains(word))
}

/// Whether threads meet at `instruction`.
pub fn is_convergent(instruction: Value) -> bool {
    let callee = instruction.called_function();
    instruction.opcode() == Opcode::Call
        && callee.into_iter().chain([instruction]).any(|holder| holder.has_flag("convergent"))
}

/// Whether all of a block's threads meet at `instruction`.
pub fn is_barrier(instruction: Value) -> bool {
    matches!(called(instruction), Some(Intrinsic::Barrier | Intrinsic::BarrierCount))
}
