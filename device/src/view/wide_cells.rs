//! Several elements of shared or global cells in one access.

use super::wide::{copy_units, is_aligned, offset_in_runs, read_aligned, span};
use crate::{AnyBits, Global, Shared, hint};

/// What [`Wide`](super::Wide) is to a slice, for slices of [`Global`] and [`Shared`] elements.
pub trait WideCells<T>: sealed::Cells {
    /// The elements from `start` on. Panics if there are fewer than `N`.
    #[track_caller]
    fn load<const N: usize>(&self, start: usize) -> [T; N];

    /// Writes `values` from `start` on. Panics if they do not fit.
    #[track_caller]
    fn store<const N: usize>(&self, start: usize, values: [T; N]);

    /// Writes those of `values` that fit, from `start` on.
    #[inline(always)]
    fn store_clipped<const N: usize>(&self, start: usize, values: [T; N]) {
        self.store_runs_clipped(start, 0, [values]);
    }

    /// Writes those elements of `runs` that fit. The runs start `step` runs apart.
    fn store_runs_clipped<const N: usize, const RUNS: usize>(
        &self,
        start: usize,
        step: usize,
        runs: [[T; N]; RUNS],
    );
}

mod sealed {
    pub trait Cells {}
}

/// Whether a run can move at once. The CPU needs each cell's own access, and so does padding.
#[inline(always)]
fn is_wide<T: AnyBits, const N: usize>(run: *mut [T; N]) -> bool {
    cfg!(target_arch = "nvptx64") && !T::PADDED && is_aligned(run)
}

macro_rules! wide_cells {
    ($($cell:ident),*) => {$(
        impl<T> sealed::Cells for [$cell<T>] {}

        impl<T: AnyBits> WideCells<T> for [$cell<T>] {
            #[inline(always)]
            fn load<const N: usize>(&self, start: usize) -> [T; N] {
                let cells = &self[start..][..N];
                let source = cells.as_ptr().cast::<[T; N]>().cast_mut();
                if is_wide(source) {
                    // SAFETY: there are `N` cells, aligned; a race is as harmless as it is to `get`.
                    return unsafe { read_aligned(source) };
                }
                core::array::from_fn(|i| cells[i].get())
            }

            #[inline(always)]
            fn store<const N: usize>(&self, start: usize, values: [T; N]) {
                self[start..][..N].store_clipped(0, values);
            }

            #[inline(always)]
            fn store_runs_clipped<const N: usize, const RUNS: usize>(
                &self,
                start: usize,
                step: usize,
                runs: [[T; N]; RUNS],
            ) {
                let (first, left) =
                    (self.as_ptr().wrapping_add(start), self.len().saturating_sub(start));
                let target = first.cast::<[T; N]>().cast_mut();
                if (left >= span::<N, RUNS>(step)) & is_wide(target) {
                    for (run, values) in runs.iter().enumerate() {
                        hint::unroll_fully();
                        // SAFETY: the run's cells exist, and are aligned as the first run's are; a
                        // race is as harmless as it is to `set`.
                        unsafe { copy_units(values, target.add(run * step), false) };
                    }
                    return;
                }
                for (i, value) in runs.as_flattened().iter().enumerate() {
                    hint::unroll_fully();
                    let offset = offset_in_runs::<N>(i, step);
                    if offset < left {
                        // SAFETY: the cell exists.
                        unsafe { &*first.add(offset) }.set(*value);
                    }
                }
            }
        }
    )*};
}

wide_cells!(Global, Shared);
