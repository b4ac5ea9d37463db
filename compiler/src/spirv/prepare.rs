//! Leaves each kernel as one function that calls only intrinsics, or finds why Vulkan cannot run it.

use std::collections::HashSet;

use warpsmith_image::intrinsics::Intrinsic;
use warpsmith_llvm::{AttributeIndex, Builder, Linkage, Module, Opcode, TargetMachine, Value};

use super::refusals::{self, Verdicts};
use super::{Lowered, inline, maths, report};
use crate::ir::graph::Graph;
use crate::ir::names;
use crate::ir::sites::{Sites, site_at};
use crate::neutral::{Program, packed_half, panics};
use crate::{Options, Result, indirect};

/// Removes the code for other back ends, and what only a panic's formatting needed.
const PRUNE: &str = "globaldce,ipsccp,function(sroa,instsimplify,simplifycfg,adce),globaldce";

pub fn prepare(
    program: &mut Program,
    machine: &TargetMachine,
    library: &maths::Library,
    options: &Options,
) -> Result<Vec<Lowered>> {
    let Program { module, kernels, sites, .. } = program;
    module.strip_debug_info();
    let mut verdicts = Verdicts::new(module, kernels);
    internalize(module, verdicts.entries());
    answer_intrinsics(module)?;
    report_unformatted(module, sites);
    machine.run(module, PRUNE)?;

    let graph = Graph::new(module);
    verdicts.judge(|kernel, entry| {
        refusals::check_options(kernel)?;
        let functions = graph.reach(entry).into_iter().filter(|global| global.is_function());
        functions.flat_map(Value::instructions).try_for_each(refusals::check_instruction)
    });
    drop(graph);
    machine.run(module, "globaldce")?;
    maths::link(module, machine, library, options)?;
    indirect::make_direct(module, &verdicts.entries(), sites)?;
    indirect::number_functions(module);
    inline::remove_calls(module, &mut verdicts, sites, machine, options)?;
    maths::add_helpers(module, machine)?;
    Ok(verdicts.into_vec())
}

fn internalize(module: &Module, entries: Vec<Value>) {
    let entries: HashSet<_> = entries.into_iter().collect();
    for function in module.definitions().into_iter().filter(|f| !entries.contains(f)) {
        function.set_linkage(Linkage::Internal);
    }
}

fn answer_intrinsics(module: &Module) -> Result<()> {
    let questions = [Intrinsic::Arch, Intrinsic::ArchIsSpecific, Intrinsic::TileArch];
    for call in questions.iter().flat_map(|it| module.calls_to(it.symbol())) {
        call.replace_with(call.ty().zero());
    }
    module.calls_to(Intrinsic::Sleep.symbol()).into_iter().for_each(report::wait);
    for call in module.calls_to(Intrinsic::PackedHalf.symbol()) {
        call.replace_with(packed_half::expand(call)?);
    }
    // `black_box` is assembly without any text.
    for call in module.definitions().into_iter().flat_map(Value::instructions) {
        if call.opcode() == Opcode::Call
            && call.callee().asm_text().is_some_and(|t| t.is_empty())
            && !call.is_used()
        {
            call.erase();
        }
    }
    Ok(())
}

/// `core`'s formatting would dwarf most shaders, so these panics report what is known beforehand.
fn report_unformatted(module: &Module, sites: &mut Sites) {
    let finals = module.functions().into_iter().filter(|&f| panics::is_final(&names::path(f)));
    for call in finals.flat_map(Value::calls) {
        let outline = call.text_attribute(AttributeIndex::Function, panics::OUTLINE);
        let site = outline.and_then(|json| serde_json::from_str(&json).ok());
        let site = site.unwrap_or_else(|| site_at(call, "the message is not formatted on Vulkan"));
        sites.raise(&Builder::before(call), site, &[]);
        call.erase();
    }
}
