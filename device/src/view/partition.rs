//! The ways in which a [`Disjoint`](crate::Disjoint) or a
//! [`DisjointMatrix`](crate::DisjointMatrix) is shared out among threads.
//!
//! The partition is part of the parameter's type, so threads cannot disagree on it. Each hands its
//! pieces out in turn, and goes round again if there are more pieces than takers.
//!
//! A partition for a block or a warp gives all its threads the same pieces, so barriers may stand
//! in the loop over them. Each piece is a view that `P` shares out further, among those threads.

use core::marker::PhantomData;

pub use super::disjoint::{Partition, Pieces};
pub use super::disjoint_matrix::{MatrixPartition, MatrixPieces};

/// An element to a thread: `(index, &mut T)`, or in a matrix `((row, col), &mut T)`, with a
/// launch's `x` along the row. Threads that lie beyond the row's end wrap round to further rows.
pub enum Elements {}

/// `N` neighbouring elements to a thread: `(start, &mut [T])`. The last chunk may be shorter.
pub enum Chunks<const N: usize> {}

/// An element to a block, whose first thread gets `(index, &mut T)`.
pub enum PerBlock {}

/// `N` neighbouring elements to a block: `(start, Disjoint<T, P>)`. The last chunk may be shorter.
pub struct BlockChunks<const N: usize, P = Elements>(PhantomData<P>);

/// A row to a thread: `(row, &mut [T])`.
pub enum Rows {}

/// A column to a thread: `(col, StridedMut<T>)`.
pub enum Columns {}

/// A tile to a thread: `((row, col), MatrixMut<T>)`. Tiles at the edges may be smaller.
pub enum Tiles<const ROWS: usize, const COLS: usize> {}

/// A row to a warp: `(row, Disjoint<T, P>)`.
pub struct WarpRows<P = Elements>(PhantomData<P>);

/// A row to a block: `(row, Disjoint<T, P>)`.
pub struct BlockRows<P = Elements>(PhantomData<P>);

/// A tile to a block: `((row, col), DisjointMatrix<T, P>)`. Tiles at the edges may be smaller.
pub struct BlockTiles<const ROWS: usize, const COLS: usize, P = Elements>(PhantomData<P>);

pub(super) mod sealed {
    use super::*;

    /// The views trust a partition to give no element to two threads.
    pub trait Sealed {}

    /// Each partition comes with the views by which a test checks its lean launches.
    macro_rules! partitions {
        ($([$($generics:tt)*] $partition:ty, $test:ident: $($view:ty),+;)*) => {$(
            impl<$($generics)*> Sealed for $partition {}

            #[test]
            fn $test() {
                use crate::view::{lean_check::check, *};
                $(check::<$view>();)+
            }
        )*};
    }

    partitions! {
        [] Elements, elements: Disjoint<u8>, DisjointMatrix<u8>;
        [const N: usize] Chunks<N>, chunks: Disjoint<u8, Chunks<3>>;
        [] PerBlock, per_block: Disjoint<u8, PerBlock>;
        [const N: usize, P] BlockChunks<N, P>, block_chunks: Disjoint<u8, BlockChunks<5, Chunks<2>>>;
        [] Rows, rows: DisjointMatrix<u8, Rows>;
        [] Columns, columns: DisjointMatrix<u8, Columns>;
        [const R: usize, const C: usize] Tiles<R, C>, tiles: DisjointMatrix<u8, Tiles<2, 3>>;
        [P] WarpRows<P>, warp_rows: DisjointMatrix<u8, WarpRows>;
        [P] BlockRows<P>, block_rows: DisjointMatrix<u8, BlockRows>;
        [const R: usize, const C: usize, P] BlockTiles<R, C, P>, block_tiles:
            DisjointMatrix<u8, BlockTiles<3, 2>>;
    }
}

/// The pieces of `N` elements that cover `len`.
#[inline(always)]
#[expect(clippy::manual_div_ceil, reason = "`len` is at most `isize::MAX`, and this is cheaper")]
pub(super) fn pieces<const N: usize>(len: usize) -> usize {
    const { assert!(N > 0 && N <= u32::MAX as usize, "a chunk or a tile cannot have this size") };
    (len + (N - 1)) / N
}
