//! Gives all atomics one form: LLVM's own instructions, with a scope.

use warpsmith_image::abi::code;
use warpsmith_image::intrinsics::Intrinsic;
use warpsmith_llvm::{Builder, Module, Opcode, Ordering, Predicate, RmwOp, Value};

use crate::ir::intrinsics::literal;
use crate::{Error, Result};

pub fn expand(module: &Module) -> Result<()> {
    // `core`'s atomics order the threads of one device, as CUDA's `atomicAdd` does.
    let context = module.context();
    let (system, device) = (context.sync_scope(""), context.sync_scope("device"));
    let thread = context.sync_scope("singlethread");
    for instruction in module.definitions().into_iter().flat_map(Value::instructions) {
        if instruction.ordering() != Ordering::NotAtomic && instruction.sync_scope() == system {
            instruction.set_sync_scope(device);
        } else if instruction.opcode() == Opcode::Fence && instruction.sync_scope() == thread {
            // `compiler_fence` orders a thread against its signal handlers, of which a GPU has none.
            instruction.erase();
        }
    }

    for call in module.calls_to(Intrinsic::Fence.symbol()) {
        let (ordering, scope) = ordering_and_scope(call)?;
        if ordering != Ordering::Relaxed {
            Builder::before(call).fence(ordering, scope);
        }
        call.erase();
    }
    for intrinsic in [
        Intrinsic::AtomicLoad,
        Intrinsic::AtomicStore,
        Intrinsic::AtomicUpdate,
        Intrinsic::AtomicCas,
    ] {
        module
            .calls_to(intrinsic.symbol())
            .into_iter()
            .try_for_each(|call| expand_access(intrinsic, call))?;
    }
    Ok(())
}

fn expand_access(intrinsic: Intrinsic, call: Value) -> Result<()> {
    let (builder, context) = (Builder::before(call), call.context());
    let (address, bits) = (call.operand(0), literal(call, 1)? as u32);
    let (ordering, scope) = ordering_and_scope(call)?;
    let ty = context.int(bits);
    let operand = |index| builder.resize(call.operand(index), ty);
    // A caller that dispatches on a run-time ordering also has arms for those that make no sense.
    let limited = |allowed: bool, half| match ordering {
        Ordering::SeqCst => ordering,
        _ if allowed => half,
        _ => Ordering::Relaxed,
    };
    let old = match intrinsic {
        Intrinsic::AtomicLoad => {
            let ordering = limited(ordering.acquires(), Ordering::Acquire);
            builder.load(ty, address).set_ordering(ordering).set_sync_scope(scope)
        }
        Intrinsic::AtomicStore => {
            let ordering = limited(ordering.releases(), Ordering::Release);
            builder.store(operand(2), address).set_ordering(ordering).set_sync_scope(scope);
            call.erase();
            return Ok(());
        }
        Intrinsic::AtomicCas => builder
            .extract(builder.compare_exchange(address, operand(2), operand(3), ordering, scope), 0),
        _ => match operation(literal(call, 2)? as u32)? {
            RmwOp::FAdd => {
                let value = builder.cast(Opcode::BitCast, operand(3), context.float(bits));
                builder.cast(
                    Opcode::BitCast,
                    builder.rmw(RmwOp::FAdd, address, value, ordering, scope),
                    ty,
                )
            }
            op => builder.rmw(op, address, operand(3), ordering, scope),
        },
    };
    call.replace_with(builder.resize(old, call.ty()));
    Ok(())
}

/// The last two arguments of every atomic intrinsic.
fn ordering_and_scope(call: Value) -> Result<(Ordering, u32)> {
    let count = call.arguments().len();
    let ordering = match literal(call, count - 2)? as u32 {
        code::RELAXED => Ordering::Relaxed,
        code::ACQUIRE => Ordering::Acquire,
        code::RELEASE => Ordering::Release,
        code::ACQ_REL => Ordering::AcqRel,
        _ => Ordering::SeqCst,
    };
    let scope = match literal(call, count - 1)? as u32 {
        code::BLOCK => "block",
        code::DEVICE => "device",
        _ => "",
    };
    Ok((ordering, call.context().sync_scope(scope)))
}

fn operation(op: u32) -> Result<RmwOp> {
    Ok(match op {
        code::SWAP => RmwOp::Xchg,
        code::ADD => RmwOp::Add,
        code::SUB => RmwOp::Sub,
        code::AND => RmwOp::And,
        code::OR => RmwOp::Or,
        code::XOR => RmwOp::Xor,
        code::SIGNED_MIN => RmwOp::Min,
        code::SIGNED_MAX => RmwOp::Max,
        code::MIN => RmwOp::UMin,
        code::MAX => RmwOp::UMax,
        code::FLOAT_ADD => RmwOp::FAdd,
        _ => return Err(Error::Malformed(format!("atomic operation {op}"))),
    })
}

/// The value that `op` leaves in memory.
pub fn apply_update(builder: &Builder, op: RmwOp, old: Value, value: Value) -> Value {
    let keep_if = |predicate| builder.select(builder.compare(predicate, old, value), old, value);
    match op {
        RmwOp::Xchg => value,
        RmwOp::Add => builder.add(old, value),
        RmwOp::Sub => builder.sub(old, value),
        RmwOp::And => builder.and(old, value),
        RmwOp::Nand => builder.not(builder.and(old, value)),
        RmwOp::Or => builder.or(old, value),
        RmwOp::Xor => builder.xor(old, value),
        RmwOp::Max => keep_if(Predicate::Sgt),
        RmwOp::Min => keep_if(Predicate::Slt),
        RmwOp::UMax => keep_if(Predicate::Ugt),
        RmwOp::UMin => keep_if(Predicate::Ult),
        RmwOp::FAdd => builder.binary(Opcode::FAdd, old, value),
        _ => unreachable!("neither `core` nor an intrinsic makes {op:?}"),
    }
}
