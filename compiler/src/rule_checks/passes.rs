//! Runs the real passes on an example.

use std::collections::HashSet;

use warpsmith_image::Type;
use warpsmith_image::abi::ParamKind;
use warpsmith_image::lean::Lean;
use warpsmith_llvm::{Attribute, AttributeIndex, Block, Builder, Cfg, Opcode, Value};

use crate::ir::address::{Access, Address};
use crate::ir::regions::Region;
use crate::neutral::bounds::version::CANONICAL_LOOPS;
use crate::neutral::fusion::flatten::flatten;
use crate::neutral::lean::assumptions::{Assumptions, Part, Role};
use crate::neutral::lean::positions::{self, Position};
use crate::neutral::lean::{division, fields, limits};
use crate::neutral::loops::strides::Multiples;
use crate::neutral::loops::unroll::{Counted, index_pointers};
use crate::neutral::loops::{nests, remainders, short};
use crate::neutral::{bounds, choices, gaps, narrow, stores, three_way};
use crate::rules::Widths;
use crate::target;

#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    /// The passes on bounds checks. Some input must then run a loop without them.
    Version,
    /// The same in a kernel's entry, whose block may vote.
    Vote,
    /// The same, where stores may be left out.
    Merge,
    /// The same, where they may not.
    MergeExactly,
    Inclusive,
    Choices,
    ThreeWay,
    Remainders,
    Narrow,
    Casts,
    Recount,
    /// The elements of `%r` have two words.
    Fields,
    /// Rebuilds each address from its terms.
    Addresses,
    /// Clears the low bits of the last value that is observed, if they are said to be zero already.
    Multiples,
    Nests,
    Unroll,
    Short,
    Positions,
    /// Narrows by what the host promises, and then replaces divisions.
    Limits,
    EarlyLoads,
    /// Flattens the branch that ends the first block. Checks there go to the block `restart`.
    Flatten,
    /// The elements of `%p` have four words.
    Gaps,
    #[cfg(feature = "vulkan")]
    Prefetch,
}

impl Pass {
    /// Whether it works on a kernel's entry.
    pub fn is_launched(self) -> bool {
        matches!(
            self,
            Self::Vote | Self::Positions | Self::Limits | Self::EarlyLoads | Self::Flatten
        )
    }

    /// Returns what the changed function asks of its launch.
    pub fn run(self, function: Value, widths: Widths) -> Option<Lean> {
        let (machine, mut assumptions) =
            (target::baseline().unwrap(), assumptions(function, self, widths));
        let bound = |call: Value| match Position::of(call) {
            Some(_) => Some((1 << (widths.narrow - 1)) - 1),
            None => call.callee().name().starts_with("index").then_some(3),
        };
        if matches!(self, Self::Unroll | Self::Short) {
            machine.run_on(function, CANONICAL_LOOPS).unwrap();
        }
        match self {
            Self::Version | Self::Vote | Self::Merge | Self::MergeExactly => {
                if self != Self::Merge {
                    function.add_attribute(
                        AttributeIndex::Function,
                        Attribute::Text(stores::EXACT, ""),
                    );
                }
                bounds::cheapen(function, &bound, &machine, widths).unwrap();
            }
            Self::Inclusive => _ = bounds::inclusive::simplify(function),
            Self::Choices => _ = choices::forward(function),
            Self::ThreeWay => three_way::branch(function),
            Self::Remainders => {
                Cfg::new(function).loops().iter().for_each(remainders::compare_pointers)
            }
            Self::Narrow => narrow::narrow_to(widths, function, &bound, |_, _| {}),
            Self::Casts => narrow::casts::shorten(function, &bound, widths),
            Self::Recount => {
                Cfg::new(function).loops().iter().for_each(|found| index_pointers(found, widths))
            }
            Self::Fields => fields::gather(function, &assumptions),
            Self::Addresses => rebuild_addresses(function, widths),
            Self::Multiples => clear_low_bits(function),
            Self::Nests => {
                nests::join(function);
                nests::add_latches(function);
            }
            Self::Unroll => {
                let found = Cfg::new(function).loops().pop().expect("it has a loop");
                index_pointers(&found, widths);
                Counted::of(&found).map(|counted| counted.unroll(&found, 3, None, widths));
            }
            Self::Short => _ = short::unroll(function, &bound),
            Self::Positions => positions::name(function, [None; 3], widths),
            Self::Limits => {
                limits::narrow(function, &mut assumptions, &bound);
                division::replace(function, &mut assumptions, &bound);
            }
            Self::EarlyLoads => bounds::overlap_loads(function, Some(&mut assumptions), widths),
            Self::Flatten => {
                let (head, restart) = (function.entry(), block(function, "restart"));
                let region = Region::after(head, &Cfg::new(function), &HashSet::from([restart]));
                flatten(head, region.expect("its arms meet"), restart, &mut assumptions)
                    .expect("it is flat");
            }
            Self::Gaps => gaps::fill(function, &assumptions),
            #[cfg(feature = "vulkan")]
            Self::Prefetch => crate::neutral::prefetch::run(function),
        }
        self.is_launched().then(|| assumptions.terms().clone())
    }
}

pub fn block(function: Value, name: &str) -> Block {
    function.blocks().into_iter().find(|block| block.as_value().name() == name).expect(name)
}

fn assumptions(function: Value, pass: Pass, widths: Widths) -> Assumptions {
    let part = |(parameter, index): (Value, u32)| {
        let integer = |name: &str| {
            let (name, fields, variants) = (name.into(), Vec::new(), Vec::new());
            Role::Value(Type { name, size: 1, align: 1, digest: 0, fields, variants })
        };
        let role = match &*parameter.name() {
            "r" => Role::Buffer {
                element: 1 + i64::from(pass == Pass::Fields),
                is_slice: true,
                kind: ParamKind::Read,
            },
            "p" => Role::Buffer { element: 4, is_slice: false, kind: ParamKind::Exclusive },
            "len" => Role::Word,
            "a" | "b" => integer("usize"),
            "c" => integer("isize"),
            "m" | "n" => integer("u32"),
            // It stands for a value that the host does not know.
            _ => integer("f32"),
        };
        Part { offset: 8 * index, role }
    };
    Assumptions::new(function.parameters().into_iter().zip(0..).map(part).collect(), widths)
}

fn rebuild_addresses(function: Value, widths: Widths) {
    let (word, byte) = (function.context().int(widths.word), function.context().int(8));
    for access in function.instructions().into_iter().filter_map(Access::of) {
        let (address, builder) =
            (Address::expanded(access.pointer, widths), Builder::before(access.instruction));
        let bytes =
            builder.add(address.sum(&builder, word, 1), word.constant(address.offset as u64));
        access.set_pointer(builder.element(byte, address.root, &[bytes]));
    }
}

/// `%b` differs between threads.
fn clear_low_bits(function: Value) {
    let instructions = function.instructions();
    let mut varying: HashSet<_> =
        function.parameters().into_iter().filter(|it| it.name() == "b").collect();
    for &instruction in &instructions {
        if instruction.operands().iter().any(|operand| varying.contains(operand)) {
            varying.insert(instruction);
        }
    }
    let call =
        instructions.into_iter().rfind(|it| it.opcode() == Opcode::Call).expect("it observes");
    let (builder, value) = (&Builder::before(call), call.operand(0));
    if let Some(test) = (Multiples { builder, varying: &varying }).test(value, 2, 6) {
        call.set_operand(
            0,
            builder.select(test, builder.and(value, value.ty().constant(!3)), value),
        );
    }
}
