//! Keeps ptxas from overwriting the left side of a `wgmma` that a loop uses again.
//!
//! If only `wgmma` reads some registers, ptxas 13.0 may give them to the next left side of that shape,
//! although the loop comes back to them. Any other use prevents that, even one that never runs.

use std::fmt::Write;

use warpsmith_llvm::{Builder, Cfg, Opcode, Value};

use crate::ir::intrinsics::is_assembly;

/// Call it after the optimiser, which decides what a loop works out ahead.
pub fn protect(function: Value) {
    let words = Vec::from_iter(function.instructions().into_iter().flat_map(left_words));
    if words.is_empty() {
        return;
    }
    let loops = Cfg::new(function).loops();
    let mut uses: Vec<(Value, Vec<Value>)> = Vec::new();
    for pinned in words.into_iter().filter(|&word| word.is_instruction() && is_assembly(word, "/*"))
    {
        let source = pinned.operand(0);
        if loops.iter().all(|it| !it.contains(pinned.block()) || it.defines(source)) {
            continue;
        }
        let (word, before) = match source.is_instruction() {
            true => (source, source.block().terminator()),
            false => (pinned, pinned.next().expect("a call ends no block")),
        };
        match uses.iter_mut().find(|known| known.0 == before) {
            Some((_, words)) if words.contains(&word) => {}
            Some((_, words)) => words.push(word),
            None => uses.push((before, vec![word])),
        }
    }
    for (before, words) in uses {
        let mut text = String::from(
            "{ /* left side */ .reg .pred p; .reg .b32 n; mov.u32 n, %dynamic_smem_size; \
             setp.ne.s32 p, n, -1; @p bra NEVER;",
        );
        for index in 0..words.len() {
            write!(text, " st.volatile.shared.b32 [n], ${index};").expect("a string has room");
        }
        let (constraints, void) = (vec!["r"; words.len()].join(","), function.context().void());
        let builder = Builder::before(before).located(before.debug_location());
        builder.asm(&(text + " NEVER: }"), &constraints, void, &words);
    }
}

/// If it is a `wgmma` with its left side in registers, those. Two more operands follow them.
fn left_words(call: Value) -> Vec<Value> {
    let takes_registers = |text: String| text.contains("wgmma.mma_async") && text.contains("}, {$");
    if call.opcode() != Opcode::Call || !call.callee().asm_text().is_some_and(takes_registers) {
        return Vec::new();
    }
    call.arguments().into_iter().rev().skip(2).take(4).collect()
}
