//! The matrices of a product, each of which may be a batch of them.

use warpsmith_kernels::gemm::simple::{Run, pack};

use crate::library::Moves;
use crate::{
    AnyBits, DeviceBuffer, DeviceSlice, DeviceSliceMut, Enqueue, Plain, Readable, Result, Shaped,
    ShapedTensor, Writable,
};

/// The bytes to which the tensor cores' copies need each row aligned.
pub(super) const ALIGN: usize = 16;
pub(super) const CACHE_LINE: usize = 128;

/// One side of a product: `buffer.matrix(rows, cols)`, `buffer.tensor([batches, rows, cols])`, or either
/// [`transposed`].
#[derive(Clone, Copy)]
pub struct Factor<'a, T>(pub(super) Input<'a, T>);

impl<'a, B: Readable<'a>> From<Shaped<B>> for Factor<'a, B::Item> {
    fn from(matrix: Shaped<B>) -> Self {
        Self(Batch::of_one(matrix, DeviceSlice::from_readable))
    }
}

impl<'a, B: Readable<'a>> From<ShapedTensor<B, 3>> for Factor<'a, B::Item> {
    fn from(tensor: ShapedTensor<B, 3>) -> Self {
        Self(Batch::new(tensor.map(DeviceSlice::from_readable)))
    }
}

/// The transpose of a matrix, or of each in a batch, as a factor. Nothing is copied.
pub fn transposed<'a, T>(matrix: impl Into<Factor<'a, T>>) -> Factor<'a, T> {
    Factor(matrix.into().0.transposed())
}

/// Where a product goes: `buffer.matrix_mut(rows, cols)` or `buffer.tensor_mut([batches, rows, cols])`.
pub struct Target<'a, T>(pub(super) Output<'a, T>);

impl<'a, B: Writable<'a>> From<Shaped<B>> for Target<'a, B::Item> {
    fn from(matrix: Shaped<B>) -> Self {
        Self(Batch::of_one(matrix, DeviceSliceMut::from_writable))
    }
}

impl<'a, B: Writable<'a>> From<ShapedTensor<B, 3>> for Target<'a, B::Item> {
    fn from(tensor: ShapedTensor<B, 3>) -> Self {
        Self(Batch::new(tensor.map(DeviceSliceMut::from_writable)))
    }
}

/// A tensor of `[batch, row, column]` whose parts can be seen.
#[derive(Clone, Copy)]
pub struct Batch<M> {
    pub(super) memory: M,
    pub(super) shape: [usize; 3],
    strides: [usize; 3],
}

pub(super) type Input<'a, T> = Batch<DeviceSlice<'a, T>>;
pub(super) type Output<'a, T> = Batch<DeviceSliceMut<'a, T>>;

impl<M> Batch<M> {
    pub(super) fn new(tensor: ShapedTensor<M, 3>) -> Self {
        let (shape, mut strides) = (tensor.shape(), tensor.actual_strides());
        // Along an axis of one element any stride will do, and these suit the most kernels.
        if shape[0] == 1 {
            strides[0] = 0;
        }
        if shape[2] == 1 {
            strides[2] = 1;
        }
        if shape[1] == 1 {
            strides[1] = if strides[2] == 1 { 0 } else { 1 };
        }
        Self { memory: tensor.into_parts().0, shape, strides }
    }

    fn of_one<B>(matrix: Shaped<B>, convert: impl FnOnce(B) -> M) -> Self {
        let ((rows, cols), (memory, stride)) = (matrix.shape(), matrix.into_parts());
        let tensor = ShapedTensor::new(convert(memory), [1, rows, cols]);
        Self::new(tensor.strides([0, stride.unwrap_or(cols), 1]))
    }

    pub(super) fn tensor(self) -> ShapedTensor<M, 3> {
        ShapedTensor::new(self.memory, self.shape).strides(self.strides)
    }

    pub(super) fn transposed(self) -> Self {
        Self::new(self.tensor().swap_axes(1, 2))
    }

    /// Whether each row is an array.
    pub(super) fn has_rows(&self) -> bool {
        self.strides[2] == 1
    }

    /// That from one row to the next, if the rows are arrays that overlap.
    pub(super) fn stride_of_overlap(&self) -> Option<usize> {
        let ([batches, rows, cols], stride) = (self.shape, self.strides[1]);
        (self.has_rows() && batches > 0 && rows > 1 && stride < cols).then_some(stride)
    }
}

impl<T: Plain> Output<'_, T> {
    pub(super) fn lend(&mut self) -> Output<'_, T> {
        Batch { memory: self.memory.as_mut_slice(), shape: self.shape, strides: self.strides }
    }
}

impl<T: Plain> Batch<DeviceBuffer<T>> {
    pub(super) fn input(&self) -> Input<'_, T> {
        Batch { memory: self.memory.as_slice(), shape: self.shape, strides: self.strides }
    }
}

impl<T: AnyBits> Input<'_, T> {
    /// The same with a matrix for each of `count` batches. It has that many, or one.
    pub(super) fn spread(self, count: usize) -> Self {
        Self { shape: [count, self.shape[1], self.shape[2]], ..self }
    }

    /// The matrices as they lie in memory, and whether that is as they are meant.
    pub(super) fn stored(self) -> (Self, bool) {
        let is_turned = !self.has_rows() && self.transposed().has_rows();
        (if is_turned { self.transposed() } else { self }, !is_turned)
    }

    /// Whether each row is an array that starts at a multiple of `bytes`.
    pub(super) fn is_aligned(self, bytes: usize) -> bool {
        let pitches = (self.strides[0] | self.strides[1]).wrapping_mul(size_of::<T>());
        self.has_rows() && (self.memory.as_ptr().addr() | pitches).is_multiple_of(bytes)
    }

    /// Its different matrices.
    pub(super) fn count(self) -> usize {
        if self.strides[0] == 0 { self.shape[0].min(1) } else { self.shape[0] }
    }

    /// A copy whose rows are arrays, and start at cache lines.
    pub(super) fn packed(self, on: &impl Enqueue) -> Result<Batch<DeviceBuffer<T>>> {
        let from @ Self { shape: shape @ [count, rows, cols], .. } = self.spread(self.count());
        let stride = cols.next_multiple_of(CACHE_LINE / size_of::<T>());
        let mut memory = on.scratch(count.saturating_mul(rows).saturating_mul(stride))?;
        let mut to = Batch::new(memory.tensor_mut(shape).strides([rows * stride, stride, 1]));
        let (strides, turned) = (to.strides, from.transposed());
        if !from.has_rows() && turned.has_rows() && count == 1 {
            let matrix = turned.memory.matrix(cols, rows).stride(turned.strides[1]);
            on.transpose(matrix, to.memory.matrix_mut(rows, cols).stride(stride))?;
        } else if from.is_aligned(ALIGN) && (cols * size_of::<T>()).is_multiple_of(ALIGN) {
            from.copy_in::<Run>(on, to)?;
        } else {
            match size_of::<T>() {
                1 => from.copy_in::<u8>(on, to),
                2 => from.copy_in::<u16>(on, to),
                _ => from.copy_in::<u32>(on, to),
            }?;
        }
        Ok(Batch { memory, shape, strides })
    }

    /// Copies whole `U`s, which hold one element or a part of a row.
    fn copy_in<U: AnyBits>(self, on: &impl Enqueue, to: Output<'_, T>) -> Result<()> {
        let (each, [count, rows, cols]) = (size_of::<U>() / size_of::<T>(), self.shape);
        let shape = [count, rows, cols / each];
        let strides = |[step, down, across]: [usize; 3]| [step / each, down / each, across];
        let from = self.memory.slice(..self.memory.len() / each * each)?.cast::<U>()?;
        let to = to.memory.cast::<U>()?.into_tensor(shape).strides(strides(to.strides));
        let call = pack::<U>(from.tensor(shape).strides(strides(self.strides)), to);
        call.overwrites("to").launch(on, super::Tuning::of(on).for_elements(shape))
    }
}
