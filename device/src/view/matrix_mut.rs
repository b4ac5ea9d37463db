use core::marker::PhantomData;
use core::ops::{Index, IndexMut};

use super::{Matrix, RawMatrix, StridedMut};

/// A tile that one thread owns, indexed from its own corner as `m[(row, col)]`.
pub struct MatrixMut<'a, T>(RawMatrix<T>, PhantomData<&'a mut [T]>);

impl<T> MatrixMut<'_, T> {
    /// # Safety
    /// The rows do not overlap, and only this view uses them while it lives.
    #[inline(always)]
    pub(super) unsafe fn new(raw: RawMatrix<T>) -> Self {
        Self(raw, PhantomData)
    }

    /// The same elements, to read.
    #[inline(always)]
    pub fn as_matrix(&self) -> Matrix<'_, T> {
        // SAFETY: the borrow keeps this view from writing.
        unsafe { Matrix::from_parts(self.0) }
    }

    /// The number of rows.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.0.rows
    }

    /// The number of columns.
    #[inline(always)]
    pub fn cols(&self) -> usize {
        self.0.cols
    }

    /// The element at `row` and `col`, if there is one.
    #[inline(always)]
    pub fn get_mut(&mut self, row: usize, col: usize) -> Option<&mut T> {
        // SAFETY: the view owns its elements.
        self.0.get(row, col).map(|element| unsafe { &mut *element })
    }

    /// One row. Panics if there is none such.
    #[inline(always)]
    #[track_caller]
    pub fn row_mut(&mut self, row: usize) -> &mut [T] {
        // SAFETY: the view owns its elements.
        unsafe { &mut *self.0.row(row) }
    }

    /// One column. Panics if there is none such.
    #[inline(always)]
    #[track_caller]
    pub fn column_mut(&mut self, col: usize) -> StridedMut<'_, T> {
        // SAFETY: the view owns its elements.
        unsafe { StridedMut::new(self.0.checked_column(col)) }
    }

    /// The rows in order.
    #[inline(always)]
    pub fn iter_rows_mut(
        &mut self,
    ) -> impl DoubleEndedIterator<Item = &mut [T]> + ExactSizeIterator {
        let cols = self.cols();
        // SAFETY: the view owns its rows, which do not overlap, and each comes once.
        self.0
            .column(0)
            .iter()
            .map(move |row| unsafe { core::slice::from_raw_parts_mut(row, cols) })
    }
}

impl<T> Index<(usize, usize)> for MatrixMut<'_, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, (row, col): (usize, usize)) -> &T {
        // SAFETY: the view owns its elements.
        unsafe { &*self.0.index(row, col) }
    }
}

impl<T> IndexMut<(usize, usize)> for MatrixMut<'_, T> {
    #[inline(always)]
    fn index_mut(&mut self, (row, col): (usize, usize)) -> &mut T {
        // SAFETY: the view owns its elements.
        unsafe { &mut *self.0.index(row, col) }
    }
}
