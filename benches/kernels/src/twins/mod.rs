//! Safe kernels, each with a twin in `cuda/twins.cu`.

mod block_wide;
mod elementwise;
mod matrices;

pub use block_wide::*;
pub use elementwise::*;
pub use matrices::*;
