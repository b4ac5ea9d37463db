//! Puts an interpreter together. Each turn of its loop goes from a function's start, or from the end
//! of a call, to the next call or return.
//!
//! There are two stacks, which share the builder's `recursion_bytes`. One has, for each call, the
//! values that are needed after it and the number of the place to go on from. The other has the
//! locals in memory, whose addresses may be passed down, and whose accesses may be of single bytes.

use std::collections::{HashMap, HashSet};

use warpsmith_llvm::{Builder, Linkage, Value};

use super::body::{Body, Interface};
use super::control::Control;
use crate::ir::sites::{Sites, stack_overflow};

pub struct Interpreter {
    /// It takes the first function's parameters and then the stacks, and gives its result.
    pub function: Value,
    /// The size of the stack of calls, and of that of locals.
    pub stack_bytes: [u64; 2],
    pub align: u32,
}

impl Interpreter {
    /// `functions` are the one that is called and all that it leads to.
    pub fn new(
        functions: &[Value],
        recursive: &HashSet<Value>,
        budget: u32,
        sites: &mut Sites,
    ) -> Self {
        let (root, context) = (functions[0], functions[0].context());
        let types = [root.value_type().parameters(), vec![context.pointer(0); 2]].concat();
        let host =
            root.module().add_function("interpreter", root.value_type().result().function(&types));
        host.set_linkage(Linkage::Internal);
        host.add_flags(&["convergent", "nounwind"]);
        let mut control = Control::new(host);
        let interface =
            |&f: &Value| (f, Interface::new(f, host, |i| f == root && is_fixed(functions, i)));
        let interfaces: HashMap<_, _> = functions.iter().map(interface).collect();
        let bodies = Vec::from_iter(functions.iter().map(|&f| Body::new(f, host, &interfaces)));

        let locals = bodies.iter().flat_map(|body| &body.locals);
        let align = locals.fold(1, |most, local| local.alignment().max(most));
        let (mut starts, mut frames) = (HashMap::new(), HashMap::new());
        for (&function, body) in functions.iter().zip(&bodies) {
            starts.insert(function, control.number(body.start));
            frames.insert(function, control.lay_out(&body.locals).next_multiple_of(align.into()));
        }
        let mut calls = Vec::new();
        for (function, body) in functions.iter().zip(&bodies) {
            for call in &body.calls {
                let (push, bytes) = control.call(call, starts[&call.callee], frames[function]);
                calls.push((push, call.callee, [bytes, frames[&call.callee]], frames[function]));
            }
            body.returns.iter().for_each(|&block| control.ret(block));
        }

        // As on CUDA, only recursion counts against the budget.
        let stack_bytes = [0, 1].map(|which| {
            let (mut share, mut once) = (0, HashMap::new());
            for &(_, callee, needs, _) in &calls {
                if recursive.contains(&callee) {
                    // No mix of calls fills a stack faster than the one that gives it the most.
                    share =
                        share.max((u64::from(budget) * needs[which]).div_ceil(needs[0] + needs[1]));
                } else {
                    let most = once.entry(callee).or_insert(0);
                    *most = needs[which].max(*most);
                }
            }
            ([4, frames[&root]][which] + share + once.values().sum::<u64>()).next_multiple_of(4)
        });
        let culprits = functions.iter().filter(|function| recursive.contains(function));
        let overflows =
            Vec::from_iter(culprits.map(|&function| (function, stack_overflow(function))));
        if let Some(first) = overflows.first() {
            for (push, callee, needs, own_frame) in calls {
                let builder = control.guard(push, [needs[0], own_frame + needs[1]], stack_bytes);
                let (_, site) = overflows.iter().find(|pair| pair.0 == callee).unwrap_or(first);
                sites.raise(&builder, site.clone(), &[]);
                builder.unreachable();
            }
        }

        let Interface { parameters, result } = &interfaces[&root];
        let builder = Builder::before(host.entry().terminator());
        for (value, variable) in host.parameters().into_iter().zip(parameters) {
            if let Some(variable) = *variable {
                builder.store(value, variable);
            }
        }
        let builder = control.finish(starts[&root]);
        builder.ret(result.map(|result| builder.load(result.element_type(), result)));
        Self { function: host, stack_bytes, align }
    }
}

/// Whether the first function only ever hands its parameter `index` on to itself, like a tree's nodes.
fn is_fixed(functions: &[Value], index: usize) -> bool {
    let (root, parameter) = (functions[0], functions[0].parameters()[index]);
    let mut inner = root.calls().into_iter().filter(|call| functions.contains(&call.function()));
    inner.all(|call| call.operand(index) == parameter)
}
