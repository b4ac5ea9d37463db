//! A user's epilogues.

use warpsmith_device::prelude::*;
use warpsmith_kernels::gemm::{Entry, PerColumn, PerElement, PerRow, ScaleAdd};
use warpsmith_kernels::{bf16, f16, instantiate_gemm};

/// Uses all that an entry offers.
#[closure]
pub fn mix(gain: f32) -> impl Fn(&Entry) -> f32 {
    move |entry| {
        let biased = gain * entry.product() + entry.side()[entry.col()];
        biased.max(0.0) + entry.previous() + (entry.row() + entry.batch()) as f32
    }
}

/// Takes a side of each kind. It would panic on the zeros beyond an edge.
#[closure]
pub fn blend() -> impl Fn(f32, f32, i8, f16) -> f32 {
    |product, row, column, element| product * f32::from(12 / column) + row - element.to_f32()
}

instantiate_gemm!(f16 => f16, Mix);
instantiate_gemm!(bf16 => f32, Blend, (PerRow<f32>, PerColumn<i8>, PerElement<f16>));
instantiate_gemm!(f32 => f32, ScaleAdd);
