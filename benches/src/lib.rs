//! Times Warpsmith beside a peer, and prints one row of CSV for each case.
//!
//! A suite is a binary in `src/bin/`. Its CUDA C++ peers are `extern "C"` functions in
//! `cuda/<suite>.cu`, which `bench.sh` compiles into the library that [`Peers`] loads.

mod data;
#[cfg(feature = "first_try")]
pub mod first_try;
mod peers;
#[cfg(feature = "library")]
pub mod pytorch;
mod timing;
pub mod twin;

pub use anyhow::Result;
pub use data::{ensure_close, ensure_equal, random};
pub use peers::Peers;
pub use timing::{Suite, device_ms, steady_ms, wall_ms};
