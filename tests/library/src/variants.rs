//! The tested device with other properties, on which the library chooses other kernels.

use std::collections::BTreeMap;
use std::sync::Mutex;

use harness::Kind;
use warpsmith::Result;
use warpsmith::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variant {
    /// Blocks may not wait for one another.
    NoProgress,
    Gpu,
    GpuWithNoProgress,
    /// Blocks have one warp, so a small input has many.
    SmallBlocks,
}

impl Variant {
    /// A stream on this variant of `stream`'s device.
    pub fn of(self, stream: &Stream) -> Result<Stream> {
        static OPENED: Mutex<BTreeMap<Variant, Device>> = Mutex::new(BTreeMap::new());
        let mut opened = OPENED.lock().unwrap();
        if let Some(device) = opened.get(&self) {
            return device.stream();
        }
        let mut properties = stream.device().properties().clone();
        match self {
            Self::NoProgress => properties.forward_progress = false,
            Self::Gpu => properties.is_gpu = true,
            Self::GpuWithNoProgress => {
                (properties.is_gpu, properties.forward_progress) = (true, false)
            }
            Self::SmallBlocks => properties.max_threads_per_block = properties.warp_size,
        }
        let device = stream.device().isolated_as(properties)?;
        device.load(include_kernels!("kernels"))?;
        opened.entry(self).or_insert(device).stream()
    }
}

/// Runs `test` with blocks that wait for earlier ones, where they may, and with blocks that do not.
pub fn on_each_path(stream: &Stream, mut test: impl FnMut(&Stream) -> Result<()>) -> Result<()> {
    test(stream)?;
    match stream.device().properties().forward_progress {
        true => test(&Variant::NoProgress.of(stream)?),
        false => Ok(()),
    }
}

/// Runs `test` with each sort that the device can run.
pub fn on_each_sort(stream: &Stream, mut test: impl FnMut(&Stream) -> Result<()>) -> Result<()> {
    let others = match harness::kind() {
        Kind::Cuda => &[Variant::NoProgress][..],
        Kind::Vulkan => &[],
        Kind::Cpu => &[Variant::Gpu, Variant::GpuWithNoProgress],
        Kind::Check => &[Variant::Gpu],
    };
    test(stream)?;
    others.iter().try_for_each(|variant| test(&variant.of(stream)?))
}
