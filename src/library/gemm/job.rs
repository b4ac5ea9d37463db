//! Chooses and launches a product's kernels.

use warpsmith_device::hardware::Feature;
use warpsmith_kernels::Float;
use warpsmith_kernels::gemm::sides::{self, Bare, Kind, Sides};
use warpsmith_kernels::gemm::types::Output;
use warpsmith_kernels::gemm::{Layout, Product, portable, product, simple};

use super::kernels::{Family, Multiply, Unrounded};
use super::operands::{self, ALIGN, Batch, CACHE_LINE, Input};
use super::sides::{Tensors, spare};
use crate::library::tuning::{Plan, Problem, Storage, Tiling, Tuning};
use crate::{
    Call, DeviceKind, DeviceSlice, DeviceSliceMut, Enqueue, Plain, Result, Shape, ShapedTensor,
};

/// A product whose shapes agree.
pub struct Job<'a, T, O, S: Sides<E>, E: Plain> {
    /// The factors, each with the depth as its last axis.
    pub(super) factors: [Input<'a, T>; 2],
    pub(super) c: operands::Output<'a, O>,
    pub(super) epilogue: E,
    pub(super) side: DeviceSlice<'a, f32>,
    pub(super) sides: Tensors<'a, S, E>,
}

/// One that leaves its sums as they are.
pub type Sums<'a, T> = Job<'a, T, <T as Multiply>::Sum, Bare, Product>;

type Tensor<'a, T> = ShapedTensor<DeviceSlice<'a, T>, 3>;

impl<'a, T, O> Job<'a, T, O, Bare, Product> {
    pub(super) fn bare(
        factors: [Input<'a, T>; 2],
        c: operands::Output<'a, O>,
        any: DeviceSlice<'a, f32>,
    ) -> Self {
        Self {
            factors,
            c,
            epilogue: product(),
            side: any,
            sides: (spare(any), spare(any), spare(any)),
        }
    }
}

impl<'a, T: Multiply, O: Output<T::Sum>, S: Sides<E>, E: Plain> Job<'a, T, O, S, E> {
    /// Runs it on tiles, or else as `otherwise` does.
    pub(super) fn run<F: Family<S, E>, Q: Enqueue>(
        mut self,
        on: &Q,
        otherwise: impl FnOnce(&Q, Self) -> Result<()>,
    ) -> Result<()> {
        let Some(problem) = self.problem::<F>(on)? else {
            return if self.c.has_rows() {
                otherwise(on, self)
            } else {
                self.run_in_two_passes(on)
            };
        };
        match Tuning::of(on).one_pass(problem) {
            Some(plan) => self.follow::<F>(on, plan),
            None => self.run_in_two_passes(on),
        }
    }

    /// Stores the sums, in parts if that is faster, and then adds those up and applies the epilogue.
    pub(super) fn run_in_two_passes(mut self, on: &impl Enqueue) -> Result<()> {
        let (shape @ [batches, rows, cols], factors, any) = (self.c.shape, self.factors, self.side);
        let mut sums = on.zeros::<T::Sum>(0)?;
        on.device().validate(&self.finish(sums.tensor([0; 4])))?;
        let none = Batch::new(sums.tensor_mut([batches, 0, 0]));
        let problem = Sums::bare(factors, none, any).problem::<Unrounded>(on)?;
        let plan = problem.map(|problem| Tuning::of(on).first_pass(Problem { shape, ..problem }));
        let parts = plan.map_or(1, |plan| plan.parts);
        sums = on.scratch(batches * parts * rows * cols)?;
        let job =
            Sums::bare(factors, Batch::new(sums.tensor_mut([batches * parts, rows, cols])), any);
        match plan {
            Some(plan) => job.follow::<Unrounded>(on, plan)?,
            None => T::sums_without_tiles(on, job)?,
        }
        let call = self.finish(sums.tensor([batches, parts, rows, cols]));
        Self::writing_c(call).launch(on, Tuning::of(on).for_elements(shape))
    }

    fn finish<'j>(&'j mut self, sums: ShapedTensor<DeviceSlice<'j, T::Sum>, 4>) -> Call<'j> {
        let ((first, second, third), c) = (self.sides, self.c.lend().tensor());
        simple::finish::<T::Sum, O, S, E>(sums, self.epilogue, self.side, first, second, third, c)
    }

    /// `None` if the code that the device has loaded for this job cannot use tiles for it.
    fn problem<F: Family<S, E>>(&mut self, on: &impl Enqueue) -> Result<Option<Problem>> {
        let Some((fallback, needs)) = T::FALLBACK else { return Ok(None) };
        let (device, call) = (on.device(), F::call(self, fallback, 1));
        if let Some((feature, matrices)) = needs
            && device.properties().cooperative_matrices < matrices
            && !(device.kind() == DeviceKind::Cuda && device.has_feature(&call, feature)?)
        {
            return Ok(None);
        }
        // Before any of the arguments is copied.
        device.validate(&call)?;
        let has_warpgroups = device.has_feature(&call, Feature::Warpgroup)?;
        drop(call);
        Ok(Some(Problem {
            shape: self.c.shape,
            depth: self.factors[0].shape[2],
            element_bytes: size_of::<T>(),
            factors: self.factors.map(storage),
            side_bytes: sides::bytes::<S, E>,
            instances: F::INSTANCES,
            only: (!has_warpgroups).then_some(fallback),
        }))
    }

    fn follow<F: Family<S, E>>(self, on: &impl Enqueue, plan: Plan) -> Result<()> {
        self.with_copies(on, plan.copies, |mut job| {
            let call = F::call(&mut job, plan.tiling, plan.parts);
            Self::writing_c(call).launch(on, plan.launch)
        })
    }

    /// Does `work` with aligned copies of the factors that `need` them.
    fn with_copies(
        self,
        on: &impl Enqueue,
        need: [bool; 2],
        work: impl FnOnce(Job<'_, T, O, S, E>) -> Result<()>,
    ) -> Result<()> {
        let stored = self.factors.map(loadable);
        let copy = |index: usize| need[index].then(|| stored[index].0.packed(on)).transpose();
        let copies = [copy(0)?, copy(1)?];
        let factors = [0, 1].map(|index| match (&copies[index], stored[index].1) {
            (None, _) => self.factors[index],
            (Some(copy), true) => copy.input(),
            (Some(copy), false) => copy.input().transposed(),
        });
        let Self { mut c, epilogue, side, sides, .. } = self;
        work(Job { factors, c: c.lend(), epilogue, side, sides })
    }

    /// Those of each part, and from one batch to the next.
    pub(super) fn steps(&self, tiling: Tiling, parts: usize) -> (u32, u32) {
        let steps = tiling.steps(self.factors[0].shape[2], size_of::<T>(), parts) as u32;
        (steps, if parts > 1 { steps } else { 0 })
    }

    /// The kernel's factors, their layout and its result, which is the transpose if it `is_turned`.
    pub(super) fn operands(
        &mut self,
        is_turned: bool,
    ) -> (Tensor<'a, T>, Tensor<'a, T>, Layout, ShapedTensor<DeviceSliceMut<'_, O>, 3>) {
        let (batches, c) = (self.c.shape[0], self.c.lend());
        let stored = self.factors.map(|factor| factor.spread(batches).stored());
        let ((a, a_k_major), (b, b_k_major), c) = match is_turned {
            true => (stored[1], stored[0], c.transposed()),
            false => (stored[0], stored[1], c),
        };
        (a.tensor(), b.tensor(), Layout { a_k_major, b_k_major }, c.tensor())
    }

    /// Says that `call` overwrites the result, unless its epilogue may read what was there.
    fn writing_c(call: Call<'_>) -> Call<'_> {
        if matches!(S::SIDE_KIND, Kind::Entries) { call } else { call.overwrites("c") }
    }
}

/// A factor the way round that the kernels load it, and whether the depth then runs along its rows.
/// `wgmma` turns no bytes.
fn loadable<T: Multiply>(factor: Input<'_, T>) -> (Input<'_, T>, bool) {
    if size_of::<T>() == 1 { (factor, true) } else { factor.stored() }
}

fn storage<T: Multiply>(factor: Input<'_, T>) -> Storage {
    let (stored, is_k_major) = loadable(factor);
    Storage {
        matrices: stored.count(),
        is_k_major,
        is_aligned: stored.is_aligned(ALIGN) || stored.shape.contains(&0),
        straddles: !stored.is_aligned(CACHE_LINE),
    }
}

impl<T: Float + Multiply, O: Float, S: Sides<E>, E: Plain> Job<'_, T, O, S, E> {
    /// The tiles that cover the result.
    pub(super) fn tiles<L: portable::Tiling>(&self) -> usize {
        let [batches, rows, cols] = self.c.shape;
        batches.saturating_mul(rows.div_ceil(L::ROWS)).saturating_mul(cols.div_ceil(L::COLS))
    }

    /// The rows of the result are arrays.
    pub(super) fn run_portable<L: portable::Tiling>(self, on: &impl Enqueue) -> Result<()> {
        let shape = Shape::blocks(self.tiles::<L>()).shared_bytes(L::SHARED_BYTES);
        let need = self.factors.map(|factor| !factor.stored().0.has_rows());
        self.with_copies(on, need, |mut job| {
            let (epilogue, side, (first, second, third)) = (job.epilogue, job.side, job.sides);
            let (a, b, layout, c) = job.operands(false);
            let kernel = portable::gemm::<T, O, S, E, L>;
            // SAFETY: the shapes agree, all rows are arrays, and there is a block for each tile.
            let call = unsafe { kernel(a, b, layout, epilogue, side, first, second, third, c) };
            Self::writing_c(call).launch(on, shape)
        })
    }
}
