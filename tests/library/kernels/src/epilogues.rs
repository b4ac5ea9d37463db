//! A user's epilogues.

use warpsmith_device::prelude::*;
use warpsmith_kernels::gemm::Entry;
use warpsmith_kernels::instantiate_gemm;

/// Uses all that an entry offers.
#[closure]
pub fn mix(gain: f32) -> impl Fn(&Entry) -> f32 {
    move |entry| {
        let biased = gain * entry.product() + entry.side()[entry.col()];
        biased.max(0.0) + entry.previous() + entry.row() as f32
    }
}

instantiate_gemm!(warpsmith_kernels::bf16 => f32, Mix);
instantiate_gemm!(warpsmith_kernels::f16 => warpsmith_kernels::f16, Mix);
instantiate_gemm!(f32 => f32, warpsmith_kernels::gemm::ScaleAdd);
