//! Removes every call, since a shader's functions cannot pass pointers to its arrays.
//!
//! Most are inlined. Recursion cannot be, and each level of calls can multiply a kernel's size, so
//! those calls go to an [`interpreter`], which has one copy of each function.

use std::collections::{HashMap, HashSet};

use warpsmith_image::Kernel;
use warpsmith_image::intrinsics::Waiting;
use warpsmith_llvm::{AttributeIndex, Module, TargetMachine, Value};

use super::refusals::Verdicts;
use super::{Lowered, Reason, interpreter, optimize};
use crate::ir::graph::Graph;
use crate::ir::intrinsics;
use crate::ir::sites::Sites;
use crate::{Options, Result};

/// A function with fewer instructions is inlined unless it is recursive.
const MIN_SHARED: u64 = 100;
/// A kernel that would have more instructions shares its functions, for the driver's sake.
const MAX_INLINED: u64 = 20_000;
/// A kernel that still has more is refused.
const MAX_INSTRUCTIONS: u64 = 1_000_000;
/// A lean entry gains nothing beside this many instructions of calls.
const MAX_CALLED_BY_LEAN: u64 = 3000;

pub fn remove_calls(
    module: &Module,
    verdicts: &mut Verdicts,
    sites: &mut Sites,
    machine: &TargetMachine,
    options: &Options,
) -> Result<()> {
    mark_shared(module, verdicts);
    machine.run(module, "globaldce,always-inline,globaldce")?;
    // Whatever is left in memory takes up an interpreter's stack.
    for function in module.definitions().into_iter().filter(|f| f.has_flag("noinline")) {
        optimize::run(function, machine, optimize::TIDY)?;
    }
    interpret(module, verdicts, sites, options);
    machine.run(module, "function(unreachableblockelim),globaldce")?;
    let entries = verdicts.entries();
    for function in
        Calls::new(module).graph.reach_through(&entries, |_| true).split_off(entries.len())
    {
        mark(function, "alwaysinline");
    }
    Ok(machine.run(module, "always-inline,globaldce")?)
}

/// Marks the functions that an interpreter may need as `noinline`, and the rest as `alwaysinline`.
fn mark_shared(module: &Module, verdicts: &mut Verdicts) {
    let (calls, entries) = (Calls::new(module), verdicts.entries());
    let (mut sizes, mut shared, mut meeting) =
        (HashMap::new(), calls.recursive.clone(), HashSet::new());
    for &function in &calls.callees_first {
        let callees = calls.graph.references(function);
        let inlined = callees.iter().filter(|callee| !shared.contains(callee));
        let size = sum(inlined.map(|callee| sizes[callee])).saturating_add(own_size(function));
        sizes.insert(function, size);
        if meets(function) || callees.iter().any(|f| meeting.contains(f)) {
            meeting.insert(function);
        } else if size >= MIN_SHARED && function.calls().len() > 1 {
            shared.insert(function);
        }
    }
    verdicts.judge(|_, entry| {
        let kept =
            calls.graph.reach(entry).into_iter().filter(|f| *f == entry || shared.contains(f));
        check_size(sum(kept.map(|function| sizes[&function])))
    });
    for function in calls.graph.reach_through(&entries, |_| true).split_off(entries.len()) {
        mark(function, if shared.contains(&function) { "noinline" } else { "alwaysinline" });
    }
}

fn interpret(module: &Module, verdicts: &mut Verdicts, sites: &mut Sites, options: &Options) {
    let calls = Calls::new(module);
    let own: HashMap<_, _> = calls.callees_first.iter().map(|&f| (f, own_size(f))).collect();
    let mut inlined: HashMap<_, _> = calls.recursive.iter().map(|&f| (f, u64::MAX)).collect();
    for &function in calls.callees_first.iter().filter(|f| !calls.recursive.contains(f)) {
        let below = sum(calls.graph.references(function).iter().map(|callee| inlined[callee]));
        inlined.insert(function, below.saturating_add(own[&function]));
    }
    verdicts.judge(|kernel: &Kernel, entry| {
        let callees = calls.graph.references(entry);
        let is_large =
            sum(callees.iter().map(|f| inlined[f]).filter(|&n| n < u64::MAX)) > MAX_INLINED;
        let (mut chosen, mut called) = (Vec::new(), 0_u64);
        for call in entry.instructions() {
            let Some(callee) = call.called_function().filter(|f| own.contains_key(f)) else {
                continue;
            };
            let functions = calls.graph.reach(callee);
            let (once, fully) = (sum(functions.iter().map(|f| own[f])), inlined[&callee]);
            let is_shared = fully == u64::MAX || (is_large && fully > 2 * once);
            called = called.saturating_add(if is_shared { once } else { fully });
            chosen.extend(is_shared.then_some((Some(call), functions)));
        }
        if kernel.is_lean() && called > MAX_CALLED_BY_LEAN {
            return Err(Reason("the general entry does as well".into()));
        }
        let all = calls.graph.reach(entry);
        let once = sum(all.iter().map(|f| own[f]));
        if called > MAX_INLINED.max(2 * once) && !all.iter().copied().any(meets) {
            (chosen, called) = (vec![(None, all)], once);
        }
        check_size(called.saturating_add(own[&entry]))?;
        interpreter::replace_calls(entry, &chosen, &calls.recursive, sites, options)
    });
}

fn check_size(instructions: u64) -> Lowered {
    if instructions <= MAX_INSTRUCTIONS {
        return Ok(());
    }
    Err(Reason(format!(
        "it has more than {MAX_INSTRUCTIONS} instructions once its calls are inlined, as Vulkan \
         needs; make repeated calls in a loop, or divide it into several kernels"
    )))
}

/// Whether threads meet in `function` itself. An interpreter would make that slow, or wrong.
fn meets(function: Value) -> bool {
    let all = function.instructions().into_iter().filter_map(intrinsics::properties);
    all.map(|properties| properties.waiting).any(|waiting| waiting == Waiting::Converges)
}

fn own_size(function: Value) -> u64 {
    function.instructions().len() as u64
}

fn sum(sizes: impl Iterator<Item = u64>) -> u64 {
    sizes.fold(0, u64::saturating_add)
}

fn mark(function: Value, flag: &str) {
    for holder in function.calls().into_iter().chain([function]) {
        for old in ["alwaysinline", "noinline", "optnone"] {
            holder.remove_attribute(AttributeIndex::Function, old);
        }
    }
    function.add_flags(&[flag]);
}

/// The direct calls among the functions that have a body, with an edge for each call.
struct Calls {
    graph: Graph,
    recursive: HashSet<Value>,
    /// All functions, each after those of its callees that are not recursive.
    callees_first: Vec<Value>,
}

impl Calls {
    fn new(module: &Module) -> Self {
        let (functions, graph) = (module.definitions(), Graph::of_calls(module));
        let recursive = functions.iter().copied().filter(|&f| graph.is_cyclic(f)).collect();
        let (mut calls, mut seen) =
            (Self { graph, recursive, callees_first: Vec::new() }, HashSet::new());
        functions.into_iter().for_each(|function| calls.visit(function, &mut seen));
        calls
    }

    fn visit(&mut self, function: Value, seen: &mut HashSet<Value>) {
        if seen.insert(function) {
            for callee in self.graph.references(function).to_vec() {
                if !self.recursive.contains(&callee) {
                    self.visit(callee, seen);
                }
            }
            self.callees_first.push(function);
        }
    }
}
