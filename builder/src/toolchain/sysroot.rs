//! `core` and `alloc` as unoptimised GPU bitcode, built once for each compiler.
//!
//! Calling rustc directly needs no registry, unlike `-Zbuild-std`, so it works offline and with
//! vendored sources; and all projects share the result.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{CODEGEN_FLAGS, Compiler, Piece, TARGET, cache};
use crate::error::{IoContext, Result};
use crate::{files, process};

/// What cargo's release profile would pass.
const LIBRARY_FLAGS: &[&str] = &[
    "--edition=2024",
    "--cap-lints=allow",
    "-Copt-level=3",
    "-Cpanic=abort",
    "-Clto=off",
    "-Ccodegen-units=1",
    "-Cdebuginfo=line-tables-only",
];

/// What the standard library's own build adds.
const STANDARD_FLAGS: &[&str] = &["--crate-type=rlib", "-Zforce-unstable-if-unmarked"];

/// rustc insists on this crate. It is empty because the GPU back end and our compiler expand
/// every call that it would serve.
const COMPILER_BUILTINS: &str =
    "#![feature(compiler_builtins)]\n#![compiler_builtins]\n#![no_builtins]\n#![no_std]\n";

impl Compiler {
    /// Where this compiler's GPU sysroot is, once built.
    pub fn gpu_sysroot_path(&self) -> Result<PathBuf> {
        let recipe = files::hash((CODEGEN_FLAGS, LIBRARY_FLAGS, STANDARD_FLAGS, COMPILER_BUILTINS));
        Ok(cache::root()?.join(format!("sysroot-{}-{recipe}", self.id())))
    }

    /// The GPU sysroot, which is built if the cache lacks it.
    pub fn gpu_sysroot(&self) -> Result<PathBuf> {
        let path = self.gpu_sysroot_path()?;
        if !path.exists() {
            let source = Piece::RustSource.require(self)?;
            cache::ensure(&path, |sysroot| self.build_sysroot(&source, sysroot))?;
        }
        Ok(path)
    }

    /// rustc, set to compile a library for the GPU without cargo.
    pub(crate) fn for_gpu(&self, sysroot: &Path) -> Command {
        let mut rustc = Command::new(&self.program);
        rustc.env("RUSTC_BOOTSTRAP", "1").args(["--target", TARGET, "--sysroot"]).arg(sysroot);
        rustc.args(CODEGEN_FLAGS).args(LIBRARY_FLAGS);
        rustc
    }

    fn build_sysroot(&self, source: &Path, sysroot: &Path) -> Result<()> {
        let libraries = sysroot.join("lib/rustlib").join(TARGET).join("lib");
        fs::create_dir_all(&libraries).context("create", &libraries)?;
        let builtins = sysroot.join("compiler_builtins.rs");
        files::write(&builtins, COMPILER_BUILTINS)?;

        let crates = [
            ("core", source.join("core/src/lib.rs")),
            ("compiler_builtins", builtins),
            ("alloc", source.join("alloc/src/lib.rs")),
        ];
        // A panic inside `core` then names the same file as it does on the CPU.
        let remap = format!("{}=/rustc/{}/library", source.display(), self.commit);
        for (name, root) in crates {
            let mut rustc = self.for_gpu(sysroot);
            rustc.arg(root).args(["--crate-name", name, "--remap-path-prefix", &remap]);
            rustc.args(STANDARD_FLAGS).arg("--out-dir").arg(&libraries);
            process::output(&mut rustc)?;
        }
        Ok(())
    }
}
