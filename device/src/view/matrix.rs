use core::marker::PhantomData;
use core::ops::Index;

use warpsmith_image::abi::ParamKind;

use super::partition::pieces;
use super::{RawMatrix, Strided};
use crate::Plain;
use crate::param::{Param, SafeParam};
use crate::position::ThreadPosition;

/// A row-major matrix to read, as `m[(row, col)]` or `m[row][col]`. The host passes
/// `buffer.matrix(rows, cols)`, and the launch checks the shape, so its iterators check nothing.
pub struct Matrix<'a, T>(RawMatrix<T>, PhantomData<&'a [T]>);

impl<T> Copy for Matrix<'_, T> {}
impl<T> Clone for Matrix<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, T> Matrix<'a, T> {
    /// Views `elements` as `rows` rows of `cols`.
    ///
    /// # Panics
    /// Unless there are exactly that many elements.
    #[inline(always)]
    #[track_caller]
    pub fn new(elements: &'a [T], rows: usize, cols: usize) -> Self {
        let fits = rows.checked_mul(cols) == Some(elements.len());
        assert!(
            fits && rows.max(cols) <= isize::MAX as usize,
            "a {rows} x {cols} matrix cannot have {} elements",
            elements.len()
        );
        Self(
            RawMatrix { data: elements.as_ptr().cast_mut(), rows, cols, stride: cols },
            PhantomData,
        )
    }

    /// # Safety
    /// The elements can be read for `'a`.
    #[inline(always)]
    pub(super) unsafe fn from_parts(raw: RawMatrix<T>) -> Self {
        Self(raw, PhantomData)
    }

    /// The number of rows.
    #[inline(always)]
    pub fn rows(self) -> usize {
        self.0.rows
    }

    /// The number of columns.
    #[inline(always)]
    pub fn cols(self) -> usize {
        self.0.cols
    }

    /// The elements from the start of one row to the start of the next.
    #[inline(always)]
    pub fn stride(self) -> usize {
        self.0.stride
    }

    /// The address of the first element.
    #[inline(always)]
    pub fn as_ptr(self) -> *const T {
        self.0.data
    }

    /// The element at `row` and `col`, if there is one.
    #[inline(always)]
    pub fn get(self, row: usize, col: usize) -> Option<&'a T> {
        // SAFETY: the view borrows its elements.
        self.0.get(row, col).map(|element| unsafe { &*element })
    }

    /// One row. Panics if there is none such.
    #[inline(always)]
    #[track_caller]
    pub fn row(self, row: usize) -> &'a [T] {
        // SAFETY: the view borrows its elements.
        unsafe { &*self.0.row(row) }
    }

    /// One column. Panics if there is none such.
    #[inline(always)]
    #[track_caller]
    pub fn column(self, col: usize) -> Strided<'a, T> {
        // SAFETY: the view borrows its elements.
        unsafe { Strided::from_raw(self.0.checked_column(col)) }
    }

    /// The part of at most `rows` by `cols` that starts at `(row, col)`: smaller at an edge, and
    /// empty beyond it.
    #[inline(always)]
    pub fn tile(self, (row, col): (usize, usize), rows: usize, cols: usize) -> Self {
        Self(self.0.tile(row, col, rows, cols), PhantomData)
    }

    /// The rows in order.
    #[inline(always)]
    pub fn iter_rows(self) -> impl DoubleEndedIterator<Item = &'a [T]> + ExactSizeIterator + Clone {
        // SAFETY: the view borrows its rows.
        self.0
            .column(0)
            .iter()
            .map(move |row| unsafe { core::slice::from_raw_parts(row, self.cols()) })
    }

    /// The columns in order.
    #[inline(always)]
    pub fn iter_columns(
        self,
    ) -> impl DoubleEndedIterator<Item = Strided<'a, T>> + ExactSizeIterator + Clone {
        // SAFETY: the view borrows its columns.
        (0..self.cols()).map(move |col| unsafe { Strided::from_raw(self.0.column(col)) })
    }

    /// The tiles of `ROWS` by `COLS` that cover the matrix, row by row, each with its position.
    #[inline(always)]
    pub fn tiles<const ROWS: usize, const COLS: usize>(
        self,
    ) -> impl Iterator<Item = ((usize, usize), Self)> {
        (0..pieces::<ROWS>(self.rows())).flat_map(move |down| {
            (0..pieces::<COLS>(self.cols())).map(move |across| {
                let at = (down * ROWS, across * COLS);
                (at, self.tile(at, ROWS, COLS))
            })
        })
    }
}

impl<T> Index<(usize, usize)> for Matrix<'_, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, (row, col): (usize, usize)) -> &T {
        // SAFETY: the view borrows its elements.
        unsafe { &*self.0.index(row, col) }
    }
}

impl<T> Index<usize> for Matrix<'_, T> {
    type Output = [T];

    #[inline(always)]
    fn index(&self, row: usize) -> &[T] {
        self.row(row)
    }
}

// SAFETY: it only reads.
#[diagnostic::do_not_recommend]
unsafe impl<'k, T: Plain> Param<'k> for Matrix<'k, T> {
    type Raw = RawMatrix<T>;
    type Data = T;
    const KIND: ParamKind = ParamKind::Read;

    #[inline(always)]
    unsafe fn from_raw(raw: &'k Self::Raw, position: ThreadPosition) -> Self {
        Self(raw.narrow(position), PhantomData)
    }

    #[inline(always)]
    fn is_lean(raw: &Self::Raw, _: ThreadPosition) -> bool {
        raw.is_narrow()
    }
}

// SAFETY: the host checked the shape, and its borrow keeps writers away.
unsafe impl<T> SafeParam for Matrix<'_, T> {}
