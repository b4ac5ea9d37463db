//! Stand-ins, whose code the `vulkan` suite replaces with the twins in `glsl/twins.comp`, so that
//! both sides are launched and timed alike.

use warpsmith_device::prelude::*;

use crate::twins::Body;

/// What a twin reads.
#[derive(Clone, Copy, Default, Plain)]
#[repr(C)]
pub struct Inputs {
    /// The addresses of its buffers.
    pub buffers: [u64; 2],
    /// Rows, depth and columns. A vector has only columns.
    pub sizes: [u32; 3],
    /// A factor.
    pub scale: f32,
}

macro_rules! stand_ins {
    ($($name:ident: $element:ty),*) => {$(
        /// Runs the twin of this name.
        ///
        /// # Safety
        /// The buffers are as large as `inputs` says.
        #[kernel]
        pub unsafe fn $name(_result: Disjoint<$element>, _inputs: Inputs) {}
    )*};
}

stand_ins! {
    glsl_vector_add: f32, glsl_saxpy: f32, glsl_mandelbrot: u32, glsl_stencil: f32,
    glsl_transpose: f32, glsl_matmul_naive: f32, glsl_matmul_tiled: f32, glsl_reduction: f32,
    glsl_histogram: u32, glsl_nbody: Body
}
