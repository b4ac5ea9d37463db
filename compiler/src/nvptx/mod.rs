//! Lowers the neutral module to PTX for one architecture.

mod async_copies;
mod atomics;
mod barriers;
mod conversions;
mod drains;
mod faults;
mod frames;
mod intrinsics;
mod left_sides;
mod link;
mod maths;
mod object;
mod overlap;
mod peephole;
mod probe;
mod producers;
mod ptxas;
mod results;
mod stack;
mod survey;
mod tensor_maps;
mod text;
mod validate;
mod yields;

use warpsmith_image::abi::{KernelOptions, PRODUCERS, code};
use warpsmith_image::intrinsics::Intrinsic;
use warpsmith_image::{Arch, ArchVariant, Kernel};
use warpsmith_llvm::Attribute::Text;
use warpsmith_llvm::{AttributeIndex, Linkage, Module, Opcode, TargetMachine, TypeKind, Value};

pub use self::link::{Part, dump, link};
pub use self::object::Object;
pub use self::ptxas::check;
pub use self::survey::join as join_surveys;
use crate::error::rejected;
use crate::ir::labels::Labels;
use crate::ir::names;
use crate::neutral::lean::assumptions::Assumptions;
use crate::neutral::narrow::narrow;
use crate::neutral::{Program, copies, gaps, hints, segments, spins, unrolling};
use crate::{Options, Result, indirect, target};

const KERNEL_CONVENTION: u32 = 71;

/// Each architecture, and the first PTX version that has both it and its variants. The oldest
/// version is the one that the most drivers accept.
const ARCHITECTURES: &[(u32, u32)] = &[
    (75, 80),
    (80, 80),
    (86, 80),
    (87, 80),
    (88, 90),
    (89, 80),
    (90, 80),
    (100, 86),
    (101, 86),
    (103, 88),
    (110, 90),
    (120, 87),
    (121, 88),
];

fn machine(arch: Arch) -> Result<TargetMachine> {
    let has_variant = match arch.variant {
        ArchVariant::Base => true,
        ArchVariant::Specific => arch.level >= 90,
        ArchVariant::Family => arch.level >= 100,
    };
    let Some(&(_, ptx)) = ARCHITECTURES.iter().find(|known| known.0 == arch.level && has_variant)
    else {
        let known: Vec<_> = ARCHITECTURES.iter().map(|known| format!("sm_{}", known.0)).collect();
        return Err(rejected!(
            "cannot build for {arch}; choose from {}, with `a` from sm_90 on or `f` from sm_100 on",
            known.join(", ")
        ));
    };
    let ptx = if arch.variant == ArchVariant::Family { ptx.max(88) } else { ptx };
    target::machine(arch, ptx)
}

/// The architectures beyond the oldest that `module` would gain by. Each generation has its own tensor
/// cores, and before `sm_80`, rounding to `bf16` takes six instructions.
pub fn better_architectures(module: &Module) -> Vec<Arch> {
    let ampere = Arch { level: 80, variant: ArchVariant::Base };
    if !module.calls_to(Intrinsic::TileArch.symbol()).is_empty() {
        return vec![ampere, Arch { level: 90, variant: ArchVariant::Specific }];
    }
    let rounds = |it: Value| it.opcode() == Opcode::FPTrunc && it.ty().kind() == TypeKind::BFloat;
    let computes = |call: &Value| call.operand(0).as_u64() == Some(code::BF16.into());
    let gains = module.calls_to(Intrinsic::PackedHalf.symbol()).iter().any(computes)
        || module.definitions().into_iter().flat_map(Value::instructions).any(rounds);
    Vec::from_iter(gains.then_some(ampere))
}

/// Makes the PTX of the unit that has this `tag`.
pub fn lower(program: Program, tag: &str, arch: Arch, options: &Options) -> Result<Object> {
    let Program { module, mut kernels, mut sites, mut warnings, .. } = program;
    let kernels = &mut kernels[..];
    probe::verify(module.context())?;
    let machine = machine(arch)?;
    // Here every thread gets its turn, so nobody asks whether one is waiting.
    module
        .calls_to(Intrinsic::Sleep.symbol())
        .into_iter()
        .for_each(|it| _ = spins::take_condition(it));
    for kernel in kernels.iter().filter(|kernel| tensor_maps::may_use_tma(kernel, arch)) {
        drains::await_products(names::entry(&module, kernel));
    }
    let has_producers = producers::add(&module, kernels, arch, &machine)?;
    let tensor_maps = tensor_maps::add(&module, kernels, arch);
    for (kernel, &has_producers) in kernels.iter().zip(&has_producers) {
        let mut options = kernel.options;
        if has_producers {
            // ptxas lets registers be handed over only if it knows how many blocks share them.
            options.block[0] += PRODUCERS;
            options.min_blocks = options.min_blocks.max(1);
        }
        make_kernel(names::entry(&module, kernel), options, arch);
        barriers::align(names::entry(&module, kernel));
    }
    async_copies::drop_dangling_sources(&module);
    yields::avoid(&module);
    intrinsics::define(&module, &machine, arch)?;
    maths::lower(&module, &machine, arch, options)?;
    peephole::expose_shared_addresses(&module);
    module.definitions().into_iter().for_each(unrolling::leave_counted_loops);
    machine.run(&module, "always-inline,default<O3>")?;
    hints::report_ignored(&module, &mut warnings);

    for function in module.definitions() {
        segments::join(function);
        narrow(function, intrinsics::register_bound);
    }
    machine.run(&module, "function(instsimplify,dce)")?;
    for function in module.definitions() {
        copies::expand_rest(function);
        unrolling::keep_others_rolled(function, unrolling::Spelling::Ours);
        peephole::sink_extensions(function);
        conversions::widen_sources(function);
        conversions::saturate(function);
    }
    for kernel in kernels.iter().filter(|kernel| kernel.is_lean()) {
        gaps::fill(names::entry(&module, kernel), &Assumptions::of(kernel));
    }
    peephole::keep_wide_comparisons(&module);
    atomics::lower(&module, &machine)?;
    let entries = Vec::from_iter(kernels.iter().map(|kernel| names::entry(&module, kernel)));
    indirect::make_direct(&module, &entries, &mut sites)?;
    yields::announce(&module);
    results::return_through_memory(&module);
    let recursion = stack::guard(&module, kernels, &mut sites, options);
    let (survey, marks) = options.survey.then(|| survey::take(&module, kernels, &sites)).unzip();
    faults::lower(&module, kernels);
    validate::check(&module, kernels, arch, options)?;
    let mut labels = Labels::new(tag);
    let constants = validate::constants(&module, &mut labels);
    validate::check_constant_memory(&constants)?;
    for kernel in kernels.iter() {
        if kernel.options.overlaps_on(arch.level) {
            overlap::add_waits(names::entry(&module, kernel));
        }
    }
    entries.iter().copied().for_each(drains::drop_idle_waits);
    drains::await_stores(&module, &entries);
    entries.iter().copied().for_each(left_sides::protect);
    for (&entry, maps) in entries.iter().zip(&tensor_maps).filter(|it| !it.1.is_empty()) {
        tensor_maps::prefetch(entry, maps.len());
    }
    let labelled = Vec::from_iter(module.globals().into_iter().map(|it| (it, labels.of(it))));
    labelled.into_iter().for_each(|(global, label)| global.set_name(&label));
    kernels.iter().try_for_each(|kernel| name_entry(&module, kernel))?;
    let bitcode = options.dump_ir.is_some().then(|| module.bitcode());
    module.verify()?;

    let ptx = text::without_debug_sections(&machine.assembly(&module)?);
    let ptx = text::with_signed_equality(&text::without_truncating_stores(&ptx));
    let ptx = text::with_wide_arithmetic(&ptx);
    let measured = match (&options.ptxas, recursion.worth_measuring(kernels)) {
        (Some(ptxas), entries) if !entries.is_empty() => {
            ptxas::frames(ptxas, &ptx, arch, &entries)?
        }
        _ => Default::default(),
    };
    recursion.size_stacks(kernels, &measured);
    Ok(Object {
        sites: sites.into_vec(),
        constants,
        marks: marks.unwrap_or(0),
        needs: kernels.iter().map(|kernel| (kernel.shared_bytes, kernel.stack_bytes)).collect(),
        tma: tensor_maps.into_iter().zip(has_producers).collect(),
        warnings,
        survey,
        bitcode,
        ..Object::of(&ptx)
    })
}

/// Gives an entry its calling convention and launch bounds.
fn make_kernel(entry: Value, options: KernelOptions, arch: Arch) {
    entry.set_calling_convention(KERNEL_CONVENTION);
    let set = |key, numbers: &[u32]| {
        let text: Vec<_> = numbers.iter().map(|n| n.max(&1).to_string()).collect();
        if numbers[0] != 0 {
            entry.add_attribute(AttributeIndex::Function, Text(key, &text.join(",")));
        }
    };
    set("nvvm.reqntid", &options.block);
    if options.block[0] == 0 {
        set("nvvm.maxntid", &[options.max_threads]);
    }
    set("nvvm.minctasm", &[options.min_blocks]);
    // An older card never launches such a kernel, but may load the others of its crate.
    if arch.level >= 90 {
        set("nvvm.cluster_dim", &options.cluster);
    }
    for place in (0..entry.parameters().len()).map(AttributeIndex::Parameter) {
        if entry.has_attribute(place, "byval") {
            entry.add_attribute(place, Text("nvvm.grid_constant", ""));
        }
    }
}

fn name_entry(module: &Module, kernel: &Kernel) -> Result<()> {
    if let Some(other) = module.function(&kernel.symbol).or(module.variable(&kernel.symbol)) {
        if other.linkage() == Linkage::External && (other.is_used() || !other.is_declaration()) {
            return Err(names::clash(kernel));
        }
        other.set_name(&format!("{}_", kernel.symbol));
    }
    names::entry(module, kernel).set_name(&kernel.symbol);
    Ok(())
}
