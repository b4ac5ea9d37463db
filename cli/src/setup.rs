//! `cargo warpsmith setup`: installs what is missing, from the makers' own packages.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail};
use warpsmith_builder::toolchain::{Compiler, Piece, cache};

use crate::progress;

/// With no network rustup waits for ever, and rust-src is only a few megabytes.
const RUSTUP_LIMIT: Duration = Duration::from_secs(90);
const DOWNLOAD_LIMIT: Duration = Duration::from_secs(20 * 60);

/// Installs each missing piece, and builds `core` for the GPU. Silent if all is there.
pub fn run() -> Result<()> {
    let compiler = Compiler::find()?;
    // rustup installs outside the cache, where a second set-up could see half of its work.
    let _lock = cache::lock("setup")?;
    ensure(Piece::RustSource, &compiler)?;
    // One is all computing and the other all waiting, so they overlap.
    thread::scope(|scope| {
        let downloads =
            scope.spawn(|| Piece::ALL.into_iter().try_for_each(|piece| ensure(piece, &compiler)));
        if !compiler.gpu_sysroot_path()?.exists() {
            let what = format!("core and alloc for the GPU (once for Rust {})", compiler.release);
            progress::step("Compiling", what, || compiler.gpu_sysroot())?;
        }
        compiler.shader_maths()?;
        downloads.join().expect("installing does not panic")
    })
}

/// Says that set-up has nothing more to do.
pub fn announce_ready() {
    progress::status("Ready", "to compile for the GPU; `cargo warpsmith doctor` lists the pieces");
}

fn ensure(piece: Piece, compiler: &Compiler) -> Result<()> {
    if piece.find(compiler)?.is_some() {
        return Ok(());
    }
    let entry = piece.cache_entry(compiler)?;
    let installed = cache::ensure(&entry, |staging| install(piece, compiler, staging));
    installed.with_context(|| format!("cannot install {}; {}", piece.name(), cure(piece)))?;
    if piece.find(compiler)?.is_none() {
        fs::remove_dir_all(&entry).with_context(|| format!("cannot remove {entry:?}"))?;
        bail!("the cache's copy of {} was incomplete; run set-up again", piece.name());
    }
    Ok(())
}

fn cure(piece: Piece) -> &'static str {
    match piece {
        Piece::RustSource => {
            "with a network, run `rustup component add rust-src`, or put micromamba on PATH"
        }
        _ => "with a network, put micromamba or pip on PATH; or set CUDA_HOME to a CUDA toolkit",
    }
}

/// Puts `piece` at its usual path under `staging`. rustup puts it in the toolchain instead.
fn install(piece: Piece, compiler: &Compiler, staging: &Path) -> Result<()> {
    let download = staging.join("download");
    let release = Piece::CUDA_RELEASE;
    // conda-forge has the source of stable releases only.
    let on_conda = piece != Piece::RustSource || !compiler.release.contains('-');
    let (conda, wheel) = match piece {
        Piece::RustSource => (format!("rust-src={}", compiler.release), None),
        Piece::Libdevice => (format!("cuda-nvvm-tools={release}"), Some("nvidia-nvvm")),
        Piece::Ptxas => (format!("cuda-nvcc-tools={release}"), Some("nvidia-cuda-nvcc")),
        Piece::Nvdisasm => (format!("cuda-nvdisasm={release}"), Some("nvidia-cuda-nvdisasm")),
    };

    let prefix = if on_conda && on_path("micromamba") {
        let mut micromamba = Command::new("micromamba");
        micromamba.args(["create", "--yes", "--quiet", "--no-deps", "--always-copy"]);
        micromamba.args(["--override-channels", "--channel", "conda-forge", &conda]);
        fetch(piece, micromamba.arg("--prefix").arg(&download), staging, DOWNLOAD_LIMIT)?;
        download.clone()
    } else if let Some(wheel) = wheel {
        let mut pip = Command::new(if on_path("pip3") { "pip3" } else { "pip" });
        pip.args(["install", "--quiet", "--no-deps", "--only-binary=:all:"]);
        // A later disassembler reads the same code, and package mirrors may hold no other.
        let compatible = if piece == Piece::Nvdisasm { "" } else { ".0" };
        pip.arg(format!("{wheel}~={release}{compatible}")).arg("--target").arg(&download);
        fetch(piece, &mut pip, staging, DOWNLOAD_LIMIT)?;
        download.join("nvidia/cu13")
    } else {
        let mut rustup = Command::new("rustup");
        return fetch(piece, rustup.args(["component", "add", "rust-src"]), staging, RUSTUP_LIMIT);
    };

    let (from, to) = (prefix.join(piece.relative_path()), staging.join(piece.relative_path()));
    fs::create_dir_all(to.parent().expect("a piece lies in a folder"))?;
    fs::rename(&from, to).with_context(|| format!("the package lacks {from:?}"))?;
    Ok(fs::remove_dir_all(download)?)
}

/// Runs an installer for at most `limit`, keeping its output for the error message.
fn fetch(piece: Piece, installer: &mut Command, staging: &Path, limit: Duration) -> Result<()> {
    let program = installer.get_program().display().to_string();
    let log_path = staging.join("install.log");
    let log = File::create(&log_path)?;
    installer.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
    progress::step("Installing", format!("{} with {program}", piece.name()), || {
        let mut child = installer.spawn().with_context(|| format!("cannot run {program}"))?;
        let start = Instant::now();
        while start.elapsed() < limit {
            match child.try_wait()? {
                Some(status) if status.success() => return Ok(()),
                Some(status) => {
                    bail!("{program} failed ({status}):\n{}", fs::read_to_string(log_path)?)
                }
                None => thread::sleep(Duration::from_millis(50)),
            }
        }
        child.kill()?;
        child.wait()?;
        bail!("{program} did not finish within {} s", limit.as_secs())
    })
}

fn on_path(program: &str) -> bool {
    env::var_os("PATH")
        .is_some_and(|path| env::split_paths(&path).any(|dir| dir.join(program).is_file()))
}
