//! How much stack each function takes: its variables, and the registers that it saves or spills.

use std::collections::HashMap;

use warpsmith_llvm::{Cfg, Opcode, Value};

/// Room for the return address, for alignment, and for ptxas's own temporaries.
const MARGIN: u64 = 128;

/// The most that a frame can take on any card, whatever its budget of registers. At worst all that is
/// alive at once is spilled, and as many of the caller's registers are saved.
pub fn bound(function: Value) -> u64 {
    let (layout, instructions) = (function.module().layout(), function.instructions());
    let allocas = instructions.iter().filter(|i| i.opcode() == Opcode::Alloca);
    let locals: u64 =
        allocas.map(|a| layout.size(a.element_type()) + u64::from(a.alignment())).sum();
    locals + 2 * most_alive(function) + MARGIN
}

/// The most bytes of values that are alive at once, with the blocks laid out in one line.
fn most_alive(function: Value) -> u64 {
    let (cfg, layout) = (Cfg::new(function), function.module().layout());
    let line: Vec<_> = cfg.blocks().iter().flat_map(|block| block.instructions()).collect();
    let position: HashMap<_, _> = line.iter().copied().zip(1..).collect();
    let spans: Vec<(usize, usize)> = (cfg.loops().iter())
        .map(|found| {
            let last = found.blocks.last().expect("a loop has a header");
            (position[&found.header.instructions()[0]], position[&last.terminator()])
        })
        .collect();

    let mut changes = vec![0i64; line.len() + 2];
    for value in function.parameters().into_iter().chain(line).filter(|value| value.is_used()) {
        let first = position.get(&value).copied().unwrap_or(0);
        let uses = value.users().into_iter().flat_map(|user| match user.opcode() {
            // A phi reads its input at the end of the block that it comes from.
            Opcode::Phi => {
                user.incoming().iter().filter(|i| i.0 == value).map(|i| i.1.terminator()).collect()
            }
            _ => vec![user],
        });
        let last = uses.filter_map(|user| position.get(&user).copied()).max().unwrap_or(first);
        // What a loop uses from outside stays alive all round it.
        let around = spans.iter().filter(|span| first < span.0 && span.0 <= last);
        let last = around.map(|span| span.1).fold(last.max(first), usize::max);
        let bytes = layout.size(value.ty()).next_multiple_of(4) as i64;
        changes[first] += bytes;
        changes[last + 1] -= bytes;
    }
    let alive = changes.iter().scan(0, |alive, change| {
        *alive += change;
        Some(*alive as u64)
    });
    alive.max().unwrap_or(0)
}
