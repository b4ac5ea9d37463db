//! SPIR-V's own operations, which stand in the IR as calls that LLVM cannot see into.

use std::cell::RefCell;

use spirv::{BuiltIn, GlslStd450Op, MemorySemantics, Op, Scope};
use warpsmith_image::spirv::Extra;
use warpsmith_llvm::{Attribute, AttributeIndex, Builder, Ordering, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// An instruction without effects, whose operands are the call's.
    Op(Op),
    /// The same, from the extended set.
    Glsl(GlslStd450Op),
    /// An instruction that involves other threads.
    Meet(Op),
    /// `(predicate, index)`: one word of the subgroup's ballot.
    Ballot,
    /// `(sums.., a.., b..)`, which are 4, 4 and 2 words: the four new sums, by the cooperative matrices of
    /// this extra. They are zeros on a device that lacks it.
    MatrixProduct(Extra),
    /// A built-in number, or one component of a built-in vector.
    BuiltIn(BuiltIn, Option<u32>),
    /// The specialisation constant of this number.
    Constant(u32),
    /// Where the unit's variable of this index starts in the image's data, in 64 bits.
    Offset(u32),
    /// The push constant at this offset.
    Push(u32),
    /// Whether the device has something.
    Has(Extra),
    /// `(address)`: the same 64 bits as a pointer or back, whatever width LLVM thinks that has.
    Pointer,
    /// Ends the thread.
    Exit,
    /// `(place)`, which is an address or an index.
    Load(Access),
    /// `(place, value)`.
    Store(Access),
    /// `(place, ..)`, followed by the instruction's other operands.
    Atomic(Op, Memory),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub memory: Memory,
    pub align: u32,
    pub sharing: Sharing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    Device,
    Array(Array),
}

/// A variable of the shader, which holds unsigned integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Array {
    pub id: u32,
    /// Whether it is the workgroup's, and not the thread's.
    pub shared: bool,
    /// The bytes in an element.
    pub unit: u32,
    pub bytes: u32,
    /// Whether the dynamic shared memory follows those bytes.
    pub dynamic: bool,
}

/// Who else may touch some memory, from the fewest to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sharing {
    ReadOnly,
    Private,
    Shared,
    Volatile,
}

const PREFIX: &str = "spirv.";

thread_local! {
    /// What the number in a function's name stands for. A module never leaves its thread.
    static TABLE: RefCell<Vec<Operation>> = const { RefCell::new(Vec::new()) };
}

impl Operation {
    pub fn call(self, builder: &Builder, result: Type, arguments: &[Value]) -> Value {
        let number = TABLE.with_borrow_mut(|table| {
            table.iter().position(|&known| known == self).unwrap_or_else(|| {
                table.push(self);
                table.len() - 1
            })
        });
        let ty = result.function(&arguments.iter().map(|a| a.ty()).collect::<Vec<_>>());
        let (module, name) =
            (builder.block().function().module(), format!("{PREFIX}{number}.{ty:?}"));
        let function = module.function(&name).unwrap_or_else(|| {
            let function = module.add_function(&name, ty);
            self.describe(function);
            function
        });
        builder.call(function, arguments)
    }

    /// A call without arguments that gives a `u32`.
    pub fn word(self, builder: &Builder) -> Value {
        self.call(builder, builder.context().int(32), &[])
    }

    pub fn of(instruction: Value) -> Option<Self> {
        let name = instruction.called_function()?.name();
        let number: usize = name.strip_prefix(PREFIX)?.split_once('.')?.0.parse().ok()?;
        Some(TABLE.with_borrow(|table| table[number]))
    }

    fn describe(self, function: Value) {
        const READS_ANYTHING: u64 = 0b0101_0101;
        let memory = |effects| {
            function.add_attribute(AttributeIndex::Function, Attribute::Int("memory", effects))
        };
        function.add_flags(&["nounwind"]);
        match self {
            Self::Meet(_) | Self::Ballot | Self::MatrixProduct(_) => {
                function.add_flags(&["convergent", "nomerge"])
            }
            Self::Exit => function.add_flags(&["noreturn", "nomerge"]),
            Self::Load(Access { sharing: Sharing::Volatile, .. })
            | Self::Store(_)
            | Self::Atomic(..) => {}
            Self::Load(_) => {
                function.add_flags(&["willreturn"]);
                memory(READS_ANYTHING);
            }
            _ => {
                function.add_flags(&["willreturn", "speculatable"]);
                memory(0);
            }
        }
    }
}

pub fn scope(builder: &Builder, scope: Scope) -> Value {
    builder.context().int(32).constant(scope as u64)
}

/// Both kinds of memory through which threads can talk.
pub const ALL_MEMORY: MemorySemantics =
    MemorySemantics::UNIFORM_MEMORY.union(MemorySemantics::WORKGROUP_MEMORY);

/// The operand that orders plain accesses to `memory`.
pub fn semantics(builder: &Builder, ordering: Ordering, memory: MemorySemantics) -> Value {
    use MemorySemantics as S;
    let semantics = match (ordering.acquires(), ordering.releases()) {
        (true, true) => memory | S::ACQUIRE_RELEASE | S::MAKE_VISIBLE | S::MAKE_AVAILABLE,
        (true, false) => memory | S::ACQUIRE | S::MAKE_VISIBLE,
        (false, true) => memory | S::RELEASE | S::MAKE_AVAILABLE,
        (false, false) => S::empty(),
    };
    builder.context().int(32).constant(semantics.bits().into())
}
