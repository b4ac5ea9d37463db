//! Running a build: compile, link, store, and tell cargo.

use std::path::{Path, PathBuf};
use std::{env, fs};

use warpsmith_compiler::Options;
use warpsmith_image::{Arch, Image};

use crate::builder::{CudaBuilder, Source};
use crate::compat::{DebugInfo, EmitOption};
use crate::compile::{Archive, BuildScript, Invocation, Job, KernelCrate};
use crate::error::{Error, IoContext, Result};
use crate::files;
use crate::toolchain::{Compiler, LIBLLVM_VARIABLE, Piece, TARGET};

/// Overrides the architectures that the build script asks for.
const ARCH_VARIABLE: &str = "WARPSMITH_ARCH";

/// The files that a build leaves.
struct Outputs {
    image: PathBuf,
    ptx: PathBuf,
    foreign_ptx: PathBuf,
    /// A digest of all that the others were made from.
    stamp: PathBuf,
}

impl Outputs {
    fn new(dir: &Path, name: &str) -> Self {
        let file = |extension| dir.join(format!("{}.{extension}", name.replace('/', "_")));
        Self {
            image: file("image"),
            ptx: file("image.ptx"),
            foreign_ptx: file("foreign.ptx"),
            stamp: file("stamp"),
        }
    }
}

impl CudaBuilder {
    /// Compiles the kernel crate, and has cargo do so again when, and only when, something that
    /// feeds the result changes.
    ///
    /// Returns the path of the PTX for the oldest architecture: the one given to
    /// [`copy_to`](Self::copy_to), or else a file in `OUT_DIR`.
    pub fn build(self) -> Result<PathBuf> {
        let (invocation, kernel) = self.locate()?;
        let name = self.name.as_ref().unwrap_or(&kernel.package);
        let script = invocation.script.as_ref();
        let out_dir = script.map_or_else(|| invocation.work_dir.join("out"), |s| s.out_dir.clone());
        let outputs = Outputs::new(&out_dir, name);

        // docs.rs has no tools. And a kernel crate may depend on a package with such a script,
        // whose kernels nothing can launch from the GPU.
        if script.is_some_and(|script| script.target == TARGET || env::var_os("DOCS_RS").is_some())
        {
            files::write(
                &outputs.image,
                Image { name: name.clone(), ..Image::default() }.encode(),
            )?;
            for path in [&outputs.ptx, &outputs.foreign_ptx, &outputs.stamp] {
                files::write(path, "")?;
            }
        } else {
            let (archive, options) = self.compile(&invocation, &kernel, self.architectures()?)?;
            self.link_if_stale(&archive, options, name, &outputs)?;
            if script.is_some() {
                archive.inputs.declare();
                if self.portability_warnings {
                    warn_of_unportable_kernels(&outputs.image)?;
                }
            }
        }

        if script.is_some() {
            self.announce(name, &outputs.image);
        }
        let Some(path) = self.copy_to else { return Ok(outputs.ptx) };
        let ptx = files::read(&outputs.foreign_ptx)?;
        if !files::holds(&path, &ptx) {
            fs::write(&path, ptx).map_err(Error::FailedToCopyPtxFile)?;
        }
        Ok(path)
    }

    /// Compiles the kernel crate and returns the image. `arch` overrides every other setting.
    #[doc(hidden)]
    pub fn image(&self, arch: Option<Arch>, foreign_abi: bool) -> Result<Image> {
        let (invocation, kernel) = self.locate()?;
        let architectures = match arch {
            Some(arch) => parse_architectures("--arch", &arch.to_string())?,
            None => self.architectures()?,
        };
        let (archive, options) = self.compile(&invocation, &kernel, architectures)?;
        link(&archive, &Options { foreign_abi, ..options }, &kernel.package)
    }

    fn locate(&self) -> Result<(Invocation, KernelCrate)> {
        let script = BuildScript::current();
        let mut kernel = match (&self.source, &script) {
            (Source::Folder(dir), script) => KernelCrate::in_dir(dir, script.as_ref())?,
            (Source::Dependency(package), Some(script)) => KernelCrate::declared(package, script)?
                .ok_or_else(|| {
                    Error::Setting(format!(
                        "`{}` does not depend on a package named `{package}`; add the kernel crate \
                         to its [dependencies]",
                        script.package
                    ))
                })?,
            (Source::Dependency(_), None) => {
                let text = "`CudaBuilder::dependency` works only in a build script; use `new`";
                return Err(Error::Setting(text.into()));
            }
        };
        kernel.features.extend(self.features.iter().cloned());
        let invocation = match script {
            Some(script) => Invocation::of_build_script(script),
            None => Invocation::of_tool(kernel.dir().expect("it was named by its folder"))?,
        };
        Ok((invocation, kernel))
    }

    fn compile(
        &self,
        invocation: &Invocation,
        kernel: &KernelCrate,
        architectures: Vec<Arch>,
    ) -> Result<(Archive, Options)> {
        if self.optix {
            return Err(Error::Setting("OptiX is not supported; remove `optix(true)`".into()));
        }
        let compiler = Compiler::find()?;
        let defaults = Options::new(compiler.libllvm()?);
        let options = Options {
            libdevice: Some(Piece::Libdevice.require(&compiler)?),
            ptxas: self.ptxas_check.then(|| Piece::Ptxas.require(&compiler)).transpose()?,
            shader_maths: compiler.shader_maths()?,
            architectures,
            fma: self.fma_contraction,
            ftz: self.ftz,
            fast_div: self.fast_div,
            fast_sqrt: self.fast_sqrt,
            line_info: self.generate_line_info || self.debug == DebugInfo::LineTables,
            override_libm: self.override_libm,
            recursion_bytes: self.recursion_bytes.unwrap_or(defaults.recursion_bytes),
            ..defaults
        };
        let job = Job {
            invocation,
            compiler: &compiler,
            kernel,
            arch: options.architectures[0],
            debug_assertions: !self.release,
            cargo_args: &self.build_args,
        };
        Ok((job.run()?, options))
    }

    fn architectures(&self) -> Result<Vec<Arch>> {
        match (env::var(ARCH_VARIABLE), &self.architectures) {
            (Ok(text), _) if !text.is_empty() => parse_architectures(ARCH_VARIABLE, &text),
            (_, Some(text)) => parse_architectures("`arch`", text),
            (_, None) => parse_architectures("`arch`", &self.arch.to_string()),
        }
    }

    fn link_if_stale(
        &self,
        archive: &Archive,
        options: Options,
        name: &str,
        outputs: &Outputs,
    ) -> Result<()> {
        let emitted = self.emit.map(|form| {
            let extension = if form == EmitOption::Bitcode { "bc" } else { "ll" };
            self.copy_to.as_ref().unwrap_or(&outputs.image).with_extension(extension)
        });
        let options = Options { dump_ir: self.final_module_path.clone().or(emitted), ..options };

        // This program holds the link step, so it is an input too.
        let linker = env::current_exe().context("find", "the running program")?;
        let versions = (files::version(&archive.path)?, files::version(&linker)?);
        let stamp = files::hash((versions, format!("{options:?}"), self.copy_to.is_some()));
        if files::holds(&outputs.stamp, &stamp) {
            return Ok(());
        }

        files::write(&outputs.stamp, "")?;
        let checkable = Some(outputs.image.with_extension("check"));
        let image = link(archive, &Options { checkable, ..options.clone() }, name)?;
        files::write(&outputs.image, image.encode())?;
        files::write(&outputs.ptx, oldest_ptx(&image))?;
        if self.copy_to.is_some() {
            let architectures = options.architectures[..1].to_vec();
            let foreign = Options { foreign_abi: true, architectures, ..options };
            files::write(&outputs.foreign_ptx, oldest_ptx(&link(archive, &foreign, name)?))?;
        }
        files::write(&outputs.stamp, stamp)
    }

    /// Tells `include_kernels!` where the image is, under each name that it may be given.
    fn announce(&self, name: &str, image: &Path) {
        println!("cargo::rerun-if-env-changed={ARCH_VARIABLE}");
        println!("cargo::rerun-if-env-changed={LIBLLVM_VARIABLE}");
        println!("cargo::rerun-if-env-changed=DOCS_RS");
        println!("cargo::rustc-env=WARPSMITH_IMAGE_{name}={}", image.display());
        if let (Source::Folder(dir), None) = (&self.source, &self.name) {
            println!("cargo::rustc-env=WARPSMITH_IMAGE_{}={}", dir.display(), image.display());
        }
    }
}

/// At least one architecture, the oldest first.
fn parse_architectures(origin: &str, text: &str) -> Result<Vec<Arch>> {
    let parse = |name: &str| match name.trim().parse::<Arch>() {
        Ok(arch) if arch.level >= Arch::OLDEST.level => Ok(arch),
        Ok(arch) => Err(format!("{arch} is too old; the oldest supported is {}", Arch::OLDEST)),
        Err(error) => Err(error.to_string()),
    };
    let parsed: Result<Vec<_>, _> = text.split(',').map(parse).collect();
    let mut all = parsed.map_err(|error| Error::Setting(format!("in {origin}: {error}")))?;
    all.sort();
    all.dedup();
    Ok(all)
}

fn link(archive: &Archive, options: &Options, name: &str) -> Result<Image> {
    let image = warpsmith_compiler::compile(&archive.path, options)
        .map_err(|error| Error::Link(error.into()))?;
    Ok(Image { name: name.to_owned(), ..image })
}

fn oldest_ptx(image: &Image) -> &str {
    image.ptx.first().map_or("", |ptx| &ptx.text)
}

fn warn_of_unportable_kernels(image: &Path) -> Result<()> {
    let image = Image::decode(&fs::read(image).context("read", image)?);
    for refusal in image.iter().flat_map(Image::refusals) {
        println!("cargo::warning={refusal}");
    }
    Ok(())
}
