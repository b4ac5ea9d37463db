//! A SPIR-V module under construction: its sections, types, constants and needs.

use std::collections::{BTreeSet, HashMap};

use spirv::{Capability, Decoration, Op, StorageClass};
use warpsmith_image::spirv::{Extra, Feature, Piece};

use super::requirements::{Requirements, capability};
use crate::spirv::link::{Relocation, Target};

pub type Id = u32;

/// Words, some of which are only for some devices.
#[derive(Default)]
pub struct Section(Vec<Piece>);

impl Section {
    pub fn add(&mut self, op: Op, operands: &[u32]) {
        self.add_if(None, op, operands);
    }

    pub fn add_if(&mut self, only: Option<(Extra, bool)>, op: Op, operands: &[u32]) {
        self.extend(only, &[(operands.len() as u32 + 1) << 16 | op as u32]);
        self.extend(only, operands);
    }

    fn extend(&mut self, only: Option<(Extra, bool)>, words: &[u32]) {
        match self.0.last_mut() {
            Some(last) if last.only == only => last.words.extend(words),
            _ => self.0.push(Piece { only, words: words.to_vec() }),
        }
    }

    pub fn append(&mut self, other: Section) {
        other.0.iter().for_each(|piece| self.extend(piece.only, &piece.words));
    }
}

fn string(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(bytes.len() / 4 * 4 + 4, 0);
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// The extended instruction set.
pub const GLSL: Id = 1;

#[derive(Default)]
pub struct Module {
    last_id: Id,
    pub features: BTreeSet<Feature>,
    pub extras: BTreeSet<Extra>,
    pub uses_subgroups: bool,
    /// The variables that the entry point must list.
    interface: Vec<Id>,
    decorations: Section,
    pub globals: Section,
    pub functions: Section,
    /// Functions that have no counterpart in the IR.
    pub helpers: Section,
    known: HashMap<(Op, Vec<u32>), Id>,
    relocated: HashMap<Id, Target>,
}

impl Module {
    pub fn id(&mut self) -> Id {
        self.last_id = self.last_id.max(GLSL) + 1;
        self.last_id
    }

    pub fn decorate(&mut self, target: Id, decoration: Decoration, operands: &[u32]) {
        self.decorations.add(Op::Decorate, &[&[target, decoration as u32], operands].concat());
    }

    /// Gives what `make` gave the first time for this key.
    pub fn once(&mut self, op: Op, key: &[u32], make: impl FnOnce(&mut Self) -> Id) -> Id {
        let key = (op, key.to_vec());
        self.known.get(&key).copied().unwrap_or_else(|| {
            let id = make(self);
            self.known.insert(key, id);
            id
        })
    }

    /// A type that is distinct from all others.
    pub fn new_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let id = self.id();
        self.globals.add(op, &[&[id], operands].concat());
        id
    }

    pub fn ty(&mut self, op: Op, operands: &[u32]) -> Id {
        self.once(op, operands, |module| module.new_type(op, operands))
    }

    pub fn int(&mut self, bits: u32) -> Id {
        self.features.extend(
            [(8, Feature::Int8), (16, Feature::Int16)].iter().filter(|f| f.0 == bits).map(|f| f.1),
        );
        if bits == 1 { self.ty(Op::TypeBool, &[]) } else { self.ty(Op::TypeInt, &[bits, 0]) }
    }

    pub fn float(&mut self, bits: u32) -> Id {
        self.features.extend(
            [(16, Feature::Float16), (64, Feature::Float64)]
                .iter()
                .filter(|f| f.0 == bits)
                .map(|f| f.1),
        );
        self.extras.insert(Extra::SpecialValues(bits as u8));
        // Some devices take these modes only if other widths have them too.
        for bits in [16, 32, 64] {
            self.extras.extend([Extra::Subnormals(bits), Extra::RoundToEven(bits)]);
        }
        self.ty(Op::TypeFloat, &[bits])
    }

    pub fn words(&mut self, count: u32) -> Id {
        let word = self.int(32);
        self.ty(Op::TypeVector, &[word, count])
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.ty(Op::TypePointer, &[class as u32, pointee])
    }

    /// A struct with an explicit layout: each member's type and offset.
    pub fn block(&mut self, members: &[(Id, u32)], read_only: bool) -> Id {
        let id = self
            .new_type(Op::TypeStruct, &members.iter().map(|member| member.0).collect::<Vec<_>>());
        self.decorate(id, Decoration::Block, &[]);
        for (&(_, offset), index) in members.iter().zip(0..) {
            self.decorations
                .add(Op::MemberDecorate, &[id, index, Decoration::Offset as u32, offset]);
            if read_only {
                self.decorations
                    .add(Op::MemberDecorate, &[id, index, Decoration::NonWritable as u32]);
            }
        }
        id
    }

    /// A constant or variable that is distinct from all others.
    pub fn new_global(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        self.globals.add(op, &[&[ty, id], operands].concat());
        id
    }

    pub fn constant(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        self.once(op, &[&[ty], operands].concat(), |module| module.new_global(op, ty, operands))
    }

    pub fn word(&mut self, value: u32) -> Id {
        let ty = self.int(32);
        self.constant(Op::Constant, ty, &[value])
    }

    /// A constant whose value comes when the units are linked.
    pub fn relocated(&mut self, target: Target) -> Id {
        let (words, index) = match target {
            Target::Site(index) => (1, index),
            Target::Variable(index) => (2, index),
        };
        self.once(Op::Nop, &[words, index], |module| {
            let ty = module.int(32 * words);
            let id = module.new_global(Op::Constant, ty, &vec![0; words as usize]);
            module.relocated.insert(id, target);
            id
        })
    }

    pub fn specialisation(&mut self, number: u32) -> Id {
        self.once(Op::SpecConstant, &[number], |module| {
            let ty = module.int(32);
            let id = module.new_global(Op::SpecConstant, ty, &[1]);
            module.decorate(id, Decoration::SpecId, &[number]);
            id
        })
    }

    pub fn variable(&mut self, class: StorageClass, ty: Id) -> Id {
        let pointer = self.pointer(class, ty);
        let id = self.new_global(Op::Variable, pointer, &[class as u32]);
        self.interface.push(id);
        id
    }

    pub fn finish(mut self, entry: Id) -> (Vec<Piece>, Vec<Feature>, Vec<Relocation>) {
        const VERSION_1_5: u32 = 0x0001_0500;
        let mut all = Section::default();
        all.extend(None, &[spirv::MAGIC_NUMBER, VERSION_1_5, 0, self.last_id + 1, 0]);
        let always = [
            Capability::Shader,
            Capability::Int64,
            Capability::PhysicalStorageBufferAddresses,
            Capability::VulkanMemoryModel,
        ];
        if self.uses_subgroups {
            // Otherwise lanes that have parted need not meet again for a warp operation.
            self.extras.extend([Extra::MaximalReconvergence, Extra::SubgroupUniformControlFlow]);
        }
        let subgroups = self.uses_subgroups.then_some(Capability::GroupNonUniform);
        let needed: BTreeSet<_> =
            self.features.iter().map(|&feature| capability(feature)).collect();
        for capability in always.into_iter().chain(subgroups).chain(needed) {
            all.add(Op::Capability, &[capability as u32]);
        }
        let extras: Vec<_> = self
            .extras
            .iter()
            .map(|&extra| (Some((extra, true)), Requirements::of(extra)))
            .collect();
        for (only, Requirements { capabilities, .. }) in &extras {
            capabilities.iter().for_each(|&it| all.add_if(*only, Op::Capability, &[it as u32]));
        }
        for (only, Requirements { extension, .. }) in &extras {
            extension.iter().for_each(|name| all.add_if(*only, Op::Extension, &string(name)));
        }
        all.add(Op::ExtInstImport, &[&[GLSL][..], &string("GLSL.std.450")].concat());
        let models = [
            spirv::AddressingModel::PhysicalStorageBuffer64 as u32,
            spirv::MemoryModel::Vulkan as u32,
        ];
        all.add(Op::MemoryModel, &models);
        let point = [
            &[spirv::ExecutionModel::GLCompute as u32, entry][..],
            &string("main"),
            &self.interface,
        ];
        all.add(Op::EntryPoint, &point.concat());
        for (only, Requirements { mode, .. }) in &extras {
            if !mode.is_empty() {
                all.add_if(*only, Op::ExecutionMode, &[&[entry], &mode[..]].concat());
            }
        }
        [self.decorations, self.globals, self.functions, self.helpers]
            .into_iter()
            .for_each(|section| all.append(section));
        let relocations = locate(&all.0, &self.relocated);
        (all.0, self.features.into_iter().collect(), relocations)
    }
}

/// Finds the low word of each of these constants.
fn locate(pieces: &[Piece], constants: &HashMap<Id, Target>) -> Vec<Relocation> {
    const HEADER_WORDS: usize = 5;
    let mut found = Vec::new();
    for (piece, Piece { words, .. }) in pieces.iter().enumerate() {
        let mut at = if piece == 0 { HEADER_WORDS } else { 0 };
        while at < words.len() && found.len() < constants.len() {
            if words[at] & 0xFFFF == Op::Constant as u32
                && let Some(&target) = constants.get(&words[at + 2])
            {
                found.push(Relocation { piece, word: at + 3, target });
            }
            at += (words[at] >> 16) as usize;
        }
    }
    found
}
