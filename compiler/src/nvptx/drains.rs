//! Has the threads of a kernel on tiles wait for their stores and products before they end.

use warpsmith_llvm::{Block, Builder, Cfg, Module, Opcode, Value};

use crate::ir::divergence::Divergence;
use crate::ir::intrinsics::assembly;
use crate::ir::sites::doomed_blocks;

/// The starts of the device crate's assembly that stores, and that waits until its stores can be seen.
const STORES: &str = "cp.async.bulk.tensor.5d.global.";
const FINISHES_STORES: &str = "cp.async.bulk.wait_group 0; bar.warp.sync";

/// Has a panic of the whole block wait for its products. Otherwise ptxas would, and since it cannot tell
/// that the threads agree, it would then wait after every product. Call it before the optimiser.
pub fn await_products(entry: Value) {
    if assembly(entry, "wgmma.commit_group").is_empty() {
        return;
    }
    let (divergence, cfg) = (Divergence::of(entry), Cfg::new(entry));
    let doomed = doomed_blocks(&cfg);
    let is_for_all =
        |from: &Block| !doomed.contains(from) && !divergence.values.contains(&from.terminator());
    for &block in cfg.blocks().iter().filter(|block| doomed.contains(block)) {
        if block.predecessors().iter().all(is_for_all) {
            let (text, void) = ("wgmma.wait_group.sync.aligned 0;", entry.context().void());
            let builder = Builder::before(block.start()).located(block.start().debug_location());
            builder.asm(text, "~{memory}", void, &[]).add_flags(&["convergent"]);
        }
    }
}

/// Keeps a block from ending while TMA reads its memory. Call it once each panic has become the assembly
/// that ends its thread.
pub fn await_stores(module: &Module, entries: &[Value]) {
    if entries.iter().all(|&entry| assembly(entry, STORES).is_empty()) {
        return;
    }
    let returns = |it: Value| it.opcode() == Opcode::Ret && entries.contains(&it.function());
    // The end of a kernel shows its stores anyway.
    for wait in entries.iter().flat_map(|&entry| assembly(entry, FINISHES_STORES)) {
        let next = wait.next().expect("a call ends no block");
        let jumps = next.opcode() == Opcode::Br && next.condition().is_none();
        if returns(if jumps { next.successors()[0].start() } else { next }) {
            wait.erase();
        }
    }
    let exits = |it: Value| {
        it.opcode() == Opcode::Call && it.callee().asm_text().is_some_and(|it| it.contains("exit;"))
    };
    let instructions = module.definitions().into_iter().flat_map(Value::instructions);
    for end in instructions.filter(|&it| returns(it) || exits(it)) {
        let builder = Builder::before(end).located(end.debug_location());
        builder.asm("cp.async.bulk.wait_group.read 0;", "~{memory}", module.context().void(), &[]);
    }
}
