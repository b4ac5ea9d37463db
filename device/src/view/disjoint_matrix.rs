use core::marker::PhantomData;

use warpsmith_image::abi::{KernelOptions, ParamKind};

use super::partition::sealed::Sealed;
use super::partition::{
    BlockRows, BlockTiles, Columns, Elements, Partition, Rows, Tiles, WarpRows, pieces,
};
use super::{Disjoint, MatrixMut, StridedMut};
use crate::Plain;
use crate::grid_stride::{Coverage, GridStride, GridStride2d};
use crate::param::{Param, RawMatrix, SafeParam};
use crate::position::ThreadPosition;

/// A matrix that a kernel writes, each element from exactly one thread, whatever the launch shape.
/// The host fixes its shape with `buffer.matrix_mut(rows, cols)`.
///
/// Iterating gives this thread's own pieces with their positions. By default they are elements,
/// best launched over `[cols, rows]`; `P` picks another [`partition`](crate::partition).
pub struct DisjointMatrix<'k, T, P = Elements> {
    raw: RawMatrix<T>,
    position: ThreadPosition,
    borrow: PhantomData<(&'k mut [T], P)>,
}

/// A way to share out a [`DisjointMatrix`]. It is sealed.
pub trait MatrixPartition: Sealed + Sized + 'static {
    /// What a thread gets.
    type Piece<'k, T: 'k>;
    /// Where a piece starts: a row, a column, or both.
    type Position;
    #[doc(hidden)]
    type Turns: Coverage;

    /// The pieces that fall to `position`. No element is in those of two threads.
    #[doc(hidden)]
    fn turns(rows: usize, cols: usize, position: ThreadPosition) -> Self::Turns;

    /// # Safety
    /// `turns` are `whole`'s, and their pieces are not in use.
    #[doc(hidden)]
    unsafe fn next<'k, T>(
        whole: &DisjointMatrix<'k, T, Self>,
        turns: &mut Self::Turns,
    ) -> Next<'k, T, Self>;

    #[doc(hidden)]
    #[inline(always)]
    fn fits_exactly(_rows: usize, _cols: usize, _last: ThreadPosition) -> bool {
        false
    }
}

type Next<'k, T, P> =
    Option<(<P as MatrixPartition>::Position, <P as MatrixPartition>::Piece<'k, T>)>;

impl<'k, T, P: MatrixPartition> DisjointMatrix<'k, T, P> {
    /// # Safety
    /// As for [`Disjoint::new`], and the rows do not overlap.
    #[inline(always)]
    unsafe fn new(raw: RawMatrix<T>, position: ThreadPosition) -> Self {
        Self { raw, position, borrow: PhantomData }
    }

    /// The rows of the whole matrix.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.raw.rows
    }

    /// The columns of the whole matrix.
    #[inline(always)]
    pub fn cols(&self) -> usize {
        self.raw.cols
    }

    /// The elements from the start of one row to the start of the next.
    #[inline(always)]
    pub fn stride(&self) -> usize {
        self.raw.stride
    }

    /// The address of the first element of all.
    #[inline(always)]
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.raw.data
    }

    /// This thread's pieces, leaving the view for another pass.
    #[inline(always)]
    pub fn iter_mut(&mut self) -> MatrixPieces<'_, T, P> {
        // SAFETY: the new view stands in for this one while it is borrowed.
        unsafe { DisjointMatrix::new(self.raw, self.position) }.into_iter()
    }

    /// This thread's first piece, for a launch that has a thread for each.
    #[inline(always)]
    pub fn mine(&mut self) -> Option<(P::Position, P::Piece<'_, T>)> {
        self.iter_mut().next()
    }
}

/// One thread's pieces of a [`DisjointMatrix`], each with its position.
pub struct MatrixPieces<'k, T, P: MatrixPartition> {
    whole: DisjointMatrix<'k, T, P>,
    turns: P::Turns,
}

impl<'k, T, P: MatrixPartition> IntoIterator for DisjointMatrix<'k, T, P> {
    type Item = (P::Position, P::Piece<'k, T>);
    type IntoIter = MatrixPieces<'k, T, P>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        MatrixPieces { turns: P::turns(self.raw.rows, self.raw.cols, self.position), whole: self }
    }
}

impl<'k, T, P: MatrixPartition> Iterator for MatrixPieces<'k, T, P> {
    type Item = (P::Position, P::Piece<'k, T>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        // SAFETY: each turn comes once.
        unsafe { P::next(&self.whole, &mut self.turns) }
    }
}

// SAFETY: the partition gives each element to one thread.
#[diagnostic::do_not_recommend]
unsafe impl<'k, T: Plain, P: MatrixPartition> Param<'k> for DisjointMatrix<'k, T, P> {
    type Raw = RawMatrix<T>;
    type Data = T;
    const KIND: ParamKind = ParamKind::Exclusive;
    const FLAGS: u32 = KernelOptions::PLANE;

    #[inline(always)]
    unsafe fn from_raw(raw: &'k Self::Raw, position: ThreadPosition) -> Self {
        // SAFETY: the host lent the elements mutably and checked the shape.
        unsafe { Self::new(raw.narrow(position), position) }
    }

    #[inline(always)]
    fn is_lean(raw: &Self::Raw, first: ThreadPosition) -> bool {
        raw.is_narrow() && P::turns(raw.rows, raw.cols, first).are_lean()
    }

    #[inline(always)]
    fn fits_exactly(raw: &Self::Raw, last: ThreadPosition) -> bool {
        P::fits_exactly(raw.rows, raw.cols, last)
    }
}

// SAFETY: as above.
unsafe impl<T, P> SafeParam for DisjointMatrix<'_, T, P> {}

/// Implements a partition by its turns, and by the piece for one turn.
macro_rules! partitions {
    ($(
        impl[$($generics:tt)*] $name:ty: $start:ty => $piece:ty, $turns_type:ty {
            |$rows:pat_param, $cols:pat_param, $position:ident| $turns:expr;
            |$whole:ident, $turn:pat_param| $next:expr;
            $($rest:tt)*
        }
    )*) => {$(
        impl<$($generics)*> MatrixPartition for $name {
            type Piece<'k, T: 'k> = $piece;
            type Position = $start;
            type Turns = $turns_type;

            #[inline(always)]
            fn turns($rows: usize, $cols: usize, $position: ThreadPosition) -> Self::Turns {
                $turns
            }

            #[inline(always)]
            unsafe fn next<'k, T>($whole: &DisjointMatrix<'k, T, Self>, turns: &mut Self::Turns) -> Next<'k, T, Self> {
                let $turn = turns.take()?;
                // SAFETY: a turn's piece starts in bounds, is clipped to the matrix, and falls to
                // this thread alone, or to the threads that the piece's own position counts.
                Some(unsafe { $next })
            }

            $($rest)*
        }
    )*};
}

partitions! {
    impl[] Elements: (usize, usize) => &'k mut T, GridStride2d {
        |rows, cols, position| {
            let (down, across) = position.thread_plane();
            GridStride2d::new(GridStride::new(down, rows, position.fit), GridStride::new(across, cols, position.fit))
        };
        |whole, (row, col)| ((row, col), &mut *whole.raw.at(row, col));

        #[inline(always)]
        fn fits_exactly(rows: usize, cols: usize, last: ThreadPosition) -> bool {
            let (down, across) = last.thread_plane();
            down.fits_exactly(rows) && across.fits_exactly(cols)
        }
    }

    impl[] Rows: usize => &'k mut [T], GridStride {
        |rows, _, position| GridStride::new(position.threads(), rows, position.fit);
        |whole, row| (row, core::slice::from_raw_parts_mut(whole.raw.at(row, 0), whole.raw.cols));
    }

    impl[] Columns: usize => StridedMut<'k, T>, GridStride {
        |_, cols, position| GridStride::new(position.threads(), cols, position.fit);
        |whole, col| (col, StridedMut::new(whole.raw.column(col)));
    }

    impl[const ROWS: usize, const COLS: usize] Tiles<ROWS, COLS>: (usize, usize) => MatrixMut<'k, T>, GridStride2d {
        |rows, cols, position| <Elements as MatrixPartition>::turns(pieces::<ROWS>(rows), pieces::<COLS>(cols), position);
        |whole, (down, across)| {
            let (row, col) = (down * ROWS, across * COLS);
            ((row, col), MatrixMut::new(whole.raw.tile_within(row, col, ROWS, COLS)))
        };
    }

    impl[P: Partition] WarpRows<P>: usize => Disjoint<'k, T, P>, GridStride {
        |rows, _, position| GridStride::new(position.warps_as_blocks().blocks(), rows, position.fit);
        |whole, row| {
            let lanes = whole.position.warps_as_blocks().within_block();
            (row, Disjoint::new(whole.raw.at(row, 0), whole.raw.cols, lanes))
        };
    }

    impl[P: Partition] BlockRows<P>: usize => Disjoint<'k, T, P>, GridStride {
        |rows, _, position| GridStride::new(position.blocks(), rows, position.fit);
        |whole, row| (row, Disjoint::new(whole.raw.at(row, 0), whole.raw.cols, whole.position.within_block()));
    }

    impl[const ROWS: usize, const COLS: usize, P: MatrixPartition]
        BlockTiles<ROWS, COLS, P>: (usize, usize) => DisjointMatrix<'k, T, P>, GridStride2d
    {
        |rows, cols, position| {
            let (down, across) = position.block_plane();
            GridStride2d::new(GridStride::new(down, pieces::<ROWS>(rows), position.fit), GridStride::new(across, pieces::<COLS>(cols), position.fit))
        };
        |whole, (down, across)| {
            let (row, col) = (down * ROWS, across * COLS);
            let tile = whole.raw.tile_within(row, col, ROWS, COLS);
            ((row, col), DisjointMatrix::new(tile, whole.position.within_block()))
        };
    }
}
