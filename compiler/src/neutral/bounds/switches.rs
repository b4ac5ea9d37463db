//! LLVM makes a `switch` on the length out of `a[0]` and `a[1]`. This makes checks of it again.

use warpsmith_llvm::{Block, Builder, Cfg, Opcode, Predicate, Value};

use super::doomed_blocks;
use crate::rules::{Rule, rules};

rules! {
    /// Which switches are split.
    Splitting {
        /// One whose every case fails.
        Failures,
    }
}

pub fn split(function: Value) {
    let cfg = Cfg::new(function);
    let doomed = doomed_blocks(&cfg);
    for &block in cfg.blocks().iter().filter(|block| !doomed.contains(block)) {
        let switch = block.terminator();
        let is_checks = |targets: &[Block]| {
            targets[1..].iter().all(|t| doomed.contains(t) && t.phis().is_empty())
        };
        if !Splitting::any(|Splitting::Failures| {
            switch.opcode() == Opcode::Switch && is_checks(&switch.successors())
        }) {
            continue;
        }
        for (case, fail) in switch.cases() {
            let builder =
                Builder::at_end(Block::split_before(switch)).located(switch.debug_location());
            builder.branch(builder.compare(Predicate::Eq, switch.operand(0), case), fail, block);
        }
        Builder::before(switch).jump(switch.successors()[0]);
        switch.erase();
    }
}
