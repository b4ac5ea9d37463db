//! Generates each kernel's entry.
//!
//! The entry's parameters are, for each of the kernel's that has a size: an integer, for a value
//! that fits one; a `byval` pointer to any other value; or a pointer followed by 64-bit words. A lean
//! entry's derived parameters follow. Last come the launch's state and tag, unless the kernel is plain.

use warpsmith_image::abi::{KernelOptions, ParamKind};
use warpsmith_image::{Kernel, Param};
use warpsmith_llvm::Attribute::{Flag, Int, Typed};
use warpsmith_llvm::{AttributeIndex, Builder, Context, Module, Type, Value};

use super::records::Body;
use crate::Result;
use crate::error::rejected;
use crate::ir::names;

/// The space for parameters that every supported driver offers.
const MAX_PARAMETER_BYTES: u32 = 4096;
const HIDDEN_BYTES: u32 = 16;

pub fn add(module: &Module, kernel: &Kernel, body: &Body) -> Result<()> {
    let context = module.context();
    let (pointer, word) = (context.pointer(0), context.int(64));
    let is_foreign = kernel.options.flags & KernelOptions::FOREIGN_ABI != 0;
    check_size(kernel, is_foreign)?;

    let mut types: Vec<_> = kernel.params.iter().flat_map(|param| parts(context, param)).collect();
    if !is_foreign {
        types.extend([pointer, word]);
    }
    let entry = module.add_function(&names::entry_name(kernel), context.void().function(&types));
    entry.add_flags(&["nounwind"]);
    // The body is inlined without a call site, so its lines become the entry's own.
    entry.take_subprogram(body.function);
    body.function.remove_attribute(AttributeIndex::Function, "noinline");
    body.function.add_flags(&["alwaysinline"]);

    let builder = Builder::at_end(entry.append_block());
    let table = builder.alloca(pointer.array(kernel.params.len() as u64));
    let mut first = 0;
    for (index, (param, &pointee_align)) in
        kernel.params.iter().zip(&body.pointee_aligns).enumerate()
    {
        let count = parts(context, param).len();
        let received = &entry.parameters()[first..first + count];
        let raw = if is_in_memory(param) {
            received[0]
        } else {
            let raw =
                builder.alloca(context.int(8).array(param.size.into())).set_alignment(param.align);
            for (&part, offset) in received.iter().zip((0..).step_by(8)) {
                builder.store(part, builder.offset(raw, offset));
            }
            raw
        };
        builder.store(raw, builder.offset(table, 8 * index as u64));
        if count > 0 {
            describe(entry, AttributeIndex::Parameter(first), param, pointee_align);
            // Other launchers may pass null for an empty slice; our host never does.
            if !is_foreign && matches!(param.kind, ParamKind::Read | ParamKind::Exclusive) {
                entry.add_attribute(AttributeIndex::Parameter(first), Flag("nonnull"));
            }
        }
        first += count;
    }
    for index in 0..types.len() {
        entry.add_attribute(AttributeIndex::Parameter(index), Flag("noundef"));
    }
    builder.call(body.function, &[table]);
    builder.ret(None);
    Ok(())
}

fn is_in_memory(param: &Param) -> bool {
    match param.kind {
        _ if param.size == 0 => false,
        ParamKind::Value => param.size != param.align || param.size > 8,
        kind => kind == ParamKind::Constant,
    }
}

/// The entry's parameters for one of the kernel's.
fn parts(context: Context, param: &Param) -> Vec<Type> {
    match param.kind {
        _ if param.size == 0 => Vec::new(),
        _ if is_in_memory(param) => vec![context.pointer(0)],
        ParamKind::Value => vec![context.int(8 * param.size)],
        _ => {
            let mut parts = vec![context.int(64); param.size as usize / 8];
            parts[0] = context.pointer(0);
            parts
        }
    }
}

/// Tells the optimiser what the kind of a parameter promises.
fn describe(entry: Value, place: AttributeIndex, param: &Param, pointee_align: u32) {
    let bytes = entry.context().int(8).array(param.size.into());
    let align = Int("align", pointee_align.into());
    let attributes = match param.kind {
        _ if is_in_memory(param) => {
            vec![
                Typed("byval", bytes),
                Int("align", param.align.into()),
                Flag("noalias"),
                Flag("readonly"),
            ]
        }
        ParamKind::Value | ParamKind::Constant => vec![],
        ParamKind::Read => vec![align, Flag("noalias"), Flag("readonly")],
        ParamKind::Exclusive => vec![align, Flag("noalias")],
        // A raw pointer is of this kind, and need not be aligned.
        ParamKind::Aliased => vec![],
    };
    for attribute in attributes {
        entry.add_attribute(place, attribute);
    }
}

fn own_bytes(kernel: &Kernel) -> u32 {
    let sized = kernel.params.iter().filter(|param| param.size > 0);
    sized.fold(0, |end, param| end.next_multiple_of(param.align).saturating_add(param.size))
}

/// The room that is left for a lean entry's derived parameters, or for tensor maps.
pub fn spare_bytes(kernel: &Kernel) -> u32 {
    MAX_PARAMETER_BYTES - HIDDEN_BYTES - own_bytes(kernel)
}

fn check_size(kernel: &Kernel, is_foreign: bool) -> Result<()> {
    let (own, room) =
        (own_bytes(kernel), MAX_PARAMETER_BYTES - if is_foreign { 0 } else { HIDDEN_BYTES });
    if own > room {
        return Err(rejected!(
            "the parameters of kernel `{}` take {own} bytes, and there is room for {room}; upload \
             the large ones to a buffer and pass a slice",
            kernel.instance
        ));
    }
    Ok(())
}
