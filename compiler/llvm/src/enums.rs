//! The C API's enumerations, numbered as in LLVM 22. [`verify`](crate::verify) holds them against
//! the library that is loaded.

macro_rules! c_enum {
    ($(#[$doc:meta])* $name:ident $(by $renumber:ident)? { $($variant:ident = $value:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u32)]
        #[allow(missing_docs)]
        pub enum $name {
            $($variant = $value,)*
            /// One that Warpsmith has no name for.
            Other = u32::MAX,
        }

        impl $name {
            pub(crate) const NAMED: &[Self] = &[$(Self::$variant),*];

            pub(crate) fn from_raw(raw: u32) -> Self {
                $(let raw = $renumber(raw);)?
                match raw {
                    $($value => Self::$variant,)*
                    _ => Self::Other,
                }
            }
        }
    };
}

/// LLVM 23 has an opcode for each kind of branch.
fn opcode_in_22(raw: u32) -> u32 {
    if matches!(raw, 70 | 71) { Opcode::Br as u32 } else { raw }
}

/// LLVM 23 has put constant bytes in the middle.
fn value_kind_in_22(raw: u32) -> u32 {
    match raw {
        _ if raw < 19 || crate::ffi::api().major < 23 => raw,
        19 => ValueKind::Other as u32,
        _ => raw - 1,
    }
}

c_enum! {
    /// What an instruction or a constant expression does.
    Opcode by opcode_in_22 {
        Ret = 1, Br = 2, Switch = 3, Invoke = 5, Unreachable = 7, FNeg = 66,
        Add = 8, FAdd = 9, Sub = 10, FSub = 11, Mul = 12, FMul = 13,
        UDiv = 14, SDiv = 15, FDiv = 16, URem = 17, SRem = 18, FRem = 19,
        Shl = 20, LShr = 21, AShr = 22, And = 23, Or = 24, Xor = 25,
        Alloca = 26, Load = 27, Store = 28, GetElementPtr = 29,
        Trunc = 30, ZExt = 31, SExt = 32, FPToUI = 33, FPToSI = 34, UIToFP = 35, SIToFP = 36,
        FPTrunc = 37, FPExt = 38, PtrToInt = 39, IntToPtr = 40, BitCast = 41, AddrSpaceCast = 60,
        ICmp = 42, FCmp = 43, Phi = 44, Call = 45, Select = 46,
        ExtractElement = 50, InsertElement = 51, ShuffleVector = 52,
        ExtractValue = 53, InsertValue = 54, Freeze = 68,
        Fence = 55, CmpXchg = 56, AtomicRmw = 57,
    }
}

c_enum! {
    /// The class of a value.
    ValueKind by value_kind_in_22 {
        Argument = 0, Block = 1, Function = 5, Alias = 6, Variable = 8,
        ConstantExpr = 10, ConstantArray = 11, ConstantStruct = 12, ConstantVector = 13,
        Undef = 14, Zero = 15, DataArray = 16, DataVector = 17, Int = 18, Float = 19, Null = 20,
        Metadata = 22, InlineAsm = 23, Instruction = 24, Poison = 25,
    }
}

c_enum! {
    /// The class of a type.
    TypeKind {
        Void = 0, Half = 1, Float = 2, Double = 3, Fp128 = 5, Label = 7, Int = 8, Function = 9,
        Struct = 10, Array = 11, Pointer = 12, Vector = 13, BFloat = 18,
    }
}

c_enum! {
    /// Who can see a global, and what becomes of duplicates.
    Linkage {
        External = 0, AvailableExternally = 1, LinkOnceAny = 2, LinkOnceOdr = 3, WeakAny = 5,
        WeakOdr = 6, Appending = 7, Internal = 8, Private = 9, ExternalWeak = 12,
    }
}

c_enum! {
    /// An integer comparison.
    Predicate {
        Eq = 32, Ne = 33, Ugt = 34, Uge = 35, Ult = 36, Ule = 37,
        Sgt = 38, Sge = 39, Slt = 40, Sle = 41,
    }
}

c_enum! {
    /// The ordering of a memory operation.
    Ordering {
        NotAtomic = 0, Unordered = 1, Relaxed = 2, Acquire = 4, Release = 5, AcqRel = 6, SeqCst = 7,
    }
}

c_enum! {
    /// What an `atomicrmw` does.
    RmwOp {
        Xchg = 0, Add = 1, Sub = 2, And = 3, Nand = 4, Or = 5, Xor = 6, Max = 7, Min = 8, UMax = 9,
        UMin = 10, FAdd = 11, FSub = 12, FMax = 13, FMin = 14, UIncWrap = 15, UDecWrap = 16,
    }
}

/// A licence for floating-point operations.
#[derive(Clone, Copy, Debug)]
#[repr(u32)]
pub enum FastMath {
    /// May fuse with its neighbours.
    Contract = 1 << 5,
    /// May be approximated.
    Approximate = 1 << 6,
}

impl Predicate {
    /// The comparison that holds exactly when this one does not.
    pub fn inverse(self) -> Self {
        use Predicate::*;
        self.partner([(Eq, Ne), (Ult, Uge), (Ugt, Ule), (Slt, Sge), (Sgt, Sle)])
    }

    /// The same comparison with its operands exchanged.
    pub fn swapped(self) -> Self {
        use Predicate::*;
        self.partner([(Ult, Ugt), (Ule, Uge), (Slt, Sgt), (Sle, Sge)])
    }

    fn partner<const N: usize>(self, pairs: [(Self, Self); N]) -> Self {
        let mut both_ways = pairs.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
        both_ways.find(|pair| pair.0 == self).map_or(self, |pair| pair.1)
    }
}

impl Ordering {
    /// Whether later accesses stay after the operation.
    pub fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcqRel | Self::SeqCst)
    }

    /// Whether earlier accesses stay before the operation.
    pub fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcqRel | Self::SeqCst)
    }
}
