//! How the kernels reach their tensors.

use core::iter::once;

use warpsmith_device::prelude::*;
use warpsmith_device::tile::{Memory, Patch, Tile, has_warpgroups};

use super::{Element, IS_GPU_BUILD, STAGES};

/// The keys and the values of one head of one sequence.
#[derive(Clone, Copy)]
pub struct Head<'k, T> {
    pub k: Tensor<'k, T, 4>,
    pub v: Tensor<'k, T, 4>,
    pub batch: usize,
    pub head: usize,
}

impl<'k, T: Copy> Head<'k, T> {
    /// The one that serves the queries at `corner`.
    #[inline(always)]
    pub fn of([q, k, v]: [Tensor<'k, T, 4>; 3], [batch, head, ..]: [usize; 4]) -> Self {
        Self { k, v, batch, head: (head as u32 / group(q, k)) as usize }
    }

    #[inline(always)]
    pub fn keys<const KEYS: usize, const SIZE: usize>(self, step: u32) -> Patch<'k, T, KEYS, SIZE> {
        self.k.patch([self.batch, self.head, step as usize * KEYS, 0])
    }

    #[inline(always)]
    pub fn values<const KEYS: usize, const SIZE: usize>(
        self,
        step: u32,
    ) -> Patch<'k, T, KEYS, SIZE> {
        self.v.patch([self.batch, self.head, step as usize * KEYS, 0])
    }

    #[inline(always)]
    pub fn both<const KEYS: usize, const SIZE: usize>(
        self,
        step: u32,
    ) -> (Patch<'k, T, KEYS, SIZE>, Patch<'k, T, KEYS, SIZE>) {
        (self.keys(step), self.values(step))
    }
}

/// The heads of `q` that share one of `k`.
#[inline(always)]
pub fn group<T>(q: Tensor<T, 4>, k: Tensor<T, 4>) -> u32 {
    q.shape()[1] as u32 / k.shape()[1] as u32
}

/// Loads `patch`. On `sm_90a` it passes through a stage, which fills while the last patch is finished.
#[inline(always)]
pub fn fetch<T: Element, const ROWS: usize, const SIZE: usize>(
    memory: &mut Memory,
    patch: Patch<T, ROWS, SIZE>,
) -> Tile<T, ROWS, SIZE> {
    if const { IS_GPU_BUILD } && has_warpgroups() {
        return memory.pipeline(STAGES, once(patch)).next().expect("there is one step").load();
    }
    patch.load()
}
