//! GPU kernels in safe, stable Rust, launched through typed wrappers.
//!
//! This is the crate that programs import. Kernels are written against [`device`], in a
//! [`gpu`] module or in a crate of their own, and `warpsmith-builder` compiles them from `build.rs`.
//!
//! | To | Use |
//! |---|---|
//! | choose a GPU, or the CPU, and load kernels | [`Device`], [`include_kernels!`] |
//! | queue launches and copies, and wait for them | [`Stream`], [`Enqueue`], [`Call`], [`Shape`] |
//! | hold data | [`DeviceBuffer`], [`DeviceVec`], [`PinnedBuffer`], [`UnifiedBuffer`] |
//! | time work, or await it | [`Event`], [`Pending`] |
//! | repeat work cheaply | [`Sequence`] |
//! | find the fastest variant of a kernel | [`Tuner`] |
//!
//! ```
//! use warpsmith::prelude::*;
//!
//! let stream = Device::best()?.stream()?;
//! let mut numbers = stream.upload(&[1, 2, 3, 4])?;
//! stream.fill(numbers.slice_mut(2..)?, 0)?;
//! assert_eq!(stream.download(&numbers)?, [1, 2, 0, 0]);
//! # warpsmith::Result::<()>::Ok(())
//! ```

pub mod interop;
#[cfg(feature = "library")]
pub mod library;
#[cfg(doctest)]
mod manual;

#[doc(no_inline)]
pub use warpsmith_device as device;
#[doc(inline)]
pub use warpsmith_device::__private::gpu;
#[cfg(feature = "bytemuck")]
pub use warpsmith_device::PlainPod;
pub use warpsmith_device::hardware::Feature;
pub use warpsmith_device::{
    AnyBits, Appender, Arg, Call, Closure, IntoTuple, Launcher, Paired, Part, Plain, Readable,
    Segmented, Shape, Shaped, ShapedTensor, Size, Writable,
};
#[cfg(feature = "cuda")]
pub use warpsmith_host::cuda;
#[cfg(feature = "vulkan")]
pub use warpsmith_host::vulkan;
pub use warpsmith_host::{
    Borrower, CooperativeMatrices, Device, DeviceBuffer, DeviceChunksMut, DeviceKind, DeviceSlice,
    DeviceSliceMut, DeviceVec, Enqueue, Error, ErrorKind, Event, HostRead, HostWrite, KernelPanic,
    Kernels, Lender, MemoryInfo, Pending, PinnedBuffer, Priority, Properties, Recorder, Result,
    Sequence, Step, Stream, Trial, Tuner, UnifiedBuffer,
};

/// What most programs need.
pub mod prelude {
    #[doc(inline)]
    pub use warpsmith_device::__private::gpu_closure as gpu;

    #[cfg(feature = "library")]
    pub use crate::library::prelude::*;
    pub use crate::{
        Device, DeviceBuffer, DeviceSlice, DeviceSliceMut, DeviceVec, Enqueue, Event, PinnedBuffer,
        Plain, Sequence, Shape, Stream, UnifiedBuffer, include_kernels,
    };
}

/// Embeds the [`Kernels`] that this package's build script compiled, for [`Device::load`].
///
/// It takes the path that was given to `CudaBuilder::new`, or the kernel crate's package name.
#[macro_export]
macro_rules! include_kernels {
    ($name:literal) => {{
        static IMAGE: &[u8] = $crate::device::__private::include_image!($name);
        // SAFETY: the builder made the image, for this build of the program.
        unsafe { $crate::Kernels::from_bytes(IMAGE) }
    }};
}

/// By this, the builder has a public path to each kernel that takes a program's closure.
#[cfg(feature = "library")]
#[doc(hidden)]
pub use warpsmith_kernels as __kernels;
