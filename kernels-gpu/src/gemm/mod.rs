//! Matrix products, with a closure fused in as the epilogue.
//!
//! Each tensor is `[batch, row, column]`. A kernel takes its factors as they are stored, and a [`Layout`]
//! that says which way round. The layout is a value, not a type: it costs one uniform branch, and saves
//! four-fold instances.

#![allow(clippy::too_many_arguments, reason = "a kernel takes its tensors one by one")]

#[doc(hidden)]
pub mod epilogue;
mod inputs;
#[doc(hidden)]
pub mod instances;
pub mod portable;
pub mod sides;
pub mod simple;
pub mod tiles;
pub mod types;

#[doc(inline)]
pub use epilogue::{Entry, Epilogue, Product, ScaleAdd, Scaled, product, scale_add, scaled};
#[doc(inline)]
pub use sides::{PerColumn, PerElement, PerRow};
use warpsmith_device::Plain;

/// Which way round the factors are stored. `k` is the axis that the product sums over.
#[derive(Clone, Copy, Plain)]
pub struct Layout {
    /// Whether `k` runs along the stored rows of `a`.
    pub a_k_major: bool,
    /// The same for `b`.
    pub b_k_major: bool,
}
