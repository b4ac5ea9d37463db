//! Has the threads of a kernel on tiles wait for their stores and products before they end.

use warpsmith_llvm::{Block, Builder, Cfg, Module, Opcode, Value};

use crate::ir::divergence::Divergence;
use crate::ir::intrinsics::{assembly, is_assembly};
use crate::ir::sites::doomed_blocks;
use crate::neutral::collectives::first_after;

/// The starts of the device crate's assembly that stores, and that waits until its stores can be seen.
const STORES: &str = "cp.async.bulk.tensor.5d.global.";
const FINISHES_STORES: &str = "cp.async.bulk.wait_group 0; bar.warp.sync";
/// The same for products, and the wait that this file adds.
const COMMITS: &str = "wgmma.commit_group";
const WAITS: &str = "wgmma.wait_group.sync.aligned 0;";
const PANIC_WAITS: &str = "wgmma.wait_group.sync.aligned 0; /* panic */";

/// Has a panic of the whole block wait for its products. Otherwise ptxas would, and since it cannot tell
/// that the threads agree, it would then wait after every product. Call it before the optimiser.
pub fn await_products(entry: Value) {
    if assembly(entry, COMMITS).is_empty() {
        return;
    }
    let (divergence, cfg) = (Divergence::of(entry), Cfg::new(entry));
    let doomed = doomed_blocks(&cfg);
    let is_for_all =
        |from: &Block| !doomed.contains(from) && !divergence.values.contains(&from.terminator());
    for &block in cfg.blocks().iter().filter(|block| doomed.contains(block)) {
        if block.predecessors().iter().all(is_for_all) {
            let builder = Builder::before(block.start()).located(block.start().debug_location());
            let wait = builder.asm(PANIC_WAITS, "~{memory}", entry.context().void(), &[]);
            wait.add_flags(&["convergent"]);
        }
    }
}

/// Removes those of these waits at which no product can be under way, as when the optimiser has moved their
/// check out of its loop. The ptxas of CUDA 12.0 and 12.2 would otherwise wait after every product.
pub fn drop_idle_waits(entry: Value) {
    let ends_products = |it| is_assembly(it, WAITS);
    let needed = first_after(assembly(entry, COMMITS), ends_products);
    assembly(entry, PANIC_WAITS)
        .into_iter()
        .filter(|it| !needed.contains(it))
        .for_each(Value::erase);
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
