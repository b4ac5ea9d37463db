//! Gives a kernel on tiles a tensor map for each view that the host can describe.
//!
//! The device crate asks for one by assembly whose operands are the view and the box. If all of those
//! are arguments or constants, the entry gets the map as a parameter. The answer is its address, and
//! a word that is 0 unless it is valid.

use warpsmith_image::abi::{KernelOptions, MAP_AXES};
use warpsmith_image::lean::Term;
use warpsmith_image::{Arch, Kernel, TensorMap};
use warpsmith_llvm::Attribute::{Int, Typed};
use warpsmith_llvm::{AttributeIndex, Builder, Linkage, Module, Opcode, Value};

use crate::ir::intrinsics::{TENSOR_MAP, assembly};
use crate::ir::names;
use crate::neutral::entry;
use crate::neutral::lean::assumptions::{Assumptions, Role};

/// Other launchers know nothing of maps or of producers.
pub fn may_use_tma(kernel: &Kernel, arch: Arch) -> bool {
    let flags = kernel.options.flags & (KernelOptions::TILES | KernelOptions::FOREIGN_ABI);
    arch == TensorMap::ARCH && flags == KernelOptions::TILES
}

/// Gives each kernel's maps. Call it once the roles are settled, and what they leave unused is gone.
pub fn add(module: &Module, kernels: &[Kernel], arch: Arch) -> Vec<Vec<TensorMap>> {
    let maps = kernels.iter().map(|kernel| match may_use_tma(kernel, arch) {
        true => add_to(names::entry(module, kernel), kernel),
        false => Vec::new(),
    });
    let maps = maps.collect();
    for call in module.definitions().into_iter().flat_map(|it| assembly(it, TENSOR_MAP)) {
        call.replace_with(call.ty().zero());
    }
    maps
}

fn add_to(entry: Value, kernel: &Kernel) -> Vec<TensorMap> {
    // One map's worth goes to their alignment, and to the word that says which are valid.
    let room = (entry::spare_bytes(kernel) as usize / TensorMap::BYTES).saturating_sub(1);
    let (parts, mut maps, mut answered) = (Assumptions::of(kernel), Vec::new(), Vec::new());
    for call in assembly(entry, TENSOR_MAP) {
        let Some(map) = describe(call, &parts) else { continue };
        if !maps.contains(&map) && maps.len() < room {
            maps.push(map);
        }
        answered.extend(maps.iter().position(|&it| it == map).map(|index| (call, index)));
    }
    if maps.is_empty() {
        return maps;
    }

    let (context, mut types) = (entry.context(), entry.value_type().parameters());
    let (word, first) = (context.int(32), types.len() - 2);
    types.splice(first..first, maps.iter().map(|_| context.pointer(0)).chain([word]));
    let new = entry.move_to_type(context.void().function(&types));
    new.set_linkage(Linkage::External);
    entry.delete_global();
    for place in (first..first + maps.len()).map(AttributeIndex::Parameter) {
        new.add_attribute(place, Typed("byval", context.int(8).array(TensorMap::BYTES as u64)));
        new.add_attribute(place, Int("align", 64));
    }
    let (given, valid) = (&new.parameters()[first..], new.parameters()[first + maps.len()]);
    for (call, index) in answered {
        let builder = Builder::before(call);
        let bit = builder.and(valid, word.constant(1 << index));
        let address = builder.cast(Opcode::PtrToInt, given[index], context.int(64));
        call.replace_with(builder.aggregate(&[address, bit]));
    }
    maps
}

/// The map that `call` asks for, if the host can make it.
pub fn describe(call: Value, parts: &Assumptions) -> Option<TensorMap> {
    let term = |value: Value| match parts.part(value) {
        Some((_, part)) if !matches!(part.role, Role::Value(_)) => {
            Some(Term::Argument(part.offset, 8))
        }
        _ => value.as_u64().map(Term::Constant),
    };
    let terms = call.arguments().into_iter().map(term).collect::<Option<Vec<_>>>()?;
    let (&[Term::Constant(size), Term::Constant(rows), Term::Constant(is_written), address], view) =
        terms.split_first_chunk()?
    else {
        return None;
    };
    let (shape, strides) = view.split_at(MAP_AXES);
    Some(TensorMap {
        element_bytes: size as u32,
        box_rows: rows as u32,
        is_written: is_written != 0,
        address,
        shape: shape.try_into().ok()?,
        strides: strides.try_into().ok()?,
    })
}

/// Has the entry, which has so many `maps`, fetch them into their cache as it starts.
pub fn prefetch(entry: Value, maps: usize) {
    const TEXT: &str = "{ .reg .pred p; .reg .b32 t; and.b32 t, $1, $2; setp.ne.u32 p, t, 0; \
        mov.u32 t, %tid.x; setp.eq.and.u32 p, t, 32, p; @p prefetch.tensormap [$0]; }";
    let (context, parameters) = (entry.context(), entry.parameters());
    let valid = parameters.len() - 3;
    let builder = Builder::before(entry.entry().start());
    for (index, &map) in parameters[valid - maps..valid].iter().enumerate() {
        let operands = [map, parameters[valid], context.int(32).constant(1 << index)];
        builder.asm(TEXT, "l,r,n", context.void(), &operands);
    }
}
