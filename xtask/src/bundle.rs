//! `cargo xtask bundle`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use warpsmith_cli::progress;

use crate::programs::{self, Kind, Program};
use crate::{cargo, root, run};

/// The tests that build only a sample of their kernels without their feature `all`.
const SAMPLED: [&str; 3] = ["tests/attention", "tests/crates", "tests/library"];

#[derive(clap::Args)]
pub struct Args {
    /// Take only the programs whose names, such as `tests/launch`, contain one of these
    filters: Vec<String>,
    /// Compile the CUDA C++ peers here, with nvcc, for this architecture
    #[arg(long, value_name = "ARCH")]
    peers: Option<String>,
}

impl Args {
    pub fn run(&self) -> Result<()> {
        let all = Program::all()?;
        for filter in &self.filters {
            let names: Vec<_> = all.iter().map(Program::to_string).collect();
            let found = names.iter().any(|name| name.contains(filter));
            ensure!(found, "`{filter}` is not part of any of these: {}", names.join(", "));
        }
        let (benches, others): (Vec<_>, Vec<_>) =
            all.iter().filter(|p| self.wants(p)).partition(|p| p.kind == Kind::Bench);
        // Only benchmarks need an optimised host; the rest reuse what `cargo test` built.
        let (sampled, others): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|p: &&Program| SAMPLED.contains(&&*p.to_string()));
        let mut built = programs::build(&others, &[])?;
        let whole =
            Vec::from_iter(sampled.iter().map(|p| format!("--features={}-tests/all", p.name)));
        built.extend(programs::build(&sampled, &Vec::from_iter(whole.iter().map(|it| &**it)))?);
        built.extend(programs::build(&benches, &["--release"])?);

        let target_dir = programs::target_dir()?;
        let bundle = target_dir.join("bundle");
        if bundle.exists() {
            fs::remove_dir_all(&bundle)?;
        }
        copy_files(&root().join("xtask/bundle"), &bundle)?;
        for (program, executable) in others.iter().chain(&sampled).chain(&benches).zip(built) {
            strip(&executable, &bundle.join(program.to_string()))?;
        }
        progress::step("Compressing", "the programs", || compress(&bundle))?;
        if !benches.is_empty() {
            copy_files(&root().join("benches/cuda"), &bundle.join("cuda"))?;
        }
        if benches.iter().any(|suite| suite.name == "python") {
            let mut build = cargo();
            build.args(["build", "--release", "--package=python-example"]);
            run(build.env("PYO3_BUILD_EXTENSION_MODULE", "1"))?;
            let extension = target_dir.join("release/librust_kernels.so");
            strip(&extension, &bundle.join("rust_kernels.abi3.so"))?;
        }
        if let Some(arch) = &self.peers {
            for suite in benches {
                add_peer(&suite.name, arch, &target_dir.join("peers").join(arch), &bundle)?;
            }
        }

        let size = size_of_folder(&bundle)?;
        let summary = format!("{} ({:.1} MiB)", bundle.display(), size as f64 / f64::from(1 << 20));
        progress::status("Bundled", summary);
        Ok(())
    }

    fn wants(&self, program: &Program) -> bool {
        let name = program.to_string();
        self.filters.is_empty() || self.filters.iter().any(|filter| name.contains(filter))
    }
}

pub fn strip(executable: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.with_file_name(""))?;
    run(Command::new("strip").arg(executable).arg("-o").arg(to))
}

/// Moves the programs into one archive, which the scripts unpack. They share most of their code, so
/// together they take a third of what they would apart.
pub fn compress(bundle: &Path) -> Result<()> {
    let folders = [Kind::Test, Kind::Example, Kind::Bench].map(Kind::folder);
    run(Command::new("tar")
        .current_dir(bundle)
        .args(["--create", "--remove-files", "--file=programs.tar.xz"])
        .arg("--use-compress-program=xz --threads=1 --lzma2=preset=1,dict=64MiB")
        .args(folders.iter().filter(|folder| bundle.join(folder).exists())))
}

/// Compiles a suite's peer, unless the copy in `cache` is newer than every CUDA source.
fn add_peer(suite: &str, arch: &str, cache: &Path, bundle: &Path) -> Result<()> {
    // A suite's Vulkan form has the same peer.
    let suite = suite.trim_end_matches("_vulkan");
    let sources = root().join("benches/cuda");
    let (source, library) =
        (sources.join(format!("{suite}.cu")), cache.join(format!("{suite}.so")));
    if !source.exists() {
        return Ok(());
    }
    let modified = |path: &PathBuf| File::open(path).and_then(|f| f.metadata()?.modified()).ok();
    let mut inputs = files_in(&sources)?;
    inputs.retain(|path| *path == source || path.extension().is_none_or(|kind| kind != "cu"));
    if inputs.iter().any(|input| modified(input) > modified(&library)) {
        fs::create_dir_all(cache)?;
        let mut compile = Command::new(sources.join("compile.sh"));
        compile.arg(&source).arg(&library).arg(arch);
        progress::step("Compiling", source.display(), || run(&mut compile))?;
    }
    strip(&library, &bundle.join(format!("cuda/{suite}.so")))
}

fn files_in(dir: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(dir).with_context(|| format!("cannot read `{}`", dir.display()))?;
    let mut files = Vec::new();
    for entry in entries {
        let path = entry?.path();
        files.extend(if path.is_dir() { files_in(&path)? } else { vec![path] });
    }
    Ok(files)
}

fn copy_files(from: &Path, to: &Path) -> Result<()> {
    for file in files_in(from)? {
        let copy = to.join(file.strip_prefix(from)?);
        fs::create_dir_all(copy.with_file_name(""))?;
        fs::copy(&file, copy)?;
    }
    Ok(())
}

pub fn size_of_folder(dir: &Path) -> Result<u64> {
    files_in(dir)?.iter().map(|file| Ok(file.metadata()?.len())).sum()
}
