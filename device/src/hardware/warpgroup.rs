//! `wgmma` and `setmaxnreg`: what four neighbouring warps, the first a multiple of 4, do together.
//!
//! Each `unsafe` function here must be called by all 128 threads of the warpgroup together.

use core::marker::PhantomData;

use super::mma::Half;
use super::{Tile, shared_address};
use crate::{Shared, hint};

/// The threads in a warpgroup.
pub const SIZE: usize = 128;

/// The tiles that `wgmma` reads.
pub type Subtile<T> = Shared<Tile<T, 64, 64>>;

/// A 64 by `64 * WIDTH` matrix of `f32` sums, spread over a warpgroup's registers.
///
/// Lane `l` of warp `w` holds, in `[tile][i]`, row `16 * w + l / 4 + 8 * (i / 2 % 2)` and column
/// `64 * tile + 8 * (i / 4) + 2 * (l % 4) + i % 2`.
pub type Accumulators<const WIDTH: usize> = [[f32; 32]; WIDTH];

/// One side of a product: `TILES` subtiles, each giving 64 rows or columns of the result over the
/// same depth of 64. The depth runs along each tile's rows if `K_MAJOR`, else down its columns.
#[derive(Clone, Copy)]
pub struct Operand<'a, T, const TILES: usize, const K_MAJOR: bool> {
    address: u32,
    tiles: PhantomData<&'a Shared<T>>,
}

impl<'a, T: Half, const TILES: usize, const K_MAJOR: bool> Operand<'a, T, TILES, K_MAJOR> {
    /// The operand that lies in `tiles`.
    #[inline(always)]
    pub fn new(tiles: &'a [Subtile<T>; TILES]) -> Self {
        Self { address: shared_address(tiles), tiles: PhantomData }
    }

    /// The hardware's description of the `step`-th 16 of the depth. It counts in 16 bytes.
    #[inline(always)]
    fn descriptor(self, step: u32) -> u64 {
        const SWIZZLE_128: u64 = 1 << 62;
        const EIGHT_ROWS: u64 = 1024 / 16;
        const NEXT_TILE: u32 = 8192 / 16;
        let advance = if K_MAJOR { 32 / 16 } else { 2048 / 16 };
        let start = (self.address & 0x3_ffff) / 16;
        SWIZZLE_128 | EIGHT_ROWS << 32 | u64::from((NEXT_TILE << 16 | start) + step * advance)
    }
}

/// Gives `$action` the indices of the sums in tile 0, but for its first, and in the listed tiles.
macro_rules! with_sums {
    ($action:ident $arguments:tt $($tile:literal)*) => {
        $action!($arguments
            [0: 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31]
            $([$tile: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31])*
        )
    };
}

/// Starts `sums += a * b`, or `sums = a * b` unless `accumulate`, as one group. `WIDTH` is 1 to 4.
///
/// Drivers 525 and 535 run the products one at a time if a thread can end between this call and the
/// first use of `sums`. So wait there with
/// [`wait_unless_panicked`](super::Barrier::wait_unless_panicked), and end later.
///
/// # Safety
/// The warpgroup calls it together, with the same arguments. Until [`finish`], `sums` stays where it
/// is, and is used only by further calls of this function.
#[inline(always)]
pub unsafe fn multiply<T: Half, const WIDTH: usize, const A: bool, const B: bool>(
    sums: &mut Accumulators<WIDTH>,
    a: Operand<'_, T, 1, A>,
    b: Operand<'_, T, WIDTH, B>,
    accumulate: bool,
) {
    const { assert!(matches!(WIDTH, 1..=4), "`wgmma` is 1 to 4 tiles wide") };
    // SAFETY: the caller's promise.
    unsafe {
        ptx!(Warpgroup, "wgmma.fence.sync.aligned;");
        for step in 0..4 {
            hint::unroll_fully();
            let (a, b) = (a.descriptor(step), b.descriptor(step));
            instruction::<T, WIDTH, A, B>(sums, a, b, accumulate || step > 0);
        }
        ptx!(Warpgroup, "wgmma.commit_group.sync.aligned;");
    }
}

/// # Safety
/// As for [`multiply`].
#[inline(always)]
unsafe fn instruction<T: Half, const WIDTH: usize, const A: bool, const B: bool>(
    sums: &mut Accumulators<WIDTH>,
    a: u64,
    b: u64,
    accumulate: bool,
) {
    macro_rules! placeholder {
        ($index:literal) => {
            ", {}"
        };
    }
    macro_rules! wgmma {
        (($columns:literal, $types:literal) $([$tile:literal: $($i:literal)*])*) => {
            ptx!(
                Warpgroup,
                "{{ .reg .pred keep; setp.ne.u32 keep, {accumulate}, 0;",
                concat!(
                    "wgmma.mma_async.sync.aligned.m64n", $columns, "k16.f32.", $types,
                    " {{{}", $($(placeholder!($i),)*)* "}}, {a}, {b}, keep, 1, 1, {turn_a}, {turn_b}; }}"
                ),
                inout(reg32) sums[0][0],
                $($(inout(reg32) sums[$tile][$i],)*)*
                a = in(reg64) a,
                b = in(reg64) b,
                accumulate = in(reg32) u32::from(accumulate),
                turn_a = const !A as u32,
                turn_b = const !B as u32,
            )
        };
    }
    macro_rules! widths {
        ($types:literal) => {
            match WIDTH {
                1 => with_sums!(wgmma(64, $types)),
                2 => with_sums!(wgmma (128, $types) 1),
                3 => with_sums!(wgmma (192, $types) 1 2),
                _ => with_sums!(wgmma (256, $types) 1 2 3),
            }
        };
    }
    // SAFETY: the caller's promise.
    unsafe { if T::IS_BF16 { widths!("bf16.bf16") } else { widths!("f16.f16") } }
}

/// Waits until at most the newest `PENDING` groups are unfinished. The others' tiles are then free.
///
/// # Safety
/// The warpgroup calls it together.
#[inline(always)]
pub unsafe fn wait<const PENDING: usize>() {
    // SAFETY: the caller's promise.
    unsafe { ptx!(Warpgroup, "wgmma.wait_group.sync.aligned {};", const PENDING) }
}

/// Waits for all groups, after which `sums` may be used.
///
/// # Safety
/// The warpgroup calls it together.
#[inline(always)]
pub unsafe fn finish<const WIDTH: usize>(sums: &mut Accumulators<WIDTH>) {
    // SAFETY: the caller's promise.
    unsafe { wait::<0>() };
    pin(sums);
}

/// Keeps the compiler from moving the work on `sums` past this point, in either direction.
///
/// Drivers 525 and 535 run the products one at a time if the sums are zeroed in each arm of a
/// branch, which is where the compiler puts constants. So pin new sums before such a branch.
#[inline(always)]
pub fn pin<const WIDTH: usize>(sums: &mut Accumulators<WIDTH>) {
    for sum in sums.as_flattened_mut() {
        hint::unroll_fully();
        // SAFETY: it is a comment.
        #[cfg(target_arch = "nvptx64")]
        unsafe {
            core::arch::asm!("/* {} */", inout(reg32) * sum);
        }
    }
}

/// Gives back all but `COUNT` of each thread's registers, for another warpgroup to claim.
///
/// # Safety
/// The warpgroup calls it together, and has at least that many. The kernel has `min_blocks`.
#[inline(always)]
pub unsafe fn release_registers<const COUNT: usize>() {
    const { check_register_count(COUNT) };
    // SAFETY: the caller's promise.
    unsafe { ptx!(Warpgroup, "setmaxnreg.dec.sync.aligned.u32 {};", const COUNT) }
}

/// Waits until each thread can have `COUNT` registers, out of those that the block started with.
///
/// # Safety
/// The warpgroup calls it together, and has at most that many. The kernel has `min_blocks`.
#[inline(always)]
pub unsafe fn claim_registers<const COUNT: usize>() {
    const { check_register_count(COUNT) };
    // SAFETY: the caller's promise.
    unsafe { ptx!(Warpgroup, "setmaxnreg.inc.sync.aligned.u32 {};", const COUNT) }
}

const fn check_register_count(count: usize) {
    assert!(matches!(count, 24..=256) && count.is_multiple_of(8), "give 24 to 256, in steps of 8");
}
