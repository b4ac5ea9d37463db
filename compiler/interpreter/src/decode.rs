//! Turns a function into steps on numbered registers.

use std::collections::HashMap;

use warpsmith_llvm::{Block, Opcode, Predicate, Type, Value};

use crate::{EventKind, POISON};

/// A function that is ready to run.
pub struct Program {
    pub(crate) steps: Vec<Step>,
    /// The arguments come first. Those of constants hold their values.
    pub(crate) registers: Vec<u32>,
    /// The width of each argument.
    pub(crate) arguments: Vec<u32>,
    /// The calls that ask about the launch: each one's name, argument and register.
    given: Vec<(String, u32, usize)>,
}

pub(crate) struct Step {
    pub action: Action,
    pub result: usize,
    pub operands: Vec<usize>,
    /// The width of the result, and of the first operand.
    pub bits: (u32, u32),
}

pub(crate) enum Action {
    /// With its promises: no unsigned wrap, no signed wrap, and disjoint bits.
    Compute(Opcode, [bool; 3]),
    Compare(Predicate),
    /// The first operand if the comparison holds, and else the second.
    Extreme(Predicate),
    /// -1, 0 or 1, by whether the first operand is so, equal or neither.
    Order(Predicate),
    SaturatingSub,
    Magnitude,
    FunnelShift,
    /// A pointer plus so many bytes for each of an index, and whether it promises not to wrap.
    Offset(i64, bool),
    /// A float as the nearest unsigned integer.
    Saturate,
    /// A load from a read-only slice, which nobody can see. Its address and length are further operands.
    Read,
    /// A barrier that counts: this thread, and the others that the second operand stands for.
    Count,
    Event(EventKind),
    Panic,
    Return,
    Unreachable,
    Assume,
    /// Takes the edge for the operand's value, or else the first.
    Branch {
        edges: Vec<Edge>,
        is_slow: bool,
    },
}

pub(crate) struct Edge {
    pub value: Option<u32>,
    pub target: usize,
    /// What the target's phis get: each one's register, and that of its input.
    pub moves: Vec<(usize, usize)>,
}

/// A float only ever holds a small integer, and is kept as a signed one of this width.
const FLOAT_BITS: u32 = 16;

struct Decoder {
    pointer_bits: u32,
    numbers: HashMap<Value, usize>,
    registers: Vec<u32>,
    starts: HashMap<Block, usize>,
    given: Vec<(String, u32, usize)>,
}

impl Program {
    /// # Panics
    /// If the function has an instruction that the interpreter does not know.
    pub fn new(function: Value, pointer_bits: u32) -> Self {
        let (numbers, registers, starts, given) = Default::default();
        let mut decoder = Decoder { pointer_bits, numbers, registers, starts, given };
        let mut work = Vec::new();
        for block in function.blocks() {
            decoder.starts.insert(block, work.len());
            work.extend(block.instructions().into_iter().filter(|i| i.opcode() != Opcode::Phi));
        }
        let parameters = function.parameters();
        parameters.iter().for_each(|&parameter| _ = decoder.register(parameter));
        let arguments = parameters.iter().map(|parameter| decoder.bits(parameter.ty())).collect();
        let steps = work.into_iter().map(|instruction| decoder.step(instruction)).collect();
        Self { steps, registers: decoder.registers, arguments, given: decoder.given }
    }

    /// Sets the result of each call that asks about the launch, from its name and its argument.
    pub fn give(&mut self, answer: impl Fn(&str, u32) -> u32) {
        for (name, argument, register) in &self.given {
            self.registers[*register] = answer(name, *argument);
        }
    }
}

impl Decoder {
    fn bits(&self, ty: Type) -> u32 {
        ty.int_bits().or(ty.float_bits().map(|_| FLOAT_BITS)).unwrap_or(self.pointer_bits)
    }

    fn register(&mut self, value: Value) -> usize {
        *self.numbers.entry(value).or_insert_with(|| {
            // A wide -1 must not be taken for poison.
            self.registers.push(value.as_u64().map_or(POISON, |it| it as u32 & POISON >> 1));
            self.registers.len() - 1
        })
    }

    fn step(&mut self, instruction: Value) -> Step {
        use Opcode::*;
        let (mut operands, mut answer) = (instruction.operands(), None);
        let action = match instruction.opcode() {
            Ret => Action::Return,
            Unreachable => Action::Unreachable,
            Br | Switch => {
                let is_switch = instruction.opcode() == Switch;
                let tested = if is_switch { Some(operands[0]) } else { instruction.condition() };
                operands = tested.into_iter().collect();
                self.branch(instruction)
            }
            ICmp => Action::Compare(instruction.predicate()),
            Load | Store if instruction.is_volatile() => Action::Event(EventKind::Observed),
            Load if root(operands[0]).is_parameter_with("readonly") => {
                let parameters = instruction.function().parameters();
                let slice =
                    parameters.into_iter().skip_while(|&it| it != root(operands[0])).take(2);
                operands.extend(Vec::from_iter(slice));
                Action::Read
            }
            GetElementPtr => Action::Offset(
                instruction.function().module().layout().size(instruction.element_type()) as i64,
                instruction.has_no_unsigned_wrap(),
            ),
            UIToFP => Action::Compute(ZExt, [false; 3]),
            SIToFP => Action::Compute(SExt, [false; 3]),
            FPToSI => Action::Compute(Trunc, [false; 3]),
            Load => Action::Event(EventKind::Load),
            Store => Action::Event(EventKind::Store),
            Call => {
                operands = instruction.arguments();
                let name = instruction.callee().name();
                call(&name).unwrap_or_else(|| {
                    let (argument, register) =
                        (operands[0].as_u64().unwrap_or(0), self.registers.len());
                    self.registers.push(POISON);
                    self.given.push((name.clone(), argument as u32, register));
                    answer = Some(register);
                    if name.ends_with("barrier_count") {
                        Action::Count
                    } else {
                        Action::Compute(ZExt, [false; 3])
                    }
                })
            }
            opcode => {
                let text = format!("{instruction:?}");
                Action::Compute(opcode, [" nuw ", " nsw ", " disjoint "].map(|f| text.contains(f)))
            }
        };
        let first = operands.first().map_or(0, |operand| self.bits(operand.ty()));
        let mut operands: Vec<_> =
            operands.into_iter().map(|operand| self.register(operand)).collect();
        if let Some(answer) = answer {
            operands.insert(usize::from(matches!(action, Action::Count)), answer);
        }
        Step {
            action,
            result: self.register(instruction),
            operands,
            bits: (self.bits(instruction.ty()), first),
        }
    }

    fn branch(&mut self, terminator: Value) -> Action {
        let cases = match terminator.opcode() {
            Opcode::Switch => terminator.cases().iter().map(|case| case.0.as_u64()).collect(),
            _ => vec![Some(0)],
        };
        let values = [None].into_iter().chain(cases);
        let edge = |(target, value): (Block, Option<u64>)| {
            let input = |phi: Value| phi.incoming_from(terminator.block()).expect("it is verified");
            let mut step = |phi| (self.register(phi), self.register(input(phi)));
            let moves = target.phis().into_iter().map(&mut step).collect();
            Edge { value: value.map(|value| value as u32), target: self.starts[&target], moves }
        };
        let edges = terminator.successors().into_iter().zip(values).map(edge).collect();
        Action::Branch { edges, is_slow: terminator.metadata("warpsmith.slow").is_some() }
    }
}

/// The pointer that `pointer` is an offset from.
fn root(pointer: Value) -> Value {
    match pointer.opcode() {
        Opcode::GetElementPtr => root(pointer.operand(0)),
        Opcode::Select if root(pointer.operand(1)) == root(pointer.operand(2)) => {
            root(pointer.operand(1))
        }
        _ => pointer,
    }
}

/// `None` for a call that asks about the launch.
fn call(name: &str) -> Option<Action> {
    Some(match name.rsplit_once('.').map_or(name, |(stem, _type)| stem) {
        "llvm.ucmp.i2" => Action::Order(Predicate::Ult),
        "llvm.scmp.i2" => Action::Order(Predicate::Slt),
        "llvm.umin" => Action::Extreme(Predicate::Ult),
        "llvm.umax" => Action::Extreme(Predicate::Ugt),
        "llvm.smin" => Action::Extreme(Predicate::Slt),
        "llvm.smax" => Action::Extreme(Predicate::Sgt),
        "llvm.usub.sat" => Action::SaturatingSub,
        "llvm.abs" => Action::Magnitude,
        "llvm.fshr" => Action::FunnelShift,
        // A read of a thread's index, whose value the example supplies.
        "index" => Action::Compute(Opcode::ZExt, [false; 3]),
        "observe" | "__warpsmith_barrier" => Action::Event(EventKind::Observed),
        "__warpsmith_panic" => Action::Panic,
        _ if name.starts_with("llvm.fptoui.sat.") => Action::Saturate,
        _ if name == "llvm.assume" => Action::Assume,
        _ if name.contains("warpsmith") => return None,
        _ => panic!("the interpreter does not know `{name}`"),
    })
}
