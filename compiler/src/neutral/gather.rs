//! Links those definitions of an archive that the kernels need, and reads no others.

use std::collections::BTreeSet;

use warpsmith_llvm::{Builder, Context, Linkage, Module, TargetMachine, Value, ValueKind};

use super::archive::Archive;
use crate::ir::names;
use crate::{Error, Result};

/// The section of the statics that point at kernel records.
pub const KERNELS: &str = ".warpsmith.kernels";
/// The section of functions that stay in the code though no kernel calls them.
const KEEP: &str = ".warpsmith.keep";

/// One module in which only what others can name is external: kept functions, unmangled statics
/// and the pointers to kernel records.
pub fn gather(context: Context, archive: &[u8], machine: &TargetMachine) -> Result<Module> {
    let archive = Archive::parse(archive)
        .map_err(|error| Error::Malformed(format!("rustc's archive ({error})")))?;
    let module = context.module("kernels");
    machine.adopt(&module);

    let is_standard = |name: &[u8]| {
        matches!(name.split(|byte| b".-".contains(byte)).next(), Some(b"core" | b"alloc"))
    };
    let all = 0..archive.members.len();
    let mut pending: BTreeSet<_> = all.filter(|&i| !is_standard(archive.members[i].name)).collect();
    let mut asked = BTreeSet::new();
    while let Some(index) = pending.pop_first() {
        let member = context.parse_bitcode_lazily(archive.members[index].bitcode)?;
        machine.adopt(&member);
        make_lazy(&member, index);
        module.link(member)?;
        for missing in module.globals().into_iter().filter(|global| global.is_declaration()) {
            let name = missing.name();
            if let Some(&owner) = archive.symbols.get(name.as_bytes())
                && asked.insert(name)
            {
                pending.insert(owner);
            }
        }
    }

    for global in module.globals().into_iter().filter(|global| !global.is_declaration()) {
        match global.linkage() {
            Linkage::WeakOdr if global.section() == KEEP => {
                global.set_section("");
                global.set_linkage(Linkage::External);
            }
            Linkage::WeakOdr => global.set_linkage(Linkage::External),
            Linkage::Private => {}
            _ => global.set_linkage(Linkage::Internal),
        }
    }
    resolve_llvm_imports(&module);
    Ok(module)
}

/// rustc means to forbid imports of `llvm.*`, so kernel code imports `warpsmith.llvm.*`.
fn resolve_llvm_imports(module: &Module) {
    for import in module.functions() {
        let Some(name) = import.name().strip_prefix("warpsmith.llvm.").map(|n| format!("llvm.{n}"))
        else {
            continue;
        };
        // A new call has the intrinsic's attributes, and none of an unknown function's.
        for call in import.calls() {
            call.replace_with(Builder::before(call).call_named(
                &name,
                call.ty(),
                &call.arguments(),
            ));
        }
    }
}

/// Sets linkages so that LLVM's linker takes the roots, and otherwise only what is needed.
fn make_lazy(member: &Module, index: usize) {
    for list in ["llvm.used", "llvm.compiler.used"].map(|name| member.variable(name)) {
        list.into_iter().for_each(Value::delete_global);
    }
    for (position, global) in member.globals().into_iter().enumerate() {
        if global.is_declaration() || global.linkage() == Linkage::AvailableExternally {
            continue;
        }
        let is_local = matches!(global.linkage(), Linkage::Internal | Linkage::Private);
        let is_variable = global.kind() == ValueKind::Variable;
        let is_root = [KERNELS, KEEP].contains(&global.section().as_str())
            || (is_variable
                && global.linkage() == Linkage::External
                && !names::is_mangled(&global.name()));
        if is_local {
            let has_identity =
                is_variable && !(global.is_immutable() && global.is_address_insignificant());
            if !has_identity && !is_root {
                continue;
            }
            // A member may be linked more than once, and a static must not be copied each time.
            global.set_name(&format!("{}.{index}.{position}", global.name()));
        }
        global.set_linkage(if is_root { Linkage::WeakOdr } else { Linkage::LinkOnceOdr });
    }
}

/// Links those definitions of `library` that `module` needs, as internal ones.
pub fn link_library(module: &Module, library: Module, machine: &TargetMachine) -> Result<()> {
    machine.adopt(&library);
    for global in library.globals() {
        if !global.is_declaration()
            && !matches!(global.linkage(), Linkage::Internal | Linkage::Private)
        {
            global.set_linkage(Linkage::LinkOnceOdr);
        }
    }
    module.link(library)?;
    for global in module.globals().into_iter().filter(|g| g.linkage() == Linkage::LinkOnceOdr) {
        global.set_linkage(Linkage::Internal);
    }
    Ok(())
}
