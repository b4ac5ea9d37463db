//! The devices, buffers, streams and launches of Warpsmith. Programs use them through the
//! `warpsmith` crate.
//!
//! Validation, ordering and lifetimes are settled once, above the interface in `backend`; each back
//! end only carries out commands.

mod backend;
mod callback;
#[cfg(feature = "check")]
mod check;
mod cpu;
#[cfg(feature = "cuda")]
pub mod cuda;
mod device;
mod error;
mod failure;
mod fork;
mod kernels;
mod memory;
mod order;
mod sequence;
mod spin_limit;
mod stream;
mod sync;
mod trace;
mod tune;
#[cfg(feature = "vulkan")]
pub mod vulkan;

pub use device::{CooperativeMatrices, Device, DeviceKind, MemoryInfo, Properties};
pub use error::{Error, ErrorKind, KernelPanic, Result};
pub use kernels::Kernels;
pub use memory::{
    Borrower, DeviceBuffer, DeviceChunksMut, DeviceSlice, DeviceSliceMut, DeviceVec, HostRead,
    HostWrite, PinnedBuffer, UnifiedBuffer,
};
pub use sequence::{Recorder, Sequence, Step};
pub use stream::{Enqueue, Event, Lender, Pending, Priority, Stream};
pub use tune::{Trial, Tuner};
