//! A compiled kernel crate, as the builder stores it and the host loads it.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::abi::{KernelOptions, MAP_AXES, ParamKind};
use crate::lean::{Fusion, Lean, Term};
use crate::{PanicSite, Type};

const MAGIC: &[u8; 8] = b"WARPSMTH";
const VERSION: u32 = 2;

/// A compiled kernel crate.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Image {
    /// The name that `include_kernels!` takes.
    pub name: String,
    /// The kernel crate's package, with its version and source.
    pub package: String,
    /// The kernel crate, as Rust paths spell it.
    pub root_crate: String,
    /// It, and all the crates that it was compiled with.
    pub crates: BTreeSet<String>,
    /// The `cfg`s that may differ from the host's, whole or by name.
    pub may_differ: BTreeSet<String>,
    /// The calls of the builder that can change what a kernel computes, such as `ftz(true)`.
    pub settings: BTreeSet<String>,
    /// Every kernel instance.
    pub kernels: Vec<Kernel>,
    /// The places that can panic, which a fault names by index.
    pub sites: Vec<PanicSite>,
    /// Whether its kernels have no static that changes, so that each can be loaded alone.
    pub is_stateless: bool,
    /// The kernels for NVIDIA's driver, once for each architecture.
    pub ptx: Vec<Ptx>,
    /// The kernels for Vulkan, if the builder had its `vulkan` feature.
    pub spirv: Option<crate::spirv::Spirv>,
    /// What the checker runs.
    pub checkable: Option<crate::CheckableFile>,
    /// In place of that, if the image is prebuilt: another image of its kernels, which has it.
    pub for_checker: Option<crate::OnDemand>,
    /// The kernels whose GPU code the CPU device runs too.
    #[serde(default)]
    pub retargeted: Retargeted,
    /// What the compiler has to tell the user, one line each.
    pub warnings: Vec<String>,
    /// What `inspect` has asked for, about the last of the architectures. It is never stored.
    #[serde(skip)]
    pub survey: Option<crate::survey::Survey>,
}

/// The kernels that the host's own build must not stand in for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Retargeted {
    /// That of their [`Table`](crate::retargeted::Table); or 0 in a prebuilt image, which has none.
    pub digest: u64,
    /// The symbol of each, and why.
    pub kernels: Vec<(String, Fork)>,
}

/// A place where a crate chooses other code for the host than for the GPU.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fork {
    /// The crate's package.
    pub package: String,
    /// A file and a line in it.
    pub place: String,
}

impl Fork {
    /// How to have the CPU run the host's build after all.
    pub fn cure(&self) -> String {
        let name = format!("{}/forks", self.package);
        format!("if no result depends on that, call `.may_differ([{name:?}])` in build.rs")
    }
}

impl fmt::Display for Fork {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "`{}` has other code for the host than for the GPU, at `{}`",
            self.package, self.place
        )
    }
}

/// One kernel instance, as the GPU compilation saw it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kernel {
    /// Its path with generic arguments.
    pub instance: String,
    /// The name of its entry in the code.
    pub symbol: String,
    /// The name and version of the package that defines it.
    pub package: String,
    /// The `cfg`s that that package was compiled with, one to a line.
    pub cfgs: String,
    /// A hash of its source; or 0 if the builder has rewritten that from the very text that the host has.
    pub fingerprint: u64,
    /// What its attribute asks for.
    pub options: KernelOptions,
    /// Its parameters, zero-sized ones included, though the entry has none for those.
    pub params: Vec<Param>,
    /// Set if this is not the general entry of its instance, but one for some launches only.
    pub lean: Option<Lean>,
    /// Bytes of static shared memory.
    pub shared_bytes: u32,
    /// The stack that each thread needs, where recursion keeps the driver from working it out.
    pub stack_bytes: Option<u32>,
    /// Whether one of its threads may wait for another.
    pub waits: bool,
    /// Whether it may wait in a loop, which the host can end.
    pub pauses: bool,
    /// The statics that it uses, of those that can change.
    pub statics: Vec<StaticUse>,
    /// The bounds checks that remain in it, as indices into the image's sites.
    pub bounds_checks: Vec<u32>,
    /// What its entry for [`TensorMap::ARCH`] takes after the kernel's own parameters. If there are
    /// any, a `u32` follows, with a bit for each that the host could encode.
    #[serde(default)]
    pub tensor_maps: Vec<TensorMap>,
    /// Whether a block of that entry has [`PRODUCERS`](crate::abi::PRODUCERS) more threads than it asks for.
    #[serde(default)]
    pub has_producers: bool,
}

/// A view whose patches TMA moves, in boxes whose rows have 128 bytes and are swizzled.
///
/// Each term is a constant or an argument of 8 bytes. The last axis comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TensorMap {
    /// 1, 2 or 4.
    pub element_bytes: u32,
    /// The rows of a box.
    pub box_rows: u32,
    /// Whether boxes are stored.
    pub is_written: bool,
    /// That of the first element.
    pub address: Term,
    /// The size along each axis.
    pub shape: [Term; MAP_AXES],
    /// The elements from one index to the next.
    pub strides: [Term; MAP_AXES],
}

impl TensorMap {
    /// The only architecture whose code has any.
    pub const ARCH: Arch = Arch { level: 90, variant: ArchVariant::Specific };
    /// The size of one as a parameter.
    pub const BYTES: usize = 128;
}

/// A kernel's use of a static that can change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StaticUse {
    /// The static's symbol.
    pub name: String,
    /// False if the kernel is sure only to read it.
    pub is_written: bool,
}

impl Kernel {
    /// Whether this is the lean entry of another.
    pub fn is_lean(&self) -> bool {
        self.lean.is_some()
    }

    /// How its threads are fused, if they are.
    pub fn fusion(&self) -> Option<Fusion> {
        self.lean.as_ref()?.fusion
    }

    /// How many `u32` parameters its entry takes after the kernel's own.
    pub fn derived_count(&self) -> usize {
        self.lean.as_ref().map_or(0, |lean| lean.derived.len())
    }
}

/// One parameter of a [`Kernel`]; the stored form of [`crate::abi::ParamInfo`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Param {
    /// The name in the source.
    pub name: String,
    /// The layout of the value, or of the elements that it points to.
    pub ty: Type,
    /// Bytes in the raw value.
    pub size: u32,
    /// Alignment of the raw value.
    pub align: u32,
    /// How it is passed.
    pub kind: ParamKind,
}

/// The kernels for one NVIDIA architecture.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ptx {
    /// The oldest architecture that it runs on.
    pub arch: Arch,
    /// The code.
    pub text: String,
}

/// An NVIDIA architecture, such as `sm_75` or `sm_90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Arch {
    /// Ten times the major compute capability, plus the minor.
    pub level: u32,
    /// Which later cards it also runs on.
    pub variant: ArchVariant,
}

/// The suffix of an [`Arch`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ArchVariant {
    /// None: runs on every later card.
    Base,
    /// `f`: runs on later cards of the same major version.
    Family,
    /// `a`: runs on this level alone.
    Specific,
}

impl Arch {
    /// The default, which runs on every supported card.
    pub const OLDEST: Self = Self { level: 75, variant: ArchVariant::Base };

    /// Whether code for this architecture runs on a card of `level`.
    pub fn runs_on(self, level: u32) -> bool {
        match self.variant {
            ArchVariant::Base => level >= self.level,
            ArchVariant::Family => level >= self.level && level / 10 == self.level / 10,
            ArchVariant::Specific => level == self.level,
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match self.variant {
            ArchVariant::Base => "",
            ArchVariant::Family => "f",
            ArchVariant::Specific => "a",
        };
        write!(f, "sm_{}{suffix}", self.level)
    }
}

/// Text that names no architecture.
#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a GPU architecture; write one like `sm_75`, `sm_90` or `sm_90a`")]
pub struct ParseArchError(String);

impl FromStr for Arch {
    type Err = ParseArchError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let error = || ParseArchError(text.to_owned());
        let rest = text.strip_prefix("sm_").or(text.strip_prefix("compute_")).ok_or_else(error)?;
        let (digits, variant) = match (rest.strip_suffix('a'), rest.strip_suffix('f')) {
            (Some(digits), _) => (digits, ArchVariant::Specific),
            (_, Some(digits)) => (digits, ArchVariant::Family),
            _ => (rest, ArchVariant::Base),
        };
        Ok(Self { level: digits.parse().map_err(|_| error())?, variant })
    }
}

/// Why bytes are not an [`Image`].
#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    /// They are something else.
    #[error("these bytes are not a Warpsmith image; pass what `include_kernels!` gives")]
    NotAnImage,
    /// Another release of Warpsmith wrote them.
    #[error(
        "the image has format {0}, and this Warpsmith reads format {VERSION}; use the same release \
         of `warpsmith` and `warpsmith-builder`"
    )]
    Version(u32),
    /// They were cut or changed.
    #[error("the image is damaged ({0}); run `cargo clean -p` on the package that includes it")]
    Damaged(postcard::Error),
}

impl Image {
    /// The stored form.
    pub fn encode(&self) -> Vec<u8> {
        let body =
            postcard::to_allocvec(self).expect("an image holds nothing that postcard refuses");
        [MAGIC.as_slice(), &VERSION.to_le_bytes(), &body].concat()
    }

    /// Reads the stored form.
    pub fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        let (version, body) = bytes
            .strip_prefix(MAGIC)
            .and_then(<[u8]>::split_first_chunk)
            .ok_or(DecodeError::NotAnImage)?;
        match u32::from_le_bytes(*version) {
            VERSION => postcard::from_bytes(body).map_err(DecodeError::Damaged),
            other => Err(DecodeError::Version(other)),
        }
    }
}
