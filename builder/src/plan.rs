//! From a builder's settings to bitcode, and to the compiler's options for it.

use std::collections::BTreeSet;
use std::env;
use std::path::PathBuf;

use warpsmith_compiler::Options;
use warpsmith_image::{Arch, Image};

use crate::CudaBuilder;
use crate::compat::DebugInfo;
use crate::compile::{Built, HostBuild, Invocation, Job};
use crate::error::{Error, IoContext, Result};
use crate::outputs::Outputs;
use crate::prebuilt::Request;
use crate::toolchain::{Compiler, Piece};
use crate::{files, overflow, retarget};

/// Overrides the architectures that the build script asks for.
pub const ARCH_VARIABLE: &str = "WARPSMITH_ARCH";

/// A build, with what cargo and the machine say about it.
pub struct Plan<'a> {
    pub builder: &'a CudaBuilder,
    pub invocation: &'a Invocation,
    pub host: HostBuild,
}

/// A kernel crate that rustc has compiled.
pub struct Bitcode {
    pub built: Built,
    pub options: Options,
    /// The parts of its image that the compiler does not fill in.
    pub label: Image,
    /// Those that the host compiles with overflow checks, and the GPU without.
    checked_packages: Vec<String>,
    /// Present if a kernel may use a fork.
    retarget: Option<retarget::Job>,
}

impl<'a> Plan<'a> {
    /// It needs no tool but cargo.
    pub fn new(builder: &'a CudaBuilder, invocation: &'a Invocation) -> Result<Self> {
        let compiler = Self::cargo_compiler(invocation)?;
        let host = HostBuild::find(invocation, &compiler, &builder.source, &builder.may_differ)?;
        Self::of(builder, invocation, host)
    }

    /// The compiler whose cargo is asked about the host's build. A tested one is surer to be
    /// understood, but a prebuilt image must do without.
    pub fn cargo_compiler(invocation: &Invocation) -> Result<Compiler> {
        let own = host_compiler(invocation)?;
        Ok(own.clone().for_kernels().unwrap_or(own))
    }

    pub fn of(
        builder: &'a CudaBuilder,
        invocation: &'a Invocation,
        host: HostBuild,
    ) -> Result<Self> {
        if builder.optix {
            return Err(Error::Setting("OptiX is not supported; remove `optix(true)`".into()));
        }
        let mut plan = Self { builder, invocation, host };
        // Any dependent may turn CUDA on, so an image that is stored has PTX if it can.
        let request = invocation.script.as_ref().map(Request::current).transpose()?.flatten();
        if request.is_some_and(|request| !request.only_checks) && !plan.host.has_cuda {
            plan.host.has_cuda = true;
            plan.host.has_cuda = plan.require_tools().is_ok();
        }
        Ok(plan)
    }

    /// The compiler of kernels.
    pub fn compiler(&self) -> Result<Compiler> {
        host_compiler(self.invocation)?.for_kernels()
    }

    /// Fails as [`compile`](Self::compile) would for want of something that set-up installs.
    pub fn require_tools(&self) -> Result<()> {
        self.options_for(None)?;
        self.compiler()?.gpu_sysroot().map(drop)
    }

    pub fn needs_ptx(&self) -> bool {
        self.host.has_cuda || self.builder.copy_to.is_some()
    }

    /// All the calls of setters that show in the image.
    pub fn settings(&self) -> Result<BTreeSet<String>> {
        let (builder, (architectures, is_default)) = (self.builder, self.architectures(None)?);
        let names = Vec::from_iter(architectures.iter().map(Arch::to_string)).join(",");
        let has_lines = builder.generate_line_info || builder.debug == DebugInfo::LineTables;
        let calls = [
            (!is_default || architectures != [Arch::OLDEST]).then(|| format!("arch({names:?})")),
            (!has_lines).then(|| "line_info(false)".into()),
            builder.recursion_bytes.map(|bytes| format!("recursion_bytes({bytes})")),
            builder.copy_to.as_ref().map(|_| "copy_to(..)".into()),
            builder.build_args.first().map(|_| format!("build_args({:?})", builder.build_args)),
        ];
        let excuses = builder.may_differ.iter().map(|name| format!("may_differ([{name:?}])"));
        Ok(calls.into_iter().flatten().chain(excuses).chain(builder.settings()).collect())
    }

    /// Runs rustc, unless this run of cargo has no use for the kernel crate. `arch` overrides every
    /// other setting.
    pub fn compile(&self, arch: Option<Arch>) -> Result<Option<Bitcode>> {
        let Self { builder, invocation, host } = self;
        let Some(kernel) = &host.kernel else { return Ok(None) };
        let compiler = &self.compiler()?;
        let (architectures, is_default) = self.architectures(arch)?;
        let job = Job {
            invocation,
            compiler,
            host,
            kernel,
            features: &builder.features,
            exceptions: &builder.may_differ,
            arch: architectures[0],
            debug_assertions: !builder.release,
            cargo_args: &builder.build_args,
        };
        let options = self.options(compiler, architectures, is_default)?;
        let (built, may_differ) = job.run()?;
        let label = Image {
            name: builder.name.as_ref().unwrap_or(&kernel.name).clone(),
            package: host.label(),
            root_crate: (built.crates.iter())
                .find(|(package, _)| {
                    package.name == kernel.name && package.folder() == kernel.folder()
                })
                .map_or(kernel.name.replace('-', "_"), |(_, found)| found.name.clone()),
            crates: BTreeSet::from_iter(built.crates.values().map(|found| found.name.clone())),
            may_differ,
            settings: builder.settings(),
            ..Image::default()
        };
        let mut checked_packages = overflow::checked_packages(host);
        checked_packages.retain(|_| builder.release);
        let script = invocation.script.as_ref();
        let retarget = script.map(|it| retarget::Job::new(&built, host, it)).transpose()?.flatten();
        Ok(Some(Bitcode { built, options, label, checked_packages, retarget }))
    }

    /// The compiler's options, for bitcode that another process has made.
    pub fn options_for(&self, arch: Option<Arch>) -> Result<Options> {
        let (architectures, is_default) = self.architectures(arch)?;
        self.options(&self.compiler()?, architectures, is_default)
    }

    fn options(
        &self,
        compiler: &Compiler,
        architectures: Vec<Arch>,
        is_default: bool,
    ) -> Result<Options> {
        let builder = self.builder;
        let defaults = Options::new(compiler.libllvm()?);
        let has_ptx = self.needs_ptx();
        let checks_ptx = has_ptx && builder.ptxas_check;
        Ok(Options {
            libdevice: has_ptx.then(|| Piece::Libdevice.require(compiler)).transpose()?,
            ptxas: checks_ptx.then(|| compiler.ptxas_for(&architectures)).transpose()?,
            shader_maths: compiler.shader_maths()?,
            adds_architectures: has_ptx && is_default && architectures == [Arch::OLDEST],
            architectures: if has_ptx { architectures } else { Vec::new() },
            fma: builder.fma_contraction,
            ftz: builder.ftz,
            fast_div: builder.fast_div,
            fast_sqrt: builder.fast_sqrt,
            line_info: builder.generate_line_info || builder.debug == DebugInfo::LineTables,
            override_libm: builder.override_libm,
            recursion_bytes: builder.recursion_bytes.unwrap_or(defaults.recursion_bytes),
            cache: Some(self.invocation.work_dir.join("kernels")),
            ..defaults
        })
    }

    /// At least one, the oldest first; and whether nobody has named any.
    fn architectures(&self, arch: Option<Arch>) -> Result<(Vec<Arch>, bool)> {
        let (origin, text) = match (arch, env::var(ARCH_VARIABLE), &self.builder.architectures) {
            (Some(arch), ..) => ("--arch", arch.to_string()),
            (_, Ok(text), _) if !text.is_empty() => (ARCH_VARIABLE, text),
            (.., Some(text)) => ("`arch`", text.clone()),
            (.., None) => ("`arch`", self.builder.arch.to_string()),
        };
        let parse = |name: &str| match name.trim().parse::<Arch>() {
            Ok(arch) if arch.level >= Arch::OLDEST.level => Ok(arch),
            Ok(arch) => Err(format!("{arch} is too old; the oldest supported is {}", Arch::OLDEST)),
            Err(error) => Err(error.to_string()),
        };
        let all: Result<BTreeSet<_>, _> = text.split(',').map(parse).collect();
        let all = all.map_err(|error| Error::Setting(format!("in {origin}: {error}")))?;
        Ok((Vec::from_iter(all), origin == "`arch`" && self.builder.architectures.is_none()))
    }
}

fn host_compiler(invocation: &Invocation) -> Result<Compiler> {
    let script = invocation.script.as_ref();
    script.map_or_else(Compiler::host, |script| Compiler::at(script.rustc.clone()))
}

impl CudaBuilder {
    /// See [`Image::settings`].
    fn settings(&self) -> BTreeSet<String> {
        let switches = [
            ("debug_assertions(true)", !self.release),
            ("fast_div(true)", self.fast_div),
            ("fast_sqrt(true)", self.fast_sqrt),
            ("fma_contraction(false)", !self.fma_contraction),
            ("ftz(true)", self.ftz),
            ("override_libm(false)", !self.override_libm),
        ];
        let switches = switches.into_iter().filter(|(_, is_set)| *is_set);
        let features = self.features.iter().map(|name| format!("features([{name:?}])"));
        switches.map(|(call, _)| call.to_owned()).chain(features).collect()
    }
}

impl Bitcode {
    /// A digest of all that `builder` makes its image from.
    pub fn digest(&self, builder: &CudaBuilder) -> Result<String> {
        // This program holds the compiler, so it is an input too.
        let program = env::current_exe().context("find", "the running program")?;
        let files = [&self.built.archive, &program, &self.options.libllvm];
        let versions: Result<Vec<_>> = files.into_iter().map(|file| files::version(file)).collect();
        Ok(files::hash((
            versions?,
            self.retarget.as_ref().map(retarget::Job::digest),
            format!("{:?}", (builder, &self.options, &self.label, &self.checked_packages)),
        )))
    }

    pub fn link(&self, options: &Options) -> Result<Image> {
        self.finish(warpsmith_compiler::compile(&self.built.archive, options), options)
    }

    /// Writes the image that a program embeds, and all that belongs to it.
    pub fn write(&self, options: &Options, outputs: &Outputs) -> Result<()> {
        let checkable = Some(outputs.checkable.clone());
        let mut image = self.link(&Options { checkable, ..options.clone() })?;
        if let Some(job) = &self.retarget {
            image.retargeted = job.run(&self.built, options, &outputs.image)?;
        }
        outputs.write(&image)
    }

    /// Gives an image without code, and writes what the checker needs to `path`.
    pub fn link_for_checker(&self, path: PathBuf) -> Result<Image> {
        let options = Options { checkable: Some(path), ..self.options.clone() };
        self.finish(warpsmith_compiler::write_checkable(&self.built.archive, &options), &options)
    }

    fn finish(
        &self,
        image: Result<Image, warpsmith_compiler::Error>,
        options: &Options,
    ) -> Result<Image> {
        let mut image = image.map_err(|error| Error::Link(error.into()))?;
        if let Some(file) = image.checkable.as_mut().filter(|_| !self.checked_packages.is_empty()) {
            overflow::offer(file, &self.built, &self.checked_packages, options)?;
        }
        let Image { name, package, root_crate, crates, may_differ, settings, .. } =
            self.label.clone();
        Ok(Image { name, package, root_crate, crates, may_differ, settings, ..image })
    }
}
