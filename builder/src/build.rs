//! Running a build: compile, store, and tell cargo.

use std::path::{Path, PathBuf};
use std::{env, fs};

use warpsmith_compiler::Options;
use warpsmith_image::{Arch, HOME_VARIABLE, Image};

use crate::builder::{CudaBuilder, Source};
use crate::compat::EmitOption;
use crate::compile::{BuildScript, Invocation, OuterCargo, TRIAL_VARIABLE, package_in};
use crate::error::{Error, Result};
use crate::outputs::{Outputs, oldest_ptx};
use crate::plan::{ARCH_VARIABLE, Bitcode, Plan};
use crate::refresh::Recipe;
use crate::toolchain::{LIBLLVM_VARIABLE, RUST_VARIABLE, TARGET};
use crate::{files, inline, linked, prebuilt};

impl CudaBuilder {
    /// Compiles the kernel crate, and has cargo do so again when, and only when, something that
    /// feeds the result changes.
    ///
    /// Returns the path of the PTX for the oldest architecture: the one given to
    /// [`copy_to`](Self::copy_to), or else a file in `OUT_DIR`.
    pub fn build(self) -> Result<PathBuf> {
        let outputs = match BuildScript::current() {
            Some(script) => self.build_for_package(script)?,
            None => {
                let invocation = self.tool_invocation()?;
                let outputs = self.outputs_in(&invocation.work_dir.join("out"))?;
                self.store(&self.compile_alone(&invocation, None)?, &outputs)?;
                outputs
            }
        };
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
        self.tool_image(arch, |options| Options { foreign_abi, ..options })
    }

    /// The same with a survey, for `inspect`.
    #[doc(hidden)]
    pub fn surveyed_image(&self, arch: Option<Arch>) -> Result<Image> {
        self.tool_image(arch, |options| Options { survey: true, ..options })
    }

    fn tool_image(&self, arch: Option<Arch>, adapt: impl Fn(Options) -> Options) -> Result<Image> {
        let invocation = self.tool_invocation()?;
        if !inline::tool::is_needed_for(&invocation.current_dir)? {
            let bitcode = self.compile_alone(&invocation, arch)?;
            return bitcode.link(&adapt(bitcode.options.clone()));
        }
        let (settings, archive) = inline::tool::compile(self, &invocation, arch)?;
        let settings = Self { source: self.source.clone(), ..settings };
        let plan = Plan::new(&settings, &invocation)?;
        let image = warpsmith_compiler::compile(&archive, &adapt(plan.options_for(arch)?));
        let mut image = image.map_err(|error| Error::Link(error.into()))?;
        // Files of host code are named from the workspace's root.
        let root = plan.host.workspace.map(|workspace| workspace.root).unwrap_or_default();
        for place in image.survey.iter_mut().flat_map(|survey| survey.places.values_mut()) {
            place.file = root.join(&place.file);
        }
        Ok(Image { name: self.image_name()?, ..image })
    }

    fn tool_invocation(&self) -> Result<Invocation> {
        let Source::Folder(dir) = &self.source else {
            let text = "`CudaBuilder::dependency` works only in a build script; use `new`";
            return Err(Error::Setting(text.into()));
        };
        Invocation::of_tool(package_in(dir)?.folder().expect("it was named by its folder"))
    }

    fn compile_alone(&self, invocation: &Invocation, arch: Option<Arch>) -> Result<Bitcode> {
        Ok(Plan::new(self, invocation)?.compile(arch)?.expect("a folder is always compiled"))
    }

    fn build_for_package(&self, script: BuildScript) -> Result<Outputs> {
        let builder = prebuilt::relocate(self, &script).unwrap_or_else(|| self.clone());
        let (name, outputs) = (builder.image_name()?, builder.outputs_in(&script.out_dir)?);
        let is_inline = inline::is_asked_for(self, &script);
        for name in [ARCH_VARIABLE, HOME_VARIABLE, LIBLLVM_VARIABLE, RUST_VARIABLE, "DOCS_RS"] {
            println!("cargo::rerun-if-env-changed={name}");
        }
        if !is_inline {
            self.announce(&name, &outputs.image);
        }
        prebuilt::watch(&script);
        // docs.rs has no tools. And a kernel crate may depend on a package with such a script,
        // whose kernels nothing can launch from the GPU.
        let is_set = |name| env::var_os(name).is_some();
        let is_wanted = script.target != TARGET && !is_set("DOCS_RS") && !is_set(TRIAL_VARIABLE);
        if is_inline {
            inline::publish(self, &script, is_wanted)?;
        }
        if is_inline || !is_wanted {
            outputs.write_empty(&name)?;
            return Ok(outputs);
        }

        let cargo = OuterCargo::find()?;
        if cargo.is_none() {
            println!(
                "cargo::warning=no cargo runs this build script, so the kernels get only the \
                 features that `{}` asks for",
                script.package
            );
        }
        let invocation = Invocation::of_build_script(script.clone(), cargo.as_ref())?;
        let plan = Plan::new(&builder, &invocation)?;
        let includer = linked::file_that_includes(&script.manifest_dir);
        if let Some(inputs) = prebuilt::find(&plan, &name, &outputs)? {
            inputs.declare();
        } else if invocation.arguments.only_checks && self.writes_only_an_image() {
            // Before anything is run, the macro compiles the kernels; or else this script does.
            outputs.write_empty(&name)?;
            outputs.unseal()?;
            if includer.is_none() {
                linked::rerun_always(&script);
            }
        } else if let Some(bitcode) = plan.compile(None)? {
            builder.store(&bitcode, &outputs)?;
            prebuilt::store(&plan, &name, &bitcode.built, &outputs)?;
            bitcode.built.inputs.declare();
        } else {
            outputs.write_empty(&name)?;
        }
        match includer {
            Some(file) => println!("cargo::rerun-if-changed={}", file.display()),
            None if self.name.is_none() && plan.host.runtimes().next().is_some() => {
                linked::link(&script, &plan.host, &outputs.image)?;
            }
            None => {}
        }
        self.warnings(&outputs.image).iter().for_each(|text| println!("cargo::warning={text}"));
        let host = plan.host.digest();
        Recipe { builder, script, run: cargo.map(|cargo| cargo.run), host }.publish(&outputs)?;
        Ok(outputs)
    }

    fn writes_only_an_image(&self) -> bool {
        self.copy_to.is_none() && self.emit.is_none() && self.final_module_path.is_none()
    }

    pub(crate) fn image_name(&self) -> Result<String> {
        Ok(match (&self.name, &self.source) {
            (Some(name), _) | (None, Source::Dependency(name)) => name.clone(),
            (None, Source::Folder(dir)) => package_in(dir)?.name,
        })
    }

    pub(crate) fn outputs_in(&self, dir: &Path) -> Result<Outputs> {
        // Two versions of a crate have one name.
        let name = self.image_name()?.replace('/', "_");
        Ok(Outputs::new(dir, &format!("{name}-{:.8}", files::hash(&self.source))))
    }

    /// Makes the image and the other files that are asked for, unless they are up to date.
    pub(crate) fn store(&self, bitcode: &Bitcode, outputs: &Outputs) -> Result<()> {
        let digest = bitcode.digest(self)?;
        if outputs.made_from().as_ref() == Some(&digest) {
            return Ok(());
        }
        outputs.unseal()?;
        let emitted = self.emit.map(|form| {
            let extension = if form == EmitOption::Bitcode { "bc" } else { "ll" };
            self.copy_to.as_ref().unwrap_or(&outputs.image).with_extension(extension)
        });
        let dump_ir = self.final_module_path.clone().or(emitted);
        let options = Options { dump_ir, ..bitcode.options.clone() };
        bitcode.write(&options, outputs)?;
        if self.copy_to.is_some() {
            let architectures = options.architectures[..1].to_vec();
            let foreign = bitcode.link(&Options { foreign_abi: true, architectures, ..options })?;
            files::write(&outputs.foreign_ptx, oldest_ptx(&foreign))?;
        }
        outputs.seal(&digest)
    }

    /// Tells `include_kernels!` where the image is, under each name that it may be given.
    fn announce(&self, name: &str, image: &Path) {
        println!("cargo::rustc-env=WARPSMITH_IMAGE_{name}={}", image.display());
        if let (Source::Folder(dir), None) = (&self.source, &self.name) {
            println!("cargo::rustc-env=WARPSMITH_IMAGE_{}={}", dir.display(), image.display());
        }
    }

    /// Reads the warnings from the image, so that one which was up to date gives them too.
    pub(crate) fn warnings(&self, image: &Path) -> Vec<String> {
        let Some(image) = fs::read(image).ok().and_then(|bytes| Image::decode(&bytes).ok()) else {
            return Vec::new();
        };
        let refusals = image.refusals().into_iter().filter(|_| self.portability_warnings);
        // A second line would be another instruction to cargo.
        image
            .warnings
            .iter()
            .cloned()
            .chain(refusals)
            .map(|it| it.replace(['\n', '\r'], " "))
            .collect()
    }
}
