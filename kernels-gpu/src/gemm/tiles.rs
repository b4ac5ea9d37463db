//! The product on tensor cores.

#![forbid(unsafe_code)]

use warpsmith_device::prelude::*;
use warpsmith_device::tile::{Factor, Memory, Patches, Tile, has_warpgroups};

use super::Layout;
use super::inputs::{Inputs, STAGES};
use super::sides::{Side, Sides};
use super::types::{Output, Sum};

/// The panels of 128 bytes that may be on their way out.
pub const PANELS: usize = 2;

/// Whether a tiling takes a left factor whose depth runs down its stored columns. Each way of storing the
/// factors needs code of its own, so only the most useful tilings do.
pub const fn turns_left(rows: usize, cols: usize) -> bool {
    (rows == 128 && cols != 192) || !turns_right(cols)
}

/// The same for the right factor, of which `wgmma` turns only whole panels.
pub const fn turns_right(cols: usize) -> bool {
    cols >= 64
}

/// `c = epilogue(a * b)` for each batch. The depth runs along the rows of 8-bit factors.
///
/// Batch `i` sums over `steps` of `DEPTH` from step `i * skew` on, so batches can be the parts of one product.
/// If `ARCH` is 90, the code is only for `wgmma`. If it is 75, it is for other tensor cores, and if 0, for any device.
/// Those two need a block for each patch.
#[kernel(tile_rows = ROWS, min_blocks = if ARCH == 90 { 1 } else { 2 }, overlap)]
pub fn gemm<
    T: Factor<Sum: Sum>,
    O: Output<T::Sum>,
    S: Sides<E>,
    E: Plain,
    const ROWS: usize,
    const COLS: usize,
    const DEPTH: usize,
    const ARCH: u32,
>(
    a: Tensor<T, 3>,
    b: Tensor<T, 3>,
    layout: Layout,
    steps: u32,
    skew: u32,
    epilogue: E,
    side: &[f32],
    first: Tensor<<S::A as Side>::Element, 3>,
    second: Tensor<<S::B as Side>::Element, 3>,
    third: Tensor<<S::C as Side>::Element, 3>,
    c: DisjointTensor<O, 3, Patches<ROWS, COLS, 8>>,
) {
    // This leaves the rest out of each build that never runs it.
    if const { ARCH > 0 && !cfg!(target_arch = "nvptx64") }
        || (cfg!(target_arch = "nvptx64") && has_warpgroups() != (ARCH == 90))
    {
        panic!("this tiling is not for this device");
    }
    assert!(steps > 0, "a product has at least one step");
    let inputs = Inputs::<S, E> { epilogue, side, first, second, third };
    let mut memory = Memory::take();
    let (mut outlet, mut rest) = (memory.outlet::<PANELS>(), None);
    inputs.reserve::<ROWS, COLS>(&mut memory, (ROWS + COLS) * DEPTH * size_of::<T>());
    for (corner @ [batch, top, left], out) in c {
        let start = (batch as u32).wrapping_mul(skew);
        let depths = (0..steps).map(move |step| start.wrapping_add(step) as usize * DEPTH);
        let a_along = move |k| a.patch::<ROWS, DEPTH>([batch, top, k]);
        let a_across = move |k| a.patch::<DEPTH, ROWS>([batch, k, top]);
        let b_along = move |k| b.patch::<COLS, DEPTH>([batch, left, k]);
        let b_across = move |k| b.patch::<DEPTH, COLS>([batch, k, left]);
        let (mut sums, mut step) = (Tile::<T::Sum, ROWS, COLS>::zeros(), 0);
        macro_rules! multiply {
            ($a:ident, $b:ident, |$tiles:pat_param| $($factor:expr),*) => {
                memory.pipeline(STAGES, depths.map(move |k| ($a(k), $b(k)))).add_products(
                    &mut sums,
                    #[inline(always)]
                    |$tiles, sums| {
                        let added = sums.add_product($($factor),*);
                        step += 1;
                        // By now the L2 cache has taken the first part of every block's last tile.
                        if step == steps.min(2) {
                            outlet.store_rest(rest.take());
                        }
                        added
                    },
                )
            };
        }
        if const { size_of::<T>() == 1 || !turns_left(ROWS, COLS) } || layout.a_k_major {
            if const { size_of::<T>() == 1 || !turns_right(COLS) } || layout.b_k_major {
                multiply!(a_along, b_along, |(a, b)| a, b.t());
            } else {
                multiply!(a_along, b_across, |(a, b)| a, b);
            }
        } else if const { !turns_right(COLS) } || layout.b_k_major {
            multiply!(a_across, b_along, |(a, b)| a.t(), b.t());
        } else {
            multiply!(a_across, b_across, |(a, b)| a.t(), b);
        }
        let values = inputs.finish_tile(&mut memory, corner, &out, sums);
        rest = outlet.store_some(out, values);
        // Around a loop, compilers would hold the result's addresses in registers through the products.
        if const { ARCH < 90 } {
            break;
        }
    }
    outlet.store_rest(rest);
}
