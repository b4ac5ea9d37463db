//! Kernels as Vulkan compute shaders, and how a host launches one.
//!
//! Each kernel is a SPIR-V 1.5 module of its own, whose entry point is `main`. It has no descriptor
//! sets: all memory is buffer device addresses. Every shader needs Vulkan 1.2 with
//! `bufferDeviceAddress`, `shaderInt64` and `vulkanMemoryModel`.
//!
//! 1. **Once for each image**, copy [`Data::relocated`] to device memory, unless it is empty.
//! 2. **Once for each kernel**, check [`Shader::features`], and make a module of [`Shader::words`].
//! 3. **Once for each [`Shape`]**, make a pipeline with its [`Shape::constants`] and a layout of
//!    [`PUSH_BYTES`] of push constants.
//! 4. **For each dispatch**, push a [`Header`] and, after it, the parameters.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::{Image, Kernel, PanicSite};

/// The push constants that every device has.
pub const PUSH_BYTES: usize = 128;

/// The start of the push constants.
///
/// Every device allows as many workgroups along y and z as CUDA does. A grid that is too long along
/// x is several dispatches, which differ only in `first_block` and need no barrier between them.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Header {
    /// The device address of the stream's [`LaunchState`](crate::abi::LaunchState). Its
    /// [`Fault`](crate::abi::Fault) is complete once the launch has ended and its writes have been
    /// made visible to the host.
    pub state: u64,
    /// What a panic reports as its `tag`.
    pub tag: u64,
    /// The blocks of the whole launch along x.
    pub grid_x: u32,
    /// The blocks along x that the launch's earlier dispatches cover.
    pub first_block: u32,
}

/// All kernels of an image.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Spirv {
    /// For each of the image's kernels, in order: its shader, or the reason for a [`refusal`].
    pub shaders: Vec<Result<Shader, String>>,
    /// What a fault's `site` indexes, in place of the image's own list. No fault is formatted.
    pub sites: Vec<PanicSite>,
    /// The statics and constants of all shaders.
    pub data: Data,
}

/// Says that `kernel` has no shader that can run.
pub fn refusal(kernel: &Kernel, reason: &str) -> String {
    format!("kernel `{}` cannot run on Vulkan: {reason}", kernel.instance)
}

impl Image {
    /// Says why for each kernel that lacks code for a back end, once for all its instances.
    pub fn refusals(&self) -> Vec<String> {
        let shaders = self.spirv.iter().flat_map(|spirv| &spirv.shaders);
        let pairs = (self.kernels.iter().zip(shaders)).filter(|(kernel, _)| !kernel.is_lean());
        let refused = pairs.filter_map(|(kernel, shader)| Some((kernel, shader.as_ref().err()?)));
        let mut named = HashSet::new();
        let first = refused.filter(|(kernel, _)| named.insert(kernel.instance.split('<').next()));
        first.map(|(kernel, reason)| refusal(kernel, reason)).collect()
    }
}

/// Memory that shaders read and write for as long as their image is loaded.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Data {
    /// Its first contents.
    pub bytes: Vec<u8>,
    /// The offsets of the 64-bit words in `bytes` that point into it.
    pub pointers: Vec<u32>,
    /// The name, offset and size of each static that the host can name.
    pub symbols: Vec<(String, u32, u32)>,
}

impl Data {
    /// What its address must be a multiple of.
    pub const ALIGN: u64 = 256;

    /// Its first contents at `address`.
    pub fn relocated(&self, address: u64) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        for &at in &self.pointers {
            let word = bytes[at as usize..].first_chunk_mut().expect("a pointer lies in the data");
            *word = u64::from_le_bytes(*word).wrapping_add(address).to_le_bytes();
        }
        bytes
    }
}

/// One kernel.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Shader {
    /// The module, in pieces.
    pub code: Vec<Piece>,
    /// What the device must have, and have enabled.
    pub features: Vec<Feature>,
    /// Where each parameter's raw value starts among the parameters, zero-sized ones included.
    pub offsets: Vec<u32>,
    /// The bytes of all parameters, with their padding: a multiple of 4.
    pub parameter_bytes: u32,
    /// If not set, the parameters follow the [`Header`]. If set, they lie in memory that is aligned
    /// to [`Data::ALIGN`] and unchanged during the launch, and its address follows the header.
    pub indirect: bool,
    /// The workgroup memory that it uses besides the dynamic part.
    pub shared_bytes: u32,
    /// Whether it has warp operations. If so, the pipeline must run with exactly
    /// [`Shape::subgroup_size`] lanes: where the device has subgroup size control, require that size
    /// (32 if it is offered) and full subgroups.
    pub uses_warps: bool,
}

/// A run of a module's words.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Piece {
    /// If given, the words belong only on devices that have (`true`) or lack (`false`) this.
    pub only: Option<(Extra, bool)>,
    /// The words.
    pub words: Vec<u32>,
}

impl Shader {
    /// The module for a device that `has` some extras, and has enabled them.
    pub fn words(&self, has: impl Fn(Extra) -> bool) -> Vec<u32> {
        let belongs = |piece: &&Piece| piece.only.is_none_or(|(extra, with)| has(extra) == with);
        self.code.iter().filter(belongs).flat_map(|piece| &piece.words).copied().collect()
    }
}

/// Something without which a shader cannot run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "`name` gives Vulkan's word for each")]
pub enum Feature {
    Int8,
    Int16,
    Float16,
    Float64,
    Storage8,
    Storage16,
    BufferAtomics64,
    SharedAtomics64,
    DeviceScope,
    SubgroupBallot,
    SubgroupShuffle,
}

impl Feature {
    /// What Vulkan calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Int8 => "shaderInt8",
            Self::Int16 => "shaderInt16",
            Self::Float16 => "shaderFloat16",
            Self::Float64 => "shaderFloat64",
            Self::Storage8 => "storageBuffer8BitAccess",
            Self::Storage16 => "storageBuffer16BitAccess",
            Self::BufferAtomics64 => "shaderBufferInt64Atomics",
            Self::SharedAtomics64 => "shaderSharedInt64Atomics",
            Self::DeviceScope => "vulkanMemoryModelDeviceScope",
            Self::SubgroupBallot => "VK_SUBGROUP_FEATURE_BALLOT_BIT",
            Self::SubgroupShuffle => "VK_SUBGROUP_FEATURE_SHUFFLE_BIT",
        }
    }
}

/// Something that makes a shader faster or more exact where the device has it. A number is the
/// width of a float, and `N` stands for it in Vulkan's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Extra {
    /// `shaderSignedZeroInfNanPreserveFloatN`.
    SpecialValues(u8),
    /// `shaderDenormPreserveFloatN`, for each width that `denormBehaviorIndependence` ties to this
    /// one. A shader with floats asks for all three widths, so tied ones get the same mode.
    Subnormals(u8),
    /// `shaderRoundingModeRTEFloatN`, likewise by `roundingModeIndependence`.
    RoundToEven(u8),
    /// `shaderFmaFloatN`, of `VK_KHR_shader_fma`.
    Fma(u8),
    /// `shaderBufferFloatNAtomicAdd`, of `VK_EXT_shader_atomic_float`; 32 or 64.
    AtomicAdd(u8),
    /// A multiply-add rounds once: by [`Self::Fma`], or because the driver is known to fuse GLSL's,
    /// which Vulkan lets round twice.
    Fuses(u8),
    /// `shaderMaximalReconvergence`: lanes that part meet again wherever the control flow joins.
    MaximalReconvergence,
    /// `shaderSubgroupUniformControlFlow`, which promises that only of a whole subgroup. It is for
    /// devices that lack the stronger one.
    SubgroupUniformControlFlow,
    /// The device is no CPU.
    Hardware,
    /// `cooperativeMatrix`, with products of 16 by 16 and 16 by 8 `f16` that subgroups of 32 sum in `f32`.
    Matrices,
    /// The same, and products of two 16 by 16 matrices of `bf16`, by `VK_KHR_shader_bfloat16`.
    Bf16Matrices,
}

/// What a pipeline is specialised for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// The threads of a block.
    pub block: [u32; 3],
    /// The bytes of dynamic shared memory.
    pub shared_bytes: u32,
    /// The lanes of a subgroup. A warp is the lesser of this and 32.
    pub subgroup_size: u32,
    /// The device address of the image's [`Data`], or 0 if that is empty.
    pub data: u64,
}

/// The numbers of the specialisation constants, each a `u32`.
#[expect(missing_docs, reason = "`Shape::constants` defines each")]
pub mod constant {
    pub const WORKGROUP: [u32; 3] = [0, 1, 2];
    pub const BLOCK: [u32; 3] = [3, 4, 5];
    pub const SUBGROUP_SIZE: u32 = 6;
    pub const SHARED_BYTES: u32 = 7;
    pub const DATA: [u32; 2] = [8, 9];
}

impl Shape {
    /// The size of the workgroup, which the device's limits must allow. Vulkan does not say which
    /// invocations make up a subgroup, so a shader with warps numbers its threads by subgroup, and
    /// those beyond the block stay idle.
    pub fn workgroup(&self, shader: &Shader) -> [u32; 3] {
        let threads: u32 = self.block.iter().product();
        match shader.uses_warps {
            true => [threads.next_multiple_of(self.subgroup_size), 1, 1],
            false => self.block,
        }
    }

    /// The value of each specialisation constant, whose id is its index.
    pub fn constants(&self, shader: &Shader) -> [u32; 10] {
        let ([x, y, z], [width, height, depth]) = (self.workgroup(shader), self.block);
        let (low, high) = (self.data as u32, (self.data >> 32) as u32);
        [x, y, z, width, height, depth, self.subgroup_size, self.shared_bytes, low, high]
    }
}
