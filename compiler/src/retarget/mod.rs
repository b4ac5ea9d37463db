//! Compiles the GPU's bitcode of some kernels for the host's processor.
//!
//! It starts from rustc's own bitcode, so no pass of the other back ends changes a rounding or a panic.

mod requests;
mod select;

use warpsmith_image::Kernel;
use warpsmith_image::intrinsics::Intrinsic;
use warpsmith_llvm::{
    Attribute, AttributeIndex, Builder, Linkage, Module, Opcode, TargetMachine, Value, digest,
};

pub use self::select::select;
use crate::error::rejected;
use crate::ir::names;
use crate::neutral::memory::SHARED_SECTION;
use crate::neutral::records;
use crate::{Options, Result};

/// The processor and the profile of the program.
#[derive(Clone, Debug)]
pub struct Host {
    /// Rust's name for it.
    pub target: String,
    /// 0 to 3.
    pub opt_level: u32,
}

/// Assembly that defines a [`Table`](warpsmith_image::retargeted::Table).
pub struct Assembly {
    /// The code.
    pub text: String,
    /// The table's name.
    pub symbol: String,
    /// Its first field, which is not 0.
    pub digest: u64,
}

/// Takes out the paths for one architecture, which may hold much that cannot run here.
const FOLD: &str = "always-inline,function(sroa,sccp,simplifycfg),globaldce";

/// `module` has all kernels, and the table gets the `wanted` ones in their order.
pub fn compile(
    module: Module,
    wanted: &[Kernel],
    host: &Host,
    options: &Options,
) -> Result<Assembly> {
    let back_end = if host.target.starts_with("aarch64") { "AArch64" } else { "X86" };
    let machine = TargetMachine::for_program(back_end, &host.target, host.opt_level)?;
    let all = records::take(&module, options)?;
    let body = |kernel: &Kernel| {
        let is_same = |it: &Kernel| {
            (&it.instance, &it.package, &it.params)
                == (&kernel.instance, &kernel.package, &kernel.params)
        };
        let found = all.iter().find(|it| is_same(&it.0)).map(|it| it.1.function);
        found.ok_or_else(|| rejected!("kernel `{}` differs between two builds", kernel.instance))
    };
    let bodies = wanted.iter().map(body).collect::<Result<Vec<_>>>()?;

    make_private(&module);
    let entries = Vec::from_iter(bodies.into_iter().map(|body| add_entry(&module, body)));
    module.run_without_target("globaldce")?;
    machine.adopt(&module);
    module.definitions().into_iter().for_each(adapt);
    requests::answer_constants(&module);
    requests::mark_panic_handler(&module);
    machine.run(&module, FOLD)?;
    entries.iter().copied().for_each(read_position);

    let digest = digest(&[&module.bitcode(), format!("{host:?}").as_bytes()]);
    let digest = u64::from_le_bytes(digest.as_chunks().0[0]).max(1);
    let symbol = format!("warpsmith_retargeted_{digest:016x}");
    let table = add_table(&module, &symbol, digest, &entries);
    requests::define(&module, table);
    // The host's debugger may read another format.
    if host.target.contains("-windows") {
        module.strip_debug_info();
    }
    module.verify()?;
    machine.run(&module, &format!("default<O{}>,globaldce", host.opt_level))?;
    // On Windows, the file that takes this in has that symbol too.
    let text = machine.assembly(&module)?.replacen("@feat.00 = ", "# ", 1);
    Ok(Assembly { text, symbol, digest })
}

/// Keeps each name from the rest of the program, and from the calls that code generation adds.
fn make_private(module: &Module) {
    module.clear_assembly();
    for global in module.globals().into_iter().filter(|it| !it.is_declaration()) {
        if global.linkage() != Linkage::Private {
            global.set_linkage(Linkage::Internal);
        }
        if !names::is_mangled(&global.name()) {
            global.set_name(&format!("gpu.{}", global.name()));
        }
        // One system thread runs each block.
        if global.section() == SHARED_SECTION {
            global.set_thread_local();
        }
        global.set_section("");
    }
}

fn add_entry(module: &Module, body: Value) -> Value {
    let (context, pointer) = (module.context(), module.context().pointer(0));
    let entry = module.add_function("gpu.entry", context.void().function(&[pointer, pointer]));
    entry.take_subprogram(body);
    entry.add_attribute(AttributeIndex::Parameter(1), Attribute::Flag("noalias"));
    let builder = Builder::at_end(entry.append_block());
    builder.call(body, &entry.parameters()[..1]);
    builder.ret(None);
    entry
}

fn adapt(function: Value) {
    for name in ["target-cpu", "target-features"] {
        function.remove_attribute(AttributeIndex::Function, name);
    }
    // The device finds an overflow by the guard page, and a recursion by walking the stack.
    function.add_attribute(AttributeIndex::Function, Attribute::Text("probe-stack", "inline-asm"));
    function.add_attribute(AttributeIndex::Function, Attribute::Int("uwtable", 2));
}

/// Has an entry take its position from its parameter, which is quicker than asking.
fn read_position(entry: Value) {
    use Intrinsic::{BlockDim, BlockIdx, GridDim, ThreadIdx};
    for call in entry.instructions().into_iter().filter(|it| it.opcode() == Opcode::Call) {
        let name = call.called_function().map(Value::name).unwrap_or_default();
        let parts = [ThreadIdx, BlockIdx, BlockDim, GridDim];
        if let Some(part) = parts.iter().position(|it| it.symbol() == name)
            && let Some(axis) = call.operand(0).as_u64()
        {
            let builder = Builder::before(call);
            let address = builder.offset(entry.parameters()[1], 4 * (3 * part as u64 + axis));
            call.replace_with(builder.load(call.ty(), address));
        }
    }
}

fn add_table(module: &Module, symbol: &str, digest: u64, entries: &[Value]) -> Value {
    let context = module.context();
    let add = |name: &str, fields: &[Value]| {
        let value = context.packed_struct(fields);
        let variable = module.add_variable(name, value.ty(), 0).set_alignment(8);
        variable.set_initializer(value);
        variable
    };
    entries.iter().for_each(|entry| entry.set_linkage(Linkage::Internal));
    let list = add("gpu.entries", entries);
    list.set_linkage(Linkage::Internal);
    add(symbol, &[context.int(64).constant(digest), context.pointer(0).zero(), list])
}
