//! Gives a kernel with a pipeline one more warpgroup, which only loads its stages by TMA.
//!
//! A step's bookkeeping takes a warp some 500 cycles, which the warps that multiply cannot spare. So a
//! copy of the entry is cut down to a [`slice`], and the added threads run that. They hand most of their
//! registers to the others. A kernel that this does not suit loads its stages with its own threads.

mod slice;

use std::mem::offset_of;

use warpsmith_image::abi::{KernelOptions, PRODUCERS, Role, Stage};
use warpsmith_image::intrinsics::Intrinsic;
use warpsmith_image::{Arch, Kernel, TensorMap};
use warpsmith_llvm::{
    AttributeIndex, Block, Builder, Linkage, Module, Opcode, Predicate, TargetMachine, Value,
};

use super::tensor_maps::may_use_tma;
use crate::Result;
use crate::ir::intrinsics::{self, ROLE, STAGES, assembly};
use crate::ir::names;
use crate::neutral::memory::SHARED;

const VARIABLE: &str = "__warpsmith_stages";

/// Gives whether each kernel has got producers.
pub fn add(
    module: &Module,
    kernels: &[Kernel],
    arch: Arch,
    machine: &TargetMachine,
) -> Result<Vec<bool>> {
    let mut added = Vec::new();
    for kernel in kernels {
        added.push(
            may_use_tma(kernel, arch) && add_to(names::entry(module, kernel), kernel, machine)?,
        );
    }
    if added.contains(&true) {
        machine.run(module, "always-inline,globaldce")?;
    }
    for function in module.definitions() {
        answer(function, ROLE, Role::Alone as u64);
        for call in assembly(function, STAGES) {
            call.replace_with(first_stage(&Builder::before(call), module));
        }
    }
    for kernel in kernels.iter().filter(|kernel| may_use_tma(kernel, arch)) {
        fold(names::entry(module, kernel), machine)?;
    }
    if added.contains(&true) {
        // Joins the end of a pipeline to the test for it, which the paths for other roles stood between.
        module.run_without_target("function(jump-threading,simplifycfg<no-speculate-blocks>)")?;
    }
    Ok(added)
}

fn answer(function: Value, question: &str, answer: u64) {
    assembly(function, question)
        .into_iter()
        .for_each(|it| it.replace_with(it.ty().constant(answer)));
}

/// Removes the paths for other architectures and roles.
fn fold(function: Value, machine: &TargetMachine) -> Result<()> {
    for call in function.instructions() {
        if intrinsics::called(call) == Some(Intrinsic::TileArch) {
            call.replace_with(call.ty().constant(TensorMap::ARCH.level.into()));
        }
    }
    Ok(machine.run_on(function, "sccp,simplifycfg<no-speculate-blocks>,instsimplify,adce")?)
}

/// The stages' barriers lie where safe code cannot reach them.
fn first_stage(builder: &Builder, module: &Module) -> Value {
    let stages = module.variable(VARIABLE).unwrap_or_else(|| {
        let ty = module.context().int(8).array(size_of::<[Stage; Stage::COUNT]>() as u64);
        let stages = module.add_variable(VARIABLE, ty, SHARED).set_alignment(16);
        stages.set_initializer(ty.undef());
        stages.set_linkage(Linkage::Internal);
        stages
    });
    builder.cast(Opcode::PtrToInt, stages, module.context().int(32))
}

/// The registers of each thread of a block with producers.
struct Registers {
    at_first: u32,
    consumer: u32,
    producer: u32,
}

impl Registers {
    const MOST: u32 = 248;
    /// With fewer, a kernel would lose more than it gains.
    const LEAST_FOR_CONSUMER: u32 = 160;
    const LEAST_FOR_PRODUCER: u32 = 32;

    /// They come in eights, from the 65,536 of a multiprocessor.
    fn of(options: KernelOptions) -> Option<Self> {
        let groups = options.block[0] / PRODUCERS;
        let threads = (groups + 1) * PRODUCERS * options.min_blocks.max(1);
        let at_first = (65536 / threads / 8 * 8).min(Self::MOST);
        let all = at_first * (groups + 1);
        let consumer =
            (all.checked_sub(Self::LEAST_FOR_PRODUCER)? / groups / 8 * 8).min(Self::MOST);
        let producer = all - groups * consumer;
        (consumer >= Self::LEAST_FOR_CONSUMER).then_some(Self { at_first, consumer, producer })
    }
}

fn add_to(entry: Value, kernel: &Kernel, machine: &TargetMachine) -> Result<bool> {
    let registers = Registers::of(kernel.options);
    let Some(registers) = registers.filter(|_| !assembly(entry, slice::BEGINS).is_empty()) else {
        return Ok(false);
    };
    let copy = entry.duplicate_function().drop_lines();
    answer(copy, ROLE, Role::Producer as u64);
    fold(copy, machine)?;
    if slice::cut(copy, kernel).is_none() {
        copy.delete_global();
        return Ok(false);
    }
    machine.run_on(copy, "simplifycfg<no-speculate-blocks>,adce")?;
    await_loads(copy);
    answer(entry, ROLE, Role::Consumer as u64);
    branch(entry, copy, kernel.options.block[0], registers);
    Ok(true)
}

/// Keeps the block from ending while TMA writes its memory, even if all consumers have panicked.
fn await_loads(producer: Value) {
    let (full, latest, size) =
        (offset_of!(Stage, full), offset_of!(Stage, latest), size_of::<Stage>() as u32);
    let mut text = format!(
        "{{ .reg .pred p; .reg .b32 own, lap; mov.u32 own, %tid.x; bfe.u32 own, own, 5, 2; \
         mad.lo.u32 own, own, {size}, $0;"
    );
    for first in (0..Stage::COUNT as u32).step_by(PRODUCERS as usize / 32) {
        let (full, latest) = (first * size + full as u32, first * size + latest as u32);
        text += &format!(
            " ld.volatile.shared.u32 lap, [own+{latest}]; WAIT{first}: \
             mbarrier.try_wait.parity.shared::cta.b64 p, [own+{full}], lap; @!p bra WAIT{first};"
        );
    }
    text += " }";
    for end in producer.instructions().into_iter().filter(|it| it.opcode() == Opcode::Ret) {
        let builder = Builder::before(end);
        let first = first_stage(&builder, &producer.module());
        builder.asm(&text, "r,~{memory}", producer.context().void(), &[first]);
    }
}

/// Has `entry` set the stages up, and send its threads from rank `consumers` on to `producer`.
fn branch(entry: Value, producer: Value, consumers: u32, registers: Registers) {
    let context = entry.context();
    let (word, void) = (context.int(32), context.void());
    let is_variable = |it: &Value| it.opcode() == Opcode::Alloca;
    let first = entry.entry().instructions().into_iter().find(|it| !is_variable(it));
    let first = first.expect("a block has a terminator");
    let head = Block::split_before(first);
    let located = |builder: Builder| {
        builder.located(entry.instructions().into_iter().find_map(Value::debug_location))
    };

    // Each of the first warps sets up one stage. The shuffle tells ptxas that a warp agrees.
    let (full, empty, latest) =
        (offset_of!(Stage, full), offset_of!(Stage, empty), offset_of!(Stage, latest));
    let text = format!(
        "/* one role */ {{ .reg .pred p; .reg .b32 own; mov.u32 own, %tid.x; shr.u32 own, own, 5; \
         shfl.sync.idx.b32 $0, own, 0, 31, 0xffffffff; mad.lo.u32 own, $0, {}, $1; \
         elect.sync _|p, 0xffffffff; setp.lt.and.u32 p, $0, {}, p; \
         @p mbarrier.init.shared::cta.b64 [own+{full}], 1; \
         @p mbarrier.init.shared::cta.b64 [own+{empty}], {}; \
         @p st.shared.u32 [own+{latest}], 1; fence.proxy.async.shared::cta; bar.sync 0; }}",
        size_of::<Stage>(),
        Stage::COUNT,
        consumers / 32,
    );
    let builder = located(Builder::at_end(head));
    let warp =
        builder.asm(&text, "=&r,r,~{memory}", word, &[first_stage(&builder, &entry.module())]);
    warp.add_flags(&["convergent"]);
    let is_producer = builder.compare(Predicate::Uge, warp, word.constant((consumers / 32).into()));
    let own = entry.append_block();
    builder.branch(is_producer, own, first.block());

    let change = |builder: &Builder, how: &str, count: u32| {
        if count != registers.at_first {
            let text = format!("setmaxnreg.{how}.sync.aligned.u32 {count};");
            builder.asm(&text, "~{memory}", void, &[]).add_flags(&["convergent"]);
        }
    };
    change(&located(Builder::before(first)), "inc", registers.consumer);
    let builder = located(Builder::at_end(own));
    change(&builder, "dec", registers.producer);
    for place in (0..producer.parameters().len()).map(AttributeIndex::Parameter) {
        ["byval", "noalias"].into_iter().for_each(|name| producer.remove_attribute(place, name));
    }
    producer.add_flags(&["alwaysinline"]);
    builder.call(producer, &entry.parameters());
    builder.ret(None);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_roles_share_the_registers_that_the_block_starts_with() {
        let shares = |rows: u32, min_blocks| {
            let options =
                KernelOptions { block: [2 * rows, 1, 1], min_blocks, ..KernelOptions::NONE };
            Registers::of(options).map(|it| [it.at_first, it.consumer, it.producer])
        };
        assert_eq!(shares(64, 0), Some([248, 248, 248]));
        assert_eq!(shares(64, 2), Some([128, 224, 32]));
        assert_eq!(shares(128, 1), Some([168, 232, 40]));
        assert_eq!(shares(192, 1), Some([128, 160, 32]));
        assert_eq!([shares(64, 3), shares(128, 2), shares(256, 1), shares(64, 1024)], [None; 4]);
    }
}
