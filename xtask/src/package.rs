//! `cargo xtask package`.

use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::{Result, ensure};
use warpsmith_builder::prebuilt::FOLDER;
use warpsmith_cli::prebuild::{self, Package};
use warpsmith_cli::progress;

use crate::{cargo, programs, root, run};

/// The least that has the build script make the library's images, with SPIR-V.
const FEATURES: [&str; 2] =
    ["--no-default-features", "--features=library,warpsmith-builder/vulkan"];

/// Each of these has an image of its own.
const OPTIONAL: &str = "--features=attention,quantized";

/// What crates.io takes of one package.
const MOST_BYTES: u64 = 10 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// A new folder to fill [default: target/packages, which is emptied first]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Prebuild only the images of the default features, which is enough to try the packages
    #[arg(long)]
    trial: bool,
}

impl Args {
    /// Packages a copy of the repository. In the repository itself, a stored image would be used
    /// after the compiler had changed.
    pub fn run(&self) -> Result<()> {
        let (target_dir, out) = (programs::target_dir()?, self.out.as_deref().map(path::absolute));
        let out = out.transpose()?.unwrap_or_else(|| target_dir.join("packages"));
        if out.exists() {
            ensure!(self.out.is_none(), "`{}` exists; name a new folder", out.display());
            fs::remove_dir_all(&out)?;
        }
        let source = out.join("source");
        copy(root(), &source, &[&target_dir, &out, &root().join(FOLDER)])?;

        let package = Package::find(Some(&root().join("Cargo.toml")), None)?;
        let features = FEATURES.into_iter().chain((!self.trial).then_some(OPTIONAL));
        let features = features.map(String::from).collect();
        let reports = prebuild::build(&package, features, &source.join(FOLDER), false)?;
        ensure!(
            !reports.is_empty() && reports.iter().all(|it| !it.architectures.is_empty()),
            "the library has no PTX; run `cargo xtask setup` where NVIDIA's pieces are available"
        );
        for report in &reports {
            let names = &report.downloaded;
            ensure!(
                names.is_empty(),
                "the library would be stale beside other versions of {names:?}"
            );
        }

        let mut cargo = cargo();
        cargo.args(["package", "--no-verify", "--allow-dirty", "--exclude-lockfile"]);
        cargo.args(["--package", "warpsmith*", "--target-dir"]).arg(&out);
        run(cargo.current_dir(&source))?;
        for file in fs::read_dir(out.join("package"))? {
            let (path, bytes) = file.and_then(|it| Ok((it.path(), it.metadata()?.len())))?;
            ensure!(
                bytes <= MOST_BYTES,
                "`{}` has {bytes} bytes, more than can be published; prebuild fewer kernels",
                path.display()
            );
        }
        progress::status("Packaged", format!("{}", out.join("package").display()));
        if !self.trial {
            let publish = "`cargo publish --workspace --no-verify`";
            progress::status("Next", format!("{publish} in {}", source.display()));
        }
        Ok(())
    }
}

/// Copies a folder, but for what is hidden, what cargo has built, and `except`.
fn copy(from: &Path, to: &Path, except: &[&Path]) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
        let is_built = path.join("CACHEDIR.TAG").exists();
        if name.as_encoded_bytes().starts_with(b".") || is_built || except.contains(&&*path) {
            continue;
        }
        if path.is_dir() {
            copy(&path, &to.join(name), except)?;
        } else {
            fs::copy(&path, to.join(name))?;
        }
    }
    Ok(())
}
