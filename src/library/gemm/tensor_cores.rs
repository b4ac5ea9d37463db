//! Chooses and launches the kernels for 16-bit factors.

use warpsmith_device::hardware::Feature;
use warpsmith_device::hardware::mma::Half;
use warpsmith_kernels::Float;
use warpsmith_kernels::gemm::warpgroup::{self, Deep, Large, Medium, Small, Tiling, Wide};
use warpsmith_kernels::gemm::{Epilogue, mma, portable};

use super::padded::{CACHE_LINE, Padded, is_aligned};
use super::{Job, Stored, writing_c};
use crate::cuda::TensorMap;
use crate::library::tuning::{Tuning, WarpgroupTiling};
use crate::{Enqueue, Result, Shape};

pub(super) enum Path {
    Mma,
    Warpgroup,
}

impl Path {
    /// The best that the image with this job's kernels has for the device.
    pub(super) fn choose<T: Half + Float, O: Float>(
        on: &impl Enqueue,
        job: &mut Job<'_, T, O, impl Epilogue>,
    ) -> Result<Option<Self>> {
        if !(suits(job.a) && suits(job.b)) {
            return Ok(None);
        }
        // SAFETY: it is not launched.
        let call = unsafe { job.portable::<portable::Small>() };
        // Before any of the arguments is copied.
        on.device().validate(&call)?;
        Ok(if on.device().has_feature(&call, Feature::Warpgroup)? {
            Some(Self::Warpgroup)
        } else {
            on.device().has_feature(&call, mma::feature::<T>())?.then_some(Self::Mma)
        })
    }

    pub(super) fn run<T: Half + Float, O: Float, E: Epilogue>(
        self,
        on: &impl Enqueue,
        job: Job<'_, T, O, E>,
    ) -> Result<()> {
        let (a, b) = (Padded::if_needed(on, job.a, 0)?, Padded::if_needed(on, job.b, 0)?);
        let a = a.as_ref().map_or(job.a, Padded::stored);
        let mut job = Job { a, b: b.as_ref().map_or(job.b, Padded::stored), ..job };
        if let Self::Mma = self {
            let shape = Shape::blocks(job.tiles(mma::SIDE, mma::SIDE));
            let Job { a, b, layout, c, epilogue, side } = job;
            let (a, b, c) = (a.shaped(), b.shaped(), c.shaped());
            // SAFETY: the shapes agree, the rows are aligned, and there is a block for each tile.
            return writing_c::<E>(unsafe {
                mma::gemm::<T, O, E>(a, b, layout, c, epilogue, side)
            })
            .launch(on, shape);
        }

        let Stored { rows, cols, stride, .. } = job.c;
        let c = Stored { memory: job.c.memory.as_slice(), rows, cols, stride };
        let Some(mut padded) = Padded::if_needed(on, c, cols)? else {
            return run_warpgroup(on, job);
        };
        let (memory, cols) = (padded.buffer.as_mut_slice(), padded.stride);
        let c = Stored { memory, rows, cols, stride: None };
        run_warpgroup(on, Job { c, ..job })?;
        on.copy_2d(padded.stored().shaped(), job.c.reborrow().shaped())
    }
}

/// Whether a factor is neither empty, nor too large for 32-bit positions, nor overlaps itself.
fn suits<M>(Stored { rows, cols, stride, .. }: Stored<M>) -> bool {
    [rows, cols].iter().all(|side| (1..=1 << 30).contains(side))
        && stride.is_none_or(|stride| (cols..1 << 32).contains(&stride))
}

fn run_warpgroup<T: Half + Float, O: Float, E: Epilogue>(
    on: &impl Enqueue,
    job: Job<'_, T, O, E>,
) -> Result<()> {
    let straddles = [job.a, job.b].map(|factor| !is_aligned(factor, 0, CACHE_LINE));
    let depth = if job.layout.a_k_major { job.a.cols } else { job.a.rows };
    match Tuning::of(on).warpgroup_tiling([job.c.rows, job.c.cols], depth, straddles) {
        WarpgroupTiling::Deep => launch_warpgroup::<T, O, E, Deep>(on, job),
        WarpgroupTiling::Small => launch_warpgroup::<T, O, E, Small>(on, job),
        WarpgroupTiling::Medium => launch_warpgroup::<T, O, E, Medium>(on, job),
        WarpgroupTiling::Wide => launch_warpgroup::<T, O, E, Wide>(on, job),
        WarpgroupTiling::Large => launch_warpgroup::<T, O, E, Large>(on, job),
    }
}

fn launch_warpgroup<T: Half + Float, O: Float, E: Epilogue, L: Tiling>(
    on: &impl Enqueue,
    job: Job<'_, T, O, E>,
) -> Result<()> {
    let blocks = Tuning::of(on).warpgroup_blocks::<L>(job.tiles(L::ROWS, L::COLS));
    let Job { a, b, layout, c, epilogue, side } = job;
    let (a, b) = (TensorMap::new(a.shaped())?, TensorMap::new(b.shaped())?);
    let c = TensorMap::new(c.shaped())?;
    // SAFETY: the shapes agree and suit the kernel, and so does the launch.
    writing_c::<E>(unsafe { warpgroup::gemm::<T, O, E, L>(a, b, layout, c, epilogue, side) })
        .launch(on, Shape::blocks(blocks).shared_bytes(L::SHARED_BYTES))
}
