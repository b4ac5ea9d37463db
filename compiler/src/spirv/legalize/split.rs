//! Takes apart structs, vectors and integers of unusual widths.

use std::collections::HashMap;

use warpsmith_llvm::{Builder, Cfg, Opcode, Predicate, Type, TypeKind, Value, ValueKind};

use super::limbs::Limbs;
use crate::spirv::operation::Operation;
use crate::spirv::{Lowered, Reason};

fn is_legal(ty: Type) -> bool {
    match ty.kind() {
        TypeKind::Int => matches!(ty.int_bits(), Some(1 | 8 | 16 | 32 | 64)),
        kind => !matches!(kind, TypeKind::Struct | TypeKind::Array | TypeKind::Vector),
    }
}

/// The types of a value's parts. An integer's are limbs, whose bits above its width are zero.
fn part_types(ty: Type) -> Vec<Type> {
    match ty.int_bits() {
        _ if is_legal(ty) => vec![ty],
        Some(bits) => vec![ty.context().int(64); bits.div_ceil(64) as usize],
        None => ty.members().into_iter().flat_map(part_types).collect(),
    }
}

/// Which of an aggregate's parts belong to the member at `path`.
fn locate(mut ty: Type, path: &[u32]) -> std::ops::Range<usize> {
    let mut start = 0;
    for &index in path {
        let members = ty.members();
        start +=
            members[..index as usize].iter().map(|&member| part_types(member).len()).sum::<usize>();
        ty = members[index as usize];
    }
    start..start + part_types(ty).len()
}

fn width(ty: Type) -> u32 {
    ty.int_bits().or(ty.float_bits()).unwrap_or(64)
}

pub fn split(function: Value) -> Lowered {
    let instructions = Cfg::new(function)
        .blocks()
        .iter()
        .flat_map(|block| block.instructions())
        .collect::<Vec<_>>();
    instructions.iter().copied().for_each(fold_expressions);
    let is_affected =
        |i: &Value| !is_legal(i.ty()) || i.operands().iter().any(|o| !is_legal(o.ty()));
    let (mut parts, mut replaced) = (HashMap::new(), Vec::new());
    for instruction in instructions.into_iter().filter(is_affected) {
        let splitter = Splitter { builder: Builder::before(instruction), parts: &parts };
        let new = match Operation::of(instruction) {
            // These are the only places for vectors.
            Some(Operation::Load(_) | Operation::MatrixProduct(_)) => {
                let after = Builder::before(instruction.next().expect("it is no terminator"));
                let lanes = (0..instruction.ty().count()).map(|lane| after.lane(instruction, lane));
                parts.insert(instruction, lanes.collect());
                continue;
            }
            Some(Operation::Store(_)) => {
                let (old, builder) = (instruction.operand(1), &splitter.builder);
                let lanes = splitter.parts(old).into_iter().zip(0..);
                let new = lanes.fold(old.ty().poison(), |all, (part, lane)| {
                    builder.with_lane(all, lane, part)
                });
                instruction.set_operand(1, new);
                continue;
            }
            _ => splitter.rewrite(instruction).ok_or_else(|| Reason::untranslated(instruction))?,
        };
        if is_legal(instruction.ty()) {
            instruction.replace_uses(new[0]);
        }
        parts.insert(instruction, new);
        replaced.push(instruction);
    }
    for &phi in replaced.iter().filter(|instruction| instruction.opcode() == Opcode::Phi) {
        for (value, from) in phi.incoming() {
            let splitter = Splitter { builder: Builder::before(from.terminator()), parts: &parts };
            for (new, part) in parts[&phi].iter().zip(splitter.parts(value)) {
                new.add_incoming(part, from);
            }
        }
    }
    replaced
        .into_iter()
        .for_each(|instruction| instruction.replace_with(instruction.ty().poison()));
    Ok(())
}

/// LLVM leaves a cast between constant vectors of two shapes as an expression, and so its lanes too.
fn fold_expressions(user: Value) {
    for (index, operand) in user.operands().into_iter().enumerate() {
        if operand.kind() == ValueKind::ConstantExpr && is_legal(operand.ty()) {
            let splitter = Splitter { builder: Builder::before(user), parts: &HashMap::new() };
            user.set_operand(index, splitter.parts(operand)[0]);
        }
    }
}

struct Splitter<'a> {
    builder: Builder,
    parts: &'a HashMap<Value, Vec<Value>>,
}

impl Splitter<'_> {
    fn parts(&self, value: Value) -> Vec<Value> {
        let (builder, ty) = (&self.builder, value.ty());
        match self.parts.get(&value) {
            Some(parts) => parts.clone(),
            None if value.is_constant() && value.opcode() == Opcode::BitCast => {
                self.reinterpret(value.operand(0), ty)
            }
            None if value.is_constant() && value.opcode() == Opcode::ExtractElement => {
                let lane = value.operand(1).as_u64().expect("a constant's lane") as u32;
                self.parts(value.operand(0))[locate(value.operand(0).ty(), &[lane])].to_vec()
            }
            None if is_legal(ty) => vec![value],
            None if value.is_undef() => part_types(ty).into_iter().map(Type::undef).collect(),
            // A constant, which the builder folds.
            None => match ty.kind() {
                TypeKind::Int => {
                    let limb = |at: u32| {
                        builder.resize(
                            builder.lshr(value, ty.constant(at.into())),
                            ty.context().int(64),
                        )
                    };
                    (0..width(ty)).step_by(64).map(limb).collect()
                }
                TypeKind::Vector => {
                    (0..ty.count()).flat_map(|lane| self.parts(builder.lane(value, lane))).collect()
                }
                _ => (0..ty.members().len() as u32)
                    .flat_map(|at| self.parts(builder.extract(value, at)))
                    .collect(),
            },
        }
    }

    /// The bits of a scalar of type `ty` that has these parts.
    fn to_limbs(&self, parts: &[Value], ty: Type) -> Vec<Value> {
        let (builder, long) = (&self.builder, ty.context().int(64));
        match ty.kind() {
            _ if !is_legal(ty) => parts.to_vec(),
            TypeKind::Pointer => vec![builder.cast(Opcode::PtrToInt, parts[0], long)],
            _ if width(ty) == 1 => vec![builder.select(parts[0], long.constant(1), long.zero())],
            _ => vec![builder.resize(
                builder.cast(Opcode::BitCast, parts[0], ty.context().int(width(ty))),
                long,
            )],
        }
    }

    /// The parts of the scalar of type `ty` that has these low bits.
    fn parts_from(&self, limbs: Vec<Value>, ty: Type) -> Vec<Value> {
        let (builder, low) = (&self.builder, limbs[0]);
        match ty.kind() {
            _ if !is_legal(ty) => Limbs(builder).fit(limbs, width(ty)),
            TypeKind::Pointer => vec![builder.cast(Opcode::IntToPtr, low, ty)],
            _ if width(ty) == 1 => vec![builder.compare(
                Predicate::Ne,
                builder.and(low, low.ty().constant(1)),
                low.ty().zero(),
            )],
            _ => vec![builder.cast(
                Opcode::BitCast,
                builder.resize(low, ty.context().int(width(ty))),
                ty,
            )],
        }
    }

    fn rewrite(&self, instruction: Value) -> Option<Vec<Value>> {
        use Opcode::*;
        let (builder, ty) = (&self.builder, instruction.ty());
        let operand = |index| instruction.operand(index);
        let parts = |index| self.parts(operand(index));
        let path = |index: usize| match instruction.opcode() {
            ExtractValue | InsertValue => Some(instruction.indices()),
            _ => Some(vec![operand(index).as_u64()? as u32]),
        };
        Some(match instruction.opcode() {
            Phi => part_types(ty).into_iter().map(|part| builder.phi(part, &[])).collect(),
            // Undefined limbs might have bits above the width.
            Freeze if ty.int_bits().is_some() => {
                self.parts_from(parts(0).into_iter().map(|part| builder.freeze(part)).collect(), ty)
            }
            Freeze => parts(0).into_iter().map(|part| builder.freeze(part)).collect(),
            Select => parts(1)
                .into_iter()
                .zip(parts(2))
                .map(|(a, b)| builder.select(operand(0), a, b))
                .collect(),
            ExtractValue | ExtractElement => parts(0)[locate(operand(0).ty(), &path(1)?)].to_vec(),
            InsertValue | InsertElement => {
                let mut all = parts(0);
                all[locate(ty, &path(2)?)].copy_from_slice(&parts(1));
                all
            }
            BitCast => self.reinterpret(operand(0), ty),
            _ if instruction.operands().iter().any(|o| o.ty().kind() == TypeKind::Vector) => {
                return None;
            }
            _ => self.arithmetic(instruction)?,
        })
    }

    fn arithmetic(&self, instruction: Value) -> Option<Vec<Value>> {
        use Opcode::*;
        let (builder, limbs) = (&self.builder, Limbs(&self.builder));
        let (opcode, ty, long) =
            (instruction.opcode(), instruction.ty(), instruction.context().int(64));
        let operand = |index| instruction.operand(index);
        let from = width(operand(0).ty());
        let unsigned = |index| self.to_limbs(&self.parts(operand(index)), operand(index).ty());
        let signed = |index| {
            limbs.sign_extend(unsigned(index), from, from.max(width(ty)).div_ceil(64) as usize)
        };
        let result = match opcode {
            Trunc | ZExt | PtrToInt | IntToPtr => unsigned(0),
            SExt => signed(0),
            And | Or | Xor => unsigned(0)
                .into_iter()
                .zip(unsigned(1))
                .map(|(a, b)| builder.binary(opcode, a, b))
                .collect(),
            Add => limbs.add(&unsigned(0), &unsigned(1)),
            Sub => limbs.sub(&unsigned(0), &unsigned(1)),
            Mul => limbs.mul(&unsigned(0), &unsigned(1)),
            Shl | LShr => limbs.shift(opcode, &unsigned(0), unsigned(1)[0]),
            AShr => limbs.shift(opcode, &signed(0), unsigned(1)[0]),
            ICmp => {
                use Predicate::*;
                let predicate = instruction.predicate();
                let read = |index| {
                    if matches!(predicate, Slt | Sle | Sgt | Sge) {
                        signed(index)
                    } else {
                        unsigned(index)
                    }
                };
                return Some(vec![limbs.compare(predicate, &read(0), &read(1))]);
            }
            _ if from.max(width(ty)) > 64 => return None,
            FPToUI | FPToSI => vec![builder.cast(opcode, operand(0), long)],
            UIToFP => return Some(vec![builder.cast(opcode, unsigned(0)[0], ty)]),
            SIToFP => return Some(vec![builder.cast(opcode, signed(0)[0], ty)]),
            _ => return None,
        };
        Some(self.parts_from(result, ty))
    }

    fn reinterpret(&self, value: Value, ty: Type) -> Vec<Value> {
        let (builder, limbs, long) = (&self.builder, Limbs(&self.builder), ty.context().int(64));
        let shape = |ty: Type| {
            if ty.kind() == TypeKind::Vector { (ty.element(), ty.count() as u32) } else { (ty, 1) }
        };
        let ((from, lanes), (to, count)) = (shape(value.ty()), shape(ty));
        let parts = self.parts(value);
        if lanes == count && is_legal(from) {
            return parts.into_iter().map(|part| builder.cast(Opcode::BitCast, part, to)).collect();
        }
        let total = lanes * width(from);
        let mut all = limbs.fit(Vec::new(), total.next_multiple_of(64));
        for (lane, index) in parts.chunks(part_types(from).len()).zip(0u32..) {
            let bits = limbs.fit(self.to_limbs(lane, from), total.next_multiple_of(64));
            let placed =
                limbs.shift(Opcode::Shl, &bits, long.constant((index * width(from)).into()));
            all = all.into_iter().zip(placed).map(|(all, new)| builder.or(all, new)).collect();
        }
        let lane = |index: u32| {
            self.parts_from(
                limbs.shift(Opcode::LShr, &all, long.constant((index * width(to)).into())),
                to,
            )
        };
        (0..count).flat_map(lane).collect()
    }
}
