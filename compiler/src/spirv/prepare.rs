//! Leaves each kernel as one function that calls only intrinsics, or finds why Vulkan cannot run it.

use std::collections::HashMap;

use warpsmith_image::Kernel;
use warpsmith_image::abi::KernelOptions;
use warpsmith_image::intrinsics::Intrinsic;
use warpsmith_llvm::{AttributeIndex, Builder, Linkage, Module, Opcode, TargetMachine, Value};

use super::{Lowered, Reason, indirect, maths};
use crate::ir::graph::Graph;
use crate::ir::names;
use crate::ir::sites::{Sites, site_at};
use crate::neutral::{Program, packed_half, panics};
use crate::{Options, Result};

/// Removes the code for other back ends, and what only a panic's formatting needed.
const PRUNE: &str = "globaldce,ipsccp,function(sroa,instsimplify,simplifycfg,adce),globaldce";

pub fn prepare(
    program: &mut Program,
    machine: &TargetMachine,
    options: &Options,
) -> Result<Vec<Lowered>> {
    let Program { module, kernels, sites, .. } = program;
    module.strip_debug_info();
    let entries: Vec<_> = kernels.iter().map(|kernel| names::entry(module, kernel)).collect();
    for function in module.definitions().into_iter().filter(|f| !entries.contains(f)) {
        function.set_linkage(Linkage::Internal);
    }
    answer_intrinsics(module)?;
    report_unformatted(module, sites);
    machine.run(module, PRUNE)?;

    let mut verdicts: Vec<_> = kernels.iter().map(check_options).collect();
    let graph = Graph::new(module);
    dismiss(&entries, &mut verdicts, |entry| {
        let functions = graph.reach(entry).into_iter().filter(|global| global.is_function());
        functions.flat_map(Value::instructions).try_for_each(check_instruction)
    });
    machine.run(module, "globaldce")?;
    maths::link(module, machine, options)?;

    let survivors = |verdicts: &[Lowered]| -> Vec<_> {
        let passed = kernels.iter().zip(verdicts).filter(|pair| pair.1.is_ok());
        passed.map(|(kernel, _)| names::entry(module, kernel)).collect()
    };
    indirect::make_direct(module, &survivors(&verdicts));
    let calls = call_graph(module);
    dismiss(&entries, &mut verdicts, |entry| {
        match calls.reach(entry).into_iter().find(|&function| calls.is_cyclic(function)) {
            Some(function) => Err(Reason(format!(
                "`{}` may call itself, and Vulkan has no recursion; write it as a loop",
                names::path(function)
            ))),
            None => Ok(()),
        }
    });
    let roots = survivors(&verdicts);
    for function in calls.reach_through(&roots, |_| true).into_iter().skip(roots.len()) {
        for holder in function.calls().into_iter().chain([function]) {
            holder.remove_attribute(AttributeIndex::Function, "noinline");
            holder.remove_attribute(AttributeIndex::Function, "optnone");
        }
        function.add_flags(&["alwaysinline"]);
    }
    machine.run(module, "always-inline,globaldce")?;
    maths::add_helpers(module, machine)?;
    Ok(verdicts)
}

/// Checks the entries that have passed so far, and lets the optimiser drop those that fail.
fn dismiss(entries: &[Value], verdicts: &mut [Lowered], check: impl Fn(Value) -> Lowered) {
    for (&entry, verdict) in entries.iter().zip(verdicts).filter(|pair| pair.1.is_ok()) {
        *verdict = check(entry);
        if verdict.is_err() {
            entry.set_linkage(Linkage::Internal);
        }
    }
}

fn answer_intrinsics(module: &Module) -> Result<()> {
    for call in [Intrinsic::Arch.symbol(), Intrinsic::ArchIsSpecific.symbol()]
        .iter()
        .flat_map(|m| module.calls_to(m))
    {
        call.replace_with(call.ty().zero());
    }
    module.calls_to(Intrinsic::Sleep.symbol()).into_iter().for_each(Value::erase);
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

/// `core`'s formatting is recursive, so these panics report as much as is known beforehand.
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

fn check_options(kernel: &Kernel) -> Lowered {
    if kernel.options.flags & KernelOptions::COOPERATIVE != 0 {
        let text = "it is cooperative, and Vulkan never promises that blocks run at the same time; \
                    end the kernel where it waits for the grid, and launch another";
        return Err(Reason(text.into()));
    }
    match kernel.options.cluster {
        [0, ..] => Ok(()),
        _ => Err(Reason("it runs in clusters, which only CUDA has".into())),
    }
}

fn check_instruction(call: Value) -> Lowered {
    const GUARD: &str = "use it only where `arch()` is not 0";
    if call.opcode() != Opcode::Call {
        return Ok(());
    }
    if let Some(text) = call.callee().asm_text() {
        let mut words =
            text.split_whitespace().filter(|word| word.starts_with(char::is_alphabetic));
        let word = words.find(|word| word.contains('.')).or(text.split_whitespace().next());
        return Err(Reason(format!("it has inline PTX (`{}`); {GUARD}", word.unwrap_or_default())));
    }
    let Some(callee) = call.called_function().filter(|f| f.is_declaration()) else { return Ok(()) };
    let intrinsic = Intrinsic::from_symbol(&callee.name());
    Err(Reason(match callee.name().as_str() {
        "malloc" | "free" => {
            "it uses the heap, which Vulkan lacks; use an array, or pass a buffer".into()
        }
        "vprintf" => "it prints, which only CUDA and the CPU can do".into(),
        _ if intrinsic == Some(Intrinsic::Clock) => format!("it reads the GPU's clock; {GUARD}"),
        _ if intrinsic == Some(Intrinsic::RequireArch) => {
            let len = call.operand(3).as_u64().unwrap_or(0);
            let feature = callee.module().layout().read_bytes(call.operand(2), 0, len);
            let feature = String::from_utf8_lossy(feature.as_deref().unwrap_or(b"an instruction"));
            format!("it uses {feature}, which only CUDA has; {GUARD}")
        }
        name if name.starts_with("llvm.nvvm.") && !maths::is_portable(name) => {
            format!("it uses `{name}`, which only CUDA has; {GUARD}")
        }
        _ => return Ok(()),
    }))
}

/// The direct calls among the functions that have a body.
fn call_graph(module: &Module) -> Graph {
    let mut edges: HashMap<_, Vec<_>> = HashMap::new();
    for callee in module.definitions() {
        for call in callee.calls() {
            edges.entry(call.function()).or_default().push(callee);
        }
    }
    Graph::from_edges(edges)
}
