use std::format;
use std::string::String;

use super::{Access, Call, Readable, Region, Shaped};
use crate::view::TensorArg;

/// Device memory with the shape of an array of `N` axes. The launch checks that the shape fits.
#[derive(Clone, Copy, Debug)]
pub struct ShapedTensor<B, const N: usize> {
    memory: B,
    shape: [usize; N],
    strides: Option<[usize; N]>,
}

impl<B, const N: usize> ShapedTensor<B, N> {
    /// The start of `memory` as a dense, row-major array: the last axis changes fastest.
    pub fn new(memory: B, shape: [usize; N]) -> Self {
        const { assert!(N > 0, "a tensor has at least one axis") };
        Self { memory, shape, strides: None }
    }

    /// The same shape and strides over what `f` makes of the memory.
    pub fn map<C>(self, f: impl FnOnce(B) -> C) -> ShapedTensor<C, N> {
        let Self { memory, shape, strides } = self;
        ShapedTensor { memory: f(memory), shape, strides }
    }

    /// The memory, and the strides if any were given. Nothing has checked that the shape fits them.
    pub fn into_parts(self) -> (B, Option<[usize; N]>) {
        (self.memory, self.strides)
    }

    /// Sets the elements from one index to the next, along each axis.
    pub fn strides(self, strides: [usize; N]) -> Self {
        Self { strides: Some(strides), ..self }
    }

    /// Exchanges two axes. Nothing is copied.
    ///
    /// # Panics
    /// If either is not below `N`.
    #[track_caller]
    pub fn swap_axes(mut self, first: usize, second: usize) -> Self {
        let mut strides = self.actual_strides();
        strides.swap(first, second);
        self.shape.swap(first, second);
        self.strides(strides)
    }

    /// The strides that were given, or else those of a dense array.
    pub fn actual_strides(&self) -> [usize; N] {
        let dense =
            |axis: usize| self.shape[axis + 1..].iter().copied().fold(1, usize::saturating_mul);
        self.strides.unwrap_or_else(|| core::array::from_fn(dense))
    }

    /// The size along each axis.
    pub fn shape(&self) -> [usize; N] {
        self.shape
    }
}

impl<B> From<Shaped<B>> for ShapedTensor<B, 2> {
    fn from(Shaped { memory, rows, cols, stride }: Shaped<B>) -> Self {
        Self { memory, shape: [rows, cols], strides: stride.map(|stride| [stride, 1]) }
    }
}

impl<'a, B: Readable<'a>, const N: usize> ShapedTensor<B, N> {
    /// If the kernel `needs_rows`, the elements along the last axis must be neighbours.
    #[inline]
    pub(super) fn raw(
        self,
        call: &mut Call<'a>,
        access: Access,
        needs_rows: bool,
    ) -> TensorArg<B::Item, N> {
        let region = self.memory.region();
        let layout = Layout::of(self.shape, self.strides, region.len)
            .and_then(|layout| layout.allow(access, needs_rows));
        let Layout { shape, strides, span, len } = layout.unwrap_or_else(|problem| {
            call.reject(problem);
            Layout::empty([0; N])
        });
        let data = call.add_use(Region { len: span, ..region }, access).data;
        call.note_cover(len != span, access == Access::Write && len > 0);
        TensorArg { data, span, len, shape, strides }
    }
}

struct Layout<const N: usize> {
    shape: [usize; N],
    strides: [usize; N],
    span: usize,
    len: usize,
}

impl<const N: usize> Layout<N> {
    /// Every index has the first address, which is the only valid one.
    fn empty(shape: [usize; N]) -> Self {
        Self { shape, strides: [0; N], span: 0, len: 0 }
    }

    /// Checks that the array fits memory of `room` elements.
    fn of(shape: [usize; N], given: Option<[usize; N]>, room: usize) -> Result<Self, String> {
        let (mut dense, mut len) = ([0; N], 1usize);
        for axis in (0..N).rev() {
            dense[axis] = len;
            len = len.saturating_mul(shape[axis].max(1));
        }
        if len > isize::MAX as usize {
            return Err(format!("a tensor of {shape:?} is too large to index; check its shape"));
        } else if shape.contains(&0) {
            return Ok(Self::empty(shape));
        }
        let mut strides = given.unwrap_or(dense);
        // The sizes less one add up to less than their product, so this cannot overflow.
        let reach = |axis: usize| (shape[axis] - 1) as u128 * strides[axis] as u128;
        let span = 1 + (0..N).map(reach).sum::<u128>();
        if span > room as u128 {
            return Err(format!(
                "a tensor of {shape:?} with strides of {strides:?} spans {span} elements, but its \
                 memory has {room} elements; correct the shape, or pass a longer slice"
            ));
        }
        if shape[N - 1] == 1 {
            strides[N - 1] = 1;
        }
        Ok(Self { shape, strides, span: span as usize, len })
    }

    fn allow(self, access: Access, needs_rows: bool) -> Result<Self, String> {
        let Self { shape, strides, len, .. } = self;
        if len > 0 && access == Access::Write && !self.is_nested() {
            Err(format!(
                "the elements of a tensor of {shape:?} may overlap at strides of {strides:?}; to \
                 write it, make each stride step over all the axes that have smaller ones"
            ))
        } else if len > 0 && needs_rows && strides[N - 1] != 1 {
            Err(format!(
                "its partition takes rows, so its last stride must be 1, and its strides are \
                 {strides:?}; order the axes so, or partition it by `Elements` or `Lines`"
            ))
        } else {
            Ok(self)
        }
    }

    /// Whether each stride passes all that the smaller ones reach, so that no two indices meet.
    fn is_nested(&self) -> bool {
        let mut axes: [_; N] = core::array::from_fn(|axis| (self.strides[axis], self.shape[axis]));
        axes.sort_unstable();
        let mut reach = 0;
        axes.into_iter().filter(|&(_, size)| size > 1).all(|(stride, size)| {
            let is_past = stride > reach;
            reach += stride * (size - 1);
            is_past
        })
    }
}
