//! The threads that are far from every edge of a kernel's arrays.
//!
//! A stencil tests for the edges, and has bounds checks behind those tests, so its loop does not
//! vectorise. These threads run a copy of it in which the optimiser knows how far away the edges are.
//! Which sizes count as edges decides only the speed: nothing is assumed that was not tested.

use core::hint::assert_unchecked;
use core::mem::offset_of;
use core::ops::Range;

use warpsmith_image::abi::{KernelOptions, ParamInfo, ParamKind};

use crate::kernel::{Args, Kernel};
use crate::position::ThreadPosition;
use crate::view::TensorArg;

/// The widest reach of a stencil that gains.
const MARGIN: usize = 4;
/// Launches have no more threads than this.
const LIMIT: usize = 1 << 62;
/// The word at which a tensor's shape starts.
const SHAPE: usize = offset_of!(TensorArg<u8, 1>, shape) / size_of::<usize>();

/// Those of a row's `len` threads, from `first` on, that are in the interior.
///
/// # Safety
/// `args` came from a call of `K`, which has [`axes`].
#[inline(always)]
pub(super) unsafe fn threads<K: Kernel>(
    args: Args<'_>,
    first: ThreadPosition,
    len: u32,
) -> Range<u32> {
    #[cfg(target_arch = "x86_64")]
    if !std::is_x86_feature_detected!("avx2") {
        return 0..0;
    }
    let (axes, at, mut ends) = (axes::<K>(), coordinates::<K>(first), [LIMIT; 3]);
    // SAFETY: the caller's promise.
    unsafe {
        each_size::<K>(args, |axis, size, is_null| {
            ends[axis] = if is_null { 0 } else { ends[axis].min(size) };
        });
    }
    let inside = |axis: usize| MARGIN..ends[axis].saturating_sub(MARGIN);
    if !(1..axes).all(|axis| inside(axis).contains(&at[axis])) {
        return 0..0;
    }
    let thread = |x: usize| x.saturating_sub(at[0]).min(len as usize) as u32;
    let end = thread(inside(0).end);
    thread(MARGIN).min(end)..end
}

/// # Safety
/// `args` came from a call of `K`, and `position` is one of [`threads`].
#[inline(always)]
pub(super) unsafe fn assume<K: Kernel>(args: Args<'_>, position: ThreadPosition) {
    let at = coordinates::<K>(position);
    // SAFETY: `threads` has tested each of these.
    unsafe {
        each_size::<K>(args, |axis, size, is_null| {
            assert_unchecked(!is_null);
            assert_unchecked(at[axis] >= MARGIN);
            assert_unchecked(at[axis] < LIMIT);
            assert_unchecked(at[axis].unchecked_add(MARGIN) < size);
        });
    }
}

/// How many axes the kernel's views are shared out along; 0 if there are none, or they differ.
pub(super) const fn axes<K: Kernel>() -> usize {
    match K::OPTIONS.flags & (KernelOptions::LINE | KernelOptions::PLANE | KernelOptions::SPACE) {
        KernelOptions::LINE => 1,
        KernelOptions::PLANE => 2,
        KernelOptions::SPACE => 3,
        _ => 0,
    }
}

/// The index of the thread's element along each axis, computed as the views compute it.
#[inline(always)]
fn coordinates<K: Kernel>(position: ThreadPosition) -> [usize; 3] {
    if const { writes_tensor(K::PARAMS) } {
        let [x, y, z] = position.thread_space();
        [x.index, y.index, z.index]
    } else if const { axes::<K>() == 1 } {
        [position.threads().index, 0, 0]
    } else {
        let (y, x) = position.thread_plane();
        [x.index, y.index, 0]
    }
}

const fn writes_tensor(params: &[ParamInfo]) -> bool {
    let [first, rest @ ..] = params else { return false };
    let is_tensor = first.size as usize >= size_of::<TensorArg<u8, 1>>();
    (is_tensor && matches!(first.kind, ParamKind::Exclusive)) || writes_tensor(rest)
}

/// Calls `f` with the axis of each size among the first parameters, the size, and whether it is that
/// of an array at a null address, which an `Option` of a reference would test for.
///
/// # Safety
/// `args` came from a call of `K`.
#[inline(always)]
unsafe fn each_size<K: Kernel>(args: Args<'_>, mut f: impl FnMut(usize, usize, bool)) {
    // LLVM would unroll a loop only after the passes that need the sizes.
    macro_rules! unrolled {
        ($($index:literal)*) => {$(
            unrolled!($index: 0 1 2);
        )*};
        ($index:literal: $($axis:literal)*) => {$(
            // rustc generates no code behind a constant `false`, as it would behind a `None`.
            if const { size_at(K::PARAMS, $index, $axis, axes::<K>()).is_some() }
                && let Some(word) = const { size_at(K::PARAMS, $index, $axis, axes::<K>()) }
            {
                // SAFETY: the parameter is a `usize`, or an address followed by such.
                unsafe {
                    let is_null = word > 0 && args.raw::<*const u8>($index).is_null();
                    f($axis, args.word($index, word), is_null);
                }
            }
        )*};
    }
    unrolled!(0 1 2 3 4 5 6 7 8 9 10 11);
}

/// Which word of a parameter is its size along `axis`, if it has as many `axes` as the kernel.
const fn size_at(params: &[ParamInfo], index: usize, axis: usize, axes: usize) -> Option<usize> {
    if index >= params.len() || axis >= axes {
        return None;
    }
    let ParamInfo { name, ty, kind, size, .. } = params[index];
    match (kind, size as usize / size_of::<usize>(), axes) {
        (ParamKind::Value, 1, _) if matches!(ty.name.as_str().as_bytes(), b"usize") => {
            if names_size(name.as_str(), axis, axes) { Some(0) } else { None }
        }
        (ParamKind::Value | ParamKind::Constant, ..) => None,
        // A slice's length, or a matrix's rows and columns.
        (_, 2, 1) | (_, 4, 2) => Some(axes - axis),
        // A tensor's shape, which its strides follow.
        (_, words, _) if words == SHAPE + 2 * axes => Some(SHAPE + axes - 1 - axis),
        _ => None,
    }
}

/// Only its name tells a size from the other numbers, which may be too small to leave an interior.
const fn names_size(name: &str, axis: usize, axes: usize) -> bool {
    matches!(
        (name.as_bytes(), axis, axes),
        (b"n", ..)
            | (b"len", _, 1)
            | (b"cols" | b"columns" | b"width" | b"w" | b"nx", 0, 2..)
            | (b"rows" | b"height" | b"h" | b"ny", 1, _)
            | (b"depth" | b"nz", 2, _)
    )
}
