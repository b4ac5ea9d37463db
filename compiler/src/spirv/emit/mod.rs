//! Writes legal, structured functions as SPIR-V.
//!
//! All integers are unsigned, pointers are 64-bit integers, and a `bfloat` is a 16-bit one.

mod calls;
mod instructions;
mod matrices;
mod module;
mod requirements;

use std::collections::{BTreeMap, HashMap, HashSet};

use spirv::{BuiltIn, Decoration, LoopControl, Op, StorageClass};
use warpsmith_image::spirv::{Feature, Piece, constant};
use warpsmith_llvm::{Block, Builder, Opcode, Type, TypeKind, Value};

use self::module::{Id, Module, Section};
use super::link::Relocation;
use super::operation::Operation;
use super::structure::{Construct, Structure};
use super::{Lowered, Reason};

/// The entry comes first.
pub fn module(
    functions: &[(Value, &Structure)],
) -> Lowered<(Vec<Piece>, Vec<Feature>, Vec<Relocation>)> {
    let mut emitter = Emitter::default();
    emitter.declare_workgroup();
    emitter.declare_push_constants(functions)?;
    for (index, &(function, structure)) in functions.iter().enumerate() {
        emitter.function(function, structure, index == 0)?;
    }
    let entry = emitter.id(functions[0].0);
    Ok(emitter.module.finish(entry))
}

#[derive(Default)]
struct Emitter {
    module: Module,
    ids: HashMap<Value, Id>,
    /// The push constants, and the offset of each of their members.
    push: (Id, Vec<u32>),
    /// The variables and the rest of the current function's body.
    locals: Section,
    body: Section,
}

impl Emitter {
    fn declare_workgroup(&mut self) {
        let size = constant::WORKGROUP.map(|number| self.module.specialisation(number));
        let ty = self.module.words(3);
        let id = self.module.new_global(Op::SpecConstantComposite, ty, &size);
        self.module.decorate(id, Decoration::BuiltIn, &[BuiltIn::WorkgroupSize as u32]);
    }

    fn declare_push_constants(&mut self, functions: &[(Value, &Structure)]) -> Lowered {
        let mut members = BTreeMap::new();
        for call in functions.iter().flat_map(|function| function.0.instructions()) {
            if let Some(Operation::Push(offset)) = Operation::of(call) {
                members.insert(offset, (self.ty(call.ty())?, offset));
            }
        }
        if !members.is_empty() {
            let ty = self.module.block(&members.values().copied().collect::<Vec<_>>(), false);
            self.push = (
                self.module.variable(StorageClass::PushConstant, ty),
                members.into_keys().collect(),
            );
        }
        Ok(())
    }

    fn ty(&mut self, ty: Type) -> Lowered<Id> {
        Ok(match (ty.kind(), ty.int_bits(), ty.float_bits()) {
            (TypeKind::Void, ..) => self.module.ty(Op::TypeVoid, &[]),
            (TypeKind::Pointer, ..) => self.module.int(64),
            (TypeKind::BFloat, ..) => self.module.int(16),
            (TypeKind::Vector, ..) if ty.count() <= 4 => {
                let element = self.ty(ty.element())?;
                self.module.ty(Op::TypeVector, &[element, ty.count() as u32])
            }
            (_, Some(bits @ (1 | 8 | 16 | 32 | 64)), _) => self.module.int(bits),
            (_, _, Some(bits @ ..=64)) => self.module.float(bits),
            _ => return Err(Reason(format!("it uses the type `{ty:?}`, which Vulkan lacks"))),
        })
    }

    /// The id of an instruction, a parameter, a block or a function.
    fn id(&mut self, value: Value) -> Id {
        *self.ids.entry(value).or_insert_with(|| self.module.id())
    }

    fn label(&mut self, block: Block) -> Id {
        self.id(block.as_value())
    }

    fn value(&mut self, value: Value, user: Value) -> Lowered<Id> {
        if !value.is_constant() {
            return Ok(self.id(value));
        }
        let (ty, builder) = (self.ty(value.ty())?, Builder::before(user));
        let bits = match value.ty().kind() {
            _ if value.is_undef() && user.opcode() == Opcode::Phi => {
                return Ok(self.module.constant(Op::Undef, ty, &[]));
            }
            // Elsewhere a driver might let the undefined bits spoil the defined ones.
            _ if value.is_undef() => return self.value(value.ty().zero(), user),
            TypeKind::Vector => {
                let lanes =
                    (0..value.ty().count()).map(|lane| self.value(builder.lane(value, lane), user));
                let lanes = lanes.collect::<Lowered<Vec<_>>>()?;
                return Ok(self.module.constant(Op::ConstantComposite, ty, &lanes));
            }
            _ => user
                .function()
                .module()
                .layout()
                .bytes_of(value)
                .ok_or_else(|| Reason::untranslated(value))?,
        };
        if value.ty().int_bits() == Some(1) {
            return Ok(self.module.constant(
                if bits[0] == 0 { Op::ConstantFalse } else { Op::ConstantTrue },
                ty,
                &[],
            ));
        }
        let word =
            |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
        Ok(self.module.constant(Op::Constant, ty, &bits.chunks(4).map(word).collect::<Vec<_>>()))
    }

    fn values(&mut self, values: &[Value], user: Value) -> Lowered<Vec<Id>> {
        values.iter().map(|&value| self.value(value, user)).collect()
    }

    /// Adds an instruction whose result has no counterpart in the IR.
    fn temporary(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.module.id();
        self.body.add(op, &[&[ty, id], operands].concat());
        id
    }

    /// The operands of an instruction that gives the result of `instruction`, if it has one.
    fn defining(&mut self, instruction: Value, operands: &[u32]) -> Lowered<Vec<u32>> {
        Ok(match instruction.ty().kind() {
            TypeKind::Void => operands.to_vec(),
            _ => [&[self.ty(instruction.ty())?, self.id(instruction)], operands].concat(),
        })
    }

    fn define(&mut self, instruction: Value, op: Op, operands: &[u32]) -> Lowered {
        let operands = self.defining(instruction, operands)?;
        self.body.add(op, &operands);
        Ok(())
    }

    fn function(&mut self, function: Value, structure: &Structure, is_entry: bool) -> Lowered {
        let parameters = if is_entry { Vec::new() } else { function.parameters() };
        let mut types = vec![self.ty(function.value_type().result())?];
        for parameter in &parameters {
            types.push(self.ty(parameter.ty())?);
        }
        let head = [types[0], self.id(function), 0, self.module.ty(Op::TypeFunction, &types)];
        self.module.functions.add(Op::Function, &head);
        for (&parameter, &ty) in parameters.iter().zip(&types[1..]) {
            let id = self.id(parameter);
            self.module.functions.add(Op::FunctionParameter, &[ty, id]);
        }
        for block in in_order(function, structure) {
            let label = self.label(block);
            let section =
                if block == function.entry() { &mut self.module.functions } else { &mut self.body };
            section.add(Op::Label, &[label]);
            let instructions = block.instructions();
            let (&terminator, rest) = instructions.split_last().expect("a finished block");
            rest.iter().try_for_each(|&instruction| self.instruction(instruction))?;
            self.terminator(terminator, structure.get(&block).copied())?;
        }
        self.module.functions.append(std::mem::take(&mut self.locals));
        self.module.functions.append(std::mem::take(&mut self.body));
        self.module.functions.add(Op::FunctionEnd, &[]);
        Ok(())
    }

    fn terminator(&mut self, terminator: Value, construct: Option<Construct>) -> Lowered {
        let condition =
            terminator.condition().map(|value| self.value(value, terminator)).transpose()?;
        if let Some(construct) = construct {
            let (op, operands) = match construct {
                Construct::Selection { merge } => (Op::SelectionMerge, vec![self.label(merge), 0]),
                Construct::Loop { merge, latch, may_unroll } => {
                    let control =
                        if may_unroll { LoopControl::NONE } else { LoopControl::DONT_UNROLL };
                    (Op::LoopMerge, vec![self.label(merge), self.label(latch), control.bits()])
                }
            };
            self.body.add(op, &operands);
        }
        let targets: Vec<_> =
            terminator.successors().into_iter().map(|block| self.label(block)).collect();
        let is_void = terminator.function().value_type().result().kind() == TypeKind::Void;
        match (terminator.opcode(), condition) {
            (Opcode::Br, Some(condition)) => {
                self.body.add(Op::BranchConditional, &[condition, targets[0], targets[1]])
            }
            (Opcode::Br, None) => self.body.add(Op::Branch, &targets),
            (Opcode::Ret | Opcode::Unreachable, _) if is_void => self.body.add(Op::Return, &[]),
            (Opcode::Unreachable, _) => self.body.add(Op::Unreachable, &[]),
            (Opcode::Ret, _) => {
                let value = self.value(terminator.operand(0), terminator)?;
                self.body.add(Op::ReturnValue, &[value]);
            }
            _ => return Err(Reason::untranslated(terminator)),
        }
        Ok(())
    }
}

/// The blocks as they would stand in source code: each construct's body before its merge.
fn in_order(function: Value, structure: &Structure) -> Vec<Block> {
    let followers = |block: Block| {
        let mut next = block.successors();
        match structure.get(&block) {
            Some(&Construct::Selection { merge }) => next.push(merge),
            Some(&Construct::Loop { merge, latch, .. }) => next.extend([latch, merge]),
            None => {}
        }
        (block, next)
    };
    let (mut order, mut seen) = (Vec::new(), HashSet::new());
    let mut stack = vec![followers(function.entry())];
    while let Some((block, pending)) = stack.last_mut() {
        match pending.pop() {
            Some(next) => stack.extend(seen.insert(next).then(|| followers(next))),
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}
