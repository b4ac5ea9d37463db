//! Which globals refer to which.

use std::collections::{HashMap, HashSet};

use warpsmith_image::Kernel;
use warpsmith_llvm::{Module, Opcode, Value};

use super::names;

/// A snapshot of the references in function bodies and initialisers.
pub struct Graph {
    edges: HashMap<Value, Vec<Value>>,
}

impl Graph {
    pub fn new(module: &Module) -> Self {
        let mut edges: HashMap<_, Vec<_>> = HashMap::new();
        for global in module.globals() {
            let (mut pending, mut seen) = (global.users(), HashSet::new());
            while let Some(user) = pending.pop() {
                let holder = if user.is_instruction() { user.function() } else { user };
                if !seen.insert(holder) {
                    continue;
                }
                match holder.is_global() {
                    true => edges.entry(holder).or_default().push(global),
                    false => pending.extend(holder.users()),
                }
            }
        }
        Self { edges }
    }

    /// The calls among functions that have a body. An indirect one may reach any function of its
    /// type whose address is taken.
    pub fn of_calls(module: &Module) -> Self {
        let definitions = module.definitions();
        let indirect: Vec<_> =
            definitions.iter().copied().filter(|f| f.is_address_taken()).collect();
        let callees = |function: Value| {
            let mut callees = Vec::new();
            for call in function.instructions().into_iter().filter(|i| i.opcode() == Opcode::Call) {
                match call.called_function() {
                    Some(callee) => callees.extend(Some(callee).filter(|f| !f.is_declaration())),
                    None if call.callee().asm_text().is_some() => {}
                    None => callees
                        .extend(indirect.iter().filter(|f| f.value_type() == call.called_type())),
                }
            }
            callees
        };
        Self { edges: definitions.iter().map(|&function| (function, callees(function))).collect() }
    }

    /// What `global` refers to directly.
    pub fn references(&self, global: Value) -> &[Value] {
        self.edges.get(&global).map_or(&[], Vec::as_slice)
    }

    /// `roots` and all that they lead to by way of globals that `pass`, nearest first.
    pub fn reach_through(&self, roots: &[Value], pass: impl Fn(Value) -> bool) -> Vec<Value> {
        let mut seen = HashSet::new();
        let mut found: Vec<_> = roots.iter().copied().filter(|&root| seen.insert(root)).collect();
        let mut next = 0;
        while let Some(&global) = found.get(next) {
            if pass(global) {
                found.extend(self.references(global).iter().filter(|&&to| seen.insert(to)));
            }
            next += 1;
        }
        found
    }

    /// `root` and all that it leads to, nearest first.
    pub fn reach(&self, root: Value) -> Vec<Value> {
        self.reach_through(&[root], |_| true)
    }

    /// Whether `global` leads back to itself.
    pub fn is_cyclic(&self, global: Value) -> bool {
        self.reach_through(self.references(global), |_| true).contains(&global)
    }

    /// Names a kernel that needs `global`, for an error message.
    pub fn blame(&self, kernels: &[Kernel], global: Value) -> String {
        let needs =
            |kernel: &&Kernel| self.reach(names::entry(&global.module(), kernel)).contains(&global);
        let culprit = kernels.iter().find(needs);
        culprit.map_or("an exported item".into(), |kernel| format!("kernel `{}`", kernel.instance))
    }
}
