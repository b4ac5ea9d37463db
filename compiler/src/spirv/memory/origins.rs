//! Works out what each pointer can point into.

use std::collections::HashMap;

use warpsmith_llvm::{Cfg, Opcode, Value};

use super::constants::Variables;
use super::{accesses, pointer_of};
use crate::neutral::memory::DYNAMIC_SHARED;
use crate::spirv::operation::Sharing;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Null, dangling or undefined.
    Nothing,
    Device(Sharing),
    /// This object, or another of its pool.
    Object(usize),
    /// Device memory, or any object that has escaped.
    Unknown,
}

/// A variable in shared or private memory.
pub struct Object {
    /// The instruction that gives its address.
    pub address: Value,
    pub shared: bool,
    /// `None` for the dynamic shared memory.
    pub size: Option<u32>,
    pub align: u32,
    /// Whether a pointer of unknown origin may point into it.
    pub escaped: bool,
    /// An object in the same pool. Following these ends at one that stands for them all.
    link: usize,
}

pub struct Origins {
    pub objects: Vec<Object>,
    origins: HashMap<Value, Origin>,
}

impl Origins {
    pub fn new(function: Value, variables: &Variables) -> Self {
        let mut this = Self { objects: Vec::new(), origins: HashMap::new() };
        let layout = function.module().layout();
        let cfg = Cfg::new(function);
        let instructions: Vec<_> =
            cfg.blocks().iter().flat_map(|block| block.instructions()).collect();
        for &(address, variable) in &variables.shared {
            let size =
                (variable.name() != DYNAMIC_SHARED).then(|| layout.size(variable.value_type()));
            this.add(address, true, size, variable.alignment());
        }
        for &alloca in instructions.iter().filter(|i| i.opcode() == Opcode::Alloca) {
            let count = alloca.operand(0).as_u64().expect("Rust's locals have fixed sizes");
            this.add(
                alloca,
                false,
                Some(count * layout.size(alloca.element_type())),
                alloca.alignment(),
            );
        }
        this.origins
            .extend(variables.device.iter().map(|&(at, sharing)| (at, Origin::Device(sharing))));
        for parameter in function.parameters() {
            let sharing =
                match ["noalias", "readonly"].map(|name| parameter.is_parameter_with(name)) {
                    [true, true] => Sharing::ReadOnly,
                    [true, false] => Sharing::Private,
                    _ => Sharing::Shared,
                };
            this.origins.insert(parameter, Origin::Device(sharing));
        }

        let is_derived =
            |i: &&Value| i.ty().address_space().is_some() && !this.origins.contains_key(i);
        let derived: Vec<_> = instructions.iter().filter(is_derived).copied().collect();
        while derived.iter().fold(false, |changed, &pointer| this.update(pointer) | changed) {}
        for &instruction in &instructions {
            for leaked in leaks(instruction) {
                this.escape(this.of(leaked));
            }
        }
        if accesses(function)
            .into_iter()
            .any(|access| this.of(pointer_of(access)) == Origin::Unknown)
        {
            this.pool_escaped();
        } else {
            this.objects.iter_mut().for_each(|object| object.escaped = false);
        }
        this
    }

    pub fn of(&self, pointer: Value) -> Origin {
        match self.origins.get(&pointer) {
            Some(&Origin::Object(object)) => Origin::Object(self.pool(object)),
            known => known.copied().unwrap_or(Origin::Nothing),
        }
    }

    /// The object that stands for all that must lie in one array with `object`.
    pub fn pool(&self, mut object: usize) -> usize {
        while self.objects[object].link != object {
            object = self.objects[object].link;
        }
        object
    }

    /// The pools that an access through `pointer` may reach.
    pub fn pools(&self, pointer: Value) -> Vec<usize> {
        let is_open = |&object: &usize| self.pool(object) == object && self.objects[object].escaped;
        match self.of(pointer) {
            Origin::Object(pool) => vec![pool],
            Origin::Unknown => (0..self.objects.len()).filter(is_open).collect(),
            _ => Vec::new(),
        }
    }

    fn add(&mut self, address: Value, shared: bool, size: Option<u64>, align: u32) {
        let (link, size) = (self.objects.len(), size.map(|size| size as u32));
        self.objects.push(Object { address, shared, size, align, escaped: false, link });
        self.origins.insert(address, Origin::Object(link));
    }

    /// Whether the pointer's origin has changed.
    fn update(&mut self, pointer: Value) -> bool {
        let old = self.of(pointer);
        let new = match sources(pointer) {
            Some(sources) => sources.into_iter().fold(old, |all, one| self.join(all, self.of(one))),
            None => Origin::Unknown,
        };
        self.origins.insert(pointer, new);
        self.of(pointer) != old
    }

    fn join(&mut self, a: Origin, b: Origin) -> Origin {
        match (a, b) {
            (Origin::Nothing, other) | (other, Origin::Nothing) => other,
            (Origin::Device(a), Origin::Device(b)) => Origin::Device(a.max(b)),
            (Origin::Object(a), Origin::Object(b))
                if self.objects[a].shared == self.objects[b].shared =>
            {
                Origin::Object(self.unite(a, b))
            }
            _ => {
                self.escape(a);
                self.escape(b);
                Origin::Unknown
            }
        }
    }

    fn unite(&mut self, a: usize, b: usize) -> usize {
        let (a, b) = (self.pool(a), self.pool(b));
        self.objects[b].link = a;
        self.objects[a].escaped |= self.objects[b].escaped;
        a
    }

    fn escape(&mut self, origin: Origin) {
        if let Origin::Object(object) = origin {
            let pool = self.pool(object);
            self.objects[pool].escaped = true;
        }
    }

    /// Leaves a pointer of unknown origin at most one array of each kind to choose from.
    fn pool_escaped(&mut self) {
        for shared in [false, true] {
            let is_chosen =
                |&at: &usize| self.objects[at].escaped && self.objects[at].shared == shared;
            let chosen: Vec<_> = (0..self.objects.len()).filter(is_chosen).collect();
            for pair in chosen.windows(2) {
                self.unite(pair[0], pair[1]);
            }
        }
    }
}

/// The pointers that `pointer` is made from, if that can be told.
fn sources(pointer: Value) -> Option<Vec<Value>> {
    Some(match pointer.opcode() {
        Opcode::GetElementPtr | Opcode::AddrSpaceCast | Opcode::Freeze => vec![pointer.operand(0)],
        Opcode::Phi => pointer.operands(),
        Opcode::Select => pointer.operands()[1..].to_vec(),
        Opcode::IntToPtr if is_number(pointer.operand(0)) => Vec::new(),
        _ => return None,
    })
}

fn is_number(value: Value) -> bool {
    value.is_constant() || (value.opcode() == Opcode::Freeze && value.operand(0).is_constant())
}

/// The operands that `instruction` puts where they cannot be followed.
fn leaks(instruction: Value) -> Vec<Value> {
    match instruction.opcode() {
        Opcode::Store | Opcode::PtrToInt => vec![instruction.operand(0)],
        Opcode::AtomicRmw | Opcode::CmpXchg => instruction.operands()[1..].to_vec(),
        Opcode::InsertValue | Opcode::InsertElement | Opcode::Call => instruction.operands(),
        _ => Vec::new(),
    }
}
