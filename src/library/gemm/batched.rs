//! Chooses and launches the kernels for a batch of products.

use warpsmith_device::hardware::Feature;
use warpsmith_device::tile;
use warpsmith_kernels::Float;
use warpsmith_kernels::gemm::batched::{direct, gemm, pack};
use warpsmith_kernels::gemm::tiled::{NARROW, WIDE};

use super::padded::{ALIGN, stride_for};
use super::{Element, Factor, Gemm, Stored, check_shapes};
use crate::library::tuning::BatchPlan;
use crate::library::{Optional, Tuning, invalid};
use crate::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Enqueue, Plain, Result, ShapedTensor};

/// A tensor of `[batch, row, column]` whose parts can be seen.
#[derive(Clone, Copy)]
pub struct Batch<M> {
    memory: M,
    shape: [usize; 3],
    strides: [usize; 3],
}

type Input<'a, T> = Batch<DeviceSlice<'a, T>>;
type Output<'a, T> = Batch<DeviceSliceMut<'a, T>>;

/// A batch of products whose shapes agree, and fit their memory.
pub struct Products<'a, T> {
    a: Input<'a, T>,
    b: Input<'a, T>,
    c: Output<'a, T>,
}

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
            strides[1] = if strides[2] == 1 { shape[2] } else { 1 };
        }
        Self { memory: tensor.into_parts().0, shape, strides }
    }

    fn tensor(self) -> ShapedTensor<M, 3> {
        ShapedTensor::new(self.memory, self.shape).strides(self.strides)
    }

    /// Whether each row is an array, and ends before the next starts.
    fn has_rows(&self) -> bool {
        self.strides[2] == 1 && self.strides[1] >= self.shape[2]
    }
}

impl<'a, T: Float> Input<'a, T> {
    fn transposed(self) -> Self {
        Self::new(self.tensor().swap_axes(1, 2))
    }

    /// The matrices as they lie in memory, and whether that is their transpose.
    fn stored(self) -> (Self, bool) {
        let is_turned = !self.has_rows() && self.transposed().has_rows();
        (if is_turned { self.transposed() } else { self }, is_turned)
    }

    /// The same with a matrix for each of `count` batches.
    fn spread(self, count: usize) -> Self {
        Self { shape: [count, self.shape[1], self.shape[2]], ..self }
    }

    /// One of the matrices, if its stored form has rows.
    fn at(self, batch: usize) -> Result<Factor<'a, T>> {
        let (Self { memory, shape: [_, rows, cols], strides }, is_transposed) = self.stored();
        let memory = memory.slice(batch * strides[0]..)?;
        Ok(Factor {
            stored: Stored { memory, rows, cols, stride: Some(strides[1]) },
            is_transposed,
        })
    }

    /// A copy with aligned rows, unless it has them.
    fn packed(self, on: &impl Enqueue) -> Result<Option<Batch<DeviceBuffer<T>>>> {
        let Self { memory, shape: shape @ [count, rows, cols], strides } = self;
        let pitches = (strides[0] | strides[1]).wrapping_mul(size_of::<T>());
        if self.has_rows() && (memory.as_ptr().addr() | pitches).is_multiple_of(ALIGN) {
            return Ok(None);
        }
        let stride = stride_for::<T>(cols);
        let mut memory = on.scratch((count * rows).saturating_mul(stride))?;
        let strides = [rows * stride, stride, 1];
        let to = memory.tensor_mut(shape).strides(strides);
        pack::<T>(self.tensor(), to).overwrites("to").launch(on, count * rows * cols)?;
        Ok(Some(Batch { memory, shape, strides }))
    }
}

impl<T: Plain> Batch<DeviceBuffer<T>> {
    fn input(&self) -> Input<'_, T> {
        Batch { memory: self.memory.as_slice(), shape: self.shape, strides: self.strides }
    }
}

impl<T: Plain> Output<'_, T> {
    fn lend(&mut self) -> ShapedTensor<DeviceSliceMut<'_, T>, 3> {
        self.memory.tensor_mut(self.shape).strides(self.strides)
    }
}

pub(super) fn multiply<T: Element>(
    on: &impl Enqueue,
    a: Input<'_, T>,
    b: Input<'_, T>,
    mut c: Output<'_, T>,
) -> Result<()> {
    let ([count, m, n], k) = (c.shape, a.shape[2]);
    check_shapes((a.shape[1], k), (b.shape[1], b.shape[2]), (m, n))?;
    if [a, b].iter().any(|factor| ![1, count].contains(&factor.shape[0])) {
        return Err(invalid(format!(
            "cannot multiply tensors of {:?} and {:?} into one of {:?}; give each factor a matrix \
             for each batch of the result, or one for all",
            a.shape, b.shape, c.shape
        )));
    }
    // Every plan then fails alike for a wrong argument, or without the feature.
    Optional::Batched.offer(on);
    let call = direct::<T>(a.spread(count).tensor(), b.spread(count).tensor(), c.lend());
    on.device().validate(&call).map_err(|error| Optional::Batched.explain(error))?;
    drop(call);

    let are_matrices = a.stored().0.has_rows() && b.stored().0.has_rows() && c.has_rows();
    let products = Products { a, b, c: Batch::new(c.lend()) };
    match Tuning::of(on).batch_plan([count, m, n, k], size_of::<T>() == 2, are_matrices) {
        BatchPlan::Direct => products.run_directly(on),
        BatchPlan::OneByOne => products.run_one_by_one(on),
        BatchPlan::Tiles => T::multiply_on_tiles(on, products),
    }
}

impl<T: Element> Products<'_, T> {
    pub(super) fn run_directly(self, on: &impl Enqueue) -> Result<()> {
        let Self { a, b, c } = self;
        let [count, m, n] = c.shape;
        let call = direct::<T>(a.spread(count).tensor(), b.spread(count).tensor(), c.tensor());
        call.overwrites("c").launch(on, count * m * n)
    }

    fn run_one_by_one(self, on: &impl Enqueue) -> Result<()> {
        let Self { a, b, c: Batch { mut memory, shape: [count, m, n], strides } } = self;
        (0..count).try_for_each(|batch| {
            let mut c = memory.slice_mut(batch * strides[0]..)?;
            on.gemm(a.at(batch)?, b.at(batch)?, c.matrix_mut(m, n).stride(strides[1]))
        })
    }
}

impl<T: Element + tile::Float + tile::Factor<Sum = f32>> Products<'_, T> {
    pub(super) fn run_on_tiles(self, on: &impl Enqueue) -> Result<()> {
        let Self { a, b, mut c } = self;
        // A matrix that is repeated by a stride of 0 need be neither copied nor mapped more than once.
        let once = |factor| match factor {
            Batch { strides: [0, ..], .. } => Input::<T>::spread(factor, 1).stored(),
            _ => factor.stored(),
        };
        let ((a, a_is_turned), (b, b_is_turned)) = (once(a), once(b));
        let copies = (a.packed(on)?, b.packed(on)?);
        let a = copies.0.as_ref().map_or(a, Batch::input).tensor();
        let b = copies.1.as_ref().map_or(b, Batch::input).tensor();

        macro_rules! call {
            ($cols:ident) => {
                match (!a_is_turned, b_is_turned) {
                    (true, true) => gemm::<T, true, true, $cols>(a, b, c.lend()),
                    (true, false) => gemm::<T, true, false, $cols>(a, b, c.lend()),
                    (false, true) => gemm::<T, false, true, $cols>(a, b, c.lend()),
                    (false, false) => gemm::<T, false, false, $cols>(a, b, c.lend()),
                }
            };
        }
        let is_wide = on.device().has_feature(&call!(NARROW), Feature::Warpgroup)?;
        let grid = Tuning::of(on).tiled_grid(c.shape, is_wide);
        if is_wide { call!(WIDE) } else { call!(NARROW) }.overwrites("c").launch(on, grid)
    }
}
