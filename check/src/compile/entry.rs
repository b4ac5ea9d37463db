//! Calls a kernel's entry, as the compiler made it, with a launch's raw values.

use warpsmith_image::Kernel;
use warpsmith_image::abi::ParamKind;
use warpsmith_llvm::{AttributeIndex, Builder, Linkage, Module, Value};

pub const NAME: &str = "checker.entry";

/// For each of the entry's parameters but the hidden ones: the kernel's parameter that it comes
/// from, and its offset in the raw value, or `None` if it points at that value.
fn parts(entry: Value, kernel: &Kernel) -> Vec<(usize, Option<u64>)> {
    let mut parts = Vec::new();
    for (index, param) in kernel.params.iter().enumerate().filter(|(_, param)| param.size > 0) {
        if entry.has_attribute(AttributeIndex::Parameter(parts.len()), "byval") {
            parts.push((index, None));
        } else {
            let words = if param.kind == ParamKind::Value { 1 } else { param.size / 8 };
            parts.extend((0..words).map(|word| (index, Some(u64::from(8 * word)))));
        }
    }
    parts
}

/// The entry's pointers, each with the kernel's parameter whose memory it points at.
pub fn owners(entry: Value, kernel: &Kernel) -> Vec<(Value, u32)> {
    let all = entry.parameters().into_iter().zip(parts(entry, kernel));
    let pointers = all.filter(|(value, _)| value.ty().address_space().is_some());
    pointers.map(|(value, (index, _))| (value, index as u32)).collect()
}

pub fn add(module: &Module, entry: Value, kernel: &Kernel) {
    let context = module.context();
    let pointer = context.pointer(0);
    let outer = module.add_function(NAME, context.void().function(&[pointer, pointer]));
    let [table, state] = outer.parameters()[..] else { unreachable!("it has two") };
    let builder = Builder::at_end(outer.append_block());

    let mut arguments = Vec::new();
    for (parameter, (index, offset)) in entry.parameters().into_iter().zip(parts(entry, kernel)) {
        let raw = builder.load(pointer, builder.offset(table, 8 * index as u64));
        let load = |offset| builder.load(parameter.ty(), builder.offset(raw, offset));
        for attribute in ["byval", "noalias", "readonly", "noundef", "align"] {
            entry.remove_attribute(AttributeIndex::Parameter(arguments.len()), attribute);
        }
        arguments.push(offset.map_or(raw, load));
    }
    arguments.extend([state, context.int(64).zero()]);
    arguments.truncate(entry.parameters().len());
    builder.call(entry, &arguments);
    builder.ret(None);
    entry.set_linkage(Linkage::Internal);
}
