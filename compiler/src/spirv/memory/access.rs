//! Turns one access of any type into accesses of the integers that its memory holds.

use spirv::{Op, Scope};
use warpsmith_llvm::{Block, Builder, Opcode, Ordering, Predicate, Type, TypeKind, Value};

use super::arrays::{self, Arrays, Offset};
use super::origins::Origin;
use super::{atomics, grain, pointer_of, size_of_access, type_of};
use crate::spirv::operation::{self, Access, Array, Memory, Operation, Sharing};
use crate::spirv::{Lowered, Reason};

/// `pools` are those that it may reach.
pub fn lower(access: Value, origin: Origin, pools: &[usize], arrays: &mut Arrays) -> Lowered {
    let (pointer, ty) = (pointer_of(access), type_of(access));
    let is_foreign = |ty: Type| ty.int_bits().or(ty.float_bits()).is_some_and(|bits| bits % 8 == 0);
    match ty.kind() {
        TypeKind::Struct | TypeKind::Array => return Err(Reason::untranslated(access)),
        TypeKind::Vector if !is_foreign(ty.element()) => return Err(Reason::untranslated(access)),
        _ => {}
    }
    let builder = Builder::before(access);
    let new = match origin {
        Origin::Object(pool) => {
            let array = arrays.get(pool);
            in_array(&builder, access, array, arrays.offset(pointer, array))
        }
        Origin::Device(sharing) => on_device(&builder, access, sharing),
        _ => {
            let choices: Vec<_> = pools.iter().map(|&pool| arrays.get(pool)).collect();
            by_address(access, &choices)
        }
    };
    match new {
        Some(new) => access.replace_with(new),
        None => access.erase(),
    }
    Ok(())
}

fn address(builder: &Builder, access: Value) -> Value {
    builder.cast(Opcode::PtrToInt, pointer_of(access), builder.context().int(64))
}

/// Goes to whichever of `choices` the address lies in, or else to device memory.
fn by_address(access: Value, choices: &[Array]) -> Option<Value> {
    if choices.is_empty() {
        return on_device(&Builder::before(access), access, Sharing::Shared);
    }
    let (function, after, word) = (access.function(), access.block(), access.context().int(32));
    let mut builder = Builder::at_end(Block::split_before(access));
    let address = address(&builder, access);
    let tag = builder.resize(builder.lshr(address, address.ty().constant(32)), word);
    let offset = Offset::of_bytes(builder.resize(address, word));
    let mut results = Vec::new();
    for &array in choices {
        let (inside, outside) = (function.append_block(), function.append_block());
        let is_inside =
            builder.compare(Predicate::Eq, tag, word.constant(arrays::tag(array).into()));
        builder.branch(is_inside, inside, outside);
        builder = Builder::at_end(inside);
        results.extend(in_array(&builder, access, array, offset).map(|value| (value, inside)));
        builder.jump(after);
        builder = Builder::at_end(outside);
    }
    results
        .extend(on_device(&builder, access, Sharing::Shared).map(|value| (value, builder.block())));
    builder.jump(after);
    (!results.is_empty()).then(|| Builder::before(access).phi(access.ty(), &results))
}

fn on_device(builder: &Builder, access: Value, sharing: Sharing) -> Option<Value> {
    let start = address(builder, access);
    if access.ordering() != Ordering::NotAtomic {
        return atomics::lower(builder, access, Memory::Device, start);
    }
    let (size, grain) = (size_of_access(access), grain(access));
    let widest = (1 << size.trailing_zeros().min(4)).min(access.alignment());
    let step = if grain >= 4 { widest } else { grain };
    let (lanes, scalar) = (step / grain, builder.context().int(8 * grain));
    let ty = if lanes > 1 { scalar.vector(lanes) } else { scalar };
    let sharing = if access.is_volatile() { Sharing::Volatile } else { sharing };
    let how = Access { memory: Memory::Device, align: step, sharing };
    let places = (0..size)
        .step_by(step as usize)
        .map(|at| builder.add(start, start.ty().constant(at.into())));
    if access.opcode() == Opcode::Load {
        let loaded = places.map(|place| Operation::Load(how).call(builder, ty, &[place]));
        let pieces: Vec<_> = loaded.flat_map(|value| unpack(builder, value)).collect();
        return Some(assemble(builder, &pieces, access.ty()));
    }
    let pieces = cut(builder, access.operand(0), scalar, size / grain);
    for (place, group) in places.zip(pieces.chunks(lanes as usize)) {
        Operation::Store(how).call(
            builder,
            builder.context().void(),
            &[place, pack(builder, group)],
        );
    }
    None
}

fn in_array(builder: &Builder, access: Value, array: Array, offset: Offset) -> Option<Value> {
    let context = builder.context();
    let (word, element) = (context.int(32), context.int(8 * array.unit));
    let number = |number: u32| word.constant(number.into());
    // A driver joins the elements of a wide access only if it sees that the first is aligned.
    let run = (access.alignment().min(16) / array.unit).max(1);
    let (mut varying, fixed) = (offset.varying(builder, array.unit), offset.fixed as u32);
    if run > 1 && fixed.is_multiple_of(run) {
        varying = builder.and(varying, number(!(run - 1)));
    }
    let first = builder.add(varying, number(fixed));
    if access.ordering() != Ordering::NotAtomic && array.shared {
        return atomics::lower(builder, access, Memory::Array(array), first);
    }
    let (size, grain) = (size_of_access(access), grain(access).min(array.unit));
    let piece = context.int(8 * grain);
    let sharing = match (array.shared, access.is_volatile()) {
        (false, _) => Sharing::Private,
        (true, false) => Sharing::Shared,
        (true, true) => Sharing::Volatile,
    };
    let how = Access { memory: Memory::Array(array), align: array.unit, sharing };
    // Only an array with atomics, or a large private one, has elements wider than an access.
    let locate = |index: u32| {
        if grain == array.unit {
            return (builder.add(first, number(index)), None);
        }
        let bytes = builder.add(offset.bytes, number(index * grain));
        let bits = builder.shl(builder.and(bytes, number(array.unit - 1)), number(3));
        let varying = Offset { bytes, ..offset }.varying(builder, array.unit);
        (builder.add(varying, number(fixed)), Some(builder.resize(bits, element)))
    };
    let read = |index| {
        let (place, shift) = locate(index);
        let value = Operation::Load(how).call(builder, element, &[place]);
        shift.map_or(value, |shift| builder.resize(builder.lshr(value, shift), piece))
    };
    let write = |(value, index): (Value, u32)| match locate(index) {
        (place, None) => drop(Operation::Store(how).call(builder, context.void(), &[place, value])),
        (place, Some(shift)) => {
            let placed = |value| builder.shl(builder.resize(value, element), shift);
            let keep = builder.not(placed(piece.constant(u64::MAX)));
            if !array.shared {
                let old = builder.freeze(Operation::Load(how).call(builder, element, &[place]));
                let new = builder.or(builder.and(old, keep), placed(builder.freeze(value)));
                Operation::Store(how).call(builder, context.void(), &[place, new]);
                return;
            }
            // Other threads may be writing the rest of the element.
            for (op, operand) in
                [(Op::AtomicAnd, keep), (Op::AtomicOr, placed(builder.freeze(value)))]
            {
                let operands =
                    [place, operation::scope(builder, Scope::Workgroup), word.zero(), operand];
                Operation::Atomic(op, how.memory).call(builder, element, &operands);
            }
        }
    };
    let load =
        || assemble(builder, &(0..size / grain).map(read).collect::<Vec<_>>(), type_of(access));
    let store =
        |value| cut(builder, value, piece, size / grain).into_iter().zip(0..).for_each(write);
    match access.opcode() {
        Opcode::Load => Some(load()),
        Opcode::Store => {
            store(access.operand(0));
            None
        }
        _ => {
            let (new, result) = atomics::alone(builder, access, load());
            store(new);
            Some(result)
        }
    }
}

/// One value, or a vector of several.
fn pack(builder: &Builder, values: &[Value]) -> Value {
    if let [only] = values {
        return *only;
    }
    let empty = values[0].ty().vector(values.len() as u32).poison();
    values.iter().zip(0..).fold(empty, |all, (&value, lane)| builder.with_lane(all, lane, value))
}

fn unpack(builder: &Builder, value: Value) -> Vec<Value> {
    match value.ty().kind() {
        TypeKind::Vector => (0..value.ty().count()).map(|lane| builder.lane(value, lane)).collect(),
        _ => vec![value],
    }
}

/// The value of type `ty` whose bytes are those of `pieces`.
pub fn assemble(builder: &Builder, pieces: &[Value], ty: Type) -> Value {
    let bits = pieces.len() as u32 * pieces[0].ty().int_bits().expect("an integer");
    let (all, whole) = (pack(builder, pieces), builder.context().int(bits));
    match ty.kind() {
        TypeKind::Pointer => {
            builder.cast(Opcode::IntToPtr, builder.cast(Opcode::BitCast, all, whole), ty)
        }
        TypeKind::Int => builder.resize(builder.cast(Opcode::BitCast, all, whole), ty),
        _ => builder.cast(Opcode::BitCast, all, ty),
    }
}

/// The bytes of `value`, as `count` integers of type `piece`.
pub fn cut(builder: &Builder, value: Value, piece: Type, count: u32) -> Vec<Value> {
    let whole = builder.context().int(count * piece.int_bits().expect("an integer"));
    // The builder would fold a constant only half way, into an expression.
    let value = if value.is_constant() && count > 1 { builder.freeze(value) } else { value };
    let value = match value.ty().kind() {
        TypeKind::Pointer => builder.cast(Opcode::PtrToInt, value, whole),
        TypeKind::Int => builder.resize(value, whole),
        _ => value,
    };
    unpack(
        builder,
        builder.cast(Opcode::BitCast, value, if count > 1 { piece.vector(count) } else { piece }),
    )
}
