//! Layouts that are the same in kernel code, in the compiler and on the host.

use super::layout::TypeInfo;

/// A string in a record that the compiler reads.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Text {
    start: *const u8,
    len: usize,
}

// SAFETY: a `Text` is a `&'static str` with a fixed layout.
unsafe impl Send for Text {}
// SAFETY: as above.
unsafe impl Sync for Text {}

impl Text {
    /// Wraps `text`.
    pub const fn new(text: &'static str) -> Self {
        Self { start: text.as_ptr(), len: text.len() }
    }

    /// The wrapped string.
    pub const fn as_str(self) -> &'static str {
        // SAFETY: the parts came from a `&'static str`.
        unsafe { str::from_utf8_unchecked(core::slice::from_raw_parts(self.start, self.len)) }
    }
}

/// How a parameter reaches the kernel.
///
/// The raw value of a pointer kind is an address followed by zero or more 64-bit words, each of
/// which is a PTX parameter of its own.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "format", derive(serde::Serialize, serde::Deserialize))]
pub enum ParamKind {
    /// Bytes, passed by value.
    Value,
    /// Bytes that stay in the constant bank, where the kernel may take their address.
    Constant,
    /// A pointer to memory that nothing writes during the launch.
    Read,
    /// A pointer to memory whose elements each belong to one thread, through this parameter only.
    Exclusive,
    /// A pointer to memory that any thread may read and write.
    Aliased,
}

/// One parameter of a kernel.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ParamInfo {
    /// The name in the source.
    pub name: Text,
    /// The layout of the value, or of the elements that it points to.
    pub ty: &'static TypeInfo,
    /// Bytes in the raw value.
    pub size: u32,
    /// Alignment of the raw value.
    pub align: u32,
    /// Alignment of what a pointer kind points to; otherwise 1.
    pub pointee_align: u32,
    /// Size of each element that a pointer kind points to, or else of the value.
    pub element_size: usize,
    /// How it is passed.
    pub kind: ParamKind,
}

/// What `#[kernel(...)]` asks for. Zero means "not given".
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "format", derive(serde::Serialize, serde::Deserialize))]
pub struct KernelOptions {
    /// The only block shape that the kernel may be launched with.
    pub block: [u32; 3],
    /// The most threads in a block.
    pub max_threads: u32,
    /// The blocks that should fit on one multiprocessor, which caps registers.
    pub min_blocks: u32,
    /// The blocks in a cluster.
    pub cluster: [u32; 3],
    /// A union of the constants below.
    pub flags: u32,
}

impl KernelOptions {
    /// Nothing asked for.
    pub const NONE: Self =
        Self { block: [0; 3], max_threads: 0, min_blocks: 0, cluster: [0; 3], flags: 0 };
    /// All blocks run at once, and may meet at a grid-wide barrier.
    pub const COOPERATIVE: u32 = 1;
    /// The kernel is an instance of a generic one.
    pub const GENERIC: u32 = 2;
    /// For other launchers: no hidden parameters, the bare name as symbol, and a panic traps.
    pub const FOREIGN_ABI: u32 = 4;
    /// A parameter is shared out among threads along one axis.
    pub const LINE: u32 = 8;
    /// A parameter is shared out among threads along two axes.
    pub const PLANE: u32 = 16;
    /// The kernel may start before the one ahead of it has ended; see [`Self::overlaps_on`].
    pub const OVERLAP: u32 = 64;
    /// The kernel can write a type for which some bits are invalid, so a thread that panics must
    /// leave no value half written.
    pub const EXACT_STORES: u32 = 128;
    /// A parameter is shared out among threads along three axes.
    pub const SPACE: u32 = 256;
    /// The kernel works on tiles, so by default it gets all the shared memory that its blocks can have.
    pub const TILES: u32 = 512;

    /// Whether its code for the architecture `level` itself waits for the kernel ahead of it, so
    /// that the launch need not.
    pub const fn overlaps_on(&self, level: u32) -> bool {
        self.flags & (Self::OVERLAP | Self::COOPERATIVE) == Self::OVERLAP && level >= 90
    }

    /// The axes that a lean launch may use; 0 if the kernel has no lean entry.
    pub const fn lean_axes(&self) -> usize {
        match self.flags & (Self::LINE | Self::PLANE) {
            // Its code is long, and works out few addresses.
            _ if self.flags & Self::TILES != 0 => 0,
            _ if self.flags & (Self::SPACE | Self::FOREIGN_ABI | Self::COOPERATIVE)
                == Self::SPACE =>
            {
                3
            }
            _ if self.flags & (Self::FOREIGN_ABI | Self::COOPERATIVE) != 0 || self.block[2] > 1 => {
                0
            }
            0 => 3,
            Self::LINE if self.block[1] <= 1 => 1,
            _ => 2,
        }
    }
}

/// A kernel as the compiler finds it: a static in the section `.warpsmith.kernels` holds a
/// reference to one of these.
#[repr(C)]
pub struct KernelRecord {
    /// Runs one thread. Element `i` of `args` points at the raw value of parameter `i`, aligned.
    pub entry: unsafe extern "C" fn(args: *const *const u8),
    /// The function's bare name.
    pub name: Text,
    /// Its path with generic arguments, by which the host finds it.
    pub instance: Text,
    /// The name and version of the package that defines it.
    pub package: Text,
    /// The `cfg`s that that package was compiled with, one to a line.
    pub cfgs: Text,
    /// The first of `param_count` parameters.
    pub params: *const ParamInfo,
    /// How many parameters there are, zero-sized ones included.
    pub param_count: usize,
    /// A hash of the kernel's source.
    pub fingerprint: u64,
    /// What its attribute asks for.
    pub options: KernelOptions,
    /// The same as `entry` for a lean launch, if the options allow one.
    pub lean_entry: Option<unsafe extern "C" fn(args: *const *const u8)>,
}

// SAFETY: `params` points at a constant.
unsafe impl Sync for KernelRecord {}

/// What the threads of one launch share, in device memory. A kernel that is not plain takes its
/// address and a 64-bit tag, which names the kernel, as two last, hidden parameters.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct LaunchState {
    /// The device address of a [`Fault`] in mapped host memory.
    pub fault: u64,
    /// Set by the first thread to panic, which alone writes the fault.
    pub claimed: u32,
    /// The grid-wide barrier's counter.
    pub barrier: u32,
    /// The device address of a word that the host sets if the launch's inputs have failed, so that
    /// its threads wait no longer. It is 0 on the CPU.
    pub stop: u64,
}

/// The axes of the tensor maps by which tiles are moved.
pub const MAP_AXES: usize = 5;
/// The most elements along one. A coordinate has 31 bits, and a tile may start at the very end.
pub const MAP_LONGEST_AXIS: usize = (1 << 31) - 1024;

/// The threads that the compiler may add to a block, to load the stages of its pipelines.
pub const PRODUCERS: u32 = 128;

/// What a thread of a kernel on tiles does.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Everything, since the block has no producers.
    Alone,
    /// All but the loading of stages.
    Consumer,
    /// Only that.
    Producer,
}

/// What a block with producers keeps in shared memory for each stage.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    /// The `mbarrier` on which its loads count.
    pub full: u64,
    /// The one at which warps arrive when they have finished with it.
    pub empty: u64,
    /// The parity of the latest phase of `full` that has begun.
    pub latest: u32,
}

impl Stage {
    /// The most that a pipeline has. Such a block has at least as many warps.
    pub const COUNT: usize = 8;
}

/// The report of a panic.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    /// Non-zero once the rest is written.
    pub ready: u32,
    /// An index into the image's panic sites, or [`Fault::FORMATTED`].
    pub site: u32,
    /// The launch's tag.
    pub tag: u64,
    /// The block that panicked.
    pub block: [u32; 3],
    /// The thread that panicked.
    pub thread: [u32; 3],
    /// The values in the site's message.
    pub values: [u64; 4],
    /// The source line of a formatted fault.
    pub line: u32,
    /// Its column.
    pub column: u32,
    /// `text[..file_len]` is its file.
    pub file_len: u32,
    /// `text[file_len..text_len]` is its message, cut at any byte if it was too long.
    pub text_len: u32,
    /// File and message.
    pub text: [u8; 936],
    /// On Vulkan, a thread that waits for another keeps setting this to the launch's tag plus 1.
    pub waiter: u32,
}

impl Fault {
    /// The `site` of a fault whose message was formatted on the device.
    pub const FORMATTED: u32 = u32::MAX;
}

/// The numbers that the [intrinsics](mod@crate::intrinsics) take.
#[expect(missing_docs, reason = "each name is the whole meaning")]
pub mod code {
    pub const RELAXED: u32 = 0;
    pub const ACQUIRE: u32 = 1;
    pub const RELEASE: u32 = 2;
    pub const ACQ_REL: u32 = 3;
    pub const SEQ_CST: u32 = 4;

    pub const BLOCK: u32 = 0;
    pub const DEVICE: u32 = 1;
    pub const SYSTEM: u32 = 2;

    pub const SWAP: u32 = 0;
    pub const ADD: u32 = 1;
    pub const SUB: u32 = 2;
    pub const AND: u32 = 3;
    pub const OR: u32 = 4;
    pub const XOR: u32 = 5;
    pub const SIGNED_MIN: u32 = 6;
    pub const SIGNED_MAX: u32 = 7;
    pub const MIN: u32 = 8;
    pub const MAX: u32 = 9;
    pub const FLOAT_ADD: u32 = 10;
    pub const MUL: u32 = 11;
    pub const MUL_ADD: u32 = 12;

    pub const SHUFFLE_INDEX: u32 = 0;
    pub const SHUFFLE_UP: u32 = 1;
    pub const SHUFFLE_DOWN: u32 = 2;
    pub const SHUFFLE_XOR: u32 = 3;

    pub const F16: u32 = 0;
    pub const BF16: u32 = 1;
}
