//! Lays out shared and private objects in arrays, and turns pointers into them into indices.

use std::collections::HashMap;

use warpsmith_llvm::{Builder, Opcode, Ordering, Value};

use super::origins::{Origin, Origins};
use super::{accesses, grain, pointer_of, size_of_access};
use crate::ir::address::steps;
use crate::spirv::operation::{Array, Operation};
use crate::spirv::{Lowered, Reason};

/// The upper half of the first array's addresses. No processor's addresses look like this.
const FIRST_TAG: u32 = 0x5750_0000;

/// A larger private array is of words, whatever its accesses. It holds many objects, or a stack, so
/// most of them are wide; and the time that lavapipe takes grows with the square of its length.
const MAX_NARROW_BYTES: u32 = 1024;

pub fn tag(array: Array) -> u32 {
    FIRST_TAG + array.id
}

/// A place in an array, as a sum. Keeping whole elements apart from bytes spares the driver a
/// division that it could not see through, and keeping the constant apart shows it neighbours.
#[derive(Clone, Copy)]
pub struct Offset {
    pub units: Value,
    pub bytes: Value,
    /// A few more elements, or fewer.
    pub fixed: i32,
}

impl Offset {
    pub fn of_bytes(bytes: Value) -> Self {
        Self { units: bytes.ty().zero(), bytes, fixed: 0 }
    }

    /// The whole elements, fixed ones included.
    fn all_units(self, builder: &Builder) -> Value {
        builder.add(self.units, self.units.ty().constant(self.fixed as u64))
    }

    /// All but the fixed part, in elements of `unit` bytes.
    pub fn varying(self, builder: &Builder, unit: u32) -> Value {
        if self.bytes.is_zero() {
            return self.units;
        }
        // Only the sum is small, so it must be made before any bits are dropped.
        let shift = self.units.ty().constant(unit.ilog2().into());
        builder.binary(Opcode::AShr, builder.add(builder.shl(self.units, shift), self.bytes), shift)
    }
}

pub struct Arrays<'a> {
    origins: &'a Origins,
    /// The array of each pool.
    arrays: HashMap<usize, Array>,
    /// The byte at which each object starts.
    starts: Vec<u32>,
    offsets: HashMap<Value, Offset>,
}

impl<'a> Arrays<'a> {
    pub fn new(function: Value, origins: &'a Origins) -> Lowered<Self> {
        // An element is as wide as the atomics need, or else as the narrowest access.
        let (mut grains, mut atomic_widths) = (HashMap::new(), HashMap::new());
        for access in accesses(function) {
            for pool in origins.pools(pointer_of(access)) {
                let least = grains.entry(pool).or_insert(8);
                *least = grain(access).min(*least);
                let is_atomic =
                    access.ordering() != Ordering::NotAtomic && origins.objects[pool].shared;
                let width = size_of_access(access);
                if is_atomic && *atomic_widths.entry(pool).or_insert(width) != width {
                    let text =
                        "it may use both 32-bit and 64-bit atomics on one piece of shared memory";
                    return Err(Reason(format!("{text}; give each width an array of its own")));
                }
            }
        }

        let mut private_bytes = HashMap::new();
        for (index, object) in origins.objects.iter().enumerate().filter(|object| !object.1.shared)
        {
            *private_bytes.entry(origins.pool(index)).or_insert(0) += object.size.unwrap_or(0);
        }
        for (pool, _) in private_bytes.into_iter().filter(|pair| pair.1 > MAX_NARROW_BYTES) {
            grains.entry(pool).and_modify(|grain| *grain = 4.max(*grain));
        }

        let (mut arrays, mut starts) = (HashMap::new(), vec![0; origins.objects.len()]);
        let mut order: Vec<_> = origins.objects.iter().enumerate().collect();
        order.sort_by_key(|(_, object)| object.size.is_none());
        for (index, object) in order {
            let (pool, shared) = (origins.pool(index), object.shared);
            let unit = atomic_widths.get(&pool).or(grains.get(&pool)).copied().unwrap_or(4);
            let empty = Array { id: pool as u32, shared, unit, bytes: 0, dynamic: false };
            let array = arrays.entry(pool).or_insert(empty);
            starts[index] = array.bytes.next_multiple_of(object.align.max(1));
            array.bytes = (starts[index] + object.size.unwrap_or(0))
                .next_multiple_of(unit.max(object.align.min(16)));
            array.dynamic = object.size.is_none();
        }
        // A driver packs shared arrays, and joins the accesses only to one that this leaves aligned.
        if arrays.values().filter(|array| array.shared).count() > 1 {
            for array in arrays.values_mut().filter(|array| array.shared && !array.dynamic) {
                array.bytes = array.bytes.next_multiple_of(16);
            }
        }
        Ok(Self { origins, arrays, starts, offsets: HashMap::new() })
    }

    pub fn get(&self, pool: usize) -> Array {
        self.arrays[&pool]
    }

    /// Where `pointer`, which is known to point into `array`, does so.
    pub fn offset(&mut self, pointer: Value, array: Array) -> Offset {
        let word = pointer.context().int(32);
        if self.origins.of(pointer) == Origin::Nothing {
            return Offset::of_bytes(word.zero());
        }
        if let Some(&known) = self.offsets.get(&pointer) {
            return known;
        }
        let builder = Builder::before(pointer);
        let offset = match pointer.opcode() {
            Opcode::GetElementPtr => {
                advance(&builder, self.offset(pointer.operand(0), array), pointer, array.unit)
            }
            Opcode::AddrSpaceCast | Opcode::Freeze => self.offset(pointer.operand(0), array),
            Opcode::Select => {
                let [a, b] = [1, 2].map(|side| self.offset(pointer.operand(side), array));
                let select =
                    |a, b| if a == b { a } else { builder.select(pointer.operand(0), a, b) };
                let units = select(a.all_units(&builder), b.all_units(&builder));
                Offset { units, bytes: select(a.bytes, b.bytes), fixed: 0 }
            }
            Opcode::Phi => {
                let phis = Offset {
                    units: builder.phi(word, &[]),
                    ..Offset::of_bytes(builder.phi(word, &[]))
                };
                self.offsets.insert(pointer, phis);
                for (value, from) in pointer.incoming() {
                    let offset = self.offset(value, array);
                    phis.units
                        .add_incoming(offset.all_units(&Builder::before(from.terminator())), from);
                    phis.bytes.add_incoming(offset.bytes, from);
                }
                phis
            }
            _ => {
                let object =
                    self.origins.objects.iter().position(|object| object.address == pointer);
                let start = self.starts[object.expect("only objects have no source")];
                let odd = Offset::of_bytes(word.constant((start % array.unit).into()));
                Offset { fixed: (start / array.unit) as i32, ..odd }
            }
        };
        self.offsets.insert(pointer, offset);
        offset
    }

    /// Replaces the objects with their made-up addresses. Gives the bytes of static shared memory.
    pub fn give_addresses(self) -> u32 {
        for (index, object) in self.origins.objects.iter().enumerate() {
            let (array, old) = (self.get(self.origins.pool(index)), object.address);
            let address = old
                .context()
                .int(64)
                .constant(u64::from(tag(array)) << 32 | u64::from(self.starts[index]));
            old.replace_with(Operation::Pointer.call(&Builder::before(old), old.ty(), &[address]));
        }
        self.arrays.values().filter(|array| array.shared).map(|array| array.bytes).sum()
    }
}

/// An integer, cut or sign-extended.
pub fn resize_signed(builder: &Builder, value: Value, bits: u32) -> Value {
    let opcode = if value.ty().int_bits() < Some(bits) { Opcode::SExt } else { Opcode::Trunc };
    builder.cast(opcode, value, builder.context().int(bits))
}

fn advance(builder: &Builder, mut offset: Offset, gep: Value, unit: u32) -> Offset {
    let (word, unit) = (gep.context().int(32), i64::from(unit));
    for (mut index, mut factor) in steps(gep) {
        while factor % unit != 0
            && index.ty().int_bits() == Some(64)
            && matches!(index.opcode(), Opcode::Shl | Opcode::Mul)
            && let Some(by) = index.operand(1).as_i64()
        {
            factor = if index.opcode() == Opcode::Shl {
                factor.wrapping_shl(by as u32)
            } else {
                factor.wrapping_mul(by)
            };
            index = index.operand(0);
        }
        if factor % unit == 0
            && let Some(count) = index.as_i64()
            && let Ok(fixed) =
                i16::try_from(count.wrapping_mul(factor / unit).wrapping_add(offset.fixed.into()))
        {
            offset.fixed = fixed.into();
            continue;
        }
        let (sum, factor) = match factor % unit {
            0 => (&mut offset.units, factor / unit),
            _ => (&mut offset.bytes, factor),
        };
        *sum = builder.add(
            *sum,
            builder.mul(resize_signed(builder, index, 32), word.constant(factor as u64)),
        );
    }
    offset
}
