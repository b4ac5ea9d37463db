//! One function's copy in an interpreter, cut apart at its calls.

use std::collections::{HashMap, HashSet};

use warpsmith_llvm::{Block, Builder, Opcode, TypeKind, Value};

use super::liveness;
use crate::spirv::ssa;

/// The variables through which a function is called.
pub struct Interface {
    /// None for a parameter that is always the interpreter's own.
    pub parameters: Vec<Option<Value>>,
    pub result: Option<Value>,
}

impl Interface {
    /// `is_fixed` tells those parameters by their index.
    pub fn new(function: Value, host: Value, is_fixed: impl Fn(usize) -> bool) -> Self {
        let types = function.value_type().parameters().into_iter().enumerate();
        let result = function.value_type().result();
        Self {
            parameters: types
                .map(|(i, ty)| (!is_fixed(i)).then(|| ssa::variable(host, ty)))
                .collect(),
            result: (result.kind() != TypeKind::Void).then(|| ssa::variable(host, result)),
        }
    }
}

/// A call, of which only an edge from `before` to `resume` is left.
pub struct Call {
    pub callee: Value,
    pub before: Block,
    pub resume: Block,
    /// The variables that hold what the caller needs afterwards.
    pub saved: Vec<Value>,
}

pub struct Body {
    pub start: Block,
    pub calls: Vec<Call>,
    /// The blocks that have stored the result, and still end in `ret`.
    pub returns: Vec<Block>,
    /// The variables in memory that last over a call, so that each activation needs its own.
    pub locals: Vec<Value>,
}

impl Body {
    /// Copies `function` into `host`. No value in the copy is used across a call.
    pub fn new(function: Value, host: Value, interfaces: &HashMap<Value, Interface>) -> Self {
        let (own, start) = (&interfaces[&function], host.append_block());
        let builder = Builder::at_end(start);
        let parameters = function.parameters().into_iter().enumerate().map(|(i, parameter)| {
            let passed = own.parameters[i].map(|variable| builder.load(parameter.ty(), variable));
            (parameter, passed.unwrap_or_else(|| host.parameters()[i]))
        });
        let (copies, _) = Block::duplicate_into(&function.blocks(), host, parameters.collect());
        builder.jump(copies[&function.entry()]);

        let mut body = Self { start, calls: Vec::new(), returns: Vec::new(), locals: Vec::new() };
        for instruction in instructions(start) {
            // They hold within one activation, and here a loop runs them all.
            for kind in ["alias.scope", "noalias"] {
                instruction.set_metadata(kind, None);
            }
            if let Some(interface) = instruction.called_function().and_then(|f| interfaces.get(&f))
            {
                body.calls.push(Call::cut(instruction, interface));
            }
        }
        let resumes = body.calls.iter().map(|call| call.resume).collect();
        for block in
            ssa::reachable(start).into_iter().filter(|b| b.terminator().opcode() == Opcode::Ret)
        {
            if let Some(result) = own.result {
                Builder::before(block.terminator()).store(block.terminator().operand(0), result);
            }
            body.returns.push(block);
        }
        body.find_locals(&resumes);
        body.save_live_values(&resumes);
        body
    }

    fn find_locals(&mut self, resumes: &HashSet<Block>) {
        let (host, blocks) = (self.start.function(), ssa::reachable(self.start));
        let (layout, short_lived) =
            (host.module().layout(), liveness::take_short_lived(&blocks, resumes));
        for instruction in instructions(self.start) {
            let (base, offset) = layout.split_pointer(instruction);
            if instruction.opcode() == Opcode::Alloca {
                Builder::before(host.entry().start()).insert(instruction.detach());
                self.locals.extend(Some(instruction).filter(|local| !short_lived.contains(local)));
            } else if base.opcode() == Opcode::Alloca {
                // Cheaper than to save it, and its origin stays known.
                remake_at_uses(instruction, |builder| builder.offset(base, offset as u64));
            }
        }
    }

    fn save_live_values(&mut self, resumes: &HashSet<Block>) {
        let mut saved: HashMap<Block, Vec<Value>> = HashMap::new();
        for value in instructions(self.start) {
            let places = liveness::live_at(value, resumes);
            if places.is_empty() {
                continue;
            }
            let variable = ssa::variable(self.start.function(), value.ty());
            remake_at_uses(value, |builder| builder.load(value.ty(), variable));
            let after = match value.opcode() {
                Opcode::Phi => value.block().start(),
                _ => value.next().expect("it is no terminator"),
            };
            Builder::before(after).store(value, variable);
            places.into_iter().for_each(|resume| saved.entry(resume).or_default().push(variable));
        }
        for call in &mut self.calls {
            call.saved = saved.remove(&call.resume).unwrap_or_default();
        }
    }
}

impl Call {
    fn cut(call: Value, interface: &Interface) -> Self {
        let (callee, before) = (call.callee(), Block::split_before(call));
        let resume = ssa::forwarder(call.block());
        let builder = Builder::at_end(before);
        for (argument, variable) in call.arguments().into_iter().zip(&interface.parameters) {
            if let Some(variable) = *variable {
                builder.store(argument, variable);
            }
        }
        builder.jump(resume);
        match interface.result {
            Some(result) => call.replace_with(Builder::before(call).load(call.ty(), result)),
            None => call.erase(),
        }
        Self { callee, before, resume, saved: Vec::new() }
    }
}

fn instructions(start: Block) -> Vec<Value> {
    ssa::reachable(start).into_iter().flat_map(Block::instructions).collect()
}

/// Replaces each use of `value` with what `make` puts just before it.
pub fn remake_at_uses(value: Value, make: impl Fn(&Builder) -> Value) {
    // A phi must have one value for all the edges from a block.
    let mut made = HashMap::new();
    for (user, index, place) in liveness::uses(value) {
        user.set_operand(
            index,
            *made.entry(place).or_insert_with(|| make(&Builder::before(place))),
        );
    }
}
