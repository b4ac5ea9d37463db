//! Runs a program on one input.

use warpsmith_llvm::{Opcode, Predicate};

use crate::decode::{Action, Step};
use crate::{POISON, Program};

/// What a program did.
#[derive(Debug, Default)]
pub struct Run {
    /// All that could be seen of it, in order.
    pub events: Vec<Event>,
    /// How it stopped.
    pub ending: Ending,
    /// Whether it entered the slow copy of a loop.
    pub was_slow: bool,
    /// Whether it froze poison, so that it might also have run otherwise.
    pub was_arbitrary: bool,
}

/// An access or an opaque call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    /// Which of them.
    pub kind: EventKind,
    /// Its first two operands.
    pub values: [u32; 2],
}

/// What an [`Event`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    /// A plain load.
    Load,
    /// A plain store.
    Store,
    /// A call of `observe`, or a volatile access.
    Observed,
}

/// How a [`Run`] stops.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// By `ret`.
    #[default]
    Return,
    /// By a panic, with its site and value.
    Panic([u32; 2]),
    /// By undefined behaviour.
    Undefined,
    /// It has had as many events as it may.
    CutOff,
}

/// Every loop has an event, so no program takes this many steps.
const MAX_STEPS: u32 = 1 << 20;

impl Program {
    /// Runs it for at most `max_events`. Each `freeze` of poison gives the low bits of `arbitrary`.
    pub fn run(&mut self, arguments: &[u32], arbitrary: u32, max_events: usize, run: &mut Run) {
        run.events.clear();
        (run.was_slow, run.was_arbitrary) = (false, false);
        self.registers[..arguments.len()].copy_from_slice(arguments);
        run.ending = self.execute(arbitrary, max_events, run).unwrap_or(Ending::Undefined);
    }

    fn execute(&mut self, arbitrary: u32, max_events: usize, run: &mut Run) -> Option<Ending> {
        let (registers, mut next) = (&mut self.registers, 0);
        for _ in 0..MAX_STEPS {
            let step = &self.steps[next];
            next += 1;
            let [a, b, c] = [0, 1, 2].map(|i| step.operands.get(i).map_or(0, |&r| registers[r]));
            registers[step.result] = match step.action {
                Action::Return => return Some(Ending::Return),
                Action::Panic => return Some(Ending::Panic([a, b])),
                Action::Unreachable => return None,
                Action::Assume => (a == 1).then_some(0)?,
                Action::Branch { ref edges, is_slow } => {
                    (a != POISON).then_some(())?;
                    let edge = edges.iter().find(|edge| edge.value == Some(a)).unwrap_or(&edges[0]);
                    let mut inputs = [0; 8];
                    edge.moves
                        .iter()
                        .zip(&mut inputs)
                        .for_each(|(m, input)| *input = registers[m.1]);
                    edge.moves.iter().enumerate().for_each(|(i, m)| registers[m.0] = inputs[i]);
                    (next, run.was_slow) = (edge.target, run.was_slow || is_slow);
                    continue;
                }
                Action::Event(_) if run.events.len() == max_events => return Some(Ending::CutOff),
                Action::Event(kind) => {
                    // Nobody can see a store of what memory holds already.
                    let is_first =
                        || !run.events.iter().any(|it| it.kind == kind && it.values[1] == b);
                    if !(kind == EventKind::Store && a == held_at(b, step.bits.1) && is_first()) {
                        run.events.push(Event { kind, values: [a, b] });
                    }
                    (a != POISON || kind != EventKind::Load).then_some(())?;
                    held_at(a, step.bits.0)
                }
                Action::Read => {
                    (a != POISON && cut(i64::from(a) - i64::from(b), step.bits.1) < c)
                        .then_some(())?;
                    held_at(a, step.bits.0)
                }
                Action::Compute(Opcode::Freeze, _) if a == POISON => {
                    run.was_arbitrary = true;
                    cut(arbitrary.into(), step.bits.0)
                }
                Action::Compute(Opcode::Select, _) if a != POISON => {
                    if a == 1 {
                        b
                    } else {
                        c
                    }
                }
                Action::Compute(opcode, flags) => compute(step, opcode, flags, a, b)?,
                _ if a == POISON || b == POISON => POISON,
                Action::Compare(predicate) => holds(predicate, a, b, step.bits.1).into(),
                Action::Extreme(predicate) => {
                    if holds(predicate, a, b, step.bits.1) {
                        a
                    } else {
                        b
                    }
                }
                Action::Order(less) if holds(less, a, b, step.bits.1) => cut(-1, step.bits.0),
                Action::Order(_) => (a != b).into(),
                Action::SaturatingSub => a.saturating_sub(b),
                Action::Magnitude => cut(signed(a, step.bits.0).abs(), step.bits.0),
                Action::FunnelShift => cut(
                    (i64::from(a) << step.bits.0 | i64::from(b)) >> (c % step.bits.0),
                    step.bits.0,
                ),
                Action::Offset(scale, is_exact) => match i64::from(a) + i64::from(b) * scale {
                    sum if is_exact && sum >> step.bits.0 != 0 => POISON,
                    sum => cut(sum, step.bits.0),
                },
                Action::Saturate => signed(a, step.bits.1).clamp(0, (1 << step.bits.0) - 1) as u32,
                Action::Count => a + b,
            };
        }
        panic!("a loop has no event");
    }
}

/// Memory holds a scramble of each address.
fn held_at(address: u32, bits: u32) -> u32 {
    cut(i64::from(address) * 13 + 5, bits)
}

fn cut(value: i64, bits: u32) -> u32 {
    (value & ((1 << bits) - 1)) as u32
}

fn signed(value: u32, bits: u32) -> i64 {
    i64::from(value) << (64 - bits) >> (64 - bits)
}

fn holds(predicate: Predicate, a: u32, b: u32, bits: u32) -> bool {
    let (x, y) = (signed(a, bits), signed(b, bits));
    match predicate {
        Predicate::Eq => a == b,
        Predicate::Ne => a != b,
        Predicate::Ult => a < b,
        Predicate::Ule => a <= b,
        Predicate::Ugt => a > b,
        Predicate::Uge => a >= b,
        Predicate::Slt => x < y,
        Predicate::Sle => x <= y,
        Predicate::Sgt => x > y,
        Predicate::Sge => x >= y,
        Predicate::Other => unreachable!("LLVM has no other"),
    }
}

/// `None` is undefined behaviour.
fn compute(step: &Step, opcode: Opcode, flags: [bool; 3], a: u32, b: u32) -> Option<u32> {
    use Opcode::*;
    let (bits, from) = step.bits;
    let ((u, v), (x, y)) = ((i64::from(a), i64::from(b)), (signed(a, from), signed(b, from)));
    if matches!(opcode, UDiv | URem | SDiv | SRem) {
        let overflows = matches!(opcode, SDiv | SRem) && y == -1 && x == -(1 << (from - 1));
        (b != 0 && b != POISON && !overflows).then_some(())?;
    }
    if a == POISON || b == POISON || (matches!(opcode, Shl | LShr | AShr) && b >= bits) {
        return Some(POISON);
    }
    // The exact result for unsigned and for signed operands.
    let (unsigned, exact) = match opcode {
        Add => (u + v, x + y),
        Sub => (u - v, x - y),
        Mul => (u * v, x * y),
        Shl => (u << v, x << v),
        Trunc | Freeze | ZExt | PtrToInt => (u, x),
        UDiv => (u / v, 0),
        URem => (u % v, 0),
        SDiv => (x / y, 0),
        SRem => (x % y, 0),
        LShr => (u >> v, 0),
        AShr => (x >> v, 0),
        SExt => (x, 0),
        And => (u & v, 0),
        Or => (u | v, 0),
        Xor => (u ^ v, 0),
        _ => panic!("the interpreter does not know {opcode:?}"),
    };
    let result = cut(unsigned, bits);
    let broken = [unsigned != result.into(), exact != signed(result, bits), a & b != 0];
    Some(if (0..3).any(|i| flags[i] && broken[i]) { POISON } else { result })
}
