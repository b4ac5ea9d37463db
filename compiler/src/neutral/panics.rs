//! Turns panics into calls that name a site, so that the host does the formatting.

use std::collections::HashMap;

use warpsmith_image::{LOCATION, PanicSite};
use warpsmith_llvm::{Attribute, AttributeIndex, Builder, Layout, Module, Opcode, Value};

use super::message::Message;
use crate::ir::names;
use crate::ir::sites::{Sites, site_at};

/// The attribute of a panic that needs formatting: as much of its site as is known, in JSON. It is
/// for back ends that cannot format.
pub const OUTLINE: &str = "warpsmith-outline";

/// Whether this is a function in which all panics end: `(template, arguments, .., location)`.
pub fn is_final(path: &str) -> bool {
    matches!(path, "core::panicking::panic_fmt" | "core::panicking::panic_nounwind_fmt")
}

/// Rewrites each panic whose location and message can be read. The rest go to the panic handler.
pub fn rewrite(module: &Module, sites: &mut Sites) {
    let layout = module.layout();
    let finals = module.functions().into_iter().filter(|&f| is_final(&names::path(f)));
    for call in finals.flat_map(Value::calls) {
        let [template, arguments, .., location] = call.arguments()[..] else { continue };
        let Some((file, line, column)) = read_location(layout, location) else { continue };
        if let Some(message) = Message::decode(layout, call, template, arguments) {
            let builder = Builder::before(call);
            let values = message.load_values(&builder);
            sites.raise(
                &builder,
                PanicSite { file, line, column, template: message.template },
                &values,
            );
            call.erase();
        } else {
            let template = Message::outline(layout, call, template, arguments);
            let site = serde_json::json!(PanicSite { file, line, column, template });
            call.add_attribute(
                AttributeIndex::Function,
                Attribute::Text(OUTLINE, &site.to_string()),
            );
        }
    }
    // A real trap would leave the device unusable.
    for call in module.calls_to("llvm.trap") {
        sites.raise(&Builder::before(call), site_at(call, "the kernel aborted"), &[]);
        call.erase();
    }
}

/// Removes the formatting that only rewritten panics needed, so that no other pass spends time on it.
pub fn drop_formatters(module: &Module) -> warpsmith_llvm::Result<()> {
    let (layout, mut unread) = (module.layout(), HashMap::new());
    for function in module.definitions() {
        for store in function.users().into_iter().filter(|user| user.opcode() == Opcode::Store) {
            let (base, _) = layout.split_pointer(store.operand(1));
            if base.opcode() == Opcode::Alloca
                && *unread.entry(base).or_insert_with(|| is_only_written(base))
            {
                store.erase();
            }
        }
    }
    module.run_without_target("globaldce")
}

fn is_only_written(pointer: Value) -> bool {
    pointer.users().into_iter().all(|user| match user.opcode() {
        Opcode::Store => user.operand(0) != pointer,
        Opcode::GetElementPtr => is_only_written(user),
        // What is left of the arguments of a rewritten panic.
        Opcode::InsertValue => is_dead(user),
        _ => user.called_function().is_some_and(|it| it.name().starts_with("llvm.lifetime")),
    })
}

fn is_dead(value: Value) -> bool {
    matches!(value.opcode(), Opcode::InsertValue | Opcode::ExtractValue)
        && value.users().into_iter().all(is_dead)
}

/// Reads a constant `core::panic::Location`.
fn read_location(layout: Layout, location: Value) -> Option<(String, u32, u32)> {
    // In a unit, any other constant holds the source's own line, which a site must not have.
    let name = layout.split_pointer(location).0.name();
    if name.contains(names::NUMBER) && !name.starts_with(LOCATION) {
        return None;
    }
    let (start, len) = (layout.read_pointer(location, 0)?, layout.read_int(location, 8, 8)?);
    let file = String::from_utf8(layout.read_bytes(start, 0, len)?).ok()?;
    Some((file, layout.read_int(location, 16, 4)? as u32, layout.read_int(location, 20, 4)? as u32))
}
