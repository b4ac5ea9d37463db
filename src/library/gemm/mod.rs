//! Matrix products.

use std::any::TypeId;

pub use warpsmith_device::tile::{E4m3, E5m2};
use warpsmith_device::{bf16, f16, tile};
use warpsmith_kernels::Float;
use warpsmith_kernels::gemm::Layout;
use warpsmith_kernels::gemm::portable::{self, Tiling};
pub use warpsmith_kernels::gemm::quantized::Quantized;
pub use warpsmith_kernels::gemm::{Entry, Epilogue, Product, ScaleAdd, product, scale_add};

use self::batched::{Batch, Products};
use super::{Tuning, invalid, offer_matrix_kernels};
use crate::{
    Call, DeviceSlice, DeviceSliceMut, Enqueue, Plain, Readable, Result, Shape, Shaped,
    ShapedTensor, Writable,
};

mod batched;
mod padded;
mod quantized;
#[cfg(feature = "cuda")]
mod tensor_cores;

/// Matrix products. Matrices are row-major, and sums are kept in `f32`, or in `i32` for `i8`.
pub trait Gemm: Enqueue {
    /// Sets `c` to `a * b`. Either factor may be [`transposed`].
    ///
    /// ```
    /// use warpsmith::library::gemm::transposed;
    /// use warpsmith::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let a = stream.upload(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0f32])?;
    /// let mut c = stream.zeros(4)?;
    /// stream.gemm(a.matrix(2, 3), transposed(a.matrix(2, 3)), c.matrix_mut(2, 2))?;
    /// assert_eq!(stream.download(&c)?, [14.0, 32.0, 32.0, 77.0]);
    /// # warpsmith::Result::<()>::Ok(())
    /// ```
    fn gemm<'a, 'b, 'c, T: Element>(
        &self,
        a: impl Into<Factor<'a, T>>,
        b: impl Into<Factor<'b, T>>,
        c: Shaped<impl Writable<'c, Item = T>>,
    ) -> Result<()> {
        self.gemm_with(a, b, c, product(), None)
    }

    /// Sets each element of `c` to `epilogue` of its [`Entry`] in `a * b`, in the same pass. The
    /// epilogue can read `side`.
    ///
    /// With a `#[closure]`, a kernel crate must have named these types in
    /// [`instantiate_gemm!`](warpsmith_kernels::instantiate_gemm).
    fn gemm_with<'a, 'b, 'c, T: Element, O: Float>(
        &self,
        a: impl Into<Factor<'a, T>>,
        b: impl Into<Factor<'b, T>>,
        c: Shaped<impl Writable<'c, Item = O>>,
        epilogue: impl Epilogue,
        side: Option<DeviceSlice<'_, f32>>,
    ) -> Result<()> {
        offer_matrix_kernels(self);
        let (a, b) = (a.into(), b.into());
        check_shapes(a.shape(), b.shape(), c.shape())?;
        let nothing = self.zeros(0)?;
        T::multiply(
            self,
            Job {
                a: a.stored,
                b: b.stored,
                layout: Layout { a_k_major: !a.is_transposed, b_k_major: b.is_transposed },
                c: Stored::new(c, DeviceSliceMut::from_writable),
                epilogue,
                side: side.unwrap_or(nothing.as_slice()),
            },
        )
    }

    /// Sets each matrix of `c` to the product of those of `a` and `b`. Each tensor is
    /// `[batch, row, column]`, with any strides, and a factor of one matrix serves every batch. A GPU
    /// needs the feature `batched` for it.
    fn gemm_batched<'a, 'b, 'c, T: Element>(
        &self,
        a: ShapedTensor<impl Readable<'a, Item = T>, 3>,
        b: ShapedTensor<impl Readable<'b, Item = T>, 3>,
        c: ShapedTensor<impl Writable<'c, Item = T>, 3>,
    ) -> Result<()> {
        let a = Batch::new(a.map(DeviceSlice::from_readable));
        let b = Batch::new(b.map(DeviceSlice::from_readable));
        batched::multiply(self, a, b, Batch::new(c.map(DeviceSliceMut::from_writable)))
    }

    /// Sets each element of `c` to that of `a * b`, times the scales of its row and its column. Either
    /// kind of scale may be one value for all. A GPU needs the feature `quantized` for it.
    fn gemm_scaled<'a, 'b, 'c, 'r, 's, T: Quantized, O: Float + tile::Float>(
        &self,
        a: impl Into<Factor<'a, T>>,
        b: impl Into<Factor<'b, T>>,
        c: Shaped<impl Writable<'c, Item = O>>,
        row_scales: impl Readable<'r, Item = f32>,
        column_scales: impl Readable<'s, Item = f32>,
    ) -> Result<()> {
        let scales =
            [DeviceSlice::from_readable(row_scales), DeviceSlice::from_readable(column_scales)];
        let c = Stored::new(c, DeviceSliceMut::from_writable);
        quantized::scaled(self, [a.into(), b.into()], c, scales)
    }

    /// Sets `c` to exactly `a * b`, for a depth of up to 131,071. A GPU needs the feature `quantized`
    /// for it.
    fn gemm_integers<'a, 'b, 'c>(
        &self,
        a: impl Into<Factor<'a, i8>>,
        b: impl Into<Factor<'b, i8>>,
        c: Shaped<impl Writable<'c, Item = i32>>,
    ) -> Result<()> {
        quantized::integers(
            self,
            [a.into(), b.into()],
            Stored::new(c, DeviceSliceMut::from_writable),
        )
    }
}

impl<Q: Enqueue> Gemm for Q {}

/// Refuses shapes that do not fit `c = a * b`.
fn check_shapes(
    (m, k): (usize, usize),
    (depth, n): (usize, usize),
    (rows, cols): (usize, usize),
) -> Result<()> {
    if k != depth {
        return Err(invalid(format!(
            "cannot multiply a {m} x {k} matrix by a {depth} x {n} one; the first needs as many \
             columns as the second has rows, so one may have to be `transposed`"
        )));
    }
    if (rows, cols) != (m, n) {
        return Err(invalid(format!(
            "cannot put the product of a {m} x {k} and a {k} x {n} matrix in one of {rows} x \
             {cols}; make that {m} x {n}"
        )));
    }
    Ok(())
}

/// One side of a product: `buffer.matrix(rows, cols)`, or that [`transposed`].
#[derive(Clone, Copy)]
pub struct Factor<'a, T> {
    stored: Stored<DeviceSlice<'a, T>>,
    is_transposed: bool,
}

impl<T> Factor<'_, T> {
    fn shape(&self) -> (usize, usize) {
        let Stored { rows, cols, .. } = self.stored;
        if self.is_transposed { (cols, rows) } else { (rows, cols) }
    }
}

impl<'a, B: Readable<'a>> From<Shaped<B>> for Factor<'a, B::Item> {
    fn from(matrix: Shaped<B>) -> Self {
        Self { stored: Stored::new(matrix, DeviceSlice::from_readable), is_transposed: false }
    }
}

/// The transpose of `matrix`, as a factor. Nothing is copied.
pub fn transposed<'a, B: Readable<'a>>(matrix: Shaped<B>) -> Factor<'a, B::Item> {
    Factor { is_transposed: true, ..matrix.into() }
}

/// The type of a factor's elements: `f32`, `f16` or `bf16`.
pub trait Element: Float + Multiply {}

impl Element for f32 {}

impl Multiply for f32 {
    fn multiply<O: Float>(
        on: &impl Enqueue,
        mut job: Job<'_, Self, O, impl Epilogue>,
    ) -> Result<()> {
        let tiles = job.tiles(portable::Large::ROWS, portable::Large::COLS);
        match Tuning::of(on).takes_large_tiles(tiles) {
            true => job.run_portable::<portable::Large>(on),
            false => job.run_portable::<portable::Medium>(on),
        }
    }

    /// Tensor cores would round the factors.
    fn multiply_on_tiles(on: &impl Enqueue, products: Products<'_, Self>) -> Result<()> {
        products.run_directly(on)
    }
}

macro_rules! halves {
    ($($half:ty),*) => {$(
        impl Element for $half {}

        impl Multiply for $half {
            fn multiply<O: Float>(on: &impl Enqueue, mut job: Job<'_, Self, O, impl Epilogue>) -> Result<()> {
                #[cfg(feature = "cuda")]
                if let Some(path) = tensor_cores::Path::choose(on, &mut job)? {
                    return path.run(on, job);
                }
                job.run_portable::<portable::Small>(on)
            }

            fn multiply_on_tiles(on: &impl Enqueue, products: Products<'_, Self>) -> Result<()> {
                products.run_on_tiles(on)
            }
        }
    )*};
}
halves!(f16, bf16);

/// A [`Shaped`] whose parts can be seen.
#[derive(Clone, Copy)]
struct Stored<M> {
    memory: M,
    rows: usize,
    cols: usize,
    stride: Option<usize>,
}

impl<M> Stored<M> {
    fn new<B>(matrix: Shaped<B>, convert: impl FnOnce(B) -> M) -> Self {
        let ((rows, cols), (memory, stride)) = (matrix.shape(), matrix.into_parts());
        Self { memory: convert(memory), rows, cols, stride }
    }

    fn shaped(self) -> Shaped<M> {
        let matrix = Shaped::new(self.memory, self.rows, self.cols);
        match self.stride {
            Some(stride) => matrix.stride(stride),
            None => matrix,
        }
    }

    fn tensor(self) -> ShapedTensor<M, 2> {
        self.shaped().into()
    }
}

impl<T: Plain> Stored<DeviceSliceMut<'_, T>> {
    fn reborrow(&mut self) -> Stored<DeviceSliceMut<'_, T>> {
        let Self { rows, cols, stride, .. } = *self;
        Stored { memory: self.memory.as_mut_slice(), rows, cols, stride }
    }
}

mod sealed {
    use super::{
        DeviceSlice, DeviceSliceMut, Enqueue, Epilogue, Float, Layout, Products, Result, Stored,
    };

    pub trait Multiply: Sized {
        fn multiply<O: Float>(
            on: &impl Enqueue,
            job: Job<'_, Self, O, impl Epilogue>,
        ) -> Result<()>;

        fn multiply_on_tiles(on: &impl Enqueue, products: Products<'_, Self>) -> Result<()>;
    }

    /// A product whose shapes agree under its layout.
    pub struct Job<'a, T, O, E> {
        pub(super) a: Stored<DeviceSlice<'a, T>>,
        pub(super) b: Stored<DeviceSlice<'a, T>>,
        pub(super) layout: Layout,
        pub(super) c: Stored<DeviceSliceMut<'a, O>>,
        pub(super) epilogue: E,
        pub(super) side: DeviceSlice<'a, f32>,
    }
}

use sealed::{Job, Multiply};

impl<T: Float, O: Float, E: Epilogue> Job<'_, T, O, E> {
    /// The tiles of `rows` by `cols` that cover the result.
    fn tiles(&self, rows: usize, cols: usize) -> usize {
        self.c.rows.div_ceil(rows).saturating_mul(self.c.cols.div_ceil(cols))
    }

    /// # Safety
    /// The call is launched with a block for each tile, or not at all.
    unsafe fn portable<L: Tiling>(&mut self) -> Call<'_> {
        let (a, b, c) = (self.a.shaped(), self.b.shaped(), self.c.reborrow().shaped());
        // SAFETY: the shapes agree; the rest is the caller's promise.
        unsafe { portable::gemm::<T, O, E, L>(a, b, self.layout, c, self.epilogue, self.side) }
    }

    fn run_portable<L: Tiling>(&mut self, on: &impl Enqueue) -> Result<()> {
        let shape = Shape::blocks(self.tiles(L::ROWS, L::COLS)).shared_bytes(L::SHARED_BYTES);
        // SAFETY: there is a block for each tile.
        writing_c::<E>(unsafe { self.portable::<L>() }).launch(on, shape)
    }
}

/// Says that `call` overwrites the result, unless its epilogue may read what was there.
fn writing_c<E: Epilogue>(call: Call<'_>) -> Call<'_> {
    if TypeId::of::<E>() == TypeId::of::<Product>() { call.overwrites("c") } else { call }
}
