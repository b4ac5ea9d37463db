//! Lays out the statics and constants that shaders need in one block of device memory.

use std::collections::HashMap;

use warpsmith_image::spirv::Data;
use warpsmith_llvm::{Layout, Linkage, Module, Opcode, Value, ValueKind};

use crate::ir::names;
use crate::neutral::memory::SHARED;
use crate::spirv::{Lowered, Reason};

pub struct Statics {
    layout: Layout,
    data: Data,
    /// The offset of each variable, unless its first value cannot be stored.
    offsets: HashMap<Value, Result<u64, String>>,
}

impl Statics {
    pub fn new(module: &Module) -> Self {
        let layout = module.layout();
        let mut statics = Self { layout, data: Data::default(), offsets: HashMap::new() };
        for variable in module.variables() {
            if variable.linkage() == Linkage::External
                && variable.ty().address_space() != Some(SHARED)
                && let Ok(offset) = statics.place(variable)
            {
                let size = layout.size(variable.value_type());
                statics.data.symbols.push((variable.name(), offset as u32, size as u32));
            }
        }
        statics
    }

    pub fn into_data(self) -> Data {
        self.data
    }

    /// Where `variable` starts.
    pub fn place(&mut self, variable: Value) -> Lowered<u64> {
        if let Some(known) = self.offsets.get(&variable) {
            return known.clone().map_err(Reason);
        }
        let unfit = |why| Reason(format!("the static `{}` {why}", names::path(variable)));
        let initializer = variable.initializer().ok_or_else(|| unfit("is defined nowhere"))?;
        let align = variable.alignment().max(self.layout.align(variable.value_type()));
        if u64::from(align) > Data::ALIGN {
            return Err(unfit("is aligned to more than 256 bytes"));
        }
        // Whole words, for atomics on parts of one.
        let start = self.data.bytes.len().next_multiple_of(align as usize);
        let size = self.layout.size(variable.value_type()) as usize;
        self.data.bytes.resize((start + size.max(1)).next_multiple_of(4), 0);
        self.offsets.insert(variable, Ok(start as u64));
        if let Err(reason) = self.write(start, initializer) {
            self.offsets.insert(variable, Err(reason.0.clone()));
            return Err(reason);
        }
        Ok(start as u64)
    }

    fn write(&mut self, at: usize, constant: Value) -> Lowered {
        let bytes = match constant.kind() {
            _ if constant.is_zero() || constant.is_undef() => return Ok(()),
            ValueKind::ConstantStruct | ValueKind::ConstantArray | ValueKind::ConstantVector => {
                for (index, part) in constant.operands().into_iter().enumerate() {
                    self.write(
                        at + self.layout.member(constant.ty(), index as i64).0 as usize,
                        part,
                    )?;
                }
                return Ok(());
            }
            _ if constant.ty().address_space().is_some() => {
                self.pointer(at, constant)?.to_le_bytes().to_vec()
            }
            _ => self.layout.bytes_of(constant).ok_or_else(|| Reason::untranslated(constant))?,
        };
        self.data.bytes[at..][..bytes.len()].copy_from_slice(&bytes);
        Ok(())
    }

    fn pointer(&mut self, at: usize, constant: Value) -> Lowered<u64> {
        let (base, offset) = self.layout.split_pointer(constant);
        let start = match base.kind() {
            ValueKind::Null => 0,
            ValueKind::Variable if base.ty().address_space() != Some(SHARED) => {
                self.data.pointers.push(at as u32);
                self.place(base)?
            }
            ValueKind::Variable => return Err(Reason("a static points at shared memory".into())),
            _ if base.opcode() == Opcode::AddrSpaceCast => self.pointer(at, base.operand(0))?,
            _ if base.opcode() == Opcode::IntToPtr => {
                base.operand(0).as_u64().ok_or_else(|| Reason::untranslated(base))?
            }
            _ => return Err(Reason::untranslated(base)),
        };
        Ok(start.wrapping_add_signed(offset))
    }
}
