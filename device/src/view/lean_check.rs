//! Checks what a lean entry assumes, for all sizes around a small limit: whenever the host would choose
//! it, each thread gets the elements that the general entry would give it, and each element has one owner.

use std::vec::Vec;

use warpsmith_image::abi::KernelOptions;

use super::partition::{MatrixPartition, Partition};
use super::{Disjoint, DisjointMatrix, MatrixMut, RawMatrix, RawSlice, StridedMut};
use crate::param::Param;
use crate::position::{Dim3, Fit, NARROW_MAX, ThreadPosition};

/// The last size that is tried.
const PAST_LIMIT: usize = NARROW_MAX + 2;

/// A piece of a view.
pub trait Owned {
    fn addresses(self) -> Vec<*const u8>;
}

impl Owned for &mut u8 {
    fn addresses(self) -> Vec<*const u8> {
        Vec::from([&raw const *self])
    }
}

impl Owned for &mut [u8] {
    fn addresses(self) -> Vec<*const u8> {
        self.iter_mut().flat_map(Owned::addresses).collect()
    }
}

impl Owned for StridedMut<'_, u8> {
    fn addresses(mut self) -> Vec<*const u8> {
        self.iter_mut().flat_map(Owned::addresses).collect()
    }
}

impl Owned for MatrixMut<'_, u8> {
    fn addresses(mut self) -> Vec<*const u8> {
        self.iter_rows_mut().flat_map(Owned::addresses).collect()
    }
}

impl<'k, P: Partition<Piece<'k, u8>: Owned>> Owned for Disjoint<'k, u8, P> {
    fn addresses(self) -> Vec<*const u8> {
        self.into_iter().flat_map(|(_, piece)| piece.addresses()).collect()
    }
}

impl<'k, P: MatrixPartition<Piece<'k, u8>: Owned>> Owned for DisjointMatrix<'k, u8, P> {
    fn addresses(self) -> Vec<*const u8> {
        self.into_iter().flat_map(|(_, piece)| piece.addresses()).collect()
    }
}

/// The raw value of a view.
pub trait Shapes: Sized {
    /// One for each shape, with its number of elements. `data` has room for the largest.
    fn all(data: *mut u8) -> Vec<(Self, usize)>;
}

impl Shapes for RawSlice<u8> {
    fn all(data: *mut u8) -> Vec<(Self, usize)> {
        (0..=PAST_LIMIT).map(|len| (Self { data, len }, len)).collect()
    }
}

impl Shapes for RawMatrix<u8> {
    fn all(data: *mut u8) -> Vec<(Self, usize)> {
        let sizes =
            (0..=PAST_LIMIT).flat_map(|rows| (0..=PAST_LIMIT).map(move |cols| (rows, cols)));
        sizes
            .map(|(rows, cols)| (Self { data, rows, cols, stride: cols + rows % 2 }, rows * cols))
            .collect()
    }
}

pub fn check<V: Param<'static, Raw: Shapes> + Owned>() {
    let memory = std::vec![0; PAST_LIMIT * (PAST_LIMIT + 1)].leak();
    let shapes = &*V::Raw::all(memory.as_mut_ptr()).leak();
    let heights = 1..=if V::FLAGS & KernelOptions::PLANE != 0 { NARROW_MAX as u32 } else { 1 };
    let planes: Vec<_> =
        heights.flat_map(|y| (1..=NARROW_MAX as u32).map(move |x| [x, y, 1])).collect();
    let mut lean_launches = 0;
    for (&grid, &block) in
        planes.iter().flat_map(|grid| planes.iter().map(move |block| (grid, block)))
    {
        // The host also asks that the threads can be counted narrowly.
        if [grid, block].as_flattened().iter().product::<u32>() as usize > NARROW_MAX {
            continue;
        }
        let first = ThreadPosition::first(grid, block);
        for (raw, len) in shapes.iter().filter(|shape| V::is_lean(&shape.0, first)) {
            let mut owned = Vec::new();
            for position in threads(first) {
                // SAFETY: the memory has room for the shape, and one view of it is alive at a time.
                let [lean, general] = [Fit::Lean, Fit::Any].map(|fit| unsafe {
                    V::from_raw(raw, ThreadPosition { fit, ..position }).addresses()
                });
                assert_eq!(lean, general, "{len} elements at {position:?}");
                owned.extend(lean);
            }
            let count = owned.len();
            owned.sort();
            owned.dedup();
            assert_eq!(
                (count, owned.len()),
                (*len, *len),
                "a grid of {grid:?} and blocks of {block:?}"
            );
            lean_launches += usize::from(*len > 0);
        }
    }
    assert!(lean_launches > 50, "only {lean_launches} launches are lean");
}

fn threads(first: ThreadPosition) -> impl Iterator<Item = ThreadPosition> {
    let within =
        |size: Dim3| (0..size.y).flat_map(move |y| (0..size.x).map(move |x| Dim3 { x, y, z: 0 }));
    within(first.grid_dim).flat_map(move |block| {
        within(first.block_dim).map(move |thread| ThreadPosition { block, thread, ..first })
    })
}
