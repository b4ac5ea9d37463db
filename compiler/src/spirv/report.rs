//! Reports panics and waits through the launch's state.

use std::mem::offset_of;

use warpsmith_image::abi::{Fault, LaunchState};
use warpsmith_image::intrinsics::Intrinsic;
use warpsmith_image::spirv::Header;
use warpsmith_llvm::{Block, Builder, Module, Opcode, Ordering, Predicate, RmwOp, Value};

use super::intrinsics;
use super::operation::Operation;
use crate::ir::sites::{self, MAX_VALUES};
use crate::neutral::{attributes, spins};

/// `fn(site, values.., thread_x, thread_y, thread_z)`, which returns 0 if it is the first report, or else 1.
const REPORT: &str = "report.panic";

pub fn is_report(function: Value) -> bool {
    function.name() == REPORT
}

/// Replaces a sleep. Vulkan may never run the thread that it waits for, so the host times the wait.
pub fn wait(sleep: Value) {
    let context = sleep.context();
    let (word, pointer) = (context.int(32), context.pointer(0));
    let is_waiting = spins::take_condition(sleep).unwrap_or(word.constant(1));
    if !is_waiting.is_zero() {
        let (rest, report) = (sleep.block(), sleep.function().append_block());
        let builder = Builder::at_end(Block::split_before(sleep));
        builder.branch(builder.compare(Predicate::Ne, is_waiting, word.zero()), report, rest);

        let builder = Builder::at_end(report);
        let ask = |intrinsic: Intrinsic, ty| {
            let call = builder.call_named(intrinsic.symbol(), ty, &[]);
            attributes::describe_intrinsic(call.callee(), intrinsic);
            call
        };
        let state = ask(Intrinsic::LaunchState, pointer);
        let fault =
            builder.load(pointer, builder.offset(state, offset_of!(LaunchState, fault) as u64));
        let tag = builder.resize(ask(Intrinsic::LaunchTag, context.int(64)), word);
        let place = builder.offset(fault, offset_of!(Fault, waiter) as u64);
        let store = builder.store(builder.add(tag, word.constant(1)), place);
        store.set_ordering(Ordering::Relaxed).set_sync_scope(context.sync_scope(""));
        builder.jump(rest);
    }
    sleep.erase();
}

/// Makes each panic a report and an exit.
pub fn call_at_panics(function: Value) {
    let (module, context) = (function.module(), function.context());
    let word = context.int(32);
    for call in function.instructions() {
        let is_panic = sites::is_panic(call);
        if !is_panic
            && call.called_function().is_none_or(|callee| callee.name() != Intrinsic::Exit.symbol())
        {
            continue;
        }
        let builder = Builder::before(call);
        if is_panic {
            let index = |axis| {
                builder.call_named(Intrinsic::ThreadIdx.symbol(), word, &[word.constant(axis)])
            };
            let arguments: Vec<_> = call.arguments().into_iter().chain((0..3).map(index)).collect();
            builder.call(module.function(REPORT).unwrap_or_else(|| define(&module)), &arguments);
        }
        Operation::Exit.call(&builder, context.void(), &[]);
        call.erase();
    }
}

fn define(module: &Module) -> Value {
    let context = module.context();
    let (word, long, pointer) = (context.int(32), context.int(64), context.pointer(0));
    let types = [&[word][..], &[long; MAX_VALUES], &[word; 3]].concat();
    let function = module.add_function(REPORT, word.function(&types));
    function.add_flags(&["nounwind", "cold", "nomerge"]);
    let [claim, write, done] = [(); 3].map(|()| function.append_block());
    let device = context.sync_scope("device");
    let header =
        |builder: &Builder, offset: usize| Operation::Push(offset as u32).call(builder, long, &[]);

    let builder = Builder::at_end(claim);
    let state =
        builder.cast(Opcode::IntToPtr, header(&builder, offset_of!(Header, state)), pointer);
    let claimed = builder.offset(state, offset_of!(LaunchState, claimed) as u64);
    let before = builder.rmw(RmwOp::Xchg, claimed, word.constant(1), Ordering::Relaxed, device);
    builder.branch(builder.compare(Predicate::Eq, before, word.zero()), write, done);

    let builder = Builder::at_end(write);
    let fault = builder.load(pointer, builder.offset(state, offset_of!(LaunchState, fault) as u64));
    let store = |offset: usize, value| builder.store(value, builder.offset(fault, offset as u64));
    let parameters = function.parameters();
    let (values, thread) = parameters[1..].split_at(MAX_VALUES);
    store(offset_of!(Fault, site), parameters[0]);
    store(offset_of!(Fault, tag), header(&builder, offset_of!(Header, tag)));
    for (index, &value) in values.iter().enumerate() {
        store(offset_of!(Fault, values) + 8 * index, value);
    }
    for (axis, &index) in thread.iter().enumerate() {
        store(offset_of!(Fault, block) + 4 * axis, intrinsics::block_idx(&builder, axis));
        store(offset_of!(Fault, thread) + 4 * axis, index);
    }
    store(offset_of!(Fault, ready), word.constant(1))
        .set_ordering(Ordering::Release)
        .set_sync_scope(device);
    builder.jump(done);
    Builder::at_end(done).ret(Some(before));
    function
}
