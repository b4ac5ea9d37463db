//! All that the runtime asks of a back end.
//!
//! Memory is a 64-bit address everywhere. Whatever reaches a back end has been validated, is not
//! empty, and is ordered against other queues by the fences that it was told to wait for.

use std::any::Any;
use std::borrow::Cow;
use std::mem::MaybeUninit;
use std::time::Duration;

use warpsmith_device::launch::KernelInfo;
use warpsmith_image::abi::LaunchState;
use warpsmith_image::{Image, Kernel, PanicSite};

use crate::failure::PanicSlot;
use crate::{Error, ErrorKind, Priority, Properties, Result};

/// Every block starts at a multiple of this.
pub(crate) const ALIGNMENT: usize = 256;
pub(crate) const STATE_BYTES: u64 = size_of::<LaunchState>() as u64;

/// One device. It lives as long as the process.
pub(crate) trait Backend: Any + Send + Sync {
    fn properties(&self) -> &Properties;

    /// The bytes that could still be allocated, cached ones included.
    fn free_memory(&self) -> Result<usize>;

    /// Waits for queued frees, and gives cached memory back to the system.
    fn trim(&self) -> Result<()>;

    fn queue(&'static self, priority: Priority) -> Result<Box<dyn Queue>>;

    /// Memory that both the host and the device can address.
    fn allocate_host(&'static self, kind: HostMemory, bytes: usize) -> Result<Box<dyn Block>>;

    /// An empty block that can be resized in place, to `bytes` at least; `None` if the device has
    /// no virtual memory management.
    fn reserve(&'static self, _bytes: usize) -> Result<Option<Box<dyn Block>>> {
        Ok(None)
    }

    fn load(&'static self, image: &'static Image) -> Result<Box<dyn Module>>;

    /// As `load`, for an image of which few kernels may ever be launched.
    fn load_on_demand(&'static self, image: &'static Image) -> Result<Box<dyn Module>> {
        self.load(image)
    }

    /// The host's own build of a kernel that no image has, if this device can run that.
    fn host_function(&'static self, _info: &'static KernelInfo) -> Option<Box<dyn Function>> {
        None
    }

    /// Whether this device's queues can wait for `other`'s fences and copy from its memory.
    fn reaches(&self, _other: &dyn Backend) -> bool {
        false
    }

    /// `None` if its kernels run on the host, and report by [`PanicSlot::fail`].
    fn fault_source(&'static self) -> Option<&'static dyn FaultSource> {
        None
    }
}

/// A device whose kernels report a panic by writing a fault to memory.
pub(crate) trait FaultSource: Backend {
    /// The address of device memory that every queue can use at once, and that is never freed.
    fn allocate_states(&'static self, bytes: usize) -> Result<u64>;

    /// Memory in which a running kernel sees what the host writes.
    fn allocate_polled(&'static self, bytes: usize) -> Result<Box<dyn Block>>;

    /// The kernel whose launches carry `tag`, and the sites that its faults name.
    fn kernel(&self, tag: u64) -> Option<(&'static Kernel, &'static [PanicSite])>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HostMemory {
    Pinned,
    Unified,
}

/// An allocation. Dropping it frees it, and happens only once no queued work uses it.
pub(crate) trait Block: Any + Send + Sync {
    fn address(&self) -> u64;

    /// Where the host sees a block from [`Backend::allocate_host`].
    fn host(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.address() as usize)
    }

    /// Resizes the block in place to `bytes` or a little more, and gives its new size; `None` if
    /// it cannot. A failure changes nothing.
    ///
    /// # Safety
    /// No queued work uses what lies beyond `bytes`.
    unsafe fn resize(&self, _bytes: usize) -> Result<Option<usize>> {
        Ok(None)
    }
}

/// A loaded image.
pub(crate) trait Module: Send + Sync {
    /// Whether its code has the image's lean entries too.
    fn has_lean_entries(&self) -> bool {
        false
    }

    /// Prepares `kernel`, which is in the image and agrees with `info`.
    fn function(
        &self,
        info: &'static KernelInfo,
        kernel: &'static Kernel,
    ) -> Result<Box<dyn Function>>;
}

/// A kernel that is ready to launch.
pub(crate) trait Function: Any + Send + Sync {
    /// The NVIDIA architecture that the code was built for.
    fn arch(&self) -> Option<warpsmith_image::Arch> {
        None
    }

    /// The most threads in a block that its resources allow.
    fn max_threads(&self) -> u32;

    /// The shared memory that it takes besides the dynamic part.
    fn static_shared_bytes(&self) -> u32;

    /// How many blocks of this size the whole device runs at once.
    fn resident_blocks(&self, threads: u32, shared_bytes: u32) -> Result<u32>;
}

/// The size of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dims {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
}

/// Work that can be queued or recorded.
#[derive(Clone)]
pub enum Command<'a> {
    Launch(Launch<'a>),
    Copy(Rows),
    /// Writes `pattern` `count` times in a row.
    Fill {
        to: u64,
        count: usize,
        pattern: Cow<'a, [u8]>,
    },
}

#[derive(Clone)]
pub struct Launch<'a> {
    pub(crate) function: &'static dyn Function,
    /// The raw values of the parameters, and then those that a lean entry derives, with no gaps.
    pub(crate) args: Cow<'a, [MaybeUninit<u8>]>,
    pub(crate) dims: Dims,
}

/// A copy of `count` rows of `bytes` each, between ranges that do not overlap.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    pub from: u64,
    pub from_pitch: usize,
    pub to: u64,
    pub to_pitch: usize,
    pub bytes: usize,
    pub count: usize,
}

impl Rows {
    pub(crate) fn one(from: u64, to: u64, bytes: usize) -> Self {
        Self { from, from_pitch: bytes, to, to_pitch: bytes, bytes, count: 1 }
    }

    /// Where each row comes from and goes to.
    pub(crate) fn starts(self) -> impl Iterator<Item = (u64, u64)> {
        (0..self.count).map(move |row| {
            (self.from + (row * self.from_pitch) as u64, self.to + (row * self.to_pitch) as u64)
        })
    }
}

impl Command<'_> {
    pub(crate) fn into_owned(self) -> Command<'static> {
        match self {
            Self::Launch(Launch { function, args, dims }) => {
                Command::Launch(Launch { function, args: args.into_owned().into(), dims })
            }
            Self::Copy(rows) => Command::Copy(rows),
            Self::Fill { to, count, pattern } => {
                Command::Fill { to, count, pattern: pattern.into_owned().into() }
            }
        }
    }
}

/// Runs work in order. Dropping it neither waits for that work nor cancels it.
///
/// The duty behind each unsafe method is the same: the device memory that the work touches stays
/// allocated, and free of conflicting work, until it is done; and a launch's arguments are valid.
pub(crate) trait Queue: Any + Send {
    /// Memory for work queued after this.
    fn allocate(&mut self, bytes: usize) -> Result<Box<dyn Block>>;

    /// Frees a block from [`Queue::allocate`] on this device, after the work queued so far.
    fn free(&mut self, block: Box<dyn Block>);

    /// The launch is of one of this device's functions, and reports a panic to `slot`.
    unsafe fn launch(&mut self, launch: &Launch<'_>, slot: &PanicSlot) -> Result<()>;

    /// Runs a copy or a fill.
    unsafe fn transfer(&mut self, command: &Command<'_>) -> Result<()>;

    /// Is done with `from` when it returns.
    unsafe fn upload(&mut self, from: &[MaybeUninit<u8>], to: u64) -> Result<()>;

    /// Has filled `to` when it returns.
    unsafe fn download(&mut self, from: u64, to: &mut [MaybeUninit<u8>]) -> Result<()>;

    /// Copies one row from a device that this one [reaches](Backend::reaches).
    unsafe fn copy_peer(&mut self, _source: &dyn Backend, _row: Rows) -> Result<()> {
        Err(Error::new(ErrorKind::Unsupported, "this device cannot copy from another"))
    }

    /// Runs `callback`, which does not unwind, between the work before and the work after.
    fn callback(&mut self, callback: Box<dyn FnOnce() + Send>) -> Result<()>;

    fn mark(&mut self, purpose: Purpose) -> Result<Box<dyn Fence>>;

    /// Holds later work back until another queue has reached `fence`.
    fn wait(&mut self, fence: &dyn Fence) -> Result<()>;

    /// Prepares commands for replay on any of the device's queues. On a GPU, each command has its
    /// launch state in an array at `states`, which is written before each replay.
    fn compile(&mut self, commands: &[Command<'static>], states: u64) -> Result<Box<dyn Graph>>;

    /// There is one of `slots` for each launch.
    unsafe fn replay(&mut self, graph: &mut dyn Graph, slots: &[PanicSlot]) -> Result<()>;

    /// Whether another library is recording this queue's work, in place of running it.
    fn is_capturing(&self) -> bool {
        false
    }
}

/// What a fence is for, besides ordering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Wait,
    Sleep,
    Time,
}

/// A place in a queue.
pub(crate) trait Fence: Any + Send + Sync {
    fn is_done(&self) -> Result<bool>;

    /// Blocks until the queue gets here, with the least delay.
    fn wait(&self) -> Result<()>;

    /// Blocks until the queue gets here, without keeping a core busy.
    fn sleep(&self) -> Result<()> {
        self.wait()
    }

    /// The time since `start`, or zero if that came later. Both are for timing, and done.
    fn since(&self, start: &dyn Fence) -> Result<Duration>;
}

/// Compiled commands. It may be changed or dropped while replays of it are queued.
pub(crate) trait Graph: Any + Send + Sync {
    /// Gives the launch at `index` other arguments, for later replays.
    fn update(&mut self, index: usize, launch: &Launch<'static>) -> Result<()>;
}

/// A back end's own type behind one of the traits above.
#[inline]
pub(crate) fn own<T: Any>(object: &dyn Any) -> &T {
    object.downcast_ref().expect("a back end is handed only its own objects")
}

/// A copy of `bytes` in which padding has some fixed value.
pub(crate) fn freeze(bytes: &[MaybeUninit<u8>]) -> Vec<u8> {
    let mut copy = bytes.to_vec();
    // SAFETY: the block does nothing, but for all the compiler knows it writes every byte.
    unsafe {
        std::arch::asm!("/* {} */", in(reg) copy.as_mut_ptr(), options(nostack, preserves_flags));
        copy.into_iter().map(|byte| byte.assume_init()).collect()
    }
}
