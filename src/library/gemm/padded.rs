//! Copies of matrices whose rows the tensor cores cannot load as they lie.

use super::Stored;
use crate::library::Moves;
use crate::{AnyBits, DeviceBuffer, DeviceSlice, DeviceSliceMut, Enqueue, Plain, Result, Shaped};

/// The bytes to which the tensor cores' copies need each row aligned.
pub(super) const ALIGN: usize = 16;
pub(super) const CACHE_LINE: usize = 128;

/// Whether each row is aligned to `bytes`, both at its start and `end` elements on.
pub(super) fn is_aligned<T: Plain>(
    matrix: Stored<DeviceSlice<'_, T>>,
    end: usize,
    bytes: usize,
) -> bool {
    let pitch = (matrix.stride.unwrap_or(matrix.cols) | end).wrapping_mul(size_of::<T>());
    (matrix.memory.as_ptr().addr() | pitch).is_multiple_of(bytes)
}

/// The stride of a copy. Whole cache lines load faster than the least alignment would.
pub(super) fn stride_for<T>(cols: usize) -> usize {
    cols.next_multiple_of(CACHE_LINE / size_of::<T>())
}

/// A copy of a matrix, with aligned rows.
pub(super) struct Padded<T: Plain> {
    pub buffer: DeviceBuffer<T>,
    rows: usize,
    cols: usize,
    pub stride: usize,
}

impl<T: AnyBits> Padded<T> {
    fn new(on: &impl Enqueue, rows: usize, cols: usize) -> Result<Self> {
        let stride = stride_for::<T>(cols);
        Ok(Self { buffer: on.scratch(rows.saturating_mul(stride))?, rows, cols, stride })
    }

    /// A copy, unless each row is aligned both at its start and `end` elements on.
    pub fn if_needed(
        on: &impl Enqueue,
        matrix: Stored<DeviceSlice<'_, T>>,
        end: usize,
    ) -> Result<Option<Self>> {
        if is_aligned(matrix, end, ALIGN) {
            return Ok(None);
        }
        if matrix.stride.is_some_and(|stride| stride < matrix.cols) {
            // A copy refuses rows that overlap, but a transposition takes them.
            return Self::transpose_of(on, Self::transpose_of(on, matrix)?.stored()).map(Some);
        }
        let mut copy = Self::new(on, matrix.rows, matrix.cols)?;
        on.copy_2d(matrix.shaped(), copy.target())?;
        Ok(Some(copy))
    }

    pub fn transpose_of(on: &impl Enqueue, matrix: Stored<DeviceSlice<'_, T>>) -> Result<Self> {
        let mut copy = Self::new(on, matrix.cols, matrix.rows)?;
        on.transpose(matrix.shaped(), copy.target())?;
        Ok(copy)
    }

    fn target(&mut self) -> Shaped<DeviceSliceMut<'_, T>> {
        self.buffer.matrix_mut(self.rows, self.cols).stride(self.stride)
    }

    pub fn stored(&self) -> Stored<DeviceSlice<'_, T>> {
        let Self { rows, cols, stride, .. } = *self;
        Stored { memory: self.buffer.as_slice(), rows, cols, stride: Some(stride) }
    }
}
