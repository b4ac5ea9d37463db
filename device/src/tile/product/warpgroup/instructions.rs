//! `wgmma` itself, whose assembly names each register.

use core::arch::asm;

use half::{bf16, f16};

use super::super::left::Reads;
use super::{Operands, width};
pub(super) use crate::hardware::shared_address as address;
use crate::tile::{E4m3, E5m2, Tf32};

pub trait Instructions: Sized {
    /// # Safety
    /// As for [`start`](super::start), with `width(COLS) / 2` sums.
    unsafe fn wgmma<A: Reads<Self>, const COLS: usize, const B_IS_K_MAJOR: bool>(
        sums: *mut u32,
        operands: Operands,
    );
}

macro_rules! placeholder {
    ($index:literal) => {
        ", {}"
    };
}

/// One instruction. `$turns` says whether it has operands that turn its sides.
macro_rules! wgmma {
    ($sums:ident, $it:ident, $shape:literal, $scales:literal, $turns:tt, $width:literal: $($i:literal)*) => {
        if const { A::IS_SHARED } {
            wgmma!(@text $sums, $it, $shape, $width, [$($i)*],
                concat!("{a}, {b}, keep", $scales, wgmma!(@turns $turns ", {turn_a}, {turn_b}")),
                a = in(reg64) $it.a,
                turn_a = const !A::IS_K_MAJOR as u32,
            )
        } else {
            wgmma!(@text $sums, $it, $shape, $width, [$($i)*],
                concat!("{{{a0}, {a1}, {a2}, {a3}}}, {b}, keep", $scales, wgmma!(@turns $turns ", {turn_b}")),
                a0 = in(reg32) $it.a_words[0],
                a1 = in(reg32) $it.a_words[1],
                a2 = in(reg32) $it.a_words[2],
                a3 = in(reg32) $it.a_words[3],
            )
        }
    };
    (@turns true $operands:literal) => { $operands };
    // Assembly must name each of its operands.
    (@turns false $operands:literal) => { concat!(" /*", $operands, " */") };
    (@text $sums:ident, $it:ident, $shape:literal, $width:literal, [$($i:literal)*], $rest:expr, $($a:tt)*) => {
        asm!(
            "{{ .reg .pred keep; setp.ne.u32 keep, {adds}, 0;",
            concat!(
                "wgmma.mma_async.sync.aligned.m64n", $width, $shape,
                " {{{}", $(placeholder!($i),)* "}}, ", $rest, "; }}"
            ),
            inout(reg32) *$sums,
            $(inout(reg32) *$sums.add($i),)*
            $($a)*
            b = in(reg64) $it.b,
            adds = in(reg32) u32::from($it.adds),
            turn_b = const !B_IS_K_MAJOR as u32,
        )
    };
}

macro_rules! instructions {
    ($($ty:ty: $shape:literal, $scales:literal, $turns:tt;)*) => {$(
        impl Instructions for $ty {
            #[inline(always)]
            unsafe fn wgmma<A: Reads<Self>, const COLS: usize, const B_IS_K_MAJOR: bool>(
                sums: *mut u32,
                it: Operands,
            ) {
                // SAFETY: the caller's promise.
                unsafe {
                    if const { width::<Self>(COLS) == 8 } {
                        wgmma!(sums, it, $shape, $scales, $turns, 8: 1 2 3)
                    } else if const { width::<Self>(COLS) == 32 } {
                        wgmma!(sums, it, $shape, $scales, $turns, 32: 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
                    } else if const { width::<Self>(COLS) == 64 } {
                        wgmma!(sums, it, $shape, $scales, $turns, 64: 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15
                            16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31)
                    } else if const { width::<Self>(COLS) == 128 } {
                        wgmma!(sums, it, $shape, $scales, $turns, 128: 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15
                            16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38 39 40 41 42 43
                            44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63)
                    } else if const { width::<Self>(COLS) == 192 } {
                        wgmma!(sums, it, $shape, $scales, $turns, 192: 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15
                            16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38 39 40 41 42 43
                            44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64 65 66 67 68 69 70 71
                            72 73 74 75 76 77 78 79 80 81 82 83 84 85 86 87 88 89 90 91 92 93 94 95)
                    } else {
                        wgmma!(sums, it, $shape, $scales, $turns, 256: 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15
                            16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38 39 40 41 42 43
                            44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64 65 66 67 68 69 70 71
                            72 73 74 75 76 77 78 79 80 81 82 83 84 85 86 87 88 89 90 91 92 93 94 95 96 97 98 99
                            100 101 102 103 104 105 106 107 108 109 110 111 112 113 114 115 116 117 118 119 120
                            121 122 123 124 125 126 127)
                    }
                }
            }
        }
    )*};
}

instructions! {
    f16: "k16.f32.f16.f16", ", 1, 1", true;
    bf16: "k16.f32.bf16.bf16", ", 1, 1", true;
    Tf32: "k8.f32.tf32.tf32", ", 1, 1", false;
    E4m3: "k32.f32.e4m3.e4m3", ", 1, 1", false;
    E5m2: "k32.f32.e5m2.e5m2", ", 1, 1", false;
    i8: "k32.s32.s8.s8", "", false;
}

#[inline(always)]
pub fn pin(word: &mut u32) {
    // SAFETY: it does nothing.
    unsafe { asm!("/* {} */", inout(reg32) * word) };
}

macro_rules! orderings {
    ($($name:ident $text:literal)*) => {$(
        /// # Safety
        /// The warpgroup calls it together, on `sm_90a`.
        #[inline(always)]
        pub unsafe fn $name() {
            // SAFETY: the caller's promise.
            unsafe { asm!($text) };
        }
    )*};
}

orderings! {
    fence "wgmma.fence.sync.aligned;"
    commit "wgmma.commit_group.sync.aligned;"
    wait "wgmma.wait_group.sync.aligned 0;"
    finish_earlier "wgmma.wait_group.sync.aligned 1;"
}
