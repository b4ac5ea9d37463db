//! Gives the CPU device the GPU's code of each kernel that uses a crate with a fork.
//!
//! The compiler writes assembly, and the program's own rustc makes a library of it for the program's linker.

mod items;
mod uses;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use warpsmith_compiler::{Assembly, Host, Options};
use warpsmith_image::Retargeted;

use self::uses::Uses;
use crate::compile::forks::is_trusted;
use crate::compile::{BuildScript, Built, HostBuild};
use crate::error::{Error, IoContext, Result};
use crate::{files, process};

const ASSERTIONS: &str = "debug-assertions";

/// What a build needs for that.
pub struct Job {
    uses: Uses,
    script: BuildScript,
    opt_level: u32,
    /// The arguments that give the GPU's cargo the checks of the host's profile.
    checks: Vec<String>,
}

/// The static library that the program must link.
pub struct Library {
    /// In `OUT_DIR`.
    pub file: String,
    pub symbol: String,
}

impl Job {
    /// `None` if nothing can depend on a fork.
    pub fn new(built: &Built, host: &HostBuild, script: &BuildScript) -> Result<Option<Self>> {
        let uses = Uses::of(built, host)?;
        if uses.is_empty() {
            return Ok(None);
        }
        let crates =
            host.crates.iter().filter(|it| built.crates.contains_key(it.0) && !is_trusted(it.0));
        let (mut checks, mut opt_level) = (Vec::new(), 0);
        for (package, found) in crates {
            let profile = &found.profile;
            opt_level = opt_level.max(profile.opt_level.parse().unwrap_or(2));
            let table =
                format!("--config=profile.gpu.package.\"{}@{}\"", package.name, package.version);
            let all = [
                ("overflow-checks", profile.overflow_checks),
                (ASSERTIONS, profile.debug_assertions),
            ];
            checks.extend(all.iter().filter(|it| it.1).map(|it| format!("{table}.{}=true", it.0)));
        }
        Ok(Some(Self { uses, script: script.clone(), opt_level, checks }))
    }

    /// What the result depends on, besides the bitcode.
    pub fn digest(&self) -> String {
        files::hash(format!("{:?}", (&self.uses, self.opt_level, &self.checks)))
    }

    /// Writes the library that belongs to `image`, if any kernel needs one.
    pub fn run(&self, built: &Built, options: &Options, image: &Path) -> Result<Retargeted> {
        let failed = |error: warpsmith_compiler::Error| Error::Link(error.into());
        let uses = self.uses.clone();
        let cause = move |name: &str, place: &_| uses.cause(name, place).cloned();
        let found =
            warpsmith_compiler::kernels_using(&built.archive, options, cause).map_err(failed)?;
        if found.is_empty() {
            return Ok(Retargeted::default());
        }
        let kernels = Vec::from_iter(found.iter().map(|it| it.0.clone()));
        let host = Host { target: self.script.target.clone(), opt_level: self.opt_level };
        let compile = |checks: &[String]| {
            let work = || {
                warpsmith_compiler::retarget(&built.archive, options, kernels.clone(), host.clone())
            };
            built.with_arguments(checks, work)?.map_err(failed)
        };
        // Code under `debug_assertions` may be for the host alone, as by using `std`.
        let without =
            Vec::from_iter(self.checks.iter().filter(|it| !it.contains(ASSERTIONS)).cloned());
        let assembly = compile(&self.checks).or_else(|_| compile(&without))?;
        self.assemble(&assembly, image)?;
        let kernels = found.into_iter().map(|(kernel, fork)| (kernel.symbol, fork)).collect();
        Ok(Retargeted { digest: assembly.digest, kernels })
    }

    fn assemble(&self, assembly: &Assembly, image: &Path) -> Result<()> {
        let [text, source] = ["retargeted.s", "retargeted.rs"].map(|it| image.with_extension(it));
        let syntax = if self.script.target.starts_with("x86_64") { "att_syntax" } else { "" };
        // The host's rustc may have an earlier LLVM, which lacks this hint of LLVM 23.
        let lines =
            assembly.text.split_inclusive('\n').filter(|it| !it.starts_with("\t.prefalign"));
        fs::write(&text, String::from_iter(lines)).context("write", &text)?;
        let code = format!(
            "#![no_std] core::arch::global_asm!(include_str!({text:?}), options(raw, {syntax}));"
        );
        files::write(&source, code)?;
        let file = self.script.library_dir().join(file_name(image));
        archive(&self.script, &source, &file)?;
        // LTO would merge each member that has this ending, and the labels of two images would clash.
        let mut bytes = fs::read(&file).context("read", &file)?;
        let ending = bytes.array_windows().position(|it| it == b".rcgu.o");
        ending.inspect(|&at| bytes[at..][..5].copy_from_slice(b".code"));
        fs::write(&file, bytes).context("write", &file)?;
        files::write(&symbol_file(image), &assembly.symbol)
    }
}

/// Compiles the crate `source` for the host.
pub fn archive(script: &BuildScript, source: &Path, archive: &Path) -> Result<()> {
    files::create_parent(archive)?;
    let mut rustc = Command::new(&script.rustc);
    rustc.args(["--edition=2024", "--crate-type=rlib", "--target", &script.target]);
    rustc.args(&script.sysroot).arg(format!("--crate-name=image_{}", files::hash(source)));
    process::output(rustc.arg(source).arg("-o").arg(archive)).map(drop)
}

fn file_name(image: &Path) -> String {
    format!("retargeted-{}.rlib", files::hash(image))
}

fn symbol_file(image: &Path) -> PathBuf {
    image.with_extension("retargeted.symbol")
}

impl Library {
    /// That of `image`, if it has one.
    pub fn of(image: &Path) -> Option<Self> {
        let symbol = files::read(&symbol_file(image)).ok().filter(|it| !it.is_empty())?;
        Some(Self { file: file_name(image), symbol })
    }

    /// Notes that `image` has none.
    pub fn withdraw(image: &Path) -> Result<()> {
        files::write(&symbol_file(image), "")
    }
}
