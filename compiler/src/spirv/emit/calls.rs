//! The operations that are SPIR-V's own.

use spirv::{BuiltIn, Decoration, GlslStd450Op, MemoryAccess, Op, Scope, StorageClass};
use warpsmith_image::spirv::{Extra, Feature, constant};
use warpsmith_llvm::{Type, Value};

use super::Emitter;
use super::module::{GLSL, Id};
use crate::spirv::Lowered;
use crate::spirv::link::Target;
use crate::spirv::operation::{Access, Array, Memory, Operation, Sharing};

impl Emitter {
    pub(super) fn operation(&mut self, call: Value, operation: Operation) -> Lowered {
        let arguments = call.arguments();
        let mut ids = self.values(&arguments, call)?;
        match operation {
            Operation::Exit => Ok(()),
            Operation::Pointer => self.define(call, Op::CopyObject, &ids),
            Operation::Op(op) => {
                if op == Op::FDiv && call.ty().float_bits() == Some(64) {
                    self.keep_exact(call);
                }
                self.define(call, op, &ids)
            }
            Operation::Glsl(GlslStd450Op::Fma) => self.fma(call, &ids),
            Operation::Glsl(op) => {
                use GlslStd450Op::*;
                if matches!(op, Ceil | FAbs | Floor | NMax | NMin | RoundEven | Trunc) {
                    self.keep_exact(call);
                }
                self.define(call, Op::ExtInst, &[&[GLSL, op as u32], &ids[..]].concat())
            }
            Operation::Meet(op) => {
                self.note_scope(arguments[0]);
                let is_shuffle =
                    matches!(op, Op::GroupNonUniformShuffle | Op::GroupNonUniformShuffleXor);
                self.module.features.extend(is_shuffle.then_some(Feature::SubgroupShuffle));
                self.define(call, op, &ids)
            }
            Operation::Ballot => {
                self.module.features.insert(Feature::SubgroupBallot);
                let (ty, scope) = (self.module.words(4), self.module.word(Scope::Subgroup as u32));
                let words = self.temporary(Op::GroupNonUniformBallot, ty, &[scope, ids[0]]);
                self.define(call, Op::VectorExtractDynamic, &[words, ids[1]])
            }
            Operation::MatrixProduct(extra) => {
                let ty = self.ty(call.ty())?;
                let zeros = self.module.constant(Op::ConstantNull, ty, &[]);
                ids.insert(0, self.module.matrix_product(extra));
                self.either(call, extra, (Op::FunctionCall, &ids), (Op::CopyObject, &[zeros]))
            }
            Operation::BuiltIn(which, component) => self.built_in(call, which, component),
            Operation::Constant(number) => {
                let constant = self.module.specialisation(number);
                self.define(call, Op::CopyObject, &[constant])
            }
            Operation::Offset(index) => {
                let constant = self.module.relocated(Target::Variable(index));
                self.define(call, Op::CopyObject, &[constant])
            }
            Operation::Push(offset) => {
                let member =
                    self.push.1.iter().position(|&at| at == offset).expect("it was declared");
                let pointer =
                    self.member(StorageClass::PushConstant, call.ty(), self.push.0, member as u32)?;
                self.define(call, Op::Load, &[pointer])
            }
            Operation::Has(extra) => {
                let flag = self.module.int(1);
                let [yes, no] = [Op::ConstantTrue, Op::ConstantFalse]
                    .map(|op| self.module.constant(op, flag, &[]));
                self.either(call, extra, (Op::CopyObject, &[yes]), (Op::CopyObject, &[no]))
            }
            Operation::Load(access) | Operation::Store(access) => {
                let ty = arguments.get(1).map_or(call.ty(), |value| value.ty());
                ids[0] =
                    self.place(access.memory, ty, ids[0], access.sharing == Sharing::ReadOnly)?;
                let is_store = arguments.len() > 1;
                ids.extend(self.memory_operands(access, is_store));
                self.define(call, if is_store { Op::Store } else { Op::Load }, &ids)
            }
            Operation::Atomic(op, memory) => {
                let ty = if op == Op::AtomicStore { arguments[3].ty() } else { call.ty() };
                self.note_scope(arguments[1]);
                ids[0] = self.place(memory, ty, ids[0], false)?;
                if let Some(bits) = ty.float_bits() {
                    return self.either(
                        call,
                        Extra::AtomicAdd(bits as u8),
                        (op, &ids),
                        (Op::Undef, &[]),
                    );
                }
                let wide = if memory == Memory::Device {
                    Feature::BufferAtomics64
                } else {
                    Feature::SharedAtomics64
                };
                self.module.features.extend((ty.int_bits() == Some(64)).then_some(wide));
                self.define(call, op, &ids)
            }
        }
    }

    /// Defines `call` by one instruction on devices that have `extra`, and by another elsewhere.
    fn either(
        &mut self,
        call: Value,
        extra: Extra,
        with: (Op, &[u32]),
        without: (Op, &[u32]),
    ) -> Lowered {
        self.module.extras.insert(extra);
        for (has, (op, operands)) in [(true, with), (false, without)] {
            let operands = self.defining(call, operands)?;
            self.body.add_if(Some((extra, has)), op, &operands);
        }
        Ok(())
    }

    fn fma(&mut self, call: Value, operands: &[Id]) -> Lowered {
        self.keep_exact(call);
        let extra = Extra::Fma(call.ty().float_bits().expect("a float") as u8);
        let extended = [&[GLSL, GlslStd450Op::Fma as u32], operands].concat();
        self.either(call, extra, (Op::FmaKHR, operands), (Op::ExtInst, &extended))
    }

    fn note_scope(&mut self, scope: Value) {
        self.module.uses_subgroups |= scope.as_u64() == Some(Scope::Subgroup as u64);
        self.module
            .features
            .extend((scope.as_u64() == Some(Scope::Device as u64)).then_some(Feature::DeviceScope));
    }

    fn built_in(&mut self, call: Value, which: BuiltIn, component: Option<u32>) -> Lowered {
        self.module.uses_subgroups |=
            matches!(which, BuiltIn::SubgroupId | BuiltIn::SubgroupLocalInvocationId);
        let ty = if component.is_some() { self.module.words(3) } else { self.module.int(32) };
        let variable = self.module.once(Op::Decorate, &[which as u32], |module| {
            let variable = module.variable(StorageClass::Input, ty);
            module.decorate(variable, Decoration::BuiltIn, &[which as u32]);
            variable
        });
        let pointer = match component {
            Some(index) => self.member(StorageClass::Input, call.ty(), variable, index)?,
            None => variable,
        };
        self.define(call, Op::Load, &[pointer])
    }

    fn member(&mut self, class: StorageClass, ty: Type, whole: Id, index: u32) -> Lowered<Id> {
        let (ty, index) = (self.ty(ty)?, self.module.word(index));
        let pointer = self.module.pointer(class, ty);
        Ok(self.temporary(Op::AccessChain, pointer, &[whole, index]))
    }

    /// A pointer to the `ty` at an address or an index.
    fn place(&mut self, memory: Memory, ty: Type, at: Id, read_only: bool) -> Lowered<Id> {
        const DEVICE: StorageClass = StorageClass::PhysicalStorageBuffer;
        let element = self.ty(ty)?;
        let Memory::Array(array) = memory else {
            let narrow = [(8, Feature::Storage8), (16, Feature::Storage16)];
            self.module
                .features
                .extend(narrow.iter().filter(|f| ty.int_bits() == Some(f.0)).map(|f| f.1));
            // Only a struct's member can be declared read-only.
            let key = [element, read_only.into()];
            let block = self
                .module
                .once(Op::TypeStruct, &key, |module| module.block(&[(element, 0)], read_only));
            let pointer = self.module.pointer(DEVICE, block);
            let whole = self.temporary(Op::ConvertUToPtr, pointer, &[at]);
            return self.member(DEVICE, ty, whole, 0);
        };
        let class = if array.shared { StorageClass::Workgroup } else { StorageClass::Function };
        let (variable, pointer) = (self.array(array, element), self.module.pointer(class, element));
        Ok(self.temporary(Op::AccessChain, pointer, &[variable, at]))
    }

    fn array(&mut self, array: Array, element: Id) -> Id {
        self.module.once(Op::Variable, &[array.id], |module| {
            let (word, flag) = (module.int(32), module.int(1));
            let mut len = module.word((array.bytes / array.unit).max(1));
            if array.dynamic {
                let dynamic = module.specialisation(constant::SHARED_BYTES);
                let [fixed, unit, zero] =
                    [array.bytes + array.unit - 1, array.unit, 0].map(|n| module.word(n));
                let mut compute = |ty, op: Op, operands: &[Id]| {
                    module.constant(Op::SpecConstantOp, ty, &[&[op as u32], operands].concat())
                };
                let bytes = compute(word, Op::IAdd, &[dynamic, fixed]);
                let units = compute(word, Op::UDiv, &[bytes, unit]);
                let is_empty = compute(flag, Op::IEqual, &[units, zero]);
                len = compute(word, Op::Select, &[is_empty, len, units]);
            }
            let ty = module.ty(Op::TypeArray, &[element, len]);
            if array.shared {
                return module.variable(StorageClass::Workgroup, ty);
            }
            let (pointer, id) = (module.pointer(StorageClass::Function, ty), module.id());
            self.locals.add(Op::Variable, &[pointer, id, StorageClass::Function as u32]);
            id
        })
    }

    fn memory_operands(&mut self, access: Access, is_store: bool) -> Vec<u32> {
        let (mut mask, mut operands) = (MemoryAccess::empty(), Vec::new());
        if access.memory == Memory::Device {
            mask |= MemoryAccess::ALIGNED;
            operands.push(access.align);
        }
        mask.set(MemoryAccess::NON_PRIVATE_POINTER, access.sharing >= Sharing::Shared);
        if access.sharing == Sharing::Volatile {
            mask |= MemoryAccess::VOLATILE;
            mask |= if is_store {
                MemoryAccess::MAKE_POINTER_AVAILABLE
            } else {
                MemoryAccess::MAKE_POINTER_VISIBLE
            };
            let scope =
                if access.memory == Memory::Device { Scope::QueueFamily } else { Scope::Workgroup };
            operands.push(self.module.word(scope as u32));
        }
        [vec![mask.bits()], operands].concat()
    }
}
