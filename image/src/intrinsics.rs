//! All that kernel code asks of a back end, as one table.
//!
//! The table makes the functions of the device crate's `sys`, and the enum [`Intrinsic`], which each
//! back end matches exhaustively. So after a row is added, rustc lists what still lacks it.

/// Passes the table to the macro `$consumer`.
///
/// A row has a name, an [`Effect`], a [`Waiting`], a [`Spread`], a [`WarpUse`] and a signature. A
/// parameter that is said to be *literal* is a constant at each call even before optimisation; its
/// values are in [`code`](crate::abi::code).
#[macro_export]
macro_rules! intrinsics {
    ($consumer:ident) => {
        $consumer! {
            /// The thread's index in its block along a literal `axis`, 0 to 2.
            ThreadIdx: Pure, Continues, Varying, NoWarp;
            safe fn thread_idx(axis: u32) -> u32;
            /// The block's index in the grid along a literal `axis`.
            BlockIdx: Pure, Continues, Uniform, NoWarp;
            safe fn block_idx(axis: u32) -> u32;
            /// The block's size along a literal `axis`.
            BlockDim: Pure, Continues, Uniform, NoWarp;
            safe fn block_dim(axis: u32) -> u32;
            /// The grid's size along a literal `axis`.
            GridDim: Pure, Continues, Uniform, NoWarp;
            safe fn grid_dim(axis: u32) -> u32;
            /// The thread's index in its warp.
            Lane: Pure, Continues, Varying, Warp;
            safe fn lane() -> u32;
            /// The lanes in a warp: a power of two, at most 32.
            WarpSize: Pure, Continues, Uniform, Warp;
            safe fn warp_size() -> u32;
            /// The architecture being compiled for, as 90 for `sm_90`; 0 on other back ends.
            Arch: Pure, Continues, Uniform, NoWarp;
            safe fn arch() -> u32;
            /// Whether the architecture has the suffix `a`.
            ArchIsSpecific: Pure, Continues, Uniform, NoWarp;
            safe fn arch_is_specific() -> bool;
            /// The tensor cores that tiles multiply on: 75, 80 for any later ones, or 90 for `sm_90a`.
            /// It is 0 on other back ends, and for the checker, which looks at no path for another.
            TileArch: Pure, Continues, Uniform, NoWarp;
            safe fn tile_arch() -> u32;
            /// Whether this warp is whole, and may call `matrix_product` with the literal `format`. Only
            /// Vulkan says so.
            HasMatrices: Hidden, Converges, Uniform, Warp;
            safe fn has_matrices(format: u32) -> bool;
            /// `mma.sync` of 16 by 16 times 16 by 8 elements of the literal `format`. Each parameter has this
            /// lane's words, the first lowest.
            MatrixProduct: Hidden, Converges, Varying, Warp;
            unsafe fn matrix_product(format: u32, sums: u128, a: u128, b: u64) -> u128;
            /// A build error that names `feature`, if this call survives optimisation for an architecture
            /// below `arch`, or, if `specific`, for any but `sm_<arch>a`.
            RequireArch: Hidden, Continues, Varying, NoWarp;
            safe fn require_arch(arch: u32, specific: bool, feature: *const u8, feature_len: usize);

            /// Waits for the block's other live threads, and orders their memory accesses.
            Barrier: Memory, Converges, Varying, NoWarp;
            safe fn barrier();
            /// A barrier that counts the threads whose `predicate` holds.
            BarrierCount: Memory, Converges, Uniform, NoWarp;
            safe fn barrier_count(predicate: bool) -> u32;
            /// A build error unless all the block's threads come here together and agree on `operand`,
            /// and if it `is_once`, unless they come to no other such call. It gives whether some thread
            /// may have panicked since the last call whose result is used. Only CUDA's code needs that.
            Collective: Hidden, Converges, Uniform, NoWarp;
            safe fn collective(is_once: bool, operand: usize) -> bool;
            /// Waits for the live lanes in `mask`, and orders their memory accesses.
            WarpSync: Memory, Converges, Varying, Warp;
            unsafe fn warp_sync(mask: u32);
            /// The `value` of the lane that the literal `mode` and `operand` pick, within this lane's
            /// group of `width` lanes; this lane's own where that is out of range. `width` is a power of
            /// two, at most 32.
            Shuffle: Hidden, Converges, Varying, Warp;
            unsafe fn shuffle(mode: u32, mask: u32, value: u32, operand: u32, width: u32) -> u32;
            /// The live lanes in `mask` whose `predicate` holds.
            Ballot: Hidden, Converges, Varying, Warp;
            unsafe fn ballot(mask: u32, predicate: bool) -> u32;
            /// The live lanes in `mask` whose `value` equals this lane's. `bits` is a literal 8, 32 or 64,
            /// and the value has no more.
            MatchAny: Hidden, Converges, Varying, Warp;
            unsafe fn match_any(mask: u32, value: u64, bits: u32) -> u32;
            /// The literal integer `op` over the live lanes in `mask`. Called only where `arch() >= 80`.
            WarpReduce: Hidden, Converges, Varying, Warp;
            unsafe fn warp_reduce(op: u32, mask: u32, value: u32) -> u32;
            /// The lanes that happen to run together now.
            ActiveMask: Hidden, Converges, Varying, Warp;
            safe fn active_mask() -> u32;

            /// The block's array for one place in the source. All four parameters are literal, and calls
            /// that agree in all four give the same memory. Its contents start arbitrary, never undefined.
            Shared: Pure, Continues, Varying, NoWarp;
            safe fn shared(site: *const u8, size: usize, align: usize, layout: u64) -> *mut u8;
            /// The block's dynamic shared memory, aligned to 1024 bytes.
            DynamicShared: Pure, Continues, Varying, NoWarp;
            safe fn dynamic_shared() -> *mut u8;
            /// Its size in bytes.
            DynamicSharedBytes: Pure, Continues, Uniform, NoWarp;
            safe fn dynamic_shared_bytes() -> u32;

            /// An atomic load, zero-extended. `bits` (8 to 64), `order` and `scope` are literal.
            AtomicLoad: Memory, Continues, Varying, NoWarp;
            unsafe fn atomic_load(address: *mut u8, bits: u32, order: u32, scope: u32) -> u64;
            /// An atomic store of the low `bits` of `value`.
            AtomicStore: Memory, Continues, Varying, NoWarp;
            unsafe fn atomic_store(address: *mut u8, bits: u32, value: u64, order: u32, scope: u32);
            /// An atomic update by the literal `op`, giving the old value. Floats go as their bits.
            AtomicUpdate: Memory, Continues, Varying, NoWarp;
            unsafe fn atomic_update(address: *mut u8, bits: u32, op: u32, value: u64, order: u32, scope: u32) -> u64;
            /// A strong compare-and-swap, giving the old value. Failure has the load half of `order`.
            AtomicCas: Memory, Continues, Varying, NoWarp;
            unsafe fn atomic_cas(address: *mut u8, bits: u32, current: u64, new: u64, order: u32, scope: u32) -> u64;
            /// A fence of literal `order` and `scope`.
            Fence: Memory, Continues, Varying, NoWarp;
            safe fn fence(order: u32, scope: u32);

            /// The literal `op` (`ADD`, `SUB`, `MUL`, `MUL_ADD`, `MIN` or `MAX`) on pairs of the literal
            /// `format`, rounded once. Only `MUL_ADD` reads `c`.
            PackedHalf: Pure, Continues, Varying, NoWarp;
            safe fn packed_half(format: u32, op: u32, a: u32, b: u32, c: u32) -> u32;
            /// Byte `i` of the result is the byte of `y << 32 | x` that the low three bits of nibble `i` of
            /// `selector` name. Its other bits are ignored.
            BytePerm: Pure, Continues, Varying, NoWarp;
            safe fn byte_perm(x: u32, y: u32, selector: u32) -> u32;

            /// Asks for the enclosing loop to be unrolled a literal number of `times`; 0 means fully.
            Unroll: Memory, Continues, Varying, NoWarp;
            safe fn unroll(times: u32);
            /// Starts to bring `address` into the L2 cache, if it is global. Called only where `arch() > 0`.
            Prefetch: Memory, Continues, Varying, NoWarp;
            safe fn prefetch(address: *const u8);
            /// Lets other threads run for about this long.
            Sleep: Memory, Yields, Varying, NoWarp;
            safe fn sleep(nanoseconds: u32);
            /// The multiprocessor's cycle counter.
            Clock: Hidden, Continues, Varying, NoWarp;
            safe fn clock() -> u64;
            /// The launch's hidden state; null under the foreign ABI.
            LaunchState: Pure, Continues, Uniform, NoWarp;
            safe fn launch_state() -> *mut LaunchState;
            /// The launch's hidden tag.
            LaunchTag: Pure, Continues, Uniform, NoWarp;
            safe fn launch_tag() -> u64;
            /// A build error, if a kernel that is not cooperative can reach this call.
            RequireCooperative: Hidden, Continues, Varying, NoWarp;
            safe fn require_cooperative();
            /// Ends this thread.
            Exit: Memory, Continues, Varying, NoWarp;
            safe fn exit() -> !;
            /// Ends the launch, and with it the whole context.
            Trap: Memory, Continues, Varying, NoWarp;
            safe fn trap() -> !;
        }
    };
}

/// What the optimiser must assume that an intrinsic does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Nothing: its result depends only on its arguments and on the thread.
    Pure,
    /// It must stay, but touches no memory that the kernel can see.
    Hidden,
    /// It may read or write any memory.
    Memory,
}

/// Whether a thread may stay in an intrinsic until another has run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waiting {
    /// It never does.
    Continues,
    /// It lets others run, as one that spins does.
    Yields,
    /// Threads meet there, so the call must not be duplicated or moved across a branch.
    Converges,
}

/// Whether the threads of a block all get the same result from an intrinsic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    /// They do, whatever their arguments.
    Uniform,
    /// They may not.
    Varying,
}

/// Whether an intrinsic depends on how a block is divided into warps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WarpUse {
    /// It does.
    Warp,
    /// It does not.
    NoWarp,
}

/// The columns of one row of the table.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "each type is the whole meaning")]
pub struct Properties {
    pub effect: Effect,
    pub waiting: Waiting,
    pub spread: Spread,
    pub warp_use: WarpUse,
}

macro_rules! enumerate {
    ($(
        $(#[$doc:meta])* $variant:ident: $effect:ident, $waiting:ident, $spread:ident, $warp_use:ident;
        $safety:ident fn $name:ident $parameters:tt $(-> $output:ty)?;
    )*) => {
        /// A function that kernel code calls, and each back end defines.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Intrinsic {
            $($(#[$doc])* $variant,)*
        }

        impl Intrinsic {
            /// Every row, in the table's order.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in the GPU compilation's bitcode.
            pub const fn symbol(self) -> &'static str {
                match self {
                    $(Self::$variant => concat!("__warpsmith_", stringify!($name)),)*
                }
            }

            /// The intrinsic that has this name in bitcode.
            pub fn from_symbol(symbol: &str) -> Option<Self> {
                match symbol.strip_prefix("__warpsmith_")? {
                    $(stringify!($name) => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// What may be assumed of it.
            pub const fn properties(self) -> Properties {
                match self {
                    $(Self::$variant => Properties {
                        effect: Effect::$effect,
                        waiting: Waiting::$waiting,
                        spread: Spread::$spread,
                        warp_use: WarpUse::$warp_use,
                    },)*
                }
            }
        }
    };
}

intrinsics!(enumerate);
