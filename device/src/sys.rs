//! All that kernel code asks of a back end.
//!
//! For the GPU each function is a marker call, `__warpsmith_<name>`, that the link step defines.
//! For the host, `cpu::sys` has a function of the same name and meaning. A parameter that is said
//! to be *literal* is a constant at each call even before optimisation; its values are in
//! [`warpsmith_image::abi::code`].

#[cfg(not(target_arch = "nvptx64"))]
pub use crate::cpu::sys::*;

macro_rules! markers {
    ($($(#[$doc:meta])* $safety:ident fn $name:ident($($params:tt)*) $(-> $output:ty)?;)*) => {
        #[cfg(target_arch = "nvptx64")]
        unsafe extern "C" {$(
            $(#[$doc])*
            #[link_name = concat!("__warpsmith_", stringify!($name))]
            pub $safety fn $name($($params)*) $(-> $output)?;
        )*}
    };
}

markers! {
    /// The thread's index in its block along a literal `axis`, 0 to 2.
    safe fn thread_idx(axis: u32) -> u32;
    /// The block's index in the grid along a literal `axis`.
    safe fn block_idx(axis: u32) -> u32;
    /// The block's size along a literal `axis`.
    safe fn block_dim(axis: u32) -> u32;
    /// The grid's size along a literal `axis`.
    safe fn grid_dim(axis: u32) -> u32;
    /// The thread's index in its warp.
    safe fn lane() -> u32;
    /// The lanes in a warp: a power of two, at most 32.
    safe fn warp_size() -> u32;
    /// The architecture being compiled for, as 90 for `sm_90`; 0 on other back ends.
    safe fn arch() -> u32;
    /// Whether the architecture has the suffix `a`.
    safe fn arch_is_specific() -> bool;
    /// A build error that names `feature`, if this call survives optimisation for an architecture
    /// below `arch`, or, if `specific`, for any but `sm_<arch>a`.
    safe fn require_arch(arch: u32, specific: bool, feature: *const u8, feature_len: usize);

    /// Waits for the block's other live threads, and orders their memory accesses.
    safe fn barrier();
    /// A barrier that counts the threads whose `predicate` holds.
    safe fn barrier_count(predicate: bool) -> u32;
    /// Waits for the live lanes in `mask`, and orders their memory accesses.
    unsafe fn warp_sync(mask: u32);
    /// The `value` of the lane that the literal `mode` and `operand` pick, within this lane's
    /// group of `width` lanes; this lane's own where that is out of range. `width` is a power of
    /// two, at most 32.
    unsafe fn shuffle(mode: u32, mask: u32, value: u32, operand: u32, width: u32) -> u32;
    /// The live lanes in `mask` whose `predicate` holds.
    unsafe fn ballot(mask: u32, predicate: bool) -> u32;
    /// The live lanes in `mask` whose `value` equals this lane's. `bits` is a literal 8, 32 or 64,
    /// and the value has no more.
    unsafe fn match_any(mask: u32, value: u64, bits: u32) -> u32;
    /// The literal integer `op` over the live lanes in `mask`. Called only where `arch() >= 80`.
    unsafe fn warp_reduce(op: u32, mask: u32, value: u32) -> u32;
    /// The lanes that happen to run together now.
    safe fn active_mask() -> u32;

    /// The block's array for one place in the source. All four parameters are literal, and calls
    /// that agree in all four give the same memory. Its contents start arbitrary, never undefined.
    safe fn shared(site: *const u8, size: usize, align: usize, layout: u64) -> *mut u8;
    /// The block's dynamic shared memory, aligned to 1024 bytes.
    safe fn dynamic_shared() -> *mut u8;
    /// Its size in bytes.
    safe fn dynamic_shared_bytes() -> u32;

    /// An atomic load, zero-extended. `bits` (8 to 64), `order` and `scope` are literal.
    unsafe fn atomic_load(address: *mut u8, bits: u32, order: u32, scope: u32) -> u64;
    /// An atomic store of the low `bits` of `value`.
    unsafe fn atomic_store(address: *mut u8, bits: u32, value: u64, order: u32, scope: u32);
    /// An atomic update by the literal `op`, giving the old value. Floats go as their bits.
    unsafe fn atomic_update(address: *mut u8, bits: u32, op: u32, value: u64, order: u32, scope: u32) -> u64;
    /// A strong compare-and-swap, giving the old value. Failure has the load half of `order`.
    unsafe fn atomic_cas(address: *mut u8, bits: u32, current: u64, new: u64, order: u32, scope: u32) -> u64;
    /// A fence of literal `order` and `scope`.
    safe fn fence(order: u32, scope: u32);

    /// The literal `op` (`ADD`, `SUB`, `MUL`, `MUL_ADD`, `MIN` or `MAX`) on pairs of the literal
    /// `format`, rounded once. Only `MUL_ADD` reads `c`.
    safe fn packed_half(format: u32, op: u32, a: u32, b: u32, c: u32) -> u32;

    /// Asks for the enclosing loop to be unrolled a literal number of `times`; 0 means fully.
    safe fn unroll(times: u32);
    /// Starts to bring `address` into the L2 cache, if it is global. Called only where `arch() > 0`.
    safe fn prefetch(address: *const u8);
    /// Lets other threads run for about this long.
    safe fn sleep(nanoseconds: u32);
    /// The multiprocessor's cycle counter.
    safe fn clock() -> u64;
    /// The launch's hidden state; null in a plain kernel.
    safe fn launch_state() -> *mut warpsmith_image::abi::LaunchState;
    /// The launch's hidden tag.
    safe fn launch_tag() -> u64;
    /// A build error, if a kernel that is not cooperative can reach this call.
    safe fn require_cooperative();
    /// Ends this thread.
    safe fn exit() -> !;
}
