//! The settings of a build.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::compat::{DebugInfo, EmitOption, NvvmArch};

/// Compiles a kernel crate, and all that it depends on, for the GPU.
///
/// ```no_run
/// use warpsmith_builder::CudaBuilder;
///
/// CudaBuilder::new("kernels").arch("sm_80,sm_90a").fma_contraction(false).build().unwrap();
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use = "nothing is compiled until `build` is called"]
pub struct CudaBuilder {
    pub(crate) source: Source,
    pub(crate) name: Option<String>,
    /// Takes the place of `arch` when set.
    pub(crate) architectures: Option<String>,
    pub(crate) features: Vec<String>,
    pub(crate) may_differ: Vec<String>,
    pub(crate) copy_to: Option<PathBuf>,
    pub(crate) recursion_bytes: Option<u32>,
    pub(crate) ptxas_check: bool,
    pub(crate) portability_warnings: bool,

    // rust-cuda's settings are public fields too.
    #[doc(hidden)]
    pub arch: NvvmArch,
    #[doc(hidden)]
    pub release: bool,
    #[doc(hidden)]
    pub fma_contraction: bool,
    #[doc(hidden)]
    pub ftz: bool,
    #[doc(hidden)]
    pub fast_div: bool,
    #[doc(hidden)]
    pub fast_sqrt: bool,
    #[doc(hidden)]
    pub override_libm: bool,
    #[doc(hidden)]
    pub generate_line_info: bool,
    #[doc(hidden)]
    pub debug: DebugInfo,
    #[doc(hidden)]
    pub emit: Option<EmitOption>,
    #[doc(hidden)]
    pub final_module_path: Option<PathBuf>,
    #[doc(hidden)]
    pub build_args: Vec<String>,
    #[doc(hidden)]
    pub nvvm_opts: bool,
    #[doc(hidden)]
    pub optix: bool,
    #[doc(hidden)]
    pub use_constant_memory_space: bool,
}

/// How the kernel crate was named.
#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub(crate) enum Source {
    Folder(PathBuf),
    Dependency(String),
}

impl CudaBuilder {
    /// For the kernel crate in the folder `path`, which is relative to the package being built.
    ///
    /// `include_kernels!` then takes either that path or the crate's package name. With `"."`, it is
    /// for the kernels and closures in the package's own source.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self::of(Source::Folder(path.as_ref().to_owned()))
    }

    /// For the kernel crate named `package` among the dependencies of the package being built,
    /// whether it comes from a path, from git or from a registry. Of two versions, name one as
    /// `package@2`.
    ///
    /// A package that is to be published needs this form, as its archive holds no other package.
    pub fn dependency(package: impl Into<String>) -> Self {
        Self::of(Source::Dependency(package.into()))
    }

    fn of(source: Source) -> Self {
        Self {
            source,
            name: None,
            architectures: None,
            features: Vec::new(),
            may_differ: Vec::new(),
            copy_to: None,
            recursion_bytes: None,
            ptxas_check: true,
            portability_warnings: true,
            arch: NvvmArch::default(),
            release: true,
            fma_contraction: true,
            ftz: false,
            fast_div: false,
            fast_sqrt: false,
            override_libm: true,
            generate_line_info: true,
            debug: DebugInfo::None,
            emit: None,
            final_module_path: None,
            build_args: Vec::new(),
            nvvm_opts: true,
            optix: false,
            use_constant_memory_space: false,
        }
    }

    /// Gives the image the name that `include_kernels!` takes, so that one crate can be built
    /// twice with different settings. `Device::load` then turns from one build to the other.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// The architecture, such as `"sm_90"`, or several with commas between them.
    ///
    /// The default is `sm_75`, which runs on every supported card. The environment variable
    /// `WARPSMITH_ARCH` overrides this setting.
    pub fn arch(mut self, arch: impl Display) -> Self {
        let text = arch.to_string();
        match text.parse() {
            Ok(arch) => (self.arch, self.architectures) = (arch, None),
            Err(_) => self.architectures = Some(text),
        }
        self
    }

    /// Turns on features of the kernel crate for the GPU alone. Those that cargo turns on for the
    /// host need no mention.
    pub fn features(mut self, features: impl IntoIterator<Item: Into<String>>) -> Self {
        self.features.extend(features.into_iter().map(Into::into));
        self
    }

    /// Lets the GPU compilation differ from the host's in these: a `cfg` by its name, a feature as
    /// `package/feature`, a `cfg`, variable or file from a build script as `package/name`, its code
    /// for the host's processor as `package/forks`, or all about a package by its name.
    ///
    /// The GPU then does not get them from the host.
    pub fn may_differ(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.may_differ.extend(names.into_iter().map(Into::into));
        self
    }

    /// Whether the build names each kernel that some back end cannot run. On by default; such a
    /// launch fails with the same words either way.
    pub fn portability_warnings(mut self, on: bool) -> Self {
        self.portability_warnings = on;
        self
    }

    /// Whether `debug_assert!` and overflow checks run on the GPU. Off by default, in every
    /// profile.
    pub fn debug_assertions(mut self, on: bool) -> Self {
        self.release = !on;
        self
    }

    /// Whether `a * b + c` may become one fused operation, as nvcc makes it. On by default; with
    /// it off, float arithmetic matches the CPU's bit for bit.
    pub fn fma_contraction(mut self, on: bool) -> Self {
        self.fma_contraction = on;
        self
    }

    /// Whether subnormal `f32` values are flushed to zero. Off by default.
    pub fn ftz(mut self, on: bool) -> Self {
        self.ftz = on;
        self
    }

    /// Whether `f32` division is approximate. Off by default.
    pub fn fast_div(mut self, on: bool) -> Self {
        self.fast_div = on;
        self
    }

    /// Whether `f32` square roots are approximate. Off by default.
    pub fn fast_sqrt(mut self, on: bool) -> Self {
        self.fast_sqrt = on;
        self
    }

    /// The stack that each thread of a recursive kernel gets, 8 KiB by default. A kernel that
    /// needs more panics.
    pub fn recursion_bytes(mut self, bytes: u32) -> Self {
        self.recursion_bytes = Some(bytes);
        self
    }

    /// Whether the PTX names its Rust source lines, for profilers and sanitizers. On by default;
    /// it does not change the code.
    pub fn line_info(mut self, on: bool) -> Self {
        self.generate_line_info = on;
        self
    }

    /// Whether ptxas checks the PTX. Only the kernel library, whose own tests do that, turns it off.
    #[doc(hidden)]
    pub fn ptxas_check(mut self, on: bool) -> Self {
        self.ptxas_check = on;
        self
    }

    /// Whether the optimised LLVM module is written beside the PTX, as text.
    pub fn emit_llvm_ir(mut self, emit: bool) -> Self {
        self.emit = emit.then_some(EmitOption::LlvmIr);
        self
    }

    /// Also writes PTX for other launchers to `path`: each kernel takes only its own parameters,
    /// and a panic traps.
    pub fn copy_to(mut self, path: impl AsRef<Path>) -> Self {
        self.copy_to = Some(path.as_ref().to_owned());
        self
    }

    /// Adds arguments to the `cargo build` that compiles for the GPU.
    pub fn build_args(mut self, args: &[impl AsRef<str>]) -> Self {
        self.build_args.extend(args.iter().map(|arg| arg.as_ref().to_owned()));
        self
    }
}
